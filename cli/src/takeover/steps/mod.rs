//! What the commands do to the cluster, by subject. Each step stands beside the one that undoes it.

pub mod archives;
pub mod builds;
pub mod connectors;
pub mod definitions;
pub mod functions;
pub mod handover;
pub mod install;
pub mod ownership;
pub mod removal;
pub mod services;
pub mod triggers;
pub mod workloads;
