//! Puts a function's code where its runtime will look: verified, unpacked, and all at once.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufReader, BufWriter, Cursor, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
};

use fissile_unpack::{Format, Limits, PROGRAM_MODE, Packer};
use fissile_wire::{
    agent::Code,
    store::{self, BadKey, Key, Mismatch, Sha256},
    tls::Credentials,
};
use futures::TryStreamExt;
use tokio::{io::AsyncWriteExt, task::spawn_blocking};

/// An archive up to this size is unpacked without starting a thread, which would take longer.
const SMALL_ARCHIVE_BYTES: usize = 8 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Key(#[from] BadKey),
    #[error(transparent)]
    Checksum(#[from] Mismatch),
    #[error(transparent)]
    Unpack(#[from] fissile_unpack::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("the transfer from the archive store broke off: {0}")]
    Transfer(io::Error),
    #[error("cannot write the code: {0}")]
    Disk(#[from] io::Error),
}

impl Error {
    /// Whether the platform is at fault, so that the same code may load later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Key(_) | Self::Checksum(_) => false,
            Self::Unpack(error) => error.is_transient(),
            // The Package controller replaces an archive that the store has lost.
            Self::Store(_) | Self::Transfer(_) | Self::Disk(_) => true,
        }
    }
}

/// Code that is in place.
#[derive(Debug, Default)]
pub struct Placed {
    top_folder: Option<String>,
}

impl Placed {
    /// What to add to a runtime's complaint, if the archive's layout is the likely cause.
    pub fn hint(&self, entry_point: &str) -> Option<String> {
        let folder = self.top_folder.as_deref()?;
        let within = entry_point.trim_start_matches("./").strip_prefix(folder);
        if within.is_some_and(|rest| rest.starts_with(['.', '/'])) {
            return None;
        }
        Some(format!(
            "everything in the archive is inside the top folder {folder:?}; \
             pack only that folder's contents, name it as the archive's subPath, or start the entry point with its name"
        ))
    }
}

/// Makes `target` a folder if the code is an archive to unpack, and otherwise a file. What was there is replaced.
pub async fn place(code: &Code, keep_archive: bool, target: &Path, tls: &Credentials) -> Result<Placed, Error> {
    let staged = Staged::beside(target);
    match code {
        Code::Inline { bytes, sha256 } => {
            sha256.parse::<Sha256>()?.expect(Sha256::of(bytes))?;
            let Some(format) = Format::of(Cursor::new(&**bytes))?.filter(|_| !keep_archive) else {
                create_file(&staged.path)?.write_all(bytes)?;
                return staged.commit().map(|()| Placed::default());
            };
            let (archive, target) = (bytes.0.clone(), target.to_owned());
            let unpack = move || {
                let placed = staged.unpack(Cursor::new(&archive), Limits::default())?;
                leave_zip_for_dotnet(&target, format, |path| create_file(path)?.write_all(&archive)).map(|()| placed)
            };
            if bytes.len() <= SMALL_ARCHIVE_BYTES { unpack() } else { off_thread(unpack).await }
        }
        Code::Stored { store, namespace, sha256, .. } => {
            let store = store::Client::new(store, tls.clone());
            let file = fetch(&store, &Key::new(namespace, sha256)?, create_file(&staged.path)?).await?;
            let Some(format) = Format::of(&file)?.filter(|_| !keep_archive) else {
                return staged.commit().map(|()| Placed::default());
            };
            off_thread(move || {
                // The limits are the operator's settings, and were applied before a zip reached a Package's status.
                // A tar may have been stored as a plain file, with no look inside.
                let limits = if format == Format::Zip { Limits::NONE } else { Limits::default() };
                let placed = Staged::beside(&staged.target).unpack(BufReader::new(file), limits)?;
                leave_zip_for_dotnet(&staged.target, format, |path| fs::rename(&staged.path, path)).map(|()| placed)
            })
            .await
        }
    }
}

/// Fission's dotnet8 runtime ignores the folder, and unpacks the zip that Fission's fetcher happens to leave beside it.
/// Code with no .NET assemblies is spared the second copy. `keep` puts the archive itself at a path.
fn leave_zip_for_dotnet(
    unpacked: &Path,
    format: Format,
    keep: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<(), Error> {
    let is_assembly = |entry: fs::DirEntry| entry.path().extension().is_some_and(|extension| extension == "dll");
    if !fs::read_dir(unpacked)?.flatten().any(is_assembly) {
        return Ok(());
    }
    let path = unpacked.with_extension("tmp");
    if format == Format::Zip {
        return Ok(keep(&path)?);
    }
    let mut packer = Packer::default().quick();
    packer.add("", unpacked)?;
    Ok(packer.write(BufWriter::new(create_file(&path)?))?.flush()?)
}

/// Copies an archive from the store into `file`, verified.
pub(crate) async fn fetch(store: &store::Client, key: &Key, file: File) -> Result<File, Error> {
    let mut chunks = store.get(key).await?.chunks;
    let mut file = tokio::fs::File::from_std(file);
    while let Some(chunk) = chunks.try_next().await.map_err(Error::Transfer)? {
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    Ok(file.into_std().await)
}

/// A lone file has no mode of its own and may be a program, so any UID may read and run it.
pub(crate) fn create_file(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
    file.set_permissions(Permissions::from_mode(PROGRAM_MODE))?;
    Ok(file)
}

async fn off_thread(work: impl FnOnce() -> Result<Placed, Error> + Send + 'static) -> Result<Placed, Error> {
    spawn_blocking(work).await.map_err(io::Error::other)?
}

/// A passing name beside the target. Whatever is left under it is removed.
struct Staged {
    path: PathBuf,
    target: PathBuf,
}

impl Staged {
    fn beside(target: &Path) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let path = target.with_file_name(format!(".staged-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        // An agent that was killed may have left it.
        let _ = remove(&path);
        Self { path, target: target.to_owned() }
    }

    fn unpack(self, archive: impl io::Read + io::Seek, limits: Limits) -> Result<Placed, Error> {
        let contents = fissile_unpack::unpack(archive, &self.path, limits)?;
        self.commit()?;
        Ok(Placed { top_folder: contents.top_folder })
    }

    fn commit(self) -> Result<(), Error> {
        if fs::rename(&self.path, &self.target).is_err() {
            // Moved aside, not removed: a runtime of another UID may have put files into it.
            let previous = Self::beside(&self.target);
            fs::rename(&self.target, &previous.path)?;
            fs::rename(&self.path, &self.target)?;
        }
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = remove(&self.path);
    }
}

fn remove(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path)?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

#[cfg(test)]
mod tests;
