mod callers;
mod fallback;
mod nodes;
mod prepared;
mod shared;
mod world;

use std::time::Duration;

use fissile_wire::{
    link::{ToRouter, Usage},
    slots::{ToBorrower, ToLender},
};
use proptest::{prelude::*, test_runner::RngSeed};

use self::world::{BROKEN, SCALE, STEP, World, pod_set, revision};
use crate::{desired::Scale, obstacle::Obstacle};

const LONG_CALLS: Duration = Duration::from_secs(30);
const AGES: Duration = Duration::from_secs(60);

fn warm_world(size: u32) -> World {
    let mut world = World::new(size, 10);
    world.run(STEP * 4);
    world
}

fn served(world: &World, function: u64) -> Vec<u64> {
    world.published.get(&pod_set(function)).into_iter().flatten().map(|pod| pod.revision.0 % 10).collect()
}

#[test]
fn a_cold_start_takes_one_order_and_no_api_request() {
    let mut world = warm_world(3);
    world.apply(1, 1, SCALE);
    let before = world.writes;
    world.demand(0, 1, 100, Duration::ZERO);
    world.finish_loads();
    assert_eq!((served(&world, 1), world.writes - before), (vec![1], 1));
}

#[test]
fn a_once_only_call_takes_one_pod_even_if_its_agent_reports_before_its_router() {
    let mut world = warm_world(3);
    world.apply(1, 1, Scale { once: true, ..SCALE });
    world.demand(0, 1, 1, Duration::ZERO);
    world.finish_loads();
    let pod = world.published[&pod_set(1)][0].uid.clone();
    world.with_agent(&pod, |agent| agent.hear(0, ToLender::Want { revision: revision(1, 1), slots: 1 }));
    world.run(STEP);
    assert_eq!(world.loads.len(), 1);

    world.demand(0, 1, 1, Duration::ZERO);
    assert_eq!(world.loads.len(), 2, "a call that came after the first had begun");
}

#[test]
fn calls_wait_for_a_new_namespace_and_fail_at_a_quota() {
    let failures = |words: &str| {
        let mut world = World::new(1, 1);
        world.refusal = Some(Obstacle::refused("a pod", words));
        world.apply(1, 1, SCALE);
        world.demand(0, 1, 1, Duration::ZERO);
        world.run(STEP * 2);
        assert!(!world.fleet.summary(&pod_set(1)).unwrap().0.ready.holds);
        world.refusal = None;
        world.run(AGES);
        (world.failed_calls.len(), world.loads.len())
    };
    assert_eq!(failures("error looking up service account shop/default: serviceaccount \"default\" not found"), (0, 1));
    assert_eq!(failures("error looking up service account shop/own: serviceaccount \"own\" not found"), (1, 0));
    assert_eq!(failures("exceeded quota: none"), (1, 0));
}

#[test]
fn a_call_waits_for_a_function_that_its_router_has_heard_of_first() {
    let mut world = warm_world(1);
    world.demand(0, 1, 1, Duration::ZERO);
    world.run(Duration::from_secs(5));
    world.apply(1, 1, SCALE);
    world.demand(0, 2, 1, Duration::ZERO);
    world.run(AGES);
    assert_eq!(served(&world, 1), [1]);
    assert_eq!(world.failed_calls, [(pod_set(2), "FunctionNotFound".into())]);
}

#[test]
fn routers_are_not_left_holding_a_session_for_a_pod_that_is_no_longer_warm() {
    let mut world = World::new(0, 1);
    world.apply(1, 1, SCALE);
    world.demand(0, 1, 1, Duration::ZERO);
    world.run(STEP);
    world.demand(0, 1, 0, Duration::ZERO);
    let announces = |world: &World| world.fleet.snapshot().iter().any(|it| matches!(it, ToRouter::Warm { .. }));
    world.run(STEP * 2);
    assert!(announces(&world));
    world.demand(0, 1, 1, Duration::ZERO);
    world.run(STEP);
    assert!(!announces(&world));
}

#[test]
fn functions_take_turns_at_an_empty_pool_and_those_with_no_pod_go_first() {
    let mut world = World::new(0, 1);
    (1..=3).for_each(|function| world.apply(function, 1, SCALE));
    world.demand(0, 1, 50, LONG_CALLS);
    world.run(STEP * 4);
    world.loads.clear();
    (2..=3).for_each(|function| world.demand(0, function, 50, LONG_CALLS));
    world.run(STEP * 8);
    assert_eq!(world.loads[..2], [pod_set(2), pod_set(3)]);
    let mut round = world.loads[2..5].to_vec();
    round.sort();
    assert_eq!(round, [pod_set(1), pod_set(2), pod_set(3)]);
}

#[test]
fn broken_code_costs_one_pod_and_fails_later_calls_at_once() {
    let mut world = warm_world(3);
    world.apply(1, BROKEN, SCALE);
    for _ in 0..20 {
        world.demand(0, 1, 50, LONG_CALLS);
        world.run(STEP);
    }
    assert_eq!((world.loads.len(), world.failed_calls.len()), (1, 20));
    assert_eq!(world.failed_calls[0].1, "LoadFailed");
}

fn after_a_failed_rollout() -> World {
    let mut world = warm_world(2);
    let scale = Scale { least: 1, ..SCALE };
    world.apply(1, 1, scale);
    world.run(STEP);
    world.apply(1, BROKEN, scale);
    world.run(STEP * 4);
    world
}

#[test]
fn an_old_revision_serves_and_heals_while_the_new_one_fails() {
    let mut world = after_a_failed_rollout();
    let (summary, _) = world.fleet.summary(&pod_set(1)).unwrap();
    assert_eq!(
        (summary.serving, summary.failed.map(|(revision, _)| revision)),
        (Some(revision(1, 1)), Some(revision(1, BROKEN)))
    );

    world.evict(&world.published[&pod_set(1)][0].uid.clone());
    world.run(STEP);
    assert_eq!(served(&world, 1), [1]);
}

#[test]
fn the_last_good_pod_survives_a_restart_and_a_lost_session() {
    let mut world = after_a_failed_rollout();
    world.restart();
    world.run(STEP * 4);

    let pod = world.published[&pod_set(1)][0].uid.clone();
    world.fleet.hear_agent(&pod, None);
    world.settle();
    world.fleet.hear_agent(&pod, Some(world.pods[&pod].1.report()));
    world.run(STEP * 4);
    assert_eq!(served(&world, 1), [1]);
}

#[test]
fn a_lasting_backlog_does_not_hold_up_new_code() {
    let mut world = World::new(0, 1);
    let scale = Scale { most: 1000, ..SCALE };
    world.apply(1, 1, scale);
    for step in 0..Duration::from_secs(30).div_duration_f64(STEP) as u32 {
        if step == 8 {
            world.apply(1, 2, scale);
        }
        world.demand(0, 1, 500, LONG_CALLS);
        world.run(STEP);
    }
    assert_eq!(served(&world, 1).first(), Some(&2));
}

#[test]
fn a_shared_change_rolls_a_few_functions_at_a_time_and_leaves_none_without_a_pod() {
    let mut world = warm_world(10);
    let scale = Scale { least: 1, ..SCALE };
    (0..10).for_each(|function| world.apply(function, 1, scale));
    world.run(STEP * 6);
    world.loads.clear();
    (0..10).for_each(|function| world.apply(function, 2, scale));
    assert_eq!(world.loads.len(), 4);
    for _ in 0..10 {
        world.run(STEP);
        assert!((0..10).all(|function| served(&world, function).len() == 1));
    }
    assert!((0..10).all(|function| served(&world, function) == [2]));
}

#[test]
fn the_idle_clock_starts_at_the_last_use_and_a_busy_pod_is_drained_first() {
    let mut world = warm_world(1);
    world.apply(1, 1, Scale { idle_timeout: Duration::from_secs(5), ..SCALE });
    world.demand(0, 1, 1, Duration::ZERO);
    world.finish_loads();
    world.demand(0, 1, 0, Duration::ZERO);
    let pod = world.published[&pod_set(1)][0].uid.clone();
    world.with_agent(&pod, |agent| agent.hear(0, ToLender::Want { revision: revision(1, 1), slots: 1 }));
    for _ in 0..5 {
        world.run(Duration::from_secs(4));
        world.fleet.used(&Usage { pod_set: pod_set(1), pods: vec![pod.clone()], routes: Vec::new() });
    }
    assert_eq!(served(&world, 1), [1]);

    world.run(AGES);
    assert!(served(&world, 1).is_empty() && world.pods.contains_key(&pod));
    world.with_agent(&pod, |agent| agent.hear(0, ToLender::Return { revision: revision(1, 1), slots: 1 }));
    world.run(STEP);
    assert!(!world.pods.contains_key(&pod));
}

#[test]
fn a_follower_loads_for_waiting_calls_and_for_nothing_else() {
    let mut world = warm_world(3);
    world.fleet.set_leading(false);
    world.apply(1, 1, Scale { least: 2, ..SCALE });
    assert!(world.loads.is_empty());
    world.demand(0, 1, 1, Duration::ZERO);
    assert_eq!(world.loads, [pod_set(1)]);
}

#[derive(Clone, Debug)]
enum Step {
    Apply { function: u64, version: u64, least: u32, most: u32 },
    Delete(u64),
    Calls { function: u64, waiting: u32 },
    Evict(prop::sample::Index),
    Wait(u32),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let function = || 0..3u64;
    let version = prop_oneof![4 => 1..4u64, 1 => Just(BROKEN)];
    let step = prop_oneof![
        4 => (function(), version, 0..3u32, 2..5u32).prop_map(|(function, version, least, most)| Step::Apply { function, version, least, most }),
        1 => function().prop_map(Step::Delete),
        4 => (function(), 0..8u32).prop_map(|(function, waiting)| Step::Calls { function, waiting }),
        1 => any::<prop::sample::Index>().prop_map(Step::Evict),
        4 => (1..8u32).prop_map(Step::Wait),
    ];
    prop::collection::vec(step, 0..25)
}

/// Plays the steps, ends with sound code in every function that still exists, and waits for rest.
/// Gives the pods that each revision should then have.
fn play(world: &mut World, steps: &[Step]) -> std::collections::BTreeMap<fissile_wire::Revision, usize> {
    let mut scales = std::collections::BTreeMap::new();
    for step in steps {
        match *step {
            Step::Apply { function, version, least, most } => {
                let scale = Scale { least, most, idle_timeout: Duration::from_secs(3), ..SCALE };
                scales.insert(function, scale);
                world.apply(function, version, scale);
            }
            Step::Delete(function) => {
                scales.remove(&function);
                world.delete(function);
            }
            Step::Calls { function, waiting } => world.demand(0, function, waiting, LONG_CALLS),
            Step::Evict(_) if world.pods.is_empty() => {}
            Step::Evict(pod) => world.evict(&pod.get(&Vec::from_iter(world.pods.keys().cloned())).clone()),
            Step::Wait(steps) => world.run(STEP * steps),
        }
        for (function, scale) in &scales {
            let versions = served(world, *function);
            assert!(versions.len() <= scale.most as usize, "over the limit: {versions:?}");
            assert!(versions.iter().all(|version| *version == versions[0]), "two revisions serve: {versions:?}");
        }
    }
    world.fleet.forget_router(0);
    scales.iter().for_each(|(function, scale)| world.apply(*function, 5, *scale));
    world.run(AGES);
    scales
        .iter()
        .filter(|(_, scale)| scale.least > 0)
        .map(|(function, scale)| (revision(*function, 5), scale.least as usize))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..ProptestConfig::default() })]

    #[test]
    fn once_at_rest_neither_time_nor_a_restart_writes_anything(size in 0..4u32, steps in steps()) {
        let mut world = warm_world(size);
        let wanted = play(&mut world, &steps);
        prop_assert_eq!(world.census(), (size as usize, wanted));

        let (writes, published) = (world.writes, world.fleet.snapshot().len());
        world.fleet.tick();
        prop_assert_eq!(world.fleet.settle(), []);
        world.restart();
        world.run(AGES);
        prop_assert_eq!(world.writes, writes);
        prop_assert_eq!(world.fleet.snapshot().len(), published);
    }

    #[test]
    fn a_stop_after_any_write_ends_in_the_same_state(size in 0..4u32, steps in steps(), stop in any::<prop::sample::Index>()) {
        let mut undisturbed = World::new(size, 10);
        play(&mut undisturbed, &steps);
        let mut stopped = World::new(size, 10);
        stopped.stop_after = Some(1 + stop.index(undisturbed.writes.max(1) as usize) as u32);
        play(&mut stopped, &steps);
        prop_assert_eq!(stopped.census(), undisturbed.census());
        prop_assert_eq!(stopped.pods.len(), undisturbed.pods.len());
    }
}

/// Prints what each kind of work costs at a size that one machine cannot run.
#[test]
#[ignore = "slow in a dev build"]
fn five_thousand_pods_serve_twenty_routers() {
    const FUNCTIONS: u64 = 1000;
    const ROUTERS: u64 = 20;
    let timed = |what: &str, count: u64, work: &mut dyn FnMut()| {
        let started = std::time::Instant::now();
        work();
        println!("{what}: {:.1?} each", started.elapsed() / count as u32);
    };
    let mut world = World::new(100, 100);
    (0..FUNCTIONS).for_each(|function| world.apply(function, 1, Scale { most: 5, ..SCALE }));
    timed("a demand", FUNCTIONS * ROUTERS, &mut || {
        (0..ROUTERS)
            .for_each(|router| (0..FUNCTIONS).for_each(|function| world.demand(router, function, 1, LONG_CALLS)));
    });
    timed("a pod made and loaded", 5000, &mut || world.run(Duration::from_secs(30)));
    assert!((0..FUNCTIONS).all(|function| served(&world, function).len() == 5));
    (0..ROUTERS).for_each(|router| world.fleet.forget_router(router));
    world.run(AGES / 4);

    let pods: Vec<_> = world.published.values().flatten().cloned().collect();
    timed("a slot moved between routers", 5000 * ROUTERS, &mut || {
        for pod in &pods {
            let (_, agent) = world.pods.get_mut(&pod.uid).unwrap();
            for router in 0..ROUTERS {
                agent.hear(router, ToLender::Want { revision: pod.revision, slots: 1 });
                agent.hear(router.wrapping_sub(1), ToLender::Return { revision: pod.revision, slots: 1 });
                assert!(agent.take_outbox().contains(&(router, ToBorrower::Lend { revision: pod.revision, slots: 1 })));
            }
        }
    });
    timed("a tick", 10, &mut || world.run(STEP * 10));
    timed("a router's snapshot", 1, &mut || assert_eq!(world.fleet.snapshot().len() as u64, FUNCTIONS + 2));
    timed("a restart", 1, &mut || world.restart());
    assert_eq!(world.published.values().flatten().count(), 5000);
}
