//! Calls through weighted routes, as the routers report them.

use std::{collections::HashMap, time::Duration};

use fissile_wire::{
    PodSetId, Uid,
    link::{HEARTBEAT, RouteUsage},
};
use parking_lot::Mutex;
use tokio::time::Instant;

/// A router repeats its report of an open call with each heartbeat.
const REPORT_LIFETIME: Duration = HEARTBEAT.saturating_mul(2);

/// Totals since this replica started.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub calls: u64,
    pub errors: u64,
}

#[derive(Default)]
struct Record {
    counts: Counts,
    /// When each recent report of an open call came, and when that call began.
    open_calls: Vec<(Instant, Instant)>,
}

/// By the UID of an HTTPTrigger, and then by pod set.
#[derive(Default)]
pub struct Traffic(Mutex<HashMap<Uid, HashMap<PodSetId, Record>>>);

impl Traffic {
    pub fn add(&self, pod_set: &PodSetId, route: &RouteUsage) {
        let (mut triggers, now) = (self.0.lock(), Instant::now());
        let Record { counts, open_calls } =
            triggers.entry(route.trigger.clone()).or_default().entry(pod_set.clone()).or_default();
        counts.calls = counts.calls.saturating_add(route.calls);
        counts.errors = counts.errors.saturating_add(route.errors);
        open_calls.retain(|(reported, _)| now - *reported < REPORT_LIFETIME);
        let began = route.oldest_open_millis.and_then(|age| now.checked_sub(Duration::from_millis(age)));
        open_calls.extend(began.map(|began| (now, began)));
    }

    pub fn counts(&self, trigger: &str, pod_set: &PodSetId) -> Counts {
        self.read(trigger, pod_set, |record| Some(record.counts)).unwrap_or_default()
    }

    /// When the oldest call began that has no answer yet.
    pub fn open_since(&self, trigger: &str, pod_set: &PodSetId) -> Option<Instant> {
        self.read(trigger, pod_set, |record| {
            let current = record.open_calls.iter().filter(|(reported, _)| reported.elapsed() < REPORT_LIFETIME);
            current.map(|(_, began)| *began).min()
        })
    }

    fn read<T>(&self, trigger: &str, pod_set: &PodSetId, read: impl Fn(&Record) -> Option<T>) -> Option<T> {
        read(self.0.lock().get(trigger)?.get(pod_set)?)
    }

    pub(crate) fn forget(&self, trigger: &str) {
        self.0.lock().remove(trigger);
    }
}
