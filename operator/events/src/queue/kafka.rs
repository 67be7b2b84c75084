//! Kafka, through a consumer group: in order within a partition, and partitions side by side.

mod member;
mod offsets;
mod position;
mod producer;
mod settings;

use std::{sync::Arc, time::Duration};

use fissile_crds::Verdict;
use fissile_delivery::{Publisher, Record};
use jiff::Timestamp;
use rdkafka::{
    consumer::Consumer,
    error::{KafkaError, KafkaResult},
};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    task::spawn_blocking,
};
use tokio_util::sync::DropGuard;

use self::{
    member::{Client, Member, Receipt},
    offsets::Offsets,
};
pub use self::{position::Position, producer::Producer, settings::Settings};
use super::broker::{Message, PublishError, Reason, Subscription};

const CLOSE_DEADLINE: Duration = Duration::from_secs(5);

pub struct Kafka<'a> {
    settings: &'a Settings,
    consumer: Arc<Client>,
    producer: Option<Arc<Producer>>,
    messages: Mutex<mpsc::Receiver<(Message, Receipt)>>,
    closed: oneshot::Receiver<()>,
    /// Ends the subscription when dropped.
    end: DropGuard,
}

impl<'a> Kafka<'a> {
    pub async fn connect(settings: &'a Settings, start: Option<Timestamp>) -> Result<Self, Verdict> {
        let kafka = Self::new(settings)?;
        match start {
            Some(start) => {
                let unpinned = kafka.ask(move |offsets| offsets.pin(start)).await?;
                kafka.consumer.context().first_offsets.get_or_init(|| unpinned);
            }
            None => drop(kafka.ask(|offsets| offsets.partitions()).await?),
        }
        kafka.consumer.subscribe(&[&settings.topic]).map_err(|error| kafka.explain(&error))?;
        Ok(kafka)
    }

    fn new(settings: &'a Settings) -> Result<Self, Verdict> {
        let refused = |error| {
            // Some of the library's errors quote a value, which may be a password.
            let cause = match error {
                KafkaError::ClientConfig(_, _, property, _) => format!("the value for {property} is not accepted"),
                other => other.to_string(),
            };
            Verdict::no("InvalidSettings", format!("spec.metadata or the Secret is wrong: {cause}"))
        };
        let producer = settings.publishes.then(|| settings.producer().create()).transpose().map_err(refused)?;
        let producer = producer.map(|client| Arc::new(Producer { client, servers: settings.servers.clone() }));
        let (deliver, messages) = mpsc::channel(1);
        let member = Member::new(&settings.topic, deliver);
        let end = member.ended.clone().drop_guard();
        let consumer: Arc<Client> = Arc::new(settings.consumer().create_with_context(member).map_err(refused)?);

        let (report_closed, closed) = oneshot::channel();
        let clients = (consumer.clone(), producer.clone());
        tokio::spawn(async move {
            Member::attend(&clients.0).await;
            // Closing commits offsets and leaves the group. That blocks, for long if the brokers are away.
            std::thread::spawn(move || {
                drop_last(clients.0);
                report_closed.send(()).ok();
                clients.1.into_iter().for_each(drop_last);
            });
        });
        Ok(Self { settings, consumer, producer, messages: Mutex::new(messages), closed, end })
    }

    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(Offsets<'_>) -> KafkaResult<T> + Send + 'static,
    ) -> Result<T, Verdict> {
        let (client, topic) = (self.consumer.clone(), self.settings.topic.clone());
        let answer = spawn_blocking(move || question(Offsets { client: &client, topic: &topic })).await;
        let answer = answer.unwrap_or(Err(KafkaError::Canceled)).map_err(|error| self.explain(&error))?;
        self.consumer.context().last_error.lock().take();
        Ok(answer)
    }

    fn explain(&self, error: &KafkaError) -> Verdict {
        let earlier = self.consumer.context().last_error.lock().clone();
        offsets::explain(error, earlier, &self.settings.servers, &self.settings.topic)
    }
}

/// Waits for the other holders to let go, so that it is this thread that runs the destructor.
fn drop_last<T>(mut shared: Arc<T>) {
    while let Err(still_shared) = Arc::try_unwrap(shared) {
        shared = still_shared;
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Publisher for Kafka<'_> {
    type Cause = Verdict;

    async fn publish(&self, topic: &str, id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        let unnamed =
            || PublishError::ForNow(Verdict::no(Reason::PublishFailed, format!("the trigger names no topic {topic}")));
        self.producer.as_ref().ok_or_else(unnamed)?.publish(topic, id, record).await
    }
}

impl Subscription for Kafka<'_> {
    type Receipt = Receipt;

    async fn receive(&self) -> Option<(Message, Receipt)> {
        self.consumer.context().ended.run_until_cancelled(self.messages.lock().await.recv()).await?
    }

    fn acknowledge(&self, receipt: Receipt) {
        Member::acknowledge(&self.consumer, receipt);
    }

    async fn backlog(&self) -> Result<Vec<(i32, u64)>, Verdict> {
        let member = self.consumer.context();
        let lag = self.ask(|offsets| offsets.lag()).await.inspect_err(|fault| {
            // A topic that is made anew begins at other offsets than this subscription holds.
            if Reason::of(fault) == Some(Reason::TopicNotFound) {
                member.ended.cancel();
            }
        })?;
        if let Some(code) = *member.join_error.lock() {
            let message = format!("the consumer group {} cannot be joined: {code}", self.settings.group);
            return Err(Verdict::no(Reason::ConsumerUnusable, message));
        }
        let errors = member.fetch_errors.lock();
        let mut waiting = lag.iter().filter(|(_, messages)| *messages > 0);
        match waiting.find_map(|(partition, _)| errors.get_key_value(partition)) {
            Some((partition, error)) => {
                Err(Verdict::no(Reason::ConsumerUnusable, format!("partition {partition} cannot be read: {error}")))
            }
            None => Ok(lag),
        }
    }

    async fn close(self) {
        let Self { consumer, producer, messages, closed, end, .. } = self;
        drop((consumer, producer, messages, end));
        tokio::time::timeout(CLOSE_DEADLINE, closed).await.ok();
    }
}
