//! What the `state` service keeps, and how it is asked.
//!
//! Its port speaks HTTP/2 with mutual TLS, and has two kinds of paths. [`operations`] are for the router and the
//! operator themselves. The paths in [`api`] are for users, whose requests those two pass on.

pub mod api;
mod client;
mod envelope;
pub mod history;
pub mod operations;

pub use client::{Client, Error};
pub use envelope::{Destination, Envelope, Headers, InvocationId, Policy};

/// The largest body of a call, a dead letter or an event, and the largest value of a key.
pub const MAX_BODY: usize = 6 << 20;
/// A call that a destination makes is one deeper than the call that it reports on.
pub const MAX_DEPTH: u32 = 3;

/// The variables of a function that has `spec.state`, and the file that the second one names.
pub const URL_VARIABLE: &str = "FISSION_STATE_URL";
pub const TOKEN_VARIABLE: &str = "FISSION_STATE_TOKEN_PATH";
pub const TOKEN_FILE: &str = ".fission-state-token";

/// On the router's internal port, followed by `NAMESPACE/FUNCTION`. The answer is the function's [`Policy`].
pub const POLICY_PATH: &str = "/v1/async/policy/";

/// Events for the install's Kafka brokers wait in this topic, whose namespace no user can name.
pub const KAFKA_OUTBOX: (&str, &str) = (".outbox", "kafka");
/// The headers of such an event that say where it goes, and whose it is.
pub const OUTBOX_TOPIC: &str = "x-fissile-topic";
pub const OUTBOX_NAMESPACE: &str = "x-fissile-namespace";
