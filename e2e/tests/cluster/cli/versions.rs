//! Versions and aliases, under calls.

use std::time::Duration;

use fissile_e2e::brokers::Nats;
use fissile_e2e::{Namespace, Route, Traffic, Value, eventually, json, manifest, platform, throughout};

use super::{Desk, assert_has};

/// Publishes `f` as `f-v1`, and routes calls to it through the alias `prod`.
fn release_first(namespace: &Namespace, desk: &Desk) -> (Route, Traffic) {
    assert_has(&desk.run("fn publish --name f").ok(), &["created f-v1\nnext:"]);
    desk.run("alias create --name prod --function f --version f-v1 --wait").ok();
    desk.run(&format!("route create --name f --function f --function-alias prod --url {}", namespace.path("f"))).ok();
    let route = namespace.wait_routed("f");
    let traffic = Traffic::start(&route, 2);
    traffic.wait_calls(5);
    (route, traffic)
}

/// `write` gives the function `f` code that answers with a text.
fn publish_split_move_roll_back_and_delete(namespace: &Namespace, write: impl Fn(&str)) {
    let desk = Desk::new(namespace);
    write("one");
    let (route, traffic) = release_first(namespace, &desk);
    assert_has(&desk.run("fn publish --name f").ok(), &["unchanged f-v1"]);
    write("two");
    assert_has(&desk.run("fn publish --name f").ok(), &["created f-v2"]);
    traffic.wait_calls(20);
    assert_eq!(Vec::from_iter(traffic.so_far().answers.keys()), ["one"]);

    desk.run("alias update --name prod --weight 50 --secondary-version f-v2 --wait").ok();
    route.wait_answer("two");
    route.wait_answer("one");
    assert_has(&desk.run("fn versions --name f").ok(), &["f-v1", "f-v2", "prod"]);
    assert_has(
        &namespace.kubectl(&["delete", "functionversion", "f-v2"]).refused(),
        &["is used by FunctionAlias prod"],
    );
    desk.run("alias update --name prod --version f-v2 --wait").ok();
    assert_eq!(desk.run("fn test --name f --alias prod").ok(), "two");
    assert_eq!(desk.run("fn test --name f --version f-v1").ok(), "one");
    assert_eq!(
        namespace.pods("functionName=f,fission.io/function-version=f-v2").len(),
        desk.run("fn pods --name f --alias prod -o name").ok().lines().count()
    );

    assert_has(&desk.run("fn rollback --name f --alias prod --wait").ok(), &["rolled back: f-v2 -> f-v1"]);
    namespace.kubectl(&["delete", "functionversion", "f-v2"]).ok();
    namespace.wait_pods("fission.io/function-version=f-v2", 0);
    assert_eq!(route.get().ok(), "one");
    traffic.stop().assert_clean();
    let labels = [&*format!("function_namespace=\"{}\"", namespace.name), "function_version=\"f-v1\""];
    assert!(platform::metric("router", "fission_function_calls_total", &labels) >= 25.0);

    assert_has(&desk.run("fn delete --name f").stderr, &["its 1 versions, and FunctionAlias 'prod'"]);
    namespace.wait_gone("FunctionVersion", "f-v1");
    namespace.wait_gone("FunctionAlias", "prod");
    namespace.wait_pods("functionName=f", 0);
}

fn with_executor(prefix: &str, strategy: Value) {
    let namespace = Namespace::new(prefix);
    namespace.environment(1);
    let mut function = manifest::function("f");
    function["spec"]["InvokeStrategy"]["ExecutionStrategy"] = strategy;
    function["spec"]["requestsPerPod"] = json!(4);
    publish_split_move_roll_back_and_delete(&namespace, |text| {
        namespace.apply(json!([manifest::package("f", format!("def main(): return {text:?}")), function]));
    });
}

#[test]
fn a_pool_function_is_released_with_no_failed_call() {
    with_executor("versions-pool", json!({"ExecutorType": "poolmgr"}));
}

#[test]
fn a_deployment_is_released_with_no_failed_call() {
    with_executor("versions-deploy", json!({"ExecutorType": "newdeploy", "MinScale": 0, "MaxScale": 1}));
}

#[test]
fn a_container_is_released_with_no_failed_call() {
    let namespace = Namespace::new("versions-box");
    publish_split_move_roll_back_and_delete(&namespace, |text| {
        drop(namespace.apply(manifest::container_function("f", text)))
    });
}

#[test]
fn a_version_keeps_its_image_and_code_and_an_alias_keeps_its_target() {
    let namespace = Namespace::new("versions-pinned");
    let mut environment = manifest::environment(1);
    environment["spec"]["allowedFunctionsPerContainer"] = json!("infinite");
    namespace.apply(environment);
    let desk = Desk::new(&namespace);
    let mut early = manifest::route("early", &namespace.path("early"));
    early["spec"]["functionref"] = json!({"name": "g", "alias": "prod"});
    let alias = manifest::object("FunctionAlias", "g.prod", json!({"functionName": "g", "version": "g-v1"}));
    namespace.apply(json!([early, alias]));
    for (function, text) in [("f", "one"), ("g", "other")] {
        desk.answer_with(text);
        desk.run(&format!("fn create --name {function} --env python --code main.py")).ok();
    }
    desk.run("fn publish --name g").ok();
    let (route, traffic) = release_first(&namespace, &desk);
    assert_eq!(namespace.wait_routed("early").get().ok(), "other");
    assert_has(&desk.run("alias get --name prod").refused(), &["choose one with --function"]);
    let edit = namespace.kubectl(&[
        "patch",
        "functionversion",
        "f-v1",
        "--type=merge",
        "-p",
        r#"{"spec":{"snapshot":{"functionTimeout":1}}}"#,
    ]);
    assert_has(&edit.refused(), &["a version's spec cannot change"]);

    desk.write("main.py", "import stripe");
    desk.run("fn update --name f --code main.py").ok();
    desk.run("fn publish --name f").ok();
    assert_has(&desk.run("alias update --name prod --version f-v2 --wait").refused(), &["has not moved", "stripe"]);
    desk.run("alias update --name prod --version f-v7").ok();
    assert_has(&namespace.wait_reason("FunctionAlias", "prod", "VersionNotFound"), &["Calls still go to f-v1"]);
    assert_has(&desk.run("fn rollback --name f --alias prod --wait").ok(), &["f-v7 -> f-v1"]);

    desk.run("env update --name python --image localhost/no-such-image:1").ok();
    namespace.kubectl(&["delete", "packages", "--all"]).ok();
    namespace.kubectl(&["delete", "pods", "--all", "--wait=false"]).ok();
    traffic.wait_calls(200);
    assert_eq!(route.get().ok(), "one");
    traffic.stop().assert_clean();
    assert_has(&desk.run("env impact --name python").ok(), &["f-v1", "g-v1", "True"]);
}

#[test]
fn automatic_versions_have_no_pods_and_only_unnamed_ones_are_collected() {
    let namespace = Namespace::new("versions-auto");
    namespace.environment(0);
    let desk = Desk::new(&namespace);
    desk.answer_with("tick");
    desk.run("fn create --name f --env python --code main.py --env-var A=1 --versioning auto --retain-versions 2").ok();
    namespace.wait_ready("FunctionVersion", "f-v1");
    desk.run("timer create --name t --function f --function-version f-v1 --cron @yearly").ok();
    for sequence in 2..=4 {
        desk.run(&format!("fn update --name f --executortype newdeploy --fntimeout {sequence}0 --minscale 1")).ok();
        namespace.wait_ready("FunctionVersion", &format!("f-v{sequence}"));
    }
    namespace.wait_gone("FunctionVersion", "f-v2");
    throughout(Duration::from_secs(3), || {
        assert_eq!(namespace.pods("fission.io/function-version"), Vec::<Value>::new())
    });
    assert_eq!(desk.run("fn gc-versions --name f --keep 1").ok(), "deleted 1, skipped 1, retained 1\n");
    assert_eq!(desk.run("fn versions --name f -o name").ok(), "f-v1\nf-v4\n");
    assert_eq!(desk.run("timer run --name t").ok(), "tick");
}

#[test]
fn timers_watches_and_queues_follow_an_alias() {
    let namespace = Namespace::new("versions-events");
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    let code = |text| {
        format!("from flask import request\ndef main():\n print({text:?}, request.headers['ce-type'])\n return ''")
    };
    desk.write("main.py", code("one"));
    desk.run("fn create --name f --env python --code main.py").ok();
    desk.run("fn publish --name f").ok();
    desk.write("main.py", code("two"));
    desk.run("fn update --name f --code main.py").ok();
    desk.run("watch create --name w --function f --function-alias prod --type configmap --labels seen=yes").ok();
    namespace.wait_reason("KubernetesWatchTrigger", "w", "FunctionNotFound");
    namespace.kubectl(&["label", "configmap", "kube-root-ca.crt", "seen=yes"]).ok();
    let timer = json!({"cron": "@every 1s", "functionref": {"name": "f", "alias": "prod"}});
    namespace.apply(manifest::object("TimeTrigger", "t", timer));
    let nats = Nats::started();
    nats.create_stream("in");
    nats.publish("in.orders", "", ["early"]);
    let broker = format!("--mqtype nats-jetstream --metadata natsServer={} --metadata stream=in", nats.url());
    desk.run(&format!("mqt create --name q --function f --function-alias prod --topic in.orders {broker}")).ok();
    desk.run("alias create --name prod --function f --version f-v1").ok();

    let wait_log = |words: &str| {
        eventually(words, || match desk.run("fn log --name f --alias prod --recordcount 500").stdout {
            log if log.contains(words) => Ok(()),
            log => Err(log),
        })
    };
    wait_log("one io.fission.timer");
    wait_log("one io.fission.watch");
    wait_log("one io.fission.queue");
    desk.run("fn publish --name f").ok();
    desk.run("alias update --name prod --version f-v2").ok();
    wait_log("two io.fission.timer");
}

#[test]
fn a_canary_moves_an_alias_and_writes_no_spec() {
    let namespace = Namespace::new("versions-canary");
    namespace.environment(1);
    let desk = Desk::new(&namespace);
    desk.answer_with("one");
    desk.run("fn create --name f --env python --code main.py --rpp 4").ok();
    let (route, traffic) = release_first(&namespace, &desk);
    for code in ["def main(): return 'two'", "import stripe", "import time\ndef main(): time.sleep(600)"] {
        desk.write("main.py", code);
        desk.run("fn update --name f --code main.py").ok();
        desk.run("fn publish --name f").ok();
    }
    let canary = |old: u8, new: u8, ending: &str| {
        let name = format!("to-{new}");
        let versions = format!("--oldfn f-v{old} --newfn f-v{new}");
        desk.run(&format!("canary create --name {name} --httptrigger f {versions} --step 50 --increment-interval 2s"))
            .ok();
        namespace.wait_reason("CanaryConfig", &name, ending)
    };
    canary(1, 2, "Succeeded");
    assert_has(&canary(2, 3, "RolledBack"), &["No module named 'stripe'"]);
    traffic.stop().assert_clean();

    let impatient = Traffic::of(&route.request("GET").timeout(Duration::from_secs(1)), 2, Duration::from_millis(20));
    assert_has(&canary(2, 4, "RolledBack"), &["calls to f-v4 failed"]);
    drop(impatient);
    let alias = namespace.wait_for("FunctionAlias", "prod", "no split", |alias| alias["status"]["weight"].is_null());
    assert_eq!([&alias["metadata"]["generation"], &alias["status"]["resolvedVersion"]], [&json!(1), &json!("f-v2")]);

    assert_has(&desk.run("fn rollback --name f --alias prod --wait").ok(), &["f-v2 -> f-v1"]);
    route.wait_answer("one");
}
