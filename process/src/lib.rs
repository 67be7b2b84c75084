//! What every long-running program needs: logs, signals, sockets, timers, back-off and the metrics port.

mod backoff;
pub mod dial;
pub mod monitor;
mod server;
mod ticks;

use std::io;

pub use backoff::Backoff;
pub use server::{accept, listen, serve};
pub use ticks::ticks;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

/// Logs JSON lines to standard error. `FISSILE_LOG` sets levels, as in `info,fissile_router=debug`.
pub fn init_logging() {
    // The RabbitMQ client logs several errors for each failed connection, whose cause the trigger's status has.
    let quiet = [("kube_runtime", LevelFilter::WARN), ("lapin", LevelFilter::OFF)];
    let default = || Targets::new().with_default(LevelFilter::INFO).with_targets(quiet);
    let levels = std::env::var("FISSILE_LOG").ok().and_then(|levels| levels.parse().ok()).unwrap_or_else(default);
    let json =
        tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false).with_writer(io::stderr);
    tracing_subscriber::registry().with(json).with(levels).init();
}

/// Container runtimes start a process with 1,024 descriptors, too few for a connection per caller or per pod.
#[cfg(unix)]
pub fn raise_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    let most = getrlimit(Resource::Nofile).maximum;
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}

/// Resolves on SIGTERM or SIGINT. The handlers are installed by this call, not by the first poll.
#[cfg(unix)]
pub fn terminated() -> io::Result<impl Future<Output = ()> + Send> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// The longest call that a planned change, such as a rollout or a drain, lets run to its end.
pub const DRAIN_LIMIT: std::time::Duration = std::time::Duration::from_secs(15 * 60);
