//! The flags and verbs that are the same for every kind.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use fissile_crds::duration;
use serde_json::Value;

use crate::cluster::{missing, poll};
use crate::json::Fields;
use crate::kind::Kind;
use crate::session::Session;
use crate::table::{self, Format};

pub type Pair = (String, String);

pub fn pair(text: &str) -> Result<Pair, &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

pub fn method(text: &str) -> Result<String, &'static str> {
    let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];
    let method = Some(text.to_ascii_uppercase()).filter(|method| known.contains(&method.as_str()));
    method.ok_or("expected one HTTP method, such as GET; repeat the flag for more")
}

pub fn with_leading_slash(path: &str) -> String {
    if path.is_empty() || path.starts_with('/') { path.to_owned() } else { format!("/{path}") }
}

pub fn name_or_uuid(name: &Option<String>) -> String {
    name.clone().filter(|name| !name.is_empty()).unwrap_or_else(|| uuid::Uuid::new_v4().to_string())
}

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
}

#[derive(Args)]
pub struct Output {
    /// The format
    #[arg(short = 'o', long = "output", value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Args)]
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
    /// Unless `force`, refuses while a Function uses the object.
    pub async fn run(&self, session: &Session, kind: Kind, force: bool) -> Result<()> {
        let (cluster, namespace) = (session.cluster().await?, session.namespace.as_str());
        let name = self.name.as_deref().unwrap_or_default();
        let Some(object) = cluster.find(kind, namespace, name).await? else {
            return if self.ignorenotfound { Ok(()) } else { Err(missing(kind, namespace, name)) };
        };
        if !force && matches!(kind, Kind::Environment | Kind::Package) {
            let users = referring(session, Kind::Function, (kind, name)).await?;
            ensure!(users.is_empty(), "{kind} '{name}' is used by {}; use --force to delete it", names(&users));
        }
        cluster.delete(kind, &object).await?;
        match kind {
            Kind::Canary => say!("canaryconfig '{name}.{namespace}' deleted"),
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
pub struct Wait {
    #[command(flatten)]
    named: Named,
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
            last = cluster.find(kind, &session.namespace, name).await?;
            let seen = last.as_ref().map(|object| object.current_condition(condition).text("status"));
            Ok(seen.is_some_and(|seen| seen.eq_ignore_ascii_case(status)).then_some(()))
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

/// A condition in one line.
pub fn verdict(condition: &Value) -> String {
    match (condition.text("status"), condition.text("reason"), condition.text("message")) {
        ("", ..) => "Unknown (the operator has not reported on it)".to_owned(),
        (status, reason, "") => format!("{status} ({reason})"),
        (status, reason, message) => format!("{status} ({reason}): {message}"),
    }
}

#[derive(Args)]
#[command(next_help_heading = "Metadata")]
pub struct Metadata {
    /// Labels, as a=b,c=d
    #[arg(long)]
    labels: Option<String>,
    /// An annotation
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    annotation: Vec<Pair>,
}

pub fn label_pairs(labels: &Option<String>) -> Result<Vec<Pair>> {
    let parts = labels.iter().flat_map(|labels| labels.split(',')).map(str::trim).filter(|part| !part.is_empty());
    parts.map(|part| pair(part).ok().with_context(|| format!("--labels: '{part}' is not KEY=VALUE"))).collect()
}

impl Metadata {
    pub fn apply(&self, object: &mut Value) -> Result<()> {
        object.merge("metadata.labels", &label_pairs(&self.labels)?);
        object.merge("metadata.annotations", &self.annotation);
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Resources")]
pub struct Resources {
    /// The CPU request, in millicores
    #[arg(long, value_name = "N")]
    mincpu: Option<u32>,
    /// The CPU limit, in millicores
    #[arg(long, value_name = "N")]
    maxcpu: Option<u32>,
    /// The memory request, in MiB
    #[arg(long, value_name = "N")]
    minmemory: Option<u32>,
    /// The memory limit, in MiB
    #[arg(long, value_name = "N")]
    maxmemory: Option<u32>,
}

impl Resources {
    /// As in Fission, a request that has no limit is its own limit. Zero removes a figure.
    pub fn apply(&self, object: &mut Value) -> Result<()> {
        for (resource, unit, least, most) in
            [("cpu", "m", self.mincpu, self.maxcpu), ("memory", "Mi", self.minmemory, self.maxmemory)]
        {
            let [request, limit] = ["requests", "limits"].map(|part| format!("spec.resources.{part}.{resource}"));
            let most = most.or(least.filter(|_| object.at(&limit).is_null()));
            for (path, figure) in [(&request, least), (&limit, most)] {
                match figure {
                    Some(0) => object.unset(path),
                    Some(figure) => object.set(path, format!("{figure}{unit}")),
                    None => {}
                }
            }
            let figure = |path| object.text(path).strip_suffix(unit)?.parse::<u32>().ok();
            if let (Some(least), Some(most)) = (figure(&request), figure(&limit)) {
                ensure!(least <= most, "--min{resource} ({least}) is more than --max{resource} ({most})");
            }
        }
        Ok(())
    }
}
