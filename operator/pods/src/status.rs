//! Finds things in a pod's status.

use k8s_openapi::api::core::v1::{ContainerStatus, PodCondition, PodStatus};

pub fn condition<'a>(status: &'a PodStatus, kind: &str) -> Option<&'a PodCondition> {
    status.conditions.iter().flatten().find(|condition| condition.type_ == kind)
}

/// The condition of this kind, if it is `True` or `False` as `value` says.
pub fn condition_with<'a>(status: &'a PodStatus, kind: &str, value: &str) -> Option<&'a PodCondition> {
    condition(status, kind).filter(|condition| condition.status == value)
}

/// Init containers come first.
pub fn all_containers(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    status.init_container_statuses.iter().chain(&status.container_statuses).flatten()
}
