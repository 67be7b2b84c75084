//! Moves an alias, forward or back, and waits for calls to follow.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use fissile_crds::conditions::READY;
use fissile_crds::reasons::{self, InProgress};
use fissile_crds::{Environment, FunctionAlias, FunctionAliasSpec, FunctionVersion, duration, labels};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::Value;

use super::{KIND, find};
use crate::cluster::poll;
use crate::finishing::finish;
use crate::object::{self, Conditions};
use crate::rollout::alias::{is_current, wait_until_moved};
use crate::rollout::load::{OBSTACLE_PATIENCE, prove_version};
use crate::session::Session;
use crate::spec::{NAME_ANNOTATION, UID_ANNOTATION};

#[derive(Args)]
pub struct Waiting {
    /// Wait until it has taken effect, and fail if it does not
    #[arg(long)]
    pub wait: bool,
    /// How long to wait
    #[arg(long, default_value = "60s", value_parser = duration::parse)]
    pub timeout: Duration,
}

impl Waiting {
    pub(super) async fn run(&self, session: &Session, alias: &FunctionAlias) -> Result<()> {
        if self.wait {
            let cluster = session.cluster().await?;
            let served = wait_until_moved(cluster, &session.namespace, &alias.name_any(), self.timeout).await?;
            // A new alias takes effect with no load.
            for version in served {
                prove_version(cluster, &session.namespace, &version).await?;
            }
            say!("function alias '{}' resolved", alias.alias_name());
        }
        Ok(())
    }
}

/// The alias, once a move that is on its way has ended or has had its time.
pub async fn resolved(session: &Session, function: &str, name: &str) -> Result<FunctionAlias> {
    let (cluster, mut alias) = (session.cluster().await?, find(session, Some(function), name).await?);
    let object_name = alias.name_any();
    let at_rest = poll(OBSTACLE_PATIENCE, async || {
        alias = cluster.get_as(&session.namespace, &object_name).await?;
        Ok((is_current(&alias)
            && alias.condition(READY).is_some_and(|ready| reasons::of(ready) != Some(InProgress::Loading)))
        .then_some(()))
    });
    at_rest.await?;
    Ok(alias)
}

pub(super) fn end_split(spec: &mut FunctionAliasSpec) {
    (spec.weight, spec.secondary_version) = (None, String::new());
}

/// An edit starts from where a canary has left the alias, and ends what the canary has done.
pub(super) async fn edit(
    session: &Session,
    alias: &FunctionAlias,
    change: &(dyn Fn(&mut FunctionAlias) + Sync),
) -> Result<()> {
    let typed = |alias: &mut FunctionAlias| {
        if let Some(canary) = alias.canary() {
            (alias.spec.version, alias.spec.package_digest) = (canary.split().primary, String::new());
            alias.annotations_mut().insert(labels::MOVED_AT.into(), Timestamp::now().to_string());
        }
        change(alias);
        Ok(())
    };
    let edit = |document: &mut Value| object::edit(document, typed).and_then(|()| finish(KIND, document));
    let cluster = session.cluster().await?;
    cluster.modify(KIND, cluster.get(KIND, &session.namespace, &alias.name_any()).await?, &edit).await.map(drop)
}

pub async fn roll_back(
    session: &Session,
    (function, name): (&str, &str),
    to: Option<&str>,
    detach: bool,
    waiting: &Waiting,
) -> Result<()> {
    let (cluster, alias) = (session.cluster().await?, find(session, Some(function), name).await?);
    let versions = cluster.list_as::<FunctionVersion>(&session.namespace).await?;
    let version_named = |name: &str| versions.iter().find(|version| version.name_any() == name);
    let Step { from, to: earlier, left } = step(&alias, |name| version_named(name).is_some());
    let Some(to) = to.map(str::to_owned).or(earlier) else {
        bail!("alias '{name}' has had no earlier version; name one with --to")
    };
    let version = version_named(&to).with_context(|| format!("function '{function}' has no version {to}"))?;
    // Going back to what the files say takes nothing away from them.
    if alias.annotations().contains_key(UID_ANNOTATION)
        && !detach
        && (alias.spec.version != to || alias.spec.weight.is_some())
    {
        bail!(
            "alias '{name}' belongs to a spec directory, whose next apply would undo this; edit its file, or use --detach"
        );
    }

    let trail = Trail { left: left.into_iter().filter(|version| *version != to).collect(), reached: to.clone() };
    let change = |alias: &mut FunctionAlias| {
        (alias.spec.version, alias.spec.package_digest) = (to.clone(), String::new());
        end_split(&mut alias.spec);
        trail.write(alias);
        alias.annotations_mut().retain(|key, _| !detach || ![UID_ANNOTATION, NAME_ANNOTATION].contains(&key.as_str()));
    };
    edit(session, &alias, &change).await?;
    if let Some(environment) = version.function().environment_name()
        && version.has_drifted(cluster.find_as::<Environment>(&session.namespace, environment).await?.as_ref())
            == Some(true)
    {
        warning!(
            "Environment '{environment}' has changed since {to} was published, which runs {}",
            version.spec.env_runtime_image
        );
    }
    say!("function alias '{name}' rolled back: {from} -> {to}");
    waiting.run(session, &alias).await
}

/// What rollbacks have done to an alias, written as `cart-v4,cart-v3>cart-v2`.
#[derive(Default)]
struct Trail {
    /// The versions that they have left behind, to which no later one goes.
    left: Vec<String>,
    /// Where the last one went.
    reached: String,
}

impl Trail {
    const LIMIT: usize = 20;

    fn of(alias: &FunctionAlias) -> Self {
        let parts = alias.annotations().get(labels::ROLLED_BACK).and_then(|text| text.split_once('>'));
        let (left, reached) = parts.unwrap_or_default();
        Self { left: left.split_terminator(',').map(str::to_owned).collect(), reached: reached.into() }
    }

    fn write(&self, alias: &mut FunctionAlias) {
        let left = self.left[self.left.len().saturating_sub(Self::LIMIT)..].join(",");
        alias.annotations_mut().insert(labels::ROLLED_BACK.into(), format!("{left}>{}", self.reached));
    }
}

/// A version that an alias is moved to on purpose can be rolled back to again.
pub(super) fn forgive(alias: &mut FunctionAlias) {
    let mut trail = Trail::of(alias);
    if trail.left.extract_if(.., |left| *left == alias.spec.version).count() > 0 {
        trail.write(alias);
    }
}

struct Step {
    from: String,
    to: Option<String>,
    /// The versions that rollbacks have left behind, with `from`.
    left: Vec<String>,
}

/// A split, or a move that has not succeeded, is undone first. After that each step goes further back.
fn step(alias: &FunctionAlias, exists: impl Fn(&str) -> bool) -> Step {
    let Trail { mut left, reached } = Trail::of(alias);
    let Some(served) = alias.served() else { return Step { from: alias.spec.version.clone(), to: None, left } };
    // The last rollback may not have taken effect yet.
    let goes_on =
        !reached.is_empty() && reached == alias.spec.version && alias.spec.weight.is_none() && alias.canary().is_none();
    let pending = alias.status.iter().flat_map(|status| status.pending_versions.keys());
    let asked = Some(&alias.spec.version).filter(|version| !version.is_empty() && alias.canary().is_none());
    let mut newer = served.secondary.iter().map(|(name, _)| name).chain(pending).chain(asked);
    if let Some(from) = newer.find(|name| !goes_on && **name != served.primary).cloned() {
        left.push(from.clone());
        return Step { from, to: Some(served.primary.clone()), left };
    }
    let from = if goes_on { reached } else { served.primary.clone() };
    left.push(from.clone());
    let to = alias.former_versions().rfind(|name| !left.iter().any(|left| left == name) && exists(name));
    Step { from, to: to.map(str::to_owned), left }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn back(spec: Value, mut status: Value, former: &[&str], trail: &str) -> String {
        status["history"] = former.iter().map(|version| json!({"version": version})).collect();
        let alias = json!({"metadata": {"annotations": {labels::ROLLED_BACK: trail}}, "spec": spec, "status": status});
        let Step { from, to, .. } = step(&serde_json::from_value(alias).unwrap(), |name| name != "gone");
        format!("{from} -> {}", to.unwrap_or_default())
    }

    #[test]
    fn a_rollback_undoes_a_split_or_a_failed_move_and_then_goes_ever_further_back() {
        let at = |version: &str| (json!({"version": version}), json!({"resolvedVersion": version}));
        let split = json!({"resolvedVersion": "v2", "secondaryVersion": "v3", "weight": 50});
        assert_eq!(back(at("v2").0, split, &["v1"], ""), "v3 -> v2");
        assert_eq!(back(at("v3").0, at("v2").1, &["v1"], ""), "v3 -> v2");
        assert_eq!(back(at("v3").0, at("v3").1, &["v1", "v2", "gone"], ""), "v3 -> v2");
        assert_eq!(back(at("v2").0, at("v2").1, &["v1", "v2", "v3"], "v3>v2"), "v2 -> v1");
        assert_eq!(back(at("v2").0, at("v3").1, &["v1", "v2"], "v3>v2"), "v2 -> v1");
        assert_eq!(back(at("v1").0, at("v1").1, &["v1", "v2", "v3", "v2"], "v3,v2>v1"), "v1 -> ");
        assert_eq!(back(at("v4").0, at("v4").1, &["v1", "v2", "v3", "v2"], "v3>v2"), "v4 -> v2");
        assert_eq!(back(at("v2").0, at("v2").1, &["v1", "v2", "v3", "v2", "v4"], "v3,v4>v2"), "v2 -> v1");
    }
}
