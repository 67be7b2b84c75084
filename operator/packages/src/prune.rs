//! Removes downloads and builds that no Package, version or history has referred to for a while. Uploads are left to `eviction`.
//!
//! One sweep marks an archive in the store, and a later one removes it, so a restart forgets nothing.

use std::{collections::HashSet, time::Duration};

use fissile_context::Context;
use fissile_controller::explain;
use fissile_crds::{Function, FunctionVersion, Package};
use fissile_wire::store::{self, Client, Key, Listed};
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, ListParams};
use serde_json::Value;

use crate::{Settings, build_cache, metrics::Metrics};

const SWEEPS_PER_PERIOD: u32 = 24;
const PAGE_SIZE: u32 = 50;

pub async fn run(context: &Context, settings: &Settings, store: &Client, metrics: &Metrics) {
    let period = Duration::from_secs((settings.prune_after_seconds / SWEEPS_PER_PERIOD).max(1).into());
    // The first comes soon, so that an operator that is restarted often still prunes.
    tokio::time::sleep(period.min(Duration::from_secs(300))).await;
    loop {
        if context.leads()
            && let Err(error) = sweep(context, settings, store, metrics).await
        {
            tracing::warn!(%error, "cannot prune archives");
        }
        tokio::time::sleep(period).await;
    }
}

async fn sweep(context: &Context, settings: &Settings, store: &Client, metrics: &Metrics) -> Result<(), store::Error> {
    let mut archives = store.list(None).await?;
    archives.retain(|archive| archive.is_derived && context.caches.served.contains(archive.key.namespace()));
    archives.sort_by(|one, other| one.key.cmp(&other.key));
    for archives in archives.chunk_by(|one, other| one.key.namespace() == other.key.namespace()) {
        let namespace = archives[0].key.namespace();
        match references(context, namespace).await {
            Ok(mut used) => {
                used.extend(build_cache::in_use(context, namespace));
                prune(archives, &used, settings, store, metrics).await?;
            }
            Err(error) => tracing::warn!(
                namespace,
                error = explain(&error),
                "pruning nothing: cannot list what refers to archives"
            ),
        }
    }
    Ok(())
}

async fn prune(
    archives: &[Listed],
    used: &HashSet<Key>,
    settings: &Settings,
    store: &Client,
    metrics: &Metrics,
) -> Result<(), store::Error> {
    let expired = Timestamp::now().as_second() - i64::from(settings.prune_after_seconds);
    for archive in archives {
        let key = &archive.key;
        let done = match plan(archive, used.contains(key), expired) {
            Step::Keep => Ok(()),
            Step::Mark(unused) => store.mark_unused(key, unused).await,
            Step::Remove => store.delete_if_unused(key).await.map(|removed| {
                tracing::info!(archive = %key, removed, "pruning an unused archive");
                metrics.pruned.inc_by(removed.into());
            }),
        };
        match done {
            Err(error @ store::Error::Unavailable { .. }) => return Err(error),
            // A full volume may refuse a mark, and must still be rid of what has expired.
            Err(error) => tracing::warn!(archive = %key, %error, "cannot prune an archive"),
            Ok(()) => {}
        }
    }
    Ok(())
}

#[derive(Debug, PartialEq)]
enum Step {
    Keep,
    Mark(bool),
    Remove,
}

fn plan(archive: &Listed, is_used: bool, expired: i64) -> Step {
    match archive.unused_since {
        None if is_used => Step::Keep,
        None => Step::Mark(true),
        Some(_) if is_used => Step::Mark(false),
        Some(since) if since.max(archive.stored_at) < expired => Step::Remove,
        Some(_) => Step::Keep,
    }
}

/// From the API server and not from the cache, which may lag and leaves out what it cannot parse.
pub async fn references(context: &Context, namespace: &str) -> kube::Result<HashSet<Key>> {
    let mut used = HashSet::new();
    // In the order in which a digest is handed on, so that one which moves meanwhile is seen at either end.
    let kinds = [
        ApiResource::erase::<Package>(&()),
        ApiResource::erase::<Function>(&()),
        ApiResource::erase::<FunctionVersion>(&()),
    ];
    for kind in &kinds {
        let api = context.cluster.dynamic_api(kind, namespace);
        let mut params = ListParams::default().limit(PAGE_SIZE);
        loop {
            let page = api.list(&params).await?;
            page.items.iter().for_each(|object| collect(namespace, &object.data, &mut used));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                break;
            }
        }
    }
    Ok(used)
}

/// Every digest in the object but a build cache's counts, so a field that a later release adds protects its archive too.
fn collect(namespace: &str, value: &Value, used: &mut HashSet<Key>) {
    match value {
        Value::String(text) => {
            let digest = store::parse_url(text);
            used.extend(Key::new(namespace, digest.as_ref().map_or(text, |digest| digest.as_str())).ok());
        }
        Value::Array(items) => items.iter().for_each(|item| collect(namespace, item, used)),
        Value::Object(fields) => {
            let needed = fields.iter().filter(|(name, _)| *name != build_cache::FIELD);
            needed.for_each(|(_, field)| collect(namespace, field, used));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use fissile_wire::store::Sha256;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_archive_goes_only_after_a_whole_period_unused() {
        let key = Key::new("n", Sha256::of(b"").as_str()).unwrap();
        let step = |stored_at, unused_since, is_used| {
            plan(&Listed { key: key.clone(), size: 0, stored_at, unused_since, is_derived: true }, is_used, 100)
        };
        assert_eq!(step(0, None, true), Step::Keep);
        assert_eq!(step(0, None, false), Step::Mark(true));
        assert_eq!(step(0, Some(100), false), Step::Keep);
        assert_eq!(step(0, Some(99), false), Step::Remove);
        assert_eq!(step(0, Some(99), true), Step::Mark(false));
        assert_eq!(step(150, Some(99), false), Step::Keep);
    }

    #[test]
    fn uploads_and_past_builds_count_even_in_a_package_that_does_not_parse() {
        let [uploaded, built] = [b"a", b"b"].map(|bytes| Sha256::of(bytes));
        let package = json!({
            "spec": { "source": { "url": store::url(&uploaded) }, "buildcmd": 7 },
            "status": { "recent": [{ "artifact": { "sha256": built } }], "buildCache": { "artifact": { "sha256": Sha256::of(b"c") } } },
        });
        let mut used = HashSet::new();
        collect("n", &package, &mut used);
        assert_eq!(used, [uploaded, built].map(|digest| Key::new("n", digest.as_str()).unwrap()).into());
    }
}
