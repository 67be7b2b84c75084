//! A function's pods: loading, change under traffic, scaling, and the platform's own faults.

mod deployments;
mod fallback;
mod faults;
mod life;
mod loading;
mod scaling;
mod shared;

use std::collections::BTreeSet;

use fissile_e2e::{Namespace, Response, Route, Value, eventually, json, manifest};

/// Sleeps for `?seconds=`, having logged that it began, and answers with its pod's name.
const SLEEPER: &str = r#"
import socket, time
from flask import request

def main():
    print("began", request.args.get("mark", ""))
    time.sleep(float(request.args.get("seconds", 0)))
    return socket.gethostname()
"#;

fn answering(text: &str) -> String {
    format!("def main(): return {text:?}")
}

/// Answers with the key `value` of the Secret `key`, read as it is loaded.
fn secret_reader(namespace: &Namespace) -> String {
    format!("value = open('/secrets/{}/key/value').read()\ndef main(): return value", namespace.name)
}

fn key(value: &str) -> Value {
    manifest::secret("key", json!({"value": value}))
}

fn uses_key() -> Value {
    json!({"secrets": [{"name": "key"}]})
}

fn strategy(executor: &str, min: u32, max: u32) -> Value {
    json!({"InvokeStrategy": {"ExecutionStrategy": {"ExecutorType": executor, "MinScale": min, "MaxScale": max}}})
}

fn name(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().to_owned()
}

fn names(objects: &[Value]) -> BTreeSet<String> {
    objects.iter().map(name).collect()
}

fn distinct_answers(responses: &[Response]) -> BTreeSet<String> {
    responses.iter().map(Response::ok).collect()
}

fn revision(namespace: &Namespace, function: &str) -> Value {
    namespace.wait_ready("Function", function)["status"]["revision"].take()
}

fn wait_function_pods(namespace: &Namespace, function: &str, count: usize) -> Vec<Value> {
    namespace.wait_pods(&format!("functionName={function}"), count)
}

/// Waits until no pod matches, not even one that is being deleted.
fn wait_no_pods(namespace: &Namespace, selector: &str) {
    eventually(&format!("no pod with {selector}"), || match names(&namespace.list("pods", selector)) {
        left if left.is_empty() => Ok(()),
        left => Err(format!("{left:?}")),
    });
}

fn wait_event(namespace: &Namespace, object: &str, words: &str) {
    eventually(&format!("an Event with {words:?}"), || {
        let events = namespace.events(object);
        if events.contains(words) { Ok(()) } else { Err(events) }
    });
}

/// Does something while a call to a [`SLEEPER`] runs, and gives that call's answer.
fn during_a_call(namespace: &Namespace, route: &Route, seconds: u32, action: impl FnOnce()) -> Response {
    let mark = format!("{:x}", fastrand::u64(..));
    std::thread::scope(|scope| {
        let call = scope.spawn(|| route.join(&format!("?seconds={seconds}&mark={mark}")).get());
        eventually("the call to begin", || {
            namespace.logs("functionName").contains(&mark).then_some(()).ok_or_else(String::new)
        });
        action();
        call.join().unwrap()
    })
}
