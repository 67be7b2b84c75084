//! One pass over a function: which pods it no longer needs, and what routers are told.

use std::time::Duration;

use fissile_crds::{Verdict, reasons::ReferenceReason};
use fissile_wire::{
    PodSetId,
    link::{ColdStartFailure, ToRouter},
};

use super::{Instance, PodSet, Stage};
use crate::{
    desired::Target,
    fleet::{Effect, Fleet},
    obstacle::{Obstacle, Retry},
};

/// How long a call waits for references that may only be on their way, as within one `kubectl apply`.
const REFERENCE_GRACE: Duration = Duration::from_millis(1500);

impl Fleet {
    /// Chooses the revision, finds surplus pods, tells the routers, and then asks for pods.
    pub(in crate::fleet) fn settle_pod_set(&mut self, id: &PodSetId) {
        let now = self.now;
        // Out of the map, so that the steps can borrow it beside the fleet. Giving up or loading a pod needs it back.
        let Some(mut pod_set) = self.pod_sets.remove(id) else { return };
        if pod_set.demands.is_empty() {
            pod_set.waiting_since = None;
            pod_set.plateau.rest();
        }
        let loaded = pod_set.instances.iter().filter(|instance| instance.stage != Stage::Loading);
        let loaded: Vec<_> = loaded.map(|instance| instance.revision).collect();
        self.note_deployment_trouble(&mut pod_set);
        self.choose_target(&mut pod_set);
        let most = pod_set.scale().map_or(u32::MAX, |scale| scale.most);
        pod_set.revisions.choose(pod_set.target().cloned().as_ref(), &loaded, most, now);
        pod_set.review_revisions();
        self.note_release(&mut pod_set);

        let surplus = self.surplus_instances(&pod_set);
        self.publish(id, &mut pod_set, &surplus);
        self.fail_calls(id, &mut pod_set);
        let pending_loads = self.ask_for_pods(id, &mut pod_set);
        self.summarize(&mut pod_set);
        if let Some(target) =
            pod_set.target().filter(|_| !surplus.is_empty() && surplus.len() == pod_set.instances.len())
        {
            self.prepare_next_start(target);
        }

        let abandoned = pod_set.desired.is_none() && pod_set.abandon_at <= now;
        let forgotten =
            abandoned && pod_set.instances.is_empty() && pod_set.own_pods.is_empty() && pod_set.demands.is_empty();
        if pod_set.is_active(now) && !forgotten {
            self.active.insert(id.clone());
        } else {
            self.active.remove(id);
        }
        if !forgotten {
            self.pod_sets.insert(id.clone(), pod_set);
        }
        surplus.iter().for_each(|instance| self.give_up_instance(&instance.pod, instance.revision));
        pending_loads.iter().for_each(|(pod, target)| self.start_load(pod, target, now));
    }

    fn note_deployment_trouble(&self, pod_set: &mut PodSet) {
        for revision in Vec::from_iter(pod_set.newest_and_fallback().map(|target| target.revision)) {
            let pods = pod_set.own_pods.iter().filter_map(|uid| self.pods.get(uid));
            match pods.filter(|pod| pod.view.revision == Some(revision)).find_map(|pod| pod.trouble(self.now)) {
                Some(why) => pod_set.revisions.set_stuck(revision, &why),
                None if pod_set.loaded(Some(revision)) > 0 => pod_set.revisions.clear_stuck(revision),
                None => {}
            }
        }
    }

    /// Pool pods to drain: those of other revisions, those over the limit, and idle ones.
    /// A Deployment removes its own.
    fn surplus_instances(&self, pod_set: &PodSet) -> Vec<Instance> {
        if !self.leading {
            return Vec::new();
        }
        let pooled = pod_set.instances.iter().filter(|instance| !pod_set.own_pods.contains(&instance.pod));
        let Some(scale) = pod_set.scale() else {
            return pooled.filter(|_| pod_set.abandon_at <= self.now).cloned().collect();
        };
        let serving = pod_set.revisions.serving;
        let is_wanted =
            |revision| pod_set.target().into_iter().chain(pod_set.newest()).any(|it| it.revision == revision);
        let (mut current, others): (Vec<_>, Vec<_>) = pooled.partition(|instance| Some(instance.revision) == serving);
        let mut surplus: Vec<_> = others.into_iter().filter(|instance| !is_wanted(instance.revision)).collect();
        surplus.extend(current.drain(current.len().min(scale.most as usize)..));

        let is_idle = |instance: &&Instance| {
            let last_used = self.pods.get(&instance.pod).and_then(|pod| match pod.processes() {
                Some(_) => pod_set.last_used,
                // A runtime that has no processes cannot let go of one function among many.
                None if pod.view.shared && !scale.once => None,
                None => Some(pod.last_used),
            });
            let unused = last_used.is_some_and(|last_used| scale.is_idle_after(self.now - last_used));
            unused && instance.stage == Stage::Serving && pod_set.demands.is_empty()
        };
        let kept = scale.least.max(scale.retained).max(pod_set.pods_kept_for_rollout());
        let removable = current.len().saturating_sub(kept as usize);
        surplus.extend(current.into_iter().rev().filter(is_idle).take(removable));
        surplus.into_iter().cloned().collect()
    }

    fn publish(&mut self, id: &PodSetId, pod_set: &mut PodSet, surplus: &[Instance]) {
        let once = pod_set.scale().is_some_and(|scale| scale.once);
        let serves = |instance: &&Instance| {
            instance.stage == Stage::Serving
                && Some(instance.revision) == pod_set.revisions.serving
                && !surplus.contains(instance)
        };
        let serving = pod_set.instances.iter().filter(serves);
        let listed = pod_set.published.iter().map(|pod| (&pod.uid, pod.revision));
        if serving.clone().map(|instance| (&instance.pod, instance.revision)).eq(listed) {
            return;
        }
        let mut pods: Vec<_> =
            serving.filter_map(|instance| self.pods.get(&instance.pod)?.endpoint(instance.revision, once)).collect();
        if pods.is_empty() {
            pods = self.stand_ins(pod_set);
        }
        if pods != pod_set.published {
            pod_set.published = pods.clone();
            self.effects.push(Effect::TellRouters(ToRouter::Pods { pod_set: id.clone(), pods }));
        }
    }

    /// Why no pod of this revision is worth waiting for.
    pub(super) fn lasting_obstacle<'a>(&'a self, pod_set: &'a PodSet, target: &Target) -> Option<&'a Obstacle> {
        let revisions = &pod_set.revisions;
        if let Some(failed) = revisions.load_failure(target.revision).filter(|failed| self.now < failed.retry_at) {
            return Some(&failed.cause);
        }
        let of_pool = target.pool().and_then(|id| self.pools.get(id)?.lasting_obstacle(self.now));
        of_pool.or(revisions.obstacle(target.revision)).filter(|obstacle| obstacle.reason.retry() != Retry::Wait)
    }

    /// Answers waiting calls when no pod is coming.
    fn fail_calls(&mut self, id: &PodSetId, pod_set: &mut PodSet) {
        let Some(since) = pod_set.waiting_since else { return };
        if pod_set.count(pod_set.revisions.serving, |_| true) > 0 || !pod_set.published.is_empty() {
            return;
        }
        let serving = pod_set.revisions.serving_target.as_ref().filter(|target| self.can_supply(target));
        let cause = match (serving.or(pod_set.target()), &pod_set.desired) {
            (Some(target), _) => self.lasting_obstacle(pod_set, target).map(Obstacle::verdict),
            (None, _) if self.now - since < REFERENCE_GRACE => None,
            (None, Some(desired)) => desired.target.as_ref().err().cloned(),
            // The router's watch is ahead of ours.
            (None, None) if self.now < pod_set.abandon_at => None,
            (None, None) => Some(Verdict::no(ReferenceReason::FunctionNotFound, "the operator knows no such Function")),
        };
        let Some(cause) = cause else { return };
        let failure = ColdStartFailure { reason: cause.reason.into(), message: cause.message };
        pod_set.waiting_since = None;
        for router in std::mem::take(&mut pod_set.demands).into_keys() {
            self.effects
                .push(Effect::TellRouter(router, ToRouter::Fail { pod_set: id.clone(), failure: failure.clone() }));
        }
    }
}

impl PodSet {
    /// Lets go of what is known of revisions that no longer matter, and learns what the serving one is made from.
    fn review_revisions(&mut self) {
        let wanted: Vec<_> = self.newest_and_fallback().cloned().collect();
        if !wanted.is_empty() {
            self.revisions.keep_only(&Vec::from_iter(wanted.iter().map(|target| target.revision)));
        }
        // After a restart, only the fallback tells how to load more pods like the old ones.
        if let Some(serving) = wanted.into_iter().find(|target| Some(target.revision) == self.revisions.serving) {
            self.revisions.serving_target = Some(serving);
        }
    }
}
