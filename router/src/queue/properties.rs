//! Several routers' queues against the agent's own lending code, with messages delayed at random.

use std::collections::VecDeque;

use fissile_agent::tenancy::Tenancy;
use fissile_wire::agent::{Load, LoadTimes, Retirement};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use super::{
    tests::{POLICY, REVISION},
    *,
};

#[derive(Default)]
struct Session {
    up: VecDeque<ToLender>,
    down: VecDeque<ToBorrower>,
}

struct Running {
    router: usize,
    pod: usize,
    /// Its session has broken, so the agent no longer counts it.
    orphan: bool,
}

struct World {
    policy: Policy,
    slots: u32,
    now: Instant,
    routers: Vec<Queue<Ticket>>,
    agents: Vec<Tenancy>,
    /// By router and pod.
    sessions: BTreeMap<(usize, usize), Session>,
    waiting: Vec<VecDeque<Ticket>>,
    running: Vec<Running>,
    completed_by_pod: Vec<u32>,
    completed_by_router: Vec<u32>,
    messages: usize,
}

impl World {
    fn new(routers: usize, pods: usize, slots: u32, policy: Policy) -> Self {
        let slots = if policy.once { 1 } else { slots };
        let mut world = Self {
            policy,
            slots,
            now: Instant::now(),
            routers: (0..routers).map(|_| Queue::default()).collect(),
            agents: (0..pods).map(|_| agent(slots, policy.once)).collect(),
            sessions: BTreeMap::new(),
            waiting: vec![VecDeque::new(); routers],
            running: Vec::new(),
            completed_by_pod: vec![0; pods],
            completed_by_router: vec![0; routers],
            messages: 0,
        };
        (0..routers).for_each(|router| world.list(router));
        world
    }

    /// As the operator would, once it has heard from the agents.
    fn list(&mut self, router: usize) {
        let terms = if self.policy.once { Terms::Once(REVISION) } else { Terms::Slots(REVISION) };
        let open = self.agents.iter().zip(0..).filter(|(agent, _)| agent.report().retired.is_none());
        self.routers[router].set_pods(open.map(|(_, key)| (PodKey(key), terms)), self.now);
        self.carry_out(router);
    }

    fn call(&mut self, router: usize) {
        let queue = &mut self.routers[router];
        match queue.try_start(self.policy, self.now) {
            Some(pod) => self.start(router, pod),
            None => {
                let ticket = queue.ticket(self.now);
                self.waiting[router].push_back(ticket);
                queue.wait(ticket, ticket, self.now);
            }
        }
        self.carry_out(router);
    }

    fn start(&mut self, router: usize, pod: PodKey) {
        let pod = pod.0 as usize;
        self.running.push(Running { router, pod, orphan: false });
        let counted = self.running.iter().filter(|call| call.pod == pod && !call.orphan).count();
        assert!(counted <= self.slots as usize, "pod {pod} runs {counted} calls");
        assert!(!self.agents[pod].report().is_drained(), "pod {pod} got a call after it drained");
        assert!(!self.policy.once || self.completed_by_pod[pod] == 0, "pod {pod} was used twice");
    }

    fn finish(&mut self, index: usize, outcome: Outcome) {
        let Running { router, pod, .. } = self.running.remove(index);
        if matches!(outcome, Outcome::Ended { .. } | Outcome::TimedOut) {
            self.completed_by_pod[pod] += 1;
            self.completed_by_router[router] += 1;
        }
        self.routers[router].finish(PodKey(pod as u64), outcome, self.now);
        self.carry_out(router);
    }

    fn carry_out(&mut self, router: usize) {
        for effect in self.routers[router].effects().collect::<Vec<_>>() {
            match effect {
                Effect::Start(ticket, pod) => {
                    assert_eq!(self.waiting[router].pop_front(), Some(ticket), "a call passed an older one");
                    self.start(router, pod);
                }
                Effect::Refuse(ticket, refusal) => {
                    assert_eq!((self.waiting[router].pop_back(), refusal), (Some(ticket), Refusal::QueueFull));
                }
                Effect::Send(pod, message) => {
                    self.messages += 1;
                    self.sessions.entry((router, pod.0 as usize)).or_default().up.push_back(message);
                }
                Effect::HangUp(_) | Effect::Forget(_) | Effect::Demand(_) => {}
            }
        }
        assert!(self.waiting[router].len() <= self.policy.capacity);
    }

    fn post(&mut self, pod: usize) {
        for (router, message) in self.agents[pod].take_outbox() {
            self.sessions.entry((router as usize, pod)).or_default().down.push_back(message);
        }
    }

    fn deliver(&mut self, (router, pod): (usize, usize), upwards: bool) -> bool {
        let Some(session) = self.sessions.get_mut(&(router, pod)) else { return false };
        let key = PodKey(pod as u64);
        if upwards {
            let Some(message) = session.up.pop_front() else { return false };
            self.agents[pod].hear(router as u64, message);
            self.post(pod);
        } else {
            let Some(message) = session.down.pop_front() else { return false };
            // As a session does for a pod that the queue has forgotten.
            if let ToBorrower::Lend { revision, slots } = message
                && !self.routers[router].loans.iter().any(|loan| loan.key == key)
            {
                session.up.push_back(ToLender::Return { revision, slots });
            }
            self.routers[router].hear(key, message, self.now);
            self.carry_out(router);
        }
        true
    }

    fn deliver_all(&mut self) {
        for _ in 0..1000 {
            let ways: Vec<_> = self.sessions.keys().flat_map(|session| [(*session, true), (*session, false)]).collect();
            if ways.into_iter().filter(|(session, upwards)| self.deliver(*session, *upwards)).count() == 0 {
                return;
            }
        }
        panic!("the messages never end");
    }

    fn break_session(&mut self, (router, pod): (usize, usize)) {
        self.sessions.remove(&(router, pod));
        self.running.iter_mut().for_each(|call| call.orphan |= (call.router, call.pod) == (router, pod));
        self.agents[pod].forget(router as u64);
        self.post(pod);
        self.routers[router].session_ended(PodKey(pod as u64), self.now);
        self.carry_out(router);
    }

    fn retire(&mut self, pod: usize) {
        self.agents[pod].retire(Retirement::Asked);
        self.post(pod);
    }

    fn pass(&mut self, millis: u64) {
        self.now += Duration::from_millis(millis);
        for router in 0..self.routers.len() {
            if self.routers[router]
                .next_tick(self.now - Duration::from_millis(millis))
                .is_some_and(|due| due <= self.now)
            {
                self.routers[router].tick(self.now);
                self.carry_out(router);
            }
        }
    }

    /// Every call that runs now ends, and time passes.
    fn round(&mut self, millis: u64) {
        self.deliver_all();
        for _ in 0..self.running.len() {
            self.finish(0, Outcome::Ended { after: Duration::from_millis(millis) });
        }
        self.pass(millis);
    }
}

fn agent(slots: u32, once: bool) -> Tenancy {
    let mut agent = Tenancy::default();
    agent.admit(&Load { slots, once, ..Load::empty(REVISION) });
    agent.loaded(REVISION, Ok(LoadTimes::default()));
    agent
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_pod_runs_more_than_its_slots_no_call_is_left_waiting_and_no_slot_leaks(
        (routers, pods, slots) in (1..4_usize, 1..5_usize, 1..4_u32),
        (spread, once) in (any::<bool>(), prop::bool::weighted(0.2)),
        steps in vec((0..100, any::<Index>(), any::<Index>()), 0..300),
    ) {
        let mut world = World::new(routers, pods, slots, Policy { capacity: 6, spread, once, ..POLICY });
        for (kind, first, second) in steps {
            let (router, pod) = (first.index(routers), second.index(pods));
            match kind {
                0..20 => world.call(router),
                20..72 => drop(world.deliver((router, pod), kind % 2 == 0)),
                72..88 if !world.running.is_empty() => {
                    let odd = [Outcome::Unused, Outcome::ConnectionRefused, Outcome::TimedOut].get(second.index(16));
                    world.finish(first.index(world.running.len()), odd.copied().unwrap_or(Outcome::Ended { after: Duration::ZERO }));
                }
                88..90 if !world.waiting[router].is_empty() => {
                    let index = second.index(world.waiting[router].len());
                    world.routers[router].leave(world.waiting[router].remove(index).unwrap(), world.now);
                    world.carry_out(router);
                }
                90 => world.break_session((router, pod)),
                91 => world.retire(pod),
                92..94 => world.list(router),
                _ => world.pass(first.index(20) as u64),
            }
        }

        (0..60).for_each(|_| world.round(50));
        let has_pod = world.agents.iter().any(|agent| agent.report().retired.is_none());
        prop_assert!(!has_pod || world.waiting.iter().all(VecDeque::is_empty));
        (0..pods).for_each(|pod| world.retire(pod));
        (0..2).for_each(|_| world.round(50));
        prop_assert!(world.agents.iter().all(|agent| agent.report().is_drained()));
    }
}

#[test]
fn busy_routers_share_the_pods_evenly_and_leave_no_slot_idle() {
    for (routers, pods, slots) in [(2, 1, 1), (2, 4, 1), (3, 2, 2), (2, 1, 8), (20, 5, 1)] {
        let mut world = World::new(routers, pods, slots, Policy { capacity: 20, ..POLICY });
        for _ in 0..120 {
            for router in 0..routers {
                (world.waiting[router].len()..20).for_each(|_| world.call(router));
            }
            world.round(5);
        }
        let (total, counts) = (world.completed_by_router.iter().sum::<u32>(), &world.completed_by_router);
        assert!(total >= 119 * pods as u32 * slots, "{counts:?}");
        assert!(counts.iter().all(|count| count * routers as u32 * 10 >= total * 8), "{counts:?}");
    }
}

/// Twenty routers in front of one function of 500 pods, with calls for a tenth of them.
#[test]
fn routers_hold_sessions_only_with_the_pods_that_their_calls_need() {
    let (routers, pods) = (20, 500);
    let mut world = World::new(routers, pods, 1, Policy { capacity: 100, ..POLICY });
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        (0..50).for_each(|_| world.call(random.usize(..routers)));
        while world.waiting.iter().any(|calls| !calls.is_empty()) {
            world.deliver_all();
            world.pass(1);
        }
        world.round(100);
    }
    let sessions = world.sessions.len();
    println!("{sessions} sessions and {} messages for 1,000 calls", world.messages);
    assert!(sessions < routers * pods / 2, "{sessions} sessions");
}
