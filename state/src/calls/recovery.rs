//! Finds the calls that nobody is working on: those of a replica that is gone, and those that another one accepted.
//!
//! A running call has no lease that could run out, however long it takes. It belongs to its replica for as long as
//! that lives. A replica is gone when its count of heartbeats has stood still through several of our own passes, so
//! neither a wrong clock nor an outage of the database makes a living one look dead.

use std::collections::{HashMap, HashSet};

use fissile_wire::state::InvocationId;
use tokio::time::{Duration, Instant};

use super::Lane;
use crate::{
    database::statements::{for_ids, rows, sql},
    metrics::Metrics,
    transaction::Transaction,
};

const SILENCE: Duration = Duration::from_secs(25);
const SILENT_PASSES: u32 = 5;

pub struct Recovery {
    replica: String,
    others: HashMap<String, Sighting>,
}

#[derive(Clone, Copy)]
struct Sighting {
    heartbeats: i64,
    since: Instant,
    passes: u32,
}

impl Recovery {
    pub fn new() -> Self {
        Self { replica: format!("{:016x}", uuid::Uuid::new_v4().as_u64_pair().1), others: HashMap::new() }
    }

    /// This process's name as the owner of calls.
    pub fn replica(&self) -> &str {
        &self.replica
    }

    /// `running` are the calls that this replica is working on.
    pub async fn recover(
        &mut self,
        transaction: &mut Transaction<'_>,
        running: &HashSet<InvocationId>,
        metrics: &Metrics,
    ) -> sqlx::Result<()> {
        if transaction.database.is_shared() {
            self.exchange_heartbeats(transaction).await?;
        }
        let query = rows!("SELECT id, owner FROM calls WHERE owner IS NOT NULL");
        let owned: Vec<(String, String)> = query.fetch_all(transaction.connection()).await?;
        let is_worked_on = |(id, owner): &(String, String)| match *owner == self.replica {
            true => id.parse().is_ok_and(|id| running.contains(&id)),
            false => self.others.contains_key(owner),
        };
        let lost: Vec<_> = owned.into_iter().filter(|call| !is_worked_on(call)).map(|(id, _)| id).collect();
        if !lost.is_empty() {
            tracing::info!(calls = lost.len(), "calls that were running when a replica ended will be made again");
        }
        let statement = "UPDATE calls SET owner = NULL, due_at = first_due_at, interruptions = interruptions + 1,
            cause = 'the state service was interrupted during the call' WHERE id IN ({ids})";
        for_ids(transaction.connection, statement, None, &lost).await?;
        wake_lanes(transaction, metrics).await
    }

    async fn exchange_heartbeats(&mut self, transaction: &mut Transaction<'_>) -> sqlx::Result<()> {
        let beat =
            "INSERT INTO replicas VALUES ($1, 1) ON CONFLICT (id) DO UPDATE SET heartbeats = replicas.heartbeats + 1";
        sql!(beat, &self.replica).execute(transaction.connection()).await?;
        let query = rows!("SELECT id, heartbeats FROM replicas WHERE id <> $1", &self.replica);
        let others: Vec<(String, i64)> = query.fetch_all(transaction.connection()).await?;
        let sighting = |(id, heartbeats): (String, i64)| {
            let earlier = self.others.get(&id).filter(|earlier| earlier.heartbeats == heartbeats);
            let new = Sighting { heartbeats, since: Instant::now(), passes: 0 };
            (id, earlier.map_or(new, |earlier| Sighting { passes: earlier.passes + 1, ..*earlier }))
        };
        self.others = others.into_iter().map(sighting).collect();
        let is_gone = |_: &String, seen: &mut Sighting| seen.passes >= SILENT_PASSES && seen.since.elapsed() >= SILENCE;
        let gone: Vec<_> = self.others.extract_if(is_gone).map(|(id, _)| id).collect();
        for_ids(transaction.connection, "DELETE FROM replicas WHERE id IN ({ids})", None, &gone).await.map(drop)
    }
}

async fn wake_lanes(transaction: &mut Transaction<'_>, metrics: &Metrics) -> sqlx::Result<()> {
    let query = "SELECT namespace, name,
            (SELECT min(due_at) FROM calls WHERE calls.namespace = usage.namespace AND callee = usage.name)
        FROM usage WHERE kind = 'calls' AND name <> '' AND items > 0";
    let lanes: Vec<(String, String, Option<i64>)> = rows!(query).fetch_all(transaction.connection()).await?;
    metrics.oldest_due.reset();
    for (namespace, callee, due_at) in lanes {
        let Some(due_at) = due_at else { continue };
        let oldest = metrics.oldest_due.with_label_values(&[&namespace]);
        oldest.set(oldest.get().max((transaction.now - due_at) / 1000));
        transaction.effects.due.push((Lane::new(&namespace, &callee), due_at));
    }
    Ok(())
}
