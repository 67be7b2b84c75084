//! Copies what functions print to the `state` service, so that it outlives their pods. Only the leader does.
//!
//! Logs are read through the API server, so a pod needs no volume and no call is slowed. A pod is read:
//!
//! - before the operator deletes it, and when its container has ended;
//! - to its last line, once anybody has deleted it;
//! - every half minute while it has calls, in case its node is lost or its log is rotated.

pub mod kubelet;
mod outbox;

use std::{collections::HashMap, sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::Cache;
use fissile_wire::{
    Uid,
    state::{self, history::LogChunk, operations::KeepLog},
};
use parking_lot::Mutex;
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout},
};

use self::{kubelet::Reading, outbox::Outbox};
use crate::{allocator::Allocator, fleet::LogOwner, pod_view::PodView};

const BUSY_INTERVAL: Duration = Duration::from_secs(30);
/// A function may print between its calls.
const QUIET_INTERVAL: Duration = Duration::from_secs(600);
const SWEEP_INTERVAL: Duration = Duration::from_secs(5);
/// Bounds what a sweep asks of the API server. With very many busy pods, each is read less often.
const SWEEP_PAUSE: Duration = Duration::from_millis(100);
/// How long a deletion waits for the pod's log.
const DELETION_PATIENCE: Duration = Duration::from_secs(5);
const READERS: usize = 8;
const FOLLOWERS: usize = 32;
const FOLLOW_PAUSE: Duration = Duration::from_secs(1);

pub struct LogKeeper {
    context: Arc<Context>,
    allocator: Arc<Allocator>,
    pods: Cache<PodView>,
    outbox: Outbox,
    progress: Mutex<HashMap<Uid, Arc<tokio::sync::Mutex<Progress>>>>,
    readers: Semaphore,
    followers: Semaphore,
}

/// How far a pod's log has been read.
struct Progress {
    container: Option<Arc<str>>,
    /// The time of that container's last line.
    position: Option<i64>,
    /// The last container that was read after its end.
    finished: Option<Arc<str>>,
    read_at: Instant,
    /// It has never been read, or the last try failed.
    is_behind: bool,
}

impl Default for Progress {
    fn default() -> Self {
        Self { container: None, position: None, finished: None, read_at: Instant::now(), is_behind: true }
    }
}

impl LogKeeper {
    pub fn start(
        context: &Arc<Context>,
        allocator: &Arc<Allocator>,
        pods: &Cache<PodView>,
        state: state::Client,
    ) -> Arc<Self> {
        let keeper = Arc::new(Self {
            context: context.clone(),
            allocator: allocator.clone(),
            pods: pods.clone(),
            outbox: Outbox::start(state),
            progress: Mutex::default(),
            readers: Semaphore::new(READERS),
            followers: Semaphore::new(FOLLOWERS),
        });
        let this = keeper.clone();
        pods.on_change(move |change| {
            let Some(old) = change.old else { return };
            match change.new.filter(|new| new.uid == old.uid).cloned() {
                None => drop(this.progress.lock().remove(&old.uid)),
                Some(_) if !this.context.leads() => {}
                Some(new) if new.terminating && !old.terminating => drop(tokio::spawn(this.clone().see_off(new))),
                Some(new) if new.exit != old.exit || old.runtime.id.is_some() && new.runtime.id != old.runtime.id => {
                    let this = this.clone();
                    tokio::spawn(async move { this.keep(&new).await });
                }
                Some(_) => {}
            }
        });
        tokio::spawn(keeper.clone().sweep());
        keeper
    }

    pub async fn before_deletion(&self, pod: &PodView) {
        if timeout(DELETION_PATIENCE, self.keep(pod)).await.is_err() {
            tracing::warn!(pod = %pod.key, "the end of a pod's log is lost, since its node did not send it in time");
        }
    }

    async fn sweep(self: Arc<Self>) {
        loop {
            sleep(SWEEP_INTERVAL).await;
            for pod in self.pods.list() {
                if self.context.leads() && self.is_due(&pod) {
                    self.keep(&pod).await;
                    sleep(SWEEP_PAUSE).await;
                }
            }
        }
    }

    fn is_due(&self, pod: &PodView) -> bool {
        let Some(owner) = self.owner(pod).filter(|owner| owner.is_reachable) else { return false };
        let Some(progress) = self.progress_of(pod) else { return false };
        progress.try_lock().is_ok_and(|progress| {
            let is_busy = progress.is_behind || owner.last_used > progress.read_at;
            progress.read_at.elapsed() >= if is_busy { BUSY_INTERVAL } else { QUIET_INTERVAL }
        })
    }

    /// The kubelet removes a deleted pod's log the moment its containers end, so it is followed until then.
    async fn see_off(self: Arc<Self>, mut pod: Arc<PodView>) {
        while self.context.leads() && self.owner(&pod).is_some_and(|owner| owner.is_reachable) {
            match self.followers.try_acquire() {
                Ok(_place) => self.read(&pod, Reading::ToTheEnd).await,
                Err(_) => self.keep(&pod).await,
            }
            sleep(FOLLOW_PAUSE).await;
            match self.pods.get(&pod.key) {
                Some(current) if current.uid == pod.uid && !current.ended => pod = current,
                _ => return,
            }
        }
    }

    async fn keep(&self, pod: &PodView) {
        let _place = self.readers.acquire().await;
        self.read(pod, Reading::Current).await;
    }

    async fn read(&self, pod: &PodView, reading: Reading) {
        let Some(((owner, progress), container)) =
            self.owner(pod).zip(self.progress_of(pod)).zip(pod.runtime.id.clone())
        else {
            return;
        };
        let mut progress = match progress.try_lock() {
            Ok(progress) => progress,
            // A follower holds it for long, and misses nothing.
            Err(_) if pod.terminating && reading == Reading::Current => return,
            Err(_) => progress.lock().await,
        };
        (progress.read_at, progress.is_behind) = (Instant::now(), true);
        if progress.container.replace(container.clone()).as_ref() != Some(&container) {
            progress.position = None;
        }
        // A pod's status lags behind a restart, so what was read under this id may have been its successor's.
        // It is therefore read whole, under a name of its own, and `fn log` shows each line once.
        if let Some(previous) = pod.runtime.previous_id.as_ref().filter(|id| progress.finished.as_ref() != Some(id))
            && self.copy(pod, &owner, (&format!("{previous} ended"), Reading::Previous), &mut None).await
        {
            progress.finished = Some(previous.clone());
        }
        let mut is_read = self.copy(pod, &owner, (&container, Reading::Current), &mut progress.position).await;
        if reading == Reading::ToTheEnd {
            is_read = self.copy(pod, &owner, (&container, reading), &mut progress.position).await;
        }
        progress.is_behind =
            !is_read || pod.runtime.previous_id.is_some() && progress.finished != pod.runtime.previous_id;
    }

    /// Copies the lines after `position`, and moves that. Says whether it is done, or should be tried again.
    async fn copy(&self, pod: &PodView, owner: &LogOwner, source: (&str, Reading), position: &mut Option<i64>) -> bool {
        let (container, reading) = source;
        let excerpt = match kubelet::read(&self.context.cluster, pod, reading, *position).await {
            Ok(excerpt) => excerpt,
            Err(error) => {
                tracing::warn!(pod = %pod.key, error = format!("{error:#}"), "cannot read a pod's log to store it");
                return false;
            }
        };
        let Some(last) = excerpt.lines.iter().map(|line| line.at_ns).max() else { return true };
        let chunk = LogChunk {
            pod: pod.key.name.to_string(),
            container: container.into(),
            version: owner.version.clone(),
            follows_gap: excerpt.follows_gap,
            lines: excerpt.lines,
        };
        let (namespace, owner) = (pod.key.namespace.to_string(), owner.name.clone());
        let is_taken = self.outbox.offer(KeepLog { namespace, owner, continues: *position, chunk });
        if is_taken {
            *position = Some(last);
        }
        is_taken
    }

    fn owner(&self, pod: &PodView) -> Option<LogOwner> {
        self.allocator.read(|fleet| fleet.log_owner(&pod.uid))
    }

    /// `None` for a pod that is gone, whose entry nothing would remove.
    fn progress_of(&self, pod: &PodView) -> Option<Arc<tokio::sync::Mutex<Progress>>> {
        self.pods.get(&pod.key).filter(|current| current.uid == pod.uid)?;
        Some(self.progress.lock().entry(pod.uid.clone()).or_default().clone())
    }
}
