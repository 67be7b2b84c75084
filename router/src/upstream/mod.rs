//! HTTP/1.1 to a runtime.
//!
//! This client is our own because it is polled in the caller's task, writes a head straight from
//! the caller's headers, and knows exactly whether a byte has left. It never sends a request twice.
//! With hyper's client in its place, the `warm` row of `make bench` takes a median of 47 µs of CPU for
//! a call instead of 38, with nginx at 41 in both runs. The spreads overlap.

mod clock;
mod decode;
mod exchange;
mod forwarded;
mod request;
mod response;

use std::io;

pub use self::{
    clock::{Clock, TimeLimit},
    exchange::Exchange,
    request::{Outbound, Payload, field, is_passed_on, params_lines, wants_websocket},
};

/// Why an exchange ended early.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("the request's body did not arrive in time")]
    CallerStalled,
    #[error("cannot read the request's body: {0}")]
    CallerBody(String),
    #[error("the runtime {0}")]
    Runtime(String),
    /// The runtime may be ending.
    #[error("the runtime {0}")]
    Dropped(String),
    #[error("the function's pod stopped answering, as when its node is lost")]
    PodLost,
    #[error("the function did not finish within its functionTimeout")]
    FunctionTimeout,
    #[error("no byte passed within the function's streaming.idleTimeoutSeconds")]
    StreamIdle,
    #[error("the call reached the function's streaming.maxDurationSeconds")]
    StreamMaxDuration,
}

impl Fault {
    pub fn caller_body(error: hyper::Error) -> Self {
        Self::CallerBody(std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string))
    }

    fn broken(error: &io::Error) -> Self {
        if fissile_wire::session::is_silence(error) {
            Self::PodLost
        } else {
            Self::Dropped(format!("broke the connection: {error}"))
        }
    }

    fn garbage(what: impl std::fmt::Display) -> Self {
        Self::Runtime(format!("sent an answer that is not HTTP: {what}"))
    }
}
