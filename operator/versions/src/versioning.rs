//! Carries out a Function's `spec.versioning`: publishes each change, and deletes old versions.

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_controller::{Key, Next, Queue, explain};
use fissile_crds::{
    Function, FunctionVersion, FunctionVersionSpec, Problem, Validate, function_of_version, retention::collectable,
};
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;

/// One apply changes a Package and its Function a moment apart, and should make one version.
const SETTLING: Duration = Duration::from_secs(2);
const BUILD_INTERVAL: Duration = Duration::from_secs(5);

pub(crate) async fn run(context: &Arc<Context>) {
    let (caches, queue) = (&context.caches, Queue::default());
    // A change of its Package or Environment shows in a Function's status.
    let keys = queue.clone();
    caches.functions.on_change(move |change| {
        if change.new.is_some_and(|function| function.spec.versioning.is_some()) {
            keys.add_after(change.key.clone(), SETTLING);
        }
    });
    let keys = queue.clone();
    let on_version = move |version: &Key| {
        if let Some(function) = function_of_version(&version.name) {
            keys.add_after(version.sibling(function), SETTLING);
        }
    };
    let on_users = on_version.clone();
    caches.versions.on_change(move |change| on_version(change.key));
    caches.version_users.on_change(move |change| on_users(change.key));
    let shared = context.clone();
    context.run_on_leader("versioning", queue, move |key| reconcile(shared.clone(), key)).await;
}

async fn reconcile(context: Arc<Context>, key: Key) -> anyhow::Result<Next> {
    let caches = &context.caches;
    let is_live = |function: &Arc<Function>| {
        function.metadata.deletion_timestamp.is_none() && !caches.namespace(&key.namespace).terminating
    };
    let Some(function) = caches.functions.get(&key).filter(is_live) else { return Ok(Next::OnChange) };
    let Some(versioning) = function.spec.versioning.as_ref().filter(|_| function.validate().is_empty()) else {
        return Ok(Next::OnChange);
    };

    let versions = caches.versions_of(&key);
    let users = versions.iter().filter_map(|version| caches.version_users.get(&Key::of(&**version)));
    let users: Vec<_> = users.flat_map(Arc::unwrap_or_clone).collect();
    for version in collectable(&versions, versioning.retain(), &users) {
        let uid = version.uid().unwrap_or_default();
        context.cluster.delete::<FunctionVersion>(&Key::of(&**version), &uid, None).await?;
    }
    if !versioning.is_automatic() {
        return Ok(Next::OnChange);
    }
    let Some(captured) = capture(&context, &function) else { return Ok(Next::After(BUILD_INTERVAL)) };
    if let Some(version) =
        FunctionVersion::after(versions.last().map(Arc::as_ref), captured, &function, Timestamp::now())
    {
        publish(&context, &function, &version).await?;
    }
    Ok(Next::OnChange)
}

/// `None` while its Environment is missing, or its Package has not been built.
fn capture(context: &Context, function: &Function) -> Option<FunctionVersionSpec> {
    let Some(environment) = function.environment_name() else {
        return Some(FunctionVersionSpec::capture(function, None, None));
    };
    let environment = context.caches.environments.get(&Key::of(function).sibling(environment))?;
    let package = context.caches.package_of(function).filter(|package| package.is_ready())?;
    // The Package of inline code follows its Function a moment later.
    if function.inline_package().is_some_and(|spec| spec != package.spec) {
        return None;
    }
    Some(FunctionVersionSpec::capture(function, Some(&environment), Some(package.code().ok()?)))
}

async fn publish(context: &Context, function: &Function, version: &FunctionVersion) -> kube::Result<()> {
    let (cluster, name) = (&context.cluster, version.name_any());
    let refused =
        |why: &str| cluster.events.warning(function, "NotPublished", &format!("cannot publish {name}: {why}"));
    let problems = version.validate();
    if !problems.is_empty() {
        refused(&Problem::join(&problems));
        return Ok(());
    }
    match cluster.create(version).await {
        Ok(()) => cluster.events.normal(function, "Published", &format!("published {name}")),
        // The cache lags, and its watch will bring another pass.
        Err(kube::Error::Api(status)) if status.is_already_exists() => {}
        Err(error) => {
            refused(&explain(&error));
            return Err(error);
        }
    }
    Ok(())
}
