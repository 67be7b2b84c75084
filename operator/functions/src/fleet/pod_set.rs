//! What is known of one pod set: its pods, and the calls that wait for it.

mod fallback;
mod settle;
mod summary;
mod supply;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fissile_mask::Mask;
use fissile_wire::{
    Revision, Uid,
    link::{self, Demand},
};
use tokio::time::Instant;

pub use self::summary::{Replicas, Summary};
use super::{
    RouterId,
    revisions::{LoadFailures, Revisions},
    sizing::{Plateau, pods_wanted},
};
use crate::{
    candidate::Candidate,
    desired::{Desired, Fallback, Scale, Target},
};

/// How long a pod may hold a function that this replica has not read yet.
const ORPHAN_GRACE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct PodSet {
    pub desired: Option<Desired>,
    /// When a function with no `desired` loses its pods.
    abandon_at: Instant,
    pub revisions: Revisions,
    /// The fallback, while it is aimed at in place of the newest revision.
    fallen_back_on: Option<Arc<Fallback>>,
    /// A release that has served, and is not in the Function's history yet.
    unrecorded: Option<Arc<Candidate>>,
    /// Oldest first.
    pub instances: Vec<Instance>,
    /// The pods of its Deployment, loaded or not.
    pub own_pods: BTreeSet<Uid>,
    pub demands: BTreeMap<RouterId, Backlog>,
    waiting_since: Option<Instant>,
    plateau: Plateau,
    pub load_time: Duration,
    pub last_used: Option<Instant>,
    burst: Option<(u32, Instant)>,
    pub needs: Vec<Need>,
    pub published: Vec<link::Pod>,
    pub summary: Option<Summary>,
}

/// The calls that wait at one router.
#[derive(Debug)]
pub(super) struct Backlog {
    calls: u32,
    call_time: Duration,
    heard_at: Instant,
}

/// A revision of the function in one pod.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Instance {
    pub pod: Uid,
    pub revision: Revision,
    pub stage: Stage,
    pub since: Instant,
}

impl Instance {
    pub fn is(&self, pod: &Uid, revision: Revision) -> bool {
        self.revision == revision && self.pod == *pod
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    Loading,
    Serving,
    /// Its one call is running.
    InUse,
}

/// Pods that a function wants from a pool.
#[derive(Debug)]
pub(super) struct Need {
    pub target: Arc<Target>,
    pub count: u32,
    /// Calls wait or go to a stand-in, and there is no pod at all.
    pub urgent: bool,
    pub since: Instant,
}

impl PodSet {
    pub fn new(now: Instant) -> Self {
        Self {
            desired: None,
            abandon_at: now + ORPHAN_GRACE,
            revisions: Revisions::default(),
            fallen_back_on: None,
            unrecorded: None,
            instances: Vec::new(),
            own_pods: BTreeSet::new(),
            demands: BTreeMap::new(),
            waiting_since: None,
            plateau: Plateau::default(),
            load_time: Duration::ZERO,
            last_used: None,
            burst: None,
            needs: Vec::new(),
            published: Vec::new(),
            summary: None,
        }
    }

    pub fn desire(&mut self, desired: Option<Desired>) -> Option<Desired> {
        if desired.is_none() {
            self.abandon_at -= ORPHAN_GRACE;
        }
        std::mem::replace(&mut self.desired, desired)
    }

    /// What the spec asks for.
    fn newest(&self) -> Option<&Arc<Target>> {
        self.desired.as_ref()?.target.as_ref().ok()
    }

    /// What new pods are made for: the newest revision, or the fallback while the newest cannot start.
    ///
    /// Routers call the *serving* revision, which becomes this one once it has loaded.
    pub fn target(&self) -> Option<&Arc<Target>> {
        self.fallen_back_on.as_ref().map(|fallback| &fallback.target).or(self.newest())
    }

    /// The scale that goes with [`Self::target`].
    pub fn scale(&self) -> Option<Scale> {
        let desired = self.desired.as_ref()?;
        Some(self.fallen_back_on.as_ref().map_or(desired.scale, |fallback| fallback.scale))
    }

    fn newest_and_fallback(&self) -> impl Iterator<Item = &Arc<Target>> {
        self.desired.iter().flat_map(Desired::targets)
    }

    /// Hides the Secrets that its pods were given with a load.
    pub fn mask(&self) -> Mask {
        let targets = self.newest_and_fallback().chain(&self.revisions.serving_target);
        let values = targets.filter_map(|target| target.load.as_ref()).flat_map(|load| {
            let variables = load.variables.iter().filter(|variable| variable.is_secret).map(|variable| &variable.value);
            load.secrets.iter().flat_map(|folder| folder.files.values()).chain(variables)
        });
        Mask::new(values.map(|value| &**value))
    }

    pub fn demand(&mut self, router: RouterId, demand: &Demand, now: Instant) {
        if demand.waiting == 0 {
            self.demands.remove(&router);
            return;
        }
        let call_time = Duration::from_micros(demand.call_micros);
        self.demands.insert(router, Backlog { calls: demand.waiting, call_time, heard_at: now });
        self.plateau.record(self.loaded(self.revisions.serving), demand.completed, now);
        self.waiting_since.get_or_insert(now);
        self.last_used = Some(now);
    }

    fn waiting(&self) -> u32 {
        self.demands.values().fold(0, |sum, backlog| sum.saturating_add(backlog.calls))
    }

    /// The `once` pods whose calls no router counts as waiting. An agent's news of a start can overtake the router's.
    fn in_use_before_demands(&self) -> u32 {
        let heard_at = self.demands.values().map(|backlog| backlog.heard_at).min();
        let serving = self.instances.iter().filter(|instance| Some(instance.revision) == self.revisions.serving);
        serving.filter(|instance| instance.stage == Stage::InUse && Some(instance.since) < heard_at).count() as u32
    }

    fn count(&self, revision: Option<Revision>, stage: impl Fn(Stage) -> bool) -> u32 {
        self.instances.iter().filter(|instance| Some(instance.revision) == revision && stage(instance.stage)).count()
            as u32
    }

    pub fn loaded(&self, revision: Option<Revision>) -> u32 {
        self.count(revision, |stage| stage != Stage::Loading)
    }

    /// One while an old revision serves, since its last pod may be all that works.
    fn pods_kept_for_rollout(&self) -> u32 {
        self.target().is_some_and(|target| Some(target.revision) != self.revisions.serving).into()
    }

    /// The pods that the waiting calls are worth, given the time to get an empty one.
    fn pods_for_calls(&self, scale: &Scale, supply_time: Duration, now: Instant) -> u32 {
        let (serving, waiting) = (self.revisions.serving, self.waiting());
        let loaded = self.loaded(serving);
        match waiting {
            0 => 0,
            _ if scale.once => self.in_use_before_demands().saturating_add(waiting),
            _ if loaded == 0 || self.plateau.is_paused(now) => 1,
            _ => {
                let call_time = self.demands.values().map(|backlog| backlog.call_time).max().unwrap_or_default();
                pods_wanted(loaded, scale.slots_per_pod, waiting, call_time, supply_time + self.load_time)
            }
        }
    }

    fn need(&self, target: &Arc<Target>, pods: u32, now: Instant) -> Option<Need> {
        let revision = Some(target.revision);
        let pods = pods.min(self.revisions.allowance(target.revision, self.loaded(revision), now));
        let present = self.count(revision, |_| true);
        let since =
            self.needs.iter().find(|need| need.target.revision == target.revision).map_or(now, |need| need.since);
        let is_awaited = !self.demands.is_empty() || !self.published.is_empty();
        let urgent = present == 0 && revision == self.revisions.serving && is_awaited;
        (pods > present).then(|| Need { target: target.clone(), count: pods - present, urgent, since })
    }

    fn is_active(&self, now: Instant) -> bool {
        let retries = self
            .target()
            .and_then(|target| self.revisions.load_failure(target.revision))
            .is_some_and(LoadFailures::is_transient);
        let wants_pods = self.scale().is_none_or(|scale| scale.least > 0);
        let scaled_up = self.summary.as_ref().is_some_and(|summary| summary.replicas.floor > 0);
        let has_pods = !(self.instances.is_empty() && self.own_pods.is_empty() && self.published.is_empty());
        let has_work = has_pods || !self.demands.is_empty();
        let waits_to_fall_back = self.has_paused_fallback(now);
        retries
            || waits_to_fall_back
            || wants_pods
            || scaled_up
            || has_work
            || self.burst.is_some_and(|(_, until)| now < until)
    }
}
