//! The `newdeploy` and `container` executors.

use std::time::Duration;

use fissile_e2e::{Traffic, cluster};

use super::{life::roll, *};

fn replicas(namespace: &Namespace) -> Value {
    namespace.list("deployments", "functionName=f")[0]["spec"]["replicas"].take()
}

#[test]
fn newdeploy_scales_from_zero_on_waiting_calls_and_back() {
    let namespace = Namespace::new("zero");
    namespace.environment(0);
    let mut spec = strategy("newdeploy", 0, 2);
    manifest::merge(&mut spec, json!({"idletimeout": 3, "resources": {"requests": {"memory": "20Mi"}}}));
    let route = namespace.serve_with("f", SLEEPER, spec);
    namespace.wait_ready("Function", "f");
    assert_eq!(replicas(&namespace), 0);

    let traffic = Traffic::of(&route.join("?seconds=1").request("GET"), 5, Duration::ZERO);
    let pods = wait_function_pods(&namespace, "f", 2);
    assert_eq!(pods[0]["spec"]["containers"][0]["resources"]["requests"]["memory"], "20Mi");
    let autoscaler = &namespace.list("hpa", "functionName=f")[0]["spec"];
    assert_eq!([&autoscaler["minReplicas"], &autoscaler["maxReplicas"]], [2, 2]);
    traffic.wait_calls(4);
    let tally = traffic.stop();
    tally.assert_clean();
    assert_eq!(tally.answers.len(), 2, "{tally:?}");

    wait_no_pods(&namespace, "functionName=f");
    assert_eq!(replicas(&namespace), 0);
}

#[test]
fn newdeploy_rolls_survives_bad_code_and_moves_to_a_pool_without_a_failed_call() {
    let namespace = Namespace::new("deploy");
    namespace.environment(0);
    let route = namespace.serve_with("f", answering("one"), strategy("newdeploy", 1, 1));
    let traffic = Traffic::start(&route, 2);
    traffic.wait_calls(5);

    roll(&namespace, &route, "two", || drop(namespace.apply(manifest::package("f", answering("two")))));
    wait_function_pods(&namespace, "f", 1);
    namespace.apply(manifest::package("f", "def main(:"));
    namespace.wait_not_ready("Function", "f", "SyntaxError");
    traffic.wait_calls(10);
    roll_from_failure(&namespace, &route);

    roll(&namespace, &route, "three", || namespace.patch("Function", "f", json!({"spec": strategy("poolmgr", 0, 0)})));
    wait_no_pods(&namespace, "executorType=newdeploy");
    assert!(["deployments", "services", "hpa"].iter().all(|kind| namespace.list(kind, "").is_empty()));
    traffic.stop().assert_clean();
}

#[test]
fn an_idle_newdeploy_function_keeps_its_last_good_pod() {
    let namespace = Namespace::new("last-good");
    namespace.environment(0);
    let mut spec = strategy("newdeploy", 0, 1);
    manifest::merge(&mut spec, json!({"idletimeout": 2}));
    let route = namespace.serve_with("f", answering("one"), spec);
    let traffic = Traffic::start(&route, 1);
    traffic.wait_calls(2);
    namespace.apply(manifest::package("f", "def main(:"));
    namespace.wait_not_ready("Function", "f", "SyntaxError");
    traffic.stop().assert_clean();

    std::thread::sleep(Duration::from_secs(6));
    assert_eq!((replicas(&namespace), route.get().ok().as_str()), (json!(1), "one"));
}

fn roll_from_failure(namespace: &Namespace, route: &Route) {
    namespace.apply(manifest::package("f", answering("three")));
    route.wait_answer("three");
    eventually("status to catch up", || {
        let pods = namespace.function_pods("f");
        let current = revision(namespace, "f");
        pods.iter()
            .all(|pod| pod["metadata"]["labels"]["fission.io/revision"] == current)
            .then_some(())
            .ok_or_else(String::new)
    });
}

#[test]
fn a_restarted_newdeploy_runtime_is_loaded_again_before_it_gets_a_call() {
    let namespace = Namespace::new("restart");
    namespace.environment(0);
    let route = namespace.serve_with("f", SLEEPER, strategy("newdeploy", 1, 1));
    let before = route.get().ok();
    cluster::signal(&wait_function_pods(&namespace, "f", 1)[0], "python", "SIGKILL");
    wait_event(&namespace, "f", "exit code 137");
    assert_eq!(route.get().ok(), before);
}

#[test]
fn a_container_function_starts_on_a_call_rolls_with_its_data_and_goes_when_idle() {
    let namespace = Namespace::new("box");
    let settings = |word: &str| manifest::config_map("settings", json!({"WORD": word}));
    let script = "mkdir /www && printf %s \"$WORD\" >/www/index.html && exec httpd -f -p 8080 -h /www";
    let container = json!({"name": "f", "image": cluster::BUSYBOX_IMAGE, "command": ["sh", "-c", script], "ports": [{"containerPort": 8080}]});
    let mut spec = strategy("container", 0, 1);
    manifest::merge(
        &mut spec,
        json!({"podspec": {"containers": [container]}, "configmaps": [{"name": "settings"}], "idletimeout": 3}),
    );
    namespace.apply(json!([
        settings("one"),
        manifest::object("Function", "f", spec),
        manifest::route("f", &namespace.path("f"))
    ]));
    let route = namespace.wait_routed("f");
    assert_eq!(route.get().ok(), "one");

    let traffic = Traffic::start(&route, 2);
    roll(&namespace, &route, "two", || drop(namespace.apply(settings("two"))));
    traffic.wait_calls(10);
    traffic.stop().assert_clean();
    wait_no_pods(&namespace, "");
}
