//! The `state` service's topics: in order, and one event at a time.

use std::{collections::VecDeque, time::Duration};

use bytes::Bytes;
use fissile_crds::{MessageQueueTrigger, Verdict};
use fissile_delivery::{OUTAGE_BACKOFF, Publisher, Record};
use fissile_wire::state::{
    self, MAX_BODY,
    operations::{self, Event, Position, Publish, Read, Subscribe},
};
use jiff::Timestamp;
use kube::ResourceExt;
use tokio::{
    sync::{Mutex, watch},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::broker::{Message, PublishError, Reason, Subscription};

/// The events of this long come again after a crash.
const SAVE_INTERVAL: Duration = Duration::from_millis(200);
const CLOSE_DEADLINE: Duration = Duration::from_secs(5);

/// A place in a topic, which the service keeps.
#[derive(Clone)]
pub struct Place {
    pub state: state::Client,
    pub subscription: operations::Subscription,
    /// Where a new subscription begins.
    pub since: Timestamp,
}

impl Place {
    pub fn of(trigger: &MessageQueueTrigger, state: Option<&state::Client>) -> Result<Self, Verdict> {
        let absent = || Verdict::no("Unsupported", "this install has no state service, which built-in topics need");
        let (state, since) = (state.cloned().ok_or_else(absent)?, crate::created(trigger));
        Ok(Self { state, subscription: subscription_of(trigger), since })
    }

    async fn save(&self, acknowledged: i64) -> Result<Position, Verdict> {
        let (subscription, since_ms) = (self.subscription.clone(), self.since.as_millisecond());
        let saved = self.state.ask(&Subscribe { subscription, since_ms, acknowledged }, Bytes::new()).await;
        saved.map_err(|error| Verdict::no(Reason::BrokerUnreachable, error.to_string()))
    }
}

pub fn subscription_of(trigger: &MessageQueueTrigger) -> operations::Subscription {
    let namespace = trigger.namespace().unwrap_or_default();
    operations::Subscription { namespace, topic: trigger.spec.topic.clone(), subscriber: trigger.name_any() }
}

pub struct BuiltIn<'a> {
    place: &'a Place,
    acknowledged: watch::Sender<i64>,
    inbox: Mutex<Inbox>,
    /// Cancelled when the service's numbers are no longer ours, as after a restore.
    outdated: CancellationToken,
    _saver: AbortOnDropHandle<()>,
}

struct Inbox {
    events: VecDeque<Event>,
    last_given: i64,
}

impl<'a> BuiltIn<'a> {
    pub async fn connect(place: &'a Place) -> Result<Self, Verdict> {
        let start = place.save(0).await?.acknowledged;
        let (acknowledged, mut changes) = watch::channel(start);
        let saved_at = place.clone();
        let saver = tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                let newest = *changes.borrow_and_update();
                // After a failure, the next inspection of the backlog saves it.
                saved_at.save(newest).await.ok();
                sleep(SAVE_INTERVAL).await;
            }
        });
        let inbox = Mutex::new(Inbox { events: VecDeque::new(), last_given: start });
        Ok(Self {
            place,
            acknowledged,
            inbox,
            outdated: CancellationToken::new(),
            _saver: AbortOnDropHandle::new(saver),
        })
    }

    async fn next_event(&self) -> Event {
        let (mut inbox, mut backoff) = (self.inbox.lock().await, OUTAGE_BACKOFF);
        let after = inbox.last_given;
        self.acknowledged.subscribe().wait_for(|acknowledged| *acknowledged >= after).await.ok();
        loop {
            if let Some(event) = inbox.events.pop_front() {
                inbox.last_given = event.seq;
                return event;
            }
            let operations::Subscription { namespace, topic, .. } = self.place.subscription.clone();
            match self.place.state.ask(&Read { namespace, topic, after }, Bytes::new()).await {
                Ok(events) => inbox.events = events.into(),
                Err(_) => backoff.wait().await,
            }
        }
    }
}

impl Subscription for BuiltIn<'_> {
    type Receipt = i64;

    async fn receive(&self) -> Option<(Message, i64)> {
        let Event { seq, at_ms, headers, body } = self.outdated.run_until_cancelled(self.next_event()).await?;
        let headers = headers.iter().map(|(name, value)| (name.into(), Bytes::copy_from_slice(value))).collect();
        let topic = &self.place.subscription.topic;
        let message = Message {
            id: format!("{topic}:{seq}:{at_ms}"),
            subject: topic.clone(),
            time: Timestamp::from_millisecond(at_ms).ok(),
            record: Record { key: None, headers, body: Some(body.0) },
            recalled: CancellationToken::new(),
            is_last_delivery: false,
        };
        Some((message, seq))
    }

    fn acknowledge(&self, seq: i64) {
        self.acknowledged.send_replace(seq);
    }

    async fn backlog(&self) -> Result<Vec<(i32, u64)>, Verdict> {
        let ours = *self.acknowledged.borrow();
        let Position { acknowledged, head } = self.place.save(ours).await?;
        if acknowledged < ours {
            self.outdated.cancel();
        }
        Ok(vec![(0, (head - acknowledged).unsigned_abs())])
    }

    async fn close(self) {
        let ours = *self.acknowledged.borrow();
        if !self.outdated.is_cancelled() {
            timeout(CLOSE_DEADLINE, self.place.save(ours)).await.ok();
        }
    }
}

impl Publisher for BuiltIn<'_> {
    type Cause = Verdict;

    async fn publish(&self, topic: &str, _id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        let (namespace, body) = (self.place.subscription.namespace.clone(), record.body.clone().unwrap_or_default());
        if body.len() > MAX_BODY {
            return Err(PublishError::TooLarge);
        }
        let publish = Publish { namespace, topic: topic.into(), headers: record.headers.iter().cloned().collect() };
        let refused =
            |error| Verdict::no(Reason::PublishFailed, format!("an event for {topic} has not been accepted: {error}"));
        self.place.state.ask(&publish, body).await.map_err(|error| PublishError::ForNow(refused(error)))
    }
}
