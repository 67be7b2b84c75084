//! The store's claim, for an install that cannot bring one: an OLM bundle.

use std::time::Duration;

use fissile_crds::labels;
use fissile_kit::{Context, explain};
use serde_json::json;

const RETRY: Duration = Duration::from_secs(10);

/// The claim has no owner, so that archives outlive the install.
pub async fn ensure(context: &Context, size: &str) {
    if size.is_empty() {
        return;
    }
    let claim = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": { "name": "store", "namespace": context.settings.namespace, "labels": { labels::MANAGED_BY: labels::FISSILE } },
        "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": size } } },
    });
    loop {
        match context.cluster.create(claim.clone()).await {
            Ok(_) => return tracing::info!(size, "created the store's claim"),
            Err(kube::Error::Api(status)) if status.code == 409 => return,
            Err(error) => tracing::warn!(error = explain(&error), "cannot create the store's claim"),
        }
        tokio::time::sleep(RETRY).await;
    }
}
