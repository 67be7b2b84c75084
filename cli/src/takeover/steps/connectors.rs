//! The Deployments that consume queues for Fission's triggers of the kind `keda`, and KEDA's objects that scale them.

use anyhow::Result;
use fissile_crds::Kind;
use http::Method;
use k8s_openapi::api::apps::v1::Deployment;
use kube::ResourceExt;
use serde_json::{Value, json};

use super::workloads;
use crate::cluster::found;
use crate::json::Fields;
use crate::object::{annotation, metadata};
use crate::resource::escaped;
use crate::takeover::{Takeover, api};

const KEDA_API: &str = "/apis/keda.sh/v1alpha1";
const SCALED_OBJECTS: &str = "scaledobjects";
const PAUSED: &str = "autoscaling.keda.sh/paused-replicas";
/// Marks a ScaledObject that the takeover has paused, and no user.
const PAUSED_BY_US: &str = "fission.io/takeover-paused";

pub async fn stop(takeover: &Takeover<'_>) -> Result<()> {
    // First, or KEDA would start the connectors again.
    for (path, scaler) in keda_objects(takeover, SCALED_OBJECTS).await? {
        if annotation(&scaler, PAUSED).is_none() {
            annotate(takeover, &path, json!({PAUSED: "0", PAUSED_BY_US: "true"})).await?;
        }
    }
    workloads::stop_these(takeover, deployments(takeover).await?).await
}

pub async fn resume(takeover: &Takeover<'_>) -> Result<()> {
    for deployment in deployments(takeover).await? {
        workloads::scale_back(takeover, &deployment).await?;
    }
    for (path, scaler) in keda_objects(takeover, SCALED_OBJECTS).await? {
        if annotation(&scaler, PAUSED_BY_US).is_some() {
            annotate(takeover, &path, json!({PAUSED: null, PAUSED_BY_US: null})).await?;
        }
    }
    Ok(())
}

pub async fn remove(takeover: &Takeover<'_>) -> Result<()> {
    for plural in [SCALED_OBJECTS, "triggerauthentications"] {
        for (path, _) in keda_objects(takeover, plural).await? {
            found(takeover.cluster.call(Method::DELETE, &path, None).await)?;
        }
    }
    for deployment in deployments(takeover).await? {
        api::delete(&takeover.cluster, &deployment).await?;
    }
    Ok(())
}

async fn deployments(takeover: &Takeover<'_>) -> Result<Vec<Deployment>> {
    let mut all: Vec<Deployment> = api::list(&takeover.cluster, None, "app").await?;
    all.retain(|it| it.owner_references().iter().any(|owner| owner.kind == Kind::MessageQueueTrigger.name()));
    Ok(all)
}

/// Those that triggers own, each with its path. A cluster may have no KEDA.
async fn keda_objects(takeover: &Takeover<'_>, plural: &str) -> Result<Vec<(String, Value)>> {
    let all = found(takeover.cluster.read_all(&format!("{KEDA_API}/{plural}"), None).await)?.unwrap_or_default();
    let is_owned = |object: &Value| {
        metadata(object).owner_references.iter().flatten().any(|owner| owner.kind == Kind::MessageQueueTrigger.name())
    };
    let path =
        |it: &Value| format!("{KEDA_API}/namespaces/{}/{plural}/{}", escaped(it.namespace()), escaped(it.name()));
    Ok(all.into_iter().filter(is_owned).map(|object| (path(&object), object)).collect())
}

async fn annotate(takeover: &Takeover<'_>, path: &str, annotations: Value) -> Result<()> {
    // `ObjectMeta` cannot hold the null that removes an annotation.
    let patch = json!({"metadata": {"annotations": annotations}});
    found(takeover.cluster.call(Method::PATCH, path, Some(&patch)).await).map(drop)
}
