//! The one place where zips, tars and image layers are checked and unpacked, and where zips are made.
//!
//! Memory does not grow with an archive's size, nor with the number of its files.

mod error;
#[cfg(unix)]
mod extract;
mod format;
mod inspect;
#[cfg(unix)]
mod layers;
mod links;
mod name;
mod pack;
mod reuse;
mod tar_entries;
#[cfg(unix)]
mod tree;

pub use error::Error;
#[cfg(unix)]
pub use extract::{unpack, unpack_for};
pub use format::Format;
pub use inspect::{Contents, file_names, inspect};
#[cfg(unix)]
pub use layers::Layers;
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

    fn check(self, entries: u64, unpacked_bytes: u64) -> Result<(), Error> {
        if entries > self.entries {
            return Err(Error::TooManyEntries { limit: self.entries });
        }
        if unpacked_bytes > self.unpacked_bytes {
            return Err(Error::TooLarge { limit: self.unpacked_bytes });
        }
        Ok(())
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { unpacked_bytes: 4 << 30, entries: 200_000 }
    }
}
