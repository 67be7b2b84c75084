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
    transaction::Transaction,
    usage::{Amount, Kind, Ledger},
};

/// Time to undo an edit, or to apply the Functions of a cluster that is being restored.
const CLOSED_LIFETIME: Duration = Duration::from_secs(7 * 86_400);
const TABLES: [&str; 9] =
    ["calls", "results", "dead_letters", "events", "topics", "subscriptions", "entries", "keyspaces", "usage"];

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

pub async fn apply(transaction: &mut Transaction<'_>, declared: Declare) -> sqlx::Result<()> {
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
    statement.execute(transaction.connection()).await.map(drop)
}

async fn erase_keyspace(transaction: &mut Transaction<'_>, namespace: &str, name: &str) -> sqlx::Result<()> {
    for statement in [
        "DELETE FROM entries WHERE namespace = $1 AND keyspace = $2",
        "DELETE FROM keyspaces WHERE namespace = $1 AND keyspace = $2",
    ] {
        sql!(statement, namespace, name).execute(transaction.connection()).await?;
    }
    let account = Kind::Keys.of(namespace, name);
    let held = transaction.usage(&account).await?;
    transaction.ledger.add(account, Amount { items: -held.items, bytes: -held.bytes });
    Ok(())
}

async fn erase_namespace(transaction: &mut Transaction<'_>, namespace: &str) -> sqlx::Result<()> {
    transaction.ledger.save(transaction.connection).await?;
    *transaction.ledger = Ledger::default();
    for table in TABLES {
        let statement = AssertSqlSafe(format!("DELETE FROM {table} WHERE namespace = $1"));
        sql!(statement, namespace).execute(transaction.connection()).await?;
    }
    Ok(())
}

/// Erases one keyspace that has long been closed. Says whether there was one.
pub async fn trim(transaction: &mut Transaction<'_>) -> sqlx::Result<bool> {
    let query = "SELECT namespace, keyspace FROM keyspaces WHERE retained = 0 AND closed_at < $1 LIMIT 1";
    let query = rows!(query, transaction.now - millis(CLOSED_LIFETIME));
    let Some((namespace, name)): Option<(String, String)> = query.fetch_optional(transaction.connection()).await?
    else {
        return Ok(false);
    };
    erase_keyspace(transaction, &namespace, &name).await.map(|()| true)
}
