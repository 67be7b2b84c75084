//! Finds the files that an earlier zip already holds. They need not be compressed again.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use zip::read::ZipFile;
use zip::{CompressionMethod, ZipArchive};

/// A zip whose compressed entries can be copied into a new one.
pub(crate) struct EarlierZip(ZipArchive<BufReader<File>>);

impl EarlierZip {
    /// `None` if there is no zip at `path`.
    pub(crate) fn open(path: &Path) -> Option<Self> {
        ZipArchive::new(BufReader::new(File::open(path).ok()?)).ok().map(Self)
    }

    /// The entry `name`, still compressed, if it has this mode and exactly these `size` bytes of `content`.
    pub(crate) fn equal_entry(
        &mut self,
        name: &str,
        mode: u32,
        size: u64,
        content: impl Read,
    ) -> Option<ZipFile<'_, BufReader<File>>> {
        const PLAIN_FILE: u32 = 0o100_000;
        let index = self.0.index_for_name(name)?;
        let entry = self.0.by_index(index).ok()?;
        let looks_equal = entry.compression() == CompressionMethod::Deflated
            && entry.unix_mode() == Some(PLAIN_FILE | mode)
            && entry.size() == size;
        let is_equal = have_same_bytes(looks_equal.then_some(entry)?, content).ok()?;
        is_equal.then(|| self.0.by_index_raw(index).ok())?
    }
}

/// A checksum would not do: two files can share one, and the old code would then be served.
fn have_same_bytes(first: impl Read, mut second: impl Read) -> io::Result<bool> {
    let (mut first, mut expected) = (BufReader::with_capacity(64 << 10, first), Vec::new());
    loop {
        let chunk = first.fill_buf()?;
        if chunk.is_empty() {
            return Ok(second.read(&mut [0])? == 0);
        }
        expected.resize(chunk.len(), 0);
        second.read_exact(&mut expected)?;
        if chunk != expected {
            return Ok(false);
        }
        first.consume(expected.len());
    }
}
