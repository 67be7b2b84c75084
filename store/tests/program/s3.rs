//! Against SeaweedFS, which `e2e/tools services` installs.

use std::{
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use object_store::{
    ObjectStore, ObjectStoreExt,
    aws::{AmazonS3, AmazonS3Builder},
};
use tempfile::TempDir;
use tokio::net::TcpSocket;

use super::*;
use crate::running::{PROGRAM, Process};

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "test-id"), ("AWS_SECRET_ACCESS_KEY", "test-secret")];
const BUCKET: &str = "shared";

/// Bound and not listening, it keeps its port from any server that does not name it.
fn reserve_port() -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket
}

struct Server {
    _process: Process,
    _data: TempDir,
    endpoint: String,
    bucket: AmazonS3,
}

impl Server {
    async fn start() -> Self {
        fissile_wire::tls::install_provider();
        let home = PathBuf::from(std::env::var_os("FISSILE_HOME").unwrap_or("/var/tmp/fissile".into()));
        let data = TempDir::new().unwrap();
        let mut weed = Command::new(home.join("tools/bin/weed"));
        weed.args([
            "server",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-s3",
            "-s3.port.iceberg=0",
        ]);
        weed.args(["-master.volumeSizeLimitMB=256", "-volume.max=100"]).arg(format!("-dir={}", data.path().display()));
        let flags = ["s3", "master", "volume", "filer"]
            .into_iter()
            .flat_map(|part| [format!("-{part}.port"), format!("-{part}.port.grpc")]);
        let reserved = [(); 8].map(|()| reserve_port());
        let free = reserved.each_ref().map(|socket| socket.local_addr().unwrap().port());
        weed.args(flags.zip(free).map(|(flag, port)| format!("{flag}={port}")));
        weed.envs(KEYS).current_dir(data.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let process = Process(weed.spawn().expect("SeaweedFS is missing: run `e2e/tools services`"));

        let endpoint = format!("http://127.0.0.1:{}", free[0]);
        let bucket = AmazonS3Builder::new().with_endpoint(&endpoint).with_allow_http(true).with_bucket_name(BUCKET);
        let bucket = bucket.with_access_key_id(KEYS[0].1).with_secret_access_key(KEYS[1].1).build().unwrap();
        // The first write makes the bucket.
        let first_write = async {
            while bucket.put(&"theirs/report.txt".into(), "foreign".into()).await.is_err() {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(180), first_write).await.expect("SeaweedFS did not start");
        Self { _process: process, _data: data, endpoint, bucket }
    }

    fn store(&self, secret: &str) -> Store {
        let settings = [("AWS_ENDPOINT", &*self.endpoint), ("AWS_ALLOW_HTTP", "true"), KEYS[0], (KEYS[1].0, secret)];
        Store::start(Command::new(PROGRAM).env_clear().envs(settings).env("FISSILE_STORE_S3_BUCKET", BUCKET))
    }
}

#[tokio::test]
#[ignore = "starts an S3 server"]
async fn a_bucket_keeps_archives_whole_and_its_foreign_objects_untouched() {
    let server = Server::start().await;
    let digest = Sha256::of(b"foreign");
    let mut foreign =
        vec![format!("fissile-other/v1/archives/team/{digest}"), "fissile/v1/archives/team/notes".to_owned()];
    for name in &foreign {
        server.bucket.put(&name.as_str().into(), "foreign".into()).await.unwrap();
    }
    let store = server.store(KEYS[1].1);
    keeps_archives_whole_and_prunes_only_marked_ones(&store).await;

    let stranger = server.store("wrong-secret");
    assert_refused(stranger.operator().list(None).await, StatusCode::INTERNAL_SERVER_ERROR, "403");

    for listed in store.operator().list(None).await.unwrap() {
        store.operator().delete(&listed.key).await.unwrap();
    }
    let mut left: Vec<_> =
        server.bucket.list(None).map_ok(|object| object.location.to_string()).try_collect().await.unwrap();
    left.sort();
    foreign.push("theirs/report.txt".into());
    assert_eq!(left, foreign);
}

#[tokio::test]
#[ignore = "starts an S3 server"]
async fn installs_that_share_a_bucket_read_all_archives_and_prune_only_their_own() {
    let server = Server::start().await;
    let (first, second) = (server.store(KEYS[1].1), server.store(KEYS[1].1));
    let prune = async |store: &Store, key| {
        store.operator().mark_unused(key, true).await.unwrap();
        store.operator().delete_if_unused(key).await.unwrap()
    };
    let (key, bytes) = crate::archive("team", 7);
    first.agent("team").put_bytes(&key, bytes.clone()).await.unwrap();
    assert!(!second.operator().list(None).await.unwrap()[0].is_derived && !prune(&second, &key).await);
    assert_eq!(crate::read(&second.agent("team"), &key).await.unwrap(), bytes);

    second.agent("team").put_bytes(&key, bytes).await.unwrap();
    assert!(!prune(&first, &key).await && prune(&second, &key).await);
}

#[tokio::test]
#[ignore = "starts an S3 server and moves a gibibyte"]
async fn a_bucket_streams_a_gibibyte_in_little_memory() {
    let server = Server::start().await;
    streams_a_gibibyte_in_little_memory(&server.store(KEYS[1].1)).await;
}
