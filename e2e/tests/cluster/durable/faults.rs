use std::collections::BTreeSet;
use std::thread;
use std::time::Duration;

use fissile_e2e::postgres::Postgres;
use fissile_e2e::{cluster, eventually_within};
use parking_lot::Mutex;

use super::*;

const CALLS: usize = 10_000;
const LONG_PATIENCE: Duration = Duration::from_secs(600);

fn kill(component: &str) {
    let pod = if component == "operator" { platform::leader() } else { platform::pods(component).remove(0) };
    cluster::signal(&pod, component, "KILL");
}

fn replace_state() {
    platform::objects().kubectl(&["rollout", "restart", "deployment/state"]).ok();
    platform::wait_available();
}

/// Each call has a single attempt, so a fault that counted as the function's would leave a dead letter.
fn hand_over_through(namespace: &Namespace, faults: &[&dyn Fn()]) {
    let witness = Witness::new(namespace, |_| 200);
    namespace.apply(topic_trigger("done", json!({})));
    namespace.wait_ready(QUEUE, "done");
    let route =
        route_to_witness(namespace, json!({"retry": {"maxAttempts": 1}, "onSuccess": {"topic": {"topic": "done"}}}));
    let (ids, goal) = (Mutex::new(BTreeSet::new()), Mutex::new(0));
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let began = std::time::Instant::now();
                while ids.lock().len() < CALLS && began.elapsed() < Duration::from_secs(900) {
                    let may_go_on = ids.lock().len() < *goal.lock();
                    match may_go_on.then(|| asynchronous(&route).try_send()) {
                        Some(Ok(response)) if response.status == 202 => {
                            ids.lock().insert(response.json()["invocationId"].as_str().unwrap().to_owned());
                        }
                        Some(Ok(response)) => assert_eq!(response.status, 503, "{}", response.summary()),
                        _ => thread::sleep(Duration::from_millis(100)),
                    }
                }
            });
        }
        let share = CALLS / faults.len() + 1;
        for (index, fault) in faults.iter().enumerate() {
            *goal.lock() += share;
            eventually_within(LONG_PATIENCE, "more calls to be accepted", || match ids.lock().len() {
                count if count >= index * share + share / 2 => Ok(()),
                count => Err(count.to_string()),
            });
            fault();
        }
    });

    let ids = ids.into_inner();
    let report_id = |body: &str| {
        serde_json::from_str::<Value>(body).unwrap()["requestContext"]["invocationId"].as_str().unwrap().to_owned()
    };
    eventually_within(LONG_PATIENCE, "every call to be reported", || {
        let reported = witness.calls("done").iter().map(|call| report_id(call.body())).collect();
        if ids.is_subset(&reported) { Ok(()) } else { Err(format!("{} of {}", reported.len(), ids.len())) }
    });
    let ran = witness.calls("async").iter().map(|call| call.header("x-fission-invocation-id").to_owned()).collect();
    assert!(ids.len() >= CALLS && ids.is_subset(&ran));
    assert_eq!(wait_dead_letters(namespace, 0), [] as [Value; 0]);
}

#[test]
#[ignore = "slow"]
fn every_accepted_call_runs_and_is_reported_though_each_process_is_killed() {
    let namespace = Namespace::alone("durable-kill");
    hand_over_through(&namespace, &[&|| kill("state"), &|| kill("router"), &|| kill("operator"), &replace_state]);
}

#[test]
#[ignore = "slow"]
fn every_accepted_call_runs_and_is_reported_though_postgres_restarts_and_a_replica_is_killed() {
    let (namespace, postgres) = (Namespace::alone("durable-postgres"), Postgres::started());
    let _patched = postgres.serve_state();
    hand_over_through(&namespace, &[&|| kill("state"), &|| postgres.restart(), &|| kill("router")]);
}

#[test]
#[ignore = "slow"]
fn while_the_service_is_down_the_rest_goes_on_and_what_is_given_up_is_kept_later() {
    let namespace = Namespace::alone("state-down");
    let down = platform::patch("state", json!({"replicas": 0}));
    let witness = Witness::new(&namespace, |call| if call.is_from("timer") { 400 } else { 200 });
    let route = route_to_witness(&namespace, json!({}));
    let timer = json!({"cron": "@every 1s", "functionref": manifest::function_reference("witness")});
    namespace.apply(json!([manifest::object("TimeTrigger", "timer", timer), topic_trigger("orders", json!({}))]));
    assert_eq!(route.post("cold").ok(), "answer to cold");
    let refused = asynchronous(&route).send();
    assert!(refused.status == 503 && refused.text().contains("Deployment state"), "{}", refused.summary());
    namespace.wait_not_ready(QUEUE, "orders", "Deployment state");
    witness.wait("timer", 5);
    namespace.delete("TimeTrigger", "timer");
    thread::sleep(Duration::from_secs(3));

    drop(down);
    platform::wait_available();
    assert_eq!(wait_dead_letters(&namespace, witness.calls("timer").len()).len(), witness.calls("timer").len());
    namespace.wait_ready(QUEUE, "orders");
}
