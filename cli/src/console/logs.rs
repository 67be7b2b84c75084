//! The logs of functions and builds, as the page gets them.

use std::collections::HashSet;
use std::future::ready;
use std::time::Duration;

use anyhow::Result;
use fissile_crds::Function;
use futures::{Stream, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::feed::{self, Feed};
use crate::cluster::logs::sources;
use crate::cluster::{core_path, found, poll};
use crate::logs::{self, Found, Line, LogQuery};
use crate::object;
use crate::resource::escaped;
use crate::serve::exchange::Answer;
use crate::session::Session;

const LINES: usize = 1000;
const LINE_BYTES: usize = 8 << 10;
/// For the pod of a build to start. After that the page asks again.
const BUILDER_PATIENCE: Duration = Duration::from_secs(30);

fn batch(Found { mut lines, notes }: Found) -> Value {
    for Line { text, .. } in lines.iter_mut().filter(|line| line.text.len() > LINE_BYTES) {
        text.replace_range(text.floor_char_boundary(LINE_BYTES).., "… (cut; 'fissile fn log' prints the whole line)");
    }
    json!({"lines": lines, "notes": notes})
}

async fn forward(feed: &Feed, mut lines: impl Stream<Item = Result<Line>> + Unpin) -> Result<()> {
    while let Some(line) = lines.try_next().await? {
        feed.send(batch(Found { lines: vec![line], notes: Vec::new() })).await?;
    }
    Ok(())
}

pub async fn of_call(session: &Session, function: &Function, request_id: Option<String>) -> Result<Value> {
    logs::find(session, function, &LogQuery { request_id, count: LINES, ..LogQuery::default() }).await.map(batch)
}

/// The latest lines, stored ones too, and then each new one.
pub fn of_function(session: Session, function: Function) -> Answer {
    feed::watching(async move |feed| {
        let mut query = LogQuery { count: LINES, ..LogQuery::default() };
        let found = logs::find(&session, &function, &query).await?;
        let sent = HashSet::<Line>::from_iter(found.lines.clone());
        query.since = found.lines.first().map(|line| line.time);
        feed.send(batch(found)).await?;
        let lines = logs::follow(session.cluster().await?, &function, &query);
        forward(feed, lines.try_filter(|line| ready(!sent.contains(line)))).await
    })
}

pub fn of_build(session: Session, pod: String) -> Answer {
    feed::watching(async move |feed| {
        let cluster = session.cluster().await?;
        let path = format!("{}/{}", core_path(&session.namespace, "pods"), escaped(&pod));
        let builder = poll(BUILDER_PATIENCE, async || {
            let Some(pod) = found(cluster.read(&path).await)? else { return Ok(None) };
            Ok(sources(&object::read::<Pod>(&pod)?).next())
        });
        let Some(builder) = builder.await? else { return Ok(()) };
        forward(feed, builder.lines(cluster, &format!("&follow=true&tailLines={LINES}")).await?).await
    })
}
