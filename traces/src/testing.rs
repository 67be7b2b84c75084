//! Turns tracing on for one thread, and keeps its spans for a test.
#![allow(clippy::panic, clippy::unwrap_used, reason = "a test's helper fails it by panicking")]

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::Range,
    time::SystemTime,
};

use opentelemetry_sdk::trace::SpanData;

use crate::{Tracer, queue::Queue, sampler::Sampler};

thread_local! {
    pub(crate) static TRACER: Cell<Option<&'static Tracer>> = const { Cell::new(None) };
}

/// Tracing is on while this lives.
pub struct Recording {
    tracer: &'static Tracer,
    spans: RefCell<Vec<Recorded>>,
}

#[derive(Clone, Debug)]
pub struct Recorded {
    pub name: String,
    pub trace_id: String,
    pub id: String,
    pub parent: String,
    pub time: Range<SystemTime>,
    attributes: BTreeMap<String, String>,
}

impl Recording {
    /// `sampler` is as in `OTEL_TRACES_SAMPLER`.
    pub fn start(sampler: &str) -> Self {
        let (sampler, queue) = (Sampler::new(sampler, None).unwrap(), Queue::new(10_000, 10_000).unwrap());
        let tracer = &*Box::leak(Box::new(Tracer { sampler, queue }));
        TRACER.set(Some(tracer));
        Self { tracer, spans: RefCell::default() }
    }

    /// In the order in which they were exported.
    pub fn all(&self) -> Vec<Recorded> {
        self.spans.borrow_mut().extend(self.tracer.queue.take_batch().into_iter().map(Recorded::new));
        self.spans.borrow().clone()
    }

    /// The only span of this name.
    #[track_caller]
    pub fn one(&self, name: &str) -> Recorded {
        let all = self.all();
        let [span] = all.iter().filter(|span| span.name == name).collect::<Vec<_>>()[..] else {
            panic!("there is not one span {name:?} in {all:#?}")
        };
        span.clone()
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        TRACER.set(None);
    }
}

impl Recorded {
    fn new(span: SpanData) -> Self {
        Self {
            name: span.name.into(),
            trace_id: span.span_context.trace_id().to_string(),
            id: span.span_context.span_id().to_string(),
            parent: span.parent_span_id.to_string(),
            time: span.start_time..span.end_time,
            attributes: span.attributes.iter().map(|it| (it.key.to_string(), it.value.to_string())).collect(),
        }
    }

    /// Empty if there is none.
    pub fn attribute(&self, key: &str) -> &str {
        self.attributes.get(key).map_or("", String::as_str)
    }

    /// The header that names it, if it is sampled.
    pub fn traceparent(&self) -> String {
        format!("00-{}-{}-01", self.trace_id, self.id)
    }
}
