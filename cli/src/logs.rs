//! A function's output as one log: from its running pods, and from the state service for those that are gone.

mod explain;
mod live;
mod stored;

use anyhow::Result;
use fissile_crds::Function;
use fissile_wire::state::history::mentions;
use fissile_wire::supervisor::log_prefix;
use jiff::Timestamp;

pub use self::live::{follow, has_running_pod, latest as of_running_pods};
pub use crate::cluster::logs::Line;
use crate::session::Session;

#[derive(Clone, Default)]
pub struct LogQuery {
    /// Without one, all of the function's versions are meant too.
    pub version: Option<String>,
    pub pod: Option<String>,
    pub request_id: Option<String>,
    pub since: Option<Timestamp>,
    /// How many of the latest lines.
    pub count: usize,
}

pub struct Found {
    /// Oldest first.
    pub lines: Vec<Line>,
    /// Where lines are missing, and why there are none.
    pub notes: Vec<String>,
}

impl LogQuery {
    fn matches(&self, function: &Function, line: &Line) -> bool {
        // In a shared pod, each line names its function.
        log_prefix::function_of(&line.text).is_none_or(|name| function.metadata.name.as_deref() == Some(name))
            && self.since.is_none_or(|since| line.time >= since)
            && self.request_id.as_deref().is_none_or(|id| mentions(&line.text, id))
    }
}

pub async fn find(session: &Session, function: &Function, query: &LogQuery) -> Result<Found> {
    // In this order, the lines of a pod that ends meanwhile are in one of the two.
    let mut lines = live::latest(session.cluster().await?, function, query).await?;
    let stored = stored::latest(session, function, query).await;
    lines.extend(stored.iter().flat_map(|stored| stored.lines.iter().cloned()));
    let lines = last(lines, query.count);

    let is_full = lines.len() >= query.count;
    let mut notes = match &stored {
        Ok(stored) => stored.cuts(lines.first().filter(|_| is_full).map(|line| line.time)),
        Err(error) => vec![format!("only running pods were read, since stored logs cannot be: {error:#}")],
    };
    if lines.is_empty() && query.count > 0 {
        let retention = stored.ok().map(|stored| stored.retention);
        notes.push(explain::absence(session, function, query, retention).await);
    }
    Ok(Found { lines, notes })
}

/// A running pod's lines may have been stored as well.
fn last(mut lines: Vec<Line>, count: usize) -> Vec<Line> {
    lines.sort_by_key(|line| line.time);
    let mut seen = std::collections::HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    lines.split_off(lines.len().saturating_sub(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_is_both_stored_and_live_is_shown_once() {
        let line = |second, pod: &str| Line {
            time: Timestamp::from_second(second).unwrap(),
            pod: pod.into(),
            text: "same".into(),
        };
        let merged = last(vec![line(2, "a"), line(3, "a"), line(1, "b"), line(2, "b"), line(2, "a")], 3);
        assert_eq!(merged, [line(2, "a"), line(2, "b"), line(3, "a")]);
    }
}
