//! Pulls from a registry that hands out tokens, and sends callers elsewhere for layers, as the large ones do.

use std::{collections::HashMap, fs, sync::Arc};

use fissile_wire::job::{Network, Store};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use super::*;
use crate::job::{
    TEST_LIMITS,
    test_archives::{names_in, tar_of},
};

pub(super) fn task(registry: &str) -> Pull {
    // A proxy that is never used, so that the machine's own proxy variables have no say.
    let (proxy, no_proxy) = (Some("http://127.0.0.1:1".to_owned()), "127.0.0.1".to_owned());
    Pull {
        store: Store { address: String::new(), namespace: String::new() },
        registry: registry.to_owned(),
        plain_http: true,
        repository: "shop/cart".into(),
        tag: Some("3".into()),
        manifest: None,
        sub_path: String::new(),
        pull_secrets: vec!["stale".into(), "login".into()],
        limits: fissile_wire::job::Limits { archive_bytes: 16 << 10, ..TEST_LIMITS },
        network: Network { proxy, no_proxy, stall_seconds: 60, ..Network::default() },
    }
}

/// Answers each request with the status line and headers, and the body, that `answer` gives for its target and head.
async fn serve(answer: impl Fn(&str, &str) -> (String, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(socket.read_u8().await.unwrap().into());
            }
            let (status, body) = answer(head.split(' ').nth(1).unwrap(), &head);
            let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = socket.write_all(&[head.into_bytes(), body].concat()).await;
        }
    });
    address
}

struct Hub {
    task: Pull,
    /// By tag or digest.
    content: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    secrets: TempDir,
}

impl Hub {
    async fn start() -> Self {
        let content = Arc::<Mutex<HashMap<String, Vec<u8>>>>::default();
        let stored = content.clone();
        let find = move |target: &str| match stored.lock().get(target.rsplit('/').next().unwrap()) {
            Some(body) => ("200 OK".to_owned(), body.clone()),
            None => ("404 Not Found".to_owned(), Vec::new()),
        };
        let refuse = |status: &str| (status.to_owned(), Vec::new());
        let find_layer = find.clone();
        let bucket = serve(move |target, head| match target {
            "/token?service=hub&scope=repository%3Ashop%2Fcart%3Apull" if head.contains("Basic bWU6aHVzaA==") => {
                ("200 OK".to_owned(), br#"{"access_token": "good"}"#.to_vec())
            }
            _ if head.contains("authorization") => refuse("401 Unauthorized"),
            _ if target.starts_with("/token") => ("200 OK".to_owned(), br#"{"token": "anonymous"}"#.to_vec()),
            _ => find_layer(target),
        })
        .await;
        let challenge = format!(r#"www-authenticate: Bearer realm="http://{bucket}/token",service="hub""#);
        let registry = serve(move |target, head| match target {
            _ if !head.contains("Bearer good") => refuse(&format!("401 Unauthorized\r\n{challenge}")),
            _ if target.contains("/blobs/") => refuse(&format!("307 Moved\r\nlocation: http://{bucket}{target}")),
            _ => find(target),
        })
        .await;
        let hub = Self { task: task(&registry), content, secrets: TempDir::new().unwrap() };
        hub.secret("0/.dockercfg", json!({&registry: {"username": "me", "password": "old"}}));
        hub.secret("1/.dockerconfigjson", json!({"auths": {&registry: {"auth": "bWU6aHVzaA=="}}}));
        hub
    }

    fn secret(&self, path: &str, config: serde_json::Value) {
        let path = self.secrets.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, config.to_string()).unwrap();
    }

    fn put(&self, bytes: Vec<u8>) -> serde_json::Value {
        let descriptor = json!({"digest": format!("sha256:{}", Sha256::of(&bytes)), "size": bytes.len()});
        self.content.lock().insert(descriptor["digest"].as_str().unwrap().to_owned(), bytes);
        descriptor
    }

    /// Moves the tag to an index of one image, and gives the index's digest.
    fn push(&self, layers: &[Vec<u8>]) -> Sha256 {
        let layers = Vec::from_iter(layers.iter().map(|layer| self.put(layer.clone())));
        let index = json!({"manifests": [self.put(json!({"layers": layers}).to_string().into())]}).to_string();
        self.put(index.clone().into());
        self.content.lock().insert("3".into(), index.clone().into());
        Sha256::of(index.as_bytes())
    }

    async fn pull(&self) -> Result<(Vec<String>, Sha256), TaskFailure> {
        let folder = TempDir::new().unwrap();
        let (archive, digest) = pull(&self.task, self.secrets.path(), &Work(folder.path().into())).await?;
        Ok((names_in(&archive), digest))
    }

    async fn fails(&self, cause: Cause, words: &str) {
        let failure = self.pull().await.unwrap_err();
        assert!(failure.cause == cause && failure.message.contains(words), "{failure:?}");
        assert!(!failure.message.contains("hush"), "{failure}");
    }
}

#[tokio::test]
async fn layers_are_merged_and_a_digest_outlasts_its_tag() {
    let mut hub = Hub::start().await;
    let first = hub.push(&[tar_of(&[("app/a", ""), ("app/b", ""), ("etc/c", "")]), tar_of(&[("app/.wh.b", "")])]);
    hub.task.sub_path = "app".into();
    assert_eq!(hub.pull().await, Ok((vec!["a".to_owned()], first.clone())));

    let second = hub.push(&[tar_of(&[("app/new", "")])]);
    assert_eq!(hub.pull().await, Ok((vec!["new".to_owned()], second)));
    hub.task.manifest = Some(first.clone());
    assert_eq!(hub.pull().await, Ok((vec!["a".to_owned()], first)));
}

#[tokio::test]
async fn a_refusal_says_what_became_of_each_secret() {
    let mut hub = Hub::start().await;
    hub.push(&[tar_of(&[("a", "")])]);
    hub.secret("1/.dockerconfigjson", json!({"auths": {"other.example": {"auth": "bWU6aHVzaA=="}}}));
    hub.fails(Cause::PullRefused, "Secret stale was not accepted; Secret login has no login for this registry").await;
    hub.secret("1/.dockerconfigjson", json!({"auths": "hush"}));
    hub.task.pull_secrets.push("absent".into());
    hub.fails(Cause::PullRefused, "login is not a Docker configuration; Secret absent does not exist").await;
    hub.task.pull_secrets.clear();
    hub.fails(Cause::PullRefused, "imagePullSecrets").await;
}

#[tokio::test]
async fn a_host_that_the_registry_redirects_to_cannot_ask_for_the_logins() {
    let asked = Arc::<Mutex<Vec<String>>>::default();
    let record = asked.clone();
    let tokens = serve(move |_, head| {
        record.lock().push(head.to_owned());
        ("200 OK".to_owned(), br#"{"token": "any"}"#.to_vec())
    })
    .await;
    let challenge = format!("401 Unauthorized\r\nwww-authenticate: Bearer realm=\"http://{tokens}/token\"");
    let bucket = serve(move |_, _| (challenge.clone(), Vec::new())).await;
    let registry = serve(move |_, _| (format!("307 Moved\r\nlocation: http://{bucket}/"), Vec::new())).await;
    let hub = Hub { task: task(&registry), content: Arc::default(), secrets: TempDir::new().unwrap() };
    hub.secret("1/.dockerconfigjson", json!({"auths": {&registry: {"auth": "bWU6aHVzaA=="}}}));
    hub.fails(Cause::PullRefused, "401").await;
    assert_eq!(*asked.lock(), Vec::<String>::new());
}

#[tokio::test]
async fn content_that_is_not_what_its_digest_says_is_refused() {
    let (mut hub, layer) = (Hub::start().await, tar_of(&[("a", "one")]));
    hub.fails(Cause::Download, "no tag 3").await;
    let digest = hub.push(std::slice::from_ref(&layer));
    hub.task.manifest = Some(Sha256::of(b"other"));
    hub.fails(Cause::Checksum, &format!("tag 3 has sha256:{digest}")).await;
    hub.task.tag = None;
    hub.fails(Cause::Download, "nothing with the digest").await;

    hub.task.manifest = Some(digest.clone());
    hub.content.lock().insert(format!("sha256:{}", Sha256::of(&layer)), tar_of(&[("a", "two")]));
    hub.fails(Cause::Checksum, "layer").await;
    hub.content.lock().insert(format!("sha256:{digest}"), b"{}".to_vec());
    hub.fails(Cause::Checksum, "manifest").await;
}

#[tokio::test]
async fn a_registry_without_tls_is_recognized() {
    let (listener, mut hub) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Hub::start().await);
    hub.task = Pull { plain_http: false, ..task(&listener.local_addr().unwrap().to_string()) };
    let refuse = async {
        let (mut socket, _) = listener.accept().await.unwrap();
        socket.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();
        socket
    };
    tokio::join!(refuse, hub.fails(Cause::Download, "FISSILE_INSECURE_REGISTRIES"));
}

#[tokio::test]
async fn the_limits_are_for_all_layers_together() {
    let hub = Hub::start().await;
    let six = |folder: &str| tar_of(&["a", "b", "c", "d", "e", "f"].map(|name| (name, folder)));
    hub.push(&[six("1"), six("2")]);
    hub.fails(Cause::Archive, "limit of 10 ").await;
    hub.push(&[vec![0; 9 << 10], vec![0; 8 << 10]]);
    hub.fails(Cause::Archive, "limit of 16384 bytes").await;
    hub.push(&[b"\x28\xb5\x2f\xfd".to_vec()]);
    hub.fails(Cause::Archive, "zstd").await;
}
