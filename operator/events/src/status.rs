//! A trigger's status, as a pure function of what was observed.

use std::time::Duration;

use fissile_crds::{TriggerStatus, Verdict, conditions};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::{progress::Report, trigger::Trigger};

/// A former leader that still has calls running keeps its trigger this much longer, again and again.
const DRAIN_LEASE: Duration = Duration::from_secs(20);
pub const DRAIN_RENEWAL: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Observed {
    /// Why the trigger cannot run as it is written.
    pub refusal: Option<Verdict>,
    /// Set while its function does not exist.
    pub missing: Option<Verdict>,
    /// Whether `report` comes from a task that runs the present spec.
    pub is_current: bool,
    /// Whether this replica has lost the lead, and its calls have yet to end.
    pub is_draining: bool,
    pub report: Report,
}

pub fn plan<K: Trigger>(trigger: &K, observed: &Observed, now: Timestamp) -> TriggerStatus {
    let Observed { refusal, missing, is_current, is_draining, report } = observed;
    let (mut status, generation) = (trigger.status().cloned().unwrap_or_default(), trigger.meta().generation);

    // Until the source has been tried, the conditions stay those of the generation before.
    if let Some(source) = refusal.as_ref().or(report.source.as_ref().filter(|_| *is_current)) {
        let ready = if source.holds { missing.as_ref().or(report.obstacle.as_ref()).unwrap_or(source) } else { source };
        conditions::set(&mut status.conditions, conditions::READY, ready, generation, now);
        conditions::set(&mut status.conditions, K::CONDITION, source, generation, now);
        conditions::set_unsupported(&mut status.conditions, &trigger.unsupported(), generation, now);
        status.observed_generation = generation.unwrap_or_default();
        status.next_tick = report.next_tick.filter(|_| refusal.is_none()).and_then(time);
    }
    if let Some((when, result)) = &report.last_delivery {
        (status.last_delivery, status.last_result) = (time(*when), result.clone());
    }
    status.checkpoint = report.checkpoint.clone().unwrap_or(status.checkpoint);
    status.backlog = report.backlog.or(status.backlog);
    let still_good = status.draining_until.take().filter(|until| until.0 > now + DRAIN_LEASE / 2);
    status.draining_until = is_draining.then(|| still_good.unwrap_or(conditions::time(now + DRAIN_LEASE)));
    status
}

/// How long a new leader has to leave a trigger to the former one.
pub fn draining_for(status: &TriggerStatus, now: Timestamp) -> Option<Duration> {
    let left = Duration::try_from(status.draining_until.as_ref()?.0.duration_since(now)).ok();
    // Twice the lease allows for clocks that differ. A later time was not written by a leader.
    left.filter(|left| !left.is_zero() && *left <= 2 * DRAIN_LEASE)
}

/// Whether a change is worth a write before the usual interval is over.
pub fn is_urgent(old: Option<&TriggerStatus>, new: &TriggerStatus) -> bool {
    fn gist(status: &TriggerStatus) -> impl Iterator<Item = (&str, &str, Option<i64>)> {
        status.conditions.iter().map(|condition| (&*condition.type_, &*condition.reason, condition.observed_generation))
    }
    old.is_none_or(|old| !gist(old).eq(gist(new)))
}

fn time(instant: jiff::Timestamp) -> Option<Time> {
    Timestamp::from_second(instant.as_second()).ok().map(Time)
}

#[cfg(test)]
mod tests {
    use fissile_crds::TimeTrigger;
    use serde_json::json;

    use super::*;
    use crate::testing::{at, trigger};

    fn running() -> Observed {
        let report = Report {
            source: Some(Verdict::yes("CronRegistered", "")),
            last_delivery: Some((at(5), "Delivered".into())),
            next_tick: Some(at(60)),
            ..Report::default()
        };
        Observed { is_current: true, report, ..Observed::default() }
    }

    fn after(observed: &Observed) -> TimeTrigger {
        let mut timer: TimeTrigger = trigger(json!({"cron": "@every 1m"}));
        timer.status = Some(plan(&timer, observed, Timestamp::UNIX_EPOCH));
        timer
    }

    fn reason(status: &TriggerStatus) -> &str {
        &conditions::find(&status.conditions, conditions::READY).unwrap().reason
    }

    #[test]
    fn a_second_pass_writes_nothing_and_a_new_leader_keeps_what_the_old_one_wrote() {
        let timer = after(&running());
        assert_eq!(Some(plan(&timer, &running(), Timestamp::now())), timer.status);
        let just_started = Observed { is_current: true, ..Observed::default() };
        assert_eq!(Some(plan(&timer, &just_started, Timestamp::now())), timer.status);
    }

    #[test]
    fn an_edit_is_not_called_ready_on_the_word_of_the_old_task() {
        let mut timer = after(&running());
        timer.metadata.generation = Some(2);
        assert_eq!(plan(&timer, &Observed { is_current: false, ..running() }, Timestamp::now()).observed_generation, 1);
        assert_eq!(plan(&timer, &running(), Timestamp::now()).observed_generation, 2);
    }

    #[test]
    fn a_new_leader_waits_while_the_former_one_drains_but_not_for_ever() {
        let draining = Observed { is_current: false, is_draining: true, ..running() };
        let (timer, later) = (after(&draining), |seconds| Timestamp::from_second(seconds).unwrap());
        let status = plan(&timer, &draining, later(5));
        assert_eq!(draining_for(&status, later(5)), Some(Duration::from_secs(15)));
        assert_eq!(draining_for(&status, later(20)), None);
        assert_eq!(draining_for(&status, later(-3600)), None);
        assert_eq!(draining_for(&plan(&timer, &draining, later(10)), later(20)), Some(Duration::from_secs(10)));
        assert_eq!(plan(&timer, &Observed::default(), later(6)).draining_until, None);
    }

    #[test]
    fn a_change_of_readiness_is_urgent_and_a_delivery_is_not() {
        let timer = after(&running());
        let mut observed = running();
        observed.report.last_delivery = Some((at(65), "Failed".into()));
        assert!(!is_urgent(timer.status.as_ref(), &plan(&timer, &observed, Timestamp::now())));

        observed.missing = Some(Verdict::no("FunctionNotFound", ""));
        let status = plan(&timer, &observed, Timestamp::now());
        assert!(is_urgent(timer.status.as_ref(), &status));
        assert_eq!(reason(&status), "FunctionNotFound");

        observed.refusal = Some(Verdict::no("InvalidSpec", ""));
        let status = plan(&timer, &observed, Timestamp::now());
        assert_eq!((reason(&status), &status.next_tick), ("InvalidSpec", &None));
    }
}
