//! The CustomResourceDefinitions, derived from the types.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
use serde_json::{Map, Value, json};

use crate::{
    FissionTenant, Kind,
    ticket::{AccessTicket, LogTicket},
};

/// Keys whose values are Kubernetes' own types. With their descriptions, one PodSpec is over the
/// 256 KiB that a client-side apply can carry.
const EMBEDDED: [&str; 9] = [
    "conditions",
    "container",
    "env",
    "envFrom",
    "hpaBehavior",
    "hpaMetrics",
    "imagePullSecrets",
    "podspec",
    "resources",
];

/// A column of `kubectl get`: its name, its type and its JSON path.
type Column = (&'static str, &'static str, &'static str);

const FUNCTION: Column = ("Function", "string", ".spec.functionref.name");
const OWNER: Column = ("Function", "string", ".spec.functionName");

/// Every definition, as JSON.
pub fn all() -> Vec<Value> {
    let served = Kind::ALL.iter().map(|kind| finish(kind.derived_definition(), own_columns(*kind)));
    let tickets = [AccessTicket::crd(), LogTicket::crd()].map(|ticket| finish(ticket, &[]));
    let mut tenant = finish(FissionTenant::crd(), &[("Namespace", "string", ".spec.namespace")]);
    // A user of one namespace may not list tenants, and `kubectl get fission` must work for them.
    tenant["spec"]["names"]["categories"] = json!([]);
    served.chain(tickets).chain([tenant]).collect()
}

fn own_columns(kind: Kind) -> &'static [Column] {
    match kind {
        Kind::Environment => &[
            ("Image", "string", ".spec.runtime.image"),
            ("Warm", "integer", ".status.warmPods"),
            ("Loaded", "integer", ".status.loadedPods"),
        ],
        Kind::Package => {
            &[("Environment", "string", ".spec.environment.name"), ("Build", "string", ".status.buildstatus")]
        }
        Kind::Function => &[
            ("Environment", "string", ".spec.environment.name"),
            ("Executor", "string", ".spec.InvokeStrategy.ExecutionStrategy.ExecutorType"),
            ("Pods", "integer", ".status.pods"),
        ],
        Kind::FunctionVersion => {
            &[OWNER, ("Digest", "string", ".spec.packageDigest"), ("Pods", "integer", ".status.pods")]
        }
        Kind::FunctionAlias => &[
            OWNER,
            ("Version", "string", ".status.resolvedVersion"),
            ("Weight", "integer", ".status.weight"),
            ("Secondary", "string", ".status.secondaryVersion"),
        ],
        Kind::HttpTrigger => &[("Route", "string", ".status.route"), FUNCTION],
        Kind::TimeTrigger => &[
            ("Schedule", "string", ".spec.cron"),
            FUNCTION,
            // A column of type date cannot show a time in the future.
            ("Next", "string", ".status.nextTick"),
            ("Last", "date", ".status.lastDelivery"),
        ],
        Kind::KubernetesWatchTrigger => {
            &[("Type", "string", ".spec.type"), FUNCTION, ("Last", "date", ".status.lastDelivery")]
        }
        Kind::MessageQueueTrigger => &[
            ("Type", "string", ".spec.messageQueueType"),
            ("Topic", "string", ".spec.topic"),
            FUNCTION,
            ("Backlog", "integer", ".status.backlog"),
        ],
        Kind::CanaryConfig => &[
            ("Trigger", "string", ".spec.trigger"),
            ("Status", "string", ".status.status"),
            ("Weight", "integer", ".status.weight"),
        ],
    }
}

/// Kinds that are not served, but that Fission's own command line lists before it applies a spec directory.
/// They exist so that the list is empty, and refuse every new object.
pub fn placeholders() -> Vec<Value> {
    let define = |(kind, plural): (&str, &str)| {
        let message = format!("Fissile does not serve the kind {kind}; remove this object");
        let schema = json!({
            "type": "object",
            "description": "Not served. It exists so that Fission's command line can list it.",
            "properties": {"spec": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            "x-kubernetes-preserve-unknown-fields": true,
            "x-kubernetes-validations": [{"rule": "oldSelf.hasValue()", "optionalOldSelf": true, "message": message}],
        });
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        let names = json!({"kind": kind, "plural": plural});
        json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.fission.io")},
            "spec": {"group": "fission.io", "scope": "Namespaced", "names": names, "versions": [version]},
        })
    };
    [("Workflow", "workflows")].map(define).into()
}

fn finish(definition: CustomResourceDefinition, own_columns: &[Column]) -> Value {
    let mut definition = json!(definition);
    let version = &mut definition["spec"]["versions"][0];
    tidy(&mut version["schema"]["openAPIV3Schema"], Place::default());
    if version["subresources"].get("status").is_some() {
        version["additionalPrinterColumns"] = columns(own_columns);
        definition["spec"]["names"]["categories"] = json!(["fission"]);
    }
    definition
}

fn columns(own: &[Column]) -> Value {
    let ready = |key: &str| format!(r#".status.conditions[?(@.type=="Ready")].{key}"#);
    let mut columns = vec![
        json!({"name": "Ready", "type": "string", "jsonPath": ready("status")}),
        json!({"name": "Reason", "type": "string", "jsonPath": ready("reason")}),
    ];
    columns.extend(own.iter().map(|(name, kind, path)| json!({"name": name, "type": kind, "jsonPath": path})));
    columns.push(json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}));
    columns.push(json!({"name": "Message", "type": "string", "jsonPath": ready("message"), "priority": 1}));
    columns.into()
}

/// Where in an object a schema sits.
#[derive(Clone, Copy, Default)]
struct Place<'a> {
    key: &'a str,
    in_embedded: bool,
    in_status: bool,
}

fn tidy(schema: &mut Value, place: Place) {
    let Some(schema) = schema.as_object_mut() else { return };
    if place.in_embedded {
        schema.remove("description");
    }
    if place.in_status {
        schema.remove("default");
    }
    // The API server warns about the formats of unsigned numbers.
    if schema.get("format").and_then(Value::as_str).is_some_and(|format| format.starts_with("uint")) {
        schema.insert("format".into(), "int64".into());
    }
    let in_embedded = place.in_embedded || EMBEDDED.contains(&place.key);
    if in_embedded {
        relax(schema, place.key);
    }
    for key in ["items", "additionalProperties"] {
        if let Some(inner) = schema.get_mut(key) {
            tidy(inner, Place { in_embedded, ..place });
        }
    }
    for (key, inner) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        tidy(inner, Place { key, in_embedded, in_status: place.in_status || key == "status" && place.key.is_empty() });
    }
}

/// An override is not a whole pod: it may leave out its containers and their names, and files hold `[{}]` for no Secret.
fn relax(schema: &mut Map<String, Value>, key: &str) {
    if ["podspec", "container", "containers", "imagePullSecrets"].contains(&key) {
        schema.remove("required");
    }
    // A list keyed by name would bring the demand for names back.
    if key != "conditions" {
        schema.remove("x-kubernetes-list-type");
        schema.remove("x-kubernetes-list-map-keys");
    }
}
