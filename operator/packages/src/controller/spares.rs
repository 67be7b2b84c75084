//! Starts [spares](crate::spare) where there is room for them, and gives them their source.

use fissile_kit::{Key, explain};
use fissile_wire::store::Sha256;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};

use super::Controller;
use crate::{
    job::{JobFailure, Reason, Recipe},
    lost_nodes,
    plan::Seen,
    spare,
};

impl Controller {
    /// At most as many wait as there may be builds, so the oldest gives way.
    pub(super) async fn start_spare(
        &self,
        key: &Key,
        seen: &Seen<'_>,
        name: &str,
        recipe: &Recipe<'_>,
    ) -> kube::Result<()> {
        let (caches, cluster) = (&self.context.caches, &self.context.cluster);
        // There, a pod that does nothing could take what a function needs.
        let is_rationed =
            [&caches.quotas, &caches.limit_ranges].iter().any(|it| !it.in_namespace(&key.namespace).is_empty());
        let builds_are_queued = self.builds.lock().waiting() > 0;
        let mut pod = self.pod_context(key, seen).spare(name, recipe);
        if is_rationed
            || builds_are_queued
            || !spare::may_wait(&pod.spec)
            || lost_nodes::avoid(&self.context.lost_nodes, &mut pod).is_err()
        {
            return Ok(());
        }
        let mut waiting = self.pods.list();
        waiting.retain(|pod| pod.is_waiting() && !pod.deleting);
        waiting.sort_by_key(|pod| std::cmp::Reverse(pod.created));
        for oldest in waiting.iter().skip(usize::from(self.settings.max_builds) - 1) {
            cluster.delete::<Pod>(&oldest.package.sibling(&oldest.name), &oldest.uid, None).await?;
        }
        cluster.create(&Pod::from(pod)).await
    }

    pub(super) async fn assign_spare(
        &self,
        pod: &Key,
        resource_version: &str,
        source: &Sha256,
    ) -> Result<(), JobFailure> {
        let patch = spare::assignment(source, resource_version, Timestamp::now());
        match self.context.cluster.merge::<Pod>(pod, &patch).await {
            // The pod has changed, and that brings another pass.
            Err(kube::Error::Api(status)) if status.is_conflict() => Ok(()),
            patched => patched.map_err(|error| {
                Reason::PodRefused.because(format!("cannot give pod {} its source: {}", pod.name, explain(&error)))
            }),
        }
    }
}
