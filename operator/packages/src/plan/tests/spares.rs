use super::*;

/// A Package that has been built once, and the name of its spare.
fn built() -> (World, String) {
    let mut world = World { has_room_for_spares: true, ..World::building(literal("a")) };
    let spare = world.succeed().spare().unwrap();
    (world, spare)
}

impl World {
    fn spare(&self) -> Option<String> {
        self.pods.iter().find(|(pod, _)| pod.is_waiting()).map(|(pod, _)| pod.name.clone())
    }

    fn building_in(&mut self) -> String {
        self.settle().status().job.as_ref().unwrap().pod.clone()
    }
}

#[test]
fn each_edit_is_built_by_the_spare_that_the_build_before_it_left() {
    let (mut world, first) = built();
    world.wait(599).package.spec.source = literal("broken");
    assert_eq!(world.building_in(), first);
    world.wait(2700).settle().shows("running", "Building", 2);

    let second = world.fail(Reason::BuildFailed).spare().unwrap();
    world.package.spec.source = url("http://files/mended");
    assert_eq!(world.settle().end_pods(None).building_in(), second);
    assert_ne!(first, second);
}

#[test]
fn a_spare_that_is_old_dead_or_unfit_is_deleted_and_not_replaced() {
    let changes: [fn(&mut World); 6] = [
        |world| _ = world.wait(600),
        |world| Arc::make_mut(&mut world.pods[0].0).progress = Progress::Displaced("evicted".into()),
        |world| world.builder().container = Some(Box::default()),
        |world| world.package.spec.buildcmd = "make".into(),
        |world| world.package.spec.deployment = literal("code"),
        |world| world.status().buildstatus = "pending".into(),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let (mut world, spare) = built();
        change(&mut world);
        assert!(world.settle().pods.iter().all(|(pod, _)| pod.name != spare && pod.spare.is_none()), "{number}");
    }
}

#[test]
fn a_spare_that_was_given_an_earlier_source_does_not_count_for_a_later_one() {
    let (mut world, spare) = built();
    let waiting = world.pods.clone();
    world.package.spec.source = literal("b");
    world.settle();
    // The next pass still sees it waiting, and its patch is refused.
    let assigned = std::mem::replace(&mut world.pods, waiting);
    world.package.spec.source = literal("c");
    assert_eq!(world.building_in(), spare);
    world.pods = assigned;

    assert_ne!(world.end_pods(None).building_in(), spare);
    assert_eq!(world.succeed().served(), World::building(literal("c")).succeed().served());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn with_spares_the_right_code_serves_after_any_stop_and_no_pod_stays(events in events()) {
        let mut world = go_through(built().0, events);
        let mut stopped = world.clone();
        prop_assert!((0..50).any(|_| stopped.pass(1) == 0));
        prop_assert_eq!(&stopped.package.status, &world.settle().package.status);

        let mut new = World { pods: Vec::new(), ..world.clone() };
        new.package.status = None;
        if world.succeed().wait(300).succeed().status().buildstatus != "failed" {
            prop_assert_eq!(world.served(), new.succeed().served());
        }
        prop_assert!(world.wait(600).settle().pods.is_empty());
    }
}
