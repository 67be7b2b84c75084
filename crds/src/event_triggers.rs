//! The triggers that turn events into calls: timers, Kubernetes watches and message queues.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::PodSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;

use crate::FunctionReference;
use crate::encoding::{self, api_types, given, nullable};

api_types! {
    /// When to call which function.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "TimeTrigger", namespaced, status = "TriggerStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "Calls a function on a schedule.")]
    #[schemars(extend("required" = ["cron", "functionref"]))]
    pub struct TimeTriggerSpec {
        /// Five fields, or six with seconds first, or a word such as @daily or "@every 5m". CRON_TZ=zone may lead.
        pub cron: String,
        pub functionref: FunctionReference,
        /// The call's HTTP method.
        #[schemars(extend("default" = "POST"))]
        pub method: String,
        /// The path that the function sees.
        #[schemars(extend("default" = "/"))]
        pub subpath: String,
        /// Attempts after the first, when a tick's call fails. 0 calls it once. Default 7.
        pub max_retries: Option<i32>,
    }

    /// Which objects' changes reach which function.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "KubernetesWatchTrigger", namespaced, status = "TriggerStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "Calls a function when Kubernetes objects change.")]
    #[schemars(extend("required" = ["type", "functionref"]))]
    pub struct KubernetesWatchTriggerSpec {
        /// Empty, or the trigger's own namespace.
        pub namespace: String,
        /// A namespaced kind, its plural, or plural.group, in any letter case.
        pub r#type: String,
        /// Labels that an object must have.
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub labelselector: BTreeMap<String, String>,
        pub functionref: FunctionReference,
        /// Attempts after the first, when an event's call fails. 0 calls it once. Default 7.
        pub max_retries: Option<i32>,
    }

    /// Which messages reach which function, and where the answers go.
    #[derive(CustomResource)]
    #[kube(group = "fission.io", version = "v1", kind = "MessageQueueTrigger", namespaced, status = "TriggerStatus")]
    #[kube(derive = "PartialEq", derive = "Default", doc = "Calls a function for each message of a topic.")]
    #[schemars(extend("required" = ["topic"]))]
    pub struct MessageQueueTriggerSpec {
        pub functionref: FunctionReference,
        /// statestore, kafka, nats-jetstream, redis, redis-streams, rabbitmq or aws-sqs-queue.
        pub message_queue_type: String,
        /// "fission", "keda" or empty, which all mean the same.
        pub mqtkind: String,
        /// The topic, subject, list, stream or queue to consume.
        pub topic: String,
        /// Where answers go.
        pub resp_topic: String,
        /// Where messages go once every attempt has failed.
        pub error_topic: String,
        /// Attempts after the first.
        pub max_retries: i32,
        /// The Content-Type of the call.
        pub content_type: String,
        /// Settings of the broker.
        #[serde(deserialize_with = "nullable")]
        #[schemars(extend("nullable" = true))]
        pub metadata: BTreeMap<String, String>,
        /// A Secret with credentials for the broker.
        pub secret: String,
        /// Stored, but not served: there is no connector to scale.
        pub polling_interval: Option<i32>,
        /// Stored, but not served: there is no connector to scale.
        pub cooldown_period: Option<i32>,
        /// Stored, but not served: there is no connector to scale.
        pub min_replica_count: Option<i32>,
        /// Stored, but not served: there is no connector to scale.
        pub max_replica_count: Option<i32>,
        /// Stored, but not served: there is no connector pod.
        #[serde(deserialize_with = "encoding::read", serialize_with = "encoding::write")]
        pub podspec: Option<Box<PodSpec>>,
    }

    pub struct TriggerStatus {
        pub conditions: Vec<Condition>,
        pub observed_generation: i64,
        /// When the function was last called.
        pub last_delivery: Option<Time>,
        /// How that call ended.
        pub last_result: String,
        /// When a timer fires next.
        pub next_tick: Option<Time>,
        /// Where delivery resumes after a restart.
        pub checkpoint: String,
        /// Events that wait for delivery.
        pub backlog: Option<u64>,
        /// Set while a former leader's calls are ending. The next leader waits until it is cleared, or has passed.
        pub draining_until: Option<Time>,
    }
}

impl TimeTrigger {
    pub fn method(&self) -> &str {
        given(&self.spec.method).unwrap_or("POST")
    }

    /// With a leading slash.
    pub fn subpath(&self) -> String {
        format!("/{}", self.spec.subpath.strip_prefix('/').unwrap_or(&self.spec.subpath))
    }
}

impl KubernetesWatchTrigger {
    /// In the API server's syntax; empty selects everything.
    pub fn label_selector(&self) -> String {
        self.spec.labelselector.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",")
    }
}

/// The brokers that are served.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueType {
    /// The topics of the `state` service.
    BuiltIn,
    Kafka,
    JetStream,
    RedisList,
    RedisStream,
    RabbitMq,
    Sqs,
}

impl MessageQueueTrigger {
    /// `None` for a type that is not served.
    pub fn queue_type(&self) -> Option<QueueType> {
        match self.spec.message_queue_type.as_str() {
            "statestore" => Some(QueueType::BuiltIn),
            "kafka" => Some(QueueType::Kafka),
            "nats-jetstream" => Some(QueueType::JetStream),
            "redis" => Some(QueueType::RedisList),
            "redis-streams" => Some(QueueType::RedisStream),
            "rabbitmq" => Some(QueueType::RabbitMq),
            "aws-sqs-queue" => Some(QueueType::Sqs),
            _ => None,
        }
    }

    pub fn response_topic(&self) -> Option<&str> {
        given(&self.spec.resp_topic)
    }

    pub fn error_topic(&self) -> Option<&str> {
        given(&self.spec.error_topic)
    }

    pub fn secret_name(&self) -> Option<&str> {
        given(&self.spec.secret)
    }

    pub fn max_retries(&self) -> u32 {
        encoding::positive_or(self.spec.max_retries, 0)
    }

    pub fn content_type(&self) -> &str {
        given(&self.spec.content_type).unwrap_or("application/json")
    }

    /// Whether both name one topic of one broker. An address that is in a Secret is not known here, and may be any.
    pub fn may_share_queue_with(&self, other: &Self) -> bool {
        let is_same_topic =
            (&self.spec.message_queue_type, &self.spec.topic) == (&other.spec.message_queue_type, &other.spec.topic);
        is_same_topic
            && match (self.broker_addresses(), other.broker_addresses()) {
                (Some(own), Some(others)) => own == others || !own.is_disjoint(&others),
                _ => true,
            }
    }

    /// Empty for the install's own brokers. `None` if a Secret may give them.
    fn broker_addresses(&self) -> Option<BTreeSet<String>> {
        let keys = ["bootstrapservers", "brokerlist", "natsserver", "address", "host", "queueurl"];
        let is_address = |key: &str| keys.contains(&&*normal_option_name(key));
        let lists = self.spec.metadata.iter().filter(|(key, _)| is_address(key));
        let addresses = lists.flat_map(|(_, list)| list.split(','));
        let addresses: BTreeSet<_> =
            addresses.map(|it| it.trim().trim_start_matches("nats://").to_lowercase()).collect();
        (!addresses.is_empty() || self.secret_name().is_none()).then_some(addresses)
    }
}

/// A key of a MessageQueueTrigger's `metadata` or Secret, in the one form that all its spellings have.
pub fn normal_option_name(key: &str) -> String {
    key.replace(['_', '-'], "").to_ascii_lowercase()
}
