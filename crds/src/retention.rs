//! Which versions may be deleted.

use std::borrow::Borrow;
use std::collections::HashSet;

use kube::ResourceExt;

use crate::{CanaryConfig, FunctionAlias, FunctionReference, FunctionVersion, Kind, Object};

/// An object that needs a version.
#[derive(Clone, Debug, PartialEq)]
pub struct VersionUser {
    pub version: String,
    pub kind: Kind,
    pub name: String,
    /// An alias that led to it once, and can be rolled back to it.
    pub is_former: bool,
}

/// A kind whose objects can name versions.
pub trait UsesVersions: Object {
    /// The versions that it calls or may call.
    fn versions(&self) -> Vec<&str>;

    /// The versions that it called before.
    fn former_versions(&self) -> Vec<&str> {
        Vec::new()
    }

    fn as_users(&self) -> Vec<VersionUser> {
        let user = |version: &str, is_former| VersionUser {
            version: version.to_owned(),
            kind: Self::KIND,
            name: self.name_any(),
            is_former,
        };
        let present = self.versions().into_iter().map(|version| user(version, false));
        present.chain(self.former_versions().into_iter().map(|version| user(version, true))).collect()
    }
}

impl UsesVersions for FunctionAlias {
    fn versions(&self) -> Vec<&str> {
        let mut versions: Vec<_> = self.versions_in_use().collect();
        versions.sort_unstable();
        versions.dedup();
        versions
    }

    fn former_versions(&self) -> Vec<&str> {
        FunctionAlias::former_versions(self).collect()
    }
}

impl UsesVersions for CanaryConfig {
    fn versions(&self) -> Vec<&str> {
        if self.ending().is_some() { Vec::new() } else { vec![&self.spec.oldfunction, &self.spec.newfunction] }
    }
}

fn pinned(reference: &FunctionReference) -> Vec<&str> {
    Vec::from_iter(Some(reference.version.as_str()).filter(|version| !version.is_empty()))
}

macro_rules! triggers_use_versions {
    ($($trigger:ident),*) => {$(
        impl UsesVersions for crate::$trigger {
            fn versions(&self) -> Vec<&str> {
                pinned(&self.spec.functionref)
            }
        }
    )*};
}
triggers_use_versions!(HttpTrigger, TimeTrigger, KubernetesWatchTrigger, MessageQueueTrigger);

/// Of one function's versions, those that are neither among the newest `keep` nor named by any of `users`.
pub fn collectable<'a, V: Borrow<FunctionVersion>>(versions: &'a [V], keep: u32, users: &[VersionUser]) -> Vec<&'a V> {
    let used: HashSet<_> = users.iter().map(|user| user.version.as_str()).collect();
    let mut oldest_first: Vec<_> = versions.iter().collect();
    oldest_first.sort_by_key(|version| (*version).borrow().spec.sequence);
    // The newest always stays, so that no name is given twice.
    oldest_first.truncate(versions.len().saturating_sub(keep.max(1) as usize));
    oldest_first.retain(|version| !used.contains((*version).borrow().name_any().as_str()));
    oldest_first
}
