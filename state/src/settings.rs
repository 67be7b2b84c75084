//! The service's flags, each of which is also an environment variable.

use std::{path::PathBuf, time::Duration};

use clap::value_parser;
use fissile_crds::duration;
use fissile_wire::{ports, tls};
use http::uri::Authority;

/// Keeps asynchronous calls, dead letters, topics and keys.
#[derive(clap::Parser)]
#[command(name = "fissile-state", version)]
pub struct Settings {
    /// The namespace that Fissile is installed in.
    #[arg(long, env = "POD_NAMESPACE")]
    pub namespace: String,
    /// A postgres:// URL. Without one, the data is in SQLite.
    #[arg(long, env = "FISSILE_STATE_DATABASE_URL", hide_env_values = true)]
    pub database_url: Option<String>,
    /// Where SQLite's files are.
    #[arg(long, default_value = "/data")]
    pub directory: PathBuf,
    /// Opens no database, and refuses every request with this text.
    #[arg(long, env = "FISSILE_STATE_UNAVAILABLE")]
    pub unavailable: Option<String>,
    /// Calls to the router are signed with it, and functions' tokens come from it.
    #[arg(long, env = "FISSION_INTERNAL_AUTH_SECRET", hide_env_values = true)]
    pub internal_auth_secret: String,

    /// How long the result of a call is kept, and an event that every trigger has passed.
    #[arg(long, env = "FISSILE_STATE_RETENTION", default_value = "24h", value_parser = duration::parse)]
    pub retention: Duration,
    /// The most asynchronous calls that one replica runs at once. One namespace may have half of them.
    #[arg(long, env = "FISSILE_STATE_RUNNING", default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    pub running: u32,
    /// The most that one function runs at once.
    #[arg(long, env = "FISSILE_STATE_RUNNING_PER_FUNCTION", default_value_t = 64)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub running_per_function: u32,
    #[command(flatten)]
    pub quotas: crate::usage::Quotas,
    #[command(flatten)]
    pub history: HistorySettings,

    /// Holds tls.crt, tls.key and ca.crt.
    #[arg(long, default_value = tls::DIRECTORY)]
    pub tls_directory: PathBuf,
    /// The host and port that functions are called through. Default: the Service `router-internal`.
    #[arg(long)]
    pub router: Option<Authority>,
    /// The port for the router and the operator.
    #[arg(long, default_value_t = ports::STATE)]
    pub port: u16,
    /// The port for functions.
    #[arg(long, default_value_t = ports::STATE_API)]
    pub function_port: u16,
    /// The port for /metrics, /healthz and /readyz.
    #[arg(long, default_value_t = ports::MONITOR)]
    pub monitor_port: u16,
}

#[derive(Clone, Copy, clap::Args)]
pub struct HistorySettings {
    /// How long recorded calls and logs are kept.
    #[arg(long, env = "FISSILE_STATE_HISTORY_RETENTION", default_value = "24h", value_parser = duration::parse)]
    pub history_retention: Duration,
    /// The MiB that they may take over all namespaces. They never take more than a quarter of a volume.
    #[arg(long, env = "FISSILE_STATE_HISTORY_SIZE", default_value_t = 1024)]
    pub history_size: u32,
}
