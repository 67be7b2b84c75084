//! From what the objects call for and what the service holds, to what it must be told. No I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fissile_crds::{Function, RETAIN_STATE};
use fissile_wire::state::operations::{Declare, Keyspace, Stock, Subscription};
use kube::ResourceExt;
use tokio::time::Instant;

/// A trigger that is deleted and applied again within this time goes on where it was.
const SUBSCRIPTION_GRACE: Duration = Duration::from_secs(300);

/// A namespace and a keyspace.
type Name = (String, String);

fn name_of(keyspace: &Keyspace) -> Name {
    (keyspace.namespace.clone(), keyspace.name.clone())
}

pub fn keyspace_of(function: &Function) -> Option<Keyspace> {
    let state = function.spec.state.as_ref()?;
    Some(Keyspace {
        namespace: function.namespace()?,
        // The name of a Function that is not valid may hold anything.
        name: function.keyspace().filter(|name| fissile_crds::is_label(&name.replace('.', "-")))?.to_owned(),
        max_keys: state.max_keys(),
        max_value_bytes: state.max_value_bytes(),
        default_ttl_ms: state.default_ttl().map(|ttl| ttl.as_millis() as i64),
        retained: function.annotations().get(RETAIN_STATE).is_some_and(|value| value.eq_ignore_ascii_case("true")),
    })
}

#[derive(Default)]
pub struct Wanted {
    pub of_functions: Vec<Keyspace>,
    /// They keep a keyspace open, but a Function's own limits come first.
    pub of_versions: Vec<Keyspace>,
    pub subscriptions: BTreeSet<Subscription>,
}

impl Wanted {
    fn keyspaces(&self) -> BTreeMap<Name, Keyspace> {
        let mut all = strictest(&self.of_versions);
        all.extend(strictest(&self.of_functions));
        all
    }
}

/// Those who share a keyspace get the smallest of their limits.
fn strictest(keyspaces: &[Keyspace]) -> BTreeMap<Name, Keyspace> {
    let mut all = BTreeMap::new();
    for keyspace in keyspaces {
        let shared = all.entry(name_of(keyspace)).or_insert_with(|| keyspace.clone());
        shared.max_keys = shared.max_keys.min(keyspace.max_keys);
        shared.max_value_bytes = shared.max_value_bytes.min(keyspace.max_value_bytes);
        shared.default_ttl_ms = shared.default_ttl_ms.into_iter().chain(keyspace.default_ttl_ms).min();
        shared.retained |= keyspace.retained;
    }
    all
}

/// What the objects no longer show.
#[derive(Default)]
pub struct Memory {
    /// The keyspaces of Functions that were deleted, and whether any of those asked to retain it.
    deleted_from: BTreeMap<Name, bool>,
    deleted_namespaces: BTreeSet<String>,
    unused_since: BTreeMap<Subscription, Instant>,
}

impl Memory {
    pub fn function_deleted(&mut self, keyspace: &Keyspace) {
        *self.deleted_from.entry(name_of(keyspace)).or_default() |= keyspace.retained;
    }

    pub fn namespace_deleted(&mut self, name: &str) {
        self.deleted_namespaces.insert(name.into());
    }

    pub fn plan(&mut self, wanted: &Wanted, stock: Stock, now: Instant) -> Vec<Declare> {
        let mut plan: Vec<_> = self.deleted_namespaces.iter().cloned().map(Declare::EraseNamespace).collect();
        let keyspaces = wanted.keyspaces();
        let open = stock.keyspaces.into_iter().filter(|it| !self.deleted_namespaces.contains(&it.namespace));
        let open: BTreeMap<_, _> = open.map(|keyspace| (name_of(&keyspace), keyspace)).collect();

        for (key, keyspace) in open.iter().filter(|(key, _)| !keyspaces.contains_key(key)) {
            let (namespace, name) = key.clone();
            match self.deleted_from.get(key) {
                Some(false) if !keyspace.retained => plan.push(Declare::EraseKeyspace { namespace, name }),
                Some(true) if !keyspace.retained => {
                    plan.push(Declare::OpenKeyspace(Keyspace { retained: true, ..keyspace.clone() }));
                    plan.push(Declare::CloseKeyspace { namespace, name });
                }
                _ => plan.push(Declare::CloseKeyspace { namespace, name }),
            }
        }
        self.deleted_from.retain(|key, _| open.contains_key(key) && !keyspaces.contains_key(key));
        let changed = keyspaces.into_iter().filter(|(key, keyspace)| open.get(key) != Some(keyspace));
        plan.extend(changed.map(|(_, keyspace)| Declare::OpenKeyspace(keyspace)));

        let unused = stock.subscriptions.into_iter().filter(|it| !wanted.subscriptions.contains(it));
        let known = std::mem::take(&mut self.unused_since);
        self.unused_since = unused.map(|it| (it.clone(), known.get(&it).copied().unwrap_or(now))).collect();
        let abandoned = self.unused_since.iter().filter(|(_, since)| now - **since >= SUBSCRIPTION_GRACE);
        plan.extend(abandoned.map(|(subscription, _)| Declare::Unsubscribe(subscription.clone())));
        plan
    }

    pub fn done(&mut self, declared: &Declare) {
        if let Declare::EraseNamespace(name) = declared {
            self.deleted_namespaces.remove(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn carts(max_keys: i64, retained: bool) -> Keyspace {
        let (namespace, name) = ("shop".into(), "carts".into());
        Keyspace { namespace, name, max_keys, max_value_bytes: 10, default_ttl_ms: None, retained }
    }

    fn plan(memory: &mut Memory, of_functions: Vec<Keyspace>, keyspaces: Vec<Keyspace>) -> Vec<Declare> {
        let stock = Stock { keyspaces, ..Stock::default() };
        memory.plan(&Wanted { of_functions, ..Wanted::default() }, stock, Instant::now())
    }

    #[test]
    fn a_shared_keyspace_gets_the_smallest_limits_once() {
        let (memory, both) = (&mut Memory::default(), || vec![carts(9, true), carts(5, false)]);
        assert_eq!(plan(memory, both(), vec![]), [Declare::OpenKeyspace(carts(5, true))]);
        assert_eq!(plan(memory, both(), vec![carts(5, true)]), []);
    }

    #[test]
    fn only_the_deletion_of_its_last_function_erases_a_keyspace() {
        let (memory, open) = (&mut Memory::default(), || vec![carts(5, false)]);
        let (namespace, name) = name_of(&carts(5, false));
        let close = Declare::CloseKeyspace { namespace: namespace.clone(), name: name.clone() };

        memory.function_deleted(&carts(5, false));
        assert_eq!(plan(memory, open(), open()), [], "another function has it");
        assert_eq!(plan(memory, vec![], open()), std::slice::from_ref(&close), "that one was only edited");

        memory.function_deleted(&carts(5, false));
        assert_eq!(plan(memory, vec![], open()), [Declare::EraseKeyspace { namespace, name }]);

        memory.function_deleted(&carts(5, true));
        assert_eq!(plan(memory, vec![], open()), [Declare::OpenKeyspace(carts(5, true)), close]);
    }

    #[test]
    fn a_subscription_outlives_its_trigger_for_a_while() {
        let subscription = Subscription { namespace: "shop".into(), topic: "orders".into(), subscriber: "mail".into() };
        let (mut memory, start) = (Memory::default(), Instant::now());
        let stock = Stock { subscriptions: vec![subscription.clone()], ..Stock::default() };
        let mut at = |seconds| memory.plan(&Wanted::default(), stock.clone(), start + Duration::from_secs(seconds));
        assert_eq!([at(0), at(299), at(300)], [vec![], vec![], vec![Declare::Unsubscribe(subscription)]]);
    }
}
