//! What a kind of broker provides: a [`Subscription`], and a [`Publisher`](fissile_delivery::Publisher).

use fissile_crds::Verdict;
use fissile_delivery::Record;
use jiff::Timestamp;
use strum::{EnumString, IntoStaticStr};
use tokio_util::sync::CancellationToken;

/// A subscription to one topic. It reconnects by itself. Dropping it lets go of all that is unacknowledged.
pub trait Subscription: Send + Sync {
    /// Stands for a message that this subscription holds.
    type Receipt: Send + Sync;

    /// The next message that may run beside those not yet acknowledged, so the broker decides on
    /// order and concurrency. `None` asks for a new subscription. Safe to cancel.
    fn receive(&self) -> impl Future<Output = Option<(Message, Self::Receipt)>> + Send;

    fn acknowledge(&self, receipt: Self::Receipt);

    /// Lets later messages pass one that stays unacknowledged, if the broker's order allows that.
    fn set_aside(&self, _receipt: &mut Self::Receipt) {}

    /// Stops fetching, and gives the messages that were fetched and would not come again.
    fn leftovers(&self) -> impl Future<Output = Vec<(Message, Self::Receipt)>> + Send {
        async { Vec::new() }
    }

    /// The unacknowledged messages of each partition, or what keeps them from being read.
    fn backlog(&self) -> impl Future<Output = Result<Vec<(i32, u64)>, Verdict>> + Send;

    /// Resolves once the broker has heard of every acknowledgement, or cannot be told.
    fn close(self) -> impl Future<Output = ()> + Send;
}

pub struct Message {
    /// Its position at the broker.
    pub id: String,
    /// The topic, or the exact subject where the trigger has a wildcard.
    pub subject: String,
    pub time: Option<Timestamp>,
    pub record: Record,
    /// Cancelled when no further attempt may start, as when the message has passed to another consumer.
    pub recalled: CancellationToken,
    /// The broker will not send it again, acknowledged or not.
    pub is_last_delivery: bool,
}

impl Message {
    /// One that the broker sends again for as long as it is not acknowledged.
    pub fn new(id: String, subject: &str, time: Option<Timestamp>, record: Record) -> Self {
        let recalled = CancellationToken::new();
        Self { id, subject: subject.to_owned(), time, record, recalled, is_last_delivery: false }
    }
}

/// A trigger shows the cause in its status.
pub type PublishError = fissile_delivery::PublishError<Verdict>;

/// What keeps a queue trigger from working. The name of a variant is the `reason` in its status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr)]
pub enum Reason {
    AuthenticationFailed,
    BrokerUnreachable,
    ConsumerUnusable,
    MessageHeld,
    MessageTooLarge,
    PublishFailed,
    TopicNotFound,
}

impl Reason {
    pub fn of(verdict: &Verdict) -> Option<Self> {
        verdict.reason.parse().ok()
    }

    /// Whether publishing the same message again may succeed within moments.
    pub fn may_pass_soon(self) -> bool {
        self == Self::PublishFailed
    }
}
