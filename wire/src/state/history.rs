//! What happened lately: calls as routers saw them, and the output of pods. Times are Unix milliseconds unless they say
//! otherwise.
//!
//! History is bounded and makes room for itself, so nothing waits for it and nothing is refused because of it.

use serde::{Deserialize, Serialize};

/// GET with `limit`, and optionally `function`, `failed=true`, `since` and `request-id`: [`Calls`].
pub const CALLS: &str = "/v1/history/calls";
/// GET with `function` and `since`: the [`Minute`]s that had calls, oldest first.
pub const ACTIVITY: &str = "/v1/history/activity";
/// GET with `owner`, and optionally `since`, `before`, `pod`, `version` and `request-id`: a [`LogPage`].
/// Only the operator may ask, for a user who may read the namespace's pod logs.
pub const LOGS: &str = "/logs/v1/read";

/// The upper ends of a [`Minute`]'s buckets, in milliseconds. One more bucket holds the slower calls.
pub const LATENCY_BOUNDS_MS: [u32; 15] = [1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000];

/// It holds no body, path, query or credential.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CallRecord {
    /// When it arrived.
    pub at_ms: i64,
    pub function: String,
    /// The FunctionVersion, unless the Function itself ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// `Kind/name` of a trigger, or `async`, `private` or `internal`.
    pub trigger: String,
    pub method: String,
    /// 499 if the caller left before the answer.
    pub status: u16,
    /// To the answer's last byte.
    pub duration_us: u64,
    /// It waited for a pod to be loaded.
    pub cold: bool,
    pub request_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
    /// Why it failed. An answer that broke off has a cause beside its status of 200.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl CallRecord {
    pub fn has_failed(&self) -> bool {
        self.cause.is_some()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Calls {
    /// Newest first.
    pub calls: Vec<CallRecord>,
    /// The limit left older ones out.
    pub has_more: bool,
}

/// All calls of one function, with its versions, that ended in one minute.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Minute {
    /// When it began.
    pub at_ms: i64,
    pub calls: u64,
    /// Those that have a cause, which includes every status from 400.
    pub failures: u64,
    /// The calls that waited for a pod.
    pub cold: u64,
    /// How many calls fell into each bucket of [`LATENCY_BOUNDS_MS`].
    pub latency: [u64; LATENCY_BOUNDS_MS.len() + 1],
}

impl Minute {
    pub fn add(&mut self, other: &Self) {
        self.calls += other.calls;
        self.failures += other.failures;
        self.cold += other.cold;
        self.latency.iter_mut().zip(other.latency).for_each(|(sum, count)| *sum += count);
    }
}

/// Lines that one container printed, one after the other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LogChunk {
    pub pod: String,
    /// The container's id, which a restart changes.
    pub container: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Lines before the first were not kept.
    pub follows_gap: bool,
    pub lines: Vec<LogLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    /// Unix nanoseconds.
    #[serde(rename = "t")]
    pub at_ns: i64,
    #[serde(rename = "l")]
    pub text: String,
}

impl LogLine {
    /// Whether it holds this request id, and not only a longer one.
    pub fn mentions(&self, id: &str) -> bool {
        let is_part_of_an_id = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        self.text.match_indices(id).any(|(start, _)| {
            !self.text[..start].ends_with(is_part_of_an_id)
                && !self.text[start + id.len()..].starts_with(is_part_of_an_id)
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LogPage {
    /// Newest first.
    pub chunks: Vec<LogChunk>,
    /// The `before` of the next page, which is older.
    pub next: Option<String>,
    /// Lines up to this time were removed early, to make room.
    pub evicted_until_ms: Option<i64>,
    pub retention_seconds: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_id_does_not_match_a_longer_one() {
        let line = |text: &str| LogLine { at_ns: 0, text: text.to_owned() };
        assert!(line("[call-1] hello").mentions("call-1"));
        assert!(line(r#"{"requestId":"call-1"}"#).mentions("call-1"));
        assert!(!line("[call-12] hello").mentions("call-1"));
    }
}
