//! Turns Packages into verified artifacts.
//!
//! A literal serves as it is. A URL is downloaded, an image is pulled, and a source is built, by a pod in the Package's namespace, which
//! puts the result in the store. The operator itself never fetches a user's URL or runs a user's command.

mod build_cache;
mod controller;
mod diagnosis;
mod early_results;
mod eviction;
mod hash;
mod inline;
mod job;
mod lost_nodes;
mod metrics;
mod plan;
mod pod;
mod progress;
mod prune;
mod semaphore;
mod settings;
mod spare;
mod stranded;

use std::sync::Arc;

use fissile_context::Context;
use fissile_wire::store::Client;
pub use settings::Settings;

pub async fn run(context: Arc<Context>, settings: Settings) -> anyhow::Result<()> {
    let store = Client::new(context.settings.store_address(), context.tls.clone());
    let metrics = metrics::Metrics::register(&context.metrics)?;
    tokio::join!(
        controller::run(context.clone(), settings.clone(), store.clone(), metrics.clone()),
        inline::run(context.clone()),
        prune::run(&context, &settings, &store, &metrics),
        eviction::run(&context, &store, &metrics),
    );
    Ok(())
}
