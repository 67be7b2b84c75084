//! Sends batches of spans, one at a time. A batch that the collector does not take is given up.

use std::time::Duration;

use opentelemetry_sdk::trace::SpanData;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::queue::Queue;

/// How long the last spans may hold up the end of the process.
const FAREWELL: Duration = Duration::from_secs(2);

/// A collector, or a stand-in in tests.
pub trait Destination {
    fn send(&mut self, batch: Vec<SpanData>) -> impl Future<Output = Result<(), String>> + Send;
}

/// A batch goes when it is full, or after `delay`.
pub async fn run(queue: &Queue, mut destination: impl Destination, delay: Duration, stop: CancellationToken) {
    let send_all = async {
        let mut last_error = None;
        loop {
            stop.run_until_cancelled(timeout(delay, queue.until_batch_is_full())).await;
            let batch = queue.take_batch();
            let count = batch.len() as u64;
            match count {
                0 if stop.is_cancelled() => return,
                0 => continue,
                _ => {}
            }
            let error = destination.send(batch).await.err();
            if error.is_none() { &queue.exported } else { &queue.failed }.inc_by(count);
            match (&last_error, &error) {
                (None, Some(error)) => tracing::warn!(error, "spans are lost until the collector takes them again"),
                (Some(_), None) => tracing::info!("the collector takes spans again"),
                _ => {}
            }
            last_error = error;
        }
    };
    let give_up = async {
        stop.cancelled().await;
        tokio::time::sleep(FAREWELL).await;
    };
    tokio::select! {
        () = send_all => {}
        () = give_up => {}
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;
    use tokio::time::{Instant, sleep};

    use super::*;
    use crate::{
        Description, SpanKind,
        queue::{Ended, Parent},
        traceparent::Traceparent,
    };

    const DELAY: Duration = Duration::from_secs(5);

    /// Notes the size of each batch, and takes it unless `is_dead`.
    #[derive(Clone, Default)]
    struct StandIn {
        batches: Arc<Mutex<Vec<usize>>>,
        is_dead: bool,
    }

    impl Destination for StandIn {
        async fn send(&mut self, batch: Vec<SpanData>) -> Result<(), String> {
            self.batches.lock().push(batch.len());
            if self.is_dead {
                sleep(Duration::from_secs(10)).await;
                return Err("no answer".into());
            }
            Ok(())
        }
    }

    fn push(queue: &Queue, count: usize, is_sampled: bool) {
        for _ in 0..count {
            let own = Traceparent { trace_id: 1, span_id: 1, is_sampled, is_random: false };
            let (time, description) = (Instant::now()..Instant::now(), Description::new(SpanKind::Internal, "span"));
            queue.push(Ended { own, parent: Parent::None, time, description });
        }
    }

    fn counts(queue: &Queue) -> [u64; 3] {
        ["exported", "failed", "dropped"].map(|result| queue.counts.with_label_values(&[result]).get())
    }

    #[tokio::test(start_paused = true)]
    async fn a_batch_goes_when_it_is_full_or_due_or_the_last() {
        let (queue, collector, stop) = (Queue::new(100, 10).unwrap(), StandIn::default(), CancellationToken::new());
        tokio::join!(run(&queue, collector.clone(), DELAY, stop.clone()), async {
            push(&queue, 23, true);
            sleep(DELAY / 2).await;
            assert_eq!(*collector.batches.lock(), [10, 10]);
            sleep(DELAY * 3).await;
            assert_eq!(*collector.batches.lock(), [10, 10, 3]);
            push(&queue, 12, true);
            stop.cancel();
        });
        assert_eq!((&collector.batches.lock()[3..], counts(&queue)), (&[10, 2][..], [35, 0, 0]));
    }

    #[tokio::test(start_paused = true)]
    async fn a_dead_collector_costs_bounded_memory_and_does_not_hold_up_the_end() {
        let (queue, stop) = (Queue::new(100, 10).unwrap(), CancellationToken::new());
        let ((), stopped) =
            tokio::join!(run(&queue, StandIn { is_dead: true, ..StandIn::default() }, DELAY, stop.clone()), async {
                push(&queue, 1000, false);
                assert_eq!(counts(&queue), [0, 0, 950], "failures that were not sampled get half of the room");
                push(&queue, 1000, true);
                sleep(Duration::from_secs(25)).await;
                stop.cancel();
                Instant::now()
            });
        assert_eq!((counts(&queue), stopped.elapsed()), ([0, 20, 1900], FAREWELL));
    }
}
