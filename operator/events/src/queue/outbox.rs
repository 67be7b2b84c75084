//! Sends on to the install's Kafka brokers what asynchronous calls and users have left for them in the `state` service.

use fissile_context::Context;
use fissile_crds::Verdict;
use fissile_delivery::{OUTAGE_BACKOFF, Publisher, Record};
use fissile_wire::state::{
    Envelope, Headers, InvocationId, KAFKA_OUTBOX, OUTBOX_NAMESPACE, OUTBOX_TOPIC,
    operations::{self, KeepDeadLetter},
};
use futures::FutureExt;

use super::{
    broker::{PublishError, Reason, Subscription},
    built_in::{BuiltIn, Place},
    kafka::Producer,
};
use crate::{
    dead_letters::{DeadLetters, Letter},
    traces::{self, Topic},
};

/// These take several minutes. All namespaces wait behind one event, so it cannot be tried for ever.
const MOST_ATTEMPTS: u32 = 30;
const INSPECTION_INTERVAL: std::time::Duration = std::time::Duration::from_secs(5);

/// Runs for the life of the process, and works while this replica leads.
pub async fn run(context: &Context, brokers: &str, dead_letters: &DeadLetters) {
    let Some(state) = context.state.clone() else { return };
    let (namespace, topic) = (KAFKA_OUTBOX.0.into(), KAFKA_OUTBOX.1.into());
    let subscription = operations::Subscription { namespace, topic, subscriber: "operator".into() };
    let (place, mut leading) = (Place { state, subscription, since: Default::default() }, context.leading.clone());
    let mut backoff = crate::FAULT_BACKOFF;
    while leading.wait_for(|leads| *leads).await.is_ok() {
        if let Ok(outbox) = BuiltIn::connect(&place).await {
            tokio::select! {
                () = forward(&outbox, brokers, dead_letters) => {}
                () = notice_restores(&outbox) => {}
                () = leading.wait_for(|leads| !leads).map(drop) => {}
            }
            outbox.close().await;
        }
        backoff.wait().await;
    }
}

/// Asking for the backlog ends the subscription if the database has gone back in time.
async fn notice_restores(outbox: &BuiltIn<'_>) {
    loop {
        tokio::time::sleep(INSPECTION_INTERVAL).await;
        outbox.backlog().await.ok();
    }
}

async fn forward(outbox: &BuiltIn<'_>, brokers: &str, dead_letters: &DeadLetters) {
    // A producer has threads and connections, so there is none until it is needed.
    let (mut producer, mut last_refused) = (None, None::<String>);
    while let Some((message, receipt)) = outbox.receive().await {
        let (address, headers): (Vec<_>, _) =
            message.record.headers.into_iter().partition(|(name, _)| name.starts_with("x-fissile-"));
        let (address, mut record) = (Headers::from_iter(address), Record { headers, ..message.record });
        let [namespace, topic] = [OUTBOX_NAMESPACE, OUTBOX_TOPIC].map(|name| address.text(name).unwrap_or_default());
        let most_attempts = if last_refused.take_if(|refused| refused == topic).is_some() { 1 } else { MOST_ATTEMPTS };
        let producer = producer.get_or_insert_with(|| Producer::new(brokers));
        let span = traces::begin_forwarding(&mut record);
        let sent = send(producer, topic, &record, most_attempts).await;
        traces::end_sending(span, Topic { system: "kafka", name: topic }, sent.is_ok());
        if let Err((cause, attempts)) = sent {
            last_refused = Some(topic.to_owned());
            let envelope = Envelope {
                namespace: namespace.into(),
                headers: record.headers.into_iter().collect(),
                ..Envelope::default()
            };
            let (id, topic, source, reason) =
                (InvocationId::generate(), Some(topic.into()), "kafka".into(), "retries exhausted".into());
            let head = KeepDeadLetter { id, envelope, topic, source, reason, cause, attempts };
            dead_letters.keep_in_the_end(&Letter { head, body: record.body.unwrap_or_default() }).await;
        }
        outbox.acknowledge(receipt);
    }
}

/// An error has the cause, and the number of attempts.
async fn send(
    producer: &Result<Producer, Verdict>,
    topic: &str,
    record: &Record,
    most_attempts: u32,
) -> Result<(), (String, u32)> {
    let producer = producer.as_ref().map_err(|unusable| (unusable.message.clone(), 0))?;
    let (mut backoff, mut attempts) = (OUTAGE_BACKOFF, 0);
    loop {
        attempts += 1;
        match producer.publish(topic, None, record).await {
            Ok(()) => return Ok(()),
            Err(PublishError::TooLarge) => return Err(("it is too large for the topic".into(), attempts)),
            Err(PublishError::ForNow(why))
                if Reason::of(&why).is_some_and(Reason::may_pass_soon) && attempts < most_attempts =>
            {
                backoff.wait().await
            }
            Err(PublishError::ForNow(why)) => return Err((why.message, attempts)),
        }
    }
}
