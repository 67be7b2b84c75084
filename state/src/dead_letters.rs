//! Calls and events that were given up. They stay until a user redrives or purges them.

use bytes::Bytes;
use fissile_wire::{
    Blob,
    state::{InvocationId, api::DeadLetter, operations::KeepDeadLetter},
};
use serde_json::{Value, json};
use sqlx::{AnyConnection, AnyPool};

use crate::{
    clock,
    database::statements::{json, rows, short_text, sql},
    error::{Error, Result},
    transaction::{Checked, Transaction, check},
    usage::{Amount, Kind, size_of_row},
};

pub struct GivenUpCall<'a> {
    pub id: InvocationId,
    pub namespace: &'a str,
    pub function: &'a str,
    pub reason: &'a str,
    pub cause: &'a str,
    pub request_id: &'a str,
    pub attempts: u32,
    pub size: i64,
}

/// Copies a row of `calls`. No quota applies, since its bytes are stored already.
pub async fn keep_call(transaction: &mut Transaction<'_>, call: GivenUpCall<'_>) -> sqlx::Result<()> {
    let GivenUpCall { id, namespace, function, reason, cause, request_id, attempts, size } = call;
    let statement = "INSERT INTO dead_letters
        SELECT id, namespace, $1, NULL, 'call', $2, $3, $4, $5, enqueued_at, $6, size, envelope, body FROM calls WHERE id = $7
        ON CONFLICT DO NOTHING";
    let (cause, request_id, attempts) = (short_text(cause), short_text(request_id), i64::from(attempts));
    let insert = sql!(statement, function, reason, cause, request_id, attempts, transaction.now, id.digits());
    if insert.execute(transaction.connection()).await?.rows_affected() > 0 {
        count(transaction, namespace, size);
    }
    Ok(())
}

pub async fn keep_event(transaction: &mut Transaction<'_>, letter: KeepDeadLetter, body: Bytes) -> Checked<()> {
    let KeepDeadLetter { id, envelope, topic, source, reason, cause, attempts } = letter;
    let (namespace, text) = (&envelope.namespace, json(&envelope));
    let size = size_of_row(&text, &body);
    // It is sent again if the reply was lost.
    if load(transaction.connection, id).await?.is_some() {
        return Ok(Ok(()));
    }
    // All namespaces wait behind an event for Kafka. It was admitted while its own had room.
    if topic.is_none() {
        check!(check_room(transaction, namespace).await?);
    }
    check!(transaction.check_disk(size).await?);
    let statement = "INSERT INTO dead_letters VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, $11, $12, $13)";
    let function = topic.is_none().then(|| envelope.function.clone());
    let [source, reason, cause, request_id] = [&source, &reason, &cause, &envelope.request_id].map(|it| short_text(it));
    let insert = sql!(statement, id.digits(), namespace, function, topic, source, reason, cause, request_id);
    let insert = insert.bind(i64::from(attempts)).bind(transaction.now).bind(size).bind(text).bind(&*body);
    insert.execute(transaction.connection()).await?;
    count(transaction, namespace, size);
    Ok(Ok(()))
}

pub async fn check_room(transaction: &mut Transaction<'_>, namespace: &str) -> Checked<()> {
    transaction.check_quota(&Kind::DeadLetters.of_namespace(namespace), "redrive or purge them").await
}

fn count(transaction: &mut Transaction<'_>, namespace: &str, size: i64) {
    transaction.ledger.add(Kind::DeadLetters.of_namespace(namespace), Amount::one(size));
    transaction.effects.dead_letters.push(namespace.into());
}

/// Which letters a request is about.
#[derive(Clone, Default)]
pub struct Filter {
    pub namespace: Option<String>,
    pub function: Option<String>,
    /// Whether they were meant for Kafka, if that matters.
    pub for_kafka: Option<bool>,
}

impl Filter {
    pub fn admits(&self, letter: &DeadLetter) -> bool {
        self.namespace.as_ref().is_none_or(|namespace| *namespace == letter.namespace)
            && (self.function.is_none() || self.function == letter.function)
            && self.for_kafka.is_none_or(|for_kafka| for_kafka == letter.topic.is_some())
    }
}

type Row = (String, String, Option<String>, Option<String>, String, String, String, String, i64, i64, i64);

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT id, namespace, function_name, topic, source, reason, cause, request_id, attempts, enqueued_at, died_at
            FROM dead_letters ",
            $rest
        )
    };
}

fn summary(row: Row) -> Option<DeadLetter> {
    let (id, namespace, function, topic, source, reason, cause, request_id, attempts, enqueued_at, died_at) = row;
    let (id, attempts, [enqueued_at, died_at]) =
        (id.parse().ok()?, attempts as u32, [enqueued_at, died_at].map(clock::text));
    let envelope = None;
    Some(DeadLetter {
        id,
        namespace,
        function,
        topic,
        source,
        reason,
        cause,
        request_id,
        attempts,
        enqueued_at,
        died_at,
        envelope,
    })
}

pub async fn load(connection: &mut AnyConnection, id: InvocationId) -> sqlx::Result<Option<DeadLetter>> {
    Ok(rows!(select!("WHERE id = $1"), id.digits()).fetch_optional(connection).await?.and_then(summary))
}

/// In the order of their ids.
pub async fn list(
    readers: &AnyPool,
    filter: &Filter,
    after: Option<InvocationId>,
    limit: usize,
) -> Result<Vec<DeadLetter>> {
    const PAGE: i64 = 1000;
    let (mut found, mut after) = (Vec::new(), after.map(InvocationId::digits).unwrap_or_default());
    loop {
        let query = match &filter.namespace {
            Some(namespace) => {
                rows!(select!("WHERE id > $1 AND namespace = $3 ORDER BY id LIMIT $2"), after, PAGE, namespace)
            }
            None => rows!(select!("WHERE id > $1 ORDER BY id LIMIT $2"), after, PAGE),
        };
        let page: Vec<Row> = query.fetch_all(readers).await?;
        let last = page.last().filter(|_| page.len() == PAGE as usize).map(|row| row.0.clone());
        found.extend(page.into_iter().filter_map(summary).filter(|letter| filter.admits(letter)));
        found.truncate(limit);
        match last {
            Some(last) if found.len() < limit => after = last,
            _ => return Ok(found),
        }
    }
}

pub async fn show(readers: &AnyPool, filter: &Filter, id: InvocationId) -> Result<DeadLetter> {
    let not_found = || Error::NotFound(format!("there is no dead letter {id} in this namespace"));
    let connection = &mut *readers.acquire().await?;
    let letter = load(connection, id).await?.filter(|letter| filter.admits(letter)).ok_or_else(not_found)?;
    let query = rows!("SELECT envelope, body FROM dead_letters WHERE id = $1", id.digits());
    let (text, body): (String, Vec<u8>) = query.fetch_optional(connection).await?.ok_or_else(not_found)?;
    let mut envelope: serde_json::Map<String, Value> = serde_json::from_str(&text).unwrap_or_default();
    let destinations = ["onSuccess", "onFailure"].map(|name| Some((name, envelope.get("policy")?.get(name)?.clone())));
    let added =
        [("version", json!("1.0")), ("body", json!(Blob::from(body))), ("enqueueTime", json!(letter.enqueued_at))];
    envelope
        .extend(added.into_iter().chain(destinations.into_iter().flatten()).map(|(name, value)| (name.into(), value)));
    Ok(DeadLetter { envelope: Some(envelope.into()), ..letter })
}
