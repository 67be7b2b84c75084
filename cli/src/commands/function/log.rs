//! `fn log`: the output of all pods of a function, as one.

use std::collections::{HashMap, HashSet, VecDeque};
use std::future::ready;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use fissile_crds::Function;
use futures::stream::{BoxStream, SelectAll};
use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use jiff::Timestamp;
use kube::ResourceExt;

use crate::cluster::logs::{self, Line, Source};
use crate::cluster::{Cluster, escaped, refused_with};
use crate::commands::pin::Pin;
use crate::commands::verbs::Named;
use crate::session::Session;
use crate::{object, output};

const DEFAULT_COUNT: usize = 20;
const REQUEST_COUNT: usize = 10_000;
const NEW_POD_INTERVAL: Duration = Duration::from_secs(1);
/// The kubelet gets a line a moment after the caller gets the answer.
const LOG_LAG: Duration = Duration::from_millis(300);
const READERS: usize = 8;

/// A function, and the one version of it that is meant.
type Whose<'a> = (&'a Function, Option<&'a str>);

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
    /// How many of the latest lines to print [default: 20, or all of a --request-id]
    #[arg(long, value_name = "N")]
    recordcount: Option<usize>,
    /// Only this pod
    #[arg(long)]
    pod: Option<String>,
    /// Only the lines that hold this X-Fission-Request-ID
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// All pods are read in any case
    #[arg(long, hide = true)]
    all_pods: bool,
    #[command(flatten)]
    _database: Database,
}

impl Log {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (cluster, function) = (session.cluster().await?, self.named.get_as(session).await?);
        let version = self.pin.version(session, &self.named.name).await?.map(|version| version.name_any());
        let whose = (&function, version.as_deref());
        let sources = sources(cluster, whose, self.pod.as_deref()).await?;
        if let Some(pod) = &self.pod {
            ensure!(!sources.is_empty(), "function '{}' has no running pod {pod}", self.named.name);
        }
        if sources.is_empty() {
            note!("function '{}' has no pods now, and a pod's log goes with it", self.named.name);
        }
        let count = self.recordcount.unwrap_or(if self.request_id.is_some() { REQUEST_COUNT } else { DEFAULT_COUNT });
        if self.follow {
            return self.follow(cluster, whose, sources.into_iter().collect(), count).await;
        }
        let mut lines = latest(cluster, &sources, self.request_id.as_deref(), count).await?;
        if self.reverse {
            lines.reverse();
        }
        lines.iter().for_each(|line| self.print(line));
        Ok(())
    }

    fn print(&self, Line { time, pod, text }: &Line) {
        if self.detail { say!("{time} {pod} {text}") } else { say!("{text}") }
    }

    /// A pod that was there at first starts with its latest lines, and a later one with all of its own.
    /// A stream that ends before its container does is opened again.
    async fn follow(&self, cluster: &Cluster, whose: Whose<'_>, first: HashSet<Source>, count: usize) -> Result<()> {
        let (mut open, mut lines) = (HashSet::new(), SelectAll::new());
        let mut read_until = HashMap::<Source, String>::new();
        let mut ticks = tokio::time::interval(NEW_POD_INTERVAL);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while !output::is_closed() {
            tokio::select! {
                Some((source, line)) = lines.next() => match line {
                    Some(Ok(line)) => {
                        if holds(&line, self.request_id.as_deref()) {
                            self.print(&line);
                        }
                        read_until.extend(line.time.parse::<Timestamp>().map(|_| (source, line.time)));
                    }
                    Some(Err(error)) => warning!("a pod's log broke off: {error:#}"),
                    None => drop(open.remove(&source)),
                },
                _ = ticks.tick() => {
                    let present = sources(cluster, whose, self.pod.as_deref()).await?;
                    read_until.retain(|source, _| present.contains(source));
                    for source in present {
                        if open.insert(source.clone()) {
                            let (after, tail) = (read_until.get(&source).cloned(), first.get(&source).map(|_| count));
                            lines.push(followed(cluster, source, after, tail).await?);
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// The lines `after` a time, or else from the last `tail`. `None` ends them.
async fn followed(
    cluster: &Cluster,
    source: Source,
    after: Option<String>,
    tail: Option<usize>,
) -> Result<BoxStream<'static, (Source, Option<Result<Line>>)>> {
    let start = match (&after, tail) {
        (Some(time), _) => format!("&sinceTime={}", escaped(time)),
        (None, Some(count)) => format!("&tailLines={count}"),
        (None, None) => String::new(),
    };
    let lines = stream::iter(unless_gone(source.lines(cluster, &format!("&follow=true{start}")).await)?).flatten();
    // `sinceTime` is cut to the second.
    let unread = lines.try_skip_while(move |line| ready(Ok(Some(&line.time) <= after.as_ref())));
    Ok(unread.map(Some).chain(stream::iter([None])).map(move |line| (source.clone(), line)).boxed())
}

async fn sources(cluster: &Cluster, (function, version): Whose<'_>, only: Option<&str>) -> Result<Vec<Source>> {
    let pods = object::read_all(&logs::pods_of(cluster, function, version).await?)?;
    Ok(pods.iter().flat_map(logs::sources).filter(|source| only.is_none_or(|pod| source.pod == pod)).collect())
}

fn holds(line: &Line, request_id: Option<&str>) -> bool {
    let is_part_of_an_id = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    request_id.is_none_or(|id| {
        line.text.match_indices(id).any(|(start, _)| {
            !line.text[..start].ends_with(is_part_of_an_id)
                && !line.text[start + id.len()..].starts_with(is_part_of_an_id)
        })
    })
}

/// A pod may end between being listed and being read.
fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if [StatusCode::NOT_FOUND, StatusCode::BAD_REQUEST].iter().any(|it| refused_with(&error, *it)) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The last `count` lines of all sources together, oldest first.
async fn latest(cluster: &Cluster, sources: &[Source], request_id: Option<&str>, count: usize) -> Result<Vec<Line>> {
    let query = if request_id.is_some() { String::new() } else { format!("&tailLines={count}") };
    let read = async |source: &Source| {
        let mut kept = VecDeque::new();
        if let Some(mut lines) = unless_gone(source.lines(cluster, &query).await)? {
            while let Some(line) = lines.try_next().await? {
                kept.extend(Some(line).filter(|line| holds(line, request_id)));
                kept.drain(..kept.len().saturating_sub(count));
            }
        }
        anyhow::Ok(Vec::from(kept))
    };
    let mut lines: Vec<Line> = stream::iter(sources).map(read).buffered(READERS).try_concat().await?;
    lines.sort_by(|one, other| one.time.cmp(&other.time));
    Ok(lines.split_off(lines.len().saturating_sub(count)))
}

/// The lines of one call or, from a runtime that does not log request ids, the latest. Empty if they cannot be read.
pub async fn of_failed_call(cluster: &Cluster, function: &Function, request_id: Option<&str>) -> Vec<String> {
    tokio::time::sleep(LOG_LAG).await;
    let sources = sources(cluster, (function, None), None).await.unwrap_or_default();
    let mut lines = latest(cluster, &sources, request_id, 5 * DEFAULT_COUNT).await.unwrap_or_default();
    if lines.is_empty() {
        lines = latest(cluster, &sources, None, DEFAULT_COUNT).await.unwrap_or_default();
    }
    lines.into_iter().map(|line| line.text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_id_does_not_match_a_longer_one() {
        let line = |text: &str| Line { time: String::new(), pod: String::new(), text: text.to_owned() };
        assert!(holds(&line("[call-1] hello"), Some("call-1")));
        assert!(holds(&line(r#"{"requestId":"call-1"}"#), Some("call-1")));
        assert!(!holds(&line("[call-12] hello"), Some("call-1")));
    }
}
