//! Which revision of a function serves, and what is known against the newest.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fissile_process::Backoff;
use fissile_wire::{
    Revision,
    agent::{Fault, LoadFailure},
};
use tokio::time::Instant;

use crate::{
    desired::Target,
    obstacle::{Obstacle, PodReason, Retry},
};

/// A rollout waits this long for as many new pods as there are old ones, and then goes with what it has.
pub const ROLLOUT_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub struct Revisions {
    pub serving: Option<Revision>,
    /// What more pods of the serving revision are loaded from. An older revision's is lost on a restart.
    pub serving_target: Option<Arc<Target>>,
    pub rollout_since: Option<Instant>,
    /// The last revision that loaded. Until one has, it gets a single pod at a time.
    proven: Option<Revision>,
    load_failures: Vec<LoadFailures>,
    /// Why a Deployment's pods do not start.
    stuck: BTreeMap<Revision, Obstacle>,
    refusals: BTreeMap<Revision, Obstacle>,
}

/// Failed loads of one revision.
#[derive(Debug)]
pub struct LoadFailures {
    revision: Revision,
    pub cause: Obstacle,
    /// No pod served the revision at the time. Otherwise one more pod failed, and the function is still Ready.
    pub left_no_pod: bool,
    pub retry_at: Instant,
    attempts: u32,
}

impl LoadFailures {
    /// It is tried again unasked, since no change of the user's will end it.
    pub fn is_transient(&self) -> bool {
        self.cause.reason.retry() == Retry::Soon
    }
}

impl Revisions {
    /// Decides which revision serves, given the revision of each loaded pod.
    pub fn choose(&mut self, target: Option<&Arc<Target>>, loaded: &[Revision], most: u32, now: Instant) {
        let pods = |revision| loaded.iter().filter(|other| Some(**other) == revision).count();
        let wanted = target.map(|target| target.revision);
        let (old, new) = (pods(self.serving), pods(wanted));
        let impatient = self.rollout_since.is_some_and(|since| now - since >= ROLLOUT_PATIENCE);
        let falls_back = self.serving_target.is_some()
            && self.serving != wanted
            && wanted.is_some_and(|wanted| self.load_failure(wanted).is_some());

        if new > 0 && (new >= old.min(most as usize) || impatient) {
            self.serving = wanted;
        } else if old == 0 && !falls_back {
            self.serving = loaded.last().copied().or(wanted).or(self.serving);
        }
        if self.serving == wanted {
            (self.serving_target, self.rollout_since) = (target.cloned(), None);
        }
        // With a reference gone, loaded pods serve on, but nothing that was deleted is handed out again.
        self.serving_target.take_if(|held| Some(held.revision) != self.serving || wanted.is_none());
    }

    /// Forgets what is known against revisions that neither serve nor are among `wanted`.
    pub fn keep_only(&mut self, wanted: &[Revision]) {
        let serving = self.serving;
        let matters = |revision: &Revision| wanted.contains(revision) || serving == Some(*revision);
        self.load_failures.retain(|load_failure| matters(&load_failure.revision));
        self.stuck.retain(|revision, _| matters(revision));
        self.refusals.retain(|revision, _| matters(revision));
    }

    pub fn has_loaded(&self, revision: Revision) -> bool {
        self.proven == Some(revision)
    }

    pub fn loaded(&mut self, revision: Revision) {
        self.proven = Some(revision);
        self.load_failures.retain(|load_failure| load_failure.revision != revision);
        self.stuck.remove(&revision);
    }

    pub fn failed(&mut self, revision: Revision, failure: &LoadFailure, left_no_pod: bool, now: Instant) {
        let (reason, advice) = match failure.fault {
            Fault::Code => (PodReason::LoadFailed, "the code cannot be loaded; correct it or its entry point"),
            Fault::Timeout => (PodReason::LoadTimedOut, "make the code load sooner, or raise the limit"),
            Fault::Platform => {
                (PodReason::CodeUnavailable, "the code cannot be put in place, and is being tried again")
            }
        };
        // Pods that were loading side by side fail as one attempt.
        let attempts = self.load_failure(revision).map_or(1, |last| last.attempts + u32::from(last.retry_at <= now));
        self.back_off(
            revision,
            Obstacle::new(reason, format!("{advice}: {}", failure.message)),
            left_no_pod,
            attempts,
            now,
        );
    }

    pub fn recall_failure(&mut self, revision: Revision, cause: Obstacle, now: Instant) {
        self.back_off(revision, cause, true, 1, now);
    }

    fn back_off(&mut self, revision: Revision, cause: Obstacle, left_no_pod: bool, attempts: u32, now: Instant) {
        let backoff = match cause.reason.retry() {
            Retry::Wait | Retry::Soon => Backoff::new(Duration::from_secs(2), Duration::from_secs(20)),
            Retry::Later => Backoff::new(Duration::from_secs(20), Duration::from_secs(600)).with_factor(3.0),
        };
        let retry_at = now + backoff.after(attempts);
        self.load_failures.retain(|load_failure| load_failure.revision != revision);
        self.load_failures.push(LoadFailures { revision, cause, left_no_pod, retry_at, attempts });
    }

    /// Adds what the runtime printed, for runtimes whose answer says little.
    pub fn attach_log(&mut self, revision: Revision, log: &str) {
        if let Some(load_failure) = self.load_failures.iter_mut().find(|load_failure| load_failure.revision == revision)
        {
            load_failure.cause.append_log(log);
        }
    }

    pub fn load_failure(&self, revision: Revision) -> Option<&LoadFailures> {
        self.load_failures.iter().find(|load_failure| load_failure.revision == revision)
    }

    /// How many pods of a revision may exist, given how many are loaded.
    pub fn allowance(&self, revision: Revision, loaded: u32, now: Instant) -> u32 {
        match self.load_failure(revision) {
            Some(load_failure) if now < load_failure.retry_at => 0,
            Some(_) => loaded + 1,
            None if loaded == 0 && self.proven != Some(revision) => 1,
            None => u32::MAX,
        }
    }

    pub fn set_stuck(&mut self, revision: Revision, why: &Obstacle) {
        if self.stuck.get(&revision).is_none_or(|known| why.is_news_after(known)) {
            self.stuck.insert(revision, why.clone());
        }
    }

    pub fn clear_stuck(&mut self, revision: Revision) {
        self.stuck.remove(&revision);
    }

    pub fn set_refusal(&mut self, revision: Revision, why: Option<Obstacle>) {
        self.refusals.remove(&revision);
        self.refusals.extend(why.map(|why| (revision, why)));
    }

    /// Why the revision's Deployment has no working pod.
    pub fn obstacle(&self, revision: Revision) -> Option<&Obstacle> {
        self.refusals.get(&revision).or(self.stuck.get(&revision))
    }
}
