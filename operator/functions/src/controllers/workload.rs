//! The Deployment, Service and HorizontalPodAutoscaler of a `newdeploy` or `container` function.
//!
//! Waiting calls set a floor, and the autoscaler is given the same floor as its `minReplicas`, so
//! the two never pull in opposite directions.

mod objects;

use std::sync::Arc;

use fissile_context::Context;
use fissile_controller::{Cache, Key, Queue};
use fissile_crds::{Executor, Function, FunctionVersion, labels};
use fissile_wire::PodSetId;
use k8s_openapi::api::{apps::v1::Deployment, autoscaling::v2::HorizontalPodAutoscaler, core::v1::Service};
use kube::ResourceExt;
use serde_json::json;

use self::objects::Workload;
use super::{
    Controllers,
    owned::{self, Owned},
};
use crate::{
    desired::{Desired, Supply},
    fleet::{Fact, Replicas, Summary},
    obstacle::Obstacle,
    template::{ACCOUNT_ANNOTATION, StateAccess},
};

pub struct Workloads {
    deployments: Cache<Owned<DeploymentState>>,
    services: Cache<Owned>,
    autoscalers: Cache<Owned<AutoscalerState>>,
}

#[derive(Debug)]
struct DeploymentState {
    replicas: u32,
    environment_uid: Option<String>,
    account: Option<String>,
    /// Why its ReplicaSet can create no pod.
    refusal: Option<Obstacle>,
}

#[derive(Debug)]
struct AutoscalerState {
    has_metrics: bool,
}

impl Workloads {
    pub async fn watch(context: &Arc<Context>, owners: &[Queue]) -> Self {
        let (deployments, services, autoscalers) = tokio::join!(
            Owned::watch(context, owners, DeploymentState::of),
            Owned::watch(context, owners, |_: &Service| ()),
            Owned::watch(context, owners, AutoscalerState::of),
        );
        Self { deployments, services, autoscalers }
    }
}

impl DeploymentState {
    fn of(deployment: &Deployment) -> Self {
        let mut conditions = deployment.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let failure = conditions.find(|it| it.type_ == "ReplicaFailure" && it.status == "True");
        Self {
            replicas: deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(0).unsigned_abs(),
            environment_uid: deployment.labels().get(labels::ENVIRONMENT_UID).cloned(),
            account: deployment.spec.as_ref().and_then(|spec| {
                spec.template.metadata.as_ref()?.annotations.as_ref()?.get(ACCOUNT_ANNOTATION).cloned()
            }),
            refusal: failure.map(|it| Obstacle::refused("a pod", it.message.as_deref().unwrap_or_default())),
        }
    }
}

impl AutoscalerState {
    fn of(autoscaler: &HorizontalPodAutoscaler) -> Self {
        let mut conditions = autoscaler.status.iter().flat_map(|status| status.conditions.iter().flatten());
        Self { has_metrics: conditions.any(|it| it.type_ == "ScalingActive" && it.status == "True") }
    }
}

impl Controllers {
    /// With a `version`, `function` is the Function as it was then.
    pub(super) async fn reconcile_workload(
        &self,
        pod_set: &PodSetId,
        (function, version): (&Function, Option<&FunctionVersion>),
        summary: &Summary,
        desired: &Desired,
    ) -> kube::Result<()> {
        let key = version.map_or_else(|| owned::key_for("fn", function), owned::key_for_version);
        let (function, target, scale) = match &summary.fallback {
            Some(fallback) => (&fallback.function, Ok(&fallback.target), fallback.scale),
            None => (function, desired.target.as_ref(), desired.scale),
        };
        let deployment = self.workloads.deployments.get(&key);
        let existing = deployment.as_ref().map(|deployment| &deployment.state);
        if existing.is_some_and(|existing| self.is_revoked(&key.namespace, existing.account.as_deref())) {
            return self.remove_workload(&key).await;
        }
        let current = existing.map_or(0, |existing| existing.replicas);
        let autoscales = self.workloads.autoscalers.get(&key).is_some_and(|autoscaler| autoscaler.state.has_metrics);
        let replicas = replicas(current, summary.replicas, scale.most, autoscales);

        let target = match target {
            Ok(target) => target,
            Err(_) if existing.is_some_and(|existing| self.has_lost_environment(&key, existing)) => {
                return self.remove_workload(&key).await;
            }
            Err(_) if replicas < current => return self.shrink_unloadable(&key, replicas).await,
            Err(_) => return Ok(()),
        };
        let pod = match &target.supply {
            Supply::Deployment(pod) => pod,
            // The function has moved to a pool. Its Deployment serves until a pod there does.
            _ if summary.serving == Some(target.revision) => return self.remove_workload(&key).await,
            _ => return Ok(()),
        };

        let workload = Workload { key: &key, function, version, pod };
        let applied = self.apply_workload(pod_set, workload, summary.replicas.floor, replicas).await;
        let refusal = match &applied {
            Ok(()) => None,
            Err(error) => Obstacle::from_error("its Deployment, Service, NetworkPolicy or autoscaler", error),
        };
        // A Deployment goes on reporting the refused pods of the newest revision until the fallback has replaced them.
        let refusal = refusal.or_else(|| existing.filter(|_| summary.fallback.is_none())?.refusal.clone());
        self.allocator.tell(Fact::DeploymentApplied { pod_set: pod_set.clone(), revision: target.revision, refusal });
        applied
    }

    /// For a Function that is not cached. Kubernetes collects its workload only when no finalizer holds it any more.
    pub(super) async fn remove_workload_if_deleting(&self, key: &Key) -> kube::Result<()> {
        let deployments = self.workloads.deployments.in_namespace(&key.namespace);
        let is_owner = deployments.iter().any(|deployment| deployment.owner.as_ref() == Some(key));
        if !is_owner || self.context.caches.versions.get(key).is_some() {
            return Ok(());
        }
        let function = self.context.cluster.api::<Function>(&key.namespace).get_metadata_opt(&key.name).await?;
        let deleting = function.filter(|function| function.metadata.deletion_timestamp.is_some());
        // `kubectl delete --cascade=orphan` asks to keep it.
        match deleting.filter(|function| !function.finalizers().iter().any(|finalizer| finalizer == "orphan")) {
            Some(function) => self.remove_workload(&owned::key_for("fn", &function)).await,
            None => Ok(()),
        }
    }

    async fn apply_workload(
        &self,
        pod_set: &PodSetId,
        workload: Workload<'_>,
        floor: u32,
        replicas: u32,
    ) -> kube::Result<()> {
        let (cluster, workloads) = (&self.context.cluster, &self.workloads);
        let Workload { key, function, .. } = workload;
        // A `newdeploy` pod falls under its Environment's policy.
        let is_container = function.executor() == Executor::Container;
        let policy = is_container.then(|| workload.network_policy(self.ingress_policy(workload.selector())));
        self.ensure_policy(key, policy).await?;
        if is_container
            && let Some((secret, token)) = StateAccess::new(&self.context).token_secret(pod_set, function)
            && self.context.caches.secrets.get(&secret).is_none()
        {
            cluster.apply(&workload.state_token(&secret, &token)).await?;
        }

        let wanted = workload.deployment(replicas);
        match workloads.deployments.get(key).filter(|existing| existing.is(&wanted)) {
            Some(existing) if existing.state.replicas == replicas => {}
            Some(_) => self.scale(key, replicas).await?,
            None => cluster.apply(&wanted).await?,
        }
        owned::ensure(cluster, &workloads.autoscalers, key, Some(workload.autoscaler(floor))).await?;
        owned::ensure(cluster, &workloads.services, key, Some(workload.service())).await
    }

    async fn scale(&self, key: &Key, replicas: u32) -> kube::Result<()> {
        // A `DeploymentSpec` always has a selector and a template, which this must leave alone.
        self.context.cluster.merge::<Deployment>(key, &json!({ "spec": { "replicas": replicas } })).await
    }

    /// The autoscaler goes first, since its minimum could bring back pods that cannot be loaded.
    async fn shrink_unloadable(&self, key: &Key, replicas: u32) -> kube::Result<()> {
        owned::ensure(&self.context.cluster, &self.workloads.autoscalers, key, None::<HorizontalPodAutoscaler>).await?;
        self.scale(key, replicas).await
    }

    async fn remove_workload(&self, key: &Key) -> kube::Result<()> {
        let (cluster, workloads) = (&self.context.cluster, &self.workloads);
        owned::ensure(cluster, &workloads.autoscalers, key, None::<HorizontalPodAutoscaler>).await?;
        owned::ensure(cluster, &workloads.services, key, None::<Service>).await?;
        owned::ensure(cluster, &workloads.deployments, key, None::<Deployment>).await?;
        self.ensure_policy(key, None).await
    }

    fn has_lost_environment(&self, key: &Key, deployment: &DeploymentState) -> bool {
        let environments = self.context.caches.environments.in_namespace(&key.namespace);
        deployment.environment_uid.is_some()
            && environments.iter().all(|it| it.metadata.uid != deployment.environment_uid)
    }
}

/// An autoscaler that has metrics scales down by itself, though never to zero.
fn replicas(current: u32, wanted: Replicas, most: u32, autoscales: bool) -> u32 {
    if wanted.floor == 0 || (wanted.idle && !autoscales) { wanted.floor } else { current.max(wanted.floor).min(most) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operator_never_undoes_what_a_working_autoscaler_does() {
        let (busy, idle) = (|floor| Replicas { floor, idle: false }, |floor| Replicas { floor, idle: true });
        assert_eq!(replicas(0, busy(1), 5, false), 1);
        assert_eq!(replicas(1, busy(3), 5, true), 3);
        assert_eq!(replicas(4, busy(1), 5, true), 4);
        assert_eq!(replicas(4, idle(2), 5, true), 4);
        assert_eq!(replicas(4, idle(2), 5, false), 2);
        assert_eq!(replicas(4, idle(0), 5, true), 0);
        assert_eq!(replicas(4, busy(1), 2, false), 2);
    }
}
