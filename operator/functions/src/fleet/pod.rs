//! What is known of one pod, from the cluster and from its agent.

mod action;
mod health;
mod life;
mod log_owner;
mod news;
mod placement;
mod sharing;

use std::sync::Arc;

use fissile_wire::{
    PodSetId, Revision,
    agent::{Fault, Phase, Report},
    link,
};
use tokio::time::Instant;

pub(super) use self::health::Reach;
pub use self::{action::PodAction, log_owner::LogOwner};
use super::pod_set::Stage;
use crate::pod_view::{Origin, PodView};

#[derive(Debug)]
pub(super) struct Pod {
    pub view: Arc<PodView>,
    /// `None` without a session.
    pub report: Option<Report>,
    pub reach: Reach,
    /// When the pod last made or lost progress: in its stage, address, reach, session or listening.
    pub changed_at: Instant,
    /// The kubelet's last warning at this stage, and when one was last looked for.
    warning: Option<String>,
    inquired_at: Instant,
    /// It finds no node, and avoids one that is no longer lost.
    pub is_misdirected: bool,
    /// Known if the pod was seen before it had an address.
    created_at: Option<Instant>,
    /// Loads that were sent and have not ended.
    pending_loads: Vec<PendingLoad>,
    /// Orders that were sent, and that the report may not show yet.
    pub retiring: bool,
    unloading: Vec<Revision>,
    /// The instances that pod sets list in this pod.
    listed: Vec<(PodSetId, Revision)>,
    /// The last pod sets that did.
    pub last_pod_sets: Vec<PodSetId>,
    /// The last revision that it held, to which its crash or its log belongs.
    last_held: Option<(PodSetId, Revision)>,
    has_listened: bool,
    log_wanted: bool,
    drained_at: Option<Instant>,
    pub last_used: Instant,
    /// The sha256 of the archive that it has unpacked ahead of a load, and since when.
    pub prepared: Option<(Arc<str>, Instant)>,
}

#[derive(Debug)]
struct PendingLoad {
    pod_set: PodSetId,
    revision: Revision,
    wanted_at: Instant,
    sent_at: Instant,
}

impl Pod {
    fn new(view: Arc<PodView>, now: Instant) -> Self {
        Self {
            report: None,
            reach: Reach::Untried,
            changed_at: now,
            warning: None,
            inquired_at: now,
            is_misdirected: false,
            created_at: view.address.is_none().then_some(now),
            pending_loads: Vec::new(),
            retiring: false,
            unloading: Vec::new(),
            listed: Vec::new(),
            last_pod_sets: Vec::new(),
            last_held: None,
            has_listened: view.labelled,
            log_wanted: false,
            drained_at: None,
            last_used: now,
            prepared: None,
            view,
        }
    }

    /// Forgets the orders that a report shows to be over, and gives the pending loads among them.
    /// `lost` are the revisions whose processes have ended since the last report.
    fn close_orders(&mut self, report: &Report, lost: &[Revision]) -> Vec<PendingLoad> {
        let holding_of = |revision| report.holding(revision);
        self.unloading.retain(|revision| {
            holding_of(*revision).is_some()
                || self.pending_loads.iter().any(|pending_load| pending_load.revision == *revision)
        });
        // A pending load is over when its load has ended, or when the other replica's load came first.
        let is_over = |pending_load: &mut PendingLoad| match holding_of(pending_load.revision) {
            Some(holding) => holding.phase != Phase::Loading,
            None if report.processes.is_some() => report.retired.is_some() || lost.contains(&pending_load.revision),
            None => {
                !report.listening
                    || report.holds.iter().any(|other| !self.view.shared || other.pod_set == pending_load.pod_set)
            }
        };
        self.pending_loads.extract_if(.., is_over).collect()
    }

    pub fn is_warm(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.listening) && self.may_load()
    }

    fn has_taken(&self, pod_set: impl Fn(&PodSetId) -> bool) -> bool {
        let holds = self.report.iter().flat_map(|report| &report.holds).map(|holding| &holding.pod_set);
        holds.chain(self.pending_loads.iter().map(|pending_load| &pending_load.pod_set)).any(pod_set)
    }

    fn has_unfinished_load(&self, revision: Revision) -> bool {
        self.report.as_ref().and_then(|report| report.holding(revision)).is_some_and(|holding| match &holding.phase {
            Phase::Failed(failure) => failure.fault == Fault::Timeout,
            phase => *phase == Phase::Loading,
        })
    }

    pub fn is_empty_and_listening(&self) -> bool {
        self.is_warm() && !self.is_leaving() && !self.has_taken(|_| true)
    }

    /// The pod as routers are told of it.
    pub fn endpoint(&self, revision: Revision, once: bool) -> Option<link::Pod> {
        self.view.endpoint(revision, once, self.processes().map(|processes| processes.password.clone()))
    }

    pub fn is_unused(&self) -> bool {
        self.listed.is_empty()
    }

    fn is_member(&self) -> bool {
        let taken = self.has_taken(|_| true) || self.last_held.is_some() || self.view.labelled;
        !self.is_leaving() && (self.view.shared || !taken)
    }

    /// Whether a pod that is being deleted would still answer a call.
    pub fn still_takes_calls(&self) -> bool {
        let is_open = self.is_container() || self.report.as_ref().is_some_and(|report| report.retired.is_none());
        is_open && !self.retiring && !self.view.ended && !self.has_fallen_silent()
    }

    fn remember_last_revision(&mut self, instances: &[(PodSetId, Revision, Stage)]) {
        // The log that is about to be read belongs to the revision that failed.
        if self.log_wanted {
            return;
        }
        if let Some(holding) = self.report.as_ref().and_then(|report| report.holds.last()) {
            self.last_held = Some((holding.pod_set.clone(), holding.revision));
        } else if let Some((pod_set, revision, Stage::Serving)) = instances.last() {
            // A `container` pod has no agent to report.
            self.last_held = Some((pod_set.clone(), *revision));
        }
    }

    /// The pod sets that can be called here, now or once loaded.
    fn instances(&self) -> Vec<(PodSetId, Revision, Stage)> {
        if let (Origin::Container(pod_set), Some(revision)) = (&self.view.origin, self.view.revision) {
            let is_reached = matches!(self.reach, Reach::Untried | Reach::Answers { .. });
            let serves = self.view.ready && !self.view.terminating && self.view.address.is_some() && is_reached;
            return Vec::from_iter(serves.then(|| (pod_set.clone(), revision, Stage::Serving)));
        }
        let Some(report) = self.report.as_ref().filter(|_| !self.is_leaving() && self.may_serve()) else {
            return Vec::new();
        };
        let reported = report.holds.iter().filter_map(|holding| {
            let stage = match holding.phase {
                Phase::Loading => Stage::Loading,
                Phase::Serving(_) => Stage::Serving,
                Phase::InUse => Stage::InUse,
                Phase::Failed(_) | Phase::Draining | Phase::Drained => return None,
            };
            Some((holding.pod_set.clone(), holding.revision, stage))
        });
        let unreported =
            self.pending_loads.iter().filter(|pending_load| report.holding(pending_load.revision).is_none());
        let pending =
            unreported.map(|pending_load| (pending_load.pod_set.clone(), pending_load.revision, Stage::Loading));
        reported.chain(pending).filter(|(_, revision, _)| !self.unloading.contains(revision)).collect()
    }
}
