//! Delivers timer ticks, watch events and queue messages to functions, at least once.
//!
//! On the leader, the `controller` runs one task for each trigger. The task reads its source (`timer`,
//! `watch` or `queue`), hands each event to its `deliverer`, and notes what happened in `progress`, from which
//! the controller writes status. Triggers share nothing but connections to the routers, and `dead_letters`.
//!
//! `declarations` keeps the `state` service's keyspaces and subscriptions in step with the cluster.

mod checkpoint;
mod controller;
mod dead_letters;
mod declarations;
mod deliverer;
mod metrics;
mod progress;
mod queue;
mod status;
#[cfg(test)]
mod testing;
mod timer;
mod traces;
mod trigger;
mod watch;

use std::{sync::Arc, time::Duration};

use fissile_context::Context;
use fissile_delivery::Invoker;
use fissile_process::Backoff;
use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use tokio::runtime::Handle;

use crate::{controller::Controller, dead_letters::DeadLetters, deliverer::Outlets, metrics::Metrics};

/// For a fault that may wait on a person, such as a missing permission or topic.
const FAULT_BACKOFF: Backoff = Backoff::new(Duration::from_millis(250), Duration::from_secs(10));
const API_DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, clap::Args)]
#[group(id = "events")]
pub struct Settings {
    /// The brokers of Kafka triggers that name none, as host:port separated by commas.
    #[arg(long, env = "FISSILE_KAFKA_BROKERS", default_value = "")]
    pub kafka_brokers: String,
}

/// The triggers' tasks run on `threads`, so that a busy queue cannot delay a cold start.
pub async fn run(context: Arc<Context>, settings: Settings, threads: Handle) -> anyhow::Result<()> {
    let metrics = Metrics::new(&context.metrics)?;
    let router = Arc::new(Invoker::new(&context.settings.namespace, context.signer.clone())?);
    let keep_with = |state| DeadLetters::new(Arc::new(state), context.finishing.clone(), context.stopping.clone());
    let outlets = Outlets { transport: router, dead_letters: context.state.clone().map(keep_with) };
    let (settings, caches) = (Arc::new(settings), &context.caches);
    let outbox = async {
        #[cfg(feature = "kafka")]
        if let Some(dead_letters) = &outlets.dead_letters {
            queue::outbox::run(&context, &settings.kafka_brokers, dead_letters).await;
        }
    };
    tokio::join!(
        Controller::run(&context, &caches.time_triggers, &settings, outlets.clone(), &metrics, &threads),
        Controller::run(&context, &caches.watch_triggers, &settings, outlets.clone(), &metrics, &threads),
        Controller::run(&context, &caches.queue_triggers, &settings, outlets.clone(), &metrics, &threads),
        declarations::run(&context),
        outbox,
    );
    Ok(())
}

/// The `ce-source` of a trigger's events: its path on the API server.
fn event_source<K: Resource<DynamicType = ()>>(trigger: &K) -> String {
    format!("{}/{}", K::url_path(&(), trigger.meta().namespace.as_deref()), trigger.name_any())
}

fn created(object: &impl Resource) -> Timestamp {
    object.meta().creation_timestamp.as_ref().map(|time| from_kubernetes(time.0)).unwrap_or_default()
}

/// The Kubernetes client uses another version of the time library.
fn from_kubernetes(time: k8s_openapi::jiff::Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or_default()
}

/// Bounds a request to the API server, whose connection may have died without a word.
async fn within_deadline<T>(request: impl Future<Output = kube::Result<T>>) -> kube::Result<T> {
    tokio::time::timeout(API_DEADLINE, request).await.map_err(|elapsed| kube::Error::Service(elapsed.into()))?
}

/// The function that a trigger calls, with all that its reference says.
fn callee(trigger: &impl trigger::Trigger) -> fissile_wire::Callee {
    let reference = trigger.function();
    fissile_wire::Callee {
        namespace: trigger.meta().namespace.clone().unwrap_or_default(),
        name: reference.name.clone(),
        qualifier: reference.qualifier().map(String::from),
    }
}
