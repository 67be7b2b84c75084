use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use super::*;

const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[test]
fn a_stored_call_reaches_its_function_as_a_direct_one_would_but_for_credentials() {
    let namespace = Namespace::new("async");
    let witness = Witness::new(&namespace, |_| 200);
    let mut by_variable = manifest::route("orders", &namespace.path("orders/{id}"));
    manifest::merge(&mut by_variable["spec"], json!({"invocationMode": "async", "functionref": {"name": "witness"}}));
    namespace.apply(by_variable);
    let route = route_to_witness(&namespace, json!({}));

    let sent = [
        ("traceparent", TRACE),
        ("X-Tag", "a"),
        ("X-Tag", "b"),
        ("X-Fission-Request-Id", "mine"),
        ("Host", "shop.example"),
    ];
    let withheld = ["authorization", "cookie", "x-fissile-caller", "x-fission-params-id", "x-kubernetes-event-type"];
    let request =
        asynchronous(&route.join("/a%20b?x=1")).header("X-Fission-Invocation-Attempt", "9").body("x".repeat(6 << 20));
    let headers = sent.into_iter().chain(withheld.map(|name| (name, "no")));
    let id = accepted(headers.fold(request, |request, (name, value)| request.header(name, value)));
    let call = witness.wait("async", 1).remove(0);
    assert_eq!((call.request["path"].as_str(), call.body().len()), (Some("/a b"), 6 << 20));
    let prefix = namespace.path("witness");
    for (name, value) in [
        ("traceparent", TRACE),
        ("x-tag", "a,b"),
        ("host", "shop.example"),
        ("x-fission-request-id", "mine"),
        ("x-fission-invocation-id", &id),
        ("x-fission-invocation-attempt", "1"),
        ("x-fission-full-url", &format!("{prefix}/a%20b?x=1")),
        ("x-forwarded-prefix", &prefix),
    ] {
        assert_eq!(call.header(name), value, "{name}");
    }
    assert_eq!(withheld.map(|name| call.header(name)), [""; 5]);
    assert_eq!(ended(&id)["state"], "Succeeded");

    let always = namespace.wait_routed("orders/7");
    accepted(always.request("GET").header("X-Fission-Invoke-Mode", "sync").header("ce-source", "/always"));
    assert_eq!(witness.wait("always", 1)[0].header("x-fission-params-id"), "7");

    let too_large = asynchronous(&route).header("Content-Length", "6291457").send();
    let bad_delay = asynchronous(&route).header("X-Fission-Delay", "90").send();
    assert_eq!((too_large.status, bad_delay.status), (413, 400));
    assert!(bad_delay.text().contains("such as 90s"), "{}", bad_delay.text());
}

#[test]
fn a_call_and_a_tick_that_are_given_up_are_kept_and_run_again_once_redriven() {
    let (namespace, is_mended) = (Namespace::new("dead-letters"), Arc::new(AtomicBool::new(false)));
    let mended = is_mended.clone();
    let witness =
        Witness::new(&namespace, move |call| if mended.load(SeqCst) || call.is_from("lost") { 200 } else { 500 });
    let timer = json!({"cron": "@every 1s", "maxRetries": 0, "subpath": "/daily", "functionref": manifest::function_reference("witness")});
    namespace.apply(json!([topic_trigger("lost", json!({})), manifest::object("TimeTrigger", "timer", timer)]));
    let tick = wait_dead_letters(&namespace, 1).remove(0);
    namespace.delete("TimeTrigger", "timer");
    assert_eq!(
        [&tick["source"], &tick["requestId"]],
        ["TimeTrigger/timer", witness.calls("timer")[0].header("x-fission-request-id")]
    );

    let policy = json!({"retry": {"maxAttempts": 4, "backoffBase": "10ms"}, "onFailure": {"topic": {"topic": "lost"}}});
    let id = accepted(asynchronous(&route_to_witness(&namespace, policy)).body("order 7"));
    let report: Value = serde_json::from_str(witness.wait("lost", 1)[0].body()).unwrap();
    assert_eq!(
        [&report["requestContext"]["invocationId"], &report["requestContext"]["attempts"]],
        [&json!(id), &json!(4)]
    );
    let call = wait_dead_letters(&namespace, 2).into_iter().find(|letter| letter["id"] == id).unwrap();
    assert_eq!(call["cause"], "the function answered 500: answer to order 7");

    is_mended.store(true, SeqCst);
    for letter in [&call, &tick] {
        redrive(letter);
        assert_eq!(ended(letter["id"].as_str().unwrap())["state"], "Succeeded");
    }
    let ticks = witness.calls("timer");
    let again = ticks.iter().find(|call| call.header("x-fission-invocation-id") == tick["id"]).unwrap();
    assert_eq!((again.header("ce-id"), again.request["path"].as_str()), (ticks[0].header("ce-id"), Some("/daily")));
}

#[test]
fn a_backlog_scales_its_function_and_leaves_room_for_a_caller_who_waits() {
    let (namespace, may_end) = (Namespace::new("backlog"), Arc::new(AtomicBool::new(false)));
    let ending = may_end.clone();
    let witness = Witness::new(&namespace, move |call| {
        while call.is_from("async") && !ending.load(SeqCst) {
            sleep(Duration::from_millis(50));
        }
        200
    });
    let limits = json!({"requestsPerPod": 1, "concurrency": 3, "functionTimeout": 600, "idletimeout": 2});
    namespace.patch("Function", "witness", json!({"spec": limits}));
    let route = route_to_witness(&namespace, json!({"onSuccess": {"function": {"name": "absent"}}}));
    let ids: Vec<_> = (0..20).map(|_| accepted(asynchronous(&route))).collect();
    witness.wait("async", 2);
    assert_eq!(route.post("now").ok(), "answer to now");
    sleep(Duration::from_secs(5));
    assert_eq!(witness.calls("async").len(), 2, "calls outlast idletimeout, and one slot stays free");

    may_end.store(true, SeqCst);
    assert!(ids.iter().all(|id| ended(id)["attempts"] == 1));
    assert_eq!(witness.calls("async").len(), 20);
}
