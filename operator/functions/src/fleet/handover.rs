//! Keeps a function's last pods in service until there is another.
//!
//! A *stand-in* is a pod that routers may still call, but that no longer counts as one of the function's pods, so
//! that a successor is started. It is either being deleted, as in a drain, or out of this replica's reach, which
//! need not mean that it is out of the routers'.

use std::time::Duration;

use fissile_wire::{
    Uid,
    agent::{HANDOVER_LIMIT, ToAgent},
    link,
};

use super::{
    Effect, Fleet,
    pod::{Pod, Reach},
    pod_set::PodSet,
};

/// A function that has had no call for this long does not hold up a drain.
const RECENT_USE: Duration = Duration::from_secs(10);

impl Fleet {
    /// A pod has begun to terminate.
    pub(super) fn begin_handover(&mut self, uid: &Uid) {
        let Some(pod) = self.pods.get(uid).filter(|pod| !pod.retiring) else { return };
        // The other half of a short grace period is for the calls that it has taken.
        self.handovers.insert(uid.clone(), self.now + HANDOVER_LIMIT.min(pod.view.grace_period / 2));
        if pod.report.is_some() && self.is_published(pod) {
            self.effects.push(Effect::TellAgent(uid.clone(), ToAgent::ServeOn));
        }
    }

    /// A terminating pod that no function relies on any more. Only the leader decides that.
    pub(super) fn finished_handover(&mut self) -> Option<Uid> {
        let is_finished = |uid: &&Uid| self.pods.get(*uid).is_none_or(|pod| !self.is_published(pod));
        let uid = self.handovers.keys().filter(|_| self.leading).find(is_finished)?.clone();
        self.handovers.remove(&uid);
        Some(uid)
    }

    /// Those of the pods last published that are still worth calling.
    pub(super) fn stand_ins(&self, pod_set: &PodSet) -> Vec<link::Pod> {
        let is_wanted = self.has_calls(pod_set) && self.has_room_for_successor(pod_set);
        let stands_in = |pod: &Pod| match self.handovers.get(&pod.view.uid) {
            Some(until) => is_wanted && self.now < *until && pod.still_takes_calls(),
            None => matches!(pod.reach, Reach::Silent { .. } | Reach::Blocked { .. }) && !pod.is_leaving(),
        };
        let published = pod_set.published.iter().filter(|pod| pod_set.desired.is_some() && !pod.once);
        published.filter(|pod| self.pods.get(&pod.uid).is_some_and(stands_in)).cloned().collect()
    }

    /// Whether the function is called, and has nothing but stand-ins to answer.
    pub(super) fn needs_successor(&self, pod_set: &PodSet) -> bool {
        !pod_set.published.is_empty() && pod_set.loaded(pod_set.revisions.serving) == 0 && self.has_calls(pod_set)
    }

    fn has_calls(&self, pod_set: &PodSet) -> bool {
        let unused = pod_set.last_used.map(|used| self.now - used);
        unused.zip(pod_set.scale()).is_some_and(|(unused, scale)| unused < RECENT_USE && !scale.is_idle_after(unused))
    }

    /// Without room, the old pod may be what takes it.
    fn has_room_for_successor(&self, pod_set: &PodSet) -> bool {
        let Some(target) = pod_set.revisions.serving_target.as_ref().or(pod_set.target()) else { return false };
        let obstacle = match target.pool() {
            Some(id) => self.pools.get(id).and_then(|pool| pool.obstacle.as_ref()),
            None => pod_set.revisions.obstacle(target.revision),
        };
        !obstacle.is_some_and(|obstacle| obstacle.reason.is_lack_of_room())
    }

    fn is_published(&self, pod: &Pod) -> bool {
        let mut pod_sets = pod.last_pod_sets.iter().filter_map(|id| self.pod_sets.get(id));
        pod_sets.any(|pod_set| pod_set.published.iter().any(|published| published.uid == pod.view.uid))
    }
}
