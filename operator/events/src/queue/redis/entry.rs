//! A stream entry's fields as a body and headers, and back.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use fissile_delivery::Record;
use serde_json::{Map, Value, json};

/// `parts` are names and values in turn. An entry with no `body_field` becomes a JSON object.
pub fn read(parts: Vec<Vec<u8>>, body_field: &str) -> Record {
    let mut parts = parts.into_iter();
    let field = || Some((String::from_utf8_lossy(&parts.next()?).into_owned(), Bytes::from(parts.next()?)));
    let mut headers: Vec<_> = std::iter::from_fn(field).collect();
    let body = match headers.iter().position(|(name, _)| name == body_field) {
        Some(place) => headers.remove(place).1,
        None => {
            let object: Map<_, _> = headers.drain(..).map(|(name, value)| (name, as_json(&value))).collect();
            Value::from(object).to_string().into()
        }
    };
    Record { key: None, headers, body: Some(body) }
}

fn as_json(value: &[u8]) -> Value {
    str::from_utf8(value).map_or_else(|_| json!({ "base64": BASE64_STANDARD.encode(value) }), Value::from)
}

pub fn fields<'a>(record: &'a Record, body_field: &'a str) -> Vec<(&'a str, &'a [u8])> {
    let headers = record.headers.iter().filter(|(name, _)| name != body_field);
    let body = (body_field, record.body.as_deref().unwrap_or_default());
    std::iter::once(body).chain(headers.map(|(name, value)| (name.as_str(), &value[..]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_body_field_is_the_body_and_the_others_are_headers() {
        let record = read(vec![b"trace".into(), b"7".into(), b"body".into(), b"\xff".into()], "body");
        assert_eq!(fields(&record, "body"), [("body", &b"\xff"[..]), ("trace", b"7")]);
    }

    #[test]
    fn an_entry_with_no_body_field_is_an_object_that_loses_no_byte() {
        let record = read(vec![b"item".into(), b"tea".into(), b"photo".into(), b"\xff".into()], "body");
        assert_eq!(record.body.unwrap(), r#"{"item":"tea","photo":{"base64":"/w=="}}"#);
        assert_eq!(record.headers, []);
    }
}
