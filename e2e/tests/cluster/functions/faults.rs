//! The platform's own faults, each under warm and cold traffic. They print the slowest calls, which the manual quotes.

use std::{thread::sleep, time::Duration};

use fissile_e2e::{Request, Tally, Traffic, cluster, platform};

use super::{loading::writes_in, *};

/// A function that stays warm, and one for which every call is a cold start with a Secret.
struct Scene {
    namespace: Namespace,
    warm_route: Route,
    cold_route: Route,
    warm: Traffic,
}

impl Scene {
    fn new(namespace: Namespace, pool_size: u32) -> Self {
        namespace.environment(pool_size);
        namespace.apply(key("cold"));
        let warm_route = namespace.serve_with("warm", SLEEPER, json!({"concurrency": 1}));
        let cold_route = namespace.serve_with(
            "cold",
            secret_reader(&namespace),
            json!({"secrets": [{"name": "key"}], "onceOnly": true}),
        );
        warm_route.get().ok();
        wait_function_pods(&namespace, "warm", 1);
        namespace.wait_pool(pool_size as usize);
        Self { warm: Traffic::start(&warm_route, 3), namespace, warm_route, cold_route }
    }

    fn cold_traffic(&self) -> Traffic {
        Traffic::of(&self.cold_route.request("GET"), 1, Duration::from_secs(2))
    }

    /// Checks that no warm call failed, and that all reached one pod.
    fn end(self, fault: &str) -> Namespace {
        self.warm.wait_calls(10);
        let tally = report(fault, self.warm.stop());
        tally.assert_clean();
        assert_eq!(tally.answers.len(), 1, "{:?}", tally.answers);
        self.namespace
    }
}

fn cold_start(route: &Route, when: &str) {
    let started = std::time::Instant::now();
    assert_eq!(route.get().ok(), "cold");
    println!("{when}: a cold start took {:.0?}", started.elapsed());
}

fn report(fault: &str, tally: Tally) -> Tally {
    println!(
        "{fault}: {} calls succeeded, {} failed, the slowest took {:.0?}",
        tally.succeeded(),
        tally.failures.len(),
        tally.slowest
    );
    tally
}

fn wait_restarted(pod: &Value) {
    let restarts = |pod: &Value| pod["status"]["containerStatuses"][0]["restartCount"].as_u64();
    platform::objects().wait_for("pod", &name(pod), "a restart", |now| {
        restarts(now) > restarts(pod) && fissile_e2e::condition(now, "Ready")["status"] == "True"
    });
}

/// Runs `undo` even if `test` fails, since other tests need the platform.
fn then_undo(test: impl FnOnce(), undo: impl FnOnce()) {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test));
    undo();
    outcome.unwrap();
}

fn while_frozen(operators: &[Value], test: impl FnOnce()) {
    let send = |signal| operators.iter().for_each(|operator| cluster::signal(operator, "operator", signal));
    send("SIGSTOP");
    then_undo(test, || send("SIGCONT"));
}

fn restart(deployments: &[&str]) {
    platform::objects().kubectl(&[&["rollout", "restart", "deployment"], deployments].concat()).ok();
    platform::wait_available();
    eventually("the old pods to go", || {
        let all = platform::objects().list("pods", "app.kubernetes.io/name=fissile");
        all.iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null()).then_some(()).ok_or_else(String::new)
    });
}

#[test]
fn restarting_every_deployment_fails_no_call_and_replaces_no_pod() {
    let scene = Scene::new(Namespace::alone("rollout"), 2);
    let cold = scene.cold_traffic();
    restart(&platform::COMPONENTS);
    cold.wait_calls(1);
    report("rollout restart, cold", cold.stop()).assert_clean();
    scene.end("rollout restart, warm");
}

#[test]
fn a_restarted_operator_writes_nothing_and_forgives_nothing() {
    let namespace = Namespace::alone("rewrite");
    namespace.environment(1);
    namespace.serve("pooled", answering("a")).get().ok();
    namespace.serve_with("deployed", answering("b"), strategy("newdeploy", 1, 1)).get().ok();
    assert_eq!(namespace.serve("broken", "def main(:").get().status, 500);
    namespace.wait_not_ready("Function", "broken", "SyntaxError");
    let before = eventually("quiet", || {
        namespace.wait_pods("", 3);
        let before = writes_in(&namespace);
        sleep(Duration::from_secs(2));
        (before == writes_in(&namespace)).then_some(before).ok_or_else(String::new)
    });
    restart(&["operator"]);
    platform::leader();
    sleep(Duration::from_secs(3));
    assert_eq!(writes_in(&namespace)[before.len()..], [""; 0]);
}

#[test]
fn calls_go_on_when_either_operator_or_a_router_is_killed() {
    let scene = Scene::new(Namespace::alone("kill"), 2);
    let (leader, operators) = (name(&platform::leader()), platform::pods("operator"));
    for operator in &operators {
        cluster::signal(operator, "operator", "SIGKILL");
        cold_start(&scene.cold_route, if name(operator) == leader { "leader killed" } else { "follower killed" });
        wait_restarted(operator);
    }
    let route = scene.warm_route.clone();
    let namespace = scene.end("operators killed");

    // The victim holds the function's only slot as it dies.
    let [victim, survivor] = &platform::pods("router")[..] else { panic!("two routers are installed") };
    let through = |router: &Value| {
        format!("http://{}:8888{}", router["status"]["podIP"].as_str().unwrap(), namespace.path("warm"))
    };
    std::thread::scope(|scope| {
        let held = scope.spawn(|| Request::get(through(victim) + "?seconds=50&mark=held").try_send());
        eventually("the call to begin", || {
            namespace.logs("functionName").contains("held").then_some(()).ok_or_else(String::new)
        });
        cluster::signal(victim, "router", "SIGKILL");
        assert!(held.join().unwrap().is_err());
    });
    Request::get(through(survivor)).send().ok();
    wait_restarted(victim);
    route.get().ok();
}

#[test]
fn a_deleted_pod_waits_for_a_call_whose_router_was_cut_off_from_its_agent() {
    const AGENT_SESSIONS: u16 = 18881;
    let namespace = Namespace::new("cut-off");
    namespace.environment(1);
    // Otherwise a call that waits for the slot to pass between routers can get a second pod.
    let route = namespace.serve_with("f", SLEEPER, json!({"concurrency": 1}));
    route.get().ok();
    let pod = wait_function_pods(&namespace, "f", 1).remove(0);
    // The call outlasts both the partition and the agent's wait for a lost router.
    let answer = during_a_call(&namespace, &route, 25, || {
        let _partition = cluster::partition(&platform::pods("router"), &pod, AGENT_SESSIONS);
        namespace.delete("pod", &name(&pod));
        sleep(Duration::from_secs(5));
    });
    assert_eq!(answer.ok(), name(&pod));
    namespace.wait_gone("pod", &name(&pod));
}

fn api_server_away(period: Duration) {
    let scene = Scene::new(Namespace::alone("no-api"), 2);
    // Nothing refills the pool meanwhile, so each may take only one of its two pods.
    let [early, late] = ["early", "late"].map(|name| {
        let spec = json!({"secrets": [{"name": "key"}], "concurrency": 1});
        let route = scene.namespace.serve_with(name, secret_reader(&scene.namespace), spec);
        scene.namespace.wait_ready("Function", name);
        route
    });
    let outage = cluster::stop_api();
    cold_start(&early, "API server away");
    sleep(period);
    assert_eq!(late.get().ok(), "cold");
    drop(outage);

    wait_function_pods(&scene.namespace, "late", 1);
    scene.namespace.wait_for("Function", "late", "status to catch up", |function| function["status"]["pods"] == 1);
    scene.namespace.wait_pool(2);
    scene.end("API server away");
}

#[test]
fn calls_and_cold_starts_need_no_api_server() {
    api_server_away(Duration::from_secs(20));
}

#[test]
#[ignore = "takes three minutes"]
fn calls_and_cold_starts_outlast_a_long_outage_of_the_api_server() {
    api_server_away(Duration::from_secs(120));
}

#[test]
#[ignore = "waits for the Lease to expire"]
fn a_leader_that_wakes_after_its_lease_does_no_harm() {
    let scene = Scene::new(Namespace::alone("frozen"), 3);
    let routes =
        ["a", "b"].map(|word| (word, scene.namespace.serve_with(word, answering(word), json!({"concurrency": 1}))));
    let frozen = platform::leader();
    while_frozen(std::slice::from_ref(&frozen), || {
        // These demands wait in the frozen leader's sockets, and are served twice.
        std::thread::scope(|scope| {
            routes.iter().for_each(|(word, route)| drop(scope.spawn(move || assert_eq!(route.get().ok(), *word))))
        });
        cold_start(&scene.cold_route, "leader frozen");
        eventually("a new leader", || {
            (name(&platform::leader()) != name(&frozen)).then_some(()).ok_or_else(String::new)
        });
    });

    sleep(Duration::from_secs(5));
    for (word, route) in &routes {
        wait_function_pods(&scene.namespace, word, 1);
        assert_eq!(distinct_answers(&route.request("GET").send_at_once(10)), [(*word).to_owned()].into());
    }
    scene.namespace.wait_pool(3);
    scene.end("leader frozen");
}

#[test]
fn an_eviction_fails_no_call_and_a_drain_needs_no_force() {
    let namespace = Namespace::new("evict");
    namespace.environment(1);
    let route = namespace.serve_with("f", SLEEPER, json!({"requestsPerPod": 4, "concurrency": 1}));
    let traffic = Traffic::start(&route, 2);
    let pod = name(&wait_function_pods(&namespace, "f", 1)[0]);
    let selector = format!("--pod-selector=environmentNamespace={}", namespace.name);
    fissile_e2e::kubectl(&["drain", "node", "--dry-run=server", "--delete-emptydir-data", &selector]).ok();

    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
    let url = format!("http://127.0.0.1:6444/api/v1/namespaces/{}/pods/{pod}/eviction", namespace.name);
    let evict = Request::new("POST", url).header("content-type", "application/json").body(eviction.to_string());
    assert_eq!(during_a_call(&namespace, &route, 4, || assert_eq!(evict.send().status, 201)).ok(), pod);
    namespace.wait_gone("pod", &pod);
    traffic.wait_calls(10);
    report("eviction", traffic.stop()).assert_clean();
}

#[test]
#[ignore = "freezes both operators"]
fn no_call_reaches_the_pod_that_inherits_an_address() {
    let namespace = Namespace::alone("reuse");
    namespace.environment(0);
    let route = namespace.serve_with("f", answering("right"), json!({"concurrency": 1}));
    let traffic = Traffic::start(&route, 4);
    let victim = wait_function_pods(&namespace, "f", 1).remove(0);

    // With the operators frozen, nobody tells the routers that the pod is gone.
    while_frozen(&platform::pods("operator"), || {
        namespace.kubectl(&["delete", "pod", &name(&victim), "--force", "--grace-period=0"]).ok();
        let address = victim["status"]["podIP"].as_str().unwrap();
        cluster::give_to_next_pod(address);
        let script = "mkdir /www && printf wrong >/www/index.html && exec httpd -f -p 8888 -h /www";
        let spec =
            json!({"containers": [{"name": "c", "image": cluster::BUSYBOX_IMAGE, "command": ["sh", "-c", script]}]});
        namespace.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "heir"}, "spec": spec}));
        assert_eq!(namespace.wait_ready("pod", "heir")["status"]["podIP"], address);
        // The node would go on sending to the old pod's MAC address for a minute or two.
        cluster::control(&["exec", "ip", "neighbour", "flush", "to", address]);
        Route { url: format!("http://{address}:8888/") }.wait_answer("wrong");
        sleep(Duration::from_secs(2));
    });
    traffic.wait_calls(10);
    assert_eq!(report("address reused", traffic.stop()).answers.into_keys().collect::<Vec<_>>(), ["right"]);
}

#[test]
fn a_quota_that_refuses_pods_is_named_and_not_hammered() {
    let namespace = Namespace::new("quota");
    namespace.apply(json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}}));
    namespace.wait_for("resourcequota", "none", "its status", |quota| quota["status"]["hard"].is_object());
    let started = std::time::Instant::now();
    namespace.environment(3);
    let pooled = namespace.serve("pooled", answering("fine"));
    namespace.serve_with("deployed", answering("fine"), strategy("newdeploy", 1, 1));
    for (kind, name) in [("Environment", "python"), ("Function", "pooled"), ("Function", "deployed")] {
        namespace.wait_not_ready(kind, name, "exceeded quota");
    }
    assert_eq!(pooled.get().status, 500);
    let attempts = writes_in(&namespace).iter().filter(|write| write.contains("/pods?")).count() as u64;
    assert!(attempts <= 3 + started.elapsed().as_secs() / 2, "{attempts} attempts");

    namespace.environment(1);
    namespace.delete("resourcequota", "none");
    pooled.wait_answer("fine");
    namespace.wait_ready("Environment", "python");
}

#[test]
#[ignore = "outlives a certificate"]
fn certificates_are_renewed_with_no_failed_call_or_write() {
    let scene = Scene::new(Namespace::alone("renew"), 1);
    // The kubelet takes up to 90 s to show a pod its renewed Secret.
    let lifetime = Duration::from_secs(180);
    let set = |setting: &str| {
        platform::objects().kubectl(&["set", "env", "deployment/operator", setting]).ok();
        platform::wait_available();
    };
    set(&format!("FISSILE_CERTIFICATE_SECONDS={}", lifetime.as_secs()));
    let renewals = || {
        let cold = scene.cold_traffic();
        let mut bad = manifest::package("bad", "code");
        bad["spec"]["deployment"]["checksum"] = json!({"type": "sha256", "sum": "0".repeat(64)});
        fissile_e2e::throughout(lifetime + lifetime / 2, || {
            assert!(scene.namespace.try_apply(&bad).stderr.contains(&manifest::sha256("code")));
            sleep(Duration::from_secs(5));
        });
        // New routers must shake hands with the old pod, whose first two certificates have expired.
        restart(&["router"]);
        report("renewal, cold", cold.stop()).assert_clean();
    };
    then_undo(renewals, || {
        set("FISSILE_CERTIFICATE_SECONDS-");
        // The short certificates must not expire during a later test that stops the API server.
        platform::objects().kubectl(&["delete", "secret", "fissile-router-tls", "fissile-store-tls"]).ok();
        restart(&["router", "store"]);
    });
    scene.end("renewal, warm");
}
