//! Calls a function through the router, and retries as a policy says. It knows nothing of triggers or Kubernetes.
//!
//! ```text
//!  Event --> deliver --> Transport --> Attempt --+--> Succeeded ----------------------> Outcome::Delivered
//!               ^                                +--> Failed, and no retry is left ---> Outcome::GivenUp
//!               +------------ pause -------------+--> any other
//! ```
//!
//! An attempt that did not reach the function uses up no retry. An [`Observer`] hears of every attempt. A
//! [`Publisher`] sends the outcome on to a topic.

mod attempt;
mod client;
pub mod cloud_event;
mod connector;
mod publisher;
mod retry;
mod router;

pub use attempt::{Answer, Attempt, FailedAttempt, Transport, is_transient};
pub use client::{Call, InvokeError, Invoker};
pub use cloud_event::Event;
pub use publisher::{PublishError, Publisher, Record};
pub use retry::{FREE_INTERRUPTIONS, OUTAGE_BACKOFF, Observer, Outcome, Policy, deliver};
