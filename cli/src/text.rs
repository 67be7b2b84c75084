//! Reads a text file as editors save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const FILE_LIMIT: u64 = 16 << 20;

pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= FILE_LIMIT, "it is larger than the limit of {} MiB", FILE_LIMIT >> 20);
    decode(&bytes)
}

/// UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> Result<String> {
    const ADVICE: &str = "decrypt it if it is encrypted, save it as UTF-8, or list it in .specignore";
    let decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let text = std::io::read_to_string(decoder).map_err(|_| anyhow!("it is not UTF-8 text; {ADVICE}"))?;
    ensure!(!text.contains('\0'), "it is not text, or is UTF-16 with no byte-order mark; {ADVICE}");
    // Files that were joined have a mark at the start of each part.
    Ok(text.replace("\n\u{feff}", "\n"))
}
