//! Reads a text file as editors save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};

pub const FILE_LIMIT: u64 = 16 << 20;

pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_LIMIT + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= FILE_LIMIT, "it is larger than the limit of {} MiB", FILE_LIMIT >> 20);
    decode(bytes)
}

/// UTF-16 is known by its byte-order mark or, as YAML has it, by a zero in the first character.
pub fn decode(bytes: Vec<u8>) -> Result<String> {
    const ADVICE: &str = "decrypt it if it is encrypted, save it as UTF-8, or list it in .specignore";
    let utf16 = |unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok(),
        _ => None,
    };
    let text = match bytes.as_slice() {
        [0xff, 0xfe, ..] | [1..0x80, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..0x80, _, ..] => utf16(u16::from_be_bytes),
        _ => Some(String::from_utf8(bytes).map_err(|error| {
            let line = error.as_bytes()[..error.utf8_error().valid_up_to()].split(|byte| *byte == b'\n').count();
            anyhow!("line {line} is not UTF-8 text; {ADVICE}")
        })?),
    };
    match text {
        // Files that were joined have a mark at the start of each part.
        Some(text) if !text.contains('\0') => Ok(text.trim_start_matches('\u{feff}').replace("\n\u{feff}", "\n")),
        _ => bail!("it is not text; {ADVICE}"),
    }
}
