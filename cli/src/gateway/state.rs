//! Asks the state service about the session's namespace, through the gateway.

use anyhow::{Context, Result};
use bytes::Bytes;
use fissile_wire::state::MAX_BODY;
use fissile_wire::state::api::Problem;
use http::request::Builder;
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use serde::de::DeserializeOwned;

use crate::cluster::{ApiError, collect};
use crate::gateway;
use crate::session::Session;
use crate::table::printable;

/// The largest body in base64, and its envelope.
const ANSWER_LIMIT: usize = 2 * MAX_BODY;

/// A request to a path of [`fissile_wire::state::api`]. A parameter whose value is empty is left out.
pub fn request(method: Method, path: &str, query: &[(&str, &str)]) -> Builder {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    Request::builder().method(method).uri(format!("{path}?{query}"))
}

/// Any status but a success is an [`ApiError`].
pub async fn send(session: &Session, request: Builder, body: impl Into<Bytes>) -> Result<Response<Bytes>> {
    let response = gateway::use_state(session.cluster().await?, &session.namespace, request.body(body.into())?);
    successful(response.await?).await
}

pub(super) async fn successful(response: Response<Incoming>) -> Result<Response<Bytes>> {
    let (head, body) = response.into_parts();
    let body = collect(body, ANSWER_LIMIT).await?;
    match head.status.is_success() {
        true => Ok(Response::from_parts(head, body)),
        false => Err(refusal(head.status, &body).into()),
    }
}

pub async fn ask<T: DeserializeOwned>(session: &Session, request: Builder, body: impl Into<Bytes>) -> Result<T> {
    serde_json::from_slice(send(session, request, body).await?.body())
        .context("the state service's answer is unreadable")
}

/// The service refuses in JSON, and the gateway in plain text.
fn refusal(status: StatusCode, body: &[u8]) -> ApiError {
    let problem = serde_json::from_slice::<Problem>(body);
    let message = problem.map_or_else(|_| String::from_utf8_lossy(body).trim().to_owned(), |problem| problem.error);
    let message = match printable(&message) {
        message if message.is_empty() => status.to_string(),
        message if status == StatusCode::NOT_FOUND => format!("not found: {message}"),
        message => message,
    };
    ApiError::new(status, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cannot_add_a_parameter() {
        let query = [("prefix", "a&scope-keyspace=b #"), ("cursor", "")];
        let request = request(Method::GET, "/v1/state", &query);
        assert_eq!(request.uri_ref().unwrap(), "/v1/state?prefix=a%26scope-keyspace%3Db+%23");
    }

    #[test]
    fn a_refusal_gives_its_cause_with_no_control_character() {
        let message = |body: &str| refusal(StatusCode::BAD_GATEWAY, body.as_bytes()).message;
        assert_eq!(message(r#"{"error": "no key \u001b[2J", "code": "not_found"}"#), "no key  [2J");
        assert_eq!(message("the gateway is busy\n"), "the gateway is busy");
        assert_eq!(message(""), "502 Bad Gateway");
    }
}
