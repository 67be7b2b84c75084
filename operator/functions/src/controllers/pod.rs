//! Lets a pod be scheduled, labels it once it is loaded, and deletes it once it is drained.

use std::sync::Arc;

use fissile_context::PLACEMENT_GATE;
use fissile_controller::{Key, Next, controlled_by, tail};
use fissile_crds::labels;
use fissile_wire::{PodSetId, Revision};
use k8s_openapi::{api::core::v1::Pod, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::api::ObjectMeta;
use serde_json::json;

use super::Controllers;
use crate::{
    fleet::{Fact, PodAction},
    logs::kubelet::{self, Reading},
    obstacle::Obstacle,
    pod_view::{Origin, PodView},
    template::{function_labels, hide_from_fission, late_annotations, version_labels},
};

const LOG_KEPT: usize = 1500;
/// The seconds that a pod has for its last calls once its ServiceAccount has lost the label.
const REVOKED_GRACE: u32 = 30;

impl Controllers {
    pub(super) async fn reconcile_pod(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let Some(pod) = self.pods.get(&key) else { return Ok(Next::OnChange) };
        if let Origin::Pool { environment, .. } = &pod.origin {
            let current = self.context.caches.environments.get(environment);
            if current.is_none_or(|current| current.metadata.uid.as_deref() != pod.environment_uid.as_deref()) {
                self.allocator.tell(Fact::Unwanted(pod.uid.clone()));
            }
        }
        // Kubernetes looks at a deleted namespace twice in ten seconds, and then only after half a pod's grace period.
        let must_hurry = self.context.caches.namespace(&key.namespace).terminating;
        let is_revoked = self.is_revoked(&key.namespace, pod.account.as_deref());
        if is_revoked && pod.gated && !must_hurry {
            // It never starts. If it were deleted, its ReplicaSet would only make another.
            return Ok(Next::OnChange);
        }
        if must_hurry || is_revoked {
            self.allocator.tell(Fact::Unwanted(pod.uid.clone()));
        }
        let deletion = if is_revoked && (!pod.terminating || pod.grace_period.as_secs() > REVOKED_GRACE.into()) {
            Some(PodAction::Delete { grace_seconds: Some(REVOKED_GRACE) })
        } else {
            (must_hurry && !pod.terminating).then_some(PodAction::Delete { grace_seconds: None })
        };
        match deletion.or_else(|| self.allocator.pod_action(&pod.uid)) {
            None => {}
            Some(PodAction::AskAgain(delay)) => return Ok(Next::After(delay)),
            Some(PodAction::Label { pod_set, revision }) => self.label(&pod, &pod_set, revision).await?,
            Some(PodAction::Schedule) => self.schedule(&key).await?,
            Some(PodAction::ReadWarning) => {
                let warning = self.context.cluster.last_warning(&key.namespace, &pod.uid).await?;
                self.allocator.tell(Fact::Warning { pod: pod.uid.clone(), warning });
            }
            Some(PodAction::ReadLog) => {
                let log = kubelet::end_of(&self.context.cluster, &pod, Reading::Current).await;
                self.allocator.tell(Fact::Log { pod: pod.uid.clone(), tail: tail(&log, LOG_KEPT).into() });
            }
            Some(PodAction::Delete { grace_seconds }) => {
                // A pod is forced out only if its node is lost, or once it has been followed to its end.
                if let Some(logs) = self.logs.as_ref().filter(|_| grace_seconds != Some(0) && !must_hurry) {
                    logs.before_deletion(&pod).await;
                }
                self.context.cluster.delete::<Pod>(&key, &pod.uid, grace_seconds).await?;
            }
        }
        Ok(Next::OnChange)
    }

    /// A ReplicaSet knows nothing of lost nodes, and a pod's affinity can be narrowed only while it is gated.
    async fn schedule(&self, key: &Key) -> kube::Result<()> {
        let cluster = &self.context.cluster;
        let Some(pod) = cluster.api::<Pod>(&key.namespace).get_opt(&key.name).await? else { return Ok(()) };
        let mut spec = pod.spec.unwrap_or_default();
        let mut gates = spec.scheduling_gates.take().unwrap_or_default();
        if gates.extract_if(.., |gate| gate.name == PLACEMENT_GATE).count() == 0 {
            return Ok(());
        }
        self.context.lost_nodes.steer(&mut spec);
        // A `PodSpec` always has `containers`, which a merge patch would replace.
        let patch = json!({
            "metadata": ObjectMeta { resource_version: pod.metadata.resource_version, ..ObjectMeta::default() },
            "spec": { "schedulingGates": gates, "affinity": spec.affinity },
        });
        cluster.merge::<Pod>(key, &patch).await
    }

    /// The Function, or the version, becomes a second owner. The garbage collector, which does not drain, then takes
    /// the pod only when both are gone, and the deletion of either is left to the operator.
    async fn label(&self, pod: &PodView, pod_set: &PodSetId, revision: Revision) -> kube::Result<()> {
        let caches = &self.context.caches;
        let Some((_, desired)) = self.allocator.read(|fleet| fleet.summary(pod_set)) else { return Ok(()) };
        let version = desired.version.as_ref().map(|key| caches.versions.get(key));
        let subject = match &version {
            None => caches.functions.get(&desired.key).map(|function| (controlled_by(&*function), function)),
            Some(version) => version.as_ref().map(|version| (controlled_by(&**version), version.function().into())),
        };
        let Origin::Pool { environment, .. } = &pod.origin else { return Ok(()) };
        let Some(((owner, function), environment)) = subject.zip(caches.environments.get(environment)) else {
            return Ok(());
        };

        let mut pod_labels = function_labels(&function);
        pod_labels.extend(labels::map([
            (labels::MANAGED, "false"),
            (labels::SERVED, "true"),
            (labels::REVISION, &revision.to_string()),
            (labels::FUNCTION_GENERATION, &function.metadata.generation.unwrap_or_default().to_string()),
        ]));
        pod_labels.extend(version.flatten().iter().flat_map(|version| version_labels(version)));
        hide_from_fission(&mut pod_labels, &self.context.pod_rules(&pod.key.namespace));
        let owners = [controlled_by(&*environment), OwnerReference { controller: None, ..owner }];
        let mut patch = Pod::default();
        patch.metadata.labels = Some(pod_labels);
        patch.metadata.owner_references = Some(owners.into());
        patch.metadata.annotations = Some(late_annotations(&function));

        let cluster = &self.context.cluster;
        let Err(error) = cluster.merge::<Pod>(&pod.key, &patch).await else { return Ok(()) };
        // An admission rule may refuse the annotations, and the labels matter more.
        let refusal = Obstacle::from_error("its annotations on a pod", &error).ok_or(error)?;
        cluster.events.warning(&*function, refusal.reason.into(), &refusal.message);
        patch.metadata.annotations = None;
        cluster.merge::<Pod>(&pod.key, &patch).await
    }
}
