//! `get`, `list`, `delete` and `wait`, which are the same for every kind.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use fissile_crds::{Object, duration};
use serde_json::Value;

use crate::cluster::{missing, poll};
use crate::flag_values::{Pair, pair};
use crate::json::Fields;
use crate::kind::{Kind, KindExt};
use crate::object::{Common, Conditions, verdict};
use crate::session::Session;
use crate::table::{self, Format};

#[derive(Args)]
pub struct Named {
    /// Its name
    #[arg(long)]
    pub name: String,
}

impl Named {
    pub async fn get(&self, session: &Session, kind: Kind) -> Result<Value> {
        session.cluster().await?.get(kind, &session.namespace, &self.name).await
    }

    pub async fn get_as<K: Object>(&self, session: &Session) -> Result<K> {
        session.cluster().await?.get_as(&session.namespace, &self.name).await
    }
}

#[derive(Args)]
pub struct Output {
    /// The format
    #[arg(short = 'o', long = "output", value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Args)]
#[group(skip)]
pub struct Get {
    #[command(flatten)]
    pub named: Named,
    #[command(flatten)]
    pub output: Output,
}

impl Get {
    pub async fn run(&self, session: &Session, kind: Kind) -> Result<()> {
        self.show(session, kind, |object| table::print_objects(kind, vec![object], self.output.format)).await
    }

    pub async fn show(
        &self,
        session: &Session,
        kind: Kind,
        for_people: impl FnOnce(Value) -> Result<()>,
    ) -> Result<()> {
        let object = self.named.get(session, kind).await?;
        match self.output.format {
            Format::Table | Format::Wide => for_people(object),
            format => table::print_document(object, format),
        }
    }
}

#[derive(Args)]
#[group(skip)]
pub struct List {
    /// List every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    #[command(flatten)]
    pub output: Output,
}

impl List {
    pub async fn objects(&self, session: &Session, kind: Kind) -> Result<Vec<Value>> {
        session.cluster().await?.list(kind, (!self.all_namespaces).then_some(&session.namespace)).await
    }

    pub async fn run(&self, session: &Session, kind: Kind) -> Result<()> {
        table::print_objects(kind, self.objects(session, kind).await?, self.output.format)
    }
}

#[derive(Args)]
#[group(skip)]
pub struct Delete {
    /// Its name
    #[arg(long, required = true)]
    pub name: Option<String>,
    /// Succeed if there is no such object
    #[arg(long)]
    pub ignorenotfound: bool,
}

impl Delete {
    /// Unless `force`, refuses while a Function or a version uses the object.
    pub async fn run(&self, session: &Session, kind: Kind, force: bool) -> Result<()> {
        let (cluster, namespace) = (session.cluster().await?, session.namespace.as_str());
        let name = self.name.as_deref().unwrap_or_default();
        let Some(object) = cluster.find(kind, namespace, name).await? else {
            return if self.ignorenotfound { Ok(()) } else { Err(missing(kind, namespace, name)) };
        };
        if !force && matches!(kind, Kind::Environment | Kind::Package) {
            let mut users = referring(session, Kind::Function, (kind, name)).await?;
            users.extend(referring(session, Kind::FunctionVersion, (kind, name)).await?);
            ensure!(users.is_empty(), "{kind} '{name}' is used by {}; use --force to delete it", names(&users));
        }
        cluster.delete(kind, &object).await?;
        match kind {
            Kind::CanaryConfig => say!("canaryconfig '{name}.{namespace}' deleted"),
            _ => say!("{} '{name}' deleted", kind.noun()),
        }
        Ok(())
    }
}

/// The objects of one kind that refer to `target`.
pub async fn referring(session: &Session, kind: Kind, target: (Kind, &str)) -> Result<Vec<Value>> {
    let mut objects = session.cluster().await?.list(kind, Some(&session.namespace)).await?;
    objects.retain(|object| kind.refers_to(object, target));
    Ok(objects)
}

/// Such as `Function 'a', Function 'b'`.
pub fn names(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{} '{}'", object.text("kind"), object.name())).collect::<Vec<_>>().join(", ")
}

#[derive(Args)]
#[group(skip)]
pub struct Wait {
    #[command(flatten)]
    pub named: Named,
    /// condition=TYPE, or condition=TYPE=STATUS
    #[arg(long = "for", value_name = "CONDITION", value_parser = condition)]
    condition: Pair,
    /// How long to wait
    #[arg(long, default_value = "60s", value_parser = duration::parse)]
    timeout: Duration,
}

fn condition(text: &str) -> Result<Pair, &'static str> {
    let rest = text.strip_prefix("condition=").filter(|rest| !rest.is_empty()).ok_or("expected condition=Ready")?;
    Ok(pair(rest).unwrap_or_else(|_| (rest.to_owned(), "True".to_owned())))
}

impl Wait {
    pub async fn run(&self, session: &Session, kind: Kind) -> Result<()> {
        let (cluster, name, (condition, status)) = (session.cluster().await?, &self.named.name, &self.condition);
        let mut last = None;
        let met = poll(self.timeout, async || {
            last = cluster.find(kind, &session.namespace, name).await?.as_ref().map(Common::of);
            let seen = last.as_ref().and_then(|object| object.current_condition(condition));
            Ok(seen.is_some_and(|seen| seen.status.eq_ignore_ascii_case(status)).then_some(()))
        });
        if met.await?.is_none() {
            let last = last.ok_or_else(|| missing(kind, &session.namespace, name))?;
            let why = verdict(last.current_condition(condition));
            bail!("{kind} '{name}' did not reach {condition}={status} in {:?}: {why}", self.timeout);
        }
        say!("{kind}/{name} condition met: {condition}={status}");
        Ok(())
    }
}
