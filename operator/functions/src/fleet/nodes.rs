//! Finds lost nodes most of a minute before Kubernetes does.
//!
//! ```text
//!  a pod goes silent, or its        the API server cannot
//!  kubelet never takes it up        reach the kubelet either
//!  -------------------------> Checking ----------------------> Lost: its silent pods are deleted,
//!                               |                                    and new pods avoid it
//!                               | it can, or nobody can tell
//!                               v
//!                             Cleared: nothing is deleted
//! ```
//!
//! Silence alone proves nothing, since this replica may be the one that is cut off.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use fissile_wire::Uid;
use tokio::time::Instant;

use super::{Effect, Fleet, pod::Reach};
use crate::{
    incident::Evidence,
    obstacle::Obstacle,
    pod_view::{Origin, PodView},
};

/// By then Kubernetes has tainted a node that is still away, and keeps pods off it by itself.
const AVOIDANCE: Duration = Duration::from_secs(60);
const CHECK_INTERVAL: Duration = Duration::from_secs(5);
/// How long a pod may be silent while its neighbours answer. Longer than a probe takes to notice a change.
const SILENCE_LIMIT: Duration = Duration::from_secs(6);
/// The same for a pod that has never answered, whose successor will probably fare no better.
const BLOCKED_LIMIT: Duration = Duration::from_secs(90);
/// How long a pod that finds no node stays bound to avoid one that is no longer taken for lost.
const MISDIRECTION_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Node {
    Checking,
    Cleared { at: Instant },
    Lost { at: Instant },
}

/// Only nodes that are in doubt have a record.
#[derive(Debug, Default)]
pub(super) struct Nodes {
    doubted: BTreeMap<Arc<str>, Node>,
    /// The pods to look at: those that do not answer yet or any more, and those that wait for a node.
    pub watched_pods: BTreeSet<Uid>,
    announced: BTreeSet<Arc<str>>,
}

impl Nodes {
    /// A node that has shown life again is no longer avoided.
    pub fn heard_from(&mut self, pod: &PodView) {
        let Some(node) = &pod.node else { return };
        if matches!(self.doubted.get(node), Some(Node::Lost { .. })) {
            self.doubted.remove(node);
        }
    }

    fn lost(&self) -> BTreeSet<Arc<str>> {
        let lost = self.doubted.iter().filter(|(_, state)| matches!(state, Node::Lost { .. }));
        lost.map(|(name, _)| name.clone()).collect()
    }
}

impl Fleet {
    /// Whether the latest packets to a pod's address were answered.
    pub(super) fn reached(&mut self, uid: &Uid, answered: bool) {
        let now = self.now;
        let Some(pod) = self.pods.get_mut(uid) else { return };
        pod.reach = match (pod.reach, answered) {
            (Reach::Untried, false) => Reach::Blocked { since: now },
            (Reach::Answers { .. }, false) => Reach::Silent { since: now },
            (Reach::Answers { .. }, true) | (_, false) => return,
            (_, true) => Reach::Answers { since: now },
        };
        pod.changed_at = now;
        if answered {
            self.nodes.heard_from(&pod.view);
        }
        self.refresh(uid);
        self.review_pod(uid);
    }

    /// The answer to [`Effect::CheckNode`].
    pub(super) fn node_checked(&mut self, node: &Arc<str>, is_lost: bool) {
        let at = self.now;
        self.nodes.doubted.insert(node.clone(), if is_lost { Node::Lost { at } } else { Node::Cleared { at } });
        self.review_nodes();
    }

    pub(super) fn review_nodes(&mut self) {
        let now = self.now;
        self.nodes.doubted.retain(|_, state| match *state {
            Node::Checking => true,
            Node::Cleared { at } => now - at < CHECK_INTERVAL,
            Node::Lost { at } => now - at < AVOIDANCE,
        });
        // Before any pod is deleted, so that its successor avoids the node.
        let lost = self.nodes.lost();
        if lost != self.nodes.announced {
            self.nodes.announced = lost.clone();
            self.effects.push(Effect::AvoidNodes(lost));
        }
        for uid in self.nodes.watched_pods.clone() {
            self.review_pod(&uid);
        }
    }

    fn review_pod(&mut self, uid: &Uid) {
        let now = self.now;
        let Some(pod) = self.pods.get(uid) else { return };
        let Some(node) = pod.view.node.clone() else { return self.review_unscheduled(uid) };
        let is_in_doubt = pod.casts_doubt_on_node(now);
        match self.nodes.doubted.get(&node) {
            None if is_in_doubt => {
                self.nodes.doubted.insert(node.clone(), Node::Checking);
                self.effects.push(Effect::CheckNode { node, pod: pod.view.clone() });
            }
            Some(Node::Lost { at }) if self.leading => {
                let was_starting = pod.reach == Reach::Untried && pod.view.address.is_none() && pod.changed_at <= *at;
                if is_in_doubt || was_starting {
                    self.give_up_with_node(uid, &node);
                }
            }
            Some(Node::Cleared { .. }) if self.leading && self.is_alone_in_its_silence(pod.reach, &node) => {
                self.set_reach(uid, Reach::Broken);
            }
            _ => {}
        }
    }

    fn is_alone_in_its_silence(&self, reach: Reach, node: &str) -> bool {
        let has_lasted = |since: Instant, limit: Duration| self.now - since >= limit;
        let is_overdue = match reach {
            Reach::Silent { since } => has_lasted(since, SILENCE_LIMIT),
            Reach::Blocked { since } => has_lasted(since, BLOCKED_LIMIT),
            _ => false,
        };
        // Pods come back one by one after a partition, so a neighbour must have answered for a while.
        let mut neighbours = self.pods.values().filter(|other| other.view.node.as_deref() == Some(node));
        is_overdue
            && neighbours.any(|other| {
                !other.view.ended && matches!(other.reach, Reach::Answers { since } if has_lasted(since, SILENCE_LIMIT))
            })
    }

    fn give_up_with_node(&mut self, uid: &Uid, node: &str) {
        let Some(pod) = self.pods.get(uid) else { return };
        let why = Obstacle::node_lost(node);
        let pod_sets = pod.last_pod_sets.clone();
        if let Origin::Pool { id, .. } = pod.view.origin.clone() {
            self.pool(&id).note(why.clone());
        }
        for pod_set in &pod_sets {
            self.incident(pod_set, why.clone(), Evidence::None);
        }
        self.set_reach(uid, Reach::NodeLost);
    }

    fn set_reach(&mut self, uid: &Uid, reach: Reach) {
        if let Some(pod) = self.pods.get_mut(uid) {
            pod.reach = reach;
        }
        self.refresh(uid);
    }

    /// A pod's affinity cannot be widened again, so one that waits for no other reason is made anew.
    fn review_unscheduled(&mut self, uid: &Uid) {
        let Some(pod) = self.pods.get_mut(uid).filter(|pod| !pod.is_misdirected) else { return };
        let avoids_needlessly = pod.view.avoided_nodes.iter().any(|node| !self.nodes.announced.contains(node));
        if avoids_needlessly && self.now - pod.changed_at >= MISDIRECTION_LIMIT {
            pod.is_misdirected = true;
            self.refresh(uid);
        }
    }
}
