//! Decides when a [spare](crate::spare) is started, kept and used.

use fissile_crds::{Origin, Validate};
use k8s_openapi::jiff::Timestamp;

use super::Planner;
use crate::{
    job::{Job, JobKind, Recipe, spare_name},
    progress::JobPod,
    spare::{LONGEST_WAIT, Spare},
};

impl<'a> Planner<'a, '_> {
    /// A spare that can take `job`, or that was given it by a pass which could not write the status.
    pub(super) fn spare_for(&self, job: &Job<'_>) -> Option<&'a JobPod> {
        let is_usable = |pod: &&JobPod| pod.spare.is_some() && pod.is_alive() && self.can_do(pod, job);
        self.seen.pods.iter().map(AsRef::as_ref).find(is_usable)
    }

    pub(super) fn can_do(&self, pod: &JobPod, job: &Job<'_>) -> bool {
        match (&pod.spare, job) {
            (None, _) => true,
            (Some(Spare::Waiting { .. }), Job::Build { recipe, .. }) => self.waits_until(pod, recipe).is_some(),
            (Some(Spare::Assigned { recipe: its_recipe, source: its_source, .. }), Job::Build { source, recipe }) => {
                its_source == source && *its_recipe == recipe.fingerprint(self.settings)
            }
            (Some(_), Job::Download { .. } | Job::Pull { .. }) => false,
        }
    }

    /// Asks for a spare if a build has just ended. Gives the one that should go on waiting.
    ///
    /// Only the end of a build starts one, so a spare that fails or is deleted is not replaced.
    pub(super) fn plan_spare(&mut self) -> Option<&'a JobPod> {
        let recipe = self.next_recipe()?;
        let mut pods = self.seen.pods.iter().map(AsRef::as_ref);
        if let Some((pod, until)) = pods.find_map(|pod| Some((pod, self.waits_until(pod, &recipe)?))) {
            let left = self.seen.now.duration_until(until).unsigned_abs();
            self.plan.wake = Some(self.plan.wake.map_or(left, |wake| wake.min(left)));
            return Some(pod);
        }
        let status = &self.plan.status;
        let is_retried = status.job.as_ref().is_some_and(|job| !job.pod.is_empty());
        if !is_retried && self.plan.ended.as_ref().is_some_and(|ended| ended.pod.kind == JobKind::Build) {
            self.plan.spare = Some((spare_name(self.seen.package, status.attempts), recipe));
        }
        None
    }

    /// How the next source will be built. Without a cache that takes long, and a spare would save little of it.
    fn next_recipe(&self) -> Option<Recipe<'a>> {
        let package = self.seen.package;
        let recipe = Recipe::of(package, self.seen.environment?, &self.plan.status);
        let is_cached = recipe.cache.is_some() && matches!(package.origin(), Some(Origin::Source(_)));
        (is_cached && package.validate().is_empty() && self.builder().is_ok()).then_some(recipe)
    }

    /// `None` unless `pod` is a spare that is still of use for `recipe`.
    fn waits_until(&self, pod: &JobPod, recipe: &Recipe<'_>) -> Option<Timestamp> {
        let Some(Spare::Waiting { recipe: its_recipe, .. }) = &pod.spare else { return None };
        let until = pod.created.checked_add(LONGEST_WAIT).ok()?;
        (pod.is_alive() && self.seen.now < until && *its_recipe == recipe.fingerprint(self.settings)).then_some(until)
    }
}
