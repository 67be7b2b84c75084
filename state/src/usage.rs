//! What each namespace holds, and its quotas. The counts change in the same transaction as what they count.

use std::collections::HashMap;

use fissile_wire::state::MAX_BODY;
use sqlx::AnyConnection;

use crate::database::statements::{insert_many, rows};

/// More accounts than this are not remembered between transactions.
const REMEMBERED: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Calls,
    Results,
    DeadLetters,
    Events,
    Keys,
    /// This and the following are the history.
    Errors,
    Refusals,
    Successes,
    Minutes,
    Logs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Account {
    pub namespace: String,
    pub kind: Kind,
    /// A function, a topic or a keyspace. Empty for the whole namespace.
    pub name: String,
}

impl Kind {
    pub fn of(self, namespace: &str, name: &str) -> Account {
        Account { namespace: namespace.into(), kind: self, name: name.into() }
    }

    pub fn of_namespace(self, namespace: &str) -> Account {
        self.of(namespace, "")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub items: i64,
    pub bytes: i64,
}

impl Amount {
    pub fn one(bytes: i64) -> Self {
        Self { items: 1, bytes }
    }

    /// What removing rows of these sizes adds.
    pub fn removed(sizes: impl IntoIterator<Item = i64>) -> Self {
        sizes.into_iter().fold(Self::default(), |sum, size| sum.plus(Self { items: -1, bytes: -size }))
    }

    pub fn plus(self, other: Self) -> Self {
        Self { items: self.items + other.items, bytes: self.bytes + other.bytes }
    }

    pub fn min(self, other: Self) -> Self {
        Self { items: self.items.min(other.items), bytes: self.bytes.min(other.bytes) }
    }

    /// A quota takes one more item while it is not reached, so that "full" does not depend on that item's size.
    pub fn reaches(self, quota: Self) -> bool {
        self.items >= quota.items || self.bytes >= quota.bytes
    }

    pub fn part_of(self, quota: Self) -> f64 {
        (self.items as f64 / quota.items as f64).max(self.bytes as f64 / quota.bytes as f64)
    }
}

/// `ITEMS,MEBIBYTES`.
fn quota(text: &str) -> Result<Amount, &'static str> {
    let number = |text: &str| text.trim().parse::<u32>().ok().filter(|number| *number > 0).map(i64::from);
    let parsed = text.split_once(',').and_then(|(items, mebibytes)| Some((number(items)?, number(mebibytes)?)));
    let (items, mebibytes) = parsed.ok_or("write a count and a size in MiB, such as 10000,256")?;
    Ok(Amount { items, bytes: mebibytes << 20 })
}

/// Each is a count and a size in MiB.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Quotas {
    /// A namespace's calls that have not ended. One function may have half.
    #[arg(long, env = "FISSILE_STATE_CALLS_QUOTA", default_value = "2000000,2048", value_parser = quota)]
    calls_quota: Amount,
    /// A namespace's results. The oldest make room.
    #[arg(long, env = "FISSILE_STATE_RESULTS_QUOTA", default_value = "200000,256", value_parser = quota)]
    results_quota: Amount,
    /// A namespace's dead letters.
    #[arg(long, env = "FISSILE_STATE_DEAD_LETTERS_QUOTA", default_value = "100000,256", value_parser = quota)]
    dead_letters_quota: Amount,
    /// A namespace's events. One topic may have half.
    #[arg(long, env = "FISSILE_STATE_EVENTS_QUOTA", default_value = "200000,256", value_parser = quota)]
    events_quota: Amount,
    /// A namespace's keys.
    #[arg(long, env = "FISSILE_STATE_KEYS_QUOTA", default_value = "1000000,256", value_parser = quota)]
    keys_quota: Amount,
    /// A namespace's stored logs, in chunks of lines. One function may have a sixteenth.
    #[arg(long, env = "FISSILE_STATE_LOGS_QUOTA", default_value = "200000,128", value_parser = quota)]
    logs_quota: Amount,
    /// A namespace's recorded errors. As much again goes for each of refusals, successes and counts.
    #[arg(long, env = "FISSILE_STATE_HISTORY_QUOTA", default_value = "200000,64", value_parser = quota)]
    history_quota: Amount,
}

impl Quotas {
    pub fn of(&self, account: &Account) -> Amount {
        let whole = match account.kind {
            Kind::Calls => self.calls_quota,
            Kind::Results => self.results_quota,
            Kind::DeadLetters => self.dead_letters_quota,
            Kind::Events => self.events_quota,
            Kind::Keys => self.keys_quota,
            Kind::Errors | Kind::Refusals | Kind::Successes | Kind::Minutes => self.history_quota,
            Kind::Logs => self.logs_quota,
        };
        let part = |parts: i64| Amount { items: (whole.items + parts - 1) / parts, bytes: whole.bytes / parts };
        match account.kind {
            _ if account.name.is_empty() => whole,
            Kind::Errors => Amount { items: 2000, ..whole },
            Kind::Refusals | Kind::Successes => Amount { items: 500, ..whole },
            // A day, and a little.
            Kind::Minutes => Amount { items: 1500, ..whole },
            Kind::Logs => part(16),
            Kind::Calls | Kind::Results | Kind::DeadLetters | Kind::Events | Kind::Keys => part(2),
        }
    }
}

/// The counts as a transaction sees them.
#[derive(Default)]
pub struct Ledger {
    stored: HashMap<Account, Amount>,
    changes: HashMap<Account, Amount>,
}

impl Ledger {
    pub async fn get(&mut self, connection: &mut AnyConnection, account: &Account) -> sqlx::Result<Amount> {
        if !self.stored.contains_key(account) {
            let query = "SELECT items, bytes FROM usage WHERE namespace = $1 AND kind = $2 AND name = $3";
            let kind: &str = account.kind.into();
            let row = rows!(query, &account.namespace, kind, &account.name).fetch_optional(connection).await?;
            let (items, bytes) = row.unwrap_or_default();
            self.stored.insert(account.clone(), Amount { items, bytes });
        }
        Ok(self.stored[account].plus(self.changes.get(account).copied().unwrap_or_default()))
    }

    /// Adds to the account, and to that of its namespace.
    pub fn add(&mut self, account: Account, amount: Amount) {
        let whole = (!account.name.is_empty()).then(|| account.kind.of_namespace(&account.namespace));
        for account in whole.into_iter().chain([account]) {
            let change = self.changes.entry(account).or_default();
            *change = change.plus(amount);
        }
    }

    pub async fn save(&mut self, connection: &mut AnyConnection) -> sqlx::Result<()> {
        let changes: Vec<_> = self.changes.drain().filter(|(_, change)| *change != Amount::default()).collect();
        for (account, change) in &changes {
            self.stored.entry(account.clone()).and_modify(|stored| *stored = stored.plus(*change));
        }
        if self.stored.len() > REMEMBERED {
            self.stored.clear();
        }
        let statement = "INSERT INTO usage VALUES {rows} ON CONFLICT (namespace, kind, name)
            DO UPDATE SET items = usage.items + excluded.items, bytes = usage.bytes + excluded.bytes";
        insert_many(connection, (statement, 5), &changes, |query, (account, change)| {
            let kind: &str = account.kind.into();
            query.bind(&account.namespace).bind(kind).bind(&account.name).bind(change.items).bind(change.bytes)
        })
        .await
    }
}

/// What a row counts as. The constant stands for its other columns and its indexes.
pub fn size_of_row(text: &str, body: &[u8]) -> i64 {
    debug_assert!(body.len() <= MAX_BODY);
    (text.len() + body.len() + 200) as i64
}
