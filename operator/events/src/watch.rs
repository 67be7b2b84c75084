//! KubernetesWatchTriggers: every change of the chosen objects, in order for each object.

mod change;
mod cluster;
mod dispatch;
mod index;
mod index_store;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use fissile_crds::{FunctionReference, KubernetesWatchTrigger, TriggerStatus, Verdict, conditions};
use futures::{StreamExt, stream, stream::BoxStream};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::{
    change::{Change, Step, Template},
    cluster::Selection,
    index::Index,
    index_store::IndexStore,
};
use crate::{
    controller::WRITE_INTERVAL,
    deliverer::Deliverer,
    trigger::{Job, Trigger},
};

/// The watched objects: the API server, or a stand-in in tests.
trait Objects: Sync {
    fn list(&self, page: Option<String>) -> impl Future<Output = Result<Page, Fault>> + Send;

    /// The steps after `version`, until the server ends the watch.
    fn watch(&self, version: &str) -> impl Future<Output = Result<BoxStream<'_, Result<Step, Fault>>, Fault>> + Send;
}

struct Page {
    objects: Vec<Value>,
    version: String,
    next: Option<String>,
}

#[derive(Debug)]
enum Fault {
    /// The API server no longer holds the history since that version.
    Expired,
    Unusable(Verdict),
}

impl Trigger for KubernetesWatchTrigger {
    const CONTROLLER: &str = "kuberneteswatchtrigger";
    const CONDITION: &str = conditions::SUBSCRIBED;

    fn function(&self) -> &FunctionReference {
        &self.spec.functionref
    }

    fn status(&self) -> Option<&TriggerStatus> {
        self.status.as_ref()
    }

    fn notification_retries(&self) -> Option<i32> {
        self.spec.max_retries
    }

    async fn run(&self, job: &Job) -> Result<(), Verdict> {
        let (mut backoff, mut held) = (crate::FAULT_BACKOFF, None);
        while !job.stop.is_cancelled() {
            if let Err(verdict) = follow_kind(self, &mut held, job).await {
                job.deliverer.progress.set_source(Some(verdict));
                job.stop.run_until_cancelled(backoff.wait()).await;
            }
        }
        Ok(())
    }
}

/// Looks the kind up, and follows it until a fault. `held` keeps the index from one try to the next.
async fn follow_kind(
    trigger: &KubernetesWatchTrigger,
    held: &mut Option<(IndexStore, TrackedIndex)>,
    Job { context, deliverer, stop, .. }: &Job,
) -> Result<(), Verdict> {
    let objects = Selection::find(context, trigger).await?;
    let scope = objects.scope();
    held.take_if(|(_, tracked)| tracked.index.lock().scope != scope);
    let (index_store, tracked) = match held {
        Some(held) => held,
        None => {
            let (index_store, index) = IndexStore::open(context.cluster.client.clone(), trigger, &scope).await?;
            held.insert((index_store, TrackedIndex::new(index)))
        }
    };
    let follower = WatchReader { template: Template::new(trigger, objects.types()), tracked, deliverer, stop };
    let ended = tokio::select! {
        ended = follower.follow(&objects) => ended,
        never = keep_saving(index_store, tracked, deliverer) => match never {},
    };
    if tracked.index.lock().has_begun() {
        save(index_store, tracked, deliverer).await;
    }
    ended
}

/// The index, and whether it is worth saving.
struct TrackedIndex {
    index: Mutex<Index>,
    moved: Notify,
}

impl TrackedIndex {
    fn new(index: Index) -> Self {
        Self { index: Mutex::new(index), moved: Notify::new() }
    }

    fn note(&self, step: &Step) {
        if let Step::Changed { change, .. } = step {
            self.index.lock().note(change);
            self.moved.notify_one();
        }
    }

    fn pass(&self, step: &Step) {
        if self.index.lock().pass(step) {
            self.moved.notify_one();
        }
    }
}

async fn keep_saving(
    index_store: &mut IndexStore,
    tracked: &TrackedIndex,
    deliverer: &Deliverer,
) -> std::convert::Infallible {
    loop {
        tracked.moved.notified().await;
        save(index_store, tracked, deliverer).await;
        tokio::time::sleep(WRITE_INTERVAL).await;
    }
}

async fn save(index_store: &mut IndexStore, tracked: &TrackedIndex, deliverer: &Deliverer) {
    let shards = tracked.index.lock().shards(index_store.len());
    let obstacle = index_store.save(shards).await.err();
    if obstacle.is_some() {
        tracked.moved.notify_one();
    }
    deliverer.progress.set_obstacle(obstacle);
}

struct WatchReader<'a> {
    template: Template,
    tracked: &'a TrackedIndex,
    deliverer: &'a Deliverer,
    stop: &'a CancellationToken,
}

impl WatchReader<'_> {
    /// Resumes from the index's version, or else catches up by comparing. Ends at `stop` or a lasting fault.
    async fn follow(&self, objects: &impl Objects) -> Result<(), Verdict> {
        let mut backoff = fissile_delivery::OUTAGE_BACKOFF;
        while !self.stop.is_cancelled() {
            let version = self.tracked.index.lock().version.clone();
            let began = tokio::time::Instant::now();
            let ended = match &version {
                Some(version) => self.resume(objects, version).await,
                None => self.catch_up(objects).await,
            };
            match ended {
                Ok(()) if version.is_none() => continue,
                Ok(()) => {}
                Err(Fault::Expired) => self.tracked.index.lock().version = None,
                Err(Fault::Unusable(verdict)) => return Err(verdict),
            }
            // A server that ends every watch at once must not be asked in a tight loop.
            if began.elapsed() < WRITE_INTERVAL {
                self.stop.run_until_cancelled(backoff.wait()).await;
            } else {
                backoff = fissile_delivery::OUTAGE_BACKOFF;
            }
        }
        Ok(())
    }

    async fn resume(&self, objects: &impl Objects, version: &str) -> Result<(), Fault> {
        let steps = objects.watch(version).await?;
        self.subscribed();
        self.dispatch(steps).await
    }

    /// Delivers the difference between the objects and the index, a page at a time.
    async fn catch_up(&self, objects: &impl Objects) -> Result<(), Fault> {
        let (mut present, mut next) = (HashSet::new(), None);
        let version = loop {
            let page = objects.list(next).await?;
            self.subscribed();
            let changes = page.objects.into_iter().flat_map(|object| {
                let change = Change::added(object);
                present.insert(change.name.clone());
                self.tracked.index.lock().difference(change)
            });
            self.dispatch(stream::iter(changes.collect::<Vec<_>>()).map(Step::found).map(Ok)).await?;
            next = page.next;
            if next.is_none() || self.stop.is_cancelled() {
                break page.version;
            }
        };
        let gone = self.tracked.index.lock().missing_from(&present);
        let steps = gone.into_iter().map(Step::found).chain([Step::Reached(version)]);
        self.dispatch(stream::iter(steps).map(Ok)).await
    }

    fn subscribed(&self) {
        let message = format!("changes of {} objects are delivered", self.template.kind());
        self.deliverer.progress.set_source(Some(Verdict::yes("Subscribed", message)));
    }
}
