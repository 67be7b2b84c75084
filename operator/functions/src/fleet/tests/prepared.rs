//! Warm pods that unpack an idle function's archive ahead of its next call.

use super::*;

const BRIEF: Scale = Scale { idle_timeout: Duration::from_secs(5), ..SCALE };

/// Gives the archive that the pod which took the call had prepared.
fn call(world: &mut World, function: u64) -> Option<String> {
    world.demand(0, function, 1, Duration::ZERO);
    world.finish_loads();
    world.demand(0, function, 0, Duration::ZERO);
    let (_, agent) = &world.pods[&world.published[&pod_set(function)][0].uid];
    agent.report().prepared.map(|sha256| sha256.to_string())
}

#[test]
fn the_latest_large_archives_wait_in_all_pods_but_one() {
    let mut world = warm_world(3);
    world.apply(9, 1, BRIEF);
    world.archive_bytes = 45 << 20;
    for function in [1, 2, 3, 9] {
        if function != 9 {
            world.apply(function, 1, BRIEF);
        }
        assert_eq!(call(&mut world, function), None);
        world.run(AGES);
    }
    assert_eq!(world.pods.values().filter(|(_, agent)| agent.report().prepared.is_some()).count(), 2);

    world.restart();
    assert_eq!(call(&mut world, 3), Some(revision(3, 1).to_string()));
    assert_eq!(call(&mut world, 1), None);
    assert_eq!(call(&mut world, 2), Some(revision(2, 1).to_string()));
}
