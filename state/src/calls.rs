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
mod claim;
pub mod lookup;
mod outcome;
mod recovery;
pub mod results;
mod scheduler;
mod settle;
pub mod spans;

pub use self::{
    accept::{Arrival, accept, check_quotas},
    claim::{Claim, Claimed, claim},
    outcome::{EarlierAttempts, Outcome, Reason},
    recovery::Recovery,
    scheduler::Scheduler,
    settle::{Settlement, settle},
};
use crate::lane::Lane;
