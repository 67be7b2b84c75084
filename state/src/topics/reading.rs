//! A trigger's place in a topic, and the events that follow it.

use fissile_wire::state::{
    api::{Peek, PeekedEvent},
    operations::{Event, Position, READ_WAIT, Subscribe, Subscription},
};
use sqlx::AnyPool;
use tokio::time::{Instant, timeout_at};

use super::{Signals, Topic};
use crate::{
    clock,
    database::statements::{rows, sql},
    error::Result,
    transaction::Transaction,
};

const READ_EVENTS: i64 = 64;
/// A reply holds no more than this, unless its one event is larger.
const REPLY_BYTES: i64 = 1 << 20;

pub async fn subscribe(transaction: &mut Transaction<'_>, request: Subscribe) -> sqlx::Result<Position> {
    let Subscribe { subscription: Subscription { namespace, topic, subscriber }, since_ms, acknowledged } = request;
    let query = "SELECT (SELECT head FROM topics WHERE namespace = $1 AND topic = $2),
        (SELECT acknowledged FROM subscriptions WHERE namespace = $1 AND topic = $2 AND subscriber = $3)";
    let query = rows!(query, &namespace, &topic, &subscriber);
    let (head, stored): (Option<i64>, Option<i64>) = query.fetch_one(transaction.connection()).await?;
    let head = head.unwrap_or_default();
    let position = match stored {
        Some(stored) => acknowledged.min(head).max(stored),
        None => {
            let query = "SELECT min(seq) FROM events WHERE namespace = $1 AND topic = $2 AND published_at >= $3";
            let query = rows!(query, &namespace, &topic, since_ms);
            let (first,): (Option<i64>,) = query.fetch_one(transaction.connection()).await?;
            first.map_or(head, |first| first - 1)
        }
    };
    if stored != Some(position) {
        let save = "INSERT INTO subscriptions VALUES ($1, $2, $3, $4)
            ON CONFLICT (namespace, topic, subscriber) DO UPDATE SET acknowledged = $4";
        sql!(save, namespace, topic, subscriber, position).execute(transaction.connection()).await?;
    }
    Ok(Position { acknowledged: position, head })
}

/// Waits for an event after `after`, but not for long.
pub async fn read(readers: &AnyPool, signals: &Signals, topic: &Topic, after: i64) -> Result<Vec<Event>> {
    let (signal, deadline) = (signals.of(topic), Instant::now() + READ_WAIT);
    loop {
        let published = signal.notified();
        let query =
            "SELECT seq, size FROM events WHERE namespace = $1 AND topic = $2 AND seq > $3 ORDER BY seq LIMIT $4";
        let sizes = rows!(query, &topic.namespace, &topic.name, after, READ_EVENTS).fetch_all(readers).await?;
        let events = load(readers, topic, sizes).await?;
        if !events.is_empty() || timeout_at(deadline, published).await.is_err() {
            return Ok(events);
        }
    }
}

/// The last events, or fewer if they are large.
pub async fn peek(readers: &AnyPool, topic: &Topic, limit: usize) -> Result<Peek> {
    let query = "SELECT seq, size FROM events WHERE namespace = $1 AND topic = $2 ORDER BY seq DESC LIMIT $3";
    let sizes = rows!(query, &topic.namespace, &topic.name, limit as i64).fetch_all(readers).await?;
    let events = load(readers, topic, sizes).await?.into_iter().map(|event| PeekedEvent {
        seq: event.seq,
        content_type: event.headers.text("content-type").unwrap_or_default().into(),
        payload: event.body,
        at: clock::text(event.at_ms),
    });
    let query = rows!("SELECT head FROM topics WHERE namespace = $1 AND topic = $2", &topic.namespace, &topic.name);
    let (head,) = query.fetch_optional(readers).await?.unwrap_or_default();
    Ok(Peek { head, events: events.collect() })
}

/// As many of these neighbouring events as fit into a reply, oldest first.
async fn load(readers: &AnyPool, topic: &Topic, sizes: Vec<(i64, i64)>) -> Result<Vec<Event>> {
    let Some((first, mut bytes)) = sizes.first().copied() else { return Ok(Vec::new()) };
    let fits = |(_, size): &&(i64, i64)| {
        bytes += size;
        bytes <= REPLY_BYTES
    };
    let last = sizes[1..].iter().take_while(fits).last().map_or(first, |(seq, _)| *seq);
    let query = "SELECT seq, published_at, headers, body FROM events
        WHERE namespace = $1 AND topic = $2 AND seq BETWEEN $3 AND $4 ORDER BY seq";
    let query = rows!(query, &topic.namespace, &topic.name, first.min(last), first.max(last));
    let rows: Vec<(i64, i64, String, Vec<u8>)> = query.fetch_all(readers).await?;
    let event = |(seq, at_ms, headers, body): (_, _, String, Vec<u8>)| Event {
        seq,
        at_ms,
        headers: serde_json::from_str(&headers).unwrap_or_default(),
        body: body.into(),
    };
    Ok(rows.into_iter().map(event).collect())
}
