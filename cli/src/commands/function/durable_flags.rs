//! The flags that become a Function's `spec.invocation` and `spec.state`.

use anyhow::{Result, ensure};
use clap::Args;
use fissile_crds::{Destination, FunctionReference, FunctionSpec, Invocation, Topic};

use crate::flag_values::{duration_text, set};

#[derive(Args)]
#[command(next_help_heading = "Asynchronous calls")]
pub struct Asynchronous {
    /// How often a call is tried, the first time included [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(1..=Invocation::MOST_ATTEMPTS.into()))]
    async_retry_max_attempts: Option<i32>,
    /// No attempt starts once a call has been due for this long [default: 6h]
    #[arg(long, value_name = "DURATION", value_parser = duration_text)]
    async_max_age: Option<String>,
    /// The function that is told of each call that succeeds; an empty value tells nobody
    #[arg(long, value_name = "FUNCTION")]
    async_on_success: Option<String>,
    /// The function that is told of each call that is given up; an empty value tells nobody
    #[arg(long, value_name = "FUNCTION")]
    async_on_failure: Option<String>,
    /// A built-in topic, in place of --async-on-success
    #[arg(long, value_name = "TOPIC")]
    async_on_success_topic: Option<String>,
    /// A built-in topic, in place of --async-on-failure
    #[arg(long, value_name = "TOPIC")]
    async_on_failure_topic: Option<String>,
}

impl Asynchronous {
    pub fn apply(&self, spec: &mut FunctionSpec) -> Result<()> {
        let before = spec.invocation.clone().unwrap_or_default();
        let mut after = before.clone();
        if self.async_retry_max_attempts.is_some() {
            after.retry.get_or_insert_default().max_attempts = self.async_retry_max_attempts;
        }
        set(&mut after.max_age, &self.async_max_age);
        direct(&mut after.on_success, "--async-on-success", &self.async_on_success, &self.async_on_success_topic)?;
        direct(&mut after.on_failure, "--async-on-failure", &self.async_on_failure, &self.async_on_failure_topic)?;
        if after != before {
            spec.invocation = Some(after).filter(|it| **it != Invocation::default());
        }
        Ok(())
    }
}

/// Naming the same function again keeps its alias or version, as on a trigger.
fn direct(
    field: &mut Option<Destination>,
    flag: &str,
    function: &Option<String>,
    topic: &Option<String>,
) -> Result<()> {
    if function.is_none() && topic.is_none() {
        return Ok(());
    }
    let [function, topic] = [function, topic].map(|name| name.clone().filter(|name| !name.is_empty()));
    ensure!(function.is_none() || topic.is_none(), "give {flag} or {flag}-topic, not both");
    let earlier = field.take().and_then(|destination| destination.function);
    let function = function.map(|name| earlier.filter(|it| it.name == name).unwrap_or(FunctionReference::named(name)));
    let topic = topic.map(|topic| Topic { message_queue_type: "statestore".into(), topic });
    *field = Some(Destination { function, topic }).filter(|it| *it != Destination::default());
    Ok(())
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Keyed state")]
pub struct Keyed {
    /// Give the function a keyspace; each flag below does so too
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    state: Option<bool>,
    /// The keyspace, which functions of a namespace can share [default: the function's name]
    #[arg(long, value_name = "NAME")]
    state_keyspace: Option<String>,
    /// The most keys [default: 10000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    state_max_keys: Option<i64>,
    /// The largest value [default: 262144]
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(i64).range(0..))]
    state_max_value_bytes: Option<i64>,
    /// How long a key lives unless its writer says [default: for ever]
    #[arg(long, value_name = "DURATION", value_parser = duration_text)]
    state_ttl: Option<String>,
    /// Stored, but not served: any pod may get a call
    #[arg(long, value_name = "SOURCE", value_parser = ["header", "queryparam"])]
    state_sticky_source: Option<String>,
    /// Stored, but not served; an empty value removes it and the source
    #[arg(long, value_name = "NAME")]
    state_sticky_name: Option<String>,
}

impl Keyed {
    pub fn apply(&self, spec: &mut FunctionSpec) {
        if self.state == Some(false) {
            spec.state = None;
        } else if *self != Self::default() {
            let state = spec.state.get_or_insert_default();
            set(&mut state.keyspace, &self.state_keyspace);
            set(&mut state.max_keys, &self.state_max_keys);
            set(&mut state.max_value_bytes, &self.state_max_value_bytes);
            set(&mut state.default_ttl, &self.state_ttl);
            if self.state_sticky_name.as_deref() == Some("") {
                state.sticky = None;
            } else if self.state_sticky_source.is_some() || self.state_sticky_name.is_some() {
                let sticky = state.sticky.get_or_insert_default();
                set(&mut sticky.source, &self.state_sticky_source);
                set(&mut sticky.name, &self.state_sticky_name);
            }
        }
    }
}
