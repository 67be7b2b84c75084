//! The policy that is stored with an asynchronous call.

use fissile_crds::QueueType;
use fissile_wire::state::{Destination, Policy};

use super::Function;

impl Function {
    pub fn invocation_policy(&self) -> Policy {
        let invocation = self.invocation.as_deref().cloned().unwrap_or_default();
        let retry = invocation.retry.clone().unwrap_or_default();
        Policy {
            max_attempts: retry.max_attempts(),
            backoff_base_ms: retry.backoff_base().as_millis() as u64,
            backoff_cap_ms: retry.backoff_cap().as_millis() as u64,
            jitter: retry.has_jitter(),
            max_age_ms: invocation.max_age().as_millis() as u64,
            capacity: self.capacity,
            on_success: invocation.on_success.and_then(destination),
            on_failure: invocation.on_failure.and_then(destination),
        }
    }
}

fn destination(given: fissile_crds::Destination) -> Option<Destination> {
    match (given.function, given.topic) {
        (Some(function), _) => {
            Some(Destination::Function { qualifier: function.qualifier().map(String::from), name: function.name })
        }
        (None, Some(topic)) if topic.queue_type() == QueueType::Kafka => Some(Destination::KafkaTopic(topic.topic)),
        (None, topic) => topic.map(|topic| Destination::Topic(topic.topic)),
    }
}
