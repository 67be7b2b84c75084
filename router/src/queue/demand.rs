//! When to tell the allocator that calls wait, and what to tell it.

use std::time::Duration;

use fissile_wire::link::DEMAND_INTERVAL;
use tokio::time::Instant;

/// The weight of the past in the mean call time, against one for the latest call.
const MEMORY: u32 = 7;

/// The figures of a [`Demand`](fissile_wire::link::Demand).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    pub waiting: u32,
    pub call_time: Duration,
    pub completed: u32,
}

#[derive(Default)]
pub(super) struct Reporter {
    mean: Option<Duration>,
    completed: u32,
    last_start: Option<Instant>,
    /// The latest report, until one of no waiting calls has followed it.
    standing: Option<Sent>,
}

#[derive(Clone, Copy)]
struct Sent {
    at: Instant,
    waiting: usize,
    served: bool,
}

impl Reporter {
    pub fn started(&mut self, now: Instant) {
        self.last_start = Some(now);
    }

    pub fn completed(&mut self, after: Duration) {
        self.completed = self.completed.saturating_add(1);
        self.mean = Some(self.mean.map_or(after, |mean| (mean * MEMORY + after) / (MEMORY + 1)));
    }

    pub fn time_for(&self, calls: usize) -> Duration {
        self.mean.unwrap_or_default().saturating_mul(calls.try_into().unwrap_or(u32::MAX))
    }

    pub fn due(&self, oldest: Instant) -> Instant {
        self.standing.map_or(oldest, |sent| sent.at) + DEMAND_INTERVAL
    }

    /// `backlog` is the number of waiting calls, and when the oldest came.
    pub fn report(
        &mut self,
        backlog: Option<(usize, Instant)>,
        served_since: Option<Instant>,
        once: bool,
        now: Instant,
    ) -> Option<Report> {
        let Some((waiting, oldest)) = backlog else {
            return self.standing.take().map(|_| self.figures(0, Duration::ZERO));
        };
        let served = served_since.is_some();
        let lacks_pod = !served && self.standing.is_none_or(|sent| sent.served);
        let lacks_own_pod = once && self.standing.is_none_or(|sent| sent.waiting != waiting);
        if !lacks_pod && !lacks_own_pod && now < self.due(oldest) {
            return None;
        }
        self.standing = Some(Sent { at: now, waiting, served });
        let stalled_since = served_since.map_or(now, |since| since.max(oldest).max(self.last_start.unwrap_or(oldest)));
        Some(self.figures(waiting, now.duration_since(stalled_since)))
    }

    fn figures(&mut self, waiting: usize, stalled: Duration) -> Report {
        Report {
            waiting: waiting.try_into().unwrap_or(u32::MAX),
            call_time: self.mean.unwrap_or_default().max(stalled),
            completed: std::mem::take(&mut self.completed),
        }
    }
}
