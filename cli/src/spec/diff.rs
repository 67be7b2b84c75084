//! `spec diff`: the fields that an apply would change.

use std::collections::BTreeSet;

use base64::prelude::*;
use fissile_crds::sha256_hex;
use serde_json::Value;

use super::plan::{self, Change, Verb};
use crate::json::Fields;

/// The cluster differs from the files. As with `kubectl diff`, that is exit code 1, and a failure is 2.
#[derive(Debug, thiserror::Error)]
#[error("the cluster differs from the specs")]
pub struct Differs;

pub fn lines(change: &Change<'_>) -> Vec<String> {
    let Change { verb, kind, object, live } = *change;
    let heading = |verb| format!("{kind} {}/{} would be {verb}", object.namespace(), object.name());
    let (mut lines, (before, after)) = match (verb, live) {
        (Verb::Delete, _) => return vec![heading("deleted")],
        (_, Some(live)) => (vec![heading("updated")], plan::before_and_after(kind, object, live)),
        (_, None) => (vec![heading("created")], (Value::Null, plan::content(object))),
    };
    compare("", &before, &after, &mut lines);
    lines
}

fn compare(path: &str, before: &Value, after: &Value, lines: &mut Vec<String>) {
    if before == after {
        return;
    }
    let are_both = |is_kind: fn(&Value) -> bool| [before, after].iter().all(|it| it.is_null() || is_kind(it));
    let keys: BTreeSet<_> = before.pairs("").chain(after.pairs("")).map(|(key, _)| key).collect();
    let length = before.items("").len().max(after.items("").len());
    if are_both(Value::is_object) && !keys.is_empty() {
        for key in keys {
            let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
            compare(&path, &before[key], &after[key], lines);
        }
    } else if are_both(Value::is_array) && length > 0 {
        (0..length).for_each(|index| compare(&format!("{path}[{index}]"), &before[index], &after[index], lines));
    } else {
        let sides = [('-', before), ('+', after)].into_iter().filter(|(_, value)| !value.is_null());
        lines.extend(sides.map(|(sign, value)| format!("{sign} {}: {}", path.escape_debug(), shown(path, value))));
    }
}

/// As JSON, so that it stays on one line. Base64 would tell a reader nothing.
fn shown(path: &str, value: &Value) -> String {
    let is_bytes = path.ends_with(".literal") || path.starts_with("binaryData.");
    match value.as_str().filter(|_| is_bytes).and_then(|text| BASE64_STANDARD.decode(text).ok()) {
        Some(bytes) => format!("({} bytes, sha256 {})", bytes.len(), &sha256_hex(&bytes)[..12]),
        None => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kind::Kind;

    #[test]
    fn only_the_fields_that_change_are_shown() {
        let function = |spec: Value| json!({"metadata": {"namespace": "n", "name": "f"}, "spec": spec});
        let live = function(json!({"concurrency": 1, "retainPods": 2, "secrets": [{"name": "a"}]}));
        let secrets = json!([{"name": "a"}, {"name": "b\n"}]);
        let object = function(json!({"concurrency": 5, "deployment": {"literal": "YQ=="}, "secrets": secrets}));
        let change = Change { verb: Verb::Update, kind: Kind::Function.into(), object: &object, live: Some(&live) };
        let expected = [
            "Function n/f would be updated",
            "- spec.concurrency: 1",
            "+ spec.concurrency: 5",
            "+ spec.deployment.literal: (1 bytes, sha256 ca978112ca1b)",
            "- spec.retainPods: 2",
            r#"+ spec.secrets[1].name: "b\n""#,
        ];
        assert_eq!(lines(&change), expected);
    }
}
