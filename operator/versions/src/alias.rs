//! The FunctionAlias controller.

mod plan;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use fissile_context::{Caches, Context};
use fissile_controller::{Key, Next, Queue, controlled_by};
use fissile_crds::{Function, FunctionAlias, function_of_version, labels};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::OwnerReference, jiff::Timestamp};
use kube::{ResourceExt, api::ObjectMeta};

use self::plan::Seen;

pub(crate) async fn run(context: &Arc<Context>) {
    let (caches, queue) = (&context.caches, Queue::default());
    let keys = queue.clone();
    caches.aliases.on_change(move |change| keys.add(change.key.clone()));

    let (aliases, keys) = (caches.aliases.clone(), queue.clone());
    let queue_aliases = move |namespace: &str, function: Option<&str>| {
        let mut neighbours = aliases.in_namespace(namespace);
        neighbours.retain(|alias| function.is_none_or(|function| alias.spec.function_name == function));
        neighbours.iter().for_each(|alias| keys.add(Key::of(&**alias)));
    };
    let [on_function, on_version, on_environment] = [(); 3].map(|()| queue_aliases.clone());
    caches.functions.on_change(move |change| {
        if change.old.map(|old| &old.metadata.uid) != change.new.map(|new| &new.metadata.uid) {
            on_function(&change.key.namespace, Some(&change.key.name));
        }
    });
    caches.versions.on_change(move |change| on_version(&change.key.namespace, function_of_version(&change.key.name)));
    caches.environments.on_change(move |change| {
        if change.old.map(|old| old.metadata.generation) != change.new.map(|new| new.metadata.generation) {
            on_environment(&change.key.namespace, None);
        }
    });
    caches.canaries.on_change(move |change| {
        for canary in change.old.into_iter().chain(change.new) {
            if let Some(function) = function_of_version(&canary.spec.newfunction) {
                queue_aliases(&change.key.namespace, Some(function));
            }
        }
    });
    let shared = context.clone();
    context.run_on_leader("functionalias", queue, move |key| reconcile(shared.clone(), key)).await;
}

async fn reconcile(context: Arc<Context>, key: Key) -> anyhow::Result<Next> {
    let Context { caches, cluster, .. } = &*context;
    let Some(alias) = caches.aliases.get(&key).filter(|alias| alias.metadata.deletion_timestamp.is_none()) else {
        return Ok(Next::OnChange);
    };
    let function_key = key.sibling(&alias.spec.function_name);
    let function = caches.functions.get(&function_key).filter(|it| it.metadata.deletion_timestamp.is_none());
    let seen = Seen {
        has_function: function.is_some(),
        versions: &caches.versions_of(&function_key),
        environments: &caches.environments.in_namespace(&key.namespace),
        is_canary_running: is_canary_running(caches, &alias),
    };
    let plan = plan::plan(&alias, &seen, Timestamp::now());
    if alias.status.as_ref() != Some(&plan.status) {
        cluster.write_status(&*alias, alias.status.as_ref(), &plan.status).await?;
    } else if let Some(metadata) = function.and_then(|function| adoption(&alias, &function)) {
        match cluster.merge::<FunctionAlias>(&key, &FunctionAlias { metadata, ..FunctionAlias::default() }).await {
            // The alias has changed since, and its change brings another pass.
            Err(kube::Error::Api(status)) if status.is_conflict() => {}
            written => written?,
        }
    }
    Ok(plan.look_again.into())
}

/// Whether the canary that has moved an alias still judges those calls.
fn is_canary_running(caches: &Caches, alias: &FunctionAlias) -> bool {
    let key = Key::of(alias);
    let Some(moved) = alias.canary() else { return false };
    let Some(canary) = caches.canaries.get(&key.sibling(&moved.name)) else { return false };
    let calls_the_alias = caches.http_triggers.get(&key.sibling(&canary.spec.trigger)).is_some_and(|trigger| {
        let called = &trigger.spec.functionref;
        called.name == alias.spec.function_name && called.alias == alias.alias_name()
    });
    calls_the_alias && moved.is_of(&canary) && canary.ending().is_none()
}

/// The metadata that makes an alias its Function's, unless it is already.
fn adoption(alias: &FunctionAlias, function: &Function) -> Option<ObjectMeta> {
    let owner = OwnerReference { controller: None, ..controlled_by(function) };
    let is_labelled = alias.labels().get(labels::OF_FUNCTION_NAME) == Some(&owner.name);
    if is_labelled && alias.owner_references().iter().any(|known| known.uid == owner.uid) {
        return None;
    }
    let mut owners = alias.owner_references().to_vec();
    owners.retain(|other| other.kind != owner.kind);
    Some(ObjectMeta {
        resource_version: alias.resource_version(),
        labels: Some(labels::map([(labels::OF_FUNCTION_NAME, &owner.name)])),
        owner_references: Some([owners, vec![owner]].concat()),
        ..ObjectMeta::default()
    })
}
