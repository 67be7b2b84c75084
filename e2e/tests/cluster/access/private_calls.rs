//! Functions call each other through `FISSILE_CALL_URL`.

use fissile_e2e::witness::Witness;
use fissile_e2e::{Namespace, Request, Route, json, manifest, platform};

use super::{ECHO, wait_status};

const RELAY: &str = include_str!("relay.py");

fn to(relay: &Route, target: &str) -> Request {
    relay.join(&format!("?to={target}")).request("GET")
}

/// The Function `echo`, which has no route.
fn callee(namespace: &Namespace, callers: &[&str]) {
    let mut function = manifest::function("echo");
    manifest::merge(&mut function["spec"], json!({"allowCallers": callers, "requestsPerPod": 8, "versioning": {}}));
    namespace.apply(json!([manifest::package("echo", ECHO), function]));
    namespace.wait_ready("Function", "echo");
}

#[test]
fn every_executor_calls_under_its_own_name_from_its_first_moment() {
    let namespace = Namespace::new("private");
    namespace.environment(1);
    callee(&namespace, &["pooled", "deployed", "box"]);
    let mut container = manifest::container_function("box", "box");
    container["spec"]["podspec"]["containers"][0]["command"][2] = json!(
        "wget -O /dev/shm/index.html $FISSILE_CALL_URL/echo; trap exit TERM; httpd -f -p 8080 -h /dev/shm & wait"
    );
    namespace.apply(json!([container, manifest::route("box", &namespace.path("box"))]));
    let deployed =
        json!({"InvokeStrategy": {"ExecutionStrategy": {"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1}}});
    let relays = [("pooled", json!({})), ("deployed", deployed)]
        .map(|(name, spec)| (name, namespace.serve_with(name, RELAY, spec)));

    for (name, relay) in relays {
        let caller = format!("{}/{name}", namespace.name);
        assert_eq!(to(&relay, "at-import").send().json()["x-fissile-caller"], caller);
        let seen = to(&relay, "echo/a/b").header("pass-x-fissile-caller", "root").send().json();
        assert_eq!((&seen["x-fissile-caller"], &seen["path"]), (&json!(caller), &json!("/a/b?")));
    }
    assert_eq!(namespace.wait_routed("box").get().json()["x-fissile-caller"], format!("{}/box", namespace.name));
}

#[test]
fn only_a_listed_caller_gets_through_and_its_url_is_of_no_use_to_others() {
    let (namespace, other) = (Namespace::new("callers"), Namespace::new("callers-other"));
    namespace.environment(1);
    other.environment(1);
    callee(&namespace, &["listed"]);
    let (listed, namesake) = (namespace.serve("listed", RELAY), other.serve("listed", RELAY));
    namespace.wait_ready("FunctionVersion", "echo-v1");
    namespace.apply(manifest::object(
        "FunctionAlias",
        "echo.prod",
        json!({"functionName": "echo", "version": "echo-v1"}),
    ));
    wait_status(&to(&listed, "echo:prod"), 200);

    let across = to(&namesake, &format!("{}/echo", namespace.name));
    let refused = across.send();
    assert!(refused.status == 403 && refused.text().contains("spec.allowCallers"), "{}", refused.summary());
    assert_eq!(platform::metric("router", "fissile_router_caller_refusals_total", &[&namespace.name]), 1.0);
    let borrowed = to(&listed, "own-url").send().ok();
    assert_eq!(to(&namesake, &format!("echo&base={borrowed}")).send().json()["reason"], "caller_unknown");

    namespace.patch("Function", "echo", json!({"spec": {"allowCallers": [format!("{}/*", other.name)]}}));
    assert_eq!(wait_status(&across, 200).json()["x-fissile-caller"], format!("{}/listed", other.name));
    wait_status(&to(&listed, "echo:prod"), 403);
    assert_eq!(namespace.list("functionversions", "").len(), 1, "a change of callers is no new version");
}

#[test]
fn a_stored_call_keeps_its_caller_and_a_shared_pod_has_no_url() {
    let namespace = Namespace::new("private-async");
    let witness = Witness::new(&namespace, |_| 200);
    namespace.patch("Function", "witness", json!({"spec": {"allowCallers": ["relay"]}}));
    let mut shared = manifest::environment(1);
    shared["metadata"]["name"] = json!("shared");
    shared["spec"]["allowedFunctionsPerContainer"] = json!("infinite");
    namespace.apply(shared);
    let relay = namespace.serve("relay", RELAY);
    let stored =
        to(&relay, "witness").header("pass-x-fission-invoke-mode", "async").header("pass-x-fissile-caller", "root");
    wait_status(&stored.header("pass-ce-source", "/relay"), 202);
    assert_eq!(witness.wait("relay", 1)[0].header("x-fissile-caller"), format!("{}/relay", namespace.name));

    let lodger = namespace.serve_with("lodger", RELAY, json!({"environment": {"name": "shared"}}));
    assert_eq!(to(&lodger, "own-url").send().ok(), "");
}
