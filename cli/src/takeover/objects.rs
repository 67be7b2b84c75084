//! Users' objects.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use fissile_crds::Object;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::api;
use super::fission::Scope;
use crate::cluster::Cluster;
use crate::json::Fields;
use crate::kind::API_VERSION;
use crate::object;

/// The cluster's CRDs of the group `fission.io`.
pub async fn definitions(cluster: &Cluster) -> Result<Vec<CustomResourceDefinition>> {
    let mut definitions = Vec::new();
    // Listing the CRDs would read those of every other operator too.
    for resource in cluster.read(&format!("/apis/{API_VERSION}")).await?.items("resources") {
        if !resource.text("name").contains('/') {
            definitions.extend(api::find(cluster, None, &format!("{}.fission.io", resource.text("name"))).await?);
        }
    }
    Ok(definitions)
}

/// Every object of every kind of `fission.io`, as it was written, in all namespaces.
pub async fn all(cluster: &Cluster) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for definition in definitions(cluster).await? {
        if !is_ticket(&definition.spec.names.kind) {
            objects.extend(of(cluster, &definition).await?);
        }
    }
    Ok(objects)
}

pub async fn of(cluster: &Cluster, definition: &CustomResourceDefinition) -> Result<Vec<Value>> {
    cluster.read_all(&format!("/apis/{API_VERSION}/{}", definition.spec.names.plural), None).await
}

/// The command line writes these for itself.
pub fn is_ticket(kind: &str) -> bool {
    ["AccessTicket", "LogTicket"].contains(&kind)
}

/// The objects of one kind that are served, less those that are being deleted.
pub async fn served<K: Object>(cluster: &Cluster, scope: &Scope) -> Result<Vec<K>> {
    let mut objects = cluster.list(K::KIND, None).await?;
    objects
        .retain(|object| scope.includes(object.namespace()) && object::metadata(object).deletion_timestamp.is_none());
    object::read_all(&objects)
}

/// Such as `Function shop/cart`.
pub fn title(object: &Value) -> String {
    let slash = if object.namespace().is_empty() { "" } else { "/" };
    format!("{} {}{slash}{}", object.text("kind"), object.namespace(), object.name())
}

/// Writes the file whole or not at all. Only its owner can read it, since specs may hold passwords.
pub fn save(mut objects: Vec<Value>, path: &Path) -> Result<()> {
    objects.iter_mut().for_each(|object| object.unset("metadata.managedFields"));
    let write = || -> Result<()> {
        let file = NamedTempFile::new_in(path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new(".")))?;
        let mut writer = BufWriter::new(file.as_file());
        serde_json::to_writer_pretty(&mut writer, &json!({"apiVersion": "v1", "kind": "List", "items": objects}))?;
        writer.flush()?;
        drop(writer);
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}; name another file with --backup", path.display()))
}

/// The paths of the values in `value` that a CRD with this schema would drop. Empty ones mean nothing, and are left out.
pub fn unknown_fields(schema: &Value, value: &Value, path: &str) -> Vec<String> {
    let inside = |(key, value): (&String, &Value)| {
        let path = format!("{path}.{key}");
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(schema) => unknown_fields(schema, value, &path),
            None if is_empty(value) => Vec::new(),
            None => vec![path],
        }
    };
    match value {
        _ if schema["x-kubernetes-preserve-unknown-fields"] == true || !schema.is_object() => Vec::new(),
        Value::Object(fields) => fields.iter().flat_map(inside).collect(),
        Value::Array(items) => items.iter().flat_map(|item| unknown_fields(&schema["items"], item, path)).collect(),
        _ => Vec::new(),
    }
}

/// Whether it is what Go writes for a field that is not set.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_empty),
        Value::Array(items) => items.is_empty(),
        other => other.is_null() || *other == "" || *other == 0 || *other == false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kind::{Kind, KindExt};

    #[test]
    fn only_values_that_a_schema_would_drop_are_named() {
        let spec = json!({
            "topic": "a",
            "metadata": {"any": "key"},
            "unset": {"count": 0, "name": ""},
            "podspec": {"containers": [{"name": "a", "newer": true}]},
        });
        let unknown = unknown_fields(Kind::MessageQueueTrigger.schema(), &spec, "spec");
        assert_eq!(unknown, ["spec.podspec.containers.newer"]);
    }

    #[cfg(unix)]
    #[test]
    fn the_saved_file_is_private_even_if_it_replaces_one_that_was_not() {
        use std::os::unix::fs::PermissionsExt;
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("saved.json");
        std::fs::write(&path, "").unwrap();
        save(vec![json!({"metadata": {"name": "a", "managedFields": []}})], &path).unwrap();
        assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        let saved: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert_eq!(saved["items"], json!([{"metadata": {"name": "a"}}]));
    }
}
