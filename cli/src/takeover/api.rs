//! Typed requests for Kubernetes' own kinds.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use http::{Method, Request, StatusCode, header::DATE};
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use kube::api::{DeleteParams, ObjectMeta, Preconditions};
use kube::{Resource, ResourceExt, client::Body};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::cluster::{Cluster, escaped, found, refused_with};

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

/// A merge patch. It is JSON, because no type can say that a field is to be removed.
pub async fn patch<K: Typed>(cluster: &Cluster, object: &K, patch: Value) -> Result<()> {
    let patched = cluster.call(Method::PATCH, &path_of(object), Some(&patch)).await;
    found(patched).map(drop).with_context(|| format!("cannot change {}", title(object)))
}

/// The merge patch that turns one map into another.
pub fn replacing(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Map<String, Value> {
    let removed = old.keys().map(|key| (key.clone(), Value::Null));
    removed.chain(new.iter().map(|(key, value)| (key.clone(), json!(value)))).collect()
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
