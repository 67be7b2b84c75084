//! What routers say to each other, so that a rate limit holds over all of them.
//!
//! The buckets of each limit are kept by one router. The others take their tokens from it.

use std::num::{NonZeroU32, NonZeroU64};

use serde::{Deserialize, Serialize};

/// The first message, from the router that accepts the connection.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Hello {
    /// Random, and new at each start.
    pub router: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Limit {
    /// A hash of what is limited.
    pub id: u64,
    /// The time in which a bucket gains one token.
    pub period_nanos: NonZeroU64,
    pub burst: NonZeroU32,
}

/// Asks for `tokens`, or for one if the bucket holds fewer. Each is answered by a [`Grant`], in order.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Take {
    pub limit: Limit,
    /// A hash of the caller whose bucket is meant.
    pub bucket: u64,
    pub tokens: NonZeroU32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Grant {
    Tokens(NonZeroU32),
    EmptyForMicros(u64),
}
