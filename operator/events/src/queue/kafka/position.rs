//! A trigger's consumer group, and the time from which that reads if it has no offsets.
//!
//! Both are kept in `status.checkpoint`, so that nothing is skipped however late the first subscription succeeds.

use fissile_crds::MessageQueueTrigger;
use jiff::Timestamp;
use kube::ResourceExt;

use crate::{
    checkpoint::{Checkpoint, is_inherited},
    queue::options::Options,
    trigger::Job,
};

pub struct Position {
    /// A Secret may still name another.
    pub group: String,
    pub start: Timestamp,
}

impl Position {
    pub fn of(trigger: &MessageQueueTrigger, metadata: &Options, job: &Job) -> Self {
        let group = match metadata.get("consumerGroup") {
            Some(given) => given.to_owned(),
            None => default_group(trigger, &job.checkpoint, &job.context.install_id(), job.installed_at),
        };
        let scope = format!("{} {group}", trigger.spec.topic);
        let checkpoint = Checkpoint::resume(trigger, &job.checkpoint, &scope, job.installed_at, Timestamp::now());
        job.deliverer.progress.update(|report| report.checkpoint = Some(checkpoint.to_string()));
        Self { group, start: checkpoint.time }
    }
}

/// Named after the trigger, so that one which is deleted and applied again goes on from where it was.
/// A trigger that already reads under its UID, as Fission's do, stays in that group.
fn default_group(trigger: &MessageQueueTrigger, checkpoint: &str, install_id: &str, installed_at: Timestamp) -> String {
    let uid = trigger.uid().unwrap_or_default();
    let suffix = format!(".{}.{}", trigger.namespace().unwrap_or_default(), trigger.name_any());
    match Checkpoint::parse(checkpoint).and_then(|saved| saved.scope.split_once(' ')) {
        Some((_, group)) if group == uid || (group.starts_with("fissile.") && group.ends_with(&suffix)) => {
            group.to_owned()
        }
        None if is_inherited(trigger, installed_at) => uid,
        _ => format!("fissile.{install_id}{suffix}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{at, trigger};

    #[test]
    fn a_new_trigger_is_named_for_its_install_and_an_existing_one_keeps_its_group() {
        let queue: MessageQueueTrigger = trigger(serde_json::json!({}));
        let named = |install: &str| format!("fissile.{install}.{}.trigger", queue.namespace().unwrap());
        let group =
            |saved: &str, installed| default_group(&queue, &format!("{} orders {saved}", at(0)), "here", at(installed));
        assert_eq!(default_group(&queue, "", "here", at(0)), named("here"));
        assert_eq!(default_group(&queue, "", "here", at(9000)), "uid");
        assert_eq!(
            [group("uid", 0), group(&named("restored"), 0), group("own", 0)],
            ["uid".into(), named("restored"), named("here")]
        );
    }
}
