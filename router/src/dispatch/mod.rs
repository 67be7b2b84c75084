//! Finding a slot for a call: each function's queue, wired to the operator and to the agents.

mod lane;
mod link;
mod sessions;

use std::{collections::HashMap, convert::Infallible, net::SocketAddr, sync::Arc};

use fissile_wire::{
    Uid,
    link::{HEARTBEAT, Pod, Usage},
    tls::Credentials,
};
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    time::{Instant, MissedTickBehavior, interval},
};

pub use self::lane::{Lane, Place, Slot};
use self::{link::Links, sessions::Sessions};

pub struct Dispatcher {
    tls: Credentials,
    runtime: Handle,
    /// Only functions that have pods or have been called.
    lanes: Mutex<HashMap<Uid, Arc<Lane>>>,
    sessions: Arc<Sessions>,
    links: Arc<Links>,
}

impl Dispatcher {
    pub fn new(tls: Credentials) -> Arc<Self> {
        let sessions = Arc::new(Sessions::new(tls.clone()));
        Arc::new(Self { tls, runtime: Handle::current(), lanes: Mutex::default(), sessions, links: Arc::default() })
    }

    pub fn lane(&self, function: &Uid) -> Arc<Lane> {
        let new = || Arc::new(Lane::new(function.clone(), self.sessions.clone(), self.links.clone()));
        self.lanes.lock().entry(function.clone()).or_insert_with(new).clone()
    }

    /// Keeps a link to each of these operator replicas, and to no other.
    pub fn set_operators(self: &Arc<Self>, replicas: impl IntoIterator<Item = SocketAddr>) {
        self.links
            .set_replicas(replicas, |replica| self.runtime.spawn(link::keep(self.clone(), replica)).abort_handle());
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

    /// Reports usage, and drops what has gone quiet.
    pub async fn beat(&self) -> Infallible {
        let mut beats = interval(HEARTBEAT);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            beats.tick().await;
            let now = Instant::now();
            let usage: Vec<Usage> = self.all_lanes().iter().filter_map(|lane| lane.beat(now)).collect();
            self.links.report(usage);
            self.lanes.lock().retain(|_, lane| Arc::strong_count(lane) > 1 || lane.knows_pods());
            self.sessions.sweep(now);
        }
    }

    fn set_pods(&self, function: &Uid, pods: Vec<Pod>) {
        self.lane(function).set_pods(pods);
    }

    fn all_lanes(&self) -> Vec<Arc<Lane>> {
        self.lanes.lock().values().cloned().collect()
    }
}
