//! The folder that a build keeps for the next one. Nothing that goes wrong with it fails a build.

use std::{
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, BufReader, BufWriter, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use fissile_unpack::{Error, Limits, Packer};
use walkdir::WalkDir;

use super::Work;
use crate::archive::create_file;

pub(super) struct Cache<'a> {
    work: &'a Work,
    limits: Limits,
    pub(super) folder: PathBuf,
    /// Of the folder as it was restored, if it was.
    fingerprint: Option<u64>,
}

impl<'a> Cache<'a> {
    /// Gives a folder that is either all of the last build's, or empty.
    pub(super) fn restore(work: &'a Work, limits: Limits) -> io::Result<Self> {
        let mut cache = Self { work, limits, folder: work.0.join("cache"), fingerprint: None };
        if let Ok(archive) = File::open(work.old_cache()) {
            // Under a passing name, so that a part of it never counts as the whole.
            match fissile_unpack::unpack(BufReader::new(archive), &work.unpacked(), limits) {
                Ok(_) => {
                    fs::rename(work.unpacked(), &cache.folder)?;
                    cache.fingerprint = fingerprint(&cache.folder);
                }
                Err(error) => {
                    println!("fissile: building without the cache: {error}");
                    fs::remove_dir_all(work.unpacked()).ok();
                }
            }
        }
        fs::create_dir_all(&cache.folder).map(|()| cache)
    }

    /// Leaves an archive at [`Work::new_cache`], unless there is nothing to keep.
    pub(super) fn save(self) {
        let why = match self.pack() {
            Ok(()) => return,
            Err(Error::TooLarge { limit }) => format!("it is over {limit} bytes (FISSILE_MAX_BUILD_CACHE_BYTES)"),
            Err(error) => error.to_string(),
        };
        println!("fissile: the build cache is not kept: {why}");
        fs::remove_file(self.work.new_cache()).ok();
    }

    fn pack(&self) -> Result<(), Error> {
        // Most builds only read it, and packing it again would take much of the time that it saved.
        if self.fingerprint.is_some() && self.fingerprint == fingerprint(&self.folder) {
            return fs::rename(self.work.old_cache(), self.work.new_cache()).map_err(Error::Output);
        }
        let mut packer = Packer::within(self.limits).quick();
        packer.add("", &self.folder)?;
        if packer.is_empty() {
            return Ok(());
        }
        let file = create_file(&self.work.new_cache()).map_err(Error::Output)?;
        packer.write(BufWriter::new(file))?.flush().map_err(Error::Output)
    }
}

/// Changes with any name, mode or content below `folder`. It leaves out the time of the last change of an inode,
/// which a hard link into the build's output alters.
fn fingerprint(folder: &Path) -> Option<u64> {
    let mut hasher = DefaultHasher::new();
    for found in WalkDir::new(folder).sort_by_file_name() {
        let found = found.ok()?;
        let file = found.metadata().ok()?;
        found.path().hash(&mut hasher);
        if !file.is_dir() {
            (file.ino(), file.mode(), file.len(), file.mtime(), file.mtime_nsec()).hash(&mut hasher);
        }
    }
    Some(hasher.finish())
}
