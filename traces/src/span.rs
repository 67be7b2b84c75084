//! A span while it lasts, and what is said of it afterwards.

use std::{borrow::Cow, ops::Range};

use http::{HeaderMap, HeaderValue};
use opentelemetry::{KeyValue, Value, trace::SpanKind};
use tokio::time::Instant;

use crate::{
    Tracer,
    queue::{Ended, Parent},
    traceparent::{TRACEPARENT, TRACESTATE, Traceparent},
    tracer,
};

/// With the queue's size, this bounds the memory of spans.
const LONGEST_TEXT: usize = 256;

/// Those who make one get `None` while tracing is off. Nothing is exported unless it is ended.
#[derive(Clone, Copy)]
pub struct Span {
    tracer: &'static Tracer,
    own: Traceparent,
    parent: Parent,
    started: Instant,
}

impl Span {
    /// The first of a new trace.
    #[inline]
    pub fn root() -> Option<Self> {
        Self::following(None)
    }

    /// A child of the span that a `traceparent` names. Without a valid one, it begins a trace.
    #[inline]
    pub fn following(traceparent: Option<&[u8]>) -> Option<Self> {
        tracer().map(|tracer| Self::new(tracer, traceparent))
    }

    /// As [`Self::following`] the headers, which from now on name the new span.
    #[inline]
    pub fn joining(headers: &mut HeaderMap) -> Option<Self> {
        tracer().map(|tracer| Self::join(tracer, headers))
    }

    fn join(tracer: &'static Tracer, headers: &mut HeaderMap) -> Self {
        let mut given = headers.get_all(TRACEPARENT).iter();
        let span = Self::new(tracer, given.next().filter(|_| given.next().is_none()).map(HeaderValue::as_bytes));
        if span.parent == Parent::None {
            headers.remove(TRACESTATE);
        }
        headers.insert(TRACEPARENT, span.traceparent());
        span
    }

    fn new(tracer: &'static Tracer, traceparent: Option<&[u8]>) -> Self {
        let parent = traceparent.and_then(Traceparent::parse);
        let trace_id = parent.map_or_else(|| fastrand::u128(1..), |parent| parent.trace_id);
        let own = Traceparent {
            trace_id,
            span_id: fastrand::u64(1..),
            is_sampled: tracer.sampler.samples(trace_id, parent.map(|parent| parent.is_sampled)),
            is_random: parent.is_some_and(|parent| parent.is_random),
        };
        let parent = parent.map_or(Parent::None, |parent| Parent::Remote(parent.span_id));
        Self { tracer, own, parent, started: Instant::now() }
    }

    pub fn child(&self) -> Self {
        let own = Traceparent { span_id: fastrand::u64(1..), ..self.own };
        Self { tracer: self.tracer, own, parent: Parent::Local(self.own.span_id), started: Instant::now() }
    }

    /// Another child of this span's parent.
    pub fn sibling(&self) -> Self {
        Self { parent: self.parent, ..self.child() }
    }

    pub fn is_sampled(&self) -> bool {
        self.own.is_sampled
    }

    pub fn started(&self) -> Instant {
        self.started
    }

    pub fn trace_id(&self) -> String {
        format!("{:032x}", self.own.trace_id)
    }

    /// The header that makes the receiver's spans children of this one.
    pub fn traceparent(&self) -> HeaderValue {
        self.own.header()
    }

    /// Ends it now. It is described and exported if it is sampled, or has an `error`.
    pub fn end(self, error: Option<&'static str>, describe: impl FnOnce() -> Description) {
        if self.is_sampled() || error.is_some() {
            self.export(self.started..Instant::now(), describe().failed(error));
        }
    }

    /// Exports it with these times, sampled or not. This never waits.
    pub fn export(self, time: Range<Instant>, description: Description) {
        self.tracer.queue.push(Ended { own: self.own, parent: self.parent, time, description });
    }
}

/// It is read by all who can read traces, so it takes no body, query, credential or text of an error.
#[derive(Debug)]
pub struct Description {
    pub(crate) kind: SpanKind,
    pub(crate) name: String,
    pub(crate) attributes: Vec<KeyValue>,
    pub(crate) error: Option<Cow<'static, str>>,
}

impl Description {
    pub fn new(kind: SpanKind, name: impl Into<String>) -> Self {
        let mut name = name.into();
        name.truncate(name.floor_char_boundary(LONGEST_TEXT));
        Self { kind, name, attributes: Vec::with_capacity(8), error: None }
    }

    /// For a number, a flag or a constant.
    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.attributes.push(KeyValue::new(key, value));
        self
    }

    /// An empty text is left out, and a long one is cut.
    pub fn text(self, key: &'static str, text: &str) -> Self {
        match &text[..text.floor_char_boundary(LONGEST_TEXT)] {
            "" => self,
            text => self.with(key, text.to_owned()),
        }
    }

    /// `version` may be an alias, or empty.
    pub fn function(self, namespace: &str, name: &str, version: &str) -> Self {
        self.text("fissile.namespace", namespace).text("faas.name", name).text("faas.version", version)
    }

    /// `error` is one of a few fixed words, and becomes `error.type`.
    pub fn failed(self, error: Option<impl Into<Cow<'static, str>>>) -> Self {
        Self { error: error.map(Into::into), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Recording;

    const CALLER: &str = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";

    fn headers(traceparents: &[&'static str]) -> HeaderMap {
        let all = traceparents.iter().map(|value| (TRACEPARENT, *value)).chain([(TRACESTATE, "a=b")]);
        all.map(|(name, value)| (name, HeaderValue::from_static(value))).collect()
    }

    fn named(name: &'static str) -> impl FnOnce() -> Description {
        move || Description::new(SpanKind::Internal, name)
    }

    #[test]
    fn with_tracing_off_headers_stay_as_they_are() {
        let mut given = headers(&["nonsense"]);
        assert!(Span::joining(&mut given).is_none());
        assert_eq!(given, headers(&["nonsense"]));
    }

    #[test]
    fn a_span_takes_its_callers_place_in_the_headers() {
        let (recording, mut given) = (Recording::start("parentbased_always_off"), headers(&[CALLER]));
        let span = Span::joining(&mut given).unwrap();
        span.child().end(None, named("inner"));
        span.end(None, named("outer"));

        let (inner, outer) = (recording.one("inner"), recording.one("outer"));
        assert_eq!((&*outer.trace_id, &*outer.parent), (&CALLER[3..35], &CALLER[36..52]));
        assert_eq!((&inner.trace_id, &inner.parent), (&outer.trace_id, &outer.id));
        assert_eq!(given[TRACEPARENT], format!("00-{}-{}-01", outer.trace_id, outer.id));
        assert_eq!(given[TRACESTATE], "a=b");
    }

    #[test]
    fn without_one_valid_traceparent_a_trace_begins_with_no_state() {
        let _recording = Recording::start("always_on");
        for mut given in [headers(&[]), headers(&["nonsense"]), headers(&[CALLER, CALLER])] {
            let span = Span::joining(&mut given).unwrap();
            assert!(span.parent == Parent::None && span.trace_id() != CALLER[3..35]);
            assert_eq!(given, HeaderMap::from_iter([(TRACEPARENT, span.traceparent())]));
        }
    }

    #[test]
    fn a_span_that_is_not_sampled_is_exported_only_if_it_fails() {
        let recording = Recording::start("always_off");
        Span::root().unwrap().end(None, || panic!("it need not be described"));
        Span::root().unwrap().end(Some("broken"), || named("failed")().text("long", &"€".repeat(1000)));
        let failed = recording.one("failed");
        assert_eq!((failed.attribute("error.type"), failed.attribute("long").len()), ("broken", 255));
        assert_eq!(recording.all().len(), 1);
    }
}
