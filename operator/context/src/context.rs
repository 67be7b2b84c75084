//! All that a controller is given.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use fissile_controller::{Cache, Cluster, Elector, Key, Leadership, Next, Queue, Recorder, WhileDeleting, queue};
use fissile_mask::Mask;
use fissile_pods::{Confinement, PodRules, ResourceRules, SecretSources};
use fissile_wire::{signing::Signer, state, tls::Credentials};
use futures::FutureExt;
use k8s_openapi::api::core::v1::Secret;
use kube::{Client, Resource};
use parking_lot::Mutex;
use prometheus::{Registry, register_int_gauge_with_registry};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{Authority, Caches, LostNodes, Routers, Settings, Traffic, authority::load_signer};

/// How soon a pass is tried again in a namespace that is joining or leaving.
const UNSETTLED_RETRY: Duration = Duration::from_millis(250);

pub struct Context {
    pub settings: Settings,
    pub cluster: Cluster,
    pub caches: Caches,
    pub metrics: Registry,
    pub authority: Authority,
    /// The operator's own certificate, kept renewed. It is also valid for the Service `webhook`.
    pub tls: Credentials,
    /// Signs calls to the router's internal port.
    pub signer: Signer,
    /// `None` in an install without the `state` service.
    pub state: Option<state::Client>,
    pub traffic: Arc<Traffic>,
    pub lost_nodes: LostNodes,
    pub routers: Routers,
    pub leadership: Arc<Leadership>,
    /// True on the last known holder of the Lease, even while the API server is away, until a newer one is heard of.
    pub leading: watch::Receiver<bool>,
    /// Cancelled on SIGTERM. The lead ends at once, and the Lease is released a second later.
    pub stopping: CancellationToken,
    /// Tasks that the process waits for, up to its grace period, before it exits.
    pub finishing: TaskTracker,
    unready: Arc<Mutex<BTreeSet<&'static str>>>,
    controllers: queue::Metrics,
}

/// Keeps the replica from being Ready until it is dropped.
#[must_use]
pub struct ReadinessHold(&'static str, Arc<Mutex<BTreeSet<&'static str>>>);

impl Drop for ReadinessHold {
    fn drop(&mut self) {
        self.1.lock().remove(self.0);
    }
}

impl Context {
    /// Loads or makes the install's secrets, fills the caches, and stands for the Lease.
    pub async fn start(
        client: Client,
        settings: Settings,
        metrics: Registry,
        stopping: CancellationToken,
    ) -> anyhow::Result<Arc<Self>> {
        let cluster = Cluster { events: Recorder::start(client.clone(), &settings.pod_name, &metrics)?, client };
        let authority = Authority::load(&cluster, &settings).await?;
        let signer = load_signer(&cluster, &settings).await?;
        let caches = Caches::start(&cluster, &settings).await;

        let traffic = Arc::<Traffic>::default();
        let counted = traffic.clone();
        caches.http_triggers.on_change(move |change| {
            if let (Some(old), None) = (change.old, change.new) {
                counted.forget(old.metadata.uid.as_deref().unwrap_or_default());
            }
        });

        let leadership = Arc::<Leadership>::default();
        let leading = leadership.subscribe();
        let finishing = TaskTracker::new();
        finishing.spawn(
            Elector::new(&cluster, &settings.namespace, &settings.pod_name, leadership.clone()).run(stopping.clone()),
        );
        let leader =
            register_int_gauge_with_registry!("fissile_operator_leader", "1 on the replica that leads.", metrics)?;
        let mut changes = leading.clone();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                leader.set((*changes.borrow()).into());
            }
        });

        let tls = Credentials::new(authority.issue_for_operator(&settings.namespace)?)?;
        Ok(Arc::new(Self {
            state: settings.state_enabled.then(|| state::Client::new(&settings.namespace, tls.clone())),
            tls,
            controllers: queue::Metrics::register(&metrics)?,
            unready: Arc::default(),
            lost_nodes: LostNodes::default(),
            routers: Routers::default(),
            settings,
            cluster,
            caches,
            metrics,
            authority,
            signer,
            traffic,
            leadership,
            leading,
            stopping,
            finishing,
        }))
    }

    pub fn leads(&self) -> bool {
        *self.leading.borrow()
    }

    /// What the install and a namespace ask of the pods there.
    pub fn pod_rules(&self, namespace: &str) -> PodRules {
        let caches = &self.caches;
        let view = caches.namespace(namespace);
        let mut confinement = Confinement::of(&view.labels, &view.annotations);
        confinement.restricted |= self.settings.restrict_pods;
        let rules = [&caches.limit_ranges, &caches.quotas].into_iter().flat_map(|cache| cache.in_namespace(namespace));
        PodRules {
            confinement,
            beside_fission: self.settings.beside_fission,
            defaults: self.settings.pod_defaults.clone(),
            resources: rules.fold(ResourceRules::default(), |all, one| all.and(&one)),
        }
    }

    /// Reads the values that a message about a pod must not show. A Secret that does not exist has none.
    pub async fn mask(&self, sources: &SecretSources, namespace: &str) -> kube::Result<Mask> {
        let secrets = self.cluster.api::<Secret>(namespace);
        let mut mask = Mask::default();
        for name in sources.names() {
            let data = secrets.get_opt(name).await?.and_then(|secret| secret.data).unwrap_or_default();
            mask.extend(data.into_iter().filter(|(key, _)| sources.uses(name, key)).map(|(_, value)| value.0));
        }
        Ok(mask)
    }

    /// Starts a cache of one of our kinds that only the caller needs. Await its `synced`.
    pub fn watch<K: Resource<DynamicType = ()> + DeserializeOwned + Send + Sync + 'static>(&self) -> Cache<K> {
        Cache::of_own_kind(&self.cluster, &self.caches.served, WhileDeleting::Kept)
    }

    /// Reconciles queued keys while this replica leads. Keys queued on a follower wait for its lead,
    /// so it starts with a pass over all that has changed.
    pub async fn run_on_leader<F>(
        &self,
        name: &'static str,
        queue: Queue,
        reconcile: impl Fn(Key) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = anyhow::Result<Next>> + Send + 'static,
    {
        queue::run(name, queue, self.when_settled(reconcile), self.leading.clone(), &self.controllers).await;
    }

    /// Reconciles queued keys whoever leads. For passes that only fill memory.
    pub async fn run_everywhere<F>(
        &self,
        name: &'static str,
        queue: Queue,
        reconcile: impl Fn(Key) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = anyhow::Result<Next>> + Send + 'static,
    {
        let (_always, enabled) = watch::channel(true);
        queue::run(name, queue, self.when_settled(reconcile), enabled, &self.controllers).await;
    }

    fn when_settled<F>(&self, reconcile: impl Fn(Key) -> F + Send + Sync + 'static) -> queue::Reconcile
    where
        F: Future<Output = anyhow::Result<Next>> + Send + 'static,
    {
        let served = self.caches.served.clone();
        Box::new(move |key| match served.begin_pass(&key.namespace) {
            Some(pass) => reconcile(key).inspect(move |_| drop(pass)).boxed(),
            None => std::future::ready(Ok(Next::After(UNSETTLED_RETRY))).boxed(),
        })
    }

    /// Take the hold before the first `await` of a `run`.
    pub fn hold_readiness(&self, what: &'static str) -> ReadinessHold {
        self.unready.lock().insert(what);
        ReadinessHold(what, self.unready.clone())
    }

    pub fn readiness(&self) -> Result<(), String> {
        self.unready.lock().first().map_or(Ok(()), |what| Err(format!("waiting for {what}\n")))
    }
}
