//! Every kind of trigger at once, through the loss of each thing that delivery stands on.

use std::collections::{BTreeSet, HashSet};
use std::thread::sleep;
use std::time::Duration;

use fissile_e2e::brokers::{Kafka, Nats, Stored};
use fissile_e2e::{Namespace, cluster, eventually, json, platform};

use super::watches::summary;
use super::witness::{Witness, assert_one_at_a_time};
use super::{QUEUE, TIMER, WATCH, jetstream, kafka, map_watch, trigger, wait_count, watched_map};

const MESSAGES: usize = 1000;

struct Shop {
    witness: Witness,
    nats: Nats,
    kafka: Kafka,
    namespace: Namespace,
}

impl Shop {
    /// No trigger has a retry to spend, so a fault that counted as the function's would leave a dead letter.
    fn open(prefix: &str) -> Self {
        let namespace = Namespace::alone(prefix);
        // Slow enough that a fault falls among the messages.
        let witness = Witness::new(&namespace, |call| {
            sleep(Duration::from_millis(if call.is_from("slow") { 6000 } else { 10 }));
            200
        });
        let (nats, kafka) = (jetstream::with_streams(), kafka::with_topics());
        namespace.apply(json!([
            jetstream::trigger(&nats, json!({"metadata": {"concurrent": "3", "ackwait": "5s"}})),
            kafka::trigger("kafka", &kafka, json!({})),
            trigger(TIMER, "timer", json!({"cron": "* * * * * *"})),
            watched_map("kept", 0),
            watched_map("deleted", 0),
            map_watch(),
        ]));
        for (kind, name) in [(QUEUE, "nats"), (QUEUE, "kafka"), (TIMER, "timer"), (WATCH, "maps")] {
            namespace.wait_ready(kind, name);
        }
        eventually("the index to be saved", || {
            let saved = json!(namespace.list("configmaps", "fission.io/watch-index")).to_string();
            if saved.contains("kept") && saved.contains("deleted") { Ok(()) } else { Err(saved) }
        });
        Self { witness, nats, kafka, namespace }
    }

    fn publish(&self) {
        self.kafka.publish("in", &["-X", "sticky.partitioning.linger.ms=0"], 0..MESSAGES);
        self.nats.publish("in.orders", "", 0..MESSAGES);
    }

    fn wait_busy(&self) {
        self.witness.wait("nats", 20);
        self.witness.wait("kafka", 20);
    }

    fn change_maps(&self) {
        self.namespace.patch("configmap", "kept", json!({"data": {"value": "1"}}));
        self.namespace.delete("configmap", "deleted");
    }

    fn assert_nothing_lost(&self) {
        let different = |answers: Vec<Stored>| {
            Vec::from_iter(answers.into_iter().map(|answer| answer.body).collect::<HashSet<_>>())
        };
        wait_count(MESSAGES, "answers from NATS", || different(self.nats.messages("out")));
        wait_count(MESSAGES, "answers from Kafka", || different(self.kafka.messages("out")));
        jetstream::wait_acknowledged(&self.nats);
        assert_eq!([self.nats.messages("failed"), self.kafka.messages("failed")], [[], []]);

        let changes = wait_count(4, "changes", || {
            Vec::from_iter(self.witness.calls("maps").iter().map(summary).collect::<BTreeSet<_>>())
        });
        let without_values: Vec<_> = changes.iter().map(|change| change.rsplit_once(' ').unwrap().0).collect();
        assert_eq!(without_values, ["ADDED deleted", "ADDED kept", "DELETED deleted", "MODIFIED kept"]);

        let ticks = self.witness.wait("timer", self.witness.calls("timer").len() + 3);
        let times: BTreeSet<_> = ticks.iter().map(|tick| tick.header("ce-time")).collect();
        let seconds: Vec<u32> = times.iter().map(|time| time[17..19].parse().unwrap()).collect();
        assert!(seconds.windows(2).all(|pair| pair[1] == (pair[0] + 1) % 60), "{times:?}");
    }

    fn repeats(&self, trigger: &str) -> usize {
        let calls = self.witness.calls(trigger);
        calls.len() - calls.iter().map(|call| call.header("ce-id")).collect::<HashSet<_>>().len()
    }
}

/// The routers are away until this is dropped.
struct NoRouters(serde_json::Value);

impl NoRouters {
    fn begin() -> Self {
        let replicas = platform::objects().get("deployment", "router")["spec"]["replicas"].clone();
        platform::objects().patch("deployment", "router", json!({"spec": {"replicas": 0}}));
        let away = Self(replicas);
        eventually("the routers to go", || {
            match platform::objects().list("pods", "app.kubernetes.io/component=router").len() {
                0 => Ok(()),
                left => Err(format!("{left} left")),
            }
        });
        away
    }
}

impl Drop for NoRouters {
    fn drop(&mut self) {
        platform::objects().patch("deployment", "router", json!({"spec": {"replicas": self.0}}));
    }
}

#[test]
#[ignore = "the routers are down for 30 s"]
fn nothing_is_lost_buried_or_repeated_while_the_routers_are_down() {
    let shop = Shop::open("no-routers");
    let outage = NoRouters::begin();
    shop.publish();
    shop.change_maps();
    sleep(Duration::from_secs(30));
    let result = shop.namespace.get(QUEUE, "nats")["status"].clone();
    assert!(result["lastResult"].as_str().unwrap().starts_with("Waiting") && result["backlog"] == MESSAGES, "{result}");
    drop(outage);
    shop.assert_nothing_lost();
    assert_eq!(["nats", "kafka", "maps"].map(|trigger| shop.repeats(trigger)), [0; 3]);
}

#[test]
#[ignore = "restarts both brokers"]
fn nothing_is_lost_or_buried_when_the_brokers_are_killed() {
    let mut shop = Shop::open("no-brokers");
    shop.publish();
    shop.wait_busy();
    shop.nats.kill();
    shop.kafka.kill();
    shop.change_maps();
    for trigger in ["nats", "kafka"] {
        shop.namespace.wait_reason(QUEUE, trigger, "BrokerUnreachable");
    }
    shop.nats.start();
    shop.kafka.start();
    for trigger in ["nats", "kafka"] {
        shop.namespace.wait_ready(QUEUE, trigger);
    }
    shop.assert_nothing_lost();
}

#[test]
#[ignore = "waits for the Lease to expire"]
fn nothing_is_lost_or_buried_when_the_leader_is_killed() {
    let shop = Shop::open("no-leader");
    shop.publish();
    shop.wait_busy();
    let leader = platform::leader();
    cluster::signal(&leader, "operator", "SIGKILL");
    // Its container would otherwise start again, and keep the Lease.
    platform::objects().delete("pod", leader["metadata"]["name"].as_str().unwrap());
    shop.change_maps();
    shop.assert_nothing_lost();
}

#[test]
#[ignore = "replaces the leader"]
fn a_leader_that_is_asked_to_stop_hands_over_with_no_repeat_or_overlap() {
    let shop = Shop::open("handover");
    let leader = platform::leader();
    shop.namespace.apply(trigger(TIMER, "slow", json!({"cron": "@every 1s"})));
    shop.witness.wait("slow", 1);
    shop.publish();
    shop.wait_busy();
    platform::objects().delete("pod", leader["metadata"]["name"].as_str().unwrap());
    shop.change_maps();
    platform::objects().wait_gone("pod", leader["metadata"]["name"].as_str().unwrap());
    shop.assert_nothing_lost();
    assert_one_at_a_time(&shop.witness.wait("slow", shop.witness.calls("slow").len() + 1));
    assert_eq!(["nats", "kafka", "maps", "timer", "slow"].map(|trigger| shop.repeats(trigger)), [0; 5]);
}

#[test]
#[ignore = "stops the API server"]
fn ticks_and_messages_flow_while_the_api_server_is_down() {
    let shop = Shop::open("no-api");
    let outage = cluster::stop_api();
    shop.publish();
    shop.witness.wait("nats", MESSAGES);
    shop.witness.wait("kafka", MESSAGES);
    shop.witness.wait("timer", shop.witness.calls("timer").len() + 15);
    drop(outage);
    shop.change_maps();
    shop.assert_nothing_lost();
    assert_eq!(["nats", "kafka", "maps", "timer"].map(|trigger| shop.repeats(trigger)), [0; 4]);
}
