//! A FunctionVersion's Deployment, if it has one, and its status.

use std::sync::Arc;

use fissile_controller::{Key, Next};
use fissile_crds::conditions;
use fissile_wire::PodSetId;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

use super::Controllers;

impl Controllers {
    pub(super) async fn reconcile_version(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let version = self.context.caches.versions.get(&key).filter(|it| it.metadata.deletion_timestamp.is_none());
        let Some(version) = version else { return Ok(Next::OnChange) };
        let pod_set = PodSetId::of_version(&version.uid().unwrap_or_default());
        // The resolver queues the version again when it has caught up.
        let Some((mut summary, desired)) = self.allocator.read(|fleet| fleet.summary(&pod_set)) else {
            return Ok(Next::OnChange);
        };
        let deployed =
            self.reconcile_workload(&pod_set, (&version.function(), Some(&version)), &summary, &desired).await;
        if !summary.ready.holds {
            self.prepare_messages(&pod_set, &key.namespace, &mut summary).await?;
        }

        let (mut status, generation) = (version.status.clone().unwrap_or_default(), version.metadata.generation);
        conditions::set(&mut status.conditions, conditions::READY, &summary.ready, generation, Timestamp::now());
        status.observed_generation = desired.observed.generation;
        status.revision = summary.serving.map(|revision| revision.to_string()).unwrap_or_default();
        status.pods = summary.pods;
        self.context.cluster.write_status(&*version, version.status.as_ref(), &status).await?;
        Ok(deployed.map(|()| Next::OnChange)?)
    }
}
