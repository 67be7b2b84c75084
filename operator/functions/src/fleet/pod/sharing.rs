//! Which loads a pod of a pool can take, and how many.

use fissile_crds::Isolation;
use fissile_wire::agent::{Load, Processes};

use super::Pod;

impl Pod {
    /// Present if each function gets a process of its own.
    pub fn processes(&self) -> Option<&Processes> {
        self.report.as_ref()?.processes.as_ref()
    }

    /// For a warm, shared pod.
    pub fn isolation(&self) -> Isolation {
        match self.processes() {
            Some(processes) if processes.confined => Isolation::ProcessPerFunction,
            Some(_) => Isolation::NoLandlock,
            None => Isolation::SharedProcess,
        }
    }

    /// How many more processes fit. `None` if it has no processes.
    pub fn room(&self) -> Option<u32> {
        let (report, capacity) = self.report.as_ref().zip(self.processes().map(|processes| processes.capacity))?;
        let unreported = self.pending_loads.iter().filter(|pending| report.holding(pending.revision).is_none());
        Some(capacity.saturating_sub((report.holds.len() + unreported.count()) as u32))
    }

    /// It is warm, and not full.
    pub fn takes_loads(&self) -> bool {
        self.is_warm() && self.room() != Some(0)
    }

    /// For a pod that takes loads. The Environment's status, on which a load is based, may be behind.
    pub fn can_take(&self, load: &Load) -> bool {
        let Some((report, processes)) = self.report.as_ref().zip(self.processes()) else {
            return load.variables.is_empty() && !self.has_taken(|other| *other == load.pod_set);
        };
        (processes.confined || !load.needs_confinement)
            && report.holding(load.revision).is_none()
            && self.pending_loads.iter().all(|pending| pending.revision != load.revision)
    }
}
