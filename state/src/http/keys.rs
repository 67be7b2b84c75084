//! Fission's API for keyed state.

use std::time::Duration;

use fissile_crds::{duration, is_label};
use fissile_wire::{
    Blob,
    state::{
        MAX_BODY,
        api::{KEY_TTL_HEADER, KEY_VERSION_HEADER, KEYS},
        operations::Keyspace,
    },
};
use http::Method;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::request::{Reply, Request, no_content};
use crate::{
    clock, declarations,
    error::{Error, Result},
    keys::{self, Put},
    service::Service,
};

const KEY_LIMIT: usize = 1024;
/// A new function can be running before the operator has opened its keyspace.
const OPENING_PATIENCE: Duration = Duration::from_secs(3);
const OPENING_POLL: Duration = Duration::from_millis(100);

pub async fn keyspace(service: &Service, namespace: &str, name: &str) -> Result<Keyspace> {
    let deadline = Instant::now() + OPENING_PATIENCE;
    while is_label(&name.replace('.', "-")) && Instant::now() < deadline {
        match declarations::open_keyspace(service.readers(), namespace, name).await? {
            Some(keyspace) => return Ok(keyspace),
            None => sleep(OPENING_POLL).await,
        }
    }
    Err(Error::Forbidden(format!("no Function of this namespace has the keyspace {name:?} in its spec.state")))
}

pub async fn serve(service: &Service, keyspace: Keyspace, mut request: Request) -> Result<Reply> {
    let path = request.path().strip_prefix(KEYS).ok_or_else(|| request.no_such_path())?.to_owned();
    let segments: Vec<_> = path.split('/').collect();
    let value_limit = usize::try_from(keyspace.max_value_bytes).unwrap_or(MAX_BODY).min(MAX_BODY);
    let too_large =
        |error| if let Error::TooLarge(_) = error { Error::ValueTooLarge(value_limit as i64) } else { error };
    match (request.method().clone(), &segments[..]) {
        (Method::GET, [""] | ["", ""]) => {
            let [prefix, cursor] = ["prefix", "cursor"].map(|name| request.parameter(name).unwrap_or_default());
            let page = keys::list(service.readers(), &keyspace, &prefix, &cursor, request.limit(100, 1000)?).await?;
            request.large_json_reply(&page)
        }
        (Method::GET, ["", key]) => {
            let (value, version) = keys::get(service.readers(), &keyspace, &decode(key)?).await?;
            Ok(with_version(request.large_reply("application/octet-stream", value)?, version))
        }
        (Method::PUT, ["", key]) => {
            let (key, expected_version) = (decode(key)?, expected_version(&request)?);
            let ttl_ms = ttl(&request, &keyspace)?;
            let value = request.body(value_limit).await.map_err(too_large)?;
            put(service, keyspace, Put { key, value, expected_version, ttl_ms }).await
        }
        (Method::POST, ["", key, "cas"]) => {
            #[derive(Deserialize)]
            #[serde(rename_all = "camelCase")]
            struct Swap {
                expect_version: i64,
                #[serde(default)]
                value: Blob,
            }
            let body = request.body(value_limit.div_ceil(3) * 4 + 1024).await.map_err(too_large)?;
            let swap: Swap = serde_json::from_slice(&body).map_err(Error::bad_request)?;
            if swap.value.len() > value_limit {
                return Err(Error::ValueTooLarge(value_limit as i64));
            }
            let (expected_version, ttl_ms) = (Some(swap.expect_version), ttl(&request, &keyspace)?);
            put(service, keyspace, Put { key: decode(key)?, value: swap.value.0, expected_version, ttl_ms }).await
        }
        (Method::DELETE, ["", key]) => {
            let (key, expected) = (decode(key)?, expected_version(&request)?);
            service
                .change(move |transaction| {
                    Box::pin(async move { keys::delete(transaction, &keyspace, &key, expected).await })
                })
                .await?;
            Ok(no_content())
        }
        (_, ["", _, _, ..]) => Err(Error::bad_request("a key is one segment of the path; write a slash in it as %2F")),
        _ => Err(request.no_such_path()),
    }
}

async fn put(service: &Service, keyspace: Keyspace, put: Put) -> Result<Reply> {
    let version = service.change(|transaction| Box::pin(async move { keys::put(transaction, &keyspace, put).await }));
    Ok(with_version(no_content(), version.await?))
}

fn with_version(mut reply: Reply, version: i64) -> Reply {
    reply.headers_mut().insert(KEY_VERSION_HEADER, version.into());
    reply
}

fn decode(segment: &str) -> Result<String> {
    let key = percent_decode_str(segment).decode_utf8().ok().filter(|key| (1..=KEY_LIMIT).contains(&key.len()));
    key.map(String::from).ok_or_else(|| Error::BadRequest(format!("a key is UTF-8 of 1 to {KEY_LIMIT} bytes")))
}

fn expected_version(request: &Request) -> Result<Option<i64>> {
    let invalid = || Error::bad_request("If-Match must be a version, or 0 for a key that does not exist");
    let version = |text: &str| text.trim_matches('"').parse().ok().filter(|version| *version >= 0).ok_or_else(invalid);
    request.header("if-match")?.map(version).transpose()
}

fn ttl(request: &Request, keyspace: &Keyspace) -> Result<Option<i64>> {
    let Some(text) = request.header(KEY_TTL_HEADER)? else { return Ok(keyspace.default_ttl_ms) };
    let ttl = duration::parse(text).map_err(|error| Error::BadRequest(format!("X-Fission-State-TTL: {error}")))?;
    Ok((!ttl.is_zero()).then(|| clock::millis(ttl)))
}
