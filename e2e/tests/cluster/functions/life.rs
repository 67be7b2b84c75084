//! Change, crashes and deletion, each while calls go on.

use std::time::Duration;

use fissile_e2e::{Traffic, cluster};

use super::*;

/// Makes a change, and checks that no router gives an old answer once status shows the new revision.
pub(super) fn roll(namespace: &Namespace, route: &Route, answer: &str, change: impl FnOnce()) {
    let old = revision(namespace, "f");
    change();
    namespace.wait_for("Function", "f", "a new revision", |function| function["status"]["revision"] != old);
    assert_eq!(distinct_answers(&route.request("GET").send_at_once(8)), [answer.to_owned()].into());
}

#[test]
fn new_code_data_and_pods_reach_every_call_and_fail_none() {
    let namespace = Namespace::new("roll");
    namespace.environment(1);
    namespace.apply(key("one"));
    let reader = secret_reader(&namespace);
    let route = namespace.serve_with("f", &reader, json!({"secrets": [{"name": "key"}], "concurrency": 1}));
    let traffic = Traffic::start(&route, 3);
    traffic.wait_calls(5);

    roll(&namespace, &route, "two", || drop(namespace.apply(key("two"))));
    let code = format!("import os\n{reader} + os.environ.get('SUFFIX', '!')");
    roll(&namespace, &route, "two!", || drop(namespace.apply(manifest::package("f", code))));
    let container = json!({"env": [{"name": "SUFFIX", "value": "?"}]});
    roll(&namespace, &route, "two?", || {
        namespace.patch("Environment", "python", json!({"spec": {"runtime": {"container": container}}}))
    });

    let good = revision(&namespace, "f");
    namespace.apply(manifest::package("f", "def main(:"));
    assert!(namespace.wait_not_ready("Function", "f", "SyntaxError").contains("serves on"));
    assert_eq!(namespace.get("Function", "f")["status"]["revision"], good);
    traffic.wait_calls(10);
    namespace.delete("Secret", "key");
    namespace.wait_reason("Function", "f", "SecretNotFound");
    traffic.wait_calls(10);
    traffic.stop().assert_clean();
}

#[test]
#[ignore = "starts eighteen pods"]
fn a_shared_secret_and_a_new_image_roll_every_function_and_fail_no_call() {
    let namespace = Namespace::new("shared");
    namespace.environment(2);
    namespace.apply(key("one"));
    let spec = json!({"secrets": [{"name": "key"}], "concurrency": 1});
    let routes =
        ["a", "b", "c", "d", "e", "f"].map(|name| namespace.serve_with(name, secret_reader(&namespace), spec.clone()));
    routes.iter().for_each(|route| route.wait_answer("one"));
    let traffic = routes.each_ref().map(|route| Traffic::of(&route.request("GET"), 1, Duration::from_millis(200)));

    namespace.apply(key("two"));
    routes.iter().for_each(|route| route.wait_answer("two"));

    let image = "localhost/fissile-python:next";
    cluster::control(&["tag", manifest::PYTHON_IMAGE, image]);
    namespace.patch("Environment", "python", json!({"spec": {"runtime": {"image": image}}}));
    eventually("every function on the new image", || {
        let images: Vec<_> =
            namespace.pods("functionName").iter().map(|pod| pod["spec"]["containers"][0]["image"].clone()).collect();
        if images == [image; 6] { Ok(()) } else { Err(format!("{images:?}")) }
    });
    traffic.into_iter().for_each(|traffic| traffic.stop().assert_clean());
}

#[test]
fn a_runtime_that_crashes_or_runs_out_of_memory_costs_only_its_own_call() {
    let namespace = Namespace::new("crash");
    let mut environment = manifest::environment(1);
    environment["spec"]["resources"] = json!({"limits": {"memory": "96Mi"}});
    namespace.apply(environment);
    let code = "import os\nfrom flask import request\ndef main():\n  if 'exit' in request.args: os._exit(7)\n  \
                if 'grow' in request.args: return str(len(b'x' * (1 << 30)))\n  return 'fine'";
    let route = namespace.serve_with("f", code, json!({"concurrency": 1}));
    for (query, cause) in [("?exit", "exit code 7"), ("?grow", "OOMKilled")] {
        assert_eq!(route.get().ok(), "fine");
        assert_eq!(route.join(query).get().status, 502);
        assert_eq!(route.get().ok(), "fine");
        wait_event(&namespace, "f", cause);
    }
}

#[test]
fn no_call_is_cut_by_idleness_or_deletion() {
    let namespace = Namespace::new("drain");
    namespace.environment(1);
    let route = namespace.serve_with("f", SLEEPER, json!({"idletimeout": 1}));
    let pod = route.join("?seconds=4").get().ok();
    namespace.wait_gone("pod", &pod);

    let deleted =
        during_a_call(&namespace, &route, 4, || namespace.delete("pod", &name(&namespace.function_pods("f")[0])));
    namespace.wait_gone("pod", &deleted.ok());

    // With no grace period, only the operator's drain protects the call.
    namespace.patch("Environment", "python", json!({"spec": {"terminationGracePeriod": 0}}));
    eventually("the new pool", || {
        let graces: Vec<_> =
            namespace.pods("").iter().map(|pod| pod["spec"]["terminationGracePeriodSeconds"].clone()).collect();
        if graces == [0] { Ok(()) } else { Err(format!("{graces:?}")) }
    });
    let old = during_a_call(&namespace, &route, 4, || namespace.delete("Function", "f")).ok();
    let route = namespace.serve("f", SLEEPER);
    let new = during_a_call(&namespace, &route, 4, || namespace.delete("Environment", "python")).ok();
    assert_ne!(new, old);
    wait_no_pods(&namespace, "");
}

#[test]
fn a_call_that_times_out_gets_504_and_the_next_succeeds() {
    let namespace = Namespace::new("slow");
    namespace.environment(1);
    namespace.wait_pool(1);
    let route = namespace.serve_with("f", SLEEPER, json!({"functionTimeout": 10, "concurrency": 1}));
    let first = route.get().ok();
    namespace.wait_pool(1);
    assert_eq!(route.join("?seconds=60").get().status, 504);
    assert_ne!(route.get().ok(), first);
    wait_event(&namespace, "f", "CallTimedOut");
    namespace.wait_gone("pod", &first);
}

#[test]
fn variables_and_resources_work_on_a_pool_function_and_leak_nothing() {
    let namespace = Namespace::new("own");
    namespace.environment(0);
    namespace.apply(key("hunter-one"));
    let spec = json!({
        "env": [{"name": "PLAIN", "value": "p"}],
        "envFrom": [{"prefix": "KEY_", "secretRef": {"name": "key"}}],
        "resources": {"limits": {"memory": "200Mi"}},
    });
    let route =
        namespace.serve_with("f", "import os\ndef main(): return os.environ['PLAIN'] + os.environ['KEY_value']", spec);
    assert_eq!(route.get().ok(), "phunter-one");
    roll(&namespace, &route, "phunter-two", || drop(namespace.apply(key("hunter-two"))));

    let pod = &wait_function_pods(&namespace, "f", 1)[0];
    assert_eq!(pod["spec"]["containers"][0]["resources"]["limits"]["memory"], "200Mi");
    let platform_logs = fissile_e2e::platform::objects().logs("app.kubernetes.io/name=fissile");
    assert!(![pod.to_string(), namespace.logs("functionName"), platform_logs].concat().contains("hunter-"));
}

#[test]
fn what_is_being_deleted_stops_serving_though_a_finalizer_holds_it() {
    let namespace = Namespace::new("finalizer");
    namespace.environment(1);
    let held = [
        ("Function", "pooled", json!({})),
        ("Function", "deployed", super::strategy("newdeploy", 1, 1)),
        ("HTTPTrigger", "routed", json!({})),
    ];
    let set_finalizers =
        |kind, name, finalizers| namespace.patch(kind, name, json!({"metadata": {"finalizers": finalizers}}));
    for (kind, name, spec) in held {
        let route = namespace.serve_with(name, super::answering("here"), spec);
        route.wait_answer("here");
        set_finalizers(kind, name, json!(["example.com/never"]));
        namespace.kubectl(&["delete", kind, name, "--wait=false"]).ok();

        assert!(namespace.wait_reason(kind, name, "Deleting").contains("example.com/never"));
        route.wait_gone();
        if kind == "Function" {
            namespace.wait_pods(&format!("functionName={name}"), 0);
        }
        set_finalizers(kind, name, json!([]));
        namespace.wait_gone(kind, name);
    }
}
