//! The last good release, behind an update that cannot start.

use fissile_e2e::{condition, platform};

use super::*;

const BROKEN: &str = "import stripe";

/// Calls `f`, and waits until it has no pod again.
fn call_and_rest(namespace: &Namespace, route: &Route, expected: &str) {
    assert_eq!(route.get().ok(), expected);
    namespace.wait_for("Function", "f", "a history", |function| function["status"]["history"][0].is_object());
    wait_no_pods(namespace, "functionName=f");
}

fn wait_loaded(namespace: &Namespace, status: &str) -> Value {
    namespace.wait_for("Function", "f", status, |function| condition(function, "Loaded")["status"] == status)
}

fn idling(mut spec: Value) -> Value {
    manifest::merge(&mut spec, json!({"idletimeout": 2}));
    spec
}

#[test]
fn an_idle_function_serves_its_last_good_literal_with_todays_secret_even_after_a_restart() {
    let namespace = Namespace::alone("fallback");
    namespace.environment(1);
    namespace.apply(key("first"));
    let route = namespace.serve_with("f", secret_reader(&namespace), idling(uses_key()));
    wait_loaded(&namespace, "Unknown");
    call_and_rest(&namespace, &route, "first");
    wait_loaded(&namespace, "True");

    namespace.apply(json!([manifest::package("f", BROKEN), key("second")]));
    wait_loaded(&namespace, "Unknown");
    platform::objects().kubectl(&["rollout", "restart", "deployment"]).ok();
    platform::wait_available();
    assert_eq!(namespace.function_pods("f"), Vec::<Value>::new());

    assert_eq!(route.get().ok(), "second");
    let message = namespace.wait_reason("Function", "f", "LoadFailed");
    assert!(message.contains("No module named 'stripe'"), "{message}");
    namespace.apply(key("third"));
    route.wait_answer("third");
    namespace.apply(manifest::package("f", answering("mended")));
    route.wait_answer("mended");
    wait_loaded(&namespace, "True");
    namespace.wait_for("Function", "f", "a second release", |function| function["status"]["history"][1].is_object());
    assert_eq!(namespace.list("controllerrevisions", "").len(), 2);
}

#[test]
fn an_idle_function_outlives_a_missing_image_and_a_missing_secret() {
    let namespace = Namespace::new("fallback-image");
    namespace.environment(1);
    let route = namespace.serve_with("f", answering("good"), idling(json!({})));
    call_and_rest(&namespace, &route, "good");

    namespace.patch("Function", "f", json!({"spec": uses_key()}));
    namespace.wait_reason("Function", "f", "SecretNotFound");
    call_and_rest(&namespace, &route, "good");

    namespace.apply(key("found"));
    namespace.patch("Environment", "python", json!({"spec": {"runtime": {"image": "localhost/no-such-image:1"}}}));
    namespace.wait_reason("Function", "f", "ImagePullFailed");
    assert_eq!(route.get().ok(), "good");
}

#[test]
fn an_idle_deployment_serves_its_last_good_code() {
    let namespace = Namespace::new("fallback-deploy");
    namespace.environment(0);
    let route = namespace.serve_with("f", answering("good"), idling(strategy("newdeploy", 0, 1)));
    call_and_rest(&namespace, &route, "good");

    namespace.apply(manifest::package("f", BROKEN));
    wait_loaded(&namespace, "Unknown");
    assert_eq!(route.get().ok(), "good");
    wait_loaded(&namespace, "False");
    namespace.apply(manifest::package("f", answering("mended")));
    route.wait_answer("mended");
}

#[test]
fn an_idle_container_serves_its_last_good_image() {
    let namespace = Namespace::new("fallback-box");
    let mut function = manifest::container_function("f", "good");
    manifest::merge(&mut function["spec"], idling(strategy("container", 0, 1)));
    namespace.apply(json!([function, manifest::route("f", &namespace.path("f"))]));
    let route = namespace.wait_routed("f");
    call_and_rest(&namespace, &route, "good");

    function["spec"]["podspec"]["containers"][0]["image"] = json!("localhost/no-such-image:1");
    namespace.apply(function);
    wait_loaded(&namespace, "Unknown");
    assert_eq!(route.get().ok(), "good");
    namespace.wait_reason("Function", "f", "ImagePullFailed");
}
