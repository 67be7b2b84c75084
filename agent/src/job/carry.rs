//! The side of a build that holds the certificate.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use fissile_wire::{
    job::{Failure, Outcome},
    store::Sha256,
};
use rustix::fs::{Mode, OFlags};

use super::{NamespaceStore, Work, appearance_of, digest_of, platform};

pub(super) async fn run(
    source: &Sha256,
    old_cache: Option<&Sha256>,
    store: &NamespaceStore,
    work: &Work,
) -> Result<Outcome, Failure> {
    store.fetch(source, &work.partial()).await?;
    let old_cache = match old_cache {
        Some(sha256) => fetch_cache(sha256, store, work).await.then_some(sha256),
        None => None,
    };
    fs::rename(work.partial(), work.source_archive()).map_err(platform("cannot hand the source over"))?;

    appearance_of(&work.output_archive()).await;
    let output = open_plain_file(&work.output_archive()).map_err(platform("cannot read the build's output"))?;
    let (sha256, size) = store.upload(&output).await?;
    let build_cache = store_cache(old_cache, store, work).await.unwrap_or_else(|failure| {
        println!("fissile: the build cache is not kept: {failure}");
        None
    });
    Ok(Outcome::Stored { sha256, size, manifest: None, build_cache })
}

async fn fetch_cache(sha256: &Sha256, store: &NamespaceStore, work: &Work) -> bool {
    let Err(failure) = store.fetch(sha256, &work.old_cache()).await else { return true };
    println!("fissile: building without the cache: {failure}");
    fs::remove_file(work.old_cache()).ok();
    false
}

/// `stored` is the cache that the store is known to have.
async fn store_cache(
    stored: Option<&Sha256>,
    store: &NamespaceStore,
    work: &Work,
) -> Result<Option<(Sha256, u64)>, Failure> {
    let Ok(cache) = open_plain_file(&work.new_cache()) else { return Ok(None) };
    let sha256 = digest_of(&cache)?;
    if stored == Some(&sha256) {
        return Ok(cache.metadata().ok().map(|file| (sha256, file.len())));
    }
    store.upload_as(&cache, sha256).await.map(Some)
}

/// The user's command can write this name, and a link there would be followed among this container's files.
fn open_plain_file(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("it is not a plain file")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_file_counts_as_output() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "x").unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        assert!(open_plain_file(&file).is_ok());
        assert!(open_plain_file(&link).is_err());
        assert!(open_plain_file(folder.path()).is_err());
    }
}
