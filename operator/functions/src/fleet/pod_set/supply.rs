//! Gets a function the pods that its calls, its settings and its rollout ask for.

use std::{sync::Arc, time::Duration};

use fissile_wire::{PodSetId, Uid};
use tokio::time::Instant;

use super::{Need, PodSet};
use crate::{
    desired::{Scale, Target},
    fleet::{Fleet, revisions::ROLLOUT_PATIENCE},
};

/// How long a Deployment keeps the pods that waiting calls asked for.
const BURST_MEMORY: Duration = Duration::from_secs(30);
/// So that a shared Secret does not take every warm pod at once.
const ROLLOUTS_PER_POOL: usize = 4;

impl Fleet {
    /// Queues the function at its pools, and gives the pods of its Deployment that are to be loaded.
    pub(super) fn ask_for_pods(&mut self, id: &PodSetId, pod_set: &mut PodSet) -> Vec<(Uid, Arc<Target>)> {
        let now = self.now;
        let Some((target, scale)) = pod_set.target().cloned().zip(pod_set.scale()) else {
            self.queue_needs(id, pod_set, Vec::new());
            return Vec::new();
        };
        let old = pod_set.revisions.serving_target.as_ref().filter(|old| old.revision != target.revision);
        if old.is_some_and(|old| !self.can_supply(old)) {
            pod_set.revisions.serving_target = None;
            self.unsettled_pod_sets.insert(id.clone());
        }
        let for_calls = pod_set.pods_for_calls(&scale, self.supply_time(&target), now).min(scale.most);

        let serving = self.serving_need(pod_set, &scale, for_calls);
        let rollout = self.rollout_need(id, pod_set, &target, &scale);
        // Under a lasting backlog, the old revision would otherwise take every warm pod.
        let rollout_comes_first =
            pod_set.count(Some(target.revision), |_| true) == 0 && serving.as_ref().is_none_or(|need| !need.urgent);
        let needs = if rollout_comes_first { [rollout, serving] } else { [serving, rollout] };
        self.queue_needs(id, pod_set, needs.into_iter().flatten().collect());

        if target.pool().is_none() {
            pod_set.note_deployment_progress(&target, for_calls, now);
        }
        if self.leading || for_calls > 0 { self.deployment_loads(pod_set) } else { Vec::new() }
    }

    /// More pods of the revision that serves.
    fn serving_need(&self, pod_set: &PodSet, scale: &Scale, for_calls: u32) -> Option<Need> {
        let serving = pod_set.revisions.serving_target.as_ref().filter(|serving| serving.pool().is_some())?;
        let failure = pod_set.revisions.load_failure(serving.revision);
        let wants_one =
            failure.is_some_and(|last| last.is_transient() && last.left_no_pod) || self.needs_successor(pod_set);
        let without_calls = if self.leading { scale.least.max(wants_one.into()) } else { 0 };
        pod_set.need(serving, for_calls.max(without_calls).min(scale.most), self.now)
    }

    /// As many pods of the newest revision as the old one has.
    fn rollout_need(
        &mut self,
        id: &PodSetId,
        pod_set: &mut PodSet,
        target: &Arc<Target>,
        scale: &Scale,
    ) -> Option<Need> {
        let is_behind = pod_set.revisions.serving != Some(target.revision);
        if !(self.leading && is_behind && self.may_roll(id, pod_set, target)) {
            return None;
        }
        let old_pods = pod_set.loaded(pod_set.revisions.serving);
        pod_set.need(target, old_pods.clamp(1, scale.most.max(1)), self.now)
    }

    /// The empty pods of its Deployment, each with the revision that it was made for.
    fn deployment_loads(&self, pod_set: &PodSet) -> Vec<(Uid, Arc<Target>)> {
        let pods = pod_set.own_pods.iter().filter_map(|uid| self.pods.get(uid));
        let loads = pods.filter(|pod| pod.is_empty_and_listening()).filter_map(|pod| {
            let mut known = pod_set.newest_and_fallback().chain(&pod_set.revisions.serving_target);
            let target = known.find(|target| Some(target.revision) == pod.view.revision)?;
            let may_load = pod_set.revisions.allowance(target.revision, 0, self.now) > 0;
            may_load.then(|| (pod.view.uid.clone(), target.clone()))
        });
        loads.collect()
    }

    fn queue_needs(&mut self, id: &PodSetId, pod_set: &mut PodSet, needs: Vec<Need>) {
        for pool in needs.iter().chain(&pod_set.needs).filter_map(|need| need.target.pool()) {
            let pods = needs.iter().filter(|need| need.target.pool() == Some(pool)).map(|need| need.count).sum();
            if self.pools.get_mut(pool).is_some_and(|pool| pool.queue.set(id, pods)) {
                self.unsettled_pools.insert(pool.clone());
            }
        }
        pod_set.needs = needs;
    }

    fn may_roll(&mut self, id: &PodSetId, pod_set: &mut PodSet, target: &Target) -> bool {
        let now = self.now;
        let Some(pool) = target.pool().and_then(|id| self.pools.get_mut(id)) else { return false };
        if pod_set.revisions.rollout_since.is_none() {
            // One that has failed or outlasted its patience holds up no other.
            let is_rolling = |other: &PodSet| {
                let failed =
                    other.target().is_some_and(|target| other.revisions.load_failure(target.revision).is_some());
                !failed && other.revisions.rollout_since.is_some_and(|since| now - since < ROLLOUT_PATIENCE)
            };
            pool.rolling.retain(|other| self.pod_sets.get(other).is_some_and(|other| is_rolling(other)));
            if pool.rolling.len() < ROLLOUTS_PER_POOL {
                pool.rolling.push(id.clone());
                pod_set.revisions.rollout_since = Some(now);
            }
        }
        pod_set.revisions.rollout_since.is_some()
    }
}

impl PodSet {
    /// Remembers the pods that calls ask of its Deployment, and when the first pod of a rollout loaded.
    fn note_deployment_progress(&mut self, target: &Target, for_calls: u32, now: Instant) {
        if for_calls > 0 && self.burst.is_none_or(|(pods, until)| for_calls >= pods || until <= now) {
            self.burst = Some((for_calls, now + BURST_MEMORY));
        }
        if self.revisions.serving != Some(target.revision) && self.loaded(Some(target.revision)) > 0 {
            self.revisions.rollout_since.get_or_insert(now);
        }
    }
}
