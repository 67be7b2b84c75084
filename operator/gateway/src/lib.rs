//! Lets the command line reach the store, the router and the state service with nothing but a user's Kubernetes rights.
//!
//! A request that shows the token of an [`AccessTicket`] or a [`LogTicket`] becomes a tunnel. That carries one
//! exchange, which does what the ticket names. Anybody may connect, so nothing but the ticket is trusted.

mod exchange;
mod reply;
mod tickets;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use fissile_context::Context;
use fissile_crds::ticket::{self, AccessTicket, LogTicket};
use fissile_delivery::Invoker;
use fissile_process as process;
use fissile_wire::store;
use http::header::{CONNECTION, UPGRADE};
use http::{HeaderValue, Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use reply::{ErrorResponse, Reply};
use serde_json::json;
use tickets::Grant;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

const MAX_CONNECTIONS: usize = 256;
/// Each may hold the body of a call in memory.
const MAX_TUNNELS: usize = 64;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// For a connection to show its token and become a tunnel.
const OPENING_TIMEOUT: Duration = Duration::from_secs(30);
const TUNNEL_TIMEOUT: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, clap::Args)]
#[group(id = "gateway")]
pub struct Settings {
    /// The port on which the API server reaches the gateway. Managed control planes may reach few but the kubelet's.
    #[arg(long, env = "FISSILE_GATEWAY_PORT", default_value_t = 10250)]
    gateway_port: u16,
}

struct Gateway {
    context: Arc<Context>,
    store: store::Client,
    router: Invoker,
    tunnels: Arc<Semaphore>,
}

pub async fn run(context: Arc<Context>, settings: Settings) -> anyhow::Result<()> {
    let listener = process::listen(settings.gateway_port)?;
    let gateway = Arc::new(Gateway {
        store: store::Client::new(context.settings.store_address(), context.tls.clone()),
        router: Invoker::new(&context.settings.namespace, context.signer.clone())?,
        tunnels: Arc::new(Semaphore::new(MAX_TUNNELS)),
        context: context.clone(),
    });
    tokio::spawn(tickets::sweep(context.watch::<AccessTicket>(), context.clone()));
    tokio::spawn(tickets::sweep(context.watch::<LogTicket>(), context));

    let connection = |socket: TcpStream| {
        let gateway = gateway.clone();
        let service = service_fn(move |request| {
            let gateway = gateway.clone();
            async move { Ok::<_, Infallible>(gateway.open(request).await.unwrap_or_else(Reply::from)) }
        });
        async move {
            socket.set_nodelay(true)?;
            timeout(OPENING_TIMEOUT, server().serve_connection(TokioIo::new(socket), service).with_upgrades())
                .await??;
            anyhow::Ok(())
        }
    };
    match process::serve(listener, MAX_CONNECTIONS, connection).await {}
}

fn server() -> http1::Builder {
    let mut server = http1::Builder::new();
    server.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    server
}

impl Gateway {
    async fn open(self: Arc<Self>, request: Request<Incoming>) -> Result<Reply, ErrorResponse> {
        if request.uri().path() == ticket::VERSION_PATH {
            let agent_image = &self.context.settings.agent_image;
            let mut version = reply::json(&json!({"version": env!("CARGO_PKG_VERSION"), "agentImage": agent_image}));
            version.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            return Ok(version);
        }
        let for_logs = request.uri().path().strip_prefix(ticket::LOG_TUNNEL_PATH);
        let namespace = for_logs.or(request.uri().path().strip_prefix(ticket::TUNNEL_PATH)).map(str::to_owned);
        let namespace =
            namespace.ok_or_else(|| ErrorResponse::new(StatusCode::NOT_FOUND, "the gateway has no such path"))?;
        if request.headers().get(UPGRADE).is_none_or(|protocol| protocol != ticket::TUNNEL_PROTOCOL) {
            let message = "the request lost its Upgrade header; a proxy before the API server must pass upgrades on";
            return Err(ErrorResponse::new(StatusCode::UPGRADE_REQUIRED, message));
        }
        let busy = |_| ErrorResponse::new(StatusCode::TOO_MANY_REQUESTS, "the gateway is busy; try again");
        let place = self.tunnels.clone().try_acquire_owned().map_err(busy)?;
        let token = request.headers().get(ticket::TOKEN_HEADER).map(HeaderValue::as_bytes).unwrap_or_default();
        let grant = match for_logs {
            Some(_) => tickets::redeem::<LogTicket>(&self.context, &namespace, token).await?,
            None => tickets::redeem::<AccessTicket>(&self.context, &namespace, token).await?,
        };
        if let Grant::Access(grant) = &grant {
            tracing::info!(namespace, action = ?grant.action, object = grant.target, "redeemed a ticket");
        }

        self.context.finishing.clone().spawn(async move {
            let Ok(tunnel) = hyper::upgrade::on(request).await else { return };
            let service = service_fn(|request| async {
                Ok::<_, Infallible>(self.exchange(&namespace, &grant, request).await.unwrap_or_else(Reply::from))
            });
            let _ = timeout(TUNNEL_TIMEOUT, server().keep_alive(false).serve_connection(tunnel, service)).await;
            drop(place);
        });
        let mut switching = reply::text(StatusCode::SWITCHING_PROTOCOLS, String::new());
        switching.headers_mut().insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        switching.headers_mut().insert(UPGRADE, HeaderValue::from_static(ticket::TUNNEL_PROTOCOL));
        Ok(switching)
    }
}
