//! How many pods `provisionedConcurrency` asks for at a given time.

use std::time::Duration;

use fissile_crds::{Function, duration, schedule::Schedule};
use jiff::Timestamp;

/// The pods wanted now, and the time after which that may change. Where windows overlap, the largest counts.
pub fn pods(function: &Function, now: Timestamp) -> (u32, Option<Duration>) {
    let Some(provisioned) = &function.spec.provisioned_concurrency else { return (0, None) };
    let created =
        function.metadata.creation_timestamp.as_ref().and_then(|time| Timestamp::from_second(time.0.as_second()).ok());
    let mut open = None;
    let mut changes = Vec::new();
    for window in &provisioned.windows {
        // Validation reports a window that does not parse.
        let (Ok(schedule), Ok(length)) = (Schedule::parse(&window.start), duration::parse(&window.duration)) else {
            continue;
        };
        let schedule = schedule.counting_from(created.unwrap_or_default());
        if let Some(start) = now
            .checked_sub(length)
            .ok()
            .and_then(|earliest| schedule.next_after(earliest))
            .filter(|start| *start <= now)
        {
            open = open.max(Some(window.target));
            changes.extend(start.checked_add(length));
        }
        changes.extend(schedule.next_after(now));
    }
    let pods = u32::try_from(open.unwrap_or(provisioned.target)).unwrap_or(0);
    (pods, changes.into_iter().min().map(|change| now.duration_until(change).unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_window_holds_from_its_start_for_its_duration() {
        let windows = json!([
            { "start": "0 9 * * *", "duration": "8h", "target": 5 },
            { "start": "0 12 * * *", "duration": "1h", "target": 9 },
            { "start": "0 23 * * *", "duration": "2h", "target": 0 },
        ]);
        let spec = json!({ "provisionedConcurrency": { "target": 2, "windows": windows } });
        let function: Function = serde_json::from_value(json!({ "metadata": {}, "spec": spec })).unwrap();
        for (time, wanted, minutes) in
            [("08:59", 2, 1), ("09:00", 5, 180), ("12:30", 9, 30), ("17:00", 2, 360), ("00:30", 0, 30)]
        {
            let now = format!("2026-01-05T{time}:00Z").parse().unwrap();
            assert_eq!(pods(&function, now), (wanted, Some(Duration::from_secs(minutes * 60))), "{time}");
        }
    }
}
