//! References to objects that do not exist yet.

use fissile_crds::{
    CanaryConfig, Environment, Function, FunctionAlias, FunctionReference, FunctionVersion, HttpTrigger,
    KubernetesWatchTrigger, MessageQueueTrigger, Package, TimeTrigger, function_of_version, labels,
};
use futures::{StreamExt, stream};

use crate::{Decision, Lookup, Referent};

const LOOKUPS_AT_ONCE: usize = 8;

pub(crate) struct Reference {
    field: String,
    kind: Referent,
    name: String,
}

#[derive(Default)]
struct References(Vec<Reference>);

impl References {
    /// An empty name refers to nothing.
    fn with(mut self, field: impl Into<String>, kind: Referent, name: &str) -> Self {
        if !name.is_empty() && !self.0.iter().any(|known| known.kind == kind && known.name == name) {
            self.0.push(Reference { field: field.into(), kind, name: name.to_owned() });
        }
        self
    }

    fn unless_optional(self, optional: Option<bool>, field: String, kind: Referent, name: &str) -> Self {
        if optional == Some(true) { self } else { self.with(field, kind, name) }
    }

    fn to_functions(reference: &FunctionReference) -> Self {
        let field = if reference.is_weighted() { "spec.functionref.functionweights" } else { "spec.functionref.name" };
        let alias = if reference.alias.is_empty() { String::new() } else { reference.qualified_name() };
        reference
            .targets()
            .fold(Self::default(), |all, (name, _)| all.with(field, Referent::Function, name))
            .with("spec.functionref.alias", Referent::FunctionAlias, &alias)
            .with("spec.functionref.version", Referent::FunctionVersion, &reference.version)
    }
}

pub(crate) trait Refers {
    fn references(&self) -> Vec<Reference>;
}

pub(crate) async fn check(
    references: Vec<Reference>,
    earlier: &[Reference],
    namespace: &str,
    lookup: &impl Lookup,
    decision: &mut Decision,
) {
    let is_strict = lookup.namespace_label(namespace, labels::REFERENCES).as_deref() == Some(labels::STRICT);
    let look = |reference: Reference| async move {
        let found = lookup.exists(reference.kind, namespace, &reference.name).await;
        (reference, found)
    };
    let mut answers = stream::iter(references).map(look).buffered(LOOKUPS_AT_ONCE);
    while let Some((Reference { field, kind, name }, found)) = answers.next().await {
        // An object whose reference broke later can still be edited.
        let must_exist = is_strict && !earlier.iter().any(|old| old.kind == kind && old.name == name);
        let missing = format!("{kind} {name} does not exist in namespace {namespace}");
        match (found, must_exist) {
            (Ok(true), _) => {}
            (Ok(false), false) => decision.warn(field, format!("{missing}; create it, or correct the name")),
            (Ok(false), true) => {
                decision.deny(
                    field,
                    format!("{missing}, which is labelled {}=strict; create it first", labels::REFERENCES),
                );
            }
            (Err(cause), _) => {
                let message = format!("cannot tell whether {kind} {name} exists: {cause}");
                // The rest would wait as long, and the API server would give up on the whole review.
                return match must_exist {
                    true => decision.deny(field, format!("{message}; try again")),
                    false => decision.warn(field, message),
                };
            }
        }
    }
}

impl Refers for Environment {
    fn references(&self) -> Vec<Reference> {
        References::default().with("spec.imagepullsecret", Referent::Secret, &self.spec.imagepullsecret).0
    }
}

impl Refers for Package {
    fn references(&self) -> Vec<Reference> {
        References::default().with("spec.environment.name", Referent::Environment, &self.spec.environment.name).0
    }
}

impl Refers for Function {
    fn references(&self) -> Vec<Reference> {
        let spec = &self.spec;
        let field = if spec.environment.name.is_empty() { "spec.environmentName" } else { "spec.environment.name" };
        let mut all =
            References::default().with(field, Referent::Environment, self.environment_name().unwrap_or_default());
        if !self.has_inline_code() {
            all = all.with("spec.package.packageref.name", Referent::Package, &self.package_name().unwrap_or_default());
        }
        for (list, kind, entries) in
            [("secrets", Referent::Secret, &spec.secrets), ("configmaps", Referent::ConfigMap, &spec.configmaps)]
        {
            for (index, entry) in entries.iter().enumerate() {
                all = all.with(format!("spec.{list}[{index}].name"), kind, &entry.name);
            }
        }
        for (index, variable) in spec.env.iter().enumerate() {
            let Some(source) = &variable.value_from else { continue };
            let field = format!("spec.env[{index}].valueFrom");
            if let Some(key) = &source.secret_key_ref {
                all = all.unless_optional(key.optional, field, Referent::Secret, &key.name);
            } else if let Some(key) = &source.config_map_key_ref {
                all = all.unless_optional(key.optional, field, Referent::ConfigMap, &key.name);
            }
        }
        for (index, source) in spec.env_from.iter().enumerate() {
            let field = format!("spec.envFrom[{index}]");
            if let Some(secret) = &source.secret_ref {
                all = all.unless_optional(secret.optional, field, Referent::Secret, &secret.name);
            } else if let Some(map) = &source.config_map_ref {
                all = all.unless_optional(map.optional, field, Referent::ConfigMap, &map.name);
            }
        }
        all.0
    }
}

impl Refers for FunctionVersion {
    fn references(&self) -> Vec<Reference> {
        References::default().with("spec.functionName", Referent::Function, &self.spec.function_name).0
    }
}

impl Refers for FunctionAlias {
    fn references(&self) -> Vec<Reference> {
        References::default()
            .with("spec.functionName", Referent::Function, &self.spec.function_name)
            .with("spec.version", Referent::FunctionVersion, &self.spec.version)
            .with("spec.secondaryVersion", Referent::FunctionVersion, &self.spec.secondary_version)
            .0
    }
}

impl Refers for HttpTrigger {
    fn references(&self) -> Vec<Reference> {
        let keys = self.spec.auth.as_ref().and_then(|auth| auth.api_keys.as_ref()).map_or("", |keys| &keys.secret);
        References::to_functions(&self.spec.functionref).with("spec.auth.apiKeys.secret", Referent::Secret, keys).0
    }
}

impl Refers for TimeTrigger {
    fn references(&self) -> Vec<Reference> {
        References::to_functions(&self.spec.functionref).0
    }
}

impl Refers for KubernetesWatchTrigger {
    fn references(&self) -> Vec<Reference> {
        References::to_functions(&self.spec.functionref).0
    }
}

impl Refers for MessageQueueTrigger {
    fn references(&self) -> Vec<Reference> {
        References::to_functions(&self.spec.functionref).with("spec.secret", Referent::Secret, &self.spec.secret).0
    }
}

impl Refers for CanaryConfig {
    fn references(&self) -> Vec<Reference> {
        let all = References::default().with("spec.trigger", Referent::HttpTrigger, &self.spec.trigger);
        let (new, old) = (&self.spec.newfunction, &self.spec.oldfunction);
        // Only the trigger tells whether `cart-v2` is a version or a Function, and it may come later.
        if function_of_version(new).is_some() && function_of_version(new) == function_of_version(old) {
            return all.0;
        }
        all.with("spec.newfunction", Referent::Function, new).with("spec.oldfunction", Referent::Function, old).0
    }
}
