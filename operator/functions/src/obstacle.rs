//! Why a function gets no working pod, and what is done about it.

use fissile_controller::explain;
use fissile_crds::Verdict;
pub use fissile_crds::reasons::{PodReason, Retry};

/// Kubernetes makes this account a moment after the namespace, and admits no pod before. Its refusal has
/// the same code and reason as a quota's, and a ReplicaSet passes on only the words.
const NO_DEFAULT_ACCOUNT: &str = r#"serviceaccount "default" not found"#;

#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub reason: PodReason,
    pub message: String,
}

impl Obstacle {
    pub fn new(reason: PodReason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    pub fn node_lost(node: &str) -> Self {
        let message = format!("node {node} has stopped answering, so its pods are being replaced on other nodes");
        Self::new(PodReason::NodeLost, message)
    }

    /// `None` unless the API server has said no, as a quota or an admission rule does.
    pub fn from_error(what: &str, error: &kube::Error) -> Option<Self> {
        let is_refusal = matches!(error, kube::Error::Api(status) if matches!(status.code, 400 | 403 | 413 | 422));
        is_refusal.then(|| Self::refused(what, &explain(error)))
    }

    pub fn refused(what: &str, words: &str) -> Self {
        if words.contains(NO_DEFAULT_ACCOUNT) {
            Self::new(
                PodReason::NamespaceNotReady,
                "Kubernetes has not made the namespace's default ServiceAccount yet",
            )
        } else {
            Self::new(PodReason::PodRefused, format!("the cluster refuses {what}: {words}"))
        }
    }

    /// Whether status should be rewritten. Within one reason the first wording stands, since later ones differ only
    /// by a pod's name or the kubelet's phrasing. What a starting pod waits for does change.
    pub fn is_news_after(&self, known: &Self) -> bool {
        self.reason != known.reason || (self.reason == PodReason::PodStarting && self.message != known.message)
    }

    /// Adds the end of a runtime's log, unless the message already ends as the log does.
    pub fn append_log(&mut self, log: &str) {
        let last_words = self.message.lines().skip(1).last().filter(|line| !line.starts_with('<'));
        if !log.is_empty() && !last_words.is_some_and(|line| log.contains(line.trim())) {
            self.message = format!("{}\nThe runtime's log ends:\n{log}", self.message);
        }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::no(self.reason, &self.message)
    }
}
