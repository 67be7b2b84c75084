//! Which archive a build starts its cache from. The Package's status names it, so it goes when the Package does.

use fissile_context::Context;
use fissile_crds::{Artifact, Environment, Made, PackageStatus};
use fissile_wire::store::{Key, Sha256};
use serde_json::json;

use crate::hash::short_hash;

/// The key of [`PackageStatus::build_cache`].
pub const FIELD: &str = "buildCache";

/// What another image has left may not fit this one's interpreter or C library.
fn maker(environment: &Environment) -> String {
    short_hash(&json!(["cache", environment.spec.builder.image]))
}

pub fn usable(status: &PackageStatus, environment: &Environment) -> Option<Sha256> {
    status.build_cache.as_ref().filter(|cache| cache.input == maker(environment))?.artifact.sha256.parse().ok()
}

pub fn record(artifact: Artifact, environment: &Environment) -> Made {
    Made { input: maker(environment), artifact, ..Made::default() }
}

/// The caches of a namespace's Packages. They are spared by pruning, but not when the store needs room.
pub fn in_use(context: &Context, namespace: &str) -> impl Iterator<Item = Key> {
    context.caches.packages.in_namespace(namespace).into_iter().filter_map(move |package| {
        Key::new(namespace, &package.status.as_ref()?.build_cache.as_ref()?.artifact.sha256).ok()
    })
}
