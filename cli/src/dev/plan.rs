//! What one function should be running. When this changes, the function is loaded again.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use fissile_wire::runtime::FunctionMetadata;
use kube::ResourceExt;

use super::files::Listing;
use super::project::LocalFunction;
use super::values::{Data, Values};
use crate::runtime::Runtime;

#[derive(Clone, PartialEq)]
pub struct Plan {
    pub metadata: FunctionMetadata,
    pub runtime: Option<Runtime>,
    pub code: Listing,
    pub is_source: bool,
    pub entry_point: String,
    pub values: Values,
    pub deadline: Duration,
}

/// Stands in for a UID, so that a function stays the same one from edit to edit.
pub fn uid(object: &impl ResourceExt) -> String {
    format!("{}.{}", object.namespace().unwrap_or_default(), object.name_any())
}

impl Plan {
    pub fn now(function: &LocalFunction, data: &Data<'_>) -> Result<Self> {
        let object = &function.object;
        Ok(Self {
            metadata: FunctionMetadata {
                name: object.name_any(),
                namespace: object.namespace().unwrap_or_default(),
                uid: uid(object).into(),
                labels: object.labels().clone(),
                ..FunctionMetadata::default()
            },
            runtime: function.runtime,
            code: function.code.as_ref().map_err(|why| anyhow!("{why}"))?.list()?,
            is_source: function.is_source,
            entry_point: object.entry_point().to_owned(),
            values: data.values_of(object, function.environment.as_ref())?,
            deadline: object.specialization_timeout(),
        })
    }

    /// The user's own name for code that is one file.
    pub fn file(&self) -> Option<&Path> {
        if let Listing::File(stamp) = &self.code { Some(&stamp.path) } else { None }
    }
}
