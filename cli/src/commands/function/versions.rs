//! Publishes, lists and collects a function's versions.

use anyhow::Result;
use clap::Args;
use fissile_crds::retention::{UsesVersions, collectable};
use fissile_crds::{
    DEFAULT_RETAIN, Environment, Function, FunctionAlias, FunctionVersion, FunctionVersionSpec, Versioning, labels,
};
use http::StatusCode;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::cluster::{Cluster, refused_with};
use crate::commands::alias::Waiting;
use crate::finishing::finished;
use crate::kind::Kind;
use crate::object;
use crate::session::Session;
use crate::table::{self, Format};
use crate::verbs::{Get, Named, Output};
use crate::versions::{STATUS_PATIENCE, capture, users, versions_of};

const KIND: Kind = Kind::FunctionVersion;
const SHORT_DIGEST: usize = 19;

#[derive(Args)]
pub struct Publish {
    #[command(flatten)]
    named: Named,
    /// What has changed, for 'fn versions -o wide'
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    waiting: Waiting,
    #[command(flatten)]
    output: Output,
}

impl Publish {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (cluster, function) = (session.cluster().await?, self.named.get_as::<Function>(session).await?);
        let patience = if self.waiting.wait { self.waiting.timeout } else { STATUS_PATIENCE };
        let captured = capture(cluster, &function, patience).await?;
        let (outcome, version) = match self.publish(cluster, &function, captured.clone()).await {
            // Somebody else, or the operator, has taken the number.
            Err(error) if refused_with(&error, StatusCode::CONFLICT) => {
                self.publish(cluster, &function, captured).await?
            }
            other => other?,
        };
        if !matches!(self.output.format, Format::Table | Format::Wide) {
            return table::print_document(json!(version), self.output.format);
        }
        let (function, version) = (function.name_any(), version.name_any());
        say!("{outcome} {version}");
        say!("next: fissile alias create --name prod --function {function} --version {version}, or 'alias update'");
        Ok(())
    }

    async fn publish(
        &self,
        cluster: &Cluster,
        function: &Function,
        captured: FunctionVersionSpec,
    ) -> Result<(&'static str, FunctionVersion)> {
        let newest = versions_of(cluster, function).await?.pop();
        let Some(mut version) = FunctionVersion::after(newest.as_ref(), captured, function, Timestamp::now()) else {
            return Ok(("unchanged", newest.unwrap_or_default()));
        };
        version.annotations_mut().extend(self.description.clone().map(|text| (labels::DESCRIPTION.into(), text)));
        Ok(("created", object::read(&cluster.create(KIND, &finished(&version)?).await?)?))
    }
}

pub async fn list(session: &Session, get: &Get) -> Result<()> {
    let (cluster, function) = (session.cluster().await?, get.named.get_as::<Function>(session).await?);
    let versions = versions_of(cluster, &function).await?;
    let aliases = cluster.list_as::<FunctionAlias>(&session.namespace).await?;
    let environments = cluster.list_as::<Environment>(&session.namespace).await?;
    let is_wide = get.output.format == Format::Wide;
    let row = |version: &FunctionVersion| {
        let (name, spec, pinned) = (version.name_any(), &version.spec, version.function());
        let aliased_by = aliases.iter().filter(|alias| alias.versions().contains(&name.as_str()));
        let environment = environments.iter().find(|it| it.metadata.name.as_deref() == pinned.environment_name());
        let mut row = vec![
            name.clone(),
            spec.sequence.to_string(),
            spec.package_digest.chars().take(if is_wide { usize::MAX } else { SHORT_DIGEST }).collect(),
            spec.published_at.as_ref().map(|time| time.0.to_string()).unwrap_or_default(),
            Vec::from_iter(aliased_by.map(FunctionAlias::alias_name)).join(","),
            version.creation_timestamp().map(|time| table::age(time.0)).unwrap_or_default(),
        ];
        if is_wide {
            row.push(table::truth(version.has_drifted(environment)));
            row.push(version.annotations().get(labels::DESCRIPTION).cloned().unwrap_or_default());
        }
        row
    };
    let headings = ["NAME", "SEQUENCE", "DIGEST", "PUBLISHED", "ALIASED-BY", "AGE", "ENVDRIFT", "DESCRIPTION"];
    let for_people =
        |_: &[Value]| table::print_rows(&headings[..if is_wide { 8 } else { 6 }], versions.iter().map(row).collect());
    table::print(versions.iter().map(|version| json!(version)).collect(), get.output.format, for_people)
}

#[derive(Args)]
pub struct Collect {
    #[command(flatten)]
    named: Named,
    /// How many of the newest to keep, beside those in use [default: the function's retain, or 10]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    keep: Option<u32>,
}

impl Collect {
    pub async fn run(self, session: &Session) -> Result<()> {
        let (cluster, function) = (session.cluster().await?, self.named.get_as::<Function>(session).await?);
        let keep = self.keep.or(function.spec.versioning.as_ref().map(Versioning::retain)).unwrap_or(DEFAULT_RETAIN);
        let versions = versions_of(cluster, &function).await?;
        let old = collectable(&versions, keep, &[]).len();
        let unused = collectable(&versions, keep, &users(cluster, &session.namespace).await?);
        for version in &unused {
            cluster.delete(KIND, &json!(version)).await?;
        }
        say!("deleted {}, skipped {}, retained {}", unused.len(), old - unused.len(), versions.len() - old);
        Ok(())
    }
}
