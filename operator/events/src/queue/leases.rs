//! A subscription to a broker that lends its messages: Redis, RabbitMQ or SQS.
//!
//! A task fetches messages, renews their leases for as long as they are here, and sends the acknowledgements. It
//! outlives the broker's connections, so a call goes on through an outage, and a message that comes again meanwhile
//! does not run twice.

mod table;
#[cfg(test)]
mod tests;

use std::{sync::Arc, time::Duration};

use fissile_crds::Verdict;
use fissile_delivery::{Publisher, Record};
use fissile_process::Backoff;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    task::JoinHandle,
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::table::{Receipt, Table};
use super::broker::{Message, PublishError, Subscription};

const RETRY_BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(5));
/// How long one fetch waits for a message.
pub const POLL: Duration = Duration::from_secs(5);
/// For each step of closing, beyond the poll that may be open.
const CLOSE_DEADLINE: Duration = Duration::from_secs(2);

/// One queue of such a broker. Each operation has a deadline, and connects again if it must.
pub trait Source: Publisher<Cause = Verdict> + 'static {
    /// What the broker knows one delivery by.
    type Lease: Clone + Send + Sync;

    /// Up to `most` messages, or none after a wait. At `stop` it returns as soon as it can without stranding any.
    fn fetch(
        &self,
        most: usize,
        stop: &CancellationToken,
    ) -> impl Future<Output = Result<Vec<Fetched<Self::Lease>>, Verdict>> + Send;

    /// Whether `new` is a further delivery of the message of `old`.
    fn is_redelivery(old: &Self::Lease, new: &Self::Lease) -> bool;

    fn renew(&self, leases: &[Self::Lease]) -> impl Future<Output = Result<(), Verdict>> + Send;

    /// After a failure it is called again with the same leases.
    fn acknowledge(&self, leases: &[Self::Lease]) -> impl Future<Output = Result<(), Verdict>> + Send;

    /// Gives messages back, so that the next subscription need not wait for their leases to end.
    fn close(&self, leases: &[Self::Lease]) -> impl Future<Output = ()> + Send;

    /// The unacknowledged messages, of which `leased` are here.
    fn backlog(&self, leased: u64) -> impl Future<Output = Result<u64, Verdict>> + Send;
}

pub struct Fetched<L> {
    pub message: Message,
    pub lease: L,
    /// The messages of one group run one at a time, in order.
    pub group: Option<String>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub concurrent: usize,
    /// How many more messages may be fetched than may run.
    pub read_ahead: usize,
    /// How long a lease lasts unless it is renewed.
    pub ack_wait: Duration,
}

pub struct Leases<S: Source> {
    shared: Arc<Shared<S>>,
    task: JoinHandle<()>,
    /// The task winds up when this is dropped.
    end: DropGuard,
}

struct Shared<S: Source> {
    source: S,
    table: Mutex<Table<S::Lease>>,
    changed: Notify,
    stop_fetching: CancellationToken,
    /// How the latest attempt of each [`Duty`] failed.
    faults: Mutex<[Option<Verdict>; 3]>,
}

enum Duty {
    Fetch,
    Acknowledge,
    Renew,
}

impl<S: Source> Leases<S> {
    pub fn start(source: S, limits: Limits) -> Self {
        let end = CancellationToken::new();
        let shared = Arc::new(Shared {
            source,
            table: Mutex::new(Table::new(limits)),
            changed: Notify::new(),
            stop_fetching: end.child_token(),
            faults: Mutex::default(),
        });
        let task = tokio::spawn(shared.clone().run(limits.ack_wait, end.clone()));
        Self { shared, task, end: end.drop_guard() }
    }
}

impl<S: Source> Shared<S> {
    async fn run(self: Arc<Self>, ack_wait: Duration, end: CancellationToken) {
        let last_fetch = async {
            end.cancelled().await;
            sleep(POLL + CLOSE_DEADLINE).await;
        };
        let fetch_until_end = async {
            tokio::select! {
                () = self.fetch() => end.cancelled().await,
                () = last_fetch => {}
            }
            let all_acknowledged = self.until(|table| table.finished().is_empty().then_some(()));
            timeout(CLOSE_DEADLINE, all_acknowledged).await.ok();
        };
        tokio::select! {
            () = fetch_until_end => {}
            () = self.acknowledge() => {}
            () = self.renew(ack_wait) => {}
        }
        let left = self.table.lock().leases();
        timeout(CLOSE_DEADLINE, self.source.close(&left)).await.ok();
    }

    async fn fetch(&self) {
        let (stop, mut backoff) = (&self.stop_fetching, RETRY_BACKOFF);
        while let Some(room) = stop.run_until_cancelled(self.until(|table| table.room())).await {
            match self.note(Duty::Fetch, self.source.fetch(room, stop).await) {
                Some(fetched) => {
                    backoff.reset();
                    self.change(|table| fetched.into_iter().for_each(|one| table.add(one, S::is_redelivery)));
                }
                None => drop(stop.run_until_cancelled(backoff.wait()).await),
            }
        }
    }

    async fn acknowledge(&self) {
        let mut backoff = RETRY_BACKOFF;
        loop {
            let finished = self.until(|table| Some(table.finished()).filter(|all| !all.is_empty())).await;
            let (versions, leases): (Vec<_>, Vec<_>) = finished.into_iter().unzip();
            match self.note(Duty::Acknowledge, self.source.acknowledge(&leases).await) {
                Some(()) => {
                    backoff.reset();
                    self.change(|table| table.remove(&versions));
                }
                None => backoff.wait().await,
            }
        }
    }

    async fn renew(&self, ack_wait: Duration) {
        loop {
            sleep((ack_wait / 3).min(Duration::from_secs(10))).await;
            let leases = self.table.lock().leases();
            self.note(Duty::Renew, if leases.is_empty() { Ok(()) } else { self.source.renew(&leases).await });
        }
    }

    fn note<T>(&self, duty: Duty, result: Result<T, Verdict>) -> Option<T> {
        self.faults.lock()[duty as usize] = result.as_ref().err().cloned();
        result.ok()
    }

    fn change(&self, change: impl FnOnce(&mut Table<S::Lease>)) {
        change(&mut self.table.lock());
        self.changed.notify_waiters();
    }

    /// Waits until `look` finds something. Safe to cancel.
    async fn until<T>(&self, look: impl Fn(&mut Table<S::Lease>) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(found) = look(&mut self.table.lock()) {
                return found;
            }
            changed.await;
        }
    }
}

impl<S: Source> Publisher for Leases<S> {
    type Cause = Verdict;

    async fn publish(&self, topic: &str, id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        self.shared.source.publish(topic, id, record).await
    }
}

impl<S: Source> Subscription for Leases<S> {
    type Receipt = Receipt;

    async fn receive(&self) -> Option<(Message, Receipt)> {
        let started = self.shared.until(Table::start_next).await;
        self.shared.changed.notify_waiters();
        Some(started)
    }

    fn acknowledge(&self, receipt: Receipt) {
        self.shared.change(|table| table.finish(receipt));
    }

    async fn leftovers(&self) -> Vec<(Message, Receipt)> {
        self.shared.stop_fetching.cancel();
        Vec::new()
    }

    async fn backlog(&self) -> Result<Vec<(i32, u64)>, Verdict> {
        let leased = self.shared.table.lock().len();
        let backlog = self.shared.source.backlog(leased as u64).await?;
        let fault = self.shared.faults.lock().iter().flatten().next().cloned();
        fault.map_or(Ok(vec![(0, backlog)]), Err)
    }

    async fn close(self) {
        drop(self.end);
        self.task.await.ok();
    }
}
