//! What is kept of a call that has ended.

use bytes::Bytes;
use fissile_wire::state::{InvocationId, api::Invocation};

use crate::{
    database::statements::{for_ids, insert_many, json, rows},
    transaction::{CHUNK, Transaction},
    usage::{Amount, Kind, size_of_row},
};

pub struct NewResult {
    pub invocation: Invocation,
    pub body: Bytes,
}

pub async fn insert(transaction: &mut Transaction<'_>, results: Vec<NewResult>) -> sqlx::Result<()> {
    let mut rows = Vec::new();
    for NewResult { mut invocation, mut body } in results {
        if let Some(answer) = invocation.result.as_mut().filter(|answer| answer.bytes > 1024)
            && transaction.check_disk(body.len() as i64).await?.is_err()
        {
            (answer.bytes, answer.truncated, body) = (0, true, Bytes::new());
        }
        let text = json(&invocation);
        let size = size_of_row(&text, &body);
        transaction.ledger.add(Kind::Results.of_namespace(&invocation.namespace), Amount::one(size));
        rows.push((invocation, size, text, body));
    }
    let (statement, now) = ("INSERT INTO results VALUES {rows}", transaction.now);
    insert_many(transaction.connection, (statement, 6), &rows, |query, (invocation, size, text, body)| {
        query.bind(invocation.id.digits()).bind(&invocation.namespace).bind(now).bind(*size).bind(text).bind(&**body)
    })
    .await
}

/// For a call that is to run again.
pub async fn forget(transaction: &mut Transaction<'_>, id: InvocationId) -> sqlx::Result<()> {
    let statement = rows!("DELETE FROM results WHERE id = $1 RETURNING namespace, size", id.digits());
    let removed: Vec<(String, i64)> = statement.fetch_all(transaction.connection()).await?;
    for (namespace, size) in removed {
        transaction.ledger.add(Kind::Results.of_namespace(&namespace), Amount::removed([size]));
    }
    Ok(())
}

/// Removes a namespace's oldest results, if they ended before `cutoff` or it is over its quota. Says whether more may follow.
pub async fn trim(transaction: &mut Transaction<'_>, namespace: &str, cutoff: i64) -> sqlx::Result<bool> {
    let account = Kind::Results.of_namespace(namespace);
    let (mut held, quota) = (transaction.usage(&account).await?, transaction.quotas.of(&account));
    let latest = if held.reaches(quota) { i64::MAX } else { cutoff };
    let query = "SELECT id, finished_at, size FROM results WHERE namespace = $1 AND finished_at < $2
        ORDER BY finished_at LIMIT $3";
    let oldest: Vec<(String, i64, i64)> =
        rows!(query, namespace, latest, CHUNK).fetch_all(transaction.connection()).await?;
    let mut ids = Vec::new();
    for (id, finished_at, size) in oldest {
        if finished_at >= cutoff && !held.reaches(quota) {
            break;
        }
        held = held.plus(Amount::removed([size]));
        transaction.ledger.add(account.clone(), Amount::removed([size]));
        ids.push(id);
    }
    for_ids(transaction.connection, "DELETE FROM results WHERE id IN ({ids})", None, &ids).await?;
    Ok(ids.len() == CHUNK as usize)
}
