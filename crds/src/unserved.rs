//! Parts of a Function that are stored, so that manifests apply unchanged, but that nothing acts on.

use std::collections::BTreeMap;

use crate::FunctionReference;
use crate::encoding::{any_object, api_types};

api_types! {
    pub struct Invocation {
        pub retry: Option<Retry>,
        pub max_age: String,
        pub on_success: Option<Destination>,
        pub on_failure: Option<Destination>,
    }

    pub struct Retry {
        pub max_attempts: Option<i32>,
        pub backoff_base: String,
        pub backoff_cap: String,
        pub jitter: Option<bool>,
    }

    pub struct Destination {
        pub function: Option<FunctionReference>,
        pub topic: Option<Topic>,
    }

    pub struct Topic {
        pub message_queue_type: String,
        pub topic: String,
    }

    pub struct State {
        pub keyspace: String,
        #[serde(rename = "defaultTTL")]
        pub default_ttl: String,
        pub max_value_bytes: Option<i64>,
        pub max_keys: Option<i64>,
        pub backend: String,
        pub sticky: Option<Sticky>,
    }

    pub struct Sticky {
        pub source: String,
        pub name: String,
    }

    pub struct Tool {
        pub description: String,
        #[schemars(schema_with = "any_object")]
        pub input_schema: Option<BTreeMap<String, serde_json::Value>>,
        pub tool_name: String,
        pub alias: String,
    }
}
