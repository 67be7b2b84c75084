//! Headers on their way from a message to a call, and from its end back to the broker.

use bytes::Bytes;
use fissile_crds::MessageQueueTrigger;
use fissile_delivery::Call;
use http::{HeaderMap, HeaderName, HeaderValue, Method, header::CONTENT_TYPE};
use kube::ResourceExt;

use super::broker::Message;
use fissile_delivery::cloud_event::{self, Event};
use fissile_delivery::{Answer, FailedAttempt, Record};

/// HTTP servers refuse a request with a hundred headers, or very long ones.
const MOST_HEADERS: usize = 60;
const MOST_HEADER_BYTES: usize = 32 << 10;
/// These describe one HTTP exchange, and not the message.
const OF_THE_EXCHANGE: [&str; 14] = [
    "forwarded",
    "x-real-ip",
    "connection",
    "content-length",
    "date",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// A producer or a function must not be able to speak as the platform.
fn travels(name: &HeaderName) -> bool {
    let name = name.as_str();
    let is_reserved = ["x-fission-", "x-fissile-", "x-forwarded-"].iter().any(|prefix| name.starts_with(prefix));
    !is_reserved && !OF_THE_EXCHANGE.contains(&name)
}

/// What all calls of a trigger have in common.
pub struct Template {
    source: String,
    call: Call,
    content_type: Option<HeaderValue>,
}

impl Template {
    pub fn new(trigger: &MessageQueueTrigger) -> Self {
        let (spec, name) = (&trigger.spec, trigger.name_any());
        let mut headers = vec![
            ("x-fission-mqtrigger-topic", &spec.topic),
            ("x-fission-mqtrigger-resptopic", &spec.resp_topic),
            ("x-fission-mqtrigger-errortopic", &spec.error_topic),
            ("content-type", &spec.content_type),
        ];
        // The names that Fission's KEDA connectors use.
        let connector = match (spec.mqtkind.as_str(), spec.message_queue_type.as_str()) {
            ("fission", _) => &[][..],
            (_, "nats-jetstream" | "statestore") => &["topic", "resptopic", "errortopic", "source-name"],
            _ => &["keda-topic", "keda-response-topic", "keda-error-topic", "keda-source-name"],
        };
        headers.extend(connector.iter().copied().zip([&spec.topic, &spec.resp_topic, &spec.error_topic, &name]));

        let mut call = Call::new(Method::POST, crate::callee(trigger), "");
        let valid = |(name, value): (_, &String)| Some((HeaderName::from_static(name), value.parse().ok()?));
        call.headers = headers.into_iter().filter_map(valid).collect();
        // A built-in topic's event knows its own type best.
        if spec.content_type.is_empty() || trigger.queue_type() == Some(fissile_crds::QueueType::BuiltIn) {
            call.headers.remove(CONTENT_TYPE);
        }
        Self { source: crate::event_source(trigger), call, content_type: trigger.content_type().parse().ok() }
    }

    pub fn event(&self, message: &Message) -> Event {
        let mut headers = of_record(&message.record);
        for (name, value) in &self.call.headers {
            headers.insert(name, value.clone());
        }
        if let Some(default) = &self.content_type {
            headers.entry(CONTENT_TYPE).or_insert_with(|| default.clone());
        }
        cloud_event::fill(&mut headers, "ce-subject", &message.subject);
        if let Some(key) = message.record.key.as_ref().filter(|key| key.len() <= 1024) {
            cloud_event::fill(&mut headers, "ce-partitionkey", key);
        }
        let body = message.record.body.clone().unwrap_or_default();
        let Call { callee, target, .. } = &self.call;
        let call = Call { method: Method::POST, callee: callee.clone(), target: target.clone(), headers, body };
        Event::new(&self.source, "io.fission.queue.message", message.id.clone(), message.time, call)
    }
}

/// Those of a record's headers that HTTP can carry.
fn of_record(record: &Record) -> HeaderMap {
    let mut room = MOST_HEADER_BYTES;
    let headers = record.headers.iter().filter_map(|(name, value)| {
        // CloudEvents are spelled `ce_type` on Kafka, and `ce-type` in HTTP.
        let name = name.strip_prefix("ce_").map_or_else(|| name.clone(), |attribute| format!("ce-{attribute}"));
        let name = HeaderName::try_from(name).ok().filter(travels)?;
        let value = HeaderValue::from_maybe_shared(value.clone()).ok()?;
        room = room.checked_sub(name.as_str().len() + value.len())?;
        Some((name, value))
    });
    headers.take(MOST_HEADERS).collect()
}

/// The function's answer, under the key of its message so that answers keep their order.
pub fn answer(message: &Message, answer: Answer) -> Record {
    let own = answer.headers.iter().filter(|(name, _)| travels(name));
    let mut headers: Vec<_> =
        own.map(|(name, value)| (canonical(name), Bytes::copy_from_slice(value.as_bytes()))).collect();
    headers.push(("X-Fissile-Message-Id".into(), message.id.clone().into()));
    Record { key: message.record.key.clone(), headers, body: Some(answer.body) }
}

/// A broker's header names are case-sensitive, and Fission writes them as Go does: `Content-Type`.
fn canonical(name: &HeaderName) -> String {
    let after_hyphen = std::iter::once('-').chain(name.as_str().chars()).zip(name.as_str().chars());
    after_hyphen.map(|(before, this)| if before == '-' { this.to_ascii_uppercase() } else { this }).collect()
}

/// The original message, with the cause in further headers.
pub fn dead_letter(message: &Message, failure: &FailedAttempt, attempts: u32) -> Record {
    let added = [
        ("X-Fissile-Error", failure.with_excerpt()),
        ("X-Fissile-Attempts", attempts.to_string()),
        ("X-Fissile-Message-Id", message.id.clone()),
        ("MessageSource", message.subject.clone()),
    ];
    let mut record = message.record.clone();
    // A dead letter that is sent round again names only its latest failure.
    record.headers.retain(|(name, _)| added.iter().all(|(ours, _)| ours != name));
    record.headers.extend(added.map(|(name, value)| (name.into(), value.into())));
    record
}
