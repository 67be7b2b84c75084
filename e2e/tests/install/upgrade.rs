//! A cluster that runs the last release is upgraded in place.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::Duration;

use fissile_e2e::witness::Witness;
use fissile_e2e::{
    Namespace, Outcome, Route, Traffic, Value, cluster, eventually, json, kubectl, manifest, platform, run,
};

use crate::helm::helm;
use crate::tenant::{Tenant, claim};

const OLD_AGENT: &str = "localhost/fissile-agent:released";

/// A file of the last release.
fn path(name: &str) -> String {
    cluster::tools().with_file_name("released").join(name).to_str().unwrap().to_owned()
}

fn load_released_images() {
    let config = json!({"User": "65532:65532", "Entrypoint": ["/fissile-agent"]}).to_string();
    cluster::control(&["image", OLD_AGENT, &path("fissile-agent"), &config]);
    cluster::control(&["image", "localhost/fissile:released", &path("fissile"), &config]);
}

fn install_release() {
    load_released_images();
    let manifests = kubectl(&["kustomize", &path("source/config/default")]).ok();
    platform::objects()
        .apply(manifests.replace("fissile:dev", "fissile:released").replace("agent:dev", "agent:released"));
    platform::objects().kubectl(&["rollout", "status", "deployment", "--timeout=5m"]).ok();
}

/// Each answers with its name.
fn serve_every_kind(namespace: &Namespace) -> Vec<(&'static str, Route)> {
    let code = |name: &str| format!("def main(): return {name:?}");
    let mut shared = manifest::environment(1);
    shared["metadata"]["name"] = json!("shared");
    shared["spec"]["allowedFunctionsPerContainer"] = json!("infinite");
    let deployed = json!({"ExecutionStrategy": {"ExecutorType": "newdeploy", "MinScale": 1, "MaxScale": 1}});
    namespace.apply(json!([
        shared,
        manifest::source_package("built", &code("built")),
        manifest::function("built"),
        manifest::route("built", &namespace.path("built")),
        manifest::container_function("container", "container"),
        manifest::route("container", &namespace.path("container")),
    ]));
    let routes = vec![
        ("infinite", namespace.serve_with("infinite", code("infinite"), json!({"environment": {"name": "shared"}}))),
        ("newdeploy", namespace.serve_with("newdeploy", code("newdeploy"), json!({"InvokeStrategy": deployed}))),
        ("built", namespace.wait_routed("built")),
        ("container", namespace.wait_routed("container")),
    ];
    routes.iter().for_each(|(name, route)| route.wait_answer(name));
    routes
}

/// The function `uploaded`, whose archive only the store has.
fn upload(namespace: &Namespace) {
    let file = tempfile::NamedTempFile::with_suffix(".py").unwrap();
    std::fs::write(&file, format!("def main(): return 'uploaded'\n# {}", "x".repeat(300_000))).unwrap();
    let mut create = Command::new(cluster::program("fissile"));
    create.args(["fn", "create", "--name=uploaded", "--env=python", "--namespace", &namespace.name]);
    run(create.args(["--url", &namespace.path("uploaded"), "--code"]).arg(file.path())).ok();
}

fn wait_rolled(namespace: &Namespace) {
    eventually("every pod of the old release to go", || {
        let is_old = |pod: &&Value| pod.to_string().contains(":released");
        let pods = [namespace.list("pods", ""), platform::objects().list("pods", "")].concat();
        pods.iter().find(is_old).map_or(Ok(()), |pod| Err(pod["metadata"]["name"].to_string()))
    });
    namespace.kubectl(&["rollout", "status", "deployment", "--timeout=5m"]).ok();
}

#[test]
#[ignore = "needs `e2e/released`"]
fn an_upgrade_fails_no_call_and_keeps_archives_and_checkpoints() {
    let _cleanup = Tenant::new("upgrade-user");
    install_release();
    let namespace = Namespace::new("upgrade");
    let witness = Witness::new(&namespace, |_| 200);
    let routes = serve_every_kind(&namespace);
    upload(&namespace);
    let to_witness = manifest::function_reference("witness");
    let watch = json!({"type": "configmaps", "labelselector": {"watched": "yes"}, "functionref": to_witness});
    let watched = |name: &str| {
        let mut config_map = manifest::config_map(name, json!({}));
        config_map["metadata"]["labels"] = json!({"watched": "yes"});
        config_map
    };
    namespace.apply(json!([
        manifest::object("TimeTrigger", "timer", json!({"cron": "@every 1s", "functionref": to_witness})),
        manifest::object("KubernetesWatchTrigger", "watch", watch),
        watched("before"),
    ]));
    witness.wait("watch", 1);
    witness.wait("timer", 2);
    let build = namespace.get("Package", "built")["status"]["recent"].clone();
    let call = |route: &Route| Traffic::of(&route.request("GET"), 1, Duration::from_millis(100));
    let traffic: Vec<_> = routes.iter().map(|(_, route)| call(route)).collect();

    kubectl(&["apply", "-k", "config/default"]).ok();
    platform::wait_available();
    wait_rolled(&namespace);

    for traffic in traffic {
        traffic.wait_calls(10);
        traffic.stop().assert_clean();
    }
    assert_eq!(namespace.wait_routed("uploaded").get().ok(), "uploaded");
    assert_eq!(namespace.get("Package", "built")["status"]["recent"], build, "the package was built again");
    namespace.apply(watched("after"));
    witness.wait_body("watch", "\"after\"");
    assert_eq!(witness.calls("watch").len(), 2, "the watch lost its index");
    let ticks = witness.wait("timer", witness.calls("timer").len() + 2);
    let seconds: BTreeSet<_> = ticks.iter().map(|tick| tick.time().as_second()).collect();
    assert_eq!(seconds.last().unwrap() - seconds.first().unwrap() + 1, seconds.len() as i64, "a tick was lost");
}

/// The cluster has no default StorageClass while this lives.
struct NoDefaultClass;

impl NoDefaultClass {
    fn new() -> Self {
        Self::mark(false).ok();
        Self
    }

    fn mark(is_default: bool) -> Outcome {
        let mark = format!("storageclass.kubernetes.io/is-default-class={is_default}");
        kubectl(&["annotate", "--overwrite", "storageclass/standard", &mark])
    }
}

impl Drop for NoDefaultClass {
    fn drop(&mut self) {
        let _ = Self::mark(true);
    }
}

#[test]
#[ignore = "needs `e2e/released`"]
fn a_helm_release_with_no_storage_class_upgrades_and_says_what_it_lacks() {
    let (tenant, _no_class) = (Tenant::new("static-user"), NoDefaultClass::new());
    load_released_images();
    kubectl(&["apply", "-f", "config/default/namespace.yaml"]).ok();
    platform::objects().apply(claim("archives", "standard"));
    let settings = "--set=image.tag=released,storage.existingClaim=archives,operator.replicas=1,router.replicas=1";
    helm(&["install", "fissile", &path("source/config/helm/fissile"), "--wait", settings]).ok();

    kubectl(&["apply", "-k", "config/crds"]).ok();
    let upgrade =
        || helm(&["upgrade", "fissile", "config/helm/fissile", "--wait", "--reuse-values", "--set=image.tag=dev"]).ok();
    let notes = upgrade();
    assert!(notes.contains("WARNING") && notes.contains("state.storage.existingClaim"), "{notes}");
    tenant.serve_a_function();
    for line in ["check", "fn test --name built --async"] {
        tenant.wait_printed(line, "no default StorageClass");
    }

    platform::objects().apply(claim("state", "standard"));
    assert!(!upgrade().contains("WARNING"));
    tenant.wait_printed("fn test --name built --async", "Accepted (202)");
    helm(&["uninstall", "fissile"]).ok();
}

#[test]
#[ignore = "needs `e2e/released`"]
fn a_router_of_the_last_release_serves_no_route_that_asks_for_credentials() {
    let _cleanup = Tenant::new("old-router-user");
    load_released_images();
    kubectl(&["apply", "-k", "config/default"]).ok();
    platform::wait_available();
    let namespace = Namespace::new("old-router");
    namespace.environment(1);
    namespace.apply(manifest::secret("keys", json!({"web": "hush"})));
    let [open, guarded] = ["open", "guarded"].map(|name| namespace.serve(name, "def main(): return 'reached'"));
    let with_keys = |name: &str| {
        let mut route = manifest::route(name, &namespace.path(name));
        route["spec"]["auth"] = json!({"apiKeys": {"secret": "keys"}});
        route
    };
    namespace.apply(with_keys("guarded"));
    assert_eq!(guarded.request("GET").header("x-api-key", "hush").send().ok(), "reached");

    let old =
        json!({"template": {"spec": {"containers": [{"name": "router", "image": "localhost/fissile:released"}]}}});
    let _rolled_back = platform::patch("router", old);
    let of_an_old_router = || Some(guarded.get()).filter(|answer| answer.status != 401).ok_or_else(|| "401".into());
    assert_eq!(eventually("an old router to answer", of_an_old_router).json()["reason"], "specialization_failed");
    assert_eq!(open.get().ok(), "reached");
    assert!(namespace.try_apply(with_keys("open")).refused().contains("when the upgrade has finished"));
}
