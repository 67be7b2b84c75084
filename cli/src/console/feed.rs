//! Answers that come piece by piece, as lines of JSON. If the work fails, the last line has `error`.

use std::future::ready;

use anyhow::{Result, anyhow};
use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::access::of_cluster;
use crate::output;
use crate::serve::exchange::{self, Answer, status_of};

/// A page that reads slowly holds the work up, once this many lines wait.
const BACKLOG: usize = 256;

pub struct Feed(mpsc::Sender<Value>);

impl Feed {
    pub async fn send(&self, line: Value) -> Result<()> {
        self.0.send(line).await.map_err(|_| anyhow!("the page has left"))
    }
}

pub fn failure(error: &anyhow::Error) -> Value {
    json!({"status": status_of(error).as_u16(), "message": format!("{error:#}")})
}

/// For work that only reads or waits. It ends when the page leaves.
pub fn watching(work: impl AsyncFnOnce(&Feed) -> Result<()> + 'static) -> Answer {
    let (sender, lines) = mpsc::channel(BACKLOG);
    answer(run(Feed(sender), work), lines)
}

/// Also sends what the work would print.
pub fn reporting(work: impl AsyncFnOnce(&Feed) -> Result<()> + 'static) -> Answer {
    let (sender, lines) = mpsc::channel(BACKLOG);
    answer(run_and_report(Feed(sender), work), lines)
}

/// For work that writes. It runs to its end, so that a page which leaves cannot cut it off between two writes.
pub fn writing(work: impl AsyncFnOnce(&Feed) -> Result<()> + 'static) -> Answer {
    let (sender, lines) = mpsc::channel(BACKLOG);
    answer(tokio::task::spawn_local(run_and_report(Feed(sender), work)).map(drop), lines)
}

async fn run(feed: Feed, work: impl AsyncFnOnce(&Feed) -> Result<()>) {
    if let Err(error) = work(&feed).await.map_err(of_cluster) {
        let _ = feed.send(json!({"error": failure(&error)})).await;
    }
}

async fn run_and_report(feed: Feed, work: impl AsyncFnOnce(&Feed) -> Result<()>) {
    let sender = feed.0.clone();
    let listener = move |level, text| drop(sender.try_send(json!({"level": level, "text": text})));
    output::redirected(listener, run(feed, work)).await;
}

fn answer(work: impl Future<Output = ()> + 'static, mut lines: mpsc::Receiver<Value>) -> Answer {
    let batches = stream::poll_fn(move |context| lines.poll_recv(context)).ready_chunks(BACKLOG);
    let pieces = batches.map(|batch| Bytes::from(batch.iter().map(|line| format!("{line}\n")).collect::<String>()));
    exchange::streamed("application/x-ndjson", stream::select(pieces, work.into_stream().filter_map(|()| ready(None))))
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn what_a_command_prints_arrives_in_order_and_its_failure_last() {
        let answer = reporting(async |_| {
            say!("created");
            warning!("it is shared");
            Err(exchange::invalid("no such release"))
        });
        let body = answer.into_body().collect().await.unwrap().to_bytes();
        let lines: Vec<Value> = serde_json::Deserializer::from_slice(&body).into_iter().map(Result::unwrap).collect();
        let expected = json!([
            {"level": "result", "text": "created"},
            {"level": "warning", "text": "it is shared"},
            {"error": {"status": 400, "message": "no such release"}},
        ]);
        assert_eq!(json!(lines), expected);
    }

    #[tokio::test]
    async fn a_write_goes_on_when_the_page_has_left() {
        let (done, is_done) = oneshot::channel();
        let test = async {
            drop(writing(async |_| done.send(()).map_err(|()| anyhow!("nobody waits"))));
            is_done.await
        };
        assert_eq!(tokio::task::LocalSet::new().run_until(test).await, Ok(()));
    }
}
