use std::{collections::BTreeSet, process::Command, time::Duration};

use bytes::Bytes;
use fissile_wire::state::{
    Destination, InvocationId, Policy,
    api::{self, DeadLetters, Phase},
    operations::Accept,
};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, Executor};
use tokio::time::sleep;

use crate::{
    databases::Database,
    rig::{POLICY, Rig, call_of, until},
};

on_both_databases!(
    every_accepted_call_runs_and_is_reported_through_crashes,
    a_running_call_outlasts_the_signal_to_stop,
    a_record_of_version_1_runs_and_a_newer_format_is_refused,
);

async fn connect(database: &Database) -> AnyConnection {
    sqlx::any::install_default_drivers();
    AnyConnection::connect(&database.url()).await.unwrap()
}

pub async fn count_rows(database: &Database, table: &str) -> i64 {
    let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT count(*) FROM {table}")));
    query.fetch_one(&mut connect(database).await).await.unwrap()
}

async fn every_accepted_call_runs_and_is_reported_through_crashes(database: Database) {
    const CALLS: usize = 2000;
    let rig = Rig::new(database).await;
    let (state, accepted) = (Mutex::new(rig.start(&[])), Mutex::new(BTreeSet::new()));
    let on_success = Some(Destination::Function { name: "next".into(), qualifier: None });
    let hand_over = async |call: Accept| loop {
        let client = state.lock().client.clone();
        match client.ask(&call, Bytes::new()).await {
            Ok(id) => break accepted.lock().insert(id),
            Err(error) => assert_eq!(error.status(), 503, "{error}"),
        }
        sleep(Duration::from_millis(50)).await;
    };
    let calls =
        stream::repeat_with(|| call_of("echo", Policy { max_attempts: 1, on_success: on_success.clone(), ..POLICY }));
    tokio::join!(calls.take(CALLS).map(hand_over).buffer_unordered(32).count(), async {
        for step in 1..=3 {
            until("more are accepted", async || accepted.lock().len() >= step * CALLS / 5).await;
            if step == 2 && rig.database.is_postgres() {
                rig.database.stop();
                rig.database.start();
            } else {
                state.lock().process.kill().unwrap();
                *state.lock() = rig.start(&[]);
            }
        }
    });

    until("all have ended", async || count_rows(&rig.database, "calls").await == 0).await;
    let header =
        |call: &http::Request<Bytes>| call.headers()["x-fission-invocation-id"].to_str().unwrap().parse().unwrap();
    let reported =
        |body: &[u8]| serde_json::from_slice::<Value>(body).unwrap()["requestContext"]["invocationId"].take();
    let ran: BTreeSet<InvocationId> = rig.router.calls("echo").iter().map(|call| header(call)).collect();
    let told = rig.router.calls("next").into_iter().map(|call| serde_json::from_value(reported(call.body())).unwrap());
    assert!(ran.len() == CALLS && ran == *accepted.lock() && ran == told.collect());
    assert_eq!(count_rows(&rig.database, "results").await, 2 * CALLS as i64);
    assert_eq!(count_rows(&rig.database, "usage WHERE kind = 'calls' AND (items <> 0 OR bytes <> 0)").await, 0);
}

async fn a_running_call_outlasts_the_signal_to_stop(database: Database) {
    let rig = Rig::new(database).await;
    let first = Mutex::new(rig.start(&[]));
    let client = first.lock().client.clone();
    let id = client.ask(&call_of("waits", POLICY), Bytes::new()).await.unwrap();
    until("it runs", async || rig.router.calls("waits").len() == 1).await;
    first.lock().terminate();
    // With SQLite, this one waits for the volume.
    let second = rig.command(&[]).spawn().unwrap();
    client.ask(&call_of("echo", POLICY), Bytes::new()).await.unwrap();
    until("a new call runs meanwhile", async || rig.router.calls("echo").len() == 1).await;
    assert!(first.lock().process.try_wait().unwrap().is_none());

    rig.router.let_go.add_permits(1);
    until("the first has ended", async || first.lock().process.try_wait().unwrap().is_some_and(|it| it.success()))
        .await;
    assert_eq!((rig.attach(second).ended(id).await.state, rig.router.calls("waits").len()), (Phase::Succeeded, 1));
}

async fn a_record_of_version_1_runs_and_a_newer_format_is_refused(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let [readable, damaged] = [(); 2].map(|()| Accept { delay_ms: 3_600_000, ..call_of("echo", POLICY) });
    tokio::join!(state.ask(&readable, "kept"), state.ask(&damaged, ""));
    drop(state);
    let version_1 = r#"{"namespace":"shop","function":"echo","method":"PUT","path":"/p","query":"q",
        "headers":{"x-a":"b","x-c":{"base64":"6Q=="}},"requestId":"r","depth":1,"policy":{"maxAttempts":1,"backoffBaseMs":1,
        "backoffCapMs":1,"jitter":true,"maxAgeMs":9000,"capacity":2,"onSuccess":{"function":{"name":"next","qualifier":null}},
        "onFailure":{"kafkaTopic":"lost"}}}"#;
    let mut connection = connect(&rig.database).await;
    for (call, envelope) in [(&readable, version_1), (&damaged, "{")] {
        let update = sqlx::query("UPDATE calls SET envelope = $1, due_at = 0 WHERE id = $2");
        update.bind(envelope).bind(call.id.digits()).execute(&mut connection).await.unwrap();
    }
    let query = sqlx::query_scalar("SELECT checksum FROM fissile_format WHERE version = 1");
    let checksum: Vec<u8> = query.fetch_one(&mut connection).await.unwrap();
    assert_eq!(checksum[..4], [0x8d, 0x46, 0x78, 0xfc,], "a released migration must not be edited");

    let state = rig.start(&[]);
    until("its destination is told", async || rig.router.calls("next").len() == 1).await;
    let call = rig.router.calls("echo").remove(0);
    assert_eq!(
        (call.uri().to_string(), call.headers()["x-c"].as_bytes()),
        ("/fission-function/shop/echo/p?q".into(), &[0xe9][..])
    );
    assert_eq!(state.ended(damaged.id).await.state, Phase::Failed);
    let letters: DeadLetters = state.json("GET", api::DEAD_LETTER_LIST, "").await;
    assert_eq!(letters.messages[0].reason, "undecodable_envelope");
    drop(state);

    let newer = "INSERT INTO fissile_format SELECT 99, description, installed_on, success, checksum, 0 FROM fissile_format WHERE version = 1";
    connection.execute(newer).await.unwrap();
    let (status, message) = rig.start(&[]).refusal(&call_of("echo", POLICY), "").await;
    assert!(status == 503 && message.contains("version 99, which needs a newer release"), "{message}");
}

#[tokio::test]
async fn while_postgres_is_away_calls_are_refused_and_one_that_runs_is_not_repeated() {
    let rig = Rig::new(Database::postgres()).await;
    let (state, _other) = (rig.start(&[]), rig.start(&[]));
    let id = state.ask(&call_of("waits", POLICY), "").await;
    until("it runs", async || rig.router.calls("waits").len() == 1).await;
    rig.database.stop();
    let (status, message) = state.refusal(&call_of("echo", POLICY), "").await;
    assert!(status == 503 && message.contains("cannot use its database"), "{message}");
    rig.router.let_go.add_permits(1);
    sleep(Duration::from_secs(1)).await;
    rig.database.start();
    assert_eq!((state.ended(id).await.state, rig.router.calls("waits").len()), (Phase::Succeeded, 1));
}

#[tokio::test]
#[ignore = "slow"]
async fn a_long_call_is_started_again_only_when_its_replica_is_gone() {
    let rig = Rig::new(Database::postgres()).await;
    let (owner, other) = (rig.start(&[]), rig.start(&[]));
    let id = owner.ask(&call_of("waits", POLICY), "").await;
    sleep(Duration::from_secs(45)).await;
    rig.database.stop();
    sleep(Duration::from_secs(45)).await;
    rig.database.start();
    sleep(Duration::from_secs(10)).await;
    assert_eq!(rig.router.calls("waits").len(), 1);

    drop(owner);
    until("it is started again", async || rig.router.calls("waits").len() == 2).await;
    rig.router.let_go.add_permits(2);
    assert_eq!(other.ended(id).await.attempts, 2);
}

#[tokio::test]
#[ignore = "needs root, to mount a small volume"]
async fn a_full_disk_refuses_calls_and_those_that_were_accepted_still_run() {
    let rig = Rig::new(Database::sqlite()).await;
    let (state, folder) = (rig.command(&[]), rig.database.folder.path().display());
    let mut confined = Command::new("unshare");
    confined.args([
        "--mount",
        "sh",
        "-c",
        &format!("mount -t tmpfs -o size=100m tmpfs {folder} && exec \"$0\" \"$@\""),
    ]);
    confined.arg(state.get_program()).args(state.get_args()).stderr(std::process::Stdio::piped());
    let state =
        rig.attach(confined.envs(state.get_envs().filter_map(|(name, value)| Some((name, value?)))).spawn().unwrap());

    let (body, mut ids) = (Bytes::from(vec![7; 2 << 20]), Vec::new());
    let refusal = loop {
        match state.client.ask(&call_of("waits", POLICY), body.clone()).await {
            Ok(id) => ids.push(id),
            Err(error) => break error,
        }
    };
    assert!(ids.len() > 5 && refusal.status() == 503 && refusal.to_string().contains("disk is full"), "{refusal}");
    rig.router.let_go.add_permits(ids.len());
    for id in ids {
        assert_eq!(state.ended(id).await.state, Phase::Succeeded);
    }
    state.ask(&call_of("echo", POLICY), "").await;
}
