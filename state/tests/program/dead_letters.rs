use std::sync::atomic::Ordering::SeqCst;

use fissile_wire::state::{
    Envelope,
    api::{self, Count, DeadLetter, DeadLetters, Phase},
    operations::{Declare, KeepDeadLetter},
};
use serde_json::json;

use crate::{
    databases::Database,
    rig::{POLICY, Replica, Rig, call_of, until},
};

on_both_databases!(a_letter_is_kept_whole_and_runs_again_under_its_id, a_full_share_refuses_more_until_it_is_purged);

fn tick(namespace: &str) -> KeepDeadLetter {
    let call = call_of("report", POLICY);
    let envelope = Envelope { namespace: namespace.into(), policy: None, ..call.envelope };
    let [source, reason, cause] = ["TimeTrigger/daily", "http_4xx", "it said \0"].map(String::from);
    KeepDeadLetter { id: call.id, envelope, topic: None, source, reason, cause, attempts: 1 }
}

async fn list(state: &Replica, query: &str) -> DeadLetters {
    state.json("GET", &format!("{}?{query}", api::DEAD_LETTER_LIST), "").await
}

async fn a_letter_is_kept_whole_and_runs_again_under_its_id(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let id = state.ask(&call_of("answers-500", POLICY), "body").await;
    assert_eq!(state.ended(id).await.state, Phase::Failed);
    let (ours, theirs) = (tick("shop"), tick("other"));
    for letter in [&ours, &ours, &theirs] {
        state.ask(letter, "tick").await;
    }

    let first = list(&state, "limit=1&namespace=other").await;
    let second = list(&state, &format!("limit=1&token={}", first.next_token.unwrap())).await;
    assert_eq!((first.messages[0].id, second.messages[0].id, second.next_token), (id, ours.id, None));
    assert_eq!(list(&state, "function=report").await.messages.len(), 1);
    let shown: DeadLetter = state.json("GET", &format!("{}?id={id}", api::DEAD_LETTER_SHOW), "").await;
    assert_eq!(
        (&*shown.reason, &*shown.cause, &*shown.request_id),
        ("retries exhausted", "the function answered 500: body", "r-1")
    );
    assert_eq!(shown.envelope.unwrap()["body"], "Ym9keQ==");
    assert_eq!(
        state.user("shop", "GET", &format!("{}?id={}", api::DEAD_LETTER_SHOW, theirs.id), "").await.status(),
        404
    );
    assert_eq!(state.user("shop", "POST", api::DEAD_LETTER_REDRIVE, r#"{"ids": []}"#).await.status(), 400);

    // One that fails again is given up again.
    let ids = json!({"ids": [id, theirs.id]}).to_string();
    assert_eq!(state.json::<Count>("POST", api::DEAD_LETTER_REDRIVE, ids).await.count, 1);
    assert_eq!((state.ended(id).await.attempts, rig.router.calls("answers-500").len()), (3, 6));
    rig.router.is_mended.store(true, SeqCst);
    assert_eq!(state.json::<Count>("POST", api::DEAD_LETTER_REDRIVE, r#"{"all": true}"#).await.count, 2);
    for id in [id, ours.id] {
        assert_eq!(state.ended(id).await.state, Phase::Succeeded);
    }
    state.ask(&ours, "a late repeat is not kept again").await;
    assert_eq!(rig.router.calls("report")[0].body(), "tick");
    assert_eq!(state.json::<Count>("POST", api::DEAD_LETTER_PURGE, "").await.count, 0);
    assert_eq!(crate::faults::count_rows(&rig.database, "dead_letters").await, 1, "the other namespace's stays");
    state.ask(&Declare::EraseNamespace("other".into()), "").await;
    assert_eq!(crate::faults::count_rows(&rig.database, "dead_letters").await, 0);
}

async fn a_full_share_refuses_more_until_it_is_purged(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&["--dead-letters-quota=2,1"]);
    for namespace in ["shop", "shop", "other"] {
        state.ask(&tick(namespace), "").await;
    }
    let refusal = (429, "the namespace has its quota of 2 dead letters or 1 MiB; redrive or purge them".into());
    assert_eq!(state.refusal(&tick("shop"), "").await, refusal);
    assert_eq!(state.refusal(&call_of("echo", POLICY), "").await, refusal);
    let full = "fissile_state_quota_used_ratio{kind=\"dead_letters\",namespace=\"shop\"} 1\n";
    until("the gauge shows it", async || state.metrics().await.contains(full)).await;

    assert_eq!(state.json::<Count>("POST", api::DEAD_LETTER_PURGE, "").await.count, 2);
    state.ask(&tick("shop"), "").await;
}
