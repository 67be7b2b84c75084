//! Amazon SQS: a standard or a FIFO queue.

mod client;
mod content;
mod settings;

use std::collections::HashMap;

use fissile_crds::Verdict;
use fissile_delivery::{Publisher, Record};
use futures::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio_util::sync::CancellationToken;

pub use self::settings::Settings;
use self::{client::Client, content::Content};
use super::{
    broker::{Message, PublishError, Reason},
    leases::{Fetched, Leases, Limits, POLL, Source},
};

/// The most messages in one request.
const BATCH: usize = 10;
const LARGEST_MESSAGE: usize = 1 << 20;
const COUNTS: [&str; 2] = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"];

pub struct Sqs {
    client: Client,
    queue: String,
    visibility_seconds: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Lease {
    message_id: String,
    receipt_handle: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Received {
    #[serde(flatten)]
    lease: Lease,
    #[serde(flatten)]
    content: Content,
    #[serde(default)]
    attributes: HashMap<String, String>,
}

/// The parts of SQS's responses that we read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Response {
    messages: Vec<Received>,
    attributes: HashMap<String, String>,
    failed: Vec<FailedEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct FailedEntry {
    code: String,
    sender_fault: bool,
}

pub async fn subscribe(settings: &Settings) -> Result<Leases<Sqs>, Verdict> {
    let Settings { queue, concurrent, ack_wait, .. } = settings.clone();
    let sqs = Sqs { client: Client::new(settings)?, queue, visibility_seconds: ack_wait.as_secs() };
    // Each message that is fetched and given back counts towards the policy's `maxReceiveCount`.
    let has_redrive = sqs.attributes(&["All"]).await?.get("RedrivePolicy").is_some_and(|policy| !policy.is_empty());
    Ok(Leases::start(sqs, Limits { concurrent, read_ahead: if has_redrive { 0 } else { 2 * BATCH }, ack_wait }))
}

fn is_fifo(queue: &str) -> bool {
    queue.ends_with(".fifo")
}

impl Sqs {
    async fn ask(&self, action: &str, request: Value) -> Result<Response, Verdict> {
        self.client.call(action, &self.queue, request).await.map_err(|error| error.explain(Reason::ConsumerUnusable))
    }

    async fn attributes(&self, names: &[&str]) -> Result<HashMap<String, String>, Verdict> {
        Ok(self.ask("GetQueueAttributes", json!({ "AttributeNames": names })).await?.attributes)
    }

    /// `entry` holds what the entries have in common.
    async fn in_batches(&self, action: &str, leases: &[Lease], entry: Value) -> Result<(), Verdict> {
        let requests = leases.chunks(BATCH).map(|batch| {
            let entries = batch.iter().enumerate().map(|(number, lease)| {
                let mut entry = entry.clone();
                (entry["Id"], entry["ReceiptHandle"]) = (json!(number.to_string()), json!(lease.receipt_handle));
                entry
            });
            self.ask(action, json!({ "Entries": Value::from_iter(entries) }))
        });
        let responses = try_join_all(requests).await?;
        // The sender's fault is a lease that has ended, which no further attempt can change.
        match responses.iter().flat_map(|response| &response.failed).find(|entry| !entry.sender_fault) {
            Some(entry) => {
                Err(Verdict::no(Reason::ConsumerUnusable, format!("SQS has failed at {action}: {:.100}", entry.code)))
            }
            None => Ok(()),
        }
    }

    async fn hide(&self, leases: &[Lease], seconds: u64) -> Result<(), Verdict> {
        self.in_batches("ChangeMessageVisibilityBatch", leases, json!({ "VisibilityTimeout": seconds })).await
    }

    fn read(&self, Received { lease, content, mut attributes }: Received) -> Fetched<Lease> {
        let (queue, group) = (&self.queue, attributes.remove("MessageGroupId"));
        let time =
            attributes.get("SentTimestamp").and_then(|time| Timestamp::from_millisecond(time.parse().ok()?).ok());
        let record = Record { key: group.clone().map(Into::into), ..content.into() };
        let message = Message::new(format!("{queue}:{}", lease.message_id), queue, time, record);
        Fetched { message, lease, group: group.filter(|_| is_fifo(queue)) }
    }
}

impl Source for Sqs {
    type Lease = Lease;

    /// A poll that is given up may still take a message, so it is always waited for.
    async fn fetch(&self, most: usize, _stop: &CancellationToken) -> Result<Vec<Fetched<Lease>>, Verdict> {
        let request = json!({
            "MaxNumberOfMessages": most.min(BATCH),
            "WaitTimeSeconds": POLL.as_secs(),
            "VisibilityTimeout": self.visibility_seconds,
            "AttributeNames": ["All"],
            "MessageAttributeNames": ["All"],
        });
        let messages = self.ask("ReceiveMessage", request).await?.messages;
        if messages.is_empty() {
            // Some emulators answer at once.
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        Ok(messages.into_iter().take(most).map(|message| self.read(message)).collect())
    }

    fn is_redelivery(old: &Lease, new: &Lease) -> bool {
        old.message_id == new.message_id
    }

    async fn renew(&self, leases: &[Lease]) -> Result<(), Verdict> {
        self.hide(leases, self.visibility_seconds).await
    }

    async fn acknowledge(&self, leases: &[Lease]) -> Result<(), Verdict> {
        self.in_batches("DeleteMessageBatch", leases, json!({})).await
    }

    async fn close(&self, leases: &[Lease]) {
        self.hide(leases, 0).await.ok();
    }

    async fn backlog(&self, _leased: u64) -> Result<u64, Verdict> {
        let attributes = self.attributes(&COUNTS).await?;
        Ok(COUNTS.iter().filter_map(|name| attributes.get(*name)?.parse::<u32>().ok()).map(u64::from).sum())
    }
}

impl Publisher for Sqs {
    type Cause = Verdict;

    async fn publish(&self, queue: &str, id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        if record.body.as_ref().is_some_and(|body| body.len() > LARGEST_MESSAGE) {
            return Err(PublishError::TooLarge);
        }
        let mut request = json!(Content::from(record));
        if is_fifo(queue) {
            let id = id.map_or_else(|| uuid::Uuid::new_v4().to_string(), |id| hex::encode(Sha256::digest(id)));
            request["MessageDeduplicationId"] = id.into();
            request["MessageGroupId"] = record.key.as_deref().map_or("fissile".into(), String::from_utf8_lossy).into();
        }
        match self.client.call::<IgnoredAny>("SendMessage", queue, request).await {
            Ok(_) => Ok(()),
            Err(error) if error.is_too_large() => Err(PublishError::TooLarge),
            Err(error) => Err(PublishError::ForNow(error.explain(Reason::PublishFailed))),
        }
    }
}
