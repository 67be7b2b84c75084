//! Labels a pod once it is loaded, and deletes it once it is drained.

use std::{sync::Arc, time::Duration};

use fissile_crds::labels;
use fissile_kit::{Cluster, Key, Next, controlled_by, tail};
use fissile_wire::{Revision, Uid};
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{Api, api::LogParams};
use serde_json::json;

use super::Controllers;
use crate::{
    fleet::Chore,
    pod_view::{Origin, PodView},
    template::function_labels,
};

const LOG_LINES: i64 = 15;
const LOG_READ_LIMIT: i64 = 64 << 10;
const LOG_KEPT: usize = 1500;
const LOG_DEADLINE: Duration = Duration::from_secs(3);

impl Controllers {
    pub(super) async fn reconcile_pod(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let Some(pod) = self.pods.get(&key) else { return Ok(Next::OnChange) };
        if let Origin::Pool { environment, .. } = &pod.origin {
            let current = self.context.caches.environments.get(environment);
            if current.is_none_or(|current| current.metadata.uid.as_deref() != pod.environment_uid.as_deref()) {
                self.allocator.with(|fleet| fleet.retire(&pod.uid));
            }
        }
        match self.allocator.with(|fleet| fleet.chore(&pod.uid)) {
            None => {}
            Some(Chore::AskAgain(delay)) => return Ok(Next::After(delay)),
            Some(Chore::Label { function, revision }) => self.label(&pod, &function, revision).await?,
            Some(Chore::ReadLog) => {
                let log = self.read_log(&pod).await.unwrap_or_default();
                self.allocator.with(|fleet| fleet.explain(&pod.uid, tail(log.trim(), LOG_KEPT)));
            }
            Some(Chore::Delete { grace_seconds }) => {
                Cluster::delete(&self.context.cluster.api::<Pod>(&key.namespace), &key.name, &pod.uid, grace_seconds)
                    .await?;
            }
        }
        Ok(Next::OnChange)
    }

    /// The Function becomes a second owner. The garbage collector, which does not drain, then takes
    /// the pod only when both are gone, and the deletion of either is left to the operator.
    async fn label(&self, pod: &PodView, function: &Uid, revision: Revision) -> kube::Result<()> {
        let caches = &self.context.caches;
        let function = self
            .allocator
            .with(|fleet| fleet.summary(function))
            .and_then(|(_, desired)| caches.functions.get(&desired.key));
        let Origin::Pool { environment, .. } = &pod.origin else { return Ok(()) };
        let Some((function, environment)) = function.zip(caches.environments.get(environment)) else { return Ok(()) };

        let mut labels = function_labels(&function);
        labels[labels::MANAGED] = "false".into();
        labels[labels::SERVED] = "true".into();
        labels[labels::REVISION] = revision.to_string().into();
        labels[labels::FUNCTION_GENERATION] = function.metadata.generation.unwrap_or_default().to_string().into();
        let owners = [controlled_by(&*environment), OwnerReference { controller: None, ..controlled_by(&*function) }];
        let patch = json!({ "metadata": { "labels": labels, "ownerReferences": owners } });
        Cluster::merge(&self.context.cluster.api::<Pod>(&pod.key.namespace), &pod.key.name, patch).await
    }

    async fn read_log(&self, pod: &PodView) -> Option<String> {
        let params = LogParams {
            container: Some(pod.runtime_container.clone()),
            tail_lines: Some(LOG_LINES),
            limit_bytes: Some(LOG_READ_LIMIT),
            ..LogParams::default()
        };
        let api = Api::<Pod>::namespaced(self.context.cluster.client.clone(), &pod.key.namespace);
        tokio::time::timeout(LOG_DEADLINE, api.logs(&pod.key.name, &params)).await.ok()?.ok()
    }
}
