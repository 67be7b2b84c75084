//! A stand-in for Fission: CRDs that take any spec, a Helm release of its shape, and what it makes at run time.

use fissile_e2e::{Namespace, Value, cluster, json, kubectl, manifest, platform};

use crate::helm::helm;
use crate::tenant::Tenant;

pub const KINDS: [&str; 8] = [
    "Environment",
    "Package",
    "Function",
    "HTTPTrigger",
    "TimeTrigger",
    "KubernetesWatchTrigger",
    "MessageQueueTrigger",
    "CanaryConfig",
];

/// Erases it, and any Fissile, when dropped.
pub struct Fission {
    archives: Value,
    _cleanup: Tenant,
}

impl Fission {
    /// So far it has only its CRDs.
    pub fn new(name: &str) -> Self {
        let fission = Self { archives: json!({}), _cleanup: Tenant::new(name) };
        kubectl(&["create", "namespace", platform::NAMESPACE]).ok();
        platform::objects().apply(json!(KINDS.map(definition)));
        kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).ok();
        fission
    }

    /// Keeps an archive in its storage, and gives the Package's field for it.
    pub fn upload(&mut self, id: &str, code: &str) -> Value {
        let zip = manifest::zip(&[("main.py", code)]);
        self.archives[id] = json!(manifest::base64(&zip));
        let url = format!("http://storagesvc.fission/v1/archive?id=%2Ffission%2Ffission-functions%2F{id}");
        json!({"type": "url", "url": url, "checksum": {"type": "sha256", "sum": manifest::sha256(&zip)}})
    }

    pub fn install(&self, settings: &str) {
        let archives = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "archives"}, "binaryData": self.archives});
        platform::objects().apply(archives);
        helm(&["install", "fission", "e2e/tests/install/takeover/chart", "--set", settings]).ok();
        platform::objects().kubectl(&["rollout", "status", "deployment", "--timeout=5m"]).ok();
    }
}

impl Drop for Fission {
    fn drop(&mut self) {
        let _ = kubectl(&["delete", "validatingwebhookconfiguration", "fission-validating-webhooks"]);
        // After a failure, a finalizer would keep the CRD for ever.
        let functions = kubectl(&["get", "functions", "-A", "-o", "json"]).stdout;
        for function in serde_json::from_str::<Value>(&functions).iter().flat_map(|it| it["items"].as_array()).flatten()
        {
            let [namespace, name] = ["namespace", "name"].map(|key| function["metadata"][key].as_str().unwrap());
            let patch = r#"--patch={"metadata": {"finalizers": null}}"#;
            let _ = kubectl(&["patch", "function", name, "-n", namespace, "--type=merge", patch]);
        }
    }
}

fn definition(kind: &str) -> Value {
    let (plural, any) =
        (kind.to_lowercase() + "s", json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true}));
    let status = json!({"type": "object", "properties": {"buildstatus": {"type": "string"}}});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": any, "status": status}}});
    // As up to Fission 1.24, a Package's status is written with the rest of it.
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema});
    let names = json!({"kind": kind, "plural": plural});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.fission.io")},
        "spec": {"group": "fission.io", "scope": "Namespaced", "names": names, "versions": [version]},
    })
}

fn idle_pod(labels: &Value) -> Value {
    json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "idle", "image": cluster::BUSYBOX_IMAGE}]}})
}

/// The pod `loaded-NAME`, as Fission leaves it once it has loaded a function: with no owner.
pub fn load(namespace: &Namespace, function: &str) {
    let uid = &namespace.get("Function", function)["metadata"]["uid"];
    let mut pod =
        idle_pod(&json!({"executorType": "poolmgr", "managed": "false", "functionUid": uid, "made": "fission"}));
    let name = format!("loaded-{function}");
    manifest::merge(&mut pod, json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}}));
    namespace.apply(pod);
    namespace.wait_ready("pod", &name);
}

/// The Deployments `pool`, of the Environment `python`, and `connector`, of a queue trigger.
pub fn deploy(namespace: &Namespace, trigger: &str) {
    let deployment = |name: &str, labels: Value, owner: Value| {
        let owner = json!({
            "apiVersion": "fission.io/v1",
            "kind": owner["kind"],
            "name": owner["metadata"]["name"],
            "uid": owner["metadata"]["uid"],
        });
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name, "labels": labels, "ownerReferences": [owner]},
            "spec": {"selector": {"matchLabels": labels}, "template": idle_pod(&labels)},
        })
    };
    let environment = namespace.get("Environment", "python");
    let uid = &environment["metadata"]["uid"];
    let pool = json!({"executorType": "poolmgr", "managed": "true", "environmentUid": uid, "made": "fission"});
    namespace.apply(json!([
        deployment("pool", pool, environment.clone()),
        deployment(
            "connector",
            json!({"app": trigger, "made": "fission"}),
            namespace.get("MessageQueueTrigger", trigger)
        ),
    ]));
}
