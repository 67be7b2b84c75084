//! Turns the triggers into the table that calls are looked up in.
//!
//! Filing ten thousand routes takes tens of milliseconds. So a new route goes into a small table on top of the last
//! whole one, and only a change to a route in that, or to what it depends on, has all filed again.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fissile_crds::routes::{Route, RouteTable};

use super::{Key, RouteOptions, Target, Trigger, callables::Callables, guard::GuardIndex};

/// With more than this, the small table would be slow to make too.
const MOST_ADDITIONS: usize = 256;

#[derive(Default)]
pub(super) struct Publication {
    /// `None` when everything must be filed again.
    base: Option<(Arc<RouteTable<Target>>, GuardIndex)>,
    /// The triggers that `base` lacks: new ones, and those whose functions were missing.
    others: HashSet<Key>,
    /// How many there were when `base` was made.
    unresolved: usize,
}

impl Publication {
    /// `old` and `new` are `None` for a trigger that does not exist, or is not valid.
    pub fn note(&mut self, key: &Key, old: Option<&Trigger>, new: Option<&Trigger>) {
        // A guard also concerns the other routes to its function.
        let is_guarded = old.into_iter().chain(new).any(|trigger| trigger.options.guard.is_some());
        if is_guarded || (old.is_some() && !self.others.remove(key)) {
            self.start_over();
        }
        self.others.extend(new.map(|_| key.clone()));
    }

    pub fn start_over(&mut self) {
        self.base = None;
    }

    pub fn table(&mut self, triggers: &HashMap<Key, Trigger>, callables: &Callables) -> RouteTable<Target> {
        self.base.take_if(|_| self.others.len() > self.unresolved + MOST_ADDITIONS);
        let (base, guarded) = self.base.get_or_insert_with(|| {
            let guarded = GuardIndex::new(triggers.values());
            self.others.clear();
            let resolved = triggers.iter().filter_map(|(key, trigger)| {
                let route = route(trigger, callables, &guarded).filter(|(_, target)| target.functions.is_some());
                self.others.extend(route.is_none().then(|| key.clone()));
                route
            });
            let table = Arc::new(RouteTable::new(resolved));
            self.unresolved = self.others.len();
            (table, guarded)
        });
        let additions = self.others.iter().filter_map(|key| route(triggers.get(key)?, callables, guarded));
        RouteTable::on_top_of(base.clone(), additions)
    }
}

fn route(trigger: &Trigger, callables: &Callables, guarded: &GuardIndex) -> Option<(Arc<Route>, Target)> {
    let functions = callables.resolve(&trigger.route.namespace, &trigger.reference);
    if functions.is_none() && !trigger.options.guard.as_ref().is_some_and(|it| it.asks_for_credentials()) {
        return None;
    }
    let is_split = functions.as_ref().is_some_and(|functions| functions.targets().len() > 1);
    let options = match trigger.reference.is_weighted() || is_split {
        true => Arc::new(RouteOptions { weighted: trigger.uid.clone(), ..RouteOptions::clone(&trigger.options) }),
        false => trigger.options.clone(),
    };
    Some((trigger.route.clone(), Target { functions, options, beside: guarded.beside(trigger) }))
}

#[cfg(test)]
mod tests {
    use fissile_crds::routes::Lookup;
    use serde_json::json;

    use crate::catalog::Catalog;

    fn object<K: serde::de::DeserializeOwned>(name: &str, spec: serde_json::Value) -> K {
        serde_json::from_value(json!({ "metadata": { "name": name, "namespace": "shop", "uid": name }, "spec": spec }))
            .unwrap()
    }

    fn answers(catalog: &Catalog) -> Vec<String> {
        let table = catalog.table();
        let answer = |path| match table.find("h", "GET", path) {
            Lookup::Found(route, target) => {
                format!("{} {} {}", route.name, target.functions.is_some(), target.beside.len())
            }
            _ => "none".into(),
        };
        ["/a", "/a/b", "/a/c", "/b"].map(answer).into()
    }

    #[test]
    fn a_table_that_was_added_to_answers_as_one_made_afresh() {
        let (mut random, stepwise, afresh) = (fastrand::Rng::with_seed(1), Catalog::default(), Catalog::default());
        for _ in 0..3000 {
            let (trigger, function) = (format!("t{}", random.u8(..6)), format!("f{}", random.u8(..3)));
            let place = random.choice([
                ("relativeurl", "/a"),
                ("prefix", "/a"),
                ("relativeurl", "/a/{x}"),
                ("relativeurl", "/b"),
            ]);
            let (field, path) = place.unwrap();
            let mut spec =
                json!({ field: path, "methods": ["GET"], "functionref": { "type": "name", "name": function } });
            if random.u8(..8) == 0 {
                spec["auth"] = json!({ "apiKeys": { "secret": "keys" } });
            }
            let step = random.u8(..8);
            for catalog in [&stepwise, &afresh] {
                match step {
                    0 => catalog.remove_function(&format!("shop/{function}")),
                    1 | 2 => catalog.put_function(&object(&function, json!({}))),
                    3 | 4 => catalog.remove_trigger(&format!("shop/{trigger}")),
                    _ => catalog.put_trigger(object(&trigger, spec.clone())),
                }
            }
            afresh.triggers.lock().publication.start_over();
            stepwise.publish();
            afresh.publish();
            assert_eq!(answers(&stepwise), answers(&afresh));
        }
    }
}
