//! The promises that every broker keeps. `faults` has those about crashes and outages.

use std::collections::HashSet;
use std::thread::sleep;
use std::time::Duration;

use fissile_e2e::brokers::{Broker, Kafka, Nats, PASSWORD, RabbitMq, Redis, Sqs};
use fissile_e2e::{Namespace, Value, json, manifest};

use super::witness::{Call, Witness, assert_one_at_a_time};
use super::{QUEUE, queue_trigger, wait_count};

pub fn with_topics(broker: Box<dyn Broker>) -> Box<dyn Broker> {
    ["in", "out", "failed"].iter().for_each(|topic| broker.create(topic));
    broker
}

/// A trigger that is named for the broker's kind.
pub fn subscriber(broker: &dyn Broker, more: Value) -> Value {
    queue_trigger(broker.kind(), broker.kind(), broker.metadata(), more)
}

pub fn bodies(all: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    all.into_iter().map(|body| body.to_string()).collect()
}

/// Until a trigger has made a call, and has nothing left.
pub fn wait_drained(namespace: &Namespace, trigger: &str) {
    namespace.wait_for(QUEUE, trigger, "no backlog", |trigger| {
        trigger["status"]["backlog"] == 0 && trigger["status"]["lastResult"].is_string()
    });
}

/// One test for each broker, since some take seconds to start.
fn keeps_the_promises(broker: impl Broker + 'static) {
    let (namespace, mut broker) = (Namespace::new(broker.kind()), with_topics(Box::new(broker)));
    let witness = Witness::new(&namespace, |call| {
        sleep(Duration::from_millis(if call.body() == "slow" { 7000 } else { 50 }));
        if call.body() == "bad" { 400 } else { 201 }
    });
    messages_are_answered_or_buried_and_a_long_call_runs_once(&namespace, &witness, &*broker);
    an_edit_neither_loses_nor_repeats_a_message(&namespace, &witness, &*broker);
    a_wrong_password_is_named_but_not_quoted_and_the_right_one_works_over_tls(&namespace, &witness, &mut *broker);
}

fn messages_are_answered_or_buried_and_a_long_call_runs_once(
    namespace: &Namespace,
    witness: &Witness,
    broker: &dyn Broker,
) {
    broker.send("in", "abc", &bodies(["bad", "slow", "twin", "twin"]));
    namespace.apply(subscriber(broker, json!({"maxRetries": 1, "metadata": {"ackwait": "3s"}})));

    let answers = wait_count(3, "answers", || broker.messages("out"));
    assert_eq!(bodies(answers.iter().map(|it| &it.body)), ["answer to slow", "answer to twin", "answer to twin"]);
    let calls = witness.calls(broker.kind());
    assert_eq!(bodies(calls.iter().map(Call::body)), ["bad", "bad", "slow", "twin", "twin"]);
    assert_one_at_a_time(&calls);
    let ids: Vec<_> = calls.iter().map(|call| call.header("ce-id")).collect();
    assert!(ids[0] == ids[1] && HashSet::<_>::from_iter(&ids).len() == 4, "{ids:?}");
    assert_eq!(calls[0].header("x-fission-mqtrigger-topic"), broker.topic("in"));
    assert_eq!(calls[0].header("keda-topic").is_empty(), broker.kind() == "nats-jetstream");

    let [dead] = &broker.messages("failed")[..] else { panic!("{:?}", broker.messages("failed")) };
    assert_eq!(dead.body, "bad");
    if broker.has_headers() {
        assert_eq!([calls[0].header("trace"), &answers[0].headers["X-Fissile-Message-Id"]], ["abc", ids[2]]);
        assert_eq!(
            ["Trace", "X-Fissile-Attempts", "X-Fissile-Error"].map(|name| &dead.headers[name]),
            ["abc", "2", "the function answered 400: answer to bad"]
        );
    }
}

fn an_edit_neither_loses_nor_repeats_a_message(namespace: &Namespace, witness: &Witness, broker: &dyn Broker) {
    let (name, before) = (broker.kind(), witness.calls(broker.kind()).len());
    broker.send("in", "abc", &bodies(0..40));
    witness.wait(name, before + 3);
    namespace.patch(QUEUE, name, json!({"spec": {"maxRetries": 0}}));
    wait_count(3 + 40, "answers", || broker.messages("out"));
    wait_drained(namespace, name);
    let mut numbers: Vec<u32> = witness.calls(name)[before..].iter().map(|call| call.body().parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..40));
}

fn a_wrong_password_is_named_but_not_quoted_and_the_right_one_works_over_tls(
    namespace: &Namespace,
    witness: &Witness,
    broker: &mut dyn Broker,
) {
    let (name, before) = (broker.kind(), witness.calls(broker.kind()).len());
    broker.create("secured");
    broker.send("secured", "abc", &bodies(["over TLS"]));
    let right = broker.secure();
    let wrong = right.to_string().replace(PASSWORD, "a-wrong-password");
    namespace.apply(manifest::secret("broker", serde_json::from_str(&wrong).unwrap()));
    namespace.patch(QUEUE, name, json!({"spec": {"topic": broker.topic("secured"), "secret": "broker"}}));
    assert!(!namespace.wait_reason(QUEUE, name, "AuthenticationFailed").contains("a-wrong-password"));

    namespace.apply(manifest::secret("broker", right));
    witness.wait_body(name, "over TLS");
    namespace.wait_ready(QUEUE, name);
    assert_eq!(witness.calls(name).len(), before + 1);
}

#[test]
fn kafka() {
    keeps_the_promises(Kafka::started());
}

#[test]
fn jetstream() {
    keeps_the_promises(Nats::started());
}

#[test]
fn redis_lists() {
    keeps_the_promises(Redis::lists());
}

#[test]
fn redis_streams() {
    keeps_the_promises(Redis::streams());
}

#[test]
fn rabbitmq() {
    keeps_the_promises(RabbitMq::started());
}

#[test]
fn sqs() {
    keeps_the_promises(Sqs::started());
}
