//! A call's time in its function's queue, and the phases of the load that ended it.

use std::time::Duration;

use fissile_traces::{Description, Span, SpanKind};
use fissile_wire::link::Load;
use tokio::time::Instant;

use crate::dispatch::Waited;

pub struct Wait {
    pub since: Instant,
    /// `None` if the caller left first.
    pub until: Option<Instant>,
    pub waited: Waited,
    /// With its end. The operator tells only durations, so no two nodes' clocks need agree.
    pub load: Option<(Instant, Load)>,
}

impl Wait {
    pub(super) fn new(since: Instant) -> Self {
        Self { since, until: None, waited: Waited::No, load: None }
    }

    pub(super) fn is_cold(&self) -> bool {
        self.waited == Waited::ForPod || self.load.is_some()
    }

    pub(super) fn export(&self, request: &Span, now: Instant) {
        if self.waited == Waited::No {
            return;
        }
        let queue = request.child();
        if let Some((ended, load)) = &self.load {
            self.export_phases(&queue, *ended, load);
        }
        let waited_for = if self.is_cold() { "pod" } else { "slot" };
        let description = Description::new(SpanKind::Internal, "queue").with("fissile.waited_for", waited_for);
        queue.export(self.since..self.until.unwrap_or(now), description);
    }

    /// They are named as in `fissile_cold_start_phase_seconds`. What came before the call is cut off.
    fn export_phases(&self, queue: &Span, ended: Instant, load: &Load) {
        let before_end = |micros| ended.checked_sub(Duration::from_micros(micros)).unwrap_or(self.since);
        let (pod, began) = ("coldstart/pod", before_end(load.micros));
        let ends: &[(&str, Instant, Option<&'static str>)] = match load.times {
            Some(times) => &[
                (pod, began, None),
                ("coldstart/transfer", before_end(times.place_micros.saturating_add(times.runtime_micros)), None),
                ("coldstart/place", before_end(times.runtime_micros), None),
                ("coldstart/runtime", ended, None),
            ],
            None => &[(pod, began, None), ("coldstart/load", ended, Some("load_failed"))],
        };
        let mut start = self.since;
        for &(name, end, error) in ends {
            if start < end {
                let phase = Description::new(SpanKind::Internal, name).text("fissile.pod.name", &load.pod_name);
                queue.child().export(start..end, phase.failed(error));
                start = end;
            }
        }
    }
}
