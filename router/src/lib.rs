//! The HTTP data plane. It reads the cluster and never writes it.
//!
//! A call passes through these modules, all in the task of the caller's connection. Each uses only those below it.
//!
//! ```text
//!  front        the ports, and all that can refuse a request
//!  catalog      the routes and functions, which `watch` keeps current
//!  limits       rate limits, which all routers share
//!  upstream     HTTP/1.1 to the runtime
//!  dispatch     a slot on a pod, from the operator's list and the pod's agent
//!  access       the keys of routes and the pods that may call, as the operator names them
//!  queue        the rules for slots, with no I/O
//!  connections  sockets to runtimes
//! ```
//!
//! Calls are counted in `metrics`, and `exporter` turns the counts into a page. Some go into the `history`, and into traces.

mod access;
mod budget;
pub mod catalog;
mod connections;
mod dispatch;
mod exporter;
mod front;
mod history;
mod limits;
mod metrics;
mod port;
mod queue;
mod settings;
mod upstream;
pub mod watch;

use std::{convert::Infallible, net::SocketAddr, sync::Arc};

use anyhow::ensure;
use fissile_wire::{signing::Signer, state, tls::Credentials};
use tokio::{net::TcpListener, time::sleep};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    budget::Budget,
    catalog::Catalog,
    dispatch::Dispatcher,
    front::{Login, SignedBodies},
    history::History,
    limits::Limits,
    metrics::Metrics,
    port::Port,
};
pub use crate::{port::PUBLIC_PORT, settings::Settings};

const STORED_CALL_MEMORY: usize = 64 << 20;

/// Where calls arrive.
pub struct Listeners {
    pub public: TcpListener,
    pub internal: TcpListener,
    pub private: TcpListener,
}

pub struct Router {
    pub catalog: Catalog,
    settings: Settings,
    dispatcher: Arc<Dispatcher>,
    metrics: Metrics,
    limits: Limits,
    login: Option<Login>,
    signed_bodies: Option<SignedBodies>,
    /// For connections' read buffers, beyond a small one each.
    head_memory: Arc<Budget>,
    /// For the bodies of calls that have not reached a pod.
    body_memory: Arc<Budget>,
    /// For asynchronous calls that the `state` service has not stored yet.
    stored_call_memory: Arc<Budget>,
    state: Option<state::Client>,
    history: Option<Arc<History>>,
    /// From here on, answers ask their callers to reconnect.
    leaving: CancellationToken,
    /// From here on, idle connections are closed.
    closing: CancellationToken,
    /// Connections, and the calls that outlive theirs.
    tasks: TaskTracker,
}

impl Router {
    /// Call it on the runtime that is to carry the calls.
    pub fn new(settings: Settings, tls: Credentials) -> anyhow::Result<Arc<Self>> {
        ensure!(
            !settings.internal_auth || !settings.internal_auth_secret.is_empty(),
            "FISSION_INTERNAL_AUTH_SECRET is empty; set it, or open the internal port with FISSILE_INTERNAL_AUTH=false"
        );
        let signer = settings.internal_auth.then(|| Signer::new(settings.internal_auth_secret.as_bytes()));
        let state = settings.state_enabled.then(|| match &settings.state_address {
            Some(address) => state::Client::at(address.clone(), tls.clone()),
            None => state::Client::new(&settings.namespace, tls.clone()),
        });
        Ok(Arc::new(Self {
            catalog: Catalog::default(),
            history: state.clone().map(|state| Arc::new(History::new(state))),
            state,
            stored_call_memory: Budget::new(STORED_CALL_MEMORY),
            limits: Limits::new(tls.clone()),
            dispatcher: Dispatcher::new(tls),
            metrics: Metrics::default(),
            login: Login::new(&settings)?,
            signed_bodies: signer.map(SignedBodies::new),
            head_memory: Budget::new(settings.buffer_bytes),
            body_memory: Budget::new(settings.buffer_bytes),
            leaving: CancellationToken::new(),
            closing: CancellationToken::new(),
            tasks: TaskTracker::new(),
            settings,
        }))
    }

    /// Keeps a link to each of these operator replicas, and to no other.
    pub fn set_operators(&self, replicas: impl IntoIterator<Item = SocketAddr>) {
        self.dispatcher.set_operators(replicas);
    }

    /// Shares rate limits with the routers at these addresses, among which its own may be.
    pub fn set_routers(&self, routers: impl IntoIterator<Item = SocketAddr>) {
        self.limits.set_routers(routers);
    }

    /// Answers the other routers' questions about the rate limits that this one keeps.
    pub async fn serve_peers(&self, listener: TcpListener) -> Infallible {
        self.limits.serve(listener).await
    }

    /// The reason why this router should get no traffic, if there is one.
    pub fn ready(&self) -> Result<(), &'static str> {
        if self.leaving.is_cancelled() {
            Err("the router is stopping")
        } else if !self.catalog.is_complete() {
            Err("the routes have not been read from the API server yet")
        } else if !self.dispatcher.has_synced() {
            Err("no operator replica has named the functions' pods yet")
        } else {
            Ok(())
        }
    }

    /// The page for Prometheus, in pieces that are made as they are asked for.
    pub fn metrics(&self) -> impl Iterator<Item = String> + Send + use<> {
        exporter::page(self)
    }

    /// Serves until `stop`, then for the shutdown delay, and then until the last call has ended.
    pub async fn serve(self: &Arc<Self>, listeners: Listeners, stop: impl Future<Output = ()>) {
        let Listeners { public, internal, private } = listeners;
        let life = async {
            let leave = async {
                stop.await;
                tracing::info!("stopping");
                self.leaving.cancel();
                sleep(self.settings.shutdown_delay).await;
            };
            tokio::select! {
                () = leave => {}
                never = front::listen(self, public, Port::Public) => match never {},
                never = front::listen(self, internal, Port::Internal) => match never {},
                never = front::listen(self, private, Port::Private) => match never {},
            }
            self.closing.cancel();
            self.tasks.close();
            self.tasks.wait().await;
        };
        let keep_history = async {
            match &self.history {
                Some(history) => history.run().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = life => {}
            never = keep_history => match never {},
            never = self.dispatcher.beat() => match never {},
            never = self.limits.sweep() => match never {},
        }
        if let Some(history) = &self.history {
            history.finish().await;
        }
    }
}
