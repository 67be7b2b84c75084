//! What happens to a message, whichever broker it came from.

use std::{convert::Infallible, time::Duration};

use fissile_crds::{MessageQueueTrigger, Verdict};
use fissile_traces::Span;
use futures::{StreamExt, future::OptionFuture, stream::FuturesUnordered};
use tokio_util::sync::CancellationToken;

use super::{
    broker::{Message, PublishError, Reason, Subscription},
    headers::{self, Template},
    holds::Holds,
};
use crate::{
    dead_letters::{Letter, Unkept},
    deliverer::Deliverer,
    metrics::QueueMeters,
    traces::{self, Topic},
};
use fissile_delivery::{FailedAttempt, Outcome, Policy, Publisher, Record};

const INSPECTION_INTERVAL: Duration = Duration::from_secs(5);
/// How often a held message is tried again, besides when its function has a new revision.
const HELD_RETRY_INTERVAL: Duration = Duration::from_secs(300);
/// How long after a stop a message that would not come again may still start a call.
const LAST_DELIVERY_GRACE: Duration = Duration::from_secs(60);

pub struct Consumer<'a> {
    trigger: &'a MessageQueueTrigger,
    template: Template,
    deliverer: &'a Deliverer,
    stop: &'a CancellationToken,
    meters: QueueMeters,
    holds: Holds<'a>,
    /// Held messages are tried again one at a time.
    retry_turn: tokio::sync::Mutex<()>,
}

/// How one round of attempts at a message ended.
enum Round {
    /// It was delivered or dead-lettered.
    Settled,
    Recalled,
    /// It failed, and there is no `errorTopic`.
    Failed {
        failure: FailedAttempt,
        attempts: u32,
    },
}

enum Unpublished {
    TooLarge,
    Recalled,
}

impl<'a> Consumer<'a> {
    pub fn new(trigger: &'a MessageQueueTrigger, deliverer: &'a Deliverer, stop: &'a CancellationToken) -> Self {
        let meters = deliverer.progress.meters.queue(&trigger.spec.topic);
        Self {
            trigger,
            template: Template::new(trigger),
            deliverer,
            stop,
            meters,
            holds: Holds::new(&deliverer.progress),
            retry_turn: Default::default(),
        }
    }

    /// Subscribes, again and again if need be, and consumes until `stop`.
    pub async fn run<B: Subscription + Publisher<Cause = Verdict>, F: Future<Output = Result<B, Verdict>>>(
        &self,
        connect: impl Fn() -> F,
    ) {
        let mut backoff = crate::FAULT_BACKOFF;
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
            self.stop.run_until_cancelled(backoff.wait()).await;
        }
    }

    fn report(&self, verdict: Verdict) {
        self.meters.subscribed.set(verdict.holds.into());
        self.deliverer.progress.set_source(Some(verdict));
    }

    async fn inspect(&self, broker: &impl Subscription) -> Infallible {
        loop {
            match broker.backlog().await {
                Ok(partitions) => {
                    partitions.iter().for_each(|(partition, lag)| self.meters.set_lag(*partition, *lag));
                    self.deliverer.progress.set_backlog(partitions.iter().map(|(_, lag)| lag).sum());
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

    async fn consume<B: Subscription + Publisher<Cause = Verdict>>(&self, broker: &B) {
        // Cancelled when this subscription ends, which held messages must not keep from happening.
        let ending = &CancellationToken::new();
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = self.stop.cancelled() => break,
                Some(()) = running.next() => {}
                received = broker.receive() => match received {
                    Some((message, receipt)) => running.push(self.process(broker, message, receipt, ending)),
                    None => break,
                },
            }
        }
        let leftovers = async {
            let leftovers = broker.leftovers().await.into_iter();
            futures::future::join_all(
                leftovers.map(|(message, receipt)| self.process(broker, message, receipt, ending)),
            )
            .await
        };
        ending.cancel();
        tokio::join!(leftovers, running.count());
    }

    async fn process<B: Subscription + Publisher<Cause = Verdict>>(
        &self,
        broker: &B,
        message: Message,
        mut receipt: B::Receipt,
        ending: &CancellationToken,
    ) {
        let _in_process = self.meters.in_process();
        let recall_at_stop = async {
            self.stop.cancelled().await;
            if message.is_last_delivery {
                tokio::time::sleep(LAST_DELIVERY_GRACE).await;
            }
            message.recalled.cancel();
            std::future::pending().await
        };
        let is_settled = tokio::select! {
            biased;
            never = recall_at_stop => never,
            is_settled = self.settle(broker, &message, &mut receipt, ending) => is_settled,
        };
        if is_settled {
            broker.acknowledge(receipt);
            self.meters.processed.inc();
        } else if message.is_last_delivery {
            self.deliverer.progress.dropped(1, format!("{} (it has reached its consumer's max_deliver)", message.id));
        }
    }

    /// Returns whether the message has been dealt with. If not, it must come again.
    async fn settle<B: Subscription + Publisher<Cause = Verdict>>(
        &self,
        broker: &B,
        message: &Message,
        receipt: &mut B::Receipt,
        ending: &CancellationToken,
    ) -> bool {
        let (mut hold, mut retry_turn) = (self.holds.hold(), None);
        loop {
            let function_changed = self.deliverer.progress.function_changed.notified();
            let (failure, attempts) = match self.try_round(broker, message).await {
                Round::Settled => return true,
                Round::Recalled => return false,
                Round::Failed { failure, attempts } => (failure, attempts),
            };
            let letter =
                Letter::of_call(&self.deliverer.source, &self.template.event(message).call, &failure, attempts);
            let dead_letters = self.deliverer.outlets.dead_letters.as_ref();
            let unkept = match OptionFuture::from(dead_letters.map(|it| it.keep_promptly(&letter))).await {
                Some(Ok(())) => return self.count_dead_letter(),
                Some(Err(unkept)) => Some(unkept),
                None => None,
            };
            hold.because(held(message, &failure, unkept));
            if hold.make_room(message.record.body.as_ref().map_or(0, |body| body.len())) {
                broker.set_aside(receipt);
            }
            drop(retry_turn.take());
            let next_turn = async {
                tokio::time::timeout(HELD_RETRY_INTERVAL, function_changed).await.ok();
                self.retry_turn.lock().await
            };
            tokio::select! {
                biased;
                () = ending.cancelled() => return false,
                () = message.recalled.cancelled() => return false,
                Some(()) = OptionFuture::from(dead_letters.map(|it| it.keep_in_the_end(&letter))) => {
                    return self.count_dead_letter();
                }
                turn = next_turn => retry_turn = Some(turn),
            }
        }
    }

    /// The message is settled by that.
    fn count_dead_letter(&self) -> bool {
        self.meters.dead_letters.inc();
        true
    }

    async fn try_round(&self, broker: &impl Publisher<Cause = Verdict>, message: &Message) -> Round {
        let answers = self.trigger.response_topic();
        let policy = Policy::message(self.trigger.max_retries(), answers.is_some());
        let mut event = self.template.event(message);
        let span = Span::joining(&mut event.call.headers);
        let outcome = self.deliverer.deliver(&event, policy, &message.recalled).await;
        let topic_of = |name| Topic { system: &self.trigger.spec.message_queue_type, name };
        traces::end_delivery(span, &self.deliverer.source, Some(topic_of(&self.trigger.spec.topic)), &event, &outcome);
        let (failure, attempts) = match outcome {
            Outcome::Stopped if message.is_last_delivery => {
                (FailedAttempt::without_answer("the trigger stopped during the message's last delivery"), 0)
            }
            Outcome::Stopped => return Round::Recalled,
            Outcome::GivenUp { failure, attempts } => (failure, attempts),
            Outcome::Delivered(answer) => {
                let Some(topic) = answers else { return Round::Settled };
                let mut record = headers::answer(message, answer);
                let sending = traces::begin_result(span, &event, &mut record);
                let published = self.publish(broker, topic, message, Some(&record)).await;
                traces::end_sending(sending, topic_of(topic), published.is_ok());
                match published {
                    Ok(()) => return Round::Settled,
                    Err(Unpublished::Recalled) => return Round::Recalled,
                    Err(Unpublished::TooLarge) => {
                        (FailedAttempt::without_answer("the answer is too large for the broker"), 1)
                    }
                }
            }
        };
        let Some(topic) = self.trigger.error_topic() else { return Round::Failed { failure, attempts } };
        let mut record = headers::dead_letter(message, &failure, attempts);
        let sending = traces::begin_result(span, &event, &mut record);
        let is_kept = self.dead_letter(broker, topic, message, record).await;
        traces::end_sending(sending, topic_of(topic), is_kept);
        if is_kept { Round::Settled } else { Round::Recalled }
    }

    async fn dead_letter(
        &self,
        broker: &impl Publisher<Cause = Verdict>,
        topic: &str,
        message: &Message,
        dead_letter: Record,
    ) -> bool {
        let (mut backoff, mut hold) = (crate::FAULT_BACKOFF, self.holds.hold());
        loop {
            let published = match self.publish(broker, topic, message, Some(&dead_letter)).await {
                // A message near the broker's limit has no room for the cause, and goes as it came.
                Err(Unpublished::TooLarge) => self.publish(broker, topic, message, None).await,
                published => published,
            };
            if published.is_ok() {
                return self.count_dead_letter();
            }
            if message.recalled.is_cancelled() {
                return false;
            }
            let cause = format!("message {} is too large for {topic}; raise that topic's limit", message.id);
            hold.because(Verdict::no(Reason::PublishFailed, cause));
            message.recalled.run_until_cancelled(backoff.wait()).await;
        }
    }

    /// Tries until the broker accepts the record. The function is not called again meanwhile.
    /// With no record the message goes as it came, without even an id.
    async fn publish(
        &self,
        broker: &impl Publisher<Cause = Verdict>,
        topic: &str,
        message: &Message,
        record: Option<&Record>,
    ) -> Result<(), Unpublished> {
        let id = format!("{}:{topic}:{}", self.trigger.metadata.uid.as_deref().unwrap_or_default(), message.id);
        let (mut backoff, mut hold) = (fissile_delivery::OUTAGE_BACKOFF, self.holds.hold());
        loop {
            match broker.publish(topic, record.and(Some(&id)), record.unwrap_or(&message.record)).await {
                Ok(()) => return Ok(()),
                Err(PublishError::TooLarge) => return Err(Unpublished::TooLarge),
                Err(PublishError::ForNow(verdict)) => hold.because(verdict),
            }
            message.recalled.run_until_cancelled(backoff.wait()).await;
            if message.recalled.is_cancelled() {
                return Err(Unpublished::Recalled);
            }
        }
    }
}

fn held(message: &Message, failure: &FailedAttempt, unkept: Option<Unkept>) -> Verdict {
    let (reason, remedy) = match unkept {
        Some(Unkept::Full(verdict)) => (verdict.reason, verdict.message),
        Some(Unkept::Away(cause)) => (Reason::MessageHeld.into(), cause),
        Some(Unkept::TooLarge) => {
            (Reason::MessageHeld.into(), "it is too large for a dead letter, so set spec.errorTopic".into())
        }
        None => (Reason::MessageHeld.into(), "fix the function, or set spec.errorTopic".into()),
    };
    Verdict::no(
        reason,
        format!("message {} failed ({}) and is held unacknowledged; {remedy}", message.id, failure.cause),
    )
}
