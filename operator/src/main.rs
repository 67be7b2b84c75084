//! The operator: every controller, the allocator and the webhook in one program.

mod certificates;
mod claims;
mod parts;
mod tenants;
mod webhook;

use std::{
    process::ExitCode,
    sync::{Arc, OnceLock},
    time::Duration,
};

use clap::Parser;
use fissile_context::Context;
use fissile_process as process;
use fissile_process::monitor;
use fissile_wire::{ports, tls};
use futures::FutureExt;
use prometheus::Registry;
use tokio::{
    runtime::{Builder, Handle},
    time::{sleep, timeout},
};
use tokio_util::sync::CancellationToken;

/// With the C library's allocator, a quarter of the heap would be gaps between cached objects.
#[cfg(feature = "jemalloc")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// How long the webhook and the routers' links stay after SIGTERM, while Services turn elsewhere.
const LINGER: Duration = Duration::from_secs(3);

#[derive(Parser)]
#[command(version, about)]
struct Settings {
    #[command(flatten)]
    shared: fissile_context::Settings,
    #[command(flatten)]
    claims: claims::Settings,
    #[command(flatten)]
    events: fissile_events::Settings,
    #[command(flatten)]
    functions: fissile_functions::Settings,
    #[command(flatten)]
    gateway: fissile_gateway::Settings,
    #[command(flatten)]
    packages: fissile_packages::Settings,
    #[command(flatten)]
    routes: fissile_routes::Settings,
    #[command(flatten)]
    webhook: webhook::Settings,
}

fn main() -> ExitCode {
    let settings = Settings::parse();
    process::init_logging();
    process::raise_file_limit();
    tls::install_provider();
    match run_on_threads(settings) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(error = format!("{error:#}"), "the operator cannot go on");
            ExitCode::FAILURE
        }
    }
}

fn run_on_threads(settings: Settings) -> anyhow::Result<()> {
    let _traces = fissile_traces::start("fissile-operator")?;
    let threads = |name| Builder::new_multi_thread().worker_threads(2).thread_name(name).enable_all().build();
    let control = threads("control")?;
    let delivery = threads("delivery")?;
    control.block_on(run(settings, delivery.handle().clone()))
}

async fn run(settings: Settings, delivery: Handle) -> anyhow::Result<()> {
    let (stopping, terminated) = (CancellationToken::new(), process::terminated()?);
    tokio::spawn(terminated.map({
        let stopping = stopping.clone();
        move |()| stopping.cancel()
    }));

    let (metrics, started) = (Registry::new(), Arc::new(OnceLock::<Arc<Context>>::new()));
    fissile_traces::register_metrics(&metrics)?;
    tokio::spawn(monitor::serve(process::listen(ports::MONITOR)?, metrics.clone(), {
        let started = started.clone();
        move || started.get().ok_or("waiting for the API server\n")?.readiness()
    }));

    let start = Context::start(kube::Client::try_default().await?, settings.shared.clone(), metrics, stopping.clone());
    let Some(context) = stopping.run_until_cancelled(start).await.transpose()? else { return Ok(()) };

    let mut running = tokio::task::JoinSet::new();
    for mut part in parts::all(&context, &settings, &delivery) {
        // The first poll lets a part hold readiness back before anybody can ask.
        match futures::poll!(&mut part) {
            std::task::Poll::Ready(ended) => ended?,
            std::task::Poll::Pending => drop(running.spawn(part)),
        }
    }
    started.get_or_init(|| context.clone());
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "started");

    while let Some(Some(ended)) = stopping.run_until_cancelled(running.join_next()).await {
        ended??;
    }
    context.finishing.close();
    let (_, finished) = tokio::join!(sleep(LINGER), timeout(process::DRAIN_LIMIT, context.finishing.wait()));
    if finished.is_err() {
        tracing::warn!("stopping with work unfinished");
    }
    Ok(())
}
