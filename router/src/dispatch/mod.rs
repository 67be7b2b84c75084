//! Finding a slot for a call: each function's queue, wired to the operator and to the agents.

mod call_queue;
mod link;
mod loads;
mod queue_table;
mod route_counts;
mod sessions;

use std::{convert::Infallible, net::SocketAddr, sync::Arc};

use fissile_wire::{
    PodSetId,
    access::KeySource,
    link::{HEARTBEAT, Pod, ToOperator},
    tls::Credentials,
};
use tokio::{runtime::Handle, task::yield_now, time::Instant};

pub use self::{
    call_queue::{Admission, CallQueue, Slot, Waited},
    route_counts::OpenCall,
};
use self::{link::Links, loads::Loads, queue_table::QueueTable, sessions::Sessions};
use crate::access::{Callers, KeyRing};

/// A heartbeat lets calls pass after this many call queues.
const QUEUES_AT_A_TIME: usize = 64;

pub struct Dispatcher {
    pub keys: KeyRing,
    pub callers: Callers,
    pub loads: Loads,
    tls: Credentials,
    runtime: Handle,
    queues: Arc<QueueTable>,
    sessions: Arc<Sessions>,
    links: Arc<Links>,
}

impl Dispatcher {
    pub fn new(tls: Credentials) -> Arc<Self> {
        let sessions = Arc::new(Sessions::new(tls.clone()));
        Arc::new(Self {
            keys: KeyRing::default(),
            callers: Callers::default(),
            loads: Loads::default(),
            tls,
            runtime: Handle::current(),
            queues: Arc::default(),
            sessions,
            links: Arc::default(),
        })
    }

    pub fn call_queue(&self, pod_set: &PodSetId) -> Arc<CallQueue> {
        let new = || CallQueue::new(pod_set.clone(), self.queues.clone(), self.sessions.clone(), self.links.clone());
        self.queues.find_or(pod_set, new)
    }

    /// Keeps a link to each of these operator replicas, and to no other.
    pub fn set_operators(self: &Arc<Self>, replicas: impl IntoIterator<Item = SocketAddr>) {
        self.links
            .set_replicas(replicas, |replica| self.runtime.spawn(link::keep(self.clone(), replica)).abort_handle());
    }

    /// Has the operator read a provider's keys again, unless it has just been asked to.
    pub fn refresh_keys(&self, source: &KeySource) {
        if self.keys.begin_refresh(source) {
            self.links.tell_followed(ToOperator::RefreshKeys(source.clone()));
        }
    }

    /// Whether an operator has ever named all pods.
    pub fn has_synced(&self) -> bool {
        self.links.has_synced()
    }

    pub fn open_links(&self) -> usize {
        self.links.open()
    }

    pub fn open_sessions(&self) -> usize {
        self.sessions.len()
    }

    pub fn active_queues(&self) -> usize {
        self.queues.active().len()
    }

    /// Reports usage, and drops what has gone quiet.
    pub async fn beat(&self) -> Infallible {
        let mut beats = fissile_process::ticks(HEARTBEAT);
        loop {
            beats.tick().await;
            let mut usage = Vec::new();
            for queues in self.queues.active().chunks(QUEUES_AT_A_TIME) {
                let now = Instant::now();
                usage.extend(queues.iter().filter_map(|call_queue| call_queue.beat(now)));
                yield_now().await;
            }
            self.links.report(usage);
            self.sessions.sweep(Instant::now());
        }
    }

    fn set_pods(&self, pod_set: &PodSetId, pods: Vec<Pod>) {
        self.call_queue(pod_set).set_pods(pods);
    }
}
