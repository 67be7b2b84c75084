//! Reads a runtime's log through the API server, within bounds of size and time.

use std::{pin::pin, time::Duration};

use anyhow::bail;
use fissile_controller::{Cluster, head};
use fissile_wire::state::history::LogLine;
use futures::AsyncReadExt;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::api::LogParams;
use tokio::time::timeout;

use crate::pod_view::PodView;

const READ_LIMIT: usize = 1 << 20;
const FOLLOW_LIMIT: usize = 256 << 10;
/// The API's limit in bytes cuts off the end, which matters most. So fewer lines are asked for until they fit.
/// A node splits lines at 16 KiB, which makes the last of these fit always.
const TAILS: [usize; 3] = [10_000, 1000, 50];
const LINE_LIMIT: usize = 16 << 10;
const DEADLINE: Duration = Duration::from_secs(15);
const FOLLOW_TIME: Duration = Duration::from_secs(20);
const EXPLAINING_LINES: i64 = 15;
const EXPLAINING_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Current,
    /// The container before the last restart.
    Previous,
    /// Waits for more, until the container ends or for [`FOLLOW_TIME`].
    ToTheEnd,
}

#[derive(Debug, PartialEq)]
pub struct Excerpt {
    pub lines: Vec<LogLine>,
    pub follows_gap: bool,
}

/// The lines after `position`, or the newest of them if they are too many.
pub async fn read(
    cluster: &Cluster,
    pod: &PodView,
    reading: Reading,
    position: Option<i64>,
) -> anyhow::Result<Excerpt> {
    let follow = reading == Reading::ToTheEnd;
    let limit = if follow { FOLLOW_LIMIT } else { READ_LIMIT };
    // The API takes whole seconds.
    let since_time = position.map(|position| Timestamp::from_second(position / 1_000_000_000)).transpose()?;
    let mut params = LogParams { follow, since_time, timestamps: true, ..params(pod, reading, limit) };
    let (mut log, mut is_whole) = (Vec::new(), true);
    for tail in TAILS {
        log.clear();
        params.tail_lines = Some(tail as i64);
        let read = timeout(if follow { FOLLOW_TIME } else { DEADLINE }, append(cluster, pod, &params, &mut log)).await;
        let has_ended = match read {
            Ok(Ok(())) => log.len() < limit,
            _ if follow => false,
            Ok(Err(error)) => return Err(error),
            Err(_) => bail!("the node did not answer in time"),
        };
        if !has_ended {
            log.truncate(log.iter().rposition(|byte| *byte == b'\n').unwrap_or(0));
        }
        if has_ended || follow {
            break;
        }
        is_whole = false;
    }
    Ok(excerpt(&String::from_utf8_lossy(&log), position, is_whole))
}

/// The last few lines, to explain a failure with. Empty if they cannot be read.
pub async fn end_of(cluster: &Cluster, pod: &PodView, reading: Reading) -> String {
    let params = LogParams { tail_lines: Some(EXPLAINING_LINES), ..params(pod, reading, FOLLOW_LIMIT) };
    let mut log = Vec::new();
    let _ = timeout(EXPLAINING_DEADLINE, append(cluster, pod, &params, &mut log)).await;
    String::from_utf8_lossy(&log).trim().into()
}

fn params(pod: &PodView, reading: Reading, limit: usize) -> LogParams {
    LogParams {
        container: Some(pod.runtime.name.clone()),
        previous: reading == Reading::Previous,
        limit_bytes: Some(limit as i64),
        ..LogParams::default()
    }
}

/// What has arrived stays in `log` if the future is dropped.
async fn append(cluster: &Cluster, pod: &PodView, params: &LogParams, log: &mut Vec<u8>) -> anyhow::Result<()> {
    let api = cluster.api::<Pod>(&pod.key.namespace);
    let stream = match api.log_stream(&pod.key.name, params).await {
        // The pod is gone, or the container has not started.
        Err(kube::Error::Api(status)) if [400, 404].contains(&status.code) => return Ok(()),
        stream => stream?,
    };
    pin!(stream.take(READ_LIMIT as u64)).read_to_end(log).await?;
    Ok(())
}

fn excerpt(log: &str, position: Option<i64>, is_whole: bool) -> Excerpt {
    let mut lines: Vec<_> = log.lines().filter_map(line).collect();
    let count = lines.len();
    lines.retain(|line| Some(line.at_ns) > position);
    let follows_gap = match position {
        // The line at the position is read again, unless it was rotated away or too many have followed it.
        Some(_) => lines.len() == count,
        None => !is_whole || count >= TAILS[0],
    };
    Excerpt { lines, follows_gap }
}

/// `None` for the kubelet's own complaints, which it sends as if they were the log.
fn line(line: &str) -> Option<LogLine> {
    let (time, text) = line.split_once(' ')?;
    let at_ns = time.parse::<Timestamp>().ok()?.as_nanosecond().try_into().ok()?;
    let text = match head(text, LINE_LIMIT) {
        kept if kept.len() < text.len() => format!("{kept} [{} more bytes were not kept]", text.len() - kept.len()),
        whole => whole.into(),
    };
    Some(LogLine { at_ns, text })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "1970-01-01T00:00:00.000000005Z one\n1970-01-01T00:00:00.000000007Z \nunable to retrieve logs";

    #[test]
    fn a_log_is_taken_up_where_it_was_left_and_a_jump_is_noticed() {
        let read = |position, is_whole| {
            let Excerpt { lines, follows_gap } = excerpt(LOG, position, is_whole);
            (lines.into_iter().map(|line| line.text).collect::<Vec<_>>().join("|"), follows_gap)
        };
        assert_eq!(read(None, true), ("one|".into(), false));
        assert_eq!(read(None, false), ("one|".into(), true));
        assert_eq!(read(Some(5), false), (String::new(), false));
        assert_eq!(read(Some(3), true), ("one|".into(), true));
    }

    #[test]
    fn a_long_line_is_cut_between_characters_and_says_so() {
        let text = line(&format!("1970-01-01T00:00:00Z a{}", "é".repeat(LINE_LIMIT))).unwrap().text;
        assert!(text.ends_with("é [16386 more bytes were not kept]"), "{}", &text[text.len() - 33..]);
    }
}
