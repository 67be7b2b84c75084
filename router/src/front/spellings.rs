//! Finds the guards that a request would get around by spelling its path in another way.
//!
//! With an open route at `/app` and a guarded one at `/app/admin`, the router gives `/app//Admin` to the first. The
//! function's framework may well read it as `/app/admin`. So such a request must pass the second route's guard too.

use std::{borrow::Cow, collections::BTreeSet, sync::Arc};

use fissile_crds::routes::{Lookup, Route, RouteTable};
use percent_encoding::percent_decode_str;

use super::Request;
use crate::catalog::{Guard, GuardedRoutes, Target};

/// A path that is still escaped after this many rounds is refused unread.
const DECODINGS: usize = 4;

/// `None` if the path cannot be judged. `path` is the decoded one, by which `route` has won.
pub(super) fn other_guards(
    table: &RouteTable<Target>,
    request: &Request,
    (route, path): (&Route, &str),
    beside: &[Arc<GuardedRoutes>],
) -> Option<Vec<Arc<Guard>>> {
    let sent_method = request.parts.method.as_str();
    let method = sent_method.to_ascii_uppercase();
    // Frameworks answer HEAD with the code for GET.
    let methods = [Some(&*method), (method == "HEAD").then_some("GET")];
    let mut guards = Vec::<Arc<Guard>>::new();
    for reading in readings(request.parts.uri.path(), beside)? {
        for method in methods.into_iter().flatten() {
            let (other, guard) = match table.find(request.host(), method, &reading) {
                Lookup::Found(other, target) => (other, &target.options.guard),
                Lookup::TooCostly => return None,
                Lookup::NotFound | Lookup::WrongMethod(_) => continue,
            };
            let is_beside = other.namespace == route.namespace
                && other.name != route.name
                && beside.iter().any(|routes| routes.triggers.contains(&other.name));
            // Then `route` is an exception that its author has made to it.
            let is_as_sent = reading.trim_end_matches('/') == path.trim_end_matches('/');
            let was_outranked =
                || is_as_sent && other.methods.contains(sent_method) && other.prefix_len(path).is_some();
            if let Some(guard) = guard.as_ref().filter(|_| is_beside && !was_outranked())
                && !guards.iter().any(|known| Arc::ptr_eq(known, guard))
            {
                guards.push(guard.clone());
            }
        }
    }
    Some(guards)
}

/// An open route that cuts its prefix off can show the function any path. So inside a guarded prefix it is no
/// exception, and has that prefix's guard.
pub(super) fn enclosing_guards<'a>(
    method: &'a str,
    (route, path): (&'a Route, &'a str),
    beside: &'a [Arc<GuardedRoutes>],
) -> impl Iterator<Item = &'a Arc<Guard>> {
    let encloses = move |outer: &Route| {
        let is_narrower = outer.prefix_len(path).is_some_and(|length| Some(length) < route.prefix_len(path));
        outer.host == route.host && outer.methods.contains(method) && is_narrower
    };
    beside.iter().flat_map(|routes| &routes.prefixes).filter(move |(outer, _)| encloses(outer)).map(|(_, guard)| guard)
}

/// The paths that a server could take `raw` for. `None` if it has a `..`, which servers resolve in too many ways.
fn readings(raw: &str, beside: &[Arc<GuardedRoutes>]) -> Option<BTreeSet<String>> {
    let whole = decoded(raw)?.replace('\\', "/");
    let cut = whole.split(['?', '#', '\0']).next().unwrap_or_default();
    // A URL parser takes what follows two slashes for a host.
    let past_host = cut.strip_prefix("//").and_then(|rest| rest.trim_start_matches('/').split_once('/'));
    // Many servers split a path before they decode it.
    let by_segment = raw.split('/').map(|segment| Some(decoded(segment)?.replace('/', "%2F")));
    let by_segment = by_segment.collect::<Option<Vec<_>>>()?.join("/");

    let as_guarded = |segment: &str| {
        let folded = segment.to_uppercase().to_lowercase();
        beside.iter().find_map(|routes| routes.segments.get(&folded)).cloned().unwrap_or_else(|| segment.to_owned())
    };
    let mut readings = BTreeSet::new();
    for text in BTreeSet::from([&*whole, cut, past_host.map_or(cut, |(_, rest)| rest), &by_segment]) {
        let text = text.replace(['\t', '\r', '\n'], "");
        let segments: Vec<_> = super::load_paths::segments(&text).filter(|segment| *segment != ".").collect();
        if segments.contains(&"..") {
            return None;
        }
        let respelled: Vec<_> = segments.iter().map(|segment| as_guarded(segment)).collect();
        for path in [segments.join("/"), respelled.join("/")] {
            readings.extend([format!("/{path}"), format!("/{path}/")]);
        }
    }
    Some(readings)
}

fn decoded(text: &str) -> Option<String> {
    let mut text = text.to_owned();
    for _ in 0..DECODINGS {
        match percent_decode_str(&text).decode_utf8_lossy() {
            Cow::Borrowed(_) => return Some(text),
            Cow::Owned(shorter) => text = shorter,
        }
    }
    None
}
