//! Every pod set, pool and pod, and what should happen to them next.
//!
//! The fleet is the planner. It does no I/O and reads no clock: [`Fact`]s come in through
//! [`Fleet::learn`], and [`Fleet::settle`] gives the [`Effect`]s that they call for. All that it knows can be learnt
//! again from the cluster and the agents, so every replica keeps one, and none is saved.

mod callers;
mod fact;
mod handover;
mod nodes;
mod pod;
mod pod_set;
mod pool;
mod revisions;
mod sizing;
#[cfg(test)]
mod tests;
mod turns;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use fissile_controller::Key;
use fissile_pods::SecretSources;
use fissile_wire::{
    PodSetId, Revision, Uid,
    access::CallingPod,
    agent::ToAgent,
    link::{self, Demand, ToRouter, Usage},
};
use tokio::time::Instant;

pub use self::{
    fact::Fact,
    pod::{LogOwner, PodAction},
    pod_set::{Replicas, Summary},
    pool::{Creation, PoolCounts},
};
use self::{nodes::Nodes, pod::Pod, pod_set::PodSet, pool::Pool};
use crate::{
    desired::{Desired, PoolId, Supply},
    incident::Incident,
    obstacle::Obstacle,
    pod_view::PodView,
};

/// One router's link.
pub type RouterId = u64;

#[derive(Debug, PartialEq)]
pub enum Effect {
    TellAgent(Uid, ToAgent),
    TellRouters(ToRouter),
    TellRouter(RouterId, ToRouter),
    /// The function's [`Summary`] has changed.
    Function(Key),
    /// That of a version has.
    Version(Key),
    /// An Environment's pools have changed. It is `urgent` when calls wait for pods that nobody is making.
    Environment {
        key: Key,
        urgent: bool,
    },
    /// The pod may have a [`PodAction`]. It is `urgent` when another pod cannot start before.
    Pod {
        key: Key,
        urgent: bool,
    },
    /// Find out whether this pod's node is lost, and answer with [`Fact::NodeChecked`].
    CheckNode {
        node: Arc<str>,
        pod: Arc<PodView>,
    },
    /// These are all the nodes that new pods must keep off.
    AvoidNodes(BTreeSet<Arc<str>>),
    /// Something that the function's owner should find among its Events.
    Incident(Box<Incident>),
    /// A load that this replica asked for has ended.
    Loaded {
        function: Key,
        /// For a pod to load.
        waited: Duration,
        load: link::Load,
    },
    /// A pod has stopped serving a function.
    Unloaded {
        function: Key,
        after: Duration,
    },
}

pub struct Fleet {
    /// Boxed, because a record is large and up to half of a table is empty.
    pod_sets: HashMap<PodSetId, Box<PodSet>>,
    pools: BTreeMap<PoolId, Pool>,
    pods: HashMap<Uid, Pod>,
    /// As routers have been told.
    callers: HashMap<Uid, Arc<CallingPod>>,
    nodes: Nodes,
    /// Terminating pods that have not been retired, and until when each may stand in.
    handovers: BTreeMap<Uid, Instant>,
    /// The pod sets that time alone can change. Idle ones cost nothing.
    active: BTreeSet<PodSetId>,
    unsettled_pod_sets: BTreeSet<PodSetId>,
    unsettled_pools: BTreeSet<PoolId>,
    effects: Vec<Effect>,
    most_starting: u32,
    leading: bool,
    /// False until every object and pod has been heard of. Half a view would be acted on wrongly.
    open: bool,
    now: Instant,
}

impl Fleet {
    /// `most_starting` bounds the pods that one pool starts at a time.
    pub fn new(most_starting: u32, now: Instant) -> Self {
        Self {
            pod_sets: HashMap::new(),
            pools: BTreeMap::new(),
            pods: HashMap::new(),
            callers: HashMap::new(),
            nodes: Nodes::default(),
            handovers: BTreeMap::new(),
            active: BTreeSet::new(),
            unsettled_pod_sets: BTreeSet::new(),
            unsettled_pools: BTreeSet::new(),
            effects: Vec::new(),
            most_starting,
            leading: false,
            open: false,
            now,
        }
    }

    /// Sets the time of the facts that follow.
    pub fn advance(&mut self, now: Instant) {
        self.now = self.now.max(now);
    }

    fn open(&mut self) {
        self.open = true;
        Vec::from_iter(self.pods.keys().cloned()).iter().for_each(|pod| self.announce_caller(pod));
    }

    /// A follower loads pods only for calls that wait at its routers. It removes and rolls nothing.
    fn set_leading(&mut self, leading: bool) {
        self.leading = leading;
        self.tick();
    }

    /// Looks at all that has a timeout.
    fn tick(&mut self) {
        self.unsettled_pod_sets.extend(self.active.iter().cloned());
        self.unsettled_pools.extend(self.pools.keys().cloned());
        self.pools.values_mut().for_each(|pool| pool.has_ticked = true);
        self.review_nodes();
    }

    /// Draws the consequences of the facts so far. Settling twice gives nothing the second time.
    pub fn settle(&mut self) -> Vec<Effect> {
        while self.open {
            if let Some(pod_set) = self.unsettled_pod_sets.pop_first() {
                self.settle_pod_set(&pod_set);
            } else if let Some(pool) = self.unsettled_pools.pop_first() {
                self.settle_pool(&pool);
            } else if let Some(pod) = self.finished_handover() {
                // Its agent may never have heard of the deletion: a first process misses a SIGTERM that comes as it starts.
                self.retire(&pod);
            } else {
                break;
            }
        }
        std::mem::take(&mut self.effects)
    }

    /// `None` means that the Function or the version has been deleted.
    fn desire(&mut self, id: &PodSetId, desired: Option<Desired>) {
        // The newest comes last, so that its warm pod is kept where the fallback names the same pool.
        let targets =
            |desired: &Option<Desired>| Vec::from_iter(desired.iter().flat_map(|it| it.targets().rev()).cloned());
        let new = targets(&desired);
        let old = targets(&self.pod_set(id).desire(desired));
        if old != new {
            old.iter().for_each(|target| self.leave_pool(id, target));
            new.iter().for_each(|target| self.join_pool(id, target));
        }
        self.announce_callers_of(id);
    }

    /// Takes over a failure that an earlier leader wrote in status, so that a restart forgives nothing.
    fn recall_failure(&mut self, id: &PodSetId, revision: Revision, cause: Obstacle) {
        let now = self.now;
        self.pod_set(id).revisions.recall_failure(revision, cause, now);
    }

    /// Notes why a function's Deployment gets no pod of this revision, or that it may again.
    fn deployment_refused(&mut self, id: &PodSetId, revision: Revision, why: Option<Obstacle>) {
        self.pod_set(id).revisions.set_refusal(revision, why);
    }

    fn demand(&mut self, router: RouterId, demand: Demand) {
        let now = self.now;
        self.pod_set(&demand.pod_set).demand(router, &demand, now);
    }

    fn forget_router(&mut self, router: RouterId) {
        for id in &self.active {
            if self.pod_sets.get_mut(id).is_some_and(|pod_set| pod_set.demands.remove(&router).is_some()) {
                self.unsettled_pod_sets.insert(id.clone());
            }
        }
    }

    fn used(&mut self, usage: &Usage) {
        if let Some(pod_set) = self.pod_sets.get_mut(&usage.pod_set) {
            pod_set.last_used = Some(self.now);
        }
        for uid in &usage.pods {
            if let Some(pod) = self.pods.get_mut(uid) {
                pod.last_used = self.now;
            }
        }
    }

    /// All that a router that has just begun to follow must be told.
    pub fn snapshot(&self) -> Vec<ToRouter> {
        let pools = self.pools.iter().filter(|(_, pool)| !pool.announced.is_empty());
        let warm = pools.map(|(id, pool)| ToRouter::Warm { pool: id.to_string(), agents: pool.announced.clone() });
        let pod_sets = self.active.iter().filter_map(|id| Some((id, &self.pod_sets.get(id)?.published)));
        let pods = pod_sets.filter(|(_, pods)| !pods.is_empty());
        let pods = pods.map(|(id, pods)| ToRouter::Pods { pod_set: id.clone(), pods: pods.clone() });
        let callers =
            self.callers.iter().map(|(pod, it)| ToRouter::Caller { pod: pod.clone(), caller: Some(it.clone()) });
        pods.chain(warm).chain(callers).chain([ToRouter::Synced]).collect()
    }

    /// The function's state and the spec that it reflects, once that has been resolved.
    pub fn summary(&self, id: &PodSetId) -> Option<(Summary, Desired)> {
        let pod_set = self.pod_sets.get(id)?;
        Some((pod_set.summary.clone()?, pod_set.desired.clone()?))
    }

    /// The Secrets that the pods of the newest revision and of the fallback have as variables or volumes.
    pub fn secret_sources(&self, pod_set: &PodSetId) -> SecretSources {
        let desired = self.pod_sets.get(pod_set).and_then(|pod_set| pod_set.desired.as_ref());
        let templates = desired.into_iter().flat_map(Desired::targets).filter_map(|target| match &target.supply {
            Supply::Pool(id) => Some(&self.pools.get(id)?.spec()?.template),
            Supply::OwnPool(pool) => Some(&pool.template),
            Supply::Deployment(template) => Some(template),
        });
        templates.fold(SecretSources::default(), |sources, template| sources.and_of_pod(&template.spec))
    }

    /// A pod or a router may name a pod set before its Function has been read, so any id has a record.
    fn pod_set(&mut self, id: &PodSetId) -> &mut PodSet {
        self.unsettled_pod_sets.insert(id.clone());
        self.pod_sets.entry(id.clone()).or_insert_with(|| Box::new(PodSet::new(self.now)))
    }

    fn pool(&mut self, id: &PoolId) -> &mut Pool {
        self.unsettled_pools.insert(id.clone());
        self.pools.entry(Arc::clone(id)).or_default()
    }
}
