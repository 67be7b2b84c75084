//! `Function.spec.state`: keys and values that outlive a function's pods.

use std::time::Duration;

use crate::encoding::{api_types, given};
use crate::{Function, duration};

/// On a Function: its keyspace is kept when the Function is deleted.
pub const RETAIN_STATE: &str = "fission.io/state-retain";

api_types! {
    pub struct KeyedState {
        /// Functions of a namespace that name one keyspace share it. Default: the Function's name.
        pub keyspace: String,
        /// How long a key lives unless its writer says, such as 24h. Default: for ever.
        #[serde(rename = "defaultTTL")]
        pub default_ttl: String,
        /// Default 262144; at most 6 MiB.
        pub max_value_bytes: Option<i64>,
        /// Default 10000.
        pub max_keys: Option<i64>,
        /// Not read.
        pub backend: String,
        /// Stored, but not served.
        pub sticky: Option<Sticky>,
    }

    pub struct Sticky {
        pub source: String,
        pub name: String,
    }
}

impl KeyedState {
    pub fn default_ttl(&self) -> Option<Duration> {
        duration::parse(&self.default_ttl).ok().filter(|ttl| !ttl.is_zero())
    }

    pub fn max_value_bytes(&self) -> i64 {
        self.max_value_bytes.filter(|limit| *limit > 0).unwrap_or(256 << 10)
    }

    pub fn max_keys(&self) -> i64 {
        self.max_keys.filter(|limit| *limit > 0).unwrap_or(10_000)
    }
}

impl Function {
    /// `None` unless it has `spec.state`.
    pub fn keyspace(&self) -> Option<&str> {
        given(&self.spec.state.as_ref()?.keyspace).or(self.metadata.name.as_deref())
    }
}
