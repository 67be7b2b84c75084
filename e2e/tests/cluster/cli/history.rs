//! Finding out what happened, after the pod is gone.

use fissile_e2e::{Namespace, Value, cluster, eventually, json, manifest, platform};

use super::{Desk, assert_has};

const TROUBLE: &str = r#"
import os, sys, time
from flask import request

def main() -> str:
    print("asked to", request.args["do"], "with", os.environ.get("TOKEN"))
    match request.args["do"]:
        case "fail":
            raise KeyError("lost")
        case "hang":
            time.sleep(600)
        case "crash":
            os._exit(3)
        case "flood":
            for number in range(40_000):
                print(number, "x" * 100)
    return "done"
"#;

fn pod_names(namespace: &Namespace, function: &str) -> Vec<String> {
    namespace.function_pods(function).iter().map(|pod| pod["metadata"]["name"].as_str().unwrap().into()).collect()
}

/// Waits until the log that `flags` select holds all of `parts`, with its notes.
#[track_caller]
fn logged(desk: &Desk, flags: &str, parts: &[&str]) -> String {
    eventually(flags, || {
        let outcome = desk.run(&format!("fn log {flags}"));
        let text = outcome.stdout + &outcome.stderr;
        if parts.iter().all(|part| text.contains(part)) { Ok(text) } else { Err(text) }
    })
}

#[track_caller]
fn recorded(desk: &Desk, flags: &str, count: usize) -> Vec<Value> {
    eventually(flags, || {
        let calls: Vec<Value> = serde_json::from_str(&desk.run(&format!("fn calls -o json {flags}")).ok()).unwrap();
        if calls.len() >= count { Ok(calls) } else { Err(format!("{calls:?}")) }
    })
}

#[test]
fn a_failure_and_its_traceback_are_found_after_a_deploy() {
    let namespace = Namespace::new("history-deploy");
    namespace.environment(1);
    let (desk, route) = (Desk::new(&namespace), namespace.serve("f", TROUBLE));
    let id = format!("{}-1", namespace.name);
    let failed = route
        .join("?do=fail&card=4111")
        .request("GET")
        .header("x-fission-request-id", &id)
        .header("authorization", "hush");
    assert_eq!(failed.send().status, 500);
    assert_eq!(route.join("?do=well").request("GET").header("x-fission-request-id", "fine").send().status, 200);
    let old = eventually("its pod", || pod_names(&namespace, "f").pop().ok_or_else(String::new));
    desk.answer_with("new");
    desk.run("fn update --name f --code main.py --check").ok();
    eventually("the old pod goes", || namespace.find("pod", &old).map_or(Ok(()), |_| Err(old.clone())));

    let log = logged(&desk, &format!("--name f --request-id {id}"), &["asked to fail", "KeyError: 'lost'"]);
    assert!(!log.contains("asked to well") && log.matches("asked to fail").count() == 1, "{log}");
    logged(&desk, &format!("--name f --since 1h --detail --pod {old}"), &[&old, "asked to well"]);
    let calls = recorded(&desk, "--name f --failed --since 1h", 1);
    let seen = ["requestId", "status", "trigger", "cold", "method"].map(|field| &calls[0][field]);
    assert_eq!(json!(seen), json!([id, 500, "HTTPTrigger/f", true, "GET"]), "{calls:?}");
    let all = json!(recorded(&desk, "--name f", 2)).to_string();
    assert!(!all.contains("card=") && !all.contains("hush"), "{all}");
    assert_has(&desk.run("fn calls").ok(), &["cold", "warm", "the function answered 500"]);
    let routers = platform::objects().kubectl(&["logs", "-l", "app.kubernetes.io/component=router", "--tail=-1"]).ok();
    assert_eq!(routers.matches(&id).count(), 1);

    assert_has(&desk.run("fn log --name f --request-id never").refused(), &["no call with that id", "kept for 24h"]);
    desk.run("fn test --name f -H X-Fission-Request-ID:quiet").ok();
    logged(&desk, "--name f --request-id quiet", &["the function answered 200", "printed nothing"]);
    assert_has(&desk.run("fn calls --name g").refused(), &["not found"]);
}

#[test]
fn the_last_words_of_a_timeout_a_crash_and_an_eviction_are_kept_and_events_hide_secrets() {
    let namespace = Namespace::new("history-ends");
    namespace.environment(1);
    namespace.apply(manifest::secret("keys", json!({"token": "swordfish-77"})));
    let token = json!([{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "token"}}}]);
    let route = namespace.serve_with("f", TROUBLE, json!({"functionTimeout": 10, "env": token}));
    let desk = Desk::new(&namespace);
    for (action, status, reason) in [("hang", 504, "CallTimedOut"), ("crash", 502, "RuntimeExited")] {
        // The short timeout would also end a wait for the first pod.
        route.join("?do=start").wait_answer("done");
        let request = route.join(&format!("?do={action}")).request("GET").header("x-fission-request-id", action);
        assert_eq!(request.send().status, status);
        let note = eventually(reason, || {
            let events = namespace.list("events", "");
            let found = events.iter().find(|event| event["reason"] == reason);
            found.map(|event| event["message"].to_string()).ok_or_else(|| json!(events).to_string())
        });
        assert_has(&note, &[&format!("asked to {action} with ***")]);
    }
    assert_eq!(route.join("?do=well").get().status, 200);
    let pod = eventually("one pod", || match &pod_names(&namespace, "f")[..] {
        [only] => Ok(only.clone()),
        pods => Err(format!("{pods:?}")),
    });
    namespace.kubectl(&["delete", "pod", &pod]).ok();

    logged(&desk, "--name f --since 1h", &["asked to hang", "asked to crash", "asked to well"]);
    let causes = json!(recorded(&desk, "--failed", 2)).to_string();
    assert_has(&causes, &["function_timeout", "function_error"]);
}

#[test]
fn a_flood_says_where_it_was_cut_and_a_restarted_container_keeps_its_log() {
    let namespace = Namespace::new("history-flood");
    let strategy = json!({"ExecutionStrategy": {"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1}});
    namespace.environment(0);
    let route = namespace.serve_with("f", TROUBLE, json!({"InvokeStrategy": strategy}));
    let desk = Desk::new(&namespace);
    assert_eq!(route.join("?do=flood").get().status, 200);
    assert_eq!(route.join("?do=crash").get().status, 502);
    eventually("it serves again", || {
        Some(route.join("?do=well").get()).filter(|it| it.status == 200).ok_or_else(String::new)
    });
    let log =
        logged(&desk, "--name f --since 1h --recordcount 50000", &["39999 x", "asked to crash", "were not stored"]);
    assert_eq!(log.matches("39999 x").count(), 1);
}

#[test]
fn stored_logs_need_the_right_to_read_pod_logs_and_no_right_to_call() {
    let (own, other) = (Namespace::new("history-own"), Namespace::new("history-other"));
    own.environment(1);
    assert_eq!(own.serve("f", TROUBLE).join("?do=fail").get().status, 500);
    let (user, mut desk) = (own.name.as_str(), Desk::new(&own));
    desk.write("kubeconfig", cluster::kubeconfig_of(user));
    desk.kubeconfig = Some(desk.path("kubeconfig"));
    own.kubectl(&["create", "rolebinding", "view", "--clusterrole=view", "--user", user]).ok();
    other.kubectl(&["create", "rolebinding", "edit", "--clusterrole=fissile-edit", "--user", user]).ok();
    super::access::bind_client_role(&own, user);

    assert_eq!(recorded(&desk, "--failed", 1)[0]["status"], 500);
    assert_has(&desk.run("fn test --name f").refused(), &["accesstickets"]);
    assert_has(&desk.run(&format!("fn calls -n {}", other.name)).refused(), &["may not read the logs of pods"]);
    own.kubectl(&["delete", "pod", "--selector", "functionName=f"]).ok();
    logged(&desk, "--name f", &["KeyError: 'lost'"]);
}
