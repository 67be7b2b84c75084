//! What a pod needs to reach the `state` service: its address, and the token of a function's keyspace.

use fissile_context::Context;
use fissile_controller::Key;
use fissile_crds::{Function, sha256_hex};
use fissile_pods::{
    Template,
    parts::{push, read_only_mount, secret_volume, variable},
};
use fissile_wire::{
    Blob, PodSetId, ports,
    runtime::CODE_DIRECTORY,
    signing::Signer,
    state::{TOKEN_FILE, TOKEN_VARIABLE, URL_VARIABLE},
};
use kube::ResourceExt;
use serde_json::json;

use super::RUNTIME_ANNOTATION;

const TOKEN_VOLUME: &str = "fissile-state";
/// A `container` function's image may have its own use for the folder that a runtime's token is in.
const CONTAINER_DIRECTORY: &str = "/var/run/secrets/fission.io/state";

pub struct StateAccess {
    pub url: String,
    pub signer: Signer,
}

impl StateAccess {
    pub fn new(context: &Context) -> Self {
        let url = format!("http://statesvc.{}.svc:{}", context.settings.namespace, ports::STATE_API);
        Self { url, signer: context.signer.clone() }
    }

    /// The content of the token's file. `None` unless the function has `spec.state`.
    pub fn token(&self, function: &Function) -> Option<Blob> {
        let (namespace, keyspace) = (function.namespace()?, function.keyspace()?);
        let token = self.signer.keyspace_token(&namespace, keyspace);
        Some(json!({ "namespace": namespace, "keyspace": keyspace, "token": token }).to_string().into_bytes().into())
    }

    /// A `container` pod has no agent to write the file, so it mounts this Secret.
    pub fn token_secret(&self, pod_set: &PodSetId, function: &Function) -> Option<(Key, Blob)> {
        let token = self.token(function)?;
        let digest = sha256_hex(&[pod_set.as_str().as_bytes(), &token].concat());
        Some((Key::of(function).sibling(&format!("fissile-state-{}", &digest[..20])), token))
    }

    /// Every runtime gets the variables, since a warm pod is made before its function is known.
    pub fn offer_to_runtime(&self, mut pod: Template) -> Template {
        self.set_variables(&mut pod, CODE_DIRECTORY);
        pod
    }

    pub fn offer_to_container(&self, mut pod: Template, pod_set: &PodSetId, function: &Function) -> Template {
        if let Some((secret, _)) = self.token_secret(pod_set, function) {
            self.set_variables(&mut pod, CONTAINER_DIRECTORY);
            let main = main_container(&pod);
            push(&mut pod.container(&main).volume_mounts, read_only_mount(TOKEN_VOLUME, CONTAINER_DIRECTORY));
            push(&mut pod.spec.volumes, secret_volume(TOKEN_VOLUME, &secret.name));
        }
        pod
    }

    fn set_variables(&self, pod: &mut Template, directory: &str) {
        let variables = &mut pod.container(&main_container(pod)).env;
        for ours in [variable(URL_VARIABLE, &self.url), variable(TOKEN_VARIABLE, format!("{directory}/{TOKEN_FILE}"))] {
            if variables.iter().flatten().all(|given| given.name != ours.name) {
                push(variables, ours);
            }
        }
    }
}

fn main_container(pod: &Template) -> String {
    pod.annotation(RUNTIME_ANNOTATION).unwrap_or_default().to_owned()
}
