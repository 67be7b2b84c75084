//! An AMQP message's properties as a record's headers, and back.

use bytes::Bytes;
use fissile_delivery::Record;
use lapin::{
    BasicProperties,
    types::{AMQPValue, FieldTable, ShortString},
};
use serde_json::{Value, json};

const PERSISTENT: u8 = 2;
/// A quorum queue changes it at each delivery.
const DELIVERY_COUNT: &str = "x-delivery-count";

type Getter = fn(&BasicProperties) -> &Option<ShortString>;
type Setter = fn(BasicProperties, ShortString) -> BasicProperties;

/// The properties that travel as headers.
const NAMED: [(&str, Getter, Setter); 7] = [
    ("Content-Type", BasicProperties::content_type, BasicProperties::with_content_type),
    ("Content-Encoding", BasicProperties::content_encoding, BasicProperties::with_content_encoding),
    ("Message-Id", BasicProperties::message_id, BasicProperties::with_message_id),
    ("Message-Type", BasicProperties::kind, BasicProperties::with_type),
    ("Correlation-Id", BasicProperties::correlation_id, BasicProperties::with_correlation_id),
    ("Reply-To", BasicProperties::reply_to, BasicProperties::with_reply_to),
    ("App-Id", BasicProperties::app_id, BasicProperties::with_app_id),
];

/// The correlation id is the key, so the response gets it too.
pub fn read(properties: &BasicProperties, body: Bytes) -> Record {
    let text = |value: &ShortString| Bytes::from(value.to_string());
    let named = NAMED.iter().filter_map(|(name, get, _)| Some((name.to_string(), text(get(properties).as_ref()?))));
    let own =
        properties.headers().iter().flat_map(FieldTable::inner).filter(|(name, _)| name.as_str() != DELIVERY_COUNT);
    let headers = named.chain(own.map(|(name, value)| (name.to_string(), as_bytes(value)))).collect();
    Record { key: properties.correlation_id().as_ref().map(text), headers, body: Some(body) }
}

pub fn write(record: &Record) -> BasicProperties {
    let short = |value: &[u8]| ShortString::try_new(str::from_utf8(value).ok()?).ok();
    let (mut properties, mut table) = (BasicProperties::default(), FieldTable::default());
    for (name, value) in &record.headers {
        let unset = NAMED.iter().find(|(named, get, _)| named == name && get(&properties).is_none());
        if let Some(((_, _, set), value)) = unset.zip(short(value)) {
            properties = set(properties, value);
            continue;
        }
        // The broker would send a copy to each queue that these name.
        let name = if matches!(name.as_str(), "CC" | "BCC") { &format!("X-Fissile-Original-{name}") } else { name };
        if let Some(name) = short(name.as_bytes()) {
            table.insert(name, AMQPValue::LongString(value.to_vec().into()));
        }
    }
    if let Some(id) = record.key.as_deref().and_then(short) {
        properties = properties.with_correlation_id(id);
    }
    properties.with_headers(table).with_delivery_mode(PERSISTENT)
}

fn as_bytes(value: &AMQPValue) -> Bytes {
    match value {
        AMQPValue::ShortString(text) => text.to_string().into(),
        AMQPValue::LongString(text) => Bytes::copy_from_slice(text.as_bytes()),
        AMQPValue::ByteArray(bytes) => Bytes::copy_from_slice(bytes.as_slice()),
        other => as_json(other).to_string().into(),
    }
}

fn as_json(value: &AMQPValue) -> Value {
    match value {
        AMQPValue::FieldArray(items) => items.as_slice().iter().map(as_json).collect(),
        AMQPValue::FieldTable(table) => table.inner().iter().map(|(name, it)| (name.as_str(), as_json(it))).collect(),
        AMQPValue::LongString(text) => String::from_utf8_lossy(text.as_bytes()).into(),
        // The library writes the rest as `{"<type>": <value>}`.
        other => json!(other).as_object().and_then(|tagged| tagged.values().next().cloned()).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_letter_keeps_its_properties_and_is_routed_nowhere_else() {
        let mut table = FieldTable::default();
        table.insert("CC".into(), AMQPValue::FieldArray(vec![AMQPValue::LongString("audit".into())].into()));
        table.insert("tries".into(), AMQPValue::LongInt(3));
        table.insert(DELIVERY_COUNT.into(), AMQPValue::LongInt(1));
        let sent = BasicProperties::default().with_content_type("text/plain".into()).with_correlation_id("7".into());
        let mut record = read(&sent.with_headers(table), Bytes::new());
        record.headers.push(("n".repeat(256), "too long a name".into()));

        let written = write(&record);
        assert_eq!((written.content_type(), *written.delivery_mode()), (&Some("text/plain".into()), Some(PERSISTENT)));
        let expected = [
            ("Content-Type", "text/plain"),
            ("Correlation-Id", "7"),
            ("X-Fissile-Original-CC", r#"["audit"]"#),
            ("tries", "3"),
        ];
        assert_eq!(
            read(&written, Bytes::new()).headers,
            expected.map(|(name, value)| (name.to_owned(), Bytes::from(value)))
        );
    }
}
