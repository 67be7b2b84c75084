//! The sidecar of a function pod and the driver of a build pod.

mod archive;
pub mod job;
mod ledger;
pub mod sidecar;
pub mod tenancy;
