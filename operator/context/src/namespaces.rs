//! Which namespaces a limited install may serve.
//!
//! A namespace is served if a tenant or the settings name it, it exists, and somebody has given the operator its
//! rights there. The operator cannot give them to itself.

use std::{collections::BTreeSet, time::Duration};

use fissile_controller::{Cache, Cluster, Served, tolerate};
use fissile_crds::{Environment, FissionTenant};
use futures::future::join_all;
use kube::api::ListParams;
use tokio::time::sleep;

use crate::{NamespaceView, Settings};

/// RoleBindings cannot be watched without a right to them everywhere.
pub const RIGHTS_INTERVAL: Duration = Duration::from_secs(3);

/// What is served at the start. A namespace that is absent or forbidden holds up no other.
pub(crate) async fn served_at_start(
    cluster: &Cluster,
    settings: &Settings,
    tenants: &Cache<FissionTenant>,
    namespaces: &Cache<NamespaceView>,
) -> Served {
    if settings.listed_namespaces().is_none() {
        return Served::all();
    }
    tokio::join!(tenants.synced(), namespaces.synced());
    let if_allowed = async |name: String| loop {
        match has_rights(cluster, &name).await {
            Ok(has_rights) => return has_rights.then_some(name),
            Err(error) => tracing::warn!(namespace = name, %error, "cannot ask for the rights in a namespace"),
        }
        sleep(RIGHTS_INTERVAL).await;
    };
    let existing = wanted(settings, tenants).into_iter().filter(|name| namespaces.find("", name).is_some());
    Served::only(join_all(existing.map(if_allowed)).await.into_iter().flatten())
}

pub fn wanted(settings: &Settings, tenants: &Cache<FissionTenant>) -> BTreeSet<String> {
    let tenants = tenants.list();
    let enrolled = tenants.iter().filter_map(|tenant| tenant.enrolled_namespace());
    enrolled.chain(settings.listed_namespaces().into_iter().flatten()).map(String::from).collect()
}

/// One RoleBinding gives all of them.
pub async fn has_rights(cluster: &Cluster, namespace: &str) -> kube::Result<bool> {
    tolerate(cluster.api::<Environment>(namespace).list_metadata(&ListParams::default().limit(1)).await, &[403])
}
