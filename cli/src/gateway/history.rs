//! The stored calls and logs of the session's namespace.

use anyhow::{Context, Result};
use fissile_wire::state::history::{self, Calls, Minute};
use http::Method;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::state;
use crate::gateway;
use crate::session::Session;

#[derive(Clone, Default)]
pub struct CallQuery {
    pub function: Option<String>,
    pub failed: bool,
    pub since: Option<Timestamp>,
    pub request_id: Option<String>,
    /// Zero means the service's default.
    pub limit: usize,
}

pub async fn calls(session: &Session, query: &CallQuery) -> Result<Calls> {
    let parameters = [
        ("function", query.function.as_deref().unwrap_or_default()),
        ("request-id", query.request_id.as_deref().unwrap_or_default()),
        ("failed", &query.failed.to_string()),
        ("since", &millis(query.since)),
        ("limit", &query.limit.to_string()),
    ];
    ask(session, history::CALLS, &parameters).await
}

pub async fn activity(session: &Session, function: &str, since: Timestamp) -> Result<Vec<Minute>> {
    ask(session, history::ACTIVITY, &[("function", function), ("since", &millis(Some(since)))]).await
}

pub fn millis(time: Option<Timestamp>) -> String {
    time.map(|time| time.as_millisecond().to_string()).unwrap_or_default()
}

/// A parameter whose value is empty is left out.
pub async fn ask<T: DeserializeOwned>(session: &Session, path: &str, query: &[(&str, &str)]) -> Result<T> {
    let request = state::request(Method::GET, path, query).body(Default::default())?;
    let response = gateway::read_history(session.cluster().await?, &session.namespace, request).await?;
    serde_json::from_slice(state::successful(response).await?.body())
        .context("the state service's answer is unreadable")
}
