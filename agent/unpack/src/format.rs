//! Tells an archive from a lone file, by its content.

use std::io::{self, BufRead, BufReader, Read, Seek};

use flate2::bufread::GzDecoder;

const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
const TAR_HEADER_BYTES: u64 = 512;
const TAR_MAGIC_AT: usize = 257;

/// A kind of archive that is unpacked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Zip,
    /// Plain, or compressed with gzip.
    Tar,
}

impl Format {
    /// `None` for any other file. Leaves its position at the start.
    pub fn of(mut file: impl Read + Seek) -> io::Result<Option<Self>> {
        file.rewind()?;
        let start = first_block(&mut file)?;
        file.rewind()?;
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
            return Ok(Some(Self::Zip));
        }
        let is_tar = match start.starts_with(GZIP) {
            // One that does not even inflate is of no use as a file, and unpacking it names the damage.
            true => first_block(decompressed(&mut file)?).map_or(true, |block| is_tar_header(&block)),
            false => is_tar_header(&start),
        };
        file.rewind()?;
        Ok(is_tar.then_some(Self::Tar))
    }
}

fn first_block(file: impl Read) -> io::Result<Vec<u8>> {
    let mut block = Vec::with_capacity(TAR_HEADER_BYTES as usize);
    file.take(TAR_HEADER_BYTES).read_to_end(&mut block).map(|_| block)
}

/// POSIX's magic or GNU's. Both hold a NUL, so no text has them by chance.
fn is_tar_header(block: &[u8]) -> bool {
    block.get(TAR_MAGIC_AT..).is_some_and(|magic| magic.starts_with(b"ustar\0") || magic.starts_with(b"ustar  \0"))
}

/// The bytes of a tar, whether or not it is compressed.
pub(crate) fn decompressed<'a>(file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut file = BufReader::with_capacity(64 << 10, file);
    let start = file.fill_buf()?;
    if start.starts_with(ZSTD) {
        return Err(io::Error::new(io::ErrorKind::Unsupported, "it is compressed with zstd; use gzip"));
    }
    Ok(if start.starts_with(GZIP) { Box::new(GzipMembers(Some(GzDecoder::new(file)))) } else { Box::new(file) })
}

/// Unlike `MultiGzDecoder`, this accepts the zeros with which BSD's tar pads its output.
struct GzipMembers<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let count = member.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let has_next = member.get_mut().fill_buf()?.starts_with(&GZIP[..1]);
            self.0 = self.0.take().filter(|_| has_next).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}
