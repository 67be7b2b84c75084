//! What the kubelet says of a pod only in Events, such as a volume that cannot be mounted.

use k8s_openapi::api::core::v1::Event;
use kube::api::ListParams;

use crate::{Cluster, head};

const EVENT_LIMIT: u32 = 50;
const MESSAGE_LIMIT: usize = 1000;

impl Cluster {
    /// The newest warning about a pod, as `Reason: message`.
    pub async fn last_warning(&self, namespace: &str, pod_uid: &str) -> kube::Result<Option<String>> {
        let warnings = ListParams::default().fields(&format!("involvedObject.uid={pod_uid},type=Warning"));
        let events = self.api::<Event>(namespace).list(&warnings.limit(EVENT_LIMIT)).await?.items;
        let newest = events.into_iter().max_by_key(|event| event.last_timestamp.clone());
        Ok(newest.map(|Event { reason, message, .. }| {
            format!("{}: {}", reason.unwrap_or_default(), head(&message.unwrap_or_default(), MESSAGE_LIMIT))
        }))
    }
}
