//! Takes the calls that are due, for this replica to run.

use bytes::Bytes;
use fissile_wire::state::{Envelope, InvocationId};

use super::{
    Lane,
    scheduler::{Progress, Turn, running_limit},
};
use crate::{
    database::statements::{for_ids, rows},
    transaction::Transaction,
};

/// A larger call's body is read when there is memory for it.
const SMALL_CALL: i64 = 16 << 10;

pub struct Claimed {
    pub id: InvocationId,
    pub lane: Lane,
    /// `None` if it cannot be read.
    pub envelope: Option<Envelope>,
    pub body: Option<Bytes>,
    pub size: i64,
    /// Those that have failed so far, and those that broke off through no fault of the function's.
    pub attempts: u32,
    pub interruptions: u32,
    pub last_cause: Option<String>,
    pub enqueued_at: i64,
    pub first_due_at: i64,
}

pub struct Claim {
    pub lane: Lane,
    pub calls: Vec<Claimed>,
    pub progress: Progress,
}

pub async fn claim(transaction: &mut Transaction<'_>, replica: &str, turn: Turn) -> sqlx::Result<Claim> {
    let Turn { lane, count, most_running, limit: known_limit } = turn;
    let mut calls = due_calls(transaction, &lane, count).await?;
    let limit = calls.last().map(|newest| match newest.envelope.as_ref().and_then(|it| it.policy.as_ref()) {
        Some(policy) => running_limit(policy.capacity, most_running),
        // The first attempt asks a router.
        None => known_limit.unwrap_or(1),
    });

    let query = "SELECT (SELECT count(*) FROM calls WHERE namespace = $1 AND callee = $2 AND due_at IS NULL),
        (SELECT min(due_at) FROM calls WHERE namespace = $1 AND callee = $2 AND due_at > $3)";
    let query = rows!(query, &*lane.namespace, &*lane.callee, transaction.now);
    let (running, due_later): (i64, Option<i64>) = query.fetch_one(transaction.connection()).await?;
    let room = (i64::from(limit.unwrap_or_default()) - running).max(0) as usize;
    let may_have_more = calls.len() > room || calls.len() == count as usize;
    let is_contested = calls.len() > room && transaction.database.is_shared();
    calls.truncate(room);

    let ids: Vec<_> = calls.iter().map(|call| call.id.digits()).collect();
    let statement = "UPDATE calls SET owner = {value}, due_at = NULL WHERE id IN ({ids})";
    for_ids(transaction.connection, statement, Some(replica), &ids).await?;
    let next_due_at = if may_have_more { Some(transaction.now) } else { due_later };
    Ok(Claim { lane, progress: Progress { started: calls.len() as u32, limit, next_due_at, is_contested }, calls })
}

async fn due_calls(transaction: &mut Transaction<'_>, lane: &Lane, count: u32) -> sqlx::Result<Vec<Claimed>> {
    type Row = (String, i64, i64, Option<String>, i64, i64, i64, String, Option<Vec<u8>>);
    let query = "SELECT id, attempts, interruptions, cause, enqueued_at, first_due_at, size, envelope,
            CASE WHEN size <= $1 THEN body END
        FROM calls WHERE namespace = $2 AND callee = $3 AND due_at <= $4 ORDER BY due_at LIMIT $5";
    let query = rows!(query, SMALL_CALL, &*lane.namespace, &*lane.callee, transaction.now, i64::from(count));
    let rows: Vec<Row> = query.fetch_all(transaction.connection()).await?;
    let claimed = |(id, attempts, interruptions, last_cause, enqueued_at, first_due_at, size, envelope, body): Row| {
        Ok(Claimed {
            id: id.parse().map_err(|error: &str| sqlx::Error::Decode(error.into()))?,
            lane: lane.clone(),
            envelope: serde_json::from_str(&envelope).ok(),
            body: body.map(Bytes::from),
            size,
            attempts: attempts as u32,
            interruptions: interruptions as u32,
            last_cause,
            enqueued_at,
            first_due_at,
        })
    };
    rows.into_iter().map(claimed).collect()
}
