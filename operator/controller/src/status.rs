//! Writes the status of our kinds, and records an Event when `Ready` changes.

use fissile_crds::{
    Verdict,
    conditions::{self, READY},
    reasons,
};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Condition, jiff::Timestamp};
use kube::{
    Resource,
    api::{ApiResource, DynamicObject, ObjectMeta, Patch},
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{
    Cluster, Key,
    cluster::{patch_params, tolerate},
    head,
};

/// The status of any of our kinds.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Status {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<Condition>,
    #[serde(flatten)]
    other_fields: Map<String, Value>,
}

impl Status {
    fn of(status: impl Serialize) -> Self {
        serde_json::from_value(json!(status)).unwrap_or_default()
    }

    fn ready(&self) -> Option<&Condition> {
        conditions::find(&self.conditions, READY)
    }
}

impl Cluster {
    /// Replaces an object's status unless it is unchanged.
    ///
    /// Gives `false` if the object has changed since it was cached. Nothing is written then, and
    /// the watch will bring the newer version.
    pub async fn write_status<K: Resource<DynamicType = ()>, S: Serialize>(
        &self,
        object: &K,
        old: Option<&S>,
        new: &S,
    ) -> kube::Result<bool> {
        let (old, new) = (Status::of(old), Status::of(new));
        self.replace_status(&ApiResource::erase::<K>(&()), object.meta(), &old, &new).await
    }

    async fn replace_status(
        &self,
        kind: &ApiResource,
        metadata: &ObjectMeta,
        old: &Status,
        new: &Status,
    ) -> kube::Result<bool> {
        if old == new {
            return Ok(true);
        }
        let operations = json!([
            { "op": "replace", "path": "/metadata/resourceVersion", "value": metadata.resource_version },
            { "op": "add", "path": "/status", "value": new },
        ]);
        let patch = Patch::<()>::Json(serde_json::from_value(operations).map_err(kube::Error::SerdeError)?);
        let key = Key::from(metadata);
        let api = self.dynamic_api(kind, &key.namespace);
        let written = tolerate(api.patch_status(&key.name, &patch_params(), &patch).await, &[404, 409])?;

        // The Event of an object with no namespace would go to `default`, where a limited install has no rights.
        let has_events = written && !key.namespace.is_empty();
        if let Some(ready) = new.ready().filter(|ready| has_events && is_news(old.ready(), ready)) {
            let object = DynamicObject { types: None, metadata: metadata.clone(), data: Value::Null };
            self.events.record(object.object_ref(kind), reasons::is_trouble(ready), &ready.reason, &ready.message);
        }
        Ok(written)
    }

    /// Says in an object's status that it cannot be parsed.
    pub(crate) fn report_unreadable(
        &self,
        kind: ApiResource,
        metadata: ObjectMeta,
        status: Option<Value>,
        error: &serde_json::Error,
    ) {
        tracing::warn!(kind = kind.kind, object = %Key::from(&metadata), %error, "cannot read an object");
        let message = format!("cannot be read: {}. Correct that value.", head(&error.to_string(), 512));
        self.report_ignored(kind, metadata, status, Verdict::no("Unreadable", message));
    }

    /// Says in an object's status which finalizers keep it from going.
    pub(crate) fn report_deleting(&self, kind: ApiResource, metadata: ObjectMeta, status: Option<Value>) {
        let finalizers = metadata.finalizers.as_deref().unwrap_or_default().join(", ");
        if !finalizers.is_empty() {
            let message = format!("it has been deleted, and waits for the finalizers {}", head(&finalizers, 512));
            self.report_ignored(kind, metadata, status, Verdict::no("Deleting", message));
        }
    }

    /// For an object that no controller gets to see. Every replica may try; one succeeds.
    fn report_ignored(&self, kind: ApiResource, metadata: ObjectMeta, status: Option<Value>, verdict: Verdict) {
        let old = Status::of(status);
        if old.ready().is_some_and(|it| it.reason == verdict.reason && it.observed_generation == metadata.generation) {
            return;
        }
        let mut new = Status { conditions: Vec::new(), ..old.clone() };
        conditions::set(&mut new.conditions, READY, &verdict, metadata.generation, Timestamp::now());
        let cluster = self.clone();
        tokio::spawn(async move {
            if let Err(error) = cluster.replace_status(&kind, &metadata, &old, &new).await {
                tracing::warn!(%error, "cannot say in status why an object is ignored");
            }
        });
    }
}

fn is_news(before: Option<&Condition>, after: &Condition) -> bool {
    match before {
        Some(before) => before.status != after.status || before.reason != after.reason,
        // An Event for each object that was Ready from the start would be a third of all writes in a large apply.
        None => after.status != "True",
    }
}
