//! Keeps downloads and builds off nodes that have gone silent.

use fissile_context::LostNodes;
use fissile_pods::Template;
use k8s_openapi::{
    api::core::v1::Pod,
    jiff::{SignedDuration, Timestamp},
};
use kube::ResourceExt;

use crate::job::{JobFailure, Reason};

/// The lost nodes that a pod's affinity excludes, separated by commas.
const AVOIDED_ANNOTATION: &str = "fission.io/avoided-nodes";
/// A kubelet that lives has removed a pod this long after its grace period.
const REMOVAL_MARGIN: SignedDuration = SignedDuration::from_secs(30);

/// Where a pod is, as far as lost nodes are concerned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub node: Option<String>,
    avoided: Vec<String>,
    /// For a deleted pod that only its kubelet can remove, when its grace period ends.
    grace_ends: Option<Timestamp>,
}

impl Placement {
    pub fn of(pod: &Pod) -> Self {
        let meta = &pod.metadata;
        let avoided = pod.annotations().get(AVOIDED_ANNOTATION).into_iter().flat_map(|nodes| nodes.split(','));
        let deletion = meta.deletion_timestamp.as_ref().filter(|_| meta.deletion_grace_period_seconds != Some(0));
        Self {
            node: pod.spec.as_ref().and_then(|spec| spec.node_name.clone()),
            avoided: avoided.map(str::to_owned).collect(),
            grace_ends: deletion.map(|time| time.0),
        }
    }

    /// Why a new pod would fare better.
    pub fn fault(&self, lost: &LostNodes) -> Option<String> {
        match &self.node {
            Some(node) => lost.contains(node).then(|| format!("is on node {node}, which does not answer")),
            None => {
                let returned = self.avoided.iter().find(|node| !lost.contains(node))?;
                Some(format!("was kept off node {returned}, which answers again"))
            }
        }
    }

    /// When to stop waiting for the kubelet of a deleted pod.
    pub fn removal(&self, lost: &LostNodes) -> Option<Timestamp> {
        let grace_ends = self.grace_ends?;
        let is_lost = self.node.as_ref().is_some_and(|node| lost.contains(node));
        if is_lost { Some(Timestamp::UNIX_EPOCH) } else { grace_ends.checked_add(REMOVAL_MARGIN).ok() }
    }
}

/// Keeps a new pod off the lost nodes.
pub fn avoid(lost: &LostNodes, pod: &mut Template) -> Result<(), JobFailure> {
    if let Some(node) = pod.spec.node_name.as_ref().filter(|node| lost.contains(node)) {
        return Err(Reason::PodCannotStart.because(format!("its nodeName is {node}, which does not answer")));
    }
    let nodes = Vec::from_iter(lost.subscribe().borrow().iter().cloned());
    if !nodes.is_empty() {
        pod.set_annotation(AVOIDED_ANNOTATION, nodes.join(","));
        lost.steer(&mut pod.spec);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;

    fn lost(nodes: &[&str]) -> LostNodes {
        let lost = LostNodes::default();
        lost.set(nodes.iter().map(|node| Arc::from(*node)).collect());
        lost
    }

    fn placement(pod: impl serde::Serialize) -> Placement {
        Placement::of(&serde_json::from_value(json!(pod)).unwrap())
    }

    #[test]
    fn a_pod_is_replaced_if_its_node_is_lost_or_if_it_waits_while_an_avoided_node_is_back() {
        let mut pod = Template::default();
        avoid(&lost(&["a", "b"]), &mut pod).unwrap();
        assert!(pod.spec.affinity.is_some());
        assert_eq!(placement(pod.clone()).fault(&lost(&["a", "b"])), None);
        assert!(placement(pod.clone()).fault(&lost(&["a"])).unwrap().contains("node b"));

        pod.spec.node_name = Some("c".into());
        assert_eq!(placement(pod.clone()).fault(&lost(&[])), None);
        assert!(placement(pod.clone()).fault(&lost(&["c"])).unwrap().contains("node c"));
        assert_eq!(avoid(&lost(&["c"]), &mut pod).unwrap_err().reason, Reason::PodCannotStart);
    }

    #[test]
    fn a_deleted_pod_is_removed_at_once_from_a_lost_node_and_late_from_any_other() {
        let removal = |grace: u32, nodes: &[&str]| {
            let metadata = json!({ "deletionTimestamp": "1970-01-01T00:01:00Z", "deletionGracePeriodSeconds": grace });
            let placement = placement(json!({ "metadata": metadata, "spec": { "nodeName": "a" } }));
            placement.removal(&lost(nodes)).map(|time| time.as_second())
        };
        assert_eq!([removal(1, &["a"]), removal(1, &[]), removal(0, &["a"])], [Some(0), Some(90), None]);
    }
}
