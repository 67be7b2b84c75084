//! The borrower's side of the slot protocol, for one revision on one pod.

use std::time::Duration;

use fissile_wire::{
    Revision,
    slots::{ToBorrower, ToLender},
};
use tokio::time::Instant;

use super::{Effect, Outcome, PodKey};

/// How long a pod is left alone after a refused connection or a lost session. It doubles each time in a row.
const REST: Duration = Duration::from_millis(100);
const MOST_DOUBLINGS: u32 = 4;
/// How long a pod that closed is left alone, should the operator go on naming it.
const CLOSED_REST: Duration = Duration::from_secs(1);
/// A recalled slot serves waiting calls until this long after it was lent. Passing it on after
/// every short call would cost more than the calls do.
pub(super) const TURN: Duration = Duration::from_millis(8);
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

pub(super) struct Loan {
    pub key: PodKey,
    terms: Terms,
    listed: bool,
    held: u32,
    /// May exceed `held`: calls outlive the session that lent their slots.
    running: u32,
    /// A lower bound on the agent's count of our wish, since a `Want` can cross a `Lend`.
    wanted: u32,
    /// A wish may stand at the agent.
    asked: bool,
    keep: Option<u32>,
    turn_ends: Option<Instant>,
    /// The slots that we hold are good for nothing but returning.
    closed: bool,
    rests_until: Option<Instant>,
    failures: u32,
    /// The calls with no slot, as the agent has been told.
    orphans: u32,
    /// When to open a new session for their sake.
    resume_at: Option<Instant>,
    last_start: Option<Instant>,
    used: bool,
    in_session: bool,
    quiet_since: Option<Instant>,
}

impl Loan {
    pub fn new(key: PodKey, terms: Terms) -> Self {
        Self {
            key,
            terms,
            listed: false,
            held: 0,
            running: 0,
            wanted: 0,
            asked: false,
            keep: None,
            turn_ends: None,
            closed: false,
            rests_until: None,
            failures: 0,
            orphans: 0,
            resume_at: None,
            last_start: None,
            used: false,
            in_session: false,
            quiet_since: None,
        }
    }

    pub fn list(&mut self, listed: bool) {
        if listed && !self.listed {
            self.rests_until = None;
        }
        self.listed = listed;
    }

    pub fn is_open(&self, now: Instant) -> bool {
        self.listed && !self.closed && self.rests_until.is_none_or(|until| until <= now)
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
    pub fn load(&self) -> (u32, Option<Instant>) {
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
        self.rests_until
    }

    pub fn resume_at(&self) -> Option<Instant> {
        self.resume_at
    }

    pub fn start(&mut self, now: Instant) {
        self.running += 1;
        self.last_start = Some(now);
    }

    pub fn finish<W>(&mut self, outcome: Outcome, now: Instant, effects: &mut Vec<Effect<W>>) {
        self.running = self.running.saturating_sub(1);
        self.used = true;
        match outcome {
            Outcome::Unused => {}
            Outcome::ConnectionRefused => {
                self.failed(now);
                self.send(|_| ToLender::Refused, effects);
            }
            Outcome::TimedOut if self.terms != Terms::Unlimited => {
                self.close(now);
                self.send(|revision| ToLender::TimedOut { revision }, effects);
            }
            Outcome::TimedOut | Outcome::Ended { .. } => self.failures = 0,
        }
        if matches!((self.terms, outcome), (Terms::Once(_), Outcome::Ended { .. } | Outcome::TimedOut)) {
            self.close(now);
            if std::mem::take(&mut self.held) > 0 {
                self.send(|revision| ToLender::Spent { revision }, effects);
            }
        } else if self.keep.is_some_and(|keep| self.held > keep.max(self.running)) && self.turn_ends <= Some(now) {
            self.give_back(1, effects);
        }
    }

    pub fn hear(&mut self, message: ToBorrower, now: Instant) {
        match message {
            ToBorrower::Lend { slots, .. } => {
                self.held = self.held.saturating_add(slots);
                self.wanted = self.wanted.saturating_sub(slots);
                self.turn_ends = Some(now + TURN);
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
        (self.held, self.wanted, self.asked, self.keep, self.in_session) = (0, 0, false, None, false);
        self.orphans = 0;
        self.failed(now);
        self.resume_at = self.rests_until.filter(|_| self.running > 0);
    }

    /// Renews a wish only when it is used up or the need has doubled.
    pub fn wish<W>(&mut self, calls: u32, effects: &mut Vec<Effect<W>>) {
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
        self.resume_at.take_if(|at| *at <= now);
        if self.resume_at.is_none() && std::mem::replace(&mut self.orphans, calls) != calls {
            self.send(|revision| ToLender::Orphans { revision, calls }, effects);
        }
        let open = self.is_open(now);
        if !open {
            self.withdraw(effects);
        }
        if !open || self.keep.is_some() || matches!(self.terms, Terms::Once(_)) {
            self.give_back(self.held.saturating_sub(self.running), effects);
        }
        self.closed &= self.held > 0;
        let needed = self.listed || self.running > 0;
        if !needed {
            effects.push(Effect::Forget(self.key));
        }
        needed
    }

    pub fn take_used<W>(&mut self, now: Instant, effects: &mut Vec<Effect<W>>) -> bool {
        let used = std::mem::take(&mut self.used) || self.running > 0;
        if used || self.asked || !self.in_session {
            self.quiet_since = None;
        } else if now.duration_since(*self.quiet_since.get_or_insert(now)) >= QUIET {
            self.give_back(self.held, effects);
            (self.in_session, self.keep) = (false, None);
            effects.push(Effect::HangUp(self.key));
        }
        used
    }

    fn failed(&mut self, now: Instant) {
        if self.rests_until <= Some(now) {
            self.rest(now + REST * (1 << self.failures));
            self.failures = MOST_DOUBLINGS.min(self.failures + 1);
        }
    }

    fn close(&mut self, now: Instant) {
        self.closed = true;
        self.rest(now + CLOSED_REST);
    }

    fn rest(&mut self, until: Instant) {
        self.rests_until = self.rests_until.max(Some(until));
    }

    fn give_back<W>(&mut self, slots: u32, effects: &mut Vec<Effect<W>>) {
        if slots > 0 {
            self.held -= slots;
            self.send(|revision| ToLender::Return { revision, slots }, effects);
        }
    }

    fn send<W>(&mut self, message: impl FnOnce(Revision) -> ToLender, effects: &mut Vec<Effect<W>>) {
        if let Terms::Slots(revision) | Terms::Once(revision) = self.terms {
            self.in_session = true;
            effects.push(Effect::Send(self.key, message(revision)));
        }
    }
}
