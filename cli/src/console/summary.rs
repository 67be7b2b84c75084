//! The objects of a namespace as the page lists them: without their code, and with each change as it happens.

use anyhow::Result;
use fissile_crds::conditions::READY;
use fissile_crds::{Environment, Function, FunctionAlias, FunctionVersion, Package, Split, labels};
use futures::{StreamExt, stream};
use http::StatusCode;
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::runtime::watcher::Event;
use serde_json::{Value, json};

use super::access::of_cluster;
use super::{feed, owner};
use crate::cluster::refused_with;
use crate::commands::function::describe::trigger_source;
use crate::json::{Fields, members};
use crate::kind::Kind;
use crate::object::{self, Common, Conditions};
use crate::references::called_by;
use crate::serve::exchange::{Answer, status_of};
use crate::session::Session;

/// A kind that the user may not read fails alone.
pub fn watch(session: Session) -> Answer {
    feed::watching(async move |feed| {
        let cluster = session.cluster().await?;
        // The page takes the first line as a sign that the cluster is back.
        cluster.expect_fissile().await?;
        let of_kind = |&kind| {
            cluster.watch(kind, &session.namespace).map(move |event| (kind, event.map_err(of_cluster))).boxed_local()
        };
        let mut events = stream::select_all(Kind::ALL.iter().map(of_kind));
        while let Some((kind, event)) = events.next().await {
            let mut line = match event.and_then(|event| change(kind, event)) {
                Ok(line) => line,
                // The watcher lists again.
                Err(error) if refused_with(&error, StatusCode::GONE) => continue,
                // A watch that resumes does not say so. The page starts all anew, and sees when that has worked.
                Err(error) if status_of(&error).is_server_error() => return Err(error),
                Err(error) => json!({"type": "failed", "failure": feed::failure(&error)}),
            };
            line.set("kind", kind.name());
            feed.send(line).await?;
        }
        Ok(())
    })
}

fn change(kind: Kind, event: Event<DynamicObject>) -> Result<Value> {
    Ok(match event {
        Event::Init => json!({"type": "listing"}),
        Event::InitDone => json!({"type": "listed"}),
        Event::InitApply(it) | Event::Apply(it) => json!({"type": "applied", "object": summary(kind, &json!(it))?}),
        Event::Delete(it) => json!({"type": "deleted", "name": it.name_any()}),
    })
}

fn summary(kind: Kind, document: &Value) -> Result<Value> {
    let common = Common::of(document);
    let ready = common.current_condition(READY);
    let mut summary = json!({
        "kind": kind.name(),
        "name": document.name(),
        "uid": common.metadata.uid,
        "generation": common.metadata.generation,
        "createdAt": common.metadata.creation_timestamp,
        "owner": owner::of(&common.metadata),
        "ready": {
            "status": ready.map_or("Unknown", |it| &it.status),
            "reason": ready.map_or("", |it| &it.reason),
            "message": ready.map_or("", |it| &it.message),
        },
    });
    members(&mut summary).append(members(&mut details(kind, document)?));
    Ok(summary)
}

fn details(kind: Kind, document: &Value) -> Result<Value> {
    Ok(match kind {
        Kind::Environment => {
            let Environment { spec, status, .. } = object::read(document)?;
            json!({"image": spec.runtime.image, "warmPods": status.unwrap_or_default().warm_pods})
        }
        Kind::Package => {
            let status = object::read::<Package>(document)?.status.unwrap_or_default();
            json!({"build": status.buildstatus, "jobPod": status.job.map(|job| job.pod).filter(|pod| !pod.is_empty())})
        }
        Kind::Function => {
            let function: Function = object::read(document)?;
            let status = function.status.clone().unwrap_or_default();
            json!({
                "environment": function.environment_name(),
                "package": function.package_name(),
                "executor": function.executor().as_str(),
                "pods": status.pods,
                "revision": status.revision,
                "releases": status.history,
            })
        }
        Kind::FunctionVersion => {
            let version: FunctionVersion = object::read(document)?;
            let (spec, description) = (&version.spec, version.annotations().get(labels::DESCRIPTION));
            json!({"function": spec.function_name, "digest": spec.package_digest, "description": description})
        }
        Kind::FunctionAlias => {
            let alias: FunctionAlias = object::read(document)?;
            let served = alias.served();
            let shares = Vec::from_iter(served.iter().flat_map(Split::shares));
            json!({"function": alias.spec.function_name, "alias": alias.alias_name(), "shares": shares})
        }
        Kind::HttpTrigger | Kind::TimeTrigger | Kind::KubernetesWatchTrigger | Kind::MessageQueueTrigger => {
            let called = called_by(kind, document)?;
            let target = |(function, weight)| json!({"function": function, "pin": called.qualifier(), "weight": called.is_weighted().then_some(weight)});
            json!({"on": trigger_source(kind, document)?, "targets": Vec::from_iter(called.targets().map(target))})
        }
        Kind::CanaryConfig => json!({}),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_about_an_earlier_spec_is_not_shown_as_ready() {
        let ready = json!({"type": "Ready", "status": "True", "reason": "Available", "message": "", "observedGeneration": 1, "lastTransitionTime": "2026-01-05T09:00:00Z"});
        let of = |generation: u8| {
            let metadata = json!({"name": "f", "generation": generation});
            let spec = json!({"deployment": {"literal": "c2VjcmV0"}});
            summary(Kind::Function, &json!({"metadata": metadata, "spec": spec, "status": {"conditions": [ready]}}))
        };
        assert_eq!([1, 2].map(|it| of(it).unwrap().text("ready.status").to_owned()), ["True", "Unknown"]);
        assert!(!of(1).unwrap().to_string().contains("c2VjcmV0"));
    }

    #[test]
    fn a_weighted_route_leads_to_each_function_that_gets_calls() {
        let reference = json!({"type": "function-weights", "functionweights": {"new": 10, "old": 90, "gone": 0}});
        let spec = json!({"relativeurl": "/cart", "methods": ["GET"], "functionref": reference});
        let route = summary(Kind::HttpTrigger, &json!({"metadata": {"name": "r"}, "spec": spec})).unwrap();
        let targets = route.items("targets").iter().map(|it| format!("{} {}", it.text("function"), it["weight"]));
        assert_eq!((route.text("on"), Vec::from_iter(targets).join(", ").as_str()), ("GET /cart", "new 10, old 90"));
    }
}
