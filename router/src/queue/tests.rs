use fissile_wire::{Revision, link::DEMAND_INTERVAL};

use super::{
    loan::{LONGEST_TURN, QUIET, TURN},
    *,
};

pub const REVISION: Revision = Revision(7);
pub const POLICY: Policy = Policy {
    capacity: 3,
    slot_deadline: Duration::from_secs(30),
    pod_deadline: Duration::from_secs(60),
    spread: false,
    once: false,
};
const ENDED: SlotUse = SlotUse::Ended { after: Duration::from_millis(8) };

/// A queue of numbered calls, and its clock.
struct Bench {
    queue: Queue<u32>,
    policy: Policy,
    now: Instant,
}

impl Bench {
    fn new(policy: Policy, pods: &[Terms]) -> Self {
        let mut bench = Self { queue: Queue::default(), policy, now: Instant::now() };
        bench.list(pods);
        bench
    }

    fn with_pods(count: usize) -> Self {
        Self::new(POLICY, &vec![Terms::Slots(REVISION); count])
    }

    fn effects(&mut self) -> Vec<Effect<u32>> {
        self.queue.effects().collect()
    }

    fn list(&mut self, pods: &[Terms]) -> Vec<Effect<u32>> {
        self.queue.set_pods((0..).map(PodKey).zip(pods.iter().copied()), self.now);
        self.effects()
    }

    fn call(&mut self, number: u32) -> Vec<Effect<u32>> {
        let Some(pod) = self.queue.try_start(self.policy, self.now) else {
            let position = self.queue.position(self.now);
            self.queue.wait(position, number, self.now);
            return self.effects();
        };
        [Effect::Start(number, pod)].into_iter().chain(self.effects()).collect()
    }

    fn hear(&mut self, pod: u64, message: ToBorrower) -> Vec<Effect<u32>> {
        self.queue.hear(PodKey(pod), message, self.now);
        self.effects()
    }

    fn lend(&mut self, pod: u64, slots: u32) -> Vec<Effect<u32>> {
        self.hear(pod, ToBorrower::Lend { revision: REVISION, slots })
    }

    fn finish(&mut self, pod: u64, outcome: SlotUse) -> Vec<Effect<u32>> {
        self.queue.finish(PodKey(pod), outcome, self.now);
        self.effects()
    }

    /// Ticks only when the queue asks for it.
    fn pass(&mut self, time: Duration) -> Vec<Effect<u32>> {
        let until = self.now + time;
        while let Some(due) = self.queue.next_tick(self.now).filter(|due| *due <= until) {
            assert!(due > self.now, "the queue would spin");
            self.now = due;
            self.queue.tick(due);
        }
        self.now = until;
        self.effects()
    }

    /// Has `slots` calls running on pod 0, and no `Want` standing.
    fn running(mut self, slots: u32) -> Self {
        (0..slots).for_each(|number| drop(self.call(number)));
        self.lend(0, slots);
        self.pass(WISH_LINGER);
        self
    }
}

fn want(pod: u64, slots: u32) -> Effect<u32> {
    Effect::Send(PodKey(pod), ToLender::Want { revision: REVISION, slots })
}

fn give_back(pod: u64, slots: u32) -> Effect<u32> {
    Effect::Send(PodKey(pod), ToLender::Return { revision: REVISION, slots })
}

fn demand(waiting: u32, call_time: Duration, completed: u32) -> Effect<u32> {
    Effect::Demand(Report { waiting, call_time, completed })
}

#[test]
fn a_cold_start_waits_for_no_timer() {
    let mut bench = Bench::with_pods(0);
    assert_eq!(bench.call(1), [demand(1, Duration::ZERO, 0)]);
    assert_eq!(bench.list(&[Terms::Slots(REVISION)]), [want(0, 1)]);
    assert_eq!(bench.lend(0, 1), [Effect::Start(1, PodKey(0)), demand(0, Duration::ZERO, 0)]);
}

#[test]
fn a_lone_router_sends_no_message_per_call() {
    let mut bench = Bench::with_pods(1).running(1);
    assert_eq!(bench.call(1), [want(0, 1)]);
    for number in 2..100 {
        assert_eq!(bench.finish(0, ENDED), [Effect::Start(number - 1, PodKey(0))]);
        assert_eq!(bench.pass(Duration::from_millis(1)), []);
        assert_eq!(bench.call(number), []);
    }
}

#[test]
fn one_pod_is_asked_for_each_call_and_more_as_it_waits() {
    let mut bench = Bench::with_pods(6);
    assert_eq!(bench.call(1), [want(0, 1)]);
    assert_eq!(bench.pass(WIDEN_AFTER), [want(1, 1), want(2, 1), want(3, 1)]);
    assert_eq!(bench.pass(WIDEN_AFTER), [want(4, 1), want(5, 1)]);
    assert_eq!(bench.lend(5, 1), [Effect::Start(1, PodKey(5))]);
    assert_eq!(bench.pass(WISH_LINGER), (0..6).map(|pod| want(pod, 0)).collect::<Vec<_>>());
    assert_eq!(bench.queue.next_tick(bench.now), None);
}

#[test]
fn a_demand_counts_the_time_in_which_no_call_started_but_not_the_time_with_no_pod() {
    let mut bench = Bench::with_pods(0);
    bench.call(1);
    assert_eq!(bench.pass(DEMAND_INTERVAL), [demand(1, Duration::ZERO, 0)]);
    bench.call(2);
    bench.call(3);
    bench.list(&[Terms::Slots(REVISION)]);
    bench.lend(0, 1);
    assert_eq!(bench.pass(DEMAND_INTERVAL * 2), [demand(2, DEMAND_INTERVAL, 0), demand(2, DEMAND_INTERVAL * 2, 0)]);
    bench.pass(DEMAND_INTERVAL - Duration::from_millis(1));
    bench.finish(0, ENDED);
    assert_eq!(bench.pass(Duration::from_millis(1)), [demand(1, Duration::from_millis(8), 1)]);
}

#[test]
fn a_recall_takes_idle_slots_at_once_and_busy_ones_down_to_the_share() {
    let mut bench = Bench::with_pods(1).running(3);
    bench.finish(0, ENDED);
    assert_eq!(bench.hear(0, ToBorrower::Recall { revision: REVISION, keep: 1 }), [give_back(0, 1)]);
    bench.call(4);
    assert_eq!(bench.finish(0, ENDED), [give_back(0, 1)]);
    assert_eq!(bench.finish(0, ENDED), [Effect::Start(4, PodKey(0))]);
    assert_eq!(bench.finish(0, ENDED), [give_back(0, 1)]);
}

#[test]
fn a_contested_slot_is_passed_on_after_a_turn_and_not_after_every_short_call() {
    let mut bench = Bench::with_pods(1);
    (1..=3).for_each(|number| drop(bench.call(number)));
    bench.lend(0, 1);
    bench.hear(0, ToBorrower::Recall { revision: REVISION, keep: 0 });
    assert_eq!(bench.finish(0, ENDED), [Effect::Start(2, PodKey(0))]);
    bench.pass(TURN);
    assert_eq!(bench.finish(0, ENDED), [give_back(0, 1)]);
}

#[test]
fn a_long_backlog_makes_a_turn_longer_up_to_a_limit() {
    let mut bench = Bench::with_pods(1).running(1);
    bench.finish(0, ENDED);
    bench.hear(0, ToBorrower::Recall { revision: REVISION, keep: 0 });
    bench.queue.policy.capacity = 500;
    for number in 0..500 {
        let position = bench.queue.position(bench.now);
        bench.queue.wait(position, number, bench.now);
    }
    bench.lend(0, 1);
    bench.pass(LONGEST_TURN - TURN);
    assert!(bench.finish(0, ENDED).contains(&Effect::Start(1, PodKey(0))));
    bench.pass(TURN);
    assert!(bench.finish(0, ENDED).contains(&give_back(0, 1)));
}

#[test]
fn a_full_queue_refuses_the_youngest_and_a_caller_who_leaves_makes_room() {
    let mut bench = Bench::with_pods(1).running(1);
    let early = bench.queue.position(bench.now);
    (1..=3).for_each(|number| drop(bench.call(number)));
    assert_eq!(bench.call(4), [Effect::Refuse(4, Refusal::QueueFull)]);
    bench.queue.wait(early, 0, bench.now);
    assert_eq!(bench.effects(), [Effect::Refuse(3, Refusal::QueueFull)]);
    bench.queue.leave(early, bench.now);
    assert_eq!(bench.call(5), []);
    assert_eq!(bench.finish(0, ENDED), [Effect::Start(1, PodKey(0))]);
}

#[test]
fn the_wait_for_a_slot_is_counted_from_the_first_pod() {
    let refusals = |effects: Vec<Effect<u32>>| -> Vec<_> {
        effects.into_iter().filter(|effect| matches!(effect, Effect::Refuse(..))).collect()
    };
    let mut bench = Bench::with_pods(0);
    bench.call(1);
    assert_eq!(refusals(bench.pass(POLICY.pod_deadline)), [Effect::Refuse(1, Refusal::NoPodInTime)]);
    bench.call(2);
    bench.pass(POLICY.pod_deadline - Duration::from_secs(1));
    bench.list(&[Terms::Slots(REVISION)]);
    assert_eq!(refusals(bench.pass(POLICY.slot_deadline - Duration::from_millis(1))), []);
    assert_eq!(refusals(bench.pass(Duration::from_millis(1))), [Effect::Refuse(2, Refusal::NoSlotInTime)]);
}

#[test]
fn a_pod_that_timed_out_gets_no_further_call() {
    let mut bench = Bench::with_pods(1).running(1);
    bench.call(1);
    let timed_out = Effect::Send(PodKey(0), ToLender::TimedOut { revision: REVISION });
    assert_eq!(
        bench.finish(0, SlotUse::TimedOut),
        [timed_out, want(0, 0), give_back(0, 1), demand(1, Duration::ZERO, 0)]
    );
}

#[test]
fn a_pod_that_left_the_list_is_forgotten_after_its_last_call() {
    let mut bench = Bench::with_pods(1).running(2);
    bench.finish(0, ENDED);
    assert_eq!(bench.list(&[]), [give_back(0, 1)]);
    assert_eq!(bench.queue.take_used(bench.now), [PodKey(0)]);
    assert_eq!(bench.finish(0, ENDED), [give_back(0, 1), Effect::Forget(PodKey(0))]);
}

#[test]
fn a_quiet_pod_gets_its_slots_back_and_loses_its_session() {
    let mut bench = Bench::with_pods(1).running(1);
    bench.finish(0, ENDED);
    assert_eq!(bench.queue.take_used(bench.now), [PodKey(0)]);
    assert_eq!((bench.queue.take_used(bench.now), bench.pass(QUIET)), (vec![], vec![]));
    bench.queue.take_used(bench.now);
    assert_eq!(bench.effects(), [give_back(0, 1), Effect::HangUp(PodKey(0))]);
    assert_eq!(bench.call(1), [want(0, 1)]);
}

#[test]
fn a_pod_that_keeps_refusing_is_left_alone_for_longer() {
    let mut bench = Bench::new(POLICY, &[Terms::Unlimited]);
    bench.call(0);
    for rest in [100, 200, 400, 800, 1600, 1600] {
        bench.finish(0, SlotUse::ConnectionRefused);
        bench.call(rest);
        assert!(!bench.pass(Duration::from_millis(u64::from(rest) - 1)).contains(&Effect::Start(rest, PodKey(0))));
        assert!(bench.pass(Duration::from_millis(1)).contains(&Effect::Start(rest, PodKey(0))));
    }
}

#[test]
fn pods_without_an_agent_take_turns() {
    let mut bench = Bench::new(Policy { spread: true, ..POLICY }, &[Terms::Unlimited; 3]);
    for number in 0..6 {
        let pod = u64::from(number % 3);
        assert_eq!(bench.call(number), [Effect::Start(number, PodKey(pod))]);
        assert_eq!(bench.finish(pod, ENDED), []);
        bench.pass(Duration::from_millis(1));
    }
}

#[test]
fn a_deployments_new_pod_gets_calls_although_the_old_one_has_room() {
    let mut bench = Bench::new(Policy { spread: true, ..POLICY }, &[Terms::Slots(REVISION)]).running(3);
    bench.finish(0, ENDED);
    bench.list(&[Terms::Slots(REVISION); 2]);
    assert_eq!(bench.call(3), [Effect::Start(3, PodKey(0)), want(1, 1)]);
    bench.lend(1, 1);
    bench.finish(0, ENDED);
    assert_eq!(bench.call(4), [Effect::Start(4, PodKey(1))]);
}

#[test]
fn a_stored_call_gives_way_to_callers_and_still_has_its_deadline() {
    let mut bench = Bench::with_pods(1).running(1);
    let stored = bench.queue.position(bench.now).giving_way(true);
    bench.queue.wait(stored, 9, bench.now);
    bench.now += Duration::from_millis(1);
    (1..=2).for_each(|number| drop(bench.call(number)));
    assert!(bench.finish(0, ENDED).contains(&Effect::Start(1, PodKey(0))));

    bench.queue.tick(stored.since + POLICY.slot_deadline);
    assert!(bench.effects().contains(&Effect::Refuse(9, Refusal::NoSlotInTime)));
    assert_eq!(bench.queue.waiting(), 1);
}
