//! Whether a pod can serve, and what to tell its owner if it cannot.

use std::time::Duration;

use tokio::time::Instant;

use super::Pod;
use crate::{
    obstacle::{Obstacle, PodReason},
    pod_view::{Origin, Waiting},
};

/// How long a pod may make no progress before status says what it waits for.
pub const SLOW_START: Duration = Duration::from_secs(20);
/// A kubelet reports on a new pod well within this.
const KUBELET_DEADLINE: Duration = Duration::from_secs(4);

/// Whether packets to a pod's address are answered. A refused connection is an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::fleet) enum Reach {
    Untried,
    Answers {
        since: Instant,
    },
    /// Nothing has ever come back, as under a network policy.
    Blocked {
        since: Instant,
    },
    /// It answered before. The fault may be the pod's, its node's, or this replica's own.
    Silent {
        since: Instant,
    },
    /// Other pods on its node answer, so the fault is its own.
    Broken,
    /// The API server cannot reach its node either.
    NodeLost,
}

impl Pod {
    pub(super) fn is_container(&self) -> bool {
        matches!(self.view.origin, Origin::Container(_))
    }

    /// It answered once, and no longer does.
    pub fn has_fallen_silent(&self) -> bool {
        matches!(self.reach, Reach::Silent { .. } | Reach::Broken | Reach::NodeLost)
    }

    /// Whether the rest of the pod is ready for the runtime to be loaded.
    pub(super) fn may_load(&self) -> bool {
        match (&self.view.waiting, &self.view.origin) {
            (None, _) => true,
            // In a Deployment, these may be waiting for the function itself.
            (Some(Waiting::RuntimeProbe | Waiting::ReadinessGate(_)), Origin::Deployment(_)) => true,
            (Some(_), _) => false,
        }
    }

    /// Whether a loaded pod may be called. A pool's pod has passed its runtime's probe before it was
    /// loaded, and a runtime that is busy with a call may fail it.
    pub(super) fn may_serve(&self) -> bool {
        match &self.view.waiting {
            Some(Waiting::OtherContainer(_)) => false,
            Some(Waiting::RuntimeProbe | Waiting::ReadinessGate(_)) => {
                !matches!(self.view.origin, Origin::Deployment(_))
            }
            _ => true,
        }
    }

    /// Whether the pod is one whose node may have to be checked.
    pub(super) fn is_out_of_touch(&self) -> bool {
        self.view.node.is_some() && !self.view.ended && !matches!(self.reach, Reach::Answers { .. })
    }

    /// Whether it behaves as a pod on a dead node would.
    pub fn casts_doubt_on_node(&self, now: Instant) -> bool {
        match (self.reach, &self.view.waiting) {
            (Reach::Untried, Some(Waiting::Kubelet)) => now - self.changed_at >= KUBELET_DEADLINE,
            (Reach::Untried, _) => now - self.changed_at >= SLOW_START,
            (Reach::Blocked { .. } | Reach::Silent { .. } | Reach::Broken, _) => true,
            (Reach::Answers { .. } | Reach::NodeLost, _) => false,
        }
    }

    /// It has a node, and fails to start there.
    pub fn is_stuck_on_its_node(&self) -> bool {
        let cannot_be_created = self.view.waiting == Some(Waiting::Creation) && self.warning.is_some();
        self.view.node.is_some() && (self.view.stuck.is_some() || cannot_be_created)
    }

    pub fn trouble(&self, now: Instant) -> Option<Obstacle> {
        if self.reach == Reach::NodeLost {
            return self.view.node.as_deref().map(Obstacle::node_lost);
        }
        if self.is_leaving() {
            return None;
        }
        self.view.stuck.clone().or_else(|| self.delay().filter(|_| now - self.changed_at >= SLOW_START))
    }

    fn delay(&self) -> Option<Obstacle> {
        let is_unanswered = matches!(self.reach, Reach::Blocked { .. } | Reach::Silent { .. });
        Some(match (&self.view.waiting, &self.report) {
            (Some(Waiting::RuntimeProbe), _) if self.is_container() && !self.view.has_started => {
                let port = self.view.address?.port();
                let message = format!(
                    "the container does not listen on port {port}, or fails its startup probe; check its containerPort and its log"
                );
                Obstacle::new(PodReason::RuntimeNotListening, message)
            }
            (None | Some(Waiting::RuntimeProbe), Some(report)) if !report.listening => {
                let port = self.view.address?.port();
                let message = format!("the runtime does not open its port, {port}; check its image and its log");
                Obstacle::new(PodReason::RuntimeNotListening, message)
            }
            (Some(stage), _) => match &self.warning {
                Some(warning) => Obstacle::new(PodReason::PodNotReady, format!("a pod waits for {stage}: {warning}")),
                None => Obstacle::new(PodReason::PodStarting, format!("a pod waits for {stage}")),
            },
            (None, None) if is_unanswered => {
                let node = self.view.node.as_deref().unwrap_or_default();
                let message = format!(
                    "the operator cannot reach a pod on node {node}; check NetworkPolicies and the pod network"
                );
                Obstacle::new(PodReason::AgentUnreachable, message)
            }
            (None, None) if !self.is_container() => Obstacle::new(
                PodReason::AgentUnreachable,
                "a pod's sidecar accepts no session; check the log of its container fetcher, NetworkPolicies, and any service mesh",
            ),
            (None, _) => return None,
        })
    }
}
