use std::thread::sleep;
use std::time::Duration;

use fissile_e2e::brokers::{Broker, Sqs};
use fissile_e2e::{Namespace, json};

use super::brokers::{bodies, subscriber};
use super::witness::{Call, Witness, assert_one_at_a_time};
use super::{QUEUE, wait_count};

#[test]
#[ignore = "waits for status several times"]
fn a_missing_key_or_queue_is_named_and_an_answer_that_is_too_large_buries_its_message() {
    let (namespace, sqs) = (Namespace::new("sqs-edges"), Sqs::started());
    let witness = Witness::new(&namespace, |_| 200);
    namespace.apply(subscriber(&sqs, json!({"metadata": {"awsAccessKeyID": ""}})));
    assert!(namespace.wait_reason(QUEUE, "aws-sqs-queue", "InvalidSettings").starts_with("awsAccessKeyID"));
    namespace.apply(subscriber(&sqs, json!({})));
    assert!(namespace.wait_reason(QUEUE, "aws-sqs-queue", "TopicNotFound").contains(" on in:"));

    ["in", "failed"].iter().for_each(|queue| sqs.create(queue));
    sqs.send("in", "abc", &["x".repeat(2000), "small".into()]);
    namespace.wait_not_ready(QUEUE, "aws-sqs-queue", "SendMessage on out:");
    sqs.create_with("out", json!({"MaximumMessageSize": "1024"}));
    assert_eq!(wait_count(1, "answers", || sqs.messages("out"))[0].body, "answer to small");
    assert!(sqs.messages("failed")[0].headers["X-Fissile-Error"].contains("too large"));
    assert_eq!(witness.calls("aws-sqs-queue").len(), 2);
}

#[test]
#[ignore = "starts an emulator"]
fn each_group_of_a_fifo_queue_keeps_its_order() {
    let (namespace, sqs) = (Namespace::new("sqs-fifo"), Sqs::started());
    let witness = Witness::new(&namespace, |_| {
        sleep(Duration::from_millis(100));
        200
    });
    ["in.fifo", "out.fifo"].iter().for_each(|queue| sqs.create_with(queue, json!({"FifoQueue": "true"})));
    let numbered = |group| bodies((0..8).map(|number| format!("{group}/{number}")));
    for (group, body) in ["a", "b"].into_iter().flat_map(|group| numbered(group).into_iter().map(move |it| (group, it)))
    {
        sqs.api(
            "SendMessage",
            "in.fifo",
            json!({"MessageBody": body, "MessageGroupId": group, "MessageDeduplicationId": body}),
        );
    }
    namespace
        .apply(subscriber(&sqs, json!({"topic": "in.fifo", "respTopic": "out.fifo", "metadata": {"concurrent": "8"}})));

    let answers = wait_count(16, "answers", || sqs.messages("out.fifo"));
    for group in ["a", "b"] {
        let mut calls = witness.calls("aws-sqs-queue");
        calls.retain(|call| call.header("ce-partitionkey") == group);
        assert_one_at_a_time(&calls);
        assert_eq!(bodies(calls.iter().map(Call::body)), numbered(group));
        assert_eq!(answers.iter().filter(|answer| answer.key == group).count(), 8);
    }
}
