//! API keys, providers' tokens and rate limits.

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_SHA256, RSA_PKCS1_SHA512};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use fissile_e2e::{Namespace, Request, Route, Value, eventually, json, manifest, platform, serve_files};

use super::{ECHO, wait_status};

/// The function `echo`, behind a route that has had `settings` from its creation.
fn guarded(namespace: &Namespace, settings: Value) -> Route {
    let mut route = manifest::route("echo", &namespace.path("echo"));
    manifest::merge(&mut route["spec"], settings);
    namespace.environment(1);
    namespace.apply(json!([manifest::package("echo", ECHO), manifest::function("echo"), route]));
    namespace.wait_routed("echo")
}

fn bearing(route: &Route, credential: &str) -> Request {
    route.request("GET").header("authorization", &format!("Bearer {credential}"))
}

#[test]
fn a_route_follows_the_keys_of_its_secret_and_is_closed_without_it() {
    let namespace = Namespace::new("api-keys");
    let route = guarded(&namespace, json!({"auth": {"apiKeys": {"secret": "keys"}}}));
    namespace.wait_reason("HTTPTrigger", "echo", "SecretNotFound");
    assert_eq!(bearing(&route, "hush-1").send().status, 503);

    namespace.apply(manifest::secret("keys", json!({"mobile": "hush-1\n"})));
    namespace.wait_ready("HTTPTrigger", "echo");
    wait_status(&bearing(&route, "wrong"), 401);
    assert_eq!(namespace.function_pods("echo").len(), 0);
    let seen = wait_status(&route.request("GET").header("x-api-key", "hush-1"), 200);
    assert!(seen.json()["x-fissile-key-name"] == "mobile" && !seen.text().contains("hush"), "{}", seen.text());

    namespace.apply(manifest::secret("keys", json!({"mobile": "hush-2"})));
    wait_status(&bearing(&route, "hush-1"), 401);
    wait_status(&bearing(&route, "hush-2"), 200);
    namespace.delete("secret", "keys");
    wait_status(&bearing(&route, "hush-2"), 503);
    assert!(
        platform::metric("router", "fissile_router_route_refusals_total", &[&namespace.name, "unauthorized"]) >= 2.0
    );
}

struct Signer(&'static str, KeyPair);

impl Signer {
    fn new(id: &'static str) -> Self {
        Self(id, KeyPair::generate(KeySize::Rsa2048).unwrap())
    }

    fn key_set(&self) -> String {
        // Where DER puts the modulus of a key of this size.
        let modulus = BASE64.encode(&self.1.public_key().as_ref()[9..265]);
        json!({"keys": [{"kty": "RSA", "use": "sig", "alg": "RS256", "kid": self.0, "n": modulus, "e": "AQAB"}]})
            .to_string()
    }

    fn token(&self, algorithm: &str, issuer: &str) -> String {
        let claims =
            json!({"iss": issuer, "aud": "shop", "sub": "ada", "exp": jiff::Timestamp::now().as_second() + 600});
        let signed =
            [json!({"alg": algorithm, "kid": self.0}), claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let padding = if algorithm == "RS256" { &RSA_PKCS1_SHA256 } else { &RSA_PKCS1_SHA512 };
        let mut signature = [0; 256];
        self.1.sign(padding, &SystemRandom::new(), signed.as_bytes(), &mut signature).unwrap();
        format!("{signed}.{}", BASE64.encode(signature))
    }
}

#[test]
fn a_providers_tokens_pass_through_a_rotation_and_an_outage() {
    let (namespace, folder) = (Namespace::new("jwt"), tempfile::tempdir().unwrap());
    let (provider, old, new) = (serve_files(folder.path()), Signer::new("old"), Signer::new("new"));
    let issuer = format!("http://{}", provider.address());
    let route = guarded(&namespace, json!({"auth": {"jwt": {"issuer": issuer, "audience": "shop"}}}));
    let by = |signer: &Signer| bearing(&route, &signer.token("RS256", &issuer));
    assert!(namespace.wait_reason("HTTPTrigger", "echo", "KeysUnavailable").contains("404"));
    assert_eq!(by(&old).send().status, 503);

    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    write("keys", old.key_set());
    std::fs::create_dir(folder.path().join(".well-known")).unwrap();
    write(".well-known/openid-configuration", json!({"jwks_uri": format!("{issuer}/keys")}).to_string());
    assert_eq!(wait_status(&by(&old), 200).json()["x-fissile-subject"], "ada");
    assert_eq!(bearing(&route, &old.token("RS512", &issuer)).send().status, 401);

    write("keys", new.key_set());
    wait_status(&by(&new), 200);
    wait_status(&by(&old), 401);
    write("keys", "the provider is broken".into());
    let reads = || provider.output().matches("GET /keys").count();
    let before = reads();
    eventually("more reads", || if reads() > before + 2 { Ok(()) } else { Err(by(&old).send().summary()) });
    assert_eq!(by(&new).send().status, 200);
    namespace.wait_ready("HTTPTrigger", "echo");
}

#[test]
fn a_rate_limit_holds_over_all_routers() {
    let namespace = Namespace::new("rate-limit");
    namespace.apply(manifest::secret("keys", json!({"spread": "spread", "first": "first", "last": "last"})));
    let limit = json!({"perSecond": 0.001, "burst": 10, "by": "identity"});
    guarded(&namespace, json!({"auth": {"apiKeys": {"secret": "keys"}}, "rateLimit": limit}));
    namespace.wait_ready("HTTPTrigger", "echo");
    let routers = platform::addresses("router");
    for (key, used) in [("spread", &routers[..]), ("first", &routers[..1]), ("last", &routers[routers.len() - 1..])] {
        let at =
            |router| bearing(&Route { url: format!("http://{router}:8888{}", namespace.path("echo")) }, key).send();
        let answers: Vec<_> = used.iter().cycle().take(24).map(at).collect();
        let count = |status| answers.iter().filter(|answer| answer.status == status).count();
        assert_eq!((count(200), count(429)), (10, 14), "{key}");
        assert!(answers[23].header("retry-after").unwrap().parse::<u32>().unwrap() > 1);
    }
}
