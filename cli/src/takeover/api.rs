//! Typed requests for Kubernetes' own kinds.

use anyhow::{Context, Result};
use http::{Method, Request, StatusCode, header::DATE};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use kube::api::{DeleteParams, ObjectMeta, Preconditions};
use kube::{Resource, ResourceExt, client::Body};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::cluster::{Cluster, found, refused_with};
use crate::resource::escaped;

pub trait Typed: Resource<DynamicType = ()> + Serialize + DeserializeOwned {}

impl<K: Resource<DynamicType = ()> + Serialize + DeserializeOwned> Typed for K {}

fn path<K: Typed>(namespace: Option<&str>, name: &str) -> String {
    format!("{}/{}", K::url_path(&(), namespace), escaped(name))
}

fn path_of<K: Typed>(object: &K) -> String {
    path::<K>(object.meta().namespace.as_deref(), &object.name_any())
}

/// Such as `Pod shop/cart-1`.
pub fn title<K: Typed>(object: &K) -> String {
    let namespace = object.namespace().map(|namespace| namespace + "/").unwrap_or_default();
    format!("{} {namespace}{}", K::kind(&()), object.name_any())
}

pub fn named(namespace: &str, name: &str) -> ObjectMeta {
    ObjectMeta { namespace: Some(namespace.into()), name: Some(name.into()), ..ObjectMeta::default() }
}

/// With no namespace, it lists all.
pub async fn list<K: Typed>(cluster: &Cluster, namespace: Option<&str>, labels: &str) -> Result<Vec<K>> {
    let items = cluster.read_all(&K::url_path(&(), namespace), Some(("labelSelector", labels))).await?;
    serde_json::from_value(items.into()).with_context(|| format!("cannot read the {}", K::plural(&())))
}

pub async fn find<K: Typed>(cluster: &Cluster, namespace: Option<&str>, name: &str) -> Result<Option<K>> {
    Ok(found(cluster.read(&path::<K>(namespace, name)).await)?.map(serde_json::from_value).transpose()?)
}

pub async fn get<K: Typed>(cluster: &Cluster, namespace: Option<&str>, name: &str) -> Result<K> {
    Ok(serde_json::from_value(cluster.read(&path::<K>(namespace, name)).await?)?)
}

pub async fn create<K: Typed>(cluster: &Cluster, object: &K) -> Result<K> {
    let collection = K::url_path(&(), object.meta().namespace.as_deref());
    Ok(serde_json::from_value(cluster.call(Method::POST, &collection, Some(&json!(object))).await?)?)
}

/// Fails with a conflict if the object has changed since it was read.
pub async fn replace<K: Typed>(cluster: &Cluster, object: &K) -> Result<K> {
    Ok(serde_json::from_value(cluster.call(Method::PUT, &path_of(object), Some(&json!(object))).await?)?)
}

/// For an object that only the takeover writes.
pub async fn create_or_replace<K: Typed>(cluster: &Cluster, object: &K) -> Result<K> {
    match create(cluster, object).await {
        Err(error) if refused_with(&error, StatusCode::CONFLICT) => replace(cluster, object).await,
        other => other,
    }
}

/// Sends what `change` does to `object` as a merge patch, so that others' changes to other fields stay.
pub async fn patch<K: Typed + Clone>(cluster: &Cluster, object: &K, change: impl FnOnce(&mut K)) -> Result<()> {
    let patched = cluster.call(Method::PATCH, &path_of(object), Some(&patch_of(object, change))).await;
    found(patched).map(drop).with_context(|| format!("cannot change {}", title(object)))
}

/// As [`patch`], for an object's status.
pub async fn patch_status<K: Typed + Clone>(cluster: &Cluster, object: &K, change: impl FnOnce(&mut K)) -> Result<()> {
    let (path, patch) = (format!("{}/status", path_of(object)), patch_of(object, change));
    if patch != json!({}) {
        found(cluster.call(Method::PATCH, &path, Some(&patch)).await)?;
    }
    Ok(())
}

fn patch_of<K: Serialize + Clone>(object: &K, change: impl FnOnce(&mut K)) -> Value {
    let mut changed = object.clone();
    change(&mut changed);
    merge_patch(&json!(object), &json!(changed))
}

fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key, Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    let changed = changed.map(|(key, value)| (key, merge_patch(old.get(key).unwrap_or(&Value::Null), value)));
    removed.chain(changed).collect()
}

pub async fn delete<K: Typed>(cluster: &Cluster, object: &K) -> Result<()> {
    delete_with(cluster, object, DeleteParams::background()).await
}

/// Deletes this very object, and not a later one of the same name.
pub async fn delete_with<K: Typed>(cluster: &Cluster, object: &K, options: DeleteParams) -> Result<()> {
    let options = options.preconditions(Preconditions { uid: object.uid(), resource_version: None });
    let deleted = cluster.call(Method::DELETE, &path_of(object), Some(&json!(options))).await;
    found(deleted).map(drop).with_context(|| format!("cannot delete {}", title(object)))
}

pub async fn delete_all<K: Typed>(
    cluster: &Cluster,
    namespace: Option<&str>,
    labels: &str,
    is_meant: impl Fn(&K) -> bool,
) -> Result<()> {
    for object in list::<K>(cluster, namespace, labels).await?.iter().filter(|object| is_meant(object)) {
        delete(cluster, object).await?;
    }
    Ok(())
}

/// The cluster's time, rounded down to the second. This machine's clock may differ.
pub async fn now(cluster: &Cluster) -> Result<Timestamp> {
    let response = cluster.send(Request::get("/version").body(Body::empty())?).await?;
    let date = response.headers().get(DATE).context("the API server's answer has no Date header")?;
    Ok(DateTimeParser::new().parse_timestamp(date.as_bytes())?)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Service;

    use super::*;

    #[test]
    fn a_patch_holds_only_what_has_changed_and_removes_single_keys() {
        let metadata = json!({"name": "router", "resourceVersion": "7", "annotations": {"gone": "1"}});
        let spec = json!({"selector": {"svc": "router", "theirs": "x"}, "type": "ClusterIP"});
        let service: Service = serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap();
        let patch = patch_of(&service, |service| {
            service.annotations_mut().remove("gone");
            service.labels_mut().insert("new".into(), "1".into());
            service.spec.as_mut().unwrap().selector = Some([("svc".into(), "router".into())].into());
        });
        let metadata = json!({"annotations": {"gone": null}, "labels": {"new": "1"}});
        assert_eq!(patch, json!({"metadata": metadata, "spec": {"selector": {"theirs": null}}}));
        assert_eq!(patch_of(&service, |_| ()), json!({}));
    }
}
