//! The time limits of one call, and whose fault it is when one is reached.

use std::time::Duration;

use tokio::time::Instant;

use super::Fault;

#[derive(Clone, Copy, Debug)]
pub enum TimeLimit {
    /// For the whole call, its answer's body included.
    Call(Duration),
    Stream {
        idle: Duration,
        max: Option<Duration>,
    },
}

#[derive(Clone, Copy)]
pub struct Clock {
    pub limit: TimeLimit,
    /// The longest pause in the caller's body.
    stall: Duration,
    began: Instant,
    /// When a byte last came from either side.
    pub moved_at: Instant,
    /// Since when all that the caller sent has been passed on, while more is due.
    pub(super) starved_since: Option<Instant>,
    pub(super) has_head: bool,
}

impl Clock {
    pub fn new(limit: TimeLimit, stall: Duration, now: Instant) -> Self {
        Self { limit, stall, began: now, moved_at: now, starved_since: None, has_head: false }
    }

    /// The limit that is reached first, unless bytes move.
    pub fn next(&self) -> (Instant, Fault) {
        let own = match self.limit {
            TimeLimit::Call(limit) => (self.began + limit, Fault::FunctionTimeout),
            TimeLimit::Stream { idle, max: Some(max) } if self.began + max <= self.moved_at + idle => {
                (self.began + max, Fault::StreamMaxDuration)
            }
            TimeLimit::Stream { idle, .. } => (self.moved_at + idle, Fault::StreamIdle),
        };
        match self.starved_since {
            Some(since) if !self.is_open_stream() => (own.0.min(since + self.stall), Fault::CallerStalled),
            _ => own,
        }
    }

    /// Whether a timeout now means that the runtime hangs. A slow caller, or an answer that is
    /// merely long, must not cost the function a pod.
    pub(super) fn blames_runtime(&self, now: Instant) -> bool {
        let limit = match self.limit {
            TimeLimit::Call(limit) => limit,
            TimeLimit::Stream { idle, max } => idle.min(max.unwrap_or(idle)),
        };
        self.starved_since.is_none() && !self.is_open_stream() && now.duration_since(self.moved_at) >= limit / 2
    }

    /// Once a stream has begun, either side may be silent for as long as the other is not.
    fn is_open_stream(&self) -> bool {
        self.has_head && matches!(self.limit, TimeLimit::Stream { .. })
    }
}
