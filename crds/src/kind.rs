//! The one list of the kinds that users write. Code that differs by kind matches on [`Kind`] with no wildcard,
//! so a kind that is added here does not compile until every such place has it.

use std::fmt;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResourceExt, Resource};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::Validate;

/// The type of one of the kinds.
pub trait Object: Resource<DynamicType = ()> + Clone + Default + Serialize + DeserializeOwned + Send + Sync {
    const KIND: Kind;

    fn conditions(&self) -> &[Condition];
}

macro_rules! kinds {
    ($($kind:ident: $name:literal, $plural:literal;)*) => {
        /// In the order in which they can be applied: each refers only to those before it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($kind),*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            /// As in a manifest's `kind`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => $name),*
                }
            }

            /// As in the API's paths, and in RBAC rules.
            pub fn plural(self) -> &'static str {
                match self {
                    $(Self::$kind => $plural),*
                }
            }

            pub fn parse(self, object: &Value) -> serde_json::Result<Box<dyn Validate>> {
                Ok(match self {
                    $(Self::$kind => Box::new(crate::$kind::deserialize(object)?)),*
                })
            }

            pub(crate) fn derived_definition(self) -> CustomResourceDefinition {
                match self {
                    $(Self::$kind => crate::$kind::crd()),*
                }
            }
        }

        $(impl Object for crate::$kind {
            const KIND: Kind = Kind::$kind;

            fn conditions(&self) -> &[Condition] {
                self.status.as_ref().map_or(&[], |status| &status.conditions)
            }
        })*
    };
}

kinds! {
    Environment: "Environment", "environments";
    Package: "Package", "packages";
    Function: "Function", "functions";
    FunctionVersion: "FunctionVersion", "functionversions";
    FunctionAlias: "FunctionAlias", "functionaliases";
    HttpTrigger: "HTTPTrigger", "httptriggers";
    KubernetesWatchTrigger: "KubernetesWatchTrigger", "kuberneteswatchtriggers";
    TimeTrigger: "TimeTrigger", "timetriggers";
    MessageQueueTrigger: "MessageQueueTrigger", "messagequeuetriggers";
    CanaryConfig: "CanaryConfig", "canaryconfigs";
}

impl Kind {
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_types_and_the_chart_know_every_kind_by_these_names() {
        let rights = include_str!("../../config/helm/fissile/rights.yaml");
        let helpers = include_str!("../../config/helm/fissile/templates/_helpers.tpl");
        for kind in Kind::ALL {
            let names = kind.derived_definition().spec.names;
            assert_eq!([&names.kind, &names.plural], [kind.name(), kind.plural()]);
            assert!(rights.contains(&format!("- {}/status", kind.plural())), "the operator has no right to {kind}");
            assert!(rights.contains(&format!("- {}\n", kind.plural())), "the operator cannot watch {kind}");
            assert!(helpers.contains(kind.plural()), "the webhook and the users' roles lack {kind}");
        }
    }
}
