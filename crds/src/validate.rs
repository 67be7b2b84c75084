//! What makes an object wrong on its own. Admission and the controllers run the same checks.

mod access;
mod archive;
mod durable;
mod environment;
mod function;
mod http_trigger;
mod names;
mod pod;
mod triggers;
mod version;

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
pub use names::{NAME_LIMIT, is_host, is_label};

use crate::duration;

/// Something to say about one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Such as `spec.secrets[0].name`.
    pub field: String,
    /// What is wrong, and what to do.
    pub message: String,
}

impl Problem {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self { field: field.into(), message: message.into() }
    }

    /// All of them on one line.
    pub fn join(problems: &[Self]) -> String {
        problems.iter().map(Self::to_string).collect::<Vec<_>>().join(". ")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

impl std::error::Error for Problem {}

pub trait Validate {
    /// What can never become right without an edit. An object with any of these is denied, and never runs.
    fn validate(&self) -> Vec<Problem>;

    /// Fields that are stored, but whose feature is not served.
    fn unsupported(&self) -> Vec<Problem>;
}

/// The problems of one object, so that its author learns of all of them at once.
struct Report<'a> {
    name: &'a str,
    /// Empty in a file that has not been given one yet.
    namespace: &'a str,
    problems: Vec<Problem>,
}

impl<'a> Report<'a> {
    fn on(metadata: &'a ObjectMeta) -> Self {
        let name = metadata.name.as_deref().unwrap_or_default();
        Self { name, namespace: metadata.namespace.as_deref().unwrap_or_default(), problems: Vec::new() }
    }

    fn add(&mut self, field: impl Into<String>, message: impl Into<String>) {
        self.problems.push(Problem::new(field, message));
    }

    /// The empty string passes, and means the default.
    fn one_of(&mut self, field: &str, value: &str, allowed: &[&str]) {
        if !value.is_empty() && !allowed.contains(&value) {
            self.add(field, format!("{value:?} is not known; write {}", allowed.join(" or ")));
        }
    }

    fn not_negative(&mut self, field: &str, value: impl Into<i64>) {
        let value = value.into();
        if value < 0 {
            self.add(field, format!("{value} is negative; write 0 or more"));
        }
    }

    fn within(&mut self, field: &str, value: i32, range: RangeInclusive<i32>) {
        if !range.contains(&value) {
            self.add(
                field,
                format!("{value} is out of range; write a number from {} to {}", range.start(), range.end()),
            );
        }
    }

    fn duration_of_at_least(&mut self, field: &str, text: &str, least: Duration) {
        match duration::parse(text) {
            Ok(duration) if duration < least => {
                self.add(field, format!("{text} is too short; write {least:?} or more"))
            }
            Ok(_) => {}
            Err(error) => self.add(field, error.to_string()),
        }
    }

    fn schedule(&mut self, field: &str, text: &str) {
        if let Err(error) = crate::schedule::Schedule::parse(text) {
            self.add(field, error.to_string());
        }
    }
}

/// One problem for each field that is set, given its name, whether it is set, and what happens instead.
fn unserved<const N: usize>(fields: [(&str, bool, &str); N]) -> Vec<Problem> {
    let set = fields.into_iter().filter(|(_, is_set, _)| *is_set);
    set.map(|(field, _, effect)| Problem::new(field, format!("it is stored but not served: {effect}"))).collect()
}
