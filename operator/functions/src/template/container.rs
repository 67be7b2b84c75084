//! The pod of a `container` function, which runs the user's image and has no agent.

use fissile_crds::Function;
use fissile_pods::{
    PodRules, Template, keep_names_apart, overlay,
    parts::{push, read_only_mount, secret_volume},
};
use fissile_wire::{
    PodSetId, ports,
    runtime::{CONFIG_MAPS_DIRECTORY, SECRETS_DIRECTORY},
};
use k8s_openapi::{
    api::core::v1::{
        ConfigMapEnvSource, ConfigMapVolumeSource, Container, EnvFromSource, Lifecycle, LifecycleHandler, Probe,
        SecretEnvSource, SleepAction, TCPSocketAction, Volume,
    },
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::ResourceExt;

use super::{
    CALL_PORT_ANNOTATION, RUNTIME_ANNOTATION, container_name, fit_for_deployment, grace,
    identity::apply_account,
    metadata::{admit_platform_past_istio, inherited_annotations},
    patient_startup_probe, user,
};

pub fn container_pod(pod_set: &PodSetId, function: &Function, rules: &PodRules) -> Template {
    let given_name = function.container().map(|container| container.name.clone()).filter(|name| !name.is_empty());
    let main = given_name.unwrap_or_else(|| container_name(&function.name_any()));
    let port = function.container_port().unwrap_or(ports::RUNTIME);

    let mut pod = Template::default();
    pod.metadata.annotations = Some(inherited_annotations(function.annotations()));
    pod.set_annotation(RUNTIME_ANNOTATION, &main);
    pod.set_annotation(CALL_PORT_ANNOTATION, port.to_string());
    pod.spec.containers.push(main_container(function, &main, port));
    pod.spec.automount_service_account_token = Some(false);
    rules.apply_defaults(&mut pod);
    add_secrets(&mut pod, function, &main);
    add_config_maps(&mut pod, function, &main);

    let mut podspec = user::pod_spec(function.spec.podspec.as_deref(), &main, &[]);
    keep_names_apart(&mut pod.spec, &mut podspec, &main);
    overlay(&mut pod.spec, &podspec);
    overlay(pod.container(&main), &user::function_settings(function));
    apply_account(&mut pod, &main, Some(function), function.spec.podspec.as_deref());
    rules.finish(&mut pod.spec, &main);
    admit_platform_past_istio(&mut pod, &[port]);
    fit_for_deployment(&mut pod, pod_set, function, rules);
    pod
}

fn main_container(function: &Function, name: &str, port: u16) -> Container {
    let listens = TCPSocketAction { port: IntOrString::Int(port.into()), host: None };
    // With no agent to say when the calls are over, it outlasts the longest. The operator cuts it short.
    let sleep = SleepAction { seconds: grace::seconds(grace::container_hook(function)) };
    let pre_stop = LifecycleHandler { sleep: Some(sleep), ..LifecycleHandler::default() };
    Container {
        name: name.into(),
        image_pull_policy: Some("IfNotPresent".into()),
        startup_probe: Some(Probe { tcp_socket: Some(listens), ..patient_startup_probe() }),
        lifecycle: Some(Lifecycle { pre_stop: Some(pre_stop), ..Lifecycle::default() }),
        ..Container::default()
    }
}

/// A Secret with a `mountPath` becomes files. Any other becomes variables, unless the function has `envFrom`.
fn add_secrets(pod: &mut Template, function: &Function, main: &str) {
    for (index, secret) in function.spec.secrets.iter().enumerate() {
        if !secret.mount_path.is_empty() {
            let volume = secret_volume(&format!("secrets-{index}"), &secret.name);
            add_files(pod, main, volume, &format!("{SECRETS_DIRECTORY}/{}", secret.mount_path));
        } else if function.spec.env_from.is_empty() {
            let secret_ref = Some(SecretEnvSource { name: secret.name.clone(), optional: None });
            push(&mut pod.container(main).env_from, EnvFromSource { secret_ref, ..EnvFromSource::default() });
        }
    }
}

fn add_config_maps(pod: &mut Template, function: &Function, main: &str) {
    for (index, config_map) in function.spec.configmaps.iter().enumerate() {
        let name = config_map.name.clone();
        if !config_map.mount_path.is_empty() {
            let source = ConfigMapVolumeSource { name, ..ConfigMapVolumeSource::default() };
            let volume = Volume { name: format!("configs-{index}"), config_map: Some(source), ..Volume::default() };
            add_files(pod, main, volume, &format!("{CONFIG_MAPS_DIRECTORY}/{}", config_map.mount_path));
        } else if function.spec.env_from.is_empty() {
            let config_map_ref = Some(ConfigMapEnvSource { name, optional: None });
            push(&mut pod.container(main).env_from, EnvFromSource { config_map_ref, ..EnvFromSource::default() });
        }
    }
}

fn add_files(pod: &mut Template, main: &str, volume: Volume, path: &str) {
    push(&mut pod.container(main).volume_mounts, read_only_mount(&volume.name, path));
    push(&mut pod.spec.volumes, volume);
}
