//! What is known of one pod, from the cluster and from its agent.

mod news;
mod placement;

use std::{sync::Arc, time::Duration};

use fissile_crds::Verdict;
use fissile_wire::{
    Revision, Uid,
    agent::{Fault, Phase, Report, Retirement},
};
use tokio::time::Instant;

use super::function::Stage;
use crate::pod_view::{Origin, PodView};

/// How long a pod may fail to listen or to answer before status says so.
const SLOW_START: Duration = Duration::from_secs(30);
const UNREACHABLE_LIMIT: Duration = Duration::from_secs(90);
/// How long the kubelet is given to say why a runtime ended.
const CAUSE_DEADLINE: Duration = Duration::from_secs(5);
/// How long a deleted pod with no calls is given to end by itself.
const QUIET_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Pod {
    pub view: Arc<PodView>,
    /// `None` without a session.
    report: Option<Report>,
    /// When the address, the session or the runtime's listening last changed.
    changed_at: Instant,
    /// Known if the pod was seen before it had an address.
    created_at: Option<Instant>,
    /// Loads that were sent and have not ended.
    claims: Vec<Claim>,
    /// Orders that were sent, and that the report may not show yet.
    retiring: bool,
    unloading: Vec<Revision>,
    /// The functions that list this pod among their instances.
    listed: Vec<Uid>,
    /// The last revision that it held, to which its crash or its log belongs.
    last_held: Option<(Uid, Revision)>,
    has_listened: bool,
    log_wanted: bool,
    drained_at: Option<Instant>,
    pub last_used: Instant,
}

#[derive(Debug)]
struct Claim {
    function: Uid,
    revision: Revision,
    wanted_at: Instant,
    sent_at: Instant,
}

/// What the API server must be told about a pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Chore {
    /// Record whose pod it is.
    Label {
        function: Uid,
        revision: Revision,
    },
    /// Hand the end of the runtime's log to [`Fleet::explain`].
    ReadLog,
    /// `None` leaves the pod its own grace period.
    Delete {
        grace_seconds: Option<u32>,
    },
    AskAgain(Duration),
}

impl Pod {
    fn new(view: Arc<PodView>, now: Instant) -> Self {
        Self {
            report: None,
            changed_at: now,
            created_at: view.address.is_none().then_some(now),
            claims: Vec::new(),
            retiring: false,
            unloading: Vec::new(),
            listed: Vec::new(),
            last_held: None,
            has_listened: view.labelled,
            log_wanted: false,
            drained_at: None,
            last_used: now,
            view,
        }
    }

    /// Forgets the orders that a report shows to be over, and gives the claims among them.
    fn close_orders(&mut self, report: &Report) -> Vec<Claim> {
        let holding_of = |revision| report.holds.iter().find(|holding| holding.revision == revision);
        self.unloading.retain(|revision| {
            holding_of(*revision).is_some() || self.claims.iter().any(|claim| claim.revision == *revision)
        });
        // A claim is over when its load has ended, or when the other replica's load came first.
        let is_over = |claim: &mut Claim| match holding_of(claim.revision) {
            Some(holding) => holding.phase != Phase::Loading,
            None => {
                !report.listening
                    || report.holds.iter().any(|other| !self.view.shared || other.function == claim.function)
            }
        };
        self.claims.extract_if(.., is_over).collect()
    }

    fn is_leaving(&self) -> bool {
        self.retiring
            || self.view.terminating
            || self.view.ended
            || self.report.as_ref().is_some_and(|report| report.retired.is_some())
    }

    pub fn is_warm(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.listening)
    }

    fn has_taken(&self, function: impl Fn(&Uid) -> bool) -> bool {
        let holds = self.report.iter().flat_map(|report| &report.holds).map(|holding| &holding.function);
        holds.chain(self.claims.iter().map(|claim| &claim.function)).any(function)
    }

    fn has_unfinished_load(&self, revision: Revision) -> bool {
        let mut holds = self.report.iter().flat_map(|report| &report.holds);
        holds.find(|holding| holding.revision == revision).is_some_and(|holding| match &holding.phase {
            Phase::Failed(failure) => failure.fault == Fault::Timeout,
            phase => *phase == Phase::Loading,
        })
    }

    pub fn is_empty_and_listening(&self) -> bool {
        self.is_warm() && !self.is_leaving() && !self.has_taken(|_| true)
    }

    /// For members of a pool.
    pub fn can_take(&self, function: &Uid) -> bool {
        self.is_warm() && !self.has_taken(|other| other == function)
    }

    pub fn is_unused(&self) -> bool {
        self.listed.is_empty()
    }

    fn is_member(&self) -> bool {
        let taken = self.has_taken(|_| true) || self.last_held.is_some() || self.view.labelled;
        !self.is_leaving() && (self.view.shared || !taken)
    }

    pub fn trouble(&self, now: Instant) -> Option<Verdict> {
        let slow = self.view.address.is_some() && now - self.changed_at >= SLOW_START;
        self.view.stuck.clone().or_else(|| match (slow, &self.report) {
            (false, _) => None,
            (true, Some(_)) => Some(Verdict::no(
                "RuntimeNotListening",
                "the runtime does not open its port; check its image and its log",
            )),
            (true, None) => {
                Some(Verdict::no("AgentUnreachable", "the operator cannot reach the pods; check NetworkPolicies"))
            }
        })
    }

    /// The functions that can be called here, now or once loaded.
    fn instances(&self) -> Vec<(Uid, Revision, Stage)> {
        if let (Origin::Container(function), Some(revision)) = (&self.view.origin, self.view.revision) {
            let serves = self.view.ready && !self.view.terminating && self.view.address.is_some();
            return Vec::from_iter(serves.then(|| (function.clone(), revision, Stage::Serving)));
        }
        let Some(report) = self.report.as_ref().filter(|_| !self.is_leaving()) else { return Vec::new() };
        let reported = report.holds.iter().filter_map(|holding| {
            let stage = match holding.phase {
                Phase::Loading => Stage::Loading,
                Phase::Serving(_) => Stage::Serving,
                Phase::InUse => Stage::InUse,
                Phase::Failed(_) | Phase::Draining | Phase::Drained => return None,
            };
            Some((holding.function.clone(), holding.revision, stage))
        });
        let unreported =
            self.claims.iter().filter(|claim| report.holds.iter().all(|holding| holding.revision != claim.revision));
        let claimed = unreported.map(|claim| (claim.function.clone(), claim.revision, Stage::Loading));
        reported.chain(claimed).filter(|(_, revision, _)| !self.unloading.contains(revision)).collect()
    }

    fn chore(&self, now: Instant) -> Option<Chore> {
        let after = |since: Instant, wait: Duration, grace_seconds| match wait.checked_sub(now - since) {
            Some(left) if !left.is_zero() => Chore::AskAgain(left),
            _ => Chore::Delete { grace_seconds },
        };
        let is_container = matches!(self.view.origin, Origin::Container(_));
        if self.view.terminating {
            // A process that ignores SIGTERM would hold its pod for the whole grace period.
            let quiet_since = if is_container { Some(self.last_used) } else { self.drained_at };
            return quiet_since.map(|since| after(since, QUIET_DEADLINE, Some(0)));
        }
        if self.log_wanted {
            return Some(Chore::ReadLog);
        }
        let runtime_gone = self.report.as_ref().is_some_and(|report| report.retired == Some(Retirement::RuntimeGone));
        match (self.drained_at, &self.report) {
            _ if is_container => None,
            _ if self.view.ended => Some(Chore::Delete { grace_seconds: None }),
            (Some(since), _) if runtime_gone => Some(after(since, CAUSE_DEADLINE, Some(1))),
            (Some(_), _) => Some(Chore::Delete { grace_seconds: Some(1) }),
            (None, None) if self.retiring && !self.has_listened => Some(Chore::Delete { grace_seconds: None }),
            (None, None) if self.view.address.is_some() && self.view.stuck.is_none() => {
                Some(after(self.changed_at, UNREACHABLE_LIMIT, None))
            }
            (None, _) if self.view.labelled || self.view.shared => None,
            (None, _) => {
                let (function, revision, _) =
                    self.instances().into_iter().find(|(.., stage)| *stage != Stage::Loading)?;
                Some(Chore::Label { function, revision })
            }
        }
    }
}
