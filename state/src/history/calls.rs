//! The calls that routers have recorded, and each function's counts by the minute.

use std::cmp::Reverse;

use fissile_wire::state::history::{CallClass, CallRecord, Calls, FunctionCalls, Minute};
use sqlx::{AnyPool, AssertSqlSafe};

use super::{insert, parse};
use crate::{
    database::statements::{json, rows, sql},
    error::Result,
    transaction::{Checked, Transaction, check},
    usage::Kind,
};

const MINUTE_MS: i64 = 60_000;
/// What a row may take on the disk.
const ROW_BYTES: i64 = 2048;

pub struct Query {
    pub namespace: String,
    pub function: Option<String>,
    pub request_id: Option<String>,
    pub only_failed: bool,
    pub since_ms: i64,
    pub limit: usize,
}

pub async fn keep(transaction: &mut Transaction<'_>, batch: Vec<FunctionCalls>) -> Checked<()> {
    check!(transaction.check_disk(ROW_BYTES * batch.iter().map(FunctionCalls::size).sum::<usize>() as i64).await?);
    for FunctionCalls { namespace, function, counts, records } in batch {
        for record in records {
            let kind = match record.class() {
                CallClass::Error => Kind::Errors,
                CallClass::Refusal => Kind::Refusals,
                CallClass::Success => Kind::Successes,
            };
            // Callers choose request ids, so two calls of one millisecond can have the same.
            let id = format!("{} {}", record.request_id, record.duration_us);
            insert(transaction, kind.of(&namespace, &function), (record.at_ms, &id), json(&record)).await?;
        }
        if let Some(counts) = counts {
            count(transaction, &namespace, &function, counts).await?;
        }
    }
    Ok(Ok(()))
}

async fn count(transaction: &mut Transaction<'_>, namespace: &str, name: &str, mut sum: Minute) -> sqlx::Result<()> {
    sum.at_ms -= sum.at_ms.rem_euclid(MINUTE_MS);
    let query = "SELECT data FROM history WHERE namespace = $1 AND kind = 'minutes' AND name = $2 AND at = $3";
    let known = rows!(query, namespace, name, sum.at_ms).fetch_optional(transaction.connection()).await?;
    let Some((known,)): Option<(String,)> = known else {
        return insert(transaction, Kind::Minutes.of(namespace, name), (sum.at_ms, ""), json(&sum)).await;
    };
    sum.add(&parse(&known).unwrap_or_default());
    let statement = "UPDATE history SET data = $4 WHERE namespace = $1 AND kind = 'minutes' AND name = $2 AND at = $3";
    sql!(statement, namespace, name, sum.at_ms, json(&sum)).execute(transaction.connection()).await.map(drop)
}

pub async fn list(readers: &AnyPool, query: &Query) -> Result<Calls> {
    let kinds = [Kind::Errors, Kind::Refusals].into_iter().chain((!query.only_failed).then_some(Kind::Successes));
    let of_function = if query.function.is_some() { "name = $3" } else { "$3 = ''" };
    let text = format!(
        "SELECT data FROM history WHERE namespace = $1 AND kind = $2 AND {of_function} AND at >= $4
        AND substr(id, 1, length($5)) = $5 ORDER BY at DESC LIMIT $6"
    );
    let function = query.function.as_deref().unwrap_or_default();
    let id = query.request_id.as_ref().map(|id| format!("{id} ")).unwrap_or_default();
    let mut calls = Vec::<CallRecord>::new();
    for kind in kinds.map(<&str>::from) {
        let (text, most) = (AssertSqlSafe(text.clone()), query.limit as i64 + 1);
        let found: Vec<(String,)> =
            rows!(text, &query.namespace, kind, function, query.since_ms, &id, most).fetch_all(readers).await?;
        calls.extend(found.iter().map(|(data,)| parse(data)).collect::<Result<Vec<_>>>()?);
    }
    calls.sort_by_key(|call| Reverse(call.at_ms));
    let has_more = calls.len() > query.limit;
    calls.truncate(query.limit);
    Ok(Calls { calls, has_more })
}

pub async fn activity(readers: &AnyPool, namespace: &str, function: &str, since_ms: i64) -> Result<Vec<Minute>> {
    let query = "SELECT data FROM history WHERE namespace = $1 AND kind = 'minutes' AND name = $2 AND at > $3
        ORDER BY at";
    let query = rows!(query, namespace, function, since_ms.saturating_sub(MINUTE_MS));
    query.fetch_all(readers).await?.iter().map(|(data,): &(String,)| parse(data)).collect()
}
