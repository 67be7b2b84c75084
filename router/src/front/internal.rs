//! The internal port: any function by name, for callers who can sign.

use std::{iter::once, sync::Arc, time::SystemTime};

use bytes::Bytes;
use fissile_wire::{
    headers::{FUNCTION, IDENTITY, LOAD_ONLY},
    signing::{BodyDigest, Signer, check_headers},
};
use http::{HeaderMap, Response, StatusCode};
use hyper::body::Incoming;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    Body, Request, UNCOUNTED,
    body::gather,
    call::{Call, SHORT_BODY, reserve_for_short_body},
    failure::{Failure, no_function},
    paths, state_api,
};
use crate::{
    budget::Share,
    catalog::{Catalog, key},
    upstream::{Payload, field},
};

const PREFIX: &str = "/fission-function/";
const DEFAULT_NAMESPACE: &str = "default";
/// A signature covers the body, so none of it may be passed on before all of it is here.
const MAX_SIGNED_BODY: usize = 32 << 20;
const MAX_SIGNED_BODIES: usize = 128 << 20;

pub struct SignedBodies {
    signer: Signer,
    memory: Arc<Semaphore>,
}

/// A body, which counts against the memory for as long as it lives.
struct Held {
    bytes: Vec<u8>,
    permits: Vec<OwnedSemaphorePermit>,
    _short_share: Option<Share>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl SignedBodies {
    pub fn new(signer: Signer) -> Self {
        Self { signer, memory: Arc::new(Semaphore::new(MAX_SIGNED_BODIES)) }
    }

    /// `share` is the memory that is left to the function. A short body is counted apart, as on the public port.
    async fn verify(
        &self,
        request: &Request,
        body: Incoming,
        share: Option<&Arc<Semaphore>>,
    ) -> Result<Bytes, Failure> {
        let (parts, now) = (&request.parts, SystemTime::now());
        let unauthorized = |refusal: fissile_wire::signing::SignatureError| Failure::unauthorized(refusal.to_string());
        check_headers(&parts.headers, now).map_err(unauthorized)?;
        let short_share = reserve_for_short_body(request.router(), &body);
        let mut free = if short_share.is_some() { SHORT_BODY } else { UNCOUNTED };
        let mut held = Held { bytes: Vec::new(), permits: Vec::new(), _short_share: short_share };
        let mut digest = BodyDigest::default();
        let admit = |piece: &[u8]| {
            digest.add(piece);
            let charged = piece.len().saturating_sub(free);
            free = free.saturating_sub(piece.len());
            for (index, memory) in once(&self.memory).chain(share).enumerate().filter(|_| charged > 0) {
                let permit = memory.clone().try_acquire_many_owned(charged as u32).map_err(|_| {
                    let message = "the router holds too many signed bodies";
                    Failure::refused(StatusCode::TOO_MANY_REQUESTS, "capacity_exceeded", message)
                })?;
                match held.permits.get_mut(index) {
                    Some(all) => all.merge(permit),
                    None => held.permits.push(permit),
                }
            }
            Ok(())
        };
        held.bytes = gather(body, MAX_SIGNED_BODY, &request.router().settings, admit).await?;
        let uri = parts.uri.path_and_query().map_or("/", |uri| uri.as_str());
        self.signer.verify_digest(&parts.method, uri, digest, now, &parts.headers).map_err(unauthorized)?;
        Ok(Bytes::from_owner(held))
    }
}

pub(super) async fn serve(request: &mut Request, body: Incoming) -> Response<Body> {
    let router = request.router();
    let found = find(&router.catalog, request);
    let payload = match &router.signed_bodies {
        None => Payload::Stream(body),
        Some(signed) => {
            let share = found.as_ref().map(|call| &call.function.call_queue(&router.dispatcher).signed_bytes);
            match Box::pin(signed.verify(request, body, share)).await {
                Ok(body) => Payload::Whole(body),
                Err(failure) => return request.refuse(failure),
            }
        }
    };
    request.has_unread_body &= matches!(payload, Payload::Stream(_));
    match found {
        Some(call) if request.parts.headers.contains_key(LOAD_ONLY) => Box::pin(call.load_only(request)).await,
        Some(call) => call.serve(request, payload).await,
        None if state_api::serves(request.parts.uri.path()) => Box::pin(state_api::serve(request, payload)).await,
        None => request.answer("unmatched", no_function()),
    }
}

/// `a/b` is function `b` of namespace `a` if there is one, and otherwise a path under `default`'s function `a`.
/// A caller who names its function gets no other.
fn find(catalog: &Catalog, request: &Request) -> Option<Call> {
    let (path, named) = (request.parts.uri.path(), request.parts.headers.get(FUNCTION));
    let mut segments = path.strip_prefix(PREFIX)?.split('/');
    let (first, second) = (segments.next()?, segments.next());
    let in_default = Some((DEFAULT_NAMESPACE, first, first.len()));
    let in_first = second.map(|name| (first, name, first.len() + 1 + name.len()));
    let readings = if first == DEFAULT_NAMESPACE { [in_default, in_first] } else { [in_first, in_default] };
    // On a port that asks for no signature, anybody could claim one.
    let has_identity = request.is_attempt() && request.router().signed_bodies.is_some();
    readings.into_iter().flatten().find_map(|(namespace, name, length)| {
        let is_meant = named.is_none_or(|named| *named == *key(namespace, name));
        let function = catalog.pick_by_name(namespace, name).filter(|_| is_meant)?;
        Some(Call {
            function,
            route: None,
            path: paths::rest(path, PREFIX.len() + length),
            cut_prefix: String::new(),
            params_lines: if has_identity { stored_identity(&request.parts.headers) } else { Vec::new() },
        })
    })
}

/// What a router found out about the caller when it stored the call.
fn stored_identity(headers: &HeaderMap) -> Vec<u8> {
    let mut lines = Vec::new();
    for name in IDENTITY {
        headers.get(name).into_iter().for_each(|value| field(&mut lines, name, value.as_bytes()));
    }
    lines
}
