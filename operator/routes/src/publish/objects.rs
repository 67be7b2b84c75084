//! The Ingress or HTTPRoute that a trigger asks for.

use std::collections::BTreeMap;

use fissile_controller::Key;
use fissile_crds::{HttpTrigger, RouteConfig, Verdict, labels, routes::Route, sha256_hex};
use k8s_openapi::api::networking::v1::{
    HTTPIngressPath, HTTPIngressRuleValue, IngressBackend, IngressRule, IngressServiceBackend, IngressSpec, IngressTLS,
    ServiceBackendPort,
};
use kube::{
    ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
};
use serde_json::{Value, json};

use super::http_route::{self, Backend, Match, PathMatch, Rule};

const ROUTER_SERVICE: &str = "router";
const ROUTER_PORT: u16 = 80;
/// A hash of all that we wrote, which shows when something must be taken out again.
const CONTENT_HASH: &str = "fission.io/content-hash";

/// The older way to name an Ingress's class. The API server refuses both at once.
const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";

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
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    /// An [`IngressSpec`] or an [`http_route::Spec`]. As JSON, both can be compared with what is stored.
    spec: Value,
}

/// The paths that an Ingress or an HTTPRoute sends to the router.
#[derive(Clone, Copy, PartialEq)]
enum Paths<'a> {
    Exact(&'a str),
    Prefix(&'a str),
    /// The user's own, which may be in the controller's dialect.
    Given(&'a str),
}

impl<'a> Paths<'a> {
    /// No controller knows our templates, so it gets the segments before the first variable.
    fn of(route: &'a Route, given: &'a str) -> Self {
        let prefix = match route.path.split_once('{') {
            _ if !given.is_empty() => return Self::Given(given),
            None if !route.is_prefix => return Self::Exact(&route.path),
            None => &route.path,
            Some((before, _)) => before.rsplit_once('/').map_or("", |(segments, _)| segments),
        };
        Self::Prefix(Some(prefix.trim_end_matches('/')).filter(|prefix| !prefix.is_empty()).unwrap_or("/"))
    }
}

/// The trigger's settings for publishing, in the newer of their two forms.
fn route_config(trigger: &HttpTrigger) -> Option<RouteConfig> {
    trigger.spec.route_config.clone().or_else(|| {
        let config = trigger.spec.createingress.then(|| trigger.spec.ingressconfig.clone())?;
        Some(RouteConfig {
            hostnames: Vec::from_iter(Some(config.host).filter(|host| !host.is_empty())),
            path: config.path,
            annotations: config.annotations,
            tls: config.tls,
            ingress_class_name: config.ingress_class_name,
            ..RouteConfig::default()
        })
    })
}

impl Publication {
    /// `None` if the trigger asks for nothing.
    pub fn of(trigger: &HttpTrigger, route: &Route, default_class: &str) -> Option<Result<Self, Verdict>> {
        let config = route_config(trigger)?;
        let hosts: Vec<_> = match &config.hostnames[..] {
            [] => route.host.iter().filter_map(|host| host.split(':').next()).collect(),
            given => given.iter().map(String::as_str).collect(),
        };
        let paths = Paths::of(route, &config.path);
        if paths == Paths::Prefix("/") && (hosts.is_empty() || hosts.iter().any(|host| is_any(host))) {
            let message = "the route has no host and starts with a variable, so publishing it would publish the routes \
                           of every namespace; give it a host, or name the path to publish";
            return Some(Err(Verdict::no("PublishTooBroad", message)));
        }
        let (provider, spec) = match config.provider.as_str() {
            "gateway" => (Provider::Gateway, json!(http_route(&config, &hosts, paths))),
            _ => (Provider::Ingress, json!(ingress(&config, &hosts, paths, default_class))),
        };
        let reference = &trigger.spec.functionref;
        let labels = labels::map([
            (labels::MANAGED_BY, labels::FISSILE),
            (labels::TRIGGER_NAME, &route.name),
            (labels::TRIGGER_NAMESPACE, &route.namespace),
            (labels::FUNCTION_NAME, if reference.is_weighted() { "" } else { &reference.name }),
        ]);
        let mut annotations = config.annotations;
        annotations.insert(CONTENT_HASH.into(), short_hash(&json!([labels, annotations, spec]).to_string()));
        Some(Ok(Self { provider, labels, annotations, spec }))
    }

    pub fn object(&self, namespace: &str, name: &str) -> DynamicObject {
        let mut object = DynamicObject::new(name, &self.provider.kind()).within(namespace);
        object.metadata.labels = Some(self.labels.clone());
        object.metadata.annotations = Some(self.annotations.clone());
        object.data(json!({ "spec": self.spec }))
    }

    /// What the API server or a controller has added makes no difference.
    pub fn is_met_by(&self, object: &DynamicObject) -> bool {
        self.labels.iter().all(|(key, value)| object.labels().get(key) == Some(value))
            && self.annotations.iter().all(|(key, value)| object.annotations().get(key) == Some(value))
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

fn ingress(config: &RouteConfig, hosts: &[&str], paths: Paths, default_class: &str) -> IngressSpec {
    let (path_type, path) = match paths {
        Paths::Exact(path) => ("Exact", path),
        Paths::Prefix(path) => ("Prefix", path),
        Paths::Given(path) => ("ImplementationSpecific", path),
    };
    let port = ServiceBackendPort { number: Some(ROUTER_PORT.into()), name: None };
    let service = IngressServiceBackend { name: ROUTER_SERVICE.into(), port: Some(port) };
    let backend = IngressBackend { service: Some(service), resource: None };
    let path = HTTPIngressPath { path: Some(path.into()), path_type: path_type.into(), backend };
    let rule = |host| IngressRule { host, http: Some(HTTPIngressRuleValue { paths: vec![path.clone()] }) };

    let named: Vec<_> = hosts.iter().filter(|host| !is_any(host)).map(|host| (*host).to_owned()).collect();
    let mut rules: Vec<_> = named.iter().cloned().map(Some).map(rule).collect();
    if hosts.is_empty() || named.len() < hosts.len() {
        rules.push(rule(None));
    }
    let class = match config.ingress_class_name.as_str() {
        "" if !config.annotations.contains_key(CLASS_ANNOTATION) => default_class,
        given => given,
    };
    let tls =
        IngressTLS { secret_name: Some(config.tls.clone()), hosts: Some(named).filter(|named| !named.is_empty()) };
    IngressSpec {
        rules: Some(rules),
        ingress_class_name: (!class.is_empty()).then(|| class.into()),
        tls: (!config.tls.is_empty()).then(|| vec![tls]),
        default_backend: None,
    }
}

fn http_route(config: &RouteConfig, hosts: &[&str], paths: Paths) -> http_route::Spec {
    let path = match paths {
        Paths::Exact(path) => PathMatch::Exact(path.into()),
        Paths::Prefix(path) | Paths::Given(path) => PathMatch::PathPrefix(path.into()),
    };
    let rule =
        Rule { matches: vec![Match { path }], backend_refs: vec![Backend { name: ROUTER_SERVICE, port: ROUTER_PORT }] };
    let takes_any_host = hosts.iter().any(|host| is_any(host));
    let hostnames = if takes_any_host { Vec::new() } else { hosts.iter().map(|host| (*host).to_owned()).collect() };
    http_route::Spec { parent_refs: config.gateway.parent_refs.clone(), hostnames, rules: vec![rule] }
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
        Publication::of(&trigger, &Route::new(&trigger, Some("shop.test:8080")).unwrap(), "edge").map(Result::unwrap)
    }

    #[test]
    fn what_is_published_is_the_triggers_own_path_and_never_everybodys() {
        let published = |mut spec: Value| {
            spec["routeConfig"] = json!({ "provider": "gateway" });
            let trigger = serde_json::from_value(json!({ "metadata": {}, "spec": spec })).unwrap();
            let publication = Publication::of(&trigger, &Route::new(&trigger, None).unwrap(), "").unwrap();
            publication.map(|mut it| it.spec["rules"][0]["matches"][0]["path"].take()).map_err(|why| why.reason)
        };
        let path = |kind: &str, value: &str| Ok(json!({ "type": kind, "value": value }));
        assert_eq!(published(json!({ "relativeurl": "/a/b/" })), path("Exact", "/a/b/"));
        assert_eq!(published(json!({ "prefix": "/a/b/" })), path("PathPrefix", "/a/b"));
        assert_eq!(published(json!({ "relativeurl": "/a/v{n}/c" })), path("PathPrefix", "/a"));
        assert_eq!(published(json!({ "relativeurl": "/{x}", "host": "h.test" })), path("PathPrefix", "/"));
        assert_eq!(published(json!({ "relativeurl": "/{x}" })), Err("PublishTooBroad"));
    }

    #[test]
    fn an_ingress_takes_what_its_config_leaves_out_from_the_route() {
        assert!(publication(json!({ "ingressconfig": { "host": "*", "path": "/x" } })).is_none());

        let own = publication(json!({ "createingress": true, "ingressconfig": { "tls": "cert" } })).unwrap().spec;
        assert_eq!(own["rules"][0]["host"], "shop.test");
        assert_eq!(own["rules"][0]["http"]["paths"][0]["path"], "/orders");
        assert_eq!([&own["rules"][0]["http"]["paths"][0]["pathType"], &own["ingressClassName"]], ["Prefix", "edge"]);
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
        let mut stored: DynamicObject = wanted.object("fission", "t");
        stored.data["spec"]["parentRefs"][0]["kind"] = "Gateway".into();
        assert!(wanted.is_met_by(&stored));
        assert_eq!(trigger_of(&stored), Some(Key::new("shop", "t")));
        assert!(!with(json!({})).is_met_by(&stored));

        stored.data["spec"]["hostnames"] = json!(["other.test"]);
        assert!(!wanted.is_met_by(&stored));
    }
}
