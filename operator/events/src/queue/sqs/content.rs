//! A record as SQS can carry it: a body of text that is not empty, and ten attributes.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use fissile_delivery::Record;
use serde::{Deserialize, Serialize};

const MOST_ATTRIBUTES: usize = 10;
/// Says how a body that SQS would refuse has been written: `base64`, or `empty` for a placeholder.
const ENCODING: &str = "X-Fissile-Encoding";

#[derive(Deserialize, Serialize)]
pub struct Content {
    #[serde(rename(deserialize = "Body", serialize = "MessageBody"))]
    body: String,
    #[serde(default, rename = "MessageAttributes", skip_serializing_if = "BTreeMap::is_empty")]
    attributes: BTreeMap<String, Attribute>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
struct Attribute {
    data_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    string_value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    binary_value: Option<String>,
}

impl Attribute {
    fn new(value: &[u8]) -> Self {
        let string_value = as_text(value).map(str::to_owned);
        let binary_value = string_value.is_none().then(|| BASE64_STANDARD.encode(value));
        Self { data_type: if string_value.is_some() { "String" } else { "Binary" }.into(), string_value, binary_value }
    }

    fn into_bytes(self) -> Option<Bytes> {
        self.string_value.map(Bytes::from).or_else(|| Some(BASE64_STANDARD.decode(self.binary_value?).ok()?.into()))
    }
}

/// SQS takes the characters of XML.
fn as_text(bytes: &[u8]) -> Option<&str> {
    let is_allowed = |c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..);
    str::from_utf8(bytes).ok().filter(|text| text.chars().all(is_allowed))
}

fn is_attribute_name(name: &str) -> bool {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let is_reserved = ["aws.", "amazon."].iter().any(|prefix| name.to_ascii_lowercase().starts_with(prefix));
    name.len() <= 256 && name.split('.').all(is_word) && !is_reserved
}

/// The first headers that SQS accepts become attributes.
impl From<&Record> for Content {
    fn from(record: &Record) -> Self {
        let bytes = record.body.as_deref().unwrap_or_default();
        let (body, encoding) = match as_text(bytes) {
            Some("") => ("-".to_owned(), Some("empty")),
            Some(text) => (text.to_owned(), None),
            None => (BASE64_STANDARD.encode(bytes), Some("base64")),
        };
        let headers = record.headers.iter().map(|(name, value)| (name.as_str(), &value[..]));
        let headers = headers.filter(|(name, value)| is_attribute_name(name) && *name != ENCODING && !value.is_empty());
        let all = encoding.map(|encoding| (ENCODING, encoding.as_bytes())).into_iter().chain(headers);
        let attributes = all.take(MOST_ATTRIBUTES).map(|(name, value)| (name.to_owned(), Attribute::new(value)));
        Self { body, attributes: attributes.collect() }
    }
}

impl From<Content> for Record {
    fn from(Content { body, mut attributes }: Content) -> Self {
        let body = match attributes.remove(ENCODING).and_then(|encoding| encoding.string_value).as_deref() {
            Some("empty") => Vec::new(),
            Some("base64") => BASE64_STANDARD.decode(&body).unwrap_or_else(|_| body.into_bytes()),
            _ => body.into_bytes(),
        };
        let headers = attributes.into_iter().filter_map(|(name, value)| Some((name, value.into_bytes()?)));
        Self { key: None, headers: headers.collect(), body: Some(body.into()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn only_the_first_ten_headers_that_sqs_accepts_are_sent() {
        let names = ["AWS.own", "a..b", "a b"].map(String::from).into_iter().chain(('a'..='z').rev().map(String::from));
        let record =
            Record { key: None, headers: names.map(|name| (name, "1".into())).collect(), body: Some("x".into()) };
        assert_eq!(Content::from(&record).attributes.into_keys().collect::<String>(), "qrstuvwxyz");
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn any_bytes_come_back_as_they_were_sent(body in vec(any::<u8>(), 0..4), value in vec(any::<u8>(), 1..4)) {
            let record = Record { key: None, headers: vec![("Trace".into(), value.into())], body: Some(body.into()) };
            let content = Content::from(&record);
            prop_assert!(as_text(content.body.as_bytes()).is_some_and(|text| !text.is_empty()));
            prop_assert_eq!(Record::from(content), record);
        }
    }
}
