use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use fissile_e2e::{Namespace, Value, eventually, json, kubectl, manifest};

use super::witness::{Call, Witness};
use super::{WATCH, map_watch, trigger, watched_map};

/// Such as `MODIFIED a 2`.
pub fn summary(call: &Call) -> String {
    let map: Value = serde_json::from_str(call.body()).unwrap();
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    format!(
        "{} {} {}",
        call.header("x-kubernetes-event-type"),
        text(&map["metadata"]["name"]),
        text(&map["data"]["value"])
    )
}

#[test]
fn selected_objects_changes_arrive_in_order_and_a_pause_costs_only_what_changed() {
    let namespace = Namespace::new("watch");
    let has_failed = AtomicBool::new(false);
    let witness = Witness::new(&namespace, move |call| {
        if summary(call) == "MODIFIED a 1" && !has_failed.swap(true, Relaxed) { 500 } else { 200 }
    });
    namespace.apply(json!([watched_map("a", 0), manifest::config_map("unlabelled", json!({})), map_watch()]));
    namespace.apply(trigger(WATCH, "pods", json!({"type": "pod"})));
    let first = &witness.wait("maps", 1)[0];
    assert_eq!(
        [first.header("x-kubernetes-object-type"), first.header("content-type")],
        ["ConfigMap", "application/json"]
    );

    (1..=3).for_each(|value| namespace.patch("configmap", "a", json!({"data": {"value": value.to_string()}})));
    let calls = witness.wait("maps", 5);
    let expected = ["ADDED a 0", "MODIFIED a 1", "MODIFIED a 1", "MODIFIED a 2", "MODIFIED a 3"];
    assert_eq!(calls.iter().map(summary).collect::<Vec<_>>(), expected);
    assert_eq!(calls[1].header("ce-id"), calls[2].header("ce-id"));

    namespace.apply(watched_map("same", 0));
    witness.wait("maps", 6);
    // Events wait for a version that does not exist, and the next edit starts the trigger again from its saved index.
    let pin = |version: Value| namespace.patch(WATCH, "maps", json!({"spec": {"functionref": {"version": version}}}));
    pin(json!("witness-v1"));
    namespace.wait_reason(WATCH, "maps", "FunctionNotFound");
    namespace.delete("configmap", "a");
    pin(Value::Null);
    witness.wait("maps", 7);
    namespace.apply(watched_map("last", 0));
    witness.wait_body("maps", "\"last\"");
    assert_eq!(witness.calls("maps")[6..].iter().map(summary).collect::<Vec<_>>(), ["DELETED a 3", "ADDED last 0"]);

    namespace.wait_ready(WATCH, "pods");
    assert!(witness.calls("pods").is_empty(), "a function's own pods must not wake it");
    let index = format!("fission.io/watch-index={}", namespace.get(WATCH, "maps")["metadata"]["uid"].as_str().unwrap());
    assert_eq!(namespace.list("configmaps", &index).len(), 1);
    namespace.delete(WATCH, "maps");
    eventually("the index to go", || {
        namespace.list("configmaps", &index).first().map_or(Ok(()), |map| Err(map.to_string()))
    });
}

/// Objects outside any namespace, deleted when this is dropped.
struct ClusterWide(Vec<String>);

impl Drop for ClusterWide {
    fn drop(&mut self) {
        self.0.iter().for_each(|object| drop(kubectl(&["delete", "--wait=false", object])));
    }
}

#[test]
fn a_custom_kind_is_watched_once_it_exists_and_is_granted() {
    let namespace = Namespace::new("custom");
    let witness = Witness::new(&namespace, |_| 200);
    let group = format!("{}.example.com", namespace.name);
    let resource = format!("widgets.{group}");
    let _made = ClusterWide(vec![format!("crd/{resource}"), format!("clusterrole/{resource}")]);

    namespace.apply(trigger(WATCH, "widgets", json!({"type": format!("Widgets.{group}")})));
    assert!(namespace.wait_reason(WATCH, "widgets", "UnknownKind").contains("install its CRD"));

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    namespace.apply(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": resource},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }));
    assert!(namespace.wait_reason(WATCH, "widgets", "KindNotGranted").contains("fission.io/aggregate-to-watcher=true"));

    namespace.apply(json!([
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": resource, "labels": {"fission.io/aggregate-to-watcher": "true"}},
            "rules": [{"apiGroups": [group], "resources": ["widgets"], "verbs": ["list", "watch"]}],
        },
        {"apiVersion": format!("{group}/v1"), "kind": "Widget", "metadata": {"name": "first"}, "colour": "teal"},
    ]));
    assert_eq!(witness.wait_body("widgets", "teal").header("x-kubernetes-object-type"), "Widget");
    namespace.wait_ready(WATCH, "widgets");

    // The operator itself watches Functions, which lends a trigger nothing.
    namespace.apply(trigger(WATCH, "functions", json!({"type": "functions.fission.io"})));
    namespace.wait_reason(WATCH, "functions", "KindNotGranted");
}
