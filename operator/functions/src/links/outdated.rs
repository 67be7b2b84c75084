//! A router of an older Fissile, which ignores `spec.auth`. It gets no pod of a function behind such a route.
//!
//! Admission lets no such route in while one is linked. This is for routes that were there first, as after a rollback.
//! Both are needed for as long as an install can be upgraded in place from a version of Fissile that lacks `auth`.

use std::{collections::HashSet, io};

use fissile_context::Context;
use fissile_controller::Key;
use fissile_wire::{
    PodSetId,
    link::{ColdStartFailure, ToRouter},
};
use kube::ResourceExt;

/// Every router counts as one until its `Hello`.
pub struct Outdated<'a> {
    context: &'a Context,
    withheld: HashSet<PodSetId>,
}

impl<'a> Outdated<'a> {
    pub fn new(context: &'a Context) -> Self {
        context.routers.outdated.send_modify(|count| *count += 1);
        Self { context, withheld: HashSet::new() }
    }

    /// What the router must be told of the routes as they now are. An error has it start afresh.
    pub fn review(&mut self) -> io::Result<Vec<ToRouter>> {
        let (caches, mut guarded) = (&self.context.caches, HashSet::new());
        for trigger in caches.http_triggers.list().iter().filter(|trigger| trigger.spec.auth.is_some()) {
            for key in trigger.spec.functionref.targets().map(|(name, _)| Key::of(&**trigger).sibling(name)) {
                guarded.extend(caches.functions.get(&key).and_then(|it| it.uid()).map(|it| PodSetId::of_function(&it)));
                guarded.extend(
                    caches.versions_of(&key).iter().filter_map(|it| it.uid()).map(|it| PodSetId::of_version(&it)),
                );
            }
        }
        if !self.withheld.is_subset(&guarded) {
            return Err(io::Error::other("it may have the pods of more functions now"));
        }
        let no_pods = |pod_set: &PodSetId| ToRouter::Pods { pod_set: pod_set.clone(), pods: Vec::new() };
        let withdrawn = guarded.difference(&self.withheld).map(no_pods).collect();
        self.withheld = guarded;
        Ok(withdrawn)
    }

    pub fn may_hear(&self, message: &ToRouter) -> bool {
        match message {
            ToRouter::Pods { pod_set, .. } => !self.withheld.contains(pod_set),
            ToRouter::Keys { .. } | ToRouter::Caller { .. } | ToRouter::Loaded(_) => false,
            _ => true,
        }
    }

    /// The answer to a demand that must start no pod.
    pub fn refusal(&self, pod_set: &PodSetId) -> Option<ToRouter> {
        let message = "the function has a route with spec.auth, which this router would ignore; upgrade the router";
        let failure = || ColdStartFailure { reason: "RouterOutdated".into(), message: message.into() };
        self.withheld.contains(pod_set).then(|| ToRouter::Fail { pod_set: pod_set.clone(), failure: failure() })
    }
}

impl Drop for Outdated<'_> {
    fn drop(&mut self) {
        self.context.routers.outdated.send_modify(|count| *count -= 1);
    }
}
