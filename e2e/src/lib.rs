//! The harness of the cluster tests. They run inside the local cluster's network (`e2e/cluster exec`), against the
//! installed platform, and know it only as a user does: through `kubectl`, JSON and HTTP.
//!
//! Everything blocks, and everything panics with the facts when it cannot do its job.
//!
//! ```ignore
//! let namespace = Namespace::new("hello");
//! namespace.environment(1);
//! let route = namespace.serve("hello", "def main(): return 'Hello'");
//! assert_eq!(route.get().ok(), "Hello");
//! ```
#![allow(clippy::panic, clippy::unwrap_used, reason = "a harness fails its test by panicking")]

pub mod brokers;
pub mod cluster;
pub mod collector;
mod command;
mod http;
pub mod manifest;
mod namespace;
pub mod nodes;
mod objects;
pub mod platform;
pub mod postgres;
mod server;
mod traffic;
mod wait;
pub mod witness;

pub use command::{Outcome, kubectl, run, run_with_input};
pub use http::{Request, Response, Route};
pub use namespace::Namespace;
pub use objects::{Objects, condition};
pub use serde_json::{Value, json};
pub use server::{Server, free_port, serve_files};
pub use traffic::{Tally, Traffic};
pub use wait::{eventually, eventually_within, patience, throughout, wait_count};
