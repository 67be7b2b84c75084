//! A pool whose pods give each function a process.

use fissile_wire::{
    agent::{Cause, Ending, Processes},
    greeting::Password,
};

use super::*;

const CAPACITY: u32 = 8;
const SHARING: Scale = Scale { most: 1, idle_timeout: Duration::from_secs(30), ..SCALE };

fn shared_world() -> World {
    let mut world =
        World::with(1, 10, Some(Processes { password: Password::random(), confined: true, capacity: CAPACITY }));
    world.run(STEP * 4);
    world
}

fn call(world: &mut World, functions: impl IntoIterator<Item = u64> + Clone) {
    functions.clone().into_iter().for_each(|function| world.demand(0, function, 1, Duration::ZERO));
    world.run(STEP * 6);
    for function in functions {
        assert_eq!(served(world, function).len(), 1, "function {function}");
        world.demand(0, function, 0, Duration::ZERO);
    }
}

#[test]
fn the_pool_grows_ahead_of_its_functions_and_shrinks_when_they_are_idle() {
    let mut world = shared_world();
    (0..40).for_each(|function| world.apply(function, 1, SHARING));
    call(&mut world, 0..6);
    assert_eq!(world.pods.len(), 1);
    call(&mut world, 6..7);
    assert_eq!(world.pods.len(), 2);

    call(&mut world, 7..40);
    assert!(world.pods.values().all(|(_, agent)| agent.report().holds.len() <= CAPACITY as usize));
    world.restart();
    world.run(Duration::from_secs(15));
    assert_eq!((world.pods.len(), world.loads.len()), (6, 40));
    world.run(AGES);
    assert_eq!((world.pods.len(), world.census().1.len()), (1, 0));
}

#[test]
fn a_new_revision_starts_beside_the_old_one_in_the_same_pod() {
    let mut world = shared_world();
    world.apply(1, 1, SHARING);
    call(&mut world, [1]);
    world.apply(1, 2, SHARING);
    assert_eq!(served(&world, 1), [1]);
    world.run(STEP * 4);
    assert_eq!((served(&world, 1), world.pods.len()), (vec![2], 1));
    assert_eq!(world.census().1, [(revision(1, 2), 1)].into());
}

#[test]
fn a_lost_process_is_told_once_and_loaded_again_in_its_pod() {
    let mut world = shared_world();
    [1, 2].into_iter().for_each(|function| world.apply(function, 1, SHARING));
    call(&mut world, [1, 2]);
    let pod = world.published[&pod_set(1)][0].uid.clone();
    let ending = Ending { cause: Cause::Exited, message: "exit code 7".into(), log: String::new() };
    world.with_agent(&pod, |agent| agent.remove(revision(1, 1), Some(ending)));
    world.settle();
    assert_eq!((served(&world, 1), served(&world, 2)), (vec![], vec![1]));

    call(&mut world, [1]);
    world.restart();
    assert_eq!((&world.incidents[..], world.pods.len()), (&["exit code 7".to_owned()][..], 1));
}
