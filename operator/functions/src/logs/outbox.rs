//! Holds logs until the `state` service has them, so that no deletion waits for that service.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use fissile_process::Backoff;
use fissile_wire::state::{Client, history::LogLine, operations::KeepLog};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

const MEMORY: usize = 16 << 20;
/// A larger chunk is taken only while half of the memory is free, so that a flood leaves room for the others.
const SMALL: usize = 64 << 10;
/// What a chunk takes beside its lines.
const OVERHEAD: usize = 512;
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));

pub struct Outbox {
    /// Bounded by `memory`.
    queue: mpsc::Sender<(KeepLog, OwnedSemaphorePermit)>,
    memory: Arc<Semaphore>,
}

impl Outbox {
    pub fn start(state: Client) -> Self {
        let (queue, mut waiting) = mpsc::channel::<(KeepLog, _)>(MEMORY / OVERHEAD);
        tokio::spawn(async move {
            while let Some((log, _memory)) = waiting.recv().await {
                send(&state, &log).await;
            }
        });
        Self { queue, memory: Arc::new(Semaphore::new(MEMORY)) }
    }

    /// Says whether there was room.
    pub fn offer(&self, log: KeepLog) -> bool {
        let size = OVERHEAD + log.chunk.lines.iter().map(LogLine::size).sum::<usize>();
        let has_room = size <= SMALL || self.memory.available_permits() >= MEMORY / 2 + size;
        let share = has_room.then(|| self.memory.clone().try_acquire_many_owned(size as u32).ok()).flatten();
        share.is_some_and(|share| self.queue.try_send((log, share)).is_ok())
    }
}

async fn send(state: &Client, log: &KeepLog) {
    let mut backoff = BACKOFF;
    while let Err(error) = state.ask(log, Bytes::new()).await {
        let is_final = !error.status().is_server_error() && !error.passes_soon();
        if !backoff.has_failed() || is_final {
            tracing::warn!(namespace = log.namespace, owner = log.owner, %error, "cannot store a log");
        }
        if is_final {
            return;
        }
        backoff.wait().await;
    }
}
