//! Decides what an apply writes, from the files and the cluster's objects alone.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use fissile_crds::{CanaryConfig, HttpTrigger};
use serde_json::{Map, Value};

use super::resolve::{Key, key};
use super::shape::add_defaults;
use crate::json::{Fields, members};
use crate::kind::{Kind, KindExt};
use crate::object;
use crate::resource::Resource;

pub const NAME_ANNOTATION: &str = "fission-name";
pub const UID_ANNOTATION: &str = "fission-uid";
/// The labels and annotations that the files gave, so that one which leaves the files leaves the object.
const KEYS_ANNOTATION: &str = "fission.io/spec-keys";
/// On an object whose file names no namespace. It outlasts that file, which `Scope::movable` does not.
const PLACED_ANNOTATION: &str = "fission.io/spec-placed";
/// What the files say of an object, beside its metadata. All but the first belong to a ConfigMap.
const CONTENT: [&str; 4] = ["spec", "data", "binaryData", "immutable"];
const MAPS: [&str; 2] = ["labels", "annotations"];

pub type Live = BTreeMap<Key, Value>;

/// Whose objects these are, and where this run may touch them.
pub struct Scope {
    pub name: String,
    pub uid: String,
    /// The run's namespace, and those that the files name.
    pub namespaces: Vec<String>,
    pub own_namespace: String,
    /// Objects whose files name no namespace. In any namespace but the run's own, they are another run's.
    pub movable: HashSet<(Resource, String)>,
}

impl Scope {
    pub fn owns(&self, (kind, namespace, name): &Key, live: &Value) -> bool {
        let is_movable =
            self.movable.contains(&(*kind, name.clone())) || object::annotation(live, PLACED_ANNOTATION).is_some();
        let is_another_runs = *namespace != self.own_namespace && is_movable;
        self.has_marked(live) && self.namespaces.contains(namespace) && !is_another_runs
    }

    pub fn has_marked(&self, live: &Value) -> bool {
        owner(live).as_ref() == Some(&self.uid)
    }

    pub fn mark(&self, kind: Resource, object: &mut Value) {
        let is_placed =
            object.namespace() == self.own_namespace && self.movable.contains(&(kind, object.name().to_owned()));
        let keys_of = |map| object["metadata"].pairs(map).map(move |(key, _)| format!("{map}:{key}"));
        let keys = MAPS.into_iter().flat_map(keys_of).collect::<Vec<_>>().join(",");
        let annotations = members(object.entry("metadata.annotations"));
        annotations.extend((!keys.is_empty()).then(|| (KEYS_ANNOTATION.to_owned(), keys.into())));
        annotations.extend(is_placed.then(|| (PLACED_ANNOTATION.to_owned(), "true".into())));
        annotations.insert(NAME_ANNOTATION.to_owned(), self.name.as_str().into());
        annotations.insert(UID_ANNOTATION.to_owned(), self.uid.as_str().into());
    }
}

fn owner(live: &Value) -> Option<String> {
    object::annotation(live, UID_ANNOTATION)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

pub struct Change<'a> {
    pub verb: Verb,
    pub kind: Resource,
    /// From the files, except for a delete.
    pub object: &'a Value,
    pub live: Option<&'a Value>,
}

/// Creates and updates, with what is referred to first. `wanted` is in that order, and marked.
pub fn writes<'a>(
    scope: &Scope,
    wanted: &'a [(Resource, Value)],
    live: &'a Live,
    adopt: bool,
) -> Result<Vec<Change<'a>>> {
    let (mut changes, mut conflicts) = (Vec::new(), Vec::new());
    for (kind, object) in wanted {
        let present = live.get(&key(*kind, object));
        if let Some(present) =
            present.filter(|present| !adopt && !scope.has_marked(present) && !is_free(*kind, object, present))
        {
            let whose = match object::annotation(present, NAME_ANNOTATION).unwrap_or_default().as_str() {
                "" => "no deployment".to_owned(),
                other => format!("deployment '{other}' ({})", owner(present).unwrap_or_default()),
            };
            conflicts.push(format!(
                "{kind} '{}' in namespace {} belongs to {whose}",
                object.name(),
                object.namespace()
            ));
        }
        if present.is_none_or(|present| differs(*kind, object, present)) {
            let verb = if present.is_some() { Verb::Update } else { Verb::Create };
            changes.push(Change { verb, kind: *kind, object, live: present });
        }
    }
    ensure!(conflicts.is_empty(), "{}\nUse --allowconflicts to take these objects over.", conflicts.join("\n"));
    changes.sort_by_key(|change| (change.kind, change.verb == Verb::Update));
    Ok(changes)
}

/// Deletes the deployment's objects that `is_doomed` picks, with what is referred to last.
pub fn deletes<'a>(scope: &Scope, live: &'a Live, is_doomed: impl Fn(&Key) -> bool) -> Vec<Change<'a>> {
    let doomed = live.iter().filter(|(key, object)| scope.owns(key, object) && is_doomed(key));
    let mut changes: Vec<_> =
        doomed.map(|(key, object)| Change { verb: Verb::Delete, kind: key.0, object, live: Some(object) }).collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.kind));
    changes
}

/// These kinds are often applied with kubectl from the same files. Taking one over changes nothing while it is as they say.
fn is_free(kind: Resource, wanted: &Value, live: &Value) -> bool {
    let is_shared = matches!(kind, Resource::ConfigMap | Resource::Own(Kind::CanaryConfig));
    is_shared && owner(live).is_none() && content(wanted) == content(live)
}

fn differs(kind: Resource, wanted: &Value, live: &Value) -> bool {
    let (before, after) = before_and_after(kind, wanted, live);
    before != after
}

/// The object as it is and as it would be, both with the API server's defaults.
pub fn before_and_after(kind: Resource, wanted: &Value, live: &Value) -> (Value, Value) {
    let (mut before, mut after) = (live.clone(), live.clone());
    overlay(wanted, &mut after);
    if let Some(kind) = kind.own() {
        add_defaults(before.entry("spec"), kind.schema());
        add_defaults(after.entry("spec"), kind.schema());
    }
    (before, after)
}

pub fn content(object: &Value) -> Value {
    let fields = object.pairs("").filter(|(key, _)| CONTENT.contains(&key.as_str()));
    fields.map(|(key, value)| (key.clone(), value.clone())).collect::<Map<_, _>>().into()
}

/// While a canary of the files exists, the weights of its route are the canary's.
pub fn keep_canary_weights(wanted: &mut [(Resource, Value)], live: &Live) -> Result<()> {
    let canaries =
        wanted.iter().filter(|(kind, object)| *kind == Kind::CanaryConfig && live.contains_key(&key(*kind, object)));
    let route_of = |(_, canary): &(Resource, Value)| {
        let trigger = object::read::<CanaryConfig>(canary)?.spec.trigger;
        Ok((Kind::HttpTrigger.into(), canary.namespace().to_owned(), trigger))
    };
    let moved: HashSet<Key> = canaries.map(route_of).collect::<Result<_>>()?;
    for (kind, route) in wanted {
        let key = key(*kind, route);
        let Some(present) = live.get(&key).filter(|_| moved.contains(&key)) else { continue };
        let weights = object::read::<HttpTrigger>(present)?.spec.functionref.functionweights;
        object::edit(route, |HttpTrigger { spec, .. }| {
            if spec.functionref.functionweights.keys().eq(weights.keys()) {
                spec.functionref.functionweights = weights;
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// The content is the files'. Labels and annotations that others added stay.
pub fn overlay(wanted: &Value, live: &mut Value) {
    members(live).retain(|key, _| !CONTENT.contains(&key.as_str()));
    members(live).append(members(&mut content(wanted)));
    let earlier = object::annotation(live, KEYS_ANNOTATION).unwrap_or_default();
    let own_record = [("annotations", KEYS_ANNOTATION), ("annotations", PLACED_ANNOTATION)];
    for (map, key) in earlier.split(',').filter_map(|pair| pair.split_once(':')).chain(own_record) {
        if let Some(Value::Object(map)) = live.entry("metadata").get_mut(map) {
            map.remove(key);
        }
    }
    for map in MAPS {
        for (key, value) in wanted["metadata"].pairs(map) {
            members(live.entry("metadata").entry(map)).insert(key.clone(), value.clone());
        }
    }
}
