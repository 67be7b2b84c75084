use std::io;
use std::path::PathBuf;

/// Why an archive was refused, or could not be unpacked or made. Names are quoted with escapes, so a message is one line.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the archive is damaged or cut short: {0}")]
    Damaged(String),
    #[error("the archive is refused: {0}")]
    Unsupported(String),
    #[error("archive entry {name:?} is damaged: {cause}")]
    DamagedEntry { name: String, cause: String },
    #[error("archive entry {name:?} leaves the archive's folder; use relative names with no leading \"..\"")]
    Escapes { name: String },
    #[error("archive entry {name:?} is a link to {target:?}, outside the archive's folder; pack the file itself")]
    LinkEscapes { name: String, target: String },
    #[error("archive entry {name:?} is refused: {why}")]
    Unusable { name: String, why: &'static str },
    #[error("the archive has more entries than the limit of {limit} (FISSILE_MAX_ARCHIVE_ENTRIES)")]
    TooManyEntries { limit: u64 },
    #[error("the archive unpacks to more than the limit of {limit} bytes (FISSILE_MAX_UNPACKED_BYTES)")]
    TooLarge { limit: u64 },
    #[error("{first:?} and {second:?} would both be packed as {name:?}")]
    SameName { name: String, first: PathBuf, second: PathBuf },
    #[error("{path:?}: {cause}")]
    Disk { path: PathBuf, cause: io::Error },
    #[error("cannot write the zip: {0}")]
    Output(io::Error),
}

impl Error {
    /// Whether the fault is the machine's (a full disk, say) and not the archive's.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Disk { .. } | Self::Output(_))
    }

    pub(crate) fn unusable(name: &str, why: &'static str) -> Self {
        Self::Unusable { name: shorten(name), why }
    }

    pub(crate) fn link_escapes(name: &str, target: &str) -> Self {
        Self::LinkEscapes { name: shorten(name), target: shorten(target) }
    }

    pub(crate) fn damaged_entry(name: &str, cause: impl ToString) -> Self {
        Self::DamagedEntry { name: shorten(name), cause: cause.to_string() }
    }
}

impl From<zip::result::ZipError> for Error {
    fn from(error: zip::result::ZipError) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// A name can be 64 KiB long, and messages end up in a resource's status.
pub(crate) fn shorten(name: &str) -> String {
    match name.char_indices().nth(200) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    }
}
