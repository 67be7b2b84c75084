//! The folder that an archive is unpacked into. Any UID can read what is written here.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::name::folders_above;
use crate::{Error, FILE_MODE, Limits, PROGRAM_MODE};

/// Paths are normalized, and the caller writes links after all else.
pub(crate) struct Tree<'a> {
    root: &'a Path,
    limits: Limits,
    folders_made: u64,
    last_folder: String,
    buffer: Vec<u8>,
}

impl<'a> Tree<'a> {
    /// `expected_bytes` spares a small archive a large buffer.
    pub(crate) fn create(root: &'a Path, limits: Limits, expected_bytes: u64) -> Result<Self, Error> {
        make_folder(root).map_err(|cause| Error::Disk { path: root.to_owned(), cause })?;
        let buffer = vec![0; expected_bytes.clamp(512, 128 << 10) as usize];
        Ok(Self { root, limits, folders_made: 0, last_folder: String::new(), buffer })
    }

    pub(crate) fn has_folder(&self, path: &str) -> bool {
        self.root.join(path).is_dir()
    }

    pub(crate) fn ensure_parent(&mut self, path: &str) -> Result<(), Error> {
        folders_above(path).last().map_or(Ok(()), |parent| self.ensure_folder(parent))
    }

    pub(crate) fn ensure_folder(&mut self, path: &str) -> Result<(), Error> {
        if self.last_folder == path {
            return Ok(());
        }
        for folder in folders_above(path).chain([path]) {
            if self.has_folder(folder) {
                continue;
            }
            // One entry can imply a thousand folders.
            self.folders_made += 1;
            self.limits.check(self.folders_made, 0)?;
            make_folder(&self.root.join(folder)).map_err(failure(self.root, folder))?;
        }
        path.clone_into(&mut self.last_folder);
        Ok(())
    }

    /// The limit was checked against `size`, so that binds. With no `mode`, a program is known by its first bytes.
    pub(crate) fn write_file(
        &mut self,
        path: &str,
        content: &mut dyn Read,
        size: u64,
        mode: Option<u32>,
    ) -> Result<(), Error> {
        self.ensure_parent(path)?;
        let failure = failure(self.root, path);
        let mut file = File::create(self.root.join(path)).map_err(&failure)?;
        let (mut executable, mut remaining) = (mode.map(|mode| mode & 0o111 != 0), size);
        loop {
            let count = content.read(&mut self.buffer).map_err(|cause| Error::damaged_entry(path, cause))?;
            if count == 0 {
                break;
            }
            remaining = (remaining.checked_sub(count as u64))
                .ok_or_else(|| Error::damaged_entry(path, "it is longer than the archive says"))?;
            let chunk = &self.buffer[..count];
            executable.get_or_insert_with(|| chunk.starts_with(b"#!") || chunk.starts_with(b"\x7fELF"));
            file.write_all(chunk).map_err(&failure)?;
        }
        let mode = if executable == Some(true) { PROGRAM_MODE } else { FILE_MODE };
        file.set_permissions(Permissions::from_mode(mode)).map_err(failure)
    }

    pub(crate) fn write_link(&mut self, path: &str, target: &str) -> Result<(), Error> {
        self.ensure_parent(path)?;
        symlink(target, self.root.join(path)).map_err(failure(self.root, path))
    }

    /// Gives the size of the file.
    pub(crate) fn write_hard_link(&mut self, path: &str, original: &str) -> Result<u64, Error> {
        let original = self.root.join(original);
        let file = fs::metadata(&original).ok().filter(fs::Metadata::is_file);
        let file = file.ok_or_else(|| Error::unusable(path, "it is a hard link to no earlier file of the archive"))?;
        self.ensure_parent(path)?;
        fs::hard_link(original, self.root.join(path)).map_err(failure(self.root, path))?;
        Ok(file.len())
    }

    /// Removes a file or a whole folder, if there is one.
    pub(crate) fn remove(&mut self, path: &str) -> Result<(), Error> {
        let on_disk = self.root.join(path);
        let Ok(found) = fs::symlink_metadata(&on_disk) else { return Ok(()) };
        self.last_folder.clear();
        if found.is_dir() { fs::remove_dir_all(on_disk) } else { fs::remove_file(on_disk) }
            .map_err(failure(self.root, path))
    }

    /// Removes all that a folder holds, if there is one.
    pub(crate) fn empty(&mut self, folder: &str) -> Result<(), Error> {
        if !self.has_folder(folder) {
            return Ok(());
        }
        self.remove(folder)?;
        make_folder(&self.root.join(folder)).map_err(failure(self.root, folder))
    }
}

fn failure<'a>(root: &'a Path, path: &'a str) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| match cause.kind() {
        ErrorKind::AlreadyExists | ErrorKind::IsADirectory | ErrorKind::NotADirectory => {
            Error::unusable(path, "another entry of a different kind has the same name")
        }
        ErrorKind::TooManyLinks => Error::unusable(path, "too many hard links lead to one file"),
        _ => Error::Disk { path: root.join(path), cause },
    }
}

fn make_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path)?;
    fs::set_permissions(path, Permissions::from_mode(PROGRAM_MODE))
}
