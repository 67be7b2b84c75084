//! What a function's status and its Deployment are made from.

use std::{sync::Arc, time::Duration};

use fissile_crds::{Verdict, reasons::InProgress};
use fissile_wire::Revision;
use tokio::time::Instant;

use super::{Instance, PodSet};
use crate::{
    candidate::Candidate,
    desired::{Desired, Fallback, Scale, Target},
    fleet::{Effect, Fleet},
    obstacle::Obstacle,
};

/// A first load that takes this long shows in status.
const SLOW_LOAD: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub ready: Verdict,
    pub serving: Option<Revision>,
    pub pending: Option<Revision>,
    /// The sha256 of the newest revision's code.
    pub content_hash: Option<String>,
    /// The newest revision, if it cannot be loaded.
    pub failed: Option<(Revision, Obstacle)>,
    /// Whether the newest revision has ever been loaded.
    pub has_loaded: bool,
    /// What pods are made for in place of the newest revision.
    pub fallback: Option<Arc<Fallback>>,
    /// A release to add to the Function's history.
    pub unrecorded: Option<Arc<Candidate>>,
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

impl Fleet {
    pub(super) fn summarize(&mut self, pod_set: &mut PodSet) {
        let Some((Desired { key, version, target, .. }, scale)) = pod_set.desired.as_ref().zip(pod_set.scale()) else {
            return;
        };
        let serving = pod_set.revisions.serving;
        let pods = pod_set.loaded(serving);
        let cause = match target {
            Ok(target) => self.why_not_ready(pod_set, target),
            Err(unresolved) => Some(unresolved.clone()),
        };
        let ready = match cause {
            None => Verdict::yes("Available", "the function can be called"),
            Some(cause) if pods > 0 => {
                Verdict::no(cause.reason, format!("the loaded revision serves on, but {}", cause.message))
            }
            Some(cause) if pod_set.fallen_back_on.is_some() => Verdict::no(
                cause.reason,
                format!("calls go to the last revision that loaded, because {}", cause.message),
            ),
            Some(cause) => cause,
        };

        let target = target.as_ref().ok();
        let in_deployment = !pod_set.own_pods.is_empty() || pod_set.target().is_some_and(|aim| aim.pool().is_none());
        let summary = Summary {
            ready,
            serving,
            pending: target.map(|target| target.revision).filter(|wanted| Some(*wanted) != serving),
            content_hash: target.and_then(|target| Some(target.load.as_ref()?.code.sha256().to_owned())),
            failed: target.and_then(|target| Some((target.revision, pod_set.total_failure(target)?.clone()))),
            has_loaded: pod_set.newest_has_loaded(),
            fallback: pod_set.fallen_back_on.clone(),
            unrecorded: pod_set.unrecorded.clone(),
            pods,
            least: scale.least,
            replicas: if in_deployment { self.replicas(pod_set, &scale) } else { Replicas::default() },
        };
        if pod_set.summary.as_ref() != Some(&summary) {
            self.effects.push(version.clone().map_or_else(|| Effect::Function(key.clone()), Effect::Version));
            pod_set.summary = Some(summary);
        }
    }

    fn why_not_ready(&self, pod_set: &PodSet, target: &Target) -> Option<Verdict> {
        if let Some(failure) = pod_set.total_failure(target) {
            return Some(failure.verdict());
        }
        if pod_set.loaded(Some(target.revision)) > 0 {
            return None;
        }
        if let Some(obstacle) = pod_set.revisions.obstacle(target.revision).or_else(|| self.pool_obstacle(target)) {
            return Some(obstacle.verdict());
        }
        let is_slow = pod_set.has_slow_load(target, self.now);
        is_slow
            .then(|| Verdict::no(InProgress::Loading, "the code is slow to load; it has until SpecializationTimeout"))
    }

    pub(super) fn pool_obstacle(&self, target: &Target) -> Option<&Obstacle> {
        self.pools.get(target.pool()?)?.obstacle.as_ref()
    }

    fn replicas(&self, pod_set: &PodSet, scale: &Scale) -> Replicas {
        let idle = pod_set.last_used.is_none_or(|used| scale.is_idle_after(self.now - used));
        let for_calls = match pod_set.burst {
            _ if idle => 0,
            Some((pods, until)) if self.now < until => pods.min(scale.most),
            _ => 1,
        };
        // A Deployment that had scaled to zero would make only pods of the new revision.
        Replicas { floor: scale.least.max(pod_set.pods_kept_for_rollout()).max(for_calls), idle }
    }
}

impl PodSet {
    /// For a revision that has no loaded pod.
    pub(super) fn has_slow_load(&self, target: &Target, now: Instant) -> bool {
        let is_slow = |instance: &Instance| instance.revision == target.revision && now - instance.since >= SLOW_LOAD;
        self.instances.iter().any(is_slow)
    }

    /// Why the last load failed, if no pod served the revision at the time.
    pub(super) fn total_failure(&self, target: &Target) -> Option<&Obstacle> {
        self.revisions.load_failure(target.revision).filter(|failure| failure.left_no_pod).map(|failure| &failure.cause)
    }
}
