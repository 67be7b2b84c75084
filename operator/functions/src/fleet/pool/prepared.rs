//! Has a warm pod unpack the large archive of a function that has gone idle, so that its next start need not.

use std::sync::Arc;

use fissile_wire::agent::{Code, Load, ToAgent};

use crate::{
    desired::Target,
    fleet::{Effect, Fleet, pod::Pod},
};

/// A smaller archive is unpacked within a few hundredths of a second.
const LARGE_ARCHIVE: u64 = 1 << 20;

impl Fleet {
    pub(in crate::fleet) fn prepare_next_start(&mut self, target: &Target) {
        let Some((load, pool)) = target.load.as_ref().zip(target.pool().and_then(|id| self.pools.get(id))) else {
            return;
        };
        let is_large = matches!(load.code, Code::Stored { size, .. } if size >= LARGE_ARCHIVE);
        let warm = self.members(pool).filter(|pod| pod.is_warm());
        let is_unpacked = !load.keep_archive && load.environment_version >= 2;
        if !is_large || !is_unpacked || load.shared || warm.clone().any(|pod| pod.has_prepared(load)) {
            return;
        }
        // Another function would have to wait for the files to be removed, so one pod is left free for those.
        let size = pool.spec().map_or(0, |spec| spec.size as usize);
        let places = if pool.pod_sets.len() > 1 { size.saturating_sub(1) } else { size };
        let (taken, free): (Vec<&Pod>, Vec<&Pod>) = warm.partition(|pod| pod.prepared.is_some());
        let oldest = || taken.iter().min_by_key(|pod| pod.prepared.as_ref().map(|(_, since)| *since));
        let chosen = free.first().filter(|_| taken.len() < places).or_else(oldest).map(|pod| pod.view.uid.clone());
        if let Some(pod) = chosen.and_then(|uid| self.pods.get_mut(&uid)) {
            pod.prepared = Some((Arc::from(load.code.sha256()), self.now));
            self.effects.push(Effect::TellAgent(pod.view.uid.clone(), ToAgent::Prepare(load.code.clone())));
        }
    }
}

impl Pod {
    fn has_prepared(&self, load: &Load) -> bool {
        self.prepared.as_ref().is_some_and(|(sha256, _)| **sha256 == *load.code.sha256())
    }

    /// The lesser is the better for this load.
    pub(super) fn rank_for(&self, load: &Load) -> impl Ord + use<> {
        (!self.has_prepared(load), self.prepared.as_ref().map(|(_, since)| *since))
    }
}
