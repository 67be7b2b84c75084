//! What all controllers share: caches, leadership, status, Events and certificates.
//!
//! A controller registers [`Cache::on_change`] listeners that add [`Key`]s to a [`Queue`], and hands
//! the queue and its reconcile function to [`Context::run_on_leader`].

pub mod cache;
mod caches;
pub mod certificates;
mod cluster;
mod context;
mod controller;
pub mod discovery;
mod egress;
mod install;
mod key;
mod leadership;
mod lease;
mod lost_nodes;
mod recorder;
mod routers;
mod secret_sources;
mod served;
mod settings;
mod status;
mod takeover;
pub mod tenants;
mod text;
mod traffic;
mod version_users;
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
