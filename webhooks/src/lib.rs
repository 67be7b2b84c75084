//! Admission: denies what can never become right, and warns of what is not right yet.
//!
//! The checks that need only the object are in `fissile-crds`, where controllers run them too.
//! This crate adds those that need a look at the cluster, through [`Lookup`].

mod access;
mod advice;
mod decision;
mod lookup;
mod references;
mod review;
mod ticket;
mod versions;
mod watch;

pub use decision::Decision;
pub use lookup::{Lookup, LookupError, Referent, WatchedResource};
pub use review::{Request, review};
