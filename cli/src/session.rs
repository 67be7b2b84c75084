//! What one run knows about where it works. The cluster is reached only when a command asks for it.

use anyhow::{Result, anyhow};
use clap::Args;
use kube::Config;
use kube::config::KubeConfigOptions;
use tokio::sync::OnceCell;

use crate::cluster::Cluster;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The namespace to work in [default: $FISSION_DEFAULT_NAMESPACE, then the kubeconfig's]
    #[arg(short, long, global = true)]
    pub namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "CONTEXT")]
    pub kube_context: Option<String>,
    /// 0 prints only results and errors; 2 adds each request to the cluster
    #[arg(short, long, global = true, default_value_t = 1, value_name = "LEVEL")]
    pub verbosity: u8,
}

pub struct Session {
    pub namespace: String,
    /// The namespace, if the user named it for this run and did not leave it to the kubeconfig.
    pub named_namespace: Option<String>,
    /// For other programs that must reach the same cluster.
    pub kube_context: Option<String>,
    config: Result<Config>,
    cluster: OnceCell<Cluster>,
}

impl Session {
    pub async fn new(globals: Globals) -> Self {
        let config = load_config(globals.kube_context.clone()).await;
        let named_namespace =
            globals.namespace.filter(|name| !name.is_empty()).or_else(|| variable("FISSION_DEFAULT_NAMESPACE"));
        let from_context = config.as_ref().map_or("default", |config| &config.default_namespace);
        let namespace = named_namespace.clone().unwrap_or_else(|| from_context.to_owned());
        Self { namespace, named_namespace, kube_context: globals.kube_context, config, cluster: OnceCell::new() }
    }

    /// The same cluster and connections, for work in another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            named_namespace: Some(namespace.to_owned()),
            kube_context: self.kube_context.clone(),
            config: self.config(),
            cluster: self.cluster.clone(),
        }
    }

    /// The cluster, once it has shown that it serves our resources.
    pub async fn cluster(&self) -> Result<&Cluster> {
        let connect = || async {
            let cluster = self.bare_cluster()?;
            cluster.expect_fissile().await?;
            Ok(cluster)
        };
        self.cluster.get_or_try_init(connect).await
    }

    /// The cluster, with or without Fissile.
    pub fn bare_cluster(&self) -> Result<Cluster> {
        Cluster::new(self.config()?)
    }

    fn config(&self) -> Result<Config> {
        self.config.as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
    }
}

async fn load_config(context: Option<String>) -> Result<Config> {
    let may_be_in_a_pod = context.is_none() && variable("KUBECONFIG").is_none();
    match Config::from_kubeconfig(&KubeConfigOptions { context, ..KubeConfigOptions::default() }).await {
        Ok(config) => Ok(config),
        Err(error) => may_be_in_a_pod.then(Config::incluster).and_then(Result::ok).ok_or_else(|| {
            anyhow!("no cluster is configured: {error}. Point KUBECONFIG at a kubeconfig, or check --kube-context")
        }),
    }
}

/// An environment variable, if it is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Where Fissile itself runs.
pub fn install_namespace() -> String {
    variable("FISSION_NAMESPACE").unwrap_or_else(|| "fission".to_owned())
}
