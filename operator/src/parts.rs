//! The parts of the operator, which start with the process.

use std::{collections::BTreeSet, sync::Arc};

use fissile_context::Context;
use fissile_crds::Kind;
use futures::{FutureExt, future::BoxFuture};
use tokio::runtime::Handle;

use crate::{Settings, certificates, claims, tenants, webhook};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Certificates,
    Claims,
    Functions,
    Events,
    Gateway,
    Packages,
    Routes,
    Tenants,
    Versions,
    Webhook,
}

fn controller_of(kind: Kind) -> Part {
    match kind {
        Kind::Environment | Kind::Function | Kind::FunctionVersion => Part::Functions,
        Kind::FunctionAlias => Part::Versions,
        Kind::Package => Part::Packages,
        Kind::HttpTrigger | Kind::CanaryConfig => Part::Routes,
        Kind::KubernetesWatchTrigger | Kind::TimeTrigger | Kind::MessageQueueTrigger => Part::Events,
    }
}

/// The controller of every kind, and the parts that belong to no kind.
pub fn all(
    context: &Arc<Context>,
    settings: &Settings,
    delivery: &Handle,
) -> Vec<BoxFuture<'static, anyhow::Result<()>>> {
    let mut parts = BTreeSet::from([Part::Certificates, Part::Claims, Part::Gateway, Part::Tenants, Part::Webhook]);
    parts.extend(Kind::ALL.iter().copied().map(controller_of));

    let routes = fissile_routes::Index::default();
    let run = |part| {
        let context = context.clone();
        match part {
            Part::Certificates => certificates::run(context).boxed(),
            Part::Claims => claims::run(context, settings.claims.clone()).boxed(),
            Part::Functions => fissile_functions::run(context, settings.functions.clone()).boxed(),
            Part::Events => fissile_events::run(context, settings.events.clone(), delivery.clone()).boxed(),
            Part::Gateway => fissile_gateway::run(context, settings.gateway.clone()).boxed(),
            Part::Packages => fissile_packages::run(context, settings.packages.clone()).boxed(),
            Part::Routes => {
                fissile_routes::run(context, routes.clone(), settings.routes.clone(), settings.packages.network())
                    .boxed()
            }
            Part::Tenants => tenants::run(context).boxed(),
            Part::Versions => fissile_versions::run(context).boxed(),
            Part::Webhook => webhook::run(context, routes.clone(), settings.webhook.clone()).boxed(),
        }
    };
    parts.into_iter().map(run).collect()
}
