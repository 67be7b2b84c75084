//! Writes the request that a runtime sees.

use std::io::Write;

use bytes::Bytes;
use fissile_wire::headers::IDENTITY;
use http::{
    HeaderMap, HeaderValue, Method, Version,
    header::{CONNECTION, TE, UPGRADE},
    request::Parts,
};
use hyper::body::{Body, Incoming};
use percent_encoding::{CONTROLS, utf8_percent_encode};

use super::forwarded::{Forwarded, is_forwarding};
use crate::port::Port;

/// A request's body.
pub enum Payload {
    Whole(Bytes),
    Stream(Incoming),
}

impl Payload {
    pub(super) fn length(&self) -> Option<u64> {
        match self {
            Self::Whole(bytes) => Some(bytes.len() as u64),
            Self::Stream(body) => body.size_hint().exact(),
        }
    }
}

/// All that goes into a request's head.
pub struct Outbound<'a> {
    pub request: &'a Parts,
    /// The path that the function sees, as the caller spelled it.
    pub path: &'a str,
    /// What was cut off its front.
    pub cut_prefix: &'a str,
    /// For a stored call, the URL that its caller asked for.
    pub original_url: Option<&'a str>,
    pub port: Port,
    pub peer: &'a str,
    pub is_peer_trusted: bool,
    /// The host that the caller named.
    pub host: &'a str,
    pub id: &'a HeaderValue,
    /// Finished header lines.
    pub lines: [&'a [u8]; 2],
    pub websocket: bool,
}

impl Outbound<'_> {
    /// Without a `length`, the body is to be chunked.
    pub(super) fn write(&self, runtime: &str, length: Option<u64>, out: &mut Vec<u8>) {
        let Parts { method, uri, headers, .. } = self.request;
        let (mark, query) = uri.query().map_or(("", ""), |query| ("?", query));
        let host = if self.host.is_empty() { runtime } else { self.host };
        put(out, &[method.as_str(), " ", self.path, mark, query, " HTTP/1.1\r\nHost: ", host, "\r\n"]);

        let names_options = headers.get_all(CONNECTION).iter().any(|value| value != "keep-alive");
        let (mut forwarded, mut cookies, mut has_length) = (Forwarded::default(), Vec::new(), false);
        for (name, value) in headers {
            match name.as_str() {
                name if names_options && lists(headers.get_all(CONNECTION), name) => {}
                name if is_forwarding(name) => {
                    if self.is_peer_trusted {
                        forwarded.hear(name, value, out);
                    }
                }
                // HTTP/2 may split what HTTP/1.1 wants on one line.
                "cookie" if self.request.version == Version::HTTP_2 => cookies.extend([value.as_bytes(), b"; "]),
                "content-length" => has_length = true,
                name if is_withheld(name, self.port) => {}
                name => field(out, name, value.as_bytes()),
            }
        }
        if cookies.pop().is_some() {
            field(out, "cookie", &cookies.concat());
        }

        put(out, &self.lines);
        match self.original_url {
            Some(url) => put(out, &["X-Fission-Full-Url: ", url]),
            None => put(out, &["X-Fission-Full-Url: ", uri.path(), mark, query]),
        }
        put(out, &[b"\r\nX-Fission-Request-Id: ", self.id.as_bytes(), b"\r\n"]);
        forwarded.write(self, out);
        if self.websocket {
            put(out, &["Connection: Upgrade\r\nUpgrade: websocket\r\n"]);
        } else if lists(headers.get_all(TE), "trailers") {
            put(out, &["Connection: TE\r\nTe: trailers\r\n"]);
        }
        match length {
            None => put(out, &["Transfer-Encoding: chunked\r\n"]),
            Some(0) if !has_length && !matches!(*method, Method::POST | Method::PUT | Method::PATCH) => {}
            Some(length) => drop(write!(out, "Content-Length: {length}\r\n")),
        }
        put(out, &["\r\n"]);
    }
}

pub(super) fn write_chunk(data: &[u8], out: &mut Vec<u8>) {
    if !data.is_empty() {
        let _ = write!(out, "{:x}\r\n", data.len());
        put(out, &[data, b"\r\n"]);
    }
}

pub(super) fn write_last_chunk(trailers: &HeaderMap, out: &mut Vec<u8>) {
    put(out, &["0\r\n"]);
    for (name, value) in trailers.iter().filter(|(name, _)| !is_reserved(name.as_str())) {
        field(out, name.as_str(), value.as_bytes());
    }
    put(out, &["\r\n"]);
}

/// The `X-Fission-Params-*` lines for a route's variables.
pub fn params_lines(variables: &[(&str, &str)]) -> Vec<u8> {
    let mut lines = Vec::new();
    for (name, value) in variables {
        let name = format!("x-fission-params-{}", name.to_ascii_lowercase());
        if value.bytes().any(|byte| byte.is_ascii_control()) || value.trim_matches(' ') != *value {
            const ESCAPED: &percent_encoding::AsciiSet = &CONTROLS.add(b' ').add(b'%');
            field(&mut lines, &name, utf8_percent_encode(value, ESCAPED).to_string().as_bytes());
        } else {
            field(&mut lines, &name, value.as_bytes());
        }
    }
    lines
}

/// No other upgrade is passed on: a tunnel of plain HTTP would lead around the guard on load paths.
pub fn wants_websocket(request: &Parts) -> bool {
    lists(request.headers.get_all(UPGRADE), "websocket")
        && lists(request.headers.get_all(CONNECTION), "upgrade")
        && (request.version, &request.method) == (Version::HTTP_11, &Method::GET)
}

pub(super) fn tokens(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| *byte == b',').map(<[u8]>::trim_ascii)
}

fn lists<'a>(values: impl IntoIterator<Item = &'a HeaderValue>, token: &str) -> bool {
    let mut listed = values.into_iter().flat_map(|value| tokens(value.as_bytes()));
    listed.any(|listed| listed.eq_ignore_ascii_case(token.as_bytes()))
}

/// Whether any caller on this port can give a function this header.
pub fn is_passed_on(name: &str, port: Port) -> bool {
    !is_withheld(name, port) && !is_forwarding(name)
}

fn is_reserved(name: &str) -> bool {
    !is_passed_on(name, Port::Public)
}

/// Whether a caller's header is for this hop only, or is one that only the platform may set.
fn is_withheld(name: &str, port: Port) -> bool {
    if name.bytes().any(|byte| matches!(byte, b'_' | b'.')) {
        // CGI and WSGI servers read `_` as `-`, PHP does so with `.` too, and Gunicorn lets SCRIPT_NAME cut the front off the path.
        let name = name.replace(['_', '.'], "-");
        return is_reserved(&name) || name == "script-name";
    }
    match name {
        "connection"
        | "keep-alive"
        | "proxy-connection"
        | "proxy-authorization"
        | "te"
        | "transfer-encoding"
        | "upgrade"
        | "http2-settings"
        | "host"
        | "content-length"
        | "expect"
        | "x-fissile-original-url"
        | "x-fissile-original-prefix"
        | "x-fissile-trigger"
        | "x-fissile-function" => true,
        _ if !name.starts_with("x-") => false,
        _ => {
            let always = ["function-", "full-url", "request-id", "auth-"];
            let if_unsigned = ["params-", "timer-", "mqtrigger-", "invocation-"];
            match name.strip_prefix("x-fission-") {
                Some(rest) => {
                    let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| rest.starts_with(prefix));
                    among(&always) || port != Port::Internal && among(&if_unsigned)
                }
                None if port == Port::Internal => IDENTITY.contains(&name),
                None => name.starts_with("x-kubernetes-") || name.starts_with("x-fissile-"),
            }
        }
    }
}

/// Writes the name in the case that Go gives it, which some functions written for Fission rely on.
pub fn field(out: &mut Vec<u8>, name: &str, value: &[u8]) {
    let mut previous = b'-';
    out.extend(name.bytes().map(|byte| match std::mem::replace(&mut previous, byte) {
        b'-' => byte.to_ascii_uppercase(),
        _ => byte,
    }));
    put(out, &[b": ", value, b"\r\n"]);
}

pub(super) fn put(out: &mut Vec<u8>, pieces: &[impl AsRef<[u8]>]) {
    pieces.iter().for_each(|piece| out.extend_from_slice(piece.as_ref()));
}
