//! An asynchronous call, apart from its body. The JSON of these types is stored, so it may only gain optional fields.

use std::{collections::BTreeMap, fmt, str::FromStr};

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Blob, Callee};

const ID_PREFIX: &str = "asyncinv/";

/// Ids sort by the time at which they were made, so that a new row goes to the end of an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct InvocationId(Uuid);

impl InvocationId {
    pub fn generate() -> Self {
        Self(Uuid::now_v7())
    }

    /// Its 32 digits, without the prefix that users see.
    pub fn digits(self) -> String {
        self.0.simple().to_string()
    }
}

impl fmt::Display for InvocationId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{ID_PREFIX}{}", self.0.simple())
    }
}

impl FromStr for InvocationId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digits = text.trim().trim_start_matches(ID_PREFIX);
        digits.parse().map(Self).map_err(|_| "an invocation's id is asyncinv/ and 32 hexadecimal digits")
    }
}

impl TryFrom<String> for InvocationId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<InvocationId> for String {
    fn from(id: InvocationId) -> Self {
        id.to_string()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Envelope {
    pub namespace: String,
    pub function: String,
    /// A version or an alias. Without one, the Function's own spec is meant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function_version: Option<String>,
    pub method: String,
    /// The path that the function sees.
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    pub headers: Headers,
    pub request_id: String,
    pub depth: u32,
    /// Absent unless a router accepted the call. The function's present policy then holds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
}

impl Envelope {
    pub fn callee(&self) -> Callee {
        Callee { qualifier: self.function_version.clone(), ..Callee::function(&self.namespace, &self.function) }
    }
}

/// A Function's `spec.invocation`, with its defaults filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub max_attempts: u32,
    pub backoff_base_ms: u64,
    pub backoff_cap_ms: u64,
    pub jitter: bool,
    pub max_age_ms: u64,
    /// How many calls the function's pods can run at once, if that is limited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_success: Option<Destination>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<Destination>,
}

/// Who is told how a call ended. It is always in the call's namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Destination {
    Function { name: String, qualifier: Option<String> },
    Topic(String),
    KafkaTopic(String),
}

/// HTTP headers as a JSON object. Repeated values are joined with commas.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Headers(BTreeMap<String, Value>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Value {
    Text(String),
    Bytes { base64: Blob },
}

impl Value {
    fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) => text.as_bytes(),
            Self::Bytes { base64 } => base64,
        }
    }
}

impl Headers {
    pub fn append(&mut self, name: &str, value: impl AsRef<[u8]>) {
        let name = name.to_ascii_lowercase();
        let joined = match self.get(&name) {
            Some(earlier) => [earlier, b",", value.as_ref()].concat(),
            None => value.as_ref().to_vec(),
        };
        let binary = |error: std::string::FromUtf8Error| Value::Bytes { base64: error.into_bytes().into() };
        self.0.insert(name, String::from_utf8(joined).map_or_else(binary, Value::Text));
    }

    /// Replaces any earlier value.
    pub fn insert(&mut self, name: &str, value: impl AsRef<[u8]>) {
        self.0.remove(&name.to_ascii_lowercase());
        self.append(name, value);
    }

    /// `name` is in lower case.
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.0.get(name).map(Value::bytes)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        str::from_utf8(self.get(name)?).ok()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.bytes()))
    }

    /// Leaves out what HTTP cannot carry.
    pub fn to_map(&self) -> HeaderMap {
        let valid = |(name, value)| Some((HeaderName::try_from(name).ok()?, HeaderValue::from_bytes(value).ok()?));
        self.iter().filter_map(valid).collect()
    }
}

impl<N: AsRef<str>, V: AsRef<[u8]>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        let mut headers = Self::default();
        pairs.into_iter().for_each(|(name, value)| headers.append(name.as_ref(), value));
        headers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_keep_their_bytes_through_json() {
        let headers = Headers::from_iter([("X-Tag", &b"a"[..]), ("x-tag", b"b"), ("x-name", b"caf\xe9")]);
        let json = serde_json::to_string(&headers).unwrap();
        assert_eq!(json, r#"{"x-name":{"base64":"Y2Fm6Q=="},"x-tag":"a,b"}"#);
        assert_eq!(serde_json::from_str::<Headers>(&json).unwrap().to_map()["x-name"].as_bytes(), b"caf\xe9");
    }

    #[test]
    fn an_id_is_read_with_or_without_its_prefix() {
        let id = InvocationId::generate();
        assert_eq!((id.to_string().parse(), id.digits().parse()), (Ok(id), Ok(id)));
        assert!("asyncinv/7".parse::<InvocationId>().is_err());
    }
}
