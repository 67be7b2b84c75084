//! Reads the values of flags that several commands have, and puts them into objects.

use anyhow::Result;
use clap::builder::RangedI64ValueParser;
use fissile_crds::duration::{self, InvalidDuration};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::EnvVar;

pub type Pair = (String, String);

pub fn pair(text: &str) -> Result<Pair, &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

pub fn method(text: &str) -> Result<String, &'static str> {
    let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];
    let method = Some(text.to_ascii_uppercase()).filter(|method| known.contains(&method.as_str()));
    method.ok_or("expected one HTTP method, such as GET; repeat the flag for more")
}

pub fn with_leading_slash(path: &str) -> String {
    if path.is_empty() || path.starts_with('/') { path.to_owned() } else { format!("/{path}") }
}

pub fn name_or_uuid(name: &Option<String>) -> String {
    name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| uuid::Uuid::new_v4().to_string())
}

pub fn variable((name, value): &Pair) -> EnvVar {
    EnvVar { name: name.clone(), value: Some(value.clone()), value_from: None }
}

/// A flag that holds a count or a number of seconds, as the objects do.
pub fn count() -> RangedI64ValueParser<i32> {
    clap::value_parser!(i32).range(0..)
}

/// A duration that is passed on as it was written. An empty one means the default.
pub fn duration_text(text: &str) -> Result<String, InvalidDuration> {
    if !text.is_empty() {
        duration::parse(text)?;
    }
    Ok(text.to_owned())
}

/// A time, or how long ago it was.
pub fn moment(text: &str) -> Result<Timestamp, &'static str> {
    let ago = fissile_crds::duration::parse(text).ok();
    let then = ago.map(|ago| Timestamp::now().checked_sub(ago).unwrap_or_default());
    let then = then.or_else(|| text.parse().ok()).map(|then| then.max(Timestamp::UNIX_EPOCH));
    then.ok_or("write a duration in h, m or s, such as 24h, or a time with its zone, such as 2027-01-15T08:00:00Z")
}

/// Sets a field, unless the flag was not given.
pub fn set<F, T: Clone + Into<F>>(field: &mut F, flag: &Option<T>) {
    if let Some(value) = flag {
        *field = value.clone().into();
    }
}

/// Replaces a list, unless the flag was not given.
pub fn set_list<T>(field: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    let items: Vec<_> = items.into_iter().collect();
    if !items.is_empty() {
        *field = items;
    }
}
