//! `fn rollback`: returns a function to the code and settings of an earlier release.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use fissile_crds::history::{HISTORY_LIMIT, Release};
use fissile_crds::{
    Archive, Checksum, Code, Environment, Function, FunctionSpec, FunctionVersion, FunctionVersionSpec, InlineArchive,
    Package, labels,
};
use fissile_wire::store;
use kube::{Resource, ResourceExt};
use serde_json::Value;

use super::change::package_name;
use super::{KIND, check};
use crate::cluster::Cluster;
use crate::commands::alias::{self, Waiting};
use crate::finishing::{finish, finished};
use crate::kind::Kind;
use crate::object;
use crate::resource::escaped;
use crate::rollout::load;
use crate::session::Session;
use crate::spec::UID_ANNOTATION;
use crate::verbs::Named;

/// A release enters the history a moment after its first call.
const RECORDING: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Rollback {
    #[command(flatten)]
    named: Named,
    /// Move this alias back, and leave the function's own spec alone
    #[arg(long)]
    alias: Option<String>,
    /// A version, or the number of a release that 'fn describe' lists [default: the one before]
    #[arg(long, value_name = "TARGET")]
    to: Option<String>,
    /// Take the alias away from the spec directory that applied it
    #[arg(long, requires = "alias")]
    detach: bool,
    #[command(flatten)]
    waiting: Waiting,
}

impl Rollback {
    pub async fn run(self, session: &Session) -> Result<()> {
        let name = self.named.name.as_str();
        if let Some(alias) = &self.alias {
            return alias::roll_back(session, (name, alias), self.to.as_deref(), self.detach, &self.waiting).await;
        }
        let cluster = session.cluster().await?;
        if load::loaded(&self.named.get_as(session).await?).is_none() {
            tokio::time::sleep(RECORDING).await;
        }
        let document = self.named.get(session, KIND).await?;
        let function: Function = object::read(&document)?;
        let trail = Trail::of(&function).and(current_digest(cluster, &function).await?, function.history());
        let (label, earlier) = self.earlier(cluster, &function, &trail).await?;

        let spec = FunctionSpec {
            versioning: function.spec.versioning.clone(),
            allow_callers: function.spec.allow_callers.clone(),
            ..restored(cluster, &function, &earlier).await?
        };
        let generation = function.metadata.generation;
        let edit = |function: &mut Function| {
            ensure!(function.metadata.generation == generation, "somebody else has just changed function '{name}'");
            function.spec = spec.clone();
            function.annotations_mut().insert(labels::ROLLED_BACK.into(), trail.to_annotation());
            Ok(())
        };
        cluster
            .modify(KIND, document, &|it: &mut Value| object::edit(it, edit).and_then(|()| finish(KIND, it)))
            .await?;
        say!("function '{name}' rolled back to {label}");
        if function.annotations().contains_key(UID_ANNOTATION) {
            note!("The next 'spec apply' replaces this with what the files say.");
        }
        warn_of_environment(cluster, &function, &earlier).await?;
        check::load_and_report(session, name, self.waiting.timeout).await
    }

    /// What to call the release in a message, and the release.
    async fn earlier(
        &self,
        cluster: &Cluster,
        function: &Function,
        trail: &Trail,
    ) -> Result<(String, FunctionVersionSpec)> {
        let (namespace, name, history) =
            (function.namespace().unwrap_or_default(), function.name_any(), function.history());
        let release = match self.to.as_deref().map(|to| (to, to.parse::<u64>())) {
            None => trail.next(history).with_context(|| format!("function '{name}' has served no earlier release"))?,
            Some((_, Ok(number))) => history
                .iter()
                .find(|release| release.number == number)
                .with_context(|| format!("function '{name}' has no release {number}; 'fn describe' lists them"))?,
            Some((version, Err(_))) => {
                let found: FunctionVersion = cluster.get_as(&namespace, version).await?;
                ensure!(found.spec.function_name == name, "{version} is not a version of function '{name}'");
                return Ok((version.to_owned(), found.spec));
            }
        };
        let label = format!("release {}", release.number);
        let path = format!(
            "/apis/apps/v1/namespaces/{}/controllerrevisions/{}",
            escaped(&namespace),
            escaped(&release.record)
        );
        let mut record = cluster.read(&path).await.with_context(|| format!("cannot read {label}"))?;
        let earlier = serde_json::from_value(record["data"].take()).with_context(|| format!("cannot read {label}"))?;
        Ok((label, earlier))
    }
}

/// The releases that rollbacks have left behind. Each is a digest, and the last number under which it is passed over:
/// a release that is deployed again gets a higher one.
#[derive(Debug, Default)]
struct Trail(Vec<(String, u64)>);

impl Trail {
    fn of(function: &Function) -> Self {
        let step =
            |text: &str| text.split_once('@').and_then(|(digest, number)| Some((digest.into(), number.parse().ok()?)));
        let text = function.annotations().get(labels::ROLLED_BACK).map_or("", String::as_str);
        Self(text.split(',').filter_map(step).collect())
    }

    /// With the release that runs now.
    fn and(mut self, current: Option<String>, history: &[Release]) -> Self {
        let last_number = history.last().map_or(0, |newest| newest.number);
        self.0.extend(current.map(|digest| (digest, last_number)));
        Self(self.0.split_off(self.0.len().saturating_sub(2 * HISTORY_LIMIT)))
    }

    fn next<'a>(&self, history: &'a [Release]) -> Option<&'a Release> {
        let is_left = |release: &Release| {
            self.0.iter().any(|(digest, last)| *digest == release.digest && release.number <= *last)
        };
        history.iter().rfind(|release| !is_left(release))
    }

    fn to_annotation(&self) -> String {
        Vec::from_iter(self.0.iter().map(|(digest, number)| format!("{digest}@{number}"))).join(",")
    }
}

/// `None` if the function's Package has no code of its present spec, so that what serves is an earlier release.
async fn current_digest(cluster: &Cluster, function: &Function) -> Result<Option<String>> {
    let Some(package) = function.package_name() else { return Ok(Some(function.release_digest(""))) };
    Ok(code_of(cluster, function, &package).await?.map(|sha256| function.release_digest(&sha256)))
}

async fn code_of(cluster: &Cluster, function: &Function, package: &str) -> Result<Option<String>> {
    let package = cluster.find_as::<Package>(&function.namespace().unwrap_or_default(), package).await?;
    let is_current = |package: &Package| package.is_ready() || package.spec.deployment.literal().is_some();
    Ok(package.filter(is_current).and_then(|package| Some(package.code().ok()?.sha256())))
}

/// The spec of the earlier release. Its code gets a new Package, so that one write changes code and settings together,
/// and neither the newer source nor another function of the same Package is touched.
async fn restored(cluster: &Cluster, function: &Function, earlier: &FunctionVersionSpec) -> Result<FunctionSpec> {
    let mut spec = FunctionSpec::clone(&earlier.snapshot);
    let Some(code) = earlier.code() else { return Ok(spec) };
    if function.has_inline_code() {
        // With no checksum, since `kubectl apply` would leave it beside the next code.
        let Archive { r#type, literal, url, .. } = archive(code)?;
        if function.inline_package().is_some_and(|inline| {
            inline.deployment.literal().is_some() != literal.is_some() || inline.source.content().is_some()
        }) {
            warning!(
                "the earlier code is now in spec.deployment, which 'kubectl apply' leaves there; use 'kubectl replace' next"
            );
        }
        let entrypoint = std::mem::take(&mut spec.package).function_name;
        spec.deployment = Some(InlineArchive { r#type, literal, url, entrypoint, ..InlineArchive::default() }.into());
    } else if code_of(cluster, function, &spec.package.packageref.name).await? != Some(code.sha256()) {
        let mut package: Package = object::new(function.namespace().as_deref(), &package_name(&function.name_any()));
        package.metadata.owner_references = function.owner_ref(&()).map(|owner| vec![owner]);
        package.spec.environment.name = earlier.function("").environment_name().unwrap_or_default().into();
        package.spec.deployment = archive(code)?;
        cluster.create(Kind::Package, &finished(&package)?).await?;
        note!("Package '{}' holds the earlier code.", package.name_any());
        spec.package.packageref.name = package.name_any();
    }
    Ok(spec)
}

fn archive(code: Code<'_>) -> Result<Archive> {
    Ok(match code {
        Code::Literal(bytes) => Archive::from_literal(bytes.to_vec()),
        Code::Stored(artifact) => Archive {
            r#type: "url".into(),
            url: store::url(&artifact.sha256.parse()?),
            checksum: Checksum { r#type: "sha256".into(), sum: artifact.sha256.clone() },
            ..Archive::default()
        },
    })
}

async fn warn_of_environment(cluster: &Cluster, function: &Function, earlier: &FunctionVersionSpec) -> Result<()> {
    let namespace = function.namespace().unwrap_or_default();
    if let Some(name) = earlier.function(&namespace).environment_name()
        && let Some(environment) = cluster.find_as::<Environment>(&namespace, name).await?
        && environment.spec.runtime.image != earlier.env_runtime_image
    {
        let image = &earlier.env_runtime_image;
        warning!("Environment '{name}' had the image {image} then; other functions share it, so it is not rolled back");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use fissile_crds::history::with_release;

    use super::*;

    /// Plays deployments, where a letter is a release that loads, `!` is `c` when it does not, and `<` a rollback.
    /// Gives where each rollback went.
    fn rollbacks(steps: &str, loads_after_rollback: bool) -> String {
        let (mut history, mut trail, mut current, mut reached) =
            (Vec::new(), Trail::default(), String::new(), String::new());
        for step in steps.chars() {
            if step == '<' {
                trail = trail.and(Some(current.clone()), &history);
                let earlier = trail.next(&history).map(|release| release.digest.clone());
                reached += earlier.as_deref().unwrap_or("-");
                current = earlier.unwrap_or(current);
            } else {
                current = if step == '!' { 'c' } else { step }.into();
            }
            if step != '!' && (step != '<' || loads_after_rollback) {
                history = with_release(&history, Release { digest: current.clone(), ..Release::default() });
            }
        }
        reached
    }

    #[test]
    fn each_rollback_goes_further_back_and_passes_over_what_was_rolled_back() {
        for loads in [true, false] {
            assert_eq!(rollbacks("abc<<<", loads), "ba-");
            assert_eq!(rollbacks("ab!<<", loads), "ba");
            assert_eq!(rollbacks("aba<", loads), "b");
        }
        assert_eq!(rollbacks("abc<d<<", true), "bba");
        assert_eq!(rollbacks("abc<cd<", true), "bc");
        assert_eq!(rollbacks("ab!<cd<", true), "bc");
    }
}
