//! An Environment's certificate, NetworkPolicy, new pods and status.

use std::{sync::Arc, time::Duration};

use fissile_context::agent_secret_name;
use fissile_controller::{Key, Next, controlled_by, explain, head};
use fissile_crds::{Environment, Isolation, Kind, Validate, conditions, labels};
use fissile_pods::SecretSources;
use fissile_wire::tls::Identity;
use k8s_openapi::{
    api::{core::v1::Pod, networking::v1::NetworkPolicy},
    jiff::Timestamp,
};
use kube::ResourceExt;

use super::{Controllers, owned};
use crate::{
    fleet::{Creation, Fact},
    obstacle::Obstacle,
    template::{ACCOUNT_ANNOTATION, container_name},
};

const POD_STEM_LIMIT: usize = 46;

impl Controllers {
    pub(super) async fn reconcile_environment(self: Arc<Self>, key: Key) -> anyhow::Result<Next> {
        let Some(((resolved, pool), environment)) =
            self.resolver.environment(&key).zip(self.context.caches.environments.get(&key))
        else {
            return Ok(Next::OnChange);
        };
        let is_going = environment.metadata.deletion_timestamp.is_some()
            || self.context.caches.namespace(&key.namespace).terminating;
        if is_going
            || (resolved.uid(), resolved.metadata.generation) != (environment.uid(), environment.metadata.generation)
        {
            return Ok(Next::OnChange);
        }

        let prepared = self.prepare(&environment).await;
        if prepared.is_ok() {
            self.create_pods(&key).await;
        }

        let summary =
            pool.as_ref().ok().and_then(|pool| self.allocator.read(|fleet| fleet.pool_summary(&key, &pool.id)));
        let counts = summary.as_ref().map(|summary| summary.counts);
        let isolation = summary.as_ref().and_then(|summary| summary.isolation).or(environment.isolation());
        self.allocator.metrics.pool(&key, counts);
        let refusal = prepared
            .as_ref()
            .err()
            .and_then(|error| Obstacle::from_error("its Secret or NetworkPolicy", error.downcast_ref()?));
        let secrets = pool.as_ref().map(|pool| SecretSources::of_pod(&pool.template.spec)).unwrap_or_default();
        let ready = pool.err().or(refusal.as_ref().map(Obstacle::verdict)).or(summary.map(|summary| summary.ready));
        // Fission finds an Environment's builder by its resourceVersion, which a write of status would change.
        if let Some(mut ready) = ready.filter(|_| !self.context.leaves_to_fission(Kind::Environment)) {
            if !ready.holds {
                // The message may end with a runtime's log.
                ready.message = self.context.mask(&secrets, &key.namespace).await?.apply(&ready.message);
            }
            let (generation, now) = (environment.metadata.generation, Timestamp::now());
            let mut status = environment.status.clone().unwrap_or_default();
            conditions::set(&mut status.conditions, conditions::READY, &ready, generation, now);
            conditions::set_unsupported(&mut status.conditions, &environment.unsupported(), generation, now);
            let isolated = isolation.map(Isolation::verdict);
            conditions::set_or_remove(&mut status.conditions, conditions::ISOLATED, isolated.as_ref(), generation, now);
            status.observed_generation = generation.unwrap_or_default();
            (status.warm_pods, status.loaded_pods) = counts.map_or((0, 0), |counts| (counts.warm, counts.loaded));
            self.context.cluster.write_status(&*environment, environment.status.as_ref(), &status).await?;
        }
        prepared.map(Next::After)
    }

    /// Makes what must exist before a pod does, and gives the time until the certificate's renewal.
    async fn prepare(&self, environment: &Environment) -> anyhow::Result<Duration> {
        let key = Key::of(environment);
        let secret = key.sibling(&agent_secret_name(&environment.uid().unwrap_or_default()));
        let agent = Identity::Agent { namespace: key.namespace.to_string() };
        let renewal = self.context.ensure_certificate(&secret, &agent, Some(controlled_by(environment))).await?;

        let key = owned::key_for("env", environment);
        // During a takeover, Fission's pods have the Environment's UID too, and its router must still reach them.
        let uid = environment.uid().unwrap_or_default();
        let spec =
            self.ingress_policy(labels::map([(labels::ENVIRONMENT_UID, &uid), (labels::MANAGED_BY, labels::FISSILE)]));
        let own_labels = labels::map([(labels::ENVIRONMENT_NAME, &environment.name_any())]);
        let policy =
            NetworkPolicy { metadata: owned::metadata(&key, environment, own_labels, &spec), spec: Some(spec) };
        self.ensure_policy(&key, Some(policy)).await?;
        Ok(renewal)
    }

    async fn create_pods(&self, environment: &Key) {
        let stem = container_name(&environment.name);
        let name = || {
            let suffix: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
            format!("poolmgr-{}-{suffix}", head(&stem, POD_STEM_LIMIT))
        };
        let creations = self.allocator.take_creations(environment, name);
        futures::future::join_all(creations.into_iter().map(|creation| self.create_pod(creation))).await;
    }

    async fn create_pod(&self, creation: Creation) {
        let mut pod = creation.pool.template.clone();
        // The fleet may not have heard yet.
        if self.is_revoked(&creation.pool.environment.namespace, pod.annotation(ACCOUNT_ANNOTATION)) {
            return self.allocator.tell(Fact::NotCreated { creation, refusal: None });
        }
        pod.metadata.name = Some(creation.name.to_string());
        self.context.lost_nodes.steer(&mut pod.spec);
        if let Err(error) = self.context.cluster.create(&Pod::from(pod)).await {
            tracing::warn!(environment = %creation.pool.environment, error = explain(&error), "cannot create a pod");
            self.allocator.tell(Fact::NotCreated { creation, refusal: Obstacle::from_error("a pod", &error) });
        }
    }
}
