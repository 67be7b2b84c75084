//! Puts a request through the credentials and the rate limits of its route, before anything is done for it.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use fissile_crds::LimitedBy;
use fissile_wire::access::KeySource;
use http::{HeaderMap, HeaderName, StatusCode, header::AUTHORIZATION};

use super::{Request, failure::Failure};
use crate::{
    access::{Identity, KnownKeys, Provider, TokenError},
    catalog::{Denial, Guard},
};

const API_KEY: HeaderName = HeaderName::from_static("x-api-key");
const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// What a guard has learnt of a caller.
struct Pass {
    identity: Arc<Identity>,
    /// `Authorization` holds a credential of ours, and not one that is meant for the function.
    took_bearer: bool,
}

type Verdict<T> = Result<T, (Denial, Failure)>;

/// Takes the credentials out of the request, and adds to `header_lines` whose they were.
pub(super) async fn admit(
    request: &mut Request,
    guards: impl Iterator<Item = &Arc<Guard>>,
    header_lines: &mut Vec<u8>,
) -> Result<(), Failure> {
    let (mut first, mut took_bearer, mut took_key) = (None, false, false);
    for guard in guards {
        let pass = check(request, guard).await.map_err(|(denial, failure)| {
            guard.count(denial);
            failure
        })?;
        took_key |= guard.api_keys.is_some();
        took_bearer |= pass.as_ref().is_some_and(|pass| pass.took_bearer);
        first = first.or(pass);
    }
    if took_key {
        request.parts.headers.remove(API_KEY);
    }
    if took_bearer {
        request.parts.headers.remove(AUTHORIZATION);
    }
    header_lines.extend(first.iter().flat_map(|pass| &pass.identity.header_lines));
    Ok(())
}

async fn check(request: &Request, guard: &Guard) -> Verdict<Option<Pass>> {
    let limits = &request.router().limits;
    let too_soon = |wait| (Denial::RateLimited, rate_limited("the route's rateLimit has been reached", wait));
    // An address pays for its guesses too. Under the other limits, a stranger could use up the tokens of real callers.
    if let Some((limit, LimitedBy::Address)) = guard.limit {
        limits.take(limit, request.address_bucket(), request.arrived).await.map_err(too_soon)?;
    }
    let pass = if guard.asks_for_credentials() { Some(authenticate(request, guard).await?) } else { None };
    if let Some((limit, by @ (LimitedBy::Route | LimitedBy::Identity))) = guard.limit {
        let bucket = pass.as_ref().filter(|_| by == LimitedBy::Identity).map_or(0, |pass| pass.identity.bucket);
        limits.take(limit, bucket, request.arrived).await.map_err(too_soon)?;
    }
    Ok(pass)
}

async fn authenticate(request: &Request, guard: &Guard) -> Verdict<Pass> {
    let (headers, mut is_closed) = (&request.parts.headers, false);
    let unauthorized = |message: String| (Denial::Unauthorized, Failure::unauthorized(message));
    if headers.get_all(AUTHORIZATION).iter().nth(1).is_some() {
        return Err(unauthorized("the request has two Authorization headers".into()));
    }
    let (bearer, mut problem) = (bearer(headers), None);
    if let Some(source) = &guard.api_keys {
        let (keys, in_own_header) = (api_keys(request, source).await, headers.get(API_KEY).map(|key| key.as_bytes()));
        let holder = |key: Option<&[u8]>| keys.as_ref()?.holder_of(key?);
        let of_bearer = holder(bearer);
        let took_bearer = of_bearer.is_some() || guard.provider.is_some() && bearer.is_some();
        if let Some(identity) = holder(in_own_header).or(of_bearer) {
            return Ok(Pass { identity, took_bearer });
        }
        is_closed = keys.is_none();
        problem = in_own_header.or(bearer).map(|_| "the API key is not valid".into());
    }
    if let Some(provider) = &guard.provider {
        match Box::pin(verify(request, provider, bearer)).await {
            Ok(identity) => return Ok(Pass { identity: identity.into(), took_bearer: true }),
            Err(NoToken::Closed) => is_closed = true,
            Err(NoToken::Wrong(error)) => problem = Some(error.to_string()),
            Err(NoToken::Missing) => {}
        }
    }
    if is_closed {
        let message = "the route is closed, since its keys are not known; its HTTPTrigger's status says why";
        let denial = Denial::KeysUnavailable;
        return Err((denial, Failure::refused(StatusCode::SERVICE_UNAVAILABLE, denial.reason(), message)));
    }
    Err(unauthorized(problem.unwrap_or_else(|| match guard.api_keys {
        Some(_) => "send an API key as X-API-Key or as Authorization: Bearer".into(),
        None => "send a token as Authorization: Bearer".into(),
    })))
}

async fn api_keys(request: &Request, source: &KeySource) -> Option<Arc<KnownKeys>> {
    let ring = &request.router().dispatcher.keys;
    match ring.get(source) {
        None => Box::pin(ring.awaited(source)).await,
        known => known,
    }
}

enum NoToken {
    Closed,
    Missing,
    Wrong(TokenError),
}

async fn verify(request: &Request, provider: &Provider, token: Option<&[u8]>) -> Result<Identity, NoToken> {
    let (dispatcher, source) = (&request.router().dispatcher, &provider.source);
    let with = |keys: Option<Arc<KnownKeys>>| {
        let keys = keys.ok_or(NoToken::Closed)?;
        provider.verify(token.ok_or(NoToken::Missing)?, &keys).map_err(NoToken::Wrong)
    };
    let known = dispatcher.keys.get(source);
    match with(known.clone()) {
        // The provider may have rotated its keys, or have come back.
        Err(miss @ (NoToken::Closed | NoToken::Wrong(TokenError::UnknownKey))) => {
            dispatcher.refresh_keys(source);
            let fresh = dispatcher.keys.awaited(source).await;
            if fresh.as_ref().map(Arc::as_ptr) == known.as_ref().map(Arc::as_ptr) { Err(miss) } else { with(fresh) }
        }
        verdict => verdict,
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&[u8]> {
    const SCHEME: &[u8] = b"bearer ";
    let (scheme, token) = headers.get(AUTHORIZATION)?.as_bytes().split_at_checked(SCHEME.len())?;
    scheme.eq_ignore_ascii_case(SCHEME).then(|| token.trim_ascii())
}

pub(super) fn rate_limited(message: &'static str, wait: Duration) -> Failure {
    Failure::refused(StatusCode::TOO_MANY_REQUESTS, Denial::RateLimited.reason(), message).retry_after(wait)
}

impl Request {
    /// Stands for the nearest address that is not a trusted proxy's. All before it is the caller's own word.
    pub(super) fn address_bucket(&self) -> u64 {
        let lines = self.parts.headers.get_all(FORWARDED_FOR).iter().rev();
        let mut earlier = lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')).map(parse_address);
        let mut address = self.busy.ip;
        while self.router().settings.trusts(address)
            && let Some(Some(before)) = earlier.next()
        {
            address = before;
        }
        match address {
            IpAddr::V4(v4) => v4.to_bits().into(),
            // One subscriber has a whole /64.
            IpAddr::V6(v6) => (v6.to_bits() >> 64) as u64,
        }
    }
}

/// Some proxies add the port.
fn parse_address(text: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(text).ok()?.trim();
    let address: IpAddr = text.parse().or_else(|_| text.parse().map(|with_port: SocketAddr| with_port.ip())).ok()?;
    Some(address.to_canonical())
}
