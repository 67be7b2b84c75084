//! Gives Packages back to Fission, which can load none of Fissile's builds.

use anyhow::Result;
use fissile_crds::{Kind, Origin, Package, build_status};
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Service};
use kube::ResourceExt;

use super::{definitions, handover, workloads};
use crate::takeover::fission::{self, BUILDER, MADE_BY_BUILDER, Scope};
use crate::takeover::{Takeover, api, objects};

/// If Fission cannot build yet, it serves its last builds until [`mark`] and [`resume`] follow later.
pub async fn hand_back(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    handover::take_back(takeover, &[Kind::Package]).await?;
    if !definitions::let_fission_build(takeover).await? {
        return Ok(());
    }
    let (cluster, changed) = (&takeover.cluster, mark(takeover, scope).await?);
    resume(takeover).await?;

    let building = async || {
        let is_building = |package: &&Package| {
            let state = package.status.as_ref().map_or("", |status| &status.buildstatus);
            // One that Fission has never built may have been stuck since long before.
            let is_awaited = package.spec.deployment.content().is_some() || changed.contains(&package.uid());
            is_awaited && [build_status::PENDING, build_status::RUNNING].contains(&state)
        };
        Ok(objects::served(cluster, scope).await?.iter().filter(is_building).map(api::title).collect())
    };
    takeover.wait_for_objects("Fission to build what has changed", building).await
}

/// Writes the `buildstatus` that Fission must see. Gives the UIDs of the Packages whose status has changed.
pub async fn mark(takeover: &Takeover<'_>, scope: &Scope) -> Result<Vec<Option<String>>> {
    let (cluster, mut changed) = (&takeover.cluster, Vec::new());
    for package in objects::served::<Package>(cluster, scope).await? {
        if let Some(state) = state_for_fission(&package) {
            api::patch_status(cluster, &package, |it| it.status.get_or_insert_default().buildstatus = state.into())
                .await?;
            changed.push(package.uid());
        }
    }
    Ok(changed)
}

pub async fn resume(takeover: &Takeover<'_>) -> Result<()> {
    if workloads::is_stopped(takeover, BUILDER).await? {
        // Builders are named after their Environment's resourceVersion. Fission makes new ones, and may leave the old.
        let cluster = &takeover.cluster;
        api::delete_all::<Deployment>(cluster, None, MADE_BY_BUILDER, fission::is_made_at_run_time).await?;
        api::delete_all::<Service>(cluster, None, MADE_BY_BUILDER, fission::is_made_at_run_time).await?;
    }
    workloads::resume(takeover, &[BUILDER]).await
}

/// The `buildstatus` that is true for Fission, if the one that the operator wrote is not.
fn state_for_fission(package: &Package) -> Option<&'static str> {
    let status = package.status.as_ref().filter(|status| status.observed_generation > 0)?;
    let state = match package.origin()? {
        Origin::Deployment(_) if build_status::SETTLED.contains(&&*status.buildstatus) => return None,
        Origin::Deployment(_) => build_status::NONE,
        Origin::Source(_) => {
            let fissions_build = package.copy_of(&package.spec.deployment);
            let is_current = fissions_build.is_some() && fissions_build == status.artifact.as_ref();
            if is_current && status.job.is_none() { build_status::SUCCEEDED } else { build_status::PENDING }
        }
    };
    (state != status.buildstatus).then_some(state)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use serde_json::Value;

    use super::*;
    use crate::json::Fields;

    #[test]
    fn fission_builds_again_only_what_fissile_has_built_since() {
        let url = "http://storagesvc.fission/v1/archive?id=a";
        let state = |source: &str, change: fn(&mut Value)| {
            let mut status = json!({
                "observedGeneration": 1,
                "buildstatus": "succeeded",
                "artifact": {"sha256": "a"},
                "copies": [{"url": url, "artifact": {"sha256": "a"}}],
            });
            change(&mut status);
            let spec = json!({"source": {"url": source}, "deployment": {"url": url}});
            state_for_fission(&serde_json::from_value(json!({"metadata": {}, "spec": spec, "status": status})).unwrap())
        };
        assert_eq!(state("http://files/a", |_| ()), None);
        assert_eq!(state("http://files/a", |status| status.set("artifact.sha256", "b")), Some("pending"));
        assert_eq!(state("http://files/a", |status| status.set("job.pod", "building")), Some("pending"));
        assert_eq!(state("http://files/a", |status| *status = json!({"buildstatus": "failed"})), None);
        assert_eq!(state("", |status| status.set("buildstatus", "running")), Some("none"));
    }
}
