//! Keyed state. A key that has expired is absent from that moment, though its row goes a little later.

use bytes::Bytes;
use fissile_wire::state::{api::Keys, operations::Keyspace};
use sqlx::AnyPool;

use crate::{
    clock,
    database::statements::{rows, sql},
    error::{Error, Result},
    transaction::{CHUNK, Checked, Transaction, check},
    usage::{Account, Amount, Kind, size_of_row},
};

pub struct Put {
    pub key: String,
    pub value: Bytes,
    /// 0 means that the key must not exist.
    pub expected_version: Option<i64>,
    /// `None` means for ever.
    pub ttl_ms: Option<i64>,
}

fn account(keyspace: &Keyspace) -> Account {
    Kind::Keys.of(&keyspace.namespace, &keyspace.name)
}

/// The value and its version.
pub async fn get(readers: &AnyPool, keyspace: &Keyspace, key: &str) -> Result<(Vec<u8>, i64)> {
    let query = "SELECT body, version FROM entries
        WHERE namespace = $1 AND keyspace = $2 AND name = $3 AND (expires_at IS NULL OR expires_at > $4)";
    let query = rows!(query, &keyspace.namespace, &keyspace.name, key.as_bytes(), clock::now());
    query.fetch_optional(readers).await?.ok_or_else(|| Error::NotFound("there is no such key".into()))
}

pub async fn list(readers: &AnyPool, keyspace: &Keyspace, prefix: &str, after: &str, limit: usize) -> Result<Keys> {
    let query = "SELECT name FROM entries WHERE namespace = $1 AND keyspace = $2 AND name >= $3 AND name < $4
        AND (expires_at IS NULL OR expires_at > $5) ORDER BY name LIMIT $6";
    // No text has the byte 255, and none sorts between a key and that key with a zero after it.
    let (first, end) =
        (prefix.as_bytes().to_vec().max([after.as_bytes(), &[0]].concat()), [prefix.as_bytes(), &[255]].concat());
    let query = rows!(query, &keyspace.namespace, &keyspace.name, first, end, clock::now(), limit as i64 + 1);
    let names: Vec<(Vec<u8>,)> = query.fetch_all(readers).await?;
    let keys: Vec<String> = names.iter().take(limit).map(|(name,)| String::from_utf8_lossy(name).into()).collect();
    Ok(Keys { cursor: keys.last().filter(|_| names.len() > limit).cloned(), keys })
}

/// Gives the new version.
pub async fn put(transaction: &mut Transaction<'_>, keyspace: &Keyspace, put: Put) -> Checked<i64> {
    let Put { key, value, expected_version, ttl_ms } = put;
    let (version, old_size) = check!(current(transaction, keyspace, &key, expected_version).await?).unzip();
    let size = size_of_row(&key, &value);
    if old_size.is_none() {
        check!(check_key_count(transaction, keyspace).await?);
    }
    // A namespace that is full can still change and shrink what it has.
    if old_size.is_none_or(|old_size| size > old_size) {
        check!(transaction.check_quota(&Kind::Keys.of_namespace(&keyspace.namespace), "delete some").await?);
        check!(transaction.check_disk(size).await?);
    }
    let (version, expires_at) = (version.unwrap_or(0) + 1, ttl_ms.map(|ttl| transaction.now.saturating_add(ttl)));
    let statement = "INSERT INTO entries VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (namespace, keyspace, name)
        DO UPDATE SET version = excluded.version, expires_at = excluded.expires_at, size = excluded.size, body = excluded.body";
    let save = sql!(statement, &keyspace.namespace, &keyspace.name, key.as_bytes(), version, expires_at, size, &*value);
    save.execute(transaction.connection()).await?;
    transaction.ledger.add(account(keyspace), Amount::one(size).plus(Amount::removed(old_size)));
    Ok(Ok(version))
}

pub async fn delete(
    transaction: &mut Transaction<'_>,
    keyspace: &Keyspace,
    key: &str,
    expected: Option<i64>,
) -> Checked<()> {
    match check!(current(transaction, keyspace, key, expected).await?) {
        Some((_, size)) => remove(transaction, keyspace, key, size).await.map(Ok),
        None => Ok(Ok(())),
    }
}

/// The version and size of a key that lives, if it has the version that is expected.
async fn current(
    transaction: &mut Transaction<'_>,
    keyspace: &Keyspace,
    key: &str,
    expected: Option<i64>,
) -> Checked<Option<(i64, i64)>> {
    let query = "SELECT version, size, expires_at FROM entries WHERE namespace = $1 AND keyspace = $2 AND name = $3";
    let query = rows!(query, &keyspace.namespace, &keyspace.name, key.as_bytes());
    let row: Option<(i64, i64, Option<i64>)> = query.fetch_optional(transaction.connection()).await?;
    let found = match row {
        Some((_, size, Some(expires_at))) if expires_at <= transaction.now => {
            remove(transaction, keyspace, key, size).await?;
            None
        }
        row => row.map(|(version, size, _)| (version, size)),
    };
    Ok(match (expected, found.map(|(version, _)| version)) {
        (None, _) | (Some(0), None) => Ok(found),
        (Some(expected), Some(version)) if expected == version => Ok(found),
        (Some(expected), Some(version)) => {
            Err(Error::VersionConflict(format!("the key has version {version}, not {expected}")))
        }
        (Some(_), None) => Err(Error::VersionConflict("the key does not exist".into())),
    })
}

async fn remove(transaction: &mut Transaction<'_>, keyspace: &Keyspace, key: &str, size: i64) -> sqlx::Result<()> {
    let statement = "DELETE FROM entries WHERE namespace = $1 AND keyspace = $2 AND name = $3";
    sql!(statement, &keyspace.namespace, &keyspace.name, key.as_bytes()).execute(transaction.connection()).await?;
    transaction.ledger.add(account(keyspace), Amount::removed([size]));
    Ok(())
}

async fn check_key_count(transaction: &mut Transaction<'_>, keyspace: &Keyspace) -> Checked<()> {
    let mut may_have_expired = true;
    while transaction.usage(&account(keyspace)).await?.items >= keyspace.max_keys {
        if !may_have_expired {
            let message =
                format!("the keyspace has its {} keys; delete some, or raise spec.state.maxKeys", keyspace.max_keys);
            return Ok(Err(Error::TooManyKeys(message)));
        }
        may_have_expired = trim(transaction).await?;
    }
    Ok(Ok(()))
}

/// Removes some of the keys that have expired. Says whether more may follow.
pub async fn trim(transaction: &mut Transaction<'_>) -> sqlx::Result<bool> {
    let statement = "DELETE FROM entries WHERE (namespace, keyspace, name) IN
        (SELECT namespace, keyspace, name FROM entries WHERE expires_at <= $1 LIMIT $2) RETURNING namespace, keyspace, size";
    let removed: Vec<(String, String, i64)> =
        rows!(statement, transaction.now, CHUNK).fetch_all(transaction.connection()).await?;
    for (namespace, keyspace, size) in &removed {
        transaction.ledger.add(Kind::Keys.of(namespace, keyspace), Amount::removed([*size]));
    }
    Ok(removed.len() == CHUNK as usize)
}
