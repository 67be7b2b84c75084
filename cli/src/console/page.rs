//! The page's files, which hold no data and need no token.

use http::{HeaderName, HeaderValue, StatusCode};

use crate::serve::exchange::{self, Answer};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
];

macro_rules! bundled {
    ($name:literal) => {
        include_str!(concat!("../../../console/bundle/", $name))
    };
}

pub fn file(path: &str) -> Option<Answer> {
    let (content_type, text) = match path {
        "/app.js" => (SCRIPT, bundled!("app.js")),
        "/codemirror.js" => (SCRIPT, bundled!("codemirror.js")),
        "/style.css" => ("text/css; charset=utf-8", bundled!("style.css")),
        "/icon.svg" => ("image/svg+xml", bundled!("icon.svg")),
        "/licences.txt" => ("text/plain; charset=utf-8", bundled!("licences.txt")),
        _ if path == "/" || path.starts_with("/namespaces/") => ("text/html; charset=utf-8", bundled!("index.html")),
        _ => return None,
    };
    Some(exchange::whole(StatusCode::OK, content_type, text))
}

/// The page can run and load only its own files, and cannot turn text into markup.
pub fn secured(mut answer: Answer) -> Answer {
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    answer.headers_mut().extend(headers);
    answer
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_of_the_bundle_is_served() {
        for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../console/bundle")).unwrap() {
            let path = format!("/{}", entry.unwrap().file_name().display()).replace("index.html", "");
            assert!(super::file(&path).is_some(), "{path}");
        }
    }
}
