use fissile_e2e::witness::assert_one_at_a_time;

use super::*;

#[test]
fn every_trigger_gets_a_topics_events_in_order_and_sends_answers_and_failures_on() {
    let (namespace, other) = (Namespace::new("topics"), Namespace::new("topics-other"));
    let witness =
        Witness::new(
            &namespace,
            |call| if call.body().starts_with("bad") && !call.is_from("failed") { 400 } else { 200 },
        );
    publish(&namespace, "orders", "before the triggers");
    // A creation time is cut to the second.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    let mut second = topic_trigger("orders", json!({}));
    second["metadata"]["name"] = json!("audit");
    let first =
        topic_trigger("orders", json!({"respTopic": "out", "errorTopic": "failed", "contentType": "application/json"}));
    namespace.apply(json!([first, second, topic_trigger("out", json!({})), topic_trigger("failed", json!({}))]));
    publish(&other, "orders", "another namespace's");
    let bodies = ["1", "bad", "2", "3"];
    bodies.iter().for_each(|body| publish(&namespace, "orders", body));

    for trigger in ["orders", "audit"] {
        let calls = witness.wait(trigger, 4);
        assert_eq!(calls.iter().map(|call| call.body()).collect::<Vec<_>>(), bodies);
        assert_eq!(calls[0].header("content-type"), "text/plain");
        assert_one_at_a_time(&calls);
    }
    assert_eq!(witness.wait("out", 3)[2].body(), "answer to 3");
    assert_eq!(witness.wait("failed", 1)[0].body(), "bad");
    let [letter] = &wait_dead_letters(&namespace, 1)[..] else { panic!("only `audit` has no errorTopic") };
    assert_eq!([&letter["source"], &letter["reason"]], ["MessageQueueTrigger/audit", "http_4xx"]);

    namespace.delete(QUEUE, "audit");
    publish(&namespace, "orders", "meanwhile");
    witness.wait("orders", 5);
    namespace.apply(second);
    witness.wait_body("audit", "meanwhile");
    namespace.wait_for(QUEUE, "audit", "no backlog", |trigger| trigger["status"]["backlog"] == 0);
}

#[test]
#[ignore = "starts a broker, and restarts the operator"]
fn a_report_for_kafka_is_a_dead_letter_until_the_install_has_brokers() {
    let namespace = Namespace::alone("outbox");
    let _witness = Witness::new(&namespace, |_| 200);
    let policy = json!({"onSuccess": {"topic": {"messageQueueType": "kafka", "topic": "done"}}});
    let id = accepted(asynchronous(&route_to_witness(&namespace, policy)));
    let letter = wait_dead_letters(&namespace, 1).remove(0);
    assert!(letter["topic"] == "done" && letter["cause"].to_string().contains("FISSILE_KAFKA_BROKERS"), "{letter}");

    let kafka = fissile_e2e::brokers::Kafka::started();
    kafka.create_topic("done");
    let container = json!({"name": "operator", "env": [{"name": "FISSILE_KAFKA_BROKERS", "value": kafka.address()}]});
    let _patched = platform::patch("operator", json!({"template": {"spec": {"containers": [container]}}}));
    redrive(&letter);
    assert!(wait_count(1, "reports", || kafka.messages("done"))[0].body.contains(&id));
}
