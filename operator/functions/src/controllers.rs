//! Writes what the fleet has decided to the API server. Only the leader does.

mod environment;
mod function;
mod owned;
mod pod;
mod workload;

use std::sync::Arc;

use fissile_kit::{Cache, Context, Key, Queue};
use k8s_openapi::api::networking::v1::NetworkPolicy;

use self::{owned::Owned, workload::Workloads};
use crate::{Settings, allocator::Allocator, pod_view::PodView, resolve::Resolver};

pub struct Controllers {
    context: Arc<Context>,
    settings: Settings,
    allocator: Arc<Allocator>,
    resolver: Arc<Resolver>,
    pods: Cache<PodView>,
    policies: Cache<Owned>,
    workloads: Workloads,
}

impl Controllers {
    pub async fn start(
        context: &Arc<Context>,
        settings: Settings,
        allocator: &Arc<Allocator>,
        resolver: &Arc<Resolver>,
        pods: Cache<PodView>,
    ) -> Arc<Self> {
        let (policies, workloads) = tokio::join!(
            Owned::watch::<NetworkPolicy>(context, &allocator.environments),
            Workloads::watch(context, &allocator.functions),
        );
        let controllers = Arc::new(Self {
            context: context.clone(),
            settings,
            allocator: allocator.clone(),
            resolver: resolver.clone(),
            pods,
            policies,
            workloads,
        });
        controllers.listen();
        controllers
    }

    pub async fn run(self: Arc<Self>) {
        let (context, allocator) = (&self.context, &self.allocator);
        let [a, b, c] = [(); 3].map(|()| self.clone());
        tokio::join!(
            context.run_on_leader("environment", allocator.environments.clone(), move |key| a
                .clone()
                .reconcile_environment(key)),
            context
                .run_on_leader("function", allocator.functions.clone(), move |key| b.clone().reconcile_function(key)),
            context.run_on_leader("pod", allocator.pods.clone(), move |key| c.clone().reconcile_pod(key)),
        );
    }

    fn listen(self: &Arc<Self>) {
        let (caches, allocator) = (&self.context.caches, &self.allocator);
        requeue_on_change(&caches.environments, &allocator.environments);
        requeue_on_change(&caches.functions, &allocator.functions);
        requeue_on_change(&self.pods, &allocator.pods);

        let this = self.clone();
        caches.environments.on_change(move |change| {
            if change.old.is_some_and(|old| change.new.is_none_or(|new| new.metadata.uid != old.metadata.uid)) {
                this.allocator.metrics.pool(change.key, None);
                this.pods
                    .in_namespace(&change.key.namespace)
                    .iter()
                    .for_each(|pod| this.allocator.pods.add(pod.key.clone()));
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
}

fn requeue_on_change<T: Send + Sync + 'static>(cache: &Cache<T>, queue: &Queue) {
    let queue = queue.clone();
    cache.on_change(move |change| {
        if change.new.is_some() {
            queue.add_after(change.key.clone(), crate::allocator::AFTER_THE_CALL);
        }
    });
}
