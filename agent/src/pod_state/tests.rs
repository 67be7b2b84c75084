use fissile_wire::{agent::Cause, greeting::Password};

use super::*;

fn load(function: &str, revision: u64) -> Load {
    Load { pod_set: function.into(), ..Load::empty(Revision(revision)) }
}

/// A pod whose only slot router 7 holds.
fn in_use(load: &Load) -> PodState {
    let mut pod = PodState::default();
    assert!(pod.admit(load));
    pod.loaded(load.revision, Ok(LoadTimes::default()));
    pod.hear(7, ToLender::Want { revision: load.revision, slots: 1 });
    assert_eq!(pod.take_outbox(), [(7, ToBorrower::Lend { revision: load.revision, slots: 1 })]);
    pod
}

#[test]
fn a_pod_takes_one_revision_in_its_life() {
    let mut pod = in_use(&load("a", 1));
    let before = pod.report();
    assert!(![load("a", 1), load("a", 2), load("b", 3)].iter().any(|other| pod.admit(other)));
    assert_eq!(pod.report(), before);
    pod.hear(8, ToLender::Want { revision: Revision(3), slots: 1 });
    assert_eq!(pod.take_outbox(), [(8, ToBorrower::Closed { revision: Revision(3) })]);
}

#[test]
fn a_shared_pod_takes_one_revision_of_each_function() {
    let shared = |function, revision| Load { shared: true, ..load(function, revision) };
    let mut pod = in_use(&shared("a", 1));
    assert!(pod.admit(&shared("b", 2)));
    assert!(!pod.admit(&shared("a", 3)));
}

#[test]
fn a_retired_pod_is_drained_only_when_its_slots_are_back() {
    let mut pod = in_use(&load("a", 1));
    pod.retire(Retirement::Asked);
    assert_eq!(pod.take_outbox(), [(7, ToBorrower::Closed { revision: Revision(1) })]);
    assert!(!pod.report().is_drained());
    pod.hear(7, ToLender::Return { revision: Revision(1), slots: 1 });
    assert!(pod.report().is_drained());
}

#[test]
fn a_once_slot_that_may_have_been_used_is_never_lent_again() {
    let mut pod = in_use(&Load { once: true, ..load("a", 1) });
    pod.hear(8, ToLender::Want { revision: Revision(1), slots: 1 });
    pod.lose(7);
    assert!(!pod.report().is_drained());
    pod.forget(7);
    assert!(!pod.take_outbox().iter().any(|(_, message)| matches!(message, ToBorrower::Lend { .. })));
    assert!(pod.report().is_drained());
}

#[test]
fn a_once_pod_that_is_retired_during_its_call_is_drained_by_the_end_of_it() {
    let mut pod = in_use(&Load { once: true, ..load("a", 1) });
    pod.retire(Retirement::Asked);
    assert!(!pod.report().is_drained());
    pod.hear(7, ToLender::Spent { revision: Revision(1) });
    assert!(pod.report().is_drained());
}

#[test]
fn a_call_that_outlives_its_session_is_counted_again_and_waited_for() {
    let (mut pod, revision) = (in_use(&load("a", 1)), Revision(1));
    pod.lose(7);
    pod.hear(8, ToLender::Want { revision, slots: 1 });
    pod.hear(9, ToLender::Orphans { revision, calls: 1 });
    pod.forget(7);
    assert!(pod.take_outbox().contains(&(8, ToBorrower::Recall { revision, keep: 0 })));
    pod.hear(8, ToLender::Return { revision, slots: 1 });
    pod.retire(Retirement::Asked);
    assert!(!pod.report().is_drained());
    pod.hear(9, ToLender::Orphans { revision, calls: 0 });
    assert!(pod.report().is_drained());
}

#[test]
fn a_restarted_runtime_is_loaded_again() {
    let mut pod = in_use(&load("a", 1));
    pod.start_over();
    assert_eq!(pod.take_outbox(), [(7, ToBorrower::Closed { revision: Revision(1) })]);
    assert!(pod.admit(&load("a", 1)));
}

#[test]
fn a_timeout_ends_only_the_process_of_its_revision() {
    let shared = |function, revision| Load { shared: true, ..load(function, revision) };
    let (mut pod, revision) = (in_use(&shared("a", 1)), Revision(1));
    pod.set_processes(Processes { password: Password::random(), confined: true, capacity: 9 });
    assert!(pod.admit(&shared("a", 2)) && !pod.admit(&shared("a", 1)));

    pod.hear(7, ToLender::TimedOut { revision });
    pod.hear(7, ToLender::Return { revision, slots: 1 });
    let report = pod.report();
    assert_eq!(Vec::from_iter(report.holds.iter().map(|it| &it.phase)), [&Phase::Drained, &Phase::Loading]);
    assert!(report.retired.is_none() && pod.has_timed_out(revision));

    pod.remove(revision, Some(Ending { cause: Cause::TimedOut, message: String::new(), log: String::new() }));
    assert_eq!(pod.report().losses[0].revision, revision);
    assert!(pod.admit(&shared("a", 1)));
}
