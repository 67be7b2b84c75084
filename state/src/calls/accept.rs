//! Stores new calls.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use fissile_crds::is_topic_name;
use fissile_wire::state::{Destination, Envelope, InvocationId, operations::Accept};
use sqlx::Row as _;

use super::Lane;
use crate::{
    database::statements::{for_ids, insert_many, json, rows},
    dead_letters,
    error::{Error, Result},
    topics::{self, Topic},
    transaction::{Checked, Transaction, check},
    usage::{Amount, Kind, size_of_row},
};

pub struct Arrival {
    pub call: Accept,
    pub body: Bytes,
}

/// A row of `calls`.
pub(super) struct NewCall {
    id: InvocationId,
    lane: Lane,
    due_at: i64,
    dedup_key: Option<String>,
    size: i64,
    envelope: String,
    body: Bytes,
}

impl NewCall {
    pub(super) fn new(id: InvocationId, envelope: &Envelope, body: Bytes, due_at: i64) -> Self {
        let (lane, envelope) = (Lane::of(envelope), json(envelope));
        Self { id, lane, due_at, dedup_key: None, size: size_of_row(&envelope, &body), envelope, body }
    }

    /// Counts it at once, so that the next call's check of the quota sees it.
    pub(super) fn counted(self, transaction: &mut Transaction<'_>) -> Self {
        transaction.ledger.add(self.lane.account(), Amount::one(self.size));
        transaction.effects.due.push((self.lane.clone(), self.due_at));
        self
    }
}

/// Gives each arrival its id or its refusal.
pub async fn accept(
    transaction: &mut Transaction<'_>,
    arrivals: &[Arrival],
) -> sqlx::Result<Vec<Result<InvocationId>>> {
    let mut known = stored_already(transaction, arrivals).await?;
    let (mut replies, mut calls, mut dedup_keys) = (Vec::new(), Vec::new(), HashMap::new());
    for Arrival { call: Accept { id, envelope, delay_ms, dedup_key }, body } in arrivals {
        let dedup_key = dedup_key.as_ref().map(|key| format!("{}/{}/{key}", envelope.namespace, envelope.function));
        let twin = match &dedup_key {
            Some(key) => dedup_keys.get(key).copied().or(with_dedup_key(transaction, key).await?),
            None => None,
        };
        if let Some(id) = known.get(id).copied().or(twin) {
            replies.push(Ok(id));
            continue;
        }
        let due_at = transaction.now.saturating_add_unsigned(*delay_ms);
        let call = NewCall { dedup_key, ..NewCall::new(*id, envelope, body.clone(), due_at) };
        let admitted = admit(transaction, &call, envelope).await?;
        if admitted.is_ok() {
            known.insert(*id);
            dedup_keys.extend(call.dedup_key.clone().map(|key| (key, *id)));
            transaction.effects.accepted.push(envelope.namespace.clone());
            calls.push(call.counted(transaction));
        }
        replies.push(admitted.map(|()| *id));
    }
    insert(transaction, &calls).await?;
    Ok(replies)
}

/// A router sends a call again if it got no reply.
async fn stored_already(
    transaction: &mut Transaction<'_>,
    arrivals: &[Arrival],
) -> sqlx::Result<HashSet<InvocationId>> {
    let ids: Vec<_> = arrivals.iter().map(|arrival| arrival.call.id.digits()).collect();
    let query = "SELECT id FROM (SELECT id FROM calls UNION ALL SELECT id FROM results) AS known WHERE id IN ({ids})";
    let rows = for_ids(transaction.connection, query, None, &ids).await?;
    Ok(rows.iter().filter_map(|row| row.try_get::<&str, _>(0).ok()?.parse().ok()).collect())
}

async fn with_dedup_key(transaction: &mut Transaction<'_>, key: &str) -> sqlx::Result<Option<InvocationId>> {
    let query = rows!("SELECT id FROM calls WHERE dedup_key = $1", key);
    let row: Option<(String,)> = query.fetch_optional(transaction.connection()).await?;
    Ok(row.and_then(|(id,)| id.parse().ok()))
}

/// What a call leaves behind is never refused. So the call is, while there would be no room for that.
async fn admit(transaction: &mut Transaction<'_>, call: &NewCall, envelope: &Envelope) -> Checked<()> {
    let namespace = &envelope.namespace;
    check!(check_quotas(transaction, &call.lane).await?);
    check!(dead_letters::check_room(transaction, namespace).await?);
    let destinations: Vec<_> =
        envelope.policy.iter().flat_map(|it| it.on_success.iter().chain(&it.on_failure)).collect();
    if !destinations.iter().copied().all(is_storable) {
        return Ok(Err(Error::bad_request(
            "a destination in the function's spec.invocation is not valid; its status says why",
        )));
    }
    let topics: Vec<_> =
        destinations.iter().filter_map(|destination| Topic::of_destination(namespace, destination)).collect();
    for topic in topics {
        check!(topics::make_room(transaction, &topic).await?);
    }
    transaction.check_disk(call.size).await
}

/// A Function may have got past the webhook, and a name that the database refuses would fail every transaction.
pub(super) fn is_storable(destination: &Destination) -> bool {
    match destination {
        Destination::Function { name, qualifier } => qualifier.iter().chain([name]).all(|it| is_topic_name(it)),
        Destination::Topic(name) | Destination::KafkaTopic(name) => is_topic_name(name),
    }
}

pub async fn check_quotas(transaction: &mut Transaction<'_>, lane: &Lane) -> Checked<()> {
    const REMEDY: &str = "try again when some have run";
    check!(transaction.check_quota(&lane.account(), REMEDY).await?);
    transaction.check_quota(&Kind::Calls.of_namespace(&lane.namespace), REMEDY).await
}

pub(super) async fn insert(transaction: &mut Transaction<'_>, calls: &[NewCall]) -> sqlx::Result<()> {
    let statement = "INSERT INTO calls
        (id, namespace, callee, due_at, first_due_at, enqueued_at, dedup_key, size, envelope, body) VALUES {rows}";
    let now = transaction.now;
    insert_many(transaction.connection, (statement, 10), calls, |query, call| {
        let query = query.bind(call.id.digits()).bind(&*call.lane.namespace).bind(&*call.lane.callee);
        let query = query.bind(call.due_at).bind(call.due_at).bind(now).bind(call.dedup_key.clone());
        query.bind(call.size).bind(&call.envelope).bind(&*call.body)
    })
    .await
}
