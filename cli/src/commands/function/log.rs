//! `fn log`: the output of all pods of a function, as one.

use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use fissile_crds::Function;
use futures::TryStreamExt;
use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use crate::commands::pin::Pin;
use crate::flag_values::moment;
use crate::logs::{self, Found, Line, LogQuery};
use crate::output;
use crate::session::Session;
use crate::verbs::Named;

const DEFAULT_COUNT: usize = 20;
const SEARCH_COUNT: usize = 10_000;
/// The kubelet gets a line a moment after the caller gets the response.
const LOG_LAG: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Database {
    /// Where logs are read
    #[arg(long, value_parser = ["kubernetes"], hide = true)]
    dbtype: Option<String>,
}

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    pin: Pin,
    /// Go on printing, from new pods too
    #[arg(short, long)]
    follow: bool,
    /// Put the time and the pod before each line
    #[arg(short, long)]
    detail: bool,
    /// Print the newest line first
    #[arg(short, long, conflicts_with = "follow")]
    reverse: bool,
    /// How many of the latest lines to print [default: 20, or 10000 with --since or --request-id]
    #[arg(long, value_name = "N")]
    recordcount: Option<usize>,
    /// Only lines since then: a duration such as 1h, or a time such as 2027-01-15T08:00:00Z
    #[arg(long, value_parser = moment, value_name = "WHEN")]
    since: Option<Timestamp>,
    /// Only this pod
    #[arg(long)]
    pod: Option<String>,
    /// Only the lines that hold this X-Fission-Request-ID; it is an error if there are none
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    request_id: Option<String>,
    /// All pods are read in any case
    #[arg(long, hide = true)]
    all_pods: bool,
    #[command(flatten)]
    _database: Database,
}

impl Log {
    pub async fn run(self, session: &Session) -> Result<()> {
        let function = self.named.get_as(session).await?;
        let is_search = self.request_id.is_some() || self.since.is_some();
        let mut query = LogQuery {
            version: self.pin.version(session, &self.named.name).await?.map(|version| version.name_any()),
            pod: self.pod.clone(),
            request_id: self.request_id.clone(),
            since: self.since,
            count: self.recordcount.unwrap_or(if is_search { SEARCH_COUNT } else { DEFAULT_COUNT }),
        };
        let absent_pod = match &self.pod {
            Some(pod) if !logs::has_running_pod(session.cluster().await?, &function, &query).await? => Some(pod),
            _ => None,
        };
        if let Some(pod) = absent_pod.filter(|_| self.follow) {
            bail!("function '{}' has no running pod {pod}; leave out --follow for its stored lines", self.named.name);
        }
        if !self.follow || is_search {
            let Found { mut lines, notes } = logs::find(session, &function, &query).await?;
            if lines.is_empty()
                && query.count > 0
                && !self.follow
                && (self.request_id.is_some() || absent_pod.is_some())
            {
                bail!("{}", notes.join("\n"));
            }
            query.since = lines.last().map(|line| line.time + SignedDuration::from_nanos(1)).or(self.since);
            if self.reverse {
                lines.reverse();
            }
            lines.iter().for_each(|line| self.print(line));
            notes.iter().for_each(|note| note!("{note}"));
            if lines.len() == SEARCH_COUNT && self.recordcount.is_none() {
                note!("these are the last {SEARCH_COUNT} lines; --recordcount shows more");
            }
        }
        if self.follow {
            self.follow(session, &function, &query).await?;
        }
        Ok(())
    }

    async fn follow(&self, session: &Session, function: &Function, query: &LogQuery) -> Result<()> {
        let mut lines = logs::follow(session.cluster().await?, function, query);
        while !output::is_closed()
            && let Some(line) = lines.try_next().await?
        {
            self.print(&line);
        }
        Ok(())
    }

    fn print(&self, Line { time, pod, text }: &Line) {
        if self.detail { say!("{time:.9} {pod} {text}") } else { say!("{text}") }
    }
}

/// The lines of one call or, from a runtime that does not log request ids, the latest. Empty if they cannot be read.
pub async fn of_failed_call(session: &Session, function: &Function, request_id: Option<&str>) -> Vec<String> {
    tokio::time::sleep(LOG_LAG).await;
    let of_call =
        LogQuery { request_id: request_id.map(String::from), count: 5 * DEFAULT_COUNT, ..LogQuery::default() };
    let mut lines = logs::find(session, function, &of_call).await.map(|found| found.lines).unwrap_or_default();
    if lines.is_empty()
        && let Ok(cluster) = session.cluster().await
    {
        // Stored lines could be those of other code, from hours ago.
        let latest = LogQuery { count: DEFAULT_COUNT, ..LogQuery::default() };
        lines = logs::of_running_pods(cluster, function, &latest).await.unwrap_or_default();
    }
    lines.into_iter().map(|line| line.text).collect()
}
