//! The router's own answers to calls that it cannot complete, in Fission's format.

use std::{borrow::Cow, time::Duration};

use fissile_wire::headers::{COMPONENT, REASON_FUNCTION_ERROR, REASON_POD_LOST, ROUTE_MISS, UNDELIVERED};
use http::{
    HeaderMap, HeaderValue, Response, StatusCode,
    header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
};
use serde_json::json;

use super::Body;
use crate::{metrics::Metrics, port::Port, queue::Refusal, upstream::Fault};

#[derive(Debug)]
pub struct Failure {
    pub status: StatusCode,
    pub component: &'static str,
    pub reason: &'static str,
    pub message: Cow<'static, str>,
    /// The message is for the function's owner, and stays off the public port.
    private: bool,
    delivered: bool,
    retry_seconds: u32,
}

impl Failure {
    /// A request that the router itself turns down.
    pub fn refused(status: StatusCode, reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            status,
            component: "router",
            reason,
            message: message.into(),
            private: false,
            delivered: false,
            retry_seconds: 1,
        }
    }

    pub fn bad_request(message: impl Into<Cow<'static, str>>) -> Self {
        Self::refused(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub fn body_too_large(limit: usize) -> Self {
        let message = format!("the request's body is over the limit of {limit} bytes");
        Self::refused(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
    }

    pub fn unauthorized(message: impl Into<Cow<'static, str>>) -> Self {
        Self::refused(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub fn unreachable(error: &std::io::Error) -> Self {
        let message = format!("no pod of the function accepts a connection: {error}");
        Self::refused(StatusCode::BAD_GATEWAY, "connection_refused", message).by("function")
    }

    /// Says that a runtime may have acted on the call.
    pub fn delivered(self) -> Self {
        Self { delivered: true, ..self }
    }

    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_seconds: (wait.as_secs_f64().ceil() as u32).max(1), ..self }
    }

    pub fn into_response(
        self,
        port: Port,
        request_id: &HeaderValue,
        traceparent: Option<&HeaderValue>,
    ) -> Response<Body> {
        let mut body = json!({
            "component": self.component,
            "reason": self.reason,
            "requestId": request_id.to_str().unwrap_or_default(),
            "traceId": traceparent.and_then(trace_id).unwrap_or_default(),
        });
        if !self.private || port == Port::Internal {
            body["message"] = self.message.into();
        }
        let mut response = answer(self.status, "application/json", format!("{body}\n"));
        let headers = response.headers_mut();
        mark(headers, self.component, self.delivered);
        match self.status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(RETRY_AFTER, self.retry_seconds.into())
            }
            StatusCode::UNAUTHORIZED if port == Port::Public => {
                headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
            }
            _ => None,
        };
        response
    }

    /// Counts and logs it.
    pub fn report(&self, metrics: &Metrics, request_id: &str, function: Option<(&str, &str)>) {
        metrics.failed(self.component, self.reason);
        if metrics.may_log(self.status) {
            let (namespace, function) = function.unzip();
            let (status, cause) = (self.status.as_u16(), &*self.message);
            tracing::warn!(request_id, namespace, function, status, reason = self.reason, cause, "a call failed");
        }
    }

    pub fn cause(&self) -> String {
        format!("{}: {}", self.reason, self.message)
    }

    pub fn by(self, component: &'static str) -> Self {
        Self { component, ..self }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let overloaded = |message| Self::refused(StatusCode::TOO_MANY_REQUESTS, "capacity_exceeded", message);
        match refusal {
            Refusal::QueueFull => overloaded("the function's queue is full").by("executor"),
            Refusal::NoSlotInTime => {
                overloaded("the function's pods stayed busy past the queue deadline").by("executor")
            }
            Refusal::NoPodInTime => {
                let message = "the function got no pod in time; its status says why";
                Self::refused(StatusCode::GATEWAY_TIMEOUT, "function_timeout", message).by("timeout")
            }
            Refusal::Failed(failure) => {
                let message = format!("{}: {}", failure.reason, failure.message);
                let failure = Self::refused(StatusCode::INTERNAL_SERVER_ERROR, "specialization_failed", message);
                Self { private: true, ..failure.by("executor") }
            }
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        let (status, component, reason) = match fault {
            Fault::CallerStalled => (StatusCode::REQUEST_TIMEOUT, "router", "request_timeout"),
            Fault::CallerBody(_) => (StatusCode::BAD_REQUEST, "router", "bad_request"),
            Fault::Runtime(_) | Fault::Dropped(_) => (StatusCode::BAD_GATEWAY, "function", REASON_FUNCTION_ERROR),
            Fault::PodLost => (StatusCode::BAD_GATEWAY, "function", REASON_POD_LOST),
            Fault::FunctionTimeout => (StatusCode::GATEWAY_TIMEOUT, "timeout", "function_timeout"),
            Fault::StreamIdle => (StatusCode::GATEWAY_TIMEOUT, "timeout", "stream_idle"),
            Fault::StreamMaxDuration => (StatusCode::GATEWAY_TIMEOUT, "timeout", "stream_max_duration"),
        };
        Self::refused(status, reason, fault.to_string()).by(component)
    }
}

pub fn trace_id(traceparent: &HeaderValue) -> Option<&str> {
    let id = traceparent.to_str().ok()?.split('-').nth(1);
    id.filter(|id| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// A 404 or 405, which Fission answers in plain text.
pub fn no_route(status: StatusCode) -> Response<Body> {
    let text = format!("{} {}\n", status.as_str(), status.canonical_reason().unwrap_or_default());
    let mut response = answer(status, "text/plain; charset=utf-8", text);
    mark(response.headers_mut(), "router", false);
    response
}

/// The internal port's 404, which tells its callers that the router knows no such function.
pub fn no_function() -> Response<Body> {
    let mut response = no_route(StatusCode::NOT_FOUND);
    response.headers_mut().insert(ROUTE_MISS, HeaderValue::from_static("1"));
    response
}

pub fn answer(status: StatusCode, content_type: &'static str, text: String) -> Response<Body> {
    let mut response = Response::new(Body::whole(text.into()));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn empty(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::whole(bytes::Bytes::new()));
    *response.status_mut() = status;
    response
}

fn mark(headers: &mut HeaderMap, component: &'static str, delivered: bool) {
    headers.insert(COMPONENT, HeaderValue::from_static(component));
    if !delivered {
        headers.insert(UNDELIVERED, HeaderValue::from_static("1"));
    }
}
