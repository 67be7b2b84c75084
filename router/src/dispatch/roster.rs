//! Which lanes exist, and which of them a heartbeat must visit.

use std::{
    collections::HashMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use fissile_wire::Uid;
use parking_lot::Mutex;

use super::Lane;

#[derive(Default)]
pub struct Roster {
    /// A lane lives for as long as it is active, or its Function or a call holds it.
    all: Mutex<HashMap<Uid, Weak<Lane>>>,
    /// Those with pods or recent calls. The others cost no time, however many they are.
    active: Mutex<HashMap<Uid, Arc<Lane>>>,
    /// Calls that wait, in all lanes.
    pub waiting: AtomicUsize,
}

impl Roster {
    pub fn find_or(&self, function: &Uid, new: impl FnOnce() -> Lane) -> Arc<Lane> {
        let mut all = self.all.lock();
        all.get(function).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(new());
            all.insert(function.clone(), Arc::downgrade(&lane));
            lane
        })
    }

    /// For a lane that is being dropped. Another may have taken its place already.
    pub fn forget(&self, function: &Uid) {
        let mut all = self.all.lock();
        if all.get(function).is_some_and(|lane| lane.strong_count() == 0) {
            all.remove(function);
        }
    }

    pub fn set_active(&self, lane: &Arc<Lane>, is_active: bool) {
        let mut active = self.active.lock();
        match is_active {
            true => active.insert(lane.function.clone(), lane.clone()),
            false => active.remove(&lane.function),
        };
    }

    pub fn active(&self) -> Vec<Arc<Lane>> {
        self.active.lock().values().cloned().collect()
    }

    pub fn waiting(&self) -> usize {
        self.waiting.load(Ordering::Relaxed)
    }
}
