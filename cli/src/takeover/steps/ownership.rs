//! Makes sure that whatever installed Fission deletes nothing that Fissile needs.

use anyhow::Result;
use fissile_wire::signing::SECRET_NAME;
use k8s_openapi::api::core::v1::{Secret, Service};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::services::FORMER_SELECTOR;
use crate::json::Fields;
use crate::takeover::api::{self, Typed};
use crate::takeover::fission::{CHART_LABEL, ROUTER, ROUTER_INTERNAL};
use crate::takeover::{Takeover, helm, objects, release};

/// The starts of the labels and annotations by which Helm, Argo CD, Flux and kubectl know what is theirs.
const CLAIMS: [&str; 8] = [
    "meta.helm.sh/",
    "app.kubernetes.io/managed-by",
    "app.kubernetes.io/instance",
    "argocd.argoproj.io/",
    "helm.toolkit.fluxcd.io/",
    "kustomize.toolkit.fluxcd.io/",
    "kubectl.kubernetes.io/last-applied-configuration",
    FORMER_SELECTOR,
];

pub async fn take(takeover: &Takeover<'_>, old_release: Option<&str>) -> Result<()> {
    let (cluster, namespace) = (&takeover.cluster, takeover.namespace.as_str());
    if let Some(name) = old_release {
        for mut revision in release::revisions(cluster, namespace, name).await? {
            revision.forget(|object| is_shared(object, namespace))?;
            api::replace(cluster, &revision.secret).await?;
        }
    }
    for definition in objects::definitions(cluster).await? {
        api::patch(cluster, &definition, unclaimed(&definition)).await?;
    }
    let secret: Secret = api::get(cluster, Some(namespace), SECRET_NAME).await?;
    api::patch(cluster, &secret, unclaimed(&secret)).await?;

    // With these marks, our release adopts them.
    for name in [ROUTER, ROUTER_INTERNAL] {
        let service: Service = api::get(cluster, Some(namespace), name).await?;
        let mut patch = unclaimed(&service);
        let metadata = patch.entry("metadata");
        metadata["labels"]["app.kubernetes.io/managed-by"] = json!("Helm");
        metadata["annotations"][release::NAME_ANNOTATION] = json!(helm::RELEASE);
        metadata["annotations"][release::NAMESPACE_ANNOTATION] = json!(namespace);
        api::patch(cluster, &service, patch).await?;
    }
    Ok(())
}

/// Whether Fissile uses an object of Fission's release, or has one of the same name.
fn is_shared(object: &Value, namespace: &str) -> bool {
    let is_here = ["", namespace].contains(&object.namespace());
    match (object.text("kind"), object.name()) {
        // They hold users' objects.
        ("Namespace" | "CustomResourceDefinition", _) => true,
        ("Service", ROUTER | ROUTER_INTERNAL) | ("Deployment" | "PodDisruptionBudget", ROUTER) => is_here,
        ("Secret", SECRET_NAME) => is_here,
        _ => false,
    }
}

/// The patch that takes all claims off an object.
fn unclaimed(object: &impl Typed) -> Value {
    let is_claim = |key: &&String| *key == CHART_LABEL || CLAIMS.iter().any(|start| key.starts_with(start));
    let [labels, annotations] = [object.labels(), object.annotations()]
        .map(|marks| marks.keys().filter(is_claim).map(|key| (key.clone(), Value::Null)).collect::<Value>());
    json!({"metadata": {"labels": labels, "annotations": annotations}})
}
