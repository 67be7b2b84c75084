//! The agent as a container of a download or build pod: it does one [`Task`], reports, and exits.

mod build;
mod cache;
mod carry;
mod download;
mod image;
mod sub_path;
#[cfg(test)]
pub(crate) mod test_archives;
mod web;

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::{Path, PathBuf},
    process::ExitCode,
    time::{Duration, Instant},
};

use fissile_process::Backoff;
use fissile_unpack::Format;
use fissile_wire::{
    job::{AGENT_FILE, Cause, Limits, OUTCOME_FILE, Outcome, Store, TASK_VARIABLE, Task, TaskFailure, WORK_FOLDER},
    store::{self, Hasher, Key, Sha256},
    tls::{self, Credentials},
};

use crate::archive::{self, create_file};

const POLL: Duration = Duration::from_millis(20);

/// Does the task in [`TASK_VARIABLE`].
pub async fn run() -> ExitCode {
    let outcome = perform().await.unwrap_or_else(Outcome::Failed);
    let json = serde_json::json!(outcome).to_string();
    let reported = fs::write(OUTCOME_FILE, &json);
    match outcome {
        Outcome::Done => {}
        Outcome::Stored { .. } => println!("{json}"),
        Outcome::Failed(failure) => {
            println!("fissile: {failure}");
            return ExitCode::FAILURE;
        }
    }
    if let Err(error) = reported {
        println!("fissile: cannot write {OUTCOME_FILE}: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn perform() -> Result<Outcome, TaskFailure> {
    let task = std::env::var(TASK_VARIABLE).map_err(platform(TASK_VARIABLE))?;
    let work = Work(WORK_FOLDER.into());
    match serde_json::from_str(&task).map_err(platform(TASK_VARIABLE))? {
        Task::Install => install(&work).map(|()| Outcome::Done).map_err(platform("cannot copy the agent")),
        Task::Download(download) => download::run(&download, &NamespaceStore::open(&download.store)?, &work).await,
        Task::Pull(pull) => image::run(&pull, &NamespaceStore::open(&pull.store)?, &work).await,
        Task::Carry(carry) => carry::run(&carry, &NamespaceStore::open(&carry.store)?, &work).await,
        Task::Build(build) => build::run(&build, &work).await.map(|()| Outcome::Done),
    }
}

fn install(work: &Work) -> io::Result<()> {
    io::copy(&mut File::open(std::env::current_exe()?)?, &mut create_file(&work.0.join(AGENT_FILE))?).map(drop)
}

/// The volume that a pod's containers share. They hand an archive over by renaming it into place.
struct Work(PathBuf);

impl Work {
    fn source_archive(&self) -> PathBuf {
        self.0.join(".source")
    }

    fn output_archive(&self) -> PathBuf {
        self.0.join(".output")
    }

    /// An empty file, which says that the old cache is in place, if there is one.
    fn prepared(&self) -> PathBuf {
        self.0.join(".prepared")
    }

    fn old_cache(&self) -> PathBuf {
        self.0.join(".old-cache")
    }

    fn old_output(&self) -> PathBuf {
        self.0.join(".old-output")
    }

    /// In place before the output is, if there is one.
    fn new_cache(&self) -> PathBuf {
        self.0.join(".new-cache")
    }

    /// Where an archive is unpacked for the agent's own use.
    fn unpacked(&self) -> PathBuf {
        self.0.join(".unpacked")
    }

    /// Where an archive is written before it is handed over.
    fn partial(&self) -> PathBuf {
        self.0.join(".partial")
    }
}

/// The pod's deadline ends this wait if the other container never delivers.
async fn appearance_of(path: &Path) {
    while fs::symlink_metadata(path).is_err() {
        tokio::time::sleep(POLL).await;
    }
}

/// This namespace's part of the store.
struct NamespaceStore {
    client: store::Client,
    namespace: String,
}

impl NamespaceStore {
    /// Long enough for the store to restart, which should not cost a finished build.
    const UPLOAD_RETRIES: u32 = 5;
    const UPLOAD_BACKOFF: Backoff = Backoff::new(Duration::from_secs(1), Duration::from_secs(15));
    /// A new pod's network policy, or its mesh's proxy, may need a moment before traffic passes.
    const FETCH_PATIENCE: Duration = Duration::from_secs(12);

    fn open(store: &Store) -> Result<Self, TaskFailure> {
        let tls = Credentials::from_directory(tls::DIRECTORY).map_err(platform("cannot read the certificate"))?;
        Ok(Self { client: store::Client::new(&store.address, tls), namespace: store.namespace.clone() })
    }

    fn key(&self, sha256: &Sha256) -> Result<Key, TaskFailure> {
        Key::new(&self.namespace, sha256.as_str()).map_err(platform(TASK_VARIABLE))
    }

    async fn fetch(&self, sha256: &Sha256, to: &Path) -> Result<File, TaskFailure> {
        let (key, started) = (self.key(sha256)?, Instant::now());
        loop {
            let file = create_file(to).map_err(platform("cannot write to the pod's volume"))?;
            match archive::fetch(&self.client, &key, file).await {
                Err(archive::Error::Store(store::Error::Unavailable { .. }))
                    if started.elapsed() < Self::FETCH_PATIENCE =>
                {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                Err(archive::Error::Store(error)) => return Err(store_failure(error)),
                other => return other.map_err(platform("cannot fetch the archive")),
            }
        }
    }

    /// Gives the file's digest and size.
    async fn upload(&self, file: &File) -> Result<(Sha256, u64), TaskFailure> {
        self.upload_as(file, digest_of(file)?).await
    }

    async fn upload_as(&self, mut file: &File, sha256: Sha256) -> Result<(Sha256, u64), TaskFailure> {
        let unreadable = platform("cannot read the archive");
        let (key, size) = (self.key(&sha256)?, file.metadata().map_err(&unreadable)?.len());
        let mut pauses = (1..=Self::UPLOAD_RETRIES).map(|failures| Self::UPLOAD_BACKOFF.after(failures));
        loop {
            io::Seek::rewind(&mut file).map_err(&unreadable)?;
            let chunks = store::file_chunks(file.try_clone().map_err(&unreadable)?);
            match (self.client.put(&key, size, chunks).await, pauses.next()) {
                (Ok(()), _) => return Ok((sha256, size)),
                (Err(error @ store::Error::Unavailable { .. }), Some(pause)) => {
                    println!("fissile: {error}; trying again");
                    tokio::time::sleep(pause).await;
                }
                (Err(error), _) => return Err(store_failure(error)),
            }
        }
    }
}

fn digest_of(mut file: &File) -> Result<Sha256, TaskFailure> {
    let mut hasher = Hasher::default();
    let read = io::Seek::rewind(&mut file).and_then(|()| io::copy(&mut file, &mut hasher));
    read.map(|_| hasher.finish()).map_err(platform("cannot read the archive"))
}

/// Refuses an archive that no agent should be asked to load.
fn check_archive(file: &File, limits: Limits) -> Result<(), TaskFailure> {
    let unreadable = platform("cannot read the archive");
    check_size(file.metadata().map_err(&unreadable)?.len(), limits)?;
    if Format::of(file).map_err(unreadable)?.is_some() {
        fissile_unpack::inspect(BufReader::new(file), unpack_limits(limits)).map_err(archive_failure)?;
    }
    Ok(())
}

fn check_size(size: u64, limits: Limits) -> Result<(), TaskFailure> {
    if size <= limits.archive_bytes { Ok(()) } else { Err(too_large(limits)) }
}

fn too_large(limits: Limits) -> TaskFailure {
    let limit = limits.archive_bytes;
    let message = format!("the archive is larger than the limit of {limit} bytes (FISSILE_MAX_ARCHIVE_BYTES)");
    TaskFailure::new(Cause::Archive, message)
}

fn unpack_limits(limits: Limits) -> fissile_unpack::Limits {
    fissile_unpack::Limits { unpacked_bytes: limits.unpacked_bytes, entries: limits.entries }
}

fn store_failure(error: store::Error) -> TaskFailure {
    match error {
        store::Error::Unavailable { address, cause } => {
            TaskFailure::new(Cause::StoreUnreachable, format!("the pod cannot reach {address} ({cause})"))
        }
        store::Error::Refused { status: http::StatusCode::PAYLOAD_TOO_LARGE, .. } => {
            TaskFailure::new(Cause::Archive, error)
        }
        _ => TaskFailure::new(Cause::Platform, error),
    }
}

fn archive_failure(error: fissile_unpack::Error) -> TaskFailure {
    TaskFailure::new(if error.is_transient() { Cause::Platform } else { Cause::Archive }, error)
}

fn platform<E: std::fmt::Display>(what: &'static str) -> impl Fn(E) -> TaskFailure {
    move |error| TaskFailure::new(Cause::Platform, format!("{what}: {error}"))
}

#[cfg(test)]
const TEST_LIMITS: Limits = Limits { archive_bytes: 4096, unpacked_bytes: 1 << 20, entries: 10 };
