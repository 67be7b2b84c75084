//! Random faults under calls, ticks and messages. `SOAK_SEED` chooses them, and `SOAK_MINUTES` for how long.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Instant;

use fissile_e2e::{brokers::Nats, cluster, condition, eventually_within, witness::Witness};

use super::*;

const RECOVERY: Duration = Duration::from_secs(300);

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[test]
#[ignore = "takes twenty minutes"]
fn soak_no_event_is_lost_and_no_call_runs_twice_or_in_the_wrong_place() {
    let namespace = Namespace::alone("soak");
    let (nats, witness) = (Nats::started(), Witness::new(&namespace, |_| 200));
    nats.create_stream("in");
    let routes = serve_every_kind(&namespace);
    let to_witness = manifest::function_reference("witness");
    let queue = json!({"messageQueueType": "nats-jetstream", "topic": "in.orders", "metadata": {"natsServer": nats.url()}, "functionref": to_witness});
    namespace.apply(json!([
        manifest::object("TimeTrigger", "timer", json!({"cron": "@every 2s", "functionref": to_witness})),
        manifest::object("MessageQueueTrigger", "queue", queue),
        manifest::route("witness", &namespace.path("witness")),
    ]));
    let call =
        namespace.wait_routed("witness").request("POST").header("ce-source", "/caller").timeout(Duration::from_secs(5));
    witness.wait("timer", 1);
    let traffic = call_all(&routes, Duration::from_secs(5));

    let is_over = AtomicBool::new(false);
    let until_over =
        || (0_usize..).take_while(|_| !is_over.load(Relaxed)).inspect(|_| sleep(Duration::from_millis(500)));
    let (messages, calls) = std::thread::scope(|scope| {
        let messages = scope.spawn(|| until_over().inspect(|number| nats.publish("in.orders", "", [number])).count());
        let calls = scope.spawn(|| {
            let answer = |number: usize| Some((number, call.clone().body(number.to_string()).try_send().ok()?));
            until_over().filter_map(answer).filter(|(_, answer)| answer.status == 200).collect::<Vec<_>>()
        });
        let faults = scope.spawn(|| cause_faults(&namespace, &witness)).join();
        is_over.store(true, Relaxed);
        faults.unwrap();
        (messages.join().unwrap(), calls.join().unwrap())
    });

    wait_until_whole(&namespace);
    for (traffic, kind) in traffic.into_iter().zip(KINDS) {
        traffic.wait_calls(4);
        let tally = traffic.stop();
        println!(
            "{kind}: {} calls answered, {} failed, longest gap {:.1?}",
            tally.succeeded(),
            tally.failures.len(),
            tally.longest_gap
        );
        assert_eq!(Vec::from_iter(tally.answers.keys()), [kind]);
    }
    assert!(calls.iter().all(|(number, answer)| answer.text() == format!("answer to {number}")));
    let runs = witness.calls("caller");
    assert_eq!(runs.iter().map(|run| run.body()).collect::<BTreeSet<_>>().len(), runs.len(), "a call ran twice");
    assert_every_message_came(&witness, messages);
    assert_every_tick_came(&witness);
}

fn cause_faults(namespace: &Namespace, witness: &Witness) {
    let mut random = fastrand::Rng::with_seed(setting("SOAK_SEED", 1));
    let (began, length) = (Instant::now(), Duration::from_secs(60 * setting("SOAK_MINUTES", 20)));
    while began.elapsed() < length {
        let (kind, choice, seconds) = (random.u8(..8), random.usize(..), random.u64(5..40));
        let (worker, component) = (WORKERS[choice % 2], platform::COMPONENTS[choice / 2 % platform::COMPONENTS.len()]);
        let announce = |what: String| println!("{:>5.0?} {what}", began.elapsed());
        let hold = |verb: &str, fault: fn(&'static str) -> Fault| {
            announce(format!("{verb} {worker} for {seconds} s"));
            let _fault = fault(worker);
            sleep(Duration::from_secs(seconds));
        };
        match kind {
            0 => hold("power off", nodes::power_off),
            1 => hold("disconnect", nodes::disconnect),
            2 => hold("drain", nodes::drain),
            3 => {
                announce(format!("roll out the {component}"));
                restart(component);
            }
            4 => {
                announce(format!("kill a process of the {component}"));
                platform::wait_available();
                let pod =
                    if component == "operator" { platform::leader() } else { platform::pods(component).remove(0) };
                cluster::signal(&pod, component, "SIGKILL");
            }
            5 => {
                announce("delete a function's pod".into());
                let pods = namespace.pods("");
                let name = pods.get(choice % pods.len().max(1)).and_then(|pod| pod["metadata"]["name"].as_str());
                name.into_iter().for_each(|name| drop(namespace.kubectl(&["delete", "pod", "--wait=false", name])));
            }
            6 => {
                announce("edit the code of two functions".into());
                witness.add_header(namespace, &format!("edit-{choice}"));
                let name = KINDS[choice % 3];
                namespace.apply(manifest::package(name, format!("{}\n# {choice}", sleeper(name))));
            }
            _ => {
                announce("edit the queue trigger".into());
                namespace.patch("MessageQueueTrigger", "queue", json!({"spec": {"maxRetries": seconds}}));
            }
        }
        sleep(Duration::from_secs(random.u64(3..15)));
    }
}

/// Everything is Ready, and there is no pod but the pool's two, and one for each function.
fn wait_until_whole(namespace: &Namespace) {
    platform::wait_available();
    eventually_within(RECOVERY, "everything to be Ready, with no stray pod", || {
        let kinds =
            ["environments", "packages", "functions", "httptriggers", "timetriggers", "messagequeuetriggers", "pods"];
        let objects = kinds.map(|kind| namespace.list(kind, ""));
        if let Some(unready) = objects.iter().flatten().find(|object| condition(object, "Ready")["status"] != "True") {
            return Err(format!("{} {}", unready["metadata"]["name"], unready["status"]));
        }
        let pods: Vec<_> = namespace.list("pods", "").iter().map(|pod| pod["metadata"]["name"].to_string()).collect();
        if pods.len() == 2 + KINDS.len() + 1 { Ok(()) } else { Err(format!("{pods:?}")) }
    });
}

fn assert_every_message_came(witness: &Witness, sent: usize) {
    let calls = eventually_within(RECOVERY, "every message", || {
        let calls = witness.calls("queue");
        let bodies = calls.iter().map(|call| call.body()).collect::<BTreeSet<_>>().len();
        if bodies == sent { Ok(calls) } else { Err(format!("{bodies} of {sent}")) }
    });
    let mut ids = BTreeMap::new();
    assert!(calls.iter().all(|call| *ids.entry(call.body()).or_insert(call.header("ce-id")) == call.header("ce-id")));
    println!("{sent} messages, {} repeats", calls.len() - sent);
}

fn assert_every_tick_came(witness: &Witness) {
    let calls = witness.calls("timer");
    let ticks: BTreeSet<_> = calls.iter().map(|call| call.time().as_second() - calls[0].time().as_second()).collect();
    let missing: Vec<_> = (0..*ticks.last().unwrap()).step_by(2).filter(|second| !ticks.contains(second)).collect();
    assert!(missing.is_empty(), "no tick at these seconds: {missing:?}");
    println!("{} ticks, {} repeats", ticks.len(), calls.len() - ticks.len());
}
