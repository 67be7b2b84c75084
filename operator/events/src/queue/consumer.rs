//! What happens to a message, whichever broker it came from.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use fissile_crds::{MessageQueueTrigger, Verdict};
use futures::{StreamExt, stream::FuturesUnordered};
use tokio_util::sync::CancellationToken;

use super::{
    broker::{Broker, Message, PUBLISH_FAILED, Record, Refusal},
    headers::{self, Template},
};
use crate::{
    backoff::Backoff,
    delivery::{Courier, Failure, Outcome, Policy},
    metrics::QueueMeters,
};

const INSPECTION_INTERVAL: Duration = Duration::from_secs(5);

pub struct Consumer<'a> {
    trigger: &'a MessageQueueTrigger,
    template: Template,
    courier: &'a Courier,
    stop: &'a CancellationToken,
    meters: QueueMeters,
    /// How many messages wait for the broker to accept their answer or dead letter.
    held_up: AtomicUsize,
}

enum Unpublished {
    TooLarge,
    Recalled,
}

impl<'a> Consumer<'a> {
    pub fn new(trigger: &'a MessageQueueTrigger, courier: &'a Courier, stop: &'a CancellationToken) -> Self {
        let meters = courier.progress.meters.queue(&trigger.spec.topic);
        Self { trigger, template: Template::new(trigger), courier, stop, meters, held_up: AtomicUsize::new(0) }
    }

    /// Subscribes, again and again if need be, and consumes until `stop`.
    pub async fn run<B: Broker, F: Future<Output = Result<B, Verdict>>>(&self, connect: impl Fn() -> F) {
        let mut backoff = Backoff::FAULT;
        while let Some(connected) = self.stop.run_until_cancelled(connect()).await {
            match connected {
                Ok(broker) => {
                    tokio::select! {
                        () = self.consume(&broker) => {}
                        never = self.inspect(&broker) => match never {},
                    }
                    broker.close().await;
                }
                Err(fault) => self.report(fault),
            }
            backoff.pause(self.stop).await;
        }
    }

    fn report(&self, verdict: Verdict) {
        self.meters.subscribed.set(verdict.holds.into());
        self.courier.progress.set_source(Some(verdict));
    }

    async fn inspect(&self, broker: &impl Broker) -> Infallible {
        loop {
            match broker.backlog().await {
                Ok(partitions) => {
                    partitions.iter().for_each(|(partition, lag)| self.meters.set_lag(*partition, *lag));
                    self.courier.progress.set_backlog(partitions.iter().map(|(_, lag)| lag).sum());
                    self.report(Verdict::yes(
                        "Subscribed",
                        format!("messages of {} are delivered", self.trigger.spec.topic),
                    ));
                }
                Err(fault) => self.report(fault),
            }
            tokio::time::sleep(INSPECTION_INTERVAL).await;
        }
    }

    async fn consume<B: Broker>(&self, broker: &B) {
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = self.stop.cancelled() => break,
                Some(()) = running.next() => {}
                received = broker.receive() => match received {
                    Some((message, receipt)) => running.push(self.process(broker, message, receipt)),
                    None => break,
                },
            }
        }
        while running.next().await.is_some() {}
    }

    async fn process<B: Broker>(&self, broker: &B, message: Message, receipt: B::Receipt) {
        let _in_process = self.meters.in_process();
        let recall_at_stop = async {
            self.stop.cancelled().await;
            message.recalled.cancel();
            std::future::pending().await
        };
        let settled = tokio::select! {
            biased;
            never = recall_at_stop => never,
            settled = self.settle(broker, &message) => settled,
        };
        if settled {
            broker.acknowledge(receipt);
            self.meters.processed.inc();
        }
    }

    /// Returns whether the message has been dealt with. If not, it must come again.
    async fn settle(&self, broker: &impl Broker, message: &Message) -> bool {
        let answers = self.trigger.response_topic();
        let policy = Policy::message(self.trigger.max_retries(), answers.is_some());
        let (failure, attempts) =
            match self.courier.deliver(&self.template.event(message), policy, &message.recalled).await {
                Outcome::Stopped => return false,
                Outcome::GivenUp { failure, attempts } => (failure, attempts),
                Outcome::Delivered(answer) => {
                    let Some(topic) = answers else { return true };
                    match self.publish(broker, topic, message, Some(&headers::answer(message, answer))).await {
                        Ok(()) => return true,
                        Err(Unpublished::Recalled) => return false,
                        Err(Unpublished::TooLarge) => {
                            (Failure::without_answer("the answer is too large for the broker"), 1)
                        }
                    }
                }
            };
        match self.trigger.error_topic() {
            Some(topic) => self.bury(broker, topic, message, headers::dead_letter(message, &failure, attempts)).await,
            None => {
                self.courier.progress.dropped(1, format!("{} ({})", message.id, failure.cause));
                true
            }
        }
    }

    async fn bury(&self, broker: &impl Broker, topic: &str, message: &Message, dead_letter: Record) -> bool {
        let (mut backoff, mut hold_up) = (Backoff::FAULT, None);
        loop {
            let published = match self.publish(broker, topic, message, Some(&dead_letter)).await {
                // A message near the broker's limit has no room for the cause, and goes as it came.
                Err(Unpublished::TooLarge) => self.publish(broker, topic, message, None).await,
                published => published,
            };
            if published.is_ok() {
                self.meters.dead_letters.inc();
                return true;
            }
            if message.recalled.is_cancelled() {
                return false;
            }
            let cause = format!("message {} is too large for {topic}; raise that topic's limit", message.id);
            self.hold_up(&mut hold_up, Verdict::no(PUBLISH_FAILED, cause));
            backoff.pause(&message.recalled).await;
        }
    }

    /// Tries until the broker accepts the record. The function is not called again meanwhile.
    /// With no record the message goes as it came, without even an id.
    async fn publish(
        &self,
        broker: &impl Broker,
        topic: &str,
        message: &Message,
        record: Option<&Record>,
    ) -> Result<(), Unpublished> {
        let id = format!("{}:{topic}:{}", self.trigger.metadata.uid.as_deref().unwrap_or_default(), message.id);
        let (mut backoff, mut hold_up) = (Backoff::OUTAGE, None);
        loop {
            match broker.publish(topic, record.and(Some(&id)), record.unwrap_or(&message.record)).await {
                Ok(()) => return Ok(()),
                Err(Refusal::TooLarge) => return Err(Unpublished::TooLarge),
                Err(Refusal::ForNow(verdict)) => self.hold_up(&mut hold_up, verdict),
            }
            backoff.pause(&message.recalled).await;
            if message.recalled.is_cancelled() {
                return Err(Unpublished::Recalled);
            }
        }
    }

    /// Shows `cause` in status until no message is held up any more.
    fn hold_up<'s>(&'s self, guard: &mut Option<HoldUp<'s>>, cause: Verdict) {
        guard.get_or_insert_with(|| {
            self.held_up.fetch_add(1, Relaxed);
            HoldUp(self)
        });
        self.courier.progress.set_obstacle(Some(cause));
    }
}

struct HoldUp<'a>(&'a Consumer<'a>);

impl Drop for HoldUp<'_> {
    fn drop(&mut self) {
        if self.0.held_up.fetch_sub(1, Relaxed) == 1 {
            self.0.courier.progress.set_obstacle(None);
        }
    }
}
