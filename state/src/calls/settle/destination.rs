//! Tells a call's destination how it ended, in Fission's JSON.

use bytes::Bytes;
use fissile_wire::{
    Blob,
    state::{Destination, Envelope, Headers, InvocationId, MAX_DEPTH},
};
use serde_json::json;

use super::Settlement;
use crate::{
    calls::{
        accept::{NewCall, is_storable},
        outcome::Outcome,
    },
    database::statements::rows,
    topics,
    transaction::Transaction,
};

/// A larger request is left out, and a larger answer is cut.
const PAYLOAD_LIMIT: usize = 64 << 10;
const TRACE_HEADERS: [&str; 3] = ["baggage", "traceparent", "tracestate"];

/// Appends to a topic, or gives the call that is to be stored. No quota applies, since the work has been done.
pub async fn tell(transaction: &mut Transaction<'_>, settlement: &Settlement) -> sqlx::Result<Option<NewCall>> {
    let Some(envelope @ Envelope { policy: Some(policy), namespace, .. }) = &settlement.call.envelope else {
        return Ok(None);
    };
    let (destination, condition) = match &settlement.outcome {
        Outcome::GivenUp { reason, .. } => (&policy.on_failure, reason.words().1),
        _ => (&policy.on_success, "Success"),
    };
    let Some(destination) = destination.as_ref().filter(|it| is_storable(it)) else { return Ok(None) };

    let query = "SELECT CASE WHEN length(body) <= $1 THEN body END FROM calls WHERE id = $2";
    let query = rows!(query, PAYLOAD_LIMIT as i64, settlement.call.id.digits());
    let (request,): (Option<Vec<u8>>,) = query.fetch_one(transaction.connection()).await?;
    let report = report(settlement, envelope, condition, request);
    let trace = envelope.headers.iter().filter(|(name, _)| TRACE_HEADERS.contains(name));
    let headers: Headers = trace.chain([("content-type", &b"application/json"[..])]).collect();

    match destination {
        Destination::Function { .. } if envelope.depth >= MAX_DEPTH => {
            let (id, function) = (settlement.call.id, &envelope.function);
            tracing::warn!(%id, namespace, function, "a chain of destinations is too deep, and ends here");
        }
        Destination::Function { name, qualifier } => {
            let next = Envelope {
                namespace: namespace.clone(),
                function: name.clone(),
                function_version: qualifier.clone(),
                method: "POST".into(),
                path: "/".into(),
                headers,
                request_id: envelope.request_id.clone(),
                depth: envelope.depth + 1,
                ..Envelope::default()
            };
            return Ok(Some(
                NewCall::new(InvocationId::generate(), &next, report, transaction.now).counted(transaction),
            ));
        }
        Destination::Topic(topic) => {
            topics::append(transaction, &topics::Topic::new(namespace, topic), &headers, &report).await?;
        }
        Destination::KafkaTopic(topic) => {
            let headers = topics::addressed_to_kafka(headers, namespace, topic);
            topics::append(transaction, &topics::Topic::kafka_outbox(), &headers, &report).await?;
        }
    }
    Ok(None)
}

fn report(settlement: &Settlement, envelope: &Envelope, condition: &str, request: Option<Vec<u8>>) -> Bytes {
    let mut report = json!({
        "version": "1.0",
        "requestContext": {
            "invocationId": settlement.call.id,
            "functionRef": format!("{}/{}", envelope.namespace, envelope.function),
            "condition": condition,
            "attempts": settlement.attempts(),
            "depth": envelope.depth,
        },
        "responseContext": { "statusCode": settlement.answer.as_ref().map_or(0, |(answer, _)| answer.status_code) },
    });
    match request {
        Some(request) => report["requestPayload"] = json!(Blob::from(request)),
        None => report["requestPayloadOmitted"] = true.into(),
    }
    if let Some((answer, body)) = settlement.answer.as_ref().filter(|(_, body)| !body.is_empty()) {
        report["responsePayload"] = json!(Blob(body.slice(..body.len().min(PAYLOAD_LIMIT))));
        if answer.truncated || body.len() > PAYLOAD_LIMIT {
            report["responseContext"]["truncated"] = true.into();
        }
    }
    report.to_string().into()
}
