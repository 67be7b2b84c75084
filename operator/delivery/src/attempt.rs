//! One attempt at a call, and how it can end.

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{HeaderMap, StatusCode};

use crate::Call;

/// The way to functions: the router, or a stand-in in tests.
pub trait Transport: Send + Sync {
    /// Resolves when the answer has ended. Its body is kept only if `keep_body`.
    fn attempt(&self, call: Call, keep_body: bool) -> BoxFuture<'_, Attempt>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attempt {
    Succeeded(Answer),
    Failed(FailedAttempt),
    /// No byte reached a runtime.
    Undelivered(String),
    /// The router or the pod's node went away, or a 2xx answer broke off. The function may or may not have run.
    Interrupted(String),
    /// The runtime ended without an answer, by its own fault or not.
    Crashed(FailedAttempt),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FailedAttempt {
    /// Absent if there was no whole answer.
    pub status: Option<StatusCode>,
    /// Safe to show to anyone who may read the trigger.
    pub cause: String,
    /// How the function's own answer began.
    pub excerpt: String,
    /// What the function's log knows the attempt by. Empty if no router answered.
    pub request_id: String,
}

impl FailedAttempt {
    pub fn without_answer(cause: impl Into<String>) -> Self {
        Self { status: None, cause: cause.into(), excerpt: String::new(), request_id: String::new() }
    }

    /// The cause and what the function said, on one line.
    pub fn with_excerpt(&self) -> String {
        match self.excerpt.trim() {
            "" => self.cause.clone(),
            excerpt => format!("{}: {}", self.cause, excerpt.replace(char::is_control, " ")),
        }
    }
}

/// Whether a status says "not now" rather than "no".
pub fn is_transient(status: StatusCode) -> bool {
    status.is_server_error() || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
}
