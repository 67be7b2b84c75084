//! The fleet behind a lock, with its effects carried out. The cold path runs through here, and
//! never waits: a message is handed to the task of its connection, and API work is queued.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fissile_kit::{Context, Queue};
use fissile_wire::{Uid, agent::ToAgent, link::ToRouter};
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};

use crate::{
    fleet::{Effect, Fleet, RouterId},
    metrics::Metrics,
};

const TICK: Duration = Duration::from_millis(500);
/// API writes and the pods that they start take the node's CPU, so they wait for the call to be answered.
pub const AFTER_THE_CALL: Duration = Duration::from_millis(100);
const AGENT_OUTBOX: usize = 1024;
const ROUTER_OUTBOX: usize = 16_384;

pub struct Allocator {
    state: Mutex<State>,
    context: Arc<Context>,
    pub metrics: Metrics,
    pub environments: Queue,
    pub functions: Queue,
    pub pods: Queue,
}

struct State {
    fleet: Fleet,
    /// A peer whose outbox overflows is dropped from here, which ends its connection. It then starts afresh.
    agents: HashMap<Uid, mpsc::Sender<ToAgent>>,
    routers: HashMap<RouterId, mpsc::Sender<Arc<ToRouter>>>,
}

impl Allocator {
    pub fn new(context: &Arc<Context>, most_starting: u32) -> anyhow::Result<Arc<Self>> {
        let fleet = Fleet::new(most_starting, Instant::now());
        Ok(Arc::new(Self {
            state: Mutex::new(State { fleet, agents: HashMap::new(), routers: HashMap::new() }),
            context: context.clone(),
            metrics: Metrics::register(&context.metrics)?,
            environments: Queue::default(),
            functions: Queue::default(),
            pods: Queue::default(),
        }))
    }

    /// Tells or asks the fleet something, and carries out what follows.
    pub fn with<T>(&self, change: impl FnOnce(&mut Fleet) -> T) -> T {
        self.with_state(|state| change(&mut state.fleet))
    }

    /// Opens the outbox of a new session with an agent.
    pub fn attach_agent(&self, pod: &Uid) -> mpsc::Receiver<ToAgent> {
        let (outbox, orders) = mpsc::channel(AGENT_OUTBOX);
        self.state.lock().agents.insert(pod.clone(), outbox);
        orders
    }

    pub fn detach_agent(&self, pod: &Uid) {
        self.with_state(|state| {
            state.agents.remove(pod);
            state.fleet.hear_agent(pod, None);
        });
    }

    /// What a router must be told now, and then every change.
    pub fn attach_router(&self, router: RouterId) -> (Vec<ToRouter>, mpsc::Receiver<Arc<ToRouter>>) {
        let (outbox, changes) = mpsc::channel(ROUTER_OUTBOX);
        self.with_state(|state| {
            state.routers.insert(router, outbox);
            (state.fleet.snapshot(), changes)
        })
    }

    pub fn detach_router(&self, router: RouterId) {
        self.with_state(|state| {
            state.routers.remove(&router);
            state.fleet.forget_router(router);
        });
    }

    pub async fn keep_time(self: Arc<Self>, mut leading: watch::Receiver<bool>) {
        loop {
            let leads = *leading.borrow_and_update();
            self.with(|fleet| fleet.set_leading(leads));
            if let Ok(Err(_closed)) = tokio::time::timeout(TICK, leading.changed()).await {
                tokio::time::sleep(TICK).await;
            }
        }
    }

    fn with_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        state.fleet.advance(Instant::now());
        let result = change(&mut state);
        for effect in state.fleet.settle() {
            self.carry_out(&mut state, effect);
        }
        result
    }

    fn carry_out(&self, state: &mut State, effect: Effect) {
        match effect {
            Effect::TellAgent(pod, order) => {
                if state.agents.get(&pod).is_some_and(|outbox| outbox.try_send(order).is_err()) {
                    state.agents.remove(&pod);
                }
            }
            Effect::TellRouters(message) => {
                let message = Arc::new(message);
                state.routers.retain(|_, outbox| outbox.try_send(message.clone()).is_ok());
            }
            Effect::TellRouter(router, message) => {
                if state.routers.get(&router).is_some_and(|outbox| outbox.try_send(message.into()).is_err()) {
                    state.routers.remove(&router);
                }
            }
            Effect::Function(key) => self.functions.add_after(key, AFTER_THE_CALL),
            Effect::Environment { key, urgent: true } => self.environments.add(key),
            Effect::Environment { key, urgent: false } => self.environments.add_after(key, AFTER_THE_CALL),
            Effect::Pod(key) => self.pods.add_after(key, AFTER_THE_CALL),
            Effect::Incident { function, reason, note } => {
                if let Some(function) = self.context.caches.functions.get(&function) {
                    self.context.cluster.events.warning(&*function, reason, &note);
                }
            }
            Effect::Loaded { function, waited, took, times } => self.metrics.loaded(&function, waited, took, times),
            Effect::Unloaded { function, after } if self.context.leads() => self.metrics.unloaded(&function, after),
            Effect::Unloaded { .. } => {}
        }
    }
}
