//! What calls wait in.

use std::sync::Arc;

use fissile_wire::state::Envelope;

use crate::usage::{Account, Kind};

/// The calls of one function or version. They take turns with those of other lanes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane {
    pub namespace: Arc<str>,
    pub callee: Arc<str>,
}

impl Lane {
    pub fn new(namespace: &str, callee: &str) -> Self {
        Self { namespace: namespace.into(), callee: callee.into() }
    }

    pub fn of(envelope: &Envelope) -> Self {
        Self::new(&envelope.namespace, &envelope.callee().qualified_name())
    }

    pub fn account(&self) -> Account {
        Kind::Calls.of(&self.namespace, &self.callee)
    }
}
