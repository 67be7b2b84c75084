//! The logs of the pods that are there now.

use std::collections::{HashMap, HashSet, VecDeque};
use std::future::ready;
use std::time::Duration;

use anyhow::Result;
use fissile_crds::Function;
use futures::stream::{BoxStream, SelectAll};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use http::StatusCode;
use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use super::{LogQuery, last};
use crate::cluster::logs::{self, Line, Source};
use crate::cluster::{Cluster, refused_with};
use crate::object;
use crate::resource::escaped;

const NEW_POD_INTERVAL: Duration = Duration::from_secs(1);
const READERS: usize = 8;

/// The last lines of all pods together, oldest first.
pub async fn latest(cluster: &Cluster, function: &Function, query: &LogQuery) -> Result<Vec<Line>> {
    // Where most lines are passed over, the last few of a pod are not enough.
    let is_search = query.request_id.is_some() || logs::shared_environment(cluster, function).await?.is_some();
    let pods = read_pods(cluster, function, query, (!is_search).then_some(query.count)).await?;
    Ok(last(pods.into_iter().flat_map(|pod| pod.lines).collect(), query.count))
}

/// One pod's last lines that match.
struct PodLog {
    source: Source,
    lines: VecDeque<Line>,
    /// The time of its last line, matching or not.
    end: Option<Timestamp>,
}

async fn read_pods(
    cluster: &Cluster,
    function: &Function,
    query: &LogQuery,
    tail: Option<usize>,
) -> Result<Vec<PodLog>> {
    let options = &options(query.since, tail);
    let read = |source: Source| async move {
        let mut pod = PodLog { source, lines: VecDeque::new(), end: None };
        if let Some(mut lines) = unless_gone(pod.source.lines(cluster, options).await)? {
            while let Some(line) = lines.try_next().await? {
                pod.end = Some(line.time);
                pod.lines.extend(Some(line).filter(|line| query.matches(function, line)));
                pod.lines.drain(..pod.lines.len().saturating_sub(query.count));
            }
        }
        Ok(pod)
    };
    stream::iter(sources(cluster, function, query).await?).map(read).buffered(READERS).try_collect().await
}

pub async fn has_running_pod(cluster: &Cluster, function: &Function, query: &LogQuery) -> Result<bool> {
    Ok(!sources(cluster, function, query).await?.is_empty())
}

/// Lines as they are printed. A pod that is there at first starts with its latest, and a later one with all of its own.
pub fn follow(
    cluster: &Cluster,
    function: &Function,
    query: &LogQuery,
) -> impl Stream<Item = Result<Line>> + Send + Unpin + use<> {
    let follower = Follower {
        cluster: cluster.clone(),
        function: function.clone(),
        query: query.clone(),
        first: None,
        backlog: VecDeque::new(),
        open: HashSet::new(),
        read_until: HashMap::new(),
        lines: SelectAll::new(),
        next_look: Instant::now(),
    };
    stream::try_unfold(follower, |mut follower| async move { Ok(Some((follower.next().await?, follower))) }).boxed()
}

struct Follower {
    cluster: Cluster,
    function: Function,
    query: LogQuery,
    first: Option<Vec<Source>>,
    /// Lines that were read before the following began.
    backlog: VecDeque<Line>,
    open: HashSet<Source>,
    read_until: HashMap<Source, Timestamp>,
    /// `None` ends a source's lines.
    lines: SelectAll<BoxStream<'static, (Source, Option<Result<Line>>)>>,
    next_look: Instant,
}

impl Follower {
    async fn next(&mut self) -> Result<Line> {
        loop {
            if let Some(line) = self.backlog.pop_front() {
                return Ok(line);
            }
            tokio::select! {
                Some((source, line)) = self.lines.next() => match line {
                    Some(Ok(line)) => {
                        self.read_until.insert(source, line.time);
                        if self.query.matches(&self.function, &line) {
                            return Ok(line);
                        }
                    }
                    Some(Err(error)) => warning!("a pod's log broke off: {error:#}"),
                    None => drop(self.open.remove(&source)),
                },
                () = sleep_until(self.next_look) => self.look_for_pods().await?,
            }
        }
    }

    /// A shared pod's last lines may all be those of other functions, so its log is searched for this one's.
    async fn read_backlog(&mut self) -> Result<()> {
        for pod in read_pods(&self.cluster, &self.function, &self.query, None).await? {
            self.backlog.extend(pod.lines);
            self.read_until.extend(pod.end.map(|end| (pod.source, end)));
        }
        self.first = Some(Vec::new());
        Ok(())
    }

    /// A stream that has ended before its container is opened again.
    async fn look_for_pods(&mut self) -> Result<()> {
        if self.first.is_none() && logs::shared_environment(&self.cluster, &self.function).await?.is_some() {
            self.read_backlog().await?;
        }
        let present = sources(&self.cluster, &self.function, &self.query).await?;
        let first = self.first.get_or_insert_with(|| present.clone());
        self.read_until.retain(|source, _| present.contains(source));
        for source in present.into_iter().filter(|source| self.open.insert(source.clone())) {
            let after = self.read_until.get(&source).copied();
            let tail = (after.is_none() && first.contains(&source)).then_some(self.query.count);
            let options = format!("&follow=true{}", options(after.or(self.query.since), tail));
            let lines = stream::iter(unless_gone(source.lines(&self.cluster, &options).await)?).flatten();
            let unread = lines.try_skip_while(move |line| ready(Ok(Some(line.time) <= after)));
            self.lines
                .push(unread.map(Some).chain(stream::iter([None])).map(move |line| (source.clone(), line)).boxed());
        }
        self.next_look = Instant::now() + NEW_POD_INTERVAL;
        Ok(())
    }
}

/// The API cuts `since` to the second.
fn options(since: Option<Timestamp>, tail: Option<usize>) -> String {
    let since = since.map(|time| format!("&sinceTime={}", escaped(&time.to_string())));
    since.into_iter().chain(tail.map(|count| format!("&tailLines={count}"))).collect()
}

async fn sources(cluster: &Cluster, function: &Function, query: &LogQuery) -> Result<Vec<Source>> {
    let pods = object::read_all(&logs::pods_of(cluster, function, query.version.as_deref()).await?)?;
    let is_meant = |source: &Source| query.pod.as_ref().is_none_or(|pod| source.pod == *pod);
    Ok(pods.iter().flat_map(logs::sources).filter(is_meant).collect())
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
