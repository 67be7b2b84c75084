//! `Function.spec.invocation`: what becomes of an asynchronous call.

use std::time::Duration;

use crate::encoding::api_types;
use crate::{Executor, Function, FunctionReference, QueueType, duration};

api_types! {
    pub struct Invocation {
        /// How a failed call is tried again.
        pub retry: Option<Retry>,
        /// No attempt starts once a call has been due for this long. Default 6h; at most 168h.
        pub max_age: String,
        /// Is told of each call that succeeds.
        pub on_success: Option<Destination>,
        /// Is told of each call that is given up.
        pub on_failure: Option<Destination>,
    }

    pub struct Retry {
        /// The first attempt counts. From 1 to 100; default 3.
        pub max_attempts: Option<i32>,
        /// The pause after the first attempt, which then doubles. Default 1s.
        pub backoff_base: String,
        /// The longest pause. Default 5m.
        pub backoff_cap: String,
        /// Makes each pause a random part of its length. Default true.
        pub jitter: Option<bool>,
    }

    /// A function or a topic.
    pub struct Destination {
        /// A function of this namespace, which gets an asynchronous call.
        pub function: Option<FunctionReference>,
        pub topic: Option<Topic>,
    }

    pub struct Topic {
        /// statestore (the default), or kafka for the install's own brokers.
        pub message_queue_type: String,
        pub topic: String,
    }
}

impl Invocation {
    pub const MOST_ATTEMPTS: i32 = 100;
    pub const LONGEST_AGE: Duration = Duration::from_secs(168 * 3600);

    pub fn max_age(&self) -> Duration {
        duration::parse(&self.max_age).unwrap_or(Duration::from_secs(6 * 3600))
    }
}

impl Retry {
    pub fn max_attempts(&self) -> u32 {
        self.max_attempts.unwrap_or(3).clamp(1, Invocation::MOST_ATTEMPTS).unsigned_abs()
    }

    pub fn backoff_base(&self) -> Duration {
        duration::parse(&self.backoff_base).unwrap_or(Duration::from_secs(1))
    }

    pub fn backoff_cap(&self) -> Duration {
        duration::parse(&self.backoff_cap).unwrap_or(Duration::from_secs(300).max(self.backoff_base()))
    }

    pub fn has_jitter(&self) -> bool {
        self.jitter.unwrap_or(true)
    }
}

impl Topic {
    pub fn queue_type(&self) -> QueueType {
        if self.message_queue_type == "kafka" { QueueType::Kafka } else { QueueType::BuiltIn }
    }
}

/// The rule of Kafka's topics, which built-in ones share.
pub fn is_topic_name(name: &str) -> bool {
    (1..=249).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl Function {
    /// How many calls its pods can run at once when it has all of them. A container sets its own limit.
    pub fn capacity(&self) -> Option<u32> {
        match self.executor() {
            Executor::PoolManager => Some(self.concurrency().saturating_mul(self.requests_per_pod())),
            Executor::NewDeploy => Some(self.max_scale().saturating_mul(self.requests_per_pod())),
            Executor::Container => None,
        }
    }
}
