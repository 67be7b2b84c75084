//! The spans of a request. Each test has one thread, on which tracing is on.

use std::time::Duration;

use fissile_traces::testing::Recording;
use fissile_wire::{
    agent::LoadTimes,
    link::{Load, ToRouter},
};
use tokio::time::sleep;

use crate::{peer::until, rig::Rig};

const CALLER: &str = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";

fn traced(target: &str) -> String {
    format!("GET {target} HTTP/1.1\nHost: shop.test\nTraceparent: {CALLER}\nTracestate: a=b\nBaggage: c=d\n\n")
}

async fn wait_names(recording: &Recording, names: &[&str]) {
    until(|| recording.all().len() >= names.len()).await;
    assert_eq!(Vec::from_iter(recording.all().into_iter().map(|span| span.name)), names);
}

#[tokio::test]
async fn a_function_is_told_of_the_calls_span_which_lasts_to_the_last_byte() {
    let (recording, (rig, pod)) = (Recording::start("parentbased_always_off"), Rig::warm(&[]).await);
    let mut caller = rig.get("/f").await;
    assert!(pod.answer().await.header("traceparent").unwrap().ends_with("-00"));
    caller.message().await;

    let (mut caller, mut runtime) = (rig.send(&traced("/f/secret?secret")).await, pod.accept().await);
    let seen = runtime.message().await;
    runtime.send("HTTP/1.1 404 Not Found\nTransfer-Encoding: chunked\n\n1\na\n").await;
    caller.head().await;
    assert!(recording.all().is_empty());
    runtime.send("0\n\n").await;
    wait_names(&recording, &["call shop/f", "GET /f"]).await;

    let (arrival, call) = (recording.one("GET /f"), recording.one("call shop/f"));
    assert_eq!((&*arrival.parent, &call.parent), (&CALLER[36..52], &arrival.id));
    let context = ["traceparent", "tracestate", "baggage"].map(|name| seen.header(name).unwrap());
    assert_eq!(context, [&*call.traceparent(), "a=b", "c=d"]);
    assert_eq!(["http.response.status_code", "error.type"].map(|key| arrival.attribute(key)), ["404", ""]);
    assert!(!format!("{:?}", recording.all()).contains("secret"));
}

#[tokio::test]
async fn a_call_that_joins_a_cold_start_shows_the_phases_that_it_waited_for() {
    let all = ["coldstart/pod", "coldstart/transfer", "coldstart/place", "coldstart/runtime"];
    for (runtime_micros, phases) in [(1000, &all[..]), (600_000_000, &all[3..])] {
        let (recording, mut rig) = (Recording::start("always_on"), Rig::new(&[]).await);
        let (pod, _caller) = (rig.pod(1).await, rig.get("/f").await);
        rig.operator.hear_demand(1).await;
        sleep(Duration::from_millis(20)).await;
        for uid in [pod.named.uid.clone(), "another".into()] {
            let (micros, times) = (runtime_micros + 3000, Some(LoadTimes { place_micros: 2000, runtime_micros }));
            let load = Load { pod_set: "f".into(), pod_name: uid.to_string(), pod: uid, micros, times };
            rig.operator.say(ToRouter::Loaded(load));
        }
        rig.name_pods("f", &[&pod]);
        pod.answer().await;
        wait_names(&recording, &[phases, &["queue", "call shop/f", "GET /f"]].concat()).await;

        let (queue, spans) = (recording.one("queue"), recording.all());
        let mut end = queue.time.start;
        for phase in &spans[..phases.len()] {
            assert_eq!((&phase.parent, phase.time.start), (&queue.id, end));
            assert_eq!(phase.attribute("fissile.pod.name"), &*pod.named.uid);
            end = phase.time.end;
        }
        assert!(end <= queue.time.end);
    }
}

#[tokio::test]
async fn a_failure_names_the_trace_that_the_router_began_and_is_exported_though_not_sampled() {
    let (recording, (rig, pod)) = (Recording::start("always_off"), Rig::warm(&[]).await);
    let mut caller = rig.get("/f").await;
    pod.answer_with("HTTP/1.1 200 OK\nX-Half: a head\nnonsense\n\n").await;
    let answer = caller.message().await;
    until(|| recording.all().iter().any(|span| span.name == "GET /f")).await;
    let arrival = recording.one("GET /f");
    assert_eq!((answer.status(), answer.json()["traceId"].as_str()), (502, Some(&*arrival.trace_id)));
    assert_eq!(Some(arrival.attribute("error.type")), answer.json()["reason"].as_str());
}

#[tokio::test]
async fn a_caller_who_leaves_the_queue_leaves_its_wait_behind() {
    let (recording, mut rig) = (Recording::start("always_off"), Rig::new(&[]).await);
    let caller = rig.get("/f").await;
    rig.operator.hear_demand(1).await;
    caller.reset();
    wait_names(&recording, &["queue", "GET /f"]).await;
    assert_eq!(recording.one("GET /f").attribute("error.type"), "caller_left");
}

#[tokio::test]
async fn the_routers_own_answers_are_named_by_no_text_of_the_caller_and_probes_have_no_span() {
    let (recording, rig) = (Recording::start("always_on"), Rig::new(&["--state-enabled=false"]).await);
    for start in ["GET /readyz", "GET /router-healthz", "SECRET /secret"] {
        rig.ask(&format!("{start} HTTP/1.1\nHost: shop.test\n\n")).await;
    }
    rig.signed("/v1/eventing/topic/publish?topic=secret", "", "").await.message().await;
    wait_names(&recording, &["HTTP unmatched", "POST /v1/eventing/topic/publish"]).await;
}
