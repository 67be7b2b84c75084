//! Other people's NetworkPolicies that restrict what pods may call.

use std::collections::BTreeMap;

use fissile_crds::labels;
use k8s_openapi::{api::networking::v1::NetworkPolicy, apimachinery::pkg::apis::meta::v1::LabelSelector};
use kube::{
    ResourceExt,
    core::{Selector, SelectorExt},
};

/// A NetworkPolicy, as far as it matters to the calls that our pods make.
#[derive(Debug, Default, PartialEq)]
pub struct EgressPolicy {
    pub name: String,
    pub uid: String,
    /// The pods that may call only what some policy admits. `None` for our own policies, and for those of ingress.
    pub restricts: Option<LabelSelector>,
}

impl EgressPolicy {
    pub(super) fn read(policy: NetworkPolicy) -> Option<Self> {
        let is_ours = policy.labels().get(labels::MANAGED_BY).is_some_and(|manager| manager == labels::FISSILE);
        let (name, uid) = (policy.name_any(), policy.uid()?);
        let spec = policy.spec.filter(|spec| !is_ours && spec.policy_types.iter().flatten().any(|it| it == "Egress"));
        Some(Self { name, uid, restricts: spec.map(|spec| spec.pod_selector.unwrap_or_default()) })
    }

    pub(super) fn selects(&self, pod_labels: &BTreeMap<String, String>) -> bool {
        let selector = self.restricts.clone().and_then(|selector| Selector::try_from(selector).ok());
        selector.is_some_and(|selector| selector.matches(pod_labels))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_another_partys_policy_of_egress_counts() {
        let selects = |own_labels: Value, kind: &str, selector: Value| {
            let metadata = json!({ "name": "p", "uid": "u", "labels": own_labels });
            let object = json!({ "metadata": metadata, "spec": { "policyTypes": [kind], "podSelector": selector } });
            let policy = EgressPolicy::read(serde_json::from_value(object).unwrap()).unwrap();
            policy.selects(&[("app".to_owned(), "shop".to_owned())].into())
        };
        assert!(selects(json!({}), "Egress", json!({})));
        assert!(selects(json!({}), "Egress", json!({ "matchLabels": { "app": "shop" } })));
        assert!(!selects(json!({}), "Egress", json!({ "matchLabels": { "app": "other" } })));
        assert!(!selects(json!({}), "Ingress", json!({})));
        assert!(!selects(json!({ labels::MANAGED_BY: labels::FISSILE }), "Egress", json!({})));
    }
}
