//! A router, an operator that says what a test tells it to, and pods with the real agent's lending.

use std::{collections::HashMap, net::SocketAddr, sync::Arc, time::SystemTime};

use clap::Parser;
use fissile_agent::pod_state::PodState;
use fissile_router::{Listeners, Router, Settings};
use fissile_wire::{
    Revision, Uid,
    agent::{Load, LoadTimes},
    frame::Channel,
    link::{self, HEARTBEAT, ToOperator, ToRouter},
    session::{self, AgentAddress},
    signing::Signer,
    slots::{ToBorrower, ToLender},
    tls::{Credentials, Identity, Pem},
};
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    task::{JoinHandle, JoinSet},
    time::interval,
};

use crate::peer::{Message, OK, Peer, soon, until};

pub const SECRET: &str = "s3cret";
const REVISION: Revision = Revision(1);

/// It starts with Function `shop/f`, behind the prefix `/f`, and no pod.
pub struct Rig {
    pub router: Arc<Router>,
    pub public: SocketAddr,
    pub internal: SocketAddr,
    pub private: SocketAddr,
    pub operator: Operator,
    pub serving: JoinHandle<()>,
    pub stop: Option<oneshot::Sender<()>>,
    /// One certificate bears every part's name.
    pub tls: Credentials,
}

impl Rig {
    pub async fn new(flags: &[&str]) -> Self {
        Self::with_credentials(flags, credentials()).await
    }

    pub async fn with_credentials(flags: &[&str], tls: Credentials) -> Self {
        let rig = Self::without_routes(flags, tls).await;
        rig.function("shop", "f", json!({}));
        rig.route("f", json!({"prefix": "/f", "methods": ["GET", "HEAD", "POST", "PUT"]}));
        until(|| rig.router.ready().is_ok()).await;
        rig
    }

    /// A router that has not read the cluster yet.
    pub async fn without_routes(flags: &[&str], tls: Credentials) -> Self {
        let fixed = ["router", "--namespace=fission", "--internal-auth-secret", SECRET];
        let router = Router::new(Settings::parse_from([&fixed, flags].concat()), tls.clone()).unwrap();
        let ((public_listener, public), (internal_listener, internal)) = (listen().await, listen().await);
        let (private_listener, private) = listen().await;
        let listeners = Listeners { public: public_listener, internal: internal_listener, private: private_listener };
        let ((stop, stopped), served) = (oneshot::channel(), router.clone());
        let serving = tokio::spawn(async move {
            served.serve(listeners, async { stopped.await.unwrap_or_default() }).await;
        });
        let mut operator = Operator::start(&tls, true).await;
        router.set_operators([operator.address]);
        operator.answer_follow(Vec::new()).await;
        Self { router, public, internal, private, operator, serving, stop: Some(stop), tls }
    }

    /// With one pod of one slot.
    pub async fn warm(flags: &[&str]) -> (Self, Pod) {
        let rig = Self::new(flags).await;
        let pod = rig.pod(1).await;
        rig.name_pods("f", &[&pod]);
        (rig, pod)
    }

    /// Its UID is its name.
    pub fn function(&self, namespace: &str, name: &str, spec: Value) {
        let metadata = json!({"name": name, "namespace": namespace, "uid": name, "resourceVersion": "42"});
        self.router.catalog.put_function(&serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap());
        self.router.catalog.publish();
    }

    /// To `f` by GET, unless the spec says otherwise.
    pub fn route(&self, name: &str, spec: Value) {
        let mut whole = json!({"functionref": {"type": "name", "name": "f"}, "methods": ["GET"]});
        whole.as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        let metadata = json!({"name": name, "namespace": "shop", "uid": name});
        self.router.catalog.put_trigger(serde_json::from_value(json!({"metadata": metadata, "spec": whole})).unwrap());
        self.router.catalog.publish();
    }

    pub async fn pod(&self, slots: u32) -> Pod {
        Pod::start(&self.tls, slots, false).await
    }

    pub fn name_pods(&self, function: &str, pods: &[&Pod]) {
        let pods = pods.iter().map(|pod| pod.named.clone()).collect();
        self.operator.say(ToRouter::Pods { pod_set: function.into(), pods });
    }

    pub async fn send(&self, request: &str) -> Peer {
        let mut caller = Peer::connect(self.public).await;
        caller.send(request).await;
        caller
    }

    pub async fn get(&self, target: &str) -> Peer {
        self.send(&format!("GET {target} HTTP/1.1\nHost: shop.test\n\n")).await
    }

    /// For a request that the router answers itself.
    pub async fn ask(&self, request: &str) -> Message {
        self.send(request).await.message().await
    }

    /// `headers` are whole lines.
    pub async fn signed(&self, target: &str, headers: &str, body: &str) -> Peer {
        let mut caller = Peer::connect(self.internal).await;
        let signature = signature(target, body, SystemTime::now());
        let length = body.len();
        caller
            .send(&format!("POST {target} HTTP/1.1\nHost: r\n{signature}{headers}Content-Length: {length}\n\n{body}"))
            .await;
        caller
    }

    pub fn metrics(&self) -> String {
        self.router.metrics().collect()
    }

    /// Waits until `f` has this many calls waiting and running.
    pub async fn until_depth(&self, waiting: u32, running: u32) {
        let line =
            |name, count| format!("fissile_router_{name}{{function_name=\"f\",function_namespace=\"shop\"}} {count}\n");
        let lines = [line("queue_depth", waiting), line("calls_running", running)];
        until(|| lines.iter().all(|line| self.metrics().contains(line))).await;
    }
}

pub fn signature(target: &str, body: &str, now: SystemTime) -> String {
    let mut headers = http::HeaderMap::new();
    Signer::new(SECRET.as_bytes()).sign(&http::Method::POST, target, body.as_bytes(), now, &mut headers);
    headers.iter().map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap())).collect()
}

/// One replica. Dropping it breaks its link.
pub struct Operator {
    pub address: SocketAddr,
    outbox: mpsc::Sender<ToRouter>,
    inbox: mpsc::Receiver<ToOperator>,
    _task: JoinSet<std::io::Result<()>>,
}

impl Operator {
    pub async fn start(tls: &Credentials, leader: bool) -> Self {
        let ((listener, address), tls) = (listen().await, tls.clone());
        let ((outbox, mut to_say), (heard, inbox)) = (mpsc::channel(100), mpsc::channel(100_000));
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut channel = Channel::new(tls.accept(listener.accept().await?.0).await?.0);
            let (mut beats, mut role) = (interval(HEARTBEAT), ToRouter::Role { leader, term: 1 });
            loop {
                tokio::select! {
                                   biased;
                                   _ = beats.tick() => channel.send(&role).await?,
                                   Some(message) = to_say.recv() => {
                                       if let ToRouter::Role { .. } = message {
                role = message.clone();
                                       }
                                       channel.send(&message).await?;
                                   }
                                   message = channel.receive() => heard.try_send(message?).unwrap(),
                               }
            }
        });
        Self { address, outbox, inbox, _task: task }
    }

    pub fn say(&self, message: ToRouter) {
        self.outbox.try_send(message).unwrap();
    }

    /// Skips messages until `pick` takes one.
    pub async fn hear<T>(&mut self, mut pick: impl FnMut(ToOperator) -> Option<T>) -> T {
        soon(async {
            loop {
                if let Some(picked) = pick(self.inbox.recv().await.unwrap()) {
                    return picked;
                }
            }
        })
        .await
    }

    pub async fn hear_demand(&mut self, waiting: u32) {
        self.hear(|message| matches!(message, ToOperator::Demand(it) if it.waiting == waiting).then_some(())).await;
    }

    pub async fn answer_follow(&mut self, answer: Vec<ToRouter>) {
        self.hear(|message| (message == ToOperator::Follow).then_some(())).await;
        answer.into_iter().chain([ToRouter::Synced]).for_each(|message| self.say(message));
    }
}

/// An agent, and the socket of a runtime that the test plays. Dropping it ends the agent's sessions.
pub struct Pod {
    pub named: link::Pod,
    pub runtime: Option<TcpListener>,
    pub agent: Arc<Mutex<Agent>>,
    _task: JoinSet<()>,
}

#[derive(Default)]
pub struct Agent {
    pub pod_state: PodState,
    pub sessions: HashMap<u64, mpsc::Sender<ToBorrower>>,
    pub heard: Vec<ToLender>,
}

impl Agent {
    /// As after a gap in the network that the routers did not come back from in time.
    pub fn break_sessions(&mut self) {
        for (router, _) in self.sessions.drain() {
            self.pod_state.lose(router);
            self.pod_state.forget(router);
        }
    }

    pub fn post(&mut self) {
        for (router, message) in self.pod_state.take_outbox() {
            self.sessions[&router].try_send(message).unwrap();
        }
    }
}

impl Pod {
    pub async fn start(tls: &Credentials, slots: u32, once: bool) -> Self {
        let ((sessions, address), (runtime, runtime_address)) = (listen().await, listen().await);
        let uid = Uid::from(format!("pod-{}", address.port()));
        let mut agent = Agent::default();
        agent.pod_state.admit(&Load { slots, once, ..Load::empty(REVISION) });
        agent.pod_state.loaded(REVISION, Ok(LoadTimes::default()));
        let (agent, mut task) = (Arc::new(Mutex::new(agent)), JoinSet::new());
        task.spawn(lend(sessions, tls.clone(), uid.clone(), agent.clone()));
        let address = Some(AgentAddress { pod: uid.clone(), namespace: "shop".into(), address });
        let named = link::Pod {
            uid,
            revision: REVISION,
            runtime: runtime_address,
            agent: address,
            once,
            load_path: None,
            password: None,
        };
        Self { named, runtime: Some(runtime), agent, _task: task }
    }

    pub async fn accept(&self) -> Peer {
        Peer::new(soon(self.runtime.as_ref().unwrap().accept()).await.unwrap().0)
    }

    /// Takes the empty connection by which a router asks whether the runtime lives, and closes it.
    pub async fn show_life(&self) {
        self.accept().await.assert_closed().await;
    }

    /// Takes one call on a new connection, and closes that after the answer.
    pub async fn answer_with(&self, answer: &str) -> Message {
        let mut runtime = self.accept().await;
        let request = runtime.message().await;
        runtime.send(&answer.replacen('\n', "\nConnection: close\n", 1)).await;
        request
    }

    pub async fn answer(&self) -> Message {
        self.answer_with(OK).await
    }

    pub fn is_retired(&self) -> bool {
        self.agent.lock().pod_state.report().retired.is_some()
    }
}

async fn lend(listener: TcpListener, tls: Credentials, uid: Uid, agent: Arc<Mutex<Agent>>) {
    let mut sessions = JoinSet::new();
    for id in 0.. {
        let (socket, tls, uid, agent) = (listener.accept().await.unwrap().0, tls.clone(), uid.clone(), agent.clone());
        sessions.spawn(async move {
            let Ok(mut channel) = session::answer(tls.accept(socket).await.unwrap().0, &uid).await else { return };
            let (outbox, mut to_say) = mpsc::channel(1000);
            agent.lock().sessions.insert(id, outbox);
            loop {
                tokio::select! {
                    message = to_say.recv() => match message {
                        Some(message) => drop(channel.send(&message).await),
                        None => return,
                    },
                    message = channel.receive() => {
                        let mut agent = agent.lock();
                        match message {
                            Ok(message) => agent.pod_state.hear(id, message),
                            Err(_) => agent.pod_state.lose(id),
                        }
                        agent.post();
                        let Ok(message) = message else { return };
                        agent.heard.push(message);
                    }
                }
            }
        });
    }
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub fn credentials() -> Credentials {
    let (authority_key, key, mut authority) =
        (KeyPair::generate().unwrap(), KeyPair::generate().unwrap(), CertificateParams::default());
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "authority");
    let root = authority.self_signed(&authority_key).unwrap();
    let names = [Identity::Router, Identity::Operator, Identity::Agent { namespace: "shop".into() }];
    let params = CertificateParams::new(names.map(|name| name.to_string())).unwrap();
    let certificate = params.signed_by(&key, &Issuer::new(authority, authority_key)).unwrap();
    let pem =
        Pem { certificate: certificate.pem().into(), key: key.serialize_pem().into(), authority: root.pem().into() };
    Credentials::new(pem).unwrap()
}
