//! The router between the operator and the agents.

use fissile_wire::{
    agent::Retirement,
    link::{ColdStartFailure, ToOperator, ToRouter},
    slots::ToLender,
};
use serde_json::json;

use crate::{
    peer::{OK, not_yet, until},
    rig::{Operator, Pod, Rig},
};

#[tokio::test]
async fn a_cold_call_uses_the_session_that_was_opened_for_the_warm_pod() {
    let mut rig = Rig::new(&[]).await;
    let pod = rig.pod(1).await;
    rig.operator.say(ToRouter::Warm { pool: "p".into(), agents: pod.named.agent.iter().cloned().collect() });
    until(|| pod.agent.lock().sessions.len() == 1).await;

    let mut caller = rig.get("/f").await;
    rig.operator.hear_demand(1).await;
    rig.operator.say(ToRouter::Warm { pool: "p".into(), agents: Vec::new() });
    rig.name_pods("f", &[&pod]);
    pod.answer().await;
    assert_eq!(caller.message().await.body, "ok");
    rig.operator.hear_demand(0).await;
    assert_eq!(pod.agent.lock().sessions.len(), 1);
}

#[tokio::test]
async fn why_a_load_failed_is_told_only_on_the_internal_port() {
    let mut rig = Rig::new(&[]).await;
    let mut outside = rig.get("/f").await;
    let mut inside = rig.signed("/fission-function/shop/f", "", "").await;
    rig.operator.hear_demand(2).await;
    let failure = ColdStartFailure { reason: "LoadFailed".into(), message: "SyntaxError in line 3".into() };
    rig.operator.say(ToRouter::Fail { pod_set: "f".into(), failure });
    for (caller, told) in [(&mut outside, false), (&mut inside, true)] {
        let answer = caller.message().await;
        answer.assert_failure(500, "specialization_failed", false);
        assert_eq!(answer.body.contains("SyntaxError in line 3"), told);
    }
}

#[tokio::test]
async fn load_only_waits_for_a_pod_and_calls_nothing() {
    let mut rig = Rig::new(&[]).await;
    let pod = Pod::start(&rig.tls, 1, true).await;
    let mut caller = rig.signed("/fission-function/shop/f", "X-Fissile-Load-Only: 1\n", "").await;
    rig.operator.hear_demand(1).await;
    rig.name_pods("f", &[&pod]);
    assert_eq!(caller.message().await.status(), 204);
    not_yet(pod.accept()).await;
    assert!(!pod.is_retired());
}

#[tokio::test]
async fn overload_gives_429_at_the_queues_limit_and_at_its_deadline() {
    let (rig, pod) = Rig::warm(&["--queue-limit=1", "--queue-deadline=2s"]).await;
    let _running = (rig.get("/f").await, pod.accept().await);
    let mut queued = rig.get("/f").await;
    rig.until_depth(1, 1).await;
    for (caller, cause) in [(&mut rig.get("/f").await, "full"), (&mut queued, "deadline")] {
        let answer = caller.message().await;
        answer.assert_failure(429, "capacity_exceeded", false);
        assert!(answer.body.contains(cause) && answer.header("retry-after").is_some(), "{answer:?}");
    }
}

#[tokio::test]
async fn a_once_pod_serves_one_call() {
    let rig = Rig::new(&[]).await;
    rig.function("shop", "f", json!({"onceOnly": true}));
    let pods = [Pod::start(&rig.tls, 1, true).await, Pod::start(&rig.tls, 1, true).await];
    rig.name_pods("f", &[&pods[0], &pods[1]]);
    for pod in &pods {
        let mut caller = rig.get("/f").await;
        pod.answer().await;
        caller.message().await;
        until(|| pod.agent.lock().pod_state.report().is_drained()).await;
    }
}

#[tokio::test]
async fn a_draining_pod_finishes_its_call_and_gets_no_other() {
    let (rig, old) = Rig::warm(&[]).await;
    let (mut first, mut runtime) = (rig.get("/f").await, old.accept().await);
    old.agent.lock().pod_state.retire(Retirement::Asked);
    old.agent.lock().post();
    let mut second = rig.get("/f").await;
    rig.until_depth(1, 1).await;
    not_yet(old.accept()).await;
    assert!(!old.agent.lock().pod_state.report().is_drained());
    runtime.send(OK).await;
    assert_eq!(first.message().await.body, "ok");
    until(|| old.agent.lock().pod_state.report().is_drained()).await;

    let new = rig.pod(1).await;
    rig.name_pods("f", &[&new]);
    new.answer().await;
    assert_eq!(second.message().await.body, "ok");
}

#[tokio::test]
async fn an_address_that_passed_to_another_pod_gets_no_call() {
    let rig = Rig::new(&[]).await;
    let mut stranger = rig.pod(1).await;
    stranger.named.agent.as_mut().unwrap().pod = "the-pod-that-had-this-address".into();
    rig.name_pods("f", &[&stranger]);
    let _caller = rig.get("/f").await;
    rig.until_depth(1, 0).await;
    not_yet(stranger.accept()).await;
}

#[tokio::test]
async fn slots_end_with_their_session() {
    let (mut rig, mut pod) = Rig::warm(&[]).await;
    let mut caller = rig.get("/f").await;
    pod.answer().await;
    caller.message().await;
    let runtime = pod.runtime.take().unwrap();
    drop(pod);
    until(|| rig.metrics().contains("fissile_router_agent_sessions 0")).await;
    let _caller = rig.get("/f").await;
    rig.operator.hear_demand(1).await;
    not_yet(runtime.accept()).await;
}

#[tokio::test]
async fn a_pod_waits_for_a_call_that_outlived_its_session() {
    let (rig, pod) = Rig::warm(&[]).await;
    let (mut caller, mut runtime) = (rig.get("/f").await, pod.accept().await);
    pod.agent.lock().break_sessions();
    until(|| pod.agent.lock().heard.iter().any(|message| matches!(message, ToLender::Orphans { calls: 1, .. }))).await;
    pod.agent.lock().pod_state.retire(Retirement::Asked);
    pod.agent.lock().post();
    not_yet(until(|| pod.agent.lock().pod_state.report().is_drained())).await;
    runtime.send(OK).await;
    assert_eq!(caller.message().await.body, "ok");
    until(|| pod.agent.lock().pod_state.report().is_drained()).await;
}

#[tokio::test]
async fn a_function_with_no_pod_and_no_call_costs_the_heartbeat_nothing() {
    let (rig, pod) = Rig::warm(&[]).await;
    for _ in 0..2 {
        let mut caller = rig.get("/f").await;
        rig.name_pods("f", &[&pod]);
        pod.answer().await;
        assert_eq!(caller.message().await.body, "ok");
        assert!(rig.metrics().contains("fissile_router_active_functions 1\n"));
        rig.name_pods("f", &[]);
        until(|| rig.metrics().contains("fissile_router_active_functions 0\n")).await;
    }
}

#[tokio::test]
async fn once_ten_queues_are_full_another_function_may_queue_only_a_few_calls() {
    let (rig, mut callers) = (Rig::new(&["--queue-limit=20"]).await, Vec::new());
    for name in (0..10).map(|number| format!("g{number}")) {
        rig.function("shop", &name, json!({}));
        for _ in 0..20 {
            callers.push(rig.signed(&format!("/fission-function/shop/{name}"), "", "").await);
        }
    }
    until(|| rig.metrics().lines().filter(|line| line.contains("queue_depth{") && line.ends_with(" 20")).count() == 10)
        .await;
    for _ in 0..16 {
        callers.push(rig.get("/f").await);
    }
    rig.until_depth(16, 0).await;
    rig.get("/f").await.message().await.assert_failure(429, "capacity_exceeded", false);

    callers.drain(..100);
    until(|| rig.metrics().lines().filter(|line| line.contains("queue_depth{") && line.ends_with(" 0")).count() == 5)
        .await;
    callers.push(rig.get("/f").await);
    rig.until_depth(17, 0).await;
}

#[tokio::test]
async fn a_container_pod_takes_any_number_of_calls() {
    let rig = Rig::new(&[]).await;
    let mut pod = rig.pod(1).await;
    pod.named.agent = None;
    rig.name_pods("f", &[&pod]);
    let _callers = [rig.get("/f").await, rig.get("/f").await, rig.get("/f").await];
    rig.until_depth(0, 3).await;
}

#[tokio::test]
async fn the_router_follows_the_leader_and_turns_to_the_other_replica_when_its_link_breaks() {
    let (mut rig, stale) = Rig::warm(&[]).await;
    let mut other = Operator::start(&rig.tls, false).await;
    rig.router.set_operators([rig.operator.address, other.address]);
    assert_ne!(other.hear(Some).await, ToOperator::Follow);

    // The new leader does not name the pod, so the function has none.
    rig.operator.say(ToRouter::Role { leader: false, term: 0 });
    other.say(ToRouter::Role { leader: true, term: 2 });
    rig.operator.hear(|message| (message == ToOperator::Unfollow).then_some(())).await;
    let probe = rig.pod(1).await;
    other.answer_follow(Vec::new()).await;
    other.say(ToRouter::Warm { pool: "p".into(), agents: probe.named.agent.iter().cloned().collect() });
    until(|| !probe.agent.lock().sessions.is_empty()).await;
    let mut caller = rig.get("/f").await;
    other.hear_demand(1).await;
    not_yet(stale.accept()).await;

    drop(other);
    rig.operator.answer_follow(Vec::new()).await;
    rig.operator.hear_demand(1).await;
    rig.name_pods("f", &[&stale]);
    stale.answer().await;
    assert_eq!(caller.message().await.body, "ok");

    rig.router.set_operators([]);
    let mut caller = rig.get("/f").await;
    stale.answer().await;
    assert_eq!((&*caller.message().await.body, rig.router.ready()), ("ok", Ok(())));
}

#[tokio::test]
async fn of_two_leaders_the_router_follows_the_newer_and_tells_the_older() {
    let mut rig = Rig::new(&[]).await;
    let mut newer = Operator::start(&rig.tls, false).await;
    rig.router.set_operators([rig.operator.address, newer.address]);
    newer.say(ToRouter::Role { leader: true, term: 2 });
    newer.answer_follow(Vec::new()).await;
    rig.operator.hear(|message| (message == ToOperator::Superseded { term: 2 }).then_some(())).await;
}
