//! Objects that stand beside an Environment's or a Function's pods, and are applied only when they differ.

use std::{collections::BTreeMap, sync::Arc};

use fissile_context::Context;
use fissile_controller::{Cache, Cluster, Key, Namespaced, Queue, controlled_by, head, managed_metadata};
use fissile_crds::{FunctionVersion, labels, sha256_hex};
use kube::{Resource, ResourceExt, api::ObjectMeta};
use serde::Serialize;
use serde_json::json;

use crate::template::container_name;

/// A digest of what was applied. The API server's defaults make the object itself hard to compare.
const APPLIED_ANNOTATION: &str = "fission.io/applied";
const NAME_STEM_LIMIT: usize = 48;

/// What the operator keeps of an object that it has applied. `S` is what it needs of that kind in particular.
#[derive(Debug)]
pub struct Owned<S = ()> {
    uid: String,
    applied: Option<String>,
    pub owner: Option<Key>,
    pub state: S,
}

impl<S: Send + Sync + 'static> Owned<S> {
    /// Watches the operator's objects of a kind, and queues the owner of each that changes. `owners` has a queue
    /// for each kind that an owner may be of.
    pub async fn watch<K: Namespaced + 'static>(
        context: &Arc<Context>,
        owners: &[Queue],
        state: fn(&K) -> S,
    ) -> Cache<Self> {
        let read = move |object: K| {
            Some(Self {
                uid: object.uid()?,
                applied: object.annotations().get(APPLIED_ANNOTATION).cloned(),
                owner: object.owner_references().first().map(|owner| Key::of(&object).sibling(&owner.name)),
                state: state(&object),
            })
        };
        let cache = Cache::watch(&context.cluster.client, &context.caches.served, labels::MANAGED_BY_FISSILE, read);
        let owners = owners.to_vec();
        cache.on_change(move |change| {
            if let Some(owner) = change.new.or(change.old).and_then(|object| object.owner.clone()) {
                owners.iter().for_each(|queue| queue.add(owner.clone()));
            }
        });
        cache.synced().await;
        cache
    }

    pub fn is(&self, wanted: &impl Resource) -> bool {
        wanted.annotations().get(APPLIED_ANNOTATION) == self.applied.as_ref()
    }
}

/// The one name of an owner's objects: a Service's kind of name, and new for an owner made again.
pub fn key_for(prefix: &str, owner: &impl Resource) -> Key {
    let (key, uid) = (Key::of(owner), owner.uid().unwrap_or_default());
    key.sibling(&format!("{prefix}-{}-{}", head(&container_name(&key.name), NAME_STEM_LIMIT), head(&uid, 8)))
}

/// That of a version's objects, which ends as the version's name does.
pub fn key_for_version(version: &FunctionVersion) -> Key {
    let ending = format!("-v{}", version.spec.sequence);
    let function = container_name(&version.spec.function_name);
    let (stem, uid) =
        (head(&function, NAME_STEM_LIMIT.saturating_sub(ending.len())), version.uid().unwrap_or_default());
    Key::of(version).sibling(&format!("fn-{stem}-{}{ending}", head(&uid, 8)))
}

/// The metadata of an owned object. The object counts as changed when its labels or its `content` do.
pub fn metadata(
    key: &Key,
    owner: &impl Resource<DynamicType = ()>,
    own_labels: BTreeMap<String, String>,
    content: &impl Serialize,
) -> ObjectMeta {
    let mut metadata = managed_metadata(key, Some(controlled_by(owner)));
    metadata.labels.get_or_insert_default().extend(own_labels);
    let digest = sha256_hex(json!([metadata.labels, content]).to_string().as_bytes());
    metadata.annotations = Some(labels::map([(APPLIED_ANNOTATION, &digest[..16])]));
    metadata
}

/// Applies `wanted` if it differs from what exists, or deletes that if nothing is wanted.
pub async fn ensure<K: Namespaced, S: Send + Sync + 'static>(
    cluster: &Cluster,
    cache: &Cache<Owned<S>>,
    key: &Key,
    wanted: Option<K>,
) -> kube::Result<()> {
    match (cache.get(key), wanted) {
        (Some(existing), Some(wanted)) if existing.is(&wanted) => Ok(()),
        (_, Some(wanted)) => cluster.apply(&wanted).await,
        (Some(existing), None) => cluster.delete::<K>(key, &existing.uid, None).await,
        (None, None) => Ok(()),
    }
}
