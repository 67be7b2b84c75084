//! MessageQueueTriggers: each message is delivered or dead-lettered, and only then acknowledged.

mod broker;
mod built_in;
mod consumer;
mod headers;
mod holds;
mod jetstream;
#[cfg(feature = "kafka")]
mod kafka;
mod leases;
mod options;
#[cfg(feature = "kafka")]
pub mod outbox;
mod rabbitmq;
mod redis;
mod sqs;
#[cfg(test)]
mod tests;
mod tls;

use fissile_crds::{FunctionReference, MessageQueueTrigger, QueueType, TriggerStatus, Verdict, conditions};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, ResourceExt};

pub use self::built_in::subscription_of;
use self::{consumer::Consumer, options::Options};
use crate::{
    trigger::{Job, Trigger},
    within_deadline,
};

impl Trigger for MessageQueueTrigger {
    const CONTROLLER: &str = "messagequeuetrigger";
    const CONDITION: &str = conditions::BINDING_READY;

    fn function(&self) -> &FunctionReference {
        &self.spec.functionref
    }

    fn status(&self) -> Option<&TriggerStatus> {
        self.status.as_ref()
    }

    fn secret(&self) -> Option<&str> {
        self.secret_name()
    }

    async fn run(&self, job: &Job) -> Result<(), Verdict> {
        let kind = self.queue_type().ok_or_else(|| {
            let kind = &self.spec.message_queue_type;
            Verdict::no("Unsupported", format!("spec.messageQueueType: {kind} is not served; use another broker"))
        })?;
        let mut options = Options::default();
        options.extend(self.spec.metadata.clone());
        // Before the Secret and the settings, which may be put right much later.
        #[cfg(feature = "kafka")]
        let position = (kind == QueueType::Kafka).then(|| kafka::Position::of(self, &options, job));
        let Some(secret) = job.stop.run_until_cancelled(read_secret(self, job)).await.transpose()? else {
            return Ok(());
        };
        options.extend(secret);
        let consumer = Consumer::new(self, &job.deliverer, &job.stop);
        match kind {
            QueueType::BuiltIn => {
                let place = built_in::Place::of(self, job.context.state.as_ref())?;
                consumer.run(|| built_in::BuiltIn::connect(&place)).await;
            }
            QueueType::JetStream => {
                let settings = jetstream::Settings::new(self, &options, &job.context.install_id())?;
                consumer.run(|| jetstream::JetStream::connect(&settings)).await;
            }
            QueueType::RedisList | QueueType::RedisStream => {
                let settings = redis::Settings::new(self, &options, &job.context.install_id())?;
                consumer.run(|| redis::subscribe(&settings)).await;
            }
            QueueType::RabbitMq => {
                let settings = rabbitmq::Settings::new(self, &options)?;
                consumer.run(|| rabbitmq::subscribe(&settings)).await;
            }
            QueueType::Sqs => {
                let settings = sqs::Settings::new(self, &options)?;
                consumer.run(|| sqs::subscribe(&settings)).await;
            }
            #[cfg(feature = "kafka")]
            QueueType::Kafka => {
                let Some(kafka::Position { group, start }) = position else { return Ok(()) };
                let settings = kafka::Settings::new(self, &options, &job.settings.kafka_brokers, &group)?;
                let start = Some(start).filter(|_| !settings.reads_history);
                consumer.run(|| kafka::Kafka::connect(&settings, start)).await;
            }
            #[cfg(not(feature = "kafka"))]
            QueueType::Kafka => return Err(Verdict::no("Unsupported", "this operator was built without Kafka")),
        }
        Ok(())
    }
}

async fn read_secret(trigger: &MessageQueueTrigger, job: &Job) -> Result<Vec<(String, String)>, Verdict> {
    let Some(name) = trigger.secret_name() else { return Ok(Vec::new()) };

    let secrets =
        Api::<Secret>::namespaced(job.context.cluster.client.clone(), &trigger.namespace().unwrap_or_default());
    let mut backoff = crate::FAULT_BACKOFF;
    let secret = loop {
        match within_deadline(secrets.get_opt(name)).await {
            Ok(secret) => break secret,
            Err(error) => {
                let message =
                    format!("spec.secret: cannot read Secret {name}: {}", fissile_controller::explain(&error));
                job.deliverer.progress.set_source(Some(Verdict::no("SecretUnreadable", message)));
                job.stop.run_until_cancelled(backoff.wait()).await;
            }
        }
    };
    let secret = secret.ok_or_else(|| {
        Verdict::no("SecretNotFound", format!("spec.secret: Secret {name} does not exist in this namespace; create it"))
    })?;
    let values = secret.data.into_iter().flatten();
    Ok(values.filter_map(|(key, value)| Some((key, String::from_utf8(value.0).ok()?))).collect())
}
