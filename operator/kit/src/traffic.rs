//! Calls through weighted routes, as the routers report them.

use std::collections::HashMap;

use fissile_wire::{Uid, link::RouteUsage};
use parking_lot::Mutex;

/// Totals since this replica started.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub calls: u64,
    pub errors: u64,
}

#[derive(Default)]
pub struct Traffic(Mutex<HashMap<Uid, HashMap<Uid, Counts>>>);

impl Traffic {
    pub fn add(&self, function: &Uid, route: &RouteUsage) {
        let mut triggers = self.0.lock();
        let counts = triggers.entry(route.trigger.clone()).or_default().entry(function.clone()).or_default();
        counts.calls = counts.calls.saturating_add(route.calls);
        counts.errors = counts.errors.saturating_add(route.errors);
    }

    /// The calls to one function through one HTTPTrigger, both named by UID.
    pub fn counts(&self, trigger: &str, function: &str) -> Counts {
        self.0.lock().get(trigger).and_then(|functions| functions.get(function)).copied().unwrap_or_default()
    }

    pub(crate) fn forget(&self, trigger: &str) {
        self.0.lock().remove(trigger);
    }
}
