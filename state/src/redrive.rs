//! Takes a dead letter out: to run or publish it again, or to purge it.

use bytes::Bytes;
use fissile_wire::state::{Envelope, InvocationId, operations::KeepDeadLetter};

use crate::{
    calls::{self, lookup, results},
    database::statements::{rows, sql},
    dead_letters::{self, Filter},
    error::Error,
    lane::Lane,
    topics::{self, Topic},
    transaction::{Checked, Transaction, check},
    usage::{Amount, Kind},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Disposal {
    /// It runs again under the same id, with its attempts and its age counted from now.
    Redrive,
    Purge,
}

/// Says whether there was such a letter.
pub async fn dispose(
    transaction: &mut Transaction<'_>,
    filter: &Filter,
    id: InvocationId,
    how: Disposal,
) -> Checked<bool> {
    let Some(letter) = dead_letters::load(transaction.connection, id).await?.filter(|letter| filter.admits(letter))
    else {
        return Ok(Ok(false));
    };
    let query = rows!("SELECT size, envelope FROM dead_letters WHERE id = $1", id.digits());
    let (size, envelope): (i64, String) = query.fetch_one(transaction.connection()).await?;
    if how == Disposal::Redrive {
        let unreadable = |_| Error::Conflict(format!("the record of {id} cannot be read, so it can only be purged"));
        let envelope = check!(serde_json::from_str(&envelope).map_err(unreadable));
        check!(transaction.check_disk(size).await?);
        check!(match &letter.topic {
            Some(topic) => publish_again(transaction, id, envelope, topic).await?,
            None => call_again(transaction, id, &envelope, size).await?,
        });
    }
    sql!("DELETE FROM dead_letters WHERE id = $1", id.digits()).execute(transaction.connection()).await?;
    transaction.ledger.add(Kind::DeadLetters.of_namespace(&letter.namespace), Amount::removed([size]));
    Ok(Ok(true))
}

async fn call_again(
    transaction: &mut Transaction<'_>,
    id: InvocationId,
    envelope: &Envelope,
    size: i64,
) -> Checked<()> {
    let lane = Lane::of(envelope);
    check!(calls::check_quotas(transaction, &lane).await?);
    results::forget(transaction, id).await?;
    let statement = "INSERT INTO calls (id, namespace, callee, due_at, first_due_at, enqueued_at, size, envelope, body)
        SELECT id, namespace, $1, $2, $2, $2, size, envelope, body FROM dead_letters WHERE id = $3 ON CONFLICT DO NOTHING";
    let insert = sql!(statement, &*lane.callee, transaction.now, id.digits());
    if insert.execute(transaction.connection()).await?.rows_affected() > 0 {
        transaction.ledger.add(lane.account(), Amount::one(size));
        transaction.effects.due.push((lane, transaction.now));
    }
    Ok(Ok(()))
}

async fn publish_again(
    transaction: &mut Transaction<'_>,
    id: InvocationId,
    envelope: Envelope,
    topic: &str,
) -> Checked<()> {
    let query = rows!("SELECT body FROM dead_letters WHERE id = $1", id.digits());
    let (body,): (Vec<u8>,) = query.fetch_one(transaction.connection()).await?;
    let headers = topics::addressed_to_kafka(envelope.headers, &envelope.namespace, topic);
    topics::publish(transaction, &Topic::kafka_outbox(), &headers, &body).await
}

/// A letter is sent again if the reply was lost, and may have been redriven meanwhile.
pub async fn keep_unless_redriven(
    transaction: &mut Transaction<'_>,
    letter: KeepDeadLetter,
    body: Bytes,
) -> Checked<()> {
    if lookup::find(transaction.connection, letter.id, None).await?.is_ok() {
        return Ok(Ok(()));
    }
    dead_letters::keep_event(transaction, letter, body).await
}
