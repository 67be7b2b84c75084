//! One function's pods: how many it needs, which it can spare, and what routers are told.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fissile_crds::Verdict;
use fissile_wire::{
    Revision, Uid,
    link::{self, Demand, HEARTBEAT, ToRouter},
};
use tokio::time::Instant;

use super::{
    Effect, Fleet, RouterId, SERVES_ON, failure,
    revisions::{ROLLOUT_PATIENCE, Revisions},
    sizing::{Plateau, pods_wanted},
};
use crate::desired::{Desired, Scale, Target};

/// How long a call waits for references that may only be on their way, as within one `kubectl apply`.
const REFERENCE_GRACE: Duration = Duration::from_millis(1500);
/// How long a pod may hold a function that this replica has not read yet.
const ORPHAN_GRACE: Duration = Duration::from_secs(10);
/// A first load that takes this long shows in status.
const SLOW_LOAD: Duration = Duration::from_secs(10);
/// How long a Deployment keeps the pods that waiting calls asked for.
const BURST_MEMORY: Duration = Duration::from_secs(30);
/// So that a shared Secret does not take every warm pod at once.
const ROLLOUTS_PER_POOL: usize = 4;

#[derive(Debug)]
pub(super) struct Function {
    pub desired: Option<Desired>,
    /// When a function with no `desired` loses its pods.
    abandon_at: Instant,
    pub revisions: Revisions,
    /// Oldest first.
    pub instances: Vec<Instance>,
    /// The pods of its Deployment, loaded or not.
    pub own_pods: BTreeSet<Uid>,
    pub demands: BTreeMap<RouterId, (u32, Duration)>,
    waiting_since: Option<Instant>,
    plateau: Plateau,
    pub load_time: Duration,
    pub last_used: Option<Instant>,
    burst: Option<(u32, Instant)>,
    pub needs: Vec<Need>,
    pub published: Vec<link::Pod>,
    pub summary: Option<Summary>,
}

/// The function in one pod.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Instance {
    pub pod: Uid,
    pub revision: Revision,
    pub stage: Stage,
    pub since: Instant,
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
    /// Calls wait, and there is no pod at all.
    pub urgent: bool,
    pub since: Instant,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub generation: i64,
    pub ready: Verdict,
    pub serving: Option<Revision>,
    pub pending: Option<Revision>,
    /// The sha256 of the newest revision's code.
    pub content_hash: Option<String>,
    pub failed: Option<Revision>,
    /// Loaded pods of the serving revision.
    pub pods: u32,
    pub least: u32,
    pub replicas: Replicas,
}

/// What calls ask of a Deployment.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Replicas {
    pub floor: u32,
    /// No call came within the idle timeout.
    pub idle: bool,
}

impl Function {
    pub fn new(now: Instant) -> Self {
        Self {
            desired: None,
            abandon_at: now + ORPHAN_GRACE,
            revisions: Revisions::default(),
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

    pub fn target(&self) -> Option<&Arc<Target>> {
        self.desired.as_ref()?.target.as_ref().ok()
    }

    pub fn demand(&mut self, router: RouterId, demand: &Demand, now: Instant) {
        if demand.waiting == 0 {
            self.demands.remove(&router);
            return;
        }
        self.demands.insert(router, (demand.waiting, Duration::from_micros(demand.call_micros)));
        self.plateau.record(self.loaded(self.revisions.serving), demand.completed, now);
        self.waiting_since.get_or_insert(now);
        self.last_used = Some(now);
    }

    fn waiting(&self) -> u32 {
        self.demands.values().fold(0, |sum, (waiting, _)| sum.saturating_add(*waiting))
    }

    fn count(&self, revision: Option<Revision>, stage: impl Fn(Stage) -> bool) -> u32 {
        self.instances.iter().filter(|instance| Some(instance.revision) == revision && stage(instance.stage)).count()
            as u32
    }

    pub fn loaded(&self, revision: Option<Revision>) -> u32 {
        self.count(revision, |stage| stage != Stage::Loading)
    }

    /// The pods that the waiting calls are worth, given the time to get an empty one.
    fn pods_for_calls(&self, scale: &Scale, supply_time: Duration, now: Instant) -> u32 {
        let (serving, waiting) = (self.revisions.serving, self.waiting());
        let loaded = self.loaded(serving);
        match waiting {
            0 => 0,
            _ if scale.once => self.count(serving, |stage| stage == Stage::InUse).saturating_add(waiting),
            _ if loaded == 0 || self.plateau.is_paused(now) => 1,
            _ => {
                let call_time = self.demands.values().map(|(_, time)| *time).max().unwrap_or_default();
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
        let urgent = present == 0 && revision == self.revisions.serving && !self.demands.is_empty();
        (pods > present).then(|| Need { target: target.clone(), count: pods - present, urgent, since })
    }

    fn is_active(&self, now: Instant) -> bool {
        let retries =
            self.target().and_then(|target| self.revisions.setback(target.revision)).is_some_and(|last| last.transient);
        let wants_pods = self.desired.as_ref().is_none_or(|desired| desired.scale.least > 0);
        let scaled_up = self.summary.as_ref().is_some_and(|summary| summary.replicas.floor > 0);
        let has_work = !(self.instances.is_empty() && self.own_pods.is_empty() && self.demands.is_empty());
        retries || wants_pods || scaled_up || has_work || self.burst.is_some_and(|(_, until)| now < until)
    }
}

impl Fleet {
    pub(super) fn settle_function(&mut self, uid: &Uid) {
        let now = self.now;
        let Some(mut function) = self.functions.remove(uid) else { return };
        if function.demands.is_empty() {
            function.waiting_since = None;
            function.plateau.rest();
        }
        let loaded = function.instances.iter().filter(|instance| instance.stage != Stage::Loading);
        let loaded: Vec<_> = loaded.map(|instance| instance.revision).collect();
        let most = function.desired.as_ref().map_or(u32::MAX, |desired| desired.scale.most);
        function.revisions.choose(function.target().cloned().as_ref(), &loaded, most, now);

        let spare = self.spare_instances(&function);
        self.publish(uid, &mut function, &spare);
        self.fail_calls(uid, &mut function);
        let claims = self.ask_for_pods(uid, &mut function);
        self.summarize(&mut function);

        let abandoned = function.desired.is_none() && function.abandon_at <= now;
        let forgotten =
            abandoned && function.instances.is_empty() && function.own_pods.is_empty() && function.demands.is_empty();
        if function.is_active(now) && !forgotten {
            self.active.insert(uid.clone());
        } else {
            self.active.remove(uid);
        }
        if !forgotten {
            self.functions.insert(uid.clone(), function);
        }
        spare.iter().for_each(|instance| self.release(&instance.pod, instance.revision));
        claims.iter().for_each(|(pod, target)| self.claim(pod, target, now));
    }

    /// Pool pods to drain: those of other revisions, those over the limit, and idle ones.
    /// A Deployment removes its own.
    fn spare_instances(&self, function: &Function) -> Vec<Instance> {
        if !self.leading {
            return Vec::new();
        }
        let pooled = function.instances.iter().filter(|instance| !function.own_pods.contains(&instance.pod));
        let Some(Desired { scale, target, .. }) = &function.desired else {
            return pooled.filter(|_| function.abandon_at <= self.now).cloned().collect();
        };
        let (serving, wanted) = (function.revisions.serving, target.as_ref().ok().map(|target| target.revision));
        let (mut current, others): (Vec<_>, Vec<_>) = pooled.partition(|instance| Some(instance.revision) == serving);
        let mut spare: Vec<_> = others.into_iter().filter(|instance| Some(instance.revision) != wanted).collect();
        spare.extend(current.drain(current.len().min(scale.most as usize)..));

        // Use is reported once a heartbeat, so a shorter timeout would take a running call for idleness.
        let timeout = scale.idle_timeout.max(HEARTBEAT * 2);
        let is_idle = |instance: &&Instance| {
            let unused = self.pods.get(&instance.pod).is_some_and(|pod| self.now - pod.last_used >= timeout);
            unused && instance.stage == Stage::Serving && function.demands.is_empty()
        };
        // The last pod of an old revision may be all that works.
        let kept = scale.least.max(scale.retained).max(u32::from(wanted.is_some() && wanted != serving));
        let removable = current.len().saturating_sub(kept as usize);
        spare.extend(current.into_iter().rev().filter(is_idle).take(removable));
        spare.into_iter().cloned().collect()
    }

    fn publish(&mut self, uid: &Uid, function: &mut Function, spare: &[Instance]) {
        let once = function.desired.as_ref().is_some_and(|desired| desired.scale.once);
        let serves = |instance: &&Instance| {
            instance.stage == Stage::Serving
                && Some(instance.revision) == function.revisions.serving
                && !spare.contains(instance)
        };
        let serving = function.instances.iter().filter(serves);
        let listed = function.published.iter().map(|pod| (&pod.uid, pod.revision));
        if !serving.clone().map(|instance| (&instance.pod, instance.revision)).eq(listed) {
            let pods =
                serving.filter_map(|instance| self.pods.get(&instance.pod)?.view.endpoint(instance.revision, once));
            function.published = pods.collect();
            self.effects
                .push(Effect::TellRouters(ToRouter::Pods { function: uid.clone(), pods: function.published.clone() }));
        }
    }

    /// Answers waiting calls when no pod is coming.
    fn fail_calls(&mut self, uid: &Uid, function: &mut Function) {
        let Some(since) = function.waiting_since else { return };
        if function.count(function.revisions.serving, |_| true) > 0 {
            return;
        }
        let unknown = Verdict::no("FunctionNotFound", "the operator knows no such Function");
        let loadable =
            function.revisions.serving_target.as_ref().filter(|target| self.can_supply(target)).or(function.target());
        let cause = match (loadable, &function.desired) {
            (Some(target), _) => {
                let setback = function.revisions.setback(target.revision).filter(|setback| self.now < setback.retry_at);
                let from_pool = || self.pools.get(target.pool()?)?.dead_end(self.now);
                let from_deployment = || function.revisions.obstacle(target.revision);
                let obstacle =
                    from_pool().or_else(from_deployment).filter(|why| why.reason != crate::pod_view::UNSCHEDULABLE);
                setback.map(|setback| &setback.verdict).or(obstacle)
            }
            _ if self.now - since < REFERENCE_GRACE => None,
            (None, desired) => {
                Some(desired.as_ref().and_then(|desired| desired.target.as_ref().err()).unwrap_or(&unknown))
            }
        };
        let Some(failure) = cause.map(failure) else { return };
        function.waiting_since = None;
        for router in std::mem::take(&mut function.demands).into_keys() {
            self.effects
                .push(Effect::TellRouter(router, ToRouter::Fail { function: uid.clone(), failure: failure.clone() }));
        }
    }

    /// Queues the function at its pools, and gives the pods of its Deployment that are to be loaded.
    fn ask_for_pods(&mut self, uid: &Uid, function: &mut Function) -> Vec<(Uid, Arc<Target>)> {
        let now = self.now;
        let Some(Desired { scale, target: Ok(target), .. }) = function.desired.clone() else {
            self.queue_needs(uid, function, Vec::new());
            return Vec::new();
        };
        if !function
            .revisions
            .serving_target
            .as_ref()
            .is_none_or(|old| old.revision == target.revision || self.can_supply(old))
        {
            function.revisions.serving_target = None;
            self.unsettled_functions.insert(uid.clone());
        }
        let serving = function.revisions.serving_target.clone();
        let for_calls = function.pods_for_calls(&scale, self.supply_time(&target), now).min(scale.most);
        let rolls = self.leading && function.revisions.serving != Some(target.revision);

        let mut needs = Vec::new();
        if let Some(serving) = serving.as_ref().filter(|serving| serving.pool().is_some()) {
            let retries = function.revisions.setback(serving.revision).is_some_and(|last| last.transient && last.total);
            let unasked = if self.leading { scale.least.max(retries.into()) } else { 0 };
            needs.extend(function.need(serving, for_calls.max(unasked).min(scale.most), now));
        }
        if rolls && target.pool().is_some() && self.may_roll(uid, function, &target) {
            let old = function.loaded(function.revisions.serving);
            needs.extend(function.need(&target, old.clamp(1, scale.most.max(1)), now));
        }
        self.queue_needs(uid, function, needs);

        if target.pool().is_none() {
            if for_calls > 0 && function.burst.is_none_or(|(pods, until)| for_calls >= pods || until <= now) {
                function.burst = Some((for_calls, now + BURST_MEMORY));
            }
            if function.revisions.serving != Some(target.revision) && function.loaded(Some(target.revision)) > 0 {
                function.revisions.rollout_since.get_or_insert(now);
            }
        }
        let empty =
            function.own_pods.iter().filter_map(|uid| self.pods.get(uid)).filter(|pod| pod.is_empty_and_listening());
        let loads = empty.filter(|_| self.leading || for_calls > 0).filter_map(|pod| {
            let mut known = [Some(&target), serving.as_ref()].into_iter().flatten();
            let target = known.find(|target| Some(target.revision) == pod.view.revision)?;
            (function.revisions.allowance(target.revision, 0, now) > 0).then(|| (pod.view.uid.clone(), target.clone()))
        });
        loads.collect()
    }

    fn queue_needs(&mut self, uid: &Uid, function: &mut Function, needs: Vec<Need>) {
        for id in needs.iter().chain(&function.needs).filter_map(|need| need.target.pool()) {
            let pods = needs.iter().filter(|need| need.target.pool() == Some(id)).map(|need| need.count).sum();
            if self.pools.get_mut(id).is_some_and(|pool| pool.queue.set(uid, pods)) {
                self.unsettled_pools.insert(id.clone());
            }
        }
        function.needs = needs;
    }

    fn may_roll(&mut self, uid: &Uid, function: &mut Function, target: &Target) -> bool {
        let now = self.now;
        let Some(pool) = target.pool().and_then(|id| self.pools.get_mut(id)) else { return false };
        if function.revisions.rollout_since.is_none() {
            // One that has failed or outlasted its patience holds up no other.
            let is_rolling = |other: &Function| {
                let failed = other.target().is_some_and(|target| other.revisions.setback(target.revision).is_some());
                !failed && other.revisions.rollout_since.is_some_and(|since| now - since < ROLLOUT_PATIENCE)
            };
            pool.rolling.retain(|other| self.functions.get(other).is_some_and(is_rolling));
            if pool.rolling.len() < ROLLOUTS_PER_POOL {
                pool.rolling.push(uid.clone());
                function.revisions.rollout_since = Some(now);
            }
        }
        function.revisions.rollout_since.is_some()
    }

    fn summarize(&mut self, function: &mut Function) {
        let Some(Desired { key, generation, target, scale }) = &function.desired else { return };
        let revisions = &function.revisions;
        let wanted = target.as_ref().ok().map(|target| target.revision);
        let setback = wanted.and_then(|wanted| revisions.setback(wanted)).filter(|setback| setback.total);
        let obstacle = target.as_ref().ok().filter(|_| function.loaded(wanted) == 0).and_then(|target| {
            revisions.obstacle(target.revision).or_else(|| self.pools.get(target.pool()?)?.obstacle.as_ref())
        });
        let is_slow = |it: &Instance| Some(it.revision) == wanted && self.now - it.since >= SLOW_LOAD;
        let slow = (function.loaded(wanted) == 0 && function.instances.iter().any(is_slow)).then(|| {
            Verdict::no(
                "Loading",
                format!(
                    "the code has been loading for over {SLOW_LOAD:?}; it has until SpecializationTimeout, or new code"
                ),
            )
        });
        let cause = target.as_ref().err().or(setback.map(|setback| &setback.verdict)).or(obstacle).or(slow.as_ref());
        let pods = function.loaded(revisions.serving);
        let ready = match cause {
            None => Verdict::yes("Available", "the function can be called"),
            Some(cause) if pods > 0 => Verdict::no(cause.reason, format!("{SERVES_ON}{}", cause.message)),
            Some(cause) => cause.clone(),
        };

        let in_deployment =
            !function.own_pods.is_empty() || target.as_ref().is_ok_and(|target| target.pool().is_none());
        let idle = function.last_used.is_none_or(|used| self.now - used >= scale.idle_timeout.max(HEARTBEAT * 2));
        let burst = function.burst.filter(|(_, until)| self.now < *until).map_or(1, |(pods, _)| pods.min(scale.most));
        let replicas = Replicas { floor: scale.least.max(if idle { 0 } else { burst }), idle };
        let summary = Summary {
            generation: *generation,
            ready,
            serving: revisions.serving,
            pending: wanted.filter(|_| wanted != revisions.serving),
            content_hash: target.as_ref().ok().and_then(|target| Some(target.load.as_ref()?.code.sha256().to_owned())),
            failed: wanted.filter(|_| setback.is_some()),
            pods,
            least: scale.least,
            replicas: if in_deployment { replicas } else { Replicas::default() },
        };
        if function.summary.as_ref() != Some(&summary) {
            self.effects.push(Effect::Function(key.clone()));
            function.summary = Some(summary);
        }
    }
}
