//! Runtimes that are wrong, slow or gone, and the router's own end.

use std::{io::ErrorKind, time::Duration};

use fissile_wire::slots::ToLender;
use serde_json::json;
use tokio::{net::TcpStream, time::sleep};

use crate::{
    peer::{OK, not_yet, soon, until},
    rig::Rig,
};

#[tokio::test]
async fn garbage_gives_502_and_is_never_replayed() {
    let (rig, pod) = Rig::warm(&[]).await;
    for garbage in [
        "hello\n",
        "HTTP/1.1 200 OK\nContent-Length: 1\nContent-Length: 2\n\nok",
        "HTTP/1.1 200 OK\nContent-Length: -1\n\n",
        "HTTP/1.1 200 OK\nContent-Length: 5\nTransfer-Encoding: chunked\n\n0\n\n",
        "HTTP/1.1 200 OK\nTransfer-Encoding: gzip\n\n",
        "HTTP/1.1 101 Switching\nUpgrade: h2c\n\n",
        "HTTP/1.1 099 Low\n\n",
        &format!("HTTP/1.1 200 OK\nX-Big: {}\n\n", "x".repeat(66_000)),
    ] {
        let mut caller = rig.get("/f").await;
        pod.answer_with(garbage).await;
        caller.message().await.assert_failure(502, "function_error", true);
    }
    not_yet(pod.accept()).await;
}

#[tokio::test]
async fn a_reset_of_a_reused_connection_gives_502_and_is_never_replayed() {
    let (rig, pod) = Rig::warm(&[]).await;
    let mut caller = rig.send(&"GET /f HTTP/1.1\nHost: h\n\n".repeat(2)).await;
    let mut runtime = pod.accept().await;
    runtime.head().await;
    runtime.send(OK).await;
    runtime.head().await;
    runtime.reset();
    pod.show_life().await;
    caller.message().await;
    caller.message().await.assert_failure(502, "function_error", true);
    not_yet(pod.accept()).await;
}

#[tokio::test]
async fn no_call_follows_a_dropped_one_until_the_runtime_is_known_to_be_alive_or_gone() {
    let (rig, mut pod) = Rig::warm(&[]).await;
    for last_words in ["", "HTTP/1.1 200 OK\nContent-"] {
        let mut caller = rig.get("/f").await;
        pod.answer_with(last_words).await;
        not_yet(caller.head()).await;
        if last_words.is_empty() {
            pod.show_life().await;
        } else {
            pod.runtime = None;
        }
        caller.message().await.assert_failure(502, "function_error", true);
    }
}

#[tokio::test]
async fn an_answer_cut_short_never_looks_whole() {
    let (rig, pod) = Rig::warm(&[]).await;
    let mut caller = rig.get("/f").await;
    pod.answer_with("HTTP/1.1 200 OK\nContent-Length: 9\n\nhalf").await;
    pod.show_life().await;
    assert_eq!(caller.head().await.header("content-length"), Some("9"));
    assert_eq!(caller.rest().await.unwrap(), "half");

    let cut = "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n4\nhalf\n";
    let mut caller = rig.get("/f").await;
    pod.answer_with(cut).await;
    pod.show_life().await;
    caller.head().await;
    assert_eq!(caller.rest().await.unwrap(), "4\r\nhalf\r\n");

    let mut caller = rig.send("GET /f HTTP/1.0\n\n").await;
    pod.answer_with(cut).await;
    pod.show_life().await;
    assert_eq!(caller.rest().await.unwrap_err().kind(), ErrorKind::ConnectionReset);

    let mut http2 = crate::forwarding::http2(&rig).await;
    let answer = http2.send_request(http::Request::get("http://h/f").body("".into()).unwrap());
    pod.answer_with(cut).await;
    pod.show_life().await;
    soon(async { http_body_util::BodyExt::collect(answer.await?).await }).await.unwrap_err();
}

#[tokio::test]
async fn an_answer_that_comes_before_the_whole_request_reaches_the_caller() {
    let (rig, pod) = Rig::warm(&[]).await;
    let mut caller = rig.send("POST /f HTTP/1.1\nHost: h\nContent-Length: 999999\n\nfirst").await;
    let mut runtime = pod.accept().await;
    runtime.head().await;
    runtime.send("HTTP/1.1 413 Too much\nContent-Length: 0\n\n").await;
    assert_eq!(caller.message().await.status(), 413);
    assert!("first".starts_with(&runtime.rest().await.unwrap()));
}

#[tokio::test]
async fn an_idle_connection_is_dropped_by_the_router_and_one_that_the_runtime_closed_is_not_used() {
    let (rig, pod) = Rig::warm(&[]).await;
    for runtime_closes in [true, false] {
        let mut caller = rig.get("/f").await;
        let mut runtime = pod.accept().await;
        runtime.head().await;
        runtime.send(OK).await;
        assert_eq!(caller.message().await.body, "ok");
        if !runtime_closes {
            runtime.assert_closed().await;
        }
        drop(runtime);
        sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn a_refused_connection_sends_the_call_and_its_body_to_another_pod() {
    let rig = Rig::new(&[]).await;
    let (mut dead, alive) = (rig.pod(1).await, rig.pod(1).await);
    dead.runtime = None;
    rig.name_pods("f", &[&dead]);
    let mut caller = rig.send("POST /f HTTP/1.1\nHost: h\nContent-Length: 2\n\nhi").await;
    until(|| dead.agent.lock().heard.contains(&ToLender::Refused)).await;
    rig.name_pods("f", &[&dead, &alive]);
    assert_eq!(alive.answer().await.body, "hi");
    assert_eq!(caller.message().await.body, "ok");
}

#[tokio::test]
async fn a_timeout_gives_504_retires_the_pod_and_the_next_call_succeeds() {
    let (rig, hung) = Rig::warm(&[]).await;
    rig.function("shop", "f", json!({"functionTimeout": 1}));
    let mut caller = rig.get("/f").await;
    let _runtime = hung.accept().await;
    caller.message().await.assert_failure(504, "function_timeout", true);
    caller.send("GET /f HTTP/1.1\nHost: h\n\n").await;
    until(|| hung.agent.lock().pod_state.report().is_drained()).await;

    let fresh = rig.pod(1).await;
    rig.name_pods("f", &[&fresh]);
    fresh.answer().await;
    assert_eq!(caller.message().await.body, "ok");
}

#[tokio::test]
async fn a_call_whose_caller_left_still_times_out() {
    let (rig, hung) = Rig::warm(&[]).await;
    rig.function("shop", "f", json!({"functionTimeout": 1}));
    let caller = rig.get("/f").await;
    let mut runtime = hung.accept().await;
    runtime.head().await;
    drop(caller);
    until(|| hung.is_retired()).await;
}

#[tokio::test]
async fn a_stopping_router_takes_calls_for_a_while_and_ends_after_the_last() {
    let mut rig = Rig::new(&["--shutdown-delay=2s"]).await;
    let pod = rig.pod(2).await;
    rig.name_pods("f", &[&pod]);
    let (mut idle, mut slow) = (rig.get("/").await, rig.get("/f").await);
    idle.message().await;
    let mut runtime = pod.accept().await;
    rig.stop = None;
    until(|| rig.router.ready().is_err()).await;

    let mut late = rig.get("/f").await;
    pod.answer().await;
    let answer = late.message().await;
    assert_eq!((&*answer.body, answer.header("connection")), ("ok", Some("close")));
    idle.assert_closed().await;
    assert!(TcpStream::connect(rig.public).await.is_err());
    not_yet(&mut rig.serving).await;
    runtime.send(OK).await;
    assert_eq!(slow.message().await.body, "ok");
    drop((idle, slow, late));
    soon(rig.serving).await.unwrap();
}

#[tokio::test]
async fn a_router_that_has_not_read_its_routes_does_not_deny_that_one_exists() {
    let rig = Rig::without_routes(&[], crate::rig::credentials()).await;
    rig.ask("GET /f HTTP/1.1\nHost: h\n\n").await.assert_failure(503, "router_starting", false);
}
