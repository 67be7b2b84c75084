//! Recent calls and logs. They share one table, in which each function has an account for each kind of row.
//!
//! A write is never refused for a quota. Instead, [`trim`] removes what is too old, and then the oldest rows of the
//! accounts that hold more than their share.

pub mod calls;
pub mod logs;
mod shares;
mod trim;

use serde::de::DeserializeOwned;

pub use self::trim::trim;
use crate::{
    database::statements::sql,
    error::{Error, Result},
    transaction::Transaction,
    usage::{Account, Amount, size_of_row},
};

/// Adds a row, unless a repeated request has done so before.
async fn insert(
    transaction: &mut Transaction<'_>,
    account: Account,
    (at, id): (i64, &str),
    data: String,
) -> sqlx::Result<()> {
    let (kind, size): (&str, _) = (account.kind.into(), size_of_row(&data, id.as_bytes()));
    let statement = "INSERT INTO history VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING";
    let statement = sql!(statement, &account.namespace, kind, &account.name, at, id, size, data);
    if statement.execute(transaction.connection()).await?.rows_affected() > 0 {
        transaction.ledger.add(account, Amount::one(size));
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(data: &str) -> Result<T> {
    serde_json::from_str(data).map_err(|error| Error::Unavailable(format!("a row of the history is damaged: {error}")))
}
