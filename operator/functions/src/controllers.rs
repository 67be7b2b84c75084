//! Writes what the fleet has decided to the API server. Only the leader does.

mod environment;
mod function;
mod history;
mod network_policy;
mod owned;
mod pod;
mod version;
mod workload;

use std::sync::Arc;

use fissile_context::Context;
use fissile_controller::{Cache, Key, Next, Queue};
use fissile_crds::Executor;
use k8s_openapi::api::networking::v1::NetworkPolicy;

use self::{owned::Owned, workload::Workloads};
use crate::{Settings, allocator::Allocator, logs::LogKeeper, pod_view::PodView, resolve::Resolver};

pub struct Controllers {
    context: Arc<Context>,
    settings: Settings,
    allocator: Arc<Allocator>,
    resolver: Arc<Resolver>,
    pods: Cache<PodView>,
    logs: Option<Arc<LogKeeper>>,
    policies: Cache<Owned>,
    workloads: Workloads,
    /// Other parties' NetworkPolicies.
    egress: Queue,
}

impl Controllers {
    pub async fn start(
        context: &Arc<Context>,
        settings: Settings,
        allocator: &Arc<Allocator>,
        resolver: &Arc<Resolver>,
        pods: Cache<PodView>,
    ) -> Arc<Self> {
        let workload_owners = [allocator.functions.clone(), allocator.versions.clone()];
        let egress = Queue::default();
        let policy_owners = [&workload_owners[..], &[allocator.environments.clone(), egress.clone()]].concat();
        let (policies, workloads) = tokio::join!(
            Owned::watch(context, &policy_owners, |_: &NetworkPolicy| ()),
            Workloads::watch(context, &workload_owners),
        );
        let state = context.state.clone().filter(|_| settings.keep_logs);
        let logs = state.map(|state| LogKeeper::start(context, allocator, &pods, state));
        let controllers = Arc::new(Self {
            context: context.clone(),
            settings,
            allocator: allocator.clone(),
            resolver: resolver.clone(),
            pods,
            logs,
            policies,
            workloads,
            egress,
        });
        controllers.listen();
        controllers
    }

    pub async fn run(self: Arc<Self>) {
        let allocator = &self.allocator;
        tokio::join!(
            self.control("environment", &allocator.environments, Self::reconcile_environment),
            self.control("function", &allocator.functions, Self::reconcile_function),
            self.control("functionversion", &allocator.versions, Self::reconcile_version),
            self.control("pod", &allocator.pods, Self::reconcile_pod),
            self.control("egress", &self.egress, Self::reconcile_egress),
        );
    }

    async fn control<F>(self: &Arc<Self>, name: &'static str, queue: &Queue, reconcile: fn(Arc<Self>, Key) -> F)
    where
        F: Future<Output = anyhow::Result<Next>> + Send + 'static,
    {
        let this = self.clone();
        self.context.run_on_leader(name, queue.clone(), move |key| reconcile(this.clone(), key)).await;
    }

    fn listen(self: &Arc<Self>) {
        let (caches, allocator) = (&self.context.caches, &self.allocator);
        requeue_on_change(&caches.environments, &allocator.environments);
        requeue_on_change(&caches.functions, &allocator.functions);
        requeue_on_change(&caches.versions, &allocator.versions);
        requeue_on_change(&self.pods, &allocator.pods);
        requeue_on_change(&caches.network_policies, &self.egress);
        self.context.queue_at_handover(&caches.environments, &allocator.environments);
        self.context.queue_at_handover(&caches.functions, &allocator.functions);

        let this = self.clone();
        caches.environments.on_change(move |change| {
            if change.old.is_none() || change.new.is_none() {
                this.requeue_policies(change.key);
            }
        });
        let this = self.clone();
        caches.functions.on_change(move |change| {
            let [old, new] =
                [change.old, change.new].map(|it| it.is_some_and(|it| it.executor() == Executor::Container));
            if old != new {
                this.requeue_policies(change.key);
            }
        });
        let this = self.clone();
        caches.service_accounts.on_change(move |change| {
            if change.old != change.new {
                this.requeue_pods(&change.key.namespace);
            }
        });

        let this = self.clone();
        caches.environments.on_change(move |change| {
            if change.old.is_some_and(|old| change.new.is_none_or(|new| new.metadata.uid != old.metadata.uid)) {
                this.allocator.metrics.pool(change.key, None);
                this.requeue_pods(&change.key.namespace);
            }
        });
        let this = self.clone();
        caches.namespaces.on_change(move |change| {
            if change.new.is_some_and(|namespace| namespace.terminating) {
                this.requeue_pods(&change.key.name);
            }
        });
        let this = self.clone();
        caches.secrets.on_change(move |change| {
            if change.old.is_some_and(|old| old.issued.is_some()) {
                let environments = this.context.caches.environments.in_namespace(&change.key.namespace);
                environments.iter().for_each(|environment| this.allocator.environments.add(Key::of(&**environment)));
            }
        });
    }

    /// Whether the ServiceAccount that a user gave to a pod is no longer open to functions.
    fn is_revoked(&self, namespace: &str, account: Option<&str>) -> bool {
        account.is_some_and(|name| self.context.caches.service_accounts.find(namespace, name).is_none())
    }

    fn requeue_policies(&self, neighbour: &Key) {
        let policies = self.context.caches.network_policies.in_namespace(&neighbour.namespace);
        policies.iter().for_each(|policy| self.egress.add(neighbour.sibling(&policy.name)));
    }

    fn requeue_pods(&self, namespace: &str) {
        for pod in self.pods.in_namespace(namespace) {
            self.allocator.pods.add(pod.key.clone());
        }
    }
}

fn requeue_on_change<T: Send + Sync + 'static>(cache: &Cache<T>, queue: &Queue) {
    let queue = queue.clone();
    cache.on_change(move |change| {
        if change.new.is_some() {
            queue.add_after(change.key.clone(), crate::allocator::AFTER_THE_CALL);
        }
    });
}
