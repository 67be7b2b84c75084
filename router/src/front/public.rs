//! The public port: the router's own pages, and HTTPTriggers.

use std::{borrow::Cow, sync::Arc};

use fissile_crds::routes::Lookup;
use http::{
    HeaderValue, Method, Response, StatusCode,
    header::{ACCESS_CONTROL_REQUEST_METHOD, ALLOW, ORIGIN},
};
use hyper::body::Incoming;
use serde_json::json;

use super::{
    Body, Request,
    call::Call,
    failure::{Failure, answer, empty, no_route},
    guard, paths, spellings,
};
use crate::{
    catalog::Guard,
    upstream::{Payload, params_lines},
};

const LOGIN: &str = "/auth/login";
pub(super) const PROBES: [&str; 2] = [HEALTH, READINESS];
const HEALTH: &str = "/router-healthz";
const READINESS: &str = "/readyz";
const UNMATCHED: &str = "unmatched";

pub(super) async fn serve(request: &mut Request, body: Incoming) -> Response<Body> {
    if let Some(login) = &request.router().login
        && (&request.parts.method, request.parts.uri.path()) == (&Method::POST, LOGIN)
    {
        return match Box::pin(login.log_in(request, body)).await {
            Ok(response) => {
                request.has_unread_body = false;
                request.answer(LOGIN, response)
            }
            Err(failure) => request.refuse(failure),
        };
    }
    if let Some(response) = probe(request).or_else(|| preflight(request)) {
        return response;
    }
    let Found { mut call, other_guards } = match find(request) {
        Ok(found) => found,
        Err(miss) => {
            return check_login(request).map_or_else(|failure| request.refuse(failure), |()| missed(request, &miss));
        }
    };
    let Call { route, params_lines, .. } = &mut call;
    let (cors, guard) = route.as_deref().map_or((None, None), |route| (route.cors.clone(), route.guard.as_ref()));
    let cors = cors.map(|cors| (cors, request.parts.headers.get(ORIGIN).cloned()));
    // A route's own credentials take the place of the login, which would need the same header.
    let mut admitted =
        if guard.is_some_and(|guard| guard.asks_for_credentials()) { Ok(()) } else { check_login(request) };
    if admitted.is_ok() && (guard.is_some() || !other_guards.is_empty()) {
        admitted = guard::admit(request, guard.into_iter().chain(&other_guards), params_lines).await;
    }
    let mut response = match admitted {
        Ok(()) => call.serve(request, Payload::Stream(body)).await,
        Err(failure) => {
            request.trace.iter_mut().for_each(|trace| trace.found(&call));
            call.refuse(request, failure)
        }
    };
    if let Some((cors, origin)) = cors {
        cors.decorate(origin, response.headers_mut());
    }
    response
}

fn check_login(request: &Request) -> Result<(), Failure> {
    request.router().login.as_ref().map_or(Ok(()), |login| login.check(&request.parts.headers))
}

struct Found {
    call: Call,
    /// Those of the routes that the function could take the path for.
    other_guards: Vec<Arc<Guard>>,
}

enum Miss {
    NotFound,
    WrongMethod(String),
    NotText,
    Ambiguous,
    TooCostly,
}

fn find(request: &Request) -> Result<Found, Miss> {
    let (catalog, raw) = (&request.router().catalog, request.parts.uri.path());
    let (table, path) = (catalog.table(), paths::decode(raw));
    // A prefix route passes on any bytes, but a variable's value must be text.
    let is_text = path.is_some();
    let path = path.unwrap_or_else(|| percent_encoding::percent_decode_str(raw).decode_utf8_lossy());
    let (route, target) = match table.find(request.host(), request.parts.method.as_str(), &path) {
        Lookup::Found(route, target) => (route, target),
        Lookup::WrongMethod(allowed) => return Err(Miss::WrongMethod(allowed.to_string())),
        Lookup::NotFound => return Err(Miss::NotFound),
        Lookup::TooCostly => return Err(Miss::TooCostly),
    };
    let variables = route.variables(&path);
    if !is_text && variables.iter().any(|(_, value)| value.contains(char::REPLACEMENT_CHARACTER)) {
        return Err(Miss::NotText);
    }
    let (seen_path, cut_prefix) = match (target.options.keep_prefix, route.is_prefix) {
        (true, _) => (raw.to_owned().into(), ""),
        (false, false) => (Cow::Borrowed("/"), ""),
        (false, true) => {
            let length = route.prefix_len(&path).ok_or(Miss::NotFound)?;
            (paths::rest(raw, length), paths::prefix(raw, length))
        }
    };
    let mut other_guards = match &*target.beside {
        [] => Vec::new(),
        beside => spellings::other_guards(&table, request, (route, &path), beside).ok_or(Miss::Ambiguous)?,
    };
    let is_open = || target.options.guard.as_ref().is_none_or(|guard| !guard.asks_for_credentials());
    if !target.beside.is_empty() && route.is_prefix && !target.options.keep_prefix && is_open() {
        for guard in spellings::enclosing_guards(request.parts.method.as_str(), (route, &path), &target.beside) {
            if !other_guards.iter().any(|known| Arc::ptr_eq(known, guard)) {
                other_guards.push(guard.clone());
            }
        }
    }
    let call = Call {
        function: target.functions.as_ref().and_then(|functions| catalog.pick(functions)).ok_or(Miss::NotFound)?,
        route: Some(target.options.clone()),
        path: seen_path,
        cut_prefix: cut_prefix.to_owned(),
        params_lines: params_lines(&variables),
    };
    Ok(Found { call, other_guards })
}

fn missed(request: &Request, miss: &Miss) -> Response<Body> {
    let reads = matches!(request.parts.method, Method::GET | Method::HEAD);
    match (request.parts.uri.path(), miss) {
        ("/", _) if reads => request.answer("/", empty(StatusCode::OK)),
        ("/_version", _) if reads => {
            let version = json!({"Build": {"Name": "fissile", "Version": env!("CARGO_PKG_VERSION")}});
            request.answer("/_version", answer(StatusCode::OK, "application/json", format!("{version}\n")))
        }
        // A router that was restarted in its pod gets calls before Kubernetes has seen that it is not ready.
        (_, Miss::NotFound) if !request.router().catalog.is_complete() => {
            let message = "the router has not read its routes yet; try again";
            request.refuse(Failure::refused(StatusCode::SERVICE_UNAVAILABLE, "router_starting", message))
        }
        (_, Miss::NotFound) => request.answer(UNMATCHED, no_route(StatusCode::NOT_FOUND)),
        (_, Miss::TooCostly) => {
            let message = "the path is too long for the regular expressions of the routes that may match it";
            request.refuse(Failure::refused(StatusCode::URI_TOO_LONG, "path_too_costly", message))
        }
        (_, Miss::Ambiguous) => {
            let message =
                "the path could be read as that of a protected route; send it with no \"..\", and escape it once";
            request.refuse(Failure::bad_request(message))
        }
        (_, Miss::NotText) => request.refuse(Failure::bad_request("a path variable is not UTF-8")),
        (_, Miss::WrongMethod(allowed)) => {
            let mut response = no_route(StatusCode::METHOD_NOT_ALLOWED);
            response.headers_mut().extend(HeaderValue::try_from(allowed).map(|allowed| (ALLOW, allowed)));
            request.answer(UNMATCHED, response)
        }
    }
}

/// The paths that need no token. No template can take them, but an application that owns its host does.
fn probe(request: &Request) -> Option<Response<Body>> {
    let (path, verdict) = match request.parts.uri.path() {
        HEALTH => (HEALTH, Ok(())),
        READINESS => (READINESS, request.router().ready()),
        _ => return None,
    };
    let table = request.router().catalog.table();
    if matches!(table.find(request.host(), request.parts.method.as_str(), path), Lookup::Found(route, _) if route.path == "/")
    {
        return None;
    }
    let refusal = |reason| answer(StatusCode::SERVICE_UNAVAILABLE, "text/plain; charset=utf-8", format!("{reason}\n"));
    Some(request.answer(path, verdict.map_or_else(refusal, |()| empty(StatusCode::OK))))
}

/// Answers OPTIONS for a route with `corsConfig`. This comes before the token, which a browser does not send here.
fn preflight(request: &Request) -> Option<Response<Body>> {
    if request.parts.method != Method::OPTIONS {
        return None;
    }
    let (headers, table) = (&request.parts.headers, request.router().catalog.table());
    let path = percent_encoding::percent_decode_str(request.parts.uri.path()).decode_utf8_lossy();
    let asked = headers.get(ACCESS_CONTROL_REQUEST_METHOD).and_then(|method| method.to_str().ok());
    let (route, target) =
        asked.into_iter().chain(["OPTIONS"]).find_map(|method| match table.find(request.host(), method, &path) {
            Lookup::Found(route, target) if method == "OPTIONS" || target.options.cors.is_some() => {
                Some((route, target))
            }
            _ => None,
        })?;
    let cors = target.options.cors.as_ref()?;
    match headers.get(ORIGIN).zip(asked) {
        Some((origin, _)) => Some(match cors.preflight(origin, headers) {
            Some(allowed) => {
                let mut response = empty(StatusCode::NO_CONTENT);
                *response.headers_mut() = allowed;
                request.answer("preflight", response)
            }
            None => {
                let message = "the origin is not among the route's corsConfig.allowOrigins";
                request.refuse(Failure::refused(StatusCode::FORBIDDEN, "origin_not_allowed", message))
            }
        }),
        None if route.methods.contains("OPTIONS") => None,
        // The function never asked for OPTIONS.
        None => Some(request.answer("preflight", empty(StatusCode::NO_CONTENT))),
    }
}
