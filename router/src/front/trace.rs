//! The spans of one request. They are exported together when it has ended, if it is sampled or has failed.
//!
//! ```text
//!  GET /orders/{id}    from the arrival to the last byte
//!    queue             only if it waited, with the phases of a load that it waited for
//!    call shop/orders  from the connection to the runtime on. The function's `traceparent` names this one
//! ```

mod wait;

use std::sync::{Arc, OnceLock};

use fissile_traces::{Description, Span, SpanKind, TRACEPARENT};
use http::{HeaderMap, HeaderValue, StatusCode, request::Parts};
use tokio::time::Instant;

use self::wait::Wait;
use super::{call::Call, public::PROBES};
use crate::{catalog::Function, connections::Endpoint, metrics::label_of, port::Port};

pub struct Trace {
    span: Span,
    port: Port,
    method: &'static str,
    request_id: HeaderValue,
    /// The function, and the pattern of the path that led to it.
    target: Option<(Arc<Function>, Arc<str>)>,
    /// What names an answer that involved no function. The first one stays.
    label: OnceLock<&'static str>,
    /// The `reason` of the router's own failure.
    reason: OnceLock<&'static str>,
    status: Option<StatusCode>,
    pub wait: Wait,
    call: Option<(Span, Arc<Endpoint>)>,
}

impl Trace {
    /// From here on, the request's `traceparent` names its span. `None` if tracing is off.
    #[inline]
    pub fn begin(request: &mut Parts, port: Port, id: &HeaderValue) -> Option<Box<Self>> {
        if !fissile_traces::is_on() || port == Port::Public && PROBES.contains(&request.uri.path()) {
            return None;
        }
        let span = Span::joining(&mut request.headers)?;
        Some(Box::new(Self {
            span,
            port,
            method: label_of(&request.method),
            request_id: id.clone(),
            target: None,
            label: OnceLock::new(),
            reason: OnceLock::new(),
            status: None,
            wait: Wait::new(span.started()),
            call: None,
        }))
    }

    pub fn found(&mut self, call: &Call) {
        self.target = Some((call.function.clone(), call.pattern().clone()));
    }

    pub fn calling(&mut self, endpoint: &Arc<Endpoint>, headers: &mut HeaderMap) {
        let span = self.span.child();
        headers.insert(TRACEPARENT, span.traceparent());
        self.call = Some((span, endpoint.clone()));
    }

    pub fn labelled(&self, label: &'static str) {
        self.label.get_or_init(|| label);
    }

    pub fn failed(&self, reason: &'static str) {
        self.reason.get_or_init(|| reason);
    }

    pub fn answered(&mut self, status: StatusCode) {
        self.status = Some(status);
    }

    /// A 4xx is the caller's affair.
    fn error(&self) -> Option<&str> {
        match (&self.status, self.reason.get()) {
            (None, _) => Some("caller_left"),
            (Some(status), _) if status.is_client_error() => None,
            (_, Some(reason)) => Some(reason),
            (Some(status), None) => status.is_server_error().then(|| status.as_str()),
        }
    }

    /// What the request's span and the call's have in common.
    fn describe(&self, kind: SpanKind, name: String) -> Description {
        let method = if self.method == "OTHER" { "_OTHER" } else { self.method };
        let mut span = Description::new(kind, name).with("http.request.method", method);
        if let Some(status) = self.status {
            span = span.with("http.response.status_code", i64::from(status.as_u16()));
        }
        span.failed(self.error().map(String::from))
    }

    fn describe_request(&self) -> Description {
        let verb = if self.method == "OTHER" { "HTTP" } else { self.method };
        let span = match (&self.target, self.label.get()) {
            (Some((function, pattern)), _) => self
                .describe(SpanKind::Server, format!("{verb} {pattern}"))
                .text("http.route", pattern)
                .function(&function.namespace, &function.name, &function.version)
                .with("faas.coldstart", self.wait.is_cold()),
            (None, Some(label)) => self.describe(SpanKind::Server, format!("{verb} {label}")),
            (None, None) => self.describe(SpanKind::Server, verb.into()),
        };
        let port = match self.port {
            Port::Public => "public",
            Port::Internal => "internal",
            Port::Private => "private",
        };
        span.with("fissile.port", port)
            .text("fissile.request_id", self.request_id.to_str().unwrap_or_default())
            .text("fissile.reason", self.reason.get().unwrap_or(&""))
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        if !self.span.is_sampled() && self.error().is_none() {
            return;
        }
        let now = Instant::now();
        self.wait.export(&self.span, now);
        if let Some(((span, endpoint), (function, _))) = self.call.as_ref().zip(self.target.as_ref()) {
            let call = self.describe(SpanKind::Client, format!("call {}/{}", function.namespace, function.name));
            let call = call.text("fissile.pod.uid", &endpoint.pod.uid).text("fissile.pod.address", &endpoint.host);
            span.export(span.started()..now, call);
        }
        self.span.export(self.span.started()..now, self.describe_request());
    }
}
