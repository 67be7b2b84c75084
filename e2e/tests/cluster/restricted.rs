//! Downloads, builds and pools under the `restricted` Pod Security level, which the platform's namespace enforces too.

use fissile_e2e::{Namespace, Value, json, kubectl, manifest, platform, serve_files};

const REPORT: &str = "
import os
def main():
    namespace = open('/etc/podinfo/namespace').read().strip()
    return {'user': os.getuid(), 'secret': open(f'/secrets/{namespace}/keys/token').read(), 'data': open('data').read()}
";

/// Downloads and builds a function with a Secret, and gives the user that it runs as.
fn user_of_built_function(environment_spec: Value) -> u64 {
    let namespace = Namespace::new("restricted");
    kubectl(&["label", "namespace", &namespace.name, "pod-security.kubernetes.io/enforce=restricted"]).ok();
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("source.zip"), manifest::zip(&[("main.py", REPORT), ("data", "bundled")]))
        .unwrap();
    let server = serve_files(folder.path());

    let mut environment = manifest::environment(1);
    manifest::merge(&mut environment["spec"], environment_spec);
    let source = json!({"type": "url", "url": format!("http://{}/source.zip", server.address())});
    let mut function = manifest::function("report");
    function["spec"]["secrets"] = json!([{"name": "keys"}]);
    namespace.apply(json!([
        environment,
        manifest::secret("keys", json!({"token": "hidden"})),
        manifest::object("Package", "report", json!({"environment": {"name": "python"}, "source": source})),
        function,
        manifest::route("report", &namespace.path("report")),
    ]));
    namespace.wait_ready("function", "report");

    let report = namespace.wait_routed("report").get().json();
    assert_eq!((&report["secret"], &report["data"]), (&json!("hidden"), &json!("bundled")), "{report}");
    report["user"].as_u64().unwrap()
}

#[test]
fn everything_runs_with_default_values() {
    let labels = &platform::objects().get("namespace", platform::NAMESPACE)["metadata"]["labels"];
    assert_eq!(labels["pod-security.kubernetes.io/enforce"], "restricted");
    assert_ne!(user_of_built_function(json!({})), 0);
}

#[test]
fn everything_runs_under_arbitrary_users_and_a_read_only_root() {
    let part = |container: &str, user: u64| {
        json!({
            "podspec": {"containers": [{"name": container}], "securityContext": {"runAsUser": user, "runAsGroup": 0}},
            "container": {"securityContext": {"readOnlyRootFilesystem": true}},
        })
    };
    let spec = json!({"runtime": part("python", 1_000_123_456), "builder": part("builder", 1_000_654_321)});
    assert_eq!(user_of_built_function(spec), 1_000_123_456);
}
