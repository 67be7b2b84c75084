//! Carries a plan out. Each write stands alone, so an apply that was cut short is finished by the next.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context, Result};
use fissile_crds::Package;
use fissile_wire::store;
use futures::{StreamExt, stream};
use http::StatusCode;
use serde_json::Value;

use super::plan::{self, Change, Live, Scope, Verb};
use super::resolve::key;
use crate::cluster::{Cluster, refused_with};
use crate::code::Bundle;
use crate::json::Fields;
use crate::kind::Kind;
use crate::resource::Resource;
use crate::{gateway, object};

const WRITERS: usize = 8;

/// A user may lack the right to list a kind in a namespace where the files have none of it.
pub async fn observe(cluster: &Cluster, scope: &Scope, wanted: &[(Resource, Value)]) -> Result<Live> {
    let needed: HashSet<_> = wanted.iter().map(|(kind, object)| (*kind, object.namespace())).collect();
    let places =
        scope.namespaces.iter().flat_map(|namespace| Resource::in_specs().map(|kind| (kind, namespace.as_str())));
    let list = async |(kind, namespace)| ((kind, namespace), cluster.list(kind, Some(namespace)).await);
    let mut lists = stream::iter(places).map(list).buffered(WRITERS);
    let (mut live, mut refusals, mut has_seen_any) = (Live::new(), Vec::new(), false);
    while let Some((place, listed)) = lists.next().await {
        match listed {
            Err(error) if refused_with(&error, StatusCode::FORBIDDEN) && !needed.contains(&place) => {
                refusals.push(error)
            }
            listed => {
                live.extend(listed?.into_iter().map(|object| (key(place.0, &object), object)));
                has_seen_any = true;
            }
        }
    }
    refusals.into_iter().next().filter(|_| !has_seen_any).map_or(Ok(live), Err)
}

/// `stored` holds namespaces and the names of archives. One that a Package there uses already is not sent again.
pub async fn upload(
    cluster: &Cluster,
    stored: &BTreeSet<(String, String)>,
    bundles: &BTreeMap<String, Bundle>,
    live: &Live,
) -> Result<()> {
    let mut present = HashSet::new();
    for ((_, namespace, _), package) in live.iter().filter(|((kind, ..), _)| *kind == Kind::Package) {
        let spec = object::read::<Package>(package).unwrap_or_default().spec;
        let digests = [spec.source, spec.deployment].map(|archive| store::parse_url(&archive.url));
        present.extend(digests.into_iter().flatten().map(|digest| (namespace, digest)));
    }
    for (namespace, name) in stored {
        let bundle = &bundles[name];
        if present.insert((namespace, bundle.sha256.clone())) {
            gateway::upload(cluster, namespace, bundle, &format!("archive {name}")).await?;
        }
    }
    Ok(())
}

/// Writes the changes of one kind side by side, and tells `report` of those that were made.
pub async fn execute(cluster: &Cluster, changes: &[Change<'_>], report: fn(&[&Change<'_>])) -> Result<()> {
    for batch in batches(changes) {
        let (mut done, mut failure) = (Vec::new(), Ok(()));
        for group in batch.chunks(WRITERS) {
            let results = futures::future::join_all(group.iter().map(|change| write(cluster, change))).await;
            for (change, result) in group.iter().zip(results) {
                done.extend(result.is_ok().then_some(change));
                failure = failure.and(result);
            }
            if failure.is_err() {
                break;
            }
        }
        report(&done);
        failure?;
    }
    Ok(())
}

pub fn batches<'a, 'b>(changes: &'a [Change<'b>]) -> impl Iterator<Item = &'a [Change<'b>]> {
    changes.chunk_by(|one, other| (one.kind, one.verb) == (other.kind, other.verb))
}

async fn write(cluster: &Cluster, &Change { verb, kind, object, live }: &Change<'_>) -> Result<()> {
    let overlay = |live: &mut Value| {
        plan::overlay(object, live);
        Ok(())
    };
    let written = match (verb, live) {
        (Verb::Delete, _) => cluster.delete(kind, object).await,
        (_, Some(live)) => cluster.modify(kind, live.clone(), &overlay).await.map(drop),
        (_, None) => cluster.create(kind, object).await.map(drop),
    };
    written.with_context(|| format!("{kind} '{}' in namespace {}", object.name(), object.namespace()))
}

/// Such as `2 functions created: a, b`.
pub fn print_summary(changes: &[&Change<'_>], tense: &str) {
    let Some(first) = changes.first() else { return };
    let noun = match first.kind {
        Resource::Own(Kind::Environment | Kind::Package | Kind::Function) => first.kind.name().to_lowercase(),
        trigger => trigger.name().to_owned(),
    };
    let verb = match first.verb {
        Verb::Create => "created",
        Verb::Update => "updated",
        Verb::Delete => "deleted",
    };
    let names: Vec<_> = changes.iter().map(|change| change.object.name()).collect();
    let plural = match (names.len(), noun.ends_with('s')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    say!("{} {noun}{} {tense}{verb}: {}", names.len(), plural, names.join(", "));
}
