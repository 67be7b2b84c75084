//! The session with the supervisor, in a shared pod whose runtime gives each function a process.

use std::{
    collections::HashMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use fissile_wire::{
    agent::{Ending, Retirement},
    frame::Channel,
    greeting::Password,
    supervisor::{FromSupervisor, ProcessId, Start, ToSupervisor, socket_name},
};
use parking_lot::Mutex;
use tokio::{
    net::UnixStream,
    sync::{SetOnce, mpsc},
};

use super::Sidecar;

const UNSENT_ORDERS: usize = 64;

pub struct Supervisor {
    pub password: Password,
    orders: mpsc::Sender<ToSupervisor>,
    processes: Mutex<HashMap<ProcessId, Arc<Process>>>,
    count: AtomicU64,
}

/// What the supervisor has said of a process.
#[derive(Default)]
pub struct Process {
    pub started: SetOnce<()>,
    pub admitted: SetOnce<()>,
    pub ended: SetOnce<Ending>,
}

impl Supervisor {
    pub fn next_id(&self) -> ProcessId {
        self.count.fetch_add(1, Ordering::Relaxed)
    }

    pub async fn start(&self, start: Start, process: &Arc<Process>) {
        let Ok(place) = self.orders.reserve().await else { return };
        self.processes.lock().insert(start.process, process.clone());
        place.send(ToSupervisor::Start(start));
    }

    pub async fn loaded(&self, process: ProcessId) {
        let _ = self.orders.send(ToSupervisor::Loaded(process)).await;
    }

    /// Whether there is such a process, whose end is then to be awaited.
    pub async fn stop(&self, process: ProcessId, forced: bool) -> bool {
        let exists = self.processes.lock().contains_key(&process);
        exists && self.orders.send(ToSupervisor::Stop { process, forced }).await.is_ok()
    }
}

/// Does nothing if the runtime that listens is no supervisor.
pub async fn connect(sidecar: &Arc<Sidecar>) {
    let Ok(socket) = UnixStream::connect(socket_name(sidecar.runtime.load_port)).await else { return };
    let mut channel = Channel::new(socket);
    let Ok(FromSupervisor::Hello(processes)) = channel.receive().await else { return };
    let (orders, unsent) = mpsc::channel(UNSENT_ORDERS);
    let password = processes.password.clone();
    let supervisor = Arc::new(Supervisor { password, orders, processes: Mutex::default(), count: AtomicU64::new(0) });
    let _ = sidecar.supervisor.set(supervisor.clone());
    sidecar.change(|pod_state| pod_state.set_processes(processes));

    let sidecar = sidecar.clone();
    tokio::spawn(async move {
        if let Err(error) = converse(&sidecar, &supervisor, channel, unsent).await {
            tracing::debug!(%error, "the supervisor has gone");
        }
        sidecar.change(|pod_state| pod_state.retire(Retirement::RuntimeGone));
    });
}

async fn converse(
    sidecar: &Sidecar,
    supervisor: &Supervisor,
    mut channel: Channel<UnixStream, FromSupervisor, ToSupervisor>,
    mut unsent: mpsc::Receiver<ToSupervisor>,
) -> io::Result<()> {
    loop {
        tokio::select! {
            // Reading comes first, so that the two sides never both wait to write.
            biased;
            news = channel.receive() => match news? {
                FromSupervisor::Hello(_) => {}
                FromSupervisor::Capacity(capacity) => sidecar.change(|pod_state| pod_state.set_capacity(capacity)),
                FromSupervisor::Started(id) => drop(supervisor.processes.lock().get(&id).map(|it| it.started.set(()))),
                FromSupervisor::Admitted(id) => drop(supervisor.processes.lock().get(&id).map(|it| it.admitted.set(()))),
                FromSupervisor::Ended(id, ending) => {
                    drop(supervisor.processes.lock().remove(&id).map(|process| process.ended.set(ending)));
                }
            },
            Some(order) = unsent.recv() => channel.send(&order).await?,
        }
    }
}
