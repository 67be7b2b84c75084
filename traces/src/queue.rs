//! Spans that have ended, and wait to be exported.

use std::{collections::VecDeque, ops::Range, time::SystemTime};

use opentelemetry::{
    InstrumentationScope, KeyValue,
    trace::{SpanContext, SpanId, Status, TraceFlags, TraceState},
};
use opentelemetry_sdk::trace::SpanData;
use parking_lot::Mutex;
use prometheus::{IntCounter, IntCounterVec, Opts};
use tokio::{sync::Notify, time::Instant};

use crate::{Description, traceparent::Traceparent};

pub struct Ended {
    pub own: Traceparent,
    pub parent: Parent,
    pub time: Range<Instant>,
    pub description: Description,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parent {
    None,
    Local(u64),
    Remote(u64),
}

pub struct Queue {
    spans: Mutex<VecDeque<Ended>>,
    capacity: usize,
    batch_size: usize,
    filled: Notify,
    pub counts: IntCounterVec,
    pub exported: IntCounter,
    pub failed: IntCounter,
    dropped: IntCounter,
}

impl Queue {
    pub fn new(capacity: usize, batch_size: usize) -> prometheus::Result<Self> {
        let help =
            "Spans that were exported, that the collector failed to take, or that were dropped from a full queue.";
        let counts = IntCounterVec::new(Opts::new("fissile_trace_spans_total", help), &["result"])?;
        let [exported, failed, dropped] = ["exported", "failed", "dropped"].map(|it| counts.with_label_values(&[it]));
        let (spans, filled, batch_size) = (Mutex::default(), Notify::new(), batch_size.min(capacity));
        Ok(Self { spans, capacity, batch_size, filled, counts, exported, failed, dropped })
    }

    pub fn push(&self, span: Ended) {
        // A flood of failures leaves room for the sampled traces.
        let capacity = if span.own.is_sampled { self.capacity } else { self.capacity.div_ceil(2) };
        let mut spans = self.spans.lock();
        if spans.len() >= capacity {
            return self.dropped.inc();
        }
        spans.push_back(span);
        if spans.len() == self.batch_size {
            self.filled.notify_one();
        }
    }

    pub async fn until_batch_is_full(&self) {
        while self.spans.lock().len() < self.batch_size {
            self.filled.notified().await;
        }
    }

    /// The oldest spans.
    pub fn take_batch(&self) -> Vec<SpanData> {
        let batch: Vec<_> = {
            let mut spans = self.spans.lock();
            let count = spans.len().min(self.batch_size);
            spans.drain(..count).collect()
        };
        let scope = InstrumentationScope::builder("fissile").with_version(env!("CARGO_PKG_VERSION")).build();
        // One reading of both clocks, so that a child stays within its parent.
        let (now, time_of_day) = (Instant::now(), SystemTime::now());
        batch.into_iter().map(|span| span.into_data(&scope, |at| time_of_day - now.duration_since(at))).collect()
    }
}

impl Ended {
    fn into_data(self, scope: &InstrumentationScope, time_of_day: impl Fn(Instant) -> SystemTime) -> SpanData {
        let Description { kind, name, mut attributes, error } = self.description;
        attributes.extend(error.clone().map(|error| KeyValue::new("error.type", error)));
        let (trace_id, span_id) = (self.own.trace_id.into(), self.own.span_id.into());
        SpanData {
            span_context: SpanContext::new(trace_id, span_id, TraceFlags::SAMPLED, false, TraceState::NONE),
            parent_span_id: match self.parent {
                Parent::None => SpanId::INVALID,
                Parent::Local(id) | Parent::Remote(id) => id.into(),
            },
            parent_span_is_remote: matches!(self.parent, Parent::Remote(_)),
            span_kind: kind,
            name: name.into(),
            start_time: time_of_day(self.time.start),
            end_time: time_of_day(self.time.end),
            attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: error.map_or(Status::Unset, Status::error),
            instrumentation_scope: scope.clone(),
        }
    }
}
