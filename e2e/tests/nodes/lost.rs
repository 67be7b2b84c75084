//! A node loses power, or is cut off.

use std::time::Instant;

use fissile_e2e::witness::Witness;

use super::*;

fn every_kind_answers_again(prefix: &str, lose: fn(&'static str) -> Fault) {
    let namespace = beside_a_safe_platform(prefix);
    namespace.apply(manifest::resource_rules());
    namespace.apply(deny_all());
    let cordons = only_first_worker();
    let routes = serve_every_kind(&namespace);
    namespace.wait_pool(2);
    drop(cordons);
    let traffic = call_all(&routes, Duration::from_secs(2));

    let long_call = routes[0].join("?seconds=200");
    let long_call = std::thread::spawn(move || (long_call.get(), Instant::now()));
    wait_sleeping(&namespace, "poolmgr");
    let _lost = lose(WORKERS[0]);
    let lost_at = Instant::now();
    let (answer, failed_at) = long_call.join().unwrap();
    assert_eq!((answer.status, &answer.json()["reason"]), (502, &json!("pod_lost")));
    println!("a running call failed after {:.1?}", failed_at - lost_at);

    // Sooner than Kubernetes would have taken the node's pods away by itself.
    for (traffic, kind) in traffic.into_iter().zip(KINDS) {
        traffic.wait_calls(4);
        println!("{kind} gave no answer for {:.1?}", traffic.stop().longest_gap);
        let events = namespace.events(kind);
        assert!(events.contains(&format!("node {}", WORKERS[0])) && !events.contains("NetworkPolic"), "{events}");
    }
    let once = namespace.serve_with("once", sleeper("once"), json!({"onceOnly": true}));
    (0..5).for_each(|_| assert_eq!(once.get().ok(), "once"));
    namespace.wait_pool(2);
    assert!(namespace.pods("").iter().all(|pod| nodes::of(pod) != WORKERS[0]));
}

#[test]
fn under_a_quota_and_a_policy_every_kind_answers_again_after_a_power_loss() {
    every_kind_answers_again("power", nodes::power_off);
}

#[test]
fn under_a_quota_and_a_policy_every_kind_answers_again_after_a_partition() {
    every_kind_answers_again("partition", nodes::disconnect);
}

#[test]
fn a_pool_spreads_over_the_nodes() {
    let namespace = Namespace::alone("spread");
    namespace.environment(3);
    let used: std::collections::BTreeSet<_> =
        namespace.wait_pool(3).iter().map(|pod| nodes::of(pod).to_owned()).collect();
    assert!(used.len() > 1, "{used:?}");
}

#[test]
fn a_tick_that_was_running_goes_to_another_pod() {
    let namespace = beside_a_safe_platform("tick");
    let cordons = only_first_worker();
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let witness = Witness::new(&namespace, move |_| {
        if is_first.swap(false, std::sync::atomic::Ordering::Relaxed) {
            std::thread::sleep(Duration::from_secs(600));
        }
        200
    });
    namespace.patch("Function", "witness", json!({"spec": {"functionTimeout": 600}}));
    let spec = json!({"cron": "@every 1s", "functionref": manifest::function_reference("witness")});
    namespace.apply(manifest::object("TimeTrigger", "timer", spec));
    witness.wait("timer", 1);
    drop(cordons);
    let _lost = nodes::power_off(WORKERS[0]);
    let lost_at = Instant::now();
    let calls = witness.wait("timer", 3);
    assert_eq!(calls[0].header("ce-id"), calls[1].header("ce-id"));
    println!("the tick came again after {:.1?}", calls[1].began - lost_at);
}

#[test]
fn a_build_leaves_a_lost_node_that_ran_no_function() {
    let namespace = beside_a_safe_platform("build");
    let cordons = only_first_worker();
    namespace.environment(0);
    let source = manifest::literal(manifest::zip(&[("build.sh", "sleep 20; echo >$DEPLOY_PKG")]));
    let spec = json!({"environment": {"name": "python"}, "source": source, "buildcmd": "sh build.sh"});
    namespace.apply(manifest::object("Package", "slow", spec));
    let running = namespace.wait_for("Package", "slow", "its build", |it| it["status"]["buildstatus"] == "running");
    drop(cordons);
    let _lost = nodes::power_off(WORKERS[0]);
    let lost_at = Instant::now();
    // Sooner than Kubernetes would have evicted the pod.
    namespace
        .wait_for("Package", "slow", "another pod", |it| it["status"]["job"]["pod"] != running["status"]["job"]["pod"]);
    println!("the build was moved after {:.1?}", lost_at.elapsed());
    namespace.wait_ready("Package", "slow");
}

#[test]
fn the_leader_a_router_and_the_store_leave_a_lost_node() {
    let namespace = beside_a_safe_platform("platform");
    let cordons = only_first_worker();
    for pod in [platform::leader(), platform::pods("router").remove(0), platform::pods("store").remove(0)] {
        platform::objects().delete("pod", pod["metadata"]["name"].as_str().unwrap());
    }
    platform::wait_available();
    let routes = serve_every_kind(&namespace);
    drop(cordons);
    namespace.apply(json!([
        manifest::source_package("built", &sleeper("built")),
        manifest::function("built"),
        manifest::route("built", &namespace.path("built"))
    ]));
    namespace.wait_ready("Function", "built");
    let built = namespace.wait_routed("built");
    if nodes::of(&platform::leader()) != WORKERS[0] {
        let _cordon = nodes::cordon(WORKERS[0]);
        platform::objects().delete("pod", platform::leader()["metadata"]["name"].as_str().unwrap());
        platform::wait_available();
    }
    assert_eq!([platform::leader(), platform::pods("store").remove(0)].each_ref().map(nodes::of), [WORKERS[0]; 2]);
    let traffic = call_all(&routes, Duration::from_secs(1));

    let _lost = nodes::power_off(WORKERS[0]);
    let lost_at = Instant::now();
    for (traffic, kind) in traffic.into_iter().zip(KINDS) {
        traffic.wait_calls(4);
        println!("{kind} gave no answer for {:.1?}", traffic.stop().longest_gap);
    }
    eventually("an archive to load", || {
        built
            .request("GET")
            .timeout(Duration::from_secs(5))
            .try_send()
            .and_then(|it| (it.status == 200).then_some(()).ok_or(it.summary()))
    });
    println!("an archive loaded after {:.1?}", lost_at.elapsed());
}
