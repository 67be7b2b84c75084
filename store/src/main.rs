//! `fissile-store`: archives by namespace and sha256, on a volume or in S3.

mod archives;
mod backend;
mod inventory;
mod metrics;
mod requests;
mod server;

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use clap::Parser;
use fissile_process as process;
use fissile_process::monitor;
use fissile_wire::{ports, store::DEFAULT_MAX_ARCHIVE_BYTES, tls};

use crate::{archives::Archives, metrics::Metrics};

/// Keeps the archives of Fissile's Packages.
#[derive(Parser)]
#[command(version)]
struct Settings {
    #[command(flatten)]
    backend: backend::Settings,
    /// The largest archive that is accepted.
    #[arg(long, env = "FISSILE_MAX_ARCHIVE_BYTES", default_value_t = DEFAULT_MAX_ARCHIVE_BYTES)]
    max_archive_bytes: u64,
    /// Holds tls.crt, tls.key and ca.crt.
    #[arg(long, default_value = tls::DIRECTORY)]
    tls_directory: PathBuf,
    /// The port for archives.
    #[arg(long, default_value_t = ports::STORE)]
    port: u16,
    /// The port for /metrics, /healthz and /readyz.
    #[arg(long, default_value_t = ports::MONITOR)]
    monitor_port: u16,
}

// A fixed number of threads, since each keeps heap of its own and a node may have a hundred cores.
#[tokio::main(worker_threads = 2)]
async fn main() -> anyhow::Result<()> {
    tls::install_provider();
    let settings = Settings::parse();
    process::init_logging();
    let terminated = process::terminated()?;

    let credentials =
        tls::Credentials::from_directory(&settings.tls_directory).context("cannot read the certificate")?;
    let backend = settings.backend.open(&credentials.pem().authority)?;
    let metrics = Metrics::new()?;
    let archives = Arc::new(Archives::new(backend, settings.max_archive_bytes, metrics.clone()));

    let (listener, monitor_listener) = (process::listen(settings.port)?, process::listen(settings.monitor_port)?);
    let (port, monitor_port) = (listener.local_addr()?.port(), monitor_listener.local_addr()?.port());
    tracing::info!(port, monitor_port, "serving archives");
    tokio::spawn(monitor::serve(monitor_listener, metrics.registry.clone(), || Ok(())));
    tokio::spawn(inventory::run(archives.clone(), metrics.clone()));
    server::serve(listener, credentials, archives, metrics, terminated).await;
    Ok(())
}
