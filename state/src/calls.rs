//! Asynchronous calls.
//!
//! ```text
//!  accept --> waiting --claim--> running --settle--+--> result, and its destination is told
//!                ^                  |              +--> result and dead letter, and its destination is told
//!                +-- settle: retry -+
//!                +-- recover: its replica is gone
//! ```
//!
//! Each arrow is one transaction, so a crash loses no call and no word to a destination.

mod accept;
mod attempt;
mod claim;
pub mod lookup;
mod outcome;
mod recovery;
pub mod results;
mod scheduler;
mod settle;
mod spans;

use std::sync::Arc;

use fissile_wire::state::Envelope;

pub use self::{
    accept::{Arrival, accept, check_quotas},
    attempt::Caller,
    claim::{Claim, claim},
    recovery::Recovery,
    scheduler::Scheduler,
    settle::{Settlement, settle},
};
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
