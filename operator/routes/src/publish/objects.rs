//! The Ingress or HTTPRoute that a trigger asks for.

use std::collections::BTreeMap;

use fissile_crds::{HttpTrigger, RouteConfig, labels, routes::Route, sha256_hex};
use fissile_kit::Key;
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde_json::{Value, json};

const ROUTER_SERVICE: &str = "router";
const ROUTER_PORT: u16 = 80;
/// A hash of all that we wrote, which shows when something must be taken out again.
const CONTENT_HASH: &str = "fission.io/content-hash";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Provider {
    Ingress,
    Gateway,
}

impl Provider {
    pub fn kind(self) -> ApiResource {
        let (group, kind, plural) = match self {
            Self::Ingress => ("networking.k8s.io", "Ingress", "ingresses"),
            Self::Gateway => ("gateway.networking.k8s.io", "HTTPRoute", "httproutes"),
        };
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, "v1", kind), plural)
    }
}

pub(super) struct Publication {
    pub provider: Provider,
    labels: Value,
    annotations: Value,
    spec: Value,
}

impl Publication {
    pub fn of(trigger: &HttpTrigger, route: &Route) -> Option<Self> {
        let own_host = route.host.iter().filter_map(|host| host.split(':').next()).collect::<Vec<_>>();
        // No ingress controller knows our templates, so it gets all that comes before the first variable.
        let own_path = route.path.split('{').next().unwrap_or_default();
        let (provider, annotations, spec) = match (&trigger.spec.route_config, &trigger.spec.ingressconfig) {
            (Some(config), _) => {
                let given = config.hostnames.iter().map(String::as_str).collect::<Vec<_>>();
                let hosts = if given.is_empty() { own_host } else { given };
                let path = Some(config.path.as_str()).filter(|path| !path.is_empty());
                if config.provider == "gateway" {
                    (Provider::Gateway, &config.annotations, http_route(config, &hosts, path.unwrap_or("/")))
                } else {
                    (Provider::Ingress, &config.annotations, ingress(&hosts, path.unwrap_or(own_path), &config.tls))
                }
            }
            (None, _) if !trigger.spec.createingress => return None,
            (None, config) => {
                let hosts = if config.host.is_empty() { own_host } else { vec![config.host.as_str()] };
                let path = if config.path.is_empty() { own_path } else { &config.path };
                (Provider::Ingress, &config.annotations, ingress(&hosts, path, &config.tls))
            }
        };
        let reference = &trigger.spec.functionref;
        let labels = json!({
            labels::MANAGED_BY: labels::FISSILE,
            labels::TRIGGER_NAME: route.name,
            labels::TRIGGER_NAMESPACE: route.namespace,
            labels::FUNCTION_NAME: if reference.is_weighted() { "" } else { &reference.name },
        });
        let mut annotations: BTreeMap<_, _> = annotations.clone();
        annotations.insert(CONTENT_HASH.into(), short_hash(&json!([labels, annotations, spec]).to_string()));
        Some(Self { provider, labels, annotations: json!(annotations), spec })
    }

    pub fn object(&self, namespace: &str, name: &str) -> Value {
        let kind = self.provider.kind();
        let metadata =
            json!({ "namespace": namespace, "name": name, "labels": self.labels, "annotations": self.annotations });
        json!({ "apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "spec": self.spec })
    }

    /// What the API server or a controller has added makes no difference.
    pub fn is_met_by(&self, object: &DynamicObject) -> bool {
        covers(&json!(object.labels()), &self.labels)
            && covers(&json!(object.annotations()), &self.annotations)
            && covers(&object.data["spec"], &self.spec)
    }
}

/// The trigger's own name, as in Fission, and a second for when another namespace has taken that.
pub(super) fn candidate_names(trigger: &Key) -> [String; 2] {
    [trigger.name.to_string(), format!("{}-{}", trigger.name, short_hash(&trigger.namespace))]
}

pub(super) fn trigger_of(object: &DynamicObject) -> Option<Key> {
    Some(Key::new(object.labels().get(labels::TRIGGER_NAMESPACE)?, object.labels().get(labels::TRIGGER_NAME)?))
}

fn short_hash(text: &str) -> String {
    sha256_hex(text.as_bytes())[..10].to_owned()
}

fn is_any(host: &str) -> bool {
    ["", "*"].contains(&host)
}

fn ingress(hosts: &[&str], path: &str, tls_secret: &str) -> Value {
    let backend = json!({ "service": { "name": ROUTER_SERVICE, "port": { "number": ROUTER_PORT } } });
    let http = json!({ "paths": [{ "path": path, "pathType": "ImplementationSpecific", "backend": backend }] });
    let named: Vec<_> = hosts.iter().filter(|host| !is_any(host)).collect();
    let mut rules: Vec<_> = named.iter().map(|host| json!({ "host": host, "http": http })).collect();
    if hosts.is_empty() || named.len() < hosts.len() {
        rules.push(json!({ "http": http }));
    }
    let mut spec = json!({ "rules": rules });
    if !tls_secret.is_empty() {
        spec["tls"] = json!([{ "secretName": tls_secret }]);
        if !named.is_empty() {
            spec["tls"][0]["hosts"] = json!(named);
        }
    }
    spec
}

fn http_route(config: &RouteConfig, hosts: &[&str], path: &str) -> Value {
    let rule = json!({
        "matches": [{ "path": { "type": "PathPrefix", "value": path } }],
        "backendRefs": [{ "name": ROUTER_SERVICE, "port": ROUTER_PORT }],
    });
    let mut spec = json!({ "parentRefs": config.gateway.parent_refs, "rules": [rule] });
    if !hosts.is_empty() && !hosts.iter().any(|host| is_any(host)) {
        spec["hostnames"] = json!(hosts);
    }
    spec
}

fn covers(seen: &Value, wanted: &Value) -> bool {
    match (seen, wanted) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, wanted)| covers(&seen[key], wanted)),
        (Value::Array(seen), Value::Array(wanted)) => {
            seen.len() == wanted.len() && seen.iter().zip(wanted).all(|(seen, wanted)| covers(seen, wanted))
        }
        _ => seen == wanted,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn publication(mut spec: Value) -> Option<Publication> {
        spec["functionref"] = json!({ "type": "name", "name": "f" });
        spec["relativeurl"] = "/orders/{id}".into();
        let trigger =
            serde_json::from_value(json!({ "metadata": { "namespace": "shop", "name": "t" }, "spec": spec })).unwrap();
        Publication::of(&trigger, &Route::new(&trigger, Some("shop.test:8080")).unwrap())
    }

    #[test]
    fn an_ingress_takes_what_its_config_leaves_out_from_the_route() {
        assert!(publication(json!({ "ingressconfig": { "host": "*", "path": "/x" } })).is_none());

        let own = publication(json!({ "createingress": true, "ingressconfig": { "tls": "cert" } })).unwrap().spec;
        assert_eq!(own["rules"][0]["host"], "shop.test");
        assert_eq!(own["rules"][0]["http"]["paths"][0]["path"], "/orders/");
        assert_eq!(own["tls"], json!([{ "secretName": "cert", "hosts": ["shop.test"] }]));

        let given =
            publication(json!({ "createingress": true, "ingressconfig": { "host": "*", "path": "/x" } })).unwrap().spec;
        assert_eq!(given["rules"][0].get("host"), None);
        assert_eq!(given["rules"][0]["http"]["paths"][0]["path"], "/x");
    }

    #[test]
    fn an_object_is_rewritten_for_drift_and_removals_but_not_for_defaults() {
        let with = |annotations: Value| {
            let config = json!({ "provider": "gateway", "annotations": annotations, "gateway": { "parentRefs": [{ "name": "g" }] } });
            publication(json!({ "routeConfig": config })).unwrap()
        };
        let wanted = with(json!({ "a": "b" }));
        let mut stored: DynamicObject = serde_json::from_value(wanted.object("fission", "t")).unwrap();
        stored.data["spec"]["parentRefs"][0]["kind"] = "Gateway".into();
        assert!(wanted.is_met_by(&stored));
        assert_eq!(trigger_of(&stored), Some(Key::new("shop", "t")));
        assert!(!with(json!({})).is_met_by(&stored));

        stored.data["spec"]["hostnames"] = json!(["other.test"]);
        assert!(!wanted.is_met_by(&stored));
    }
}
