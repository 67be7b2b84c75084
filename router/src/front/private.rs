//! The private port, on which functions call each other.
//!
//! A pod's `FISSILE_CALL_URL` ends in the pod's UID, and a call counts only if it also comes from that pod's address.
//! So the URL is of no use to anybody else, and an address that has passed to another pod inherits nothing.

use std::sync::Arc;

use fissile_wire::{access::CallingPod, headers::FUNCTION};
use http::{Response, StatusCode, Uri};
use hyper::body::Incoming;

use super::{Body, Request, call::Call, failure::Failure, paths};
use crate::{catalog::key, upstream::Payload};

pub(super) async fn serve(request: &mut Request, body: Incoming) -> Response<Body> {
    match identify(request).await.and_then(|caller| find(request, &caller)) {
        Ok(call) => call.serve(request, Payload::Stream(body)).await,
        Err(failure) => request.refuse(failure),
    }
}

/// Also takes the UID off the request's URL, which the callee gets to see.
async fn identify(request: &mut Request) -> Result<Arc<CallingPod>, Failure> {
    let unknown = |message: String| Failure::refused(StatusCode::FORBIDDEN, "caller_unknown", message);
    let target = request.parts.uri.path_and_query().map_or("", |target| target.as_str()).trim_start_matches('/');
    let (pod, rest) = target.split_at(target.find(['/', '?']).unwrap_or(target.len()));
    let callers = &request.router().dispatcher.callers;
    let caller = match callers.get(pod) {
        None => Box::pin(callers.awaited(pod)).await,
        known => known,
    };
    let caller = caller.ok_or_else(|| {
        unknown("the URL is that of no pod that runs a function; from a function, call $FISSILE_CALL_URL/NAME".into())
    })?;
    if caller.address != request.busy.ip {
        return Err(unknown(format!(
            "the URL is that of another pod than {}; use the caller's own FISSILE_CALL_URL, with no proxy or NAT between",
            request.busy.ip
        )));
    }
    let uri = Some(rest).filter(|rest| rest.starts_with('/')).and_then(|rest| Uri::try_from(rest).ok());
    request.parts.uri = uri.ok_or_else(|| Failure::bad_request("name a function, as in $FISSILE_CALL_URL/NAME"))?;
    Ok(caller)
}

/// `a/b` is a path under function `a` of the caller's namespace if there is one, and otherwise `b` of namespace `a`.
fn find(request: &Request, caller: &CallingPod) -> Result<Call, Failure> {
    let (catalog, path) = (&request.router().catalog, request.parts.uri.path());
    let mut segments = path.split('/').skip(1);
    let (first, second) = (segments.next().unwrap_or_default(), segments.next().filter(|it| !it.is_empty()));
    let own = (&*caller.namespace, first, 1 + first.len());
    let other = second.map(|name| (first, name, 2 + first.len() + name.len()));
    let meant = request.parts.headers.get(FUNCTION);
    let found = [Some(own), other].into_iter().flatten().find_map(|(namespace, spelled, length)| {
        // Some clients escape the colon before an alias.
        let name = paths::decode(spelled).filter(|name| meant.is_none_or(|meant| *meant == *key(namespace, name)))?;
        let function = catalog.function(namespace, name.split(':').next()?)?;
        Some((function, name, paths::rest(&path[length..], 0)))
    });

    let (namespace, function) = (&caller.namespace, &caller.function);
    let not_found = |name: &str| {
        Failure::refused(StatusCode::NOT_FOUND, "function_not_found", format!("there is no function {name}"))
    };
    let not_allowed = |callee: &str| {
        let message = format!(
            "{namespace}/{function} may not call {callee}; add it to that Function's spec.allowCallers, or correct the name"
        );
        Failure::refused(StatusCode::FORBIDDEN, "caller_not_allowed", message)
    };
    match found {
        Some((callee, name, path)) if callee.allows(caller) => Ok(Call {
            function: catalog.pick_by_name(&callee.namespace, &name).ok_or_else(|| not_found(&name))?,
            route: None,
            path,
            cut_prefix: String::new(),
            params_lines: ["X-Fissile-Caller: ", namespace, "/", function, "\r\n"].concat().into_bytes(),
        }),
        None if second.is_none() => Err(not_found(first)),
        found => {
            found.iter().for_each(|(callee, ..)| callee.count_refused_caller());
            // The answer does not tell whether another namespace has a function of this name.
            let is_own = found.is_some_and(|(callee, ..)| *callee.namespace == **namespace && first != namespace);
            Err(not_allowed(if is_own { first } else { &path[1..other.map_or(own.2, |(.., length)| length)] }))
        }
    }
}
