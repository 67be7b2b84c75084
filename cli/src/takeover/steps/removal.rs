//! Removes Fission. Its volume, accounts, roles and configuration are left to `helm uninstall`.

use anyhow::Result;
use http::Method;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration};
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::Service;
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use super::{connectors, workloads};
use crate::cluster::{found, refused_with};
use crate::json::Fields;
use crate::kind::API_VERSION;
use crate::object::metadata;
use crate::resource::escaped;
use crate::takeover::api::{self, Typed};
use crate::takeover::fission::{self, MADE_BY_BUILDER, MADE_BY_EXECUTOR, ROUTER, ROUTER_INTERNAL};
use crate::takeover::{Takeover, objects};

const FINALIZERS: [&str; 3] = ["fission.io/function-cleanup", "fission.io/state-cleanup", "fission.io/tenant-cleanup"];

/// Before their pods go, since they refuse every change while those are away.
pub async fn webhooks(takeover: &Takeover<'_>) -> Result<()> {
    let cluster = &takeover.cluster;
    let mutating = |it: &MutatingWebhookConfiguration| it.name_any() == "fission-mutating-webhooks";
    let validating = |it: &ValidatingWebhookConfiguration| it.name_any() == "fission-validating-webhooks";
    api::delete_all(cluster, None, "", mutating).await?;
    api::delete_all(cluster, None, "", validating).await
}

/// Before the rest, which the calls on its last connections still need.
pub async fn router(takeover: &Takeover<'_>) -> Result<()> {
    delete_workloads(takeover, |name| name == ROUTER).await?;
    wait_ended(takeover, "Fission's router to finish its calls", "svc=router").await
}

pub async fn components(takeover: &Takeover<'_>) -> Result<()> {
    delete_workloads(takeover, |_| true).await?;
    delete_components::<Service>(takeover, |name| ![ROUTER, ROUTER_INTERNAL].contains(&name)).await?;
    // While these live, they make again what is deleted next.
    wait_ended(takeover, "Fission's pods to end", "svc in (executor,buildermgr,mqtrigger-keda,tenantcontroller)").await
}

async fn delete_workloads(takeover: &Takeover<'_>, is_meant: impl Fn(&str) -> bool) -> Result<()> {
    delete_components::<HorizontalPodAutoscaler>(takeover, &is_meant).await?;
    delete_components::<PodDisruptionBudget>(takeover, &is_meant).await?;
    delete_components::<Deployment>(takeover, &is_meant).await?;
    delete_components::<DaemonSet>(takeover, &is_meant).await
}

async fn delete_components<K: Typed>(takeover: &Takeover<'_>, is_meant: impl Fn(&str) -> bool) -> Result<()> {
    let is_meant = |object: &K| fission::is_component(object) && is_meant(&object.name_any());
    api::delete_all(&takeover.cluster, Some(&takeover.namespace), "", is_meant).await
}

async fn wait_ended(takeover: &Takeover<'_>, what: &str, selector: &str) -> Result<()> {
    workloads::wait_ended(takeover, what, &format!("{selector},app.kubernetes.io/name!=fissile")).await
}

/// All that Fission made at run time, which no uninstall would remove.
pub async fn pods(takeover: &Takeover<'_>) -> Result<()> {
    let cluster = &takeover.cluster;
    connectors::remove(takeover).await?;
    for selector in [MADE_BY_EXECUTOR, MADE_BY_BUILDER] {
        api::delete_all::<HorizontalPodAutoscaler>(cluster, None, selector, fission::is_made_at_run_time).await?;
        api::delete_all::<Service>(cluster, None, selector, fission::is_made_at_run_time).await?;
        workloads::delete_quickly(takeover, selector).await?;
    }
    Ok(())
}

pub async fn finalizers(takeover: &Takeover<'_>) -> Result<()> {
    let cluster = &takeover.cluster;
    let definitions = objects::definitions(cluster).await?;
    let changed_meanwhile = async || {
        let mut left = Vec::new();
        for definition in &definitions {
            for object in objects::of(cluster, definition).await? {
                let Some(patch) = without_finalizers(&object) else { continue };
                let scope = metadata(&object).namespace.map(|it| format!("namespaces/{}/", escaped(&it)));
                let (scope, plural) = (scope.unwrap_or_default(), &definition.spec.names.plural);
                let path = format!("/apis/{API_VERSION}/{scope}{plural}/{}", escaped(object.name()));
                match found(cluster.call(Method::PATCH, &path, Some(&patch)).await) {
                    Err(error) if refused_with(&error, http::StatusCode::CONFLICT) => {
                        left.push(objects::title(&object))
                    }
                    other => drop(other?),
                }
            }
        }
        Ok(left)
    };
    takeover.wait_for("objects that keep changing", changed_meanwhile).await
}

/// The patch that takes Fission's finalizers off, if there are any, and leaves those of others.
fn without_finalizers(object: &Value) -> Option<Value> {
    let ObjectMeta { finalizers, resource_version, .. } = metadata(object);
    let (theirs, others): (Vec<_>, _) = finalizers?.into_iter().partition(|name| FINALIZERS.contains(&name.as_str()));
    let metadata = ObjectMeta { finalizers: Some(others), resource_version, ..ObjectMeta::default() };
    (!theirs.is_empty()).then(|| json!({"metadata": metadata}))
}
