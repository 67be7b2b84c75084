//! A cluster in memory: the real fleet and the real agents' state, with everything between them simulated.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    net::Ipv4Addr,
    sync::Arc,
    time::Duration,
};

use fissile_agent::pod_state::PodState;
use fissile_controller::Key;
use fissile_wire::{
    PodSetId, Revision, Uid,
    agent::{Code, Fault, Load, LoadFailure, LoadTimes, Phase, Processes, Retirement, ToAgent},
    link::{self, Demand, ToRouter},
};
use tokio::time::Instant;

use crate::{
    desired::{Desired, Fallback, PoolSpec, ReleaseHistory, Scale, Supply, Target},
    fleet::{Effect, Fleet, PodAction, RouterId},
    obstacle::Obstacle,
    pod_view::{Origin, PodView, Waiting},
};

/// The version of a function's code that fails to load.
pub const BROKEN: u64 = 9;
pub const NODES: [&str; 2] = ["node-a", "node-b"];
pub const STEP: Duration = Duration::from_millis(500);
pub const SCALE: Scale =
    Scale { least: 0, most: 500, retained: 0, slots_per_pod: 1, once: false, idle_timeout: Duration::from_secs(3600) };

pub struct World {
    pub fleet: Fleet,
    pub now: Instant,
    pool: Arc<PoolSpec>,
    desired: BTreeMap<PodSetId, Desired>,
    pub pods: BTreeMap<Uid, (PodView, PodState)>,
    starting: Vec<Uid>,
    loading: VecDeque<(Uid, Revision)>,
    with_actions: BTreeSet<Uid>,
    made: u32,
    /// What routers have been told.
    pub published: BTreeMap<PodSetId, Vec<link::Pod>>,
    pub failed_calls: Vec<(PodSetId, String)>,
    /// The functions that were given a pod, in order.
    pub loads: Vec<PodSetId>,
    /// Requests to the API server, and orders to agents.
    pub writes: u32,
    /// The operator is restarted right after this write.
    pub stop_after: Option<u32>,
    /// The API server's answer to every new pod.
    pub refusal: Option<Obstacle>,
    /// New pods stay in their init container while this is set.
    pub slow_start: bool,
    /// Nodes that the operator does not reach, and of those the ones that the API server does not reach either.
    silent_nodes: BTreeSet<Arc<str>>,
    dead_nodes: BTreeSet<Arc<str>>,
    avoided_nodes: BTreeSet<Arc<str>>,
    pub incidents: Vec<String>,
    /// What the pods of a shared pool report.
    processes: Option<Processes>,
    /// The size of the archives of functions that are applied from now on.
    pub archive_bytes: u64,
}

pub fn pod_set(function: u64) -> PodSetId {
    PodSetId::of_function(&format!("f{function}"))
}

pub fn revision(function: u64, version: u64) -> Revision {
    Revision(function * 10 + version)
}

fn environment() -> Key {
    Key::new("shop", "python")
}

impl World {
    pub fn new(size: u32, most_starting: u32) -> Self {
        Self::with(size, most_starting, None)
    }

    pub fn with(size: u32, most_starting: u32, processes: Option<Processes>) -> Self {
        let now = Instant::now();
        let pool = PoolSpec {
            id: "pool".into(),
            environment: environment(),
            size,
            shared: processes.is_some(),
            template: Default::default(),
        };
        let mut world = Self {
            fleet: Fleet::new(most_starting, now),
            now,
            pool: Arc::new(pool),
            desired: BTreeMap::new(),
            pods: BTreeMap::new(),
            starting: Vec::new(),
            loading: VecDeque::new(),
            with_actions: BTreeSet::new(),
            made: 0,
            published: BTreeMap::new(),
            failed_calls: Vec::new(),
            loads: Vec::new(),
            writes: 0,
            stop_after: None,
            refusal: None,
            slow_start: false,
            silent_nodes: BTreeSet::new(),
            dead_nodes: BTreeSet::new(),
            avoided_nodes: BTreeSet::new(),
            incidents: Vec::new(),
            processes,
            archive_bytes: 0,
        };
        world.restart();
        world
    }

    /// A new operator learns all that it can from the objects and the agents.
    pub fn restart(&mut self) {
        let old = std::mem::replace(&mut self.fleet, Fleet::new(1, self.now));
        self.fleet.most_starting = old.most_starting;
        self.published.clear();
        self.fleet.offer_pool(self.pool.clone());
        for (uid, desired) in &self.desired {
            self.fleet.desire(uid, Some(desired.clone()));
            if let Some((summary, _)) = old.summary(uid)
                && let Some((revision, cause)) = summary.failed
            {
                self.fleet.recall_failure(uid, revision, cause);
            }
        }
        for (uid, (view, agent)) in &self.pods {
            self.fleet.observe_pod(Arc::new(view.clone()));
            self.fleet.hear_agent(uid, view.address.map(|_| agent.report()));
        }
        self.fleet.set_leading(true);
        self.fleet.open();
        self.settle();
    }

    pub fn apply(&mut self, function: u64, version: u64, scale: Scale) {
        self.apply_after(None, function, version, scale);
    }

    /// As `apply`, for a function whose history ends with the version `good`.
    pub fn apply_after(&mut self, good: Option<u64>, function: u64, version: u64, scale: Scale) {
        let uid = pod_set(function);
        let target = |version, supply| {
            let revision = revision(function, version);
            let (store, namespace) = Default::default();
            let load = Load {
                pod_set: uid.clone(),
                code: Code::Stored { store, namespace, sha256: revision.to_string(), size: self.archive_bytes },
                shared: self.pool.shared,
                slots: scale.slots_per_pod,
                once: scale.once,
                ..Load::empty(revision)
            };
            Arc::new(Target { revision, load: Some(Arc::new(load)), supply })
        };
        let former_pool = || Supply::OwnPool(Arc::new(PoolSpec { size: 0, ..PoolSpec::clone(&self.pool) }));
        let fallback = |good| Fallback { function: Default::default(), target: target(good, former_pool()), scale };
        let desired = Desired {
            key: Key::new("shop", uid.as_str()),
            version: None,
            observed: Default::default(),
            target: Ok(target(version, Supply::Pool(self.pool.id.clone()))),
            scale,
            history: ReleaseHistory { fallback: good.map(fallback).map(Arc::new), ..ReleaseHistory::default() },
        };
        self.desired.insert(uid.clone(), desired.clone());
        self.fleet.desire(&uid, Some(desired));
        self.settle();
    }

    pub fn delete(&mut self, function: u64) {
        self.desired.remove(&pod_set(function));
        self.fleet.desire(&pod_set(function), None);
        self.settle();
    }

    pub fn demand(&mut self, router: RouterId, function: u64, waiting: u32, call_time: Duration) {
        let call_micros = call_time.as_micros() as u64;
        self.fleet.demand(router, Demand { pod_set: pod_set(function), waiting, call_micros, completed: 0 });
        self.settle();
    }

    /// Somebody else deletes a pod.
    pub fn evict(&mut self, pod: &Uid) {
        self.with_agent(pod, |agent| agent.retire(Retirement::Terminating));
        self.remove(pod);
        self.settle();
    }

    /// A drain deletes a pod, which stays until the operator has removed it.
    pub fn drain(&mut self, pod: &Uid) {
        let (view, _) = self.pods.get_mut(pod).unwrap();
        (view.terminating, view.grace_period) = (true, Duration::from_secs(960));
        self.fleet.observe_pod(Arc::new(view.clone()));
        self.settle();
    }

    /// The operator stops hearing from nodes, which are dead or only out of its own reach.
    pub fn silence(&mut self, nodes: &[&str], are_dead: bool) {
        for node in nodes {
            self.silent_nodes.insert((*node).into());
            self.dead_nodes.extend(are_dead.then(|| (*node).into()));
            for pod in self.pods_on(node) {
                self.fleet.reached(&pod, false);
                self.fleet.hear_agent(&pod, None);
            }
        }
        self.settle();
    }

    pub fn pods_on(&self, node: &str) -> Vec<Uid> {
        self.pods
            .values()
            .filter(|(view, _)| view.node.as_deref() == Some(node))
            .map(|(view, _)| view.uid.clone())
            .collect()
    }

    /// The scheduler takes the emptiest node, dead or not.
    fn place(&self) -> Arc<str> {
        let allowed = NODES.into_iter().filter(|node| !self.avoided_nodes.contains(*node));
        allowed.min_by_key(|node| self.pods_on(node).len()).unwrap().into()
    }

    pub fn with_agent<T>(&mut self, pod: &Uid, change: impl FnOnce(&mut PodState) -> T) -> Option<T> {
        let (_, agent) = self.pods.get_mut(pod)?;
        let before = agent.report();
        let result = change(agent);
        if agent.report() != before {
            self.fleet.hear_agent(pod, Some(agent.report()));
        }
        Some(result)
    }

    pub fn finish_loads(&mut self) {
        for _ in 0..self.loading.len() {
            let Some((pod, revision)) = self.loading.pop_front() else { return };
            let failure = LoadFailure { fault: Fault::Code, message: "SyntaxError".into() };
            let result = if revision.0 % 10 == BROKEN { Err(failure) } else { Ok(LoadTimes::default()) };
            self.with_agent(&pod, |agent| agent.loaded(revision, result));
            self.settle();
        }
    }

    /// Lets time pass: loads end, pods start, and the controllers run.
    pub fn run(&mut self, time: Duration) {
        for _ in 0..time.div_duration_f64(STEP) as u32 {
            self.now += STEP;
            self.fleet.advance(self.now);
            self.finish_loads();
            self.end_drained_processes();
            self.start_pods();
            self.fleet.tick();
            self.settle();
            self.do_actions();
            self.create_pods();
        }
    }

    /// The pods that take loads, and the pods that serve each revision.
    pub fn census(&self) -> (usize, BTreeMap<Revision, usize>) {
        let (mut warm, mut loaded) = (0, BTreeMap::new());
        for report in self.pods.values().map(|(_, agent)| agent.report()).filter(|report| report.retired.is_none()) {
            warm += usize::from(report.holds.is_empty());
            for holding in report.holds.iter().filter(|holding| matches!(holding.phase, Phase::Serving(_))) {
                *loaded.entry(holding.revision).or_default() += 1;
            }
        }
        (warm, loaded)
    }

    fn end_drained_processes(&mut self) {
        let reports =
            self.pods.iter().filter(|_| self.processes.is_some()).map(|(pod, (_, it))| (pod.clone(), it.report()));
        for (pod, report) in Vec::from_iter(reports) {
            for holding in report.holds.iter().filter(|holding| holding.phase == Phase::Drained) {
                self.with_agent(&pod, |agent| agent.remove(holding.revision, None));
            }
        }
    }

    fn start_pods(&mut self) {
        for pod in std::mem::take(&mut self.starting) {
            let Some((view, agent)) = self.pods.get_mut(&pod) else { continue };
            if view.node.as_ref().is_some_and(|node| self.silent_nodes.contains(node)) {
                continue;
            }
            view.address = Some((Ipv4Addr::LOCALHOST, 8888).into());
            view.waiting = self.slow_start.then(|| Waiting::InitContainer("migrate".into()));
            if self.slow_start {
                self.fleet.observe_pod(Arc::new(view.clone()));
                self.fleet.reached(&pod, true);
                self.starting.push(pod);
                continue;
            }
            self.processes.iter().for_each(|processes| agent.set_processes(processes.clone()));
            agent.set_listening();
            self.fleet.observe_pod(Arc::new(view.clone()));
            self.fleet.hear_agent(&pod, Some(agent.report()));
            self.settle();
        }
    }

    fn do_actions(&mut self) {
        for pod in std::mem::take(&mut self.with_actions) {
            match self.fleet.action(&pod) {
                Some(PodAction::Label { revision, .. }) => {
                    let (view, _) = self.pods.get_mut(&pod).unwrap();
                    (view.labelled, view.revision) = (true, Some(revision));
                    self.fleet.observe_pod(Arc::new(view.clone()));
                    self.wrote();
                }
                Some(PodAction::Delete { .. }) => {
                    let (view, agent) = &self.pods[&pod];
                    let (report, is_dead) = (agent.report(), self.dead_nodes.contains(view.node.as_ref().unwrap()));
                    assert!(
                        is_dead || report.is_drained() || report.holds.is_empty(),
                        "{pod} was deleted undrained: {report:?}"
                    );
                    self.remove(&pod);
                    self.wrote();
                }
                Some(PodAction::ReadLog) => self.fleet.attach_log(&pod, ""),
                Some(PodAction::ReadWarning) => self.fleet.warned(&pod, None),
                Some(PodAction::Schedule | PodAction::AskAgain(_)) => self.with_actions.extend([pod]),
                None => {}
            }
            self.settle();
        }
    }

    fn create_pods(&mut self) {
        let made = &mut self.made;
        let name = || {
            *made += 1;
            format!("pod-{made:05}")
        };
        for creation in self.fleet.take_creations(&environment(), name) {
            if self.refusal.is_some() {
                self.fleet.not_created(&creation, self.refusal.clone());
                continue;
            }
            let view = PodView {
                key: environment().sibling(&creation.name),
                uid: creation.name.clone(),
                origin: Origin::Pool { id: creation.pool.id.clone(), environment: environment() },
                environment_uid: None,
                revision: None,
                labelled: false,
                shared: creation.pool.shared,
                outdated: false,
                runtime: Default::default(),
                load_path: None,
                address: None,
                account: None,
                agent_port: 1,
                node: Some(self.place()),
                gated: false,
                avoided_nodes: Vec::new(),
                waiting: Some(Waiting::Creation),
                has_started: false,
                grace_period: Duration::ZERO,
                ready: false,
                terminating: false,
                ended: false,
                stuck: None,
                exit: None,
            };
            self.fleet.observe_pod(Arc::new(view.clone()));
            self.starting.push(creation.name.clone());
            self.pods.insert(creation.name, (view, PodState::default()));
            if self.wrote() {
                return;
            }
        }
        self.settle();
    }

    fn remove(&mut self, pod: &Uid) {
        self.pods.remove(pod);
        self.fleet.forget_pod(pod);
    }

    /// Whether the operator stopped, and so does no more of what it had planned.
    fn wrote(&mut self) -> bool {
        self.writes += 1;
        let stops = self.stop_after == Some(self.writes);
        if stops {
            self.restart();
        }
        stops
    }

    pub fn settle(&mut self) {
        loop {
            let effects = self.fleet.settle();
            if effects.is_empty() {
                return;
            }
            for effect in effects {
                match effect {
                    Effect::TellAgent(pod, order) => {
                        self.obey(&pod, order);
                        if self.wrote() {
                            return;
                        }
                    }
                    Effect::TellRouters(ToRouter::Pods { pod_set, pods }) => drop(self.published.insert(pod_set, pods)),
                    Effect::TellRouter(_, ToRouter::Fail { pod_set, failure }) => {
                        self.failed_calls.push((pod_set, failure.reason))
                    }
                    Effect::Pod { key, .. } => self.with_actions.extend([key.name]),
                    Effect::CheckNode { node, .. } => self.fleet.node_checked(&node, self.dead_nodes.contains(&node)),
                    Effect::AvoidNodes(nodes) => self.avoided_nodes = nodes,
                    Effect::Incident(incident) => self.incidents.push(incident.cause.message),
                    _ => {}
                }
            }
        }
    }

    fn obey(&mut self, pod: &Uid, order: ToAgent) {
        match order {
            ToAgent::Load(load) if self.with_agent(pod, |agent| agent.admit(&load)) == Some(true) => {
                self.loading.push_back((pod.clone(), load.revision));
                self.loads.push(load.pod_set.clone());
            }
            ToAgent::Load(_) | ToAgent::ServeOn => {}
            ToAgent::Prepare(code) => drop(self.with_agent(pod, |agent| agent.prepare(code.sha256()))),
            ToAgent::Unload(revision) => self.with_agent(pod, |agent| agent.unload(revision)).unwrap_or_default(),
            ToAgent::Retire => self.with_agent(pod, |agent| agent.retire(Retirement::Asked)).unwrap_or_default(),
        }
    }
}
