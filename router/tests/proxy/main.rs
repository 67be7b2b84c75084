//! A whole router on loopback. Each test plays the caller, the runtime and the operator byte by byte.
#![allow(clippy::panic, clippy::unwrap_used, reason = "the rig fails its test by panicking")]

mod access;
mod bad_input;
mod credentials;
mod dispatch;
mod faults;
mod forwarding;
mod limits;
mod peer;
mod private_calls;
mod rate_limits;
mod rig;
mod routes;
mod streams;
mod traces;
mod watching;
