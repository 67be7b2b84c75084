//! The releases that a Function has served, which is what it falls back on and is rolled back to.
//!
//! A *release* is one combination of code and settings. The Function's status lists the last few that loaded. Each
//! has a ControllerRevision, whose data is a [`FunctionVersionSpec`](crate::FunctionVersionSpec) without a sequence.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;

use crate::encoding::api_types;
use crate::{Function, FunctionSpec, sha256_hex};

pub const HISTORY_LIMIT: usize = 10;

api_types! {
    pub struct Release {
        /// Rises with each release that is served, and again if an earlier one comes back.
        pub number: u64,
        /// A hash of the code and the Function's settings.
        pub digest: String,
        /// The sha256 of the code.
        pub content_hash: String,
        /// The last revision of it that loaded.
        pub revision: String,
        /// The ControllerRevision that holds all of it.
        pub record: String,
        pub loaded_at: Option<Time>,
    }
}

impl Function {
    /// The spec, less what holds for all its versions alike: how they are published, and who may call them.
    pub(crate) fn versioned_spec(&self) -> FunctionSpec {
        FunctionSpec { versioning: None, allow_callers: Vec::new(), ..self.spec.clone() }
    }

    /// What a version records of the spec, less where the code is kept.
    pub fn settings(&self) -> FunctionSpec {
        let mut spec = FunctionSpec { source: None, deployment: None, ..self.versioned_spec() };
        spec.package.packageref = Default::default();
        self.entry_point().clone_into(&mut spec.package.function_name);
        spec
    }

    /// The [`Release::digest`] of its spec with this code.
    pub fn release_digest(&self, content_hash: &str) -> String {
        let mut release = json!([self.settings(), content_hash]);
        release.sort_all_objects();
        sha256_hex(release.to_string().as_bytes())[..16].to_owned()
    }

    /// Oldest first.
    pub fn history(&self) -> &[Release] {
        self.status.as_ref().map_or(&[], |status| &status.history)
    }
}

/// The history after `release` has loaded. A release is listed once, and keeps its number while it is the newest.
pub fn with_release(history: &[Release], mut release: Release) -> Vec<Release> {
    release.number = match history.last() {
        Some(newest) if newest.digest == release.digest => newest.number,
        newest => newest.map_or(0, |newest| newest.number).saturating_add(1),
    };
    let mut all: Vec<_> = history.iter().filter(|other| other.digest != release.digest).cloned().collect();
    all.push(release);
    all.split_off(all.len().saturating_sub(HISTORY_LIMIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(digests: impl IntoIterator<Item = impl ToString>) -> Vec<(String, u64)> {
        let release = |digest: String| Release { digest, ..Release::default() };
        let history = digests.into_iter().fold(Vec::new(), |all, one| with_release(&all, release(one.to_string())));
        history.into_iter().map(|release| (release.digest, release.number)).collect()
    }

    #[test]
    fn a_release_is_listed_once_and_only_the_newest_are_kept() {
        assert_eq!(after(["a", "b", "b", "c", "b"]), [("a".into(), 1), ("c".into(), 3), ("b".into(), 4)]);
        let many = after(0..25);
        assert_eq!((many.len(), &many[0]), (HISTORY_LIMIT, &("15".into(), 16)));
    }
}
