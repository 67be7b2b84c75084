//! The platform's PVCs, for an install that cannot bring them: an OLM bundle.

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::{Key, explain, managed_metadata};
use k8s_openapi::{
    api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec, VolumeResourceRequirements},
    apimachinery::pkg::api::resource::Quantity,
};

const RETRY: Duration = Duration::from_secs(10);

#[derive(Clone, clap::Args)]
#[group(id = "claims")]
pub struct Settings {
    /// Create the store's PVC with this size if it is absent. For installers that cannot carry one.
    #[arg(long, env = "FISSILE_CREATE_STORE_CLAIM", default_value = "")]
    create_store_claim: String,
    /// The same for the state service's PVC.
    #[arg(long, env = "FISSILE_CREATE_STATE_CLAIM", default_value = "")]
    create_state_claim: String,
}

pub async fn run(context: Arc<Context>, settings: Settings) -> anyhow::Result<()> {
    tokio::join!(
        ensure(&context, "store", &settings.create_store_claim),
        ensure(&context, "state", &settings.create_state_claim),
    );
    Ok(())
}

/// The PVC has no owner, so that its data outlives the install.
async fn ensure(context: &Context, name: &str, size: &str) {
    if size.is_empty() {
        return;
    }
    let requests = Some([("storage".into(), Quantity(size.into()))].into());
    let claim = PersistentVolumeClaim {
        metadata: managed_metadata(&Key::new(&context.settings.namespace, name), None),
        spec: Some(PersistentVolumeClaimSpec {
            access_modes: Some(vec!["ReadWriteOnce".into()]),
            resources: Some(VolumeResourceRequirements { requests, limits: None }),
            ..PersistentVolumeClaimSpec::default()
        }),
        status: None,
    };
    loop {
        match context.cluster.create(&claim).await {
            Ok(()) => return tracing::info!(name, size, "created a PVC"),
            Err(kube::Error::Api(status)) if status.code == 409 => return,
            Err(error) => tracing::warn!(name, error = explain(&error), "cannot create a PVC"),
        }
        tokio::time::sleep(RETRY).await;
    }
}
