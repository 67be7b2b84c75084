//! Starts replicas of the program, and speaks to them as the router, the operator and the gateway do.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use fissile_wire::{
    state::{
        Client, Envelope, Error, InvocationId, Policy,
        api::{self, Invocation},
        operations::{Accept, Operation},
    },
    tls::{Identity, install_provider, testing::Authority},
};
use http::{HeaderMap, Response, StatusCode};
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::TempDir;
use tokio::time::{Instant, sleep};

use crate::{databases::Database, router::Router};

pub const SECRET: &str = "secret";
pub const POLICY: Policy = Policy {
    max_attempts: 3,
    backoff_base_ms: 10,
    backoff_cap_ms: 10,
    jitter: false,
    max_age_ms: 600_000,
    capacity: None,
    on_success: None,
    on_failure: None,
};

pub struct Rig {
    pub router: Arc<Router>,
    pub database: Database,
    pub authority: Authority,
    tls: TempDir,
}

impl Rig {
    pub async fn new(database: Database) -> Self {
        install_provider();
        let (authority, tls) = (Authority::default(), TempDir::new().unwrap());
        authority.write(&Identity::State, tls.path());
        Self { router: Router::start().await, database, authority, tls }
    }

    pub fn command(&self, flags: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fissile-state"));
        command.args(["--namespace=fission", "--port=0", "--function-port=0", "--monitor-port=0"]).args(flags);
        command.args([self.database.flag(), format!("--router={}", self.router.address)]);
        command.arg("--tls-directory").arg(self.tls.path()).env("FISSION_INTERNAL_AUTH_SECRET", SECRET);
        command.env("FISSILE_LOG", "info").stderr(Stdio::piped());
        command
    }

    pub fn start(&self, flags: &[&str]) -> Replica {
        self.attach(self.command(flags).spawn().unwrap())
    }

    /// Waits until the process serves.
    pub fn attach(&self, mut process: Child) -> Replica {
        let lines = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let mut log = lines.inspect(|line| println!("{line}"));
        let serving = log.find_map(|line| serde_json::from_str::<Value>(&line).ok().filter(|it| it["port"].is_u64()));
        std::thread::spawn(move || log.for_each(drop));
        let ports = serving.expect("the program did not start");
        let [address, functions, monitor] =
            ["port", "function_port", "monitor_port"].map(|name| format!("127.0.0.1:{}", ports[name]));
        let client = Client::at(address.clone(), self.authority.credentials(&Identity::Operator));
        Replica { process, client, address, functions, monitor }
    }
}

/// Killed when dropped.
pub struct Replica {
    pub process: Child,
    pub client: Client,
    pub address: String,
    pub functions: String,
    monitor: String,
}

impl Drop for Replica {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn call_of(function: &str, policy: Policy) -> Accept {
    let (namespace, function, method, path) = ("shop".into(), function.into(), "POST".into(), "/".into());
    let envelope = Envelope {
        namespace,
        function,
        method,
        path,
        request_id: "r-1".into(),
        policy: Some(policy),
        ..Envelope::default()
    };
    Accept { id: InvocationId::generate(), envelope, delay_ms: 0, dedup_key: None }
}

impl Replica {
    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
    }

    pub async fn ask<O: Operation>(&self, operation: &O, payload: impl Into<Bytes>) -> O::Reply {
        self.client.ask(operation, payload.into()).await.unwrap()
    }

    /// The status and the message of an operation that must be refused.
    pub async fn refusal<O: Operation>(&self, operation: &O, payload: impl Into<Bytes>) -> (u16, String) {
        let error: Error = self.client.ask(operation, payload.into()).await.err().expect("it was not refused");
        (error.status().as_u16(), error.to_string())
    }

    /// A request of a user of `namespace`.
    pub async fn user(&self, namespace: &str, method: &str, target: &str, body: impl Into<Bytes>) -> Response<Bytes> {
        let target = format!("{}{target}", api::scope(namespace));
        self.client.relay(method.parse().unwrap(), &target, &HeaderMap::new(), body.into()).await.unwrap()
    }

    /// The same, in `shop`, for one that must succeed.
    pub async fn json<T: DeserializeOwned>(&self, method: &str, target: &str, body: impl Into<Bytes>) -> T {
        let response = self.user("shop", method, target, body).await;
        assert_eq!(response.status(), StatusCode::OK, "{target}: {:?}", response.body());
        serde_json::from_slice(response.body()).unwrap()
    }

    pub async fn invocation(&self, id: InvocationId) -> Invocation {
        self.json("GET", &format!("{}?id={id}", api::INVOCATION), "").await
    }

    pub async fn ended(&self, id: InvocationId) -> Invocation {
        let wait =
            async || Some(self.json::<Invocation>("GET", &format!("{}?id={id}&wait=5s", api::INVOCATION), "").await);
        eventually("the call ends", async || wait().await.filter(|it| it.state.has_ended())).await
    }

    pub async fn metrics(&self) -> String {
        http_client().get(format!("http://{}/metrics", self.monitor)).send().await.unwrap().text().await.unwrap()
    }
}

pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub async fn eventually<T>(what: &str, check: impl AsyncFn() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        match check().await {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "timed out waiting until {what}"),
        }
        sleep(Duration::from_millis(25)).await;
    }
}

pub async fn until(what: &str, holds: impl AsyncFn() -> bool) {
    eventually(what, async || holds().await.then_some(())).await;
}
