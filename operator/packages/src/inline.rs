//! Gives a Function with inline code, as written in 2017, a Package that it owns.

use std::sync::Arc;

use fissile_context::Context;
use fissile_controller::{Key, Next, Queue, controlled_by, explain, managed_metadata};
use fissile_crds::{Function, Package, PackageSpec, Validate};
use kube::{
    Resource, ResourceExt,
    api::{Patch, PatchParams},
};
use serde_json::json;

/// As in [`Function::package_name`].
const SUFFIX: &str = "-inline";

pub async fn run(context: Arc<Context>) {
    let queue = Queue::default();
    let keys = queue.clone();
    context.caches.functions.on_change(move |change| {
        if change.old.into_iter().chain(change.new).any(|function| function.has_inline_code()) {
            keys.add(change.key.clone());
        }
    });
    let keys = queue.clone();
    context.caches.packages.on_change(move |change| {
        if let Some(function) = change.key.name.strip_suffix(SUFFIX) {
            keys.add(change.key.sibling(function));
        }
    });
    let shared = context.clone();
    context.run_on_leader("inline-package", queue, move |key| reconcile(shared.clone(), key)).await;
}

#[derive(Debug, PartialEq)]
enum Step {
    Create(PackageSpec),
    Replace(PackageSpec),
    Delete,
    NameTaken,
    Nothing,
}

fn plan(function: &Function, package: Option<&Package>) -> Step {
    if function.metadata.deletion_timestamp.is_some() || !function.validate().is_empty() {
        return Step::Nothing;
    }
    let is_ours = |package: &Package| {
        package.owner_references().iter().any(|owner| Some(&owner.uid) == function.meta().uid.as_ref())
    };
    match (function.inline_package(), package) {
        (Some(spec), None) => Step::Create(spec),
        (Some(_), Some(package)) if !is_ours(package) => Step::NameTaken,
        (Some(spec), Some(package)) if package.spec != spec => Step::Replace(spec),
        (None, Some(package)) if is_ours(package) => Step::Delete,
        _ => Step::Nothing,
    }
}

async fn reconcile(context: Arc<Context>, key: Key) -> anyhow::Result<Next> {
    let Some(function) = context.caches.functions.get(&key) else { return Ok(Next::OnChange) };
    let name = format!("{}{SUFFIX}", key.name);
    let package = context.caches.packages.find(&key.namespace, &name);
    let uid = package.as_ref().and_then(|package| package.uid()).unwrap_or_default();
    let cluster = &context.cluster;
    let api = cluster.api::<Package>(&key.namespace);
    let written = match plan(&function, package.as_deref()) {
        Step::Create(spec) => {
            let metadata = managed_metadata(&key.sibling(&name), Some(controlled_by(&*function)));
            cluster.create(&Package { metadata, spec, status: None }).await
        }
        Step::Replace(spec) => {
            let patch = json!([{ "op": "test", "path": "/metadata/uid", "value": uid }, { "op": "add", "path": "/spec", "value": spec }]);
            api.patch(&name, &PatchParams::default(), &Patch::<()>::Json(serde_json::from_value(patch)?))
                .await
                .map(drop)
        }
        Step::Delete => cluster.delete::<Package>(&key.sibling(&name), &uid, None).await,
        Step::NameTaken => {
            let note =
                format!("the inline code needs the name of Package {name}, which is not this Function's; rename one");
            cluster.events.warning(&*function, "PackageNameTaken", &note);
            Ok(())
        }
        Step::Nothing => Ok(()),
    };
    match written {
        // The cache lags, and its watch will bring the Package.
        Err(kube::Error::Api(status)) if status.code == 409 => {}
        Err(error) => {
            cluster.events.warning(
                &*function,
                "PackageRefused",
                &format!("cannot write Package {name}: {}", explain(&error)),
            );
            return Err(error.into());
        }
        Ok(()) => {}
    }
    Ok(Next::OnChange)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(spec: serde_json::Value) -> Function {
        serde_json::from_value(json!({ "metadata": { "name": "f", "namespace": "n", "uid": "1" }, "spec": spec }))
            .unwrap()
    }

    #[test]
    fn only_a_package_that_the_function_owns_is_written() {
        let inline = |literal| function(json!({ "environmentName": "e", "deployment": { "literal": literal } }));
        let (first, second) = (inline("YQ=="), inline("Yg=="));
        let modern = function(json!({ "environment": { "name": "e" }, "package": { "packageref": { "name": "p" } } }));
        assert_eq!(first.package_name().unwrap(), format!("f{SUFFIX}"));

        let Step::Create(spec) = plan(&first, None) else { panic!("nothing is created") };
        let mut package = Package::new("f-inline", spec);
        assert_eq!(plan(&second, Some(&package)), Step::NameTaken);
        assert_eq!(plan(&modern, Some(&package)), Step::Nothing);

        package.owner_references_mut().push(controlled_by(&first));
        assert_eq!(plan(&first, Some(&package)), Step::Nothing);
        assert_eq!(plan(&second, Some(&package)), Step::Replace(second.inline_package().unwrap()));
        assert_eq!(plan(&modern, Some(&package)), Step::Delete);
    }
}
