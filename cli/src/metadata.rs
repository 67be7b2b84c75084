//! The API server's own rules for names and labels, checked here so that a mistake shows before anything is written.

use fissile_crds::Problem;
use serde_json::Value;

use crate::json::Fields;

pub fn problems(object: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    if !is_dns_name(object.name()) {
        let rule = "expected up to 253 lower-case letters and digits, with '-' or '.' between them";
        problems.push(Problem::new("metadata.name", rule));
    }
    if !object.namespace().is_empty() && fissile_wire::store::check_namespace(object.namespace()).is_err() {
        problems.push(Problem::new("metadata.namespace", "expected up to 63 lower-case letters, digits and dashes"));
    }
    for field in ["metadata.labels", "metadata.annotations"] {
        for (key, value) in object.pairs(field) {
            let value = value.as_str().unwrap_or_default();
            let is_good_value = field == "metadata.annotations" || value.is_empty() || is_label_text(value);
            if !is_key(key) || !is_good_value {
                let rule = "expected up to 63 letters and digits, with '-', '_' or '.' between them";
                problems.push(Problem::new(format!("{field}.{key}"), rule));
            }
        }
    }
    problems
}

fn is_word(text: &str, between: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|c| is_alphanumeric(c) || between.contains(c))
}

fn is_dns_name(text: &str) -> bool {
    text.len() <= 253 && text == text.to_ascii_lowercase() && text.split('.').all(|part| is_word(part, "-"))
}

fn is_label_text(text: &str) -> bool {
    text.len() <= 63 && is_word(text, "-_.")
}

fn is_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_dns_name(&prefix.to_ascii_lowercase()) && is_label_text(name),
        None => is_label_text(key),
    }
}
