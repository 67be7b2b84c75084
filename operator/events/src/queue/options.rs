//! A trigger's settings for its broker.

use std::{collections::HashMap, time::Duration};

use fissile_crds::{Verdict, duration, normal_option_name};

const DEFAULT_ACK_WAIT: Duration = Duration::from_secs(30);
const SHORTEST_ACK_WAIT: Duration = Duration::from_secs(1);
const MOST_CONCURRENT: usize = 256;

/// Fission hands these to its connectors as environment variables, so `bootstrapServers` and
/// `BOOTSTRAP_SERVERS` are one key. Values may be secret: no message quotes one.
#[derive(Default)]
pub struct Options(HashMap<String, String>);

impl Options {
    #[cfg(test)]
    pub fn of(values: &[(&str, &str)]) -> Self {
        Self(values.iter().map(|(key, value)| (normal_option_name(key), (*value).to_owned())).collect())
    }

    pub fn extend(&mut self, values: impl IntoIterator<Item = (String, String)>) {
        self.0.extend(values.into_iter().map(|(key, value)| (normal_option_name(&key), value)));
    }

    /// KEDA's `<key>FromEnv` names another setting that holds the value. It never names a variable of the operator.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.given(key).or_else(|| self.given(self.given(&format!("{key}FromEnv"))?))
    }

    /// Without the line break that a Secret made from a file ends in. An empty value is unset.
    fn given(&self, key: &str) -> Option<&str> {
        self.0.get(&normal_option_name(key)).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn require(&self, key: &str, what: &str) -> Result<&str, Verdict> {
        self.get(key).ok_or_else(|| invalid(key, format!("it is missing; set it to {what}")))
    }

    /// Two values that are given together or not at all.
    pub fn pair(&self, first: &str, second: &str) -> Result<Option<(&str, &str)>, Verdict> {
        match (self.get(first), self.get(second)) {
            (Some(_), None) => Err(invalid(second, format!("it is missing, and {first} needs it"))),
            (None, Some(_)) => Err(invalid(first, format!("it is missing, and {second} needs it"))),
            (first, second) => Ok(first.zip(second)),
        }
    }

    /// What the value stands for among `choices`, in any letter case.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>, Verdict> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value));
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            invalid(key, format!("write one of {}", names.join(", ")))
        })
    }

    /// How many calls may run at once.
    pub fn concurrent(&self, default: usize) -> Result<usize, Verdict> {
        let count = self.get("concurrent").map_or(Ok(default), str::parse).ok();
        count
            .filter(|count| (1..=MOST_CONCURRENT).contains(count))
            .ok_or_else(|| invalid("concurrent", format!("write a number from 1 to {MOST_CONCURRENT}")))
    }

    /// How long the broker waits for a sign of life before it gives a message to somebody else.
    pub fn ack_wait(&self) -> Result<Duration, Verdict> {
        let wait = self.get("ackwait").map_or(Ok(DEFAULT_ACK_WAIT), duration::parse).ok();
        wait.filter(|wait| *wait >= SHORTEST_ACK_WAIT)
            .ok_or_else(|| invalid("ackwait", "write a duration of at least 1s, such as 30s or 2m"))
    }

    /// Whoever gives a certificate expects it to be used, and no password to travel in the clear.
    pub fn requires_tls(&self) -> Result<bool, Verdict> {
        Ok(self.switch("tls")? || ["ca", "cert", "key"].iter().any(|key| self.get(key).is_some()))
    }

    pub fn switch(&self, key: &str) -> Result<bool, Verdict> {
        let choices = [("enable", true), ("true", true), ("disable", false), ("disabled", false), ("false", false)];
        Ok(self.choice(key, &choices)?.unwrap_or(false))
    }
}

pub fn invalid(key: &str, cause: impl std::fmt::Display) -> Verdict {
    Verdict::no("InvalidSettings", format!("{key} (in spec.metadata or the Secret): {cause}"))
}
