//! Takes in what the cluster and the agents say of pods.

use std::sync::Arc;

use fissile_wire::{
    PodSetId, Revision, Uid,
    agent::{Cause, Fault, Holding, LoadFailure, Loss, Phase, Report, Retirement, ToAgent},
    link,
};

use super::{PendingLoad, Pod, PodAction};
use crate::{
    fleet::{Effect, Fleet},
    incident::{Evidence, Incident},
    obstacle::{Obstacle, PodReason},
    pod_view::{Origin, PodView, Waiting},
};

impl Fleet {
    pub(in crate::fleet) fn observe_pod(&mut self, view: Arc<PodView>) {
        let (now, uid) = (self.now, view.uid.clone());
        let old = self.pods.get(&uid).map(|pod| pod.view.clone());
        let pod = self.pods.entry(uid.clone()).or_insert_with(|| Pod::new(view.clone(), now));
        if (pod.view.address, &pod.view.waiting) != (view.address, &view.waiting) {
            pod.changed_at = now;
            pod.warning = None;
        }
        if pod.view.waiting == Some(Waiting::Kubelet) && view.waiting != pod.view.waiting {
            self.nodes.heard_from(&view);
        }
        let was_terminating = old.as_ref().is_some_and(|old| old.terminating);
        if pod.view.terminating != view.terminating {
            // Routers need a heartbeat to say whether they still use it.
            pod.last_used = now;
        }
        if view.ended {
            pod.drained_at.get_or_insert(now);
        }
        pod.view = view.clone();
        // Only a Deployment would take a loaded pod that has stopped being ready back into service.
        let is_spoilt = matches!(view.origin, Origin::Pool { .. }) && pod.has_taken(|_| true) && !pod.may_serve();

        if let Some(exit) = view.exit.as_ref().filter(|_| !view.terminating)
            && old.is_some_and(|old| old.exit != view.exit)
        {
            self.container_ended(&uid, exit.cause.clone());
        }
        match &view.origin {
            Origin::Pool { id, environment } => {
                let pool = self.pool(id);
                pool.unseen.remove(&view.key.name);
                pool.environment.get_or_insert_with(|| environment.clone());
            }
            Origin::Deployment(pod_set) | Origin::Container(pod_set) => {
                self.pod_set(pod_set).own_pods.insert(uid.clone());
            }
        }
        if view.terminating && !was_terminating {
            self.begin_handover(&uid);
        } else if is_spoilt && !view.terminating {
            self.retire(&uid);
        }
        self.note_warmth(&uid);
        self.refresh(&uid);
    }

    /// Tells the pool the first time that a pod is warm.
    fn note_warmth(&mut self, uid: &Uid) {
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid).filter(|pod| pod.is_warm() && !pod.has_listened) else { return };
        pod.has_listened = true;
        let took = pod.created_at.map(|at| now - at);
        if let Origin::Pool { id, .. } = pod.view.origin.clone() {
            self.pool(&id).started(took);
        }
    }

    fn container_ended(&mut self, uid: &Uid, why: Obstacle) {
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid) else { return };
        let evidence = Evidence::LogOf(pod.view.clone());
        if pod.view.shared && !pod.last_pod_sets.is_empty() {
            for pod_set in pod.last_pod_sets.clone() {
                self.incident(&pod_set, why.clone(), Evidence::None);
            }
        } else if let Some((pod_set, _)) = pod.last_held.clone() {
            self.incident(&pod_set, why, evidence);
        } else if let Origin::Pool { id, .. } = pod.view.origin.clone()
            && !pod.retiring
        {
            let pool = self.pools.entry(id).or_default();
            pod.log_wanted = pool.trouble.as_ref().is_none_or(|known| known.reason != why.reason);
            pool.failed(why, now);
        }
    }

    pub(in crate::fleet) fn forget_pod(&mut self, uid: &Uid) {
        let Some(pod) = self.pods.get(uid) else { return };
        self.observe_pod(Arc::new(PodView { terminating: true, ended: true, ..PodView::clone(&pod.view) }));
        self.handovers.remove(uid);
        self.nodes.watched_pods.remove(uid);
        if let Some(Origin::Deployment(pod_set) | Origin::Container(pod_set)) =
            self.pods.remove(uid).map(|pod| pod.view.origin.clone())
        {
            self.pod_set(&pod_set).own_pods.remove(uid);
        }
    }

    /// An agent's report, or `None` when its session has ended.
    pub(in crate::fleet) fn hear_agent(&mut self, uid: &Uid, report: Option<Report>) {
        if report.is_some() {
            self.reached(uid, true);
        }
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid) else { return };
        let old = std::mem::replace(&mut pod.report, report.clone());
        if old.as_ref().map(|old| old.listening) != report.as_ref().map(|new| new.listening) {
            pod.changed_at = now;
        }
        let Some(report) = report else {
            // Orders may have been lost. Those that still hold are given again after the next report.
            if !pod.view.terminating {
                pod.retiring = false;
            }
            pod.unloading.clear();
            pod.pending_loads.clear();
            return self.refresh(uid);
        };
        if report.is_drained() {
            pod.drained_at.get_or_insert(now);
        }
        if report.prepared != old.as_ref().and_then(|old| old.prepared.clone()) {
            pod.prepared = report.prepared.clone().map(|sha256| (sha256, now));
        }
        if old.is_none() && pod.retiring {
            self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::Retire));
        }
        let known = old.as_ref().unwrap_or(&report).losses.last().map(|loss| loss.number);
        let losses = report.losses.iter().filter(|loss| Some(loss.number) > known);
        let ended = pod.close_orders(&report, &Vec::from_iter(losses.clone().map(|loss| loss.revision)));
        let view = pod.view.clone();

        self.note_warmth(uid);
        for holding in report.holds.iter().filter(|holding| old.as_ref().is_none_or(|old| !old.holds.contains(holding)))
        {
            self.holding_changed(
                uid,
                holding,
                ended.iter().find(|pending_load| pending_load.revision == holding.revision),
            );
        }
        if report.retired == Some(Retirement::CallTimedOut) && old.is_some_and(|old| old.retired.is_none()) {
            let note = "a call was not answered within functionTimeout, so its pod is being replaced";
            report.holds.iter().for_each(|holding| {
                self.incident(
                    &holding.pod_set,
                    Obstacle::new(PodReason::CallTimedOut, note),
                    Evidence::LogOf(view.clone()),
                )
            });
        }
        losses.for_each(|loss| self.process_lost(loss));
        self.refresh(uid);
    }

    fn process_lost(&mut self, Loss { pod_set, ending, .. }: &Loss) {
        let reason = match ending.cause {
            Cause::CrowdedOut => return,
            Cause::OutOfMemory => PodReason::OutOfMemory,
            Cause::TimedOut => PodReason::CallTimedOut,
            Cause::Exited | Cause::NotStarted => PodReason::RuntimeExited,
        };
        self.incident(pod_set, Obstacle::new(reason, &ending.message), Evidence::Lines(ending.log.clone()));
    }

    /// `pending_load` is there if this replica asked for the load.
    fn holding_changed(&mut self, uid: &Uid, holding: &Holding, pending_load: Option<&PendingLoad>) {
        let times = match &holding.phase {
            Phase::Serving(times) => Some(*times),
            Phase::Failed(failure) => {
                self.load_failed(uid, &holding.pod_set, holding.revision, failure);
                None
            }
            _ => return,
        };
        if let Some((pending_load, pod_set)) = pending_load.zip(self.pod_sets.get_mut(&holding.pod_set)) {
            let (waited, took) = (pending_load.sent_at - pending_load.wanted_at, self.now - pending_load.sent_at);
            pod_set.load_time = took;
            let key = pod_set.desired.as_ref().map(|desired| desired.key.clone());
            let load = link::Load {
                pod_set: holding.pod_set.clone(),
                pod: uid.clone(),
                pod_name: self.pods.get(uid).map(|pod| pod.view.key.name.to_string()).unwrap_or_default(),
                micros: took.as_micros() as u64,
                times,
            };
            self.effects.extend(key.map(|key| Effect::Loaded { function: key, waited, load }));
        }
    }

    fn load_failed(&mut self, uid: &Uid, pod_set: &PodSetId, revision: Revision, failure: &LoadFailure) {
        let now = self.now;
        let record = self.pod_set(pod_set);
        let failure = &LoadFailure { fault: failure.fault, message: record.mask().apply(&failure.message) };
        let left_no_pod = record.loaded(Some(revision)) == 0;
        record.revisions.failed(revision, failure, left_no_pod, now);
        if !left_no_pod {
            let message = format!("one more pod could not be loaded: {}", failure.message);
            self.incident(pod_set, Obstacle::new(PodReason::LoadFailed, message), Evidence::None);
        }
        // The log of a pod with processes is mostly that of other functions.
        if let Some(pod) = self.pods.get_mut(uid).filter(|pod| pod.processes().is_none()) {
            (pod.last_held, pod.log_wanted) = (Some((pod_set.clone(), revision)), failure.fault != Fault::Platform);
        }
        self.give_up_instance(uid, revision);
    }

    pub(in crate::fleet) fn incident(&mut self, pod_set: &PodSetId, mut cause: Obstacle, evidence: Evidence) {
        let Some(record) = self.pod_sets.get(pod_set).filter(|_| self.leading) else { return };
        let Some(desired) = &record.desired else { return };
        let (loaded, secrets) = (record.mask(), self.secret_sources(pod_set));
        cause.message = loaded.apply(&cause.message);
        let incident = Incident { function: desired.key.clone(), cause, evidence, loaded, secrets };
        self.effects.push(Effect::Incident(Box::new(incident)));
    }

    pub fn action(&self, uid: &str) -> Option<PodAction> {
        self.pods.get(uid)?.action(self.now)
    }

    /// The answer to [`PodAction::ReadWarning`].
    pub(in crate::fleet) fn warned(&mut self, uid: &Uid, warning: Option<String>) {
        let Some(pod) = self.pods.get_mut(uid) else { return };
        pod.warning = warning;
        pod.inquired_at = self.now;
        self.refresh(uid);
    }

    /// Adds a pod's log to the failure that it explains.
    pub(in crate::fleet) fn attach_log(&mut self, uid: &Uid, log: &str) {
        let Some(pod) = self.pods.get_mut(uid) else { return };
        pod.log_wanted = false;
        match (pod.last_held.clone(), pod.view.origin.clone()) {
            (Some((pod_set, revision)), _) => {
                let pod_set = self.pod_set(&pod_set);
                let log = pod_set.mask().apply(log);
                pod_set.revisions.attach_log(revision, &log);
            }
            (None, Origin::Pool { id, .. }) => {
                self.pool(&id).trouble.iter_mut().for_each(|trouble| trouble.append_log(log))
            }
            (None, _) => {}
        }
        self.refresh(uid);
    }
}
