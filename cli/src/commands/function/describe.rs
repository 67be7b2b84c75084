//! `fn describe`: all that decides whether a function answers. A part that cannot be read does not hide the others.

use anyhow::Result;
use fissile_crds::{
    Environment, Function, FunctionVersion, HttpTrigger, KubernetesWatchTrigger, MessageQueueTrigger, Package,
    TimeTrigger, build_status, labels,
};
use k8s_openapi::api::core::v1::Event;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use serde_json::Value;

use super::triggers_of;
use crate::cluster::{Cluster, core_path, logs};
use crate::json::Fields;
use crate::kind::Kind;
use crate::object::{self, Common, Conditions};
use crate::session::Session;
use crate::table::{self, Format};

const BUILD_LOG_LINES: usize = 20;
const EVENTS: usize = 15;

pub async fn run(session: &Session, function: &Function) -> Result<()> {
    let (cluster, namespace) = (session.cluster().await?, session.namespace.as_str());
    field("Name", &function.name_any());
    field("Namespace", namespace);
    field("Executor", &function.strategy().executor_type);
    field("Entry point", &function.spec.package.function_name);
    field("Revision", function.status.as_ref().map_or("", |status| &status.revision));
    field("Ready", &function.readiness());
    print_releases(function);

    // The UIDs of the objects whose Events matter.
    let mut related = vec![function.uid()];
    let mut pods = logs::pods_of(cluster, function, None).await;
    if let Some(name) = function.environment_name() {
        say!("\nEnvironment: {name}");
        if let Some(environment) = readable(cluster.get_as::<Environment>(namespace, name).await) {
            print_environment(&environment);
            related.push(environment.uid());
            // A pool that cannot start is why a function has no pods of its own.
            if pods.as_ref().is_ok_and(Vec::is_empty) {
                pods = logs::pods_of_environment(cluster, &environment).await;
                pods.iter_mut().for_each(|pods| pods.retain(|pod| logs::has_label(pod, labels::MANAGED, "true")));
            }
        }
    }
    if let Some(name) = function.package_name() {
        say!("\nPackage: {name}");
        if let Some(package) = readable(cluster.get_as::<Package>(namespace, &name).await) {
            related.push(package.uid());
            print_package(package);
        }
    }

    say!("\nPods:");
    if let Some(pods) = readable(pods).filter(|pods| has_any(pods)) {
        related.extend(pods.iter().map(|pod| crate::object::metadata(pod).uid));
        table::print_pods(pods, Format::Table)?;
    }

    say!("\nTriggers:");
    let mut rows = Vec::new();
    for (kind, triggers) in triggers_of(session, &function.name_any()).await {
        for trigger in readable(triggers).unwrap_or_default() {
            let common = Common::of(&trigger);
            rows.push(vec![
                kind.to_string(),
                trigger.name().to_owned(),
                trigger_source(kind, &trigger)?,
                common.readiness(),
            ]);
            related.push(common.metadata.uid);
        }
    }
    if has_any(&rows) {
        table::print_rows(&["KIND", "NAME", "ON", "READY"], rows);
    }

    say!("\nEvents:");
    let events = cluster.read_all(&core_path(namespace, "events"), None).await;
    if let Some(events) = readable(events.and_then(|events| object::read_all(&events))) {
        print_events(events, &related);
    }
    Ok(())
}

pub async fn version(cluster: &Cluster, version: &FunctionVersion) -> Result<()> {
    let (name, function) = (version.name_any(), version.function());
    field("Name", &name);
    field("Namespace", &version.namespace().unwrap_or_default());
    field("Description", version.annotations().get(labels::DESCRIPTION).map_or("", String::as_str));
    field("Published", &version.spec.published_at.as_ref().map(|time| time.0.to_string()).unwrap_or_default());
    field("Digest", &version.spec.package_digest);
    field("Image", &version.spec.env_runtime_image);
    field("Ready", &version.readiness());
    say!("\nSnapshot:\n{}\nPods:", table::yaml(&[serde_json::to_value(&function.spec)?])?);
    match readable(logs::pods_of(cluster, &function, Some(&name)).await).filter(|pods| has_any(pods)) {
        Some(pods) => table::print_pods(pods, Format::Table),
        None => Ok(()),
    }
}

fn print_releases(function: &Function) {
    say!("\nReleases that have loaded:");
    let row = |release: &fissile_crds::history::Release| {
        let loaded_at = release.loaded_at.as_ref().map(|time| time.0.to_string()).unwrap_or_default();
        vec![release.number.to_string(), release.content_hash.chars().take(12).collect(), loaded_at]
    };
    if has_any(function.history()) {
        table::print_rows(&["RELEASE", "CODE", "LOADED"], function.history().iter().map(row).collect());
    }
}

/// What sets a trigger off.
pub fn trigger_source(kind: Kind, trigger: &Value) -> Result<String> {
    Ok(match kind {
        Kind::HttpTrigger => {
            let route: HttpTrigger = object::read(trigger)?;
            format!("{} {}", table::methods(&route), route.path())
        }
        Kind::TimeTrigger => object::read::<TimeTrigger>(trigger)?.spec.cron,
        Kind::KubernetesWatchTrigger => object::read::<KubernetesWatchTrigger>(trigger)?.spec.r#type,
        Kind::MessageQueueTrigger => object::read::<MessageQueueTrigger>(trigger)?.spec.topic,
        Kind::Environment
        | Kind::Package
        | Kind::Function
        | Kind::FunctionVersion
        | Kind::FunctionAlias
        | Kind::CanaryConfig => String::new(),
    })
}

fn field(name: &str, value: &str) {
    if !value.is_empty() {
        say!("{:14}{}", format!("{name}:"), value.replace('\n', "\n              "));
    }
}

fn readable<T>(part: Result<T>) -> Option<T> {
    part.inspect_err(|error| say!("  {error:#}")).ok()
}

fn has_any<T>(items: &[T]) -> bool {
    if items.is_empty() {
        say!("  none");
    }
    !items.is_empty()
}

fn print_environment(environment: &Environment) {
    field("  Ready", &environment.readiness());
    field("  Image", &environment.spec.runtime.image);
    if let Some(status) = &environment.status {
        field("  Warm pods", &status.warm_pods.to_string());
    }
}

fn print_package(package: Package) {
    field("  Ready", &package.readiness());
    let status = package.status.unwrap_or_default();
    field("  Build", &status.buildstatus);
    if status.buildstatus == build_status::FAILED {
        let lines: Vec<_> = status.buildlog.lines().collect();
        field("  Log", &lines[lines.len().saturating_sub(BUILD_LOG_LINES)..].join("\n"));
    }
}

fn print_events(mut events: Vec<Event>, related: &[Option<String>]) {
    events.retain(|Event { involved_object: object, type_, .. }| {
        let is_routine = object.kind.as_deref() == Some("Pod") && type_.as_deref() == Some("Normal");
        !is_routine && related.contains(&object.uid)
    });
    events.sort_by_key(last_seen);
    let row = |event: Event| {
        let age = last_seen(&event).map(table::age);
        let object = event.involved_object;
        let object = format!("{}/{}", object.kind.unwrap_or_default(), object.name.unwrap_or_default());
        [age, event.type_, event.reason, Some(object), event.message].map(Option::unwrap_or_default).into()
    };
    if has_any(&events) {
        let recent = events.split_off(events.len().saturating_sub(EVENTS));
        table::print_rows(&["AGE", "TYPE", "REASON", "OBJECT", "MESSAGE"], recent.into_iter().map(row).collect());
    }
}

/// Which of its times an Event has depends on the API that wrote it.
pub fn last_seen(event: &Event) -> Option<Timestamp> {
    let times = [
        event.series.as_ref().and_then(|series| series.last_observed_time.as_ref()).map(|time| time.0),
        event.last_timestamp.as_ref().map(|time| time.0),
        event.event_time.as_ref().map(|time| time.0),
        event.metadata.creation_timestamp.as_ref().map(|time| time.0),
    ];
    times.into_iter().flatten().next()
}
