use std::time::SystemTime;

use fissile_wire::{
    signing::Signer,
    state::operations::{Declare, Keyspace},
};
use http::{HeaderMap, Method};
use serde_json::{Value, json};

use crate::{
    databases::Database,
    rig::{Replica, Rig, SECRET, http_client, until},
};

on_both_databases!(keys_have_versions_lifetimes_and_limits, a_token_opens_one_keyspace_while_a_function_has_it);

fn carts(namespace: &str) -> Declare {
    let (namespace, name) = (namespace.into(), "carts".into());
    Declare::OpenKeyspace(Keyspace {
        namespace,
        name,
        max_keys: 4,
        max_value_bytes: 8,
        default_ttl_ms: None,
        retained: false,
    })
}

/// A request's line, headers and body, and what [`Function::send`] must give for it.
type Step<'a> = (&'a str, &'a [(&'a str, &'a str)], &'a str, (u16, &'a str, &'a str));

/// A function of this namespace, with the token of that one.
struct Function<'a>(&'a Replica, &'a str, &'a str);

impl Function<'_> {
    /// Gives the status, the version, and the body or an error's code.
    async fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> (u16, String, String) {
        let (Self(state, namespace, of), (method, path)) = (self, line.split_once(' ').unwrap());
        let request = http_client().request(method.parse().unwrap(), format!("http://{}/v1/{path}", state.functions));
        let request = request.bearer_auth(Signer::new(SECRET.as_bytes()).keyspace_token(of, "carts"));
        let request =
            request.header("X-Fission-State-Namespace", *namespace).header("X-Fission-State-Keyspace", "carts");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = request.body(body.to_owned()).send().await.unwrap();
        let version = response.headers().get("x-fission-state-version").map_or("", |it| it.to_str().unwrap()).into();
        let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
        let code =
            (status >= 400).then(|| serde_json::from_str::<Value>(&text).unwrap()["code"].as_str().unwrap().into());
        (status, version, code.unwrap_or(text))
    }

    async fn expect(&self, steps: &[Step<'_>]) {
        for (line, headers, body, expected) in steps {
            let (status, version, text) = self.send(line, headers, body).await;
            assert_eq!((status, &*version, &*text), *expected, "{line} {headers:?}");
        }
    }
}

async fn keys_have_versions_lifetimes_and_limits(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    state.ask(&carts("shop"), "").await;
    let (function, swap) =
        (Function(&state, "shop", "shop"), json!({"expectVersion": 2, "value": "dGhyZWU="}).to_string());
    function
        .expect(&[
            ("GET state/a", &[], "", (404, "", "not_found")),
            ("PUT state/a", &[("If-Match", "0")], "one", (204, "1", "")),
            ("PUT state/a", &[("If-Match", "0")], "no", (412, "", "version_conflict")),
            ("PUT state/a", &[("If-Match", "1")], "two", (204, "2", "")),
            ("POST state/a/cas", &[], &swap, (204, "3", "")),
            ("POST state/a/cas", &[], &swap, (412, "", "version_conflict")),
            ("GET state/a", &[], "", (200, "3", "three")),
            ("PUT state/a", &[], "nine long", (413, "", "quota_value_bytes")),
            ("PUT state/a", &[("X-Fission-State-TTL", "1 day")], "", (400, "", "bad_request")),
            ("PUT state/a%2F%C3%A9%00", &[], "", (204, "1", "")),
            ("PUT state/B", &[], "", (204, "1", "")),
            ("PUT state/ab", &[], "", (204, "1", "")),
            ("PUT state/fifth", &[], "", (429, "", "quota_keys")),
            ("GET state/B", &[], "", (200, "1", "")),
            ("GET state?limit=2", &[], "", (200, "", r#"{"keys":["B","a"],"cursor":"a"}"#)),
            ("GET state?prefix=a&cursor=a", &[], "", (200, "", r#"{"keys":["a/é\u0000","ab"]}"#)),
            ("DELETE state/a", &[("If-Match", "2")], "", (412, "", "version_conflict")),
            ("DELETE state/a", &[], "", (204, "", "")),
            ("DELETE state/a", &[], "", (204, "", "")),
            ("PUT state/a", &[("X-Fission-State-TTL", "200ms")], "", (204, "1", "")),
        ])
        .await;
    until("the key expires", async || function.send("GET state/a", &[], "").await.0 == 404).await;
    function.expect(&[("PUT state/fifth", &[], "0", (204, "1", ""))]).await;

    let increment = async || loop {
        let (_, version, value) = function.send("GET state/fifth", &[], "").await;
        let next = (value.parse::<u32>().unwrap() + 1).to_string();
        if function.send("PUT state/fifth", &[("If-Match", &version)], &next).await.0 == 204 {
            break;
        }
    };
    futures::future::join_all((0..10).map(|_| increment())).await;
    function.expect(&[("GET state/fifth", &[], "", (200, "11", "10"))]).await;
}

async fn a_token_opens_one_keyspace_while_a_function_has_it(database: Database) {
    let rig = Rig::new(database).await;
    let state = rig.start(&[]);
    let function = Function(&state, "shop", "shop");
    let (namespace, name) = (String::from("shop"), String::from("carts"));
    for namespace in ["shop", "other"] {
        state.ask(&carts(namespace), "").await;
    }
    function
        .expect(&[
            ("PUT state/a", &[], "1", (204, "1", "")),
            ("POST topics/news", &[], "hi", (200, "", r#"{"published":true}"#)),
        ])
        .await;
    Function(&state, "other", "other").expect(&[("GET state/a", &[], "", (404, "", "not_found"))]).await;
    Function(&state, "shop", "other").expect(&[("GET state/a", &[], "", (403, "", "forbidden"))]).await;

    let target = "/v1/state/a?scope-namespace=shop&scope-keyspace=carts";
    let (mut signed, signer) = (HeaderMap::new(), Signer::new(SECRET.as_bytes()));
    for (signer, status) in [(signer.for_state_api(), 200), (signer, 401)] {
        signer.sign(&Method::GET, target, b"", SystemTime::now(), &mut signed);
        let request = http_client().get(format!("http://{}{target}", state.functions)).headers(signed.clone());
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    assert_eq!(state.user("shop", "GET", target, "").await.body(), "1");
    assert_eq!(state.user("other", "GET", target, "").await.status(), 404);

    state.ask(&Declare::CloseKeyspace { namespace: namespace.clone(), name: name.clone() }, "").await;
    function.expect(&[("GET state/a", &[], "", (403, "", "forbidden"))]).await;
    state.ask(&carts("shop"), "").await;
    function.expect(&[("GET state/a", &[], "", (200, "1", "1"))]).await;
    state.ask(&Declare::EraseKeyspace { namespace, name }, "").await;
    state.ask(&carts("shop"), "").await;
    function.expect(&[("GET state/a", &[], "", (404, "", "not_found"))]).await;
}
