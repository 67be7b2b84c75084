//! Writes an inspected zip to disk.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use zip::System;
use zip::read::ZipFile;

use crate::inspect::{Inspected, Kind, content};
use crate::name::folders_above;
use crate::{Contents, Error, FILE_MODE, Limits, PROGRAM_MODE};

/// Unpacks a zip into `folder`, which must not exist yet. Any UID can read the result.
///
/// Whatever [`inspect`](crate::inspect) refuses is refused before the first write. After a later error the
/// folder is incomplete, so unpack under a passing name and rename.
pub fn unpack(zip: impl Read + Seek, folder: &Path, limits: Limits) -> Result<Contents, Error> {
    let mut zip = Inspected::open(zip, limits)?;
    make_folder(folder).map_err(|cause| Error::Disk { path: folder.to_owned(), cause })?;
    let mut tree = Tree { root: folder, limits, folders_made: 0, last_folder: String::new() };
    let mut buffer = vec![0; zip.contents.unpacked_bytes.clamp(512, 128 << 10) as usize];
    zip.for_each(|entry, reader| match entry.kind {
        Kind::Folder => tree.ensure_folder(&entry.path),
        Kind::File => tree.write_file(&entry.path, content(entry.header, &entry.path, reader)?, &mut buffer),
        Kind::Link => Ok(()),
    })?;
    // Links come last, so that no write can pass through one.
    for (path, target) in zip.links.iter() {
        tree.ensure_parent(path)?;
        symlink(target, folder.join(path)).map_err(|cause| tree.failure(path, cause))?;
    }
    Ok(zip.contents)
}

struct Tree<'a> {
    root: &'a Path,
    limits: Limits,
    folders_made: u64,
    last_folder: String,
}

impl Tree<'_> {
    fn ensure_parent(&mut self, path: &str) -> Result<(), Error> {
        folders_above(path).last().map_or(Ok(()), |parent| self.ensure_folder(parent))
    }

    fn ensure_folder(&mut self, path: &str) -> Result<(), Error> {
        if self.last_folder == path {
            return Ok(());
        }
        for folder in folders_above(path).chain([path]) {
            let on_disk = self.root.join(folder);
            if on_disk.is_dir() {
                continue;
            }
            // One entry can imply a thousand folders.
            self.folders_made += 1;
            if self.folders_made > self.limits.entries {
                return Err(Error::TooManyEntries { limit: self.limits.entries });
            }
            make_folder(&on_disk).map_err(|cause| self.failure(folder, cause))?;
        }
        path.clone_into(&mut self.last_folder);
        Ok(())
    }

    fn write_file(&mut self, path: &str, mut content: ZipFile<'_, impl Read>, buffer: &mut [u8]) -> Result<(), Error> {
        self.ensure_parent(path)?;
        let failure = |cause| self.failure(path, cause);
        let mut file = File::create(self.root.join(path)).map_err(failure)?;
        let mut executable = recorded_mode(&content).map(|mode| mode & 0o111 != 0);
        // The limit was checked against the sizes in the directory, so those bind.
        let mut remaining = content.size();
        loop {
            let count = content.read(buffer).map_err(|cause| Error::damaged_entry(path, cause))?;
            if count == 0 {
                break;
            }
            remaining = (remaining.checked_sub(count as u64))
                .ok_or_else(|| Error::damaged_entry(path, "it is longer than the zip's directory says"))?;
            let chunk = &buffer[..count];
            executable.get_or_insert_with(|| chunk.starts_with(b"#!") || chunk.starts_with(b"\x7fELF"));
            file.write_all(chunk).map_err(failure)?;
        }
        let mode = if executable == Some(true) { PROGRAM_MODE } else { FILE_MODE };
        file.set_permissions(Permissions::from_mode(mode)).map_err(failure)
    }

    fn failure(&self, path: &str, cause: io::Error) -> Error {
        match cause.kind() {
            ErrorKind::AlreadyExists | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
                Error::unusable(path, "another entry of a different kind has the same name")
            }
            _ => Error::Disk { path: self.root.join(path), cause },
        }
    }
}

/// Windows and Java record no modes; there, scripts and binaries are known by their first bytes.
fn recorded_mode(entry: &ZipFile<'_, impl Read>) -> Option<u32> {
    entry.unix_mode().filter(|mode| mode & 0o777 != 0 && entry.system() != System::Dos)
}

fn make_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    fs::set_permissions(path, Permissions::from_mode(PROGRAM_MODE))
}
