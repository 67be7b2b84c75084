//! The pods that functions run in. A template leaves the agent's image out until it has been
//! hashed, so that an upgrade of Fissile changes no revision.

mod container;
mod grace;
mod identity;
mod metadata;
mod runtime;
mod state;
mod user;

use std::collections::BTreeMap;

use fissile_context::PLACEMENT_GATE;
use fissile_controller::controlled_by;
use fissile_crds::{Environment, Executor, Function, FunctionVersion, labels};
use fissile_pods::{
    PodRules, Template,
    parts::{push, variable},
};
use fissile_wire::{
    PodSetId,
    agent::{READY_PATH, variables},
    supervisor::SHARED_VARIABLE,
};
use k8s_openapi::{
    api::core::v1::{PodSchedulingGate, Probe, TopologySpreadConstraint},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use kube::ResourceExt;

use self::runtime::{agent_request, runtime_pod};
pub use self::{
    container::container_pod,
    identity::with_call_url,
    metadata::{function_labels, late_annotations, version_labels},
    state::StateAccess,
    user::{has_own_resources, needs_own_pods},
};

pub const AGENT_CONTAINER: &str = "fetcher";
pub const POOL_LABEL: &str = "fission.io/pool";
/// On the pods of a Deployment, so that its selector takes no pool pod of the same function.
pub const DEPLOYED_LABEL: &str = "fission.io/deployed";
pub const RUNTIME_ANNOTATION: &str = "kubectl.kubernetes.io/default-container";
pub const CALL_PORT_ANNOTATION: &str = "fission.io/call-port";
pub const AGENT_PORT_ANNOTATION: &str = "fission.io/agent-port";
pub const LOAD_PATH_ANNOTATION: &str = "fission.io/load-path";
pub const SHARED_ANNOTATION: &str = "fission.io/shared";
pub const AGENT_IMAGE_ANNOTATION: &str = "fission.io/agent-image";
/// The ServiceAccount that a user has named. The pod ends when that loses its label.
pub const ACCOUNT_ANNOTATION: &str = "fission.io/service-account";

/// The startup probe only delays readiness: a slow runtime is reported, not killed.
const STARTUP_ATTEMPTS: i32 = 86_400;

/// A pod for an Environment's pool, or for the pool of one function with settings of its own. It lacks only a name.
pub fn pool_pod(environment: &Environment, function: Option<&Function>, rules: &PodRules) -> Template {
    let mut pod = runtime_pod(environment, function, rules);
    pod.metadata.namespace = environment.namespace();
    pod.metadata.owner_references = Some(vec![controlled_by(environment)]);
    pod.set_label(labels::EXECUTOR_TYPE, Executor::PoolManager.as_str());
    pod.set_label(labels::MANAGED, "true");
    if environment.is_infinite() {
        pod.set_annotation(SHARED_ANNOTATION, "true");
    }
    pod.spec.restart_policy = Some("Never".into());
    if pod.spec.topology_spread_constraints.as_ref().is_none_or(Vec::is_empty) {
        pod.spec.topology_spread_constraints = Some(vec![spread_over_nodes(environment)]);
    }
    // Nothing routes by a pool pod's readiness, so the kubelet need not go on asking.
    pod.container(AGENT_CONTAINER).startup_probe =
        Some(Probe { http_get: Some(agent_request(READY_PATH)), ..patient_startup_probe() });
    hide_from_fission(pod.labels_mut(), rules);
    pod
}

/// Fission would load its functions into our warm pods, and its Services would send calls to our loaded ones. Each of its
/// selectors has one of these labels, so our pods go without them for as long as it runs.
pub fn hide_from_fission(pod_labels: &mut BTreeMap<String, String>, rules: &PodRules) {
    if rules.beside_fission {
        pod_labels.retain(|key, _| ![labels::MANAGED, labels::SERVED, labels::FUNCTION_NAMESPACE].contains(&&**key));
    }
}

/// The scheduler spreads a Deployment's pods by itself, but not pods that have no ReplicaSet.
fn spread_over_nodes(environment: &Environment) -> TopologySpreadConstraint {
    let uid = environment.uid().unwrap_or_default();
    let warm_pods = labels::map([(labels::ENVIRONMENT_UID, &uid), (labels::MANAGED, "true")]);
    TopologySpreadConstraint {
        topology_key: "kubernetes.io/hostname".into(),
        max_skew: 1,
        when_unsatisfiable: "ScheduleAnyway".into(),
        label_selector: Some(LabelSelector { match_labels: Some(warm_pods), match_expressions: None }),
        ..TopologySpreadConstraint::default()
    }
}

/// The pod template of a `newdeploy` function.
pub fn deployed_pod(environment: &Environment, pod_set: &PodSetId, function: &Function, rules: &PodRules) -> Template {
    let mut pod = runtime_pod(environment, Some(function), rules);
    let agent = pod.container(AGENT_CONTAINER);
    push(&mut agent.env, variable(variables::RESTARTS, true));
    agent.readiness_probe = Some(Probe {
        http_get: Some(agent_request(READY_PATH)),
        period_seconds: Some(2),
        timeout_seconds: Some(5),
        failure_threshold: Some(1),
        ..Probe::default()
    });
    fit_for_deployment(&mut pod, pod_set, function, rules);
    pod
}

/// Labels the pod of a version's Deployment, and keeps it out of the selector of the Function's own.
pub fn mark_as_version(pod: &mut Template, version: &FunctionVersion) {
    pod.labels_mut().extend(version_labels(version));
    pod.set_label(DEPLOYED_LABEL, "version");
}

/// Finishes a hashed template.
pub fn stamp(pod: &mut Template, label: &str, hash: &str, agent_image: &str) {
    pod.set_label(label, hash);
    if pod.label(labels::EXECUTOR_TYPE) != Some(Executor::Container.as_str()) {
        pod.set_annotation(AGENT_IMAGE_ANNOTATION, agent_image);
        pod.container(AGENT_CONTAINER).image = Some(agent_image.into());
    }
}

/// Tells a runtime of ours to give each function a process. Other runtimes ignore it, so it is no part of the hash.
pub fn ask_for_processes(pod: &mut Template, environment: &Environment) {
    // With two ports, something else stands in front of the runtime, which would not pass a greeting on.
    if environment.is_infinite() && environment.load_port() == environment.function_port() {
        for container in [AGENT_CONTAINER, &container_name(&environment.name_any())] {
            push(&mut pod.container(container).env, variable(SHARED_VARIABLE, true));
        }
    }
}

/// Whether the container that takes the calls has this variable in its `env`.
pub fn has_variable(pod: &Template, name: &str) -> bool {
    let main = pod.spec.containers.iter().filter(|it| Some(it.name.as_str()) == pod.annotation(RUNTIME_ANNOTATION));
    main.flat_map(|container| container.env.iter().flatten()).any(|variable| variable.name == name)
}

/// An object's name as a container's: with no dots, and not the agent's.
pub fn container_name(name: &str) -> String {
    if name == AGENT_CONTAINER { format!("{name}-runtime") } else { name.replace('.', "-") }
}

fn fit_for_deployment(pod: &mut Template, pod_set: &PodSetId, function: &Function, rules: &PodRules) {
    for (key, value) in function.labels() {
        pod.labels_mut().entry(key.clone()).or_insert_with(|| value.clone());
    }
    pod.labels_mut().extend(function_labels(function));
    pod.set_label(labels::POD_SET, pod_set.as_str());
    pod.set_label(labels::EXECUTOR_TYPE, function.executor().as_str());
    pod.set_label(labels::MANAGED_BY, labels::FISSILE);
    pod.set_label(DEPLOYED_LABEL, "true");
    hide_from_fission(pod.labels_mut(), rules);

    let spec = &mut pod.spec;
    // A ReplicaSet deletes a pod without draining it first, so only the grace period protects its calls.
    let least_grace = grace::seconds(grace::of_function(function));
    spec.termination_grace_period_seconds = spec.termination_grace_period_seconds.max(Some(least_grace));
    // A pod that names its node passes no scheduler.
    if spec.node_name.as_ref().is_none_or(String::is_empty) {
        push(&mut spec.scheduling_gates, PodSchedulingGate { name: PLACEMENT_GATE.into() });
    }
    spec.restart_policy = Some("Always".into());
}

fn patient_startup_probe() -> Probe {
    Probe { period_seconds: Some(1), failure_threshold: Some(STARTUP_ATTEMPTS), ..Probe::default() }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn object<K: serde::de::DeserializeOwned>(name: &str, spec: Value) -> K {
        serde_json::from_value(json!({ "metadata": { "name": name, "namespace": "shop", "uid": "u" }, "spec": spec }))
            .unwrap()
    }

    fn containers(
        environment: &Environment,
        function: Option<&Function>,
    ) -> Vec<k8s_openapi::api::core::v1::Container> {
        pool_pod(environment, function, &PodRules::default()).spec.containers
    }

    #[test]
    fn every_spelling_of_the_main_container_reaches_it() {
        for (name, expected) in [("python", "python"), ("py.3", "py-3"), ("fetcher", "fetcher-runtime")] {
            for (container, in_podspec) in [("", name), ("", ""), ("other", "other"), (name, name)] {
                let runtime = json!({
                    "image": "i",
                    "container": { "name": container, "workingDir": "/a" },
                    "podspec": { "containers": [{ "name": in_podspec, "stdin": true }] },
                });
                let all = containers(&object(name, json!({ "version": 3, "runtime": runtime })), None);
                assert_eq!(all.iter().map(|it| &*it.name).collect::<Vec<_>>(), [expected, AGENT_CONTAINER]);
                assert_eq!((all[0].working_dir.as_deref(), all[0].stdin, all[1].stdin), (Some("/a"), Some(true), None));
            }
        }
    }

    #[test]
    fn beside_fission_no_pod_has_the_labels_that_its_selectors_need() {
        let environment = object("e", json!({ "version": 3, "runtime": { "image": "i" } }));
        let (function, pod_set) = (object("f", json!({})), PodSetId::of_function("u"));
        for beside_fission in [false, true] {
            let rules = PodRules { beside_fission, ..PodRules::default() };
            let selected = [
                (pool_pod(&environment, None, &rules), labels::MANAGED),
                (deployed_pod(&environment, &pod_set, &function, &rules), labels::FUNCTION_NAMESPACE),
                (container_pod(&pod_set, &function, &rules), labels::FUNCTION_NAMESPACE),
            ];
            assert_eq!(selected.map(|(pod, label)| pod.label(label).is_none()), [beside_fission; 3]);
        }
    }

    #[test]
    fn only_resources_other_than_zero_override_the_environments() {
        let limits = |cpu: &str, memory: &str| json!({ "limits": { "cpu": cpu, "memory": memory } });
        let environment =
            object("e", json!({ "version": 3, "runtime": { "image": "i" }, "resources": limits("1", "1Gi") }));
        let function = object("f", json!({ "resources": limits("0", "2Gi") }));
        assert_eq!(json!(containers(&environment, Some(&function))[0].resources), limits("1", "2Gi"));
        assert!(!needs_own_pods(&object("f", json!({ "resources": limits("0", "0") }))));
    }

    #[test]
    fn a_container_function_gets_its_data_as_variables_or_files() {
        let podspec = json!({
            "containers": [{ "name": "box", "image": "i", "ports": [{ "containerPort": 80 }] }],
            "imagePullSecrets": [{}],
            "terminationGracePeriodSeconds": 2,
        });
        let function = object(
            "box",
            json!({
                "InvokeStrategy": { "ExecutionStrategy": { "ExecutorType": "container" } },
                "podspec": podspec,
                "secrets": [{ "name": "keys", "mountPath": "k" }],
                "configmaps": [{ "name": "settings" }],
            }),
        );
        let spec = container_pod(&PodSetId::of_function("u"), &function, &PodRules::default()).spec;
        assert_eq!(json!(spec.containers[0].env_from), json!([{ "configMapRef": { "name": "settings" } }]));
        assert_eq!(spec.containers[0].volume_mounts.as_ref().unwrap()[0].mount_path, "/secrets/k");
        assert_eq!((spec.image_pull_secrets, spec.termination_grace_period_seconds), (Some(vec![]), Some(120)));
    }
}
