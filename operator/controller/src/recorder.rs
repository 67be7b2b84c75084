//! Kubernetes Events, written in the background so that no controller waits for one.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{
    Client, Resource,
    runtime::events::{self, Event, EventType, Reporter},
};
use prometheus::{IntCounter, Registry, register_int_counter_with_registry};
use tokio::sync::mpsc;

use crate::head;

const QUEUE_LIMIT: usize = 512;
/// The API server refuses a longer note.
pub const NOTE_LIMIT: usize = 1000;

#[derive(Clone)]
pub struct Recorder {
    queue: mpsc::Sender<(ObjectReference, Event)>,
    dropped: IntCounter,
}

impl Recorder {
    pub fn start(client: Client, instance: &str, registry: &Registry) -> prometheus::Result<Self> {
        let help = "Kubernetes Events that were not written because too many were waiting.";
        let dropped = register_int_counter_with_registry!("fissile_kubernetes_events_dropped_total", help, registry)?;
        let (queue, mut waiting) = mpsc::channel::<(ObjectReference, Event)>(QUEUE_LIMIT);
        let recorder =
            events::Recorder::new(client, Reporter { controller: "fissile".into(), instance: Some(instance.into()) });
        tokio::spawn(async move {
            while let Some((about, event)) = waiting.recv().await {
                if let Err(error) = recorder.publish(&event, &about).await {
                    tracing::debug!(error = crate::explain(&error), event.reason, "cannot write an Event");
                }
            }
        });
        Ok(Self { queue, dropped })
    }

    pub fn normal<K: Resource<DynamicType = ()>>(&self, object: &K, reason: &str, note: &str) {
        self.record(object.object_ref(&()), false, reason, note);
    }

    pub fn warning<K: Resource<DynamicType = ()>>(&self, object: &K, reason: &str, note: &str) {
        self.record(object.object_ref(&()), true, reason, note);
    }

    /// Events with one reason on one object are counted as a series for some minutes, under the first one's note.
    pub fn record(&self, about: ObjectReference, warning: bool, reason: &str, note: &str) {
        // Half of the queue is kept for warnings, which a flood of routine Events must not push out.
        let has_room = warning || self.queue.capacity() > QUEUE_LIMIT / 2;
        let event = Event {
            type_: if warning { EventType::Warning } else { EventType::Normal },
            reason: reason.into(),
            note: Some(head(note, NOTE_LIMIT).into()),
            action: "Reconcile".into(),
            secondary: None,
        };
        if !has_room || self.queue.try_send((about, event)).is_err() {
            self.dropped.inc();
        }
    }
}
