//! What all controllers share: caches, leadership, status, Events and certificates.
//!
//! A controller registers [`Cache::on_change`] listeners that add [`Key`]s to a [`Queue`], and hands
//! the queue and its reconcile function to [`Context::run_on_leader`].

// What a controller is made of.
pub mod cache;
mod caches;
mod cluster;
mod context;
mod controller;
mod key;
mod recorder;
mod settings;
mod status;

// The install: who leads, which namespaces it serves, and its identity.
pub mod certificates;
mod install;
mod leadership;
mod lease;
mod served;
mod takeover;
pub mod tenants;

// What one controller finds out, and others need.
pub mod discovery;
mod lost_nodes;
mod routers;
mod traffic;
mod version_users;

// What goes into the message of a failure.
mod egress;
mod secret_sources;
mod text;
mod warnings;

pub use cache::Cache;
pub use caches::{Caches, NamespaceView, ObjectVersion};
pub use cluster::{Cluster, FIELD_MANAGER, Namespaced, controlled_by, explain, managed_metadata};
pub use context::{Context, ReadinessHold};
pub use controller::{Next, Queue};
pub use egress::EgressPolicy;
pub use key::Key;
pub use leadership::Leadership;
pub use lost_nodes::{LostNodes, PLACEMENT_GATE};
pub use recorder::{NOTE_LIMIT, Recorder};
pub use routers::{KeyTable, Routers};
pub use secret_sources::SecretSources;
pub use served::Served;
pub use settings::Settings;
pub use text::{head, tail};
pub use traffic::{Counts, Traffic};
