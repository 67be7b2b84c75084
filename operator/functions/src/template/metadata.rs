//! The labels and annotations of function pods.

use std::collections::BTreeMap;

use fissile_crds::{Environment, Function, FunctionVersion, labels};
use fissile_pods::Template;
use fissile_wire::{
    ports,
    runtime::{LOAD_PATH_V1, LOAD_PATH_V2},
};
use kube::{ResourceExt, api::ObjectMeta};

use super::{
    ACCOUNT_ANNOTATION, AGENT_IMAGE_ANNOTATION, AGENT_PORT_ANNOTATION, CALL_PORT_ANNOTATION, LOAD_PATH_ANNOTATION,
    RUNTIME_ANNOTATION, SHARED_ANNOTATION,
};

/// The operator reads these back from its pods.
const OWN_ANNOTATIONS: [&str; 7] = [
    ACCOUNT_ANNOTATION,
    AGENT_IMAGE_ANNOTATION,
    AGENT_PORT_ANNOTATION,
    CALL_PORT_ANNOTATION,
    LOAD_PATH_ANNOTATION,
    RUNTIME_ANNOTATION,
    SHARED_ANNOTATION,
];
/// The API server refuses these on a pod that exists.
const CREATION_ONLY_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
const ISTIO_BYPASS_ANNOTATION: &str = "traffic.sidecar.istio.io/excludeInboundPorts";

pub fn function_labels(function: &Function) -> BTreeMap<String, String> {
    labels::map([
        (labels::FUNCTION_NAME, &function.name_any()),
        (labels::FUNCTION_NAMESPACE, &function.namespace().unwrap_or_default()),
        (labels::FUNCTION_UID, &function.uid().unwrap_or_default()),
    ])
}

/// What a version's pods have beside [`function_labels`].
pub fn version_labels(version: &FunctionVersion) -> BTreeMap<String, String> {
    labels::map([
        (labels::FUNCTION_VERSION, &version.name_any()),
        (labels::FUNCTION_GENERATION, &version.spec.function_generation.to_string()),
    ])
}

/// `function` is given if the pod is made for that one alone.
pub fn runtime_metadata(environment: &Environment, function: Option<&Function>, runtime_container: &str) -> ObjectMeta {
    let mut pod_labels = environment.labels().clone();
    // That label is how a loaded pod is told from a warm one.
    pod_labels.remove(labels::FUNCTION_UID);
    pod_labels.extend(labels::map([
        (labels::MANAGED_BY, labels::FISSILE),
        (labels::ENVIRONMENT_NAME, &environment.name_any()),
        (labels::ENVIRONMENT_NAMESPACE, &environment.namespace().unwrap_or_default()),
        (labels::ENVIRONMENT_UID, &environment.uid().unwrap_or_default()),
    ]));

    let mut annotations = labels::map([("cluster-autoscaler.kubernetes.io/safe-to-evict", "true")]);
    annotations.extend(inherited_annotations(environment.annotations()));
    if let Some(function) = function {
        annotations.extend(inherited_annotations(function.annotations()));
    }
    annotations.extend(labels::map([
        (RUNTIME_ANNOTATION, runtime_container),
        (CALL_PORT_ANNOTATION, &environment.function_port().to_string()),
        (AGENT_PORT_ANNOTATION, &ports::AGENT_SESSIONS.to_string()),
    ]));
    if ![LOAD_PATH_V1, LOAD_PATH_V2].contains(&environment.load_path()) {
        annotations.insert(LOAD_PATH_ANNOTATION.into(), environment.load_path().into());
    }
    if environment.spec.allow_access_to_external_network {
        annotations.insert("sidecar.istio.io/inject".into(), "false".into());
    }
    ObjectMeta { labels: Some(pod_labels), annotations: Some(annotations), ..ObjectMeta::default() }
}

/// Those of an Environment's or a Function's annotations that its pods get.
pub fn inherited_annotations(annotations: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let mut inherited = labels::without_tool_annotations(annotations);
    inherited.retain(|key, _| !OWN_ANNOTATIONS.contains(&key.as_str()));
    inherited
}

/// Those that a pool's pod gets once the function is loaded into it.
pub fn late_annotations(function: &Function) -> BTreeMap<String, String> {
    let mut annotations = inherited_annotations(function.annotations());
    annotations.retain(|key, _| !key.starts_with(CREATION_ONLY_PREFIX) && key != ISTIO_BYPASS_ANNOTATION);
    annotations
}

/// Routers and the operator dial a pod's address, which Istio's sidecar refuses under strict mutual TLS.
/// Our NetworkPolicy guards these ports instead.
pub fn admit_platform_past_istio(pod: &mut Template, ports: &[u16]) {
    let given = pod.annotation(ISTIO_BYPASS_ANNOTATION).unwrap_or_default();
    let given = given.split(',').map(str::trim).filter(|port| !port.is_empty()).map(str::to_owned);
    let all: Vec<_> = given.chain(ports.iter().map(u16::to_string)).collect();
    pod.set_annotation(ISTIO_BYPASS_ANNOTATION, all.join(","));
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_functions_annotations_win_over_its_environments_but_not_over_ours() {
        let annotated =
            |annotations: Value| json!({ "metadata": { "name": "a", "annotations": annotations }, "spec": {} });
        let environment = serde_json::from_value(annotated(json!({ "team": "all", "kept": "yes" }))).unwrap();
        let given = json!({ "team": "shop", SHARED_ANNOTATION: "true", "meta.helm.sh/release-name": "r", ISTIO_BYPASS_ANNOTATION: "9090" });
        let function = serde_json::from_value(annotated(given)).unwrap();
        let mut pod =
            Template { metadata: runtime_metadata(&environment, Some(&function), "a"), ..Template::default() };
        admit_platform_past_istio(&mut pod, &[8888]);

        let found = ["team", "kept", SHARED_ANNOTATION, "meta.helm.sh/release-name", ISTIO_BYPASS_ANNOTATION];
        assert_eq!(found.map(|key| pod.annotation(key).unwrap_or_default()), ["shop", "yes", "", "", "9090,8888"]);
        assert_eq!(late_annotations(&function), labels::map([("team", "shop")]));
    }
}
