//! The gateway's own answers.

use std::io;

use bytes::Bytes;
use fissile_process::monitor;
use fissile_wire::{headers, store};
use http::{HeaderValue, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};

pub type Reply = Response<UnsyncBoxBody<Bytes, io::Error>>;

#[derive(Debug)]
pub struct ErrorResponse {
    pub status: StatusCode,
    message: String,
}

impl ErrorResponse {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, message: message.to_string() }
    }
}

impl From<ErrorResponse> for Reply {
    fn from(refusal: ErrorResponse) -> Self {
        let mut reply = text(refusal.status, refusal.message);
        reply.headers_mut().insert(headers::COMPONENT, HeaderValue::from_static("gateway"));
        reply
    }
}

impl From<store::Error> for ErrorResponse {
    fn from(error: store::Error) -> Self {
        let status = match &error {
            store::Error::Unavailable { .. } => StatusCode::BAD_GATEWAY,
            store::Error::NotFound => StatusCode::NOT_FOUND,
            store::Error::Refused { status, .. } => *status,
        };
        Self::new(status, error)
    }
}

pub fn text(status: StatusCode, text: String) -> Reply {
    monitor::text(status, text).map(|body| body.map_err(|never| match never {}).boxed_unsync())
}

pub fn whole(body: Bytes) -> UnsyncBoxBody<Bytes, io::Error> {
    Full::new(body).map_err(|never| match never {}).boxed_unsync()
}

pub fn json(value: &serde_json::Value) -> Reply {
    text(StatusCode::OK, value.to_string())
}
