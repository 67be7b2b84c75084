//! TimeTriggers: ticks, delivered one at a time and in order.

#[cfg(test)]
mod tests;

use std::{collections::VecDeque, time::Duration};

use fissile_crds::{FunctionReference, TimeTrigger, TriggerStatus, Verdict, conditions, schedule::Schedule};
use fissile_delivery::Call;
use jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::{
    checkpoint::Checkpoint,
    deliverer::Deliverer,
    trigger::{Job, Trigger},
};
use fissile_delivery::cloud_event::{self, Event};

/// Older ticks than these are counted, and not made up.
const LONGEST_BACKLOG: usize = 100;
/// How long before a tick its function is loaded: in time for a pod to start, and again in case its
/// idle timeout is shorter than that.
const PRELOAD_LEADS: [Duration; 2] = [Duration::from_secs(10), Duration::from_secs(2)];
/// Sleeping follows the monotonic clock, so the wall clock is read again this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// What all ticks of a trigger have in common.
struct Template {
    uid: String,
    source: String,
    call: Call,
}

impl Template {
    fn new(trigger: &TimeTrigger) -> Result<Self, http::method::InvalidMethod> {
        let mut call = Call::new(trigger.method().to_uppercase().parse()?, crate::callee(trigger), &trigger.subpath());
        cloud_event::set(&mut call.headers, "x-fission-timer-name", trigger.name_any());
        Ok(Self { uid: trigger.uid().unwrap_or_default(), source: crate::event_source(trigger), call })
    }

    fn tick(&self, time: Timestamp) -> Event {
        let id = format!("{}:{time}", self.uid);
        Event::new(&self.source, "io.fission.timer.tick", id, Some(time), self.call.clone())
    }
}

impl Trigger for TimeTrigger {
    const CONTROLLER: &str = "timetrigger";
    const CONDITION: &str = conditions::SCHEDULED;

    fn function(&self) -> &FunctionReference {
        &self.spec.functionref
    }

    fn status(&self) -> Option<&TriggerStatus> {
        self.status.as_ref()
    }

    fn notification_retries(&self) -> Option<i32> {
        self.spec.max_retries
    }

    async fn run(&self, job: &Job) -> Result<(), Verdict> {
        let after = Checkpoint::resume(self, &job.checkpoint, &self.spec.cron, job.installed_at, Timestamp::now()).time;
        let timer = Timer::new(self)?;
        give_up_former_schedule(self, &job.checkpoint, after, &job.deliverer);
        timer.run(after, Timestamp::now, &job.deliverer, &job.stop).await;
        Ok(())
    }
}

/// Counts the ticks that were waiting when `cron` was edited.
fn give_up_former_schedule(trigger: &TimeTrigger, saved: &str, now: Timestamp, deliverer: &Deliverer) {
    let Some(former) = Checkpoint::parse(saved).filter(|saved| saved.scope != trigger.spec.cron) else { return };
    let Ok(schedule) = Schedule::parse(former.scope) else { return };
    let schedule = schedule.counting_from(crate::created(trigger));
    // Any beyond the backlog were counted as it overflowed.
    let waiting = schedule.ticks_after(former.time).take_while(|tick| *tick <= now).take(LONGEST_BACKLOG + 1).count();
    if waiting > 0 {
        deliverer.progress.dropped(waiting as u64, format!("the ticks after {} (spec.cron was edited)", former.time));
    }
}

struct Timer {
    template: Template,
    cron: String,
    schedule: Schedule,
}

/// The ticks that are due. The first stays here while it is being delivered.
#[derive(Default)]
struct Backlog {
    ticks: Mutex<VecDeque<Timestamp>>,
    grew: Notify,
}

impl Timer {
    fn new(trigger: &TimeTrigger) -> Result<Self, Verdict> {
        let schedule = Schedule::parse(&trigger.spec.cron)
            .map_err(|error| Verdict::no("InvalidCron", format!("spec.cron: {error}")))?
            .counting_from(crate::created(trigger));
        let template =
            Template::new(trigger).map_err(|error| Verdict::no("InvalidSpec", format!("spec.method: {error}")))?;
        Ok(Self { template, cron: trigger.spec.cron.clone(), schedule })
    }

    /// Delivers every tick later than `after`, until `stop`.
    async fn run(
        &self,
        after: Timestamp,
        now: impl Fn() -> Timestamp,
        deliverer: &Deliverer,
        stop: &CancellationToken,
    ) {
        let backlog = Backlog::default();
        self.save(after, deliverer);
        deliverer.progress.set_backlog(0);
        tokio::join!(
            stop.run_until_cancelled(self.collect(after, &now, &backlog, deliverer)),
            self.deliver(&backlog, deliverer, stop),
        );
    }

    /// Moves ticks into the backlog as they fall due.
    async fn collect(
        &self,
        mut after: Timestamp,
        now: &impl Fn() -> Timestamp,
        backlog: &Backlog,
        deliverer: &Deliverer,
    ) {
        let progress = &deliverer.progress;
        loop {
            let (due, mut skipped) = self.due(after, now()).await;
            after = due.back().copied().unwrap_or(after);
            {
                let mut ticks = backlog.ticks.lock();
                let running = usize::from(!ticks.is_empty());
                ticks.extend(due);
                let surplus = ticks.len().saturating_sub(LONGEST_BACKLOG + running);
                ticks.drain(running..running + surplus).for_each(|tick| skipped.add(tick));
                progress.set_backlog(ticks.len() as u64);
            }
            backlog.grew.notify_one();
            if let Some((first, last)) = skipped.span {
                let cause = format!("over {LONGEST_BACKLOG} ticks were waiting");
                progress.dropped(skipped.count, format!("the ticks from {first} to {last} ({cause})"));
            }

            let next = self.schedule.next_after(after);
            progress.update(|report| report.next_tick = next);
            progress.set_source(Some(match next {
                Some(_) => Verdict::yes("CronRegistered", "the function is called on schedule"),
                None => Verdict::no("NeverRuns", "spec.cron: no date matches, as with 30 February"),
            }));
            let Some(next) = next else { return };
            self.preload(next, now, backlog, deliverer).await;
            sleep_until(next, now).await;
        }
    }

    /// The latest ticks up to `now`, and a tally of those before them.
    async fn due(&self, after: Timestamp, now: Timestamp) -> (VecDeque<Timestamp>, Skipped) {
        let (mut due, mut skipped) = (VecDeque::new(), Skipped::default());
        for tick in self.schedule.ticks_after(after).take_while(|tick| *tick <= now) {
            if due.len() == LONGEST_BACKLOG {
                due.pop_front().into_iter().for_each(|oldest| skipped.add(oldest));
                // A long outage of a fast timer leaves millions to count.
                tokio::task::coop::consume_budget().await;
            }
            due.push_back(tick);
        }
        (due, skipped)
    }

    /// Returns by `tick` at the latest. While a tick is being delivered the function needs no loading.
    async fn preload(&self, tick: Timestamp, now: &impl Fn() -> Timestamp, backlog: &Backlog, deliverer: &Deliverer) {
        for lead in PRELOAD_LEADS {
            let Ok(time) = tick.checked_sub(lead) else { continue };
            sleep_until(time, now).await;
            if backlog.ticks.lock().is_empty() {
                tokio::select! {
                    biased;
                    () = sleep_until(tick, now) => {}
                    () = deliverer.preload(self.template.call.clone()) => {}
                }
            }
        }
    }

    async fn deliver(&self, backlog: &Backlog, deliverer: &Deliverer, stop: &CancellationToken) {
        while !stop.is_cancelled() {
            let first = backlog.ticks.lock().front().copied();
            match first {
                None => drop(stop.run_until_cancelled(backlog.grew.notified()).await),
                Some(tick) if deliverer.notify(&self.template.tick(tick), stop).await => {
                    let mut ticks = backlog.ticks.lock();
                    ticks.pop_front();
                    deliverer.progress.set_backlog(ticks.len() as u64);
                    self.save(tick, deliverer);
                }
                Some(_) => return,
            }
        }
    }

    fn save(&self, time: Timestamp, deliverer: &Deliverer) {
        let checkpoint = Checkpoint { time, scope: &self.cron }.to_string();
        deliverer.progress.update(|report| report.checkpoint = Some(checkpoint));
    }
}

/// Ticks that did not fit in the backlog.
#[derive(Default)]
struct Skipped {
    count: u64,
    span: Option<(Timestamp, Timestamp)>,
}

impl Skipped {
    fn add(&mut self, tick: Timestamp) {
        self.count += 1;
        self.span = Some(self.span.map_or((tick, tick), |(first, last)| (first.min(tick), last.max(tick))));
    }
}

async fn sleep_until(time: Timestamp, now: &impl Fn() -> Timestamp) {
    while let Some(left) = Duration::try_from(time.duration_since(now())).ok().filter(|left| !left.is_zero()) {
        tokio::time::sleep(left.min(LONGEST_SLEEP)).await;
    }
}
