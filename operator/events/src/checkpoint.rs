//! The moment from which a trigger's events count, kept in `status.checkpoint`.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

use crate::trigger::Trigger;

/// Triggers are often applied together with Fissile, some time before its operator first runs.
const INSTALL_TIME: SignedDuration = SignedDuration::from_mins(15);

/// Whether something else, such as Fission, ran a trigger before Fissile was installed.
pub fn is_inherited(trigger: &impl Trigger, installed_at: Timestamp) -> bool {
    installed_at.duration_since(crate::created(trigger)) > INSTALL_TIME
}

pub struct Checkpoint<'a> {
    pub time: Timestamp,
    /// The schedule or topic that the time belongs to. After an edit of that, the past is not made up.
    pub scope: &'a str,
}

impl fmt::Display for Checkpoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.time, self.scope)
    }
}

impl<'a> Checkpoint<'a> {
    pub fn parse(saved: &'a str) -> Option<Self> {
        let (time, scope) = saved.split_once(' ')?;
        Some(Self { time: time.parse().ok()?, scope })
    }

    /// The saved checkpoint if it has this scope; or else the creation of a trigger that has never run; or else now.
    pub fn resume(
        trigger: &impl Trigger,
        saved: &str,
        scope: &'a str,
        installed_at: Timestamp,
        now: Timestamp,
    ) -> Self {
        let created = crate::created(trigger);
        let was_never_seen = saved.is_empty() && trigger.status().is_none_or(|status| status.observed_generation == 0);
        let saved = Checkpoint::parse(saved).filter(|saved| saved.scope == scope);
        let is_new = (trigger.meta().generation == Some(1) || was_never_seen) && !is_inherited(trigger, installed_at);
        // A creation time is cut to the second. Its end is the latest moment that it can stand for.
        let creation = created.checked_add(SignedDuration::from_millis(999)).unwrap_or(created);
        let time = saved.map(|saved| saved.time.max(created));
        Self { time: time.unwrap_or(if is_new { creation.min(now) } else { now }), scope }
    }
}

#[cfg(test)]
mod tests {
    use fissile_crds::{TimeTrigger, TriggerStatus};

    use super::*;
    use crate::testing::{at, trigger};

    fn resume_since(installed_at: i64, generation: i64, saved: &str, now: i64) -> i64 {
        let mut timer: TimeTrigger = trigger(serde_json::json!({}));
        timer.metadata.generation = Some(generation);
        timer.status = (!saved.is_empty()).then(|| TriggerStatus { observed_generation: 1, ..Default::default() });
        Checkpoint::resume(&timer, saved, "@every 1s", at(installed_at), at(now)).time.as_second() - at(0).as_second()
    }

    fn resume(generation: i64, saved: &str, now: i64) -> i64 {
        resume_since(-1000, generation, saved, now)
    }

    #[test]
    fn a_checkpoint_counts_only_for_the_schedule_that_wrote_it() {
        let saved = |scope| Checkpoint { time: at(50), scope }.to_string();
        assert_eq!(resume(2, &saved("@every 1s"), 9000), 50);
        assert_eq!(resume(2, &saved("@daily"), 9000), 9000);
        assert_eq!(resume(2, "yesterday @every 1s", 9000), 9000);
        assert_eq!(resume(2, "1970-01-01T00:00:00Z @every 1s", 9000), 0);
    }

    #[test]
    fn a_timer_resumes_from_the_checkpoint_of_a_takeover() {
        let timer = trigger(serde_json::json!({"cron": "@every 1s"}));
        assert_eq!(resume_since(8000, 1, &fissile_crds::takeover::timer_checkpoint(&timer, at(8500)), 9000), 8500);
    }

    #[test]
    fn a_new_trigger_starts_at_its_creation_however_late_it_is_seen_and_an_inherited_one_now() {
        assert_eq!(resume(1, "", 20), 0);
        assert_eq!([resume(1, "", 9000), resume(2, "", 9000), resume_since(600, 1, "", 9000)], [0, 0, 0]);
        assert_eq!(resume_since(8000, 1, "", 9000), 9000);
    }
}
