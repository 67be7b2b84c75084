use std::{collections::VecDeque, sync::Arc, time::Duration};

use bytes::Bytes;
use fissile_delivery::{Publisher, Record};
use fissile_traces::testing::Recording;
use parking_lot::Mutex;
use proptest::prelude::*;
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::{
    broker::{Message, PublishError, Subscription},
    *,
};
use crate::{deliverer::Deliverer, testing::*};

/// One partition, which hands out its first unacknowledged message.
#[derive(Default)]
struct FakeBroker(Mutex<Topic>);

#[derive(Default)]
struct Topic {
    records: Vec<Record>,
    acknowledged: usize,
    is_held: bool,
    /// How the next publications end. After these they are accepted.
    refusals: VecDeque<Option<PublishError>>,
    published: Vec<(String, Record)>,
}

impl FakeBroker {
    fn holding(bodies: impl IntoIterator<Item = impl ToString>) -> Self {
        let record = |body: String| Record {
            key: Some("key".into()),
            headers: vec![("Trace".into(), "abc".into())],
            body: Some(body.into()),
        };
        Self(Mutex::new(Topic {
            records: bodies.into_iter().map(|body| record(body.to_string())).collect(),
            ..Topic::default()
        }))
    }
}

fn message(id: usize, record: Record) -> Message {
    Message {
        id: id.to_string(),
        subject: "in".into(),
        time: None,
        record,
        recalled: CancellationToken::new(),
        is_last_delivery: false,
    }
}

impl Publisher for &FakeBroker {
    type Cause = Verdict;

    async fn publish(&self, name: &str, _id: Option<&str>, record: &Record) -> Result<(), PublishError> {
        let mut topic = self.0.lock();
        topic.refusals.pop_front().flatten().map_or(Ok(()), Err)?;
        topic.published.push((name.into(), record.clone()));
        Ok(())
    }
}

impl Subscription for &FakeBroker {
    type Receipt = usize;

    async fn receive(&self) -> Option<(Message, usize)> {
        loop {
            if let mut topic = self.0.lock()
                && let Some(record) = topic.records.get(topic.acknowledged).filter(|_| !topic.is_held).cloned()
            {
                topic.is_held = true;
                return Some((message(topic.acknowledged, record), topic.acknowledged));
            }
            sleep(seconds(1)).await;
        }
    }

    fn acknowledge(&self, receipt: usize) {
        let mut topic = self.0.lock();
        (topic.acknowledged, topic.is_held) = (receipt + 1, false);
    }

    async fn backlog(&self) -> Result<Vec<(i32, u64)>, Verdict> {
        let topic = self.0.lock();
        Ok(vec![(0, (topic.records.len() - topic.acknowledged) as u64)])
    }

    async fn close(self) {
        self.0.lock().is_held = false;
    }
}

fn for_now() -> Option<PublishError> {
    Some(PublishError::ForNow(Verdict::no("PublishFailed", "away")))
}

async fn consume(spec: Value, broker: &FakeBroker, deliverer: &Deliverer, meanwhile: impl Future) {
    let (trigger, stop) = (trigger(spec), CancellationToken::new());
    let consumer = Consumer::new(&trigger, deliverer, &stop);
    tokio::join!(consumer.run(|| async { Ok(broker) }), async {
        meanwhile.await;
        stop.cancel();
    });
}

fn refusing_bad_messages() -> Arc<FakeFunction> {
    FakeFunction::new(|call, _| (Duration::ZERO, answers(if call.body.starts_with(b"bad") { 400 } else { 200 })))
}

fn header<'a>(record: &'a Record, name: &str) -> &'a [u8] {
    &record.headers.iter().find(|(found, _)| found == name).unwrap().1
}

#[tokio::test(start_paused = true)]
async fn a_failing_message_is_retried_then_buried_whole_and_the_next_proceeds() {
    let (broker, function) = (FakeBroker::holding(["bad", "good"]), refusing_bad_messages());
    let spec = json!({"topic": "in", "respTopic": "out", "errorTopic": "failed", "maxRetries": 2});
    consume(spec, &broker, &function.deliverer(), sleep(seconds(10))).await;

    assert_eq!(function.seen().iter().map(|seen| seen.header("ce-id")).collect::<Vec<_>>(), ["0", "0", "0", "1"]);
    let topic = broker.0.lock();
    let [(failed, dead), (out, answer)] = &topic.published[..] else { panic!("{:?}", topic.published) };
    assert_eq!((&**failed, &dead.body, &dead.key), ("failed", &Some("bad".into()), &Some("key".into())));
    assert_eq!(header(dead, "Trace"), b"abc");
    assert_eq!(header(dead, "X-Fissile-Error"), b"answered 400: no  way");
    assert_eq!(header(dead, "X-Fissile-Attempts"), b"3");
    assert_eq!((&**out, &answer.body, &answer.key), ("out", &Some("answer".into()), &Some("key".into())));
}

#[tokio::test(start_paused = true)]
async fn with_no_error_topic_a_failed_message_is_held_until_its_function_takes_it() {
    let function = FakeFunction::scripted(vec![answers(400), answers(500), answers(200), answers(200)]);
    let (broker, deliverer) = (FakeBroker::holding(["first", "second"]), function.deliverer());
    let state = || (broker.0.lock().acknowledged, function.seen().len());
    consume(json!({"topic": "in"}), &broker, &deliverer, async {
        sleep(seconds(200)).await;
        let held = deliverer.progress.report().obstacle.unwrap();
        assert!(held.reason == "MessageHeld" && held.message.contains("message 0 failed (answered 400)"), "{held:?}");
        assert_eq!(state(), (0, 1));
        sleep(seconds(200)).await;
        assert_eq!(state(), (0, 2));
        deliverer.progress.function_changed.notify_waiters();
        sleep(seconds(5)).await;
        assert_eq!((state(), deliverer.progress.report().obstacle), ((2, 4), None));
    })
    .await;
    assert!(!deliverer.progress.has_drops());
}

#[tokio::test(start_paused = true)]
async fn a_held_message_does_not_hold_up_a_stop() {
    let (broker, function) = (FakeBroker::holding(["bad"]), refusing_bad_messages());
    consume(json!({"topic": "in"}), &broker, &function.deliverer(), sleep(seconds(10))).await;
    assert_eq!((broker.0.lock().acknowledged, function.made.elapsed()), (0, seconds(10)));
}

#[tokio::test(start_paused = true)]
async fn a_refused_answer_holds_its_message_shows_in_status_and_does_not_repeat_the_call() {
    let (broker, function) = (FakeBroker::holding(["good"]), refusing_bad_messages());
    broker.0.lock().refusals.extend((0..10).map(|_| for_now()));
    let deliverer = function.deliverer();
    consume(json!({"topic": "in", "respTopic": "out"}), &broker, &deliverer, async {
        sleep(seconds(5)).await;
        assert_eq!((broker.0.lock().acknowledged, deliverer.progress.report().obstacle.is_some()), (0, true));
        sleep(seconds(60)).await;
        assert_eq!((broker.0.lock().acknowledged, deliverer.progress.report().obstacle), (1, None));
    })
    .await;
    assert_eq!(function.seen().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_oversized_answer_buries_its_message_and_an_oversized_dead_letter_goes_bare() {
    let broker = FakeBroker::holding(["good"]);
    broker.0.lock().refusals.extend([Some(PublishError::TooLarge), Some(PublishError::TooLarge)]);
    let spec = json!({"topic": "in", "respTopic": "out", "errorTopic": "failed"});
    consume(spec, &broker, &refusing_bad_messages().deliverer(), sleep(seconds(5))).await;
    let topic = broker.0.lock();
    assert_eq!(topic.published, [("failed".into(), topic.records[0].clone())]);
}

#[test]
fn a_messages_headers_reach_the_function_but_cannot_speak_for_the_platform() {
    let headers = [
        ("Trace", "abc"),
        ("Content-Type", "text/csv"),
        ("Content-Length", "1"),
        ("X-Fissile-Load-Only", "1"),
        ("X-Fission-MQTrigger-Topic", "forged"),
        ("ce-source", "/shop"),
        ("ce_type", "order.placed"),
        ("X-Forwarded-Host", "forged"),
        ("Split", "a\r\nb: c"),
        ("not a name", "x"),
    ];
    let headers = headers.map(|(name, value)| (name.to_owned(), Bytes::from(value))).to_vec();
    let message = message(7, Record { key: Some(b"k \xff"[..].into()), headers, body: None });
    let sent = |spec| headers::Template::new(&trigger(spec)).event(&message).call.headers;

    let headers = sent(json!({"topic": "in", "mqtkind": "keda", "messageQueueType": "kafka"}));
    let expected = [
        ("trace", "abc"),
        ("content-type", "text/csv"),
        ("x-fission-mqtrigger-topic", "in"),
        ("keda-source-name", "trigger"),
        ("ce-id", "7"),
        ("ce-source", "/shop"),
        ("ce-type", "order.placed"),
        ("ce-partitionkey", "k%20%FF"),
    ];
    expected.iter().for_each(|(name, value)| assert_eq!(headers.get_all(*name).iter().collect::<Vec<_>>(), [value]));
    assert!(
        ["content-length", "x-fissile-load-only", "x-forwarded-host", "split"]
            .iter()
            .all(|name| !headers.contains_key(*name))
    );
    assert_eq!(
        sent(json!({"topic": "in", "contentType": "text/plain; charset=utf-8"}))["content-type"],
        "text/plain; charset=utf-8"
    );
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn whatever_fails_and_whenever_it_stops_each_message_ends_in_exactly_one_topic(
        are_bad in prop::collection::vec(any::<bool>(), 1..12),
        router_is_down in prop::collection::vec(any::<bool>(), 0..20),
        broker_is_down in prop::collection::vec(any::<bool>(), 0..20),
        terms in prop::collection::vec(0..4000_u64, 0..6),
    ) {
        let broker = FakeBroker::holding(are_bad.iter().map(|is_bad| if *is_bad { "bad" } else { "good" }));
        broker.0.lock().refusals.extend(broker_is_down.iter().map(|is_down| for_now().filter(|_| *is_down)));
        on_paused_clock(async {
            let mut router_is_down = router_is_down.into_iter();
            let function = FakeFunction::new(move |call, _| match router_is_down.next() {
                Some(true) => (Duration::ZERO, unreachable()),
                _ => (Duration::from_millis(300), answers(if call.body == "bad" { 500 } else { 200 })),
            });
            for term in terms.into_iter().chain([300_000]) {
                let spec = json!({"topic": "in", "respTopic": "out", "errorTopic": "failed", "maxRetries": 1});
                consume(spec, &broker, &function.deliverer(), sleep(Duration::from_millis(term))).await;
            }
        });
        let topic = broker.0.lock();
        let buried: Vec<_> = topic.published.iter().map(|(name, _)| name == "failed").collect();
        prop_assert_eq!((topic.acknowledged, buried), (are_bad.len(), are_bad));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_message_is_acknowledged_only_once_it_is_among_the_dead_letters() {
    let (broker, function) = (FakeBroker::holding(["bad", "good"]), refusing_bad_messages());
    let mut deliverer = function.deliverer();
    let keeper = FakeKeeper::serving(&mut deliverer, Some(http::StatusCode::TOO_MANY_REQUESTS));
    let state = || (broker.0.lock().acknowledged, function.seen().len(), keeper.kept.lock().len());
    consume(json!({"topic": "in"}), &broker, &deliverer, async {
        sleep(seconds(100)).await;
        assert_eq!((state(), deliverer.progress.report().obstacle.unwrap().reason), ((0, 1, 0), "DeadLettersFull"));
        keeper.refusal.lock().take();
        sleep(seconds(10)).await;
        assert_eq!((state(), deliverer.progress.report().obstacle), ((2, 2, 1), None));
    })
    .await;
    let letter = keeper.kept.lock().remove(0);
    assert_eq!((&letter.body[..], letter.head.envelope.headers.text("trace")), (&b"bad"[..], Some("abc")));
}

#[tokio::test(start_paused = true)]
async fn a_messages_trace_goes_on_to_its_function_and_to_the_topic_of_its_result() {
    const PRODUCER: &str = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    for (body, result, error) in [("good", "send out", ""), ("bad", "send failed", "given_up")] {
        let recording = Recording::start("parentbased_always_off");
        let (broker, function) = (FakeBroker::holding([body]), refusing_bad_messages());
        let context = [("Traceparent".into(), PRODUCER.into()), ("baggage".into(), "a=b".into())];
        broker.0.lock().records[0].headers = context.into();
        let spec = json!({"topic": "in", "respTopic": "out", "errorTopic": "failed"});
        consume(spec, &broker, &function.deliverer(), sleep(seconds(10))).await;

        let (process, send) = (recording.one("process in"), recording.one(result));
        assert_eq!((&*process.parent, process.attribute("error.type")), (&PRODUCER[36..52], error));
        assert_eq!((function.seen()[0].header("traceparent"), &send.parent), (&*process.traceparent(), &process.id));
        let (_, record) = &broker.0.lock().published[0];
        assert_eq!([header(record, "traceparent"), header(record, "baggage")], [send.traceparent().as_bytes(), b"a=b"]);
        assert!(record.headers.iter().all(|(name, _)| name != "Traceparent"));
    }
}
