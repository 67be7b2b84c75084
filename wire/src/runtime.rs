//! What an agent sends to a runtime, in the spelling that Fission's environment images expect.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Uid;

pub const LOAD_PATH_V1: &str = "/specialize";
pub const LOAD_PATH_V2: &str = "/v2/specialize";

pub const CODE_DIRECTORY: &str = "/userfunc";
pub const SECRETS_DIRECTORY: &str = "/secrets";
pub const CONFIG_MAPS_DIRECTORY: &str = "/configs";

/// The body of a version 2 load request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FunctionLoadRequest {
    pub filepath: String,
    pub function_name: String,
    pub url: String,
    #[serde(rename = "FunctionMetadata")]
    pub function_metadata: FunctionMetadata,
    pub env_version: u8,
}

/// The part of a Function's `metadata` that a runtime is told.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct FunctionMetadata {
    pub name: String,
    pub namespace: String,
    pub uid: Uid,
    pub resource_version: String,
    pub generation: i64,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}
