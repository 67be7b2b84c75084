//! The function behind each pod that may make private calls.

use std::{collections::HashMap, sync::Arc, time::Duration};

use fissile_wire::{Uid, access::CallingPod};
use tokio::{sync::watch, time::timeout};

/// A container can run for some seconds before its kubelet has reported the pod's address.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Callers(watch::Sender<HashMap<Uid, Arc<CallingPod>>>);

impl Callers {
    pub fn set(&self, pod: Uid, caller: Option<Arc<CallingPod>>) {
        self.0.send_modify(|pods| match caller {
            Some(caller) => drop(pods.insert(pod, caller)),
            None => drop(pods.remove(&pod)),
        });
    }

    pub fn retain(&self, keep: impl Fn(&Uid) -> bool) {
        self.0.send_modify(|pods| pods.retain(|pod, _| keep(pod)));
    }

    pub fn get(&self, pod: &str) -> Option<Arc<CallingPod>> {
        self.0.borrow().get(pod).cloned()
    }

    /// For a pod whose call may have overtaken the news of it.
    pub async fn awaited(&self, pod: &str) -> Option<Arc<CallingPod>> {
        uuid::Uuid::try_parse(pod).ok()?;
        let _ = timeout(PATIENCE, self.0.subscribe().wait_for(|pods| pods.contains_key(pod))).await;
        self.get(pod)
    }
}
