//! The spans of a stored call: its wait, and each attempt.

use std::time::Duration;

use fissile_traces::{Description, Span, SpanKind, TRACEPARENT};

use super::{claim::Claimed, outcome::Outcome, settle::Settlement};
use crate::clock;

/// From here on, the envelope names this attempt to the function and to a destination. What is stored does not change.
pub fn begin_attempt(call: &mut Claimed) -> Option<Span> {
    let headers = &mut call.envelope.as_mut()?.headers;
    let accepted = headers.get(TRACEPARENT.as_str());
    let attempt = Span::following(accepted)?;
    if attempt.is_sampled() && accepted.is_some() && call.last_cause.is_none() {
        let waited = Duration::from_millis((clock::now() - call.first_due_at).try_into().unwrap_or_default());
        let since = attempt.started().checked_sub(waited).unwrap_or(attempt.started());
        attempt.sibling().export(since..attempt.started(), Description::new(SpanKind::Internal, "async/queue"));
    }
    headers.insert(TRACEPARENT.as_str(), attempt.traceparent());
    Some(attempt)
}

pub fn end_attempt(span: Option<Span>, settlement: &Settlement) {
    let Settlement { call, outcome, .. } = settlement;
    let Some((span, envelope)) = span.zip(call.envelope.as_ref()) else { return };
    span.end((*outcome != Outcome::Succeeded).then(|| settlement.label()), || {
        Description::new(SpanKind::Consumer, "async/attempt")
            .function(&envelope.namespace, &envelope.function, envelope.function_version.as_deref().unwrap_or_default())
            .text("faas.invocation_id", &call.id.to_string())
            .text("fissile.request_id", &envelope.request_id)
            .with("fissile.attempt", i64::from(call.attempts + call.interruptions + 1))
    });
}
