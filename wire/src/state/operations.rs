//! What the router and the operator ask of the `state` service.
//!
//! An operation is a POST to its path, of one line of JSON followed by any payload. The reply is JSON.
//! Each may be sent again after a failure. Only [`Publish`], and the counts in [`KeepCalls`], can then take effect twice.

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    Envelope, Headers, InvocationId,
    history::{FunctionCalls, LogChunk},
};
use crate::Blob;

/// How long a [`Read`] waits for an event.
pub const READ_WAIT: std::time::Duration = std::time::Duration::from_secs(20);

/// The largest sum of [`FunctionCalls::size`] in one [`KeepCalls`]. Stored calls wait while it is written.
pub const MOST_KEPT_AT_ONCE: usize = 256;

pub trait Operation: Serialize + DeserializeOwned {
    const PATH: &str;
    type Reply: Serialize + DeserializeOwned;
}

macro_rules! operations {
    ($($operation:ty => $path:literal, $reply:ty;)*) => {$(
        impl Operation for $operation {
            const PATH: &str = concat!("/platform/v1/", $path);
            type Reply = $reply;
        }
    )*};
}

operations! {
    Accept => "accept", InvocationId;
    KeepDeadLetter => "keep-dead-letter", ();
    Publish => "publish", ();
    Subscribe => "subscribe", Position;
    Read => "read", Vec<Event>;
    TakeStock => "take-stock", Stock;
    Declare => "declare", ();
    KeepCalls => "keep-calls", ();
    KeepLog => "keep-log", ();
}

/// Stores a call, whose body is the payload. The reply is another id if that call has the same `dedup_key`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Accept {
    pub id: InvocationId,
    pub envelope: Envelope,
    pub delay_ms: u64,
    pub dedup_key: Option<String>,
}

/// Stores an event that was given up, whose body is the payload. It is refused with 429 while the namespace's share is full.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeepDeadLetter {
    pub id: InvocationId,
    pub envelope: Envelope,
    /// The Kafka topic that it was meant for, in place of a function.
    pub topic: Option<String>,
    /// The trigger, as `Kind/name`.
    pub source: String,
    pub reason: String,
    pub cause: String,
    pub attempts: u32,
}

/// Appends the payload to a topic, as a trigger's answer or failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Publish {
    pub namespace: String,
    pub topic: String,
    pub headers: Headers,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Subscription {
    pub namespace: String,
    pub topic: String,
    /// The trigger's name.
    pub subscriber: String,
}

/// Makes a subscription unless it exists, and moves it forward.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Subscribe {
    pub subscription: Subscription,
    /// A new subscription gets the events since this time, in Unix milliseconds.
    pub since_ms: i64,
    /// The last event that has been dealt with.
    pub acknowledged: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub acknowledged: i64,
    /// The topic's last event.
    pub head: i64,
}

/// The next few events. It waits up to [`READ_WAIT`] for the first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Read {
    pub namespace: String,
    pub topic: String,
    pub after: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// From 1, in each topic.
    pub seq: i64,
    pub at_ms: i64,
    pub headers: Headers,
    pub body: Blob,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeepCalls(pub Vec<FunctionCalls>);

/// Appends to a container's stored log. Lines that are there already are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeepLog {
    pub namespace: String,
    /// See [`log_owner`](super::history::log_owner).
    pub owner: String,
    /// The time of the last line that the sender read before these.
    pub continues: Option<i64>,
    pub chunk: LogChunk,
}

/// Asks what the database holds on behalf of Kubernetes objects, so that the operator can [`Declare`] the difference.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TakeStock;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stock {
    /// Those that are open.
    pub keyspaces: Vec<Keyspace>,
    pub subscriptions: Vec<Subscription>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keyspace {
    pub namespace: String,
    pub name: String,
    pub max_keys: i64,
    pub max_value_bytes: i64,
    pub default_ttl_ms: Option<i64>,
    /// It is never erased for being unused.
    pub retained: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Declare {
    OpenKeyspace(Keyspace),
    /// Refuses its requests from now on, and erases it after a week unless it is retained or opened again.
    CloseKeyspace {
        namespace: String,
        name: String,
    },
    EraseKeyspace {
        namespace: String,
        name: String,
    },
    Unsubscribe(Subscription),
    /// Erases all that the namespace has.
    EraseNamespace(String),
}
