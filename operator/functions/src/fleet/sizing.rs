//! How many pods a function's waiting calls are worth.

use std::time::Duration;

use tokio::time::Instant;

/// Calls that will all have started within this time need no further pod, however cheap pods are.
const SHORTEST_POD_TIME: Duration = Duration::from_millis(100);
const WINDOW: Duration = Duration::from_millis(250);
const FEWEST_CALLS_IN_WINDOW: u32 = 20;
const PAUSE: Duration = Duration::from_secs(5);

/// Enough pods to work off the calls in the time that it takes to get one more: a pod that comes
/// later than that would find nothing to do. Calls wait only while every slot is taken.
pub fn pods_wanted(pods: u32, slots_per_pod: u32, waiting: u32, call_time: Duration, pod_time: Duration) -> u32 {
    let calls = pods.saturating_mul(slots_per_pod).saturating_add(waiting);
    let slots = (f64::from(calls) * call_time.div_duration_f64(pod_time.max(SHORTEST_POD_TIME))).ceil() as u32;
    slots.min(calls).div_ceil(slots_per_pod.max(1)).max(1)
}

/// Notices when more pods no longer raise throughput. On a saturated node calls get slower with
/// every pod, which [`pods_wanted`] alone would answer with yet more pods.
#[derive(Debug, Default)]
pub struct Plateau {
    window: Option<Window>,
    /// The size before this one, and its calls a second.
    smaller: Option<(u32, f64)>,
    /// The latest rate at the window's size.
    rate: Option<f64>,
    paused_until: Option<Instant>,
}

#[derive(Debug)]
struct Window {
    pods: u32,
    since: Instant,
    completed: u32,
}

impl Plateau {
    /// Counts calls that were completed while others waited.
    pub fn record(&mut self, pods: u32, completed: u32, now: Instant) {
        let fresh = Window { pods, since: now, completed: 0 };
        let Some(window) = &mut self.window else { return self.window = Some(fresh) };
        if window.pods != pods {
            self.smaller =
                self.rate.take().map(|rate| (window.pods, rate)).or(self.smaller).filter(|(size, _)| *size < pods);
            return *window = fresh;
        }
        window.completed = window.completed.saturating_add(completed);
        if now - window.since < WINDOW || window.completed < FEWEST_CALLS_IN_WINDOW {
            return;
        }
        let rate = f64::from(window.completed) / (now - window.since).as_secs_f64();
        (*window, self.rate) = (fresh, Some(rate));
        if let Some((size, before)) = self.smaller.take() {
            // A small step cannot bring a tenth more, so it is held to half of what it could.
            let expected = (f64::from(pods) / f64::from(size.max(1)) - 1.0) / 2.0;
            self.paused_until = (rate < before * (1.0 + expected.min(0.1))).then_some(now + PAUSE);
        }
    }

    /// With no call waiting, throughput says nothing about capacity.
    pub fn rest(&mut self) {
        *self = Self { paused_until: self.paused_until, ..Self::default() };
    }

    pub fn is_paused(&self, now: Instant) -> bool {
        self.paused_until.is_some_and(|until| now < until)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn ms(count: u64) -> Duration {
        Duration::from_millis(count)
    }

    #[test]
    fn short_calls_share_pods_and_long_calls_fan_out() {
        assert_eq!(pods_wanted(0, 1, 100, ms(0), ms(5)), 1);
        assert_eq!(pods_wanted(3, 1, 97, ms(50), ms(2000)), 3);
        assert_eq!(pods_wanted(1, 1, 5, ms(100), ms(5)), 6);
        assert_eq!(pods_wanted(1, 10, 25, ms(30_000), ms(2000)), 4);
        assert_eq!(pods_wanted(u32::MAX, u32::MAX, u32::MAX, Duration::MAX, ms(0)), 1);
    }

    #[test]
    fn growth_pauses_only_after_a_step_that_brought_nothing() {
        let paused_after = |steps: &[(u32, u32)]| {
            let (mut plateau, mut now) = (Plateau::default(), Instant::now());
            for (pods, completed) in steps.iter().flat_map(|step| [step; 12]) {
                now += ms(25);
                plateau.record(*pods, *completed, now);
            }
            (plateau.is_paused(now), plateau.is_paused(now + PAUSE))
        };
        assert_eq!(paused_after(&[(2, 10), (4, 20)]), (false, false));
        assert_eq!(paused_after(&[(2, 10), (4, 10)]), (true, false));
        assert_eq!(paused_after(&[(20, 100), (21, 105)]), (false, false));
    }
}
