//! The bundle under the real Operator Lifecycle Manager, without a catalog: the test does an InstallPlan's work.

use std::process::Command;

use fissile_e2e::{Server, Value, cluster, eventually, json, kubectl, platform, run};

use crate::tenant::{Tenant, claim};

const BUNDLE: &str = "config/olm/manifests";
const CRDS: &str = "config/helm/fissile/crds";

/// Creates the accounts and roles that the ClusterServiceVersion asks for.
fn grant_rights(csv: &Value) {
    let mut objects = Vec::new();
    for (list, role) in [("permissions", "Role"), ("clusterPermissions", "ClusterRole")] {
        for grant in csv["spec"]["install"]["spec"][list].as_array().unwrap() {
            let (api, account) = ("rbac.authorization.k8s.io/v1", &grant["serviceAccountName"]);
            let metadata = json!({"name": account});
            objects.extend([
                json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
                json!({"apiVersion": api, "kind": role, "metadata": metadata, "rules": grant["rules"]}),
                json!({
                    "apiVersion": api, "kind": format!("{role}Binding"), "metadata": metadata,
                    "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role, "name": account},
                    "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": platform::NAMESPACE}],
                }),
            ]);
        }
    }
    platform::objects().apply(json!(objects));
}

fn install() -> String {
    let fission = platform::objects();
    let csv_file = format!("{BUNDLE}/fissile.clusterserviceversion.yaml");
    let csv = fission.kubectl(&["create", "--dry-run=client", "-o=json", "-f", &csv_file]).ok();
    let csv: Value = serde_json::from_str(&csv).unwrap();
    let name = csv["metadata"]["name"].as_str().unwrap();
    grant_rights(&csv);
    fission.kubectl(&["apply", "--server-side", "--force-conflicts", "-f", CRDS, "-f", BUNDLE]).ok();
    fission.wait_for("csv", name, "Succeeded", |csv| csv["status"]["phase"] == "Succeeded");
    name.to_owned()
}

#[test]
#[ignore = "needs `e2e/tools olm`"]
fn the_bundle_succeeds_with_storage_and_deleting_it_loses_nothing() {
    let tenant = Tenant::new("olm-user");
    let crds = cluster::tools().join("olm-crds");
    kubectl(&["apply", "--server-side", "-f", crds.to_str().unwrap(), "-f", "config/default/namespace.yaml"]).ok();
    kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).ok();
    let _olm = Server::spawn(&mut Command::new("olm"));
    let group = json!({"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup", "metadata": {"name": "all"}});
    platform::objects().apply(group);

    // As on a cluster with no StorageClass, the pod of `state` cannot start.
    platform::objects().apply(claim("state", "absent"));
    let name = install();
    tenant.wait_printed("check", "its claim 'state' has no volume");
    platform::objects().delete("pvc", "state");
    platform::objects().kubectl(&["delete", "pods", "--selector=app.kubernetes.io/component=operator"]).ok();
    tenant.use_the_platform();

    platform::objects().kubectl(&["delete", "csv", &name, "--timeout=2m"]).ok();
    tenant.outlive_the_platform();
    eventually("the webhooks to go", || match tenant.objects.list("validatingwebhookconfigurations", "").len() {
        0 => Ok(()),
        left => Err(format!("{left} configurations")),
    });
    install();
    tenant.resume();
    // While OLM still runs: it holds a finalizer on this.
    platform::objects().kubectl(&["delete", "csv", &name, "--timeout=2m"]).ok();
}

#[test]
#[ignore = "needs `e2e/tools olm`"]
fn the_bundle_passes_the_operator_framework_s_validation() {
    // The validator skips a folder whose name starts with a dot, as the default one does.
    let manifests = tempfile::TempDir::with_prefix("bundle").unwrap();
    // As the bundle's Containerfile does.
    let copy = format!("cp {BUNDLE}/* {CRDS}/*.yaml \"$0\"");
    run(Command::new("sh").args(["-c", &copy]).arg(manifests.path()).current_dir(cluster::repository())).ok();
    let outcome = run(Command::new("operator-verify").arg("manifests").arg(manifests.path()));
    // It reports errors only in its log.
    assert!(outcome.succeeded() && !outcome.stderr.contains("level=error"), "{}", outcome.stderr);
}
