//! Bodies that flow, and WebSockets.

use std::time::Duration;

use fissile_wire::link::ToOperator;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time::{sleep, timeout},
};

use crate::{
    peer::{Peer, soon},
    rig::{Pod, Rig},
};

const CHUNKED: &str = "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n";

async fn stream(rig: &Rig, pod: &Pod) -> (Peer, Peer) {
    let mut caller = rig.get("/f").await;
    let mut runtime = pod.accept().await;
    runtime.head().await;
    runtime.send(CHUNKED).await;
    assert_eq!(caller.head().await.status(), 200);
    (caller, runtime)
}

async fn websocket(rig: &Rig, pod: &Pod) -> (Peer, Peer) {
    let upgrade = "Connection: keep-alive, Upgrade\nUpgrade: websocket\n";
    let mut caller = rig.send(&format!("GET /f HTTP/1.1\nHost: h\n{upgrade}Sec-WebSocket-Key: k\n\n")).await;
    let mut runtime = pod.accept().await;
    let seen = runtime.head().await;
    assert_eq!((seen.header("upgrade"), seen.header("sec-websocket-key")), (Some("websocket"), Some("k")));
    runtime.send(&format!("HTTP/1.1 101 Switching\n{upgrade}Sec-WebSocket-Accept: a\n\nearly")).await;
    let head = caller.head().await;
    assert_eq!(
        (head.status(), head.header("upgrade"), head.header("sec-websocket-accept")),
        (101, Some("websocket"), Some("a"))
    );
    assert_eq!(caller.take(5).await, "early");
    (caller, runtime)
}

/// Writes until the pipe is full, and gives the count.
async fn fill(peer: &mut Peer) -> usize {
    let mut written = 0;
    while let Ok(count) = timeout(Duration::from_millis(300), peer.0.write(&[b'x'; 1 << 16])).await {
        written += count.unwrap();
        assert!(written < 100 << 20, "the router takes more than it passes on");
    }
    written
}

#[tokio::test]
async fn each_piece_passes_as_it_is_written_both_ways_at_once() {
    let (rig, pod) = Rig::warm(&[]).await;
    let mut caller = rig.send("POST /f HTTP/1.1\nHost: h\nTransfer-Encoding: chunked\n\n").await;
    let mut runtime = pod.accept().await;
    runtime.head().await;
    runtime.send(CHUNKED).await;
    caller.head().await;
    for (chunk, text) in [("3\none\n", "one"), ("3\ntwo\n", "two"), ("0\n\n", "")] {
        caller.send(chunk).await;
        assert_eq!(runtime.chunk().await, text);
        runtime.send(chunk).await;
        assert_eq!(caller.chunk().await, text);
    }
    rig.until_depth(0, 0).await;
}

#[tokio::test]
async fn a_slow_reader_holds_back_the_writer_and_loses_nothing() {
    let (rig, pod) = Rig::warm(&[]).await;
    let mut caller = rig.send("POST /f HTTP/1.1\nHost: h\nContent-Length: 9999999999\n\n").await;
    let mut runtime = pod.accept().await;
    runtime.head().await;
    runtime.send("HTTP/1.1 200 OK\nContent-Length: 9999999999\n\n").await;
    caller.head().await;
    let pass = async |from: &mut Peer, to: &mut Peer| {
        let mut received = vec![0; fill(from).await];
        soon(to.0.read_exact(&mut received)).await.unwrap();
        assert_eq!((received.first(), received.last()), (Some(&b'x'), Some(&b'x')));
    };
    pass(&mut caller, &mut runtime).await;
    pass(&mut runtime, &mut caller).await;
}

#[tokio::test]
async fn a_caller_who_leaves_a_stream_ends_it() {
    let (rig, pod) = Rig::warm(&[]).await;
    let (caller, mut runtime) = stream(&rig, &pod).await;
    drop(caller);
    runtime.assert_closed().await;
    rig.until_depth(0, 0).await;
}

#[tokio::test]
async fn streaming_swaps_the_function_timeout_for_its_own_limits() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.function("shop", "f", json!({"functionTimeout": 1, "streaming": {"idleTimeoutSeconds": 3}}));
    let (mut caller, mut runtime) = stream(&rig, &pod).await;
    sleep(Duration::from_millis(1200)).await;
    runtime.send("4\nlate\n").await;
    assert_eq!(caller.chunk().await, "late");
    caller.assert_closed().await;
    assert!(rig.metrics().contains(r#"failures_total{component="timeout",reason="stream_idle"} 1"#));

    rig.function("shop", "f", json!({"streaming": {"maxDurationSeconds": 1}}));
    let (mut caller, _runtime) = stream(&rig, &pod).await;
    caller.assert_closed().await;
    assert!(rig.metrics().contains(r#"reason="stream_max_duration"} 1"#));
    assert!(!pod.is_retired());
}

#[tokio::test]
async fn the_function_timeout_covers_the_answers_body() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.function("shop", "f", json!({"functionTimeout": 1}));
    let (mut caller, mut runtime) = stream(&rig, &pod).await;
    tokio::spawn(async move {
        while runtime.0.write_all(b"1\r\nx\r\n").await.is_ok() {
            sleep(Duration::from_millis(10)).await;
        }
    });
    assert!(caller.rest().await.unwrap().ends_with("x\r\n"));
}

#[tokio::test]
async fn a_websocket_outlives_every_timeout_and_keeps_its_pod() {
    let (mut rig, pod) = Rig::warm(&["--header-timeout=300ms", "--idle-timeout=300ms"]).await;
    rig.function("shop", "f", json!({"functionTimeout": 1}));
    let (mut caller, mut runtime) = websocket(&rig, &pod).await;
    for _ in 0..3 {
        let uses_pod = |usage: &[fissile_wire::link::Usage]| usage.iter().any(|it| it.pods == [pod.named.uid.clone()]);
        rig.operator
            .hear(|message| matches!(message, ToOperator::Usage(usage) if uses_pod(&usage)).then_some(()))
            .await;
    }
    caller.send("ping").await;
    assert_eq!(runtime.take(4).await, "ping");
    runtime.send("pong").await;
    assert_eq!(caller.take(4).await, "pong");
    rig.until_depth(0, 1).await;
    drop(caller);
    runtime.assert_closed().await;
    rig.until_depth(0, 0).await;
}

#[tokio::test]
async fn a_websocket_ends_with_its_runtime_or_at_a_streaming_limit() {
    let (rig, pod) = Rig::warm(&[]).await;
    let (mut caller, mut runtime) = websocket(&rig, &pod).await;
    runtime.send("bye").await;
    drop(runtime);
    assert_eq!(caller.rest().await.unwrap(), "bye");
    drop(caller);

    rig.function("shop", "f", json!({"streaming": {"idleTimeoutSeconds": 1}}));
    let (mut caller, _runtime) = websocket(&rig, &pod).await;
    caller.assert_closed().await;
}
