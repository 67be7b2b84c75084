//! The ways in which programs commonly print a value, or the part of it that matters.

use std::{collections::BTreeSet, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use regex::Regex;

use super::{FRAGMENT, SHORTEST_INSIDE_A_WORD, SHORTEST_VALUE};

const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The password of a URL, and that of a connection string or a JSON, YAML, INI or netrc file.
static PASSWORDS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let patterns = [
        r"://[^/:\s]*:([^/\s]+)@",
        r#"(?i)(?:pass|pwd|secret|token|key)[a-z_]*["']?[ \t]*[:= ][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"',;&]+))"#,
    ];
    patterns.into_iter().filter_map(|pattern| Regex::new(pattern).ok()).collect()
});

pub fn of(value: &[u8]) -> BTreeSet<String> {
    let text = String::from_utf8_lossy(value);
    // Longer lines are found as fragments of the whole.
    let mut parts: Vec<Vec<u8>> = text.lines().map(str::trim).filter(|it| it.len() < FRAGMENT).map(Vec::from).collect();
    for found in PASSWORDS.iter().flat_map(|pattern| pattern.captures_iter(&text)) {
        for password in found.iter().skip(1).flatten().map(|group| group.as_str()) {
            parts.extend([Vec::from(password), percent_decode_str(password).collect()]);
        }
    }
    let all = parts.iter().map(Vec::as_slice).chain([value.trim_ascii()]);
    let all: BTreeSet<&[u8]> = all.filter(|part| part.len() >= SHORTEST_VALUE).collect();
    all.into_iter().flat_map(|part| escaped(part).into_iter().chain(base64(part))).collect()
}

fn escaped(value: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(value).into_owned();
    let quoted = serde_json::Value::from(text.as_str()).to_string();
    let json = quoted[1..quoted.len() - 1].to_owned();
    let bytes = value.escape_ascii().to_string();
    let url = percent_encode(value, URL_ESCAPED).to_string();
    vec![
        // Python's `repr` of text and of bytes, which escapes only the quote that encloses it.
        json.replace("\\\"", "\""),
        json.replace("\\\"", "\"").replace('\'', "\\'"),
        bytes.replace("\\\"", "\""),
        bytes.replace("\\\"", "\"").replace("\\'", "'"),
        ascii_json(&json),
        json,
        // In a path, and in a form.
        url.replace("%2F", "/"),
        url.replace("%20", "+"),
        url,
        // On an HTML error page.
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;"),
        text,
    ]
}

fn ascii_json(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}

/// On its own, and at each of the three offsets that it can have in a longer text, such as `user:password`.
fn base64(value: &[u8]) -> Vec<String> {
    let mut all = vec![BASE64_STANDARD_NO_PAD.encode(value)];
    for offset in 0..3_usize {
        let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], value].concat());
        // A character holds six bits, and those at either end depend on the value's neighbours.
        let own = &encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6];
        if own.len() >= SHORTEST_INSIDE_A_WORD {
            all.extend([own.to_owned(), own.replace('+', "-").replace('/', "_")]);
        }
    }
    all
}
