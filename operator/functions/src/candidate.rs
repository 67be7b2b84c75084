//! A release that enters a Function's history once it has loaded.

use std::sync::Arc;

use anyhow::Context as _;
use fissile_crds::{Environment, Function, FunctionVersionSpec, Package, history::Release, sha256_hex};
use fissile_wire::Revision;
use kube::{ResourceExt, api::ObjectMeta};

/// It holds all that its record is made from, since the user may change any of it right after the first call.
#[derive(Debug)]
pub struct Candidate {
    pub release: Release,
    /// As JSON, which is a fraction of its size in memory. Functions that are never called keep their candidate.
    function: Box<str>,
    environment: Option<Arc<Environment>>,
    package: Option<Arc<Package>>,
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.release.record == other.release.record
    }
}

impl Candidate {
    /// `None` if the function's history ends with this very release, or if it is none.
    pub fn new(
        function: &Function,
        revision: Revision,
        content_hash: &str,
        environment: Option<Arc<Environment>>,
        package: Option<Arc<Package>>,
    ) -> Option<Self> {
        // During a build, the new settings serve with the old code. Nobody has released that.
        if package.as_ref().is_some_and(|package| package.spec.deployment.literal().is_none() && !package.is_ready()) {
            return None;
        }
        let digest = function.release_digest(content_hash);
        let record = record_name(function, revision, &digest);
        if function.history().last().is_some_and(|last| last.record == record) {
            return None;
        }
        let (content_hash, revision) = (content_hash.to_owned(), revision.to_string());
        let metadata = ObjectMeta { resource_version: None, owner_references: None, ..function.metadata.clone() };
        let function = serde_json::to_string(&Function { metadata, spec: function.spec.clone(), status: None }).ok()?;
        let release = Release { digest, content_hash, revision, record, ..Release::default() };
        Some(Self { release, function: function.into(), environment, package })
    }

    pub fn record(&self) -> anyhow::Result<FunctionVersionSpec> {
        let function = serde_json::from_str(&self.function)?;
        let code = self.package.as_ref().map(|package| package.code().ok().context("it has no code")).transpose()?;
        Ok(FunctionVersionSpec::capture(&function, self.environment.as_deref(), code))
    }
}

fn record_name(function: &Function, revision: Revision, digest: &str) -> String {
    let identity = format!("{revision} {digest} {}", function.package_name().unwrap_or_default());
    format!("fn-{}-{}", function.name_any(), &sha256_hex(identity.as_bytes())[..12])
}
