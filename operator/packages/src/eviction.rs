//! Makes room on a volume that is nearly full, by removing archives that nothing refers to.
//!
//! An upload may be the only copy of its code, so this is the one way in which the platform removes one.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use fissile_context::Context;
use fissile_wire::store::{Client, Key, Listed, Space};
use k8s_openapi::{api::core::v1::ObjectReference, jiff::Timestamp};

use crate::{metrics::Metrics, prune::references};

const INTERVAL: Duration = Duration::from_secs(20);
/// A volume is nearly full when less than this part of it is free. Twice as much is then made free.
const SPARE_DIVISOR: u64 = 10;
/// An upload comes a moment before the Package that names it.
const YOUNGEST_SECONDS: i64 = 60;

pub async fn run(context: &Context, store: &Client, metrics: &Metrics) {
    loop {
        tokio::time::sleep(INTERVAL).await;
        if context.leads()
            && let Ok(Some(space)) = store.space().await
            && shortfall(space) > 0
            && let Err(error) = make_room(context, store, metrics, space).await
        {
            tracing::warn!(%error, "cannot make room in the store");
        }
    }
}

async fn make_room(context: &Context, store: &Client, metrics: &Metrics, space: Space) -> anyhow::Result<()> {
    let mut archives = store.list(None).await?;
    archives.retain(|archive| context.caches.served.contains(archive.key.namespace()));
    let mut used = HashSet::new();
    for namespace in archives.iter().map(|archive| archive.key.namespace()).collect::<BTreeSet<_>>() {
        used.extend(references(context, namespace).await?);
    }
    let chosen = choose(archives, &used, shortfall(space), Timestamp::now().as_second());
    if chosen.is_empty() {
        let note = "the store's volume is nearly full, and all that it holds is in use; enlarge its PVC, or delete Packages, Functions or versions";
        warn(context, "VolumeNearlyFull", note, None);
    }
    for Listed { key, size, .. } in chosen {
        // A full volume may refuse the mark, which only guards against an upload of the same archive at this moment.
        let is_marked = store.mark_unused(&key, true).await.is_ok();
        if references(context, key.namespace()).await?.contains(&key) {
            store.mark_unused(&key, false).await?;
            continue;
        }
        let is_removed = if is_marked { store.delete_if_unused(&key).await? } else { store.delete(&key).await.is_ok() };
        if is_removed {
            metrics.pruned.inc();
            let note =
                format!("removed the unused archive {key} of {size} bytes, since the store's volume is nearly full");
            warn(context, "ArchiveEvicted", &note, Some(&key));
        }
    }
    Ok(())
}

fn warn(context: &Context, reason: &str, note: &str, archive: Option<&Key>) {
    tracing::warn!(reason, note);
    let store = ObjectReference {
        api_version: Some("apps/v1".into()),
        kind: Some("Deployment".into()),
        namespace: Some(context.settings.namespace.clone()),
        name: Some("store".into()),
        // Keeps the Events of different archives from being counted as one.
        resource_version: archive.map(|key| key.sha256().to_string()),
        ..ObjectReference::default()
    };
    context.cluster.events.record(store, true, reason, note);
}

/// The bytes to free.
fn shortfall(Space { free, total, wanted }: Space) -> u64 {
    let spare = total / SPARE_DIVISOR;
    // Nothing is given up for an upload that could never fit.
    let wanted = if wanted < total { wanted } else { 0 };
    if free < spare.max(wanted) { (2 * spare).max(wanted.saturating_add(spare)) - free } else { 0 }
}

/// What can be made again goes first, and then the oldest.
fn choose(mut archives: Vec<Listed>, used: &HashSet<Key>, mut missing: u64, now: i64) -> Vec<Listed> {
    archives.retain(|archive| !used.contains(&archive.key) && now - archive.stored_at >= YOUNGEST_SECONDS);
    archives.sort_by_key(|archive| (!archive.is_derived, archive.stored_at));
    archives.retain(|archive| {
        let is_needed = missing > 0;
        missing = missing.saturating_sub(archive.size);
        is_needed
    });
    archives
}

#[cfg(test)]
mod tests {
    use fissile_wire::store::Sha256;

    use super::*;

    #[test]
    fn room_is_made_only_when_little_is_left_or_an_upload_did_not_fit() {
        let missing = |free, wanted| shortfall(Space { free, total: 1000, wanted });
        assert_eq!([missing(100, 0), missing(99, 0), missing(300, 400), missing(300, 5000)], [0, 101, 200, 0]);
    }

    #[test]
    fn derived_archives_go_first_then_the_oldest_uploads_and_never_one_in_use() {
        let archive = |stored_at: i64, is_derived| {
            let key = Key::new("n", Sha256::of(&stored_at.to_be_bytes()).as_str()).unwrap();
            Listed { key, size: 10, stored_at, unused_since: None, is_derived }
        };
        let all = vec![archive(3, false), archive(1, false), archive(2, false), archive(4, true), archive(990, true)];
        let used = [archive(1, false).key].into();
        let chosen =
            |missing| choose(all.clone(), &used, missing, 1000).iter().map(|it| it.stored_at).collect::<Vec<_>>();
        assert_eq!((chosen(11), chosen(500)), (vec![4, 2], vec![4, 2, 3]));
    }
}
