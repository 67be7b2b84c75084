//! Asynchronous calls, dead letters, built-in topics and keyed state.

mod calls;
mod faults;
mod keys;
mod topics;

use fissile_e2e::witness::Witness;
use fissile_e2e::{Namespace, Request, Route, Value, eventually, json, manifest, platform, wait_count};

const QUEUE: &str = "MessageQueueTrigger";

/// The function `witness`, with `invocation`, behind every path under its route.
fn route_to_witness(namespace: &Namespace, invocation: Value) -> Route {
    namespace.patch("Function", "witness", json!({"spec": {"invocation": invocation}}));
    let mut route = manifest::route("witness", "");
    route["spec"]["prefix"] = json!(namespace.path("witness"));
    namespace.apply(route);
    namespace.wait_routed("witness")
}

/// The witness knows such a call as one from `async`.
fn asynchronous(route: &Route) -> Request {
    route.request("POST").header("X-Fission-Invoke-Mode", "Async").header("ce-source", "/async")
}

/// The id of a call that must be accepted.
#[track_caller]
fn accepted(request: Request) -> String {
    let response = request.send();
    assert_eq!(response.status, 202, "{}", response.summary());
    assert_eq!(response.json()["invocationId"].as_str(), response.header("x-fission-invocation-id"));
    response.json()["invocationId"].as_str().unwrap().to_owned()
}

#[track_caller]
fn ended(id: &str) -> Value {
    eventually("the call to end", || {
        let invocation = platform::internal("GET", &format!("/v1/async/invocation/get?id={id}&wait=5s")).send().json();
        if invocation["finishedAt"].is_string() { Ok(invocation) } else { Err(invocation.to_string()) }
    })
}

#[track_caller]
pub fn wait_dead_letters(namespace: &Namespace, count: usize) -> Vec<Value> {
    let list = platform::internal("GET", &format!("/v1/async/dlq/list?namespace={}", namespace.name));
    wait_count(count, "dead letters", || list.send().json()["messages"].as_array().cloned().unwrap_or_default())
}

#[track_caller]
pub fn redrive(letter: &Value) {
    let request = platform::internal("POST", "/v1/async/dlq/redrive").body(json!({"ids": [letter["id"]]}).to_string());
    assert_eq!(request.send().json(), json!({"count": 1}));
}

/// A trigger from a built-in topic to `witness`, named after the topic.
fn topic_trigger(topic: &str, more: Value) -> Value {
    let function = manifest::function_reference("witness");
    let mut spec =
        json!({"messageQueueType": "statestore", "mqtkind": "fission", "topic": topic, "functionref": function});
    manifest::merge(&mut spec, more);
    manifest::object(QUEUE, topic, spec)
}

#[track_caller]
fn publish(namespace: &Namespace, topic: &str, body: &str) {
    let path = format!("/v1/eventing/topic/publish?namespace={}&topic={topic}", namespace.name);
    platform::internal("POST", &path).header("content-type", "text/plain").body(body).send().ok();
}
