//! Serves the last release that loaded, while the newest revision cannot start.
//!
//! ```text
//!                  the newest cannot start
//!  aim at the newest --------------------> aim at the fallback
//!          ^                                       |
//!          +---------------------------------------+
//!            the fallback has a pod, or fails too
//! ```
//!
//! Once the fallback has a pod, this is an ordinary rollout that does not succeed: the old pods serve on, and the newest
//! revision is tried again from time to time. With no pod and no call, nothing is started for either.

use std::sync::Arc;

use tokio::time::Instant;

use super::PodSet;
use crate::{
    desired::{Fallback, Target},
    fleet::Fleet,
};

impl Fleet {
    pub(super) fn choose_target(&self, pod_set: &mut PodSet) {
        let fallback = pod_set.fallback().filter(|fallback| self.must_fall_back(pod_set, &fallback.target));
        pod_set.fallen_back_on = fallback.cloned();
    }

    fn must_fall_back(&self, pod_set: &PodSet, fallback: &Target) -> bool {
        let Some(newest) = pod_set.newest() else { return true };
        self.cannot_start(pod_set, newest, fallback)
            && self.lasting_obstacle(pod_set, fallback).is_none()
            && !self.is_established(pod_set, newest, fallback)
    }

    fn cannot_start(&self, pod_set: &PodSet, newest: &Target, fallback: &Target) -> bool {
        // What holds up a pool that both draw from says nothing against the newest.
        let of_its_pool = newest.pool() != fallback.pool() && self.pool_obstacle(newest).is_some();
        let is_in_trouble = of_its_pool
            || pod_set.total_failure(newest).is_some()
            || pod_set.revisions.obstacle(newest.revision).is_some()
            || pod_set.has_slow_load(newest, self.now);
        is_in_trouble && pod_set.loaded(Some(newest.revision)) == 0
    }

    /// Whether the fallback would go on serving through another attempt at the newest. A Deployment that gets a new
    /// template removes the pods that are not ready, and may keep those of a third revision instead.
    fn is_established(&self, pod_set: &PodSet, newest: &Target, fallback: &Target) -> bool {
        let revision = Some(fallback.revision);
        let own_pods =
            || pod_set.own_pods.iter().filter_map(|uid| self.pods.get(uid)).filter(|pod| !pod.view.terminating);
        let has_rolled_out = fallback.pool().is_some()
            || own_pods().any(|pod| pod.view.revision == revision && pod.view.ready)
                && own_pods().all(|pod| [revision, Some(newest.revision)].contains(&pod.view.revision));
        pod_set.revisions.serving == revision && pod_set.loaded(revision) > 0 && has_rolled_out
    }

    /// Notes the newest release for the Function's history, once it serves and has loaded.
    pub(super) fn note_release(&self, pod_set: &mut PodSet) {
        let Some(history) = pod_set.desired.as_ref().map(|desired| &desired.history) else { return };
        let is_good =
            pod_set.newest_has_loaded() && pod_set.newest().map(|it| it.revision) == pod_set.revisions.serving;
        if is_good && history.candidate.is_some() {
            pod_set.unrecorded.clone_from(&history.candidate);
        }
        let recorded = history.last_good.as_ref().map(|(record, _)| record);
        pod_set.unrecorded.take_if(|candidate| !self.leading || Some(&candidate.release.record) == recorded);
    }
}

impl PodSet {
    /// While a later release waits to be recorded, the recorded one is not the last that loaded.
    fn fallback(&self) -> Option<&Arc<Fallback>> {
        self.desired.as_ref()?.history.fallback.as_ref().filter(|_| self.unrecorded.is_none())
    }

    pub(super) fn newest_has_loaded(&self) -> bool {
        let Some((newest, desired)) = self.newest().zip(self.desired.as_ref()) else { return false };
        let is_recorded = desired.history.last_good.as_ref().is_some_and(|(_, good)| *good == newest.revision);
        is_recorded || self.revisions.has_loaded(newest.revision) || self.loaded(Some(newest.revision)) > 0
    }

    /// Whether the fallback has failed to load, and may be tried again later.
    pub(super) fn has_paused_fallback(&self, now: Instant) -> bool {
        let failure = self.fallback().and_then(|fallback| self.revisions.load_failure(fallback.target.revision));
        failure.is_some_and(|failure| now < failure.retry_at)
    }
}
