//! The fleet behind a lock, with its effects carried out. The cold path runs through here, and
//! never waits: a message is handed to the task of its connection, and API work is queued.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use fissile_context::Context;
use fissile_controller::{Key, Queue};
use fissile_wire::{Uid, agent::ToAgent, link::ToRouter};
use parking_lot::Mutex;
use tokio::{
    sync::{mpsc, watch},
    time::Instant,
};

use crate::{
    fleet::{Creation, Effect, Fact, Fleet, PodAction, RouterId},
    incident,
    metrics::Metrics,
    node_check,
};

const TICK: Duration = Duration::from_millis(500);
/// API writes and the pods that they start take the node's CPU, so they wait for the call to be answered.
pub const AFTER_THE_CALL: Duration = Duration::from_millis(100);
const AGENT_OUTBOX: usize = 1024;
const ROUTER_OUTBOX: usize = 16_384;

pub struct Allocator {
    this: Weak<Self>,
    state: Mutex<State>,
    context: Arc<Context>,
    pub metrics: Metrics,
    pub environments: Queue,
    pub functions: Queue,
    pub versions: Queue,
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
        let metrics = Metrics::register(&context.metrics)?;
        Ok(Arc::new_cyclic(|this| Self {
            this: this.clone(),
            state: Mutex::new(State { fleet, agents: HashMap::new(), routers: HashMap::new() }),
            context: context.clone(),
            metrics,
            environments: Queue::default(),
            functions: Queue::default(),
            versions: Queue::default(),
            pods: Queue::default(),
        }))
    }

    /// Asks the fleet something, which changes nothing.
    pub fn read<T>(&self, ask: impl FnOnce(&Fleet) -> T) -> T {
        ask(&self.state.lock().fleet)
    }

    /// Tells the fleet something, and carries out what follows.
    pub fn tell(&self, fact: Fact) {
        self.tell_all([fact]);
    }

    /// Nothing is decided between one fact and the next.
    pub fn tell_all(&self, facts: impl IntoIterator<Item = Fact>) {
        self.with_state(|state| facts.into_iter().for_each(|fact| state.fleet.learn(fact)));
    }

    /// What must be done about a pod at this moment.
    pub fn pod_action(&self, pod: &Uid) -> Option<PodAction> {
        self.with_state(|state| state.fleet.action(pod))
    }

    /// See [`Fleet::take_creations`].
    pub fn take_creations(&self, environment: &Key, name: impl FnMut() -> String) -> Vec<Creation> {
        self.with_state(|state| state.fleet.take_creations(environment, name))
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
            state.fleet.learn(Fact::SessionEnded(pod.clone()));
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
            state.fleet.learn(Fact::RouterGone(router));
        });
    }

    pub async fn keep_time(self: Arc<Self>, mut leading: watch::Receiver<bool>) {
        let mut ticks = fissile_process::ticks(TICK);
        loop {
            let leads = *leading.borrow_and_update();
            self.tell(Fact::Tick { leading: leads });
            tokio::select! {
                _ = ticks.tick() => {}
                Ok(()) = leading.changed() => {}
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
            Effect::Version(key) => self.versions.add_after(key, AFTER_THE_CALL),
            Effect::Environment { key, urgent: true } => self.environments.add(key),
            Effect::Environment { key, urgent: false } => self.environments.add_after(key, AFTER_THE_CALL),
            Effect::Pod { key, urgent: true } => self.pods.add(key),
            Effect::Pod { key, urgent: false } => self.pods.add_after(key, AFTER_THE_CALL),
            Effect::CheckNode { node, pod } => {
                let Some(this) = self.this.upgrade() else { return };
                tokio::spawn(async move {
                    let is_lost = node_check::is_lost(&this.context, &pod).await;
                    this.tell(Fact::NodeChecked { node, is_lost });
                });
            }
            Effect::AvoidNodes(nodes) => {
                tracing::warn!(?nodes, "the nodes that are taken for lost have changed");
                self.context.lost_nodes.set(nodes);
            }
            Effect::Incident(incident) => drop(tokio::spawn(incident::record(self.context.clone(), *incident))),
            Effect::Loaded { function, waited, load } => {
                self.metrics.loaded(&function, waited, Duration::from_micros(load.micros), load.times);
                if fissile_traces::is_on() {
                    self.carry_out(state, Effect::TellRouters(ToRouter::Loaded(load)));
                }
            }
            Effect::Unloaded { function, after } if self.context.leads() => self.metrics.unloaded(&function, after),
            Effect::Unloaded { .. } => {}
        }
    }
}
