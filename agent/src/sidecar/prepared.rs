//! A large archive that a warm pod unpacks ahead of its function's next call.
//!
//! No function's code runs in the pod until it is loaded. If another function is loaded, the files are gone before.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use fissile_wire::{
    agent::{Code, Load},
    runtime::CODE_DIRECTORY,
};
use tokio::sync::Mutex;

use super::{Sidecar, load::ARCHIVE_NAME};
use crate::archive::{self, Placed};

/// Locked while it is being made.
#[derive(Default)]
pub struct Prepared(Mutex<State>);

#[derive(Default)]
enum State {
    #[default]
    Nothing,
    Incomplete,
    Ready {
        sha256: String,
        placed: Placed,
    },
}

pub async fn prepare(sidecar: Arc<Sidecar>, code: Code) {
    let mut state = sidecar.prepared.0.lock().await;
    if !sidecar.change(|pod_state| pod_state.prepare(code.sha256())) {
        return;
    }
    *state = State::Incomplete;
    let work = async {
        remove(&folder()).await?;
        fs::create_dir(folder())?;
        archive::place(&code, false, &folder().join(ARCHIVE_NAME), &sidecar.tls).await
    };
    match work.await {
        Ok(placed) => *state = State::Ready { sha256: code.sha256().into(), placed },
        Err(error) => tracing::warn!(%error, "cannot unpack an archive ahead of its load"),
    }
}

impl Prepared {
    /// Moves the code to `path` if it is this load's, and otherwise removes it.
    pub async fn take(&self, load: &Load, path: &Path) -> io::Result<Option<Placed>> {
        let mut placed = None;
        match std::mem::take(&mut *self.0.lock().await) {
            State::Nothing => return Ok(None),
            State::Ready { sha256, placed: ready } if sha256 == load.code.sha256() && fits(load, path) => {
                // Some runtimes need a file beside the archive's folder.
                for entry in fs::read_dir(folder())? {
                    let entry = entry?;
                    fs::rename(entry.path(), path.with_file_name(entry.file_name()))?;
                }
                placed = Some(ready);
            }
            State::Incomplete | State::Ready { .. } => {}
        }
        remove(&folder()).await.map(|()| placed)
    }
}

fn fits(load: &Load, path: &Path) -> bool {
    !load.keep_archive && path.ends_with(ARCHIVE_NAME)
}

fn folder() -> PathBuf {
    Path::new(CODE_DIRECTORY).join(".prepared")
}

async fn remove(folder: &Path) -> io::Result<()> {
    if folder.exists() { tokio::fs::remove_dir_all(folder).await } else { Ok(()) }
}
