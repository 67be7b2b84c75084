//! Pauses that double.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    next: Duration,
    longest: Duration,
}

impl Backoff {
    /// For a router, a broker or an API server that is away: its return is noticed within seconds.
    pub const OUTAGE: Self = Self::new(Duration::from_millis(100), Duration::from_secs(4));

    /// For a fault that may wait on a person, such as a missing grant or topic.
    pub const FAULT: Self = Self::new(Duration::from_millis(250), Duration::from_secs(10));

    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { next: first, longest }
    }

    /// Sleeps, unless `stop` comes first. Jitter keeps triggers that failed together from returning together.
    pub async fn pause(&mut self, stop: &CancellationToken) {
        let pause = self.next.mul_f64(0.9 + fastrand::f64() / 5.0);
        self.next = (self.next * 2).min(self.longest);
        stop.run_until_cancelled(tokio::time::sleep(pause)).await;
    }
}
