//! Finds out how a Package's build has ended, and waits for that.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use fissile_crds::conditions::{BUILD_SUCCEEDED, READY};
use fissile_crds::reasons::{self, ReferenceReason};
use fissile_crds::{Function, Package, PackageStatus, build_status};
use kube::ResourceExt;

use crate::cluster::{Cluster, poll};
use crate::kind::{Kind, KindExt};
use crate::object::{Conditions, verdict};
use crate::output;

const INLINE_PATIENCE: Duration = Duration::from_secs(10);

/// How the build of a Package's present spec ended. `None` while it has not.
pub fn build_result(package: &Package) -> Option<Result<()>> {
    let status = current_status(package)?;
    let is_ready = package.condition(READY).is_some_and(|ready| ready.status == "True");
    match status.buildstatus.as_str() {
        build_status::FAILED => {
            let failed_build = package.condition(BUILD_SUCCEEDED).filter(|built| built.status == "False");
            let why = failed_build.map_or(package.ready_message(), |built| &built.message);
            let report = format!("Package '{}' failed: {why}\n{}", package.name_any(), status.buildlog);
            Some(Err(anyhow::Error::msg(report.trim_end().to_owned())))
        }
        build_status::SUCCEEDED | build_status::NONE if is_ready => Some(Ok(())),
        _ => None,
    }
}

/// Why a Package will not be built until a person acts, if that is so.
pub async fn missing_builder(cluster: &Cluster, package: &Package) -> Result<Option<anyhow::Error>> {
    let ready = current_status(package).and(package.condition(READY));
    if !matches!(
        ready.and_then(reasons::of),
        Some(ReferenceReason::EnvironmentNotFound | ReferenceReason::EnvironmentInvalid)
    ) {
        return Ok(None);
    }
    // The operator may not have seen an Environment of the same apply yet.
    let namespace = package.namespace().unwrap_or_default();
    let environment = cluster.find(Kind::Environment, &namespace, &package.spec.environment.name).await?;
    let is_unusable = environment.is_none_or(|environment| !Kind::Environment.problems(&environment).is_empty());
    Ok(is_unusable.then(|| anyhow!("Package '{}' cannot be built: {}", package.name_any(), package.ready_message())))
}

pub async fn wait_for_build(cluster: &Cluster, namespace: &str, name: &str, patience: Duration) -> Result<Package> {
    let _progress = output::spinner(format!("Waiting for Package '{name}'"));
    let mut package = Package::default();
    let ended = poll(patience, async || {
        package = cluster.get_as(namespace, name).await?;
        Ok(missing_builder(cluster, &package).await?.map(Err).or_else(|| build_result(&package)))
    });
    match ended.await? {
        Some(result) => result.map(|()| package),
        None => bail!("Package '{name}' is not ready after {patience:?}: {}", verdict(package.condition(READY))),
    }
}

/// A function's Package once it has the code of its present spec. `None` for a container function.
pub async fn built_package(cluster: &Cluster, function: &Function, patience: Duration) -> Result<Option<Package>> {
    let Some(name) = function.package_name() else { return Ok(None) };
    let namespace = function.namespace().unwrap_or_default();
    if let Some(inline) = function.inline_package() {
        // The operator writes this Package a moment after the Function.
        let is_written =
            async || Ok(cluster.find_as::<Package>(&namespace, &name).await?.filter(|it| it.spec == inline));
        poll(INLINE_PATIENCE, is_written).await?;
    }
    let package = cluster.get_as(&namespace, &name).await?;
    match build_result(&package) {
        Some(built) => built.map(|()| Some(package)),
        None => wait_for_build(cluster, &namespace, &name, patience).await.map(Some),
    }
}

fn current_status(package: &Package) -> Option<&PackageStatus> {
    package.status.as_ref().filter(|status| Some(status.observed_generation) == package.metadata.generation)
}
