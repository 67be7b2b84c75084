//! The internal port's paths for stored calls, dead letters and topics.

use fissile_wire::state::{MAX_BODY, POLICY_PATH, api::TOPIC_PUBLISH};
use http::{Response, StatusCode};
use serde_json::json;

use super::{
    Body, Request,
    body::gather,
    failure::{Failure, answer, no_function},
};
use crate::upstream::Payload;

/// The `path` label of these requests.
const LABEL: &str = "state";

pub(super) fn serves(path: &str) -> bool {
    path.starts_with("/v1/async/") || path.starts_with("/v1/eventing/")
}

/// The caller's signature has been checked.
pub(super) async fn serve(request: &Request, payload: Payload) -> Response<Body> {
    if let Some(trace) = request.trace.as_ref().filter(|_| request.parts.uri.path() == TOPIC_PUBLISH) {
        trace.labelled(TOPIC_PUBLISH);
    }
    let answered = match request.parts.uri.path().strip_prefix(POLICY_PATH) {
        Some(function) => Ok(policy(request, function)),
        None => relay(request, payload).await,
    };
    answered.map_or_else(|failure| request.refuse(failure), |response| request.answer(LABEL, response))
}

fn policy(request: &Request, function: &str) -> Response<Body> {
    let catalog = &request.router().catalog;
    match function.split_once('/').and_then(|(namespace, name)| catalog.pick_by_name(namespace, name)) {
        Some(function) => answer(StatusCode::OK, "application/json", json!(function.invocation_policy()).to_string()),
        None => no_function(),
    }
}

async fn relay(request: &Request, payload: Payload) -> Result<Response<Body>, Failure> {
    let (router, parts) = (request.router(), &request.parts);
    let state = router.state()?;
    let body = match payload {
        Payload::Whole(body) => body,
        Payload::Stream(body) => gather(body, MAX_BODY, &router.settings, |_| Ok(())).await?.into(),
    };
    let target = parts.uri.path_and_query().map_or("/", |target| target.as_str());
    Ok(state.relay(parts.method.clone(), target, &parts.headers, body).await?.map(Body::whole))
}
