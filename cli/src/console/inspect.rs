//! What the page reads about calls, pods and dead letters.

use anyhow::Result;
use fissile_crds::{Function, duration, labels};
use fissile_wire::state::api;
use fissile_wire::state::history::LATENCY_BOUNDS_MS;
use http::Method;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::routes::Query;
use crate::cluster::{core_path, logs};
use crate::commands::function::describe::last_seen;
use crate::gateway::history::{self, CallQuery};
use crate::gateway::state;
use crate::json::Fields;
use crate::serve::exchange::invalid;
use crate::session::Session;
use crate::{object, table};

const CALLS: usize = 100;
const EVENTS: usize = 10;
const DEAD_LETTERS: &str = "500";

fn since(query: &Query) -> Result<Timestamp> {
    let span = duration::parse(query.get("since").as_deref().unwrap_or("1h"));
    span.map_err(invalid).and_then(|span| Timestamp::now().checked_sub(span).map_err(invalid))
}

pub async fn namespaces(session: &Session) -> Result<Value> {
    Ok(session.cluster().await?.read_all("/api/v1/namespaces", None).await?.iter().map(Fields::name).collect())
}

pub async fn calls(session: &Session, query: &Query) -> Result<Value> {
    let query = CallQuery {
        function: query.get("function"),
        failed: query.get("failed").is_some(),
        since: Some(since(query)?),
        request_id: query.get("request-id"),
        limit: CALLS,
    };
    Ok(json!(history::calls(session, &query).await?))
}

pub async fn activity(session: &Session, function: &str, query: &Query) -> Result<Value> {
    let minutes = history::activity(session, function, since(query)?).await?;
    Ok(json!({"minutes": minutes, "latencyBoundsMs": LATENCY_BOUNDS_MS}))
}

pub async fn pods(session: &Session, function: &Function) -> Result<Value> {
    let pods: Vec<Pod> = object::read_all(&logs::pods_of(session.cluster().await?, function, None).await?)?;
    let row = |pod: &Pod| {
        let containers = pod.status.as_ref().and_then(|it| it.container_statuses.as_deref()).unwrap_or_default();
        json!({
            "name": pod.name_any(),
            "state": table::pod_state(pod),
            "isReady": containers.iter().all(|container| container.ready),
            "restarts": containers.iter().map(|container| i64::from(container.restart_count)).sum::<i64>(),
            "version": pod.labels().get(labels::FUNCTION_VERSION),
            "node": pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref()),
            "createdAt": pod.creation_timestamp(),
        })
    };
    Ok(pods.iter().map(row).collect())
}

pub async fn events(session: &Session, function: &Function) -> Result<Value> {
    let (cluster, path) = (session.cluster().await?, core_path(&session.namespace, "events"));
    let selector = format!("involvedObject.uid={}", function.uid().unwrap_or_default());
    let mut events: Vec<Event> = object::read_all(&cluster.read_all(&path, Some(("fieldSelector", &selector))).await?)?;
    events.sort_by_key(last_seen);
    let row = |event: &Event| {
        json!({
            "uid": event.uid(),
            "at": last_seen(event),
            "isWarning": event.type_.as_deref() == Some("Warning"),
            "reason": event.reason.as_deref().unwrap_or_default(),
            "message": event.message.as_deref().unwrap_or_default(),
        })
    };
    Ok(events.iter().rev().take(EVENTS).map(row).collect())
}

pub async fn dead_letters(session: &Session, query: &Query) -> Result<Value> {
    let function = query.get("function").unwrap_or_default();
    let request =
        state::request(Method::GET, api::DEAD_LETTER_LIST, &[("function", &function), ("limit", DEAD_LETTERS)]);
    state::ask(session, request, "").await
}

pub async fn dead_letter(session: &Session, query: &Query) -> Result<Value> {
    let id = query.get("id").unwrap_or_default();
    state::ask(session, state::request(Method::GET, api::DEAD_LETTER_SHOW, &[("id", &id)]), "").await
}
