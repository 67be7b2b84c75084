use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fissile_e2e::{Namespace, json, platform, throughout};

use super::witness::{Witness, assert_one_at_a_time};
use super::{TIMER, trigger, wait_event};

#[test]
fn ticks_arrive_once_each_are_retried_and_wait_for_no_other_trigger() {
    let namespace = Namespace::new("timers");
    let failures = AtomicU32::new(0);
    let witness = Witness::new(&namespace, move |call| match call.header("x-fission-timer-name") {
        "flaky" if failures.fetch_add(1, Relaxed) < 2 => 503,
        "refused" => 400,
        "hung" => {
            sleep(Duration::from_secs(50));
            200
        }
        _ => 200,
    });
    let every_second = |name| trigger(TIMER, name, json!({"cron": "@every 1s"}));
    let steady = trigger(TIMER, "steady", json!({"cron": "* * * * * *", "method": "PUT", "subpath": "/daily"}));
    namespace.apply(json!([steady, every_second("flaky"), every_second("refused"), every_second("hung")]));

    let flaky = witness.wait("flaky", 4);
    let ids: Vec<_> = flaky.iter().map(|call| call.header("ce-id")).collect();
    assert!(ids[0] == ids[1] && ids[1] == ids[2] && ids[2] != ids[3], "{ids:?}");

    let refused = witness.wait("refused", 2);
    assert_ne!(refused[0].header("ce-id"), refused[1].header("ce-id"));
    wait_event(
        &namespace,
        "refused",
        &format!("{} (the function answered 400; kept as dead letter", refused[0].header("ce-id")),
    );
    let labels = [&format!("\"{}\"", namespace.name), "\"refused\""];
    assert!(platform::metric("operator", "fissile_trigger_drops_total", &labels) >= 1.0);

    let steady = witness.wait("steady", 5);
    assert_one_at_a_time(&steady);
    assert_eq!(steady.iter().map(|call| call.header("ce-id")).collect::<HashSet<_>>().len(), steady.len());
    assert_eq!([&steady[0].request["method"], &steady[0].request["path"]], ["PUT", "/daily"]);
    assert_one_at_a_time(&witness.wait("hung", 1));

    let status = &namespace.wait_for(TIMER, "steady", "a result", |timer| {
        timer["status"]["lastResult"].as_str().is_some_and(|result| result.contains("200"))
    })["status"];
    assert!(status["nextTick"].as_str() >= status["lastDelivery"].as_str(), "{status}");
    let table = namespace.kubectl(&["get", "timetrigger", "steady"]).ok();
    assert!(table.contains("NEXT") && table.contains(&status["nextTick"].as_str().unwrap()[..4]), "{table}");

    namespace.delete(TIMER, "steady");
    // Once another trigger has had a few more ticks, the operator has seen the deletion.
    witness.wait("refused", witness.calls("refused").len() + 3);
    let count = witness.calls("steady").len();
    throughout(Duration::from_secs(2), || assert_eq!(witness.calls("steady").len(), count));
}

#[test]
fn a_timer_waits_for_its_function_and_has_it_loaded_before_the_tick() {
    let namespace = Namespace::new("preload");
    namespace.apply(trigger(TIMER, "nightly", json!({"cron": "CRON_TZ=Asia/Tokyo 0 0 29 2 *"})));
    assert!(namespace.wait_reason(TIMER, "nightly", "FunctionNotFound").contains("witness"));
    let witness = Witness::new(&namespace, |_| 200);
    assert!(
        namespace.wait_ready(TIMER, "nightly")["status"]["nextTick"].as_str().unwrap().ends_with("-02-28T15:00:00Z")
    );

    namespace.wait_pool(1);
    let soon = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 12;
    namespace.patch(TIMER, "nightly", json!({"spec": {"cron": format!("{} * * * * *", soon % 60)}}));
    let called = witness.wait("nightly", 1);
    let tick = called[0].header("ce-time");
    assert!(tick.ends_with(&format!(":{:02}Z", soon % 60)) && called.len() == 1, "{called:?}");

    // Loading takes the pod out of the pool, which then gets a new one.
    let pods = namespace.wait_pool(1);
    let refilled = pods[0]["metadata"]["creationTimestamp"].as_str().unwrap();
    assert!(refilled < tick, "the pool was refilled at {refilled}, for a tick at {tick}");
}
