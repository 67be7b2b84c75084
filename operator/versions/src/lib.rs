//! Moves aliases, and publishes and collects versions.
//!
//! This is a layer above the fleet, and talks to it only through objects: an alias lists the versions that it waits
//! for in its status, and a version's status says how many pods it has.

mod alias;
mod versioning;

use std::sync::Arc;

use fissile_context::Context;

pub async fn run(context: Arc<Context>) -> anyhow::Result<()> {
    tokio::join!(alias::run(&context), versioning::run(&context));
    Ok(())
}
