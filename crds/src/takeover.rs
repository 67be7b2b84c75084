//! What `fissile takeover` tells the operator while Fissile runs beside Fission.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{Kind, TimeTrigger};

/// An annotation on the install's namespace: the kinds that Fission has handed over, separated by commas.
///
/// Only one of the two may build a Package, run a trigger or step a canary. Both run Functions and Environments,
/// whose status the operator writes only once they are listed.
pub const HANDED_OVER: &str = "fission.io/handed-over";

/// The kinds in [`HANDED_OVER`], given a namespace's annotations.
pub fn handed_over(annotations: &BTreeMap<String, String>) -> impl Iterator<Item = Kind> {
    annotations.get(HANDED_OVER).into_iter().flat_map(|list| list.split(',')).filter_map(Kind::from_name)
}

/// The `status.checkpoint` with which a timer delivers every tick later than `after`.
pub fn timer_checkpoint(trigger: &TimeTrigger, after: Timestamp) -> String {
    format!("{after} {}", trigger.spec.cron)
}

/// The `status.checkpoint` with which a Kafka trigger stays in `group`, and reads from `since` where that has no offset.
pub fn kafka_checkpoint(topic: &str, group: &str, since: Timestamp) -> String {
    format!("{since} {topic} {group}")
}
