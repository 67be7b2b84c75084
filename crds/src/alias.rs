//! FunctionAlias: a name that leads to one version of a function, or is split between two.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::{CustomResource, ResourceExt};

use crate::encoding::{api_types, given};
use crate::labels;

api_types! {
    /// Where the alias should lead. Calls follow its status, which changes once the new version has loaded.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "FunctionAlias", plural = "functionaliases", namespaced)]
    #[kube(status = "FunctionAliasStatus", derive = "PartialEq", derive = "Default")]
    #[kube(doc = "A name for a version of a function, which can be moved.")]
    #[schemars(extend("required" = ["functionName"]))]
    pub struct FunctionAliasSpec {
        pub function_name: String,
        /// The whole name of a FunctionVersion.
        pub version: String,
        /// In place of version: the newest version with this digest.
        pub package_digest: String,
        /// The percentage of the calls that the primary version gets. Default 100.
        pub weight: Option<i32>,
        /// The version that gets the other calls.
        pub secondary_version: String,
    }

    pub struct FunctionAliasStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: i64,
        /// The primary version that calls reach.
        pub resolved_version: String,
        /// The primary version's percentage, while the calls are split.
        pub weight: Option<i32>,
        /// The version that the other calls reach.
        pub secondary_version: String,
        /// The versions that are being loaded before they get calls, each with the pods that it should have.
        pub pending_versions: BTreeMap<String, u32>,
        /// The last ten former primary versions, newest last.
        pub history: Vec<AliasTarget>,
        /// What a canary has put in the place of the spec, until the alias is edited.
        pub canary: Option<AliasCanary>,
    }

    pub struct AliasTarget {
        pub version: String,
        pub package_digest: String,
        pub switched_at: Option<Time>,
    }

    pub struct AliasCanary {
        /// The CanaryConfig.
        pub name: String,
        pub old_version: String,
        pub new_version: String,
        /// The new version's percentage.
        pub weight: i32,
        /// Which edit of the alias it replaces.
        pub replaces: String,
    }
}

/// The versions that share an alias's calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub primary: String,
    /// With its percentage, which is above 0.
    pub secondary: Option<(String, u32)>,
}

impl Split {
    /// `weight` is the primary's percentage.
    pub fn new(primary: &str, secondary: &str, weight: Option<i32>) -> Self {
        let share = 100 - weight.unwrap_or(100).clamp(0, 100).unsigned_abs();
        let secondary = given(secondary).filter(|name| share > 0 && *name != primary);
        Self { primary: primary.to_owned(), secondary: secondary.map(|name| (name.to_owned(), share)) }
    }

    /// The versions that get calls, with their percentages.
    pub fn shares(&self) -> impl Iterator<Item = (&str, u32)> {
        let secondary = self.secondary.as_ref().map(|(name, share)| (name.as_str(), *share));
        let primary = (self.primary.as_str(), 100 - secondary.map_or(0, |(_, share)| share));
        [primary].into_iter().chain(secondary).filter(|(_, share)| *share > 0)
    }

    pub fn share_of(&self, version: &str) -> u32 {
        self.shares().find(|(name, _)| *name == version).map_or(0, |(_, share)| share)
    }
}

impl AliasCanary {
    pub fn split(&self) -> Split {
        match self.weight {
            100.. => Split::new(&self.new_version, "", None),
            weight => Split::new(&self.old_version, &self.new_version, Some(100 - weight.max(0))),
        }
    }
}

impl FunctionAlias {
    /// The names that the object of a function's alias may have. The first lets each function have its own `prod`.
    pub fn object_names(function: &str, alias: &str) -> [String; 2] {
        [format!("{function}.{alias}"), alias.to_owned()]
    }

    /// The name by which triggers and URLs call it.
    pub fn alias_name(&self) -> &str {
        let name = self.metadata.name.as_deref().unwrap_or_default();
        name.strip_prefix(self.spec.function_name.as_str()).and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)
    }

    /// Where calls go. `None` until it has been resolved once.
    pub fn served(&self) -> Option<Split> {
        let status = self.status.as_ref()?;
        Some(Split::new(given(&status.resolved_version)?, &status.secondary_version, status.weight))
    }

    /// Changes whenever a person moves the alias, even to where its spec already points.
    pub fn edit_mark(&self) -> String {
        let moved_at = self.annotations().get(labels::MOVED_AT).map_or("", String::as_str);
        format!("{}/{moved_at}", self.metadata.generation.unwrap_or_default())
    }

    /// What a canary has put in the place of the spec, unless the alias has been edited since.
    pub fn canary(&self) -> Option<&AliasCanary> {
        self.status.as_ref()?.canary.as_ref().filter(|canary| canary.replaces == self.edit_mark())
    }

    /// The versions that calls reach now, or are meant to reach.
    pub fn versions_in_use(&self) -> impl Iterator<Item = &str> {
        let served = self.status.iter().flat_map(|status| [&status.resolved_version, &status.secondary_version]);
        let pending = self.status.iter().flat_map(|status| status.pending_versions.keys());
        let asked = [&self.spec.version, &self.spec.secondary_version];
        asked.into_iter().chain(served).chain(pending).filter_map(|name| given(name))
    }

    /// Newest last.
    pub fn former_versions(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.status.iter().flat_map(|status| &status.history).map(|target| target.version.as_str())
    }
}
