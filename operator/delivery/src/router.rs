//! What the router's answers mean for an event.

use bytes::Bytes;
use fissile_wire::headers::{COMPONENT, REASON_FUNCTION_ERROR, REASON_POD_LOST, REQUEST_ID, ROUTE_MISS, UNDELIVERED};
use futures::{FutureExt, future::BoxFuture};
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use serde::Deserialize;

use crate::{
    Answer, Attempt, Call, FailedAttempt, InvokeError, Invoker, Transport, attempt::is_transient, client::root_cause,
};

/// Brokers take 1 MiB unless they are told otherwise.
const LARGEST_ANSWER: usize = 8 << 20;
const LARGEST_ERROR: usize = 4096;
const EXCERPT_CHARACTERS: usize = 256;

impl Transport for Invoker {
    fn attempt(&self, call: Call, keep_body: bool) -> BoxFuture<'_, Attempt> {
        attempt(self, call, keep_body).boxed()
    }
}

async fn attempt(invoker: &Invoker, call: Call, keep_body: bool) -> Attempt {
    let (head, mut body) = match invoker.send(call).await {
        Ok(response) => response.into_parts(),
        Err(error) => return error.into(),
    };
    let is_needed = keep_body && head.status.is_success();
    let limit = if is_needed { LARGEST_ANSWER } else { LARGEST_ERROR };
    let mut kept = Vec::new();
    // Even an unwanted body is read to its end: until then the function is running.
    while let Some(frame) = body.frame().await {
        let data = match frame {
            Ok(frame) => frame.into_data().unwrap_or_default(),
            Err(error) if head.status.is_success() => return Attempt::broke_off(&error),
            Err(_) => break,
        };
        let room = limit - kept.len();
        if is_needed && data.len() > room {
            return Attempt::Failed(FailedAttempt::without_answer(format!("the answer is over {} MiB", limit >> 20)));
        }
        kept.extend_from_slice(&data[..data.len().min(room)]);
    }
    Attempt::from_response(head.status, head.headers, kept.into())
}

impl From<InvokeError> for Attempt {
    fn from(error: InvokeError) -> Self {
        match error {
            InvokeError::Unreachable(_) => Self::Undelivered(error.to_string()),
            InvokeError::Broken(_) => Self::Interrupted(error.to_string()),
            InvokeError::Malformed(_) => Self::Failed(FailedAttempt::without_answer(error.to_string())),
        }
    }
}

impl Attempt {
    /// For a 2xx answer that did not reach its end.
    pub fn broke_off(error: &hyper::Error) -> Self {
        Self::Interrupted(format!("the answer broke off: {}", root_cause(error)))
    }

    /// Tells the router's own responses from the function's.
    pub fn from_response(status: StatusCode, headers: HeaderMap, body: Bytes) -> Attempt {
        if status.is_success() {
            return Attempt::Succeeded(Answer { status, headers, body });
        }
        if headers.contains_key(ROUTE_MISS) {
            return Attempt::Undelivered("the router does not know the function".into());
        }
        let request_id = headers.get(REQUEST_ID).and_then(|id| id.to_str().ok()).unwrap_or_default().to_owned();
        if !headers.contains_key(COMPONENT) && !headers.contains_key(UNDELIVERED) {
            let excerpt = String::from_utf8_lossy(&body[..body.len().min(LARGEST_ERROR)])
                .chars()
                .take(EXCERPT_CHARACTERS)
                .collect();
            let cause = format!("the function answered {}", status.as_u16());
            return Attempt::Failed(FailedAttempt { status: Some(status), cause, excerpt, request_id });
        }

        #[derive(Deserialize)]
        struct RouterError {
            reason: String,
        }
        let reason = serde_json::from_slice::<RouterError>(&body).ok().filter(|error| error.reason.len() <= 64);
        let reason = reason.map(|error| error.reason).unwrap_or_default();
        let cause = format!("the router answered {} {reason}", status.as_u16()).trim_end().to_owned();
        // A refused signature passes once the key or the clocks agree again. A refused size or path does not.
        if headers.contains_key(UNDELIVERED) && (is_transient(status) || status == StatusCode::UNAUTHORIZED) {
            return Attempt::Undelivered(cause);
        }
        let failure = FailedAttempt { status: Some(status), cause, excerpt: String::new(), request_id };
        match reason.as_str() {
            REASON_POD_LOST => Attempt::Interrupted(failure.cause),
            REASON_FUNCTION_ERROR => Attempt::Crashed(failure),
            _ => Attempt::Failed(failure),
        }
    }
}
