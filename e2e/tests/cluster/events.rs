//! Timers, Kubernetes watches and message queues.

mod brokers;
mod faults;
mod jetstream;
mod kafka;
mod rabbitmq;
mod redis;
mod sqs;
mod timers;
mod watches;

use fissile_e2e::{Namespace, Value, eventually, json, manifest, wait_count, witness};

const TIMER: &str = "TimeTrigger";
const WATCH: &str = "KubernetesWatchTrigger";
const QUEUE: &str = "MessageQueueTrigger";

/// A trigger of the function `witness`.
fn trigger(kind: &str, name: &str, mut spec: Value) -> Value {
    spec["functionref"] = manifest::function_reference("witness");
    manifest::object(kind, name, spec)
}

/// A queue trigger with the outputs `<out>` and `<failed>` of its broker's kind, and `more` merged into its spec.
fn queue_trigger(name: &str, kind: &str, metadata: Value, more: Value) -> Value {
    let [topic, out, failed] = ["in", "out", "failed"].map(|topic| match kind {
        "nats-jetstream" => format!("{topic}.orders"),
        _ => topic.to_owned(),
    });
    let mut spec =
        json!({"messageQueueType": kind, "topic": topic, "respTopic": out, "errorTopic": failed, "metadata": metadata});
    manifest::merge(&mut spec, more);
    trigger(QUEUE, name, spec)
}

/// A ConfigMap with the label `watched=yes`.
fn watched_map(name: &str, value: impl ToString) -> Value {
    let mut map = manifest::config_map(name, json!({"value": value.to_string()}));
    map["metadata"]["labels"] = json!({"watched": "yes"});
    map
}

fn map_watch() -> Value {
    trigger(WATCH, "maps", json!({"type": "ConfigMaps", "labelselector": {"watched": "yes"}}))
}

#[track_caller]
fn wait_event(namespace: &Namespace, trigger: &str, words: &str) {
    eventually(&format!("an Event with {words:?}"), || match namespace.events(trigger) {
        events if events.contains(words) => Ok(()),
        events => Err(events),
    });
}
