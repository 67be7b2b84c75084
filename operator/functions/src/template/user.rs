//! Users' settings, made ready to be laid over a pod of ours.

use std::collections::BTreeMap;

use fissile_crds::{Function, quantity};
use k8s_openapi::{
    api::core::v1::{Container, PodSpec, ResourceRequirements},
    apimachinery::pkg::api::resource::Quantity,
};

/// A user's pod spec, in which the main container may go by an alias or by no name.
pub fn pod_spec(given: Option<&PodSpec>, main: &str, aliases: &[&str]) -> PodSpec {
    let mut spec = given.cloned().unwrap_or_default();
    for container in &mut spec.containers {
        if container.name.is_empty() || aliases.contains(&container.name.as_str()) {
            container.name = main.into();
        }
    }
    if let Some(secrets) = &mut spec.image_pull_secrets {
        secrets.retain(|secret| !secret.name.is_empty());
    }
    spec
}

/// What a function sets on its container.
pub fn function_settings(function: &Function) -> Container {
    let spec = &function.spec;
    Container {
        resources: nonzero_resources(&spec.resources),
        env: Some(spec.env.clone()).filter(|variables| !variables.is_empty()),
        env_from: Some(spec.env_from.clone()).filter(|sources| !sources.is_empty()),
        ..Container::default()
    }
}

/// Whether a function sets something that must be there when its pod starts.
pub fn needs_own_pods(function: &Function) -> bool {
    function_settings(function) != Container::default() || function.service_account().is_some()
}

pub fn has_own_resources(function: &Function) -> bool {
    nonzero_resources(&function.spec.resources).is_some()
}

/// In Fission's objects, an amount of zero means that it is not set.
pub fn nonzero_resources(given: &ResourceRequirements) -> Option<ResourceRequirements> {
    let nonzero = |amounts: &Option<BTreeMap<String, Quantity>>| {
        let mut amounts = amounts.clone()?;
        amounts.retain(|_, amount| quantity::value(amount) != Some(0.0));
        Some(amounts).filter(|amounts| !amounts.is_empty())
    };
    let resources =
        ResourceRequirements { requests: nonzero(&given.requests), limits: nonzero(&given.limits), claims: None };
    Some(resources).filter(|resources| *resources != ResourceRequirements::default())
}
