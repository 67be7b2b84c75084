//! Carries out one load: the code, then the Secrets and ConfigMaps, then the runtime's load request.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use fissile_wire::{
    agent::{Fault, Folder, Load, LoadFailure, LoadTimes},
    greeting::Password,
    runtime::{CODE_DIRECTORY, CONFIG_MAPS_DIRECTORY, FunctionLoadRequest, SECRETS_DIRECTORY},
    state::TOKEN_FILE,
};
use tokio::time::{Instant, sleep, timeout};

use super::{Sidecar, runtime::LoadError};
use crate::archive::{self, Placed};

/// Rides out a hiccup of the store, and still fails the waiting call promptly.
const RETRY_WINDOW: Duration = Duration::from_millis(1500);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// The runtime may run under any UID.
const DATA_MODE: u32 = 0o644;
pub const ARCHIVE_NAME: &str = "deployarchive";

/// Why the runtime did not take the code.
pub enum NotLoaded {
    Answered(LoadFailure),
    Silent(LoadFailure),
}

pub async fn run(sidecar: Arc<Sidecar>, load: Arc<Load>) {
    let result = within_deadline(&load, carry_out(&sidecar, &load)).await;
    sidecar.change(|pod_state| pod_state.loaded(load.revision, result));
}

pub async fn within_deadline(
    load: &Load,
    work: impl Future<Output = Result<LoadTimes, LoadFailure>>,
) -> Result<LoadTimes, LoadFailure> {
    let result = timeout(Duration::from_secs(load.deadline_seconds), work).await.unwrap_or_else(|_| {
        let message = format!("loading did not end within the SpecializationTimeout of {} s", load.deadline_seconds);
        Err(LoadFailure { fault: Fault::Timeout, message })
    });
    if let Err(failure) = &result {
        // The message stays out of the log, since a runtime may quote a Secret.
        tracing::warn!(function = load.function.name, revision = %load.revision, fault = ?failure.fault, "a load failed");
    }
    result
}

async fn carry_out(sidecar: &Sidecar, load: &Load) -> Result<LoadTimes, LoadFailure> {
    let started = Instant::now();
    let path = code_path(load);
    let placed = match sidecar.prepared.take(load, &path).await.map_err(|error| cannot_write(&path, &error))? {
        Some(placed) => placed,
        None => place_code(sidecar, load, &path).await?,
    };
    write_data(load)?;
    let placing = started.elapsed();

    sidecar.until(|report| report.listening).await;
    match request(sidecar, load, &path, &placed, None).await {
        Ok(()) => Ok(times(started, placing)),
        Err(NotLoaded::Answered(failure) | NotLoaded::Silent(failure)) => Err(failure),
    }
}

pub fn times(started: Instant, placing: Duration) -> LoadTimes {
    let micros = |time: Duration| time.as_micros() as u64;
    LoadTimes { place_micros: micros(placing), runtime_micros: micros(started.elapsed() - placing) }
}

/// Asks the runtime to load the code at `path`. With a `password`, it asks the revision's own process.
pub async fn request(
    sidecar: &Sidecar,
    load: &Load,
    path: &Path,
    placed: &Placed,
    password: Option<&Password>,
) -> Result<(), NotLoaded> {
    let body = (load.environment_version >= 2).then(|| FunctionLoadRequest {
        filepath: path.display().to_string(),
        function_name: load.entry_point.clone(),
        url: String::new(),
        function_metadata: load.function.clone(),
        env_version: load.environment_version,
    });
    let process = password.map(|password| (password, load.revision));
    sidecar.runtime.load(&load.load_path, body.as_ref(), process).await.map_err(|error| {
        let hint = placed.hint(&load.entry_point).map(|hint| format!("{hint}; ")).unwrap_or_default();
        let failure = LoadFailure { fault: Fault::Code, message: format!("{hint}{error}") };
        match error {
            LoadError::NoAnswer(_) => NotLoaded::Silent(failure),
            LoadError::Refused(..) => NotLoaded::Answered(failure),
        }
    })
}

fn code_path(load: &Load) -> PathBuf {
    Path::new(CODE_DIRECTORY).join(match load.environment_version {
        ..2 => "user",
        _ if load.shared => load.pod_set.as_str(),
        _ => ARCHIVE_NAME,
    })
}

/// Where the function's Secrets and ConfigMaps go.
pub fn data_folders(load: &Load) -> impl Iterator<Item = PathBuf> {
    data(load).filter_map(|(root, folder)| inside(root, &folder.path).ok())
}

fn data(load: &Load) -> impl Iterator<Item = (&Path, &Folder)> {
    let secrets = load.secrets.iter().map(|folder| (Path::new(SECRETS_DIRECTORY), folder));
    secrets.chain(load.config_maps.iter().map(|folder| (Path::new(CONFIG_MAPS_DIRECTORY), folder)))
}

pub fn write_data(load: &Load) -> Result<(), LoadFailure> {
    for (root, folder) in data(load) {
        let written =
            write_folder(root, folder).and_then(|()| if load.shared { remove_old_keys(root, folder) } else { Ok(()) });
        written.map_err(|error| cannot_write(&root.join(&folder.path), &error))?;
    }
    let Some(token) = &load.state_token else { return Ok(()) };
    let (root, files) = (Path::new(CODE_DIRECTORY), Arc::new([(TOKEN_FILE.into(), token.clone())].into()));
    write_folder(root, &Folder { path: ".".into(), files })
        .map_err(|error| cannot_write(&root.join(TOKEN_FILE), &error))
}

pub fn cannot_write(path: &Path, error: &io::Error) -> LoadFailure {
    LoadFailure { fault: Fault::Platform, message: format!("cannot write {}: {error}", path.display()) }
}

pub async fn place_code(sidecar: &Sidecar, load: &Load, path: &Path) -> Result<Placed, LoadFailure> {
    let started = Instant::now();
    loop {
        match archive::place(&load.code, load.keep_archive, path, &sidecar.tls).await {
            Ok(placed) => return Ok(placed),
            Err(error) if error.is_transient() && started.elapsed() < RETRY_WINDOW => sleep(RETRY_PAUSE).await,
            Err(error) => {
                let fault = if error.is_transient() { Fault::Platform } else { Fault::Code };
                return Err(LoadFailure { fault, message: error.to_string() });
            }
        }
    }
}

fn write_folder(root: &Path, folder: &Folder) -> io::Result<()> {
    let directory = inside(root, &folder.path)?;
    fs::create_dir_all(&directory)?;
    // In a shared pod another function may be reading the file. No key can begin with two dots.
    let staged = directory.join("..staged");
    for (name, value) in folder.files.iter() {
        fs::write(&staged, &**value)?;
        fs::set_permissions(&staged, Permissions::from_mode(DATA_MODE))?;
        fs::rename(&staged, inside(&directory, name)?)?;
    }
    Ok(())
}

/// In a shared pod, an earlier load may have written keys that have since been taken out.
fn remove_old_keys(root: &Path, folder: &Folder) -> io::Result<()> {
    let entries = fs::read_dir(inside(root, &folder.path)?)?.flatten();
    let is_old = |entry: &fs::DirEntry| entry.file_name().to_str().is_some_and(|name| !folder.files.contains_key(name));
    entries.filter(is_old).try_for_each(|entry| fs::remove_file(entry.path()))
}

fn inside(root: &Path, relative: &str) -> io::Result<PathBuf> {
    let stays = Path::new(relative).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    stays.then(|| root.join(relative)).ok_or_else(|| io::Error::other(format!("{relative:?} leaves its folder")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(path: &str, name: &str, value: &[u8]) -> Folder {
        Folder { path: path.into(), files: Arc::new([(name.to_owned(), value.to_vec().into())].into()) }
    }

    #[test]
    fn a_key_that_was_taken_out_does_not_stay() {
        let (root, new) = (tempfile::tempdir().unwrap(), folder("shop/keys", "new", b""));
        [&folder("shop/keys", "old", b""), &new].into_iter().for_each(|it| write_folder(root.path(), it).unwrap());
        remove_old_keys(root.path(), &new).unwrap();
        assert_eq!(["old", "new"].map(|name| root.path().join("shop/keys").join(name).exists()), [false, true]);
    }

    #[test]
    fn values_are_written_byte_for_byte_and_only_inside_the_root() {
        let root = tempfile::tempdir().unwrap();
        write_folder(root.path(), &folder("shop/keys", ".der", b"\xff\0\r\n")).unwrap();
        assert_eq!(fs::read(root.path().join("shop/keys/.der")).unwrap(), b"\xff\0\r\n");
        assert_eq!(fs::read_dir(root.path().join("shop/keys")).unwrap().count(), 1);

        for (path, name) in [("a/../..", "key"), ("/a", "key"), ("a", "../key")] {
            let error = write_folder(root.path(), &folder(path, name, b"")).unwrap_err();
            assert!(error.to_string().contains("leaves its folder"), "{error}");
        }
    }
}
