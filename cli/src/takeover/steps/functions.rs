//! Makes Fissile as warm as Fission is, before any call moves.

use std::collections::BTreeSet;

use anyhow::Result;
use fissile_crds::{Environment, Function, Kind, Package, build_status, labels};
use fissile_wire::{headers, ports, signing::Signer};
use futures::{StreamExt, stream};
use http::{Request, StatusCode};
use http_body_util::Empty;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::{definitions, handover, install};
use crate::cluster::{Cluster, refusal};
use crate::table;
use crate::takeover::fission::{self, MADE_BY_EXECUTOR, Scope};
use crate::takeover::{Takeover, api, objects, port_forward};

/// Fission reacts to every write of their status, so the operator makes none while Fission gets the calls.
pub const KINDS: [Kind; 2] = [Kind::Environment, Kind::Function];
const AT_ONCE: usize = 8;

pub async fn load(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    let cluster = &takeover.cluster;
    let mut pods: Vec<Pod> = api::list(cluster, None, MADE_BY_EXECUTOR).await?;
    pods.retain(fission::is_ready);
    let functions: BTreeSet<_> = pods.iter().filter_map(|pod| pod.labels().get(labels::FUNCTION_UID)).collect();
    let warm = pods.iter().filter(|pod| pod.labels().get(labels::MANAGED).is_some_and(|managed| managed == "true"));
    let environments = warm.filter_map(environment_of).collect();

    takeover.wait_for_objects("Packages", async || packages_without_code(cluster, scope).await).await?;
    takeover.wait_for_objects("pools", async || unready_pools(cluster, scope, &environments).await).await?;

    let signer = port_forward::signer(cluster, &takeover.namespace).await?;
    let mut loaded = BTreeSet::new();
    let unloaded = async || {
        let (router, mut left) = (install::wait_for_router(takeover).await?, Vec::new());
        let mut wanted: Vec<Function> = objects::served(cluster, scope).await?;
        wanted.retain(|function| function.uid().is_some_and(|uid| functions.contains(&uid) && !loaded.contains(&uid)));
        let load = async |function| (function, load_one(cluster, &router, signer.as_ref(), function).await);
        for (function, outcome) in stream::iter(&wanted).map(load).buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
            match outcome {
                Ok(()) => loaded.extend(function.uid()),
                Err(error) => left.push(format!("{}: {error:#}", api::title(function))),
            }
        }
        Ok(left)
    };
    takeover.wait_for_objects("functions to load", unloaded).await?;
    note!("  {} functions are loaded", loaded.len());
    Ok(())
}

pub async fn hand_back(takeover: &Takeover<'_>) -> Result<()> {
    handover::take_back(takeover, &KINDS).await?;
    for kind in KINDS {
        definitions::clear_status(takeover, kind).await?;
    }
    Ok(())
}

/// Those that Fission can load, and Fissile cannot yet.
async fn packages_without_code(cluster: &Cluster, scope: &Scope) -> Result<Vec<String>> {
    let lack = |package: &Package| {
        let is_loadable = build_status::SETTLED.contains(&&*package.status.as_ref()?.buildstatus);
        let lack = package.code().err().filter(|_| is_loadable && package.origin().is_some())?;
        Some(format!("in namespace {}, {}", package.namespace()?, lack.message))
    };
    Ok(objects::served(cluster, scope).await?.iter().filter_map(lack).collect())
}

fn environment_of(pod: &Pod) -> Option<&String> {
    pod.labels().get(labels::ENVIRONMENT_UID)
}

/// Those of these Environments that have no ready pod of ours. Their status is not written yet.
async fn unready_pools(cluster: &Cluster, scope: &Scope, uids: &BTreeSet<&String>) -> Result<Vec<String>> {
    let ours: Vec<Pod> = api::list(cluster, None, labels::MANAGED_BY_FISSILE).await?;
    let lack = |environment: &Environment| {
        let uid = environment.uid().filter(|uid| uids.contains(uid) && !environment.is_infinite())?;
        let pods: Vec<_> = ours.iter().filter(|pod| environment_of(pod) == Some(&uid)).collect();
        let state = pods.first().map_or("it has no pod yet; see the operator's log".into(), |pod| {
            format!("{}: {}", api::title(*pod), table::pod_state(pod))
        });
        (!pods.into_iter().any(fission::is_ready)).then(|| format!("{}: {state}", api::title(environment)))
    };
    Ok(objects::served(cluster, scope).await?.iter().filter_map(lack).collect())
}

/// Straight at one of our routers: the Services still lead to Fission's, which would take this for a call.
async fn load_one(cluster: &Cluster, router: &Pod, signer: Option<&Signer>, function: &Function) -> Result<()> {
    let name = format!("{}/{}", function.namespace().unwrap_or_default(), function.name_any());
    let request = Request::get(format!("/fission-function/{name}"))
        .header(headers::LOAD_ONLY, "1")
        .header(headers::FUNCTION, &name)
        .body(Empty::new())?;
    let response = port_forward::send(cluster, (router, ports::ROUTER_INTERNAL), signer, request).await?;
    if response.status() == StatusCode::NO_CONTENT { Ok(()) } else { Err(refusal(response).await.into()) }
}
