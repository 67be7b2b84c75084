//! The size of a pool whose pods each hold many functions, in a process each.
//!
//! Functions go to the oldest pod that has room, so the younger ones empty as their functions go idle.

use std::time::Duration;

use fissile_crds::Isolation;

use super::Pool;
use crate::fleet::{Fleet, pod::Pod};

/// A pod takes a revision again within moments of its process's end. A function that waits longer needs another pod.
const PATIENCE: Duration = Duration::from_secs(1);
/// The next pod is started while this share of a pod is still free, so that no call has to wait for it.
const HEADROOM_DIVISOR: u32 = 4;

impl Fleet {
    pub(super) fn shared_goal(&self, pool: &Pool, size: u32, members: &[&Pod]) -> u32 {
        let waiting = pool.queue.in_order().filter_map(|pod_set| self.pod_sets.get(pod_set)?.needs.first());
        let Some(capacity) = members.iter().filter_map(|pod| Some(pod.processes()?.capacity.max(1))).max() else {
            // The first pod will tell how many fit.
            return size.max(pool.queue.owed().min(1));
        };
        let in_use = members.iter().filter(|pod| !pod.is_unused());
        let room: u32 = in_use.clone().filter_map(|pod| pod.room()).sum();
        let headroom = if size > 0 { capacity.div_ceil(HEADROOM_DIVISOR) } else { 0 };
        let for_room = (waiting.clone().count() as u32 + headroom).saturating_sub(room).div_ceil(capacity);
        let for_patience = waiting.filter(|need| self.now - need.since >= PATIENCE).map(|need| need.count).max();
        size.max(in_use.count() as u32 + for_room.max(for_patience.unwrap_or(0)))
    }
}

/// A lack of Landlock is remembered, or functions would move in and out of the pool as pods come and go on that node.
pub(super) fn isolation(known: Option<Isolation>, members: &[&Pod]) -> Option<Isolation> {
    let of_pods = Vec::from_iter(members.iter().filter(|pod| pod.is_warm()).map(|pod| pod.isolation()));
    let weakest_first = [Isolation::SharedProcess, Isolation::NoLandlock, Isolation::ProcessPerFunction];
    let weakest = weakest_first.into_iter().find(|isolation| of_pods.contains(isolation));
    known.filter(|known| *known == Isolation::NoLandlock).or(weakest).or(known)
}
