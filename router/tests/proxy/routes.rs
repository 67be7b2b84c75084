//! From a request to its function, and what is counted on the way.

use fissile_wire::link::{RouteUsage, ToOperator};
use serde_json::json;

use crate::{peer::not_yet, rig::Rig};

#[tokio::test]
async fn each_kind_of_route_gives_the_function_its_own_path() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("exact", json!({"relativeurl": "/exact/path"}));
    rig.route("kept", json!({"prefix": "/kept", "keepPrefix": true}));
    for (asked, seen) in [
        ("/exact/p%61th?a=b", "/?a=b"),
        ("/f", "/"),
        ("/%66/x/", "/x/"),
        ("/kept/%41?", "/kept/%41?"),
        ("http://shop.test/f/absolute", "/absolute"),
    ] {
        let _caller = rig.get(asked).await;
        assert_eq!(pod.answer().await.line, format!("GET {seen} HTTP/1.1"));
    }
}

#[tokio::test]
async fn variables_arrive_as_text_and_cannot_add_a_header() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("orders", json!({"relativeurl": "/users/{userId}/{order_id:[0-9]+}"}));
    for (spelled, value) in
        [("J%C3%BCrgen%20K", "Jürgen K"), ("a%0D%0AX-Evil:%201%25", "a%0D%0AX-Evil:%201%25"), ("%20a", "%20a")]
    {
        let _caller = rig.get(&format!("/users/{spelled}/7")).await;
        let seen = pod.answer().await;
        assert!(seen.headers.contains(&("X-Fission-Params-Userid".into(), value.into())), "{seen:?}");
        assert_eq!((seen.header("x-fission-params-order_id"), seen.header("x-evil")), (Some("7"), None));
    }
    rig.get("/users/%FF/7").await.message().await.assert_failure(400, "bad_request", false);
}

#[tokio::test]
async fn the_public_port_serves_only_triggers_and_the_routers_own_pages() {
    let rig = Rig::new(&[]).await;
    rig.route("orphan", json!({"relativeurl": "/orphan", "functionref": {"type": "name", "name": "missing"}}));
    rig.route("broken", json!({"relativeurl": "/broken/{"}));
    for (path, status) in [
        ("/", 200),
        ("/router-healthz", 200),
        ("/readyz", 200),
        ("/_version", 200),
        ("/fx", 404),
        ("/orphan", 404),
        ("/broken/x", 404),
        ("/fission-function/shop/f", 404),
        ("/auth/login", 404),
    ] {
        assert_eq!(rig.get(path).await.message().await.status(), status, "{path}");
    }
    let refused = rig.ask("DELETE /f HTTP/1.1\nHost: h\n\n").await;
    assert_eq!((refused.status(), refused.header("allow")), (405, Some("GET,HEAD,POST,PUT")));

    rig.router.catalog.remove_function("shop/f");
    assert_eq!(rig.get("/f").await.message().await.status(), 404);
}

#[tokio::test]
async fn a_namespaces_default_host_comes_and_goes() {
    let rig = Rig::new(&[]).await;
    for (default, host, status) in
        [(Some("a.test"), "a.test", 405), (Some("a.test"), "b.test", 404), (None, "b.test", 405)]
    {
        rig.router.catalog.set_default_host("shop", default);
        rig.router.catalog.publish();
        assert_eq!(rig.ask(&format!("DELETE /f HTTP/1.1\nHost: {host}\n\n")).await.status(), status);
    }
}

#[tokio::test]
async fn no_route_leads_to_a_load_path() {
    let rig = Rig::new(&[]).await;
    let mut pod = rig.pod(1).await;
    pod.named.load_path = Some("/load".into());
    rig.name_pods("f", &[&pod]);
    for path in ["/specialize", "/x/../V2/%73pecialize/", "%2Fspecialize", "//%6Coad?x"] {
        assert_eq!(rig.get(&format!("/f{path}")).await.message().await.status(), 404, "{path}");
    }
    assert_eq!(rig.signed("/fission-function/shop/f/v2/specialize", "", "{}").await.message().await.status(), 404);
    not_yet(pod.accept()).await;
    rig.until_depth(0, 0).await;
}

#[tokio::test]
async fn answers_through_a_weighted_route_are_reported_for_its_canary() {
    let (mut rig, pod) = Rig::warm(&[]).await;
    let reference = json!({"type": "function-weights", "functionweights": {"f": 100, "gone": 0}});
    rig.route("canary", json!({"relativeurl": "/canary", "functionref": reference}));
    for status in [200, 404, 500] {
        let mut caller = rig.get("/canary").await;
        pod.answer_with(&format!("HTTP/1.1 {status} X\nContent-Length: 0\n\n")).await;
        caller.message().await;
    }
    let mut total = (0, 0);
    let sum = |message| {
        let ToOperator::Usage(usage) = message else { return None };
        for RouteUsage { trigger, calls, errors, .. } in usage.into_iter().flat_map(|usage| usage.routes) {
            assert_eq!(&*trigger, "canary");
            total = (total.0 + calls, total.1 + errors);
        }
        (total.0 >= 3).then_some(total)
    };
    assert_eq!(rig.operator.hear(sum).await, (3, 2));
}

#[tokio::test]
async fn metrics_bear_fissions_names_hold_no_callers_text_and_go_with_their_function() {
    let (rig, pod) = Rig::warm(&[]).await;
    let mut caller = rig.get("/f/chosen").await;
    pod.answer_with("HTTP/1.1 500 X\nContent-Length: 0\n\n").await;
    caller.message().await;
    rig.ask("CHOSEN /chosen HTTP/1.1\nHost: h\n\n").await;
    rig.function("shop", "f", json!({"functionTimeout": 5}));

    let page = rig.metrics();
    let labels =
        r#"{code="500",function_name="f",function_namespace="shop",function_version="",method="GET",path="/f"}"#;
    for line in [
        &format!("fission_function_calls_total{labels} 1"),
        &format!("fission_function_errors_total{labels} 1"),
        &format!("fission_function_overhead_seconds_count{labels} 1"),
        r#"http_requests_total{code="500",method="GET",path="/f"} 1"#,
        r#"http_requests_total{code="404",method="OTHER",path="unmatched"} 1"#,
        r#"http_requests_in_flight{method="GET",path="/f"} 0"#,
        r#"http_requests_duration_seconds_bucket{method="GET",path="/f",le="+Inf"} 1"#,
    ] {
        assert!(page.lines().any(|known| known == line), "no {line} in\n{page}");
    }
    assert!(!page.to_lowercase().contains("chosen"));
    rig.router.catalog.remove_trigger("shop/f");
    rig.router.catalog.publish();
    assert!(!rig.metrics().contains(r#"path="/f""#));
    rig.router.catalog.remove_function("shop/f");
    assert!(!rig.metrics().contains("shop"));
}

#[tokio::test]
async fn the_page_of_many_functions_comes_in_small_pieces_with_each_metric_in_one_run() {
    let rig = Rig::new(&[]).await;
    for name in (0..100).map(|number| format!("g{number}")) {
        rig.function("shop", &name, json!({}));
        let target = format!("/fission-function/shop/{name}/specialize");
        rig.signed(&target, "", "").await.message().await;
    }
    assert!(rig.router.metrics().all(|piece| piece.len() < 200_000));
    let (page, mut family, mut calls) = (rig.metrics(), "", 0);
    for line in page.lines().filter(|line| !line.starts_with("# HELP")) {
        match line.strip_prefix("# TYPE ") {
            Some(rest) => family = rest.split(' ').next().unwrap(),
            None => assert!(line.starts_with(family), "{line} stands under {family}"),
        }
        calls += usize::from(line.starts_with("fission_function_calls_total{"));
    }
    assert_eq!(calls, 100);
}

#[tokio::test]
async fn an_application_that_owns_a_host_sees_every_method_and_its_whole_path() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("app", json!({"prefix": "/", "host": "app.test", "methods": ["ANY"]}));
    rig.route("all", json!({"relativeurl": "/{p:.*}", "host": "all.test", "keepPrefix": true}));
    for (host, line) in [
        ("app.test:81", "PROPFIND /a/b?c"),
        ("app.test", "GET /"),
        ("app.test", "GET /readyz"),
        ("all.test", "GET /a/b"),
    ] {
        let mut caller = rig.send(&format!("{line} HTTP/1.1\nHost: {host}\n\n")).await;
        let seen = pod.answer().await;
        assert_eq!((&*seen.line, seen.header("x-forwarded-prefix")), (&*format!("{line} HTTP/1.1"), None));
        assert_eq!(caller.message().await.body, "ok");
    }
}

#[tokio::test]
async fn a_canary_hears_of_a_call_that_hangs_and_counts_it_as_failed_when_its_caller_leaves() {
    let (mut rig, pod) = Rig::warm(&[]).await;
    rig.route(
        "w",
        json!({"relativeurl": "/w", "functionref": {"type": "function-weights", "functionweights": {"f": 1}}}),
    );
    let routes = |message| match message {
        ToOperator::Usage(usage) => usage.into_iter().flat_map(|usage| usage.routes).next(),
        _ => None,
    };
    let (caller, _runtime) = (rig.get("/w").await, pod.accept().await);
    let open = rig.operator.hear(routes).await;
    assert!(open.calls == 0 && open.oldest_open_millis.is_some());
    drop(caller);
    let ended = rig.operator.hear(|message| routes(message).filter(|route| route.calls > 0)).await;
    assert_eq!((ended.calls, ended.errors, ended.oldest_open_millis), (1, 1, None));
}
