//! The last good release, behind one that does not load.

use std::time::Duration;

use super::{
    AGES, served, warm_world,
    world::{BROKEN, SCALE, STEP, World, pod_set, revision},
};

fn call(world: &mut World) {
    world.demand(0, 1, 1, Duration::ZERO);
    world.run(STEP * 4);
    world.demand(0, 1, 0, Duration::ZERO);
}

#[test]
fn a_call_that_finds_broken_code_waits_for_the_last_good_release() {
    let mut world = warm_world(2);
    world.apply_after(Some(1), 1, BROKEN, SCALE);
    world.run(AGES);
    assert!(world.loads.is_empty(), "an idle function was loaded");

    call(&mut world);
    assert_eq!((served(&world, 1), world.failed_calls.len()), (vec![1], 0));
    let (summary, _) = world.fleet.summary(&pod_set(1)).unwrap();
    assert_eq!(summary.failed.map(|(revision, _)| revision), Some(revision(1, BROKEN)));
    assert!(!summary.has_loaded && !summary.ready.holds);
}

#[test]
fn sound_new_code_is_loaded_with_no_detour() {
    let mut world = warm_world(2);
    world.apply_after(Some(1), 1, 2, SCALE);
    call(&mut world);
    assert_eq!((served(&world, 1), world.loads.len()), (vec![2], 1));
}

#[test]
fn the_last_good_release_comes_back_after_a_restart_and_the_loss_of_its_pod() {
    let mut world = warm_world(2);
    world.apply_after(Some(1), 1, BROKEN, SCALE);
    call(&mut world);
    world.restart();
    world.evict(&world.published[&pod_set(1)][0].uid.clone());
    world.run(AGES);
    let loads = world.loads.len();
    world.run(AGES * 20);
    assert_eq!(world.loads.len(), loads, "broken code was tried with no caller");

    call(&mut world);
    assert_eq!((served(&world, 1), world.failed_calls.len()), (vec![1], 0));
}

#[test]
fn a_changed_secret_rolls_the_last_good_release() {
    let mut world = warm_world(2);
    world.apply_after(Some(1), 1, BROKEN, SCALE);
    call(&mut world);
    world.apply_after(Some(2), 1, BROKEN, SCALE);
    world.run(STEP * 6);
    assert_eq!(served(&world, 1), [2]);
}

#[test]
fn calls_fail_only_if_the_last_good_release_no_longer_loads_either() {
    let mut world = warm_world(3);
    world.apply_after(Some(BROKEN + 10), 1, BROKEN, SCALE);
    call(&mut world);
    assert_eq!((world.loads.len(), world.failed_calls.len()), (2, 1));
}
