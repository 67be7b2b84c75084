//! `fissile-state`: asynchronous calls, dead letters, topics and keys, in SQLite or PostgreSQL.
//!
//! ```text
//!  http --+-- reads ------------------------------------------> database
//!         +-- changes --> writer -- one transaction for many -->
//!                          |  ^
//!             claimed calls v  | how each attempt ended
//!                         attempt --> router --> function
//! ```
//!
//! `calls`, `dead_letters`, `topics` and `keys` each hold the statements for their tables, and count what they
//! store in `usage`. `housekeeping` removes what has expired.

mod attempt;
mod calls;
mod clock;
mod database;
mod dead_letters;
mod declarations;
mod error;
mod history;
mod housekeeping;
mod http;
mod keys;
mod lane;
mod memory;
mod metrics;
mod redrive;
mod service;
mod settings;
mod topic_name;
mod topics;
mod transaction;
mod usage;
mod writer;

use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use clap::Parser;
use fissile_process as process;
use fissile_process::monitor;
use fissile_wire::{signing::Signer, tls};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{
    attempt::Caller, database::Database, http::Server, metrics::Metrics, service::Service, settings::Settings,
    writer::Writer,
};

/// The C library's allocator would keep the memory of large bodies for good.
#[cfg(feature = "jemalloc")]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

// SQLite works on threads of its own, and the rest is light.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    tls::install_provider();
    let settings = Settings::parse();
    process::init_logging();
    process::raise_file_limit();
    let _traces = fissile_traces::start("fissile-state")?;
    let (stopping, terminated) = (CancellationToken::new(), process::terminated()?);
    let stop = stopping.clone().drop_guard();
    tokio::spawn(async move {
        terminated.await;
        drop(stop);
    });

    ensure!(!settings.internal_auth_secret.is_empty(), "FISSION_INTERNAL_AUTH_SECRET is empty");
    let signer = Signer::new(settings.internal_auth_secret.as_bytes());
    let tls = tls::Credentials::from_directory(&settings.tls_directory).context("cannot read the certificate")?;
    let (metrics, started) = (Metrics::new()?, Arc::new(OnceLock::new()));
    fissile_traces::register_metrics(&metrics.registry)?;
    let monitor_listener = process::listen(settings.monitor_port)?;
    let monitor_port = monitor_listener.local_addr()?.port();
    tokio::spawn(monitor::serve(monitor_listener, metrics.registry.clone(), {
        let started = started.clone();
        move || started.get().copied().ok_or_else(|| "another process holds the volume\n".to_owned())
    }));

    let Some(opened) = stopping.run_until_cancelled(Database::open(&settings)).await else { return Ok(()) };
    let (service, writer) = match opened {
        Ok(database) => {
            let (service, inbox) = Service::start(database, &settings, metrics.clone());
            let caller = Caller::new(service.clone(), &settings, signer.clone())?;
            let writer = Writer::new(service.clone(), inbox, caller, &settings);
            tokio::spawn(housekeeping::run(service.clone(), settings.retention));
            (Ok(service), Some(tokio::spawn(writer.run(stopping.clone()))))
        }
        Err(error) => {
            tracing::error!(%error, "every request will be refused");
            (Err(error), None)
        }
    };
    let server = Arc::new(Server::new(service, tls, signer, metrics));
    let (platform, functions) = (process::listen(settings.port)?, process::listen(settings.function_port)?);
    let (port, function_port) = (platform.local_addr()?.port(), functions.local_addr()?.port());
    tokio::spawn(server.clone().serve_platform(platform));
    tokio::spawn(server.serve_functions(functions));
    started.get_or_init(|| ());
    tracing::info!(port, function_port, monitor_port, version = env!("CARGO_PKG_VERSION"), "serving");

    let Some(mut writer) = writer else {
        stopping.cancelled().await;
        return Ok(());
    };
    if let Some(ended) = stopping.run_until_cancelled(&mut writer).await {
        return ended.context("the writer failed");
    }
    if timeout(process::DRAIN_LIMIT, writer).await.is_err() {
        tracing::warn!("stopping with calls still running; they will be made again");
    }
    Ok(())
}
