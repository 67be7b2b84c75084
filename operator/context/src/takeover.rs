//! Which work is still Fission's during a takeover.

use fissile_controller::{Cache, Key, Queue};
use fissile_crds::{
    Kind,
    takeover::{HANDED_OVER, handed_over},
};
use kube::Resource;

use crate::Context;

impl Context {
    /// Whether Fission runs beside Fissile, and has not handed this kind over.
    pub fn leaves_to_fission(&self, kind: Kind) -> bool {
        self.settings.beside_fission
            && !handed_over(&self.caches.namespace(&self.settings.namespace).annotations).any(|it| it == kind)
    }

    /// Queues all `objects` whenever a kind is handed over, or back.
    pub fn queue_at_handover<K: Resource + Send + Sync + 'static>(&self, objects: &Cache<K>, queue: &Queue) {
        if !self.settings.beside_fission {
            return;
        }
        let (objects, queue) = (objects.clone(), queue.clone());
        self.caches.namespaces.on_change(move |change| {
            let [old, new] = [change.old, change.new].map(|namespace| namespace?.annotations.get(HANDED_OVER));
            if old != new {
                objects.list().iter().for_each(|object| queue.add(Key::of(&**object)));
            }
        });
    }
}
