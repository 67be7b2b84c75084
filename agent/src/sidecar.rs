//! The sidecar of a function's pod: it loads the runtime, lends its slots, and ends without cutting a call.

mod hooks;
mod load;
mod prepared;
mod process;
mod runtime;
mod sessions;
mod supervisor;

use std::{
    collections::HashMap,
    io,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use fissile_process::{listen, terminated};
use fissile_wire::{
    Uid,
    agent::{HANDOVER_LIMIT, Report, Retirement, variables},
    ports,
    slots::ToBorrower,
    supervisor::SHARED_VARIABLE,
    tls::{self, Credentials},
};
use parking_lot::Mutex;
use tokio::{
    sync::{SetOnce, mpsc, watch},
    time::timeout,
};

use self::{prepared::Prepared, runtime::Runtime, supervisor::Supervisor};
use crate::{lender::BorrowerId, pod_state::PodState};

/// Time for the last report and the answer to the runtime's preStop hook to get out.
const LAST_WORDS: Duration = Duration::from_secs(1);
/// How long after SIGTERM an operator may still ask the pod to serve on.
const SERVE_ON_WINDOW: Duration = Duration::from_secs(1);

struct Sidecar {
    pod: Uid,
    tls: Credentials,
    runtime: Runtime,
    prepared: Prepared,
    supervisor: OnceLock<Arc<Supervisor>>,
    /// How many processes use each folder of a Secret or a ConfigMap.
    folder_users: Mutex<HashMap<PathBuf, u32>>,
    pod_state: Mutex<PodState>,
    routers: Mutex<HashMap<BorrowerId, mpsc::Sender<ToBorrower>>>,
    report: watch::Sender<Report>,
    terminated: SetOnce<()>,
    asked_to_serve_on: SetOnce<()>,
}

/// Runs until the pod is deleted and its last call is over.
pub async fn run() -> io::Result<()> {
    let terminated = terminated()?;
    let sidecar = Arc::new(Sidecar {
        pod: variable(variables::POD_UID)?.into(),
        tls: Credentials::from_directory(tls::DIRECTORY)?,
        runtime: Runtime {
            load_port: variable(variables::LOAD_PORT)?.parse().map_err(io::Error::other)?,
            call_port: variable(variables::CALL_PORT)?.parse().map_err(io::Error::other)?,
            restarts: variable(variables::RESTARTS).is_ok(),
            may_be_supervised: variable(SHARED_VARIABLE).is_ok(),
        },
        prepared: Prepared::default(),
        supervisor: OnceLock::new(),
        folder_users: Mutex::default(),
        pod_state: Mutex::default(),
        routers: Mutex::default(),
        report: watch::Sender::default(),
        terminated: SetOnce::new(),
        asked_to_serve_on: SetOnce::new(),
    });
    tokio::spawn(sessions::serve(sidecar.clone(), listen(ports::AGENT_SESSIONS)?));
    tokio::spawn(hooks::serve(sidecar.clone(), listen(ports::AGENT_HTTP)?));
    tokio::spawn(hooks::serve_websocket_events(sidecar.clone()));
    tokio::spawn(runtime::watch(sidecar.clone()));

    terminated.await;
    let _ = sidecar.terminated.set(());
    sidecar.hand_over().await;
    sidecar.change(|pod_state| pod_state.retire(Retirement::Terminating));
    sidecar.until(Report::is_drained).await;
    tokio::time::sleep(LAST_WORDS).await;
    Ok(())
}

impl Sidecar {
    /// Changes the state, and tells routers and operators what follows from it.
    fn change<T>(&self, change: impl FnOnce(&mut PodState) -> T) -> T {
        let mut pod_state = self.pod_state.lock();
        let result = change(&mut pod_state);
        let mut routers = self.routers.lock();
        for (router, message) in pod_state.take_outbox() {
            // A router that has stopped reading loses its session, which is how it learns of a lost message.
            if routers.get(&router).is_some_and(|outbox| outbox.try_send(message).is_err()) {
                routers.remove(&router);
            }
        }
        let report = pod_state.report();
        if *self.report.borrow() != report {
            self.report.send_replace(report);
        }
        result
    }

    /// Goes on serving for as long as an operator wants the pod to stand in for its successor.
    async fn hand_over(&self) {
        let wanted = async {
            if timeout(SERVE_ON_WINDOW, self.asked_to_serve_on.wait()).await.is_ok() {
                tokio::time::sleep(HANDOVER_LIMIT).await;
            }
        };
        tokio::select! {
            () = wanted => {}
            () = self.until(|report| report.retired.is_some() || report.holds.is_empty()) => {}
        }
    }

    async fn until(&self, holds: impl FnMut(&Report) -> bool) {
        let _ = self.report.subscribe().wait_for(holds).await;
    }
}

fn variable(name: &str) -> io::Result<String> {
    std::env::var(name).map_err(|error| io::Error::other(format!("{name}: {error}")))
}
