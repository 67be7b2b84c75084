//! Which replica leads.
//!
//! The last known holder goes on leading while the API server is away, since calls and timers must.
//! Two leaders are therefore possible for a moment, and every write is made safe against that.

use std::time::Duration;

use fissile_crds::labels;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime, jiff::Timestamp};
use kube::{Api, api::DynamicObject};
use serde_json::json;
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{Cluster, Settings};

const NAME: &str = "fissile-operator";
const DURATION: Duration = Duration::from_secs(12);
const RENEW_EVERY: Duration = Duration::from_secs(3);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const REQUEST_DEADLINE: Duration = Duration::from_secs(5);
/// Time for controllers to save their checkpoints before another replica takes over.
const HANDOVER: Duration = Duration::from_secs(1);

pub(crate) struct Candidate {
    cluster: Cluster,
    api: Api<DynamicObject>,
    namespace: String,
    /// The pod's name, so that a restarted container leads again without waiting.
    identity: String,
    /// The version of the Lease last seen, and since when by our own clock.
    seen: Option<(String, Instant)>,
}

impl Candidate {
    pub fn new(cluster: &Cluster, settings: &Settings) -> Self {
        Self {
            cluster: cluster.clone(),
            api: cluster.api::<Lease>(&settings.namespace),
            namespace: settings.namespace.clone(),
            identity: settings.pod_name.clone(),
            seen: None,
        }
    }

    pub async fn run(mut self, leading: watch::Sender<bool>, stopping: CancellationToken) {
        let campaign = async {
            loop {
                match timeout(REQUEST_DEADLINE, self.contend()).await.map_err(anyhow::Error::from).flatten() {
                    Ok(leads) => {
                        if leading.send_if_modified(|led| std::mem::replace(led, leads) != leads) {
                            tracing::info!(leads, "the lead changed");
                        }
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot renew or read the Lease");
                        // The holder could not renew either, so an outage does not count against it.
                        self.seen = None;
                    }
                }
                let pause = if *leading.borrow() { RENEW_EVERY } else { LOOK_EVERY };
                sleep(pause).await;
            }
        };
        stopping.run_until_cancelled(campaign).await;
        leading.send_replace(false);
        sleep(HANDOVER).await;
        // Even a follower may hold it, if it was stopped in the middle of taking over.
        if let Err(error) = timeout(REQUEST_DEADLINE, self.release()).await.map_err(anyhow::Error::from).flatten() {
            tracing::warn!(%error, "cannot release the Lease");
        }
    }

    async fn contend(&mut self) -> anyhow::Result<bool> {
        let now = MicroTime(Timestamp::now());
        let mut spec =
            json!({ "holderIdentity": self.identity, "leaseDurationSeconds": DURATION.as_secs(), "renewTime": now });
        let Some(lease) = self.api.get_opt(NAME).await? else {
            let metadata =
                json!({ "name": NAME, "namespace": self.namespace, "labels": { labels::MANAGED_BY: labels::FISSILE } });
            let lease =
                json!({ "apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec });
            self.cluster.create(lease).await?;
            return Ok(true);
        };
        let version = lease.metadata.resource_version.clone().unwrap_or_default();
        let since = self.seen.take().filter(|(seen, _)| *seen == version).map_or_else(Instant::now, |(_, since)| since);
        self.seen = Some((version.clone(), since));
        if holder(&lease) != self.identity {
            if !holder(&lease).is_empty() && since.elapsed() < DURATION {
                return Ok(false);
            }
            spec["acquireTime"] = json!(now);
        }
        Cluster::merge(&self.api, NAME, json!({ "metadata": { "resourceVersion": version }, "spec": spec })).await?;
        Ok(true)
    }

    async fn release(&self) -> anyhow::Result<()> {
        let lease = self.api.get(NAME).await?;
        if holder(&lease) == self.identity {
            let metadata = json!({ "resourceVersion": lease.metadata.resource_version });
            Cluster::merge(&self.api, NAME, json!({ "metadata": metadata, "spec": { "holderIdentity": null } }))
                .await?;
        }
        Ok(())
    }
}

fn holder(lease: &DynamicObject) -> &str {
    lease.data["spec"]["holderIdentity"].as_str().unwrap_or_default()
}
