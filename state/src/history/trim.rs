//! Removes the history that is too old, or too much.

use std::sync::Arc;

use sqlx::AssertSqlSafe;

use super::shares;
use crate::{
    clock,
    database::statements::{rows, sql},
    error::Result,
    service::Service,
    transaction::{CHUNK, Transaction},
    usage::{Account, Amount, Kind},
};

const ACCOUNTS_AT_A_TIME: usize = 32;
/// The history takes at most one part in so many of a volume.
const VOLUME_PARTS: i64 = 4;

pub async fn trim(service: &Service) -> Result<()> {
    let cutoff = clock::now().saturating_sub(clock::millis(service.history.history_retention));
    service.repeat(move |transaction| Box::pin(expire(transaction, cutoff))).await?;

    let query = "SELECT namespace, kind, name, items, bytes FROM usage
        WHERE name <> '' AND kind IN ('errors', 'refusals', 'successes', 'minutes', 'logs')";
    let rows: Vec<(String, String, String, i64, i64)> = rows!(query).fetch_all(service.readers()).await?;
    let held = rows.into_iter().filter_map(|(namespace, kind, name, items, bytes)| {
        Some((Account { namespace, kind: kind.parse().ok()?, name }, Amount { items, bytes }))
    });
    let of_volume = service.database.volume.as_ref().map_or(i64::MAX, |volume| volume.size() / VOLUME_PARTS);
    let total = of_volume.min(i64::from(service.history.history_size) << 20);
    for accounts in shares::excess(&held.collect::<Vec<_>>(), &service.quotas, total).chunks(ACCOUNTS_AT_A_TIME) {
        let accounts: Arc<[_]> = accounts.into();
        service
            .repeat(move |transaction| {
                let accounts = accounts.clone();
                Box::pin(async move {
                    let mut removed = 0;
                    for (account, kept) in &*accounts {
                        removed += evict(transaction, account, *kept).await?;
                        if removed >= CHUNK {
                            return Ok(true);
                        }
                    }
                    Ok(false)
                })
            })
            .await?;
    }
    Ok(())
}

/// Says whether more may be left.
async fn expire(transaction: &mut Transaction<'_>, cutoff: i64) -> sqlx::Result<bool> {
    let statement = "DELETE FROM history WHERE (namespace, kind, name, at, id) IN
        (SELECT namespace, kind, name, at, id FROM history WHERE at < $1 LIMIT $2) RETURNING namespace, kind, name, size";
    let removed: Vec<(String, String, String, i64)> =
        rows!(statement, cutoff, CHUNK).fetch_all(transaction.connection()).await?;
    let mut most = removed.len() as u64;
    for (namespace, kind, name, size) in removed {
        if let Ok(kind) = kind.parse() {
            transaction.ledger.add(Account { namespace, kind, name }, Amount::removed([size]));
        }
    }
    for (table, key) in [("log_positions", "namespace, container"), ("log_evictions", "namespace, name")] {
        let statement =
            format!("DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE at < $1 LIMIT $2)");
        let done = sql!(AssertSqlSafe(statement), cutoff, CHUNK).execute(transaction.connection()).await?;
        most = most.max(done.rows_affected());
    }
    Ok(most >= CHUNK as u64)
}

/// Removes some of the oldest rows beyond `kept`, and says how many.
async fn evict(transaction: &mut Transaction<'_>, account: &Account, kept: Amount) -> sqlx::Result<i64> {
    let mut held = transaction.usage(account).await?;
    let is_over = |held: Amount| held.min(kept) != held;
    if !is_over(held) {
        return Ok(0);
    }
    let (Account { namespace, name, .. }, kind) = (account, <&str>::from(account.kind));
    let most = if held.bytes > kept.bytes { CHUNK } else { CHUNK.min(held.items - kept.items) };
    let query = "SELECT at, id, size FROM history WHERE namespace = $1 AND kind = $2 AND name = $3
        ORDER BY at, id LIMIT $4";
    let mut oldest: Vec<(i64, String, i64)> =
        rows!(query, namespace, kind, name, most).fetch_all(transaction.connection()).await?;
    oldest.retain(|(.., size)| {
        let must_go = is_over(held);
        held = held.plus(Amount::removed([*size]));
        must_go
    });
    let Some((at, id, _)) = oldest.last() else { return Ok(0) };
    let statement = "DELETE FROM history WHERE namespace = $1 AND kind = $2 AND name = $3 AND (at, id) <= ($4, $5)";
    sql!(statement, namespace, kind, name, *at, id).execute(transaction.connection()).await?;
    transaction.ledger.add(account.clone(), Amount::removed(oldest.iter().map(|(.., size)| *size)));
    if account.kind == Kind::Logs {
        let statement = "INSERT INTO log_evictions VALUES ($1, $2, $3)
            ON CONFLICT (namespace, name) DO UPDATE SET at = $3 WHERE log_evictions.at < $3";
        sql!(statement, namespace, name, *at).execute(transaction.connection()).await?;
    }
    Ok(oldest.len() as i64)
}
