//! How the resources are read from and written to JSON.

use k8s_openapi::api::core::v1::{Container, PodSpec};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::Value;

use crate::{EnvironmentSpec, FunctionSpec};

/// Declares structs that behave as Fission's Go types do: every key may be left out, and an empty string, a zero,
/// `false` and an empty list all mean "unset" and are not written. A field where zero differs from unset is an `Option`.
macro_rules! api_types {
    ($(
        $(#[$($meta:tt)*])*
        pub struct $name:ident { $($(#[$($field_meta:tt)*])* pub $field:ident: $type:ty,)* }
    )*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
        $(#[$($meta)*])*
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {$(
            $(#[$($field_meta)*])*
            #[serde(skip_serializing_if = "crate::encoding::is_unset")]
            pub $field: $type,
        )*}
    )*};
}
pub(crate) use api_types;

pub(crate) fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Go writes an empty list or map as `null`.
pub(crate) fn nullable<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// A large Kubernetes type that travels through [`Value`], so that its serde code is compiled once, here,
/// and not again for every format in every crate.
pub(crate) trait Embedded: Sized {
    fn from_json(json: Value) -> serde_json::Result<Self>;
    fn to_json(&self) -> serde_json::Result<Value>;
}

macro_rules! embedded {
    ($($type:ty),*) => {$(
        impl Embedded for $type {
            fn from_json(json: Value) -> serde_json::Result<Self> {
                serde_json::from_value(json)
            }

            fn to_json(&self) -> serde_json::Result<Value> {
                serde_json::to_value(self)
            }
        }
    )*};
}
embedded!(Option<Box<PodSpec>>, Option<Box<Container>>, Box<FunctionSpec>, Box<EnvironmentSpec>);

pub(crate) fn read<'de, D: Deserializer<'de>, T: Embedded>(from: D) -> Result<T, D::Error> {
    T::from_json(Value::deserialize(from)?).map_err(de::Error::custom)
}

/// For a field with the schema [`any_object`], from which the API server removes no `null`.
pub(crate) fn read_unpruned<'de, D: Deserializer<'de>, T: Embedded>(from: D) -> Result<T, D::Error> {
    let mut json = Value::deserialize(from)?;
    remove_nulls(&mut json);
    T::from_json(json).map_err(de::Error::custom)
}

fn remove_nulls(json: &mut Value) {
    match json {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}

pub(crate) fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub(crate) fn write<S: Serializer, T: Embedded>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    value.to_json().map_err(ser::Error::custom)?.serialize(to)
}

/// `None` for the empty string.
pub(crate) fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// `value`, or `default` when it is zero or negative.
pub(crate) fn positive_or(value: i32, default: u32) -> u32 {
    u32::try_from(value).ok().filter(|value| *value > 0).unwrap_or(default)
}
