//! One function's waiting calls and borrowed slots, as a state machine with no clock and no I/O.
//!
//! Each input leaves [`Effect`]s for the caller to carry out, and [`Queue::next_tick`] says when
//! time alone will change something.

mod demand;
mod loan;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod scale;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod world;

use std::{collections::BTreeMap, time::Duration};

use fissile_wire::{
    link::ColdStartFailure,
    slots::{ToBorrower, ToLender},
};
use tokio::time::Instant;

pub use self::{demand::Report, loan::Terms};
use self::{demand::Reporter, loan::Loan};

/// Calls that wait this long ask four times as many pods, and so on.
const WIDEN_AFTER: Duration = Duration::from_millis(2);
/// Wishes outlive the last waiting call, so that a queue that keeps emptying sends no messages.
const WISH_LINGER: Duration = Duration::from_millis(25);

/// Names one revision on one pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodKey(pub u64);

/// What the Function and the router's settings say about waiting.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Policy {
    pub capacity: usize,
    /// The longest wait for a slot while the function has pods.
    pub slot_deadline: Duration,
    /// The longest wait while it has none.
    pub pod_deadline: Duration,
    /// Even out calls over the pods. Otherwise early pods are filled, so that late ones go idle.
    pub spread: bool,
    /// Every call needs a pod of its own.
    pub once: bool,
}

/// A place in the queue. A call that a runtime refused comes back with the one it had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Such calls stand behind all others.
    gives_way: bool,
    since: Instant,
    number: u64,
}

impl Position {
    pub fn giving_way(self, gives_way: bool) -> Self {
        Self { gives_way, ..self }
    }
}

/// Why a call gets no slot.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    QueueFull,
    NoSlotInTime,
    NoPodInTime,
    Failed(ColdStartFailure),
}

/// How the use of a slot ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SlotUse {
    Unused,
    ConnectionRefused,
    Ended { after: Duration },
    TimedOut,
}

/// `W` stands for a waiting call.
#[derive(Debug, PartialEq)]
pub enum Effect<W> {
    /// The call now holds a slot, which must come back through [`Queue::finish`].
    Start(W, PodKey),
    Refuse(W, Refusal),
    /// To the pod's agent, over a session that is opened if there is none.
    Send(PodKey, ToLender),
    /// The session is not needed until the next `Send`.
    HangUp(PodKey),
    /// The key will not occur again.
    Forget(PodKey),
    Demand(Report),
}

pub struct Queue<W> {
    policy: Policy,
    /// In the operator's order, then pods that have left its list and still run calls.
    loans: Vec<Loan>,
    waiting: BTreeMap<Position, W>,
    positions: u64,
    /// Since when some pod has been taking calls.
    served_since: Option<Instant>,
    widen_at: Option<Instant>,
    withdraw_at: Option<Instant>,
    reporter: Reporter,
    effects: Vec<Effect<W>>,
}

impl<W> Default for Queue<W> {
    fn default() -> Self {
        Self {
            policy: Policy::default(),
            loans: Vec::new(),
            waiting: BTreeMap::new(),
            positions: 0,
            served_since: None,
            widen_at: None,
            withdraw_at: None,
            reporter: Reporter::default(),
            effects: Vec::new(),
        }
    }
}

impl<W> Queue<W> {
    /// Takes an idle slot, unless that would pass a waiting call.
    pub fn try_start(&mut self, policy: Policy, now: Instant) -> Option<PodKey> {
        self.policy = policy;
        if self.waiting.is_empty() { self.start(now) } else { None }
    }

    pub fn position(&mut self, since: Instant) -> Position {
        self.positions += 1;
        Position { gives_way: false, since, number: self.positions }
    }

    pub fn wait(&mut self, position: Position, call: W, now: Instant) {
        self.waiting.insert(position, call);
        if self.waiting.len() > self.policy.capacity
            && let Some((_, youngest)) = self.waiting.pop_last()
        {
            self.effects.push(Effect::Refuse(youngest, Refusal::QueueFull));
        }
        self.tick(now);
    }

    pub fn leave(&mut self, position: Position, now: Instant) {
        if self.waiting.remove(&position).is_some() {
            self.tick(now);
        }
    }

    pub fn finish(&mut self, pod: PodKey, outcome: SlotUse, now: Instant) {
        if let SlotUse::Ended { after } = outcome {
            self.reporter.completed(after);
        }
        if let Some(loan) = self.loans.iter_mut().find(|loan| loan.key == pod) {
            loan.finish(outcome, now, &mut self.effects);
        }
        self.tick(now);
    }

    /// Replaces the list of pods that take new calls.
    pub fn set_pods(&mut self, pods: impl IntoIterator<Item = (PodKey, Terms)>, now: Instant) {
        let mut known: BTreeMap<_, _> = self.loans.drain(..).map(|loan| (loan.key, loan)).collect();
        for (key, terms) in pods {
            let mut loan = known.remove(&key).unwrap_or_else(|| Loan::new(key, terms));
            loan.list(true);
            self.loans.push(loan);
        }
        for mut loan in known.into_values() {
            loan.list(false);
            self.loans.push(loan);
        }
        self.tick(now);
    }

    pub fn hear(&mut self, pod: PodKey, message: ToBorrower, now: Instant) {
        let backlog = self.reporter.time_for(self.waiting.len());
        if let Some(loan) = self.loans.iter_mut().find(|loan| loan.key == pod) {
            loan.hear(message, backlog, now);
            if self.waiting.is_empty() && loan.is_contested() {
                // A lingering `Want` would pull slots away from a router that has calls for them.
                loan.withdraw(&mut self.effects);
            }
        }
        self.tick(now);
    }

    pub fn session_ended(&mut self, pod: PodKey, now: Instant) {
        if let Some(loan) = self.loans.iter_mut().find(|loan| loan.key == pod) {
            loan.session_ended(now);
        }
        self.tick(now);
    }

    pub fn fail(&mut self, failure: &ColdStartFailure, now: Instant) {
        let calls = std::mem::take(&mut self.waiting).into_values();
        self.effects.extend(calls.map(|call| Effect::Refuse(call, Refusal::Failed(failure.clone()))));
        self.tick(now);
    }

    /// Ends a heartbeat: names the pods that it saw used, and lets go of those that have long been quiet.
    pub fn take_used(&mut self, now: Instant) -> Vec<PodKey> {
        self.loans.iter_mut().filter_map(|loan| loan.take_used(now, &mut self.effects).then_some(loan.key)).collect()
    }

    /// Does all that the state and the time call for.
    pub fn tick(&mut self, now: Instant) {
        while !self.waiting.is_empty()
            && let Some(pod) = self.start(now)
            && let Some((_, call)) = self.waiting.pop_first()
        {
            self.effects.push(Effect::Start(call, pod));
        }
        self.loans.retain_mut(|loan| loan.settle(now, &mut self.effects));
        let served = self.loans.iter().any(|loan| loan.is_open(now));
        self.served_since = served.then(|| self.served_since.unwrap_or(now));

        while self.deadline().is_some_and(|deadline| deadline <= now)
            && let Some(call) = self.longest_waiting().and_then(|position| self.waiting.remove(&position))
        {
            self.effects.push(Effect::Refuse(call, if served { Refusal::NoSlotInTime } else { Refusal::NoPodInTime }));
        }
        match self.oldest() {
            Some(since) => self.ask(since, now),
            None => self.withdraw(now),
        }
        let backlog = self.oldest().map(|since| (self.waiting.len(), since));
        self.effects
            .extend(self.reporter.report(backlog, self.served_since, self.policy.once, now).map(Effect::Demand));
    }

    pub fn next_tick(&self, now: Instant) -> Option<Instant> {
        let resumes = self.loans.iter().filter_map(Loan::resume_at);
        let Some(oldest) = self.oldest() else { return resumes.chain(self.withdraw_at).min() };
        let rests = self.loans.iter().map(|loan| loan.rests_until().filter(|until| *until > now));
        [self.deadline(), self.widen_at, Some(self.reporter.due(oldest))]
            .into_iter()
            .chain(rests)
            .flatten()
            .chain(resumes)
            .min()
    }

    pub fn effects(&mut self) -> std::vec::Drain<'_, Effect<W>> {
        self.effects.drain(..)
    }

    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    pub fn running(&self) -> u32 {
        self.loans.iter().map(Loan::running).sum()
    }

    pub fn has_pod(&self, now: Instant) -> bool {
        self.loans.iter().any(|loan| loan.is_open(now))
    }

    fn oldest(&self) -> Option<Instant> {
        self.longest_waiting().map(|position| position.since)
    }

    fn longest_waiting(&self) -> Option<Position> {
        let first = *self.waiting.first_key_value()?.0;
        let sorted_before = self.waiting.range(..first.giving_way(true)).rev().map(|(position, _)| *position);
        let older_but_giving_way = sorted_before.take_while(|position| position.gives_way).last();
        older_but_giving_way.or(Some(first))
    }

    fn deadline(&self) -> Option<Instant> {
        Some(match (self.oldest()?, self.served_since) {
            (since, Some(served_since)) => since.max(served_since) + self.policy.slot_deadline,
            (since, None) => since + self.policy.pod_deadline,
        })
    }

    fn start(&mut self, now: Instant) -> Option<PodKey> {
        let mut free = self.loans.iter_mut().filter(|loan| loan.can_start(now));
        let loan = if self.policy.spread { free.min_by_key(|loan| loan.busyness()) } else { free.next() }?;
        let (key, others) = (loan.key, loan.running());
        loan.start(now);
        self.reporter.started(now);
        if self.policy.spread && others > 0 {
            self.reach_for_a_lighter_pod(others, now);
        }
        Some(key)
    }

    /// Without this, a router that is never short of slots would never learn of a new pod's.
    fn reach_for_a_lighter_pod(&mut self, than: u32, now: Instant) {
        let lighter = |loan: &&mut Loan| loan.running() < than && loan.can_ask(now) && !loan.is_contested();
        if let Some(loan) = self.loans.iter_mut().find(lighter) {
            loan.ask(1, &mut self.effects);
            self.withdraw_at.get_or_insert(now + WISH_LINGER);
        }
    }

    /// Asks the pods that we borrow from already, and one more for each call; more as the calls age.
    fn ask(&mut self, oldest: Instant, now: Instant) {
        // Borrowing a `once` pod takes it from the other routers, so no more are asked than needed.
        let most_steps = if self.policy.once { 0 } else { 8 };
        let steps = (now.duration_since(oldest).as_micros() / WIDEN_AFTER.as_micros()).min(most_steps.into()) as u32;
        let calls = u32::try_from(self.waiting.len()).unwrap_or(u32::MAX);
        let mut pods_to_ask = u64::from(calls) * 4_u64.pow(steps);
        (self.widen_at, self.withdraw_at) = (None, None);
        for loan in self.loans.iter_mut().filter(|loan| loan.can_ask(now)) {
            if !loan.holds_slots() {
                if pods_to_ask == 0 {
                    self.widen_at = (steps < most_steps).then(|| oldest + WIDEN_AFTER * (steps + 1));
                    continue;
                }
                pods_to_ask -= 1;
            }
            loan.ask(calls, &mut self.effects);
        }
    }

    fn withdraw(&mut self, now: Instant) {
        self.widen_at = None;
        if !self.loans.iter().any(Loan::has_asked) {
            self.withdraw_at = None;
        } else if *self.withdraw_at.get_or_insert(now + WISH_LINGER) <= now {
            self.withdraw_at = None;
            self.loans.iter_mut().for_each(|loan| loan.withdraw(&mut self.effects));
        }
    }
}
