//! From an entry's name, as some tool wrote it, to a path inside the target folder.

use crate::Error;
use crate::error::shorten;

/// Leaves room for the target folder within Linux's 4096.
pub(crate) const MAX_PATH_BYTES: usize = 2048;
const MAX_PART_BYTES: usize = 255;

/// A relative path with `/` between its parts and no `.` or `..`, or `None` for an entry that is skipped.
pub(crate) fn normalize(name: &str) -> Result<Option<String>, Error> {
    if name.contains('\0') {
        return Err(Error::unusable(name, "its name holds a NUL byte"));
    }
    let escapes = || Error::Escapes { name: shorten(name) };
    let mut parts = Vec::new();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(escapes)?),
            _ if part.len() > MAX_PART_BYTES => {
                return Err(Error::unusable(name, "a part of its name is over 255 bytes"));
            }
            _ => parts.push(part),
        }
    }
    // Some tools write an entry for the root itself: "/" or "./".
    if parts.is_empty() {
        return Ok(None);
    }
    if is_absolute(name) {
        return Err(escapes());
    }
    if parts.first() == Some(&"__MACOSX") || parts.last() == Some(&".DS_Store") {
        return Ok(None);
    }
    let path = parts.join("/");
    if path.len() > MAX_PATH_BYTES {
        return Err(Error::unusable(name, "its name is over 2048 bytes"));
    }
    Ok(Some(path))
}

fn is_absolute(name: &str) -> bool {
    matches!(name.as_bytes(), [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

/// The folders above `path`, outermost first.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Whether `path` is `folder` or lies below it. The empty path is the top.
#[cfg(unix)]
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
