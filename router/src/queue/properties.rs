//! What holds however messages are delayed, and however routers compete.

use std::collections::VecDeque;

use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

use super::{tests::POLICY, world::World, *};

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
                    let odd = [SlotUse::Unused, SlotUse::ConnectionRefused, SlotUse::TimedOut].get(second.index(16));
                    world.finish(first.index(world.running.len()), odd.copied().unwrap_or(SlotUse::Ended { after: Duration::ZERO }));
                }
                88..90 if !world.waiting[router].is_empty() => {
                    let index = second.index(world.waiting[router].len());
                    world.routers[router].leave(world.waiting[router].remove(index).unwrap(), world.now);
                    world.carry_out(router);
                }
                90 => world.lose_session((router, pod)),
                91 => world.retire(pod),
                92..94 => world.list(router),
                94 => world.forget_lost_routers(pod),
                95 => world.pass(first.index(2000) as u64),
                _ => world.pass(first.index(20) as u64),
            }
        }

        (0..pods).for_each(|pod| world.forget_lost_routers(pod));
        (0..60).for_each(|_| world.round(50));
        let has_pod = world.agents.iter().any(|agent| agent.report().retired.is_none());
        prop_assert!(!has_pod || world.waiting.iter().all(VecDeque::is_empty));
        (0..pods).for_each(|pod| world.retire(pod));
        (0..2).for_each(|_| world.round(50));
        prop_assert!(world.agents.iter().all(|agent| agent.report().is_drained()));
    }
}

#[test]
fn an_ending_pod_waits_for_a_call_that_outlived_its_session_and_no_longer() {
    let mut world = World::new(1, 1, 1, POLICY);
    world.call(0);
    world.deliver_all();
    world.lose_session((0, 0));
    world.retire(0);
    world.pass(100);
    world.deliver_all();
    world.forget_lost_routers(0);
    world.pass(60_000);
    assert!(!world.agents[0].report().is_drained());
    (0..2).for_each(|_| world.round(1));
    assert!(world.agents[0].report().is_drained());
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
