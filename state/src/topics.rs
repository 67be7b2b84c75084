//! Built-in topics. Each is a numbered list of events, and each trigger has its own place in it.
//!
//! An event that some trigger has not passed is never removed. Any other goes when it is old, or when room is needed.

mod reading;
mod signals;

use fissile_wire::state::{Headers, OUTBOX_NAMESPACE, OUTBOX_TOPIC};

pub use self::{
    reading::{peek, read, subscribe},
    signals::{Signals, announce_to_replicas},
};
pub use crate::topic_name::Topic;
use crate::{
    database::statements::{json, rows, sql},
    transaction::{CHUNK, Checked, Transaction, check},
    usage::{Amount, Kind, size_of_row},
};

/// The most events that go at once to make room for one.
const ROOM_STEP: i64 = 100;

/// The headers of an event for [`Topic::kafka_outbox`].
pub fn addressed_to_kafka(mut headers: Headers, namespace: &str, topic: &str) -> Headers {
    headers.append(OUTBOX_NAMESPACE, namespace);
    headers.append(OUTBOX_TOPIC, topic);
    headers
}

pub async fn publish(transaction: &mut Transaction<'_>, topic: &Topic, headers: &Headers, body: &[u8]) -> Checked<()> {
    check!(make_room(transaction, topic).await?);
    check!(transaction.check_disk(size_of_row("", body)).await?);
    append(transaction, topic, headers, body).await.map(Ok)
}

/// Publishes a trigger's answer or failure. Only the topic's own quota can refuse it, because a namespace that is full
/// gets room only when its triggers move on.
pub async fn pass_on(transaction: &mut Transaction<'_>, topic: &Topic, headers: &Headers, body: &[u8]) -> Checked<()> {
    if let Err(refusal) = make_room(transaction, topic).await?
        && transaction.is_full(&topic.account()).await?
    {
        return Ok(Err(refusal));
    }
    check!(transaction.check_disk(size_of_row("", body)).await?);
    append(transaction, topic, headers, body).await.map(Ok)
}

/// Publishes whatever the quota says.
pub async fn append(
    transaction: &mut Transaction<'_>,
    topic: &Topic,
    headers: &Headers,
    body: &[u8],
) -> sqlx::Result<()> {
    let advance =
        "INSERT INTO topics VALUES ($1, $2, 1) ON CONFLICT (namespace, topic) DO UPDATE SET head = topics.head + 1";
    sql!(advance, &topic.namespace, &topic.name).execute(transaction.connection()).await?;
    let headers = json(headers);
    let size = size_of_row(&headers, body);
    let insert = "INSERT INTO events SELECT namespace, topic, head, $3, $4, $5, $6 FROM topics WHERE namespace = $1 AND topic = $2";
    let insert = sql!(insert, &topic.namespace, &topic.name, transaction.now, size, headers, body);
    insert.execute(transaction.connection()).await?;
    transaction.ledger.add(topic.account(), Amount::one(size));
    transaction.effects.published.insert(topic.clone());
    Ok(())
}

/// Removes passed events until the topic and its namespace are below their quotas, or refuses.
pub async fn make_room(transaction: &mut Transaction<'_>, topic: &Topic) -> Checked<()> {
    const REMEDY: &str = "they wait for a trigger, whose status says why";
    let (own, whole) = (topic.account(), Kind::Events.of_namespace(&topic.namespace));
    while transaction.is_full(&own).await? && remove_passed(transaction, topic, i64::MAX, ROOM_STEP).await? > 0 {}
    check!(transaction.check_quota(&own, REMEDY).await?);
    while transaction.is_full(&whole).await?
        && let Some(oldest) = oldest_passed(transaction, Some(&topic.namespace), i64::MAX).await?
    {
        remove_passed(transaction, &oldest, i64::MAX, ROOM_STEP).await?;
    }
    transaction.check_quota(&whole, REMEDY).await
}

/// Removes some of the passed events from before `cutoff`. Says whether more may follow.
pub async fn trim(transaction: &mut Transaction<'_>, cutoff: i64) -> sqlx::Result<bool> {
    if let Some(topic) = oldest_passed(transaction, None, cutoff).await? {
        return Ok(remove_passed(transaction, &topic, cutoff, CHUNK).await? > 0);
    }
    let forget_unused = "DELETE FROM topics
        WHERE NOT EXISTS (SELECT 1 FROM events e WHERE e.namespace = topics.namespace AND e.topic = topics.topic)
        AND NOT EXISTS (SELECT 1 FROM subscriptions s WHERE s.namespace = topics.namespace AND s.topic = topics.topic)";
    sql!(forget_unused).execute(transaction.connection()).await?;
    Ok(false)
}

/// The topic with the oldest event that every trigger has passed, if that is from before `cutoff`.
async fn oldest_passed(
    transaction: &mut Transaction<'_>,
    namespace: Option<&str>,
    cutoff: i64,
) -> sqlx::Result<Option<Topic>> {
    let query = "SELECT t.namespace, t.topic FROM topics t CROSS JOIN events e
        WHERE ($1 = '' OR t.namespace = $1) AND e.namespace = t.namespace AND e.topic = t.topic
        AND e.seq = (SELECT min(seq) FROM events WHERE namespace = t.namespace AND topic = t.topic)
        AND e.published_at < $2
        AND NOT EXISTS (SELECT 1 FROM subscriptions WHERE namespace = t.namespace AND topic = t.topic AND acknowledged < e.seq)
        ORDER BY e.published_at LIMIT 1";
    let query = rows!(query, namespace.unwrap_or_default(), cutoff);
    Ok(query.fetch_optional(transaction.connection()).await?.map(|(namespace, name)| Topic { namespace, name }))
}

/// Gives the number of events that went.
async fn remove_passed(
    transaction: &mut Transaction<'_>,
    topic: &Topic,
    cutoff: i64,
    most: i64,
) -> sqlx::Result<usize> {
    let statement = "DELETE FROM events WHERE namespace = $1 AND topic = $2 AND published_at < $3
        AND seq < $4 + (SELECT min(seq) FROM events WHERE namespace = $1 AND topic = $2)
        AND NOT EXISTS (SELECT 1 FROM subscriptions WHERE namespace = $1 AND topic = $2 AND acknowledged < events.seq)
        RETURNING size";
    let statement = rows!(statement, &topic.namespace, &topic.name, cutoff, most);
    let sizes: Vec<(i64,)> = statement.fetch_all(transaction.connection()).await?;
    transaction.ledger.add(topic.account(), Amount::removed(sizes.iter().map(|(size,)| *size)));
    Ok(sizes.len())
}
