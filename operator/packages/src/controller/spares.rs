//! Starts [spares](crate::spare) where there is room for them, and gives them their source.

use std::collections::VecDeque;

use fissile_controller::{Key, explain};
use fissile_wire::store::Sha256;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::api::PostParams;

use super::Controller;
use crate::{
    job::{JobFailure, Reason, Recipe},
    lost_nodes,
    plan::Seen,
    progress::JobPod,
    spare,
};

/// The spares that may go on waiting, oldest first, each as its Package and its own name.
///
/// Only those that this process has started are here. Another's may have an older agent or other defaults.
#[derive(Default)]
pub(super) struct WantedSpares(VecDeque<(Key, String)>);

impl WantedSpares {
    pub(super) fn remove(&mut self, pod: &JobPod) {
        self.0.retain(|(package, name)| (package, name) != (&pod.package, &pod.name));
    }

    fn contains(&self, pod: &JobPod) -> bool {
        self.0.iter().any(|(package, name)| (package, name) == (&pod.package, &pod.name))
    }

    /// Gives the Package whose spare has had to make room.
    fn add(&mut self, package: &Key, name: &str, limit: usize) -> Option<Key> {
        self.0.push_back((package.clone(), name.to_owned()));
        (self.0.len() > limit).then(|| self.0.pop_front())?.map(|(package, _)| package)
    }
}

impl Controller {
    pub(super) async fn start_spare(
        &self,
        key: &Key,
        seen: &Seen<'_>,
        name: &str,
        recipe: &Recipe<'_>,
    ) -> kube::Result<()> {
        let (context, cluster) = (&self.context, &self.context.cluster);
        let has_quota = !context.caches.quotas.in_namespace(&key.namespace).is_empty();
        let builds_are_queued = self.builds.lock().waiting() > 0;
        if has_quota || builds_are_queued {
            return Ok(());
        }
        let mut pod = self.pod_context(key, seen).spare(name, recipe);
        if lost_nodes::avoid(&context.lost_nodes, &mut pod).is_err() {
            return Ok(());
        }
        // Admission may add a mesh's proxy or a LimitRange's resources.
        let (pod, dry_run) = (Pod::from(pod), PostParams { dry_run: true, ..PostParams::default() });
        let admitted = cluster.api::<Pod>(&key.namespace).create(&dry_run, &pod).await?;
        if !admitted.spec.is_some_and(|spec| crate::pod::may_wait(&spec, &self.settings)) {
            return Ok(());
        }
        cluster.create(&pod).await?;
        // Its own Package's pass deletes the one that gives way, so that cannot cross with an assignment.
        if let Some(package) = self.spares.lock().add(key, name, self.settings.max_builds.into()) {
            self.queue.add(package);
        }
        Ok(())
    }

    pub(super) fn is_unwanted_spare(&self, pod: &JobPod) -> bool {
        pod.is_waiting()
            && (!self.spares.lock().contains(pod) || pod.placement.fault(&self.context.lost_nodes).is_some())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_spare_gives_way_at_the_limit() {
        let (mut spares, packages) = (WantedSpares::default(), ["a", "b", "c"].map(|name| Key::new("team", name)));
        let displaced = packages.each_ref().map(|package| spares.add(package, "pod", 2));
        assert_eq!(displaced, [None, None, Some(packages[0].clone())]);
    }
}
