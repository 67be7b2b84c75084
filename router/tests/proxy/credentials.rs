//! API keys and providers' tokens on routes.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use fissile_wire::{
    access::{KeySource, Keys},
    link::{ToOperator, ToRouter},
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp};
use rcgen::KeyPair;
use serde_json::{Value, json};

use crate::{
    peer::{Message, not_yet, soon},
    rig::{Pod, Rig},
};

const ISSUER: &str = "https://id.test";

pub fn get(target: &str, headers: &str) -> String {
    format!("GET {target} HTTP/1.1\nHost: h\n{headers}\n")
}

pub fn with_keys() -> Value {
    json!({"apiKeys": {"secret": "keys"}})
}

impl Rig {
    pub fn set_api_keys(&self, keys: &[(&str, &str)]) {
        let keys = Keys::of_secret(keys.iter().map(|(name, key)| ((*name).to_owned(), key.as_bytes().to_vec())));
        self.operator.say(ToRouter::Keys { source: KeySource::of_secret("shop", "keys"), keys: Some(keys.into()) });
    }

    fn set_provider(&self, keys: Keys) {
        self.operator.say(ToRouter::Keys { source: KeySource::Issuer(ISSUER.into()), keys: Some(keys.into()) });
    }

    /// Gives the request as the function sees it.
    pub async fn passes(&self, pod: &Pod, request: &str) -> Message {
        let mut caller = self.send(request).await;
        let seen = pod.answer().await;
        assert_eq!(caller.message().await.status(), 200);
        seen
    }

    /// For a call that is refused both before and after some news from the operator.
    async fn until_status(&self, request: &str, status: u16) {
        soon(async { while self.ask(request).await.status() != status {} }).await;
    }
}

#[tokio::test]
async fn the_function_gets_a_keys_name_and_never_the_key() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("k", json!({"prefix": "/k", "auth": with_keys()}));
    rig.set_api_keys(&[("mobile", "hush-1\n"), ("web", "hush-2")]);
    let forged =
        "X-Fissile-Key-Name: root\nx_fissile_key_name: root\nX.Fissile.Subject: root\nConnection: x-fissile-key-name\n";
    for (headers, name, authorization) in [
        ("X-API-Key: hush-1\n", "mobile", None),
        ("authorization: BEARER  hush-2\n", "web", None),
        ("X-Api-Key: hush-1\nX-Api-Key: hush-2\nAuthorization: Bearer hush-2\n", "mobile", None),
        ("X-Api-Key: hush-2\nAuthorization: Basic b3du\n", "web", Some("Basic b3du")),
    ] {
        let seen = rig.passes(&pod, &get("/k", &format!("{forged}{headers}"))).await;
        assert_eq!((seen.header("x-fissile-key-name"), seen.header("authorization")), (Some(name), authorization));
        assert!(!["hush", "root"].iter().any(|word| format!("{seen:?}").contains(word)), "{seen:?}");
    }
}

#[tokio::test]
async fn nothing_gets_past_without_a_key_and_no_pod_is_asked_for() {
    let mut rig = Rig::new(&[]).await;
    rig.route("k", json!({"prefix": "/k", "methods": ["ANY"], "auth": with_keys()}));
    rig.route(
        "c",
        json!({"prefix": "/c", "methods": ["ANY"], "auth": with_keys(), "corsConfig": {"allowOrigins": ["*"]}}),
    );
    rig.set_api_keys(&[("web", "hush"), ("blank", " \n")]);
    let preflight = "Origin: https://a.test\nAccess-Control-Request-Method: GET\n";
    for request in [
        get("/k", ""),
        get("/%6b/", "X-API-Key: HUSH\n"),
        get("http://h/k", "X-API-Key: \nAuthorization: Bearer  \n"),
        get("/k", "X_API_Key: hush\n"),
        get("/k", "Authorization: Basic hush\n"),
        get("/k", "Authorization: Bearer other\nAuthorization: Bearer hush\n"),
        get("/k", "Connection: Upgrade\nUpgrade: websocket\n"),
        get("/k", "X-Fission-Invoke-Mode: async\n"),
        get("/k", "X-Fission-Invocation-Id: 1\nX-Fissile-Key-Name: web\n"),
        get("/k", preflight).replace("GET /k", "OPTIONS /k"),
        get("/c", "").replace("GET", "OPTIONS"),
    ] {
        let answer = rig.ask(&request).await;
        answer.assert_failure(401, "unauthorized", false);
        assert_eq!(answer.header("www-authenticate"), Some("Bearer"));
    }
    assert_eq!(rig.ask(&get("/c", preflight).replace("GET /c", "OPTIONS /c")).await.status(), 204);
    assert_eq!(rig.ask(&get("/c", preflight)).await.header("access-control-allow-origin"), Some("*"));
    not_yet(rig.operator.hear_demand(1)).await;
    let counted = r#"route_refusals_total{reason="unauthorized",trigger_name="k",trigger_namespace="shop"} 10"#;
    assert!(rig.metrics().contains(counted), "{}", rig.metrics());
}

#[tokio::test]
async fn a_route_follows_its_secret_and_is_closed_without_it() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("k", json!({"prefix": "/k", "auth": with_keys()}));
    let (old, new) = (get("/k", "X-API-Key: old\n"), get("/k", "X-API-Key: new\n"));
    let mut early = rig.send(&old).await;
    not_yet(pod.accept()).await;
    rig.set_api_keys(&[("web", "old")]);
    pod.answer().await;
    assert_eq!(early.message().await.status(), 200);

    rig.set_api_keys(&[]);
    rig.until_status(&get("/k", ""), 503).await;
    rig.ask(&old).await.assert_failure(503, "keys_unavailable", false);
    rig.set_api_keys(&[("web", "new")]);
    rig.until_status(&old, 401).await;
    rig.passes(&pod, &new).await;
}

#[tokio::test]
async fn an_open_route_leads_to_no_other_spelling_of_a_guarded_one() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("app", json!({"prefix": "/app", "methods": ["ANY"], "keepPrefix": true}));
    rig.route("admin", json!({"prefix": "/app/Admin", "keepPrefix": true, "auth": with_keys()}));
    rig.route("edit", json!({"relativeurl": "/app/{id}/edit", "keepPrefix": true, "auth": with_keys()}));
    rig.route("exception", json!({"prefix": "/app/Admin/help/", "keepPrefix": true}));
    rig.set_api_keys(&[("web", "hush")]);
    for path in [
        "Admin",
        "admin",
        "ADMIN/x",
        "/Admin",
        "./Admin",
        "%41dmin",
        "%2541dmin",
        "Admin;a=b",
        "Admin%20",
        "Admin%3Fx",
        "Admin%5Cx",
        "Ad%09min",
        "7/edit/",
        "7//edit",
        "a%2Fb/edit",
    ] {
        assert_eq!(rig.ask(&get(&format!("/app/{path}"), "")).await.status(), 401, "{path}");
    }
    for path in ["x/../Admin", "x/%2e%2E/Admin", "x/..;/Admin", "x%5C..%5CAdmin", "Admin/help/../x", "%2525252541dmin"]
    {
        assert_eq!(rig.ask(&get(&format!("/app/{path}"), "")).await.status(), 400, "{path}");
    }
    for method in ["HEAD", "get"] {
        assert_eq!(
            rig.send(&get("/app/Admin", "").replace("GET", method)).await.head().await.status(),
            401,
            "{method}"
        );
    }
    for path in ["/app", "/app/Administrator", "/app/a..b/x%20y", "/app/Admin/help/", "/app/Admin/help/x"] {
        rig.passes(&pod, &get(path, "")).await;
    }
    let seen = rig.passes(&pod, &get("/app/admin", "X-API-Key: hush\n")).await;
    assert_eq!((seen.header("x-fissile-key-name"), seen.header("x-api-key")), (Some("web"), None));
}

#[tokio::test]
async fn a_guard_holds_beside_a_cut_prefix_a_suffix_and_a_missing_alias() {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("app", json!({"prefix": "/app", "auth": with_keys()}));
    rig.route("cut", json!({"prefix": "/app/public"}));
    rig.route("styles", json!({"relativeurl": "/app/{file}.css", "keepPrefix": true}));
    rig.route("shop", json!({"prefix": "/shop", "keepPrefix": true}));
    let absent = json!({"type": "name", "name": "f", "alias": "absent"});
    rig.route(
        "admin",
        json!({"prefix": "/shop/admin", "keepPrefix": true, "auth": with_keys(), "functionref": absent}),
    );
    rig.set_api_keys(&[("web", "hush")]);
    for (path, status) in
        [("/app/public/admin", 401), ("/app/admin;.css", 401), ("/shop//admin", 401), ("/shop/admin", 404)]
    {
        assert_eq!(rig.ask(&get(path, "")).await.status(), status, "{path}");
    }
    rig.passes(&pod, &get("/app/main.css", "")).await;
}

#[tokio::test]
async fn the_login_opens_no_route_that_has_credentials_of_its_own() {
    let (rig, pod) = Rig::warm(&crate::access::LOGIN).await;
    rig.route("k", json!({"prefix": "/k", "auth": with_keys()}));
    rig.route("limited", json!({"prefix": "/limited", "rateLimit": {"perSecond": 100}}));
    rig.set_api_keys(&[("web", "hush")]);
    let token = rig.ask(&crate::access::log_in(r#"{"username": "ada", "password": "pw"}"#)).await.json();
    let logged_in = format!("Authorization: Bearer {}\n", token["accesstoken"].as_str().unwrap());
    for refused in [get("/k", &logged_in), get("/f", "Authorization: Bearer hush\n"), get("/limited", "")] {
        assert_eq!(rig.ask(&refused).await.status(), 401);
    }
    rig.passes(&pod, &get("/k", "Authorization: Bearer hush\n")).await;
}

struct Signer(&'static str, KeyPair);

impl Signer {
    fn new(id: &'static str) -> Self {
        Self(id, KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap())
    }

    fn published(&self) -> Keys {
        let (x, y) = self.1.public_key_raw()[1..].split_at(32);
        Keys::Signing(vec![
            json!({"kty": "EC", "crv": "P-256", "kid": self.0, "x": BASE64.encode(x), "y": BASE64.encode(y)}),
        ])
    }

    /// A null in `changes` removes a claim.
    fn token(&self, changes: Value) -> String {
        self.token_with(Algorithm::ES256, &EncodingKey::from_ec_der(&self.1.serialize_der()), changes)
    }

    fn token_with(&self, algorithm: Algorithm, key: &EncodingKey, changes: Value) -> String {
        let mut claims =
            json!({"iss": ISSUER, "aud": ["other", "shop"], "sub": "ada", "exp": get_current_timestamp() + 600});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        jsonwebtoken::encode(&Header { kid: Some(self.0.into()), ..Header::new(algorithm) }, &claims, key).unwrap()
    }
}

fn bearing(token: &str) -> String {
    get("/t", &format!("Authorization: Bearer {token}\n"))
}

async fn with_provider() -> (Rig, Pod) {
    let (rig, pod) = Rig::warm(&[]).await;
    rig.route("t", json!({"prefix": "/t", "auth": {"jwt": {"issuer": ISSUER, "audience": "shop"}}}));
    (rig, pod)
}

async fn hear_refresh(rig: &mut Rig) {
    rig.operator.hear(|message| matches!(message, ToOperator::RefreshKeys(_)).then_some(())).await;
}

#[tokio::test]
async fn a_tokens_claims_are_passed_on_as_text_and_the_token_is_not() {
    let ((rig, pod), signer) = (with_provider().await, Signer::new("a"));
    rig.set_provider(signer.published());
    let awkward = "Zoë 🙂\r\nX-Evil: 1\u{7f}";
    let seen =
        rig.passes(&pod, &bearing(&signer.token(json!({"sub": awkward, "nbf": get_current_timestamp() + 2})))).await;
    let claims = seen.header("x-fissile-claims").unwrap();
    assert!(claims.is_ascii() && serde_json::from_str::<Value>(claims).unwrap()["sub"] == awkward, "{claims}");
    assert_eq!(seen.header("x-fissile-subject"), Some("Zo%C3%AB%20%F0%9F%99%82%0D%0AX-Evil:%201%7F"));
    assert_eq!((seen.header("authorization"), seen.header("x-evil")), (None, None));
}

#[tokio::test]
async fn a_token_that_is_wrong_in_any_way_is_refused() {
    let ((mut rig, pod), signer, now) = (with_provider().await, Signer::new("a"), get_current_timestamp());
    rig.set_provider(signer.published());
    let good = signer.token(json!({}));
    let claims = good.split('.').nth(1).unwrap();
    for (token, words) in [
        (signer.token(json!({"exp": now - 2})), "expired"),
        (signer.token(json!({"exp": null})), "lacks"),
        (signer.token(json!({"aud": null})), "lacks"),
        (signer.token(json!({"iss": null})), "lacks"),
        (signer.token(json!({"nbf": now + 600})), "not valid yet"),
        (signer.token(json!({"aud": "other"})), "another audience"),
        (signer.token(json!({"iss": "https://other.test"})), "another issuer"),
        (format!("{}.{claims}.", BASE64.encode(r#"{"alg":"none","kid":"a"}"#)), "not a signed"),
        ("nonsense".into(), "not a signed"),
    ] {
        let answer = rig.ask(&bearing(&token)).await;
        answer.assert_failure(401, "unauthorized", false);
        assert!(answer.body.contains(words), "{words}: {answer:?}");
    }

    let mut of_a_stranger = rig.send(&bearing(&Signer::new("a").token(json!({})))).await;
    hear_refresh(&mut rig).await;
    rig.set_provider(signer.published());
    assert_eq!(of_a_stranger.message().await.status(), 401);
    let public_as_secret = EncodingKey::from_secret(signer.1.public_key_raw()).unwrap();
    let unsigned = format!("{}.", good.rsplit_once('.').unwrap().0);
    for token in [signer.token_with(Algorithm::HS256, &public_as_secret, json!({})), unsigned] {
        assert_eq!(rig.ask(&bearing(&token)).await.status(), 401);
    }
    rig.passes(&pod, &bearing(&good)).await;
}

#[tokio::test]
async fn the_first_token_of_a_new_key_passes_and_known_keys_outlast_an_outage() {
    let ((mut rig, pod), old, new) = (with_provider().await, Signer::new("old"), Signer::new("new"));
    rig.set_provider(old.published());
    rig.set_provider(Keys::Unavailable);
    rig.passes(&pod, &bearing(&old.token(json!({})))).await;

    let mut caller = rig.send(&bearing(&new.token(json!({})))).await;
    hear_refresh(&mut rig).await;
    rig.set_provider(new.published());
    pod.answer().await;
    assert_eq!(caller.message().await.status(), 200);
    assert_eq!(rig.ask(&bearing(&old.token(json!({})))).await.status(), 401);
}

#[tokio::test]
async fn a_provider_with_no_known_keys_closes_the_route() {
    let (rig, _pod) = with_provider().await;
    rig.set_provider(Keys::Unavailable);
    rig.ask(&bearing(&Signer::new("a").token(json!({})))).await.assert_failure(503, "keys_unavailable", false);
}
