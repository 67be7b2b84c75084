//! The installed platform: its pods, its Services and its metrics.

use std::time::{SystemTime, UNIX_EPOCH};

use aws_lc_rs::{hkdf, hmac};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::{Objects, Request, Route, condition, eventually, manifest};

pub const NAMESPACE: &str = "fission";
pub const COMPONENTS: [&str; 4] = ["operator", "router", "state", "store"];

pub fn objects() -> Objects {
    Objects::of(NAMESPACE)
}

/// The pods of one of [`COMPONENTS`] that are not being deleted. Their one container bears the component's name.
pub fn pods(component: &str) -> Vec<Value> {
    objects().pods(&format!("app.kubernetes.io/name=fissile,app.kubernetes.io/component={component}"))
}

/// Each pod's UID, with how often its container has been restarted.
pub fn restarts(pods: &[Value]) -> Vec<Value> {
    let entry = |pod: &Value| json!([pod["metadata"]["uid"], pod["status"]["containerStatuses"][0]["restartCount"]]);
    pods.iter().map(entry).collect()
}

/// The addresses of a component's ready pods.
pub fn addresses(component: &str) -> Vec<String> {
    let ready = pods(component).into_iter().filter(|pod| condition(pod, "Ready")["status"] == "True");
    ready.filter_map(|pod| pod["status"]["podIP"].as_str().map(str::to_owned)).collect()
}

/// The operator pod that holds the Lease.
pub fn leader() -> Value {
    eventually("a leader", || {
        let lease = objects().get("lease", "fissile-operator");
        let holder = lease["spec"]["holderIdentity"].as_str().unwrap_or_default();
        let is_holder = |pod: &Value| holder.starts_with(pod["metadata"]["name"].as_str().unwrap());
        pods("operator").into_iter().find(is_holder).ok_or_else(|| lease["spec"].to_string())
    })
}

/// Waits until every Deployment has exactly its replicas, all current and ready.
pub fn wait_available() {
    for component in COMPONENTS {
        objects().wait_for("deployment", component, "all replicas", |deployment| {
            let (status, wanted) = (&deployment["status"], &deployment["spec"]["replicas"]);
            status["observedGeneration"] == deployment["metadata"]["generation"]
                && ["replicas", "updatedReplicas", "availableReplicas"]
                    .iter()
                    .all(|count| *wanted == status[count].as_u64().unwrap_or(0))
        });
    }
}

/// A Service's cluster address.
pub fn service(name: &str) -> String {
    objects().get("service", name)["spec"]["clusterIP"].as_str().unwrap().to_owned()
}

/// A path behind the Service `router`. It keeps working while the API server is away.
pub fn route(path: &str) -> Route {
    Route { url: format!("http://{}{path}", service("router")) }
}

/// A request to the Service `router-internal`, signed when it is sent.
pub fn internal(method: &str, path: &str) -> Request {
    let secret = objects().get("secret", "fission-internal-auth");
    let secret = BASE64_STANDARD.decode(secret["data"]["secret"].as_str().unwrap()).unwrap();
    let seed = hkdf::Salt::new(hkdf::HKDF_SHA256, &[]).extract(&secret);
    let key = seed.expand(&[b"fission-internal-v1:router-internal"], hmac::HMAC_SHA256).unwrap().into();
    Request::new(method, format!("http://{}:8889{path}", service("router-internal"))).signed_with(key)
}

/// Fission's signature, written apart from the platform's own code so that each checks the other.
pub(crate) fn signature_headers(
    key: &hmac::Key,
    method: &str,
    target: &str,
    body: &[u8],
) -> [(&'static str, String); 2] {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let message = format!("{method}\n{target}\n{}\n{}", manifest::sha256(body), now - now % 60);
    let signature = hex::encode(hmac::sign(key, message.as_bytes()));
    [("x-fission-auth-timestamp", now.to_string()), ("x-fission-auth-signature", signature)]
}

/// The sum over a component's pods of the series called `name` whose labels hold each of `labels` (`code="200"`).
pub fn metric(component: &str, name: &str, labels: &[&str]) -> f64 {
    let pages =
        addresses(component).into_iter().map(|pod| Request::get(format!("http://{pod}:8080/metrics")).send().ok());
    let value = |line: &str| {
        let (series, value) = line.rsplit_once(' ')?;
        let wanted = series.split('{').next() == Some(name) && labels.iter().all(|label| series.contains(label));
        wanted.then(|| value.parse::<f64>().unwrap())
    };
    pages.map(|page| page.lines().filter_map(value).sum::<f64>()).sum()
}

/// A component's Deployment has a changed spec until this is dropped.
#[must_use]
pub struct Patched {
    component: &'static str,
    original: Value,
}

/// `spec` is a strategic merge patch.
pub fn patch(component: &'static str, spec: Value) -> Patched {
    let patched = Patched { component, original: objects().get("deployment", component)["spec"].clone() };
    objects().kubectl(&["patch", "deployment", component, "--patch", &json!({"spec": spec}).to_string()]).ok();
    wait_available();
    patched
}

impl Drop for Patched {
    fn drop(&mut self) {
        let undo = json!([{"op": "replace", "path": "/spec", "value": self.original}]).to_string();
        let undone = objects().kubectl(&["patch", "deployment", self.component, "--type=json", "--patch", &undo]);
        assert!(std::thread::panicking() || undone.succeeded(), "{}", undone.stderr);
    }
}
