use std::time::Duration;

use fissile_delivery::Attempt;
use fissile_traces::testing::Recording;
use fissile_wire::headers::{COMPONENT, ROUTE_MISS, UNDELIVERED};
use http::{HeaderName, StatusCode};
use proptest::prelude::*;

use super::*;
use crate::testing::*;

fn event() -> Event {
    Event::new("source", "type", "id".into(), None, Call::default())
}

#[tokio::test(start_paused = true)]
async fn a_notification_is_retried_only_while_its_failure_is_transient() {
    for (status, attempts) in [(204, 1), (302, 1), (400, 1), (404, 1), (408, 8), (429, 8), (500, 8), (504, 8)] {
        let function = FakeFunction::scripted(vec![answers(status); 20]);
        let deliverer = function.deliverer();
        assert!(deliverer.notify(&event(), &CancellationToken::new()).await);

        assert_eq!(function.seen().len(), attempts, "{status}");
        assert!(function.seen().iter().all(|seen| seen.header("ce-id") == "id"));
        let expected = Vec::from_iter((status != 204).then(|| format!("id (answered {status})")));
        assert_eq!(deliverer.progress.take_drops().named, expected);
        assert_eq!(deliverer.progress.meters.retries.get(), attempts as u64 - 1);
        assert!(attempts == 1 || (40..52).contains(&function.made.elapsed().as_secs()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_stop_lets_the_running_attempt_end_and_starts_no_other() {
    for (status, is_done) in [(200, true), (500, false)] {
        let function = FakeFunction::new(move |_, _| (seconds(10), answers(status)));
        let (deliverer, event, stop) = (function.deliverer(), event(), CancellationToken::new());
        let (done, ()) = tokio::join!(deliverer.notify(&event, &stop), async {
            tokio::time::sleep(seconds(1)).await;
            stop.cancel();
        });
        assert_eq!((done, function.seen().len(), function.made.elapsed()), (is_done, 1, seconds(10)));
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_breaks_every_connection_is_given_up() {
    let function = FakeFunction::new(|_, _| (Duration::ZERO, Attempt::Interrupted("reset".into())));
    let outcome = function.deliverer().deliver(&event(), Policy::message(1, false), &CancellationToken::new()).await;
    assert!(matches!(outcome, Outcome::GivenUp { attempts: 7, .. }));
    assert_eq!(function.seen().len(), 7);
}

#[tokio::test(start_paused = true)]
async fn a_pods_death_uses_no_retry_of_a_message_and_no_retries_means_once_for_a_tick() {
    let calls = async |reason: &str, policy| {
        let marked = [(COMPONENT, HeaderValue::from_static("function"))].into_iter().collect();
        let answer =
            Attempt::from_response(StatusCode::BAD_GATEWAY, marked, format!(r#"{{"reason": "{reason}"}}"#).into());
        let function = FakeFunction::scripted(vec![answer; 20]);
        function.deliverer().deliver(&event(), policy, &CancellationToken::new()).await;
        function.seen().len()
    };
    for reason in ["function_error", "pod_lost"] {
        assert_eq!(calls(reason, Policy::message(0, false)).await, 6, "{reason}");
        assert_eq!(calls(reason, Policy::notification(Some(0))).await, 1, "{reason}");
    }
    assert_eq!(calls("function_error", Policy::notification(Some(2))).await, 3);
    assert_eq!(calls("pod_lost", Policy::notification(Some(2))).await, 8);
}

#[test]
fn the_routers_own_answers_are_told_from_the_functions() {
    let judged = |status, names: &[HeaderName]| {
        let headers = names.iter().map(|name| (name.clone(), HeaderValue::from_static("1"))).collect();
        match Attempt::from_response(StatusCode::from_u16(status).unwrap(), headers, r#"{"reason": "why"}"#.into()) {
            Attempt::Failed(failure) => format!("failed: {}", failure.cause),
            Attempt::Undelivered(cause) => format!("waits: {cause}"),
            other => format!("{other:?}"),
        }
    };
    assert_eq!(judged(404, &[]), "failed: the function answered 404");
    assert_eq!(judged(404, &[ROUTE_MISS]), "waits: the router does not know the function");
    assert_eq!(judged(504, &[COMPONENT]), "failed: the router answered 504 why");
    assert_eq!(judged(429, &[COMPONENT, UNDELIVERED]), "waits: the router answered 429 why");
    assert_eq!(judged(401, &[COMPONENT, UNDELIVERED]), "waits: the router answered 401 why");
    assert_eq!(judged(413, &[COMPONENT, UNDELIVERED]), "failed: the router answered 413 why");
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn only_attempts_that_reached_the_function_use_up_retries(
        reached in prop::collection::vec(prop::bool::weighted(0.15), 0..40),
        retries in 0..6_u32,
    ) {
        let failures = reached.iter().filter(|reached| **reached).count() as u32;
        let outcome = on_paused_clock(async {
            let function = FakeFunction::scripted(reached.iter().map(|reached| if *reached { answers(400) } else { unreachable() }));
            function.deliverer().deliver(&event(), Policy::message(retries, false), &CancellationToken::new()).await
        });
        match outcome {
            Outcome::GivenUp { attempts, .. } => prop_assert!(attempts == retries + 1 && failures > retries),
            outcome => prop_assert!(matches!(outcome, Outcome::Delivered(_)) && failures <= retries),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_is_given_up_waits_for_room_but_not_for_the_service() {
    let callee = fissile_wire::Callee::function("shop", "report");
    let call = Call { body: "body".into(), ..Call::new(http::Method::PUT, callee, "/daily?full=1") };
    let event = Event::new("source", "type", "id".into(), None, call);
    for (refusal, waits) in [(StatusCode::TOO_MANY_REQUESTS, true), (StatusCode::SERVICE_UNAVAILABLE, false)] {
        let function = FakeFunction::scripted([answers(400)]);
        let (mut deliverer, stop) = (function.deliverer(), CancellationToken::new());
        let keeper = FakeKeeper::serving(&mut deliverer, Some(refusal));
        let notify = async { (deliverer.notify(&event, &stop).await, function.made.elapsed()) };
        let ((is_done, took), ()) = tokio::join!(notify, async {
            tokio::time::sleep(seconds(60)).await;
            assert_eq!(deliverer.progress.report().obstacle.map(|it| it.reason), waits.then_some("DeadLettersFull"));
            keeper.refusal.lock().take();
            tokio::time::sleep(seconds(10)).await;
        });
        assert!(is_done && (took >= seconds(60)) == waits && deliverer.progress.report().obstacle.is_none());

        let [Letter { head, body }] = &keeper.kept.lock().clone()[..] else { panic!("not kept once") };
        let envelope = &head.envelope;
        assert_eq!((&*envelope.method, &*envelope.path, envelope.query.as_deref()), ("PUT", "/daily", Some("full=1")));
        assert_eq!(
            (envelope.headers.text("ce-id"), &*envelope.request_id, &body[..]),
            (Some("id"), "request", &b"body"[..])
        );
        assert_eq!((&*head.reason, &*head.cause, function.seen().len()), ("http_4xx", "answered 400: no  way", 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_notification_begins_one_trace_for_all_its_attempts() {
    let (recording, function) = (Recording::start("always_on"), FakeFunction::scripted([answers(500)]));
    assert!(function.deliverer().notify(&event(), &CancellationToken::new()).await);
    let (seen, span) = (function.seen(), recording.one("Kind/trigger"));
    assert_eq!(Vec::from_iter(seen.iter().map(|seen| seen.header("traceparent"))), [&*span.traceparent(); 2]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_state_service_delays_only_one_tick_and_loses_none_whose_trigger_is_deleted() {
    for ticks in [0, 10] {
        let function = FakeFunction::new(|_, _| (Duration::ZERO, answers(400)));
        let (mut deliverer, stop) = (function.deliverer(), CancellationToken::new());
        let keeper = FakeKeeper::serving(&mut deliverer, None);
        *keeper.is_silent.lock() = true;
        for _ in 0..ticks {
            assert!(deliverer.notify(&event(), &stop).await);
        }
        let _ = tokio::time::timeout(seconds(1), deliverer.notify(&event(), &stop)).await;
        assert!(function.made.elapsed() < seconds(3));

        *keeper.is_silent.lock() = false;
        tokio::time::sleep(seconds(20)).await;
        assert_eq!(keeper.kept.lock().len(), ticks + 1);
    }
}
