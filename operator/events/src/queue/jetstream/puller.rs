//! Pulls a few messages ahead, and keeps each from being redelivered for as long as it is held.
//!
//! The client library's own stream hides the messages that it has fetched, so their acknowledgement
//! windows would run out behind a long call.

use std::{collections::HashMap, time::Duration};

use async_nats::{
    Client, StatusCode, Subject, SubscribeError, Subscriber,
    connection::State,
    jetstream::{
        self,
        consumer::{PullConsumer, pull::BatchConfig},
    },
};
use bytes::Bytes;
use futures::StreamExt;
use jiff::Timestamp;
use tokio::{
    sync::{Mutex, mpsc},
    task::JoinHandle,
    time::{Instant, MissedTickBehavior, interval, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::queue::broker::{Message, Record};

/// Held beyond twice the concurrency, so that a fast function never waits for a pull.
const READ_AHEAD: usize = 16;
const PULL_EXPIRY: Duration = Duration::from_secs(5);
/// A pull that has not ended this long after its expiry was lost with a server.
const PULL_GRACE: Duration = Duration::from_secs(2);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(1);
const CLOSE_DEADLINE: Duration = Duration::from_secs(2);

const ACKNOWLEDGE: &[u8] = b"+ACK";
const IN_PROGRESS: &[u8] = b"+WPI";
const GIVE_BACK: &[u8] = b"-NAK";

/// Stands for a message that has been pulled and not acknowledged.
pub struct Held(String);

pub struct Puller {
    messages: Mutex<mpsc::Receiver<Message>>,
    /// The task ends when this is dropped.
    acknowledgements: mpsc::Sender<Held>,
    task: JoinHandle<()>,
}

impl Puller {
    pub async fn start(client: Client, consumer: PullConsumer, concurrent: usize) -> Result<Self, SubscribeError> {
        let window = 2 * concurrent + READ_AHEAD;
        let inbox = Subject::from(client.new_inbox());
        let replies = client.subscribe(inbox.clone()).await?;
        let (deliver, messages) = mpsc::channel(window);
        let (acknowledgements, acknowledged) = mpsc::channel(window);
        let context = jetstream::new(client.clone());
        let (held, deadline) = (HashMap::new(), Instant::now());
        let pulls = Pulls { client, context, consumer, inbox, window, held, expected: 0, deadline, deliver };
        Ok(Self {
            messages: Mutex::new(messages),
            acknowledgements,
            task: tokio::spawn(pulls.run(replies, acknowledged)),
        })
    }

    pub async fn next(&self) -> Option<(Message, Held)> {
        let message = self.messages.lock().await.recv().await?;
        let held = Held(message.id.clone());
        Some((message, held))
    }

    pub fn acknowledge(&self, held: Held) {
        // There is room for every message that is held.
        self.acknowledgements.try_send(held).ok();
    }

    pub async fn close(self) {
        drop(self.acknowledgements);
        self.task.await.ok();
    }
}

struct Pulls {
    client: Client,
    context: jetstream::Context,
    consumer: PullConsumer,
    inbox: Subject,
    window: usize,
    /// Where to answer for each message, by its id.
    held: HashMap<String, Subject>,
    /// How many messages the open pull may still bring, and when it counts as lost.
    expected: usize,
    deadline: Instant,
    deliver: mpsc::Sender<Message>,
}

impl Pulls {
    async fn run(mut self, mut replies: Subscriber, mut acknowledged: mpsc::Receiver<Held>) {
        let ack_wait = self.consumer.cached_info().config.ack_wait;
        let mut reminder = interval((ack_wait / 3).clamp(Duration::from_millis(50), Duration::from_secs(10)));
        reminder.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            if self.expected == 0 && self.held.len() <= self.window / 2 {
                self.pull().await;
            }
            tokio::select! {
                biased;
                held = acknowledged.recv() => match held {
                    Some(Held(id)) => self.acknowledge(&id).await,
                    None => break,
                },
                _ = reminder.tick(), if !self.held.is_empty() => self.tell_all(IN_PROGRESS).await,
                Some(reply) = replies.next() => self.accept(reply),
                () = sleep_until(self.deadline), if self.expected > 0 => self.expected = 0,
            }
        }
        // The pull ends first, or it would bring back what is given back.
        let hand_back = async {
            replies.unsubscribe().await.ok();
            self.tell_all(GIVE_BACK).await;
            self.client.flush().await.ok();
        };
        timeout(CLOSE_DEADLINE, hand_back).await.ok();
    }

    fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    async fn pull(&mut self) {
        let most = usize::try_from(self.consumer.cached_info().config.max_batch).ok().filter(|most| *most > 0);
        self.expected = (self.window - self.held.len()).min(most.unwrap_or(usize::MAX));
        let longest = Some(self.consumer.cached_info().config.max_expires).filter(|longest| !longest.is_zero());
        let expiry = PULL_EXPIRY.min(longest.unwrap_or(PULL_EXPIRY));
        let batch = BatchConfig { batch: self.expected, expires: Some(expiry), ..BatchConfig::default() };
        // Pulls made while the server is away would all reach it at once.
        let sent = self.is_connected() && self.consumer.request_batch(batch, self.inbox.clone()).await.is_ok();
        self.deadline = Instant::now() + if sent { expiry + PULL_GRACE } else { PAUSE_AFTER_REFUSAL };
    }

    fn accept(&mut self, reply: async_nats::Message) {
        match reply.status {
            None | Some(StatusCode::OK) => self.expected = self.expected.saturating_sub(1),
            Some(StatusCode::TIMEOUT) => return self.expected = 0,
            // Such as a deleted consumer, which the next inspection mends.
            Some(_) => return self.deadline = Instant::now() + PAUSE_AFTER_REFUSAL,
        }
        let Some((message, answer_to)) = read(jetstream::Message { message: reply, context: self.context.clone() })
        else {
            return;
        };
        // One that comes again while it is held, as after a server's restart, does not run again.
        let id = message.id.clone();
        if self.held.contains_key(&id) || self.held.len() < self.window && self.deliver.try_send(message).is_ok() {
            self.held.insert(id, answer_to);
        }
    }

    async fn acknowledge(&mut self, id: &str) {
        if let Some(answer_to) = self.held.remove(id) {
            self.client.publish(answer_to, Bytes::from_static(ACKNOWLEDGE)).await.ok();
        }
    }

    async fn tell_all(&self, word: &'static [u8]) {
        for answer_to in self.held.values().take_while(|_| self.is_connected()) {
            self.client.publish(answer_to.clone(), Bytes::from_static(word)).await.ok();
        }
    }
}

fn read(delivery: jetstream::Message) -> Option<(Message, Subject)> {
    let info = delivery.info().ok()?;
    let published = info.published.unix_timestamp_nanos();
    // Sequence numbers begin again in a stream that is made anew, and the time tells them apart.
    let id = format!("{}:{}:{published}", info.stream, info.stream_sequence);
    let async_nats::Message { subject, reply, payload, headers, .. } = delivery.message;
    let headers = headers.iter().flat_map(async_nats::HeaderMap::iter).flat_map(|(name, values)| {
        values.iter().map(|value| (name.to_string(), Bytes::copy_from_slice(value.as_ref())))
    });
    let message = Message {
        id,
        subject: subject.to_string(),
        time: Timestamp::from_nanosecond(published).ok(),
        record: Record { key: None, headers: headers.collect(), body: Some(payload) },
        recalled: CancellationToken::new(),
    };
    Some((message, reply?))
}
