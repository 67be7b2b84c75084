//! The [`Context`] that each part of the operator is given, and the types of its fields.
//!
//! The parts do not call each other. One learns of another's work from the [`Caches`], or from the three fields
//! that carry what no object holds: [`LostNodes`], [`Routers`] and [`Traffic`].

mod authority;
mod caches;
mod context;
mod install;
mod lost_nodes;
pub mod namespaces;
mod routers;
mod settings;
mod takeover;
mod traffic;

pub use authority::{Authority, agent_secret_name};
pub use caches::{Caches, EgressPolicy, NamespaceView, ObjectVersion};
pub use context::{Context, ReadinessHold};
pub use lost_nodes::{LostNodes, PLACEMENT_GATE};
pub use routers::{KeyTable, Routers};
pub use settings::Settings;
pub use traffic::{Counts, Traffic};
