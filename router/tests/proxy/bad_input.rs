//! Callers who are wrong, slow or gone.

use std::time::Duration;

use tokio::{io::AsyncWriteExt, time::sleep};

use crate::{
    peer::{OK, not_yet, soon},
    rig::Rig,
};

#[tokio::test]
async fn oversized_and_ambiguous_requests_are_refused_and_their_connections_closed() {
    let (rig, pod) = Rig::warm(&[]).await;
    let chunked = "Transfer-Encoding: chunked\n";
    for (headers, status) in [
        (format!("Host: h\nX-Big: {}\n", "x".repeat(66_000)), 431),
        (format!("Host: h\nX-Big: {}\n", "x".repeat(1 << 20)), 431),
        (format!("Host: h\n{}", "X-Many: 1\n".repeat(101)), 431),
        (format!("Host: h\nContent-Length: 5\n{chunked}"), 400),
        (format!("Host: h\n{chunked}content-length: 5\n"), 400),
        (format!("Host: h\n{chunked}{chunked}"), 400),
        ("Host: h\nTransfer-Encoding: gzip, chunked\n".into(), 400),
        ("Host: h\nTransfer-Encoding : chunked\n".into(), 400),
        ("Host: h\nContent-Length: 5\nContent-Length: 0\n".into(), 400),
        ("Host: h\nContent-Length: +5\n".into(), 400),
        ("Host: h\nX-Folded: a\n b\n".into(), 400),
        ("Host: h\nHost: g\n".into(), 400),
        ("Host: h;by=forged\n".into(), 400),
        (String::new(), 400),
    ] {
        let mut caller = rig.send(&format!("POST /f HTTP/1.1\n{headers}\n0\n\n")).await;
        assert_eq!(caller.message().await.status(), status, "{headers:.80}");
        caller.assert_closed().await;
    }
    not_yet(pod.accept()).await;
}

#[tokio::test]
async fn headers_that_trickle_get_408_also_after_an_earlier_call() {
    let rig = Rig::new(&["--header-timeout=500ms"]).await;
    let mut caller = rig.get("/").await;
    caller.message().await;
    sleep(Duration::from_millis(1200)).await;
    caller.send("GET / HTTP/1.1\nHost: h\n\n").await;
    assert_eq!(caller.message().await.status(), 200, "an idle connection is not a slow one");

    caller.send("GET / HTTP/1.1\nX-Slow: ").await;
    let trickle = async {
        while tokio::time::timeout(Duration::from_millis(50), caller.0.get_ref().peek(&mut [0])).await.is_err() {
            caller.send("x").await;
        }
    };
    soon(trickle).await;
    assert_eq!(caller.head().await.status(), 408);
}

#[tokio::test]
async fn silent_and_idle_connections_are_closed_but_not_one_whose_call_runs() {
    let (rig, pod) = Rig::warm(&["--header-timeout=300ms", "--idle-timeout=300ms"]).await;
    let mut waiting = rig.get("/f").await;
    rig.send("").await.assert_closed().await;
    let mut idle = rig.get("/").await;
    idle.message().await;
    idle.assert_closed().await;
    pod.answer().await;
    assert_eq!(waiting.message().await.body, "ok");
}

#[tokio::test]
async fn a_caller_who_stalls_in_mid_body_gets_408_and_costs_no_slot_and_no_pod() {
    let (rig, pod) = Rig::warm(&["--body-timeout=200ms"]).await;
    let mut short = rig.send("POST /f HTTP/1.1\nHost: h\nContent-Length: 9\n\nhalf").await;
    short.message().await.assert_failure(408, "request_timeout", false);
    short.assert_closed().await;

    let mut long = rig.send("POST /f HTTP/1.1\nHost: h\nTransfer-Encoding: chunked\n\n4\nhalf\n").await;
    let mut runtime = pod.accept().await;
    runtime.head().await;
    assert_eq!(runtime.chunk().await, "half");
    long.message().await.assert_failure(408, "request_timeout", true);
    runtime.assert_closed().await;

    let mut next = rig.get("/f").await;
    pod.answer().await;
    assert_eq!((&*next.message().await.body, pod.is_retired()), ("ok", false));
}

#[tokio::test]
async fn a_body_that_its_caller_breaks_is_never_completed_for_the_runtime() {
    let (rig, pod) = Rig::warm(&[]).await;
    for garbles in [true, false] {
        let mut caller = rig.send("POST /f HTTP/1.1\nHost: h\nTransfer-Encoding: chunked\n\n4\nhalf\n").await;
        let mut runtime = pod.accept().await;
        runtime.head().await;
        runtime.chunk().await;
        if garbles {
            caller.send("zz\n").await;
            caller.message().await.assert_failure(400, "bad_request", true);
        }
        drop(caller);
        runtime.assert_closed().await;
        rig.until_depth(0, 0).await;
    }
}

#[tokio::test]
async fn a_caller_who_leaves_frees_its_place_but_a_sent_call_keeps_its_slot() {
    let (rig, pod) = Rig::warm(&[]).await;
    let sent = rig.get("/f/sent").await;
    let mut runtime = pod.accept().await;
    runtime.head().await;
    let queued = rig.send("POST /f/queued HTTP/1.1\nHost: h\nContent-Length: 2\n\nhi").await;
    rig.until_depth(1, 1).await;
    drop((sent, queued));
    rig.until_depth(0, 1).await;

    let mut next = rig.get("/f/next").await;
    not_yet(pod.accept()).await;
    runtime.send(OK).await;
    assert_eq!(runtime.head().await.line, "GET /next HTTP/1.1");
    runtime.send(OK).await;
    assert_eq!(next.message().await.body, "ok");
    assert!(rig.metrics().contains(r#"http_requests_total{code="499",method="GET",path="/f"} 1"#));
}

#[tokio::test]
async fn a_caller_who_never_reads_loses_its_slot() {
    let (rig, pod) = Rig::warm(&["--send-timeout=300ms"]).await;
    let flood = async || {
        let mut runtime = pod.accept().await;
        runtime.send("HTTP/1.1 200 OK\n\n").await;
        soon(async { while runtime.0.write_all(&[0; 1 << 16]).await.is_ok() {} }).await;
        rig.until_depth(0, 0).await;
    };
    let _deaf = rig.get("/f").await;
    flood().await;

    let mut http2 = crate::forwarding::http2(&rig).await;
    let _deaf = http2.send_request(http::Request::get("http://h/f").body("".into()).unwrap());
    flood().await;
    assert!(!pod.is_retired());
}

#[tokio::test]
async fn an_asynchronous_call_is_not_passed_off_as_one() {
    let rig = Rig::new(&["--state-enabled=false"]).await;
    let answer = rig.ask("POST /f HTTP/1.1\nHost: h\nX-Fission-Invoke-Mode: async\n\n").await;
    answer.assert_failure(501, "async_unavailable", false);
}

#[tokio::test]
async fn an_answer_that_leaves_the_body_unread_ends_the_connection_and_nothing_follows_it() {
    let rig = Rig::new(&["--header-timeout=300ms"]).await;
    let body = "x".repeat(12_000);
    let mut caller = rig.send(&format!("POST /nowhere HTTP/1.1\nHost: h\nContent-Length: 12000\n\n{body}")).await;
    let answer = caller.message().await;
    assert_eq!((answer.status(), answer.header("connection")), (404, Some("close")));
    caller.assert_closed().await;
}
