use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

/// A cluster with one canary, on a clock that the test owns.
struct World {
    canary: CanaryConfig,
    trigger: HttpTrigger,
    has_new_function: bool,
    counts: Counts,
    open_since: Option<Instant>,
    window: Option<Window>,
    now: Instant,
}

impl World {
    fn new(increment: i32) -> Self {
        let spec = json!({
            "trigger": "t", "newfunction": "new", "oldfunction": "old",
            "weightincrement": increment, "failurethreshold": 10, "duration": "1m",
        });
        let reference = json!({ "type": "function-weights", "functionweights": { "old": 100, "new": 0 } });
        Self {
            canary: serde_json::from_value(json!({ "metadata": { "generation": 1 }, "spec": spec })).unwrap(),
            trigger: serde_json::from_value(json!({ "metadata": {}, "spec": { "functionref": reference } })).unwrap(),
            has_new_function: true,
            counts: Counts::default(),
            open_since: None,
            window: None,
            now: Instant::now(),
        }
    }

    /// One pass that makes at most `writes` writes and then loses its memory, if it needed more. Returns how many it wanted.
    fn pass(&mut self, writes: usize) -> usize {
        let seen = Observed {
            trigger: Some(&self.trigger),
            alias: None,
            new_function: self.has_new_function.then(|| "uid".into()),
            has_old_function: true,
            rival: None,
            counts: self.counts,
            open_since: self.open_since,
            window: self.window.take(),
        };
        let plan = plan(&self.canary, &seen, self.now, Timestamp::now());
        let wanted =
            usize::from(plan.set_weight.is_some()) + usize::from(self.canary.status.as_ref() != Some(&plan.status));
        if let Some(weight) = plan.set_weight.filter(|_| writes > 0) {
            self.trigger.spec.functionref.functionweights =
                [("new".into(), weight), ("old".into(), 100 - weight)].into();
        }
        if writes >= wanted {
            (self.canary.status, self.window) = (Some(plan.status), plan.window);
        }
        wanted
    }

    fn settle(&mut self) {
        assert!((0..6).any(|_| self.pass(2) == 0), "the passes never stop writing");
    }

    fn let_a_minute_pass(&mut self, calls: u64, errors: u64) {
        self.now += Duration::from_secs(60);
        if self.weight() > 0 {
            self.counts = Counts { calls: self.counts.calls + calls, errors: self.counts.errors + errors };
        }
    }

    fn after_a_minute(&mut self, calls: u64, errors: u64) -> (&str, i32) {
        self.settle();
        self.let_a_minute_pass(calls, errors);
        self.settle();
        (&self.canary.status.as_ref().unwrap().status, self.weight())
    }

    fn weight(&self) -> i32 {
        self.trigger.spec.functionref.functionweights["new"]
    }
}

#[test]
fn a_function_that_hangs_on_some_calls_is_not_promoted() {
    let mut world = World::new(50);
    assert_eq!(world.after_a_minute(0, 0), (PENDING, 50));
    world.open_since = Some(world.now);
    for _ in 0..20 {
        assert_eq!(world.after_a_minute(50, 0), (PENDING, 50));
    }
    // The first of them time out.
    (world.open_since, world.counts.errors) = (Some(world.now), 50);
    world.settle();
    assert_eq!(world.weight(), 50);
    assert_eq!(world.after_a_minute(100, 50), (FAILED, 0));
}

#[test]
fn it_steps_only_on_evidence_and_ends_at_100() {
    let mut world = World::new(40);
    assert_eq!(world.after_a_minute(0, 0), (PENDING, 40));
    assert_eq!(world.after_a_minute(0, 0), (PENDING, 40));
    assert_eq!(world.after_a_minute(1000, 109), (PENDING, 80), "10.9% is a whole 10%");
    assert_eq!(world.after_a_minute(5, 0), (SUCCEEDED, 100));
}

#[test]
fn each_window_is_judged_alone_and_a_failure_stands_until_the_spec_changes() {
    let mut world = World::new(25);
    world.after_a_minute(0, 0);
    assert_eq!(world.after_a_minute(10_000, 0), (PENDING, 50));
    assert_eq!(world.after_a_minute(100, 11), (FAILED, 0));
    assert_eq!(world.after_a_minute(100, 0), (FAILED, 0));
    world.canary.metadata.generation = Some(2);
    assert_eq!(world.after_a_minute(0, 0), (PENDING, 25));
}

#[test]
fn deleting_the_new_function_gives_the_route_back_but_its_late_arrival_is_waited_for() {
    let mut world = World::new(25);
    world.has_new_function = false;
    assert_eq!(world.after_a_minute(0, 0), (PENDING, 0));
    world.has_new_function = true;
    assert_eq!(world.after_a_minute(0, 0), (PENDING, 25));
    world.has_new_function = false;
    assert_eq!(world.after_a_minute(0, 0), (ABORTED, 0));
}

#[test]
fn an_abort_through_status_leaves_the_weights() {
    let mut world = World::new(25);
    world.after_a_minute(0, 0);
    world.canary.status.as_mut().unwrap().status = ABORTED.into();
    assert_eq!(world.after_a_minute(10, 0), (ABORTED, 25));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_stop_after_any_write_ends_in_the_same_state(
        increment in 10..100,
        is_healthy: bool,
        stops in prop::collection::vec((0..3_usize, any::<bool>()), 0..30),
    ) {
        let mut world = World::new(increment);
        let errors = if is_healthy { 0 } else { 50 };
        for (writes, time_passes) in stops {
            if time_passes {
                world.let_a_minute_pass(100, errors);
            }
            world.pass(writes);
            prop_assert!(is_healthy || world.weight() <= increment, "a failing function gained weight");
        }
        for _ in 0..10 {
            world.after_a_minute(100, errors);
        }
        prop_assert_eq!(world.after_a_minute(100, errors), if is_healthy { (SUCCEEDED, 100) } else { (FAILED, 0) });
        prop_assert_eq!(world.pass(2), 0);
    }
}
