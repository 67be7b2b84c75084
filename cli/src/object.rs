//! Reads and edits objects through their types.
//!
//! An object travels as a JSON *document*, so that what a newer server has added is printed and kept. Code that knows
//! what a field means reads the document as its type, and a misspelt field then does not compile.

use anyhow::{Context, Result};
use fissile_crds::{Object, conditions::READY};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::ObjectMeta;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::json::{Fields, members};

/// A field of `spec` or `status` that does not fit its type is read as unset. The operator calls such an object
/// `Unreadable`, and the user must still be able to see it, to correct it, and to learn what it refers to.
pub fn read<K: DeserializeOwned>(document: &Value) -> Result<K> {
    let object = K::deserialize(document).or_else(|_| K::deserialize(readable_part::<K>(document)));
    object.with_context(|| format!("cannot read {} '{}'", document.text("kind"), document.name()))
}

fn readable_part<K: DeserializeOwned>(document: &Value) -> Value {
    let mut readable = json!({"metadata": document["metadata"], "spec": {}});
    for part in ["spec", "status"] {
        for (field, value) in document.pairs(part) {
            let mut alone = json!({"metadata": {}, "spec": {}});
            alone[part][field] = value.clone();
            if K::deserialize(alone).is_ok() {
                readable[part][field] = value.clone();
            }
        }
    }
    readable
}

pub fn read_all<K: DeserializeOwned>(documents: &[Value]) -> Result<Vec<K>> {
    documents.iter().map(read).collect()
}

/// For an object of any kind that came from the API server.
pub fn metadata(document: &Value) -> ObjectMeta {
    ObjectMeta::deserialize(&document["metadata"]).unwrap_or_default()
}

pub fn annotation(document: &Value, key: &str) -> Option<String> {
    metadata(document).annotations?.remove(key)
}

/// An object with nothing but its name.
pub fn new<K: Object>(namespace: Option<&str>, name: &str) -> K {
    let mut object = K::default();
    object.meta_mut().name = Some(name.to_owned());
    object.meta_mut().namespace = namespace.map(str::to_owned);
    object
}

/// Changes a document through its type. All that `change` leaves alone stays exactly as it was written.
pub fn edit<K: Object>(document: &mut Value, change: impl FnOnce(&mut K) -> Result<()>) -> Result<()> {
    let mut object: K = read(document)?;
    let before = json!(object);
    change(&mut object)?;
    copy_changes(&before, &json!(object), document);
    Ok(())
}

fn copy_changes(before: &Value, after: &Value, document: &mut Value) {
    if before == after {
        return;
    }
    let Value::Object(after) = after else { return after.clone_into(document) };
    let document = members(document);
    for (key, old) in before.as_object().into_iter().flatten().filter(|(key, _)| !after.contains_key(*key)) {
        // The types leave `false` out, but a user who turns something off expects to see that.
        if old.is_boolean() {
            document.insert(key.clone(), false.into());
        } else {
            document.remove(key);
        }
    }
    for (key, value) in after.iter().filter(|(key, value)| before.get(key) != Some(value)) {
        copy_changes(&before[key], value, document.entry(key).or_insert(Value::Null));
    }
}

/// What objects of all kinds have.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Common {
    pub metadata: ObjectMeta,
    status: CommonStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CommonStatus {
    observed_generation: Option<i64>,
    conditions: Vec<Condition>,
}

impl Common {
    pub fn of(document: &Value) -> Self {
        Self::deserialize(document).unwrap_or_default()
    }

    /// Whether the status speaks of the present spec.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation == self.metadata.generation
    }
}

pub trait Conditions {
    fn condition(&self, name: &str) -> Option<&Condition>;

    fn generation(&self) -> Option<i64>;

    /// The condition, unless it speaks of an earlier spec.
    fn current_condition(&self, name: &str) -> Option<&Condition> {
        self.condition(name)
            .filter(|it| it.observed_generation.is_none() || it.observed_generation == self.generation())
    }

    /// What `Ready` says of the present spec, in one line.
    fn readiness(&self) -> String {
        verdict(self.current_condition(READY))
    }

    /// The message of `Ready`, whichever spec it speaks of.
    fn ready_message(&self) -> &str {
        self.condition(READY).map_or("", |ready| &ready.message)
    }
}

impl<K: Object> Conditions for K {
    fn condition(&self, name: &str) -> Option<&Condition> {
        find(self.conditions(), name)
    }

    fn generation(&self) -> Option<i64> {
        self.meta().generation
    }
}

impl Conditions for Common {
    fn condition(&self, name: &str) -> Option<&Condition> {
        find(&self.status.conditions, name)
    }

    fn generation(&self) -> Option<i64> {
        self.metadata.generation
    }
}

/// Users type the name, in any case.
fn find<'a>(conditions: &'a [Condition], name: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_.eq_ignore_ascii_case(name))
}

/// A condition in one line.
pub fn verdict(condition: Option<&Condition>) -> String {
    match condition {
        None => "Unknown (the operator has not reported on it)".to_owned(),
        Some(Condition { status, reason, message, .. }) if message.is_empty() => format!("{status} ({reason})"),
        Some(Condition { status, reason, message, .. }) => format!("{status} ({reason}): {message}"),
    }
}

pub type Edit<'a, K> = &'a (dyn Fn(&mut K) -> Result<()> + Sync);

#[cfg(test)]
mod tests {
    use fissile_crds::Function;

    use super::*;
    use crate::kind::{Kind, KindExt};

    #[test]
    fn an_object_with_an_unreadable_field_keeps_its_references_and_can_be_corrected() {
        let spec = json!({"functionTimeout": 3_000_000_000_u64, "package": {"packageref": {"name": "code"}}});
        let mut document = json!({"metadata": {"name": "f"}, "spec": spec});
        assert!(Kind::Function.refers_to(&document, (Kind::Package, "code")));
        let correct = |function: &mut Function| {
            function.spec.function_timeout = 60;
            Ok(())
        };
        edit(&mut document, correct).unwrap();
        assert_eq!(Function::deserialize(&document).unwrap().package_name().as_deref(), Some("code"));
    }

    #[test]
    fn an_edit_keeps_unknown_fields_and_written_zeros() {
        let strategy = json!({"ExecutionStrategy": {"MinScale": 0, "newer": true}});
        let spec = json!({"InvokeStrategy": strategy, "retainPods": 2, "concurrency": 5, "newest": [1]});
        let mut document = json!({"metadata": {"name": "f"}, "spec": spec});
        let change = |function: &mut Function| {
            function.spec.invoke_strategy.execution_strategy.max_scale = 3;
            function.spec.retain_pods = 0;
            Ok(())
        };
        edit(&mut document, change).unwrap();
        let strategy = json!({"ExecutionStrategy": {"MinScale": 0, "MaxScale": 3, "newer": true}});
        assert_eq!(document["spec"], json!({"InvokeStrategy": strategy, "concurrency": 5, "newest": [1]}));
    }
}
