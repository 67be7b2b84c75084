//! What a controller is made of. Nothing here knows any of Fissile's kinds.
//!
//! ```text
//!  API server --watch--> Cache --on_change--> Queue of Keys --> reconcile --Cluster--> API server
//!                                                                  ^
//!                                             Leadership: only while this replica holds the Lease
//! ```

pub mod cache;
mod cluster;
pub mod discovery;
mod key;
mod leadership;
mod lease;
pub mod queue;
mod recorder;
mod served;
mod status;
mod truncate;
mod warnings;

pub use cache::{Cache, WhileDeleting};
pub use cluster::{Cluster, FIELD_MANAGER, Namespaced, controlled_by, explain, managed_metadata, tolerate};
pub use key::Key;
pub use leadership::Leadership;
pub use lease::Elector;
pub use queue::{Next, Queue};
pub use recorder::{NOTE_LIMIT, Recorder};
pub use served::Served;
pub use truncate::{head, tail};
