//! The paths of the `state` service that users ask, and their JSON. Most are Fission's.
//!
//! The router passes them on as they are, for callers who can sign. The gateway puts [`scope`] in front, which
//! confines the request to one namespace whatever its query says. Times are RFC 3339. An error is a [`Problem`].

use serde::{Deserialize, Serialize};

use super::InvocationId;
use crate::Blob;

pub const SCOPE_PREFIX: &str = "/namespaces/";

pub fn scope(namespace: &str) -> String {
    format!("{SCOPE_PREFIX}{namespace}")
}

/// GET with `id`, and optionally `wait=20s`, which holds the answer back until the call has ended: [`Invocation`].
pub const INVOCATION: &str = "/v1/async/invocation/get";
/// GET with `id`: the body of the function's last answer.
pub const INVOCATION_RESULT: &str = "/v1/async/invocation/result";
/// POST with `id`: [`Invocation`], or 409 if the call has ended.
pub const INVOCATION_CANCEL: &str = "/v1/async/invocation/cancel";

/// GET with `limit` and `token`: [`DeadLetters`]. It, redrive and purge take `namespace`, `function` and `queue`.
pub const DEAD_LETTER_LIST: &str = "/v1/async/dlq/list";
/// GET with `id`: a [`DeadLetter`] with its `envelope`.
pub const DEAD_LETTER_SHOW: &str = "/v1/async/dlq/show";
/// POST of a [`Selection`]: [`Count`].
pub const DEAD_LETTER_REDRIVE: &str = "/v1/async/dlq/redrive";
/// POST of a [`Selection`], or of nothing for all: [`Count`].
pub const DEAD_LETTER_PURGE: &str = "/v1/async/dlq/purge";

/// POST with `namespace`, `topic` and `mqtype`. The body and its `Content-Type` are the event.
pub const TOPIC_PUBLISH: &str = "/v1/eventing/topic/publish";
/// GET with `namespace`, `topic` and `limit`: [`Peek`].
pub const TOPIC_PEEK: &str = "/v1/eventing/topic/peek";

/// GET with `prefix`, `cursor` and `limit`: [`Keys`]. One key is `/v1/state/KEY`, and takes GET, PUT and DELETE.
/// All of them need `scope-keyspace` in the query.
pub const KEYS: &str = "/v1/state";
pub const KEY_VERSION_HEADER: &str = "x-fission-state-version";
pub const KEY_TTL_HEADER: &str = "x-fission-state-ttl";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub error: String,
    pub code: String,
}

impl Problem {
    /// The code of a refusal for want of memory, which passes in a moment.
    pub const BUSY: &str = "busy";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// It is delayed, waits for its turn, or pauses between attempts.
    Waiting,
    Running,
    Succeeded,
    /// It was given up.
    Failed,
    Cancelled,
}

impl Phase {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Waiting | Self::Running)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    pub id: InvocationId,
    pub namespace: String,
    /// With `:VERSION`, if it has one.
    pub function: String,
    pub state: Phase,
    pub attempts: u32,
    pub request_id: String,
    pub enqueued_at: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_attempt_at: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished_at: Option<String>,
    /// Why it waits, or why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The last answer of a call that has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<Answer>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Answer {
    pub status_code: u16,
    pub content_type: String,
    pub bytes: usize,
    /// Only the first `bytes` were kept.
    pub truncated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeadLetters {
    pub messages: Vec<DeadLetter>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_token: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeadLetter {
    pub id: InvocationId,
    pub namespace: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The Kafka topic that would not take it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<String>,
    /// `call`, or the trigger as `Kind/name`.
    pub source: String,
    pub reason: String,
    pub cause: String,
    pub request_id: String,
    pub attempts: u32,
    pub enqueued_at: String,
    pub died_at: String,
    /// The whole request, with its body in base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub envelope: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub ids: Vec<InvocationId>,
    pub all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Peek {
    pub head: i64,
    pub events: Vec<PeekedEvent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PeekedEvent {
    pub seq: i64,
    #[serde(rename = "type")]
    pub content_type: String,
    pub payload: Blob,
    pub at: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keys {
    pub keys: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<String>,
}
