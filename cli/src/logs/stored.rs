//! The logs that the state service has kept.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use fissile_crds::{Function, Kind};
use fissile_wire::state::history::{LOGS, LogPage, log_owner};
use jiff::Timestamp;
use kube::ResourceExt;

use super::{Line, LogQuery};
use crate::cluster::logs;
use crate::gateway::history;
use crate::session::Session;

const GAPS_NAMED: usize = 5;

#[derive(Default)]
pub struct Stored {
    pub lines: Vec<Line>,
    pub retention: Duration,
    /// The last gap in each pod's log, and the time of the line after it if that was asked for.
    gaps: BTreeMap<String, Option<Timestamp>>,
    evicted_until: Option<Timestamp>,
}

/// At least the last `count` lines, in no order.
pub async fn latest(session: &Session, function: &Function, query: &LogQuery) -> Result<Stored> {
    let mut stored = Stored::default();
    stored.read(session, function, &log_owner(Kind::Function.name(), &function.name_any()), query).await?;
    if let Some(shared) = logs::shared_environment(session.cluster().await?, function).await? {
        let query = LogQuery { version: None, ..query.clone() };
        stored.read(session, function, &log_owner(Kind::Environment.name(), &shared.name_any()), &query).await?;
    }
    Ok(stored)
}

impl Stored {
    async fn read(&mut self, session: &Session, function: &Function, owner: &str, query: &LogQuery) -> Result<()> {
        let (start, mut before) = (self.lines.len(), Some(String::new()));
        while let Some(page) = before {
            let parameters = [
                ("owner", owner),
                ("before", &page),
                ("since", &history::millis(query.since)),
                ("pod", query.pod.as_deref().unwrap_or_default()),
                ("version", query.version.as_deref().unwrap_or_default()),
                ("request-id", query.request_id.as_deref().unwrap_or_default()),
            ];
            let page: LogPage = history::ask(session, LOGS, &parameters).await?;
            self.retention = Duration::from_secs(page.retention_seconds);
            self.evicted_until =
                self.evicted_until.max(page.evicted_until_ms.map(Timestamp::from_millisecond).transpose()?);
            // Chunks come by their last lines, so all that is still to come is older than this.
            let mut reached = Timestamp::MAX;
            for chunk in page.chunks {
                let first = self.lines.len();
                for line in chunk.lines {
                    reached = Timestamp::from_nanosecond(line.at_ns.into())?;
                    self.lines.push(Line { time: reached, pod: chunk.pod.clone(), text: line.text });
                }
                if chunk.follows_gap {
                    let resumes = self.lines.get(first).filter(|_| query.request_id.is_none());
                    self.gaps.entry(chunk.pod).or_insert(resumes.map(|line| line.time));
                }
            }
            let has_enough =
                self.lines[start..].iter().filter(|line| line.time >= reached && query.matches(function, line)).count()
                    >= query.count;
            before = page.next.filter(|_| !has_enough);
        }
        self.lines.retain(|line| query.matches(function, line));
        Ok(())
    }

    /// What is missing after `oldest_shown`, or anywhere.
    pub fn cuts(&self, oldest_shown: Option<Timestamp>) -> Vec<String> {
        let evicted = self.evicted_until.filter(|until| Some(*until) >= oldest_shown).map(|until| {
            format!("stored lines up to {until} were removed to make room, since the log has outgrown its share")
        });
        let gaps = self.gaps.iter().filter(|(_, at)| at.is_none() || **at > oldest_shown).map(|(pod, at)| {
            let before = at.map(|at| format!(" before {at}")).unwrap_or_default();
            format!("some lines of pod {pod}{before} were not stored, since they came faster than they were copied")
        });
        evicted.into_iter().chain(gaps.take(GAPS_NAMED)).collect()
    }
}
