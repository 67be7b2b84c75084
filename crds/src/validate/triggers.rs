//! Timers, watches, queues and canaries.

use std::time::Duration;

use super::names::{is_key, is_label_value, is_object_name};
use super::{Problem, Report, Validate, unserved};
use crate::{CanaryConfig, KubernetesWatchTrigger, MessageQueueTrigger, QueueType, TimeTrigger, is_topic_name};

const SERVED_QUEUES: &str = "statestore, kafka, nats-jetstream, redis, redis-streams, rabbitmq or aws-sqs-queue";
const UNSERVED_QUEUES: [&str; 2] = ["aws-kinesis-stream", "gcp-pubsub"];

impl Validate for TimeTrigger {
    fn validate(&self) -> Vec<Problem> {
        let mut report = Report::on(&self.metadata);
        report.function_reference(&self.spec.functionref, false);
        report.schedule("spec.cron", &self.spec.cron);
        report.method("spec.method", self.method());
        report.plain_path("spec.subpath", &self.subpath());
        report.not_negative("spec.maxRetries", self.spec.max_retries.unwrap_or_default());
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        Vec::new()
    }
}

impl Validate for KubernetesWatchTrigger {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        report.function_reference(&spec.functionref, false);
        report.own_namespace("spec.namespace", &spec.namespace);
        report.not_negative("spec.maxRetries", spec.max_retries.unwrap_or_default());
        let kind = spec.r#type.to_ascii_lowercase();
        if ["secret", "secrets"].contains(&kind.as_str()) {
            report.add(
                "spec.type",
                "Secrets cannot be watched, since each event carries the whole object; watch another kind",
            );
        } else if !is_object_name(&kind) {
            report.add(
                "spec.type",
                format!("{:?} is not a kind; write one such as Pod, pods or deployments.apps", spec.r#type),
            );
        }
        for (key, value) in spec.labelselector.iter().filter(|(key, value)| !is_key(key) || !is_label_value(value)) {
            report.add(
                "spec.labelselector",
                format!("{key:?}: {value:?} is not a label; write a label's key and its exact value"),
            );
        }
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        Vec::new()
    }
}

impl Validate for MessageQueueTrigger {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        report.function_reference(&spec.functionref, false);
        report.one_of("spec.mqtkind", &spec.mqtkind, &["fission", "keda"]);
        match spec.message_queue_type.as_str() {
            known if self.queue_type().is_some() || UNSERVED_QUEUES.contains(&known) => {}
            gone @ ("nats-streaming" | "stan") => report.add(
                "spec.messageQueueType",
                format!("{gone} is gone, and JetStream replaces it; write {SERVED_QUEUES}"),
            ),
            other => report.add("spec.messageQueueType", format!("{other:?} is not known; write {SERVED_QUEUES}")),
        }
        if spec.topic.is_empty() {
            report.add("spec.topic", "it is empty; name the topic to consume");
        }
        report.topic("spec.topic", &spec.topic, self.queue_type());
        for (field, output) in [("spec.respTopic", &spec.resp_topic), ("spec.errorTopic", &spec.error_topic)] {
            report.topic(field, output, self.queue_type());
            if !output.is_empty() && *output == spec.topic {
                report.add(field, "it is the topic being consumed, so messages would circle for ever; name another");
            }
        }
        report.not_negative("spec.maxRetries", spec.max_retries);
        if !spec.content_type.chars().all(|c| matches!(c, ' '..='~')) {
            report.add("spec.contentType", "it cannot be sent in a header; write one such as application/json");
        }
        report.optional_object_name("spec.secret", &spec.secret);
        if let Some(pod) = &spec.podspec {
            report.pod("spec.podspec", pod);
        }
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        let spec = &self.spec;
        let no_broker = format!("no message is consumed; use {SERVED_QUEUES}");
        let no_connector = "the operator consumes the queue itself, with no connector pod";
        // `mqt create` writes KEDA's defaults unasked.
        let is_chosen = |value: Option<i32>, default| value.is_some_and(|value| value != default);
        unserved([
            ("spec.messageQueueType", UNSERVED_QUEUES.contains(&spec.message_queue_type.as_str()), &no_broker),
            ("spec.pollingInterval", is_chosen(spec.polling_interval, 30), no_connector),
            ("spec.cooldownPeriod", is_chosen(spec.cooldown_period, 300), no_connector),
            ("spec.minReplicaCount", is_chosen(spec.min_replica_count, 0), no_connector),
            ("spec.maxReplicaCount", is_chosen(spec.max_replica_count, 100), no_connector),
            ("spec.podspec", spec.podspec.is_some(), no_connector),
        ])
    }
}

impl Validate for CanaryConfig {
    fn validate(&self) -> Vec<Problem> {
        let (spec, mut report) = (&self.spec, Report::on(&self.metadata));
        report.object_name("spec.trigger", &spec.trigger);
        report.short_name("spec.newfunction", &spec.newfunction);
        report.short_name("spec.oldfunction", &spec.oldfunction);
        if spec.newfunction == spec.oldfunction {
            report.add("spec.newfunction", "it is the same as oldfunction; name two different Functions");
        }
        report.within("spec.weightincrement", spec.weightincrement, 1..=100);
        report.within("spec.failurethreshold", spec.failurethreshold, 0..=100);
        report.duration_of_at_least("spec.duration", &spec.duration, Duration::from_millis(1));
        report.one_of("spec.failureType", &spec.failure_type, &["status-code"]);
        report.problems
    }

    fn unsupported(&self) -> Vec<Problem> {
        Vec::new()
    }
}

impl Report<'_> {
    pub(super) fn topic(&mut self, field: &str, topic: &str, queue: Option<QueueType>) {
        let remedy = match queue {
            _ if topic.is_empty() => return,
            Some(QueueType::Kafka | QueueType::BuiltIn) if !is_topic_name(topic) => {
                "use up to 249 letters, digits, \".\", \"_\" and \"-\""
            }
            Some(QueueType::Sqs) if !is_sqs_name(topic) => {
                "write the queue's name and not its URL: up to 80 letters, digits, \"_\" and \"-\", and perhaps \".fifo\""
            }
            Some(QueueType::RabbitMq) if topic.len() > 255 => "a queue's name has at most 255 bytes",
            Some(QueueType::JetStream) if topic.contains(char::is_whitespace) => "remove its spaces and line breaks",
            _ if topic.contains(char::is_control) => "remove its line breaks and other control characters",
            _ => return,
        };
        self.add(field, format!("{topic:?} is not a topic; {remedy}"));
    }
}

fn is_sqs_name(name: &str) -> bool {
    let stem = name.strip_suffix(".fifo").unwrap_or(name);
    name.len() <= 80 && !stem.is_empty() && stem.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}
