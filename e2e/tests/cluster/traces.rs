//! Traces, as a real collector gets them.

use std::net::TcpListener;

use fissile_e2e::brokers::{Broker, Nats};
use fissile_e2e::cluster::NODE;
use fissile_e2e::collector::{Collector, TOKEN};
use fissile_e2e::platform::{self, Patched};
use fissile_e2e::witness::Witness;
use fissile_e2e::{Namespace, Route, Traffic, Value, eventually, json, manifest};

const CALLERS_SPAN: &str = "00f067aa0ba902b7";

/// Stores a call of `worker`, on the private port.
const FRONT: &str = r#"
import os, urllib.request
from flask import request

def main():
    headers = {"traceparent": request.headers["traceparent"], "X-Fission-Invoke-Mode": "async"}
    return urllib.request.urlopen(urllib.request.Request(os.environ["FISSILE_CALL_URL"] + "/worker", headers=headers)).read()
"#;

fn new_trace() -> (String, String) {
    let id = format!("{:032x}", fastrand::u128(1..));
    (format!("00-{id}-{CALLERS_SPAN}-01"), id)
}

/// The routers send over gRPC to Fission's bare address, and the others over HTTP to a URL. `scheme` is http or https.
fn export_to(collector: &Collector, scheme: &str, components: &[&'static str]) -> Vec<Patched> {
    let mut values = json!({"headers": format!("authorization=Bearer%20{TOKEN}\n")});
    ["ca.crt", "node.crt", "node.key"].iter().for_each(|name| values[name] = collector.file(name).into());
    platform::objects().apply(manifest::secret("collector", values));
    let patch = |component: &'static str| {
        let (endpoint, protocol) = match component {
            "router" => (format!("{NODE}:{}", collector.grpc_port), "grpc"),
            _ => (format!("{scheme}://{NODE}:{}", collector.http_port), "http/protobuf"),
        };
        let variables = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &*endpoint),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_EXPORTER_OTLP_INSECURE", if scheme == "http" { "true" } else { "false" }),
            ("OTEL_EXPORTER_OTLP_CERTIFICATE", "/collector/ca.crt"),
            ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", "/collector/node.crt"),
            ("OTEL_EXPORTER_OTLP_CLIENT_KEY", "/collector/node.key"),
            ("OTEL_EXPORTER_OTLP_TIMEOUT", "3000"),
            ("OTEL_BSP_SCHEDULE_DELAY", "200"),
        ];
        let mut env: Vec<Value> = variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
        let headers = json!({"secretKeyRef": {"name": "collector", "key": "headers"}});
        env.push(json!({"name": "OTEL_EXPORTER_OTLP_HEADERS", "valueFrom": headers}));
        let container =
            json!({"name": component, "env": env, "volumeMounts": [{"name": "collector", "mountPath": "/collector"}]});
        let volume = json!({"name": "collector", "secret": {"secretName": "collector"}});
        platform::patch(component, json!({"template": {"spec": {"containers": [container], "volumes": [volume]}}}))
    };
    let patched = std::thread::scope(|scope| {
        let all: Vec<_> = components.iter().map(|component| scope.spawn(|| patch(component))).collect();
        all.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    eventually("the old pods to go", || {
        let pods = platform::objects().list("pods", "app.kubernetes.io/name=fissile");
        let old = pods.iter().find(|pod| pod["metadata"]["deletionTimestamp"].is_string());
        old.map_or(Ok(()), |pod| Err(pod["metadata"]["name"].to_string()))
    });
    patched
}

fn trigger(kind: &str, name: &str, mut spec: Value) -> Value {
    spec["functionref"] = manifest::function_reference("witness");
    manifest::object(kind, name, spec)
}

/// One test, since each restarts the platform.
#[test]
fn a_collector_gets_whole_traces_over_both_protocols_and_its_death_costs_no_call() {
    let (namespace, mut collector) = (Namespace::alone("traces"), Collector::stopped());
    collector.start(false);
    let _patched = export_to(&collector, "http", &["router", "operator", "state"]);
    let witness = Witness::new(&namespace, |_| 200);
    one_trace_leads_from_a_cold_start_through_a_stored_call_to_a_topic(&namespace, &collector, &witness);
    a_trace_passes_through_a_broker(&namespace, &collector, &witness);
    ticks_watches_and_reconciles_begin_traces(&namespace, &collector, &witness);
    a_failed_load_is_exported_though_it_is_not_sampled(&namespace, &collector);
    assert!(!collector.file("spans.json").contains("private-"), "a body, a query or a credential is in a span");
    calls_go_on_while_the_collector_is_dead_or_silent(&namespace, &mut collector);
}

fn one_trace_leads_from_a_cold_start_through_a_stored_call_to_a_topic(
    namespace: &Namespace,
    collector: &Collector,
    witness: &Witness,
) {
    let topic = json!({"messageQueueType": "statestore", "topic": "done"});
    let worker = json!({"allowCallers": ["front"], "invocation": {"onSuccess": {"topic": topic}}});
    namespace.serve_with("worker", "def main(): return 'private-answer'", worker);
    let spec = json!({"messageQueueType": "statestore", "mqtkind": "fission", "topic": "done"});
    namespace.apply(trigger("MessageQueueTrigger", "done", spec));
    namespace.wait_ready("MessageQueueTrigger", "done");
    let (front, (traceparent, trace)) = (namespace.serve("front", FRONT), new_trace());
    let request = front.join("?key=private-query").request("POST").header("traceparent", &traceparent);
    request.header("authorization", "Bearer private-token").body("private-body").send().ok();

    let name = &namespace.name;
    let arrival = format!("POST /{name}/front");
    let [worker, last] = [("GET", "worker"), ("POST", "witness")]
        .map(|(method, function)| format!("{method} /fission-function/{name}/{function}"));
    let calls = ["front", "worker", "witness"].map(|function| format!("call {name}/{function}"));
    let line =
        collector.wait_line(&trace, &[&arrival, &calls[0], &worker, "async/attempt", "process done", &last, &calls[2]]);
    assert_eq!((&*line[0].parent, &*line[0].attributes["faas.coldstart"]), (CALLERS_SPAN, "true"));
    assert_eq!([2, 3, 4].map(|at| &*line[at].service), ["fissile-router", "fissile-state", "fissile-operator"]);
    assert_eq!(witness.wait("done", 1)[0].header("traceparent"), format!("00-{trace}-{}-01", line[6].id));
    collector.wait_line(&trace, &[&worker, "async/queue"]);
    collector.wait_line(&trace, &["async/attempt", &worker, &calls[1]]);
    for phase in ["pod", "transfer", "place", "runtime"] {
        let line = collector.wait_line(&trace, &[&arrival, "queue", &format!("coldstart/{phase}")]);
        assert!(line[2].attributes["fissile.pod.name"].contains("python"), "{line:#?}");
    }
}

fn a_trace_passes_through_a_broker(namespace: &Namespace, collector: &Collector, witness: &Witness) {
    let (nats, (traceparent, trace)) = (Nats::started(), new_trace());
    ["in", "out"].iter().for_each(|stream| nats.create(stream));
    nats.publish("in.orders", format!("traceparent: {traceparent}\r\n"), ["private-message"]);
    let spec = json!({"messageQueueType": nats.kind(), "topic": "in.orders", "respTopic": "out.orders", "metadata": nats.metadata()});
    namespace.apply(trigger("MessageQueueTrigger", "orders", spec));

    let line = collector.wait_line(&trace, &["process in.orders", "send out.orders"]);
    assert_eq!(line[0].parent, CALLERS_SPAN);
    assert!(witness.wait("orders", 1)[0].header("traceparent").contains(&trace));
    assert_eq!(nats.messages("out")[0].headers["traceparent"], format!("00-{trace}-{}-01", line[1].id));
    namespace.delete("MessageQueueTrigger", "orders");
}

fn ticks_watches_and_reconciles_begin_traces(namespace: &Namespace, collector: &Collector, witness: &Witness) {
    let triggers = [
        ("TimeTrigger", "ticks", json!({"cron": "@every 1s"})),
        ("KubernetesWatchTrigger", "maps", json!({"type": "ConfigMaps"})),
    ];
    for (kind, name, spec) in triggers {
        namespace.apply(trigger(kind, name, spec));
        namespace.wait_ready(kind, name);
        namespace.apply(manifest::config_map(name, json!({"value": "private-value"})));
        let trace = witness.wait(name, 1)[0].header("traceparent")[3..35].to_owned();
        let arrival = format!("POST /fission-function/{}/witness", namespace.name);
        assert_eq!(collector.wait_line(&trace, &[&format!("{kind}/{name}"), &arrival])[0].parent, "");
        namespace.delete(kind, name);
    }
    let reconciles = collector.spans().into_iter().filter(|span| span.name.starts_with("reconcile "));
    let objects: Vec<_> = reconciles.filter_map(|mut span| span.attributes.remove("fissile.object")).collect();
    assert!(objects.contains(&"witness".into()), "{objects:?}");
}

fn a_failed_load_is_exported_though_it_is_not_sampled(namespace: &Namespace, collector: &Collector) {
    let (broken, (sampled, trace)) = (namespace.serve("broken", "raise Exception('private-cause')"), new_trace());
    let answer = broken.request("GET").header("traceparent", &format!("{}00", &sampled[..53])).send();
    assert_eq!((answer.status, &answer.json()["traceId"]), (500, &json!(trace)));
    let line = collector.wait_line(&trace, &[&format!("GET {}", namespace.path("broken")), "queue", "coldstart/load"]);
    assert_eq!(line[0].attributes["error.type"], "specialization_failed");
}

fn calls_go_on_while_the_collector_is_dead_or_silent(namespace: &Namespace, collector: &mut Collector) {
    let route = namespace.serve_with("hello", "def main(): return 'hello'", json!({"requestsPerPod": 4}));
    let traffic = Traffic::start(&route, 2);
    let wait_for_a_loss = || {
        let failed = || platform::metric("router", "fissile_trace_spans_total", &["\"failed\""]);
        let before = failed();
        eventually("a failed export", || if failed() > before { Ok(()) } else { Err(before.to_string()) });
        traffic.wait_calls(100);
    };
    collector.kill();
    wait_for_a_loss();
    let silent = TcpListener::bind((NODE, collector.grpc_port)).unwrap();
    wait_for_a_loss();
    wait_for_a_loss();
    drop(silent);
    collector.start(false);
    traffic.stop().assert_clean();
    wait_until_traced(&route, collector);
    let log = platform::objects().logs("app.kubernetes.io/component=router");
    assert!(log.contains("spans are lost") && !log.contains(TOKEN), "{log}");
}

fn wait_until_traced(route: &Route, collector: &Collector) {
    let (traceparent, trace) = new_trace();
    eventually("a call's span", || {
        route.request("GET").header("traceparent", &traceparent).send();
        collector.spans().iter().any(|span| span.trace_id == trace).then_some(()).ok_or_else(String::new)
    });
}

#[test]
#[ignore = "restarts the platform once more"]
fn both_protocols_work_over_mutual_tls() {
    let (namespace, mut collector) = (Namespace::alone("traces-tls"), Collector::stopped());
    collector.start(true);
    let _patched = export_to(&collector, "https", &["router", "operator"]);
    namespace.environment(1);
    wait_until_traced(&namespace.serve("hello", "def main(): return 'hello'"), &collector);
    eventually("the operator's spans", || {
        collector.spans().iter().any(|span| span.service == "fissile-operator").then_some(()).ok_or_else(String::new)
    });
}
