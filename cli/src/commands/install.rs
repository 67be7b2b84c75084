//! Commands about the installation itself.

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand};
use http::{Method, StatusCode};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::apimachinery::pkg::version::Info;
use serde_json::{Value, json};

use crate::cluster::{self, Cluster, core_path, refused_with};
use crate::code::download;
use crate::flag_values::with_leading_slash;
use crate::help::example;
use crate::json::Fields;
use crate::resource::escaped;
use crate::session::{Session, install_namespace, variable};
use crate::verbs::Output;
use crate::{gateway, object, table};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const OLDEST_KUBERNETES_MINOR: u32 = 33;

#[derive(Args)]
pub struct Version {
    /// Do not ask the cluster
    #[arg(long)]
    client_only: bool,
    #[command(flatten)]
    output: Output,
}

impl Version {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut versions = json!({"client": {"fissile": {"Version": VERSION}}});
        let mut asked = Ok(());
        if !self.client_only {
            let server = async { gateway::operator_version(session.cluster().await?).await };
            asked = server.await.map(|version| versions.set("server.fissile.Version", version));
        }
        table::print_document(versions, self.output.format)?;
        asked.context("cannot get the server's version")
    }
}

#[derive(Args)]
pub struct Check {
    /// Check only that the cluster could run Fissile
    #[arg(long)]
    pre: bool,
}

impl Check {
    pub async fn run(self, session: &Session) -> Result<()> {
        let cluster = session.bare_cluster()?;
        let kubernetes = object::read(&cluster.probe("/version").await?)?;
        let mut failures = 0;
        let mut report = |part: &str, result: Result<String>| match result {
            Ok(state) => say!("√ {part}: {state}"),
            Err(error) if refused_with(&error, StatusCode::FORBIDDEN) => say!("? {part}: you may not look at it"),
            Err(error) => {
                failures += 1;
                say!("× {part}: {error:#}");
            }
        };
        report("Kubernetes", supported(&kubernetes));
        if !self.pre {
            report("resources", cluster.expect_fissile().await.map(|()| "fission.io/v1 is served".to_owned()));
            for name in ["operator", "router", "store"] {
                report(name, deployment(&cluster, name).await.and_then(|it| replicas(&it)));
            }
            report("state", state_service(&cluster).await);
            report("gateway", gateway::operator_version(&cluster).await.map(|it| format!("answers as version {it}")));
        }
        ensure!(failures == 0, "{failures} of the checks failed");
        Ok(())
    }
}

pub fn supported(kubernetes: &Info) -> Result<String> {
    let version = &kubernetes.git_version;
    let minor: u32 = kubernetes.minor.trim_end_matches('+').parse().context("its version is unreadable")?;
    ensure!(minor >= OLDEST_KUBERNETES_MINOR, "{version} is older than 1.{OLDEST_KUBERNETES_MINOR}");
    Ok(version.to_owned())
}

async fn deployment(cluster: &Cluster, name: &str) -> Result<Deployment> {
    let path = format!("/apis/apps/v1/namespaces/{}/deployments/{name}", escaped(&install_namespace()));
    object::read(&cluster.probe(&path).await?)
}

fn replicas(deployment: &Deployment) -> Result<String> {
    let wanted = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(0);
    let ready = deployment.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or(0);
    let state = format!("{ready} of {wanted} replicas are ready");
    ensure!(ready > 0, state);
    Ok(state)
}

/// An install may leave it out, or lack the volume that it needs.
async fn state_service(cluster: &Cluster) -> Result<String> {
    let deployment = match deployment(cluster, "state").await {
        Err(error) if refused_with(&error, StatusCode::NOT_FOUND) => return Ok("it is not installed".to_owned()),
        other => other?,
    };
    let pod = deployment.spec.clone().and_then(|spec| spec.template.spec).unwrap_or_default();
    let mut settings = pod.containers.into_iter().flat_map(|container| container.env.unwrap_or_default());
    if let Some(lack) = settings.find(|it| it.name == "FISSILE_STATE_UNAVAILABLE").and_then(|it| it.value) {
        bail!(lack);
    }
    for claim in pod.volumes.into_iter().flatten().filter_map(|volume| volume.persistent_volume_claim) {
        let (claims, name) = (core_path(&install_namespace(), "persistentvolumeclaims"), claim.claim_name);
        let is_unbound = match cluster.probe(&format!("{claims}/{}", escaped(&name))).await {
            Ok(claim) => {
                object::read::<PersistentVolumeClaim>(&claim)?.status.and_then(|it| it.phase).as_deref()
                    != Some("Bound")
            }
            Err(error) => refused_with(&error, StatusCode::NOT_FOUND),
        };
        ensure!(!is_unbound, "its claim '{name}' has no volume; it needs a StorageClass, a volume, or PostgreSQL");
    }
    replicas(&deployment)
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a token for the Authorization header of calls to the router
    #[command(after_help = example("fissile token create --username admin --password $PASSWORD"))]
    Create {
        /// The router's user
        #[arg(long)]
        username: String,
        /// That user's password
        #[arg(long, env = "FISSION_AUTH_PASSWORD", hide_env_values = true)]
        password: String,
        /// The router's login path
        #[arg(long, env = "FISSION_AUTH_URI", default_value = "/auth/login", value_name = "PATH")]
        authuri: String,
    },
}

impl Token {
    pub async fn run(self, session: &Session) -> Result<()> {
        let Self::Create { username, password, authuri } = self;
        let (path, login) = (with_leading_slash(&authuri), json!({"username": username, "password": password}));
        let answer = match variable("FISSION_ROUTER_URL") {
            Some(router) => log_in_at(&format!("{}{path}", router.trim_end_matches('/')), &login).await,
            None => {
                let path = gateway::service_path("router:80", &path);
                session.cluster().await?.call(Method::POST, &path, Some(&login)).await
            }
        };
        match answer {
            Ok(answer) => say!("{}", answer["accesstoken"].as_str().context("the router's answer holds no token")?),
            Err(error) if refused_with(&error, StatusCode::UNAUTHORIZED) => bail!("wrong username or password"),
            Err(error) if refused_with(&error, StatusCode::NOT_FOUND) => {
                bail!("the router has no login at {path} ({error}); is its authentication turned on?")
            }
            Err(error) => return Err(gateway::explain(error)),
        }
        Ok(())
    }
}

async fn log_in_at(url: &str, login: &Value) -> Result<Value> {
    let url = url.parse().context("FISSION_ROUTER_URL is not a URL")?;
    let response = download::request(Method::POST, &url, login.to_string().into()).await?;
    if !response.status().is_success() {
        return Err(cluster::refusal(response).await.into());
    }
    Ok(serde_json::from_slice(&cluster::collect(response.into_body(), 1 << 16).await?)?)
}
