//! Finds a registry's logins in pull secrets, as the kubelet does.

use std::{collections::BTreeMap, fs, path::Path};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use fissile_wire::job::Pull;
use serde::Deserialize;

pub struct Login {
    pub username: String,
    pub password: String,
}

#[derive(Default)]
pub struct Credentials {
    /// In the order in which to try them.
    pub logins: Vec<Login>,
    /// What became of each Secret, for the message of a refusal.
    notes: Vec<String>,
}

#[derive(Deserialize)]
struct Config {
    auths: BTreeMap<String, Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    username: String,
    password: String,
    auth: String,
}

impl Credentials {
    /// `folder` holds each Secret of the task under its number.
    pub fn read(folder: &Path, task: &Pull) -> Self {
        let mut credentials = Self::default();
        for (number, name) in task.pull_secrets.iter().enumerate() {
            let note = match entries(&folder.join(number.to_string())) {
                Ok(entries) => {
                    // In reverse, a longer path comes before its prefix, and a name before a wildcard.
                    let matching = entries.into_iter().rev().filter(|(key, _)| covers(key, task));
                    let known = credentials.logins.len();
                    credentials.logins.extend(matching.filter_map(|(_, entry)| entry.login()));
                    if credentials.logins.len() > known { "was not accepted" } else { "has no login for this registry" }
                }
                Err(note) => note,
            };
            credentials.notes.push(format!("Secret {name} {note}"));
        }
        credentials
    }

    pub fn explain_refusal(&self) -> String {
        match self.notes.is_empty() {
            true => "check the image's name, or name a pull secret in oci.imagePullSecrets".to_owned(),
            false => self.notes.join("; "),
        }
    }
}

/// The parser's own message is not passed on, since it may quote a password.
fn entries(secret: &Path) -> Result<BTreeMap<String, Entry>, &'static str> {
    let parsed = match (fs::read(secret.join(".dockerconfigjson")), fs::read(secret.join(".dockercfg"))) {
        (Ok(json), _) => serde_json::from_slice::<Config>(&json).map(|config| config.auths),
        (_, Ok(json)) => serde_json::from_slice(&json),
        _ => return Err("does not exist, or has no key .dockerconfigjson"),
    };
    parsed.map_err(|_| "is not a Docker configuration")
}

impl Entry {
    fn login(self) -> Option<Login> {
        if self.auth.is_empty() {
            return (!self.password.is_empty()).then_some(Login { username: self.username, password: self.password });
        }
        let pair = String::from_utf8(STANDARD_NO_PAD.decode(self.auth.trim().trim_end_matches('=')).ok()?).ok()?;
        let (username, password) = pair.split_once(':')?;
        Some(Login { username: username.to_owned(), password: password.to_owned() })
    }
}

/// A key is a host, perhaps with a scheme, a `*` for one label, and the start of a repository.
fn covers(key: &str, task: &Pull) -> bool {
    let key = key.split_once("://").map_or(key, |(_, rest)| rest).to_ascii_lowercase();
    let (host, path) = key.split_once('/').unwrap_or((&key, ""));
    let labels = |host| match host {
        "index.docker.io" | "registry-1.docker.io" => "docker.io".split('.'),
        other => other.split('.'),
    };
    let (pattern, registry) = (labels(host), labels(&task.registry));
    let is_host = pattern.clone().count() == registry.clone().count()
        && pattern.zip(registry).all(|(pattern, label)| pattern == "*" || pattern == label);
    let path = path.trim_end_matches('/');
    is_host && (["", "v1", "v2"].contains(&path) || format!("{}/", task.repository).starts_with(&format!("{path}/")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::image::tests::task;

    #[test]
    fn a_login_goes_only_to_the_registry_that_its_key_names() {
        for (key, registry, expected) in [
            ("r.example", "r.example", true),
            ("https://R.example/v2/", "r.example", true),
            ("https://index.docker.io/v1/", "docker.io", true),
            ("*.r.example", "eu.r.example", true),
            ("r.example/shop", "r.example", true),
            ("r.example/sh", "r.example", false),
            ("r.example", "r.example:5000", false),
            ("r.example", "r.example.other.example", false),
            ("*.r.example", "r.example", false),
        ] {
            assert_eq!(covers(key, &task(registry)), expected, "{key} for {registry}");
        }
    }
}
