//! The output of containers, in chunks that follow each other without overlap.

use fissile_wire::state::{
    history::{LogChunk, LogLine, LogPage, mentions},
    operations::KeepLog,
};
use sqlx::AnyPool;

use super::{insert, parse};
use crate::{
    database::statements::{json, rows, sql},
    error::{Error, Result},
    transaction::{Checked, Transaction, check},
    usage::Kind,
};

/// A row takes lines until it has this much, so that room is made in small steps.
const ROW_BYTES: usize = 32 << 10;
const ROWS_AT_A_TIME: i64 = 32;
/// A page ends once so much has been looked through, or so many lines have been found.
const PAGE_SCAN_BYTES: usize = 16 << 20;
const PAGE_BYTES: usize = 1 << 20;

pub struct Query {
    pub namespace: String,
    pub owner: String,
    pub since_ms: i64,
    /// The `next` of an earlier page.
    pub before: Option<String>,
    pub pod: Option<String>,
    pub version: Option<String>,
    pub request_id: Option<String>,
}

pub async fn keep(transaction: &mut Transaction<'_>, log: KeepLog) -> Checked<()> {
    let KeepLog { namespace, owner, continues, mut chunk } = log;
    let query = "SELECT position FROM log_positions WHERE namespace = $1 AND container = $2";
    let stored = rows!(query, &namespace, &chunk.container).fetch_optional(transaction.connection()).await?;
    chunk.resume(stored.map(|(position,): (i64,)| position), continues);
    let Some(position) = chunk.lines.iter().map(|line| line.at_ns).max() else { return Ok(Ok(())) };
    check!(transaction.check_disk(chunk.lines.iter().map(LogLine::size).sum::<usize>() as i64).await?);

    let mut lines = std::mem::take(&mut chunk.lines).into_iter().peekable();
    // In the order of the lines, also within one millisecond.
    for number in 0.. {
        let mut size = 0;
        while let Some(line) = lines.next_if(|_| size < ROW_BYTES) {
            size += line.size();
            chunk.lines.push(line);
        }
        let Some(last) = chunk.lines.last().map(|line| line.at_ns) else { break };
        let id = format!("{last:020}-{number:04}-{}", chunk.container);
        insert(transaction, Kind::Logs.of(&namespace, &owner), (last / 1_000_000, &id), json(&chunk)).await?;
        chunk.lines.clear();
        chunk.follows_gap = false;
    }
    let statement = "INSERT INTO log_positions VALUES ($1, $2, $3, $4)
        ON CONFLICT (namespace, container) DO UPDATE SET position = $3, at = $4";
    sql!(statement, namespace, chunk.container, position, transaction.now).execute(transaction.connection()).await?;
    Ok(Ok(()))
}

pub async fn read(readers: &AnyPool, query: &Query) -> Result<LogPage> {
    let (mut at, mut id) = match &query.before {
        None => (i64::MAX, String::new()),
        Some(before) => before
            .split_once('-')
            .and_then(|(nanoseconds, _)| Some((nanoseconds.parse::<i64>().ok()? / 1_000_000, before.clone())))
            .ok_or_else(|| Error::bad_request("before is not the next of an earlier page"))?,
    };
    let evicted = "SELECT at FROM log_evictions WHERE namespace = $1 AND name = $2 AND at >= $3";
    let evicted = rows!(evicted, &query.namespace, &query.owner, query.since_ms).fetch_optional(readers).await?;
    let mut page = LogPage { evicted_until_ms: evicted.map(|(at,): (i64,)| at), ..LogPage::default() };
    let (mut scanned, mut found) = (0, 0);
    loop {
        let text = "SELECT at, id, data FROM history WHERE namespace = $1 AND kind = 'logs' AND name = $2
            AND at >= $3 AND (at, id) < ($4, $5) ORDER BY at DESC, id DESC LIMIT $6";
        let rows = rows!(text, &query.namespace, &query.owner, query.since_ms, at, id.clone(), ROWS_AT_A_TIME);
        let rows: Vec<(i64, String, String)> = rows.fetch_all(readers).await?;
        if rows.is_empty() {
            return Ok(page);
        }
        for (row_at, row_id, data) in rows {
            (at, id, scanned) = (row_at, row_id, scanned + data.len());
            if let Some(chunk) = query.select(parse(&data)?) {
                found += chunk.container.len() + chunk.pod.len() + chunk.lines.iter().map(LogLine::size).sum::<usize>();
                page.chunks.push(chunk);
            }
            if found >= PAGE_BYTES || scanned >= PAGE_SCAN_BYTES {
                return Ok(LogPage { next: Some(id), ..page });
            }
        }
    }
}

impl Query {
    /// A gap stays in the answer even if no line beside it is wanted, since a wanted one may have been in it.
    fn select(&self, mut chunk: LogChunk) -> Option<LogChunk> {
        let is_wanted = self.pod.as_ref().is_none_or(|pod| *pod == chunk.pod)
            && (self.version.is_none() || self.version == chunk.version);
        let since_ns = self.since_ms.saturating_mul(1_000_000);
        chunk.follows_gap &= chunk.lines.first().is_some_and(|line| line.at_ns >= since_ns);
        let id = self.request_id.as_deref();
        chunk.lines.retain(|line| line.at_ns >= since_ns && id.is_none_or(|id| mentions(&line.text, id)));
        (is_wanted && (chunk.follows_gap || !chunk.lines.is_empty())).then_some(chunk)
    }
}
