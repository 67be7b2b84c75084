//! The namespaces that a limited install serves.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use fissile_crds::conditions::{self, READY};
use fissile_crds::{FROM_CHART, FissionTenant, FissionTenantSpec, Kind, TENANT_SOURCE, labels};
use http::{Method, StatusCode};
use k8s_openapi::api::authorization::v1::{LocalSubjectAccessReview, ResourceAttributes, SubjectAccessReviewSpec};
use k8s_openapi::api::rbac::v1::{RoleBinding, RoleRef, Subject};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde_json::json;

use crate::cluster::{Cluster, core_path, found, poll, refused_with};
use crate::help::example;
use crate::object;
use crate::resource::escaped;
use crate::session::{Session, install_namespace};
use crate::table::{self, Format, printable};
use crate::verbs::Output;

const TENANTS: &str = "/apis/fission.io/v1/fissiontenants";
/// Each is the name of one of the install's service accounts, and of the ClusterRole that it needs in a namespace.
const ACCOUNTS: [&str; 3] = ["fissile-operator", "fissile-router", "fissile-watcher"];
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Subcommand)]
pub enum Command {
    /// Serve the namespace, and give Fissile its rights there out of your own
    #[command(after_help = example("fissile tenant enable --namespace shop"))]
    Enable {
        /// Accepted for Fission's sake; pods run in their function's namespace
        #[arg(long, value_name = "NAME")]
        function_namespace: Option<String>,
        /// Accepted for Fission's sake; builds run in their Package's namespace
        #[arg(long, value_name = "NAME")]
        builder_namespace: Option<String>,
    },
    /// Stop serving the namespace, take the rights back, and end its function pods; objects and data stay
    #[command(after_help = example("fissile tenant disable --namespace shop"))]
    Disable {
        /// Even if the namespace has functions
        #[arg(long)]
        force: bool,
    },
    /// List the tenants
    #[command(after_help = example("fissile tenant list"))]
    List(Output),
    /// Say whether the namespace is served, and why not
    #[command(after_help = example("fissile tenant status --namespace shop"))]
    Status,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        // The kubeconfig's namespace is too easily another than was meant.
        let namespace = || session.named_namespace.as_deref().context("name the tenant's namespace with --namespace");
        match self {
            Self::Enable { function_namespace, builder_namespace } => {
                let namespace = namespace()?;
                if [function_namespace, builder_namespace].iter().flatten().any(|other| other != namespace) {
                    warning!("functions and builds run in namespace {namespace} itself");
                }
                enable(session.cluster().await?, namespace).await
            }
            Self::Disable { force } => disable(namespace()?, session.cluster().await?, force).await,
            Self::List(output) => list(session.cluster().await?, output.format).await,
            Self::Status => status(namespace()?, session.cluster().await?).await,
        }
    }
}

async fn all(cluster: &Cluster) -> Result<Vec<FissionTenant>> {
    let listed = found(cluster.read_all(TENANTS, None).await)?;
    object::read_all(&listed.context("the cluster lacks the kind FissionTenant; apply this release's CRDs")?)
}

async fn tenants_of(cluster: &Cluster, namespace: &str) -> Result<Vec<FissionTenant>> {
    Ok(all(cluster).await?.into_iter().filter(|tenant| tenant.enrolled_namespace() == Some(namespace)).collect())
}

fn source(tenant: &FissionTenant) -> &str {
    tenant.annotations().get(TENANT_SOURCE).map_or("manual", String::as_str)
}

fn ready(tenant: &FissionTenant) -> Option<&Condition> {
    conditions::find(tenant.conditions(), READY)
}

fn bindings_path(namespace: &str) -> String {
    format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/rolebindings", escaped(namespace))
}

/// Not named as the chart's own, so that the namespace can later be listed there too.
fn binding_name(account: &str) -> String {
    format!("{account}-tenant")
}

fn binding(account: &str) -> RoleBinding {
    let api_group = "rbac.authorization.k8s.io".into();
    let subject = Subject {
        kind: "ServiceAccount".into(),
        name: account.into(),
        namespace: Some(install_namespace()),
        ..Subject::default()
    };
    RoleBinding {
        metadata: ObjectMeta { name: Some(binding_name(account)), ..ObjectMeta::default() },
        role_ref: RoleRef { api_group, kind: "ClusterRole".into(), name: account.into() },
        subjects: Some(vec![subject]),
    }
}

async fn enable(cluster: &Cluster, namespace: &str) -> Result<()> {
    let is_new = tenants_of(cluster, namespace).await?.is_empty();
    expect_accounts(cluster).await?;
    for account in ACCOUNTS {
        let path = format!("{}/{}", bindings_path(namespace), binding_name(account));
        // A PUT creates a RoleBinding that is missing.
        match cluster.call(Method::PUT, &path, Some(&json!(binding(account)))).await {
            Err(error) if refused_with(&error, StatusCode::FORBIDDEN) => {
                let needed = format!("you need the right to bind the ClusterRole {account} in namespace {namespace}");
                return Err(error.context(needed));
            }
            written => drop(written?),
        }
    }
    if is_new {
        let spec = FissionTenantSpec { namespace: namespace.into(), ..FissionTenantSpec::default() };
        cluster.call(Method::POST, TENANTS, Some(&json!(FissionTenant::new(namespace, spec)))).await?;
    }

    let mut last = None;
    let served = poll(PATIENCE, async || {
        last = tenants_of(cluster, namespace).await?.first().and_then(ready).cloned();
        Ok(last.as_ref().filter(|ready| ready.status == "True").map(drop))
    });
    let is_served = served.await?.is_some();
    ensure!(is_served, "namespace {namespace} is not served yet. Ready: {}", object::verdict(last.as_ref()));
    if is_new {
        say!("tenant {namespace:?} enabled")
    } else {
        say!("tenant for namespace {namespace:?} updated")
    }
    Ok(())
}

/// A RoleBinding may name an account that does not exist, and would then serve whoever creates it.
async fn expect_accounts(cluster: &Cluster) -> Result<()> {
    let install = install_namespace();
    match cluster.read(&format!("{}/{}", core_path(&install, "serviceaccounts"), ACCOUNTS[0])).await {
        Err(error) if refused_with(&error, StatusCode::NOT_FOUND) => {
            bail!("Fissile is not installed in namespace {install}; set FISSION_NAMESPACE to where it is")
        }
        _ => Ok(()),
    }
}

async fn disable(namespace: &str, cluster: &Cluster, force: bool) -> Result<()> {
    let tenants = tenants_of(cluster, namespace).await?;
    ensure!(
        tenants.iter().all(|tenant| source(tenant) != FROM_CHART),
        "namespace {namespace} is in the chart's value 'namespaces'; take it out there"
    );
    if !force {
        let count = cluster.list(Kind::Function, Some(namespace)).await?.len();
        ensure!(count == 0, "namespace {namespace} has {count} functions, which would stop; --force stops them");
    }
    // The rights go first, so that the operator cannot replace the pods. The tenant goes last, so that this can be
    // run again after an interruption.
    let mut had_bindings = false;
    for account in ACCOUNTS {
        had_bindings |= delete(cluster, &format!("{}/{}", bindings_path(namespace), binding_name(account))).await?;
    }
    ensure!(had_bindings || !tenants.is_empty(), "namespace {namespace} has no tenant");
    if operator_has_rights(cluster, namespace).await? {
        note!("the operator has rights in namespace {namespace} from elsewhere, so its pods stay");
    } else {
        end_pods(cluster, namespace).await?;
    }
    for tenant in &tenants {
        delete(cluster, &format!("{TENANTS}/{}", escaped(&tenant.name_any()))).await?;
    }
    say!("tenant {namespace:?} disabled");
    Ok(())
}

/// As it has in an install that serves all namespaces. The API server takes a moment to forget a RoleBinding.
async fn operator_has_rights(cluster: &Cluster, namespace: &str) -> Result<bool> {
    let pods = ResourceAttributes {
        namespace: Some(namespace.into()),
        verb: Some("create".into()),
        resource: Some("pods".into()),
        ..ResourceAttributes::default()
    };
    let user = Some(format!("system:serviceaccount:{}:{}", install_namespace(), ACCOUNTS[0]));
    let spec = SubjectAccessReviewSpec { user, resource_attributes: Some(pods), ..Default::default() };
    let review = json!(LocalSubjectAccessReview { spec, ..Default::default() });
    let path = format!("/apis/authorization.k8s.io/v1/namespaces/{}/localsubjectaccessreviews", escaped(namespace));
    let denied = poll(Duration::from_secs(2), async || {
        let answer: LocalSubjectAccessReview = object::read(&cluster.call(Method::POST, &path, Some(&review)).await?)?;
        Ok(answer.status.filter(|status| !status.allowed))
    });
    Ok(denied.await?.is_none())
}

async fn end_pods(cluster: &Cluster, namespace: &str) -> Result<()> {
    let deployments = format!("/apis/apps/v1/namespaces/{}/deployments", escaped(namespace));
    for collection in [deployments, core_path(namespace, "pods")] {
        delete(cluster, &format!("{collection}?labelSelector={}", escaped(labels::MANAGED_BY_FISSILE))).await?;
    }
    Ok(())
}

/// Whether there was something to delete.
async fn delete(cluster: &Cluster, path: &str) -> Result<bool> {
    Ok(found(cluster.call(Method::DELETE, path, None).await)?.is_some())
}

async fn list(cluster: &Cluster, format: Format) -> Result<()> {
    let tenants = all(cluster).await?;
    let row = |tenant: &FissionTenant| {
        let (namespace, ready) = (&tenant.spec.namespace, ready(tenant));
        let [status, reason] = ready.map(|it| [it.status.clone(), it.reason.clone()]).unwrap_or_default();
        vec![tenant.name_any(), namespace.clone(), namespace.clone(), status, source(tenant).into(), reason]
    };
    let headings = ["NAME", "NAMESPACE", "FUNCTION-NS", "READY", "SOURCE", "REASON"];
    let documents = tenants.iter().map(|tenant| json!(tenant)).collect();
    table::print(documents, format, |_| table::print_rows(&headings, tenants.iter().map(row).collect()))
}

async fn status(namespace: &str, cluster: &Cluster) -> Result<()> {
    let tenants = tenants_of(cluster, namespace).await?;
    ensure!(!tenants.is_empty(), "namespace {namespace} has no tenant; a limited install then does not serve it");
    for tenant in &tenants {
        say!("Name:      {}", tenant.name_any());
        say!("Namespace: {namespace}");
        say!("Source:    {}", printable(source(tenant)));
        say!("Ready:     {}", printable(&object::verdict(ready(tenant))));
    }
    Ok(())
}
