//! Makes sure that whatever installed Fission deletes nothing that Fissile needs.

use anyhow::Result;
use fissile_wire::signing::SECRET_NAME;
use k8s_openapi::api::core::v1::{Secret, Service};
use kube::ResourceExt;
use serde_json::Value;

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
        api::patch(cluster, &definition, remove_claims).await?;
    }
    let secret: Secret = api::get(cluster, Some(namespace), SECRET_NAME).await?;
    api::patch(cluster, &secret, remove_claims).await?;

    // With these marks, our release adopts them.
    for name in [ROUTER, ROUTER_INTERNAL] {
        let service: Service = api::get(cluster, Some(namespace), name).await?;
        let adopt = |service: &mut Service| {
            remove_claims(service);
            service.labels_mut().insert("app.kubernetes.io/managed-by".into(), "Helm".into());
            service.annotations_mut().insert(release::NAME_ANNOTATION.into(), helm::RELEASE.into());
            service.annotations_mut().insert(release::NAMESPACE_ANNOTATION.into(), namespace.into());
        };
        api::patch(cluster, &service, adopt).await?;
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

fn remove_claims(object: &mut impl Typed) {
    let is_claim = |key: &str| key == CHART_LABEL || CLAIMS.iter().any(|start| key.starts_with(start));
    object.labels_mut().retain(|key, _| !is_claim(key));
    object.annotations_mut().retain(|key, _| !is_claim(key));
}
