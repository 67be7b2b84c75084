//! Objects that stand beside an Environment's or a Function's pods, and are applied only when they differ.

use std::sync::Arc;

use fissile_crds::{labels, sha256_hex};
use fissile_kit::{Cache, Cluster, Context, Key, Queue, cache::Source, controlled_by};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use crate::template::container_name;

/// A digest of what was applied. The API server's defaults make the object itself hard to compare.
const APPLIED_ANNOTATION: &str = "fission.io/applied";
const NAME_STEM_LIMIT: usize = 48;

#[derive(Debug, Default)]
pub struct Owned {
    pub uid: String,
    pub owner: Option<Key>,
    pub applied: String,
    pub environment_uid: Option<String>,
    pub replicas: u32,
    pub conditions: Value,
}

impl Owned {
    /// Watches the operator's objects of a kind, and queues the owner of each that changes.
    pub async fn watch<K: Resource<DynamicType = ()>>(context: &Arc<Context>, owners: &Queue) -> Cache<Self> {
        let source = Source::objects::<K>(&context.cluster.client, &context.settings, labels::MANAGED_BY_FISSILE);
        let cache = Cache::follow(source, |object| {
            Some(Self {
                uid: object.uid()?,
                owner: object.owner_references().first().map(|owner| Key::of(&object).sibling(&owner.name)),
                applied: object.annotations().get(APPLIED_ANNOTATION).cloned().unwrap_or_default(),
                environment_uid: object.labels().get(labels::ENVIRONMENT_UID).cloned(),
                replicas: object.data["spec"]["replicas"].as_u64().and_then(|count| count.try_into().ok()).unwrap_or(0),
                conditions: json!({ "conditions": object.data["status"]["conditions"] }),
            })
        });
        let owners = owners.clone();
        cache.on_change(move |change| {
            change.new.or(change.old).and_then(|it| it.owner.clone()).into_iter().for_each(|owner| owners.add(owner))
        });
        cache.synced().await;
        cache
    }

    pub fn is(&self, wanted: &Value) -> bool {
        wanted["metadata"]["annotations"][APPLIED_ANNOTATION] == *self.applied
    }
}

/// The one name of an owner's objects: a Service's kind of name, and new for an owner made again.
pub fn key_for(prefix: &str, owner: &impl Resource) -> Key {
    let (key, uid) = (Key::of(owner), owner.uid().unwrap_or_default());
    key.sibling(&format!(
        "{prefix}-{}-{}",
        fissile_kit::head(&container_name(&key.name), NAME_STEM_LIMIT),
        fissile_kit::head(&uid, 8)
    ))
}

/// A whole object. It counts as changed when `identity` does.
pub fn object<K: Resource<DynamicType = ()>>(
    key: &Key,
    owner: &impl Resource<DynamicType = ()>,
    mut labels: Value,
    spec: Value,
    identity: Option<&Value>,
) -> Value {
    labels[labels::MANAGED_BY] = labels::FISSILE.into();
    let digest = sha256_hex(json!([labels, identity.unwrap_or(&spec)]).to_string().as_bytes());
    let metadata = json!({
        "name": key.name,
        "namespace": key.namespace,
        "labels": labels,
        "annotations": { APPLIED_ANNOTATION: digest[..16] },
        "ownerReferences": [controlled_by(owner)],
    });
    json!({ "apiVersion": K::api_version(&()), "kind": K::kind(&()), "metadata": metadata, "spec": spec })
}

/// Applies `wanted` if it differs from what exists, or deletes that if nothing is wanted.
pub async fn ensure<K: Resource<DynamicType = ()>>(
    cluster: &Cluster,
    cache: &Cache<Owned>,
    key: &Key,
    wanted: Option<Value>,
) -> kube::Result<()> {
    match (cache.get(key), wanted) {
        (Some(existing), Some(wanted)) if existing.is(&wanted) => Ok(()),
        (_, Some(wanted)) => cluster.apply(wanted).await.map(drop),
        (Some(existing), None) => {
            Cluster::delete(&cluster.api::<K>(&key.namespace), &key.name, &existing.uid, None).await
        }
        (None, None) => Ok(()),
    }
}
