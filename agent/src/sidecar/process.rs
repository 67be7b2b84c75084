//! The life of a function that has a process of its own: its load, its end, and the removal of its files.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use fissile_wire::{
    agent::{Cause, Ending, Fault, Load, LoadFailure, LoadTimes, Phase, Report},
    runtime::CODE_DIRECTORY,
    supervisor::{ProcessId, Start},
};
use tokio::time::Instant;

use super::{
    Sidecar,
    load::{self, data_folders},
    supervisor::{Process, Supervisor},
};

/// The runtime may run under any UID. What keeps other functions out is their confinement.
const DIRECTORY_MODE: u32 = 0o777;

struct Life<'a> {
    sidecar: &'a Sidecar,
    supervisor: &'a Supervisor,
    load: &'a Load,
    id: ProcessId,
    directory: PathBuf,
    process: Arc<Process>,
}

pub async fn run(sidecar: Arc<Sidecar>, supervisor: Arc<Supervisor>, load: Arc<Load>) {
    let id = supervisor.next_id();
    let directory = Path::new(CODE_DIRECTORY).join(id.to_string());
    let life = Life { sidecar: &sidecar, supervisor: &supervisor, load: &load, id, directory, process: Arc::default() };
    for folder in data_folders(&load) {
        *sidecar.folder_users.lock().entry(folder).or_default() += 1;
    }
    life.run().await;

    for folder in data_folders(&load) {
        let mut users = sidecar.folder_users.lock();
        if *users.entry(folder.clone()).and_modify(|count| *count -= 1).or_default() == 0 {
            users.remove(&folder);
            let _ = fs::remove_dir_all(folder);
        }
    }
    let _ = tokio::fs::remove_dir_all(&life.directory).await;
}

impl Life<'_> {
    async fn run(&self) {
        let loaded = tokio::select! {
            result = load::within_deadline(self.load, self.carry_out()) => result,
            () = self.drained() => return self.retire(self.crowded_out(), true).await,
        };
        // That is no fault of the code's, so the calls that wait for it go on waiting for another pod.
        if let Some(ending) = self.crowded_out() {
            return self.retire(Some(ending), true).await;
        }
        let serves = loaded.is_ok();
        let is_reported = self.sidecar.change(|pod_state| pod_state.loaded(self.load.revision, loaded));
        if serves {
            let ending = self.serve().await;
            self.retire(ending, false).await;
        } else if is_reported {
            // The failure stays in the report until an operator has seen it.
            self.stop(true).await;
        } else {
            self.retire(None, true).await;
        }
    }

    /// Waits until the function is no longer wanted, or gives the way in which its process ended by itself.
    async fn serve(&self) -> Option<Ending> {
        tokio::select! {
            ended = self.process.ended.wait() => Some(ended.clone()),
            () = self.drained() => None,
        }
    }

    /// Lets the last calls end, stops the process and frees its place in the pod.
    async fn retire(&self, mut ending: Option<Ending>, forced: bool) {
        let (sidecar, revision) = (self.sidecar, self.load.revision);
        sidecar.change(|pod_state| pod_state.unload(revision));
        self.drained().await;
        let has_timed_out = sidecar.pod_state.lock().has_timed_out(revision);
        if has_timed_out && ending.is_none() {
            self.stop(true).await;
            let log = self.process.ended.get().map(|ended| ended.log.clone()).unwrap_or_default();
            let message = "a call was not answered within functionTimeout, so its process was ended".into();
            ending = Some(Ending { cause: Cause::TimedOut, message, log });
        }
        // Asked before the place is free, so that the supervisor never has two processes of one revision.
        let is_stopping = self.supervisor.stop(self.id, forced).await;
        sidecar.change(|pod_state| pod_state.remove(revision, ending));
        if is_stopping {
            self.process.ended.wait().await;
        }
    }

    async fn drained(&self) {
        let is_drained =
            |report: &Report| report.holding(self.load.revision).is_none_or(|it| it.phase == Phase::Drained);
        self.sidecar.until(is_drained).await;
    }

    fn crowded_out(&self) -> Option<Ending> {
        self.process.ended.get().filter(|ended| ended.cause == Cause::CrowdedOut).cloned()
    }

    async fn stop(&self, forced: bool) {
        if self.supervisor.stop(self.id, forced).await {
            self.process.ended.wait().await;
        }
    }

    async fn carry_out(&self) -> Result<LoadTimes, LoadFailure> {
        let (started, load) = (Instant::now(), self.load);
        fs::create_dir(&self.directory)
            .and_then(|()| fs::set_permissions(&self.directory, Permissions::from_mode(DIRECTORY_MODE)))
            .map_err(|error| load::cannot_write(&self.directory, &error))?;
        load::write_data(load)?;
        let start = Start {
            process: self.id,
            revision: load.revision,
            name: load.function.name.clone(),
            directory: self.directory.clone(),
            readable: data_folders(load).collect(),
            variables: load.variables.clone(),
        };
        // The process starts while its code is put in place.
        self.supervisor.start(start, &self.process).await;
        let path = self.directory.join(load::ARCHIVE_NAME);
        let placed = load::place_code(self.sidecar, load, &path).await?;
        let placing = started.elapsed();

        let request = async {
            self.process.started.wait().await;
            load::request(self.sidecar, load, &path, &placed, Some(&self.supervisor.password)).await?;
            self.supervisor.loaded(self.id).await;
            self.process.admitted.wait().await;
            Ok(())
        };
        let ended = tokio::select! {
            ended = self.process.ended.wait() => ended,
            answer = request => match answer {
                Ok(()) => return Ok(load::times(started, placing)),
                Err(load::NotLoaded::Answered(failure)) => return Err(failure),
                // It is ending, and the supervisor knows why.
                Err(load::NotLoaded::Silent(_)) => self.process.ended.wait().await,
            },
        };
        Err(failure(ended))
    }
}

fn failure(Ending { cause, message, log }: &Ending) -> LoadFailure {
    let message = if log.is_empty() { message.clone() } else { format!("{message}\nIts log ends with:\n{log}") };
    LoadFailure { fault: if *cause == Cause::NotStarted { Fault::Platform } else { Fault::Code }, message }
}
