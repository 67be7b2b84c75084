//! The latest loads of pods, from which a traced call learns what it has waited for.

use std::collections::VecDeque;

use fissile_wire::link::Load;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{CallQueue, Slot};
use crate::queue::Refusal;

/// A call asks within moments of its load's end.
const KEPT: usize = 256;

/// Each with the time at which its end was heard of, the latest first.
#[derive(Default)]
pub struct Loads(Mutex<VecDeque<(Instant, Load)>>);

impl Loads {
    pub(super) fn add(&self, load: Load) {
        let mut loads = self.0.lock();
        loads.truncate(KEPT - 1);
        loads.push_front((Instant::now(), load));
    }

    /// The load, with its end, that gave a call its slot or made it fail. The call began to wait at `since`.
    pub fn awaited(
        &self,
        queue: &CallQueue,
        since: Instant,
        result: &Result<Slot, Refusal>,
    ) -> Option<(Instant, Load)> {
        let explains = |load: &Load| match result {
            Ok(slot) => load.pod == slot.endpoint.pod.uid,
            Err(refusal) => matches!(refusal, Refusal::Failed(_)) && load.times.is_none(),
        };
        let loads = self.0.lock();
        let mut recent = loads.iter().take_while(|(ended, _)| *ended >= since);
        recent.find(|(_, load)| load.pod_set == queue.pod_set && explains(load)).cloned()
    }
}
