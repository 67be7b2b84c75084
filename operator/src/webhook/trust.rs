//! Keeps the install's authority in the webhook's configuration, which manifests ship without one.

use std::{sync::Arc, time::Duration};

use fissile_kit::{Cluster, Context, ReadinessHold, explain};
use futures::StreamExt;
use k8s_openapi::{ByteString, api::admissionregistration::v1::ValidatingWebhookConfiguration};
use kube::{
    Api,
    api::{ApiResource, DynamicObject},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::{Value, json};
use tokio::time::sleep;

const CONFIGURATION: &str = "fissile";
const RETRY: Duration = Duration::from_secs(2);
/// The API server learns of the change through a watch of its own.
const UPTAKE: Duration = Duration::from_millis(500);

/// Every replica does this, since none is Ready before it is done.
pub async fn keep(context: Arc<Context>, hold: ReadinessHold) {
    let kind = ApiResource::erase::<ValidatingWebhookConfiguration>(&());
    let api = Api::<DynamicObject>::all_with(context.cluster.client.clone(), &kind);
    let only_ours = watcher::Config::default().fields(&format!("metadata.name={CONFIGURATION}"));
    let (bundle, mut hold) = (json!(ByteString(context.authority.certificate().to_vec())), Some(hold));
    loop {
        let mut versions = watcher(api.clone(), only_ours.clone()).applied_objects().boxed();
        let error = loop {
            let configuration = match versions.next().await {
                Some(Ok(configuration)) => configuration,
                Some(Err(error)) => break error.to_string(),
                None => return,
            };
            if let Some(patch) = with_bundle(&configuration, &bundle) {
                match Cluster::merge(&api, CONFIGURATION, patch).await {
                    Err(kube::Error::Api(status)) if status.is_conflict() => {}
                    Err(error) => break explain(&error),
                    Ok(()) => tracing::info!("wrote the authority into the webhook's configuration"),
                }
                // Two replicas that disagree on the authority must not spin.
                sleep(UPTAKE).await;
            } else {
                hold.take();
            }
        };
        tracing::warn!(error, "cannot keep ValidatingWebhookConfiguration {CONFIGURATION} up to date");
        sleep(RETRY).await;
    }
}

/// A merge patch, or `None` if every entry has the bundle.
fn with_bundle(configuration: &DynamicObject, bundle: &Value) -> Option<Value> {
    let mut webhooks = configuration.data["webhooks"].as_array()?.clone();
    let mut changed = false;
    for webhook in &mut webhooks {
        changed |= std::mem::replace(&mut webhook["clientConfig"]["caBundle"], bundle.clone()) != *bundle;
    }
    changed.then(
        || json!({ "metadata": { "resourceVersion": configuration.metadata.resource_version }, "webhooks": webhooks }),
    )
}
