//! Spec directories: read (`values`, `shape`, `directory`), check (`resolve`), decide (`plan`),
//! show (`diff`) or write (`apply`), and wait (`gate`).

mod apply;
mod changes;
mod deploy;
mod diff;
mod directory;
pub mod files;
mod gate;
#[cfg(unix)]
pub mod local;
mod plan;
mod resolve;
pub mod shape;
pub mod values;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};
use deploy::{Apply, Selection};
pub use diff::Differs;
use directory::Directory;
use plan::{Change, Scope};
pub use plan::{NAME_ANNOTATION, UID_ANNOTATION};
use resolve::{Placement, key};
use serde_json::Value;
use values::ValueFlags;

use crate::help::example;
use crate::json::Fields;
use crate::resource::Resource;
use crate::session::Session;
use crate::verbs::List;
use crate::{gateway, output, table};

pub const ARCHIVE_SCHEME: &str = "archive://";
/// A client-side apply keeps a copy of the object, in base64, in an annotation of at most 256 KiB.
const RENDER_INLINE_LIMIT: u64 = (180 << 10) + 1;

#[derive(Subcommand)]
pub enum Command {
    /// Start a spec directory
    #[command(after_help = example("fissile spec init --name shop"))]
    Init {
        /// The spec directory
        #[arg(long, default_value = "specs", value_name = "DIR")]
        specdir: PathBuf,
        /// The deployment's name [default: the working directory's]
        #[arg(long)]
        name: Option<String>,
        /// What marks the deployment's objects [default: a UUID]
        #[arg(long, visible_alias = "id", value_name = "ID")]
        deployid: Option<String>,
    },
    /// Check the files and their archives, with no cluster
    #[command(after_help = example("fissile spec validate"))]
    Validate {
        #[command(flatten)]
        source: Source,
        /// Conflicts are found by apply
        #[arg(long, hide = true)]
        allowconflicts: bool,
    },
    /// Make the cluster match the files
    #[command(after_help = example("fissile spec apply -n staging --delete --wait"))]
    Apply(Apply),
    /// Print the fields that an apply would change; exits with 1 if there are any, and with 2 on an error
    #[command(after_help = example("fissile spec diff -n production --values production.yaml"))]
    Diff(Selection),
    /// Print plain manifests for kubectl, Helm, kustomize or Argo CD; archives over 180 KiB are uploaded
    #[command(after_help = example("fissile spec render -n production"))]
    Render(Source),
    /// List the deployment's objects in the cluster
    #[command(after_help = example("fissile spec list"))]
    List {
        #[command(flatten)]
        source: Source,
        /// List another deployment's objects
        #[arg(long, visible_alias = "id", value_name = "ID")]
        deployid: Option<String>,
        #[command(flatten)]
        list: List,
    },
    /// Delete the deployment's objects, in the namespaces that an apply would write to
    #[command(after_help = example("fissile spec destroy -n staging"))]
    Destroy {
        #[command(flatten)]
        source: Source,
        /// Accepted for Fission's sake; other namespaces are never touched
        #[arg(long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct Source {
    /// The spec directory
    #[arg(long, default_value = "specs", value_name = "DIR")]
    specdir: PathBuf,
    /// A file of patterns, as in .gitignore, for files that are not specs
    #[arg(long, default_value = directory::IGNORE_FILE, value_name = "FILE")]
    specignore: PathBuf,
    /// Put every object in the run's namespace, whatever its file says
    #[arg(long)]
    force_namespace: bool,
    #[command(flatten)]
    values: ValueFlags,
}

impl Source {
    fn directory(&self, namespace: &str) -> Result<Directory> {
        let filling = |defaults| self.values.filling(defaults, namespace);
        Directory::read(&self.specdir, (&self.specignore, &self.values.files), filling)
    }

    fn read(&self, session: &Session) -> Result<(Directory, Scope)> {
        let mut directory = self.directory(&session.namespace)?;
        directory.findings.report()?;
        let placement = Placement { namespace: &session.namespace, force: self.force_namespace };
        let movable = resolve::place(&mut directory, &placement);
        let scope = scope_of(&directory, &session.namespace, movable);
        Ok((directory, scope))
    }

    /// An object that names no namespace is printed without one, unless this run names one.
    async fn render(&self, session: &Session) -> Result<()> {
        let bundles = resolve::validate(&mut self.read(session)?.0, true)?;
        let mut directory = self.directory(&session.namespace)?;
        let named = session.named_namespace.as_ref().or(self.force_namespace.then_some(&session.namespace));
        resolve::place(
            &mut directory,
            &Placement { namespace: named.map_or("", String::as_str), force: self.force_namespace },
        );

        let (mut manifests, mut uploaded) = (Vec::new(), HashSet::new());
        for (_, mut object) in objects(directory) {
            let namespace =
                Some(object.namespace()).filter(|it| !it.is_empty()).unwrap_or(&session.namespace).to_owned();
            for name in resolve::insert_archives(&mut object, &bundles, RENDER_INLINE_LIMIT) {
                if uploaded.insert((namespace.clone(), name.clone())) {
                    let what = format!("archive {name} to namespace {namespace}");
                    gateway::upload(session.cluster().await?, &namespace, &bundles[&name], &what).await?;
                }
                // A stored archive is found only from the namespace that it went to.
                object.set("metadata.namespace", namespace.as_str());
            }
            manifests.push(object);
        }
        output::write(table::yaml(&manifests)?.as_bytes());
        Ok(())
    }
}

fn scope_of(directory: &Directory, own_namespace: &str, movable: HashSet<(Resource, String)>) -> Scope {
    let named = directory.objects.iter().map(|(_, entry)| entry.value.namespace());
    let namespaces: BTreeSet<_> = named.chain([own_namespace]).map(str::to_owned).collect();
    Scope {
        name: directory.deployment_field("name").to_owned(),
        uid: directory.deployment_field("uid").to_owned(),
        namespaces: namespaces.into_iter().collect(),
        own_namespace: own_namespace.to_owned(),
        movable,
    }
}

fn objects(directory: Directory) -> Vec<(Resource, Value)> {
    directory.objects.into_iter().map(|(kind, entry)| (kind, entry.value)).collect()
}

fn keys(wanted: &[(Resource, Value)]) -> HashSet<resolve::Key> {
    wanted.iter().map(|(kind, object)| key(*kind, object)).collect()
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Init { specdir, name, deployid } => files::init(&specdir, name, deployid),
            Self::Validate { source, .. } => {
                resolve::validate(&mut source.read(session)?.0, true)?;
                say!("Validation Successful");
                Ok(())
            }
            Self::Apply(apply) => apply.run(session).await,
            Self::Diff(selection) => selection.diff(session).await,
            Self::Render(source) => source.render(session).await,
            Self::List { source, deployid, list } => {
                let (cluster, mut scope) = (session.cluster().await?, source.read(session)?.1);
                scope.uid = deployid.unwrap_or(scope.uid);
                let mut owned = Vec::new();
                if list.all_namespaces {
                    for kind in Resource::in_specs() {
                        let objects = cluster.list(kind, None).await?.into_iter();
                        owned.extend(objects.filter(|object| scope.has_marked(object)).map(|object| (kind, object)));
                    }
                } else {
                    let live = apply::observe(cluster, &scope, &[]).await?.into_iter();
                    owned.extend(
                        live.filter(|(key, object)| scope.owns(key, object)).map(|(key, object)| (key.0, object)),
                    );
                }
                print_by_kind(owned, list.output.format)
            }
            Self::Destroy { source, .. } => {
                let (cluster, (directory, scope)) = (session.cluster().await?, source.read(session)?);
                let wanted = objects(directory);
                let (live, in_files) = (apply::observe(cluster, &scope, &wanted).await?, keys(&wanted));
                // With no uid, only the files can tell this deployment's objects from another's.
                let changes = plan::deletes(&scope, &live, |key| !scope.uid.is_empty() || in_files.contains(key));
                if changes.is_empty() {
                    note!("The deployment has no objects in namespace {}.", scope.namespaces.join(", "));
                }
                apply::execute(cluster, &changes, print_deleted).await
            }
        }
    }
}

fn print_deleted(changes: &[&Change<'_>]) {
    for Change { kind, object, .. } in changes {
        say!("Deleted {kind} {}/{}", object.namespace(), object.name());
    }
}

fn print_by_kind(objects: Vec<(Resource, Value)>, format: table::Format) -> Result<()> {
    if !matches!(format, table::Format::Table | table::Format::Wide) {
        return table::print(objects.into_iter().map(|(_, object)| object).collect(), format, |_| ());
    }
    for group in objects.chunk_by(|one, other| one.0 == other.0) {
        let (kind, objects) = (group[0].0, group.iter().map(|(_, object)| object));
        say!("{kind}{}:", if kind.name().ends_with('s') { "es" } else { "s" });
        match kind.own() {
            Some(kind) => table::print_objects(kind, objects.cloned().collect(), format)?,
            None => table::print_rows(
                &["NAME", "NAMESPACE"],
                objects.map(|it| vec![it.name().into(), it.namespace().into()]).collect(),
            ),
        }
        say!("");
    }
    Ok(())
}

#[cfg(test)]
mod tests;
