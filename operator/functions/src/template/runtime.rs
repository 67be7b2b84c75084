//! A pod with an Environment's runtime, and our agent beside it.

use fissile_context::agent_secret_name;
use fissile_crds::{Environment, Function};
use fissile_pods::{
    PodRules, Template, agent_security_context, keep_names_apart, overlay,
    parts::{
        empty_volume, field, field_volume, memory_volume, mount, pull_secrets, read_only_mount, secret_volume, variable,
    },
};
use fissile_wire::{
    agent::{DRAINED_PATH, variables},
    ports,
    runtime::{CODE_DIRECTORY, CONFIG_MAPS_DIRECTORY, SECRETS_DIRECTORY},
    tls,
};
use k8s_openapi::{
    api::core::v1::{
        Container, EnvVar, EnvVarSource, HTTPGetAction, Lifecycle, LifecycleHandler, PodSpec, Volume, VolumeMount,
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::ResourceExt;

use super::{
    AGENT_CONTAINER, container_name, grace,
    identity::apply_account,
    metadata::{admit_platform_past_istio, runtime_metadata},
    user,
};

const TLS_VOLUME: &str = "fissile-tls";

/// `function` is given if the pod is made for that one alone.
pub fn runtime_pod(environment: &Environment, function: Option<&Function>, rules: &PodRules) -> Template {
    let main = container_name(&environment.name_any());
    let spec = PodSpec {
        containers: vec![runtime_container(environment, &main), agent_container(environment, rules)],
        automount_service_account_token: Some(false),
        termination_grace_period_seconds: Some(grace::seconds(grace::of_environment(environment))),
        image_pull_secrets: pull_secrets(environment.image_pull_secret()),
        volumes: Some(volumes(environment)),
        ..PodSpec::default()
    };
    let mut pod = Template { metadata: runtime_metadata(environment, function, &main), spec };
    rules.apply_defaults(&mut pod);
    apply_environment(&mut pod, environment, &main);
    if let Some(function) = function {
        overlay(pod.container(&main), &user::function_settings(function));
    }
    apply_account(&mut pod, &main, function, environment.spec.runtime.podspec.as_deref());
    rules.finish(&mut pod.spec, &main);
    admit_platform_past_istio(&mut pod, &[environment.function_port(), ports::AGENT_HTTP, ports::AGENT_SESSIONS]);
    pod
}

/// Lays the Environment's `resources`, `container` and `podspec` over the pod, in that order.
fn apply_environment(pod: &mut Template, environment: &Environment, main: &str) {
    let runtime = &environment.spec.runtime;
    let resources = user::nonzero_resources(&environment.spec.resources);
    overlay(pod.container(main), &Container { resources, ..Container::default() });

    let alias = runtime.container.as_ref().map_or("", |container| &container.name);
    let mut podspec = user::pod_spec(runtime.podspec.as_deref(), main, &[alias, &environment.name_any()]);
    // Before `container` is merged, since its mounts may name the volumes of `podspec`.
    keep_names_apart(&mut pod.spec, &mut podspec, main);
    if let Some(container) = &runtime.container {
        overlay(pod.container(main), &Container { name: main.into(), ..Container::clone(container) });
    }
    overlay(&mut pod.spec, &podspec);
}

fn runtime_container(environment: &Environment, name: &str) -> Container {
    let wait_until_drained =
        LifecycleHandler { http_get: Some(agent_request(DRAINED_PATH)), ..LifecycleHandler::default() };
    Container {
        name: name.into(),
        image: Some(environment.spec.runtime.image.clone()),
        image_pull_policy: Some("IfNotPresent".into()),
        // Runtimes read this, and a Service called `runtime` would set it to a URL.
        env: Some(vec![variable("RUNTIME_PORT", environment.load_port())]),
        volume_mounts: Some(shared_mounts()),
        lifecycle: Some(Lifecycle { pre_stop: Some(wait_until_drained), ..Lifecycle::default() }),
        ..Container::default()
    }
}

fn agent_container(environment: &Environment, rules: &PodRules) -> Container {
    let mut mounts = shared_mounts();
    mounts.push(read_only_mount(TLS_VOLUME, tls::DIRECTORY));
    Container {
        name: AGENT_CONTAINER.into(),
        image_pull_policy: Some("IfNotPresent".into()),
        env: Some(vec![
            pod_uid_variable(variables::POD_UID),
            variable(variables::LOAD_PORT, environment.load_port()),
            variable(variables::CALL_PORT, environment.function_port()),
        ]),
        resources: Some(rules.agent_resources()),
        security_context: Some(agent_security_context()),
        volume_mounts: Some(mounts),
        ..Container::default()
    }
}

pub fn pod_uid_variable(name: &str) -> EnvVar {
    let source = EnvVarSource { field_ref: Some(field("metadata.uid")), ..EnvVarSource::default() };
    EnvVar { name: name.into(), value: None, value_from: Some(source) }
}

fn shared_mounts() -> Vec<VolumeMount> {
    vec![
        mount("userfunc", CODE_DIRECTORY),
        mount("secrets", SECRETS_DIRECTORY),
        mount("configmaps", CONFIG_MAPS_DIRECTORY),
        mount("podinfo", "/etc/podinfo"),
    ]
}

fn volumes(environment: &Environment) -> Vec<Volume> {
    vec![
        empty_volume("userfunc"),
        memory_volume("secrets"),
        memory_volume("configmaps"),
        field_volume("podinfo", &[("name", "metadata.name"), ("namespace", "metadata.namespace")]),
        secret_volume(TLS_VOLUME, &agent_secret_name(&environment.uid().unwrap_or_default())),
    ]
}

/// A request from the kubelet to the agent, for a probe or a hook.
pub fn agent_request(path: &str) -> HTTPGetAction {
    HTTPGetAction {
        path: Some(path.into()),
        port: IntOrString::Int(ports::AGENT_HTTP.into()),
        ..HTTPGetAction::default()
    }
}
