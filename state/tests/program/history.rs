//! Recorded calls and stored logs.

use std::time::SystemTime;

use fissile_wire::{
    state::{
        Client, api,
        history::{self, CallRecord, Calls, FunctionCalls, LogChunk, LogLine, LogPage, Minute},
        operations::{Declare, KeepCalls, KeepLog},
    },
    tls::Identity,
};
use http::{HeaderMap, Method};
use serde::de::DeserializeOwned;

use crate::{
    databases::Database,
    rig::{Replica, Rig, until},
};

on_both_databases!(
    calls_are_found_again_and_successes_do_not_push_out_errors,
    a_log_is_kept_once_in_order_and_a_flood_loses_only_its_own_lines,
    old_history_and_that_of_a_deleted_namespace_goes,
    only_the_gateways_own_path_leads_to_the_history,
);

fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64
}

async fn read<T: DeserializeOwned>(state: &Replica, namespace: &str, path: &str, query: &str) -> T {
    let target = format!("{}{}{path}?{query}", history::PREFIX, api::scope(namespace));
    let response = state.client.relay(Method::GET, &target, &HeaderMap::new(), "".into()).await.unwrap();
    assert_eq!(response.status(), 200, "{:?}", response.body());
    serde_json::from_slice(response.body()).unwrap()
}

fn calls(function: &str, status: u16, times: impl Iterator<Item = i64>) -> KeepCalls {
    let record = |at_ms| CallRecord {
        at_ms,
        function: function.into(),
        status,
        request_id: format!("r{at_ms}"),
        ..CallRecord::default()
    };
    let records: Vec<_> = times.map(record).collect();
    let counts = Some(Minute { at_ms: records[0].at_ms, calls: records.len() as u64, ..Minute::default() });
    KeepCalls(vec![FunctionCalls { namespace: "shop".into(), function: function.into(), counts, records }])
}

/// Each line has its number as its text, and as its time in microseconds after `start_ms`.
fn log(owner: &str, start_ms: i64, numbers: std::ops::Range<i64>) -> KeepLog {
    let line =
        |number| LogLine { at_ns: start_ms * 1_000_000 + number * 1000, text: format!("{number} {:100}", "\0é") };
    let continues = (numbers.start > 0).then(|| line(numbers.start - 1).at_ns);
    let lines = numbers.map(line).collect();
    let chunk = LogChunk { pod: "p".into(), container: owner.into(), lines, ..LogChunk::default() };
    KeepLog { namespace: "shop".into(), owner: owner.into(), continues, chunk }
}

/// The numbers of the lines, oldest first, and whether there is a gap and an eviction.
async fn whole_log(state: &Replica, query: &str) -> (Vec<i64>, bool, bool) {
    let (mut chunks, mut before) = (Vec::new(), String::new());
    loop {
        let page: LogPage = read(state, "shop", history::LOGS, &format!("{query}&before={before}")).await;
        chunks.extend(page.chunks);
        let Some(next) = page.next else {
            let lines = chunks.iter().rev().flat_map(|chunk| &chunk.lines);
            let numbers = lines.map(|line| line.text.split(' ').next().unwrap().parse().unwrap()).collect();
            return (numbers, chunks.iter().any(|chunk| chunk.follows_gap), page.evicted_until_ms.is_some());
        };
        before = next;
    }
}

async fn calls_are_found_again_and_successes_do_not_push_out_errors(database: Database) {
    let rig = Rig::new(database).await;
    let (state, start) = (rig.start(&[]), now_ms() / 60_000 * 60_000 - 60_000);
    let list = async |query: &str| read::<Calls>(&state, "shop", history::CALLS, query).await;
    state.ask(&calls("cart", 500, start..start + 3), "").await;
    state.ask(&calls("pay", 404, start + 3..start + 4), "").await;
    for batch in 1..=4 {
        state.ask(&calls("cart", 200, (0..200).map(|number| start + 200 * batch + number)), "").await;
    }
    until("the oldest successes go", async || list("function=cart&limit=2000").await.calls.len() == 503).await;

    let failed = list("failed=true").await.calls;
    assert_eq!(failed.iter().map(|call| call.status).collect::<Vec<_>>(), [404, 500, 500, 500]);
    let newest = list("limit=1").await;
    assert_eq!((newest.calls[0].at_ms, newest.has_more), (start + 999, true));
    assert_eq!(list(&format!("failed=true&since={}", start + 2)).await.calls.len(), 2);
    assert_eq!(list(&format!("request-id=r{start}")).await.calls, failed[3..]);
    assert_eq!(list(&format!("request-id=r{}", start / 10)).await.calls, []);
    assert_eq!(read::<Calls>(&state, "other", history::CALLS, "namespace=shop").await.calls, []);
    let minutes: Vec<Minute> = read(&state, "shop", history::ACTIVITY, "function=cart").await;
    assert_eq!(minutes, [Minute { at_ms: start, calls: 803, ..Minute::default() }]);
}

async fn a_log_is_kept_once_in_order_and_a_flood_loses_only_its_own_lines(database: Database) {
    let rig = Rig::new(database).await;
    let (state, start) = (rig.start(&["--logs-quota=100000,48"]), now_ms());
    for numbers in [0..700, 0..700, 500..900] {
        state.ask(&log("quiet", start, numbers), "").await;
    }
    for batch in 0..6 {
        state.ask(&log("flood", start + 1, batch * 5000..(batch + 1) * 5000), "").await;
    }
    until("the flood makes room", async || whole_log(&state, "owner=flood").await.2).await;
    let (flood, has_gap, _) = whole_log(&state, "owner=flood").await;
    assert!(flood[0] > 0 && flood.len() > 15_000 && flood.iter().copied().eq(flood[0]..30_000) && !has_gap);
    assert_eq!(whole_log(&state, "owner=quiet").await, ((0..900).collect(), false, false));

    state.ask(&log("quiet", start, 950..951), "").await;
    assert_eq!(whole_log(&state, "owner=quiet&request-id=70").await, (vec![70], true, false));
    assert_eq!(whole_log(&state, "owner=quiet&pod=other").await, (vec![], false, false));
}

async fn old_history_and_that_of_a_deleted_namespace_goes(database: Database) {
    let rig = Rig::new(database).await;
    let (state, now) = (rig.start(&["--history-retention=1h"]), now_ms());
    let count = async || read::<Calls>(&state, "shop", history::CALLS, "").await.calls.len();
    state.ask(&calls("cart", 500, [now - 3_700_000, now].into_iter()), "").await;
    state.ask(&log("old", now - 3_700_000, 0..1), "").await;
    state.ask(&log("new", now, 0..1), "").await;
    until("the old goes", async || count().await == 1 && whole_log(&state, "owner=old").await.0.is_empty()).await;
    assert_eq!(whole_log(&state, "owner=new").await.0, [0]);

    state.ask(&Declare::EraseNamespace("shop".into()), "").await;
    assert_eq!((count().await, whole_log(&state, "owner=new").await.0), (0, vec![]));
}

async fn only_the_gateways_own_path_leads_to_the_history(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let whole = format!("{}{}{}?owner=f", history::PREFIX, api::scope("shop"), history::LOGS);
    for target in [&format!("{}?owner=f", history::LOGS), &whole, &format!("/../..{whole}")] {
        assert_eq!(state.user("shop", "GET", target, "").await.status(), 404, "{target}");
    }
    let router = Client::at(state.address.clone(), rig.authority.credentials(&Identity::Router));
    assert_eq!(router.relay(Method::GET, &whole, &HeaderMap::new(), "".into()).await.unwrap().status(), 404);
    assert_eq!(router.ask(&log("f", now_ms(), 0..1), "".into()).await.unwrap_err().status(), 403);
    router.ask(&calls("f", 200, 0..1), "".into()).await.unwrap();
}
