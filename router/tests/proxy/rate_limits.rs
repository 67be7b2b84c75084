//! Rate limits. No bucket here gains a token while its test runs, so the counts are exact.

use fissile_wire::{
    frame::Channel,
    limits::{Hello, Take},
};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    access::{LOGIN, log_in},
    credentials::{get, with_keys},
    peer::until,
    rig::{Rig, credentials, listen},
};

/// The router answers this itself once the guard has let it in, so no pod is needed.
const PATH: &str = "/l/specialize";

fn limit(rig: &Rig, name: &str, burst: u32, by: &str, auth: Value) {
    let rate_limit = json!({"perSecond": 0.001, "burst": burst, "by": by});
    rig.route(name, json!({"prefix": format!("/{name}"), "rateLimit": rate_limit, "auth": auth}));
}

async fn statuses<const N: usize>(rig: &Rig, headers: [&str; N]) -> Vec<u16> {
    let mut statuses = Vec::new();
    for headers in headers {
        statuses.push(rig.ask(&get(PATH, headers)).await.status());
    }
    statuses
}

async fn until_linked(rig: &Rig, peers: usize) {
    until(|| rig.metrics().contains(&format!("fissile_router_peer_links {peers}\n"))).await;
}

#[tokio::test]
async fn a_refusal_says_when_to_come_back_and_strangers_use_up_nothing() {
    let rig = Rig::new(&[]).await;
    limit(&rig, "l", 2, "", with_keys());
    rig.set_api_keys(&[("a", "1"), ("b", "2")]);
    assert_eq!(statuses(&rig, ["", "", "", "X-API-Key: 1\n", "X-API-Key: 2\n"]).await, [401, 401, 401, 404, 404]);
    let refused = rig.ask(&get(PATH, "X-API-Key: 1\nX-Fission-Invoke-Mode: async\n")).await;
    refused.assert_failure(429, "rate_limited", false);
    assert!((900..=1000).contains(&refused.header("retry-after").unwrap().parse().unwrap()), "{refused:?}");

    limit(&rig, "l", 1, "identity", with_keys());
    assert_eq!(
        statuses(&rig, ["X-API-Key: 1\n", "Authorization: Bearer 1\n", "X-API-Key: 2\n"]).await,
        [404, 429, 404]
    );
    assert!(rig.metrics().contains(r#"{reason="rate_limited",trigger_name="l",trigger_namespace="shop"} 2"#));
}

#[tokio::test]
async fn only_a_trusted_proxy_can_name_the_address() {
    let direct = Rig::new(&[]).await;
    limit(&direct, "l", 1, "address", Value::Null);
    assert_eq!(statuses(&direct, ["X-Forwarded-For: 192.0.2.1\n", "X-Forwarded-For: 192.0.2.2\n"]).await, [404, 429]);

    let proxied = Rig::new(&["--trusted-proxies=127.0.0.1,10.0.0.0/8"]).await;
    limit(&proxied, "l", 1, "address", Value::Null);
    let chains = ["192.0.2.1", "192.0.2.2", "192.0.2.9, 192.0.2.1:4711, 10.0.0.1", "2001:db8::1", "2001:db8::2"];
    let headers = chains.map(|chain| format!("X-Forwarded-For: {chain}\n"));
    assert_eq!(statuses(&proxied, headers.each_ref().map(String::as_str)).await, [404, 404, 429, 404, 429]);
}

#[tokio::test]
async fn routers_share_a_limit_however_the_calls_are_spread() {
    let (tls, mut rigs, mut addresses) = (credentials(), Vec::new(), Vec::new());
    for _ in 0..3 {
        let (rig, (listener, address)) = (Rig::with_credentials(&[], tls.clone()).await, listen().await);
        let router = rig.router.clone();
        tokio::spawn(async move { router.serve_peers(listener).await });
        ["spread", "at-0", "at-1", "at-2"].iter().for_each(|name| limit(&rig, name, 10, "route", Value::Null));
        rigs.push(rig);
        addresses.push(address);
    }
    for rig in &rigs {
        rig.router.set_routers(addresses.clone());
        until_linked(rig, 2).await;
    }
    for (name, used) in [("spread", &rigs[..]), ("at-0", &rigs[..1]), ("at-1", &rigs[1..2]), ("at-2", &rigs[2..])] {
        let request = get(&format!("/{name}/specialize"), "");
        let answers = join_all(used.iter().cycle().take(60).map(|rig| rig.ask(&request))).await;
        assert_eq!(answers.iter().filter(|answer| answer.status() != 429).count(), 10, "{name}");
    }
}

#[tokio::test]
async fn a_keeper_that_falls_silent_fails_no_call_and_lifts_no_limit() {
    let (rig, (listener, address)) = (Rig::new(&[]).await, listen().await);
    rig.router.set_routers([address]);
    let mut silent =
        Channel::<_, Take, Hello>::new(rig.tls.accept(listener.accept().await.unwrap().0).await.unwrap().0);
    silent.send(&Hello { router: 1 }).await.unwrap();
    until_linked(&rig, 1).await;
    // Each limit falls to the silent one with an even chance.
    for name in (0..40).map(|number| format!("l{number}")) {
        limit(&rig, &name, 1, "route", Value::Null);
        let request = get(&format!("/{name}/specialize"), "");
        assert_eq!([rig.ask(&request).await.status(), rig.ask(&request).await.status()], [404, 429]);
    }
    until_linked(&rig, 0).await;
}

#[tokio::test]
async fn attempts_to_log_in_are_limited() {
    let rig = Rig::new(&[&LOGIN[..], &["--logins-per-second=1"]].concat()).await;
    let guess = log_in(r#"{"username": "ada", "password": "no"}"#);
    let answers = join_all((0..100).map(|_| rig.ask(&guess))).await;
    let count = |status| answers.iter().filter(|answer| answer.status() == status).count();
    assert!(count(401) >= 10 && count(429) > 0 && count(401) + count(429) == 100);
}
