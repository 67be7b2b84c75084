//! Completes an object before it is written anywhere, and checks it with no cluster.

use anyhow::{Result, ensure};
use fissile_crds::Object;
use serde_json::{Value, json};

use crate::json::Fields;
use crate::kind::{Kind, KindExt};

/// Fills in what follows from the rest, and refuses what admission would.
pub fn finish(kind: Kind, object: &mut Value) -> Result<()> {
    let namespace = object.namespace().to_owned();
    kind.fill_namespaces(object, &namespace, false);
    let problems = kind.problems(object);
    ensure!(problems.is_empty(), "{kind} '{}' is invalid: {}", object.name(), fissile_crds::Problem::join(&problems));
    Ok(())
}

/// A new object's document, as [`finish`] leaves it.
pub fn finished<K: Object>(object: &K) -> Result<Value> {
    let mut document = json!(object);
    finish(K::KIND, &mut document).map(|()| document)
}
