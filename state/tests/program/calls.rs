use std::sync::atomic::Ordering::SeqCst;

use bytes::Bytes;
use fissile_wire::{
    state::{
        Client, Destination, MAX_BODY, Policy,
        api::{self, Invocation, Peek, Phase},
        operations::{Accept, TakeStock},
    },
    tls::Identity,
};
use serde_json::{Value, json};

use crate::{
    databases::Database,
    rig::{POLICY, Rig, call_of, eventually, until},
};

on_both_databases!(
    a_call_arrives_whole_and_its_answer_is_kept_for_its_namespace,
    failures_are_retried_by_the_policy_and_destinations_are_told,
    a_call_waits_for_its_time_and_its_function_and_can_be_cancelled,
    a_repeat_or_a_twin_is_stored_once,
    a_function_runs_within_its_capacity_and_has_a_quota,
    calls_with_no_policy_run_within_the_capacity_that_the_router_names,
    results_go_when_they_are_old,
);

async fn a_call_arrives_whole_and_its_answer_is_kept_for_its_namespace(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let mut call = call_of("echo", POLICY);
    (call.envelope.method, call.envelope.path, call.envelope.query) =
        ("PUT".into(), "/a%2Fb".into(), Some("x=1".into()));
    call.envelope.headers.append("x-name", b"caf\xe9");
    let body = Bytes::from_iter((0..=250).cycle().take(MAX_BODY));
    let id = state.ask(&call, body.clone()).await;

    let Invocation { state: phase, attempts, result, .. } = state.ended(id).await;
    assert_eq!(
        (phase, attempts, result.map(|it| (it.bytes, it.truncated))),
        (Phase::Succeeded, 1, Some((MAX_BODY, false)))
    );
    let [seen] = &rig.router.calls("echo")[..] else { panic!("not called once") };
    assert_eq!(format!("{} {}", seen.method(), seen.uri()), "PUT /fission-function/shop/echo/a%2Fb?x=1");
    let header = |name| seen.headers()[name].as_bytes();
    let ours = [
        "x-fission-invocation-id",
        "x-fission-invocation-attempt",
        "x-fission-invocation-depth",
        "x-fission-request-id",
    ];
    assert_eq!(ours.map(header), [&id.to_string(), "1", "0", "r-1"].map(str::as_bytes));
    assert!(header("x-name") == b"caf\xe9" && *seen.body() == body);
    let answer = state.user("shop", "GET", &format!("{}?id={id}", api::INVOCATION_RESULT), "").await;
    assert!(*answer.body() == body && answer.headers()["content-type"] == "text/echo");

    for (method, path) in [("GET", api::INVOCATION), ("GET", api::INVOCATION_RESULT), ("POST", api::INVOCATION_CANCEL)]
    {
        assert_eq!(state.user("other", method, &format!("{path}?id={id}&namespace=shop"), "").await.status(), 404);
    }
    assert_eq!(state.refusal(&call_of("echo", POLICY), vec![0; MAX_BODY + 1]).await.0, 413);
    let on_failure = Some(Destination::Function { name: "a\0".into(), qualifier: None });
    assert_eq!(state.refusal(&call_of("echo", Policy { on_failure, ..POLICY }), "").await.0, 400);
    for (caller, status) in [(Identity::Router, 403), (Identity::Agent { namespace: "shop".into() }, 503)] {
        let client = Client::at(state.address.clone(), rig.authority.credentials(&caller));
        assert_eq!(client.ask(&TakeStock, Bytes::new()).await.unwrap_err().status(), status);
    }
}

async fn failures_are_retried_by_the_policy_and_destinations_are_told(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let on_success = Some(Destination::Function { name: "next".into(), qualifier: None });
    let policy = Policy { on_success, on_failure: Some(Destination::Topic("lost".into())), ..POLICY };
    let mut ids = Vec::new();
    for (function, attempts) in [("answers-500", 3), ("answers-422", 1), ("echo", 1)] {
        ids.push(state.ask(&call_of(function, policy.clone()), "why\0").await);
        assert_eq!(state.ended(ids[ids.len() - 1]).await.attempts, attempts);
        assert_eq!(rig.router.calls(function).len(), attempts as usize);
    }
    let report = |index: usize, function, condition, attempts, status| {
        let context = json!({"invocationId": ids[index], "functionRef": function, "condition": condition, "attempts": attempts, "depth": 0});
        let (payload, answer) = ("d2h5AA==", json!({"statusCode": status}));
        json!({"version": "1.0", "requestContext": context, "requestPayload": payload, "responseContext": answer, "responsePayload": payload})
    };
    let peek: Peek = state.json("GET", &format!("{}?topic=lost", api::TOPIC_PEEK), "").await;
    let lost: Vec<Value> = peek.events.iter().map(|event| serde_json::from_slice(&event.payload).unwrap()).collect();
    assert_eq!(
        lost,
        [report(0, "shop/answers-500", "RetriesExhausted", 3, 500), report(1, "shop/answers-422", "Http4xx", 1, 422)]
    );
    let next = eventually("the destination is called", async || rig.router.calls("next").pop()).await;
    assert_eq!(serde_json::from_slice::<Value>(next.body()).unwrap(), report(2, "shop/echo", "Success", 1, 200));
    assert_eq!(next.headers()["x-fission-invocation-depth"], "1");
}

async fn a_call_waits_for_its_time_and_its_function_and_can_be_cancelled(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let later = state.ask(&Accept { delay_ms: 3_600_000, ..call_of("echo", POLICY) }, "later").await;
    let soon = state.ask(&Accept { delay_ms: 300, ..call_of("echo", POLICY) }, "soon").await;
    let running = state.ask(&call_of("waits", POLICY), "").await;
    let patient = state.ask(&call_of("missing", Policy { max_attempts: 1, ..POLICY }), "").await;
    let impatient = state.ask(&call_of("missing", Policy { max_age_ms: 1000, ..POLICY }), "").await;

    let Invocation { enqueued_at, finished_at, .. } = state.ended(soon).await;
    let [enqueued, finished] = [enqueued_at, finished_at.unwrap()].map(|time| time.parse::<jiff::Timestamp>().unwrap());
    assert!(finished.duration_since(enqueued).as_millis() >= 300);
    let expired = state.ended(impatient).await;
    assert!(expired.attempts == 0 && expired.cause.unwrap().starts_with("expired"));
    until("it says why it waits", async || {
        state.invocation(patient).await.cause.is_some_and(|it| it.contains("does not know"))
    })
    .await;
    rig.router.is_mended.store(true, SeqCst);
    assert_eq!(state.ended(patient).await.state, Phase::Succeeded);

    for (id, phase) in [(later, Phase::Waiting), (running, Phase::Running)] {
        assert_eq!(state.invocation(id).await.state, phase);
        let cancelled: Invocation = state.json("POST", &format!("{}?id={id}", api::INVOCATION_CANCEL), "").await;
        assert_eq!(cancelled.state, Phase::Cancelled);
    }
    rig.router.let_go.add_permits(1);
    until("nothing runs", async || state.metrics().await.contains("fissile_state_calls_running 0")).await;
    assert_eq!((state.invocation(running).await.state, rig.router.calls("echo").len()), (Phase::Cancelled, 1));
    assert_eq!(state.user("shop", "POST", &format!("{}?id={soon}", api::INVOCATION_CANCEL), "").await.status(), 409);
}

async fn a_repeat_or_a_twin_is_stored_once(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let keyed = |function| Accept { dedup_key: Some("order 7".into()), ..call_of(function, POLICY) };
    let twins: Vec<_> = (0..20).map(|_| keyed("waits")).collect();
    let ids = futures::future::join_all(twins.iter().map(|twin| state.ask(twin, ""))).await;
    assert!(ids.iter().all(|id| *id == ids[0]));
    let other = keyed("echo");
    assert_eq!(state.ask(&other, "").await, other.id, "a key belongs to one function");
    state.ended(other.id).await;
    assert_eq!(state.ask(&other, "").await, other.id);

    rig.router.let_go.add_permits(2);
    state.ended(ids[0]).await;
    let afterwards = state.ask(&keyed("waits"), "").await;
    state.ended(afterwards).await;
    assert_eq!([rig.router.calls("waits").len(), rig.router.calls("echo").len()], [2, 1]);
}

async fn a_function_runs_within_its_capacity_and_has_a_quota(database: Database) {
    let rig = Rig::new(database).await;
    let replicas: Vec<_> =
        (0..=u8::from(rig.database.is_postgres())).map(|_| rig.start(&["--calls-quota=20,100"])).collect();
    let (policy, state) = (Policy { capacity: Some(4), ..POLICY }, &replicas[0]);
    let mut ids = Vec::new();
    for replica in replicas.iter().cycle().take(10) {
        ids.push(replica.ask(&call_of("waits", policy.clone()), "").await);
    }
    let (status, message) = state.refusal(&call_of("waits", policy), "").await;
    assert!(status == 429 && message.contains("waits has its quota of 10 calls"), "{message}");
    state.ended(state.ask(&call_of("echo", POLICY), "").await).await;
    until("three run", async || rig.router.calls("waits").len() >= 3).await;
    assert_eq!(rig.router.calls("waits").len(), 3);

    rig.router.let_go.add_permits(10);
    for id in ids {
        assert_eq!(state.ended(id).await.state, Phase::Succeeded);
    }
    assert_eq!(rig.router.calls("waits").len(), 10);
}

async fn calls_with_no_policy_run_within_the_capacity_that_the_router_names(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    for _ in 0..10 {
        let mut call = call_of("waits", POLICY);
        call.envelope.policy = None;
        state.ask(&call, "").await;
    }
    until("six run", async || rig.router.calls("waits").len() >= 6).await;
    state.ended(state.ask(&call_of("echo", POLICY), "").await).await;
    assert_eq!(rig.router.calls("waits").len(), 6);
}

async fn results_go_when_they_are_old(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&["--retention=1s"]);
    let calls: Vec<_> = (0..600)
        .map(|_| call_of("echo", Policy { on_success: Some(Destination::Topic("done".into())), ..POLICY }))
        .collect();
    futures::future::join_all(calls.iter().map(|call| state.ask(call, "x"))).await;
    let target = format!("{}?id={}", api::INVOCATION, calls[599].id);
    until("the result is gone", async || state.user("shop", "GET", &target, "").await.status() == 404).await;
    until("nothing is counted", async || !state.metrics().await.contains("fissile_state_items{")).await;
    assert_eq!(rig.router.calls("echo").len(), 600);
    for table in ["calls", "results", "events", "usage"] {
        until(table, async || crate::faults::count_rows(&rig.database, table).await == 0).await;
    }
}
