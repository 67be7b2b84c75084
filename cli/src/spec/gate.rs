//! `--wait`: an apply has succeeded only once its code is built, has loaded, and is what callers get.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use fissile_crds::conditions::READY;
use fissile_crds::{Environment, Function, FunctionAlias, FunctionVersion, Package};
use futures::{StreamExt, stream};
use kube::ResourceExt;
use serde_json::Value;
use tokio::time::Instant;

use super::resolve::{Key, key};
use crate::cluster::{Cluster, poll};
use crate::json::Fields;
use crate::kind::Kind;
use crate::object::{self, Conditions};
use crate::output;
use crate::references::called_by;
use crate::resource::Resource;
use crate::rollout::alias;
use crate::rollout::build::{build_result, missing_builder};
use crate::rollout::load::{self, Expected};
use crate::versions::wait_until_published;

/// Each takes a warm pod, which the functions that are being called need too.
const LOADS_AT_ONCE: usize = 4;

type Wanted = [(Resource, Value)];

/// `written` are the objects that this run has changed.
pub async fn wait(cluster: &Cluster, wanted: &Wanted, written: &HashSet<Key>, patience: Duration) -> Result<()> {
    let deadline = Instant::now() + patience;
    let left = || deadline.saturating_duration_since(Instant::now());
    wait_for_builds(cluster, wanted, patience).await?;

    let mut unproven = Vec::new();
    for namespace in BTreeSet::from_iter(of_kind(wanted, Kind::Function).map(Fields::namespace)) {
        unproven.extend(unproven_functions(cluster, wanted, namespace).await?);
    }
    let progress = (!unproven.is_empty()).then(|| output::spinner(format!("Loading {} functions", unproven.len())));
    let loads = stream::iter(unproven).map(async |(function, expected)| {
        load::prove(cluster, &function, expected, left()).await.map(|()| function.name_any())
    });
    let mut results: Vec<_> = loads.buffer_unordered(LOADS_AT_ONCE).collect().await;
    drop(progress);
    let mut loaded: Vec<_> = results.extract_if(.., |result| result.is_ok()).flatten().collect();
    loaded.sort();
    if !loaded.is_empty() {
        say!("{} function{} loaded: {}", loaded.len(), if loaded.len() == 1 { "" } else { "s" }, loaded.join(", "));
    }

    let mut failures: Vec<_> = results.into_iter().filter_map(Result::err).collect();
    for (kind, object) in wanted {
        failures.extend(check_versions(cluster, (*kind, object), written, left()).await.err());
    }
    ensure!(failures.is_empty(), Vec::from_iter(failures.iter().map(|error| format!("{error:#}"))).join("\n"));
    Ok(())
}

/// Waits for an alias to move, and loads the versions that a new or changed alias or trigger leads to.
async fn check_versions(
    cluster: &Cluster,
    (kind, object): (Resource, &Value),
    written: &HashSet<Key>,
    patience: Duration,
) -> Result<()> {
    let namespace = object.namespace();
    let versions = if kind == Kind::FunctionAlias {
        let function = object::read::<FunctionAlias>(object)?.spec.function_name;
        wait_until_published(cluster, &cluster.get_as(namespace, &function).await?).await?;
        alias::wait_until_moved(cluster, namespace, object.name(), patience).await?
    } else {
        let called = kind.own().map(|kind| called_by(kind, object)).transpose()?.unwrap_or_default();
        Vec::from_iter(Some(called.version).filter(|version| !version.is_empty()))
    };
    for name in versions {
        let version: FunctionVersion = cluster.get_as(namespace, &name).await?;
        if written.contains(&key(kind, object)) || version.condition(READY).is_none_or(|ready| ready.status != "True") {
            load::prove_version(cluster, namespace, &name).await?;
        }
    }
    Ok(())
}

fn of_kind(wanted: &Wanted, kind: impl Into<Resource>) -> impl Iterator<Item = &Value> {
    let kind = kind.into();
    wanted.iter().filter(move |(its_kind, _)| *its_kind == kind).map(|(_, object)| object)
}

/// Those whose newest revision has not loaded, whether this apply changed them or one that failed did.
async fn unproven_functions(cluster: &Cluster, wanted: &Wanted, namespace: &str) -> Result<Vec<(Function, Expected)>> {
    let names = |kind| of_kind(wanted, kind).filter(|it| it.namespace() == namespace).map(Fields::name).collect();
    let (functions, config_maps): (BTreeSet<_>, BTreeSet<_>) =
        (names(Kind::Function.into()), names(Resource::ConfigMap));
    let mut versions = BTreeMap::new();
    for name in config_maps {
        let config_map = cluster.get(Resource::ConfigMap, namespace, name).await?;
        versions.insert(name.to_owned(), crate::object::metadata(&config_map).resource_version.unwrap_or_default());
    }
    let packages = by_name::<Package>(cluster, namespace).await?;
    let environments = by_name::<Environment>(cluster, namespace).await?;

    let mut unproven = Vec::new();
    for (name, function) in by_name::<Function>(cluster, namespace).await? {
        let package = function.package_name().and_then(|name| packages.get(&*name));
        let environment = function.environment_name().and_then(|name| environments.get(name));
        let expected = Expected::new(&function, package, environment, versions.clone());
        if functions.contains(name.as_str()) && !expected.is_met_by(&function) {
            unproven.push((function, expected));
        }
    }
    Ok(unproven)
}

async fn by_name<K: fissile_crds::Object>(cluster: &Cluster, namespace: &str) -> Result<BTreeMap<String, K>> {
    let objects = cluster.list_as::<K>(namespace).await?;
    Ok(objects.into_iter().map(|object| (object.name_any(), object)).collect())
}

async fn wait_for_builds(cluster: &Cluster, wanted: &Wanted, patience: Duration) -> Result<()> {
    let mut waiting: BTreeSet<_> = of_kind(wanted, Kind::Package).map(|package| key(Kind::Package, package)).collect();
    let progress = output::spinner(format!("Waiting for {} packages", waiting.len()));
    let mut failures = Vec::new();
    poll(patience, async || {
        for namespace in waiting.iter().map(|key| key.1.clone()).collect::<BTreeSet<_>>() {
            for package in cluster.list(Kind::Package, Some(&namespace)).await? {
                let key = key(Kind::Package, &package);
                if !waiting.contains(&key) {
                    continue;
                }
                let package = object::read(&package)?;
                if let Some(result) =
                    missing_builder(cluster, &package).await?.map(Err).or_else(|| build_result(&package))
                {
                    waiting.remove(&key);
                    failures.extend(result.err().map(|error| error.to_string()));
                }
            }
        }
        progress.set_message(format!("Waiting for {} packages", waiting.len()));
        Ok(waiting.is_empty().then_some(()))
    })
    .await?;
    failures.extend(waiting.iter().map(|(_, _, name)| format!("Package '{name}' is not ready after {patience:?}")));
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(())
}
