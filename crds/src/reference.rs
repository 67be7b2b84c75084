//! References between objects, and the one resolver from a trigger to what it calls.

use std::collections::BTreeMap;

use crate::encoding::{api_types, given, nullable};
use crate::{FunctionAlias, Split, function_of_version};
use crate::{
    conditions::Verdict,
    reasons::{INVALID_SPEC, ReferenceReason},
};

api_types! {
    pub struct ObjectReference {
        /// Empty, or the namespace of the object that holds the reference.
        pub namespace: String,
        pub name: String,
    }

    /// The function that a trigger calls, in the trigger's namespace.
    pub struct FunctionReference {
        /// "name", or on an HTTPTrigger "function-weights".
        pub r#type: String,
        /// The Function, with type "name".
        pub name: String,
        /// Each Function's share of the calls, with type "function-weights".
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub functionweights: BTreeMap<String, i32>,
        /// An alias of the function, to call in place of its present spec.
        pub alias: String,
        /// The whole name of a version of the function, to call in place of its present spec.
        pub version: String,
    }
}

/// What one namespace holds that can be called.
pub trait Callables {
    fn has_function(&self, name: &str) -> bool;

    fn has_version(&self, name: &str) -> bool;

    /// The function that a FunctionAlias object belongs to, and where it leads if it has been resolved.
    fn alias(&self, object_name: &str) -> Option<(String, Option<Split>)>;
}

/// What a call runs, by the name of its object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callable {
    Function(String),
    Version(String),
}

/// Why a reference leads to no function.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unresolved {
    #[error("spec.functionref: Function {0} does not exist in this namespace; create it, or correct the name")]
    NotFound(String),
    #[error("spec.functionref: FunctionVersion {0} does not exist in this namespace; publish it, or correct the name")]
    VersionNotFound(String),
    #[error("spec.functionref.alias: Function {function} has no alias {alias}; create it, or correct the name")]
    AliasNotFound { function: String, alias: String },
    #[error("spec.functionref.alias: FunctionAlias {0} leads to no version yet; its status says why")]
    AliasUnresolved(String),
    #[error("spec.functionref: it names no function; set name, or give a function a weight above 0")]
    Empty,
}

impl Unresolved {
    /// Whether it can pass with no edit of the reference.
    pub fn is_missing_object(&self) -> bool {
        *self != Self::Empty
    }
}

impl From<Unresolved> for Verdict {
    fn from(cause: Unresolved) -> Self {
        let reason = if cause.is_missing_object() { ReferenceReason::FunctionNotFound.into() } else { INVALID_SPEC };
        Self::no(reason, cause.to_string())
    }
}

/// What a reference leads to: at least one target, each with a weight above zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved<F> {
    targets: Vec<(F, u32)>,
    total_weight: u64,
}

impl<F> Resolved<F> {
    /// Chooses in proportion to the weights, given a uniformly random number.
    pub fn pick(&self, random: u64) -> &F {
        let mut rest = random % self.total_weight;
        for (target, weight) in &self.targets {
            match rest.checked_sub(u64::from(*weight)) {
                Some(left) => rest = left,
                None => return target,
            }
        }
        &self.targets[0].0
    }

    pub fn targets(&self) -> &[(F, u32)] {
        &self.targets
    }

    pub fn map<G>(self, mut change: impl FnMut(F) -> G) -> Resolved<G> {
        let targets = self.targets.into_iter().map(|(target, weight)| (change(target), weight)).collect();
        Resolved { targets, total_weight: self.total_weight }
    }
}

impl FunctionReference {
    pub const BY_NAME: &str = "name";
    pub const BY_WEIGHTS: &str = "function-weights";

    pub fn named(name: impl Into<String>) -> Self {
        Self { r#type: Self::BY_NAME.into(), name: name.into(), ..Self::default() }
    }

    /// From `NAME`, `NAME:ALIAS` or `NAME:VERSION`, as in an internal URL.
    pub fn from_qualified_name(text: &str) -> Self {
        match text.split_once(':') {
            None | Some((_, "")) => Self::named(text),
            Some((name, version)) if function_of_version(version) == Some(name) => {
                Self { version: version.into(), ..Self::named(name) }
            }
            Some((name, alias)) => Self { alias: alias.into(), ..Self::named(name) },
        }
    }

    /// The reverse of [`Self::from_qualified_name`].
    pub fn qualified_name(&self) -> String {
        self.qualifier().map_or_else(|| self.name.clone(), |qualifier| format!("{}:{qualifier}", self.name))
    }

    pub fn is_weighted(&self) -> bool {
        self.r#type == Self::BY_WEIGHTS
    }

    /// The functions that get calls, with their weights. One of weight 0 is left out, and so may be deleted.
    pub fn targets(&self) -> impl Iterator<Item = (&str, u32)> {
        let named = (!self.is_weighted() && !self.name.is_empty()).then_some((self.name.as_str(), 1));
        let weighted = self.functionweights.iter().filter(|(_, weight)| self.is_weighted() && **weight > 0);
        named.into_iter().chain(weighted.map(|(name, weight)| (name.as_str(), weight.unsigned_abs())))
    }

    /// The alias or the version that it pins, if any.
    pub fn qualifier(&self) -> Option<&str> {
        given(&self.alias).or(given(&self.version))
    }

    pub fn resolve(&self, namespace: &impl Callables) -> Result<Resolved<Callable>, Unresolved> {
        if let Some((missing, _)) = self.targets().find(|(name, _)| !namespace.has_function(name)) {
            return Err(Unresolved::NotFound(missing.to_owned()));
        }
        let targets: Vec<_> = match self.pinned_versions(namespace)? {
            None => self.targets().map(|(name, weight)| (Callable::Function(name.to_owned()), weight)).collect(),
            Some(split) => {
                let is_its_own = |name| function_of_version(name) == Some(&self.name) && namespace.has_version(name);
                if let Some((missing, _)) = split.shares().find(|(name, _)| !is_its_own(name)) {
                    return Err(Unresolved::VersionNotFound(missing.to_owned()));
                }
                split.shares().map(|(name, share)| (Callable::Version(name.to_owned()), share)).collect()
            }
        };
        match targets.iter().map(|(_, weight)| u64::from(*weight)).sum() {
            0 => Err(Unresolved::Empty),
            total_weight => Ok(Resolved { targets, total_weight }),
        }
    }

    /// `None` if the reference means the Function's present spec.
    fn pinned_versions(&self, namespace: &impl Callables) -> Result<Option<Split>, Unresolved> {
        if self.alias.is_empty() {
            return Ok(given(&self.version).map(|version| Split::new(version, "", None)));
        }
        for object_name in FunctionAlias::object_names(&self.name, &self.alias) {
            if let Some((_, split)) = namespace.alias(&object_name).filter(|(function, _)| *function == self.name) {
                return split.map(Some).ok_or(Unresolved::AliasUnresolved(object_name));
            }
        }
        Err(Unresolved::AliasNotFound { function: self.name.clone(), alias: self.alias.clone() })
    }
}
