//! The router's series: Fission's under their own names, and ours as `fissile_router_*`.
//!
//! A called function has some sixty lines, so the page is written piece by piece as it is sent.

use std::{
    collections::{BTreeMap, HashSet},
    iter::once,
    sync::Arc,
};

use crate::{
    Router,
    catalog::Function,
    dispatch::CallQueue,
    metrics::{
        CallCounts, Histogram, PathCounts,
        text::{Family, Kind, Labels},
    },
};

/// The functions or routes in one piece.
const PIECE: usize = 32;

type Called = (Arc<Function>, Arc<CallQueue>);
/// By path and method, over all functions: a route with weights has several.
type Requests = ((Arc<str>, &'static str), Totals);
type Series<T> = (&'static str, Kind, &'static str, fn(&T, &mut Family));

#[derive(Default)]
struct Totals {
    in_flight: u32,
    time: Histogram,
    by_code: BTreeMap<u16, u64>,
}

const OF_FUNCTIONS: &[Series<Called>] = &[
    ("fissile_router_queue_depth", Kind::Gauge, "Calls that wait for a slot.", |(function, call_queue), family| {
        family.value(&names(function), call_queue.depth().0);
    }),
    ("fissile_router_calls_running", Kind::Gauge, "Calls that hold a slot.", |(function, call_queue), family| {
        family.value(&names(function), call_queue.depth().1);
    }),
    ("fissile_router_queue_wait_seconds", Kind::Histogram, "The wait of calls that had to queue.", queue_waits),
    ("fission_function_calls_total", Kind::Counter, "Calls of a function.", |called, family| {
        each_answer(called, |labels, _, time| family.value(labels, time.count()));
    }),
    ("fission_function_errors_total", Kind::Counter, "Calls answered 400 or more.", |called, family| {
        each_answer(called, |labels, code, time| {
            if code >= 400 {
                family.value(labels, time.count());
            }
        });
    }),
    ("fission_function_overhead_seconds", Kind::Histogram, "Time to an answer's headers.", |called, family| {
        each_answer(called, |labels, _, time| family.histogram(labels, time));
    }),
];

const OF_REQUESTS: &[Series<Requests>] = &[
    ("http_requests_in_flight", Kind::Gauge, "Requests being served.", |((path, method), totals), family| {
        family.value(&[("method", method), ("path", path)], totals.in_flight);
    }),
    ("http_requests_duration_seconds", Kind::Histogram, "Time to an answer's last byte.", |(key, totals), family| {
        family.histogram(&[("method", key.1), ("path", &key.0)], &totals.time);
    }),
    ("http_requests_total", Kind::Counter, "Requests answered.", |((path, method), totals), family| {
        for (code, count) in &totals.by_code {
            family.value(&[("code", &code.to_string()), ("method", method), ("path", path)], count);
        }
    }),
];

pub fn page(router: &Router) -> impl Iterator<Item = String> + Send + use<> {
    let functions = router.catalog.functions_and_versions();
    let own = of_router(router, router.catalog.function_count());
    let own = own + &refusals(router, &functions);
    let called: Vec<Called> = functions
        .into_iter()
        .filter_map(|function| Some((function.clone(), function.used_call_queue()?.clone())))
        .collect();

    let (table, mut requests) = (router.catalog.table(), BTreeMap::new());
    let served: HashSet<&str> = table.iter().map(|(route, _)| &*route.path).collect();
    for (function, call_queue) in &called {
        let mut counts = call_queue.counts.lock();
        counts
            .paths
            .retain(|row| row.in_flight > 0 || row.path == function.internal_path || served.contains(&*row.path));
        add_requests(&counts, &mut requests);
    }
    add_requests(&router.metrics.own.lock(), &mut requests);
    once(own).chain(pieces(OF_FUNCTIONS, called)).chain(pieces(OF_REQUESTS, requests.into_iter().collect()))
}

fn pieces<T: Send + Sync>(all: &'static [Series<T>], subjects: Vec<T>) -> impl Iterator<Item = String> + Send {
    let starts = (0..subjects.len()).step_by(PIECE);
    all.iter().flat_map(move |series| starts.clone().map(move |start| (series, start))).map(move |(series, start)| {
        let (name, kind, help, write) = *series;
        let mut family = if start == 0 { Family::begin(name, kind, help) } else { Family::resume(name) };
        subjects[start..].iter().take(PIECE).for_each(|subject| write(subject, &mut family));
        family.into_text()
    })
}

fn of_router(router: &Router, functions: usize) -> String {
    let mut failures =
        Family::begin("fission_invocation_failures_total", Kind::Counter, "Calls that the platform failed.");
    for ((component, reason), count) in router.metrics.failures.lock().iter() {
        failures.value(&[("component", component), ("reason", reason)], count);
    }
    let gauges = [
        ("fissile_router_routes", "HTTPTriggers that are served.", router.catalog.table().iter().count()),
        ("fissile_router_functions", "Functions that are known.", functions),
        ("fissile_router_active_functions", "Functions with pods or recent calls.", router.dispatcher.active_queues()),
        ("fissile_router_agent_sessions", "Sessions with agents.", router.dispatcher.open_sessions()),
        ("fissile_router_operator_links", "Links to operator replicas.", router.dispatcher.open_links()),
        ("fissile_router_peer_links", "Links to the other routers, for rate limits.", router.limits.linked_peers()),
        ("fissile_router_connections", "Connections of callers, WebSockets included.", router.tasks.len()),
    ];
    let gauges = gauges.map(|(name, help, value)| {
        let mut gauge = Family::begin(name, Kind::Gauge, help);
        gauge.value(&[], value);
        gauge
    });
    once(failures).chain(gauges).map(Family::into_text).collect()
}

/// A series begins with its first refusal.
fn refusals(router: &Router, functions: &[Arc<Function>]) -> String {
    let help = "Calls that a route's auth or rateLimit refused.";
    let mut of_routes = Family::begin("fissile_router_route_refusals_total", Kind::Counter, help);
    for (route, target) in router.catalog.table().iter() {
        for (reason, count) in target.options.guard.iter().flat_map(|it| it.refusals()).filter(|(_, count)| *count > 0)
        {
            of_routes.value(
                &[("reason", reason), ("trigger_name", &route.name), ("trigger_namespace", &route.namespace)],
                count,
            );
        }
    }
    let help = "Private calls from functions that allowCallers does not list.";
    let mut of_functions = Family::begin("fissile_router_caller_refusals_total", Kind::Counter, help);
    for function in functions.iter().filter(|function| function.refused_callers() > 0) {
        of_functions.value(&names(function), function.refused_callers());
    }
    of_routes.into_text() + &of_functions.into_text()
}

/// The series of a Function's own spec have no `function_version`.
fn names(function: &Function) -> Vec<(&'static str, &str)> {
    let version = Some(("function_version", &*function.version)).filter(|(_, version)| !version.is_empty());
    [("function_name", &*function.name), ("function_namespace", &function.namespace)]
        .into_iter()
        .chain(version)
        .collect()
}

fn queue_waits((function, call_queue): &Called, family: &mut Family) {
    let waits = call_queue.counts.lock().waits.clone();
    for (for_pod, wait) in waits {
        let mut labels = names(function);
        labels.push(("waited_for", if for_pod { "pod" } else { "slot" }));
        family.histogram(&labels, &wait);
    }
}

/// Visits the times to the headers, by route and status.
fn each_answer((function, call_queue): &Called, mut visit: impl FnMut(Labels, u16, &Histogram)) {
    // Copied, so that no call waits while lines are written.
    let rows = call_queue.counts.lock().paths.clone();
    for PathCounts { path, method, to_headers, .. } in rows {
        for (code, time) in to_headers {
            let text = code.to_string();
            let labels = [
                ("code", &*text),
                ("function_name", &function.name),
                ("function_namespace", &function.namespace),
                ("function_version", &function.version),
                ("method", method),
                ("path", &path),
            ];
            visit(&labels, code, &time);
        }
    }
}

fn add_requests(counts: &CallCounts, requests: &mut BTreeMap<(Arc<str>, &'static str), Totals>) {
    for row in &counts.paths {
        let totals = requests.entry((row.path.clone(), row.method)).or_default();
        totals.in_flight += row.in_flight;
        totals.time.add(&row.to_last_byte);
        for (code, time) in &row.to_headers {
            *totals.by_code.entry(*code).or_default() += time.count();
        }
    }
}
