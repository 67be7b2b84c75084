//! The nodes that have gone silent, and how new pods are kept off them.
//!
//! Kubernetes goes on scheduling onto a dead node for most of a minute, and even prefers it, since it looks empty.

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::api::core::v1::{NodeSelectorRequirement, NodeSelectorTerm, PodSpec};
use tokio::sync::watch;

/// The scheduling gate of a Deployment's pods. The operator lifts it, and steers the pod in the same write.
pub const PLACEMENT_GATE: &str = "fission.io/placement";

#[derive(Debug, Default)]
pub struct LostNodes(watch::Sender<BTreeSet<Arc<str>>>);

impl LostNodes {
    pub fn set(&self, nodes: BTreeSet<Arc<str>>) {
        self.0.send_replace(nodes);
    }

    pub fn contains(&self, node: &str) -> bool {
        self.0.borrow().contains(node)
    }

    pub fn subscribe(&self) -> watch::Receiver<BTreeSet<Arc<str>>> {
        self.0.subscribe()
    }

    /// Narrows a pod spec's node affinity, so that it is not scheduled onto a lost node.
    pub fn steer(&self, spec: &mut PodSpec) {
        let nodes = self.0.borrow();
        if nodes.is_empty() {
            return;
        }
        let affinity = spec.affinity.get_or_insert_default().node_affinity.get_or_insert_default();
        let required = affinity.required_during_scheduling_ignored_during_execution.get_or_insert_default();
        if required.node_selector_terms.is_empty() {
            required.node_selector_terms.push(NodeSelectorTerm::default());
        }
        // Terms are alternatives, so each needs the exclusion. A field selector takes only one value.
        for term in &mut required.node_selector_terms {
            term.match_fields.get_or_insert_default().extend(nodes.iter().map(|node| NodeSelectorRequirement {
                key: "metadata.name".into(),
                operator: "NotIn".into(),
                values: Some(vec![node.to_string()]),
            }));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn every_alternative_of_the_users_affinity_excludes_a_lost_node() {
        let affinity = |terms: Value| {
            let required = json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": terms } });
            serde_json::from_value::<PodSpec>(json!({ "affinity": { "nodeAffinity": required } })).unwrap()
        };
        let zone = json!([{ "key": "zone", "operator": "Exists" }]);
        let not_there = json!([{ "key": "metadata.name", "operator": "NotIn", "values": ["lost"] }]);
        let (nodes, mut plain) = (LostNodes::default(), PodSpec::default());
        nodes.steer(&mut plain);
        assert_eq!(plain, PodSpec::default());

        nodes.set(["lost".into()].into());
        nodes.steer(&mut plain);
        assert_eq!(plain, affinity(json!([{ "matchFields": not_there }])));
        let mut zoned = affinity(json!([{ "matchExpressions": zone }, { "matchExpressions": zone }]));
        nodes.steer(&mut zoned);
        let narrowed = json!({ "matchExpressions": zone, "matchFields": not_there });
        assert_eq!(zoned, affinity(json!([narrowed, narrowed])));
    }
}
