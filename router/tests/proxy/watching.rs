//! The router against an API server that the test plays.

use std::{collections::HashMap, sync::Arc};

use fissile_router::watch;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{io::AsyncBufReadExt, net::TcpListener, task::JoinSet};

use crate::{
    peer::{Peer, soon, until},
    rig::{Operator, Rig},
};

/// By the last part of a collection's path.
#[derive(Default)]
struct Api {
    lists: HashMap<&'static str, Vec<Value>>,
    watches: HashMap<String, Peer>,
    away: bool,
    refused: usize,
    paths: Vec<String>,
}

async fn attend(mut client: Peer, api: Arc<Mutex<Api>>) {
    while client.0.fill_buf().await.is_ok_and(|waiting| !waiting.is_empty()) {
        let line = client.head().await.line;
        let (path, query) = line.split(' ').nth(1).unwrap().split_once('?').unwrap();
        let plural = path.rsplit('/').next().unwrap();
        let list = {
            let mut api = api.lock();
            api.paths.push(path.to_owned());
            api.refused += usize::from(api.away);
            if api.away {
                return;
            }
            json!({"metadata": {"resourceVersion": "1"}, "items": api.lists.get(plural).cloned().unwrap_or_default()})
        };
        if query.contains("watch=true") {
            client.send("HTTP/1.1 200 OK\n\n").await;
            api.lock().watches.insert(plural.to_owned(), client);
            return;
        }
        client.send(&format!("HTTP/1.1 200 OK\nContent-Length: {}\n\n{list}", list.to_string().len())).await;
    }
}

async fn tell(api: &Mutex<Api>, plural: &str, kind: &str, object: Value) {
    until(|| api.lock().watches.contains_key(plural)).await;
    let mut watch = api.lock().watches.remove(plural).unwrap();
    watch.send(&format!("{}\n", json!({"type": kind, "object": object}))).await;
    if kind != "ERROR" {
        api.lock().watches.insert(plural.to_owned(), watch);
    }
}

fn object(name: &str, spec: Value) -> Value {
    json!({"metadata": {"name": name, "namespace": "shop", "uid": name, "resourceVersion": "1"}, "spec": spec})
}

fn trigger(name: &str) -> Value {
    object(
        name,
        json!({"relativeurl": format!("/{name}"), "method": "GET", "functionref": {"type": "name", "name": "g"}}),
    )
}

/// A known route answers the wrong method with 405.
async fn until_status(rig: &Rig, path: &str, status: u16) {
    soon(async { while rig.ask(&format!("PUT {path} HTTP/1.1\nHost: h\n\n")).await.status() != status {} }).await;
}

#[tokio::test]
async fn routes_follow_the_api_server_survive_its_absence_and_catch_up_with_what_they_missed() {
    let rig = Rig::new(&["--namespaces=shop"]).await;
    let mut operator = Operator::start(&rig.tls, true).await;
    let mut slice = object("operator-1", json!({}));
    slice["addressType"] = json!("IPv4");
    slice["ports"] = json!([{"name": "metrics", "port": 1}, {"name": "link", "port": operator.address.port()}]);
    slice["endpoints"] = json!([{"addresses": ["127.0.0.1"], "conditions": {"ready": false}}]);
    let shop = json!({"metadata": {"name": "shop", "resourceVersion": "1"}});
    let lists = HashMap::from([
        ("namespaces", vec![shop.clone()]),
        ("endpointslices", vec![slice]),
        ("functions", vec![object("bad", json!({"functionTimeout": "soon"})), object("g", json!({}))]),
        ("httptriggers", vec![object("bad", json!({"methods": 7})), trigger("listed"), trigger("missed")]),
    ]);
    let api = Arc::new(Mutex::new(Api { lists, ..Api::default() }));

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    fissile_wire::tls::install_provider();
    let config = kube::Config::new(format!("http://{}", listener.local_addr().unwrap()).parse().unwrap());
    let serve = async {
        let mut clients = JoinSet::new();
        while let Ok((socket, _)) = listener.accept().await {
            clients.spawn(attend(Peer::new(socket), api.clone()));
        }
    };
    let story = async {
        operator.answer_follow(Vec::new()).await;
        until_status(&rig, "/listed", 405).await;
        assert!(api.lock().paths.contains(&"/apis/fission.io/v1/namespaces/shop/functions".to_owned()));
        tell(&api, "httptriggers", "ADDED", trigger("added")).await;
        until_status(&rig, "/added", 405).await;
        tell(&api, "httptriggers", "DELETED", trigger("listed")).await;
        until_status(&rig, "/listed", 404).await;

        api.lock().away = true;
        let expired = json!({"status": "Failure", "reason": "Expired", "message": "too old", "code": 410});
        tell(&api, "httptriggers", "ERROR", expired).await;
        until(|| api.lock().refused >= 2).await;
        assert_eq!(rig.ask("PUT /missed HTTP/1.1\nHost: h\n\n").await.status(), 405);

        api.lock().lists.insert("httptriggers", vec![trigger("added"), trigger("meanwhile")]);
        api.lock().away = false;
        until_status(&rig, "/meanwhile", 405).await;
        until_status(&rig, "/missed", 404).await;
        until_status(&rig, "/added", 405).await;

        // The rights go with the namespace, so the deletions of its objects may never be heard of.
        tell(&api, "namespaces", "DELETED", shop.clone()).await;
        until_status(&rig, "/added", 404).await;
        tell(&api, "namespaces", "ADDED", shop).await;
        until_status(&rig, "/added", 405).await;
    };
    tokio::select! {
        () = story => {}
        () = serve => panic!("the API server ended"),
        never = watch::run(&rig.router, kube::Client::try_from(config).unwrap()) => match never {},
    }
}
