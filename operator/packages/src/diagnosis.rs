//! Adds to a pod's status what only its Events, its log and its surroundings tell, with no Secret's value in it.

use std::time::Duration;

use fissile_context::Context;
use fissile_controller::tail;
use k8s_openapi::{
    api::core::v1::Pod,
    jiff::{SignedDuration, Timestamp},
};
use kube::{Api, api::LogParams};
use tokio::time::timeout;

use crate::{
    job::{JobFailure, Reason},
    pod::BUILDER,
    progress::{JobPod, Progress, Wait},
};

/// A younger pod's warnings are not read: the kubelet often fails once to mount a Secret that was just made.
const SETTLING: SignedDuration = SignedDuration::from_secs(10);
const LOG_DEADLINE: Duration = Duration::from_secs(10);
const LOG_LINES: i64 = 200;
const LOG_BYTES: usize = 16 << 10;

/// How far a job has really come. `ping_store` is awaited only if the pod could not reach the store.
pub async fn progress(
    context: &Context,
    pod: &JobPod,
    ping_store: impl Future<Output = Result<(), JobFailure>>,
) -> kube::Result<Progress> {
    let (cluster, namespace) = (&context.cluster, &*pod.package.namespace);
    if let Some(why) = pod.placement.fault(&context.lost_nodes).filter(|_| pod.is_at_work()) {
        return Ok(Progress::Displaced(format!("the {} pod {why}", pod.kind.name())));
    }
    match &pod.progress {
        Progress::Starting(Wait::Sandbox)
            if pod.placement.node.is_some() && Timestamp::now().duration_since(pod.created) >= SETTLING =>
        {
            // It has a node by now, so the scheduler's warning is out of date.
            let warning = cluster.last_warning(namespace, &pod.uid).await?;
            let warning = warning.filter(|warning| !warning.starts_with("FailedScheduling:"));
            Ok(Progress::Starting(warning.map_or(Wait::Sandbox, Wait::FailingSandbox)))
        }
        Progress::Failed(JobFailure { reason, message }) => {
            if *reason == Reason::NetworkBlocked
                && let Err(outage) = ping_store.await
            {
                return Ok(Progress::Failed(outage));
            }
            let message = context.mask(&pod.secrets, namespace).await?.apply(message);
            let rule = context.caches.egress_note(namespace, &pod.labels);
            Ok(Progress::Failed(reason.because(with_rule(*reason, &message, rule.as_deref()))))
        }
        other => Ok(other.clone()),
    }
}

/// Names the NetworkPolicy that may be behind a failure.
fn with_rule(reason: Reason, message: &str, rule: Option<&str>) -> String {
    const UNKNOWN_RULE: &str = "A cluster-wide network policy, a policy in the store's namespace or a service mesh \
                                probably keeps the pod from the store or from DNS";
    match (reason, rule.map(|rule| rule.trim_end_matches('.'))) {
        (Reason::NetworkBlocked, rule) => {
            format!("{message}, although the store answers the operator. {}", rule.unwrap_or(UNKNOWN_RULE))
        }
        (Reason::DownloadFailed | Reason::BuildFailed | Reason::BuildTimedOut, Some(rule)) => {
            format!("{message}. {rule}")
        }
        _ => message.to_owned(),
    }
}

/// The end of an ended build's output, closed by the `cause` of its failure.
pub async fn build_log(context: &Context, pod: &JobPod, cause: &str) -> kube::Result<String> {
    // Its log is gone or out of reach, and waiting for it would delay the next pod.
    if matches!(pod.progress, Progress::Displaced(_)) {
        return Ok(cause.to_owned());
    }
    let log = read_log(context, pod).await;
    let mask = context.mask(&pod.secrets, &pod.package.namespace).await?;
    // Cut again after masking, so that the cut which shows splits no value.
    Ok(with_cause(tail(&mask.apply(tail(&log, 2 * LOG_BYTES)), LOG_BYTES), cause))
}

/// Empty if the builder never started, or its node is gone.
async fn read_log(context: &Context, pod: &JobPod) -> String {
    let client = &context.cluster.client;
    let request =
        kube::core::Request::new(Api::<Pod>::namespaced(client.clone(), &pod.package.namespace).resource_url());
    let params = LogParams {
        container: Some(BUILDER.into()),
        tail_lines: Some(LOG_LINES),
        limit_bytes: Some(4 << 20),
        ..LogParams::default()
    };
    let read = async {
        // Not `Api::logs`, which fails on output that is not UTF-8.
        let stream = client.request_stream(request.logs(&pod.name, &params)?).await?;
        let mut log = Vec::new();
        futures::AsyncReadExt::read_to_end(&mut std::pin::pin!(stream), &mut log).await?;
        anyhow::Ok(String::from_utf8_lossy(&log).into_owned())
    };
    let log = timeout(LOG_DEADLINE, read).await.map_err(anyhow::Error::from).flatten();
    log.inspect_err(|error| tracing::debug!(pod = pod.name, %error, "cannot read a build's log")).unwrap_or_default()
}

/// The agent may have printed the cause itself.
fn with_cause(log: &str, cause: &str) -> String {
    let gap = if log.is_empty() || log.ends_with('\n') { "" } else { "\n" };
    if log.ends_with(cause) { log.to_owned() } else { format!("{log}{gap}{cause}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_named_only_for_failures_that_the_network_can_cause() {
        let rule = Some("NetworkPolicy deny restricts it.");
        assert_eq!(with_rule(Reason::DownloadFailed, "timed out", rule), "timed out. NetworkPolicy deny restricts it");
        assert_eq!(with_rule(Reason::DownloadFailed, "timed out", None), "timed out");
        assert_eq!(with_rule(Reason::ChecksumMismatch, "wrong sum", rule), "wrong sum");
        assert!(with_rule(Reason::NetworkBlocked, "timed out", rule).ends_with("NetworkPolicy deny restricts it"));
        assert!(with_rule(Reason::NetworkBlocked, "timed out", None).contains("network policy"));
    }
}
