use std::sync::Barrier;
use std::thread::sleep;
use std::time::Duration;

use fissile_e2e::brokers::{Broker, Kafka};
use fissile_e2e::{Namespace, Value, json, manifest, platform};

use super::witness::{Call, Witness, assert_one_at_a_time};
use super::{QUEUE, queue_trigger, wait_count};

fn with_topics() -> Kafka {
    let kafka = Kafka::started();
    ["in", "out", "failed"].iter().for_each(|topic| kafka.create_topic(topic));
    kafka
}

fn trigger(name: &str, kafka: &Kafka, more: Value) -> Value {
    queue_trigger(name, "kafka", json!({"bootstrapServers": kafka.address()}), more)
}

/// Sends `<partition>/0`, `<partition>/1` and so on to every partition.
fn publish_numbered(kafka: &Kafka, count: usize) {
    for partition in 0..Kafka::PARTITIONS {
        kafka.publish("in", &["-p", &partition.to_string()], (0..count).map(|number| format!("{partition}/{number}")));
    }
}

fn of_partition(calls: &[Call], partition: usize) -> Vec<Call> {
    calls.iter().filter(|call| call.body().starts_with(&format!("{partition}/"))).cloned().collect()
}

/// One test, since a broker takes seconds to start.
#[test]
fn partitions_keep_order_side_by_side_failures_are_buried_and_faults_heal() {
    let namespace = Namespace::new("kafka");
    let all_partitions = Barrier::new(Kafka::PARTITIONS);
    let witness = Witness::new(&namespace, move |call| {
        if call.body().ends_with("/0") {
            all_partitions.wait();
        }
        if call.body() == "bad" { 500 } else { 200 }
    });
    let kafka = with_topics();
    kafka.publish("in", &[], ["from before the trigger"]);
    let late = json!({"topic": "late", "respTopic": "", "errorTopic": ""});
    namespace.apply(json!([trigger("plain", &kafka, json!({"maxRetries": 1})), trigger("late", &kafka, late),]));

    namespace.wait_ready(QUEUE, "plain");
    kafka.publish("in", &["-p", "0", "-k", "customer", "-H", "Trace=abc"], ["bad"]);
    publish_numbered(&kafka, 20);
    wait_count(60, "answers", || kafka.messages("out"));
    let calls = witness.calls("plain");
    assert_eq!(calls.len(), 62);
    for partition in 0..Kafka::PARTITIONS {
        let calls = of_partition(&calls, partition);
        assert_one_at_a_time(&calls);
        assert!(calls.iter().map(Call::body).eq((0..20).map(|number| format!("{partition}/{number}"))));
    }
    let [dead] = &kafka.messages("failed")[..] else { panic!("{:?}", kafka.messages("failed")) };
    assert_eq!(
        [&dead.key, &dead.body, &dead.headers["Trace"], &dead.headers["X-Fissile-Attempts"]],
        ["customer", "bad", "abc", "2"]
    );

    namespace.wait_reason(QUEUE, "late", "TopicNotFound");
    // This makes the topic, so the message is there before the trigger's first subscription.
    kafka.publish("late", &[], ["the first of its topic"]);
    witness.wait_body("late", "the first of its topic");
    namespace.wait_ready(QUEUE, "late");

    let drained = |trigger: &Value| {
        trigger["status"]["backlog"] == 0
            && trigger["status"]["lastResult"].as_str().is_some_and(|result| result.contains("200"))
    };
    namespace.wait_for(QUEUE, "plain", "no backlog", drained);
}

#[test]
#[ignore = "starts a broker, and waits out two rebalances"]
fn a_rebalance_loses_nothing() {
    let namespace = Namespace::new("rebalance");
    let witness = Witness::new(&namespace, |_| {
        sleep(Duration::from_millis(100));
        200
    });
    let kafka = with_topics();
    let member =
        |name| trigger(name, &kafka, json!({"metadata": {"consumerGroup": "shop", "offsetResetPolicy": "earliest"}}));
    publish_numbered(&kafka, 200);
    namespace.apply(member("first"));
    witness.wait("first", 10);
    namespace.apply(member("second"));
    witness.wait("second", 10);
    namespace.delete(QUEUE, "first");

    let answered =
        || kafka.messages("out").into_iter().map(|answer| answer.body).collect::<std::collections::HashSet<_>>();
    wait_count(600, "different answers", || Vec::from_iter(answered()));
    // At each rebalance, only the message that is running in a partition may come again.
    let calls = witness.calls("first").len() + witness.calls("second").len();
    assert!(calls <= 600 + 2 * Kafka::PARTITIONS, "{calls} calls");
    assert_eq!(kafka.messages("failed"), []);
}

#[test]
#[ignore = "starts a broker, and waits out a rebalance"]
fn a_trigger_that_joins_a_busy_group_starts_at_its_creation_even_if_its_secret_is_late() {
    let namespace = Namespace::new("kafka-join");
    let witness = Witness::new(&namespace, |_| 200);
    let kafka = with_topics();
    kafka.publish("other", &[], ["from before"]);
    let group = json!({"consumerGroup": "shop"});
    namespace.apply(trigger("first", &kafka, json!({"metadata": group})));
    namespace.wait_ready(QUEUE, "first");
    kafka.publish("in", &[], ["joined"]);
    witness.wait_body("first", "joined");

    namespace.apply(trigger("second", &kafka, json!({"metadata": group, "topic": "other", "secret": "missing"})));
    namespace.wait_reason(QUEUE, "second", "SecretNotFound");
    // A creation time is cut to the second.
    sleep(Duration::from_secs(1));
    kafka.publish("other", &[], ["meanwhile"]);
    namespace.patch(QUEUE, "second", json!({"spec": {"secret": null}}));
    witness.wait_body("second", "meanwhile");
    namespace.wait_for(QUEUE, "second", "no backlog", |trigger| trigger["status"]["backlog"] == 0);
    assert_eq!(witness.calls("second").len(), 1);
}

#[test]
#[ignore = "starts a broker"]
fn a_trigger_that_is_applied_again_goes_on_from_its_held_message() {
    let namespace = Namespace::alone("kafka-again");
    let _no_dead_letters = platform::patch("state", json!({"replicas": 0}));
    let witness =
        Witness::new(
            &namespace,
            |call| if call.body() == "held" && call.header("fixed").is_empty() { 500 } else { 200 },
        );
    let kafka = with_topics();
    let orders = trigger("orders", &kafka, json!({"errorTopic": ""}));
    namespace.apply(&orders);
    namespace.wait_ready(QUEUE, "orders");
    kafka.publish("in", &["-p", "0"], ["done", "held", "behind it"]);
    namespace.wait_reason(QUEUE, "orders", "MessageHeld");
    namespace.delete(QUEUE, "orders");
    kafka.publish("in", &["-p", "0"], ["meanwhile"]);
    // A creation time is cut to the second.
    sleep(Duration::from_secs(2));

    witness.add_header(&namespace, "fixed");
    namespace.apply(&orders);
    // Answers with no key go to any partition, so only the calls have an order.
    assert_eq!(wait_count(4, "answers", || kafka.messages("out")).len(), 4);
    let calls = witness.calls("orders");
    let mut bodies: Vec<_> = calls.iter().map(|call| call.body()).collect();
    bodies.dedup();
    assert_eq!(bodies, ["done", "held", "behind it", "meanwhile"]);
}

/// Each connection has a thread of its own, and all of them share OpenSSL.
#[test]
fn twenty_triggers_that_connect_over_tls_at_once_crash_no_operator() {
    // Alone, so that a crash fails no other test, and no other test restarts an operator.
    let (namespace, mut kafka) = (Namespace::alone("kafka-tls"), with_topics());
    let before = platform::restarts(&platform::pods("operator"));
    let witness = Witness::new(&namespace, |_| 200);
    namespace.apply(manifest::secret("broker", kafka.secure()));
    kafka.publish("in", &[], ["to all"]);

    let names = Vec::from_iter((0..20).map(|number| format!("reader-{number}")));
    let more = json!({"secret": "broker", "metadata": {"offsetResetPolicy": "earliest"}});
    namespace.apply(Value::from_iter(names.iter().map(|name| trigger(name, &kafka, more.clone()))));
    names.iter().for_each(|name| drop(witness.wait_body(name, "to all")));
    assert_eq!(platform::restarts(&platform::pods("operator")), before);
}
