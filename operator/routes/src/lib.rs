//! Reports on routes, reads their keys, publishes them through an Ingress or an HTTPRoute, and steps canaries.
//!
//! Routers read HTTPTriggers themselves and wait for nothing here but keys. They and this crate use the same
//! route table, so status says what they do.

mod canary;
mod index;
mod keys;
mod publish;
mod trigger;

use std::{sync::Arc, time::Duration};

use anyhow::anyhow;
use fissile_context::Context;
use fissile_download::{AddressFilter, Client};
use fissile_wire::job::Network;
pub use index::Index;

use crate::keys::RouteKeys;

#[derive(Clone, clap::Args)]
#[group(id = "routes")]
pub struct Settings {
    /// The class of Ingresses whose trigger names none. Empty means the cluster's default.
    #[arg(long, env = "FISSILE_INGRESS_CLASS", default_value = "")]
    ingress_class: String,
    /// How often the keys of an OpenID provider are read again, which is how long a withdrawn one lasts.
    #[arg(long, env = "FISSILE_JWKS_REFRESH_SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    jwks_refresh_seconds: u32,
}

/// `network` is how providers are reached.
pub async fn run(context: Arc<Context>, index: Index, settings: Settings, network: Network) -> anyhow::Result<()> {
    let hold = context.hold_readiness("the route table");
    let web = Client::new(&network, AddressFilter::ForPlatform)
        .map_err(|why| anyhow!("the download settings are wrong: {why}"))?;
    let refresh_interval = Duration::from_secs(settings.jwks_refresh_seconds.into());
    let keys = RouteKeys::new(context.clone(), web, refresh_interval, index.changed.clone());
    tokio::try_join!(
        index.follow(&context, hold),
        keys.clone().run(),
        trigger::run(&context, &index, keys, settings),
        canary::run(&context)
    )?;
    Ok(())
}
