//! Which build pods may be started early, as [spares](crate::spare).

use k8s_openapi::api::core::v1::{Container, PodSpec, Volume};

use super::{ASSIGNMENT_VOLUME, BUILDER, TLS_VOLUME};
use crate::Settings;

/// Whether a build pod, as it is admitted, holds nothing that others may need, and builds as a later pod would.
pub fn may_wait(pod: &PodSpec, settings: &Settings) -> bool {
    let (Some([_installer]), [builder, _fetcher]) = (pod.init_containers.as_deref(), pod.containers.as_slice()) else {
        return false;
    };
    let has_its_full_time = pod.active_deadline_seconds >= Some(settings.pod_seconds());
    builder.name == BUILDER && has_its_full_time && !takes_room(pod, builder) && !depends_on_its_start(builder)
}

fn takes_room(pod: &PodSpec, builder: &Container) -> bool {
    let is_ours = |volume: &Volume| [TLS_VOLUME, ASSIGNMENT_VOLUME].contains(&&*volume.name);
    [&builder.resources, &pod.resources].into_iter().flatten().any(|resources| *resources != Default::default())
        || pod.resource_claims.is_some()
        || pod.overhead.is_some()
        || pod.priority > Some(0)
        || pod.volumes.iter().flatten().any(|volume| volume.empty_dir.is_none() && !is_ours(volume))
}

/// A Secret or a tag may have changed by the time of the build.
fn depends_on_its_start(builder: &Container) -> bool {
    builder.image_pull_policy.as_deref() == Some("Always")
        || builder.env_from.is_some()
        || builder.env.iter().flatten().any(|variable| variable.value_from.is_some())
}
