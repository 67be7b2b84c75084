//! Warm pools, the allocator and the life of a function's pods.
//!
//! ```text
//!  users' objects --> resolve --+                            +--> agents: load, unload, retire
//!  pods and agents --> agents --+-- Fact --> fleet -- Effect +--> routers: these pods serve
//!  routers ----------> links ---+                            +--> controllers --> API server
//! ```
//!
//! The `fleet` plans, and does no I/O. The `allocator` holds it behind a lock, and carries its effects to agents and
//! routers at once. The `controllers` record them at the API server afterwards.

mod agents;
mod allocator;
mod candidate;
mod controllers;
mod desired;
mod fleet;
mod incident;
mod links;
mod logs;
mod metrics;
mod node_check;
mod obstacle;
mod pod_view;
mod probe;
mod resolve;
mod template;

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::Cache;
use fissile_crds::labels;
use fissile_process as process;
use fissile_wire::ports;

use crate::{allocator::Allocator, controllers::Controllers, fleet::Fact, pod_view::PodView, resolve::Resolver};

/// How long a starting replica waits for agents that do not answer, before it serves without them.
const ROLL_CALL: Duration = Duration::from_secs(4);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "functions")]
pub struct Settings {
    /// Keep all but Fissile's own pods from reaching a function's pods, and let those reach the store, with NetworkPolicies.
    #[arg(long, env = "FISSILE_NETWORK_POLICIES", default_value_t = true, action = clap::ArgAction::Set)]
    pub network_policies: bool,
    /// The most pods that one pool starts at a time.
    #[arg(long, env = "FISSILE_MAX_STARTING_PODS", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub max_starting_pods: u32,
    /// Copy what functions print to the state service, so that it outlives their pods.
    #[arg(long, env = "FISSILE_KEEP_LOGS", default_value_t = true, action = clap::ArgAction::Set)]
    pub keep_logs: bool,
}

pub async fn run(context: Arc<Context>, settings: Settings) -> anyhow::Result<()> {
    let starting = context.hold_readiness("the pods to say what they hold");
    let allocator = Allocator::new(&context, settings.max_starting_pods)?;

    let selector = format!("{},{}", labels::MANAGED_BY_FISSILE, labels::EXECUTOR_TYPE);
    let agent_image = context.settings.agent_image.clone();
    let read = move |pod| PodView::read(pod, &agent_image);
    let pods = Cache::watch(&context.cluster.client, &context.caches.served, &selector, read);
    pods.synced().await;
    let roll_call = agents::follow(&pods, &allocator, &context.tls);
    let resolver = Resolver::start(&context, &allocator).await;
    let controllers = Controllers::start(&context, settings, &allocator, &resolver, pods).await;
    let _ = tokio::time::timeout(ROLL_CALL, roll_call).await;
    allocator.tell(Fact::AllHeard);

    let listener = process::listen(ports::LINK)?;
    drop(starting);
    tokio::try_join!(
        tokio::spawn(links::serve(listener, allocator.clone(), context.clone())),
        tokio::spawn(allocator.keep_time(context.leading.clone())),
        tokio::spawn(resolver.run()),
        tokio::spawn(controllers.run()),
    )?;
    Ok(())
}
