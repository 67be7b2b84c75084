//! What many routers and pods cost in sessions, messages and time.

use std::time::Instant;

use super::{Policy, SlotUse, tests::POLICY, world::World};

const ROUTERS: usize = 20;
const ROUNDS: usize = 20;

/// One function whose pods have one slot each. Each round, `calls` calls come to routers at random.
fn play(pods: usize, calls: usize, seed: u64) -> World {
    let mut world = World::new(ROUTERS, pods, 1, Policy { capacity: 100, ..POLICY });
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..ROUNDS {
        (0..calls).for_each(|_| world.call(random.usize(..ROUTERS)));
        while world.waiting.iter().any(|calls| !calls.is_empty()) {
            world.deliver_all();
            world.pass(1);
        }
        world.round(100);
    }
    world
}

#[test]
fn routers_hold_sessions_only_with_the_pods_that_their_calls_need() {
    let sessions = play(500, 50, 1).sessions.len();
    assert!(sessions < ROUTERS * 500 / 2, "{sessions} sessions");
}

#[test]
#[ignore = "slow in a dev build"]
fn twenty_routers_share_five_thousand_pods() {
    for (functions, pods, calls) in [(5000, 1, 1), (500, 10, 1), (500, 10, 10), (10, 500, 50), (10, 500, 500)] {
        let (mut sessions, mut messages, mut completed) = (0, 0, 0);
        for seed in 0..functions {
            let world = play(pods, calls, seed as u64);
            (sessions, messages) = (sessions + world.sessions.len(), messages + world.messages);
            completed += world.completed_by_router.iter().sum::<u32>() as usize;
        }
        assert_eq!(completed, functions * calls * ROUNDS);
        println!(
            "{functions} functions of {pods} pods, {calls} busy: {} sessions a router, {:.1} messages a call, {:.1?} an event",
            sessions / ROUTERS,
            messages as f64 / completed as f64,
            time_of_an_event(pods),
        );
    }
}

/// A queue looks at each of its pods whenever a call ends or a message comes.
fn time_of_an_event(pods: usize) -> std::time::Duration {
    const CALLS: u32 = 10_000;
    let mut world = World::new(1, pods, 1, POLICY);
    world.call(0);
    world.round(100);
    let (queue, started) = (&mut world.routers[0], Instant::now());
    for _ in 0..CALLS {
        let pod = queue.try_start(POLICY, world.now).unwrap();
        queue.finish(pod, SlotUse::Unused, world.now);
    }
    started.elapsed() / CALLS
}
