use std::thread::sleep;
use std::time::Duration;

use fissile_e2e::brokers::{Broker, RabbitMq};
use fissile_e2e::{Namespace, json};
use lapin::BasicProperties;

use super::brokers::{bodies, subscriber, wait_drained};
use super::witness::Witness;
use super::{QUEUE, wait_count};

#[test]
#[ignore = "starts a broker"]
fn missing_queues_are_named_and_an_answer_that_is_too_large_buries_its_message() {
    let (namespace, rabbit) = (Namespace::new("rabbit-edges"), RabbitMq::started());
    let witness = Witness::new(&namespace, |_| 200);
    namespace.apply(subscriber(&rabbit, json!({"metadata": {"concurrent": "4"}})));
    assert!(namespace.wait_reason(QUEUE, "rabbitmq", "TopicNotFound").contains("'in'"));

    rabbit.declare("failed", "classic");
    rabbit.declare("in", "quorum");
    let request = BasicProperties::default().with_correlation_id("7".into()).with_content_type("text/plain".into());
    rabbit.publish("in", request.with_message_id("order-1".into()), &bodies(["first"]));
    rabbit.send("in", "abc", &["x".repeat((1 << 20) - 4)]);
    let call = witness.wait_body("rabbitmq", "first");
    assert_eq!(
        ["ce-id", "content-type", "correlation-id"].map(|name| call.header(name)),
        ["in:order-1", "text/plain", "7"]
    );
    assert!(
        wait_count(1, "dead letters", || rabbit.messages("failed"))[0].headers["X-Fissile-Error"].contains("too large")
    );
    namespace.wait_not_ready(QUEUE, "rabbitmq", "the queue out does not exist");
    rabbit.declare("out", "quorum");
    assert_eq!(wait_count(1, "answers", || rabbit.messages("out"))[0].key, "7");

    rabbit.on_channel(async |channel| channel.queue_delete("in".into(), Default::default()).await);
    namespace.wait_not_ready(QUEUE, "rabbitmq", "'in'");
    rabbit.declare("in", "classic");
    rabbit.send("in", "abc", &bodies(["in the new queue"]));
    witness.wait_body("rabbitmq", "in the new queue");
    assert_eq!(witness.calls("rabbitmq").len(), 3);
}

#[test]
#[ignore = "starts a broker, and waits out its timeout"]
fn a_call_that_outlasts_the_brokers_consumer_timeout_runs_once() {
    let rabbit = RabbitMq::started_with("-rabbit consumer_timeout 6000 -rabbit channel_tick_interval 500");
    let namespace = Namespace::new("rabbit-slow");
    let witness = Witness::new(&namespace, |call| {
        sleep(Duration::from_secs(if call.body() == "slow" { 16 } else { 0 }));
        200
    });
    ["in", "out"].iter().for_each(|queue| rabbit.create(queue));
    namespace.apply(subscriber(&rabbit, json!({})));
    rabbit.send("in", "abc", &bodies(["warm", "slow", "last"]));
    witness.wait_body("rabbitmq", "last");
    wait_drained(&namespace, "rabbitmq");
    assert_eq!((witness.calls("rabbitmq").len(), rabbit.messages("out").len()), (3, 3));
}
