use std::thread::sleep;
use std::time::Duration;

use fissile_e2e::brokers::{Broker, Nats};
use fissile_e2e::{Namespace, Value, eventually, json, manifest};

use super::witness::Witness;
use super::{QUEUE, queue_trigger, wait_count};
use crate::durable::{redrive, wait_dead_letters};

fn with_streams() -> Nats {
    let nats = Nats::started();
    ["in", "out", "failed"].iter().for_each(|stream| nats.create_stream(stream));
    nats
}

fn trigger(nats: &Nats, more: Value) -> Value {
    let metadata = json!({"natsServer": nats.url(), "stream": "in", "consumer": "shop"});
    queue_trigger("nats", "nats-jetstream", metadata, more)
}

fn wait_acknowledged(nats: &Nats) {
    eventually("every acknowledgement", || match nats.unacknowledged("in", "shop") {
        Some(0) => Ok(()),
        left => Err(format!("{left:?} left")),
    });
}

#[test]
fn messages_are_answered_or_buried_and_a_long_call_runs_once() {
    let (namespace, nats) = (Namespace::new("jetstream"), with_streams());
    let witness = Witness::new(&namespace, |call| match call.body() {
        "bad" | "worse" => 400,
        "slow" => {
            sleep(Duration::from_secs(7));
            200
        }
        _ => 201,
    });
    nats.publish("in.orders", "Trace: abc\r\nNats-Msg-Id: first\r\n", ["bad"]);
    nats.publish("in.others", "", ["not for this trigger"]);
    nats.publish("in.orders", "", ["slow", "behind the slow one"]);
    namespace.apply(trigger(&nats, json!({"mqtkind": "keda", "maxRetries": 2, "metadata": {"ackwait": "3s"}})));

    let answers = wait_count(2, "answers", || nats.messages("out"));
    wait_acknowledged(&nats);
    assert_eq!(
        answers.iter().map(|answer| &answer.body).collect::<Vec<_>>(),
        ["answer to slow", "answer to behind the slow one"]
    );
    let calls = witness.calls("nats");
    assert_eq!(
        calls.iter().map(|call| call.body()).collect::<Vec<_>>(),
        ["bad", "bad", "bad", "slow", "behind the slow one"]
    );
    assert_eq!([calls[0].header("trace"), calls[0].header("x-fission-mqtrigger-topic")], ["abc", "in.orders"]);
    let consumer = nats.api("CONSUMER.INFO.in.shop", Value::Null);
    assert_eq!(consumer["config"]["ack_wait"], 3_000_000_000_u64);

    let [dead] = &nats.messages("failed")[..] else { panic!("{:?}", nats.messages("failed")) };
    assert_eq!(
        [&dead.body, &dead.headers["Trace"], &dead.headers["X-Fissile-Original-Nats-Msg-Id"]],
        ["bad", "abc", "first"]
    );
    assert_eq!(dead.headers["X-Fissile-Error"], "the function answered 400: answer to bad");

    namespace.patch(QUEUE, "nats", json!({"spec": {"errorTopic": null, "maxRetries": 0, "respTopic": "later.orders"}}));
    namespace.wait_ready(QUEUE, "nats");
    nats.publish("in.orders", "", ["worse", "unanswerable"]);
    assert!(namespace.wait_reason(QUEUE, "nats", "TopicNotFound").contains("later.orders"));
    assert!(nats.unacknowledged("in", "shop") >= Some(1));
    nats.create_stream("later");
    wait_count(1, "answers", || nats.messages("later"));
    assert_eq!(wait_dead_letters(&namespace, 1)[0]["cause"], "the function answered 400: answer to worse");
    wait_acknowledged(&nats);
    assert_eq!(witness.calls("nats").len(), 7);
    namespace.wait_ready(QUEUE, "nats");
}

#[test]
fn a_message_arrives_as_it_was_sent_and_one_that_was_given_up_can_be_redriven() {
    let (namespace, nats) = (Namespace::new("nats-headers"), with_streams());
    let witness = Witness::new(&namespace, |call| {
        if call.body() == "early" && call.header("x-fission-invocation-id").is_empty() { 500 } else { 200 }
    });
    nats.publish("in.orders", "", ["early"]);
    nats.publish("in.orders", b"Name: caf\xe9\r\n", ["Latin-1"]);
    nats.publish(
        "in.orders",
        "ce-id: own\r\nce-type: order\r\ntrace_id: 7\r\nX_Forwarded_Host: forged\r\n",
        ["an event"],
    );
    namespace.apply(trigger(&nats, json!({"respTopic": "", "errorTopic": ""})));

    assert_eq!(witness.wait_body("nats", "Latin-1").header("name"), "café");
    let event = witness.wait_body("nats", "an event");
    assert_eq!(
        ["ce-id", "ce-type", "ce-subject", "trace-id"].map(|name| event.header(name)),
        ["own", "order", "in.orders", "7"]
    );
    assert_ne!(event.header("x-forwarded-host"), "forged");

    let letter = wait_dead_letters(&namespace, 1).remove(0);
    wait_acknowledged(&nats);
    redrive(&letter);
    let calls = witness.wait("nats", 4);
    assert_eq!(
        (calls[3].body(), calls[3].header("ce-id")),
        ("early", witness.wait_body("nats", "early").header("ce-id"))
    );
    namespace.wait_ready(QUEUE, "nats");
}

#[test]
fn a_consumer_with_one_delivery_loses_nothing_to_restarts_and_another_installs_is_left_alone() {
    let (namespace, nats) = (Namespace::new("nats-once"), with_streams());
    let witness = Witness::new(&namespace, |_| {
        sleep(Duration::from_millis(200));
        200
    });
    let create = |name: &str, mut config: Value| {
        manifest::merge(
            &mut config,
            json!({"durable_name": name, "ack_policy": "explicit", "filter_subject": "in.orders"}),
        );
        let answer =
            nats.api(&format!("CONSUMER.DURABLE.CREATE.in.{name}"), json!({"stream_name": "in", "config": config}));
        assert!(answer["error"].is_null(), "{answer}");
    };
    create("shop", json!({"max_deliver": 1}));
    nats.publish("in.orders", "", 0..30);
    namespace.apply(trigger(&nats, json!({})));
    for edit in 1..=4 {
        witness.wait("nats", 5 * edit);
        namespace.patch(QUEUE, "nats", json!({"spec": {"maxRetries": edit}}));
    }
    assert_eq!(wait_count(30, "answers", || nats.messages("out")).len(), 30);

    let taken = format!("fissile_{}_nats", namespace.name);
    create(&taken, json!({"description": format!("MessageQueueTrigger {}/nats of install other", namespace.name)}));
    namespace.patch(QUEUE, "nats", json!({"spec": {"metadata": {"consumer": null}}}));
    witness.wait("nats", 35);
    assert_eq!(nats.unacknowledged("in", &taken), Some(30));
}

#[test]
fn a_missing_server_stream_or_secret_shows_in_status() {
    let (namespace, mut nats) = (Namespace::new("nats-faults"), Nats::stopped());
    let witness = Witness::new(&namespace, |_| 200);
    let spec = json!({"respTopic": "", "metadata": {"stream": "", "consumer": ""}});
    namespace.apply(json!([trigger(&nats, spec), queue_trigger("pubsub", "gcp-pubsub", json!({}), json!({}))]));
    assert!(namespace.wait_reason(QUEUE, "pubsub", "Unsupported").contains("gcp-pubsub is not served"));
    namespace.wait_reason(QUEUE, "nats", "BrokerUnreachable");

    nats.start();
    namespace.wait_reason(QUEUE, "nats", "TopicNotFound");
    nats.create_stream("in");
    nats.publish("in.orders", "", ["in the clear"]);
    witness.wait_body("nats", "in the clear");

    namespace.patch(QUEUE, "nats", json!({"spec": {"secret": "nats"}}));
    namespace.wait_reason(QUEUE, "nats", "SecretNotFound");
}

#[test]
fn a_consumer_that_reads_too_much_is_refused_and_the_largest_message_is_buried() {
    let (namespace, nats) = (Namespace::new("nats-edges"), with_streams());
    let witness = Witness::new(&namespace, |call| if call.body() == "next" { 200 } else { 400 });
    let unfiltered = json!({"stream_name": "in", "config": {"durable_name": "shop", "ack_policy": "explicit"}});
    nats.api("CONSUMER.DURABLE.CREATE.in.shop", unfiltered);
    namespace.apply(trigger(&nats, json!({"respTopic": "", "maxRetries": 0})));
    assert!(namespace.wait_reason(QUEUE, "nats", "ConsumerUnusable").contains("it has no filter"));

    namespace.patch(QUEUE, "nats", json!({"spec": {"topic": "in.>"}}));
    nats.publish("in.orders", "", ["x".repeat((1 << 20) - 40), "next".into()]);
    witness.wait_body("nats", "next");
    assert_eq!(nats.api("STREAM.INFO.failed", Value::Null)["state"]["messages"], 1);
}

#[test]
#[ignore = "waits for a function to go idle"]
fn a_quiet_queue_lets_its_function_scale_to_zero_and_a_message_wakes_it() {
    let (namespace, nats) = (Namespace::new("nats-idle"), with_streams());
    let witness = Witness::new(&namespace, |_| 200);
    namespace.patch("Function", "witness", json!({"spec": {"idletimeout": 5}}));
    namespace.apply(trigger(&nats, json!({})));
    for message in ["first", "after the rest"] {
        nats.publish("in.orders", "", [message]);
        witness.wait_body("nats", message);
        namespace.wait_pods("functionName=witness", 1);
        namespace.wait_pods("functionName=witness", 0);
    }
    wait_acknowledged(&nats);
}
