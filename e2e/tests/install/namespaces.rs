//! An install that serves only some namespaces, while they come and go.

use fissile_e2e::{Objects, Traffic, Value, eventually, json, kubectl, manifest, platform};

use crate::helm::helm;
use crate::tenant::Tenant;

const KIND: &str = "FissionTenant";

fn platform_pods() -> Vec<Value> {
    platform::restarts(&platform::objects().list("pods", ""))
}

fn upgrade(namespaces: &str) {
    let value = format!("namespaces={{{namespaces}}}");
    helm(&["upgrade", "fissile", "config/helm/fissile", "--reuse-values", "--wait", "--set", &value]).ok();
}

/// The release lists `tenant`, whose function is served, and `late`, which does not exist.
pub fn others_are_added_and_removed_with_no_restart() {
    let (pods, traffic) = (platform_pods(), Traffic::start(&Tenant::route(), 1));
    let late = Objects::of("late");
    late.apply(manifest::object(KIND, "early", json!({"namespace": "late"})));
    late.wait_reason(KIND, "early", "NamespaceNotFound");
    kubectl(&["create", "namespace", "late"]).ok();
    late.wait_reason(KIND, "early", "RightsMissing");
    let fissile = |line: &str| crate::tenant::fissile("late", line);
    assert!(fissile("tenant status").ok().contains("fissile tenant enable -n late"));
    assert!(fissile("tenant enable").ok().contains("updated"));
    upgrade("tenant,late");
    late.delete(KIND, "early");
    assert!(fissile("tenant disable").refused().contains("chart"));

    let mut function = manifest::function("kept");
    function["spec"]["state"] = json!({});
    let package = manifest::package("kept", "def main(): return 'late'");
    late.apply(json!([manifest::environment(1), package, function, manifest::route("kept", "/late")]));
    let route = platform::route("/late");
    route.wait_answer("late");
    eventually("a key", || match fissile("fn state set --name kept --key k --value kept") {
        outcome if outcome.succeeded() => Ok(()),
        outcome => Err(outcome.stderr),
    });

    upgrade("tenant");
    route.wait_gone();
    assert!(fissile("tenant enable").ok().contains("enabled"));
    route.wait_answer("late");
    let listed = fissile("tenant list").ok().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        listed.ends_with("chart.tenant tenant tenant True chart Onboarded late late late True manual Onboarded"),
        "{listed}"
    );

    assert!(fissile("tenant disable").refused().contains("--force"));
    fissile("tenant disable --force").ok();
    route.wait_gone();
    late.wait_pods("environmentName=python", 0);
    assert!(late.list("rolebindings", "").is_empty());

    fissile("tenant enable").ok();
    route.wait_answer("late");
    eventually("the key that was stored before", || match fissile("fn state get --name kept --key k") {
        outcome if outcome.stdout.contains("kept") => Ok(()),
        outcome => Err(outcome.stdout + &outcome.stderr),
    });
    traffic.stop().assert_clean();
    assert_eq!(platform_pods(), pods);

    // The next start of the platform finds one namespace that is forbidden, and one that is absent.
    kubectl(&["delete", "rolebindings", "--all", "-n", "late"]).ok();
    late.apply(manifest::object(KIND, "absent", json!({"namespace": "absent"})));
}

/// After that start.
pub fn others_say_why_they_are_not_served() {
    let late = Objects::of("late");
    late.wait_reason(KIND, "late", "RightsMissing");
    late.wait_reason(KIND, "absent", "NamespaceNotFound");
    kubectl(&["delete", "namespace", "late", "--wait=false"]).ok();
}
