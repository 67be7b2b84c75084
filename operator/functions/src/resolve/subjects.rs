//! The objects that have pod sets, and which of them refer to what.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use fissile_controller::Key;
use fissile_crds::FunctionVersionSpec;
use fissile_wire::PodSetId;

use super::{DataByReference, Reference};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    Function(Key),
    Version(Key),
}

#[derive(Default)]
pub struct Subjects {
    known: HashMap<Subject, Known>,
    dependents: HashMap<Reference, HashSet<Subject>>,
}

struct Known {
    pod_set: PodSetId,
    references: Vec<Reference>,
    held: Held,
}

/// What was read from the API server for a subject, and is kept so that it need not be read again.
#[derive(Default)]
pub struct Held {
    pub data: DataByReference,
    /// The record of the last good release, by its name, while that is the fallback.
    pub record: Option<(String, Arc<FunctionVersionSpec>)>,
}

impl Subjects {
    /// Gives whether the subject is new, and the pod set of an object of its name that no longer exists.
    pub fn track(&mut self, subject: &Subject, now: Option<(&PodSetId, Vec<Reference>)>) -> (bool, Option<PodSetId>) {
        let old = self.known.remove(subject);
        for reference in old.iter().flat_map(|old| &old.references) {
            if self.dependents.get_mut(reference).is_some_and(|others| others.remove(subject) && others.is_empty()) {
                self.dependents.remove(reference);
            }
        }
        let (same, replaced) = match old {
            Some(old) if now.as_ref().is_some_and(|(pod_set, _)| **pod_set == old.pod_set) => (Some(old), None),
            other => (None, other),
        };
        let is_new = same.is_none();
        if let Some((pod_set, references)) = now {
            for reference in &references {
                self.dependents.entry(reference.clone()).or_default().insert(subject.clone());
            }
            let held = same.map(|same| same.held).unwrap_or_default();
            self.known.insert(subject.clone(), Known { pod_set: pod_set.clone(), references, held });
        }
        (is_new, replaced.map(|replaced| replaced.pod_set))
    }

    pub fn dependents(&self, reference: &Reference) -> impl Iterator<Item = &Subject> + use<'_> {
        self.dependents.get(reference).into_iter().flatten()
    }

    pub fn hold(&mut self, subject: &Subject, held: Held) {
        if let Some(known) = self.known.get_mut(subject) {
            known.held = held;
        }
    }

    pub fn held_record(&self, subject: &Subject, name: &str) -> Option<Arc<FunctionVersionSpec>> {
        let (held_name, record) = self.known.get(subject)?.held.record.as_ref()?;
        (held_name == name).then(|| record.clone())
    }
}
