//! Several routers' queues against the agent's own lending code, with the sessions between them simulated.

use std::collections::VecDeque;

use fissile_agent::pod_state::PodState;
use fissile_wire::agent::{Load, LoadTimes, Retirement};

use super::{tests::REVISION, *};

#[derive(Default)]
pub struct Session {
    up: VecDeque<ToLender>,
    down: VecDeque<ToBorrower>,
}

pub struct Running {
    router: usize,
    pod: usize,
    /// Its session has broken, so the agent no longer counts it.
    orphan: bool,
}

pub struct World {
    policy: Policy,
    slots: u32,
    pub now: Instant,
    pub routers: Vec<Queue<Position>>,
    pub agents: Vec<PodState>,
    /// By router and pod.
    pub sessions: BTreeMap<(usize, usize), Session>,
    pub waiting: Vec<VecDeque<Position>>,
    pub running: Vec<Running>,
    completed_by_pod: Vec<u32>,
    pub completed_by_router: Vec<u32>,
    pub messages: usize,
}

impl World {
    pub fn new(routers: usize, pods: usize, slots: u32, policy: Policy) -> Self {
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
    pub fn list(&mut self, router: usize) {
        let terms = if self.policy.once { Terms::Once(REVISION) } else { Terms::Slots(REVISION) };
        let open = self.agents.iter().zip(0..).filter(|(agent, _)| agent.report().retired.is_none());
        self.routers[router].set_pods(open.map(|(_, key)| (PodKey(key), terms)), self.now);
        self.carry_out(router);
    }

    pub fn call(&mut self, router: usize) {
        let queue = &mut self.routers[router];
        match queue.try_start(self.policy, self.now) {
            Some(pod) => self.start(router, pod),
            None => {
                let position = queue.position(self.now);
                self.waiting[router].push_back(position);
                queue.wait(position, position, self.now);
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

    pub fn finish(&mut self, index: usize, outcome: SlotUse) {
        let Running { router, pod, .. } = self.running.remove(index);
        if matches!(outcome, SlotUse::Ended { .. } | SlotUse::TimedOut) {
            self.completed_by_pod[pod] += 1;
            self.completed_by_router[router] += 1;
        }
        self.routers[router].finish(PodKey(pod as u64), outcome, self.now);
        self.carry_out(router);
    }

    pub fn carry_out(&mut self, router: usize) {
        for effect in self.routers[router].effects().collect::<Vec<_>>() {
            match effect {
                Effect::Start(position, pod) => {
                    assert_eq!(self.waiting[router].pop_front(), Some(position), "a call passed an older one");
                    self.start(router, pod);
                }
                Effect::Refuse(position, refusal) => {
                    assert_eq!((self.waiting[router].pop_back(), refusal), (Some(position), Refusal::QueueFull));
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

    pub fn deliver(&mut self, (router, pod): (usize, usize), upwards: bool) -> bool {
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

    pub fn deliver_all(&mut self) {
        for _ in 0..1000 {
            let ways: Vec<_> = self.sessions.keys().flat_map(|session| [(*session, true), (*session, false)]).collect();
            if ways.into_iter().filter(|(session, upwards)| self.deliver(*session, *upwards)).count() == 0 {
                return;
            }
        }
        panic!("the messages never end");
    }

    pub fn lose_session(&mut self, (router, pod): (usize, usize)) {
        self.sessions.remove(&(router, pod));
        self.running.iter_mut().for_each(|call| call.orphan |= (call.router, call.pod) == (router, pod));
        self.agents[pod].lose(router as u64);
        self.post(pod);
        self.routers[router].session_ended(PodKey(pod as u64), self.now);
        self.carry_out(router);
    }

    pub fn forget_lost_routers(&mut self, pod: usize) {
        (0..self.routers.len()).for_each(|router| self.agents[pod].forget(router as u64));
        self.post(pod);
    }

    pub fn retire(&mut self, pod: usize) {
        self.agents[pod].retire(Retirement::Asked);
        self.post(pod);
    }

    pub fn pass(&mut self, millis: u64) {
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
    pub fn round(&mut self, millis: u64) {
        self.deliver_all();
        for _ in 0..self.running.len() {
            self.finish(0, SlotUse::Ended { after: Duration::from_millis(millis) });
        }
        self.pass(millis);
    }
}

fn agent(slots: u32, once: bool) -> PodState {
    let mut agent = PodState::default();
    agent.admit(&Load { slots, once, ..Load::empty(REVISION) });
    agent.loaded(REVISION, Ok(LoadTimes::default()));
    agent
}
