//! What the command line must know about each kind.

use std::sync::OnceLock;

pub use fissile_crds::Kind;
use fissile_crds::{Function, KubernetesWatchTrigger, Package, Problem};
use serde_json::Value;

use crate::json::Fields;
use crate::references::{self, Reference};
use crate::{object, yaml};

pub const API_VERSION: &str = "fission.io/v1";

pub trait KindExt {
    /// Its name in a line that reports success.
    fn noun(self) -> &'static str;

    /// What the name of its spec file starts with.
    fn file_prefix(self) -> &'static str;

    /// The OpenAPI schema of its `spec`.
    fn schema(self) -> &'static Value;

    /// What admission would deny, whatever else is in the cluster.
    fn problems(self, object: &Value) -> Vec<Problem>;

    fn references(self, object: &Value) -> Vec<Reference>;

    fn refers_to(self, object: &Value, target: (Kind, &str)) -> bool;

    /// Puts the object, and the references in it, into `namespace`: those that name none, or with `force` all.
    fn fill_namespaces(self, object: &mut Value, namespace: &str, force: bool);
}

impl KindExt for Kind {
    fn noun(self) -> &'static str {
        match self {
            Self::Environment => "environment",
            Self::Package => "Package",
            Self::Function => "function",
            Self::FunctionVersion => "function version",
            Self::FunctionAlias => "function alias",
            Self::HttpTrigger | Self::KubernetesWatchTrigger | Self::TimeTrigger | Self::MessageQueueTrigger => {
                "trigger"
            }
            Self::CanaryConfig => "canary config",
        }
    }

    fn file_prefix(self) -> &'static str {
        match self {
            Self::Environment => "env",
            Self::Package => "package",
            Self::Function => "function",
            Self::FunctionVersion => "version",
            Self::FunctionAlias => "alias",
            Self::HttpTrigger => "route",
            Self::KubernetesWatchTrigger => "kubewatch",
            Self::TimeTrigger => "timetrigger",
            Self::MessageQueueTrigger => "mqtrigger",
            Self::CanaryConfig => "canary",
        }
    }

    fn schema(self) -> &'static Value {
        static SCHEMAS: [OnceLock<Value>; Kind::ALL.len()] = [const { OnceLock::new() }; Kind::ALL.len()];
        SCHEMAS[self as usize].get_or_init(|| {
            let definition = yaml::parse(generated_definition(self)).expect("the file is generated")[0].root.to_json();
            definition.at("spec.versions")[0].at("schema.openAPIV3Schema.properties.spec").clone()
        })
    }

    fn problems(self, object: &Value) -> Vec<Problem> {
        let unreadable = |error: serde_json::Error| vec![Problem::new("spec", error.to_string())];
        [crate::metadata::problems(object), self.parse(object).map_or_else(unreadable, |it| it.validate())].concat()
    }

    fn references(self, object: &Value) -> Vec<Reference> {
        // Only broken metadata cannot be read. A cluster has none, and in a file `problems` reports it.
        references::of_document(self, object).unwrap_or_default()
    }

    fn refers_to(self, object: &Value, (kind, name): (Self, &str)) -> bool {
        self.references(object).iter().any(|reference| reference.kind == kind && reference.name == name)
    }

    fn fill_namespaces(self, object: &mut Value, namespace: &str, force: bool) {
        if !namespace.is_empty() && (force || object.namespace().is_empty()) {
            object.set("metadata.namespace", namespace);
        }
        let own = object.namespace().to_owned();
        let fill = |name: &str, namespace: &mut String| {
            if !name.is_empty() && !own.is_empty() && (force || namespace.is_empty()) {
                namespace.clone_from(&own);
            }
        };
        // Only broken metadata cannot be read. A cluster has none, and in a file `problems` reports it.
        let _ = match self {
            Self::Package => object::edit(object, |Package { spec, .. }| {
                fill(&spec.environment.name, &mut spec.environment.namespace);
                Ok(())
            }),
            Self::Function => object::edit(object, |Function { spec, .. }| {
                fill(&spec.environment.name, &mut spec.environment.namespace);
                fill(&spec.package.packageref.name, &mut spec.package.packageref.namespace);
                spec.secrets
                    .iter_mut()
                    .chain(&mut spec.configmaps)
                    .for_each(|data| fill(&data.name, &mut data.namespace));
                Ok(())
            }),
            Self::KubernetesWatchTrigger => object::edit(object, |KubernetesWatchTrigger { spec, .. }| {
                fill(&spec.r#type, &mut spec.namespace);
                Ok(())
            }),
            Self::Environment
            | Self::FunctionVersion
            | Self::FunctionAlias
            | Self::HttpTrigger
            | Self::TimeTrigger
            | Self::MessageQueueTrigger
            | Self::CanaryConfig => Ok(()),
        };
    }
}

/// Reading the generated file is many times quicker than deriving the schema.
fn generated_definition(kind: Kind) -> &'static str {
    match kind {
        Kind::Environment => include_str!("../../config/helm/fissile/crds/environments.yaml"),
        Kind::Package => include_str!("../../config/helm/fissile/crds/packages.yaml"),
        Kind::Function => include_str!("../../config/helm/fissile/crds/functions.yaml"),
        Kind::FunctionVersion => include_str!("../../config/helm/fissile/crds/functionversions.yaml"),
        Kind::FunctionAlias => include_str!("../../config/helm/fissile/crds/functionaliases.yaml"),
        Kind::HttpTrigger => include_str!("../../config/helm/fissile/crds/httptriggers.yaml"),
        Kind::KubernetesWatchTrigger => include_str!("../../config/helm/fissile/crds/kuberneteswatchtriggers.yaml"),
        Kind::TimeTrigger => include_str!("../../config/helm/fissile/crds/timetriggers.yaml"),
        Kind::MessageQueueTrigger => include_str!("../../config/helm/fissile/crds/messagequeuetriggers.yaml"),
        Kind::CanaryConfig => include_str!("../../config/helm/fissile/crds/canaryconfigs.yaml"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_schema_is_the_one_that_the_types_give() {
        let derived = fissile_crds::definitions::all();
        for kind in Kind::ALL {
            let definition = derived.iter().find(|it| it.text("spec.names.kind") == kind.name()).unwrap();
            assert!(
                kind.schema() == definition.at("spec.versions")[0].at("schema.openAPIV3Schema.properties.spec"),
                "{kind}"
            );
            assert!(
                crate::resource::Resource::from(*kind).collection(None).ends_with(definition.text("spec.names.plural"))
            );
        }
    }
}
