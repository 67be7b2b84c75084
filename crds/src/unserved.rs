//! Parts of a Function that are stored, so that manifests apply unchanged, but that nothing acts on.

use std::collections::BTreeMap;

use crate::encoding::{any_object, api_types};

api_types! {
    pub struct Tool {
        pub description: String,
        #[schemars(schema_with = "any_object")]
        pub input_schema: Option<BTreeMap<String, serde_json::Value>>,
        pub tool_name: String,
        pub alias: String,
    }
}
