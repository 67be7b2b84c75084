//! A Function's `spec.invocation` and `spec.state`.

use std::time::Duration;

use super::{Report, is_label};
use crate::{Destination, Invocation, KeyedState, QueueType, Retry};

const SHORTEST: Duration = Duration::from_millis(1);

impl Report<'_> {
    pub(super) fn invocation(&mut self, invocation: &Invocation) {
        if let Some(retry) = &invocation.retry {
            self.retry(retry);
        }
        self.optional_duration("spec.invocation.maxAge", &invocation.max_age, SHORTEST);
        if invocation.max_age() > Invocation::LONGEST_AGE {
            self.add("spec.invocation.maxAge", format!("{} is too long; write 168h or less", invocation.max_age));
        }
        for (name, destination) in [("onSuccess", &invocation.on_success), ("onFailure", &invocation.on_failure)] {
            if let Some(destination) = destination {
                self.destination(&format!("spec.invocation.{name}"), destination);
            }
        }
    }

    fn retry(&mut self, retry: &Retry) {
        const FIELD: &str = "spec.invocation.retry";
        self.within(&format!("{FIELD}.maxAttempts"), retry.max_attempts.unwrap_or(1), 1..=Invocation::MOST_ATTEMPTS);
        self.optional_duration(&format!("{FIELD}.backoffBase"), &retry.backoff_base, Duration::ZERO);
        let least = if retry.backoff_base.is_empty() { Duration::ZERO } else { retry.backoff_base() };
        self.optional_duration(&format!("{FIELD}.backoffCap"), &retry.backoff_cap, least);
    }

    fn destination(&mut self, field: &str, destination: &Destination) {
        match (&destination.function, &destination.topic) {
            (Some(function), None) => {
                let first = self.problems.len();
                self.function_reference(function, false);
                for problem in &mut self.problems[first..] {
                    problem.field = problem.field.replace("spec.functionref", &format!("{field}.function"));
                }
            }
            (None, Some(topic)) => {
                let types = ["statestore", "kafka"];
                self.one_of(&format!("{field}.topic.messageQueueType"), &topic.message_queue_type, &types);
                if topic.topic.is_empty() {
                    self.add(format!("{field}.topic.topic"), "it is empty; name the topic");
                }
                self.topic(&format!("{field}.topic.topic"), &topic.topic, Some(QueueType::BuiltIn));
            }
            _ => self.add(field, "give exactly one of function and topic"),
        }
    }

    pub(super) fn keyed_state(&mut self, state: &KeyedState) {
        if !state.keyspace.is_empty() && !is_label(&state.keyspace.replace('.', "-")) {
            let rule = "use up to 63 lower-case letters, digits, \"-\" and \".\"";
            self.add("spec.state.keyspace", format!("{:?} is not a keyspace; {rule}", state.keyspace));
        }
        self.optional_duration("spec.state.defaultTTL", &state.default_ttl, Duration::ZERO);
        self.not_negative("spec.state.maxValueBytes", state.max_value_bytes.unwrap_or_default());
        self.not_negative("spec.state.maxKeys", state.max_keys.unwrap_or_default());
    }

    fn optional_duration(&mut self, field: &str, text: &str, least: Duration) {
        if !text.is_empty() {
            self.duration_of_at_least(field, text, least);
        }
    }
}
