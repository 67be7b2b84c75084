//! Recent calls, on their way to the `state` service.
//!
//! ```text
//!  a call ends --> its function's Journal --each second--> backlog --> state
//! ```
//!
//! No call waits for any of this. While the service is away, the backlog keeps the newest that fits.

mod journal;

use std::{
    collections::VecDeque,
    convert::Infallible,
    sync::Arc,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use fissile_process::ticks;
use fissile_wire::state::{
    Client,
    history::FunctionCalls,
    operations::{KeepCalls, MOST_KEPT_AT_ONCE},
};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};

use self::journal::Harvest;
pub use self::journal::Journal;

const ROUND: Duration = Duration::from_secs(1);
/// Records and counts together. Each takes a few hundred bytes.
const BACKLOG_LIMIT: usize = 10_000;
const LAST_WORDS: Duration = Duration::from_secs(2);

/// The place of a function, or of one of its versions, in the history.
pub struct Page {
    namespace: Box<str>,
    function: Box<str>,
    /// `None` while the function is quiet.
    journal: Mutex<Option<Box<Journal>>>,
}

pub struct History {
    state: Client,
    /// The pages that have a journal.
    open: Mutex<Vec<Arc<Page>>>,
    backlog: Mutex<Backlog>,
}

#[derive(Default)]
struct Backlog {
    entries: VecDeque<FunctionCalls>,
    size: usize,
}

impl Page {
    pub fn new(namespace: &str, function: &str) -> Self {
        Self { namespace: namespace.into(), function: function.into(), journal: Mutex::default() }
    }
}

impl History {
    pub fn new(state: Client) -> Self {
        Self { state, open: Mutex::default(), backlog: Mutex::default() }
    }

    pub fn write(&self, page: &Arc<Page>, write: impl FnOnce(&mut Journal)) {
        let mut journal = page.journal.lock();
        let is_new = journal.is_none();
        write(journal.get_or_insert_default());
        drop(journal);
        if is_new {
            self.open.lock().push(page.clone());
        }
    }

    pub async fn run(&self) -> Infallible {
        let collected = Notify::new();
        let collect = async {
            let mut rounds = ticks(ROUND);
            loop {
                rounds.tick().await;
                self.collect(Journal::end_round);
                collected.notify_one();
            }
        };
        let send = async {
            loop {
                collected.notified().await;
                self.send().await;
            }
        };
        tokio::select! { never = collect => never, never = send => never }
    }

    /// For a router whose last call has ended.
    pub async fn finish(&self) {
        self.collect(Journal::drain);
        let _ = timeout(LAST_WORDS, self.send()).await;
    }

    fn collect(&self, harvest: fn(&mut Journal) -> Harvest) {
        let (mut pages, now) = (std::mem::take(&mut *self.open.lock()), unix_millis(SystemTime::now()));
        let mut backlog = self.backlog.lock();
        pages.retain(|page| {
            let mut journal = page.journal.lock();
            let Harvest { mut counts, records } = journal.as_deref_mut().map(harvest).unwrap_or_default();
            counts.iter_mut().for_each(|counts| counts.at_ms = now);
            if counts.is_some() || !records.is_empty() {
                let (namespace, function) = (page.namespace.to_string(), page.function.to_string());
                backlog.push(FunctionCalls { namespace, function, counts, records });
            }
            journal.take_if(|journal| journal.is_spent());
            journal.is_some()
        });
        self.open.lock().append(&mut pages);
    }

    /// Until the backlog is empty, or the service fails.
    async fn send(&self) {
        loop {
            let batch = KeepCalls(self.backlog.lock().take_batch());
            if batch.0.is_empty() {
                return;
            }
            if let Err(error) = self.state.ask(&batch, Bytes::new()).await {
                tracing::debug!(%error, "cannot store the history of calls");
                return self.backlog.lock().put_back(batch.0);
            }
        }
    }
}

impl Backlog {
    fn push(&mut self, entry: FunctionCalls) {
        self.size += entry.size();
        self.entries.push_back(entry);
        self.shed();
    }

    fn put_back(&mut self, batch: Vec<FunctionCalls>) {
        for entry in batch.into_iter().rev() {
            self.size += entry.size();
            self.entries.push_front(entry);
        }
        self.shed();
    }

    fn shed(&mut self) {
        while self.size > BACKLOG_LIMIT {
            self.size -= self.entries.pop_front().map_or(self.size, |entry| entry.size());
        }
    }

    fn take_batch(&mut self) -> Vec<FunctionCalls> {
        let (mut batch, mut size) = (Vec::new(), 0);
        while let Some(entry) = self.entries.pop_front_if(|entry| size + entry.size() <= MOST_KEPT_AT_ONCE) {
            size += entry.size();
            batch.push(entry);
        }
        self.size -= size;
        batch
    }
}

pub fn unix_millis(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}

#[cfg(test)]
mod tests {
    use fissile_wire::state::history::CallRecord;

    use super::*;

    #[test]
    fn a_full_backlog_keeps_the_newest_and_gives_all_of_it_in_batches() {
        let mut backlog = Backlog::default();
        for number in 0..200 {
            let records = vec![CallRecord::default(); 130];
            backlog.push(FunctionCalls { function: number.to_string(), records, ..FunctionCalls::default() });
        }
        let refused = backlog.take_batch();
        backlog.put_back(refused);
        let batches = std::iter::repeat_with(|| backlog.take_batch()).take_while(|batch| !batch.is_empty());
        let names: Vec<_> = batches.flatten().map(|entry| entry.function).collect();
        assert_eq!(names, (124..200).map(|number| number.to_string()).collect::<Vec<_>>());
    }
}
