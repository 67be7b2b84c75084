//! Tells the `state` service which keyspaces and subscriptions the cluster's objects call for.
//!
//! Data is erased at once only for a deletion that this replica has seen. An object that is merely absent may not
//! have been restored yet, so its keyspace is closed and its subscription is kept for a while.

mod plan;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use fissile_context::Context;
use fissile_crds::{Function, QueueType};
use fissile_wire::state::{self, operations::TakeStock};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, timeout},
};

use self::plan::{Memory, Wanted};
use crate::queue::subscription_of;

/// The database may have been replaced, or restored.
const INTERVAL: Duration = Duration::from_secs(30);

pub async fn run(context: &Context) {
    let Some(state) = &context.state else { return };
    let (memory, changed) = (Arc::new(Mutex::new(Memory::default())), Arc::new(Notify::new()));
    follow(context, &memory, &changed);
    let (mut leading, mut backoff) = (context.leading.clone(), fissile_delivery::OUTAGE_BACKOFF);
    while leading.wait_for(|leads| *leads).await.is_ok() {
        match pass(context, state, &memory).await {
            Ok(()) => {
                backoff.reset();
                timeout(INTERVAL, changed.notified()).await.ok();
            }
            Err(error) => {
                if !backoff.has_failed() {
                    tracing::warn!(%error, "cannot bring keyspaces up to date");
                }
                backoff.wait().await;
            }
        }
    }
}

/// Only the leader notes deletions, since a follower would act on them long after the names have been used again.
fn follow(context: &Context, memory: &Arc<Mutex<Memory>>, changed: &Arc<Notify>) {
    let (noted, wake, leading) = (memory.clone(), changed.clone(), context.leading.clone());
    let served = context.caches.served.clone();
    context.caches.functions.on_change(move |change| {
        let [old, new] = [change.old, change.new].map(|function| function.and_then(|it| plan::keyspace_of(it)));
        if let (Some(old), None) = (&old, change.new)
            && *leading.borrow()
            && served.contains(&change.key.namespace)
        {
            noted.lock().function_deleted(old);
        }
        if old != new {
            wake.notify_one();
        }
    });
    let wake = changed.clone();
    context.caches.versions.on_change(move |change| {
        if change.old.or(change.new).is_some_and(|version| version.spec.snapshot.state.is_some()) {
            wake.notify_one();
        }
    });
    let (noted, wake, leading) = (memory.clone(), changed.clone(), context.leading.clone());
    context.caches.namespaces.on_change(move |change| {
        if change.old.is_some() && change.new.is_none() && *leading.borrow() {
            noted.lock().namespace_deleted(&change.key.name);
            wake.notify_one();
        }
    });
}

async fn pass(context: &Context, state: &state::Client, memory: &Mutex<Memory>) -> Result<(), state::Error> {
    let mut stock = state.ask(&TakeStock, Bytes::new()).await?;
    // The triggers of a namespace that is not served are unknown, and go on where they were when it is again.
    stock.subscriptions.retain(|subscription| context.caches.served.contains(&subscription.namespace));
    let wanted = wanted(context);
    let declarations = memory.lock().plan(&wanted, stock, Instant::now());
    for declared in declarations {
        state.ask(&declared, Bytes::new()).await?;
        memory.lock().done(&declared);
    }
    Ok(())
}

fn wanted(context: &Context) -> Wanted {
    let caches = &context.caches;
    let of_functions = caches.functions.list().into_iter().filter_map(|function| plan::keyspace_of(&function));
    // A version goes with its Function, though a moment later.
    let versions = caches.versions.list().into_iter().filter(|version| version.spec.snapshot.state.is_some());
    let as_they_were = versions.map(|version| version.function());
    let is_alive = |function: &Function| caches.functions.get(&fissile_controller::Key::of(function)).is_some();
    let triggers = caches.queue_triggers.list().into_iter().filter(|it| it.queue_type() == Some(QueueType::BuiltIn));
    Wanted {
        of_functions: of_functions.collect(),
        of_versions: as_they_were.filter(is_alive).filter_map(|function| plan::keyspace_of(&function)).collect(),
        subscriptions: triggers.map(|trigger| subscription_of(&trigger)).collect(),
    }
}
