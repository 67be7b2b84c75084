//! Writes records to Kafka.

use std::time::Duration;

use fissile_crds::{MessageQueueTrigger, Verdict};
use fissile_delivery::{Publisher, Record};
use rdkafka::{
    error::RDKafkaErrorCode as Code,
    message::{Header, OwnedHeaders},
    producer::{FutureProducer, FutureRecord},
};

use super::{Settings, offsets};
use crate::queue::{
    broker::{PublishError, Reason},
    options::Options,
};

pub struct Producer {
    pub(super) client: FutureProducer,
    pub(super) servers: String,
}

impl Producer {
    /// For the install's own brokers.
    pub fn new(brokers: &str) -> Result<Self, Verdict> {
        let unusable = |cause: &dyn ToString| Verdict::no("InvalidSettings", cause.to_string());
        let settings = Settings::new(&MessageQueueTrigger::default(), &Options::default(), brokers, "")
            .map_err(|_| unusable(&"the install has no Kafka brokers; give the operator FISSILE_KAFKA_BROKERS"))?;
        Ok(Self { client: settings.producer().create().map_err(|error| unusable(&error))?, servers: settings.servers })
    }
}

impl Publisher for Producer {
    type Cause = Verdict;

    async fn publish(&self, topic: &str, _id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        let headers = record
            .headers
            .iter()
            .fold(OwnedHeaders::new(), |headers, (key, value)| headers.insert(Header { key, value: Some(&value[..]) }));
        let mut outgoing = FutureRecord::<[u8], [u8]>::to(topic).headers(headers);
        (outgoing.key, outgoing.payload) = (record.key.as_deref(), record.body.as_deref());
        let Err((error, _)) = self.client.send(outgoing, Duration::ZERO).await else { return Ok(()) };
        Err(match error.rdkafka_error_code() {
            Some(Code::MessageSizeTooLarge | Code::MessageBatchTooLarge) => PublishError::TooLarge,
            Some(Code::UnknownTopicOrPartition | Code::UnknownTopic) => {
                PublishError::ForNow(offsets::explain(&error, None, &self.servers, topic))
            }
            _ => PublishError::ForNow(Verdict::no(
                Reason::PublishFailed,
                format!("Kafka has not accepted a record for {topic}: {error}"),
            )),
        })
    }
}
