//! Takes code out of an object, and the credentials that people write into it instead of into a Secret.

use serde_json::{Map, Value};
use url::Url;

const HIDDEN: &str = "***";
/// They repeat the object, or only make it long.
const DROPPED: [&str; 3] = ["managedFields", "kubectl.kubernetes.io/last-applied-configuration", "images"];
/// Each holds code, or whatever a user wants a program to get.
const CONTENTS: [&str; 5] = ["literal", "args", "command", "buildcmd", "httpHeaders"];
/// In the key of a trigger's metadata, an annotation or a variable.
const CREDENTIAL_WORDS: [&str; 8] = ["password", "passwd", "token", "secret", "key", "credential", "auth", "sasl"];

pub fn redact(value: &mut Value) {
    match value {
        Value::Object(fields) => redact_fields(fields),
        Value::Array(items) => items.iter_mut().for_each(redact),
        Value::String(text) if text.contains("://") => *text = without_credentials_in_urls(text),
        _ => {}
    }
}

fn redact_fields(fields: &mut Map<String, Value>) {
    fields.retain(|key, _| !DROPPED.contains(&key.as_str()));
    for (key, value) in fields {
        match (key.as_str(), &mut *value) {
            (key, Value::String(_) | Value::Array(_)) if CONTENTS.contains(&key) => *value = HIDDEN.into(),
            ("env", Value::Array(variables)) => variables.iter_mut().for_each(hide_variable),
            ("metadata" | "annotations", Value::Object(entries)) => {
                let credentials =
                    entries.iter_mut().filter(|(key, value)| value.is_string() && names_a_credential(key));
                credentials.for_each(|(_, value)| *value = HIDDEN.into());
            }
            _ => {}
        }
        redact(value);
    }
}

/// Only Fissile's own settings are shown. The defaults for pods may have variables of their own.
fn hide_variable(variable: &mut Value) {
    let name = variable["name"].as_str().unwrap_or_default();
    let is_shown = name.starts_with("FISSILE_") && name != "FISSILE_POD_DEFAULTS" && !names_a_credential(name);
    if let Some(value) = variable.get_mut("value").filter(|_| !is_shown) {
        *value = HIDDEN.into();
    }
}

fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
}

/// A URL may hold a login, or a signature in its query. It may stand in a list, or in a sentence.
fn without_credentials_in_urls(text: &str) -> String {
    let clean = |word: &str| {
        let scheme = word.find("://")?;
        let start = word[..scheme].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '+').len();
        let Ok(mut url) = Url::parse(word[start..].trim_end()) else {
            return word.contains(['@', '?']).then(|| HIDDEN.to_owned());
        };
        if !word.contains(['@', '?']) {
            return None;
        }
        // In a list of URLs, all up to the last `@` counts as the login.
        let has_login_in_path = url.path().contains('@') && !url.path().contains("@sha256:");
        url.set_password(None).and(url.set_username("")).ok();
        url.set_query(url.query().and(Some(HIDDEN)));
        let end = &word[word.trim_end().len()..];
        Some(format!("{}{}{end}", &word[..start], if has_login_in_path { HIDDEN } else { url.as_str() }))
    };
    text.split_inclusive(char::is_whitespace).map(|word| clean(word).unwrap_or_else(|| word.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn code_and_credentials_go_and_the_rest_stays() {
        let variables = json!([
            {"name": "DATABASE", "value": "hunter2"},
            {"name": "FISSILE_STATE_DATABASE_URL", "value": "postgres://me:hunter2@db/state"},
            {"name": "FISSILE_THREADS", "value": "77"},
        ]);
        let mut object = json!({
            "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}},
            "spec": {
                "deployment": {"literal": "hunter2", "url": "https://files.example/a.zip?signature=hunter2"},
                "metadata": {
                    "password": "hunter2",
                    "natsServer": "nats://me:hunter2@one,nats://me:hunter2@two",
                    "queueName": "orders",
                },
                "secret": "its-name",
                "podspec": {"containers": [{"env": variables, "args": ["--login", "hunter2"]}]},
            },
            "status": {"message": "cannot reach (amqp://me:hunter2@rabbit/) now, or amqp://me:hunter2@[bad"},
        });
        redact(&mut object);
        let text = object.to_string();
        assert!(!text.contains("hunter2"), "{text}");
        for kept in ["postgres://db/state", "77", "files.example/a.zip", "orders", "its-name", "rabbit", " now"] {
            assert!(text.contains(kept), "no {kept} in {text}");
        }
    }
}
