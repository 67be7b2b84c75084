//! Timers for periodic work.

use std::time::{Duration, SystemTime};

use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

/// Ticks whenever the time of day is a multiple of `period`, and skips the ticks that it has missed.
///
/// Most of an idle process's CPU time goes into waking up. Timers that tick together share one wake-up.
pub fn ticks(period: Duration) -> Interval {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let mut ticks = interval_at(Instant::now() + until_next_multiple(period, since_epoch), period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    ticks
}

fn until_next_multiple(period: Duration, time: Duration) -> Duration {
    period - Duration::from_nanos((time.as_nanos() % period.as_nanos()) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_that_start_at_different_times_meet() {
        let millis = Duration::from_millis;
        assert_eq!(until_next_multiple(millis(500), millis(1_800_000_004_730)), millis(270));
        assert_eq!(until_next_multiple(millis(1000), millis(1_800_000_004_010)), millis(990));
        assert_eq!(until_next_multiple(millis(5000), millis(1_800_000_000_000)), millis(5000));
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_is_not_made_up_for() {
        let mut ticks = ticks(Duration::from_secs(1));
        let first = ticks.tick().await;
        tokio::time::sleep(Duration::from_millis(10_500)).await;
        ticks.tick().await;
        assert_eq!(ticks.tick().await - first, Duration::from_secs(11));
    }
}
