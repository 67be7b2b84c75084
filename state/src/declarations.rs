//! What the operator says of keyspaces, subscriptions and namespaces, since this service cannot read Kubernetes.

use std::time::Duration;

use fissile_wire::state::{
    KAFKA_OUTBOX,
    operations::{Declare, Keyspace, Stock, Subscription},
};
use sqlx::{AnyPool, AssertSqlSafe};

use crate::{
    clock::millis,
    database::statements::{rows, sql},
    error::Result,
    transaction::{CHUNK, Transaction},
    usage::{Amount, Kind, Ledger},
};

/// Time to undo an edit, or to apply the Functions of a cluster that is being restored.
const CLOSED_LIFETIME: Duration = Duration::from_secs(7 * 86_400);
/// The tables that can be large, with their keys, and the others.
const LARGE_TABLES: [(&str, &str); 7] = [
    ("calls", "id"),
    ("results", "id"),
    ("dead_letters", "id"),
    ("events", "namespace, topic, seq"),
    ("entries", "namespace, keyspace, name"),
    ("history", "namespace, kind, name, at, id"),
    ("log_positions", "namespace, container"),
];
const SMALL_TABLES: [&str; 5] = ["topics", "subscriptions", "keyspaces", "log_evictions", "usage"];

type KeyspaceRow = (String, String, i64, i64, Option<i64>, i64);

fn keyspace((namespace, name, max_keys, max_value_bytes, default_ttl_ms, retained): KeyspaceRow) -> Keyspace {
    Keyspace { namespace, name, max_keys, max_value_bytes, default_ttl_ms, retained: retained != 0 }
}

pub async fn open_keyspace(readers: &AnyPool, namespace: &str, name: &str) -> Result<Option<Keyspace>> {
    let query = "SELECT namespace, keyspace, max_keys, max_value_bytes, default_ttl, retained FROM keyspaces
        WHERE closed_at IS NULL AND namespace = $1 AND keyspace = $2";
    Ok(rows!(query, namespace, name).fetch_optional(readers).await?.map(keyspace))
}

pub async fn stock(readers: &AnyPool) -> Result<Stock> {
    let query = "SELECT namespace, keyspace, max_keys, max_value_bytes, default_ttl, retained FROM keyspaces
        WHERE closed_at IS NULL";
    let keyspaces = rows!(query).fetch_all(readers).await?.into_iter().map(keyspace).collect();
    let query = rows!("SELECT namespace, topic, subscriber FROM subscriptions WHERE namespace <> $1", KAFKA_OUTBOX.0);
    let subscription = |(namespace, topic, subscriber)| Subscription { namespace, topic, subscriber };
    Ok(Stock { keyspaces, subscriptions: query.fetch_all(readers).await?.into_iter().map(subscription).collect() })
}

/// Erasing takes several steps. Says whether another is needed.
pub async fn apply(transaction: &mut Transaction<'_>, declared: Declare) -> sqlx::Result<bool> {
    let statement = match declared {
        Declare::OpenKeyspace(Keyspace { namespace, name, max_keys, max_value_bytes, default_ttl_ms, retained }) => {
            let statement =
                "INSERT INTO keyspaces VALUES ($1, $2, $3, $4, $5, $6, NULL) ON CONFLICT (namespace, keyspace)
                DO UPDATE SET max_keys = $3, max_value_bytes = $4, default_ttl = $5, retained = $6, closed_at = NULL";
            sql!(statement, namespace, name, max_keys, max_value_bytes, default_ttl_ms, i64::from(retained))
        }
        Declare::CloseKeyspace { namespace, name } => {
            let statement =
                "UPDATE keyspaces SET closed_at = $3 WHERE namespace = $1 AND keyspace = $2 AND closed_at IS NULL";
            sql!(statement, namespace, name, transaction.now)
        }
        Declare::EraseKeyspace { namespace, name } => return erase_keyspace(transaction, &namespace, &name).await,
        Declare::Unsubscribe(Subscription { namespace, topic, subscriber }) => {
            let statement = "DELETE FROM subscriptions WHERE namespace = $1 AND topic = $2 AND subscriber = $3";
            sql!(statement, namespace, topic, subscriber)
        }
        Declare::EraseNamespace(namespace) => return erase_namespace(transaction, &namespace).await,
    };
    statement.execute(transaction.connection()).await.map(|_| false)
}

async fn erase_keyspace(transaction: &mut Transaction<'_>, namespace: &str, name: &str) -> sqlx::Result<bool> {
    let statement = "DELETE FROM entries WHERE namespace = $1 AND keyspace = $2 AND name IN
        (SELECT name FROM entries WHERE namespace = $1 AND keyspace = $2 LIMIT $3) RETURNING size";
    let sizes: Vec<(i64,)> = rows!(statement, namespace, name, CHUNK).fetch_all(transaction.connection()).await?;
    transaction.ledger.add(Kind::Keys.of(namespace, name), Amount::removed(sizes.iter().map(|(size,)| *size)));
    if sizes.is_empty() {
        let statement = sql!("DELETE FROM keyspaces WHERE namespace = $1 AND keyspace = $2", namespace, name);
        statement.execute(transaction.connection()).await?;
    }
    Ok(!sizes.is_empty())
}

/// The counts go in the step that finds nothing left to count.
async fn erase_namespace(transaction: &mut Transaction<'_>, namespace: &str) -> sqlx::Result<bool> {
    for (table, key) in LARGE_TABLES {
        let statement =
            format!("DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE namespace = $1 LIMIT $2)");
        if sql!(AssertSqlSafe(statement), namespace, 4 * CHUNK).execute(transaction.connection()).await?.rows_affected()
            > 0
        {
            return Ok(true);
        }
    }
    transaction.ledger.save(transaction.connection).await?;
    *transaction.ledger = Ledger::default();
    for table in SMALL_TABLES {
        let statement = AssertSqlSafe(format!("DELETE FROM {table} WHERE namespace = $1"));
        sql!(statement, namespace).execute(transaction.connection()).await?;
    }
    Ok(false)
}

/// Erases part of a keyspace that has long been closed. Says whether there was one.
pub async fn trim(transaction: &mut Transaction<'_>) -> sqlx::Result<bool> {
    let query = "SELECT namespace, keyspace FROM keyspaces WHERE retained = 0 AND closed_at < $1 LIMIT 1";
    let query = rows!(query, transaction.now - millis(CLOSED_LIFETIME));
    let Some((namespace, name)): Option<(String, String)> = query.fetch_optional(transaction.connection()).await?
    else {
        return Ok(false);
    };
    erase_keyspace(transaction, &namespace, &name).await.map(|_| true)
}
