//! Reports on routes, publishes them through an Ingress or an HTTPRoute, and steps canaries.
//!
//! Routers read HTTPTriggers themselves and wait for nothing here. They and this crate use the same
//! route table, so status says what they do.

mod canary;
mod index;
mod publish;
mod trigger;

use std::sync::Arc;

use fissile_kit::Context;
pub use index::Index;

pub async fn run(context: Arc<Context>, index: Index) -> anyhow::Result<()> {
    let hold = context.hold_readiness("the route table");
    tokio::try_join!(index.follow(&context, hold), trigger::run(&context, &index), canary::run(&context))?;
    Ok(())
}
