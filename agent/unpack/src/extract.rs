//! Writes an archive to disk.

use std::io::{Read, Seek};
use std::path::Path;

use zip::System;
use zip::read::ZipFile;

use crate::inspect::{Inspected, Kind, content, is_tar};
use crate::tree::Tree;
use crate::{Contents, Error, Layers, Limits};

/// Unpacks a zip or a tar into `folder`, which must not exist yet. Any UID can read the result.
///
/// After an error the folder may be incomplete, so unpack under a passing name and rename.
pub fn unpack(archive: impl Read + Seek, folder: &Path, limits: Limits) -> Result<Contents, Error> {
    unpack_for(archive, folder, limits, "")
}

/// As [`unpack`], for a caller that uses only `sub_path`. Of a tar, links elsewhere may lead anywhere: they are left out.
pub fn unpack_for(
    mut archive: impl Read + Seek,
    folder: &Path,
    limits: Limits,
    sub_path: &str,
) -> Result<Contents, Error> {
    if !is_tar(&mut archive)? {
        return unzip(archive, folder, limits);
    }
    let mut layers = Layers::new(folder, limits)?;
    layers.write(archive, |_| true)?;
    layers.finish(sub_path)
}

/// Whatever [`inspect`](crate::inspect) refuses is refused before the first write.
fn unzip(zip: impl Read + Seek, folder: &Path, limits: Limits) -> Result<Contents, Error> {
    let mut zip = Inspected::open(zip, limits)?;
    let mut tree = Tree::create(folder, limits, zip.contents.unpacked_bytes)?;
    zip.for_each(|entry, reader| match entry.kind {
        Kind::Folder => tree.ensure_folder(&entry.path),
        Kind::File => {
            let mut file = content(entry.header, &entry.path, reader)?;
            let (size, mode) = (file.size(), recorded_mode(&file));
            tree.write_file(&entry.path, &mut file, size, mode)
        }
        Kind::Link => Ok(()),
    })?;
    // Links come last, so that no write can pass through one.
    zip.links.iter().try_for_each(|(path, target)| tree.write_link(path, target))?;
    Ok(zip.contents)
}

/// Windows and Java record no modes.
fn recorded_mode(entry: &ZipFile<'_, impl Read>) -> Option<u32> {
    entry.unix_mode().filter(|mode| mode & 0o777 != 0 && entry.system() != System::Dos)
}
