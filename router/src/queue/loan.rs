//! The borrower's side of the slot protocol, for one revision on one pod.
//!
//! ```text
//!  Access:   Open <--- time passes --- Resting <--- all slots returned --- Closed
//!             |                          ^                                   ^
//!             +-- refused, session lost -+                                   |
//!             +-- the pod closes, a call times out, or its one call ends ----+
//!
//!  Session:  None --- a message is sent ---> Open --- breaks while calls run ---> Lost
//!             ^                               |                                    |
//!             +-- quiet, or breaks when idle -+-------------- time passes ---------+
//! ```

use std::time::Duration;

use fissile_process::Backoff;
use fissile_wire::{
    Revision,
    slots::{ToBorrower, ToLender},
};
use tokio::time::Instant;

use super::{Effect, PodKey, SlotUse};

/// How long a pod is left alone after a refused connection or a lost session.
const REST: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_millis(1600));
/// How long a pod that closed is left alone, should the operator go on naming it.
const CLOSED_REST: Duration = Duration::from_secs(1);
/// A recalled slot serves waiting calls until at least this long after it was lent. Its pod is idle while it is
/// passed on, so doing that after every short call would cost more than the calls do.
pub(super) const TURN: Duration = Duration::from_millis(8);
/// With many calls waiting, a turn serves this share of them.
const TURN_DIVISOR: u32 = 16;
pub(super) const LONGEST_TURN: Duration = Duration::from_millis(100);
pub(super) const QUIET: Duration = Duration::from_secs(50);

/// How a pod takes calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Terms {
    /// It has no agent, and takes any number.
    Unlimited,
    Slots(Revision),
    /// It has one slot, good for one call.
    Once(Revision),
}

/// Whether calls may go to the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Access {
    Open,
    /// It is open again from then on.
    Resting {
        until: Instant,
    },
    /// The slots that we hold are good for nothing but returning. A rest may follow.
    Closed {
        rests_until: Option<Instant>,
    },
}

/// Our session with the pod's agent.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Session {
    None,
    Open {
        quiet_since: Option<Instant>,
    },
    /// Calls outlived it, so a new one must be opened to tell the agent of them.
    Lost {
        resume_at: Instant,
    },
}

pub(super) struct Loan {
    pub key: PodKey,
    terms: Terms,
    access: Access,
    session: Session,
    /// The operator names the pod.
    listed: bool,
    /// Slots that are lent to us, idle or in use.
    held: u32,
    /// May exceed `held`: calls outlive the session that lent their slots.
    running: u32,
    /// A lower bound on the agent's count of the slots that we want, since a `Want` can cross a `Lend`.
    wanted: u32,
    /// A `Want` may stand at the agent.
    asked: bool,
    /// Set by a recall: the most slots that we may keep.
    keep: Option<u32>,
    /// Until then, a recalled slot still serves our waiting calls.
    turn_ends: Option<Instant>,
    /// Failures to reach the pod since its last answer. Each lengthens the next rest.
    failures: u32,
    /// The calls with no slot, as the agent has been told.
    orphans: u32,
    last_start: Option<Instant>,
    /// A call has started since the last check for a quiet loan.
    used: bool,
}

impl Loan {
    pub fn new(key: PodKey, terms: Terms) -> Self {
        Self {
            key,
            terms,
            access: Access::Open,
            session: Session::None,
            listed: false,
            held: 0,
            running: 0,
            wanted: 0,
            asked: false,
            keep: None,
            turn_ends: None,
            failures: 0,
            orphans: 0,
            last_start: None,
            used: false,
        }
    }

    pub fn list(&mut self, listed: bool) {
        if listed && !self.listed {
            self.access = match self.access {
                Access::Closed { .. } => Access::Closed { rests_until: None },
                Access::Open | Access::Resting { .. } => Access::Open,
            };
        }
        self.listed = listed;
    }

    pub fn is_open(&self, now: Instant) -> bool {
        match self.access {
            Access::Open => self.listed,
            Access::Resting { until } => self.listed && until <= now,
            Access::Closed { .. } => false,
        }
    }

    pub fn can_start(&self, now: Instant) -> bool {
        (self.held > self.running || self.terms == Terms::Unlimited) && self.is_open(now)
    }

    pub fn can_ask(&self, now: Instant) -> bool {
        match self.terms {
            Terms::Unlimited => false,
            Terms::Slots(_) => self.is_open(now),
            Terms::Once(_) => self.is_open(now) && self.held == 0 && self.running == 0,
        }
    }

    /// Orders pods by their calls, and equal ones by whose turn it is.
    pub fn busyness(&self) -> (u32, Option<Instant>) {
        (self.running, self.last_start)
    }

    pub fn running(&self) -> u32 {
        self.running
    }

    pub fn holds_slots(&self) -> bool {
        self.held > 0
    }

    pub fn has_asked(&self) -> bool {
        self.asked
    }

    /// Whether some router, this one included, already waits for this pod.
    pub fn is_contested(&self) -> bool {
        self.wanted > 0 || self.keep.is_some() && self.held > 0
    }

    pub fn rests_until(&self) -> Option<Instant> {
        match self.access {
            Access::Open => None,
            Access::Resting { until } => Some(until),
            Access::Closed { rests_until } => rests_until,
        }
    }

    pub fn resume_at(&self) -> Option<Instant> {
        match self.session {
            Session::Lost { resume_at } => Some(resume_at),
            Session::None | Session::Open { .. } => None,
        }
    }

    pub fn start(&mut self, now: Instant) {
        self.running += 1;
        self.last_start = Some(now);
    }

    pub fn finish<W>(&mut self, outcome: SlotUse, now: Instant, effects: &mut Vec<Effect<W>>) {
        self.running = self.running.saturating_sub(1);
        self.used = true;
        match outcome {
            SlotUse::Unused => {}
            SlotUse::ConnectionRefused => {
                self.failed(now);
                self.send(|_| ToLender::Refused, effects);
            }
            SlotUse::TimedOut if self.terms != Terms::Unlimited => {
                self.close(now);
                self.send(|revision| ToLender::TimedOut { revision }, effects);
            }
            SlotUse::TimedOut | SlotUse::Ended { .. } => self.failures = 0,
        }
        if matches!((self.terms, outcome), (Terms::Once(_), SlotUse::Ended { .. } | SlotUse::TimedOut)) {
            self.close(now);
            if std::mem::take(&mut self.held) > 0 {
                self.send(|revision| ToLender::Spent { revision }, effects);
            }
        } else if self.keep.is_some_and(|keep| self.held > keep.max(self.running)) && self.turn_is_over(now) {
            self.give_back(1, effects);
        }
    }

    /// `backlog` is how long one slot would take for all the calls that wait.
    pub fn hear(&mut self, message: ToBorrower, backlog: Duration, now: Instant) {
        match message {
            ToBorrower::Lend { slots, .. } => {
                self.held = self.held.saturating_add(slots);
                self.wanted = self.wanted.saturating_sub(slots);
                self.turn_ends = Some(now + (backlog / TURN_DIVISOR).clamp(TURN, LONGEST_TURN));
            }
            ToBorrower::Recall { keep, .. } => self.keep = Some(keep),
            ToBorrower::Relax { .. } => self.keep = None,
            ToBorrower::Closed { .. } => {
                self.close(now);
                (self.wanted, self.keep) = (0, None);
            }
        }
    }

    pub fn session_ended(&mut self, now: Instant) {
        self.held = 0;
        self.wanted = 0;
        self.asked = false;
        self.keep = None;
        self.orphans = 0;
        self.failed(now);
        self.session = match self.rests_until() {
            Some(resume_at) if self.running > 0 => Session::Lost { resume_at },
            _ => Session::None,
        };
    }

    /// Renews a `Want` only when it is used up or the need has doubled.
    pub fn ask<W>(&mut self, calls: u32, effects: &mut Vec<Effect<W>>) {
        let slots = if matches!(self.terms, Terms::Once(_)) { 1 } else { calls };
        if slots >= self.wanted.saturating_mul(2) {
            (self.wanted, self.asked) = (slots, true);
            self.send(|revision| ToLender::Want { revision, slots }, effects);
        }
    }

    pub fn withdraw<W>(&mut self, effects: &mut Vec<Effect<W>>) {
        if std::mem::take(&mut self.asked) {
            self.wanted = 0;
            self.send(|revision| ToLender::Want { revision, slots: 0 }, effects);
        }
    }

    /// Returns the idle slots that we may not keep. False once nothing is left to remember.
    pub fn settle<W>(&mut self, now: Instant, effects: &mut Vec<Effect<W>>) -> bool {
        let calls = self.running.saturating_sub(self.held);
        if self.resume_at().is_some_and(|at| at <= now) {
            self.session = Session::None;
        }
        if self.resume_at().is_none() && self.orphans != calls {
            self.orphans = calls;
            self.send(|revision| ToLender::Orphans { revision, calls }, effects);
        }
        let open = self.is_open(now);
        if !open {
            self.withdraw(effects);
        }
        if !open || self.keep.is_some() || matches!(self.terms, Terms::Once(_)) {
            self.give_back(self.held.saturating_sub(self.running), effects);
        }
        if let Access::Closed { rests_until } = self.access
            && self.held == 0
        {
            self.access = rests_until.map_or(Access::Open, |until| Access::Resting { until });
        }
        let needed = self.listed || self.running > 0;
        if !needed {
            effects.push(Effect::Forget(self.key));
        }
        needed
    }

    pub fn take_used<W>(&mut self, now: Instant, effects: &mut Vec<Effect<W>>) -> bool {
        let used = std::mem::take(&mut self.used) || self.running > 0;
        let Session::Open { quiet_since } = &mut self.session else { return used };
        if used || self.asked {
            *quiet_since = None;
        } else if now.duration_since(*quiet_since.get_or_insert(now)) >= QUIET {
            self.give_back(self.held, effects);
            self.session = Session::None;
            self.keep = None;
            effects.push(Effect::HangUp(self.key));
        }
        used
    }

    fn turn_is_over(&self, now: Instant) -> bool {
        self.turn_ends.is_none_or(|end| end <= now)
    }

    /// Failures during one rest count as one.
    fn failed(&mut self, now: Instant) {
        if self.rests_until().is_some_and(|until| now < until) {
            return;
        }
        self.failures = self.failures.saturating_add(1);
        let until = now + REST.after(self.failures);
        self.access = match self.access {
            Access::Closed { .. } => Access::Closed { rests_until: Some(until) },
            Access::Open | Access::Resting { .. } => Access::Resting { until },
        };
    }

    fn close(&mut self, now: Instant) {
        self.access = Access::Closed { rests_until: self.rests_until().max(Some(now + CLOSED_REST)) };
    }

    fn give_back<W>(&mut self, slots: u32, effects: &mut Vec<Effect<W>>) {
        if slots > 0 {
            self.held -= slots;
            self.send(|revision| ToLender::Return { revision, slots }, effects);
        }
    }

    fn send<W>(&mut self, message: impl FnOnce(Revision) -> ToLender, effects: &mut Vec<Effect<W>>) {
        if let Terms::Slots(revision) | Terms::Once(revision) = self.terms {
            if !matches!(self.session, Session::Open { .. }) {
                self.session = Session::Open { quiet_since: None };
            }
            effects.push(Effect::Send(self.key, message(revision)));
        }
    }
}
