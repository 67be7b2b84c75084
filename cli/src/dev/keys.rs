//! The keys of routes: API keys from the files of `--secret`, and a provider's from the provider.

use std::collections::BTreeMap;
use std::sync::Arc;

use fissile_crds::HttpTrigger;
use fissile_download::{AddressFilter, Client};
use fissile_wire::access::{KeySource, Keys};
use fissile_wire::job::Network;
use kube::ResourceExt;

use super::values::Data;

const STALL_SECONDS: u64 = 10;

/// The keys of a source, or why its routes are closed.
pub type Found = Result<Arc<Keys>, String>;

/// A provider is asked only once a call needs it.
pub fn of_routes(routes: &[HttpTrigger], data: &Data<'_>) -> BTreeMap<KeySource, Found> {
    let mut all = BTreeMap::new();
    for (route, auth) in routes.iter().filter_map(|route| Some((route, route.spec.auth.as_deref()?))) {
        let namespace = route.namespace().unwrap_or_default();
        if let Some(keys) = &auth.api_keys {
            let found = data.secret(&namespace, &keys.secret).map(|values| Keys::of_secret(values).into());
            let closed = |error| format!("route '{}' is closed: {error:#}", route.name_any());
            all.insert(KeySource::of_secret(&namespace, &keys.secret), found.map_err(closed));
        }
        if let Some(jwt) = &auth.jwt {
            all.insert(KeySource::of_provider(&jwt.issuer, &jwt.jwks_url), Ok(Keys::Unavailable.into()));
        }
    }
    all
}

pub async fn of_provider(source: &KeySource) -> Keys {
    let network =
        Network { authorities: String::new(), proxy: None, no_proxy: String::new(), stall_seconds: STALL_SECONDS };
    let read = async { Client::new(&network, AddressFilter::ForUser)?.signing_keys(source).await };
    read.await.inspect_err(|why| warning!("{why}")).map_or(Keys::Unavailable, Keys::Signing)
}
