//! Hands timers, watches, queues and canaries over, and back. No event is lost, and a few may come twice.
//!
//! | | To Fissile | Back to Fission |
//! |---|---|---|
//! | Queues | Fission stops first. Messages wait in the broker | Fissile stops first |
//! | Timers | Fission stops first. Fissile makes up the ticks since | Both run for a moment, as Fission makes nothing up |
//! | Watches | Both run for a moment, or a deletion could be missed | The same |

use std::time::Duration;

use anyhow::Result;
use fissile_crds::reasons::NEVER_RUNS;
use fissile_crds::schedule::Schedule;
use fissile_crds::takeover::{kafka_checkpoint, timer_checkpoint};
use fissile_crds::{Kind, KubernetesWatchTrigger, MessageQueueTrigger, Object, QueueType, TimeTrigger, conditions};
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde_json::json;
use tokio::time::sleep;

use super::workloads::{self, Stopped};
use super::{connectors, handover};
use crate::cluster::found;
use crate::object::{Common, Conditions, verdict};
use crate::output;
use crate::takeover::fission::{CANARIES, KAFKA, KEDA, Scope, TIMER, WATCHER};
use crate::takeover::plan::option_of;
use crate::takeover::{Takeover, api, objects};

const QUEUES: [&str; 3] = [KAFKA, KEDA, CANARIES];
/// Fission commits no offset for a partition until it has handled a message of it. Reading such a partition from well
/// before the handover therefore repeats nothing, and allows for the producers' clocks.
const KAFKA_MARGIN: SignedDuration = SignedDuration::from_mins(15);
/// Fission's timer and watcher have no readiness probe. They are at work within this time of their start.
const FISSION_STARTUP: Duration = Duration::from_secs(10);
/// The longest wait for a moment at which no timer is due.
const QUIET_WAIT_SECONDS: i64 = 60;

fn is_handed_over_here(kind: Kind) -> bool {
    match kind {
        Kind::TimeTrigger | Kind::KubernetesWatchTrigger | Kind::MessageQueueTrigger | Kind::CanaryConfig => true,
        Kind::Environment
        | Kind::Package
        | Kind::Function
        | Kind::FunctionVersion
        | Kind::FunctionAlias
        | Kind::HttpTrigger => false,
    }
}

pub async fn take_queues(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    if handover::is_given(takeover, Kind::MessageQueueTrigger).await? {
        return Ok(());
    }
    workloads::stop(takeover, &QUEUES).await?;
    connectors::stop(takeover).await?;
    let stopped_at = workloads::named(takeover, &QUEUES).await?.iter().filter_map(Stopped::of).map(|it| it.at).min();
    let since = stopped_at.unwrap_or(api::now(&takeover.cluster).await?).checked_sub(KAFKA_MARGIN)?;
    let checkpoint = |trigger: &MessageQueueTrigger| {
        // Fission's own consumer names its group after the trigger's UID.
        let group = option_of(trigger, "consumerGroup").map(String::from).or(trigger.uid())?;
        (trigger.queue_type() == Some(QueueType::Kafka)).then(|| kafka_checkpoint(&trigger.spec.topic, &group, since))
    };
    reset_status(takeover, scope, checkpoint).await?;
    handover::give(takeover, &[Kind::MessageQueueTrigger, Kind::CanaryConfig]).await
}

pub async fn take_timers(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    if handover::is_given(takeover, Kind::TimeTrigger).await? {
        return Ok(());
    }
    let stopped_at = match workloads::named(takeover, &[TIMER]).await?.first() {
        Some(timer) => {
            if Stopped::of(timer).is_none() {
                wait_for_quiet(takeover, scope, SignedDuration::from_secs(5)).await?;
            }
            workloads::scale_to_zero(takeover, timer).await?.at
        }
        None => api::now(&takeover.cluster).await?,
    };
    let checkpoint = |trigger: &TimeTrigger| Some(timer_checkpoint(trigger, last_covered(trigger, stopped_at)?));
    reset_status(takeover, scope, checkpoint).await?;
    handover::give(takeover, &[Kind::TimeTrigger]).await
}

/// The moment after which a timer's ticks are Fissile's.
fn last_covered(trigger: &TimeTrigger, stopped_at: Timestamp) -> Option<Timestamp> {
    // Fission counts `@every` from its own start, so its last tick may be a whole interval ago. A tick at the very second
    // of the stop may not have been sent.
    let interval = Schedule::parse(&trigger.spec.cron).ok()?.interval();
    stopped_at.checked_sub(interval.unwrap_or(SignedDuration::from_secs(1))).ok()
}

pub async fn take_watches(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    if !handover::is_given(takeover, Kind::KubernetesWatchTrigger).await? {
        reset_status::<KubernetesWatchTrigger>(takeover, scope, |_| None).await?;
        handover::give(takeover, &[Kind::KubernetesWatchTrigger]).await?;
    }
    let idle = async || not_running::<KubernetesWatchTrigger>(takeover, scope, conditions::SUBSCRIBED).await;
    takeover.wait_for_objects("Fissile to watch", idle).await?;
    workloads::stop(takeover, &[WATCHER]).await
}

/// Drops Fission's conditions, so that any that appear are the operator's, and says where it is to begin.
async fn reset_status<K: Object>(
    takeover: &Takeover<'_>,
    scope: &Scope,
    checkpoint: impl Fn(&K) -> Option<String>,
) -> Result<()> {
    for trigger in objects::served::<K>(&takeover.cluster, scope).await? {
        // Both are removed whatever was read, because Fission may still be writing them.
        let status = json!({"conditions": null, "observedGeneration": null, "checkpoint": checkpoint(&trigger)});
        let namespace = trigger.namespace().unwrap_or_default();
        found(takeover.cluster.set_status(K::KIND, &namespace, &trigger.name_any(), status).await)?;
    }
    Ok(())
}

pub async fn wait_running(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    let idle = async || {
        let mut idle = not_running::<MessageQueueTrigger>(takeover, scope, conditions::BINDING_READY).await?;
        idle.extend(not_running::<TimeTrigger>(takeover, scope, conditions::SCHEDULED).await?);
        Ok(idle)
    };
    takeover.wait_for_objects("Fissile to run the timers and queues", idle).await
}

/// `source` is the condition that says whether events can be read. A missing function was missing under Fission too.
async fn not_running<K: Object>(takeover: &Takeover<'_>, scope: &Scope, source: &str) -> Result<Vec<String>> {
    let lack = |trigger: &K| {
        let is_seen = Common::of(&json!(trigger)).is_observed();
        let condition = trigger.current_condition(source).filter(|_| is_seen);
        let is_running = condition.is_some_and(|it| it.status == "True" || it.reason == NEVER_RUNS);
        (!is_running).then(|| format!("{}: {}", api::title(trigger), verdict(condition)))
    };
    Ok(objects::served(&takeover.cluster, scope).await?.iter().filter_map(lack).collect())
}

/// If `start` was cut short after it stopped Fission's timer, only Fissile can deliver the ticks since.
pub async fn make_up_ticks(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    if workloads::is_stopped(takeover, TIMER).await? {
        take_timers(takeover, scope).await?;
    }
    Ok(())
}

pub async fn hand_back(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    if workloads::is_stopped(takeover, TIMER).await? {
        wait_for_quiet(takeover, scope, SignedDuration::try_from(3 * FISSION_STARTUP)?).await?;
    }
    workloads::resume(takeover, &[TIMER, WATCHER]).await?;
    if handover::is_given(takeover, Kind::TimeTrigger).await? {
        sleep(FISSION_STARTUP).await;
    }
    let kinds: Vec<_> = Kind::ALL.iter().copied().filter(|kind| is_handed_over_here(*kind)).collect();
    handover::take_back(takeover, &kinds).await
}

pub async fn resume_queues(takeover: &Takeover<'_>) -> Result<()> {
    connectors::resume(takeover).await?;
    workloads::resume(takeover, &QUEUES).await
}

/// A tick that falls into a handover may come twice, so this waits for the stretch with the fewest timers due.
async fn wait_for_quiet(takeover: &Takeover<'_>, scope: &Scope, length: SignedDuration) -> Result<()> {
    let timers: Vec<TimeTrigger> = objects::served(&takeover.cluster, scope).await?;
    let schedules: Vec<_> = timers.iter().filter_map(|timer| Schedule::parse(&timer.spec.cron).ok()).collect();
    let delay = quiet_delay(&schedules, api::now(&takeover.cluster).await?, length);
    if !delay.is_zero() {
        let _spinner = output::spinner(format!("  Waiting {delay:?} for a moment at which fewer timers are due"));
        sleep(delay).await;
    }
    Ok(())
}

fn quiet_delay(schedules: &[Schedule], now: Timestamp, length: SignedDuration) -> Duration {
    // A call that has just begun would be cut off with Fission's timer.
    const RUNNING_SECONDS: i64 = 5;
    let due = |delay: &i64| {
        let begin = now + SignedDuration::from_secs(*delay);
        let is_due = |schedule: &&Schedule| {
            schedule
                .next_after(begin - SignedDuration::from_secs(RUNNING_SECONDS))
                .is_some_and(|it| it <= begin + length)
        };
        // When Fission runs `@every` is not known.
        schedules.iter().filter(|schedule| schedule.interval().is_none()).filter(is_due).count()
    };
    Duration::from_secs((0..=QUIET_WAIT_SECONDS).min_by_key(due).unwrap_or(0).unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> Timestamp {
        format!("2030-01-01T{time}Z").parse().unwrap()
    }

    #[test]
    fn a_handover_waits_until_a_tick_that_is_near_has_passed() {
        let delay = |crons: &[&str], now| {
            let schedules: Vec<_> = crons.iter().map(|cron| Schedule::parse(cron).unwrap()).collect();
            quiet_delay(&schedules, at(now), SignedDuration::from_secs(5)).as_secs()
        };
        assert_eq!(delay(&["@hourly"], "11:30:00"), 0);
        assert_eq!(delay(&["@hourly", "* * * * * *", "@every 1m"], "11:59:58"), 7);
        assert_eq!(delay(&["* * * * * *"], "11:59:58"), 0);
    }

    #[test]
    fn an_interval_is_never_stretched() {
        let covered = |cron: &str| {
            let mut timer = TimeTrigger::default();
            timer.spec.cron = cron.into();
            last_covered(&timer, at("12:00:00")).unwrap()
        };
        assert_eq!([covered("@every 10m"), covered("0 12 * * *")], [at("11:50:00"), at("11:59:59")]);
    }
}
