//! The router, and the operator's side of its link, which names a local process where a pod would be.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use bytes::Bytes;
use clap::{CommandFactory, FromArgMatches};
use fissile_crds::Function;
use fissile_router::{Listeners, Router, Settings};
use fissile_wire::access::{CallingPod, KeySource, Keys};
use fissile_wire::frame::Channel;
use fissile_wire::link::{ColdStartFailure, HEARTBEAT, Pod, ToOperator, ToRouter};
use fissile_wire::signing::Signer;
use fissile_wire::tls::{Credentials, Identity, Pem};
use fissile_wire::{Callee, PodSetId, Uid, headers};
use http::header::HOST;
use http::{HeaderValue, Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use kube::ResourceExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;

use super::plan::uid;
use super::{ANY_PORT, keys};

/// What a function's calls meet.
#[derive(Clone)]
pub enum State {
    /// They wait.
    Loading,
    Serving(Pod),
    /// The process has ended, and a call has it started again through this.
    Ended(Arc<Notify>),
    Failed(String),
}

pub struct Platform {
    pub router: Arc<Router>,
    pub public: SocketAddr,
    internal: SocketAddr,
    private: SocketAddr,
    /// The `Keys` and the `Caller`s that the router must know.
    access: watch::Sender<Vec<ToRouter>>,
    signer: Signer,
    states: watch::Sender<BTreeMap<PodSetId, State>>,
    /// The processes that had a call during the last heartbeat.
    busy: watch::Sender<HashSet<Uid>>,
}

impl Platform {
    /// Its tasks last as long as the program.
    pub async fn start(listen: SocketAddr) -> Result<Arc<Self>> {
        // The router's warnings say why a call failed.
        let log = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).without_time().with_target(false);
        let _ = log.with_writer(io::stderr).try_init();

        let public = TcpListener::bind(listen).await;
        let public = public.with_context(|| format!("cannot listen on {listen} (choose another with --listen)"))?;
        let (internal, link) = (TcpListener::bind(ANY_PORT).await?, TcpListener::bind(ANY_PORT).await?);
        let private = TcpListener::bind(ANY_PORT).await?;
        let (tls, secret) = (credentials()?, uuid::Uuid::new_v4().to_string());
        let platform = Arc::new(Self {
            router: Router::new(settings(&secret)?, tls.clone())?,
            public: public.local_addr()?,
            internal: internal.local_addr()?,
            private: private.local_addr()?,
            access: watch::Sender::default(),
            signer: Signer::new(secret.as_bytes()),
            states: watch::Sender::default(),
            busy: watch::Sender::default(),
        });
        let (router, operator) = (platform.router.clone(), platform.clone());
        router.set_operators([link.local_addr()?]);
        tokio::spawn(
            async move { router.serve(Listeners { public, internal, private }, std::future::pending()).await },
        );
        tokio::spawn(async move {
            loop {
                // The router connects again by itself, as after the machine has slept.
                let _ = operator.converse(fissile_process::accept(&link).await.0, &tls).await;
            }
        });
        Ok(platform)
    }

    pub fn set_state(&self, pod_set: &PodSetId, state: State) {
        self.states.send_modify(|states| drop(states.insert(pod_set.clone(), state)));
    }

    /// A function's `FISSILE_CALL_URL`.
    pub fn call_url(&self, function: &Function) -> String {
        format!("http://{}/{}", self.private, uid(function))
    }

    pub fn set_access<'a>(
        &self,
        keys: &BTreeMap<KeySource, keys::Found>,
        functions: impl Iterator<Item = &'a Function>,
    ) {
        let keys = keys.iter().map(|(source, found)| ToRouter::Keys {
            source: source.clone(),
            keys: Some(found.clone().unwrap_or_else(|_| Keys::Api(Vec::new()).into())),
        });
        let callers = functions.map(|it| {
            let (address, namespace) = (self.private.ip(), it.namespace().unwrap_or_default());
            let caller = CallingPod { address, namespace, function: it.name_any() };
            ToRouter::Caller { pod: uid(it).into(), caller: Some(caller.into()) }
        });
        let all: Vec<_> = keys.chain(callers).collect();
        self.access.send_if_modified(|known| std::mem::replace(known, all) != *known);
    }

    /// Waits for the loads under way, and says whether every function serves.
    pub async fn all_loaded(&self) -> bool {
        let mut states = self.states.subscribe();
        let settled = states.wait_for(|states| !states.values().any(|state| matches!(state, State::Loading))).await;
        settled.is_ok_and(|states| states.values().all(|state| matches!(state, State::Serving(_))))
    }

    /// Resolves once a process that gets no more calls has finished those that it had.
    pub async fn drained(&self, process: &Uid) {
        let mut busy = self.busy.subscribe();
        // This report may be from before the router heard of the change.
        let _ = busy.changed().await;
        while busy.changed().await.is_ok() && busy.borrow().contains(process) {}
    }

    /// Calls a function as a trigger does. The URI of `request` is the path and query that the function sees.
    pub async fn call(&self, callee: &Callee, request: Request<Bytes>) -> Result<Response<Incoming>> {
        let (mut head, body) = request.into_parts();
        let target = format!("{}{}", callee.path(), head.uri);
        head.headers.entry(HOST).or_insert(HeaderValue::from_static("localhost"));
        head.headers.insert(headers::FUNCTION, callee.to_string().try_into()?);
        self.signer.sign(&head.method, &target, &body, SystemTime::now(), &mut head.headers);
        head.uri = target.parse()?;
        let socket = TokioIo::new(TcpStream::connect(self.internal).await?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await?;
        tokio::spawn(connection);
        Ok(sender.send_request(Request::from_parts(head, Full::new(body))).await?)
    }

    async fn converse(&self, socket: TcpStream, tls: &Credentials) -> io::Result<()> {
        let mut router = Channel::<_, ToOperator, ToRouter>::new(tls.accept(socket).await?.0);
        let (mut beats, mut states) = (tokio::time::interval(HEARTBEAT), self.states.subscribe());
        let (mut access, mut refreshes) = (self.access.subscribe(), JoinSet::new());
        beats.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let messages = tokio::select! {
                biased;
                _ = beats.tick() => vec![ToRouter::Role { leader: true, term: 1 }],
                _ = states.changed() => self.pods(),
                _ = access.changed() => self.access.borrow().clone(),
                Some(Ok(keys)) = refreshes.join_next() => vec![keys],
                message = router.receive() => match message? {
                    ToOperator::RefreshKeys(source) => {
                        refreshes.spawn(async { ToRouter::Keys { keys: Some(keys::of_provider(&source).await.into()), source } });
                        Vec::new()
                    }
                    message => self.answer(message),
                },
            };
            messages.iter().try_for_each(|message| router.queue(message))?;
            tokio::time::timeout(Duration::from_secs(10), router.flush()).await??;
        }
    }

    fn pods(&self) -> Vec<ToRouter> {
        let named = |(pod_set, state): (&PodSetId, &State)| {
            let pods = if let State::Serving(pod) = state { vec![pod.clone()] } else { Vec::new() };
            ToRouter::Pods { pod_set: pod_set.clone(), pods }
        };
        self.states.borrow().iter().map(named).collect()
    }

    fn answer(&self, message: ToOperator) -> Vec<ToRouter> {
        match message {
            ToOperator::Follow => return [self.access.borrow().clone(), self.pods(), vec![ToRouter::Synced]].concat(),
            ToOperator::Usage(usage) => {
                drop(self.busy.send_replace(usage.into_iter().flat_map(|it| it.pods).collect()))
            }
            ToOperator::Demand(demand) if demand.waiting > 0 => match self.states.borrow().get(&demand.pod_set) {
                Some(State::Ended(restart)) => restart.notify_one(),
                Some(State::Failed(message)) => {
                    let failure = ColdStartFailure { reason: "LoadFailed".into(), message: message.clone() };
                    return vec![ToRouter::Fail { pod_set: demand.pod_set, failure }];
                }
                _ => {}
            },
            _ => {}
        }
        Vec::new()
    }
}

/// The router's defaults. Its variables are not read: the user's `JWT_SIGNING_KEY` is meant for a function.
fn settings(secret: &str) -> Result<Settings> {
    let flags = ["router", "--namespace=fission", "--state-enabled=false", "--internal-auth-secret", secret];
    let matches = Settings::command().mut_args(|flag| flag.env(None)).try_get_matches_from(flags)?;
    Ok(Settings::from_arg_matches(&matches)?)
}

/// One certificate for both ends of the link. Its key never leaves this process.
fn credentials() -> Result<Credentials> {
    let own = rcgen::generate_simple_self_signed([Identity::Router, Identity::Operator].map(|name| name.to_string()))?;
    let (certificate, key) = (own.cert.pem().into_bytes(), own.signing_key.serialize_pem().into_bytes());
    Ok(Credentials::new(Pem { authority: certificate.clone(), certificate, key })?)
}
