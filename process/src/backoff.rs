//! Pauses between attempts, which grow with each failure.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// After this many failures, every schedule has reached its longest pause.
const MOST_STEPS: u32 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    schedule: ExponentialBuilder,
    failures: u32,
}

impl Backoff {
    /// Pauses that double from `first` to `longest`.
    pub const fn new(first: Duration, longest: Duration) -> Self {
        let schedule = ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest).without_max_times();
        Self { schedule, failures: 0 }
    }

    pub const fn with_factor(self, factor: f32) -> Self {
        Self { schedule: self.schedule.with_factor(factor), ..self }
    }

    /// The exact pause after so many failures in a row, for planners that keep the count themselves.
    pub fn after(&self, failures: u32) -> Duration {
        let step = failures.clamp(1, MOST_STEPS) - 1;
        let pause = self.schedule.build().nth(step as usize).unwrap_or_default();
        // The library multiplies in floating point.
        Duration::from_millis((pause.as_secs_f64() * 1000.0).round() as u64)
    }

    /// [`Self::after`], give or take a tenth. That keeps those who failed together from returning together.
    pub fn jittered(&self, failures: u32) -> Duration {
        self.after(failures).mul_f64(0.9 + fastrand::f64() / 5.0)
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }

    /// Counts a failure, and sleeps.
    pub async fn wait(&mut self) {
        self.failures = self.failures.saturating_add(1);
        tokio::time::sleep(self.jittered(self.failures)).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_exactly_and_stop_at_the_longest() {
        let backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(2)).with_factor(3.0);
        let pauses = [0, 1, 2, 3, 4, u32::MAX].map(|failures| backoff.after(failures).as_millis());
        assert_eq!(pauses, [100, 100, 300, 900, 2000, 2000]);
    }
}
