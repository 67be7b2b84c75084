//! Why the cluster gives no pod, and whether a call should wait for that to pass.

use fissile_crds::Verdict;
use fissile_kit::explain;

pub const UNSCHEDULABLE: &str = "Unschedulable";
const NAMESPACE_NOT_READY: &str = "NamespaceNotReady";
/// Kubernetes makes this account a moment after the namespace, and admits no pod before.
const NO_DEFAULT_ACCOUNT: &str = r#"serviceaccount "default" not found"#;

/// An autoscaler may be adding a node, and a new namespace is set up by itself.
pub fn passes(obstacle: &Verdict) -> bool {
    matches!(obstacle.reason, UNSCHEDULABLE | NAMESPACE_NOT_READY)
}

/// `None` unless the API server has said no, as a quota or an admission rule does.
pub fn refusal(what: &str, error: &kube::Error) -> Option<Verdict> {
    let is_refusal = matches!(error, kube::Error::Api(status) if matches!(status.code, 400 | 403 | 413 | 422));
    is_refusal.then(|| refused(what, &explain(error)))
}

pub fn refused(what: &str, words: &str) -> Verdict {
    if words.contains(NO_DEFAULT_ACCOUNT) {
        Verdict::no(NAMESPACE_NOT_READY, "Kubernetes has not made the namespace's default ServiceAccount yet")
    } else {
        Verdict::no("PodRefused", format!("the cluster refuses {what}: {words}"))
    }
}
