use fissile_e2e::brokers::{Broker, Redis};
use fissile_e2e::{Namespace, eventually, json};

use super::brokers::{bodies, subscriber, wait_drained};
use super::witness::Witness;
use super::{QUEUE, wait_count};

#[test]
#[ignore = "waits for status several times"]
fn a_list_that_fills_the_server_is_worked_off_and_a_wrong_key_or_a_huge_message_is_named() {
    let (namespace, redis) = (Namespace::new("redis-edges"), Redis::lists());
    let witness = Witness::new(&namespace, |_| 200);
    redis.command::<()>("SET", ("in", "text"));
    namespace.apply(subscriber(&redis, json!({"respTopic": ""})));
    assert!(namespace.wait_reason(QUEUE, "redis", "ConsumerUnusable").contains("does not hold a list"));

    redis.command::<()>("RPUSH", ("filled", ["x".repeat(20 << 20), "behind it".into()].as_slice()));
    redis.command::<()>("RENAME", ("filled", "in"));
    namespace.wait_reason(QUEUE, "redis", "MessageTooLarge");
    redis.command::<()>("CONFIG", ("SET", "maxmemory", 1));
    redis.command::<()>("LPOP", "in");
    witness.wait_body("redis", "behind it");
    wait_drained(&namespace, "redis");
    assert_eq!(redis.command::<Vec<String>>("KEYS", "*"), [""; 0]);
}

#[test]
#[ignore = "waits for status"]
fn a_deleted_trigger_puts_its_messages_back_in_order() {
    let (namespace, redis) = (Namespace::new("redis-back"), Redis::lists());
    let _witness = Witness::new(&namespace, |_| 200);
    redis.command::<()>("SET", ("out", "not a list"));
    redis.send("in", "", &bodies(0..50));
    namespace.apply(subscriber(&redis, json!({})));
    namespace.wait_reason(QUEUE, "redis", "PublishFailed");
    assert!(redis.messages("in").len() < 50);
    namespace.delete(QUEUE, "redis");
    let messages = wait_count(50, "messages", || redis.messages("in"));
    assert_eq!(bodies(messages.iter().map(|message| &message.body)), bodies(0..50));
}

#[test]
#[ignore = "waits for status several times"]
fn a_group_goes_on_from_its_position_and_from_what_a_dead_member_left() {
    let (namespace, redis) = (Namespace::new("redis-group"), Redis::streams());
    let witness = Witness::new(&namespace, |_| 200);
    redis.send("in", "", &bodies(["history"]));
    redis.command::<()>("XGROUP", ("CREATE", "in", "shop", "$"));
    let deleted: String = redis.command("XADD", ("in", "*", "body", "deleted"));
    redis.command::<()>("XADD", ("in", "*", "item", "tea"));
    redis.command::<()>("XREADGROUP", ("GROUP", "shop", "dead", "STREAMS", "in", ">"));
    redis.command::<()>("XDEL", ("in", deleted));
    namespace.apply(subscriber(&redis, json!({"metadata": {"consumerGroup": "shop", "ackwait": "1s"}})));
    witness.wait_body("redis-streams", r#"{"item":"tea"}"#);

    let huge: String = redis.command("XADD", ("in", "*", "body", "x".repeat(20 << 20)));
    redis.send("in", "", &bodies(["behind it"]));
    eventually("the entry to be named", || match namespace.wait_reason(QUEUE, "redis-streams", "MessageTooLarge") {
        message if message.contains(&huge) => Ok(()),
        message => Err(message),
    });
    redis.command::<()>("XDEL", ("in", huge));
    witness.wait_body("redis-streams", "behind it");
    wait_drained(&namespace, "redis-streams");
    assert_eq!(witness.calls("redis-streams").len(), 2);
}
