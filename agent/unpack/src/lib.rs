//! The one place where zip archives are checked, unpacked and made.
//!
//! Memory does not grow with an archive's size, nor with the number of its files.

mod error;
#[cfg(unix)]
mod extract;
mod inspect;
mod links;
mod name;
mod pack;

pub use error::Error;
#[cfg(unix)]
pub use extract::unpack;
pub use inspect::{Contents, file_names, inspect};
pub use pack::Packer;

/// The mode of every unpacked file that is not a program: any UID may read it.
pub const FILE_MODE: u32 = 0o644;
/// The mode of every unpacked folder and program.
pub const PROGRAM_MODE: u32 = 0o755;

/// How much an archive may unpack to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub unpacked_bytes: u64,
    pub entries: u64,
}

impl Limits {
    /// For an archive that has passed the limits before.
    pub const NONE: Self = Self { unpacked_bytes: u64::MAX, entries: u64::MAX };
}

impl Default for Limits {
    fn default() -> Self {
        Self { unpacked_bytes: 4 << 30, entries: 200_000 }
    }
}

/// Whether content that starts with these bytes (four are enough) is a zip.
pub fn is_zip(start: &[u8]) -> bool {
    start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06")
}

/// Whether a file is a zip. Leaves its position at the start.
pub fn is_zip_file(mut file: &std::fs::File) -> std::io::Result<bool> {
    use std::io::{Read, Seek};
    let mut start = Vec::new();
    file.rewind()?;
    file.take(4).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(is_zip(&start))
}
