//! Calls from one function to another.

use fissile_wire::{access::CallingPod, link::ToRouter};
use serde_json::json;

use crate::{
    credentials::get,
    peer::{Peer, not_yet},
    rig::Rig,
};

const CART: &str = "00000000-0000-0000-0000-00000000ca27";
const REPORT: &str = "00000000-0000-0000-0000-000000000002";

impl Rig {
    fn name_caller(&self, pod: &str, address: &str, (namespace, function): (&str, &str)) {
        let caller =
            CallingPod { address: address.parse().unwrap(), namespace: namespace.into(), function: function.into() };
        self.operator.say(ToRouter::Caller { pod: pod.into(), caller: Some(caller.into()) });
    }

    async fn call_from(&self, pod: &str, target: &str, headers: &str) -> Peer {
        let mut caller = Peer::connect(self.private).await;
        caller.send(&get(&format!("/{pod}{target}"), headers)).await;
        caller
    }
}

#[tokio::test]
async fn a_listed_caller_gets_through_under_its_own_name() {
    let (rig, pod) = Rig::warm(&["--trusted-proxies=127.0.0.1"]).await;
    rig.function("shop", "f", json!({"allowCallers": ["cart", "office/*"]}));
    let forged = "X-Fissile-Caller: root\nX_Fissile_Caller: root\nX-Fission-Invocation-Id: root\nX-Fission-Timer-Name: root\n\
                  X-Forwarded-For: root\nTraceparent: 00-1-2-01\nX-Fission-Request-Id: r-1\n";
    // The call overtakes the news of its pod.
    let _caller = rig.call_from(CART, "/f/a%20b?c", forged).await;
    not_yet(pod.accept()).await;
    rig.name_caller(CART, "127.0.0.1", ("shop", "cart"));
    let seen = pod.answer().await;
    let passed = ["x-fissile-caller", "traceparent", "x-fission-request-id"].map(|name| seen.header(name).unwrap());
    assert_eq!((&*seen.line, passed), ("GET /a%20b?c HTTP/1.1", ["shop/cart", "00-1-2-01", "r-1"]));
    assert!(!["root", CART].iter().any(|word| format!("{seen:?}").contains(word)), "{seen:?}");

    rig.name_caller(REPORT, "127.0.0.1", ("office", "report"));
    let _caller = rig.call_from(REPORT, "/shop/f", "").await;
    assert_eq!(pod.answer().await.header("x-fissile-caller"), Some("office/report"));
}

#[tokio::test]
async fn any_other_caller_is_told_the_remedy() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.function("shop", "f", json!({"allowCallers": ["report"]}));
    rig.name_caller(CART, "127.0.0.1", ("shop", "cart"));
    rig.name_caller(REPORT, "127.0.0.1", ("office", "report"));
    for (from, target, words) in [
        (CART, "/f/x", "shop/cart may not call f;"),
        (CART, "/f:prod", "shop/cart may not call f:prod;"),
        (REPORT, "/shop/f", "office/report may not call shop/f;"),
        (REPORT, "/shop/absent", "office/report may not call shop/absent;"),
    ] {
        let answer = rig.call_from(from, target, "X-Fission-Invoke-Mode: async\n").await.message().await;
        answer.assert_failure(403, "caller_not_allowed", false);
        assert!(answer.body.contains(words) && answer.body.contains("spec.allowCallers"), "{answer:?}");
    }
    rig.call_from(CART, "/absent", "").await.message().await.assert_failure(404, "function_not_found", false);
    rig.call_from(CART, "", "").await.message().await.assert_failure(400, "bad_request", false);
    assert!(rig.metrics().contains(r#"caller_refusals_total{function_name="f",function_namespace="shop"} 3"#));
    not_yet(pod.accept()).await;
}

#[tokio::test]
async fn a_url_works_only_from_its_own_pod() {
    let (rig, pod) = Rig::warm(&["--trusted-proxies=127.0.0.1"]).await;
    rig.function("shop", "f", json!({"allowCallers": ["cart"]}));
    rig.name_caller(CART, "192.0.2.7", ("shop", "cart"));
    for from in [CART, "cart", ""] {
        let answer = rig.call_from(from, "/f", "X-Forwarded-For: 192.0.2.7\n").await.message().await;
        answer.assert_failure(403, "caller_unknown", false);
    }
    not_yet(pod.accept()).await;
}

#[tokio::test]
async fn only_a_stored_call_brings_its_caller_through_the_internal_port() {
    let (rig, pod) = Rig::warm(&[]).await;
    for (attempt, passed) in [("", None), ("X-Fission-Invocation-Id: 1\n", Some("shop/cart"))] {
        let _caller =
            rig.signed("/fission-function/shop/f", &format!("{attempt}X-Fissile-Caller: shop/cart\n"), "").await;
        assert_eq!(pod.answer().await.header("x-fissile-caller"), passed);
    }
}

#[tokio::test]
async fn a_stream_passes_piece_by_piece_and_a_websocket_only_for_a_listed_caller() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.function("shop", "f", json!({"allowCallers": ["cart"]}));
    rig.name_caller(CART, "127.0.0.1", ("shop", "cart"));
    rig.name_caller(REPORT, "127.0.0.1", ("shop", "report"));
    let (mut caller, mut runtime) = (rig.call_from(CART, "/f", "").await, pod.accept().await);
    runtime.head().await;
    runtime.send("HTTP/1.1 200 OK\nTransfer-Encoding: chunked\nConnection: close\n\n1\na\n").await;
    assert_eq!((caller.head().await.status(), &*caller.take(6).await), (200, "1\r\na\r\n"));
    runtime.send("0\n\n").await;
    assert_eq!(caller.take(5).await, "0\r\n\r\n");

    let upgrade = "Connection: Upgrade\nUpgrade: websocket\n";
    assert_eq!(rig.call_from(REPORT, "/f", upgrade).await.head().await.status(), 403);
    let (mut caller, mut runtime) = (rig.call_from(CART, "/f", upgrade).await, pod.accept().await);
    assert_eq!(runtime.head().await.header("x-fissile-caller"), Some("shop/cart"));
    runtime.send(&format!("HTTP/1.1 101 Switching\n{upgrade}\n")).await;
    assert_eq!(caller.head().await.status(), 101);
    caller.send("ping").await;
    assert_eq!(runtime.take(4).await, "ping");
}
