//! Fissile's Helm release: beside Fission, then alone, or else removed.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use fissile_crds::labels;
use k8s_openapi::api::apps::v1::{ControllerRevision, Deployment};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Pod, Secret, Service};
use k8s_openapi::api::networking::v1::NetworkPolicy;
use kube::{ResourceExt, core::Selector};
use serde_json::json;

use super::{handover, services, workloads};
use crate::cluster::poll;
use crate::takeover::api::{self, Typed};
use crate::takeover::helm::{Overrides, RELEASE};
use crate::takeover::plan::Settings;
use crate::takeover::release::{self, Revision};
use crate::takeover::{Takeover, fission};
use crate::{gateway, table};

const PLATFORM: &str = "app.kubernetes.io/name=fissile";
/// The chart's name for the routers' Deployment while Fission's has the usual one.
const TEMPORARY_ROUTER: &str = "fissile-router";
const LEASE: &str = "fissile-operator";
/// The Helm of a run that was killed may live on for this long.
const HELM_PATIENCE: Duration = Duration::from_secs(20);

/// The labels of a component's pods.
pub fn selector(component: &str) -> BTreeMap<String, String> {
    labels::map([("app.kubernetes.io/name", labels::FISSILE), ("app.kubernetes.io/component", component)])
}

pub async fn beside_fission(takeover: &Takeover<'_>, overrides: &Overrides) -> Result<()> {
    let Settings { mut values, secrets, .. } = Settings::read(&takeover.cluster, &takeover.namespace).await?;
    for secret in &secrets {
        api::create_or_replace(&takeover.cluster, secret).await?;
    }
    if settle_release(takeover).await? {
        // It has the mapped values, and they must not undo the overrides of the run before.
        values = json!({"besideFission": true});
    }
    takeover.helm.apply(&values, overrides).await?;
    wait_available(takeover).await
}

/// The operator rolls, and then gives function pods the labels that it kept from them.
pub async fn alone(takeover: &Takeover<'_>) -> Result<()> {
    settle_release(takeover).await?;
    takeover.helm.apply(&json!({"besideFission": false}), &Overrides::default()).await?;
    wait_available(takeover).await?;
    // A load balancer that leads straight to pods needs time to learn of the new ones.
    services::move_to_fissile(takeover, fission::ROUTER).await?;
    delete_temporary_router(takeover).await?;
    handover::erase(takeover).await
}

pub async fn remove(takeover: &Takeover<'_>) -> Result<()> {
    let (cluster, namespace) = (&takeover.cluster, Some(takeover.namespace.as_str()));
    let is_installed = settle_release(takeover).await?;
    // The routers go first, since their last calls need all the rest.
    delete_temporary_router(takeover).await?;
    workloads::wait_ended(takeover, "Fissile's routers to finish their calls", &router_selector()).await?;
    if is_installed {
        takeover.helm.uninstall().await?;
    }
    workloads::wait_ended(takeover, "Fissile's pods to end", PLATFORM).await?;

    delete_made::<HorizontalPodAutoscaler>(takeover).await?;
    delete_made::<Service>(takeover).await?;
    workloads::delete_quickly(takeover, labels::MANAGED_BY_FISSILE).await?;
    delete_made::<NetworkPolicy>(takeover).await?;
    delete_made::<ControllerRevision>(takeover).await?;
    delete_made::<ConfigMap>(takeover).await?;
    delete_made::<Secret>(takeover).await?;
    api::delete_all::<Secret>(cluster, namespace, labels::MANAGED_BY_FISSILE, |_| true).await?;
    api::delete_all::<Lease>(cluster, namespace, "", |lease| lease.name_any() == LEASE).await?;
    handover::erase(takeover).await
}

/// Deletes what the operator has made for users' objects, all of which has an owner.
async fn delete_made<K: Typed>(takeover: &Takeover<'_>) -> Result<()> {
    let is_owned = |object: &K| !object.owner_references().is_empty();
    api::delete_all(&takeover.cluster, None, labels::MANAGED_BY_FISSILE, is_owned).await
}

async fn delete_temporary_router(takeover: &Takeover<'_>) -> Result<()> {
    let is_it = |deployment: &Deployment| deployment.name_any() == TEMPORARY_ROUTER;
    api::delete_all(&takeover.cluster, Some(&takeover.namespace), PLATFORM, is_it).await
}

/// Says whether our release exists, and leaves it in a state that Helm can go on from.
async fn settle_release(takeover: &Takeover<'_>) -> Result<bool> {
    let read = async || release::revisions(&takeover.cluster, &takeover.namespace, RELEASE).await;
    poll(HELM_PATIENCE, async || Ok((!read().await?.iter().any(Revision::is_pending)).then_some(()))).await?;
    let mut revisions = read().await?;
    for revision in revisions.iter_mut().filter(|revision| revision.is_pending()) {
        revision.mark_failed()?;
        api::replace(&takeover.cluster, &revision.secret).await?;
    }
    Ok(!revisions.is_empty())
}

pub async fn wait_available(takeover: &Takeover<'_>) -> Result<()> {
    let (cluster, namespace) = (&takeover.cluster, Some(takeover.namespace.as_str()));
    let unready = async || {
        let deployments: Vec<Deployment> = api::list(cluster, namespace, PLATFORM).await?;
        let mut unready: Vec<_> = deployments.iter().filter(|it| !is_rolled_out(it)).map(api::title).collect();
        if unready.is_empty() {
            return Ok(gateway::operator_version(cluster)
                .await
                .err()
                .map(|it| format!("{it:#}"))
                .into_iter()
                .collect());
        }
        for pod in api::list::<Pod>(cluster, namespace, PLATFORM).await?.iter().filter(|pod| !fission::is_ready(pod)) {
            unready.push(format!("{}: {}", api::title(pod), table::pod_state(pod)));
        }
        Ok(unready)
    };
    takeover.wait_for("Fissile's pods", unready).await
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    let wanted = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1);
    deployment.status.as_ref().is_some_and(|status| {
        let counts = [status.replicas, status.updated_replicas, status.available_replicas];
        status.observed_generation == deployment.metadata.generation && counts.map(|it| it.unwrap_or(0)) == [wanted; 3]
    })
}

fn router_selector() -> String {
    Selector::from_iter(selector("router")).to_string()
}

/// Gives one of our routers that is ready.
pub async fn wait_for_router(takeover: &Takeover<'_>) -> Result<Pod> {
    let mut router = None;
    let look = async || {
        let pods: Vec<Pod> = api::list(&takeover.cluster, Some(&takeover.namespace), &router_selector()).await?;
        router = pods.into_iter().find(fission::is_ready);
        Ok(router.is_none().then(|| "none is ready".to_owned()).into_iter().collect())
    };
    takeover.wait_for("Fissile's routers", look).await?;
    Ok(router.unwrap_or_default())
}
