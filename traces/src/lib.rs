//! OpenTelemetry spans, and their way to a collector.
//!
//! ```text
//!  Span --(sampled, or failed)--> bounded queue --> a thread of its own --> OTLP over gRPC or HTTP
//! ```
//!
//! A [`Span`] is only its ids and its start, and is described when it has ended. So one that is not sampled costs next
//! to nothing, and can still be exported if it fails. The SDK's tracer can do neither, since it decides at the start.

mod collector;
mod export;
mod queue;
mod sampler;
mod settings;
mod span;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
mod traceparent;

use std::{sync::OnceLock, thread};

use anyhow::Context as _;
pub use opentelemetry::trace::SpanKind;
use prometheus::{Registry, TextEncoder, core::Collector as _};
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use crate::{collector::Collector, queue::Queue, sampler::Sampler, settings::Settings};
pub use crate::{
    span::{Description, Span},
    traceparent::TRACEPARENT,
};

static TRACER: OnceLock<Tracer> = OnceLock::new();

struct Tracer {
    sampler: Sampler,
    queue: Queue,
}

#[inline]
fn tracer() -> Option<&'static Tracer> {
    #[cfg(any(test, feature = "testing"))]
    if let Some(tracer) = testing::TRACER.get() {
        return Some(tracer);
    }
    TRACER.get()
}

#[inline]
pub fn is_on() -> bool {
    tracer().is_some()
}

/// Dropping it sends the spans that still wait, for a few seconds at most.
#[must_use]
pub struct Exporting {
    stop: CancellationToken,
    thread: Option<thread::JoinHandle<()>>,
}

/// Turns tracing on if the `OTEL_*` variables name a collector. `service` is the default of `OTEL_SERVICE_NAME`.
pub fn start(service: &'static str) -> anyhow::Result<Option<Exporting>> {
    let Some(settings) = Settings::read(|name| std::env::var(name).ok())? else { return Ok(None) };
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let collector = {
        let _inside = runtime.enter();
        Collector::new(&settings, service).context("cannot set up the export of traces")?
    };
    let queue = Queue::new(settings.queue_size, settings.batch_size)?;
    let tracer = TRACER.get_or_init(|| Tracer { sampler: settings.sampler, queue });
    tracing::info!(endpoint = %settings.endpoint, protocol = settings.protocol.name(), "exporting traces");

    let stop = CancellationToken::new();
    let export = export::run(&tracer.queue, collector, settings.delay, stop.clone());
    let thread = thread::Builder::new().name("traces".into()).spawn(move || {
        runtime.block_on(export);
        // A look-up of the collector's name may still hang.
        runtime.shutdown_background();
    })?;
    Ok(Some(Exporting { stop, thread: Some(thread) }))
}

/// Adds the count of spans to a metrics page, if tracing is on.
pub fn register_metrics(registry: &Registry) -> prometheus::Result<()> {
    tracer().map_or(Ok(()), |tracer| registry.register(Box::new(tracer.queue.counts.clone())))
}

/// The same as text, for a program that has no registry.
pub fn metrics_page() -> Option<String> {
    TextEncoder::new().encode_to_string(&tracer()?.queue.counts.collect()).ok()
}

impl Drop for Exporting {
    fn drop(&mut self) {
        self.stop.cancel();
        self.thread.take().map(thread::JoinHandle::join);
    }
}
