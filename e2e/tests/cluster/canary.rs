//! Canaries, under traffic through the real routers.

use fissile_e2e::{Namespace, Traffic, Value, json, manifest};

/// Routes everything to `old`, starts calls, and then starts a canary to `new`.
fn start(namespace: &Namespace, new_code: &str) -> Traffic {
    let mut route = manifest::route("split", &namespace.path("split"));
    route["spec"]["functionref"] = json!({ "type": "function-weights", "functionweights": { "old": 100, "new": 0 } });
    namespace.apply(json!([
        manifest::environment(0),
        manifest::package("old", "def main(): return 'old'"),
        manifest::package("new", new_code),
        manifest::function("old"),
        manifest::function("new"),
        route,
    ]));
    let traffic = Traffic::start(&namespace.wait_routed("split"), 1);
    traffic.wait_calls(5);
    let spec = json!({
        "trigger": "split", "oldfunction": "old", "newfunction": "new",
        "weightincrement": 40, "duration": "2s", "failurethreshold": 10, "failureType": "status-code",
    });
    namespace.apply(manifest::object("CanaryConfig", "rollout", spec));
    traffic
}

fn weights(namespace: &Namespace) -> Value {
    namespace.get("HTTPTrigger", "split")["spec"]["functionref"]["functionweights"].take()
}

#[test]
fn a_healthy_function_gets_every_call_and_none_fails_on_the_way() {
    let namespace = Namespace::new("canary");
    let traffic = start(&namespace, "def main(): return 'new'");
    namespace.wait_reason("CanaryConfig", "rollout", "Succeeded");
    assert_eq!(namespace.get("CanaryConfig", "rollout")["status"]["status"], "succeeded");
    assert_eq!(weights(&namespace), json!({ "old": 0, "new": 100 }));

    traffic.wait_calls(50);
    namespace.delete("Function", "old");
    traffic.wait_calls(50);
    let tally = traffic.stop();
    tally.assert_clean();
    assert_eq!(tally.answers.keys().collect::<Vec<_>>(), ["new", "old"]);
}

#[test]
fn a_failing_function_is_rolled_back() {
    let namespace = Namespace::new("rollback");
    let traffic = start(&namespace, "def main(): return 'broken', 500");
    let message = namespace.wait_reason("CanaryConfig", "rollout", "RolledBack");
    assert!(message.contains("100%, over the threshold of 10%"), "{message}");
    assert_eq!(namespace.get("CanaryConfig", "rollout")["status"]["status"], "failed");
    assert_eq!(weights(&namespace), json!({ "old": 100, "new": 0 }));

    traffic.wait_calls(50);
    let failures = traffic.so_far().failures.len();
    traffic.wait_calls(50);
    assert_eq!(traffic.stop().failures.len(), failures);
}
