//! Points the routers' Services at Fissile, and back. Only the selector changes, so the addresses stay, and open
//! connections go on to the router that they began with.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result};
use fissile_crds::labels;
use fissile_wire::ports;
use k8s_openapi::api::core::v1::{Pod, Service, ServicePort, ServiceSpec};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::{ResourceExt, core::Selector};
use serde_json::json;

use super::install;
use crate::takeover::fission::ROUTER_INTERNAL;
use crate::takeover::{Takeover, api};

/// Fission's selector, as JSON. It is `null` on a Service that Fission did not have.
pub const FORMER_SELECTOR: &str = "fission.io/takeover-selector";
/// The time in which the nodes' proxies follow a change of endpoints. Nothing reports when they have.
const PROPAGATION: Duration = Duration::from_secs(5);

type Labels = BTreeMap<String, String>;

fn selector_of(service: &Service) -> Labels {
    service.spec.as_ref().and_then(|spec| spec.selector.clone()).unwrap_or_default()
}

pub async fn move_to_fissile(takeover: &Takeover<'_>, name: &str) -> Result<()> {
    let (cluster, ours) = (&takeover.cluster, install::selector("router"));
    install::wait_for_router(takeover).await?;
    match api::find::<Service>(cluster, Some(&takeover.namespace), name).await? {
        None if name == ROUTER_INTERNAL => drop(api::create(cluster, &internal_service(&takeover.namespace)).await?),
        service => {
            let service = service.with_context(|| format!("the Service {name} is gone"))?;
            let theirs = selector_of(&service);
            if theirs != ours {
                select(takeover, &service, &ours, Some(json!(theirs).to_string())).await?;
            }
        }
    }
    wait_for_endpoints(takeover, name).await
}

pub async fn move_to_fission(takeover: &Takeover<'_>, name: &str) -> Result<()> {
    let cluster = &takeover.cluster;
    let Some(service) = api::find::<Service>(cluster, Some(&takeover.namespace), name).await? else { return Ok(()) };
    if let Some(former) = service.annotations().get(FORMER_SELECTOR) {
        let damaged = || format!("the annotation {FORMER_SELECTOR} of {} is damaged", api::title(&service));
        match serde_json::from_str::<Option<Labels>>(former).with_context(damaged)? {
            Some(theirs) => select(takeover, &service, &theirs, None).await?,
            None => return api::delete(cluster, &service).await,
        }
    }
    wait_for_endpoints(takeover, name).await
}

async fn select(takeover: &Takeover<'_>, service: &Service, pods: &Labels, former: Option<String>) -> Result<()> {
    let change = |service: &mut Service| {
        service.annotations_mut().remove(FORMER_SELECTOR);
        service.annotations_mut().extend(former.map(|former| (FORMER_SELECTOR.into(), former)));
        service.spec.get_or_insert_default().selector = Some(pods.clone());
    };
    api::patch(&takeover.cluster, service, change).await
}

/// Fission has had it only since 1.23.
fn internal_service(namespace: &str) -> Service {
    let port = ServicePort {
        name: Some("internal".into()),
        port: ports::ROUTER_INTERNAL.into(),
        target_port: Some(IntOrString::String("internal".into())),
        ..ServicePort::default()
    };
    let mut metadata = api::named(namespace, ROUTER_INTERNAL);
    metadata.annotations = Some(labels::map([(FORMER_SELECTOR, "null")]));
    let spec =
        ServiceSpec { selector: Some(install::selector("router")), ports: Some(vec![port]), ..Default::default() };
    Service { metadata, spec: Some(spec), status: None }
}

/// Waits until a Service leads only to the pods that it selects.
async fn wait_for_endpoints(takeover: &Takeover<'_>, name: &str) -> Result<()> {
    let (cluster, namespace) = (&takeover.cluster, Some(takeover.namespace.as_str()));
    let selector = Selector::from_iter(selector_of(&api::get(cluster, namespace, name).await?)).to_string();
    let strays = async || {
        let pods: Vec<Pod> = api::list(cluster, namespace, &selector).await?;
        let selected: BTreeSet<_> = pods.iter().map(Pod::name_any).collect();
        let slices: Vec<EndpointSlice> =
            api::list(cluster, namespace, &format!("kubernetes.io/service-name={name}")).await?;
        let endpoints = slices.into_iter().flat_map(|slice| slice.endpoints);
        let mut targets: Vec<_> = endpoints.filter_map(|endpoint| endpoint.target_ref?.name).collect();
        if targets.is_empty() && !selected.is_empty() {
            return Ok(vec!["it has none".to_owned()]);
        }
        targets.retain(|pod| !selected.contains(pod));
        Ok(targets)
    };
    takeover.wait_for(&format!("the endpoints of the Service {name}"), strays).await?;
    tokio::time::sleep(PROPAGATION).await;
    Ok(())
}
