//! A function's versions: what the next would hold, which exist, and what names them.

use std::time::Duration;

use anyhow::{Context, Result};
use fissile_crds::retention::{UsesVersions, VersionUser};
use fissile_crds::{
    CanaryConfig, Environment, Function, FunctionAlias, FunctionVersion, FunctionVersionSpec, HttpTrigger,
    KubernetesWatchTrigger, MessageQueueTrigger, TimeTrigger, Versioning, labels,
};
use kube::ResourceExt;

use crate::cluster::{Cluster, poll};
use crate::kind::Kind;
use crate::object;
use crate::resource::Resource;
use crate::rollout::build::built_package;

/// For the operator to look at a Package that needs no build.
pub const STATUS_PATIENCE: Duration = Duration::from_secs(10);

pub async fn capture(cluster: &Cluster, function: &Function, patience: Duration) -> Result<FunctionVersionSpec> {
    let package = built_package(cluster, function, patience).await?;
    let code = package.as_ref().map(|it| it.code().ok().context("the Package has no code")).transpose()?;
    let environment = match function.environment_name() {
        Some(name) => Some(cluster.get_as::<Environment>(&function.namespace().unwrap_or_default(), name).await?),
        None => None,
    };
    Ok(FunctionVersionSpec::capture(function, environment.as_ref(), code))
}

/// Returns at once unless the operator publishes this function's changes.
pub async fn wait_until_published(cluster: &Cluster, function: &Function) -> Result<()> {
    if function.spec.versioning.as_ref().is_some_and(Versioning::is_automatic) {
        let captured = capture(cluster, function, STATUS_PATIENCE).await?;
        let newest =
            async || Ok(versions_of(cluster, function).await?.pop().filter(|it| it.spec.behaves_like(&captured)));
        let late = || format!("function '{}' has not been published; its Events may say why", function.name_any());
        poll(3 * STATUS_PATIENCE, newest).await?.with_context(late)?;
    }
    Ok(())
}

/// Oldest first.
pub async fn versions_of(cluster: &Cluster, function: &Function) -> Result<Vec<FunctionVersion>> {
    let selector = format!("{}={}", labels::OF_FUNCTION_NAME, function.name_any());
    let path = Resource::from(Kind::FunctionVersion).collection(function.namespace().as_deref());
    let mut versions: Vec<FunctionVersion> =
        object::read_all(&cluster.read_all(&path, Some(("labelSelector", &selector))).await?)?;
    versions.sort_by_key(|version| version.spec.sequence);
    Ok(versions)
}

/// The objects of a namespace that name a version.
pub async fn users(cluster: &Cluster, namespace: &str) -> Result<Vec<VersionUser>> {
    async fn of<K: UsesVersions>(cluster: &Cluster, namespace: &str) -> Result<Vec<VersionUser>> {
        Ok(cluster.list_as::<K>(namespace).await?.iter().flat_map(K::as_users).collect())
    }
    let mut users = Vec::new();
    for kind in Kind::ALL {
        users.extend(match kind {
            Kind::Environment | Kind::Package | Kind::Function | Kind::FunctionVersion => continue,
            Kind::FunctionAlias => of::<FunctionAlias>(cluster, namespace).await?,
            Kind::HttpTrigger => of::<HttpTrigger>(cluster, namespace).await?,
            Kind::KubernetesWatchTrigger => of::<KubernetesWatchTrigger>(cluster, namespace).await?,
            Kind::TimeTrigger => of::<TimeTrigger>(cluster, namespace).await?,
            Kind::MessageQueueTrigger => of::<MessageQueueTrigger>(cluster, namespace).await?,
            Kind::CanaryConfig => of::<CanaryConfig>(cluster, namespace).await?,
        });
    }
    Ok(users)
}
