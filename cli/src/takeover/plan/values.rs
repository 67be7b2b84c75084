//! Maps the values of Fission's chart to those of ours. Findings name values and never show them, as some are secret.

use std::collections::{BTreeMap, BTreeSet};

use fissile_crds::labels;
use fissile_wire::ports;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{Secret, Service};
use serde_json::{Value, json};

use super::Impact::{self, Differs, Lost, Same};
use super::{Finding, Settings};
use crate::json::Fields;
use crate::takeover::api;
use crate::takeover::fission::Scope;
use crate::takeover::objects::is_empty;

const COMPONENTS: [&str; 4] = ["operator", "router", "store", "state"];
/// Values that only have another name.
const RENAMED: [(&str, &str); 7] = [
    ("router.resources", "router.resources"),
    ("router.svcAnnotations", "router.service.annotations"),
    ("fetcher.allowInsecureRegistries", "operator.env.FISSILE_INSECURE_REGISTRIES"),
    ("podMonitor.enabled", "monitoring.podMonitor"),
    ("serviceMonitor.enabled", "monitoring.podMonitor"),
    ("serviceMonitor.additionalServiceMonitorLabels", "monitoring.labels"),
    ("grafana.dashboards.enable", "monitoring.dashboards"),
];
/// The folder of a bucket that the store uses.
const S3_PREFIX: &str = "fissile/";

/// What is known of Fission's settings.
#[derive(Default)]
pub struct Found {
    pub values: Value,
    /// The paths of the values that the user has changed.
    pub changed: Vec<String>,
    pub router: Service,
    pub internal: Option<Service>,
    /// The router's user, password and signing key.
    pub login: Option<Secret>,
    /// The namespaces of the FissionTenants.
    pub tenants: Vec<String>,
}

/// The paths of all in `given` that differs from `defaults`.
pub fn changed(given: &Value, defaults: &Value, path: &str) -> Vec<String> {
    match given {
        Value::Object(fields) => {
            let inner = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            fields.iter().flat_map(|(key, given)| changed(given, &defaults[key], &inner(key))).collect()
        }
        _ if given == defaults || path.is_empty() => Vec::new(),
        _ => vec![path.to_owned()],
    }
}

pub fn map(found: &Found, namespace: &str) -> Settings {
    let settings = Settings {
        values: json!({"besideFission": true}),
        secrets: Vec::new(),
        scope: Scope::default(),
        release: None,
        findings: Vec::new(),
    };
    let mut mapper = Mapper { found, namespace, settings, covered: Vec::new() };
    mapper.namespaces();
    mapper.router();
    mapper.login();
    mapper.storage();
    mapper.pods();
    mapper.tracing();
    mapper.kafka();
    for (theirs, ours) in RENAMED {
        mapper.carry(theirs, ours);
    }

    let Mapper { mut settings, covered, .. } = mapper;
    let is_covered = |path: &&String| covered.iter().any(|it| format!("{path}.").starts_with(&format!("{it}.")));
    for path in found.changed.iter().filter(|path| !is_covered(path)) {
        let mut finding = Finding::new(path);
        finding.note(Differs, "it has no counterpart, and is dropped");
        settings.findings.push(finding);
    }
    settings
}

struct Mapper<'a> {
    found: &'a Found,
    namespace: &'a str,
    settings: Settings,
    /// The paths of Fission's values that have been dealt with, each with all below it.
    covered: Vec<String>,
}

impl<'a> Mapper<'a> {
    /// One of Fission's values, unless it is empty.
    fn take(&mut self, path: &str) -> Option<&'a Value> {
        self.covered.push(path.to_owned());
        Some(self.found.values.at(path)).filter(|value| !is_empty(value))
    }

    fn text(&mut self, path: &str) -> Option<&'a str> {
        self.take(path)?.as_str()
    }

    fn report(&mut self, theirs: &str, impact: Impact, note: impl ToString) {
        let findings = &mut self.settings.findings;
        if findings.last().is_none_or(|last| last.subject != theirs) {
            findings.push(Finding::new(theirs));
        }
        findings.last_mut().into_iter().for_each(|finding| finding.note(impact, note.to_string()));
    }

    fn set(&mut self, theirs: &str, ours: &str, value: impl Into<Value>) {
        self.settings.values.set(ours, value);
        self.report(theirs, Same, ours);
    }

    fn carry(&mut self, theirs: &str, ours: &str) {
        if let Some(value) = self.take(theirs) {
            self.set(theirs, ours, value.clone());
        }
    }

    /// Gives its name.
    fn secret(&mut self, name: &'static str, data: BTreeMap<String, ByteString>) -> &'static str {
        let mut metadata = api::named(self.namespace, name);
        metadata.labels = Some(labels::map([(labels::MANAGED_BY, labels::FISSILE)]));
        self.settings.secrets.push(Secret { metadata, data: Some(data), ..Secret::default() });
        name
    }

    fn namespaces(&mut self) {
        let listed = self.take("additionalFissionNamespaces").and_then(Value::as_array).into_iter().flatten();
        let mut served: BTreeSet<_> = listed.filter_map(Value::as_str).map(|name| name.trim().to_owned()).collect();
        served.insert(self.text("defaultNamespace").unwrap_or("default").to_owned());
        match self.text("tenancy.mode") {
            Some("cluster") => {
                served.clear();
                self.report("tenancy.mode", Differs, "all namespaces are served, even with fission.io/enabled=false");
            }
            Some("dynamic") => {
                served.extend(self.found.tenants.iter().cloned());
                let note =
                    "the tenants' namespaces are listed in namespaces; add later ones with `fissile tenant enable`";
                self.report("tenancy.mode", Differs, note);
            }
            _ => {}
        }
        served.remove("");
        if !served.is_empty() {
            let names = Vec::from_iter(served.clone());
            self.report(
                "defaultNamespace, additionalFissionNamespaces",
                Same,
                format!("namespaces: {}", names.join(", ")),
            );
            self.settings.values.set("namespaces", names);
        }
        self.settings.scope = Scope(served);
        for path in ["functionNamespace", "builderNamespace"] {
            if self.take(path).is_some() {
                self.report(path, Differs, "pods run in the namespace of their Function or Package");
            }
        }
    }

    fn router(&mut self) {
        let spec = self.found.router.spec.clone().unwrap_or_default();
        let port = spec.ports.iter().flatten().find(|port| port.port == 80).cloned().unwrap_or_default();
        self.covered.extend(["routerServiceType", "routerPort", "router.internalPort"].map(String::from));
        if let Some(kind) = spec.type_ {
            self.set("routerServiceType", "router.service.type", kind.as_str());
            if let Some(number) = port.node_port.filter(|_| kind == "NodePort") {
                self.set("routerPort", "router.service.nodePort", number);
            }
        }
        // A node's proxy knows a port by its name, and would refuse calls while that changes.
        if port.name.as_deref() != Some("http") {
            self.settings.values.set("router.service.portName", port.name.unwrap_or_default());
        }
        if let Some(replicas) = self.take("router.replicas").and_then(Value::as_u64).filter(|replicas| *replicas > 2) {
            self.set("router.replicas", "router.replicas", replicas);
        }
        let note = "X-Forwarded-* headers reach functions only from the proxies in router.trustedProxies";
        self.report("Service router", Differs, note);

        match &self.found.internal {
            None => self.report(
                "Service router",
                Differs,
                "/fission-function/ moves to router-internal, and needs a signature",
            ),
            Some(service) => {
                let mut offered = service.spec.iter().flat_map(|spec| spec.ports.iter().flatten());
                if !offered.any(|offered| offered.port == i32::from(ports::ROUTER_INTERNAL)) {
                    self.report("router.internalPort", Lost, format!("it must be {}", ports::ROUTER_INTERNAL));
                }
                self.take("internalAuth");
                if self.found.values.at("internalAuth.enabled") == false {
                    self.set("internalAuth.enabled", "router.env.FISSILE_INTERNAL_AUTH", "false");
                }
            }
        }
        if self.take("gatewayAPI.defaultParentRef").is_some() {
            self.report("gatewayAPI.defaultParentRef", Lost, "give each trigger spec.routeConfig.gateway.parentRefs");
        }
    }

    fn login(&mut self) {
        self.take("authentication");
        if self.take("authentication.enabled").is_none() {
            return;
        }
        let theirs = self.found.login.as_ref().and_then(|secret| secret.data.clone()).unwrap_or_default();
        let keys = [("username", "AUTH_USERNAME"), ("password", "AUTH_PASSWORD"), ("jwtSigningKey", "JWT_SIGNING_KEY")];
        let data: BTreeMap<_, _> =
            keys.iter().filter_map(|(key, ours)| Some((ours.to_string(), theirs.get(*key)?.clone()))).collect();
        // Even so the router is given the Secret. Without its values it must not start, or it would be open to all.
        let name = if data.len() == keys.len() {
            self.secret("fissile-router-login", data)
        } else {
            self.report("authentication", Lost, "the Secret router lacks username, password or jwtSigningKey");
            "fissile-router-login"
        };
        self.set("authentication", "router.envFrom", json!([{"secretRef": {"name": name}}]));
        if let Some(seconds) = self.take("authentication.jwtExpiryTime") {
            let lifetime = format!("{}s", seconds.to_string().trim_matches('"'));
            self.set("authentication.jwtExpiryTime", "router.env.FISSILE_TOKEN_LIFETIME", lifetime);
        }
        for (path, fixed) in [("authentication.authUriPath", "/auth/login"), ("authentication.jwtIssuer", "fission")] {
            if self.text(path).is_some_and(|given| given != fixed) {
                self.report(path, Lost, format!("it is always {fixed}"));
            }
        }
    }

    fn storage(&mut self) {
        self.take("persistence");
        let is_s3 = self.text("persistence.storageType") == Some("s3");
        let folder = self.text("persistence.s3.subDir").unwrap_or_default();
        if is_s3 && !S3_PREFIX.starts_with(folder) {
            return self.bucket();
        }
        if is_s3 {
            let note = "Fission would prune Fissile's archives from the bucket, so they go to a volume; \
                        or set storage.s3 to another bucket";
            self.report("persistence.s3", Differs, note);
        }
        if self.found.values.at("persistence.enabled") == false {
            self.report("persistence.enabled", Differs, "the store needs a volume, or else storage.s3");
        }
        self.carry("persistence.size", "storage.size");
        if let Some(class) = self.text("persistence.storageClass").filter(|class| *class != "-") {
            self.set("persistence.storageClass", "storage.storageClassName", class);
        }
    }

    fn bucket(&mut self) {
        self.carry("persistence.s3.bucketName", "storage.s3.bucket");
        self.carry("persistence.s3.region", "storage.s3.region");
        if let Some(endpoint) = self.text("persistence.s3.endPoint") {
            let scheme = if endpoint.contains("://") { "" } else { "http://" };
            self.set("persistence.s3.endPoint", "storage.s3.endpoint", format!("{scheme}{endpoint}"));
        }
        match (self.text("persistence.s3.accessKeyId"), self.text("persistence.s3.secretAccessKey")) {
            (Some(id), Some(key)) => {
                let name = self.secret("fissile-s3", data([("AWS_ACCESS_KEY_ID", id), ("AWS_SECRET_ACCESS_KEY", key)]));
                self.set("persistence.s3.accessKeyId, secretAccessKey", "storage.s3.credentialsSecret", name);
            }
            _ => {
                self.report("persistence.s3", Differs, "give the store its role with store.serviceAccount.annotations")
            }
        }
    }

    fn pods(&mut self) {
        self.take("runtimePodSpec");
        if self.take("runtimePodSpec.enabled").is_some() {
            self.carry("runtimePodSpec.podSpec", "functionPods.spec");
        }
        self.take("builderPodSpec");
        if self.take("builderPodSpec.enabled").is_some() {
            let note = "builds get functionPods.spec too; put anything else in an Environment's builder.podspec";
            self.report("builderPodSpec", Differs, note);
        }
        for (short, resource) in [("cpu", "cpu"), ("mem", "memory")] {
            for bound in ["requests", "limits"] {
                let theirs = format!("fetcher.resource.{short}.{bound}");
                if self.found.changed.contains(&theirs) {
                    self.carry(&theirs, &format!("functionPods.agentResources.{bound}.{resource}"));
                }
            }
        }

        if let Some(secrets) = self.take("imagePullSecrets").and_then(Value::as_array) {
            self.set(
                "imagePullSecrets",
                "image.pullSecrets",
                secrets.iter().map(|it| it.text("name")).collect::<Value>(),
            );
        }
        let placement =
            ["nodeSelector", "tolerations", "affinity"].map(|it| (format!("extraCoreComponentPodConfig.{it}"), it));
        for (theirs, field) in placement.into_iter().chain([("priorityClassName".into(), "priorityClassName")]) {
            if let Some(value) = self.take(&theirs) {
                COMPONENTS.iter().for_each(|it| self.settings.values.set(&format!("{it}.{field}"), value.clone()));
                self.report(&theirs, Same, format!("{field} of {}", COMPONENTS.join(", ")));
            }
        }
    }

    fn tracing(&mut self) {
        let path = |name: &str| format!("openTelemetry.{name}");
        let is_on = self.take(&path("otlpCollectorEndpoint")).is_some();
        for name in ["otlpCollectorEndpoint", "otlpInsecure", "tracesSampler", "tracesSamplingRate", "propagators"] {
            self.take(&path(name));
            let value = self.found.values.at(&path(name));
            if is_on && !value.is_null() && value != "" {
                self.set(&path(name), &path(name), value.clone());
            }
        }
        if let Some(headers) = self.text(&path("otlpHeaders")).filter(|_| is_on) {
            let name = self.secret("fissile-otlp-headers", data([("headers", headers)]));
            self.set(&path("otlpHeaders"), &path("otlpHeadersSecret"), name);
        }
    }

    fn kafka(&mut self) {
        self.take("kafka");
        if self.take("kafka.enabled").is_some() {
            self.carry("kafka.brokers", "operator.env.FISSILE_KAFKA_BROKERS");
            if self.take("kafka.authentication.tls.enabled").is_some() {
                let note = "each Kafka trigger must bring ca, cert and key in a Secret of its own";
                self.report("kafka.authentication.tls", Lost, note);
            }
        }
    }
}

fn data<const N: usize>(pairs: [(&str, &str); N]) -> BTreeMap<String, ByteString> {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value.into()))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mapped(given: Value) -> Settings {
        let service =
            |port: Value| serde_json::from_value(json!({"spec": {"type": "NodePort", "ports": [port]}})).unwrap();
        let login = data([("username", "admin"), ("password", "hush-1"), ("jwtSigningKey", "hush-2")]);
        let found = Found {
            changed: changed(&given, &json!({"debugEnv": false}), ""),
            values: given,
            router: service(json!({"port": 80, "name": "http", "nodePort": 31314})),
            internal: Some(service(json!({"port": 8889}))),
            login: Some(Secret { data: Some(login), ..Secret::default() }),
            tenants: vec!["tenant".into()],
        };
        map(&found, "fission")
    }

    fn subjects(settings: &Settings, impact: Impact) -> Vec<&str> {
        settings.findings.iter().filter(|it| it.impact == impact).map(|it| it.subject.as_str()).collect()
    }

    #[test]
    fn values_are_mapped_and_credentials_go_only_into_secrets() {
        let s3 = json!({"bucketName": "b", "subDir": "code", "endPoint": "s3:9000", "accessKeyId": "hush-3", "secretAccessKey": "hush-4"});
        let settings = mapped(json!({
            "additionalFissionNamespaces": ["shop"],
            "authentication": {"enabled": true, "jwtExpiryTime": 600, "jwtSigningKey": "hush-2"},
            "persistence": {"storageType": "s3", "s3": s3},
            "runtimePodSpec": {"enabled": true, "podSpec": {"nodeSelector": {"pool": "functions"}}},
            "openTelemetry": {"otlpCollectorEndpoint": "otel:4317", "otlpInsecure": false, "otlpHeaders": "key=hush-5"},
            "kafka": {"enabled": true, "brokers": "kafka:9092"},
        }));
        let expected = json!({
            "besideFission": true,
            "namespaces": ["default", "shop"],
            "router": {
                "service": {"type": "NodePort", "nodePort": 31314},
                "envFrom": [{"secretRef": {"name": "fissile-router-login"}}],
                "env": {"FISSILE_TOKEN_LIFETIME": "600s"},
            },
            "storage": {"s3": {"bucket": "b", "endpoint": "http://s3:9000", "credentialsSecret": "fissile-s3"}},
            "functionPods": {"spec": {"nodeSelector": {"pool": "functions"}}},
            "openTelemetry": {"otlpCollectorEndpoint": "otel:4317", "otlpInsecure": false, "otlpHeadersSecret": "fissile-otlp-headers"},
            "operator": {"env": {"FISSILE_KAFKA_BROKERS": "kafka:9092"}},
        });
        assert_eq!(settings.values, expected);
        assert_eq!(settings.secrets.len(), 3);
        assert_eq!((subjects(&settings, Differs), subjects(&settings, Lost)), (vec!["Service router"], vec![]));
        assert!(!format!("{:?}", settings.findings).contains("hush"));
    }

    #[test]
    fn only_changed_values_are_named_as_having_no_counterpart() {
        let settings = mapped(json!({"debugEnv": false, "router": {"roundTrip": {"timeout": "1s"}, "replicasX": 1}}));
        assert_eq!(subjects(&settings, Differs), ["Service router", "router.replicasX", "router.roundTrip.timeout"]);
    }

    #[test]
    fn a_login_or_a_broker_that_would_not_work_is_lost() {
        let settings = mapped(json!({
            "authentication": {"enabled": true, "authUriPath": "/login"},
            "kafka": {"enabled": true, "authentication": {"tls": {"enabled": true}}},
        }));
        assert_eq!(subjects(&settings, Lost), ["authentication.authUriPath", "kafka.authentication.tls"]);
    }

    #[test]
    fn the_store_keeps_out_of_a_bucket_that_fission_prunes_whole() {
        let settings = mapped(json!({"persistence": {"storageType": "s3", "s3": {"bucketName": "b"}}}));
        assert!(settings.values.at("storage.s3").is_null());
    }

    #[test]
    fn tenants_are_served_only_where_fission_served_them() {
        let served = |mode| Vec::from_iter(mapped(json!({"tenancy": {"mode": mode}})).scope.0);
        assert_eq!(served("static"), ["default"]);
        assert_eq!(served("dynamic"), ["default", "tenant"]);
        assert!(served("cluster").is_empty());
    }
}
