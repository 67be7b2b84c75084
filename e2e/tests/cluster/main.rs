//! Promises checked on the real cluster, a module for each area. Slow ones are ignored, and run by `make test-long`.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

mod access;
mod admission;
mod canary;
mod cli;
mod durable;
mod events;
mod functions;
mod monitoring;
mod packages;
mod pods;
mod python;
mod restricted;
mod route_status;
mod router;
mod routes;
mod runtimes;
mod testbed;
mod traces;
