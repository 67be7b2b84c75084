//! Tells routers which function each pod runs, so that they know whose private calls it makes.
//!
//! A pod counts from the start of its load to its end, since code calls out as it is imported and while it drains.

use std::sync::Arc;

use fissile_wire::{PodSetId, Uid, access::CallingPod, link::ToRouter};

use super::{Effect, Fleet, pod::Pod};
use crate::pod_view::Origin;

impl Fleet {
    pub(super) fn announce_caller(&mut self, uid: &Uid) {
        let pod = self.pods.get(uid).filter(|pod| !pod.view.ended && !pod.view.shared);
        let known = self.callers.get(uid);
        let caller = pod.and_then(|pod| {
            let address = pod.view.address?.ip();
            // A pod runs one function in its life, and finishes that function's calls even after its deletion.
            let lasting = known.map(|known| CallingPod { address, ..CallingPod::clone(known) });
            lasting.or_else(|| self.identify(pod))
        });
        if caller.as_ref() == known.map(Arc::as_ref) {
            return;
        }
        let caller = caller.map(Arc::new);
        match &caller {
            Some(caller) => self.callers.insert(uid.clone(), caller.clone()),
            None => self.callers.remove(uid),
        };
        self.effects.push(Effect::TellRouters(ToRouter::Caller { pod: uid.clone(), caller }));
    }

    /// For pods that were heard of before their Function.
    pub(super) fn announce_callers_of(&mut self, id: &PodSetId) {
        let Some(pod_set) = self.pod_sets.get(id) else { return };
        let pods = pod_set.instances.iter().map(|instance| &instance.pod).chain(&pod_set.own_pods);
        Vec::from_iter(pods.cloned()).iter().for_each(|pod| self.announce_caller(pod));
    }

    fn identify(&self, pod: &Pod) -> Option<CallingPod> {
        let pod_set = match &pod.view.origin {
            // Not the load that this replica has sent, which may lose to the other replica's.
            Origin::Pool { .. } => &pod.report.as_ref()?.holds.first()?.pod_set,
            Origin::Deployment(pod_set) | Origin::Container(pod_set) => pod_set,
        };
        // Labels and reports are believed only about their own namespace.
        let key = &self.pod_sets.get(pod_set)?.desired.as_ref()?.key;
        (key.namespace == pod.view.key.namespace).then_some(CallingPod {
            address: pod.view.address?.ip(),
            namespace: key.namespace.to_string(),
            function: key.name.to_string(),
        })
    }
}
