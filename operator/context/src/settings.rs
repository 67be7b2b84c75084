//! The settings that more than one controller reads.

use std::{collections::BTreeSet, sync::Arc};

use fissile_pods::PodDefaults;
use fissile_wire::ports;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "shared")]
pub struct Settings {
    /// The namespace that Fissile is installed in.
    #[arg(long, env = "POD_NAMESPACE")]
    pub namespace: String,
    /// This replica's name, which it writes in the Lease.
    #[arg(long, env = "POD_NAME")]
    pub pod_name: String,
    /// Serve only these namespaces, separated by commas, and those of FissionTenants.
    #[arg(long, env = "FISSILE_NAMESPACES", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// Serve only the namespaces of FissionTenants, even if none is listed.
    #[arg(long, env = "FISSILE_TENANTS_ONLY", default_value_t = false, action = clap::ArgAction::Set)]
    pub tenants_only: bool,
    /// The image of the sidecar in function and build pods.
    #[arg(long, env = "FISSILE_AGENT_IMAGE", default_value = "localhost/fissile-agent:dev")]
    pub agent_image: String,
    /// Meet the `restricted` Pod Security level in every namespace, and not only where a label asks.
    #[arg(long, env = "FISSILE_RESTRICT_PODS", default_value_t = false, action = clap::ArgAction::Set)]
    pub restrict_pods: bool,
    /// Labels, annotations, part of a spec and the agent's resources for all function, build and download pods, as JSON.
    #[arg(long, env = "FISSILE_POD_DEFAULTS", default_value = "{}", value_parser = PodDefaults::parse)]
    pub pod_defaults: Arc<PodDefaults>,
    /// Whether the install has a state service.
    #[arg(long, env = "FISSILE_STATE_ENABLED", default_value_t = true, action = clap::ArgAction::Set)]
    pub state_enabled: bool,
    /// Whether a Fission that is being taken over serves the same objects.
    #[arg(long, env = "FISSILE_BESIDE_FISSION", default_value_t = false, action = clap::ArgAction::Set)]
    pub beside_fission: bool,
    /// How long a certificate is valid. It is renewed after a third of that.
    #[arg(long, env = "FISSILE_CERTIFICATE_SECONDS", default_value_t = 90 * 86_400)]
    #[arg(value_parser = clap::value_parser!(u32).range(60..))]
    pub certificate_seconds: u32,
}

impl Settings {
    pub(crate) fn listed_namespaces(&self) -> Option<BTreeSet<&str>> {
        fissile_crds::listed_namespaces(&self.namespaces, self.tenants_only)
    }

    /// Where functions call each other, from any namespace.
    pub fn private_url(&self) -> String {
        format!("http://router-private.{}.svc:{}", self.namespace, ports::PRIVATE_CALLS)
    }

    /// The store's `host:port`, from any namespace.
    pub fn store_address(&self) -> String {
        format!("store.{}.svc:{}", self.namespace, ports::STORE)
    }
}
