//! Lets the API server and the webhook trust each other, by keeping two things in the webhook's configuration:
//! the install's CA, and a path that only readers of that configuration know.
//!
//! Few API servers show a client certificate, so the path is what tells them from any pod.

use std::{sync::Arc, time::Duration};

use aws_lc_rs::hmac;
use fissile_context::{Context, ReadinessHold};
use fissile_controller::{FIELD_MANAGER, explain};
use fissile_crds::sha256_hex;
use futures::StreamExt;
use k8s_openapi::{ByteString, api::admissionregistration::v1::ValidatingWebhookConfiguration};
use kube::{
    Api,
    api::{ObjectMeta, Patch, PatchParams},
    runtime::{WatchStreamExt, watcher},
};
use tokio::time::sleep;

const CONFIGURATION: &str = "fissile";
const RETRY: Duration = Duration::from_secs(2);
/// The API server learns of the change through a watch of its own.
const UPTAKE: Duration = Duration::from_millis(500);

pub fn secret_path(context: &Context) -> String {
    let secret = hmac::sign(&context.authority.revision_key, b"the webhook's path");
    format!("/validate/{}", &sha256_hex(secret.as_ref())[..32])
}

/// Every replica does this, since none is Ready before it is done.
pub async fn keep(context: Arc<Context>, hold: ReadinessHold) {
    let api = Api::<ValidatingWebhookConfiguration>::all(context.cluster.client.clone());
    let params = PatchParams { field_manager: Some(FIELD_MANAGER.into()), ..PatchParams::default() };
    let only_ours = watcher::Config::default().fields(&format!("metadata.name={CONFIGURATION}"));
    let (bundle, mut hold) = (ByteString(context.authority.certificate().to_vec()), Some(hold));
    let path = secret_path(&context);
    loop {
        let mut versions = watcher(api.clone(), only_ours.clone()).applied_objects().boxed();
        let error = loop {
            let configuration = match versions.next().await {
                Some(Ok(configuration)) => configuration,
                Some(Err(error)) => break error.to_string(),
                None => return,
            };
            if let Some(patch) = completed(configuration, &bundle, &path) {
                match api.patch(CONFIGURATION, &params, &Patch::Merge(patch)).await {
                    Err(kube::Error::Api(status)) if status.is_conflict() => {}
                    Err(error) => break explain(&error),
                    Ok(_) => tracing::info!("wrote the authority into the webhook's configuration"),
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

/// A merge patch, or `None` if every entry has the bundle and the path.
fn completed(
    configuration: ValidatingWebhookConfiguration,
    bundle: &ByteString,
    path: &str,
) -> Option<ValidatingWebhookConfiguration> {
    let mut webhooks = configuration.webhooks.clone();
    for webhook in webhooks.iter_mut().flatten() {
        webhook.client_config.ca_bundle = Some(bundle.clone());
        if let Some(service) = &mut webhook.client_config.service {
            service.path = Some(path.into());
        }
    }
    let metadata = ObjectMeta { resource_version: configuration.metadata.resource_version, ..ObjectMeta::default() };
    (webhooks != configuration.webhooks).then_some(ValidatingWebhookConfiguration { metadata, webhooks })
}
