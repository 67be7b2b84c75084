//! One pod: what the cluster and its agent say of it, and what follows for its function and pool.

use std::{sync::Arc, time::Duration};

use fissile_crds::Verdict;
use fissile_wire::{
    Revision, Uid,
    agent::{Fault, LoadFailure, Phase, Report, Retirement, ToAgent},
};
use tokio::time::Instant;

use super::{
    Effect, Fleet,
    function::{Instance, Stage},
    revisions::append_log,
};
use crate::{
    desired::Target,
    pod_view::{Origin, PodView},
};

/// How long a pod may fail to listen or to answer before status says so.
const SLOW_START: Duration = Duration::from_secs(30);
const UNREACHABLE_LIMIT: Duration = Duration::from_secs(90);
/// How long the kubelet is given to say why a runtime ended.
const CAUSE_DEADLINE: Duration = Duration::from_secs(5);
/// How long a deleted pod with no calls is given to end by itself.
const QUIET_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Pod {
    pub view: Arc<PodView>,
    /// `None` without a session.
    report: Option<Report>,
    /// When the address, the session or the runtime's listening last changed.
    changed_at: Instant,
    /// Known if the pod was seen before it had an address.
    created_at: Option<Instant>,
    /// Loads that were sent and have not ended.
    claims: Vec<Claim>,
    /// Orders that were sent, and that the report may not show yet.
    retiring: bool,
    unloading: Vec<Revision>,
    /// The functions that list this pod among their instances.
    listed: Vec<Uid>,
    /// The last revision that it held, to which its crash or its log belongs.
    last_held: Option<(Uid, Revision)>,
    has_listened: bool,
    log_wanted: bool,
    drained_at: Option<Instant>,
    pub last_used: Instant,
}

#[derive(Debug)]
struct Claim {
    function: Uid,
    revision: Revision,
    wanted_at: Instant,
    sent_at: Instant,
}

/// What the API server must be told about a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Chore {
    /// Record whose pod it is.
    Label {
        function: Uid,
        revision: Revision,
    },
    /// Hand the end of the runtime's log to [`Fleet::explain`].
    ReadLog,
    /// `None` leaves the pod its own grace period.
    Delete {
        grace_seconds: Option<u32>,
    },
    AskAgain(Duration),
}

impl Pod {
    fn is_leaving(&self) -> bool {
        self.retiring
            || self.view.terminating
            || self.view.ended
            || self.report.as_ref().is_some_and(|report| report.retired.is_some())
    }

    pub fn is_warm(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.listening)
    }

    fn has_taken(&self, function: impl Fn(&Uid) -> bool) -> bool {
        let holds = self.report.iter().flat_map(|report| &report.holds).map(|holding| &holding.function);
        holds.chain(self.claims.iter().map(|claim| &claim.function)).any(function)
    }

    pub fn is_empty_and_listening(&self) -> bool {
        self.is_warm() && !self.is_leaving() && !self.has_taken(|_| true)
    }

    /// For members of a pool.
    pub fn can_take(&self, function: &Uid) -> bool {
        self.is_warm() && !self.has_taken(|other| other == function)
    }

    pub fn is_unused(&self) -> bool {
        self.listed.is_empty()
    }

    fn is_member(&self) -> bool {
        let taken = self.has_taken(|_| true) || self.last_held.is_some() || self.view.labelled;
        !self.is_leaving() && (self.view.shared || !taken)
    }

    pub fn trouble(&self, now: Instant) -> Option<Verdict> {
        let slow = self.view.address.is_some() && now - self.changed_at >= SLOW_START;
        self.view.stuck.clone().or_else(|| match (slow, &self.report) {
            (false, _) => None,
            (true, Some(_)) => Some(Verdict::no(
                "RuntimeNotListening",
                "the runtime does not open its port; check its image and its log",
            )),
            (true, None) => {
                Some(Verdict::no("AgentUnreachable", "the operator cannot reach the pods; check NetworkPolicies"))
            }
        })
    }

    /// The functions that can be called here, now or once loaded.
    fn instances(&self) -> Vec<(Uid, Revision, Stage)> {
        if let (Origin::Container(function), Some(revision)) = (&self.view.origin, self.view.revision) {
            let serves = self.view.ready && !self.view.terminating && self.view.address.is_some();
            return Vec::from_iter(serves.then(|| (function.clone(), revision, Stage::Serving)));
        }
        let Some(report) = self.report.as_ref().filter(|_| !self.is_leaving()) else { return Vec::new() };
        let reported = report.holds.iter().filter_map(|holding| {
            let stage = match holding.phase {
                Phase::Loading => Stage::Loading,
                Phase::Serving(_) => Stage::Serving,
                Phase::InUse => Stage::InUse,
                Phase::Failed(_) | Phase::Draining | Phase::Drained => return None,
            };
            Some((holding.function.clone(), holding.revision, stage))
        });
        let unreported =
            self.claims.iter().filter(|claim| report.holds.iter().all(|holding| holding.revision != claim.revision));
        let claimed = unreported.map(|claim| (claim.function.clone(), claim.revision, Stage::Loading));
        reported.chain(claimed).filter(|(_, revision, _)| !self.unloading.contains(revision)).collect()
    }

    fn chore(&self, now: Instant) -> Option<Chore> {
        let after = |since: Instant, wait: Duration, grace_seconds| match wait.checked_sub(now - since) {
            Some(left) if !left.is_zero() => Chore::AskAgain(left),
            _ => Chore::Delete { grace_seconds },
        };
        let is_container = matches!(self.view.origin, Origin::Container(_));
        if self.view.terminating {
            // A process that ignores SIGTERM would hold its pod for the whole grace period.
            let quiet_since = if is_container { Some(self.last_used) } else { self.drained_at };
            return quiet_since.map(|since| after(since, QUIET_DEADLINE, Some(0)));
        }
        if self.log_wanted {
            return Some(Chore::ReadLog);
        }
        let runtime_gone = self.report.as_ref().is_some_and(|report| report.retired == Some(Retirement::RuntimeGone));
        match (self.drained_at, &self.report) {
            _ if is_container => None,
            _ if self.view.ended => Some(Chore::Delete { grace_seconds: None }),
            (Some(since), _) if runtime_gone => Some(after(since, CAUSE_DEADLINE, Some(1))),
            (Some(_), _) => Some(Chore::Delete { grace_seconds: Some(1) }),
            (None, None) if self.retiring && !self.has_listened => Some(Chore::Delete { grace_seconds: None }),
            (None, None) if self.view.address.is_some() && self.view.stuck.is_none() => {
                Some(after(self.changed_at, UNREACHABLE_LIMIT, None))
            }
            (None, _) if self.view.labelled || self.view.shared => None,
            (None, _) => {
                let (function, revision, _) =
                    self.instances().into_iter().find(|(.., stage)| *stage != Stage::Loading)?;
                Some(Chore::Label { function, revision })
            }
        }
    }
}

impl Fleet {
    pub fn observe_pod(&mut self, view: Arc<PodView>) {
        let (now, uid) = (self.now, view.uid.clone());
        let old = self.pods.get(&uid).map(|pod| pod.view.clone());
        let pod = self.pods.entry(uid.clone()).or_insert_with(|| Pod {
            view: view.clone(),
            report: None,
            changed_at: now,
            created_at: view.address.is_none().then_some(now),
            claims: Vec::new(),
            retiring: false,
            unloading: Vec::new(),
            listed: Vec::new(),
            last_held: None,
            has_listened: view.labelled,
            log_wanted: false,
            drained_at: None,
            last_used: now,
        });
        if pod.view.address != view.address {
            pod.changed_at = now;
        }
        if pod.view.terminating != view.terminating {
            // Routers need a heartbeat to say whether they still use it.
            pod.last_used = now;
        }
        if view.ended {
            pod.drained_at.get_or_insert(now);
        }
        pod.view = view.clone();

        if let Some(exit) = view.exit.as_ref().filter(|_| !view.terminating)
            && old.is_some_and(|old| old.exit != view.exit)
        {
            self.container_ended(&uid, Verdict::no(exit.reason, &exit.message));
        }
        match (&view.origin, view.revision.zip(view.stuck.as_ref())) {
            (Origin::Pool { id, environment }, _) => {
                let pool = self.pool(id);
                pool.unseen.remove(&view.key.name);
                pool.environment.get_or_insert_with(|| environment.clone());
            }
            (Origin::Deployment(function) | Origin::Container(function), stuck) => {
                let function = self.function(function);
                function.own_pods.insert(uid.clone());
                if let Some((revision, why)) = stuck.filter(|_| !view.terminating) {
                    function.revisions.set_stuck(revision, why);
                }
            }
        }
        if view.terminating {
            // Its agent may never hear of it: a first process misses a SIGTERM that comes as it starts.
            self.retire(&uid);
        }
        self.refresh(&uid);
    }

    fn container_ended(&mut self, uid: &Uid, why: Verdict) {
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid) else { return };
        if let Some((function, _)) = pod.last_held.clone() {
            self.incident(&function, why.reason, why.message);
        } else if let Origin::Pool { id, .. } = pod.view.origin.clone()
            && !pod.retiring
        {
            let pool = self.pools.entry(id).or_default();
            pod.log_wanted = pool.trouble.as_ref().is_none_or(|known| known.reason != why.reason);
            pool.failed(why, now);
        }
    }

    pub fn forget_pod(&mut self, uid: &Uid) {
        let Some(pod) = self.pods.get(uid) else { return };
        self.observe_pod(Arc::new(PodView { terminating: true, ..PodView::clone(&pod.view) }));
        if let Some(Origin::Deployment(function) | Origin::Container(function)) =
            self.pods.remove(uid).map(|pod| pod.view.origin.clone())
        {
            self.function(&function).own_pods.remove(uid);
        }
    }

    /// An agent's report, or `None` when its session has ended.
    pub fn hear_agent(&mut self, uid: &Uid, report: Option<Report>) {
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid) else { return };
        let old = std::mem::replace(&mut pod.report, report.clone());
        if old.as_ref().map(|old| old.listening) != report.as_ref().map(|new| new.listening) {
            pod.changed_at = now;
        }
        let Some(report) = report else {
            // Orders may have been lost. Those that still hold are given again after the next report.
            (pod.retiring, pod.unloading, pod.claims) = (pod.view.terminating, Vec::new(), Vec::new());
            return self.refresh(uid);
        };
        if report.is_drained() {
            pod.drained_at.get_or_insert(now);
        }
        if old.is_none() && pod.retiring {
            self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Retire));
        }
        let holding_of = |revision| report.holds.iter().find(|holding| holding.revision == revision);
        pod.unloading.retain(|revision| {
            holding_of(*revision).is_some() || pod.claims.iter().any(|claim| claim.revision == *revision)
        });
        // A claim is over when its load has ended, or when the other replica's load came first.
        let is_over = |claim: &mut Claim| match holding_of(claim.revision) {
            Some(holding) => holding.phase != Phase::Loading,
            None => {
                !report.listening
                    || report.holds.iter().any(|other| !pod.view.shared || other.function == claim.function)
            }
        };
        let ended: Vec<_> = pod.claims.extract_if(.., is_over).collect();

        let (origin, created_at) = (pod.view.origin.clone(), pod.created_at);
        if report.listening
            && !std::mem::replace(&mut pod.has_listened, true)
            && let Origin::Pool { id, .. } = &origin
        {
            self.pool(id).started(created_at.map(|at| now - at));
        }
        for holding in report.holds.iter().filter(|holding| old.as_ref().is_none_or(|old| !old.holds.contains(holding)))
        {
            let claim = ended.iter().find(|claim| claim.revision == holding.revision);
            let times = match &holding.phase {
                Phase::Serving(times) => Some(*times),
                Phase::Failed(failure) => {
                    self.load_failed(uid, &holding.function, holding.revision, failure);
                    None
                }
                _ => continue,
            };
            if let Some((claim, function)) = claim.zip(self.functions.get_mut(&holding.function)) {
                let (waited, took) = (claim.sent_at - claim.wanted_at, now - claim.sent_at);
                function.load_time = took;
                let key = function.desired.as_ref().map(|desired| desired.key.clone());
                self.effects.extend(key.map(|function| Effect::Loaded { function, waited, took, times }));
            }
        }
        if report.retired == Some(Retirement::CallTimedOut) && old.is_some_and(|old| old.retired.is_none()) {
            let note = "a call was not answered within functionTimeout, so its pod is being replaced";
            report.holds.iter().for_each(|holding| self.incident(&holding.function, "CallTimedOut", note.into()));
        }
        self.refresh(uid);
    }

    fn load_failed(&mut self, uid: &Uid, function: &Uid, revision: Revision, failure: &LoadFailure) {
        let now = self.now;
        let record = self.function(function);
        let total = record.loaded(Some(revision)) == 0;
        record.revisions.failed(revision, failure, total, now);
        if !total {
            self.incident(function, "LoadFailed", format!("one more pod could not be loaded: {}", failure.message));
        }
        if let Some(pod) = self.pods.get_mut(uid) {
            (pod.last_held, pod.log_wanted) = (Some((function.clone(), revision)), failure.fault != Fault::Platform);
        }
        self.release(uid, revision);
    }

    fn incident(&mut self, function: &Uid, reason: &'static str, note: String) {
        let desired =
            self.functions.get(function).and_then(|function| function.desired.as_ref()).filter(|_| self.leading);
        self.effects.extend(desired.map(|desired| Effect::Incident { function: desired.key.clone(), reason, note }));
    }

    pub fn chore(&self, uid: &str) -> Option<Chore> {
        self.pods.get(uid)?.chore(self.now)
    }

    /// Adds a pod's log to the failure that it explains.
    pub fn explain(&mut self, uid: &Uid, log: &str) {
        let Some(pod) = self.pods.get_mut(uid) else { return };
        pod.log_wanted = false;
        match (pod.last_held.clone(), pod.view.origin.clone()) {
            (Some((function, revision)), _) => self.function(&function).revisions.explain(revision, log),
            (None, Origin::Pool { id, .. }) => {
                self.pool(&id).trouble.iter_mut().for_each(|trouble| append_log(trouble, log))
            }
            (None, _) => {}
        }
        self.refresh(uid);
    }

    /// Drains a pod, after which it is deleted.
    pub fn retire(&mut self, uid: &Uid) {
        let Some(pod) = self.pods.get_mut(uid).filter(|pod| !pod.retiring) else { return };
        pod.retiring = true;
        if pod.report.is_some() {
            self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Retire));
        }
        self.refresh(uid);
    }

    pub(super) fn release(&mut self, uid: &Uid, revision: Revision) {
        match self.pods.get_mut(uid) {
            Some(pod) if pod.view.shared => {
                pod.unloading.push(revision);
                self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Unload(revision)));
                self.refresh(uid);
            }
            _ => self.retire(uid),
        }
    }

    pub(super) fn claim(&mut self, uid: &Uid, target: &Target, wanted_at: Instant) {
        let Some((pod, load)) = self.pods.get_mut(uid).zip(target.load.clone()) else { return };
        pod.claims.push(Claim {
            function: load.function.uid.clone(),
            revision: target.revision,
            wanted_at,
            sent_at: self.now,
        });
        self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Load(load)));
        self.refresh(uid);
    }

    /// Brings the pod's functions and its pool into line with what is known of it.
    fn refresh(&mut self, uid: &Uid) {
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid) else { return };
        let instances = pod.instances();
        let listed =
            std::mem::replace(&mut pod.listed, instances.iter().map(|(function, ..)| function.clone()).collect());
        let held = pod
            .report
            .as_ref()
            .and_then(|report| report.holds.last())
            .map(|last| (last.function.clone(), last.revision));
        let held = held.or_else(|| {
            instances
                .last()
                .filter(|(.., stage)| *stage == Stage::Serving)
                .map(|(function, revision, _)| (function.clone(), *revision))
        });
        if !pod.log_wanted {
            pod.last_held = held.or(pod.last_held.take());
        }
        if pod.chore(now).is_some() {
            self.effects.push(Effect::Pod(pod.view.key.clone()));
        }

        match (pod.view.origin.clone(), pod.is_member()) {
            (Origin::Pool { id, .. }, is_member) => {
                let pool = self.pool(&id);
                if is_member != pool.members.contains(uid) {
                    pool.members.retain(|member| member != uid);
                    pool.members.extend(is_member.then(|| uid.clone()));
                }
                let is_loaded = instances.iter().any(|(.., stage)| *stage != Stage::Loading);
                let _ = if is_loaded { pool.loaded.insert(uid.clone()) } else { pool.loaded.remove(uid) };
            }
            (Origin::Deployment(function) | Origin::Container(function), _) => {
                self.unsettled_functions.insert(function);
            }
        }
        for gone in listed.iter().filter(|listed| instances.iter().all(|(function, ..)| function != *listed)) {
            self.unlist(gone, uid);
        }
        for (function, revision, stage) in instances {
            self.list(&function, Instance { pod: uid.clone(), revision, stage, since: now });
        }
    }

    fn list(&mut self, function: &Uid, instance: Instance) {
        let now = self.now;
        let known = self
            .functions
            .get(function)
            .and_then(|known| known.instances.iter().position(|other| other.pod == instance.pod));
        let was = known.and_then(|place| self.functions.get(function)?.instances.get(place)).map(|known| known.stage);
        if was == Some(instance.stage) {
            return;
        }
        let has_loaded = instance.stage != Stage::Loading && was.is_none_or(|was| was == Stage::Loading);
        if let Some(pod) = self.pods.get_mut(&instance.pod) {
            pod.last_used = now;
        }
        let function = self.function(function);
        if has_loaded {
            function.revisions.loaded(instance.revision);
            function.last_used = Some(now);
        }
        // Routers prefer early pods, so a pod takes its place when it is loaded, not when it is claimed.
        known.map(|place| function.instances.remove(place));
        function.instances.push(instance);
    }

    fn unlist(&mut self, function: &Uid, pod: &Uid) {
        let now = self.now;
        let function = self.function(function);
        let gone = function.instances.extract_if(.., |instance| instance.pod == *pod).last();
        let served = gone.filter(|gone| gone.stage != Stage::Loading).zip(function.desired.as_ref());
        let effect =
            served.map(|(gone, desired)| Effect::Unloaded { function: desired.key.clone(), after: now - gone.since });
        self.effects.extend(effect);
    }
}
