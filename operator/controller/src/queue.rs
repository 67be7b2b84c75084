//! Runs a reconcile function over a queue of keys, on kube-runtime's scheduler.
//!
//! A key is never reconciled twice at once. Keys of deleted objects are reconciled too.

use std::{
    collections::{HashMap, HashSet, VecDeque, hash_map::Entry},
    pin::pin,
    sync::Arc,
    task::Poll,
    time::Duration,
};

use fissile_process::Backoff;
use fissile_traces::{Description, Span, SpanKind};
use futures::{
    Stream, StreamExt,
    future::{BoxFuture, poll_fn},
    stream::FuturesUnordered,
    task::AtomicWaker,
};
use kube::runtime::scheduler::{ScheduleRequest, scheduler};
use parking_lot::Mutex;
use prometheus::{
    HistogramVec, IntCounterVec, Registry, register_histogram_vec_with_registry, register_int_counter_vec_with_registry,
};
use tokio::{sync::watch, time::Instant};

use crate::Key;

const CONCURRENCY: usize = 8;
const PASS_DEADLINE: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(15);
/// A later wake-up is cut to this, which keeps it within the scheduler's range.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

/// When a key is reconciled again, besides whenever it is queued. An `Err` is retried with back-off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    OnChange,
    After(Duration),
}

impl From<Option<Duration>> for Next {
    fn from(delay: Option<Duration>) -> Self {
        delay.map_or(Self::OnChange, Self::After)
    }
}

/// Keys that need a pass. It holds each key once, so the number of objects bounds it.
#[derive(Clone, Default)]
pub struct Queue(Arc<(Mutex<Pending>, AtomicWaker)>);

#[derive(Default)]
struct Pending {
    order: VecDeque<Key>,
    due: HashMap<Key, Instant>,
}

impl Queue {
    pub fn add(&self, key: Key) {
        self.add_after(key, Duration::ZERO);
    }

    /// If the key is already due earlier, that time stands.
    pub fn add_after(&self, key: Key, delay: Duration) {
        let at = Instant::now() + delay.min(LONGEST_WAIT);
        let (pending, waker) = &*self.0;
        let Pending { order, due } = &mut *pending.lock();
        match due.entry(key) {
            Entry::Occupied(mut entry) => *entry.get_mut() = at.min(*entry.get()),
            Entry::Vacant(entry) => {
                order.push_back(entry.key().clone());
                entry.insert(at);
            }
        }
        waker.wake();
    }

    fn requests(&self) -> impl Stream<Item = ScheduleRequest<Key>> {
        futures::stream::poll_fn(|task| {
            let (pending, waker) = &*self.0;
            waker.register(task.waker());
            let mut pending = pending.lock();
            match pending.order.pop_front().and_then(|key| pending.due.remove_entry(&key)) {
                Some((message, run_at)) => Poll::Ready(Some(ScheduleRequest { message, run_at })),
                None => Poll::Pending,
            }
        })
    }
}

pub struct Metrics {
    passes: IntCounterVec,
    seconds: HistogramVec,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        Ok(Self {
            passes: register_int_counter_vec_with_registry!(
                "fissile_reconciles_total",
                "Passes of each controller, by result.",
                &["controller", "result"],
                registry
            )?,
            seconds: register_histogram_vec_with_registry!(
                "fissile_reconcile_seconds",
                "How long a pass takes.",
                &["controller"],
                registry
            )?,
        })
    }
}

pub type Reconcile = Box<dyn Fn(Key) -> BoxFuture<'static, anyhow::Result<Next>> + Send + Sync>;

/// Starts passes while `enabled` is true. Keys queued meanwhile are kept until it is.
pub async fn run(
    name: &'static str,
    queue: Queue,
    reconcile: Reconcile,
    mut enabled: watch::Receiver<bool>,
    metrics: &Metrics,
) {
    let [succeeded, failed] = ["success", "error"].map(|result| metrics.passes.with_label_values(&[name, result]));
    let seconds = metrics.seconds.with_label_values(&[name]);
    let mut due = pin!(scheduler(queue.requests()));
    let mut passes = FuturesUnordered::new();
    let mut running = HashSet::new();
    let mut failures = HashMap::<Key, u32>::new();
    loop {
        let has_room = *enabled.borrow_and_update() && running.len() < CONCURRENCY;
        let next = poll_fn(|task| due.as_mut().hold_unless(|key| !running.contains(key)).poll_next_unpin(task));
        tokio::select! {
            Ok(()) = enabled.changed() => {}
            Some(key) = next, if has_room => {
                running.insert(key.clone());
                let (pass, timer) = (tokio::time::timeout(PASS_DEADLINE, reconcile(key.clone())), seconds.start_timer());
                let span = Span::root();
                passes.push(async move { (key, pass.await.map_err(anyhow::Error::from).flatten(), timer, span) });
            }
            Some((key, result, _timer, span)) = passes.next() => {
                running.remove(&key);
                if let Some(span) = span {
                    span.end(result.is_err().then_some("pass_failed"), || describe(name, &key));
                }
                match result {
                    Ok(next) => {
                        succeeded.inc();
                        failures.remove(&key);
                        if let Next::After(delay) = next {
                            queue.add_after(key, delay);
                        }
                    }
                    Err(error) => {
                        failed.inc();
                        let error = error.downcast_ref().map_or_else(|| format!("{error:#}"), crate::explain);
                        let trace_id = span.map(|span| span.trace_id());
                        tracing::warn!(controller = name, object = %key, error, trace_id, "a pass failed");
                        let count = failures.entry(key.clone()).or_default();
                        *count = count.saturating_add(1);
                        queue.add_after(key, Backoff::new(FIRST_RETRY, LAST_RETRY).jittered(*count));
                    }
                }
                // Passes that write nothing never wait, and must not hold a thread from the cold path.
                tokio::task::yield_now().await;
            }
            else => return,
        }
    }
}

fn describe(controller: &'static str, key: &Key) -> Description {
    Description::new(SpanKind::Internal, format!("reconcile {controller}"))
        .text("fissile.namespace", &key.namespace)
        .text("fissile.object", &key.name)
}

#[cfg(test)]
mod tests {
    use fissile_traces::testing::Recording;
    use futures::FutureExt;
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_key_waits_for_the_lead_runs_alone_and_is_retried() {
        let recording = Recording::start("always_off");
        let (queue, (lead, enabled)) = (Queue::default(), watch::channel(false));
        let log = Arc::new(Mutex::new(Vec::new()));
        let seen = log.clone();
        let reconcile = move |_| {
            let log = seen.clone();
            let pass = async move {
                log.lock().push("start");
                sleep(Duration::from_secs(1)).await;
                log.lock().push("end");
                anyhow::ensure!(log.lock().len() != 4, "the second pass fails");
                Ok(Next::OnChange)
            };
            pass.boxed()
        };
        let keys = queue.clone();
        tokio::spawn(async move {
            run("test", keys, Box::new(reconcile), enabled, &Metrics::register(&Registry::new()).unwrap()).await
        });

        queue.add(Key::new("a", "b"));
        sleep(Duration::from_secs(5)).await;
        assert!(log.lock().is_empty());
        lead.send_replace(true);
        sleep(Duration::from_millis(500)).await;
        (0..3).for_each(|_| queue.add(Key::new("a", "b")));
        sleep(Duration::from_secs(60)).await;
        assert_eq!(*log.lock(), ["start", "end"].repeat(3));
        let failed = recording.one("reconcile test");
        assert_eq!(["fissile.object", "error.type"].map(|key| failed.attribute(key)), ["b", "pass_failed"]);
    }
}
