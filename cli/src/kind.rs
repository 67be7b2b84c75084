//! The kinds that users write, and what differs between them.

use std::fmt;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use fissile_crds::{self as crds, Problem, Validate};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::cluster::escaped;
use crate::json::Fields;
use crate::spec::yaml;

pub const API_VERSION: &str = "fission.io/v1";

/// In the order of an apply: each refers only to those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Environment,
    Package,
    Function,
    HttpTrigger,
    Watch,
    TimeTrigger,
    QueueTrigger,
    Canary,
}

pub struct Reference {
    pub kind: Kind,
    pub name: String,
    /// Empty for the Package that the operator makes of a Function's inline code.
    pub field: &'static str,
}

impl Kind {
    /// All but the canary, which moves the very weights that an apply would put back.
    pub const IN_SPECS: [Self; 7] = [
        Self::Environment,
        Self::Package,
        Self::Function,
        Self::HttpTrigger,
        Self::Watch,
        Self::TimeTrigger,
        Self::QueueTrigger,
    ];

    /// Its name in the API, in a success line, and in the name of a spec file.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Environment => ["Environment", "environment", "env"],
            Self::Package => ["Package", "Package", "package"],
            Self::Function => ["Function", "function", "function"],
            Self::HttpTrigger => ["HTTPTrigger", "trigger", "route"],
            Self::Watch => ["KubernetesWatchTrigger", "trigger", "kubewatch"],
            Self::TimeTrigger => ["TimeTrigger", "trigger", "timetrigger"],
            Self::QueueTrigger => ["MessageQueueTrigger", "trigger", "mqtrigger"],
            Self::Canary => ["CanaryConfig", "canary config", "canary"],
        }
    }

    pub fn name(self) -> &'static str {
        self.words()[0]
    }

    pub fn noun(self) -> &'static str {
        self.words()[1]
    }

    pub fn file_prefix(self) -> &'static str {
        self.words()[2]
    }

    /// `None` is all namespaces.
    pub fn collection(self, namespace: Option<&str>) -> String {
        let scope = namespace.map(|namespace| format!("namespaces/{}/", escaped(namespace))).unwrap_or_default();
        format!("/apis/{API_VERSION}/{scope}{}s", self.name().to_lowercase())
    }

    pub fn path(self, namespace: &str, name: &str) -> Result<String> {
        // Any of these would name the collection, and deleting that deletes everything.
        ensure!(!name.trim_matches('.').is_empty(), "'{name}' is not the name of a {self}");
        Ok(format!("{}/{}", self.collection(Some(namespace)), escaped(name)))
    }

    pub fn new_object(self, namespace: Option<&str>, name: &str) -> Value {
        let mut object = json!({"apiVersion": API_VERSION, "kind": self.name(), "metadata": {"name": name}});
        object.set_given("metadata.namespace", &namespace);
        object
    }

    /// The OpenAPI schema of its `spec`. Reading the generated file is many times quicker than deriving it.
    pub fn schema(self) -> &'static Value {
        static SCHEMAS: [OnceLock<Value>; 8] = [const { OnceLock::new() }; 8];
        SCHEMAS[self as usize].get_or_init(|| {
            let definition = yaml::parse(self.definition()).expect("the file is generated")[0].root.to_json();
            definition.at("spec.versions")[0].at("schema.openAPIV3Schema.properties.spec").clone()
        })
    }

    fn definition(self) -> &'static str {
        match self {
            Self::Environment => include_str!("../../config/crds/environments.yaml"),
            Self::Package => include_str!("../../config/crds/packages.yaml"),
            Self::Function => include_str!("../../config/crds/functions.yaml"),
            Self::HttpTrigger => include_str!("../../config/crds/httptriggers.yaml"),
            Self::Watch => include_str!("../../config/crds/kuberneteswatchtriggers.yaml"),
            Self::TimeTrigger => include_str!("../../config/crds/timetriggers.yaml"),
            Self::QueueTrigger => include_str!("../../config/crds/messagequeuetriggers.yaml"),
            Self::Canary => include_str!("../../config/crds/canaryconfigs.yaml"),
        }
    }

    /// What admission would deny, whatever else is in the cluster.
    pub fn problems(self, object: &Value) -> Vec<Problem> {
        let unreadable = |error: serde_json::Error| vec![Problem::new("spec", error.to_string())];
        [crate::metadata::problems(object), self.parse(object).map_or_else(unreadable, |it| it.validate())].concat()
    }

    pub fn parse(self, object: &Value) -> serde_json::Result<Box<dyn Validate>> {
        fn typed<K: DeserializeOwned + Validate + 'static>(object: &Value) -> serde_json::Result<Box<dyn Validate>> {
            Ok(Box::new(serde_json::from_value::<K>(object.clone())?))
        }
        match self {
            Self::Environment => typed::<crds::Environment>(object),
            Self::Package => typed::<crds::Package>(object),
            Self::Function => typed::<crds::Function>(object),
            Self::HttpTrigger => typed::<crds::HttpTrigger>(object),
            Self::Watch => typed::<crds::KubernetesWatchTrigger>(object),
            Self::TimeTrigger => typed::<crds::TimeTrigger>(object),
            Self::QueueTrigger => typed::<crds::MessageQueueTrigger>(object),
            Self::Canary => typed::<crds::CanaryConfig>(object),
        }
    }

    pub fn references(self, object: &Value) -> Vec<Reference> {
        let fields: &[(Self, &'static str)] = match self {
            Self::Environment => &[],
            Self::Package => &[(Self::Environment, "spec.environment.name")],
            Self::Function => &[
                (Self::Environment, "spec.environment.name"),
                (Self::Environment, "spec.environmentName"),
                (Self::Package, "spec.package.packageref.name"),
            ],
            Self::Canary => &[(Self::HttpTrigger, "spec.trigger")],
            _ => &[(Self::Function, "spec.functionref.name")],
        };
        let mut found: Vec<_> = fields
            .iter()
            .map(|&(kind, field)| Reference { kind, name: object.text(field).to_owned(), field })
            .collect();
        let field = "spec.functionref.functionweights";
        found.extend(object.pairs(field).map(|(name, _)| Reference {
            kind: Self::Function,
            name: name.clone(),
            field,
        }));
        if self == Self::Function && object.text("spec.package.packageref.name").is_empty() {
            let function = serde_json::from_value::<crds::Function>(object.clone()).unwrap_or_default();
            found.extend(function.package_name().map(|name| Reference {
                kind: Self::Package,
                name: name.into(),
                field: "",
            }));
        }
        found.retain(|reference| !reference.name.is_empty());
        found
    }

    pub fn refers_to(self, object: &Value, (kind, name): (Self, &str)) -> bool {
        self.references(object).iter().any(|reference| reference.kind == kind && reference.name == name)
    }

    /// Puts the object, and the references in it, into `namespace`: those that name none, or with `force` all.
    pub fn fill_namespaces(self, object: &mut Value, namespace: &str, force: bool) {
        let fill = |holder: &mut Value, namespace: &str| {
            if !namespace.is_empty() && (force || holder.text("namespace").is_empty()) {
                holder.set("namespace", namespace);
            }
        };
        fill(object.entry("metadata"), namespace);
        let own = object.namespace().to_owned();
        if self == Self::Watch {
            fill(object.entry("spec"), &own);
        }
        for pointer in ["/spec/environment", "/spec/package/packageref", "/spec/secrets", "/spec/configmaps"] {
            let references = match object.pointer_mut(pointer) {
                Some(Value::Array(several)) => several.as_mut_slice(),
                Some(one) => std::slice::from_mut(one),
                None => &mut [],
            };
            references.iter_mut().filter(|it| !it.text("name").is_empty()).for_each(|it| fill(it, &own));
        }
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
    fn each_schema_is_the_one_that_the_types_give() {
        let derived = crds::definitions::all();
        for kind in Kind::IN_SPECS.into_iter().chain([Kind::Canary]) {
            let definition = derived.iter().find(|it| it.text("spec.names.kind") == kind.name()).unwrap();
            assert!(
                kind.schema() == definition.at("spec.versions")[0].at("schema.openAPIV3Schema.properties.spec"),
                "{kind}"
            );
            assert!(kind.collection(None).ends_with(definition.text("spec.names.plural")));
        }
    }
}
