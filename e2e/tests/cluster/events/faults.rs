//! Every kind of trigger at once, through the loss of each thing that delivery stands on.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use fissile_e2e::brokers::{self, Broker};
use fissile_e2e::{Namespace, cluster, eventually, json, platform};

use super::brokers::{bodies, subscriber, wait_drained, with_topics};
use super::watches::summary;
use super::witness::{Witness, assert_one_at_a_time};
use super::{QUEUE, TIMER, WATCH, map_watch, trigger, wait_count, watched_map};

const MESSAGES: usize = 300;
/// The call for this message lasts until the fault has begun.
const IN_HAND: &str = "20";

struct Shop {
    witness: Witness,
    /// The trigger of each is named for its kind.
    brokers: Vec<Box<dyn Broker>>,
    is_holding: Arc<AtomicBool>,
    namespace: Namespace,
}

impl Shop {
    /// No trigger has a retry to spend, so a fault that counted as the function's would leave a dead letter.
    fn open(prefix: &str) -> Self {
        let namespace = Namespace::alone(prefix);
        let is_holding = Arc::new(AtomicBool::new(false));
        let holds = is_holding.clone();
        // Slow enough that a fault falls among the messages.
        let witness = Witness::new(&namespace, move |call| {
            sleep(Duration::from_millis(if call.is_from("slow") { 6000 } else { 30 }));
            while call.body() == IN_HAND && holds.load(Relaxed) {
                sleep(Duration::from_millis(50));
            }
            200
        });
        let brokers = Vec::from(brokers::ALL.map(|start| with_topics(start())));
        for broker in &brokers {
            namespace.apply(subscriber(&**broker, json!({"metadata": {"concurrent": "2", "ackwait": "10s"}})));
            namespace.wait_ready(QUEUE, broker.kind());
        }
        namespace.apply(json!([
            trigger(TIMER, "timer", json!({"cron": "* * * * * *"})),
            watched_map("kept", 0),
            watched_map("deleted", 0),
            map_watch(),
        ]));
        for (kind, name) in [(TIMER, "timer"), (WATCH, "maps")] {
            namespace.wait_ready(kind, name);
        }
        eventually("the index to be saved", || {
            let saved = json!(namespace.list("configmaps", "fission.io/watch-index")).to_string();
            if saved.contains("kept") && saved.contains("deleted") { Ok(()) } else { Err(saved) }
        });
        Self { witness, brokers, is_holding, namespace }
    }

    fn queues(&self) -> Vec<&'static str> {
        self.brokers.iter().map(|broker| broker.kind()).collect()
    }

    fn publish(&self) {
        std::thread::scope(|threads| {
            for broker in &self.brokers {
                threads.spawn(|| broker.send("in", "abc", &bodies(0..MESSAGES)));
            }
        });
    }

    /// Runs `fault` while every trigger has a message in hand.
    fn amid_messages(&mut self, fault: impl FnOnce(&mut Self)) {
        self.is_holding.store(true, Relaxed);
        self.publish();
        self.queues().iter().for_each(|trigger| drop(self.witness.wait_body(trigger, IN_HAND)));
        fault(self);
        self.is_holding.store(false, Relaxed);
    }

    fn change_maps(&self) {
        self.namespace.patch("configmap", "kept", json!({"data": {"value": "1"}}));
        self.namespace.delete("configmap", "deleted");
    }

    fn assert_nothing_lost(&self) {
        for broker in &self.brokers {
            wait_count(MESSAGES, &format!("answers from {}", broker.kind()), || {
                Vec::from_iter(broker.messages("out").into_iter().map(|answer| answer.body).collect::<HashSet<_>>())
            });
            wait_drained(&self.namespace, broker.kind());
            assert_eq!(broker.messages("failed"), []);
        }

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

    /// Of any queue, or of the `other` triggers.
    fn assert_no_repeats(&self, other: &[&str]) {
        for trigger in self.queues() {
            assert_eq!(self.witness.calls(trigger).len(), MESSAGES, "{trigger}");
        }
        for trigger in other {
            let calls = self.witness.calls(trigger);
            assert_eq!(calls.iter().map(|call| call.header("ce-id")).collect::<HashSet<_>>().len(), calls.len());
        }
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
    for trigger in shop.queues() {
        let result = shop.namespace.get(QUEUE, trigger)["status"].clone();
        assert!(
            result["lastResult"].as_str().unwrap().starts_with("Waiting") && result["backlog"] == MESSAGES,
            "{result}"
        );
    }
    drop(outage);
    shop.assert_nothing_lost();
    shop.assert_no_repeats(&["maps"]);
}

#[test]
#[ignore = "restarts every broker"]
fn nothing_is_lost_or_buried_when_the_brokers_are_killed() {
    let mut shop = Shop::open("no-brokers");
    shop.amid_messages(|shop| shop.brokers.iter_mut().for_each(|broker| broker.kill()));
    shop.change_maps();
    for trigger in shop.queues() {
        shop.namespace.wait_reason(QUEUE, trigger, "BrokerUnreachable");
    }
    shop.brokers.iter_mut().for_each(|broker| broker.start());
    for trigger in shop.queues() {
        shop.namespace.wait_ready(QUEUE, trigger);
    }
    shop.assert_nothing_lost();
}

#[test]
#[ignore = "waits for the Lease to expire"]
fn nothing_is_lost_or_buried_when_the_leader_is_killed() {
    let mut shop = Shop::open("no-leader");
    shop.amid_messages(|_| {
        let leader = platform::leader();
        cluster::signal(&leader, "operator", "SIGKILL");
        // Its container would otherwise start again, and keep the Lease.
        platform::objects().delete("pod", leader["metadata"]["name"].as_str().unwrap());
    });
    shop.change_maps();
    shop.assert_nothing_lost();
}

#[test]
#[ignore = "replaces the leader"]
fn a_leader_that_is_asked_to_stop_hands_over_with_no_repeat_or_overlap() {
    let mut shop = Shop::open("handover");
    let leader = platform::leader();
    shop.namespace.apply(trigger(TIMER, "slow", json!({"cron": "@every 1s"})));
    shop.witness.wait("slow", 1);
    shop.amid_messages(|_| platform::objects().delete("pod", leader["metadata"]["name"].as_str().unwrap()));
    shop.change_maps();
    platform::objects().wait_gone("pod", leader["metadata"]["name"].as_str().unwrap());
    shop.assert_nothing_lost();
    assert_one_at_a_time(&shop.witness.wait("slow", shop.witness.calls("slow").len() + 1));
    shop.assert_no_repeats(&["maps", "timer", "slow"]);
}

#[test]
#[ignore = "stops the API server"]
fn ticks_and_messages_flow_while_the_api_server_is_down() {
    let shop = Shop::open("no-api");
    let outage = cluster::stop_api();
    shop.publish();
    shop.queues().iter().for_each(|trigger| drop(shop.witness.wait(trigger, MESSAGES)));
    shop.witness.wait("timer", shop.witness.calls("timer").len() + 15);
    drop(outage);
    shop.change_maps();
    shop.assert_nothing_lost();
    shop.assert_no_repeats(&["maps", "timer"]);
}
