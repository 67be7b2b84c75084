//! What a takeover would do to each object and setting. Nothing here writes to the cluster.

mod objects;
mod settings;
mod values;

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use fissile_crds::labels::FUNCTIONS_ALLOWED;
use fissile_crds::{Kind, MessageQueueTrigger};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{Secret, ServiceAccount};
use kube::ResourceExt;

pub use self::{objects::option_of, settings::Settings};
use super::api;
use super::fission::{EXECUTOR, Workload};
use super::helm::Helm;
use super::progress::{Phase, Progress};
use crate::cluster::Cluster;
use crate::commands::install::supported;
use crate::json::Fields;
use crate::{object, table};

const MINOR_VERSIONS: std::ops::RangeInclusive<u32> = 20..=27;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    Same,
    Differs,
    /// It would stop working.
    Lost,
}

/// What becomes of one object or setting.
#[derive(Debug)]
pub struct Finding {
    pub subject: String,
    pub impact: Impact,
    pub notes: Vec<String>,
}

impl Finding {
    fn new(subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), impact: Impact::Same, notes: Vec::new() }
    }

    fn note(&mut self, impact: Impact, note: impl ToString) {
        self.impact = self.impact.max(impact);
        self.notes.push(note.to_string());
    }
}

pub struct Plan {
    /// The cluster's version.
    pub kubernetes: String,
    version: Option<String>,
    pub settings: Settings,
    objects: Vec<Finding>,
}

pub async fn run(cluster: &Cluster, namespace: &str, helm: &Helm) -> Result<()> {
    match Progress::read(cluster, namespace).await?.map(|progress| progress.record.phase) {
        Some(phase @ (Phase::Finishing | Phase::Finished)) => bail!(phase.advice()),
        Some(phase) => warning!("{}", phase.advice()),
        None => {}
    }
    let plan = Plan::make(cluster, namespace, helm).await?;
    plan.print(namespace);
    let losses = plan.losses().len();
    ensure!(losses == 0, "{losses} of the objects and settings would stop working");
    Ok(())
}

impl Plan {
    pub async fn make(cluster: &Cluster, namespace: &str, helm: &Helm) -> Result<Self> {
        let kubernetes = object::read(&cluster.probe("/version").await?)?;
        let kubernetes = supported(&kubernetes).context("Fissile cannot run on this Kubernetes")?;
        helm.major_version().await?;
        let version = find_fission(cluster, namespace).await?.version().map(String::from);
        if let Some(version) = &version {
            let minor = version.strip_prefix("1.").and_then(|rest| rest.split('.').next()?.parse().ok());
            ensure!(
                minor.is_some_and(|minor| MINOR_VERSIONS.contains(&minor)),
                "this is Fission {version}, and only 1.{} to 1.{} can be taken over",
                MINOR_VERSIONS.start(),
                MINOR_VERSIONS.end(),
            );
        }
        let settings = Settings::read(cluster, namespace).await?;
        let all = super::objects::all(cluster).await?;

        let accounts: Vec<ServiceAccount> = api::list(cluster, None, FUNCTIONS_ALLOWED).await?;
        let mut surroundings = objects::Surroundings {
            scope: settings.scope.clone(),
            open_accounts: accounts.iter().map(|it| (it.namespace().unwrap_or_default(), it.name_any())).collect(),
            secret_keys: Default::default(),
        };
        for trigger in all.iter().filter(|object| object.text("kind") == Kind::MessageQueueTrigger.name()) {
            let (namespace, name) = (trigger.namespace(), object::read::<MessageQueueTrigger>(trigger)?.spec.secret);
            if name.is_empty() {
                continue;
            }
            let secret = api::find::<Secret>(cluster, Some(namespace), &name).await?;
            let keys: BTreeSet<_> = secret.and_then(|it| it.data).unwrap_or_default().into_keys().collect();
            surroundings.secret_keys.insert((namespace.into(), name), keys);
        }
        Ok(Self { kubernetes, version, objects: objects::assess(&all, &surroundings), settings })
    }

    /// All that would stop working, with the reasons.
    pub fn losses(&self) -> Vec<String> {
        let lost = self.objects.iter().chain(&self.settings.findings).filter(|it| it.impact == Impact::Lost);
        lost.map(|finding| format!("{}: {}", finding.subject, finding.notes.join(". "))).collect()
    }

    fn print(&self, namespace: &str) {
        let version = self.version.as_deref().unwrap_or("of an unknown version");
        let release = self
            .settings
            .release
            .as_ref()
            .map_or("with no Helm release".into(), |it| format!("as the Helm release {it}"));
        say!("Fission {} runs in namespace {namespace}, {release}.\n", table::printable(version));
        print_findings(
            ["SETTING", "IN FISSILE", "NOTES"],
            ["mapped", "differs", "not served"],
            &self.settings.findings,
        );
        say!("");
        print_findings(["OBJECT", "IN FISSILE", "NOTES"], ["runs as it is", "differs", "not served"], &self.objects);
        let [same, different, lost] = [Impact::Same, Impact::Differs, Impact::Lost]
            .map(|impact| self.objects.iter().filter(|finding| finding.impact == impact).count());
        say!("\nOf the objects, {same} run as they are, {different} behave differently, and {lost} are not served.");
    }
}

/// `words` name the outcomes. A finding's further notes get a row each.
fn print_findings(headings: [&str; 3], words: [&str; 3], findings: &[Finding]) {
    let mut rows = Vec::new();
    for Finding { subject, impact, notes } in findings {
        rows.push(vec![subject.clone(), words[*impact as usize].into(), notes.first().cloned().unwrap_or_default()]);
        rows.extend(notes.iter().skip(1).map(|note| vec![" ".into(), " ".into(), note.clone()]));
    }
    table::print_rows(&headings, rows);
}

/// Gives its executor. The CRDs are the whole cluster's, so there must be no second Fission.
async fn find_fission(cluster: &Cluster, namespace: &str) -> Result<Workload> {
    let executors: Vec<Deployment> = api::list(cluster, None, "svc=executor,chart").await?;
    let others: Vec<_> = executors.iter().filter_map(Deployment::namespace).filter(|it| it != namespace).collect();
    match (Workload::find(cluster, namespace, EXECUTOR).await?, others.first()) {
        (Some(executor), None) => Ok(executor),
        (Some(_), Some(other)) => bail!("a second Fission runs in namespace {other}, and a cluster holds one Fissile"),
        (None, Some(other)) => bail!("Fission runs in namespace {other}; set FISSION_NAMESPACE={other}"),
        (None, None) => bail!("no Fission runs in namespace {namespace}: it has no Deployment {EXECUTOR}"),
    }
}
