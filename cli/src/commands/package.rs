use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use fissile_crds::conditions::READY;
use fissile_crds::{Archive, Package, PackageStatus, build_status};
use fissile_wire::store;
use futures::{StreamExt, stream};
use kube::ResourceExt;
use serde_json::Value;

use super::code_flags::{Code, CodeFlags};
use super::saving::{self, SpecFlags};
use crate::cluster::Cluster;
use crate::code::{self, download};
use crate::finishing::finished;
use crate::flag_values::{name_or_uuid, set};
use crate::help::example;
use crate::json::Fields;
use crate::kind::{Kind, KindExt};
use crate::object::{self, Conditions, verdict};
use crate::session::Session;
use crate::verbs::{Delete, Get, List, Named, Wait, names};
use crate::{gateway, spec, table};

const KIND: Kind = Kind::Package;

#[derive(Subcommand)]
pub enum Command {
    /// Create a package
    #[command(after_help = example("fissile pkg create --name shop --env python --src 'shop/*'"))]
    Create {
        /// Its name [default: a UUID]
        #[arg(long)]
        name: Option<String>,
        /// The environment that builds and runs it
        #[arg(long)]
        env: String,
        #[command(flatten)]
        code: CodeFlags,
        #[command(flatten)]
        target: SpecFlags,
    },
    /// Give a package new code; its functions follow
    #[command(after_help = example("fissile pkg update --name shop --src 'shop/*'"))]
    Update {
        #[command(flatten)]
        named: Named,
        /// The environment that builds and runs it
        #[arg(long)]
        env: Option<String>,
        /// Update it even if several functions use it
        #[arg(short, long)]
        force: bool,
        #[command(flatten)]
        code: CodeFlags,
        #[command(flatten)]
        target: SpecFlags,
    },
    /// Delete a package that no function uses
    #[command(mut_arg("name", |name| name.required(false).required_unless_present("orphan")))]
    #[command(after_help = example("fissile pkg delete --orphan"))]
    Delete {
        #[command(flatten)]
        delete: Delete,
        /// Delete every package that no function uses
        #[arg(long, conflicts_with = "name")]
        orphan: bool,
        /// Delete it even if functions use it
        #[arg(short, long)]
        force: bool,
    },
    /// List packages
    #[command(after_help = example("fissile pkg list --status failed"))]
    List {
        #[command(flatten)]
        list: List,
        /// Only those that no function uses
        #[arg(long)]
        orphan: bool,
        /// Only those with this build status
        #[arg(long, value_parser = ["pending", "running", "succeeded", "failed", "none"])]
        status: Option<String>,
    },
    /// Show a package's status and build log
    #[command(visible_alias = "get", after_help = example("fissile pkg info --name shop"))]
    Info(Get),
    /// Build a package's source again with an empty cache, or pull its image's tag again
    #[command(after_help = example("fissile pkg rebuild --name shop"))]
    Rebuild(Named),
    /// Download a package's source
    #[command(after_help = example("fissile pkg getsrc --name shop -o source.zip"))]
    Getsrc(Download),
    /// Download the code that a package runs
    #[command(after_help = example("fissile pkg getdeploy --name shop -o built.zip"))]
    Getdeploy(Download),
    /// Wait for a condition
    #[command(after_help = example("fissile pkg wait --name shop --for condition=Ready --timeout 5m"))]
    Wait(Wait),
}

#[derive(Args)]
pub struct Download {
    #[command(flatten)]
    named: Named,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Create { name, env, code, target } => {
                ensure!(code.has_files(), "give the package's code with --code, --deploy, --src or --oci");
                let code = code.read(&target).await?;
                let package = finished(&new_package(session, &target, &name_or_uuid(&name), &env, &code))?;
                if target.is_offline() {
                    return target.write(session, KIND, [code.recipes, vec![package]].concat());
                }
                code.upload(session).await?;
                target.create_document(session, KIND, package).await
            }
            Self::Update { named, env, force, code, target } => {
                let code = code.read(&target).await?;
                ensure!(
                    !code.is_empty() || env.is_some(),
                    "nothing to update; give --code, --deploy, --src, --oci or --env"
                );
                if !force {
                    let users = target.users_of(session, &named.name).await?;
                    ensure!(
                        users.len() < 2,
                        "the package is used by {}; use --force to update them all",
                        names(&users)
                    );
                }
                update(session, &target, &named.name, &code, &env).await
            }
            Self::Delete { delete, orphan: false, force } => delete.run(session, KIND, force).await,
            Self::Delete { orphan: true, .. } => {
                let (cluster, namespace) = (session.cluster().await?, Some(session.namespace.as_str()));
                let packages = cluster.list(KIND, namespace).await?;
                for package in orphans(cluster, packages, namespace).await? {
                    cluster.delete(KIND, &package).await?;
                    note!("Package '{}' deleted", package.name());
                }
                say!("Orphan packages deleted");
                Ok(())
            }
            Self::List { list, orphan, status } => {
                let mut packages = list.objects(session, KIND).await?;
                packages.retain(|it| status.as_ref().is_none_or(|status| has_build_status(it, status)));
                if orphan {
                    let namespace = (!list.all_namespaces).then_some(session.namespace.as_str());
                    packages = orphans(session.cluster().await?, packages, namespace).await?;
                }
                table::print_objects(KIND, packages, list.output.format)
            }
            Self::Info(get) => get.show(session, KIND, print_info).await,
            Self::Rebuild(named) => {
                let package: Package = named.get_as(session).await?;
                let can_rebuild = has_content(&package.spec.source) || package.spec.deployment.oci.is_some();
                ensure!(can_rebuild, "Package '{}' has no source to build", named.name);
                let status = PackageStatus { buildstatus: build_status::PENDING.into(), ..PackageStatus::default() };
                session.cluster().await?.set_status(KIND, &session.namespace, &named.name, status).await?;
                say!("Retrying build for pkg {0}. Use \"fissile pkg info --name {0}\" to view status", named.name);
                Ok(())
            }
            Self::Getsrc(Download { named, output }) => {
                let package: Package = named.get_as(session).await?;
                ensure!(has_content(&package.spec.source), "Package '{}' has no source", named.name);
                code::save(content(session, &package.spec.source).await?, output.as_deref()).await
            }
            Self::Getdeploy(Download { named, output }) => {
                code::save(deployment(session, &named.get_as(session).await?).await?, output.as_deref()).await
            }
            Self::Wait(wait) => wait.run(session, KIND).await,
        }
    }
}

pub fn new_package(session: &Session, target: &SpecFlags, name: &str, environment: &str, code: &Code) -> Package {
    let mut package: Package = target.new_object(session, name);
    package.spec.environment.name = environment.into();
    code.apply(&mut package.spec);
    package
}

pub async fn update(
    session: &Session,
    target: &SpecFlags,
    name: &str,
    code: &Code,
    environment: &Option<String>,
) -> Result<()> {
    let edit = |package: &mut Package| {
        set(&mut package.spec.environment.name, environment);
        code.apply(&mut package.spec);
        Ok(())
    };
    if target.is_offline() {
        return spec::files::edit(&target.specdir, target.dry, &session.namespace, name, &code.recipes, &edit);
    }
    code.upload(session).await?;
    saving::update(session, &Named { name: name.to_owned() }, &edit).await.map(drop)
}

async fn orphans(cluster: &Cluster, mut packages: Vec<Value>, namespace: Option<&str>) -> Result<Vec<Value>> {
    let mut used = HashSet::new();
    for kind in [Kind::Function, Kind::FunctionVersion] {
        for user in cluster.list(kind, namespace).await? {
            let references = kind.references(&user).into_iter();
            used.extend(references.filter(|it| it.kind == KIND).map(|it| (user.namespace().to_owned(), it.name)));
        }
    }
    packages.retain(|package| !used.contains(&(package.namespace().to_owned(), package.name().to_owned())));
    Ok(packages)
}

fn print_info(document: Value) -> Result<()> {
    let package: Package = object::read(&document)?;
    let status = package.status.clone().unwrap_or_default();
    say!("Name:        {}", package.name_any());
    say!("Environment: {}", package.spec.environment.name);
    say!("Status:      {}", status.buildstatus);
    say!("Ready:       {}", package.readiness());
    say!("Build Logs:\n{}", status.buildlog.trim_end());
    Ok(())
}

fn has_build_status(document: &Value, wanted: &str) -> bool {
    object::read::<Package>(document).is_ok_and(|package| package.status.is_some_and(|it| it.buildstatus == wanted))
}

fn has_content(archive: &Archive) -> bool {
    archive.literal().is_some() || !archive.url.is_empty()
}

/// The code that is served.
pub async fn deployment(session: &Session, package: &Package) -> Result<store::Chunks> {
    let given = &package.spec.deployment;
    let stored = package.status.as_ref().and_then(|status| status.artifact.as_ref()?.sha256.parse().ok());
    match stored {
        Some(sha256) if given.literal().is_none() => {
            gateway::download(session.cluster().await?, &session.namespace, &sha256).await
        }
        _ if has_content(given) => content(session, given).await,
        _ => bail!("Package '{}' has not been built: {}", package.name_any(), verdict(package.condition(READY))),
    }
}

pub async fn content(session: &Session, archive: &Archive) -> Result<store::Chunks> {
    if let Some(bytes) = archive.literal() {
        return Ok(stream::iter([Ok(bytes.to_vec().into())]).boxed());
    }
    if let Some(sha256) = store::parse_url(&archive.url) {
        return gateway::download(session.cluster().await?, &session.namespace, &sha256).await;
    }
    let chunks = download::get(&archive.url).await?;
    Ok(match archive.checksum.sum.parse() {
        Ok(sha256) => store::verified(chunks, sha256),
        Err(_) => chunks,
    })
}
