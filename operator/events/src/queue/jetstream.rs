//! NATS JetStream, through a durable pull consumer.

mod durable;
mod inbox;
mod puller;
mod settings;

use std::{sync::Arc, time::Duration};

use async_nats::{
    Client, ConnectErrorKind, HeaderMap, HeaderName, HeaderValue,
    connection::State,
    jetstream::{self, ErrorCode, context::PublishErrorKind},
};
use fissile_crds::Verdict;
use fissile_delivery::{Publisher, Record};
use fissile_process::Backoff;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use self::puller::{Held, Puller};
pub use self::settings::Settings;
use super::broker::{Message, PublishError, Reason, Subscription};

const RECONNECT_BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(2));

pub struct JetStream<'a> {
    settings: &'a Settings,
    client: Client,
    context: jetstream::Context,
    stream: String,
    consumer: String,
    puller: Puller,
    turns: Arc<Semaphore>,
}

impl<'a> JetStream<'a> {
    pub async fn connect(settings: &'a Settings) -> Result<Self, Verdict> {
        let client = open(settings).await?;
        let context = jetstream::new(client.clone());
        let stream = durable::find_stream(&context, settings).await?;
        let consumer = durable::choose_name(&context, &stream, settings).await?;
        let puller =
            Puller::start(client.clone(), &durable::ensure(&context, &stream, &consumer, settings).await?, settings)
                .await
                .map_err(|error| unreachable(settings, &error))?;
        let turns = Arc::new(Semaphore::new(settings.concurrent));
        Ok(Self { settings, client, context, stream, consumer, puller, turns })
    }

    fn check_connection(&self) -> Result<(), Verdict> {
        match self.client.connection_state() {
            State::Connected => Ok(()),
            _ => Err(unreachable(self.settings, &"the connection was lost")),
        }
    }
}

async fn open(settings: &Settings) -> Result<Client, Verdict> {
    let options = settings.connect_options()?.reconnect_delay_callback(|tries| match tries {
        0 | 1 => Duration::ZERO,
        _ => RECONNECT_BACKOFF.after(u32::try_from(tries - 1).unwrap_or(u32::MAX)),
    });
    options.connect(&settings.servers[..]).await.map_err(|error| match error.kind() {
        ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => refused(settings, &error),
        _ => unreachable(settings, &error),
    })
}

impl Publisher for JetStream<'_> {
    type Cause = Verdict;

    async fn publish(&self, subject: &str, id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        self.check_connection().map_err(PublishError::ForNow)?;
        let body = record.body.clone().unwrap_or_default();
        let sent = self.context.publish_with_headers(subject.to_owned(), headers(id, record), body).await;
        sent.map_err(|error| refusal(subject, &error))?.await.map(drop).map_err(|error| refusal(subject, &error))
    }
}

impl Subscription for JetStream<'_> {
    /// With its turn among the concurrent calls, unless it has been set aside.
    type Receipt = (Held, Option<OwnedSemaphorePermit>);

    async fn receive(&self) -> Option<(Message, Self::Receipt)> {
        let turn = self.turns.clone().acquire_owned().await.ok()?;
        let (message, held) = self.puller.next().await?;
        Some((message, (held, Some(turn))))
    }

    fn acknowledge(&self, (held, _turn): Self::Receipt) {
        self.puller.acknowledge(held);
    }

    fn set_aside(&self, (held, turn): &mut Self::Receipt) {
        if turn.take().is_some() {
            self.puller.set_aside(held);
        }
    }

    async fn leftovers(&self) -> Vec<(Message, Self::Receipt)> {
        self.puller.leftovers().await.into_iter().map(|(message, held)| (message, (held, None))).collect()
    }

    async fn backlog(&self) -> Result<Vec<(i32, u64)>, Verdict> {
        if let Err(lost) = self.check_connection() {
            // The client reports a failed reconnection only as text, so a new connection is tried to learn the cause.
            return Err(open(self.settings).await.err().unwrap_or(lost));
        }
        let consumer = durable::ensure(&self.context, &self.stream, &self.consumer, self.settings).await?;
        let info = consumer.cached_info();
        Ok(vec![(0, info.num_pending + info.num_ack_pending as u64)])
    }

    async fn close(self) {
        self.puller.close().await;
    }
}

/// A `Nats-` header is an instruction to the server. Sent again, a message's own id would have its
/// dead letter dropped as a repeat, so such headers are renamed.
fn headers(id: Option<&str>, record: &Record) -> HeaderMap {
    let mut headers = HeaderMap::new();
    for (name, value) in &record.headers {
        let is_instruction = name.to_ascii_lowercase().starts_with("nats-");
        let name = if is_instruction { format!("X-Fissile-Original-{name}") } else { name.clone() };
        if let Ok(name) = name.parse::<HeaderName>() {
            headers.append(name, HeaderValue::from_lossy(&String::from_utf8_lossy(value)));
        }
    }
    if let Some(id) = id {
        headers.insert(async_nats::header::NATS_MESSAGE_ID, HeaderValue::from_lossy(id));
    }
    headers
}

fn refusal(subject: &str, error: &async_nats::jetstream::context::PublishError) -> PublishError {
    let code =
        std::error::Error::source(error).and_then(|source| source.downcast_ref()).map(jetstream::Error::error_code);
    let too_large = [ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM, ErrorCode::STREAM_HEADER_EXCEEDS_MAXIMUM];
    match error.kind() {
        PublishErrorKind::MaxPayloadExceeded => PublishError::TooLarge,
        _ if code.is_some_and(|code| too_large.contains(&code)) => PublishError::TooLarge,
        PublishErrorKind::StreamNotFound => PublishError::ForNow(Verdict::no(
            Reason::TopicNotFound,
            format!("no stream takes the subject {subject}; create one"),
        )),
        _ => PublishError::ForNow(Verdict::no(
            Reason::PublishFailed,
            format!("no stream has stored what was sent to {subject}: {error}"),
        )),
    }
}

fn unreachable(settings: &Settings, error: &dyn std::fmt::Display) -> Verdict {
    Verdict::no(Reason::BrokerUnreachable, format!("cannot reach NATS at {}: {error}", settings.addresses()))
}

fn refused(settings: &Settings, error: &dyn std::fmt::Display) -> Verdict {
    let message = format!("NATS at {} refused the credentials ({error}); correct the Secret", settings.addresses());
    Verdict::no(Reason::AuthenticationFailed, message)
}
