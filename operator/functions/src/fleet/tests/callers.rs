//! Which pods routers take for a function's.

use std::{sync::Arc, time::Duration};

use fissile_controller::Key;
use fissile_wire::{Uid, link::ToRouter};

use super::{
    AGES, warm_world,
    world::{SCALE, World, pod_set},
};
use crate::{
    fleet::Fact,
    pod_view::{Origin, PodView},
};

fn callers(world: &World) -> Vec<Uid> {
    let pod = |message| if let ToRouter::Caller { pod, .. } = message { Some(pod) } else { None };
    world.fleet.snapshot().into_iter().filter_map(pod).collect()
}

fn with_one_loading_pod() -> World {
    let mut world = warm_world(3);
    world.apply(1, 1, SCALE);
    assert_eq!(callers(&world), []);
    world.demand(0, 1, 1, Duration::ZERO);
    world
}

#[test]
fn a_pod_calls_for_its_function_from_its_load_to_its_end() {
    let mut world = with_one_loading_pod();
    let loading = callers(&world);
    world.finish_loads();
    assert_eq!(loading, [world.published[&pod_set(1)][0].uid.clone()]);
    world.demand(0, 1, 0, Duration::ZERO);
    world.restart();
    assert_eq!(callers(&world), loading);
    world.delete(1);
    world.run(AGES);
    assert_eq!(callers(&world), []);
}

#[test]
fn a_pods_labels_make_it_no_function_of_another_namespace() {
    let mut world = with_one_loading_pod();
    let genuine = callers(&world);
    let model = world.pods[&genuine[0]].0.clone();
    let (key, origin) = (Key::new("elsewhere", "impostor"), Origin::Container(pod_set(1)));
    world.fleet.learn(Fact::PodSeen(Arc::new(PodView { key, uid: "impostor".into(), origin, ..model })));
    assert_eq!(callers(&world), genuine);
}
