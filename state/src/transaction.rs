//! What a change to the database is given.
//!
//! Many changes share a transaction. So a change checks all that could refuse it before it writes, and returns
//! the refusal inside `Ok`. An `Err` is the database's, and fails them all.

use std::collections::BTreeSet;

use sqlx::AnyConnection;

use crate::{
    database::Database,
    error::{Error, Result},
    lane::Lane,
    topic_name::Topic,
    usage::{Account, Amount, Ledger, Quotas},
};

/// The most rows that one step removes.
pub const CHUNK: i64 = 256;

/// The outer error is the database's, and the inner one a refusal.
pub type Checked<T> = sqlx::Result<Result<T>>;

/// Returns a refusal from a function that gives [`Checked`].
macro_rules! check {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(refusal) => return Ok(Err(refusal)),
        }
    };
}
pub(crate) use check;

pub struct Transaction<'a> {
    pub connection: &'a mut AnyConnection,
    pub database: &'a Database,
    pub ledger: &'a mut Ledger,
    pub quotas: Quotas,
    pub now: i64,
    /// The bytes that have been admitted to the disk so far.
    pub admitted: i64,
    pub effects: Effects,
}

/// What others must hear of.
#[derive(Default)]
pub struct Effects {
    /// The lanes that got a waiting call, and when it is due.
    pub due: Vec<(Lane, i64)>,
    pub published: BTreeSet<Topic>,
    /// A namespace for each call that was accepted, and for each dead letter.
    pub accepted: Vec<String>,
    pub dead_letters: Vec<String>,
}

impl Transaction<'_> {
    pub fn connection(&mut self) -> &mut AnyConnection {
        self.connection
    }

    pub async fn usage(&mut self, account: &Account) -> sqlx::Result<Amount> {
        self.ledger.get(self.connection, account).await
    }

    pub async fn is_full(&mut self, account: &Account) -> sqlx::Result<bool> {
        Ok(self.usage(account).await?.reaches(self.quotas.of(account)))
    }

    /// Refuses with `remedy` if the account has reached its quota.
    pub async fn check_quota(&mut self, account: &Account, remedy: &str) -> Checked<()> {
        if !self.is_full(account).await? {
            return Ok(Ok(()));
        }
        let Amount { items, bytes } = self.quotas.of(account);
        let holder = if account.name.is_empty() { "the namespace" } else { &account.name };
        let things = <&str>::from(account.kind).replace('_', " ");
        Ok(Err(Error::Quota(format!("{holder} has its quota of {items} {things} or {} MiB; {remedy}", bytes >> 20))))
    }

    pub async fn check_disk(&mut self, bytes: i64) -> Checked<()> {
        let Some(volume) = &self.database.volume else { return Ok(Ok(())) };
        // A row is in the log and in the database for a while.
        let needed = 2 * (self.admitted + bytes);
        if needed > volume.least_room() && needed > volume.room(self.connection).await? {
            return Ok(Err(Error::DiskFull));
        }
        self.admitted += bytes;
        Ok(Ok(()))
    }
}
