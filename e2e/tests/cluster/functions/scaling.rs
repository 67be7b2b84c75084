//! How many pods a function gets, and how many calls a pod does, across both routers.

use std::time::Duration;

use fissile_e2e::{platform, throughout};

use fissile_e2e::condition;

use super::*;

/// Holds each call until `?meet=` calls are in the pod at once, and answers with the most that ever were.
const COUNTER: &str = r#"
import threading, time
from flask import request
changed, running, most = threading.Condition(), 0, 0

def main():
    global running, most
    with changed:
        running += 1
        most = max(most, running)
        changed.notify_all()
        changed.wait_for(lambda: most >= int(request.args["meet"]), 20)
    time.sleep(0.05)
    with changed:
        running -= 1
        return str(most)
"#;

#[test]
fn a_pod_runs_exactly_requests_per_pod_calls_and_callers_who_leave_leak_none() {
    let namespace = Namespace::new("slots");
    namespace.environment(1);
    let route = namespace.serve_with("f", COUNTER, json!({"requestsPerPod": 3, "concurrency": 1})).join("?meet=3");
    assert_eq!(distinct_answers(&route.request("GET").send_at_once(30)), ["3".to_owned()].into());

    let impatient = route.request("GET").timeout(Duration::from_millis(30));
    std::thread::scope(|scope| (0..20).for_each(|_| drop(scope.spawn(|| impatient.try_send()))));
    assert_eq!(distinct_answers(&route.request("GET").send_at_once(12)), ["3".to_owned()].into());
    assert_eq!(namespace.function_pods("f").len(), 1);
}

#[test]
fn a_burst_of_short_calls_takes_a_handful_of_pods() {
    let namespace = Namespace::new("burst");
    namespace.environment(3);
    let route = namespace.serve("f", SLEEPER);
    namespace.wait_pool(3);
    let pods = distinct_answers(&route.join("?seconds=0.05").request("GET").send_at_once(100));
    assert!(pods.len() <= 12, "{pods:?}");
}

#[test]
fn long_calls_fan_out_to_the_limit_and_the_pool_shrinks_back() {
    let namespace = Namespace::new("fan");
    namespace.environment(1);
    let route = namespace.serve_with("f", SLEEPER, json!({"concurrency": 3, "idletimeout": 2, "retainPods": 1}));
    let traffic = fissile_e2e::Traffic::of(&route.join("?seconds=1.5").request("GET"), 6, Duration::ZERO);
    wait_function_pods(&namespace, "f", 3);
    traffic.wait_calls(6);
    let tally = traffic.stop();
    tally.assert_clean();
    assert_eq!(tally.answers.len(), 3, "{tally:?}");

    let retained = names(&wait_function_pods(&namespace, "f", 1));
    throughout(Duration::from_secs(3), || assert_eq!(names(&namespace.function_pods("f")), retained));
    namespace.wait_pool(1);
}

#[test]
#[ignore = "starts a dozen pods"]
fn six_long_calls_on_a_pool_of_six_run_side_by_side() {
    let namespace = Namespace::alone("six");
    namespace.environment(6);
    let route = namespace.serve("f", SLEEPER);
    namespace.wait_pool(6);
    assert_eq!(distinct_answers(&route.join("?seconds=8").request("GET").send_at_once(6)).len(), 6);
}

#[test]
fn a_once_only_function_gets_a_new_pod_for_every_call() {
    let namespace = Namespace::new("once");
    namespace.environment(1);
    let route = namespace.serve_with("f", SLEEPER, json!({"onceOnly": true}));
    let mut responses = route.request("GET").send_at_once(3);
    responses.push(route.get());
    let pods = distinct_answers(&responses);
    assert_eq!(pods.len(), 4);
    pods.iter().for_each(|pod| namespace.wait_gone("pod", pod));
}

#[test]
fn provisioned_pods_are_loaded_ahead_of_any_call_and_follow_their_windows() {
    let namespace = Namespace::new("ahead");
    namespace.environment(0);
    let always = json!([{"name": "always", "start": "* * * * *", "duration": "2m", "target": 2}]);
    namespace.serve_with(
        "f",
        SLEEPER,
        json!({"idletimeout": 1, "provisionedConcurrency": {"target": 1, "windows": always}}),
    );
    wait_function_pods(&namespace, "f", 2);
    namespace.wait_for("Function", "f", "two provisioned", |function| function["status"]["provisionedReady"] == 2);

    namespace.patch("Function", "f", json!({"spec": {"provisionedConcurrency": {"windows": null}}}));
    let kept = names(&wait_function_pods(&namespace, "f", 1));
    throughout(Duration::from_secs(3), || assert_eq!(names(&namespace.function_pods("f")), kept));
}

#[test]
fn a_runtime_without_processes_serves_every_function_of_an_infinite_environment_from_one_pod() {
    let namespace = Namespace::new("infinite");
    let mut environment = manifest::environment(3);
    environment["spec"]["allowedFunctionsPerContainer"] = json!("infinite");
    // Like Fission's images, it does not heed the variable that asks for processes.
    let command = ["env", "-u", "FISSILE_SHARED", "python3", "-P", "-m", "fissile_runtime"];
    environment["spec"]["runtime"]["container"] = json!({"name": "python", "command": command});
    namespace.apply(environment);
    namespace
        .wait_for("Environment", "python", "no isolation", |it| condition(it, "Isolated")["reason"] == "SharedProcess");
    let code = |word: &str| format!("import socket\ndef main(): return '{word} ' + socket.gethostname()");
    let (a, b) = (namespace.serve("a", code("a")), namespace.serve("b", code("b")));
    let pod = name(&namespace.wait_pool(1)[0]);
    for _ in 0..2 {
        assert_eq!([a.get().ok(), b.get().ok()], [format!("a {pod}"), format!("b {pod}")]);
    }

    namespace.apply(manifest::package("a", answering("new")));
    a.wait_answer("new");
    assert_eq!(b.get().ok(), format!("b {pod}"));
    namespace.delete("Function", "b");
    namespace.wait_gone("pod", &pod);
}

#[test]
fn a_function_that_calls_itself_at_its_limit_fails_and_leaves_no_backlog() {
    let namespace = Namespace::new("cycle");
    namespace.environment(1);
    namespace.wait_pool(1);
    let code = format!(
        "import urllib.request\nfrom flask import request\ndef main():\n  \
         return urllib.request.urlopen('http://router.fission{}?again').read() if 'again' in request.args else 'fine'",
        namespace.path("f")
    );
    let route = namespace.serve_with("f", code, json!({"concurrency": 1, "functionTimeout": 2}));
    assert_ne!(route.join("?again").get().status, 200);
    route.wait_answer("fine");
    eventually("an empty queue", || {
        match platform::metric("router", "fissile_router_queue_depth", &[&namespace.name]) {
            0.0 => Ok(()),
            depth => Err(depth.to_string()),
        }
    });
}
