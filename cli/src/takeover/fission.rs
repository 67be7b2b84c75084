//! Finds the parts of a Fission install.

use std::collections::BTreeSet;

use anyhow::Result;
use fissile_crds::labels;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment};
use k8s_openapi::api::core::v1::{EnvVar, Pod, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::ObjectMeta;
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};

use super::api;
use crate::cluster::Cluster;

pub const ROUTER: &str = "router";
pub const ROUTER_INTERNAL: &str = "router-internal";
pub const EXECUTOR: &str = "executor";
pub const STORAGE: &str = "storagesvc";
pub const BUILDER: &str = "buildermgr";
pub const TIMER: &str = "timer";
pub const WATCHER: &str = "kubewatcher";
pub const CANARIES: &str = "canaryconfig";
pub const TENANTS: &str = "tenantcontroller";
pub const KAFKA: &str = "mqtrigger-kafka";
pub const KEDA: &str = "mqtrigger-keda";
/// The names of its Deployments and Services, for those that lack the chart's label.
const COMPONENTS: [&str; 13] = [
    ROUTER,
    ROUTER_INTERNAL,
    EXECUTOR,
    STORAGE,
    BUILDER,
    TIMER,
    WATCHER,
    CANARIES,
    KAFKA,
    KEDA,
    TENANTS,
    "webhook",
    "webhook-service",
];
pub const CHART: &str = "fission-all";
pub const CHART_LABEL: &str = "chart";

/// Selects the pods, Deployments, Services and autoscalers that Fission's executor has made, among others.
pub const MADE_BY_EXECUTOR: &str = "executorType,app.kubernetes.io/managed-by!=fissile";
/// The same for its builders.
pub const MADE_BY_BUILDER: &str = "owner=buildermgr,envName,app.kubernetes.io/managed-by!=fissile";

/// The namespaces whose objects Fission serves. Empty means all.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope(pub BTreeSet<String>);

impl Scope {
    pub fn includes(&self, namespace: &str) -> bool {
        self.0.is_empty() || self.0.contains(namespace)
    }
}

/// Whether an object of the install's namespace is part of Fission's platform.
pub fn is_component(object: &impl Resource) -> bool {
    let label = |key: &str| object.labels().get(key).map_or("", String::as_str);
    let is_fissions = label(CHART_LABEL).starts_with(CHART) || COMPONENTS.contains(&&*object.name_any());
    is_fissions && label("app.kubernetes.io/name") != labels::FISSILE && label(labels::EXECUTOR_TYPE).is_empty()
}

/// Whether a platform has made it for a function or a build. A user's own object may have `executorType`, but hardly a UID.
pub fn is_made_at_run_time(object: &impl Resource) -> bool {
    let marks = [labels::FUNCTION_UID, labels::ENVIRONMENT_UID, labels::PACKAGE_UID, "envResourceVersion"];
    marks.iter().any(|mark| object.labels().contains_key(*mark))
}

/// A Deployment or a DaemonSet.
pub struct Workload {
    pub metadata: ObjectMeta,
    selector: LabelSelector,
    template: PodTemplateSpec,
}

impl From<Deployment> for Workload {
    fn from(deployment: Deployment) -> Self {
        let spec = deployment.spec.unwrap_or_default();
        Self { metadata: deployment.metadata, selector: spec.selector, template: spec.template }
    }
}

impl Workload {
    /// One of Fission's, by its name.
    pub async fn find(cluster: &Cluster, namespace: &str, name: &str) -> Result<Option<Self>> {
        if let Some(deployment) = api::find::<Deployment>(cluster, Some(namespace), name).await? {
            return Ok(is_component(&deployment).then(|| deployment.into()));
        }
        Ok(api::find::<DaemonSet>(cluster, Some(namespace), name).await?.filter(is_component).map(|set| {
            let spec = set.spec.unwrap_or_default();
            Self { metadata: set.metadata, selector: spec.selector, template: spec.template }
        }))
    }

    /// Also those that are being deleted.
    pub async fn pods(&self, cluster: &Cluster) -> Result<Vec<Pod>> {
        let selector = kube::core::Selector::try_from(self.selector.clone())?;
        api::list(cluster, self.metadata.namespace.as_deref(), &selector.to_string()).await
    }

    pub fn variable(&self, name: &str) -> Option<&EnvVar> {
        let containers = self.template.spec.iter().flat_map(|spec| &spec.containers);
        containers.flat_map(|container| container.env.iter().flatten()).find(|variable| variable.name == name)
    }

    /// The value of a variable, if it is written out and not empty.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.variable(name)?.value.as_deref().filter(|value| !value.is_empty())
    }

    /// The PVC that its pods mount.
    pub fn claim(&self) -> Option<&str> {
        let mut volumes = self.template.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        volumes.find_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }

    /// Fission's version, such as `1.27.0`.
    pub fn version(&self) -> Option<&str> {
        let chart = self.metadata.labels.as_ref()?.get(CHART_LABEL)?;
        Some(chart.strip_prefix(CHART)?.trim_start_matches(['-', 'v']))
    }
}

pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    pod.metadata.deletion_timestamp.is_none() && conditions.any(|it| it.type_ == "Ready" && it.status == "True")
}

/// Whether a pod's containers may still be running.
pub fn is_alive(pod: &Pod) -> bool {
    !matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"))
}
