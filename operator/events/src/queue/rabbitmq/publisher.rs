//! Publishing to a queue, with the broker's confirmation.

use std::sync::Arc;

use fissile_crds::Verdict;
use fissile_delivery::Record;
use lapin::{
    Channel, Confirmation, Connection, ErrorKind,
    options::{BasicPublishOptions, ConfirmSelectOptions},
    types::ShortString,
};

use super::{
    Settings,
    connection::{self, explain, within_deadline},
    properties,
};
use crate::queue::broker::{PublishError, Reason};

/// All headers must fit into one frame, of 128 KiB unless the broker is set otherwise.
const MOST_HEADER_BYTES: usize = 120 << 10;

/// A connection of their own, since a broker that is short of memory stops reading from those that publish.
///
/// A channel carries one message at a time. Otherwise the library could not tell which one the broker has returned.
#[derive(Default)]
pub struct Channels {
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    idle: parking_lot::Mutex<Vec<Channel>>,
}

impl Channels {
    pub async fn publish(&self, settings: &Settings, queue: &str, record: &Record) -> Result<(), PublishError> {
        let failed = |reason, message| PublishError::ForNow(Verdict::no(reason, message));
        if record.headers.iter().map(|(name, value)| name.len() + value.len() + 6).sum::<usize>() > MOST_HEADER_BYTES {
            return Err(PublishError::TooLarge);
        }
        let route = ShortString::try_new(queue).map_err(|error| failed(Reason::PublishFailed, error.to_string()))?;
        match within_deadline(self.send(settings, route, record)).await {
            Ok(Confirmation::Ack(None)) => Ok(()),
            Ok(Confirmation::Ack(Some(_))) => {
                Err(failed(Reason::TopicNotFound, format!("the queue {queue} does not exist; declare it")))
            }
            Ok(_) => {
                Err(failed(Reason::PublishFailed, format!("the queue {queue} has rejected a message; it may be full")))
            }
            Err(error) => Err(match error.kind() {
                // The code is PRECONDITION_FAILED, as for faults that a smaller message would not fix.
                ErrorKind::ProtocolError(error) if error.get_message().as_str().contains("message size") => {
                    PublishError::TooLarge
                }
                _ => PublishError::ForNow(explain(settings, &error, Reason::PublishFailed)),
            }),
        }
    }

    async fn send(&self, settings: &Settings, queue: ShortString, record: &Record) -> lapin::Result<Confirmation> {
        let channel = self.channel(settings).await?;
        let options = BasicPublishOptions { mandatory: true, immediate: false };
        let body = record.body.as_deref().unwrap_or_default();
        let confirmation =
            channel.basic_publish("".into(), queue, options, body, properties::write(record)).await?.await?;
        self.idle.lock().push(channel);
        Ok(confirmation)
    }

    async fn channel(&self, settings: &Settings) -> lapin::Result<Channel> {
        let idle = std::iter::from_fn(|| self.idle.lock().pop()).find(|channel| channel.status().connected());
        if let Some(channel) = idle {
            return Ok(channel);
        }
        let mut current = self.connection.lock().await;
        let connection = match current.as_ref().filter(|it| it.status().connected()) {
            Some(connection) => connection.clone(),
            None => current.insert(Arc::new(connection::open(settings).await?)).clone(),
        };
        drop(current);
        if connection.status().blocked() {
            return Err(std::io::Error::other("it blocks publishers, being short of memory or disk").into());
        }
        let channel = connection.create_channel().await?;
        channel.confirm_select(ConfirmSelectOptions::default()).await?;
        Ok(channel)
    }
}
