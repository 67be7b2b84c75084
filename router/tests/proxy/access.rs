//! CORS, login and the signed port.

use std::time::{Duration, SystemTime};

use clap::Parser;
use fissile_router::{Router, Settings};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp};
use serde_json::json;

use crate::{
    peer::{Peer, not_yet},
    rig::{Rig, credentials, signature},
};

const F: &str = "/fission-function/shop/f";
pub const LOGIN: [&str; 3] =
    ["--jwt-signing-key=a-key-of-at-least-thirty-two-bytes", "--auth-username=ada", "--auth-password=pw"];

pub fn log_in(body: &str) -> String {
    format!("POST /auth/login HTTP/1.1\nHost: h\nContent-Length: {}\n\n{body}", body.len())
}

fn preflight(path: &str, origin: &str, method: &str) -> String {
    format!("OPTIONS {path} HTTP/1.1\nHost: h\nOrigin: {origin}\nAccess-Control-Request-Method: {method}\n\n")
}

#[tokio::test]
async fn the_router_answers_preflights_and_decorates_answers() {
    let (rig, pod) = Rig::warm(&[]).await;
    let cors = json!({
        "allowOrigins": ["https://app.test"], "allowHeaders": ["X-A", "X-B"], "exposeHeaders": ["X-C"],
        "allowCredentials": true, "maxAge": "10m",
    });
    rig.route("a-read", json!({"relativeurl": "/c", "corsConfig": {"allowOrigins": ["*"]}}));
    rig.route("b-write", json!({"relativeurl": "/c", "methods": ["PUT"], "corsConfig": cors}));

    let allowed = rig.ask(&preflight("/c", "https://app.test", "PUT")).await;
    let said = ["allow-origin", "allow-methods", "allow-headers", "allow-credentials", "max-age"]
        .map(|name| allowed.header(&format!("access-control-{name}")).unwrap());
    assert_eq!((allowed.status(), said), (204, ["https://app.test", "PUT", "X-A, X-B", "true", "600"]));
    rig.ask(&preflight("/c", "https://other.test", "PUT")).await.assert_failure(403, "origin_not_allowed", false);
    assert_eq!(
        rig.ask(&preflight("/c", "https://other.test", "GET")).await.header("access-control-allow-origin"),
        Some("*")
    );
    assert_eq!(rig.ask("OPTIONS /c HTTP/1.1\nHost: h\n\n").await.status(), 204);
    assert_eq!(rig.ask(&preflight("/f", "https://app.test", "GET")).await.status(), 405);

    for (origin, told) in [("https://app.test", Some("https://app.test")), ("https://other.test", None)] {
        let mut caller = rig.send(&format!("PUT /c HTTP/1.1\nHost: h\nOrigin: {origin}\n\n")).await;
        pod.answer_with("HTTP/1.1 200 OK\nAccess-Control-Allow-Origin: *\n\n").await;
        let answer = caller.message().await;
        assert_eq!(answer.header("access-control-allow-origin"), told);
        assert_eq!(answer.header("access-control-expose-headers"), told.map(|_| "X-C"));
    }
}

#[tokio::test]
async fn with_login_on_only_a_current_token_of_ours_passes() {
    let (rig, pod) = Rig::warm(&LOGIN).await;
    let with = |token: &str| format!("GET /f HTTP/1.1\nHost: h\nAuthorization: Bearer {token}\n\n");
    rig.ask(&log_in(r#"{"username": "ada", "password": "no"}"#)).await.assert_failure(401, "unauthorized", false);
    rig.ask(&log_in("ada:pw")).await.assert_failure(400, "bad_request", false);
    for (path, status) in [("/f", 401), ("/nowhere", 401), ("/", 401), ("/router-healthz", 200), ("/readyz", 200)] {
        assert_eq!(rig.get(path).await.message().await.status(), status, "{path}");
    }
    let (key, now) = (LOGIN[0].split_once('=').unwrap().1, get_current_timestamp());
    for (key, issuer, expiry) in
        [(key, "fission", now - 2), (key, "other", now + 99), (&key.to_uppercase(), "fission", now + 99)]
    {
        let key = EncodingKey::from_secret(key.as_bytes()).unwrap();
        let token = jsonwebtoken::encode(&Header::default(), &json!({"iss": issuer, "exp": expiry}), &key).unwrap();
        rig.ask(&with(&token)).await.assert_failure(401, "unauthorized", false);
    }
    rig.route("c", json!({"relativeurl": "/c", "corsConfig": {"allowOrigins": ["*"]}}));
    assert_eq!(rig.ask(&preflight("/c", "https://app.test", "GET")).await.status(), 204);

    let granted = rig.ask(&log_in(r#"{"username": "ada", "password": "pw"}"#)).await;
    assert_eq!((granted.status(), granted.json()["tokentype"].as_str()), (201, Some("Bearer")));
    assert_eq!(granted.header("connection"), None);
    let mut caller = rig.send(&with(granted.json()["accesstoken"].as_str().unwrap())).await;
    pod.answer().await;
    assert_eq!(caller.message().await.body, "ok");
}

#[tokio::test]
async fn half_a_configuration_stops_the_router_instead_of_opening_a_port() {
    for (flags, named) in
        [(&[LOGIN[0], "--internal-auth=false"][..], "AUTH_PASSWORD"), (&[], "FISSION_INTERNAL_AUTH_SECRET")]
    {
        let settings = Settings::parse_from([&["router", "--namespace=fission"], flags].concat());
        assert!(Router::new(settings, credentials()).is_err_and(|error| error.to_string().contains(named)));
    }
}

#[tokio::test]
async fn the_internal_port_finds_functions_by_name() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.function("default", "shop", json!({}));
    let other = rig.pod(1).await;
    rig.name_pods("shop", &[&other]);
    for (target, pod, path) in
        [("shop/f", &pod, "/"), ("shop/f/a%20b?c", &pod, "/a%20b?c"), ("shop", &other, "/"), ("shop/g", &other, "/g")]
    {
        let mut caller = rig.signed(&format!("/fission-function/{target}"), "X-Fission-Timer-Name: t\n", "hi").await;
        let seen = pod.answer().await;
        assert_eq!((&*seen.line, &*seen.body), (&*format!("POST {path} HTTP/1.1"), "hi"));
        assert_eq!((seen.header("x-fission-timer-name"), seen.header("x-fission-auth-signature")), (Some("t"), None));
        assert_eq!(caller.message().await.body, "ok");
    }
    for target in ["/fission-function/g", "/fission-function/", "/f"] {
        let answer = rig.signed(target, "", "").await.message().await;
        assert_eq!((answer.status(), answer.header("x-fission-route-miss")), (404, Some("1")), "{target}");
    }
}

#[tokio::test]
async fn a_caller_who_names_its_function_reaches_no_other() {
    let (rig, _of_shop) = Rig::warm(&[]).await;
    rig.function("default", "shop", json!({}));
    let of_default = rig.pod(1).await;
    rig.name_pods("shop", &[&of_default]);
    let _caller = rig.signed("/fission-function/shop/f", "X-Fissile-Function: default/shop\n", "").await;
    assert_eq!(of_default.answer().await.line, "POST /f HTTP/1.1");
    let missing = rig.signed("/fission-function/shop/g/", "X-Fissile-Function: shop/g\n", "").await.message().await;
    assert_eq!(missing.header("x-fission-route-miss"), Some("1"));
}

#[tokio::test]
async fn a_function_whose_calls_wait_cannot_take_all_the_memory_for_signed_bodies() {
    let (rig, body) = (Rig::new(&[]).await, "x".repeat(30 << 20));
    let _waiting = [rig.signed(F, "", &body).await, rig.signed(F, "", &body).await];
    rig.until_depth(2, 0).await;
    rig.signed(F, "", &body[..5 << 20]).await.message().await.assert_failure(429, "capacity_exceeded", false);

    let pod = rig.pod(1).await;
    rig.function("shop", "g", json!({}));
    rig.name_pods("g", &[&pod]);
    let _caller = rig.signed("/fission-function/shop/g", "", &body[..5 << 20]).await;
    assert_eq!(pod.answer().await.body.len(), 5 << 20);
}

#[tokio::test]
async fn the_internal_port_refuses_what_is_not_signed_as_it_stands() {
    let (rig, pod) = Rig::warm(&[]).await;
    let (target, now) = ("/fission-function/shop/f", SystemTime::now());
    let stale = signature(target, "hi", now - Duration::from_secs(120));
    for headers in [String::new(), stale, signature(target, "ho", now), signature("/fission-function/g", "hi", now)] {
        let mut caller = Peer::connect(rig.internal).await;
        caller.send(&format!("POST {target} HTTP/1.1\nHost: h\n{headers}Content-Length: 2\n\nhi")).await;
        caller.message().await.assert_failure(401, "unauthorized", false);
    }
    let mut caller = Peer::connect(rig.internal).await;
    caller
        .send(&format!("POST {target} HTTP/1.1\nHost: h\n{}Content-Length: 99999999\n\n", signature(target, "", now)))
        .await;
    caller.message().await.assert_failure(413, "body_too_large", false);
    not_yet(pod.accept()).await;
}

#[tokio::test]
async fn a_large_signed_body_arrives_whole() {
    let (rig, pod) = Rig::warm(&[]).await;
    let body = "0123456789".repeat(100_000);
    let _caller = rig.signed("/fission-function/shop/f", "", &body).await;
    assert!(pod.answer().await.body == body);
}
