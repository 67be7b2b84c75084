//! The variables of a function that has a process of its own. For a container, the kubelet works them out.

use std::collections::BTreeMap;

use fissile_controller::Key;
use fissile_crds::{Function, Verdict, reasons::ReferenceReason};
use fissile_pods::Template;
use fissile_wire::{Blob, agent::Variable};
use k8s_openapi::api::core::v1::EnvVar;

use super::{DataByReference, Kind};
use crate::template;

/// `None` if the function has a setting that only a container of its own can have. `pod` is the shared pod.
pub(super) fn of_process(
    function: &Function,
    pod: &Template,
    data: &DataByReference,
) -> Result<Option<Vec<Variable>>, Verdict> {
    if template::has_own_resources(function) || function.spec.env.iter().any(needs_kubelet) {
        return Ok(None);
    }
    let key = Key::of(function);
    let files = |kind, name: &str| data.get(&(kind, key.sibling(name))).map(|data| &*data.files);
    let mut all = BTreeMap::new();
    let mut set = |name: String, value: &Blob, kind| {
        all.insert(name.clone(), Variable { name, value: value.clone(), is_secret: kind == Some(Kind::Secret) });
    };

    for source in &function.spec.env_from {
        let secret = source.secret_ref.iter().map(|it| (Kind::Secret, &it.name));
        for (kind, name) in source.config_map_ref.iter().map(|it| (Kind::ConfigMap, &it.name)).chain(secret) {
            for (key, value) in files(kind, name).into_iter().flatten() {
                let name = format!("{}{key}", source.prefix.as_deref().unwrap_or_default());
                // A container's `env` wins over any `envFrom`.
                if !template::has_variable(pod, &name) {
                    set(name, value, Some(kind));
                }
            }
        }
    }
    for EnvVar { name, value, value_from } in &function.spec.env {
        let reference = value_from.as_ref().and_then(|source| {
            let secret = source.secret_key_ref.as_ref().map(|it| (Kind::Secret, &it.name, &it.key, it.optional));
            secret.or(source.config_map_key_ref.as_ref().map(|it| (Kind::ConfigMap, &it.name, &it.key, it.optional)))
        });
        let Some((kind, object, key, optional)) = reference else {
            set(name.clone(), &value.clone().unwrap_or_default().into_bytes().into(), None);
            continue;
        };
        match files(kind, object).and_then(|files| files.get(key)) {
            Some(value) => set(name.clone(), value, Some(kind)),
            None if optional == Some(true) => {}
            None => {
                let message =
                    format!("{kind:?} {object} has no key {key} for the variable {name}; add it, or correct the key");
                return Err(Verdict::no(ReferenceReason::KeyNotFound, message));
            }
        }
    }
    // No process can have such a value, and the kubelet has the words for that.
    let is_possible = all.values().all(|variable| !variable.value.contains(&0));
    Ok(is_possible.then(|| all.into_values().collect()))
}

/// The kubelet would expand `$(OTHER)` and `$$`.
fn needs_kubelet(variable: &EnvVar) -> bool {
    variable.value.as_ref().is_some_and(|value| value.contains("$(") || value.contains("$$"))
}
