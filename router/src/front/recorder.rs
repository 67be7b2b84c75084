//! What a call leaves behind: its counts, its line in the log if it failed, its place in the history, and its spans.

use std::{sync::Arc, time::SystemTime};

use fissile_traces::TRACEPARENT;
use fissile_wire::{
    headers::TRIGGER,
    state::history::{CallClass, CallRecord},
};
use http::{HeaderValue, StatusCode};
use tokio::time::Instant;

use super::{
    Request,
    call::Call,
    failure::{Failure, trace_id},
    trace::Trace,
};
use crate::{
    catalog::{Function, RouteOptions},
    dispatch::{CallQueue, OpenCall, Waited},
    history::{History, unix_millis},
    metrics::{Metrics, Row},
    port::Port,
};

const CALLER_LEFT: u16 = 499;
/// In characters. The longest name of a trigger fits.
const TEXT_LIMIT: usize = 400;

/// Counts a call from its arrival to its last byte, however it ends.
pub struct CallRecorder {
    function: Arc<Function>,
    call_queue: Arc<CallQueue>,
    row: Row,
    arrived: Instant,
    /// On a route with weights, until the answer.
    for_canary: Option<OpenCall>,
    entry: Entry,
    trace: Option<Box<Trace>>,
}

/// The facts of a call, which become a [`CallRecord`] only if the history wants one.
struct Entry {
    history: Option<Arc<History>>,
    request_id: HeaderValue,
    traceparent: Option<HeaderValue>,
    trigger: Trigger,
    status: Option<StatusCode>,
    waited: Waited,
    /// From the platform. The function's own failures have only their status.
    cause: Option<String>,
}

enum Trigger {
    Route(Arc<RouteOptions>),
    Event(HeaderValue),
    Other(&'static str),
}

impl CallRecorder {
    pub(super) fn begin(call: &Call, request: &mut Request) -> Self {
        let call_queue = call.function.call_queue(&request.router().dispatcher).clone();
        let row = call_queue.counts.lock().begin(call.pattern(), &request.parts.method);
        let weighted = call.route.as_ref().and_then(|route| route.weighted.as_ref());
        let for_canary =
            weighted.map(|trigger| call_queue.with_route_counts(|counts| counts.open(trigger, request.arrived)));
        let (function, entry) = (call.function.clone(), Entry::new(call, request));
        Self { function, call_queue, row, arrived: request.arrived, for_canary, entry, trace: request.trace.take() }
    }

    /// Its namespace and name.
    pub fn function(&self) -> (&str, &str) {
        (&self.function.namespace, &self.function.name)
    }

    /// What is filled in on the call's way to a pod.
    pub(super) fn notes(&mut self) -> (&mut Waited, Option<&mut Trace>) {
        (&mut self.entry.waited, self.trace.as_deref_mut())
    }

    /// The request's own headers may have made way for the answer's.
    pub(super) fn traceparent(&self) -> Option<&HeaderValue> {
        self.entry.traceparent.as_ref()
    }

    /// The platform could not complete the call, or its answer.
    pub(super) fn failed(&mut self, failure: &Failure, metrics: &Metrics) {
        failure.report(metrics, text(&self.entry.request_id), Some(self.function()));
        self.entry.cause = Some(failure.cause());
        self.trace.iter().for_each(|trace| trace.failed(failure.reason));
    }

    pub(super) fn answered(&mut self, status: StatusCode, metrics: &Metrics) {
        self.entry.status = Some(status);
        self.trace.iter_mut().for_each(|trace| trace.answered(status));
        self.call_queue.counts.lock().answered(&self.row, status.as_u16(), self.arrived.elapsed());
        self.count_for_canary(status.as_u16() >= 400);
        if status.is_server_error() && self.entry.cause.is_none() && metrics.may_log(status) {
            let (request_id, (namespace, function)) = (text(&self.entry.request_id), self.function());
            let (status, cause) = (status.as_u16(), "the function's own answer");
            tracing::warn!(request_id, namespace, function, status, cause, "a call failed");
        }
    }

    fn count_for_canary(&mut self, has_failed: bool) {
        if let Some(call) = self.for_canary.take() {
            self.call_queue.with_route_counts(|counts| counts.close(&call, has_failed));
        }
    }
}

impl Drop for CallRecorder {
    fn drop(&mut self) {
        // A caller who gives up is often the only sign of a function that hangs.
        self.count_for_canary(true);
        let (mut counts, time) = (self.call_queue.counts.lock(), self.arrived.elapsed());
        if self.entry.status.is_none() {
            counts.answered(&self.row, CALLER_LEFT, time);
        }
        counts.end(&self.row, time);
        drop(counts);
        self.entry.write(&self.function, self.row.method, time);
        self.trace.iter_mut().for_each(|trace| trace.wait.waited = self.entry.waited);
    }
}

impl Call {
    /// For a call that has found its function, and is turned down before it asks for a slot.
    pub(super) fn refuse(&self, request: &Request, failure: Failure) -> http::Response<super::Body> {
        let entry = Entry { status: Some(failure.status), cause: Some(failure.cause()), ..Entry::new(self, request) };
        entry.write(&self.function, crate::metrics::label_of(&request.parts.method), request.arrived.elapsed());
        request.refuse_for(Some((&self.function.namespace, &self.function.name)), failure)
    }
}

impl Entry {
    fn new(call: &Call, request: &Request) -> Self {
        let headers = &request.parts.headers;
        let trigger = match (&call.route, request.busy.port) {
            (Some(route), _) => Trigger::Route(route.clone()),
            (None, Port::Private) => Trigger::Other("private"),
            _ if request.is_attempt() => Trigger::Other("async"),
            _ => headers.get(TRIGGER).cloned().map_or(Trigger::Other("internal"), Trigger::Event),
        };
        Self {
            history: request.router().history.clone(),
            request_id: request.id.clone(),
            traceparent: headers.get(TRACEPARENT).cloned(),
            trigger,
            status: None,
            waited: Waited::No,
            cause: None,
        }
    }

    fn write(&self, function: &Function, method: &str, took: std::time::Duration) {
        let Some(history) = &self.history else { return };
        let status = self.status.map_or(CALLER_LEFT, |status| status.as_u16());
        let (class, duration_us) = (CallClass::of(status, self.cause.is_some()), took.as_micros() as u64);
        let cold = self.waited == Waited::ForPod;
        let record = || CallRecord {
            at_ms: unix_millis(SystemTime::now() - took),
            function: function.name.to_string(),
            version: (!function.version.is_empty()).then(|| function.version.to_string()),
            trigger: match &self.trigger {
                Trigger::Route(route) => format!("HTTPTrigger/{}", route.name),
                Trigger::Event(name) => shortened(text(name)),
                Trigger::Other(name) => (*name).into(),
            },
            method: method.into(),
            status,
            duration_us,
            cold,
            request_id: text(&self.request_id).into(),
            trace_id: self.traceparent.as_ref().and_then(trace_id).map(String::from),
            cause: match (&self.cause, self.status) {
                (Some(cause), _) => Some(shortened(cause)),
                (None, None) => Some("the caller left before the answer".into()),
                (None, Some(status)) => {
                    (class != CallClass::Success).then(|| format!("the function answered {status}"))
                }
            },
        };
        history.write(function.page(), |journal| journal.add(class, duration_us, cold, record));
    }
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or_default()
}

fn shortened(text: &str) -> String {
    text.chars().take(TEXT_LIMIT).collect()
}
