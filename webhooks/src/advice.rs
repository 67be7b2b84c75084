//! Warnings about valid requests that will not do what their author expects.

use fissile_crds::{Environment, Function, HttpTrigger, MessageQueueTrigger, Package, labels, routes::Route};
use futures::future::join_all;
use kube::ResourceExt;

use crate::{Decision, Lookup, Request, decision::abridged};

/// Fission puts these on its Functions, and an export brings them along.
const FISSION_FINALIZERS: [&str; 2] = ["fission.io/function-cleanup", "fission.io/state-cleanup"];

const CONFIRMED_USERS: usize = 32;

pub(crate) fn on_environment(environment: &Environment, decision: &mut Decision) {
    if environment.spec.version < 3 && ![0, 3].contains(&environment.spec.poolsize) {
        decision
            .warn("spec.poolsize", "below version 3 the pool always has 3 pods; create the Environment with version 3");
    }
}

pub(crate) fn on_package(package: &Package, decision: &mut Decision) {
    for (field, archive) in
        [("spec.source.url", &package.spec.source), ("spec.deployment.url", &package.spec.deployment)]
    {
        if archive.url.starts_with("archive://") {
            decision.warn(field, "archive:// names files in a spec directory; apply it with `fissile spec apply`");
        }
    }
}

pub(crate) fn on_function(function: &Function, lookup: &impl Lookup, decision: &mut Decision) {
    for finalizer in function.finalizers().iter().filter(|name| FISSION_FINALIZERS.contains(&name.as_str())) {
        decision.warn(
            "metadata.finalizers",
            format!("only Fission takes {finalizer} off, so a deletion would hang; remove it"),
        );
    }
    let namespace = function.namespace().unwrap_or_default();
    let environment = function.environment_name().and_then(|name| lookup.environment(&namespace, name));
    if let Some(environment) = environment {
        decision.warnings.extend(function.problems_on(&environment).iter().map(ToString::to_string));
    }
}

pub(crate) fn on_route(trigger: &HttpTrigger, lookup: &impl Lookup, decision: &mut Decision) {
    let default_host = lookup.namespace_annotation(&trigger.namespace().unwrap_or_default(), labels::DEFAULT_HOST);
    let route = match Route::new(trigger, default_host.as_deref()) {
        Ok(route) => route,
        Err(problem) => return decision.denials.push(problem),
    };
    if route.methods.is_empty() {
        return decision.warn("spec.methods", "it is empty, so the route matches nothing; list a method such as GET");
    }
    let (routes, field) = (lookup.routes(), if route.is_prefix { "spec.prefix" } else { "spec.relativeurl" });
    if looks_like_a_url(&route.path) {
        decision
            .warn(field, "it is compared with the decoded path alone; leave out the query, and write %20 as a space");
    }
    if !lookup.is_caller_known() {
        if routes.conflict(&route).is_some() {
            decision.warn(
                field,
                "route conflict: another trigger gets some of these calls; this one's status will name it",
            );
        }
    } else if let Some(conflict) = routes.conflict(&route) {
        decision.warn(field, format!("route conflict: {conflict}"));
    } else if let Some(loser) = routes.displaced_by(&route) {
        let (namespace, name) = (&loser.namespace, &loser.name);
        let message = format!(
            "route conflict: this takes calls from HTTPTrigger {namespace}/{name} ({loser}); \
             change the path, host or methods, or delete one of the two"
        );
        decision.warn(field, message);
    }
}

/// One folder that is applied to two namespaces easily makes production consume the messages of staging.
pub(crate) fn on_queue(trigger: &MessageQueueTrigger, lookup: &impl Lookup, decision: &mut Decision) {
    let mut others = lookup.queue_triggers();
    others.retain(|other| other.namespace() != trigger.namespace() && trigger.may_share_queue_with(other));
    if others.is_empty() {
        return;
    }
    let name = |it: &MessageQueueTrigger| format!("{}/{}", it.namespace().unwrap_or_default(), it.name_any());
    let others = match lookup.is_caller_known() {
        true => abridged(others.iter().map(|other| name(other))).join(", "),
        false => "one in another namespace".to_owned(),
    };
    let message = format!(
        "MessageQueueTriggers {} and {others} would read the same queue; if they are different stages, give each its own topic",
        name(trigger)
    );
    decision.warn("spec.topic", message);
}

/// Whether a template has a query or a percent-encoded byte outside its variables.
fn looks_like_a_url(template: &str) -> bool {
    let mut depth = 0;
    template.bytes().any(|byte| {
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        depth == 0 && b"?%".contains(&byte)
    })
}

pub(crate) async fn on_deletion(request: &Request, lookup: &impl Lookup, decision: &mut Decision) {
    // The request has no name of its own when a whole collection is deleted.
    let Some(name) = request.old_object["metadata"]["name"].as_str() else { return };
    let kind = request.kind.kind.as_str();
    let uses_it = |function: &Function| match kind {
        "Environment" => function.environment_name() == Some(name),
        "Package" => !function.has_inline_code() && function.package_name().as_deref() == Some(name),
        _ => false,
    };
    let functions = lookup.functions(&request.namespace);
    let mut users = functions.iter().filter(|function| uses_it(function)).map(|function| function.name_any());
    // The cache may still hold what the same command has just deleted or changed.
    let confirm = async |name: String| {
        let current = lookup.current_function(&request.namespace, &name).await;
        current.map_or(true, |function| function.as_ref().is_some_and(uses_it)).then_some(name)
    };
    let confirmed = join_all(users.by_ref().take(CONFIRMED_USERS).map(confirm).collect::<Vec<_>>()).await;
    let users: Vec<_> = confirmed.into_iter().flatten().chain(users).collect();
    if !users.is_empty() && !lookup.is_caller_known() {
        decision
            .warnings
            .push(format!("{kind} {name} is used by Functions, which will not be Ready until it is created again"));
    } else if !users.is_empty() {
        let users = abridged(users.into_iter()).join(", ");
        decision.warnings.push(format!(
            "{kind} {name} is used by these Functions, which will not be Ready until it is created again: {users}"
        ));
    }
}
