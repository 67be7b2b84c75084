//! What a running trigger has to say about itself, held in memory until status is next written.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use fissile_crds::Verdict;
use fissile_delivery::Observer;
use http::StatusCode;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::metrics::Meters;
use fissile_delivery::FailedAttempt;
use fissile_delivery::cloud_event::Event;

/// How many lost events one Kubernetes Event names.
const NAMED_DROPS: usize = 5;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// Whether events can be read. Absent until the source has been tried.
    pub source: Option<Verdict>,
    /// Why an event is held: it failed with no errorTopic, or its answer, dead letter or index was refused.
    pub obstacle: Option<Verdict>,
    /// When the function was last called, and how that ended.
    pub last_delivery: Option<(Timestamp, String)>,
    pub next_tick: Option<Timestamp>,
    pub checkpoint: Option<String>,
    pub backlog: Option<u64>,
}

/// Events that were given up since the last were announced.
#[derive(Debug, Default, PartialEq)]
pub struct Drops {
    pub count: u64,
    pub named: Vec<String>,
}

pub struct Progress {
    report: Mutex<Report>,
    drops: Mutex<Drops>,
    /// Asks the controller for a pass.
    wake: Box<dyn Fn() + Send + Sync>,
    /// A pass is coming, so routine changes need not ask for one.
    pass_is_due: AtomicBool,
    pub meters: Meters,
    /// Rings when the function has a new revision, which may succeed where the last one failed.
    pub function_changed: Notify,
}

impl Progress {
    pub fn new(meters: Meters, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (report, drops, pass_is_due) = Default::default();
        Self { report, drops, wake: Box::new(wake), pass_is_due, meters, function_changed: Notify::new() }
    }

    /// The next change asks for a pass, unless the caller goes on to `expect_pass`.
    pub fn report(&self) -> Report {
        self.pass_is_due.store(false, SeqCst);
        self.report.lock().clone()
    }

    pub fn expect_pass(&self) {
        self.pass_is_due.store(true, SeqCst);
    }

    pub fn has_drops(&self) -> bool {
        self.drops.lock().count > 0
    }

    pub fn take_drops(&self) -> Drops {
        std::mem::take(&mut self.drops.lock())
    }

    fn changed(&self) {
        if !self.pass_is_due.swap(true, SeqCst) {
            (self.wake)();
        }
    }

    pub fn update(&self, change: impl FnOnce(&mut Report)) {
        change(&mut self.report.lock());
        self.changed();
    }

    pub fn set_source(&self, verdict: Option<Verdict>) {
        self.set_verdict(|report| &mut report.source, verdict);
    }

    pub fn set_obstacle(&self, verdict: Option<Verdict>) {
        self.set_verdict(|report| &mut report.obstacle, verdict);
    }

    fn set_verdict(&self, field: impl FnOnce(&mut Report) -> &mut Option<Verdict>, new: Option<Verdict>) {
        let mut report = self.report.lock();
        let old = field(&mut report);
        if *old != new {
            *old = new;
            (self.wake)();
        }
    }

    pub fn set_backlog(&self, events: u64) {
        self.meters.backlog.set(events.cast_signed());
        if events == 0 {
            self.meters.lag.set(0.0);
        }
        if self.report.lock().backlog.replace(events) != Some(events) {
            self.changed();
        }
    }

    fn attempted(&self, result: String) {
        self.update(|report| report.last_delivery = Some((Timestamp::now(), result)));
    }

    pub fn dropped(&self, count: u64, which: String) {
        tracing::warn!(count, which, "gave up on events");
        self.meters.drops.inc_by(count);
        let mut drops = self.drops.lock();
        drops.count += count;
        if drops.named.len() < NAMED_DROPS {
            drops.named.push(which);
        }
        self.changed();
    }
}

impl Observer for Progress {
    fn starting(&self, event: &Event) {
        if let Some(time) = event.time {
            self.meters.lag.set(Timestamp::now().duration_since(time).as_secs_f64().max(0.0));
        }
    }

    fn delivered(&self, status: StatusCode) {
        self.meters.deliveries.inc();
        self.attempted(format!("Delivered: the function answered {}", status.as_u16()));
    }

    fn failed(&self, failure: &FailedAttempt, retrying: bool) {
        self.meters.retries.inc_by(retrying.into());
        self.attempted(format!("{}: {}", if retrying { "Retrying" } else { "Failed" }, failure.cause));
    }

    /// However long that lasts, it is one write.
    fn waiting(&self, cause: &str) {
        self.meters.retries.inc();
        let result = format!("Waiting: {cause}");
        if self.report.lock().last_delivery.as_ref().is_none_or(|(_, last)| *last != result) {
            self.attempted(result);
        }
    }
}
