//! The router's flags, each of which is also an environment variable.

use std::{net::IpAddr, num::NonZeroUsize, path::PathBuf, time::Duration};

use clap::ArgAction;
use fissile_crds::duration;
use ipnet::IpNet;

/// Fissile's HTTP data plane.
#[derive(Clone, clap::Parser)]
#[command(name = "fissile-router", version)]
pub struct Settings {
    /// The namespace that Fissile is installed in.
    #[arg(long, env = "POD_NAMESPACE")]
    pub namespace: String,
    /// Serve only these namespaces, separated by commas, and those of FissionTenants.
    #[arg(long, env = "FISSILE_NAMESPACES", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// Serve only the namespaces of FissionTenants, even if none is listed.
    #[arg(long, env = "FISSILE_TENANTS_ONLY", default_value = "false", action = ArgAction::Set)]
    pub tenants_only: bool,
    /// Where the router's certificate is mounted.
    #[arg(long, env = "FISSILE_TLS_DIRECTORY", default_value = fissile_wire::tls::DIRECTORY)]
    pub tls_directory: PathBuf,
    /// Threads that carry calls. More replicas cost less CPU per call than more threads.
    #[arg(long, env = "FISSILE_THREADS", default_value = "1")]
    pub threads: NonZeroUsize,

    /// The addresses or ranges of proxies whose Forwarded and X-Forwarded-* headers are believed.
    #[arg(long, env = "FISSILE_TRUSTED_PROXIES", value_delimiter = ',', value_parser = range)]
    pub trusted_proxies: Vec<IpNet>,
    /// Open connections on each port.
    #[arg(long, env = "FISSILE_CONNECTION_LIMIT", default_value = "10000")]
    pub connection_limit: NonZeroUsize,
    /// The memory for large request heads, and as much again for bodies that wait for a pod.
    #[arg(long, env = "FISSILE_BUFFER_BYTES", default_value_t = 16 << 20)]
    pub buffer_bytes: usize,
    /// Calls that may wait for one function.
    #[arg(long, env = "FISSILE_QUEUE_LIMIT", default_value = "1000")]
    pub queue_limit: NonZeroUsize,
    /// The longest wait for a slot on a function's pods.
    #[arg(long, env = "FISSILE_QUEUE_DEADLINE", default_value = "30s", value_parser = positive)]
    pub queue_deadline: Duration,
    /// The time in which a request's headers must arrive.
    #[arg(long, env = "FISSILE_HEADER_TIMEOUT", default_value = "10s", value_parser = positive)]
    pub header_timeout: Duration,
    /// The longest pause in a request's body.
    #[arg(long, env = "FISSILE_BODY_TIMEOUT", default_value = "10s", value_parser = positive)]
    pub body_timeout: Duration,
    /// The longest time for which a caller may take no byte of an answer.
    #[arg(long, env = "FISSILE_SEND_TIMEOUT", default_value = "30s", value_parser = positive)]
    pub send_timeout: Duration,
    /// How long a caller's idle connection is kept. It outlasts the 600 s of Google's load balancers.
    #[arg(long, env = "FISSILE_IDLE_TIMEOUT", default_value = "620s", value_parser = positive)]
    pub idle_timeout: Duration,
    /// How long new calls are taken after SIGTERM, while Services learn that the pod is leaving.
    #[arg(long, env = "FISSILE_SHUTDOWN_DELAY", default_value = "5s", value_parser = duration::parse)]
    pub shutdown_delay: Duration,

    /// Whether the install has a state service. Without one, asynchronous calls get 501.
    #[arg(long, env = "FISSILE_STATE_ENABLED", default_value = "true", action = ArgAction::Set)]
    pub state_enabled: bool,
    /// Its host and port. Default: the Service `state`.
    #[arg(long)]
    pub state_address: Option<String>,

    /// Whether requests to the internal port must be signed.
    #[arg(long, env = "FISSILE_INTERNAL_AUTH", default_value = "true", action = ArgAction::Set)]
    pub internal_auth: bool,
    /// The secret that they are signed with.
    #[arg(long, env = "FISSION_INTERNAL_AUTH_SECRET", hide_env_values = true, default_value = "")]
    pub internal_auth_secret: String,
    /// With the next two, makes the public port ask for a token from /auth/login.
    #[arg(long, env = "JWT_SIGNING_KEY", hide_env_values = true, default_value = "")]
    pub jwt_signing_key: String,
    /// The user name that /auth/login accepts.
    #[arg(long, env = "AUTH_USERNAME", default_value = "")]
    pub auth_username: String,
    /// The password that /auth/login accepts.
    #[arg(long, env = "AUTH_PASSWORD", hide_env_values = true, default_value = "")]
    pub auth_password: String,
    /// How long a token is good for.
    #[arg(long, env = "FISSILE_TOKEN_LIFETIME", default_value = "120s", value_parser = positive)]
    pub token_lifetime: Duration,
    /// How often one address may try to log in, over all routers. Ten times as many attempts may come at once.
    #[arg(long, env = "FISSILE_LOGINS_PER_SECOND", default_value = "2", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    pub logins_per_second: u32,
}

impl Settings {
    /// Whether the peer at this address may say for whom it calls.
    pub(crate) fn trusts(&self, address: IpAddr) -> bool {
        self.trusted_proxies.iter().any(|range| range.contains(&address))
    }
}

fn positive(text: &str) -> Result<Duration, String> {
    match duration::parse(text) {
        Ok(Duration::ZERO) => Err("it must be longer than 0".into()),
        parsed => parsed.map_err(|error| error.to_string()),
    }
}

fn range(text: &str) -> Result<IpNet, String> {
    let text = text.trim();
    let parsed = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    parsed.map_err(|_| "write an address, or a range such as 10.0.0.0/8".into())
}
