//! `spec apply` and `spec diff`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use fissile_crds::FunctionVersion;
use kube::ResourceExt;
use serde_json::Value;

use super::diff::{self, Differs};
use super::plan::{self, Change, Live, Scope, Verb};
use super::resolve::{Key, key};
use super::{Source, apply, changes, directory, gate, keys, objects, resolve};
use crate::cluster::Cluster;
use crate::code::{Bundle, INLINE_LIMIT};
use crate::json::Fields;
use crate::kind::Kind;
use crate::output;
use crate::resource::Resource;
use crate::session::Session;
use crate::versions;

/// What an apply would write.
#[derive(Args)]
pub struct Selection {
    #[command(flatten)]
    source: Source,
    /// Delete the deployment's objects that have left the files, in the namespaces that this run writes to
    #[arg(long)]
    delete: bool,
    /// Take over objects that are not this deployment's
    #[arg(long)]
    allowconflicts: bool,
    /// Label each object with the git commit of its file
    #[arg(long)]
    commitlabel: bool,
    /// false lets objects refer to what is not in the specs
    #[arg(long, default_value_t = true, action = clap::ArgAction::Set, value_name = "BOOL")]
    validation: bool,
}

#[derive(Args)]
#[command(mut_arg("force_namespace", |flag| flag.alias("force")))]
pub struct Apply {
    #[command(flatten)]
    selection: Selection,
    /// Wait until the packages are built and each changed function has loaded and serves; fail with the error if not
    #[arg(long)]
    wait: bool,
    /// How long --wait waits
    #[arg(long, default_value = "30m", value_parser = fissile_crds::duration::parse)]
    timeout: Duration,
    /// Apply again whenever a spec or a source file changes, and report as --wait does
    #[arg(long)]
    watch: bool,
    /// Print what would change and what each archive holds, and write nothing
    #[arg(long)]
    dry_run: bool,
}

/// The files' objects, ready to be written, beside those of the cluster.
struct Comparison {
    scope: Scope,
    wanted: Vec<(Resource, Value)>,
    live: Live,
    bundles: BTreeMap<String, Bundle>,
    /// The archives that go into the store, by namespace and name.
    stored: BTreeSet<(String, String)>,
}

/// An apply after its writes.
struct Written {
    wanted: Vec<(Resource, Value)>,
    changed: HashSet<Key>,
    /// The ConfigMaps, Environments and Packages to delete. The last good release may need them until the gate has passed.
    leftovers: Vec<(Resource, Value)>,
}

impl Selection {
    async fn compare(&self, session: &Session) -> Result<Comparison> {
        let (mut directory, scope) = self.source.read(session)?;
        if self.delete {
            ensure!(!scope.uid.is_empty(), "--delete needs a DeploymentConfig with a uid; make one with 'spec init'");
            let misspelt = directory.suspects.join("\n");
            ensure!(misspelt.is_empty(), "{misspelt}\nIf that is a typing error, --delete would delete the object.");
        } else if scope.uid.is_empty() {
            warning!("no DeploymentConfig marks these objects as this directory's; make one with 'spec init'");
        }
        if self.commitlabel {
            changes::label_with_commit(&self.source.specdir, &mut directory)?;
        }
        let bundles = resolve::validate(&mut directory, self.validation)?;
        let (mut wanted, mut stored) = (objects(directory), BTreeSet::new());
        for (kind, object) in &mut wanted {
            scope.mark(*kind, object);
            let names = resolve::insert_archives(object, &bundles, INLINE_LIMIT);
            stored.extend(names.into_iter().map(|name| (object.namespace().to_owned(), name)));
        }
        let live = apply::observe(session.cluster().await?, &scope, &wanted).await?;
        plan::keep_canary_weights(&mut wanted, &live)?;
        Ok(Comparison { scope, wanted, live, bundles, stored })
    }

    fn changes<'a>(&self, Comparison { scope, wanted, live, .. }: &'a Comparison) -> Result<Vec<Change<'a>>> {
        let mut changes = plan::writes(scope, wanted, live, self.allowconflicts)?;
        if self.delete {
            let kept = keys(wanted);
            changes.extend(plan::deletes(scope, live, |key| !kept.contains(key)));
        }
        Ok(changes)
    }

    pub async fn diff(&self, session: &Session) -> Result<()> {
        let comparison = self.compare(session).await?;
        let changes = self.changes(&comparison)?;
        changes.iter().for_each(|change| say!("{}", diff::lines(change).join("\n")));
        ensure!(changes.is_empty(), Differs);
        Ok(())
    }
}

impl Apply {
    pub async fn run(&self, session: &Session) -> Result<()> {
        if !self.watch {
            return self.finish(session, self.write(session).await?).await;
        }
        let source = &self.selection.source;
        session.cluster().await?;
        directory::files(&source.specdir, &source.specignore)?;
        loop {
            let watched = changes::Watched::now(source, &session.namespace);
            let written = self.write(session).await;
            // A save that mends the code need not wait for the verdict on the broken one.
            let report = async {
                if let Err(error) = async { self.finish(session, written?).await }.await {
                    output::error(&error);
                }
                note!("Watching files for changes...");
                std::future::pending().await
            };
            tokio::select! {
                biased;
                () = report => {}
                () = watched.changed() => note!("Noticed a file change, reapplying specs..."),
            }
        }
    }

    async fn write(&self, session: &Session) -> Result<Written> {
        let comparison = self.selection.compare(session).await?;
        let (cluster, mut changes) = (session.cluster().await?, self.selection.changes(&comparison)?);
        let is_up_to_date = changes.is_empty();
        let can_wait = |change: &mut Change<'_>| {
            change.verb == Verb::Delete && change.kind < Kind::Function.into() && !self.dry_run
        };
        let leftovers = changes.extract_if(.., can_wait).map(|change| (change.kind, change.object.clone())).collect();
        if self.dry_run {
            for (name, bundle) in &comparison.bundles {
                say!("archive {name} ({} bytes):\n  {}", bundle.size, bundle.entries.join("\n  "));
            }
            apply::batches(&changes).for_each(|batch| apply::print_summary(&Vec::from_iter(batch), "would be "));
        } else {
            apply::upload(cluster, &comparison.stored, &comparison.bundles, &comparison.live).await?;
            apply::execute(cluster, &changes, |done| apply::print_summary(done, "")).await?;
        }
        if is_up_to_date {
            say!("Everything up to date.");
        }
        if self.dry_run {
            say!("(dry run - no changes made)");
        }
        let changed = changes.iter().map(|change| key(change.kind, change.object)).collect();
        Ok(Written { wanted: comparison.wanted, changed, leftovers })
    }

    async fn finish(&self, session: &Session, Written { wanted, changed, leftovers }: Written) -> Result<()> {
        let cluster = session.cluster().await?;
        if (self.wait || self.watch) && !self.dry_run {
            gate::wait(cluster, &wanted, &changed, self.timeout).await?;
        }
        let mut deletions = Vec::new();
        for (kind, object) in &leftovers {
            match version_that_needs(cluster, *kind, object).await? {
                Some(version) => warning!("keeping {kind} '{}', which the version {version} is using", object.name()),
                None => deletions.push(Change { verb: Verb::Delete, kind: *kind, object, live: Some(object) }),
            }
        }
        apply::execute(cluster, &deletions, |done| apply::print_summary(done, "")).await
    }
}

/// A version that is being called, and that cannot run without this Environment or ConfigMap.
async fn version_that_needs(cluster: &Cluster, kind: Resource, object: &Value) -> Result<Option<String>> {
    let needs = |version: &FunctionVersion| match kind {
        Resource::ConfigMap => version.spec.snapshot.config_map_names().any(|name| name == object.name()),
        Resource::Own(Kind::Environment) => version.function().environment_name() == Some(object.name()),
        Resource::Own(_) => false,
    };
    if kind == Kind::Package {
        return Ok(None);
    }
    let mut versions = cluster.list_as(object.namespace()).await?;
    versions.retain(needs);
    if versions.is_empty() {
        return Ok(None);
    }
    let users = versions::users(cluster, object.namespace()).await?;
    let is_called = |name: &String| users.iter().any(|user| !user.is_former && user.version == *name);
    Ok(versions.iter().map(ResourceExt::name_any).find(is_called))
}
