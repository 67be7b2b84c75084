//! Reads the head of a runtime's answer.

use std::mem::MaybeUninit;

use bytes::{Buf, Bytes, BytesMut};
use fissile_wire::headers::{COMPONENT, ROUTE_MISS, UNDELIVERED};
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{CONNECTION, CONTENT_LENGTH, PROXY_AUTHENTICATE, TE, TRANSFER_ENCODING, UPGRADE},
};
use httparse::{ParserConfig, Status};

use super::{Fault, decode::Decoder, request::tokens};

pub const MAX_HEAD: usize = 64 << 10;
pub const MAX_HEADERS: usize = 128;

pub struct Head {
    pub status: StatusCode,
    pub decoder: Decoder,
    pub reusable: bool,
}

/// Takes a whole head from `received`, past any 1xx, and puts its end-to-end fields in place of `headers`.
pub fn parse(received: &mut BytesMut, to_head: bool, headers: &mut HeaderMap) -> Result<Option<Head>, Fault> {
    loop {
        if received.is_empty() {
            return Ok(None);
        }
        let mut fields = [const { MaybeUninit::uninit() }; MAX_HEADERS];
        let mut parsed = httparse::Response::new(&mut []);
        let length =
            match ParserConfig::default().parse_response_with_uninit_headers(&mut parsed, received, &mut fields) {
                Ok(Status::Complete(length)) if length <= MAX_HEAD => length,
                Ok(Status::Partial) if received.len() < MAX_HEAD => return Ok(None),
                Ok(_) => return Err(Fault::garbage(format_args!("its headers are over {MAX_HEAD} bytes"))),
                Err(error) => return Err(Fault::garbage(error)),
            };
        let status = StatusCode::from_u16(parsed.code.unwrap_or_default()).map_err(Fault::garbage)?;
        let interim = status.is_informational() && status != StatusCode::SWITCHING_PROTOCOLS;
        let head = if interim { None } else { Some(read(&parsed, &received[..length], status, to_head, headers)?) };
        received.advance(length);
        if head.is_some() {
            return Ok(head);
        }
    }
}

fn read(
    parsed: &httparse::Response,
    text: &[u8],
    status: StatusCode,
    to_head: bool,
    headers: &mut HeaderMap,
) -> Result<Head, Fault> {
    // One copy, which every value shares.
    let shared = Bytes::copy_from_slice(text);
    let (mut length, mut chunked, mut options) = (None, false, Vec::new());
    let (mut close, mut keep_alive) = (false, parsed.version == Some(1));
    headers.clear();
    for field in parsed.headers.iter() {
        let name = HeaderName::from_bytes(field.name.as_bytes()).map_err(Fault::garbage)?;
        match name {
            CONNECTION => {
                for option in tokens(field.value) {
                    if option.eq_ignore_ascii_case(b"keep-alive") {
                        keep_alive = true;
                    } else if option.eq_ignore_ascii_case(b"close") {
                        close = true;
                    } else {
                        options.extend(HeaderName::from_bytes(option));
                    }
                }
                continue;
            }
            TRANSFER_ENCODING if !chunked && field.value.eq_ignore_ascii_case(b"chunked") => {
                chunked = true;
                continue;
            }
            TRANSFER_ENCODING => return Err(Fault::garbage("its Transfer-Encoding is not just chunked")),
            CONTENT_LENGTH => match (length.replace(decimal(field.value)?), length) {
                (None, _) => {}
                (first, second) if first == second => continue,
                _ => return Err(Fault::garbage("it has two lengths")),
            },
            TE | UPGRADE | PROXY_AUTHENTICATE => continue,
            // A function that relays another call's failure must not pass for the router.
            _ if [COMPONENT, UNDELIVERED, ROUTE_MISS].contains(&name) => continue,
            _ if matches!(name.as_str(), "keep-alive" | "proxy-connection") => continue,
            _ => {}
        }
        let start = (field.value.as_ptr().addr()).wrapping_sub(text.as_ptr().addr());
        let value = if field.value.is_empty() { Bytes::new() } else { shared.slice(start..start + field.value.len()) };
        headers.append(name, HeaderValue::from_maybe_shared(value).map_err(Fault::garbage)?);
    }
    for name in options {
        headers.remove(name);
    }

    let bodiless = to_head || matches!(status.as_u16(), 101 | 204 | 304);
    let decoder = match (chunked, length) {
        _ if bodiless => Decoder::Done,
        (true, Some(_)) => return Err(Fault::garbage("it has both Content-Length and Transfer-Encoding")),
        (true, None) => Decoder::ChunkSize,
        (false, Some(length)) => Decoder::of_length(length),
        (false, None) => Decoder::UntilClose,
    };
    if status == StatusCode::NO_CONTENT {
        headers.remove(CONTENT_LENGTH);
    }
    // A careless runtime sends the body all the same, where it would pass for the next call's answer.
    let may_trail = bodiless && (to_head || chunked || length.is_some_and(|length| length > 0));
    Ok(Head { status, decoder, reusable: keep_alive && !close && !may_trail && decoder != Decoder::UntilClose })
}

fn decimal(text: &[u8]) -> Result<u64, Fault> {
    let digits = str::from_utf8(text).ok().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
    let length = digits.and_then(|digits| digits.parse::<i64>().ok());
    length.map(i64::unsigned_abs).ok_or_else(|| Fault::garbage("its Content-Length is not a length"))
}
