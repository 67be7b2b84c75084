//! Clears away the pods that are left on lost nodes.

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};

use crate::progress::JobPod;

/// Removes deleted pods that would stay Terminating for ever, and says when the next may be due.
///
/// Should one still run, it can only store an archive that nobody refers to.
pub async fn remove(context: &Context, pods: &[Arc<JobPod>]) -> kube::Result<Option<Duration>> {
    let (now, mut waits) = (Timestamp::now(), Vec::new());
    for pod in pods {
        match pod.placement.removal(&context.lost_nodes) {
            Some(due) if due <= now => {
                context.cluster.delete::<Pod>(&pod.package.sibling(&pod.name), &pod.uid, Some(0)).await?;
            }
            due => waits.extend(due.map(|due| now.duration_until(due).unsigned_abs())),
        }
    }
    Ok(waits.into_iter().min())
}
