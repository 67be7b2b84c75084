//! Contends for the Lease that decides which replica leads. Its count of transitions is the term.
//!
//! Two replicas can both lead until the older hears of the newer, so every write is made safe against that.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{Api, api::ObjectMeta};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::{Cluster, Key, Leadership, managed_metadata};

const NAME: &str = "fissile-operator";
/// Short enough that functions are back within 15 s of losing a node that also held the leader.
const DURATION: Duration = Duration::from_secs(9);
const RENEW_EVERY: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// How long a replica that has resigned leaves the Lease to the others.
const ABSTENTION: Duration = Duration::from_secs(4);
const REQUEST_DEADLINE: Duration = Duration::from_secs(5);
/// Time for controllers to save their checkpoints before another replica takes over.
const HANDOVER: Duration = Duration::from_secs(1);

pub struct Elector {
    cluster: Cluster,
    leadership: Arc<Leadership>,
    api: Api<Lease>,
    key: Key,
    /// The pod's name, so that a restarted container leads again without waiting.
    identity: String,
    /// The version of the Lease last seen, and since when by our own clock.
    seen: Option<(String, Instant)>,
}

impl Elector {
    pub fn new(cluster: &Cluster, namespace: &str, identity: &str, leadership: Arc<Leadership>) -> Self {
        Self {
            leadership,
            cluster: cluster.clone(),
            api: cluster.api::<Lease>(namespace),
            key: Key::new(namespace, NAME),
            identity: identity.to_owned(),
            seen: None,
        }
    }

    pub async fn run(mut self, stopping: CancellationToken) {
        stopping.run_until_cancelled(self.campaign()).await;
        self.step_down().await;
    }

    async fn campaign(&mut self) {
        loop {
            match timeout(REQUEST_DEADLINE, self.contend()).await.map_err(anyhow::Error::from).flatten() {
                Ok(term) => self.leadership.set_own(term),
                Err(error) => {
                    tracing::warn!(%error, "cannot renew or read the Lease");
                    // The holder may not be able to renew either, so an outage does not count against it.
                    self.seen = None;
                }
            }
            let pause = if self.leadership.term().is_some() { RENEW_EVERY } else { LOOK_EVERY };
            // A leader that cannot reach the API server could not hand the Lease to anybody.
            if self.seen.is_none() {
                sleep(pause).await;
            } else if timeout(pause, self.leadership.resigned()).await.is_ok() {
                self.step_down().await;
                sleep(ABSTENTION).await;
            }
        }
    }

    async fn step_down(&self) {
        self.leadership.set_own(None);
        sleep(HANDOVER).await;
        // Even a follower may hold it, if it was stopped in the middle of taking over.
        if let Err(error) = timeout(REQUEST_DEADLINE, self.release()).await.map_err(anyhow::Error::from).flatten() {
            tracing::warn!(%error, "cannot release the Lease");
        }
    }

    /// Renews or takes the Lease, and gives the term. `None` means that another replica holds it.
    async fn contend(&mut self) -> anyhow::Result<Option<u32>> {
        let now = MicroTime(Timestamp::now());
        let mut spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(DURATION.as_secs().try_into()?),
            renew_time: Some(now.clone()),
            ..LeaseSpec::default()
        };
        let Some(lease) = self.api.get_opt(NAME).await? else {
            let term = self.leadership.term_to_claim(None);
            spec.lease_transitions = Some(term.try_into()?);
            self.cluster.create(&Lease { metadata: managed_metadata(&self.key, None), spec: Some(spec) }).await?;
            return Ok(Some(term));
        };
        self.leadership.learn(term(&lease));
        let version = lease.metadata.resource_version.clone().unwrap_or_default();
        let since = self.seen.take().filter(|(seen, _)| *seen == version).map_or_else(Instant::now, |(_, since)| since);
        self.seen = Some((version, since));
        let is_ours = holder(&lease) == self.identity;
        if !is_ours {
            if !holder(&lease).is_empty() && since.elapsed() < DURATION {
                return Ok(None);
            }
            spec.acquire_time = Some(now);
        }
        let term = self.leadership.term_to_claim(is_ours.then(|| term(&lease)));
        spec.lease_transitions = Some(term.try_into()?);
        self.update(lease, spec).await?;
        Ok(Some(term))
    }

    async fn release(&self) -> anyhow::Result<()> {
        let lease = self.api.get(NAME).await?;
        if holder(&lease) == self.identity {
            self.update(lease, LeaseSpec { holder_identity: Some(String::new()), ..LeaseSpec::default() }).await?;
        }
        Ok(())
    }

    /// Fails if the Lease has changed since it was read.
    async fn update(&self, read: Lease, changes: LeaseSpec) -> kube::Result<()> {
        let metadata = ObjectMeta { resource_version: read.metadata.resource_version, ..ObjectMeta::default() };
        self.cluster.merge::<Lease>(&self.key, &Lease { metadata, spec: Some(changes) }).await
    }
}

fn holder(lease: &Lease) -> &str {
    lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}

fn term(lease: &Lease) -> u32 {
    lease.spec.as_ref().and_then(|spec| spec.lease_transitions?.try_into().ok()).unwrap_or(0)
}
