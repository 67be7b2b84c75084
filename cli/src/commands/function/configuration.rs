//! The flags that give a function Secrets, ConfigMaps and variables. A flag that is given replaces what it set before.

use clap::Args;
use fissile_crds::{DataReference, FunctionSpec};
use k8s_openapi::api::core::v1::{
    ConfigMapEnvSource, ConfigMapKeySelector, EnvFromSource, EnvVar, EnvVarSource, SecretEnvSource, SecretKeySelector,
};

use crate::flag_values::{Pair, pair, set_list, variable};

#[derive(Args)]
#[command(next_help_heading = "Configuration")]
pub struct Configuration {
    /// A Secret that the function can read
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// A ConfigMap that the function can read
    #[arg(long, value_name = "NAME")]
    configmap: Vec<String>,
    /// An environment variable
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = pair)]
    env_var: Vec<Pair>,
    /// Variables from a Secret: NAME for all its keys, NAME/KEY for one, NAME/KEY:VARIABLE to rename it
    #[arg(long, value_name = "NAME")]
    env_from_secret: Vec<String>,
    /// Variables from a ConfigMap, in the same forms
    #[arg(long, value_name = "NAME")]
    env_from_configmap: Vec<String>,
}

impl Configuration {
    pub fn apply(&self, spec: &mut FunctionSpec) {
        set_references(&mut spec.secrets, &self.secret);
        set_references(&mut spec.configmaps, &self.configmap);
        if !self.env_var.is_empty() {
            spec.env.retain(|variable| variable.value_from.is_some());
            spec.env.extend(self.env_var.iter().map(variable));
        }
        set_variables(spec, Origin::Secret, &self.env_from_secret);
        set_variables(spec, Origin::ConfigMap, &self.env_from_configmap);
    }
}

/// One that stays keeps its `mountPath`.
fn set_references(references: &mut Vec<DataReference>, names: &[String]) {
    let known = references.clone();
    let reference = |name: &String| match known.iter().find(|known| known.name == *name) {
        Some(known) => known.clone(),
        None => DataReference { name: name.clone(), ..DataReference::default() },
    };
    set_list(references, names.iter().map(reference));
}

#[derive(Clone, Copy)]
enum Origin {
    Secret,
    ConfigMap,
}

/// Each of `given` is `NAME`, `NAME/KEY` or `NAME/KEY:VARIABLE`.
fn set_variables(spec: &mut FunctionSpec, origin: Origin, given: &[String]) {
    if given.is_empty() {
        return;
    }
    origin.remove_variables(spec);
    for text in given {
        match text.split_once('/') {
            None => spec.env_from.push(origin.all_keys(text.clone())),
            Some((name, key)) => {
                let (key, variable) = key.split_once(':').unwrap_or((key, key));
                let value_from = Some(origin.one_key(name.into(), key.into()));
                spec.env.push(EnvVar { name: variable.into(), value: None, value_from });
            }
        }
    }
}

impl Origin {
    fn remove_variables(self, spec: &mut FunctionSpec) {
        spec.env.retain(|variable| match (self, &variable.value_from) {
            (_, None) => true,
            (Self::Secret, Some(source)) => source.secret_key_ref.is_none(),
            (Self::ConfigMap, Some(source)) => source.config_map_key_ref.is_none(),
        });
        spec.env_from.retain(|source| match self {
            Self::Secret => source.secret_ref.is_none(),
            Self::ConfigMap => source.config_map_ref.is_none(),
        });
    }

    fn all_keys(self, name: String) -> EnvFromSource {
        let mut source = EnvFromSource::default();
        match self {
            Self::Secret => source.secret_ref = Some(SecretEnvSource { name, optional: None }),
            Self::ConfigMap => source.config_map_ref = Some(ConfigMapEnvSource { name, optional: None }),
        }
        source
    }

    fn one_key(self, name: String, key: String) -> EnvVarSource {
        let mut source = EnvVarSource::default();
        match self {
            Self::Secret => source.secret_key_ref = Some(SecretKeySelector { name, key, optional: None }),
            Self::ConfigMap => source.config_map_key_ref = Some(ConfigMapKeySelector { name, key, optional: None }),
        }
        source
    }
}
