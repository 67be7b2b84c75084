//! The side of a build that holds the certificate.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use fissile_wire::{
    job::{ASSIGNMENT_FILE, ASSIGNMENT_FOLDER, Carry, Outcome, TaskFailure},
    store::Sha256,
};
use rustix::fs::{Mode, OFlags};

use super::{NamespaceStore, POLL, Work, appearance_of, digest_of, platform};
use crate::archive::create_file;

pub(super) async fn run(carry: &Carry, store: &NamespaceStore, work: &Work) -> Result<Outcome, TaskFailure> {
    // Nothing waits for this. If it is not there when the output is packed, all of that is compressed.
    let fetch_last_output = async {
        let partial = work.old_output().with_extension("partial");
        if fetch_if_possible("the last build's archive", carry.last_output.as_ref(), store, &partial).await.is_some() {
            fs::rename(partial, work.old_output()).ok();
        }
        std::future::pending().await
    };
    tokio::select! {
        outcome = carry_source_and_output(carry, store, work) => outcome,
        never = fetch_last_output => never,
    }
}

async fn carry_source_and_output(carry: &Carry, store: &NamespaceStore, work: &Work) -> Result<Outcome, TaskFailure> {
    // A source that is known comes first, since only its absence fails the build.
    if let Some(source) = &carry.source {
        hand_over_source(source, store, work).await?;
    }
    let old_cache = fetch_if_possible("the cache", carry.build_cache.as_ref(), store, &work.old_cache()).await;
    create_file(&work.prepared()).map_err(platform("cannot write to the pod's volume"))?;
    if carry.source.is_none() {
        hand_over_source(&assigned_source(&Path::new(ASSIGNMENT_FOLDER).join(ASSIGNMENT_FILE)).await, store, work)
            .await?;
    }

    appearance_of(&work.output_archive()).await;
    let output = open_plain_file(&work.output_archive()).map_err(platform("cannot read the build's output"))?;
    let (sha256, size) = store.upload(&output).await?;
    let build_cache = store_cache(old_cache, store, work).await.unwrap_or_else(|failure| {
        println!("fissile: the build cache is not kept: {failure}");
        None
    });
    Ok(Outcome::Stored { sha256, size, manifest: None, build_cache })
}

async fn hand_over_source(source: &Sha256, store: &NamespaceStore, work: &Work) -> Result<(), TaskFailure> {
    store.fetch(source, &work.partial()).await?;
    fs::rename(work.partial(), work.source_archive()).map_err(platform("cannot hand the source over"))
}

/// The operator deletes a pod that waits in vain.
async fn assigned_source(file: &Path) -> Sha256 {
    loop {
        if let Some(source) = fs::read_to_string(file).ok().and_then(|text| text.parse().ok()) {
            return source;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// For an archive that only saves time. Gives its digest if it came.
async fn fetch_if_possible<'a>(
    what: &str,
    sha256: Option<&'a Sha256>,
    store: &NamespaceStore,
    to: &Path,
) -> Option<&'a Sha256> {
    let Err(failure) = store.fetch(sha256?, to).await else { return sha256 };
    println!("fissile: building without {what}: {failure}");
    fs::remove_file(to).ok();
    None
}

/// `stored` is the cache that the store is known to have.
async fn store_cache(
    stored: Option<&Sha256>,
    store: &NamespaceStore,
    work: &Work,
) -> Result<Option<(Sha256, u64)>, TaskFailure> {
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
