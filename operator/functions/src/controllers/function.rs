//! A Function's Deployment, if it has one, and its status.

use std::sync::Arc;

use fissile_controller::{Key, Next};
use fissile_crds::{
    Function, FunctionStatus, Kind, Validate, Verdict,
    conditions::{self, LOADED},
    labels,
    reasons::ReferenceReason,
};
use fissile_wire::PodSetId;
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Condition, jiff::Timestamp};
use kube::ResourceExt;

use super::Controllers;
use crate::{desired::Observed, fleet::Summary, obstacle::PodReason};

impl Controllers {
    pub(super) async fn reconcile_function(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let Some(function) = self.context.caches.functions.get(&key) else {
            self.remove_workload_if_deleting(&key).await?;
            return Ok(Next::OnChange);
        };
        let pod_set = PodSetId::of_function(&function.uid().unwrap_or_default());
        let state = self.allocator.read(|fleet| fleet.summary(&pod_set));
        // The resolver queues the function again when it has caught up.
        let state = state.filter(|(_, desired)| Some(desired.observed.generation) == function.metadata.generation);
        let Some((mut summary, desired)) = state else { return Ok(Next::OnChange) };
        let deployed = self.reconcile_workload(&pod_set, (&function, None), &summary, &desired).await;
        if self.context.leaves_to_fission(Kind::Function) {
            // An older Fission starts a new pod for each new resourceVersion, which a write of status would bring.
            deployed?;
            return Ok(Next::OnChange);
        }
        if !summary.ready.holds {
            self.prepare_messages(&pod_set, &key.namespace, &mut summary).await?;
        }

        let package = function.package_name().map(|name| match self.context.caches.packages.get(&key.sibling(&name)) {
            Some(package) => {
                package.code().err().unwrap_or_else(|| Verdict::yes("PackageReady", "its code can be loaded"))
            }
            None => Verdict::no(
                ReferenceReason::PackageNotFound,
                format!("Package {name} does not exist in this namespace"),
            ),
        });
        let mut status = status(&function, &summary, desired.observed, package, Timestamp::now());
        let recorded = self.record_release(&function, summary.unrecorded.as_deref(), &mut status.history).await;
        let provisioned = function.spec.provisioned_concurrency.is_some();
        self.allocator.metrics.function(
            &key,
            status.pods,
            provisioned.then_some((status.provisioned_target, status.provisioned_ready)),
        );
        if self.context.cluster.write_status(&*function, function.status.as_ref(), &status).await? {
            self.delete_former_records(&function, &status.history).await?;
        }
        deployed?;
        recorded.map(|()| Next::OnChange)
    }

    /// Masks Secrets in a summary's messages, and adds what the fleet cannot know.
    pub(super) async fn prepare_messages(
        &self,
        pod_set: &PodSetId,
        namespace: &str,
        summary: &mut Summary,
    ) -> kube::Result<()> {
        // A runtime's words may quote the Secrets that its pod has as variables or volumes.
        let secrets = self.allocator.read(|fleet| fleet.secret_sources(pod_set));
        let mask = self.context.mask(&secrets, namespace).await?;
        summary.ready.message = mask.apply(&summary.ready.message);
        let Some((_, cause)) = &mut summary.failed else { return Ok(()) };
        cause.message = mask.apply(&cause.message);

        // Otherwise a policy of ours admits the store.
        if cause.reason == PodReason::CodeUnavailable && !self.settings.network_policies {
            let ours = labels::map([(labels::MANAGED_BY, labels::FISSILE)]);
            if let Some(note) = self.context.caches.egress_note(namespace, &ours) {
                summary.ready.message += &format!(". {note}");
            }
        }
        Ok(())
    }
}

fn status(
    function: &Function,
    summary: &Summary,
    observed: Observed,
    package: Option<Verdict>,
    now: Timestamp,
) -> FunctionStatus {
    let provisioned = function.spec.provisioned_concurrency.as_ref();
    let target = provisioned.map_or(0, |_| summary.least);
    let provisioning = provisioned.map(|_| match summary.pods >= target {
        true => Verdict::yes("Provisioned", "the provisioned pods are loaded"),
        false => Verdict::no("Provisioning", "not all provisioned pods are loaded yet"),
    });

    let generation = function.metadata.generation;
    let mut conditions = function.status.as_ref().map(|status| status.conditions.clone()).unwrap_or_default();
    for (kind, verdict) in [
        (conditions::READY, Some(summary.ready.clone())),
        (conditions::PACKAGE_READY, package),
        (conditions::PROVISIONED, provisioning),
    ] {
        conditions::set_or_remove(&mut conditions, kind, verdict.as_ref(), generation, now);
    }
    set_loaded(&mut conditions, summary, generation, now);
    conditions::set_unsupported(&mut conditions, &function.unsupported(), generation, now);
    FunctionStatus {
        conditions,
        observed_generation: observed.generation,
        observed_environment_generation: observed.environment_generation,
        observed_config_maps: observed.config_maps,
        revision: summary.serving.map(|revision| revision.to_string()).unwrap_or_default(),
        pending_revision: summary.pending.map(|revision| revision.to_string()).unwrap_or_default(),
        content_hash: summary.content_hash.clone().unwrap_or_default(),
        failed_revision: summary.failed.as_ref().map(|(revision, _)| revision.to_string()).unwrap_or_default(),
        pods: summary.pods,
        provisioned_ready: summary.pods.min(target),
        provisioned_target: target,
        provisioned_spec_target: provisioned.map_or(0, |provisioned| provisioned.target.max(0).unsigned_abs()),
        history: function.history().to_vec(),
    }
}

fn set_loaded(all: &mut Vec<Condition>, summary: &Summary, generation: Option<i64>, now: Timestamp) {
    match &summary.failed {
        Some((_, cause)) => conditions::set(all, LOADED, &cause.verdict(), generation, now),
        None if summary.has_loaded => {
            conditions::set(all, LOADED, &Verdict::yes("Loaded", "the newest revision has loaded"), generation, now);
        }
        None => {
            let why = Verdict::no("NeverLoaded", "the newest revision has not been loaded yet");
            conditions::set_unknown(all, LOADED, &why, generation, now);
        }
    }
}
