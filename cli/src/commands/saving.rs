//! Where a created or updated object goes: to the cluster, to a spec file, or to standard output.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use fissile_crds::Object;
use serde_json::Value;

use crate::finishing::{finish, finished};
use crate::flag_values::name_or_uuid;
use crate::json::Fields;
use crate::kind::{Kind, KindExt};
use crate::object::Edit;
use crate::session::Session;
use crate::verbs::{Named, referring};
use crate::{object, output, spec, table};

#[derive(Args, Default)]
#[command(next_help_heading = "Spec files")]
pub struct SpecFlags {
    /// Write to the spec directory, and not to the cluster
    #[arg(long)]
    pub spec: bool,
    /// Print the YAML, and write nothing
    #[arg(long)]
    pub dry: bool,
    /// The spec directory
    #[arg(long, default_value = "specs", value_name = "DIR")]
    pub specdir: PathBuf,
}

impl SpecFlags {
    pub fn is_offline(&self) -> bool {
        self.spec || self.dry
    }

    /// A file names a namespace only if the user did, so that it can be applied to any.
    pub fn new_object<K: Object>(&self, session: &Session, name: &str) -> K {
        let namespace = if self.is_offline() { session.named_namespace.as_ref() } else { Some(&session.namespace) };
        object::new(namespace.map(String::as_str), name)
    }

    /// An object that a new one refers to, from where the new one is going.
    pub async fn find<K: Object>(&self, session: &Session, name: &str) -> Result<Option<K>> {
        let found = match self.is_offline() {
            true => spec::files::find(&self.specdir, K::KIND, &session.namespace, name)?,
            false => session.cluster().await?.find(K::KIND, &session.namespace, name).await?,
        };
        found.as_ref().map(object::read).transpose()
    }

    /// The Functions that a change of this Package would reach.
    pub async fn users_of(&self, session: &Session, package: &str) -> Result<Vec<Value>> {
        if !self.is_offline() {
            return referring(session, Kind::Function, (Kind::Package, package)).await;
        }
        let mut functions = spec::files::list(&self.specdir, Kind::Function, &session.namespace)?;
        functions.retain(|function| Kind::Function.refers_to(function, (Kind::Package, package)));
        Ok(functions)
    }

    pub async fn create<K: Object>(&self, session: &Session, object: &K) -> Result<()> {
        self.create_document(session, K::KIND, finished(object)?).await
    }

    pub async fn create_document(&self, session: &Session, kind: Kind, object: Value) -> Result<()> {
        if self.is_offline() {
            return self.write(session, kind, vec![object]);
        }
        session.cluster().await?.create(kind, &object).await?;
        say!("{} '{}' created", kind.noun(), object.name());
        Ok(())
    }

    /// The document that is of `kind` names the file.
    pub fn write(&self, session: &Session, kind: Kind, documents: Vec<Value>) -> Result<()> {
        if self.dry {
            output::write(table::yaml(&documents)?.as_bytes());
            return Ok(());
        }
        spec::files::add(&self.specdir, &session.namespace, kind, documents)
    }
}

pub async fn update<K: Object>(session: &Session, named: &Named, change: Edit<'_, K>) -> Result<K> {
    let kind = K::KIND;
    let edit = |object: &mut Value| object::edit(object, change).and_then(|()| finish(kind, object));
    let updated = session.cluster().await?.modify(kind, named.get(session, kind).await?, &edit).await?;
    let noun = match kind {
        Kind::Function => "Function",
        Kind::MessageQueueTrigger => "message queue trigger",
        other => other.noun(),
    };
    say!("{noun} '{}' updated", named.name);
    object::read(&updated)
}

/// What `create` takes for every kind of trigger.
#[derive(Args)]
pub struct NewTrigger {
    /// Its name [default: a UUID]
    #[arg(long, help_heading = None)]
    name: Option<String>,
    #[command(flatten)]
    target: SpecFlags,
}

impl NewTrigger {
    pub async fn create<K: Object>(&self, session: &Session, fill: Edit<'_, K>) -> Result<()> {
        let mut trigger = self.target.new_object(session, &name_or_uuid(&self.name));
        fill(&mut trigger)?;
        self.target.create(session, &trigger).await
    }
}
