//! Observes a Package, asks the planner, and carries its plan out.

mod spares;

use std::{collections::BTreeSet, io::Cursor, sync::Arc, time::Duration};

use fissile_context::{Context, agent_secret_name};
use fissile_controller::{Cache, Key, Next, Queue, controlled_by, explain};
use fissile_crds::{Content, Object, Origin, Package, labels};
use fissile_wire::{
    store::{self, Client, Sha256},
    tls::Identity,
};
use k8s_openapi::{api::core::v1::Pod, jiff::Timestamp};
use kube::ResourceExt;
use parking_lot::Mutex;
use tokio::time::timeout;

use self::spares::WantedSpares;
use crate::{
    Settings, diagnosis,
    early_results::EarlyResults,
    job::{Job, JobFailure, JobKind, Reason},
    lost_nodes,
    metrics::Metrics,
    plan::{Blocker, Plan, Seen, plan},
    pod::PodContext,
    progress::{JobPod, Progress, Wait},
    semaphore::FairSemaphore,
    spare::Spare,
    stranded,
};

/// Short, since passes that wait for a silent store keep those of literal Packages waiting.
const STORE_DEADLINE: Duration = Duration::from_secs(3);
/// Events are not watched, so those of a pod that may be stuck are asked for.
const WARNING_POLL: Duration = Duration::from_secs(5);

struct Controller {
    context: Arc<Context>,
    settings: Settings,
    store: Client,
    metrics: Metrics,
    queue: Queue,
    pods: Cache<JobPod>,
    early_results: EarlyResults,
    spares: Mutex<WantedSpares>,
    downloads: Mutex<FairSemaphore>,
    builds: Mutex<FairSemaphore>,
}

pub async fn run(context: Arc<Context>, settings: Settings, store: Client, metrics: Metrics) {
    let pods = Cache::watch(&context.cluster.client, &context.caches.served, labels::JOB, |pod| JobPod::read(&pod));
    pods.synced().await;
    let (queue, early_results, spares, downloads, builds) = Default::default();
    let controller = Arc::new(Controller {
        context: context.clone(),
        settings,
        store,
        metrics,
        queue,
        pods,
        early_results,
        spares,
        downloads,
        builds,
    });
    controller.listen();
    context.run_on_leader("package", controller.queue.clone(), move |key| controller.clone().reconcile(key)).await;
}

impl Controller {
    fn listen(self: &Arc<Self>) {
        let caches = &self.context.caches;
        let queue = self.queue.clone();
        caches.packages.on_change(move |change| queue.add(change.key.clone()));
        self.context.queue_at_handover(&caches.packages, &self.queue);

        let (queue, packages) = (self.queue.clone(), caches.packages.clone());
        caches.environments.on_change(move |change| {
            if change.old.map(|old| &old.spec) != change.new.map(|new| &new.spec) {
                let members = packages.in_namespace(&change.key.namespace);
                let users = members.iter().filter(|package| package.environment_name() == Some(&change.key.name));
                users.for_each(|package| queue.add(Key::of(&**package)));
            }
        });

        let controller = self.clone();
        self.pods.on_change(move |change| {
            if let Some(pod) = change.new.or(change.old).filter(|_| change.old != change.new) {
                controller.queue.add(pod.package.clone());
                controller.with_semaphore(pod.kind, |_, _, _| ());
                if !change.new.is_some_and(|pod| pod.is_waiting()) {
                    controller.spares.lock().remove(pod);
                }
                if change.new.is_none() {
                    controller.early_results.forget(pod);
                }
            }
        });

        let (controller, mut lost_nodes) = (self.clone(), self.context.lost_nodes.subscribe());
        tokio::spawn(async move {
            while lost_nodes.changed().await.is_ok() {
                controller.pods.list().iter().for_each(|pod| controller.queue.add(pod.package.clone()));
            }
        });
    }

    /// Lets `change` work on the semaphore of one kind, and then wakes whoever's turn it is.
    fn with_semaphore<T>(
        &self,
        kind: JobKind,
        change: impl FnOnce(&mut FairSemaphore, &BTreeSet<Key>, usize) -> T,
    ) -> T {
        let mut semaphore = if kind == JobKind::Build { self.builds.lock() } else { self.downloads.lock() };
        let pods = self.pods.list();
        let working =
            pods.iter().filter(|pod| pod.kind == kind && pod.is_at_work()).map(|pod| pod.package.clone()).collect();
        let limit = self.settings.max_builds.into();
        let result = change(&mut semaphore, &working, limit);
        if let Some(next) = semaphore.next(&working, limit) {
            self.queue.add(next.clone());
        }
        // Only the leader counts, so that a sum over replicas is right.
        for (state, count) in [("running", working.len()), ("queued", semaphore.waiting())] {
            self.metrics.jobs.with_label_values(&[kind.name(), state]).set(if self.context.leads() {
                count as i64
            } else {
                0
            });
        }
        result
    }

    fn release_permits(&self, package: &Key, except: Option<JobKind>) {
        for kind in JobKind::ALL.into_iter().filter(|kind| Some(*kind) != except) {
            self.with_semaphore(kind, |semaphore, _, _| semaphore.release(package));
        }
    }

    async fn reconcile(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        if self.context.leaves_to_fission(Package::KIND) {
            return Ok(Next::OnChange);
        }
        let caches = &self.context.caches;
        let mut pods = self.pods.in_namespace(&key.namespace);
        pods.retain(|pod| pod.package == key);
        let package = caches.packages.get(&key).filter(|package| package.metadata.deletion_timestamp.is_none());
        let wake = match package.filter(|_| !caches.namespace(&key.namespace).terminating) {
            Some(package) => self.advance(&key, &package, pods.clone()).await?,
            None => {
                self.release_permits(&key, None);
                None
            }
        };
        let next_removal = stranded::remove(&self.context, &pods).await?;
        Ok(wake.into_iter().chain(next_removal).min().into())
    }

    /// Takes a Package one step on, and says when to look at it again.
    async fn advance(
        &self,
        key: &Key,
        package: &Package,
        mut pods: Vec<Arc<JobPod>>,
    ) -> anyhow::Result<Option<Duration>> {
        let context = &self.context;
        let environment =
            package.environment_name().and_then(|name| context.caches.environments.find(&key.namespace, name));
        let job = package.status.as_ref().and_then(|status| status.job.as_ref());
        for pod in &mut pods {
            if let Some(stored) = self.early_results.of(pod, &context.cluster, &self.queue) {
                Arc::make_mut(pod).progress = Progress::Succeeded(stored);
            } else if self.is_unwanted_spare(pod) {
                Arc::make_mut(pod).progress = Progress::Displaced("the spare is no longer wanted".into());
            }
        }
        let mut poll = None;
        if let Some(pod) = pods.iter_mut().find(|pod| job.is_some_and(|job| job.pod == pod.name)) {
            poll = (pod.progress == Progress::Starting(Wait::Sandbox)).then_some(WARNING_POLL);
            let progress = diagnosis::progress(context, pod, self.ping_store(&key.namespace)).await?;
            Arc::make_mut(pod).progress = progress;
        }
        let mut seen = Seen {
            package,
            environment: environment.as_deref(),
            pods: &pods,
            literal_fault: self.literal_fault(package).await?,
            lost: Vec::new(),
            blocker: None,
            beside_fission: context.settings.beside_fission,
            now: Timestamp::now(),
        };
        let mut plan = self.plan_and_start(key, &mut seen).await;

        if let Some(ended) = plan.ended.as_ref().filter(|ended| ended.pod.kind == JobKind::Build) {
            plan.status.buildlog = diagnosis::build_log(context, ended.pod, &plan.status.buildlog).await?;
        }
        let cluster = &self.context.cluster;
        if cluster.write_status(package, package.status.as_ref(), &plan.status).await?
            && let Some(ended) = &plan.ended
        {
            let kind = ended.pod.kind.name();
            self.metrics.ended.with_label_values(&[kind, ended.result]).inc();
            self.metrics
                .seconds
                .with_label_values(&[kind])
                .observe(seen.now.duration_since(ended.pod.began()).as_secs_f64());
            if let Some((name, recipe)) = &plan.spare
                && let Err(error) = self.start_spare(key, &seen, name, recipe).await
            {
                tracing::debug!(pod = name, %error, "cannot start a spare build pod");
            }
        }
        for pod in &plan.delete {
            cluster.delete::<Pod>(&key.sibling(&pod.name), &pod.uid, None).await?;
        }
        Ok(plan.wake.into_iter().chain(poll).min())
    }

    /// Plans again whenever the world turns out otherwise. Each round drops a result or the pod, so it ends.
    async fn plan_and_start<'a>(&self, key: &Key, seen: &mut Seen<'a>) -> Plan<'a> {
        let mut permit = None;
        loop {
            let plan = plan(seen, &self.settings);
            if let Some(sha256) = self.first_lost(&key.namespace, &plan.relies_on).await {
                seen.lost.push(sha256);
                continue;
            }
            if let Some((name, job)) = &plan.start {
                permit = Some(job.kind());
                if !self.with_semaphore(job.kind(), |semaphore, working, limit| semaphore.acquire(key, working, limit))
                {
                    seen.blocker = Some(Blocker::NoPermit);
                    continue;
                }
                if let Err(job_failure) = self.start(key, seen, name, job).await {
                    (permit, seen.blocker) = (None, Some(Blocker::JobFailure(job_failure)));
                    continue;
                }
            }
            self.release_permits(key, permit);
            return plan;
        }
    }

    async fn start(&self, key: &Key, seen: &Seen<'_>, name: &str, job: &Job<'_>) -> Result<(), JobFailure> {
        let (context, package) = (&self.context, seen.package);
        self.prepare_store(&key.namespace, package, job).await?;

        let spare = seen.pods.iter().find(|pod| pod.name == name).and_then(|pod| pod.spare.as_ref());
        if let (Some(Spare::Waiting { resource_version, .. }), Job::Build { source, .. }) = (spare, job) {
            return self.assign_spare(&key.sibling(name), resource_version, source).await;
        }

        let refused =
            |why: String| Reason::PodRefused.because(format!("cannot create the {} pod: {why}", job.kind().name()));
        let secret = key.sibling(&agent_secret_name(&package.uid().unwrap_or_default()));
        let holder = Identity::Agent { namespace: key.namespace.to_string() };
        let certificate = context.ensure_certificate(&secret, &holder, Some(controlled_by(package))).await;
        certificate.map_err(|error| refused(error.downcast_ref().map_or_else(|| error.to_string(), explain)))?;

        let mut pod = self.pod_context(key, seen).pod(name, job);
        lost_nodes::avoid(&context.lost_nodes, &mut pod)?;
        match context.cluster.create(&Pod::from(pod)).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(()),
            created => created.map_err(|error| refused(explain(&error))),
        }
    }

    fn pod_context<'a>(&'a self, key: &Key, seen: &Seen<'a>) -> PodContext<'a> {
        PodContext {
            package: seen.package,
            environment: seen.environment,
            settings: &self.settings,
            agent_image: &self.context.settings.agent_image,
            store_address: self.context.settings.store_address(),
            rules: self.context.pod_rules(&key.namespace),
        }
    }

    /// No pod starts unless the store answers and holds what the pod will ask for.
    async fn prepare_store(&self, namespace: &str, package: &Package, job: &Job<'_>) -> Result<(), JobFailure> {
        let needed = match job {
            Job::Download { url, .. } => store::parse_url(url),
            Job::Pull { .. } => None,
            Job::Build { source, .. } => Some(source.clone()),
        };
        let Some(needed) = needed else { return self.ping_store(namespace).await };
        // First, or a sweep that has not seen this Package yet could remove the archive after the answer.
        ask_store(self.store.mark_unused(&store_key(namespace, needed.as_str())?, false)).await?;
        if self.is_stored(namespace, needed.as_str()).await? {
            return Ok(());
        }
        let Some(Origin::Source(Content::Literal(source))) = package.origin() else {
            let message = format!("the store has no archive {needed} in this namespace; upload it again");
            return Err(Reason::ArchiveMissing.because(message));
        };
        ask_store(self.store.put_derived(&store_key(namespace, needed.as_str())?, source.to_vec().into())).await
    }

    /// A store that does not answer has lost nothing.
    async fn first_lost(&self, namespace: &str, digests: &[String]) -> Option<String> {
        for sha256 in digests {
            if !self.is_stored(namespace, sha256).await.ok()? {
                return Some(sha256.clone());
            }
        }
        None
    }

    async fn ping_store(&self, namespace: &str) -> Result<(), JobFailure> {
        self.is_stored(namespace, Sha256::of(b"").as_str()).await.map(drop)
    }

    async fn is_stored(&self, namespace: &str, sha256: &str) -> Result<bool, JobFailure> {
        Ok(ask_store(self.store.head(&store_key(namespace, sha256)?)).await?.is_some())
    }

    async fn literal_fault(&self, package: &Package) -> anyhow::Result<Option<String>> {
        let archive = match package.origin() {
            Some(Origin::Deployment(Content::Literal(bytes)) | Origin::Source(Content::Literal(bytes)))
                if fissile_unpack::Format::of(Cursor::new(bytes))?.is_some() =>
            {
                Cursor::new(bytes.to_vec())
            }
            _ => return Ok(None),
        };
        let limits = self.settings.limits();
        let limits = fissile_unpack::Limits { unpacked_bytes: limits.unpacked_bytes, entries: limits.entries };
        let inspected = tokio::task::spawn_blocking(move || fissile_unpack::inspect(archive, limits)).await?;
        Ok(inspected.err().map(|error| error.to_string()))
    }
}

fn store_key(namespace: &str, sha256: &str) -> Result<store::Key, JobFailure> {
    store::Key::new(namespace, sha256).map_err(|error| Reason::ArchiveMissing.because(error))
}

async fn ask_store<T>(request: impl Future<Output = Result<T, store::Error>>) -> Result<T, JobFailure> {
    let answer = timeout(STORE_DEADLINE, request).await;
    let answer = answer.map_err(|_| Reason::StoreUnavailable.because("the archive store does not answer"))?;
    answer.map_err(|error| Reason::StoreUnavailable.because(error))
}
