//! What happened lately: calls as routers saw them, and the output of pods. Times are Unix milliseconds unless they say
//! otherwise.
//!
//! History is bounded and makes room for itself, so nothing waits for it and nothing is refused because of it.
//! Only the gateway may ask for these paths. It puts [`PREFIX`] and a [`scope`](super::api::scope) in front of them.

use serde::{Deserialize, Serialize};

pub const PREFIX: &str = "/history";

/// GET with `limit`, and optionally `function`, `failed=true`, `since` and `request-id`: [`Calls`].
pub const CALLS: &str = "/v1/history/calls";
/// GET with `function` and `since`: the [`Minute`]s that had calls, oldest first.
pub const ACTIVITY: &str = "/v1/history/activity";
/// GET with `owner`, and optionally `since`, `before`, `pod`, `version` and `request-id`: a [`LogPage`].
pub const LOGS: &str = "/v1/history/logs";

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
    /// Why it failed. An answer that broke off has a cause beside its status of 200.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl CallRecord {
    pub fn class(&self) -> CallClass {
        CallClass::of(self.status, self.cause.is_some())
    }
}

/// Each class has its own bounds, so that a flood of one cannot push out the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallClass {
    /// A status from 500, or an answer that broke off.
    Error,
    /// A status from 400 to 499.
    Refusal,
    Success,
}

impl CallClass {
    pub fn of(status: u16, has_cause: bool) -> Self {
        match status {
            400..500 => Self::Refusal,
            ..400 if !has_cause => Self::Success,
            _ => Self::Error,
        }
    }
}

/// What one router has seen of one function since it last said so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FunctionCalls {
    pub namespace: String,
    pub function: String,
    /// Its `at_ms` is any time in the minute.
    pub counts: Option<Minute>,
    pub records: Vec<CallRecord>,
}

impl FunctionCalls {
    /// The rows that it may take.
    pub fn size(&self) -> usize {
        self.records.len() + 1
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

/// Whose log a pod's is: a Function's, or an Environment's whose functions share their pods.
pub fn log_owner(kind: &str, name: &str) -> String {
    format!("{kind}/{name}")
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

impl LogChunk {
    /// Leaves out the lines that are `stored` already, and works out whether any are missing between those and the rest.
    /// `continues` is where the reader took up the log.
    pub fn resume(&mut self, stored: Option<i64>, continues: Option<i64>) {
        let count = self.lines.len();
        self.lines.retain(|line| Some(line.at_ns) > stored);
        self.follows_gap = self.lines.len() == count && (self.follows_gap || continues > stored);
    }
}

impl LogLine {
    /// About what it takes as JSON.
    pub fn size(&self) -> usize {
        self.text.len() + 32
    }
}

/// Whether a line holds this request id, and not only a longer one.
pub fn mentions(line: &str, id: &str) -> bool {
    let is_part_of_an_id = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    line.match_indices(id).any(|(start, _)| {
        !line[..start].ends_with(is_part_of_an_id) && !line[start + id.len()..].starts_with(is_part_of_an_id)
    })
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
    fn a_log_that_is_resumed_has_no_line_twice_and_shows_its_gaps() {
        let resumed = |follows_gap, stored, continues| {
            let lines = [5, 6].map(|at_ns| LogLine { at_ns, text: String::new() }).into();
            let mut chunk = LogChunk { follows_gap, lines, ..LogChunk::default() };
            chunk.resume(stored, continues);
            (chunk.lines.len(), chunk.follows_gap)
        };
        assert_eq!(resumed(false, None, None), (2, false));
        assert_eq!(resumed(false, Some(4), Some(4)), (2, false));
        assert_eq!(resumed(false, Some(2), Some(4)), (2, true), "a chunk was lost on its way");
        assert_eq!(resumed(true, Some(5), None), (1, false), "a new leader reads only the end");
        assert_eq!(resumed(true, Some(2), None), (2, true));
        assert_eq!(resumed(false, Some(6), Some(4)).0, 0, "the request was sent again");
    }

    #[test]
    fn a_request_id_does_not_match_a_longer_one() {
        assert!(mentions("[call-1] hello", "call-1"));
        assert!(mentions(r#"{"requestId":"call-1"}"#, "call-1"));
        assert!(!mentions("[call-12] hello", "call-1"));
    }
}
