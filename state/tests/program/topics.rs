use std::time::Duration;

use fissile_wire::state::{
    api::{self, Peek},
    operations::{Declare, Position, Publish, READ_WAIT, Read, Subscribe, Subscription},
};
use tokio::time::{sleep, timeout};

use crate::{
    databases::Database,
    rig::{Replica, Rig},
};

on_both_databases!(a_reader_is_woken_by_an_event_from_any_replica, only_events_that_all_have_passed_make_room);

fn publish(topic: &str) -> Publish {
    Publish {
        namespace: "shop".into(),
        topic: topic.into(),
        headers: [("Content-Type", "text/plain")].into_iter().collect(),
    }
}

fn subscription(subscriber: &str) -> Subscription {
    Subscription { namespace: "shop".into(), topic: "orders".into(), subscriber: subscriber.into() }
}

async fn subscribe(state: &Replica, subscriber: &str, since_ms: i64, acknowledged: i64) -> (i64, i64) {
    let request = Subscribe { subscription: subscription(subscriber), since_ms, acknowledged };
    let Position { acknowledged, head } = state.ask(&request, "").await;
    (acknowledged, head)
}

async fn a_reader_is_woken_by_an_event_from_any_replica(database: Database) {
    let rig = Rig::new(database).await;
    let (state, other) = (rig.start(&[]), rig.database.is_postgres().then(|| rig.start(&[])));
    let publisher = other.as_ref().unwrap_or(&state);
    publisher.ask(&publish("orders"), "first").await;
    let read = Read { namespace: "shop".into(), topic: "orders".into(), after: 1 };
    let (events, ()) = tokio::join!(timeout(READ_WAIT - Duration::from_secs(1), state.ask(&read, "")), async {
        sleep(Duration::from_millis(500)).await;
        publisher.ask(&publish("orders"), "second").await;
    });
    let [event] = &events.unwrap()[..] else { panic!("not one event") };
    assert_eq!((event.seq, &*event.body, event.headers.text("content-type")), (2, &b"second"[..], Some("text/plain")));

    assert_eq!(subscribe(&state, "early", event.at_ms, 0).await, (1, 2), "it starts from its creation");
    assert_eq!(subscribe(&state, "late", event.at_ms + 1, 0).await, (2, 2));
    assert_eq!(subscribe(&state, "late", 0, 0).await, (2, 2), "it never goes back");

    let peek = format!("{}?topic=orders&namespace=shop", api::TOPIC_PEEK);
    let Peek { head, events } = state.json("GET", &peek, "").await;
    assert_eq!((head, Vec::from_iter(events.iter().map(|it| it.seq))), (2, vec![1, 2]));
    assert_eq!(state.user("other", "GET", &peek, "").await.body(), r#"{"head":0,"events":[]}"#);
    assert_eq!(state.user("shop", "POST", &format!("{}?topic=a%00b", api::TOPIC_PUBLISH), "").await.status(), 400);
}

async fn only_events_that_all_have_passed_make_room(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&["--events-quota=6,100"]);
    for topic in ["orders", "unread", "other"].repeat(10) {
        state.ask(&publish(topic), "").await;
    }
    for subscriber in ["quick", "slow"] {
        assert_eq!(subscribe(&state, subscriber, i64::MAX, 0).await, (10, 10));
    }
    for _ in 0..3 {
        state.ask(&publish("orders"), "").await;
    }
    assert_eq!(subscribe(&state, "quick", 0, 13).await, (13, 13));
    let (status, message) = state.refusal(&publish("orders"), "").await;
    assert!(status == 429 && message.contains("orders has its quota of 3 events"), "{message}");

    let on_its_way = Subscription { topic: "next".into(), ..subscription("quick") };
    state.ask(&Subscribe { subscription: on_its_way, since_ms: 0, acknowledged: 0 }, "").await;
    for _ in 0..3 {
        state.ask(&publish("next"), "").await;
    }
    assert_eq!(state.user("shop", "POST", &format!("{}?topic=last", api::TOPIC_PUBLISH), "").await.status(), 429);
    state.ask(&publish("last"), "a full namespace still takes a trigger's answer").await;

    subscribe(&state, "slow", 0, 11).await;
    state.ask(&publish("orders"), "").await;
    let left = state.ask(&Read { namespace: "shop".into(), topic: "orders".into(), after: 0 }, "").await;
    assert_eq!(Vec::from_iter(left.iter().map(|event| event.seq)), [12, 13, 14]);
    state.ask(&Declare::Unsubscribe(subscription("slow")), "").await;
    state.ask(&publish("orders"), "").await;
}
