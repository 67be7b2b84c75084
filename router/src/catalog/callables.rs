//! Functions, versions and aliases, and the one place where a reference becomes something to call.

use std::{collections::HashMap, sync::Arc};

use fissile_crds::{Callable, FunctionAlias, FunctionReference, FunctionVersion, Resolved, Split};
use kube::{Resource, ResourceExt};

use super::{Catalog, Function, Key, key};

#[derive(Default)]
pub(super) struct Callables {
    functions: HashMap<Key, Arc<Function>>,
    versions: HashMap<Key, Arc<Function>>,
    aliases: HashMap<Key, Alias>,
}

struct Alias {
    function: String,
    served: Option<Split>,
    /// It serves for as long as this router has not heard of a version that the alias has moved to.
    former: Option<Split>,
}

pub(crate) enum CallableKey {
    Function(Key),
    Version(Key),
}

struct InNamespace<'a>(&'a Callables, &'a str);

impl fissile_crds::Callables for InNamespace<'_> {
    fn has_function(&self, name: &str) -> bool {
        self.0.functions.contains_key(&key(self.1, name))
    }

    fn has_version(&self, name: &str) -> bool {
        self.0.versions.contains_key(&key(self.1, name))
    }

    fn alias(&self, object_name: &str) -> Option<(String, Option<Split>)> {
        let Alias { function, served, former } = self.0.aliases.get(&key(self.1, object_name))?;
        let is_known = |split: &&Split| split.shares().all(|(version, _)| self.has_version(version));
        Some((function.clone(), served.iter().chain(former).find(is_known).cloned()))
    }
}

impl Callables {
    pub fn resolve(&self, namespace: &str, reference: &FunctionReference) -> Option<Resolved<CallableKey>> {
        let shared = |known: &HashMap<Key, _>, name: &str| {
            let key = key(namespace, name);
            known.get_key_value(&key).map_or(key, |(held, _)| held.clone())
        };
        Some(reference.resolve(&InNamespace(self, namespace)).ok()?.map(|callable| match callable {
            Callable::Function(name) => CallableKey::Function(shared(&self.functions, &name)),
            Callable::Version(name) => CallableKey::Version(shared(&self.versions, &name)),
        }))
    }

    fn pick(&self, choices: &Resolved<CallableKey>) -> Option<Arc<Function>> {
        match choices.pick(fastrand::u64(..)) {
            CallableKey::Function(key) => self.functions.get(key).cloned(),
            CallableKey::Version(key) => self.versions.get(key).cloned(),
        }
    }
}

fn key_of(object: &impl Resource) -> Key {
    key(&object.namespace().unwrap_or_default(), &object.name_any())
}

impl Catalog {
    pub fn put_function(&self, object: &fissile_crds::Function) {
        let (functions, key) = (&mut self.callables.write().functions, key_of(object));
        let function = Function::new(object, None, functions.get(&key).map(Arc::as_ref));
        // It can only resolve routes that are not served yet.
        if functions.insert(key, Arc::new(function)).is_none() {
            self.stale.notify_one();
        }
    }

    pub fn remove_function(&self, key: &str) {
        self.change_callables(|callables| callables.functions.remove(key).is_some());
    }

    pub fn function_keys(&self) -> Vec<Key> {
        self.callables.read().functions.keys().cloned().collect()
    }

    /// One that is not valid could put any text into headers and metrics, and has no pods.
    pub fn put_version(&self, object: &FunctionVersion) {
        let key = key_of(object);
        if !fissile_crds::Validate::validate(object).is_empty() {
            return self.remove_version(&key);
        }
        self.change_callables(|Callables { versions, .. }| {
            let version = Function::new(&object.function(), Some(object), versions.get(&key).map(Arc::as_ref));
            versions.insert(key, Arc::new(version)).is_none()
        });
    }

    pub fn remove_version(&self, key: &str) {
        self.change_callables(|callables| callables.versions.remove(key).is_some());
    }

    pub fn version_keys(&self) -> Vec<Key> {
        self.callables.read().versions.keys().cloned().collect()
    }

    pub fn put_alias(&self, object: &FunctionAlias) {
        let (key, function, served) = (key_of(object), object.spec.function_name.clone(), object.served());
        self.change_callables(|Callables { aliases, .. }| {
            let known = aliases.get(&key).filter(|known| known.function == function);
            let has_moved = known.is_none_or(|known| known.served != served);
            if has_moved {
                let former = known.and_then(|known| known.served.clone()).filter(|_| served.is_some());
                aliases.insert(key, Alias { function, served, former });
            }
            has_moved
        });
    }

    pub fn remove_alias(&self, key: &str) {
        self.change_callables(|callables| callables.aliases.remove(key).is_some());
    }

    pub fn alias_keys(&self) -> Vec<Key> {
        self.callables.read().aliases.keys().cloned().collect()
    }

    /// `change` says whether a route that is served may now lead elsewhere.
    fn change_callables(&self, change: impl FnOnce(&mut Callables) -> bool) {
        let has_moved = change(&mut self.callables.write());
        if has_moved {
            self.triggers.lock().publication.start_over();
            self.stale.notify_one();
        }
    }

    /// What one call of a route runs.
    pub(crate) fn pick(&self, choices: &Resolved<CallableKey>) -> Option<Arc<Function>> {
        self.callables.read().pick(choices)
    }

    /// What one call of `NAME`, `NAME:ALIAS` or `NAME:VERSION` runs.
    pub(crate) fn pick_by_name(&self, namespace: &str, name: &str) -> Option<Arc<Function>> {
        let callables = self.callables.read();
        callables.pick(&callables.resolve(namespace, &FunctionReference::from_qualified_name(name))?)
    }

    /// The Function's own spec, whatever its aliases say.
    pub(crate) fn function(&self, namespace: &str, name: &str) -> Option<Arc<Function>> {
        self.callables.read().functions.get(&*format!("{namespace}/{name}")).cloned()
    }

    pub(crate) fn function_count(&self) -> usize {
        self.callables.read().functions.len()
    }

    pub(crate) fn functions_and_versions(&self) -> Vec<Arc<Function>> {
        let callables = self.callables.read();
        callables.functions.values().chain(callables.versions.values()).cloned().collect()
    }
}
