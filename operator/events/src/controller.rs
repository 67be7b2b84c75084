//! Keeps one task running for each trigger while this replica leads, and writes down how it fares.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::{Cache, Key, Next, Queue};
use fissile_crds::Verdict;
use fissile_delivery::Policy;
use futures::FutureExt;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::Instant;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::task_tracker::TaskTrackerToken,
};

use crate::{
    Settings,
    deliverer::{Deliverer, Outlets},
    metrics::Metrics,
    progress::Progress,
    status::{self, Observed},
    trigger::{Job, Trigger},
};

/// Checkpoints and counts are written at most this often. A change of readiness is written at once.
pub const WRITE_INTERVAL: Duration = Duration::from_secs(10);
/// A task that has nothing running ends within this, and is handed over with no word in status.
const QUICK_STOP: Duration = Duration::from_millis(200);
const PAUSE_AFTER_PANIC: Duration = Duration::from_secs(10);

/// What a task was started for: the spec's generation, and the version of its Secret.
type Inputs = (Option<i64>, Option<String>);

/// What is held for one trigger, across edits.
struct TriggerState {
    uid: Option<String>,
    progress: Arc<Progress>,
    task: Option<Task>,
    written: Option<Instant>,
    /// Keeps the process from exiting before the last status is written.
    _unfinished: TaskTrackerToken,
}

/// Dropping it ends the task at once, along with any call that still waits at a router.
struct Task {
    inputs: Inputs,
    stop: CancellationToken,
    ended: CancellationToken,
    quick_stop_ends: Option<Instant>,
    _abandon: DropGuard,
}

impl Task {
    /// Gives the time by which the task has ended, unless it has calls running.
    fn hand_over(&mut self) -> Instant {
        self.stop.cancel();
        *self.quick_stop_ends.get_or_insert_with(|| Instant::now() + QUICK_STOP)
    }
}

/// What a pass needs in order to report on a trigger.
struct Pass<K> {
    trigger: Arc<K>,
    observed: Observed,
    progress: Arc<Progress>,
    written: Option<Instant>,
}

pub struct Controller<K> {
    context: Arc<Context>,
    settings: Arc<Settings>,
    outlets: Outlets,
    threads: Handle,
    metrics: Metrics,
    triggers: Cache<K>,
    queue: Queue,
    tracked: Mutex<HashMap<Key, TriggerState>>,
}

impl<K: Trigger> Controller<K> {
    pub async fn run(
        context: &Arc<Context>,
        triggers: &Cache<K>,
        settings: &Arc<Settings>,
        outlets: Outlets,
        metrics: &Metrics,
        threads: &Handle,
    ) {
        let this = Arc::new(Self {
            context: context.clone(),
            settings: settings.clone(),
            outlets,
            metrics: metrics.clone(),
            threads: threads.clone(),
            triggers: triggers.clone(),
            queue: Queue::default(),
            tracked: Mutex::default(),
        });
        this.listen();
        let reconcile = {
            let this = this.clone();
            move |key| this.clone().reconcile(key)
        };
        // Passes run on a follower too, since one that has just lost the lead has tasks to end.
        tokio::join!(context.run_everywhere(K::CONTROLLER, this.queue.clone(), reconcile), this.follow_the_lead());
    }

    fn listen(self: &Arc<Self>) {
        let this = self.clone();
        self.triggers.on_change(move |change| {
            // Not left to a pass, which may have to wait its turn: nothing starts after a deletion.
            let uid = change.new.filter(|new| new.meta().deletion_timestamp.is_none()).and_then(|new| new.uid());
            let mut tracked = this.tracked.lock();
            if tracked.get(change.key).is_some_and(|held| held.uid != uid) {
                tracked.remove(change.key);
            }
            this.queue.add(change.key.clone());
        });
        let this = self.clone();
        self.context.caches.functions.on_change(move |change| {
            if change.old.is_none() || change.new.is_none() {
                this.queue_users_of(change.key, |trigger| Some(&trigger.function().name));
            }
            let [old, new] = [change.old, change.new].map(|it| Some(&it?.status.as_ref()?.revision));
            if old != new {
                this.announce_revision(change.key);
            }
        });
        let this = self.clone();
        self.context.caches.versions.on_change(move |change| {
            if let (None, Some(version)) | (Some(version), None) = (change.old, change.new) {
                let function = change.key.sibling(&version.spec.function_name);
                this.queue_users_of(&function, |trigger| Some(&trigger.function().name));
            }
        });
        let this = self.clone();
        self.context.caches.aliases.on_change(move |change| {
            let [old, new] = [change.old, change.new].map(|alias| alias.map(|alias| alias.served()));
            for alias in change.old.into_iter().chain(change.new).filter(|_| old != new) {
                let function = change.key.sibling(&alias.spec.function_name);
                this.queue_users_of(&function, |trigger| Some(&trigger.function().name));
                this.announce_revision(&function);
            }
        });
        let this = self.clone();
        self.context.caches.secrets.on_change(move |change| this.queue_users_of(change.key, K::secret));
        self.context.queue_at_handover(&self.triggers, &self.queue);
    }

    fn queue_users_of(&self, used: &Key, name: fn(&K) -> Option<&str>) {
        let triggers = self.triggers.in_namespace(&used.namespace);
        let users = triggers.iter().filter(|trigger| name(trigger) == Some(&used.name));
        users.for_each(|trigger| self.queue.add(Key::of(&**trigger)));
    }

    fn announce_revision(&self, function: &Key) {
        for trigger in self.triggers.in_namespace(&function.namespace) {
            if *trigger.function().name == *function.name
                && let Some(tracked) = self.tracked.lock().get(&Key::of(&*trigger))
            {
                tracked.progress.function_changed.notify_waiters();
            }
        }
    }

    async fn follow_the_lead(&self) {
        let mut leading = self.context.leading.clone();
        while leading.changed().await.is_ok() {
            if !self.context.leads() {
                // All at once, or each pass would wait in turn, and the last write after the Lease has gone.
                for task in self.tracked.lock().values_mut().filter_map(|tracked| tracked.task.as_mut()) {
                    task.hand_over();
                }
            }
            self.triggers.list().iter().for_each(|trigger| self.queue.add(Key::of(&**trigger)));
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let leads = self.context.leads() && !self.context.leaves_to_fission(K::KIND);
        if !leads {
            self.stop_quickly(&key).await;
        } else if let Some(wait) = self.wait_for_former_leader(&key) {
            return Ok(Next::After(wait));
        }
        let Some(Pass { trigger, observed, progress, written }) = self.tend(&key, leads) else {
            return Ok(Next::OnChange);
        };
        let status = status::plan(&*trigger, &observed, Timestamp::now());

        if trigger.status() != Some(&status) || progress.has_drops() {
            let wait = written.map_or(Duration::ZERO, |written| WRITE_INTERVAL.saturating_sub(written.elapsed()));
            if leads && !wait.is_zero() && !status::is_urgent(trigger.status(), &status) {
                progress.expect_pass();
                return Ok(Next::After(wait));
            }
            if !self.context.cluster.write_status(&*trigger, trigger.status(), &status).await? {
                return Ok(Next::OnChange);
            }
            self.announce_drops(&trigger, &progress);
            self.tracked.lock().entry(key.clone()).and_modify(|tracked| tracked.written = Some(Instant::now()));
        }
        let mut tracked = self.tracked.lock();
        if !leads && tracked.get(&key).is_some_and(|tracked| tracked.task.is_none()) {
            tracked.remove(&key);
        }
        Ok(observed.is_draining.then_some(status::DRAIN_RENEWAL).into())
    }

    async fn stop_quickly(&self, key: &Key) {
        let stop =
            |tracked: &mut TriggerState| tracked.task.as_mut().map(|task| (task.hand_over(), task.ended.clone()));
        let stopping = self.tracked.lock().get_mut(key).and_then(stop);
        if let Some((deadline, ended)) = stopping {
            tokio::time::timeout_at(deadline, ended.cancelled()).await.ok();
        }
    }

    fn wait_for_former_leader(&self, key: &Key) -> Option<Duration> {
        let trigger = self.triggers.get(key).filter(|_| !self.tracked.lock().contains_key(key))?;
        status::draining_for(trigger.status()?, Timestamp::now())
    }

    /// Starts or stops the trigger's task. Gives nothing if this replica has nothing to say about it.
    fn tend(&self, key: &Key, leads: bool) -> Option<Pass<K>> {
        // Locked before the cache is read, so that a deletion cannot slip in between.
        let mut all = self.tracked.lock();
        let trigger = self.triggers.get(key).filter(|trigger| trigger.meta().deletion_timestamp.is_none())?;
        if all.get(key).is_some_and(|tracked| tracked.uid != trigger.uid()) {
            all.remove(key);
        }
        let tracked =
            if leads { all.entry(key.clone()).or_insert_with(|| self.adopt(&trigger)) } else { all.get_mut(key)? };

        let caches = &self.context.caches;
        let unresolved = trigger.function().resolve(&caches.callables(&key.namespace)).err();
        // A missing function, alias or version does not stop the task: its events wait for it.
        let (missing, unusable) = match unresolved {
            Some(missing) if missing.is_missing_object() => (Some(missing.into()), None),
            other => (None, other.map(Verdict::from)),
        };
        let refusal = Verdict::from_problems(&trigger.validate()).or(unusable);
        let secret = trigger.secret().and_then(|name| caches.secrets.get(&key.sibling(name)));
        let inputs = (trigger.meta().generation, secret.map(|stamp| stamp.resource_version.clone()));
        let wanted = (leads && refusal.is_none()).then_some(inputs);

        // The old task ends before the new one starts, so that a trigger's calls never overlap.
        tracked.task.take_if(|task| task.ended.is_cancelled());
        match (&tracked.task, wanted) {
            (Some(task), wanted) if wanted.as_ref() != Some(&task.inputs) => task.stop.cancel(),
            (None, Some(inputs)) => tracked.task = Some(self.start(&trigger, inputs, &tracked.progress)),
            _ => {}
        }
        let is_current = tracked.task.as_ref().is_some_and(|task| !task.stop.is_cancelled());
        let is_draining = !leads && tracked.task.is_some();
        let observed = Observed { refusal, missing, is_current, is_draining, report: tracked.progress.report() };
        Some(Pass { trigger, observed, progress: tracked.progress.clone(), written: tracked.written })
    }

    fn adopt(&self, trigger: &K) -> TriggerState {
        let (queue, key) = (self.queue.clone(), Key::of(trigger));
        let progress = Arc::new(Progress::new(self.metrics.of(trigger), move || queue.add(key.clone())));
        TriggerState {
            uid: trigger.uid(),
            progress,
            task: None,
            written: None,
            _unfinished: self.context.finishing.token(),
        }
    }

    fn start(&self, trigger: &Arc<K>, inputs: Inputs, progress: &Arc<Progress>) -> Task {
        progress.set_source(None);
        progress.set_obstacle(None);
        let saved = || trigger.status().map(|status| status.checkpoint.clone());
        let job = Job {
            context: self.context.clone(),
            settings: self.settings.clone(),
            deliverer: Deliverer::new(
                self.outlets.clone(),
                format!("{}/{}", K::kind(&()), trigger.name_any()),
                progress.clone(),
                Policy::notification(trigger.notification_retries()),
            ),
            installed_at: crate::from_kubernetes(self.context.installed_at()),
            stop: CancellationToken::new(),
            checkpoint: progress.report().checkpoint.or_else(saved).unwrap_or_default(),
        };
        let (abandon, ended) = (CancellationToken::new(), CancellationToken::new());
        let task = Task {
            inputs,
            stop: job.stop.clone(),
            ended: ended.clone(),
            quick_stop_ends: None,
            _abandon: abandon.clone().drop_guard(),
        };

        let (trigger, queue) = (trigger.clone(), self.queue.clone());
        let key = Key::of(&*trigger);
        let span = tracing::info_span!("trigger", kind = K::CONTROLLER, object = %key);
        let work = async move {
            tokio::select! {
                biased;
                () = abandon.cancelled() => return,
                () = work(&*trigger, &job) => ended.cancel(),
            }
            queue.add(key);
        };
        self.context.finishing.spawn_on(tracing::Instrument::instrument(work, span), &self.threads);
        task
    }

    fn announce_drops(&self, trigger: &K, progress: &Progress) {
        let drops = progress.take_drops();
        if drops.count > 0 {
            let mut about = trigger.object_ref(&());
            // Keeps this Event apart from earlier ones, which name other drops.
            about.resource_version = trigger.resource_version();
            let note = format!("gave up on {} event(s): {}", drops.count, drops.named.join("; "));
            self.context.cluster.events.record(about, true, "Dropped", &note);
        }
    }
}

async fn work(trigger: &impl Trigger, job: &Job) {
    match AssertUnwindSafe(trigger.run(job)).catch_unwind().await {
        Ok(Ok(())) => {}
        Ok(Err(verdict)) => {
            job.deliverer.progress.set_source(Some(verdict));
            job.stop.cancelled().await;
        }
        Err(_) => {
            let verdict = Verdict::no("InternalError", "delivery failed and starts again; see the operator's log");
            job.deliverer.progress.set_source(Some(verdict));
            job.stop.run_until_cancelled(tokio::time::sleep(PAUSE_AFTER_PANIC)).await;
        }
    }
}
