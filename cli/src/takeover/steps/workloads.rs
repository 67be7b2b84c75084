//! Stops Deployments, starts them again, and deletes them.

use anyhow::Result;
use jiff::Timestamp;
use k8s_openapi::api::apps::v1::{Deployment, ReplicaSet};
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::DeleteParams};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::takeover::Takeover;
use crate::takeover::api::{self, Typed};
use crate::takeover::fission::{self, EXECUTOR, ROUTER, Workload};

const STOPPED: &str = "fission.io/takeover-stopped";
const GRACE_SECONDS: u32 = 5;

/// The annotation of a Deployment that the takeover has scaled to zero.
#[derive(Serialize, Deserialize)]
pub struct Stopped {
    pub replicas: i32,
    /// Its pods ran at least until then.
    pub at: Timestamp,
}

impl Stopped {
    pub fn of(deployment: &Deployment) -> Option<Self> {
        serde_json::from_str(deployment.annotations().get(STOPPED)?).ok()
    }
}

fn replicas(deployment: &Deployment) -> i32 {
    deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1)
}

/// Those of Fission's Deployments with these names that exist.
pub async fn named(takeover: &Takeover<'_>, names: &[&str]) -> Result<Vec<Deployment>> {
    let mut all: Vec<Deployment> = api::list(&takeover.cluster, Some(&takeover.namespace), "").await?;
    all.retain(|deployment| fission::is_component(deployment) && names.contains(&&*deployment.name_any()));
    Ok(all)
}

pub async fn is_stopped(takeover: &Takeover<'_>, name: &str) -> Result<bool> {
    Ok(named(takeover, &[name]).await?.iter().any(|deployment| Stopped::of(deployment).is_some()))
}

pub async fn scale_to_zero(takeover: &Takeover<'_>, deployment: &Deployment) -> Result<Stopped> {
    if let Some(stopped) = Stopped::of(deployment).filter(|_| replicas(deployment) == 0) {
        return Ok(stopped);
    }
    let stopped = Stopped { replicas: replicas(deployment), at: api::now(&takeover.cluster).await? };
    let stop = |deployment: &mut Deployment| {
        deployment.annotations_mut().insert(STOPPED.into(), json!(stopped).to_string());
        deployment.spec.get_or_insert_default().replicas = Some(0);
    };
    api::patch(&takeover.cluster, deployment, stop).await?;
    Ok(stopped)
}

pub async fn scale_back(takeover: &Takeover<'_>, deployment: &Deployment) -> Result<()> {
    let Some(stopped) = Stopped::of(deployment) else { return Ok(()) };
    let resume = |deployment: &mut Deployment| {
        deployment.annotations_mut().remove(STOPPED);
        deployment.spec.get_or_insert_default().replicas = Some(stopped.replicas);
    };
    api::patch(&takeover.cluster, deployment, resume).await
}

/// Returns when their pods have ended.
pub async fn stop(takeover: &Takeover<'_>, names: &[&str]) -> Result<()> {
    stop_these(takeover, named(takeover, names).await?).await
}

pub async fn stop_these(takeover: &Takeover<'_>, deployments: Vec<Deployment>) -> Result<()> {
    for deployment in &deployments {
        scale_to_zero(takeover, deployment).await?;
    }
    let workloads: Vec<Workload> = deployments.into_iter().map(Into::into).collect();
    let left = async || {
        let mut left = Vec::new();
        for workload in &workloads {
            let pods = workload.pods(&takeover.cluster).await?;
            // A connector selects by `app` alone, which a user's pods may have too.
            let is_its_own = |name: String| name.starts_with(workload.metadata.name.as_deref().unwrap_or_default());
            left.extend(pods.iter().filter(|pod| fission::is_alive(pod) && is_its_own(pod.name_any())).map(api::title));
        }
        Ok(left)
    };
    takeover.wait_for("Fission's pods to end", left).await
}

/// Returns when each that had pods has a ready one.
pub async fn resume(takeover: &Takeover<'_>, names: &[&str]) -> Result<()> {
    for deployment in named(takeover, names).await? {
        scale_back(takeover, &deployment).await?;
    }
    let unready = async || {
        let is_ready = |it: &Deployment| it.status.as_ref().is_some_and(|status| status.ready_replicas > Some(0));
        let deployments = named(takeover, names).await?;
        Ok(deployments.iter().filter(|it| replicas(it) > 0 && !is_ready(it)).map(api::title).collect())
    };
    takeover.wait_for("Fission's pods to start", unready).await
}

/// Waits until Fission could serve calls.
pub async fn wait_serving(takeover: &Takeover<'_>) -> Result<()> {
    let unready = async || {
        let mut unready = Vec::new();
        for name in [ROUTER, EXECUTOR] {
            match Workload::find(&takeover.cluster, &takeover.namespace, name).await? {
                Some(workload) if workload.pods(&takeover.cluster).await?.iter().any(fission::is_ready) => {}
                _ => unready.push(format!("Fission's {name} has no ready pod")),
            }
        }
        Ok(unready)
    };
    takeover.wait_for_objects("Fission", unready).await
}

/// Waits until no such pod runs in the install's namespace.
pub async fn wait_ended(takeover: &Takeover<'_>, what: &str, selector: &str) -> Result<()> {
    let left = async || {
        let pods: Vec<Pod> = api::list(&takeover.cluster, Some(&takeover.namespace), selector).await?;
        Ok(pods.iter().filter(|pod| fission::is_alive(pod)).map(api::title).collect())
    };
    takeover.wait_for(what, left).await
}

/// Deletes the Deployments and pods of functions and builds, once no router is left to call them.
///
/// A pod that its ReplicaSet deletes sleeps for minutes, and that cannot be cut short. So each owner is deleted without
/// what it owns.
pub async fn delete_quickly(takeover: &Takeover<'_>, selector: &str) -> Result<()> {
    let left = async || {
        let mut left = delete_made::<Deployment>(takeover, selector, DeleteParams::orphan()).await?;
        if left.is_empty() {
            left = delete_made::<ReplicaSet>(takeover, selector, DeleteParams::orphan()).await?;
        }
        if left.is_empty() {
            left = delete_made::<Pod>(takeover, selector, DeleteParams::default().grace_period(GRACE_SECONDS)).await?;
        }
        Ok(left)
    };
    takeover.wait_for("function pods to end", left).await
}

/// Names those that are still there, but not a pod that was already taking its time.
async fn delete_made<K: Typed>(takeover: &Takeover<'_>, selector: &str, options: DeleteParams) -> Result<Vec<String>> {
    let mut objects: Vec<K> = api::list(&takeover.cluster, None, selector).await?;
    let is_slow = |object: &K| object.meta().deletion_grace_period_seconds > Some(GRACE_SECONDS.into());
    objects.retain(|object| fission::is_made_at_run_time(object) && !is_slow(object));
    for object in objects.iter().filter(|object| object.meta().deletion_timestamp.is_none()) {
        api::delete_with(&takeover.cluster, object, options.clone()).await?;
    }
    Ok(objects.iter().map(api::title).collect())
}
