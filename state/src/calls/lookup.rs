//! Finds a call by its id, and cancels it. With a `namespace`, a call of any other is not found.

use bytes::Bytes;
use fissile_wire::state::{
    Envelope, InvocationId,
    api::{Invocation, Phase},
};
use sqlx::{AnyConnection, AnyPool};

use super::{
    Lane,
    results::{self, NewResult},
};
use crate::{
    clock,
    database::statements::{rows, sql},
    error::{Error, Result},
    transaction::{Checked, Transaction, check},
    usage::Amount,
};

pub async fn find(connection: &mut AnyConnection, id: InvocationId, namespace: Option<&str>) -> Checked<Invocation> {
    // In this order, a call that ends between the two queries is found by the second.
    let found = match unfinished(connection, id).await? {
        Some(invocation) => Some(invocation),
        None => {
            let query = rows!("SELECT invocation FROM results WHERE id = $1", id.digits());
            let row: Option<(String,)> = query.fetch_optional(connection).await?;
            row.and_then(|(text,)| serde_json::from_str(&text).ok())
        }
    };
    Ok(found
        .filter(|found| namespace.is_none_or(|namespace| namespace == found.namespace))
        .ok_or_else(|| not_found(id)))
}

fn not_found(id: InvocationId) -> Error {
    Error::NotFound(format!("there is no call {id} in this namespace, or it ended too long ago"))
}

async fn unfinished(connection: &mut AnyConnection, id: InvocationId) -> sqlx::Result<Option<Invocation>> {
    type Row = (String, String, Option<i64>, i64, Option<String>, i64, String);
    let query = "SELECT namespace, callee, due_at, attempts + interruptions, cause, enqueued_at, envelope
        FROM calls WHERE id = $1";
    let row: Option<Row> = rows!(query, id.digits()).fetch_optional(connection).await?;
    Ok(row.map(|(namespace, function, due_at, attempts, cause, enqueued_at, envelope)| Invocation {
        id,
        namespace,
        function,
        state: if due_at.is_some() { Phase::Waiting } else { Phase::Running },
        attempts: attempts as u32 + u32::from(due_at.is_none()),
        request_id: serde_json::from_str::<Envelope>(&envelope).unwrap_or_default().request_id,
        enqueued_at: clock::text(enqueued_at),
        next_attempt_at: due_at.map(clock::text),
        finished_at: None,
        cause,
        result: None,
    }))
}

/// The body of the last answer to a call that [`find`] has found.
pub async fn answer(readers: &AnyPool, id: InvocationId) -> Result<Vec<u8>> {
    let query = rows!("SELECT body FROM results WHERE id = $1", id.digits());
    let row: Option<(Vec<u8>,)> = query.fetch_optional(readers).await?;
    Ok(row.ok_or_else(|| not_found(id))?.0)
}

/// An attempt that is running goes on, but nothing follows from it.
pub async fn cancel(
    transaction: &mut Transaction<'_>,
    id: InvocationId,
    namespace: Option<&str>,
) -> Checked<Invocation> {
    let found = check!(find(transaction.connection, id, namespace).await?);
    match found.state {
        Phase::Waiting | Phase::Running => {}
        Phase::Cancelled => return Ok(Ok(found)),
        ended => return Ok(Err(Error::Conflict(format!("call {id} has ended already, as {ended:?}")))),
    }
    let query = rows!("SELECT size FROM calls WHERE id = $1", id.digits());
    let (size,) = query.fetch_one(transaction.connection()).await?;
    sql!("DELETE FROM calls WHERE id = $1", id.digits()).execute(transaction.connection()).await?;
    transaction.ledger.add(Lane::new(&found.namespace, &found.function).account(), Amount::removed([size]));
    let finished_at = Some(clock::text(transaction.now));
    let invocation = Invocation { state: Phase::Cancelled, next_attempt_at: None, finished_at, cause: None, ..found };
    results::insert(transaction, vec![NewResult { invocation: invocation.clone(), body: Bytes::new() }]).await?;
    Ok(Ok(invocation))
}
