//! What Gateways say of an HTTPRoute in its status.

use fissile_controller::head;
use fissile_crds::Verdict;
use kube::api::DynamicObject;
use serde::Deserialize;

use super::http_route::Status;

const MESSAGE_LIMIT: usize = 500;

/// `published`, unless a Gateway has refused this version of the route.
pub fn of(route: &DynamicObject, published: Verdict) -> Verdict {
    let parents = Status::deserialize(&route.data["status"]).unwrap_or_default().parents;
    for parent in &parents {
        let is_current = |seen: Option<i64>| seen.is_none() || seen == route.metadata.generation;
        let refusal = parent.conditions.iter().find(|it| {
            is_current(it.observed_generation)
                && it.status == "False"
                && matches!(&*it.r#type, "Accepted" | "ResolvedRefs")
        });
        if let Some(refusal) = refusal {
            let message = format!(
                "Gateway {} refuses the HTTPRoute ({}: {}). The route is in namespace {}, so a listener must allow that \
                 one, and the route's host",
                parent.parent_ref.name,
                refusal.reason,
                head(&refusal.message, MESSAGE_LIMIT),
                route.metadata.namespace.as_deref().unwrap_or_default(),
            );
            return Verdict::no("GatewayRefused", message);
        }
    }
    if !parents.is_empty() {
        return published;
    }
    Verdict::yes(published.reason, format!("{}, on which no Gateway has reported yet", published.message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_refusal_of_the_current_version_counts() {
        let verdict = |parents: Value| {
            let route = json!({ "metadata": { "generation": 2 }, "status": { "parents": parents } });
            of(&serde_json::from_value(route).unwrap(), Verdict::yes("Published", "done"))
        };
        let refusing = |generation: i64| {
            let refusal = json!({ "type": "Accepted", "status": "False", "reason": "NotAllowedByListeners", "observedGeneration": generation });
            json!([{ "parentRef": { "name": "edge" }, "conditions": [refusal] }])
        };
        assert!(verdict(refusing(2)).message.starts_with("Gateway edge refuses the HTTPRoute (NotAllowedByListeners"));
        assert_eq!(verdict(refusing(1)), Verdict::yes("Published", "done"));
        assert!(verdict(json!([])).message.contains("no Gateway has reported"));
    }
}
