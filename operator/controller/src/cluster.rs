//! Reads from the API server and writes to it.

use std::fmt::Debug;

use fissile_crds::labels;
use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{
    Api, Client, Resource,
    api::{ApiResource, DeleteParams, DynamicObject, ObjectMeta, Patch, PatchParams, PostParams, Preconditions},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Key, Recorder};

pub const FIELD_MANAGER: &str = "fissile";

/// A kind that lives in namespaces, and is known at compile time.
pub trait Namespaced:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Serialize + DeserializeOwned
{
}

impl<K> Namespaced for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + Serialize + DeserializeOwned
{
}

#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    pub events: Recorder,
}

impl Cluster {
    pub fn api<K: Namespaced>(&self, namespace: &str) -> Api<K> {
        Api::namespaced(self.client.clone(), namespace)
    }

    /// For a kind that is chosen at run time, and for requests whose response is not read. As in a [`Key`], the
    /// namespace is empty for a kind that has none.
    pub fn dynamic_api(&self, kind: &ApiResource, namespace: &str) -> Api<DynamicObject> {
        match namespace {
            "" => Api::all_with(self.client.clone(), kind),
            _ => Api::namespaced_with(self.client.clone(), namespace, kind),
        }
    }

    pub async fn create<K: Namespaced>(&self, object: &K) -> kube::Result<()> {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() };
        self.api::<K>(&Key::of(object).namespace).create(&params, object).await.map(drop)
    }

    /// A server-side apply of a whole object.
    pub async fn apply<K: Namespaced>(&self, object: &K) -> kube::Result<()> {
        let key = Key::of(object);
        let params = PatchParams::apply(FIELD_MANAGER).force();
        self.erased_api::<K>(&key).patch(&key.name, &params, &Patch::Apply(object)).await.map(drop)
    }

    /// A merge patch, which is usually a `K` with only some fields set. An object that is gone is no error.
    pub async fn merge<K: Namespaced>(&self, key: &Key, patch: &(impl Serialize + Debug)) -> kube::Result<()> {
        let patched = self.erased_api::<K>(key).patch(&key.name, &patch_params(), &Patch::Merge(patch)).await;
        tolerate(patched, &[404]).map(drop)
    }

    /// Deletes the object if it still has this UID. One that is gone is no error.
    pub async fn delete<K: Namespaced>(&self, key: &Key, uid: &str, grace_seconds: Option<u32>) -> kube::Result<()> {
        self.delete_dynamic(&ApiResource::erase::<K>(&()), key, uid, grace_seconds).await
    }

    /// As [`Cluster::delete`], for a kind that is chosen at run time.
    pub async fn delete_dynamic(
        &self,
        kind: &ApiResource,
        key: &Key,
        uid: &str,
        grace_seconds: Option<u32>,
    ) -> kube::Result<()> {
        let params = DeleteParams {
            grace_period_seconds: grace_seconds,
            preconditions: Some(Preconditions { uid: Some(uid.into()), resource_version: None }),
            ..DeleteParams::background()
        };
        tolerate(self.dynamic_api(kind, &key.namespace).delete(&key.name, &params).await, &[404, 409]).map(drop)
    }

    fn erased_api<K: Namespaced>(&self, key: &Key) -> Api<DynamicObject> {
        self.dynamic_api(&ApiResource::erase::<K>(&()), &key.namespace)
    }
}

pub(crate) fn patch_params() -> PatchParams {
    PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() }
}

/// Whether the request took effect.
pub fn tolerate<T>(result: kube::Result<T>, codes: &[u16]) -> kube::Result<bool> {
    match result {
        Ok(_) => Ok(true),
        Err(kube::Error::Api(status)) if codes.contains(&status.code) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The metadata of an object that the operator creates.
pub fn managed_metadata(key: &Key, owner: Option<OwnerReference>) -> ObjectMeta {
    ObjectMeta {
        name: Some(key.name.to_string()),
        namespace: Some(key.namespace.to_string()),
        labels: Some(labels::map([(labels::MANAGED_BY, labels::FISSILE)])),
        owner_references: owner.map(|owner| vec![owner]),
        ..ObjectMeta::default()
    }
}

/// Makes `owner` an object's controller. It does not block deletion, so it needs no right on finalizers.
pub fn controlled_by<K: Resource<DynamicType = ()>>(owner: &K) -> OwnerReference {
    OwnerReference { controller: Some(true), block_owner_deletion: None, ..owner.owner_ref(&()).unwrap_or_default() }
}

/// An error as a user should read it: for a refusal, the API server's own sentence.
pub fn explain(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) => status.message.clone(),
        other => other.to_string(),
    }
}
