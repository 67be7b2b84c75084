//! The spans of a delivery, and of what is sent to a broker.

use bytes::Bytes;
use fissile_delivery::{Event, Outcome, Record};
use fissile_traces::{Description, Span, SpanKind, TRACEPARENT};

/// What goes on with a trace beside `traceparent`.
const COMPANIONS: [&str; 2] = ["baggage", "tracestate"];

/// A topic, and its kind of broker.
#[derive(Clone, Copy)]
pub struct Topic<'a> {
    pub system: &'a str,
    pub name: &'a str,
}

impl Topic<'_> {
    fn describe(self, kind: SpanKind, operation: &'static str) -> Description {
        Description::new(kind, format!("{operation} {}", self.name))
            .with("messaging.operation.name", operation)
            .with("messaging.operation.type", operation)
            .text("messaging.system", self.system)
            .text("messaging.destination.name", self.name)
    }
}

/// `trigger` is `Kind/name`. Ticks and watch events have no `topic`.
pub fn end_delivery(span: Option<Span>, trigger: &str, topic: Option<Topic>, event: &Event, outcome: &Outcome) {
    let Some(span) = span else { return };
    span.end(matches!(outcome, Outcome::GivenUp { .. }).then_some("given_up"), || {
        let description = match topic {
            Some(topic) => topic.describe(SpanKind::Consumer, "process").text("messaging.message.id", &event.id),
            None => Description::new(SpanKind::Consumer, trigger).text("cloudevents.event_id", &event.id),
        };
        let callee = &event.call.callee;
        let qualifier = callee.qualifier.as_deref().unwrap_or_default();
        description.text("fissile.trigger", trigger).function(&callee.namespace, &callee.name, qualifier)
    });
}

/// Begins the span of a record that results from a delivery, and has the record carry on its trace.
pub fn begin_result(delivery: Option<Span>, event: &Event, record: &mut Record) -> Option<Span> {
    let span = delivery?.child();
    for name in COMPANIONS {
        if let Some(value) = event.call.headers.get(name).filter(|_| header(record, name).is_none()) {
            record.headers.push((name.into(), Bytes::copy_from_slice(value.as_bytes())));
        }
    }
    name_in(record, &span);
    Some(span)
}

/// Begins the span of a record that is passed on, within the trace that it carries.
pub fn begin_forwarding(record: &mut Record) -> Option<Span> {
    let span = Span::following(header(record, TRACEPARENT.as_str()))?;
    name_in(record, &span);
    Some(span)
}

pub fn end_sending(span: Option<Span>, topic: Topic, is_sent: bool) {
    if let Some(span) = span {
        span.end((!is_sent).then_some("not_sent"), || topic.describe(SpanKind::Producer, "send"));
    }
}

fn header<'a>(record: &'a Record, wanted: &str) -> Option<&'a [u8]> {
    record.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| &value[..])
}

/// In lower case, which is how OpenTelemetry's libraries look for it.
fn name_in(record: &mut Record, span: &Span) {
    record.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(TRACEPARENT.as_str()));
    record.headers.push((TRACEPARENT.as_str().into(), Bytes::copy_from_slice(span.traceparent().as_bytes())));
}
