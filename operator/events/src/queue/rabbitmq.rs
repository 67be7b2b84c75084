//! RabbitMQ: a queue that exists, over AMQP 0-9-1.

mod connection;
mod properties;
mod publisher;
mod settings;

use std::{sync::Arc, time::Duration};

use fissile_crds::Verdict;
use fissile_delivery::{Publisher, Record};
use futures::{StreamExt, future::join_all};
use jiff::Timestamp;
use lapin::{
    Channel, Connection, Consumer,
    message::Delivery,
    options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions, QueueDeclareOptions},
    protocol::constants::REPLY_SUCCESS,
    types::{AMQPValue, FieldTable},
};
use tokio::{sync::Mutex, time::timeout};
use tokio_util::sync::CancellationToken;

pub use self::settings::Settings;
use self::{
    connection::{explain, within_deadline},
    publisher::Channels,
};
use super::{
    broker::{Message, PublishError, Reason},
    leases::{Fetched, Leases, Limits, POLL, Source},
};

/// How long a call may take, for brokers that let a consumer say so. They allow 30 minutes otherwise.
const CONSUMER_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

pub struct RabbitMq {
    settings: Settings,
    session: Mutex<Option<Arc<Session>>>,
    publisher: Channels,
}

/// The broker takes back all that is unacknowledged when this ends.
struct Session {
    connection: Connection,
    channel: Channel,
    deliveries: Mutex<Consumer>,
}

#[derive(Clone)]
pub struct Lease {
    channel: Channel,
    tag: u64,
    is_redelivered: bool,
    record: Arc<Record>,
}

pub async fn subscribe(settings: &Settings) -> Result<Leases<RabbitMq>, Verdict> {
    let rabbit = RabbitMq { settings: settings.clone(), session: Mutex::default(), publisher: Channels::default() };
    rabbit.session().await?;
    // The broker sends only `concurrent` messages. The further room is for them to come again in a new session.
    let concurrent = usize::from(settings.concurrent);
    Ok(Leases::start(rabbit, Limits { concurrent, read_ahead: concurrent, ack_wait: CONSUMER_TIMEOUT }))
}

impl Session {
    async fn open(settings: &Settings) -> lapin::Result<Self> {
        let connection = connection::open(settings).await?;
        let channel = connection.create_channel().await?;
        channel.basic_qos(settings.concurrent, BasicQosOptions::default()).await?;
        let mut arguments = FieldTable::default();
        arguments.insert("x-consumer-timeout".into(), AMQPValue::LongLongInt(CONSUMER_TIMEOUT.as_millis() as i64));
        let deliveries =
            channel.basic_consume(settings.queue.clone(), "".into(), BasicConsumeOptions::default(), arguments).await?;
        Ok(Self { connection, channel, deliveries: Mutex::new(deliveries) })
    }

    async fn close(&self) {
        // The broker works off a channel's acknowledgements before it confirms that the channel is closed.
        within_deadline(self.channel.close(REPLY_SUCCESS, "".into())).await.ok();
        within_deadline(self.connection.close(REPLY_SUCCESS, "".into())).await.ok();
    }
}

impl RabbitMq {
    async fn session(&self) -> Result<Arc<Session>, Verdict> {
        let mut current = self.session.lock().await;
        if let Some(session) = current.as_ref().filter(|session| session.channel.status().connected()) {
            return Ok(session.clone());
        }
        if let Some(old) = current.take() {
            old.close().await;
        }
        let session = within_deadline(Session::open(&self.settings)).await.map_err(|error| self.explain(&error))?;
        Ok(current.insert(Arc::new(session)).clone())
    }

    fn explain(&self, error: &lapin::Error) -> Verdict {
        explain(&self.settings, error, Reason::ConsumerUnusable)
    }

    fn read(
        &self,
        Delivery { delivery_tag, redelivered, properties, data, .. }: Delivery,
        channel: Channel,
    ) -> Fetched<Lease> {
        let queue = self.settings.queue.as_str();
        // A queue gives its messages no identity. Equal content must not pass for one, or a function would skip work.
        let id = properties.message_id().as_ref().filter(|id| !id.as_str().is_empty());
        let id = id.map_or_else(|| uuid::Uuid::new_v4().to_string(), ToString::to_string);
        let time = properties.timestamp().and_then(|seconds| Timestamp::from_second(seconds.try_into().ok()?).ok());
        let record = properties::read(&properties, data.into());
        let lease = Lease { channel, tag: delivery_tag, is_redelivered: redelivered, record: Arc::new(record.clone()) };
        Fetched { message: Message::new(format!("{queue}:{id}"), queue, time, record), lease, group: None }
    }
}

impl Source for RabbitMq {
    type Lease = Lease;

    async fn fetch(&self, _most: usize, stop: &CancellationToken) -> Result<Vec<Fetched<Lease>>, Verdict> {
        let Some(session) = stop.run_until_cancelled(self.session()).await.transpose()? else { return Ok(Vec::new()) };
        let mut deliveries = session.deliveries.lock().await;
        match stop.run_until_cancelled(timeout(POLL, deliveries.next())).await {
            None | Some(Err(_)) => Ok(Vec::new()),
            Some(Ok(Some(Ok(delivery)))) => Ok(vec![self.read(delivery, session.channel.clone())]),
            Some(Ok(Some(Err(error)))) => {
                session.close().await;
                Err(self.explain(&error))
            }
            Some(Ok(None)) => {
                session.close().await;
                let message = format!("RabbitMQ has cancelled the consumer of {}", self.settings.queue);
                Err(Verdict::no(Reason::ConsumerUnusable, message))
            }
        }
    }

    /// Two messages with equal content can stand for each other, so it does no harm if this is the other one.
    fn is_redelivery(old: &Lease, new: &Lease) -> bool {
        new.is_redelivered && !old.channel.status().connected() && old.record == new.record
    }

    /// A lease lasts as long as its connection, whose heartbeats the library sends.
    async fn renew(&self, _leases: &[Lease]) -> Result<(), Verdict> {
        Ok(())
    }

    /// A failure means that the session is over, and that the message comes again.
    async fn acknowledge(&self, leases: &[Lease]) -> Result<(), Verdict> {
        let sent = leases.iter().map(|it| within_deadline(it.channel.basic_ack(it.tag, BasicAckOptions::default())));
        join_all(sent).await;
        Ok(())
    }

    async fn close(&self, _leases: &[Lease]) {
        if let Some(session) = self.session.lock().await.take() {
            session.close().await;
        }
    }

    async fn backlog(&self, leased: u64) -> Result<u64, Verdict> {
        let (session, queue) = (self.session().await?, self.settings.queue.clone());
        let only_look = QueueDeclareOptions { passive: true, ..QueueDeclareOptions::default() };
        let queue = within_deadline(session.channel.queue_declare(queue, only_look, FieldTable::default())).await;
        Ok(u64::from(queue.map_err(|error| self.explain(&error))?.message_count()) + leased)
    }
}

impl Publisher for RabbitMq {
    type Cause = Verdict;

    async fn publish(&self, queue: &str, _id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        self.publisher.publish(&self.settings, queue, record).await
    }
}
