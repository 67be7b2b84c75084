//! What a pod holds, and who may call it. This is the lock that keeps two operators from loading
//! two functions into one pod. It does no I/O.

use std::sync::Arc;

use fissile_wire::{
    Revision,
    agent::{Ending, Holding, Load, LoadFailure, LoadTimes, Loss, Phase, Processes, Report, Retirement},
    slots::{ToBorrower, ToLender},
};

use crate::lender::{BorrowerId, Outbox, SlotLender};

/// Enough for an operator that misses a few reports.
const REPORTED_LOSSES: usize = 8;

#[derive(Debug, Default)]
pub struct PodState {
    listening: bool,
    retired: Option<Retirement>,
    functions: Vec<LoadedFunction>,
    prepared: Option<Arc<str>>,
    processes: Option<Processes>,
    losses: Vec<Arc<Loss>>,
    outbox: Outbox,
}

#[derive(Debug)]
struct LoadedFunction {
    holding: Holding,
    shared: bool,
    once: bool,
    has_timed_out: bool,
    times: LoadTimes,
    lender: SlotLender,
    /// Routers whose sessions ended while they held slots, and whose calls may still run.
    missing: Vec<BorrowerId>,
}

impl PodState {
    pub fn report(&self) -> Report {
        let holds = self.functions.iter().map(|loaded| loaded.holding.clone()).collect();
        let (prepared, processes, losses) = (self.prepared.clone(), self.processes.clone(), self.losses.clone());
        Report { listening: self.listening, retired: self.retired, holds, prepared, processes, losses }
    }

    /// The messages for routers that the changes so far have caused.
    pub fn take_outbox(&mut self) -> Outbox {
        std::mem::take(&mut self.outbox)
    }

    pub fn set_listening(&mut self) {
        self.listening = true;
    }

    pub fn set_processes(&mut self, processes: Processes) {
        self.processes = Some(processes);
    }

    pub fn set_capacity(&mut self, capacity: u32) {
        self.processes.iter_mut().for_each(|processes| processes.capacity = capacity);
    }

    /// False once a function's code may run here, which could read the archive.
    pub fn prepare(&mut self, sha256: &str) -> bool {
        let is_empty = self.functions.is_empty() && self.retired.is_none();
        if is_empty {
            self.prepared = Some(sha256.into());
        }
        is_empty
    }

    /// Whether the load must be carried out. A repeated or refused load changes nothing.
    pub fn admit(&mut self, load: &Load) -> bool {
        let fits = |other: &LoadedFunction| match self.processes {
            Some(_) => other.holding.revision != load.revision,
            None => load.shared && other.shared && other.holding.pod_set != load.pod_set,
        };
        let admitted = self.retired.is_none() && self.functions.iter().all(fits);
        if admitted {
            self.functions.push(LoadedFunction {
                holding: Holding { pod_set: load.pod_set.clone(), revision: load.revision, phase: Phase::Loading },
                shared: load.shared,
                once: load.once,
                has_timed_out: false,
                times: LoadTimes::default(),
                lender: SlotLender::new(load.revision, if load.once { 1 } else { load.slots.max(1) }),
                missing: Vec::new(),
            });
        }
        admitted
    }

    /// False if the load was called off meanwhile.
    pub fn loaded(&mut self, revision: Revision, result: Result<LoadTimes, LoadFailure>) -> bool {
        let loading = find(&mut self.functions, revision).filter(|loaded| loaded.holding.phase == Phase::Loading);
        let Some(loaded) = loading else { return false };
        loaded.times = *result.as_ref().unwrap_or(&loaded.times);
        loaded.holding.phase = result.map_or_else(Phase::Failed, Phase::Serving);
        loaded.settle(&mut self.outbox);
        true
    }

    pub fn has_timed_out(&self, revision: Revision) -> bool {
        self.functions.iter().any(|loaded| loaded.holding.revision == revision && loaded.has_timed_out)
    }

    /// Frees the place of a drained process. There is an `ending` unless it was asked to end.
    pub fn remove(&mut self, revision: Revision, ending: Option<Ending>) {
        let removed = self.functions.extract_if(.., |loaded| loaded.holding.revision == revision).last();
        if let Some((removed, ending)) = removed.zip(ending) {
            let number = self.losses.last().map_or(0, |last| last.number + 1);
            self.losses.push(Arc::new(Loss { number, pod_set: removed.holding.pod_set, revision, ending }));
            self.losses.drain(..self.losses.len().saturating_sub(REPORTED_LOSSES));
        }
    }

    pub fn unload(&mut self, revision: Revision) {
        // Other functions live on in a shared pod, so one that never loaded may try there again.
        let failed = |loaded: &LoadedFunction| loaded.shared && matches!(loaded.holding.phase, Phase::Failed(_));
        self.functions.retain(|loaded| loaded.holding.revision != revision || !failed(loaded));
        if let Some(loaded) = find(&mut self.functions, revision) {
            loaded.close(&mut self.outbox);
        }
    }

    pub fn retire(&mut self, why: Retirement) {
        self.retired.get_or_insert(why);
        self.functions.iter_mut().for_each(|loaded| loaded.close(&mut self.outbox));
    }

    /// The runtime has ended and will come back empty, with no call running.
    pub fn start_over(&mut self) {
        self.listening = false;
        self.functions.drain(..).for_each(|mut loaded| loaded.close(&mut self.outbox));
    }

    pub fn hear(&mut self, from: BorrowerId, message: ToLender) {
        let (ToLender::Want { revision, .. }
        | ToLender::Orphans { revision, .. }
        | ToLender::Return { revision, .. }
        | ToLender::Spent { revision }
        | ToLender::TimedOut { revision }) = message
        else {
            return;
        };
        let wants = matches!(message, ToLender::Want { slots: 1.., .. });
        let loaded = find(&mut self.functions, revision).filter(|loaded| loaded.is_open() || !wants);
        let Some(loaded) = loaded else {
            return self.outbox.extend(wants.then_some((from, ToBorrower::Closed { revision })));
        };
        match message {
            ToLender::Want { slots, .. } => loaded.lender.want(from, slots),
            ToLender::Orphans { calls, .. } => loaded.lender.set_orphans(from, calls),
            ToLender::Return { slots, .. } => loaded.lender.take_back(from, slots),
            ToLender::Spent { .. } => {
                loaded.lender.take_back(from, 1);
                return self.end(revision, Retirement::Spent);
            }
            ToLender::TimedOut { .. } => {
                loaded.has_timed_out = true;
                return self.end(revision, Retirement::CallTimedOut);
            }
            ToLender::Refused => {}
        }
        loaded.settle(&mut self.outbox);
    }

    /// Ends the function's own process, or else its pod.
    fn end(&mut self, revision: Revision, why: Retirement) {
        match self.processes {
            Some(_) => self.unload(revision),
            None => self.retire(why),
        }
    }

    /// A router's session has ended. Its slots are lent again at once, but if it held any, the pod
    /// is not drained before [`forget`](Self::forget): the router may come back with calls that still run.
    pub fn lose(&mut self, router: BorrowerId) {
        let spent = self.functions.iter().filter(|loaded| loaded.once && loaded.lender.taken_by(router) > 0);
        for revision in Vec::from_iter(spent.map(|loaded| loaded.holding.revision)) {
            self.end(revision, Retirement::Spent);
        }
        for loaded in &mut self.functions {
            loaded.missing.extend((loaded.lender.taken_by(router) > 0).then_some(router));
            loaded.lender.forget(router);
            loaded.settle(&mut self.outbox);
        }
    }

    pub fn misses(&self, router: BorrowerId) -> bool {
        self.functions.iter().any(|loaded| loaded.missing.contains(&router))
    }

    /// Waits no longer for a router that was lost.
    pub fn forget(&mut self, router: BorrowerId) {
        for loaded in &mut self.functions {
            loaded.missing.retain(|missing| *missing != router);
            loaded.settle(&mut self.outbox);
        }
    }
}

impl LoadedFunction {
    fn is_open(&self) -> bool {
        matches!(self.holding.phase, Phase::Loading | Phase::Serving(_) | Phase::InUse)
    }

    fn close(&mut self, outbox: &mut Outbox) {
        if self.is_open() {
            self.holding.phase = Phase::Draining;
            self.lender.close(outbox);
        }
        self.settle(outbox);
    }

    fn settle(&mut self, outbox: &mut Outbox) {
        match self.holding.phase {
            Phase::Serving(_) | Phase::InUse => {
                self.lender.balance(outbox);
                let in_use = self.once && self.lender.taken() > 0;
                self.holding.phase = if in_use { Phase::InUse } else { Phase::Serving(self.times) };
            }
            Phase::Draining if self.lender.taken() == 0 && self.missing.is_empty() => {
                self.holding.phase = Phase::Drained
            }
            _ => {}
        }
    }
}

fn find(functions: &mut [LoadedFunction], revision: Revision) -> Option<&mut LoadedFunction> {
    functions.iter_mut().find(|loaded| loaded.holding.revision == revision)
}

#[cfg(test)]
mod tests;
