//! Reads a tar from start to end, and refuses what must not be unpacked. A tar has no directory to check beforehand.

use std::cell::Cell;
use std::io::{self, Read};

use tar::EntryType;

use crate::format::decompressed;
use crate::name::normalize;
use crate::{Error, Limits};

/// For the long names and extended attributes of one entry, which the library reads into memory.
const MAX_HEADER_BYTES: u64 = 256 << 10;

pub(crate) enum Kind {
    File { size: u64, mode: u32 },
    Folder,
    Link { target: String },
    HardLink { original: String },
}

pub(crate) struct Entry<'a> {
    pub(crate) path: String,
    pub(crate) kind: Kind,
    pub(crate) content: &'a mut dyn Read,
}

/// What one tar, or all layers of an image, have used of the limits.
#[derive(Clone, Copy)]
pub(crate) struct Usage {
    limits: Limits,
    pub(crate) bytes: u64,
    entries: u64,
}

impl Usage {
    pub(crate) fn of(limits: Limits) -> Self {
        Self { limits, bytes: 0, entries: 0 }
    }

    pub(crate) fn add(&mut self, entries: u64, bytes: u64) -> Result<(), Error> {
        self.entries = self.entries.saturating_add(entries);
        self.bytes = self.bytes.saturating_add(bytes);
        self.limits.check(self.entries, self.bytes)
    }
}

/// Entries that are left out count against the limits too, since they have to be inflated.
pub(crate) fn visit(
    file: impl Read,
    usage: &mut Usage,
    mut each: impl FnMut(Entry<'_>, &mut Usage) -> Result<(), Error>,
) -> Result<(), Error> {
    let allowance = Cell::new(MAX_HEADER_BYTES);
    let mut tar = tar::Archive::new(Metered { inner: decompressed(file).map_err(damaged)?, allowance: &allowance });
    for entry in tar.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        usage.add(1, entry.size())?;
        allowance.set(entry.size().saturating_add(MAX_HEADER_BYTES));
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if let Some((path, kind)) = describe(&mut entry, &name)? {
            each(Entry { path, kind, content: &mut entry }, usage)?;
        }
        io::copy(&mut entry, &mut io::sink()).map_err(|cause| Error::damaged_entry(&name, cause))?;
        allowance.set(MAX_HEADER_BYTES);
    }
    // Gzip's checksum comes after the tar's padding.
    io::copy(&mut tar.into_inner().inner.take(4 << 20), &mut io::sink()).map(drop).map_err(damaged)
}

fn describe(entry: &mut tar::Entry<'_, impl Read>, name: &str) -> Result<Option<(String, Kind)>, Error> {
    let text = |bytes: &[u8]| {
        str::from_utf8(bytes).map(str::to_owned).map_err(|_| Error::unusable(name, "its name or target is not UTF-8"))
    };
    let target = text(&entry.link_name_bytes().unwrap_or_default())?;
    let kind = match entry.header().entry_type() {
        EntryType::Directory => Kind::Folder,
        EntryType::Regular if name.ends_with('/') => Kind::Folder,
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            if is_sparse_in_pax(entry) {
                return Err(Error::unusable(name, "it is a sparse file; make the tar with --format=gnu"));
            }
            let mode = entry.header().mode().map_err(|cause| Error::damaged_entry(name, cause))?;
            Kind::File { size: entry.size(), mode }
        }
        EntryType::Symlink => Kind::Link { target },
        EntryType::Link => match normalize(&target) {
            Ok(original) => Kind::HardLink { original: original.unwrap_or_default() },
            Err(_) => return Err(Error::link_escapes(name, &target)),
        },
        // Devices, pipes, and the header in which `git archive` names its commit.
        _ => return Ok(None),
    };
    // macOS keeps a file's attributes in an entry beside it.
    let is_apple_double = |path: &String| path.rsplit('/').next().is_some_and(|last| last.starts_with("._"));
    Ok(normalize(&text(&entry.path_bytes())?)?.filter(|path| !is_apple_double(path)).map(|path| (path, kind)))
}

/// The library would give such a file's map of holes as its content.
fn is_sparse_in_pax(entry: &mut tar::Entry<'_, impl Read>) -> bool {
    let mut records = entry.pax_extensions().into_iter().flatten().flatten().flatten();
    records.any(|record| record.key_bytes().starts_with(b"GNU.sparse."))
}

fn damaged(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::Unsupported => Error::Unsupported(cause.to_string()),
        _ => Error::Damaged(crate::error::shorten(&cause.to_string())),
    }
}

/// Fails once more than the allowance has been read.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("an entry's header is over 256 KiB"))?);
        Ok(count)
    }
}
