use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::*;

/// Starts all that the scheduler allows, from lanes whose backlogs never end.
fn start_all(scheduler: &mut Scheduler, now: i64) -> Vec<Lane> {
    let mut started = Vec::new();
    while scheduler.next_turn(now) == Some(now) {
        let turns = scheduler.turns(now);
        assert!(!turns.is_empty(), "the writer would spin");
        for Turn { lane, count, most_running, .. } in turns {
            let progress =
                Progress { started: count, limit: Some(most_running), next_due_at: Some(now), is_contested: false };
            scheduler.started(&lane, progress, now);
            started.extend(std::iter::repeat_n(lane, count as usize));
        }
    }
    started
}

#[test]
fn a_namespace_with_many_backlogs_gets_no_more_than_one_with_a_single() {
    let mut scheduler = Scheduler::new(12, 64);
    (0..50).for_each(|number| scheduler.wake(&Lane::new("many", &format!("f{number}")), 0));
    (0..50).for_each(|number| scheduler.wake(&Lane::new("more", &format!("f{number}")), 0));
    let mut running = std::collections::VecDeque::from(start_all(&mut scheduler, 0));
    scheduler.wake(&Lane::new("late", "f"), 0);
    let mut served = BTreeSet::new();
    for _ in 0..300 {
        scheduler.ended(&running.pop_front().unwrap(), Reach::Reached, 0);
        running.extend(start_all(&mut scheduler, 0));
        served.extend(running.iter().cloned());
    }
    assert_eq!(running.iter().filter(|lane| &*lane.namespace == "late").count(), 4);
    assert_eq!(served.len(), 101);
}

#[test]
fn a_function_that_cannot_be_reached_is_tried_one_call_at_a_time() {
    let (mut scheduler, lane) = (Scheduler::new(100, 4), Lane::new("shop", "f"));
    scheduler.wake(&lane, 0);
    start_all(&mut scheduler, 0).iter().for_each(|lane| scheduler.ended(lane, Reach::Unreachable, 0));
    assert_eq!(scheduler.next_turn(0), Some(800));
    assert_eq!(start_all(&mut scheduler, 800).len(), 1);
    scheduler.ended(&lane, Reach::Reached, 801);
    assert_eq!(start_all(&mut scheduler, 801).len(), 4);
}

#[test]
fn a_quarter_of_a_functions_slots_is_left_to_its_callers() {
    let limits = [Some(1), Some(2), Some(4), Some(10), Some(500), None].map(|capacity| running_limit(capacity, 64));
    assert_eq!(limits, [1, 1, 3, 7, 64, 64]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_limit_is_passed_and_an_idle_scheduler_holds_nothing(
        steps in prop::collection::vec((0..3_u8, 0..4_u8, 0..4_u8, 0..500_i64), 0..200),
    ) {
        let (mut scheduler, mut running, mut now) = (Scheduler::new(9, 3), Vec::<Lane>::new(), 0);
        for (step, namespace, function, time) in steps {
            match step {
                0 => scheduler.wake(&Lane::new(&namespace.to_string(), &function.to_string()), now + time),
                1 if !running.is_empty() => {
                    let reach = [Reach::Reached, Reach::Reached, Reach::Unreachable, Reach::Untried][function as usize];
                    scheduler.ended(&running.swap_remove(time as usize % running.len()), reach, now);
                }
                _ => now += time,
            }
            running.extend(start_all(&mut scheduler, now));
            prop_assert!(running.len() <= 9);
            for lane in &running {
                prop_assert!(running.iter().filter(|other| *other == lane).count() <= 3);
                prop_assert!(running.iter().filter(|other| other.namespace == lane.namespace).count() <= 5);
            }
        }
        running.iter().for_each(|lane| scheduler.ended(lane, Reach::Reached, now));
        while let Some(at) = scheduler.next_turn(now) {
            for turn in scheduler.turns(at) {
                scheduler.started(&turn.lane, Progress { started: 0, limit: None, next_due_at: None, is_contested: false }, at);
            }
        }
        prop_assert!(scheduler.lanes.is_empty() && scheduler.running_by_namespace.is_empty());
    }
}
