//! One function's [`Queue`], with the clock, the sessions and the wake-ups that it lacks.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use fissile_wire::{
    PodSetId,
    link::{ColdStartFailure, Demand, Pod, Usage},
    slots::ToBorrower,
};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, Semaphore, oneshot},
    time::{Instant, timeout_at},
};

use super::{
    link::Links,
    queue_table::QueueTable,
    route_counts::RouteCounts,
    sessions::{Session, Sessions},
};
use crate::{
    connections::Endpoint,
    metrics::CallCounts,
    queue::{Effect, PodKey, Policy, Position, Queue, Refusal, SlotUse, Terms},
};

/// Once this many full queues' worth of calls wait at a router, a function may queue only a few.
const FULL_QUEUES: usize = 10;
const FEW_CALLS: usize = 16;
/// Half of what all functions may hold, so that one which hangs stops no other's events.
const SIGNED_BYTES: usize = 64 << 20;

type Waiter = oneshot::Sender<Result<Slot, Refusal>>;

pub struct CallQueue {
    pub(super) pod_set: PodSetId,
    pub counts: Mutex<CallCounts>,
    /// The memory that is left for the bodies of its signed calls.
    pub signed_bytes: Arc<Semaphore>,
    state: Mutex<State>,
    tick_sooner: Notify,
    queue_table: Arc<QueueTable>,
    sessions: Arc<Sessions>,
    links: Arc<Links>,
}

#[derive(Default)]
struct State {
    queue: Queue<Waiter>,
    pods: BTreeMap<PodKey, KnownPod>,
    keys: u64,
    /// When the task that ticks the queue wakes next. It runs only while there is a reason.
    tick_at: Option<Instant>,
    called: bool,
    routes: RouteCounts,
    /// As the function table has them.
    active: bool,
    waiting: usize,
}

struct KnownPod {
    endpoint: Arc<Endpoint>,
    session: Option<Arc<Session>>,
}

/// Whether a call has had to queue.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Waited {
    #[default]
    No,
    ForSlot,
    ForPod,
}

/// What a call keeps from one attempt to the next.
pub struct Admission<'a> {
    /// It outlives a caller who leaves meanwhile.
    pub waited: &'a mut Waited,
    arrived: Instant,
    gives_way: bool,
    position: Option<Position>,
}

impl<'a> Admission<'a> {
    pub fn new(arrived: Instant, waited: &'a mut Waited) -> Self {
        Self { waited, arrived, gives_way: false, position: None }
    }

    /// For a stored call, for which nobody holds a connection open.
    pub fn behind_callers(arrived: Instant, waited: &'a mut Waited) -> Self {
        Self { gives_way: true, ..Self::new(arrived, waited) }
    }
}

/// The right to run one call on one pod. Dropping it gives it back.
pub struct Slot {
    call_queue: Arc<CallQueue>,
    key: PodKey,
    pub endpoint: Arc<Endpoint>,
    state: Use,
}

enum Use {
    Running { since: Instant },
    Settled(SlotUse),
}

impl Slot {
    pub fn begin(&mut self, now: Instant) {
        self.state = Use::Running { since: now };
    }

    pub fn mark(&mut self, outcome: SlotUse) {
        self.state = Use::Settled(outcome);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let now = Instant::now();
        let outcome = match self.state {
            Use::Running { since } => SlotUse::Ended { after: now.duration_since(since) },
            Use::Settled(outcome) => outcome,
        };
        self.call_queue.update(now, |state| {
            state.called = true;
            state.queue.finish(self.key, outcome, now);
        });
    }
}

/// Frees the place of a caller who leaves.
struct Leaving<'a>(&'a Arc<CallQueue>, Option<Position>);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        if let Some(position) = self.1 {
            let now = Instant::now();
            self.0.update(now, |state| state.queue.leave(position, now));
        }
    }
}

impl Drop for CallQueue {
    fn drop(&mut self) {
        self.queue_table.forget(&self.pod_set);
    }
}

impl CallQueue {
    pub(super) fn new(
        pod_set: PodSetId,
        queue_table: Arc<QueueTable>,
        sessions: Arc<Sessions>,
        links: Arc<Links>,
    ) -> Self {
        let (counts, state, tick_sooner) = Default::default();
        let signed_bytes = Arc::new(Semaphore::new(SIGNED_BYTES));
        Self { pod_set, counts, signed_bytes, state, tick_sooner, queue_table, sessions, links }
    }

    pub async fn acquire(
        self: &Arc<Self>,
        mut policy: Policy,
        place: &mut Admission<'_>,
        now: Instant,
    ) -> Result<Slot, Refusal> {
        if self.queue_table.waiting() >= policy.capacity.saturating_mul(FULL_QUEUES) {
            policy.capacity = policy.capacity.min(FEW_CALLS);
        }
        let at_once = self.update(now, |state| {
            state.called = true;
            if let Some(key) = state.queue.try_start(policy, now) {
                return Ok(self.slot(&state.pods, key));
            }
            let (waiter, answer) = oneshot::channel();
            let position =
                *place.position.get_or_insert_with(|| state.queue.position(place.arrived).giving_way(place.gives_way));
            let cold = !state.queue.has_pod(now);
            state.queue.wait(position, waiter, now);
            Err((answer, cold))
        });
        let (answer, cold) = match at_once {
            Ok(slot) => return Ok(slot),
            Err(queued) => queued,
        };
        *place.waited = (*place.waited).max(if cold { Waited::ForPod } else { Waited::ForSlot });
        let mut leaving = Leaving(self, place.position);
        let slot = answer.await.unwrap_or(Err(Refusal::NoPodInTime));
        leaving.1 = None;
        if !matches!(slot, Err(Refusal::QueueFull)) {
            self.counts.lock().waited(now.elapsed(), cold);
        }
        slot
    }

    pub fn has_pod(&self) -> bool {
        self.state.lock().queue.has_pod(Instant::now())
    }

    /// The calls that wait and those that run.
    pub fn depth(&self) -> (usize, u32) {
        let state = self.state.lock();
        (state.queue.waiting(), state.queue.running())
    }

    pub fn with_route_counts<T>(self: &Arc<Self>, change: impl FnOnce(&mut RouteCounts) -> T) -> T {
        self.update(Instant::now(), |state| change(&mut state.routes))
    }

    pub(super) fn set_pods(self: &Arc<Self>, pods: Vec<Pod>) {
        let now = Instant::now();
        self.update(now, |state| {
            let mut keys: BTreeMap<_, _> =
                state.pods.iter().map(|(key, known)| (identity(&known.endpoint.pod), *key)).collect();
            let mut listed = Vec::with_capacity(pods.len());
            for pod in pods {
                let terms = match (&pod.agent, pod.once) {
                    (None, _) => Terms::Unlimited,
                    (Some(_), false) => Terms::Slots(pod.revision),
                    (Some(_), true) => Terms::Once(pod.revision),
                };
                let key = keys.remove(&identity(&pod)).unwrap_or_else(|| {
                    state.keys += 1;
                    let known = KnownPod { endpoint: Arc::new(Endpoint::new(pod)), session: None };
                    state.pods.insert(PodKey(state.keys), known);
                    PodKey(state.keys)
                });
                listed.push((key, terms));
            }
            state.queue.set_pods(listed, now);
        });
    }

    pub(super) fn fail(self: &Arc<Self>, failure: &ColdStartFailure) {
        let now = Instant::now();
        self.update(now, |state| state.queue.fail(failure, now));
    }

    /// Takes a message, or `None` for the session's end. False if this call queue has let go of the session.
    pub(super) fn hear(self: &Arc<Self>, key: PodKey, from: &Arc<Session>, message: Option<ToBorrower>) -> bool {
        let now = Instant::now();
        self.update(now, |state| {
            let Some(known) = state.pods.get_mut(&key) else { return false };
            if !known.session.as_ref().is_some_and(|session| Arc::ptr_eq(session, from)) {
                return false;
            }
            match message {
                Some(message) => state.queue.hear(key, message, now),
                None => {
                    known.session = None;
                    known.endpoint.close_idle(now, Duration::ZERO);
                    state.queue.session_ended(key, now);
                }
            }
            true
        })
    }

    pub(super) fn beat(self: &Arc<Self>, now: Instant) -> Option<Usage> {
        self.update(now, |state| {
            state.pods.values().for_each(|known| known.endpoint.close_idle(now, Endpoint::IDLE_LIMIT));
            let used = state.queue.take_used(now);
            let pods: Vec<_> = used.iter().map(|key| state.pods[key].endpoint.pod.uid.clone()).collect();
            let routes = state.routes.report(now);
            let active = std::mem::take(&mut state.called) || state.queue.waiting() > 0;
            (active || !pods.is_empty() || !routes.is_empty()).then(|| Usage {
                pod_set: self.pod_set.clone(),
                pods,
                routes,
            })
        })
    }

    fn slot(self: &Arc<Self>, pods: &BTreeMap<PodKey, KnownPod>, key: PodKey) -> Slot {
        Slot {
            call_queue: self.clone(),
            key,
            endpoint: pods[&key].endpoint.clone(),
            state: Use::Settled(SlotUse::Unused),
        }
    }

    /// Changes the state, and carries out what the queue then asks for.
    fn update<T>(self: &Arc<Self>, now: Instant, change: impl FnOnce(&mut State) -> T) -> T {
        // A slot whose caller has just left is dropped after the lock, which its drop takes.
        let mut unclaimed = Vec::new();
        let mut guard = self.state.lock();
        let result = change(&mut guard);
        let State { queue, pods, tick_at, .. } = &mut *guard;
        loop {
            let mut recalls = Vec::new();
            for effect in queue.effects() {
                match effect {
                    Effect::Start(waiter, key) => unclaimed.extend(waiter.send(Ok(self.slot(pods, key))).err()),
                    Effect::Refuse(waiter, refusal) => drop(waiter.send(Err(refusal))),
                    Effect::Send(key, message) => {
                        let Some(KnownPod { endpoint, session }) = pods.get_mut(&key) else { continue };
                        let Some(agent) = &endpoint.pod.agent else { continue };
                        let session = session.get_or_insert_with(|| {
                            let (session, recall) = self.sessions.join(agent, endpoint.pod.revision, self, key);
                            recalls.extend(recall.map(|recall| (key, recall)));
                            session
                        });
                        session.send(message);
                    }
                    Effect::HangUp(key) => pods.get_mut(&key).into_iter().for_each(|known| known.hang_up(key)),
                    Effect::Forget(key) => pods.remove(&key).into_iter().for_each(|mut known| known.hang_up(key)),
                    Effect::Demand(report) => self.links.demand(Demand {
                        pod_set: self.pod_set.clone(),
                        waiting: report.waiting,
                        call_micros: report.call_time.as_micros().try_into().unwrap_or(u64::MAX),
                        completed: report.completed,
                    }),
                }
            }
            if recalls.is_empty() {
                break;
            }
            recalls.into_iter().for_each(|(key, recall)| queue.hear(key, recall, now));
        }
        if let Some(due) = queue.next_tick(now)
            && tick_at.is_none_or(|planned| due < planned)
        {
            match tick_at.replace(due) {
                Some(_) => self.tick_sooner.notify_one(),
                None => drop(tokio::spawn(self.clone().keep_ticking(due))),
            }
        }
        self.tell_queue_table(&mut guard);
        drop(guard);
        result
    }

    fn tell_queue_table(self: &Arc<Self>, state: &mut State) {
        let waiting = state.queue.waiting();
        if state.waiting != waiting {
            self.queue_table.waiting.fetch_add(waiting.wrapping_sub(state.waiting), Ordering::Relaxed);
            state.waiting = waiting;
        }
        let active = state.called || waiting > 0 || !state.pods.is_empty() || !state.routes.is_empty();
        if std::mem::replace(&mut state.active, active) != active {
            self.queue_table.set_active(self, active);
        }
    }

    async fn keep_ticking(self: Arc<Self>, first: Instant) {
        let mut next = Some(first);
        while let Some(due) = next {
            let _ = timeout_at(due, self.tick_sooner.notified()).await;
            let now = Instant::now();
            next = self.update(now, |state| {
                state.queue.tick(now);
                state.tick_at = state.queue.next_tick(now);
                state.tick_at
            });
        }
    }
}

impl KnownPod {
    fn hang_up(&mut self, key: PodKey) {
        if let Some(session) = self.session.take() {
            session.leave(self.endpoint.pod.revision, key);
        }
    }
}

fn identity(pod: &Pod) -> impl Ord + use<> {
    (pod.uid.clone(), pod.revision, pod.runtime, pod.once)
}
