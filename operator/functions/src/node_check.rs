//! Asks the API server whether it can reach a node, by reading a byte of the log of a pod there.
//!
//! That is a second opinion from another place in the network, and it needs no right on nodes.

use std::time::Duration;

use fissile_context::Context;
use k8s_openapi::api::core::v1::Pod;
use kube::api::LogParams;
use tokio::time::timeout;

use crate::pod_view::PodView;

const DEADLINE: Duration = Duration::from_secs(2);
const OWN_CONTAINER: &str = "operator";

/// True only if the API server fails to reach the pod's node, and reaches ours both before and after.
pub async fn is_lost(context: &Context, pod: &PodView) -> bool {
    let (namespace, name) = (&context.settings.namespace, &context.settings.pod_name);
    let reaches_ours = || async { ask_kubelet(context, namespace, name, OWN_CONTAINER).await == Answer::Log };
    let own_pod = timeout(DEADLINE, context.cluster.api::<Pod>(namespace).get(name)).await;
    let Ok(Ok(own_pod)) = own_pod else { return false };
    own_pod.spec.and_then(|spec| spec.node_name).as_deref() != pod.node.as_deref()
        && reaches_ours().await
        && ask_kubelet(context, &pod.key.namespace, &pod.key.name, &pod.runtime.name).await == Answer::None
        && reaches_ours().await
}

#[derive(PartialEq)]
enum Answer {
    Log,
    /// The container has not started, the pod is gone, or the request is not allowed.
    Refusal,
    None,
}

async fn ask_kubelet(context: &Context, namespace: &str, pod: &str, container: &str) -> Answer {
    let params = LogParams {
        container: Some(container.to_owned()),
        tail_lines: Some(1),
        limit_bytes: Some(1),
        ..LogParams::default()
    };
    let pods = context.cluster.api::<Pod>(namespace);
    match timeout(DEADLINE, pods.log_stream(pod, &params)).await {
        Ok(Ok(_)) => Answer::Log,
        Ok(Err(kube::Error::Api(status))) if status.code < 500 => Answer::Refusal,
        Ok(Err(_)) | Err(_) => Answer::None,
    }
}
