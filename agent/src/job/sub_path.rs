//! Makes an archive of one part of an unpacked archive or image.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use fissile_unpack::Packer;
use fissile_wire::job::{Cause, Limits, TaskFailure};

use super::{Work, archive_failure, check_archive, platform, unpack_limits};
use crate::archive::create_file;

const NAMES_SHOWN: usize = 8;

/// A folder is zipped, and a file is the archive itself. No link below `root` may lead out of it.
pub(super) fn pack(root: &Path, sub_path: &str, limits: Limits, work: &Work) -> Result<File, TaskFailure> {
    let (chosen, disk) = (root.join(sub_path), platform("cannot use the pod's volume"));
    let file = if chosen.is_dir() {
        let mut packer = Packer::within(unpack_limits(limits));
        packer.add("", &chosen).map_err(archive_failure)?;
        if packer.is_empty() {
            return Err(TaskFailure::new(Cause::Archive, format!("there is no file in /{sub_path}")));
        }
        let file = create_file(&work.output_archive()).map_err(&disk)?;
        packer.write(BufWriter::new(&file)).map_err(archive_failure)?.flush().map_err(&disk)?;
        file
    } else if chosen.is_file() {
        File::open(&chosen).map_err(&disk)?
    } else {
        return Err(TaskFailure::new(Cause::Archive, absent(root, sub_path)));
    };
    check_archive(&file, limits).map(|()| file)
}

/// Names what the nearest folder holds, since a Git host puts everything into one that is named after the commit.
fn absent(root: &Path, sub_path: &str) -> String {
    let nearest = Path::new(sub_path).ancestors().find(|folder| root.join(folder).is_dir()).unwrap_or(Path::new(""));
    let mut names: Vec<_> =
        fs::read_dir(root.join(nearest)).into_iter().flatten().flatten().map(|it| it.file_name()).collect();
    names.sort();
    let more = if names.len() > NAMES_SHOWN { " and more" } else { "" };
    names.truncate(NAMES_SHOWN);
    format!("subPath {sub_path:?} does not exist; /{} holds {names:?}{more}", nearest.display())
}
