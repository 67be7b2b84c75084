//! The two ports: mutual TLS for the router and the operator, and plain HTTP with tokens for functions.

mod dead_letters;
mod functions;
mod history;
mod invocations;
mod keys;
mod operations;
mod request;
mod topics;

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use fissile_wire::{
    headers::AUTH_SIGNATURE,
    signing::Signer,
    state::{
        self,
        api::{self, Problem},
    },
    tls::{Credentials, Identity},
};
use http::Method;
use hyper::{
    body::Incoming,
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};

use self::request::{Reply, Request, json_reply};
use crate::{
    error::{Error, Result},
    memory::Memory,
    metrics::Metrics,
    redrive::Disposal,
    service::Service,
};

const CONNECTION_LIMIT: usize = 4096;
/// Each trigger of a built-in topic keeps one open.
const STREAM_LIMIT: u32 = 16_384;
const HEAD_LIMIT: usize = 16 << 10;
const PING_INTERVAL: Duration = Duration::from_secs(30);

pub struct Server {
    /// Or why there is none.
    service: Result<Service>,
    tls: Credentials,
    signer: Signer,
    metrics: Metrics,
    /// Apart, so that functions cannot keep calls from being accepted, nor strangers keep functions from their keys.
    platform_memory: Memory,
    function_memory: Memory,
    unverified_memory: Memory,
}

impl Server {
    pub fn new(service: Result<Service>, tls: Credentials, signer: Signer, metrics: Metrics) -> Self {
        let (platform_memory, function_memory, unverified_memory) = Default::default();
        Self { service, tls, signer, metrics, platform_memory, function_memory, unverified_memory }
    }

    pub async fn serve_platform(self: Arc<Self>, listener: TcpListener) -> Infallible {
        fissile_process::serve(listener, CONNECTION_LIMIT, |socket| self.clone().platform_connection(socket)).await
    }

    async fn platform_connection(self: Arc<Self>, socket: TcpStream) -> io::Result<()> {
        let (stream, caller) = self.tls.accept(socket).await?;
        if !matches!(caller, Identity::Operator | Identity::Router) {
            return Err(io::Error::other(format!("{caller} may not use this port")));
        }
        let service = service_fn(|request| {
            let (server, caller) = (self.clone(), caller.clone());
            async move { Ok::<_, Infallible>(server.reply(server.platform_request(request, &caller).await)) }
        });
        let mut http = http2::Builder::new(TokioExecutor::new());
        http.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL).max_concurrent_streams(STREAM_LIMIT);
        http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    pub async fn serve_functions(self: Arc<Self>, listener: TcpListener) -> Infallible {
        fissile_process::serve(listener, CONNECTION_LIMIT, |socket| {
            let server = self.clone();
            let _ = socket.set_nodelay(true);
            let _ = fissile_wire::session::end_on_silence(&socket);
            let service = service_fn(move |request| {
                let server = server.clone();
                async move { Ok::<_, Infallible>(server.reply(server.function_request(request).await)) }
            });
            let mut http = http1::Builder::new();
            http.timer(TokioTimer::new()).title_case_headers(true).max_buf_size(HEAD_LIMIT);
            http.serve_connection(TokioIo::new(socket), service)
        })
        .await
    }

    async fn function_request(&self, request: http::Request<Incoming>) -> Result<Reply> {
        // A signature covers the body, which must therefore be read first.
        let is_signed = request.headers().contains_key(AUTH_SIGNATURE);
        let memory = if is_signed { &self.unverified_memory } else { &self.function_memory };
        functions::serve(self.service()?, &self.signer, Request::new(request, memory)).await
    }

    async fn platform_request(&self, request: http::Request<Incoming>, caller: &Identity) -> Result<Reply> {
        let (service, mut request) = (self.service()?, Request::new(request, &self.platform_memory));
        if request.path().starts_with("/platform/") {
            return operations::serve(service, request, caller).await;
        }
        if *caller == Identity::Operator && request.skip(state::history::PREFIX) {
            request.read_scope();
            return history::serve(service, request).await;
        }
        request.read_scope();
        match (request.method().clone(), request.path()) {
            (Method::GET, api::INVOCATION) => invocations::get(service, request).await,
            (Method::GET, api::INVOCATION_RESULT) => invocations::result(service, request).await,
            (Method::POST, api::INVOCATION_CANCEL) => invocations::cancel(service, request).await,
            (Method::GET, api::DEAD_LETTER_LIST) => dead_letters::list(service, request).await,
            (Method::GET, api::DEAD_LETTER_SHOW) => dead_letters::show(service, request).await,
            (Method::POST, api::DEAD_LETTER_REDRIVE) => {
                dead_letters::dispose(service, request, Disposal::Redrive).await
            }
            (Method::POST, api::DEAD_LETTER_PURGE) => dead_letters::dispose(service, request, Disposal::Purge).await,
            (Method::POST, api::TOPIC_PUBLISH) => topics::publish_by_query(service, request).await,
            (Method::GET, api::TOPIC_PEEK) => topics::peek(service, request).await,
            (_, path) if path.starts_with(api::KEYS) => {
                let (namespace, name) = (request.required_namespace()?, request.required("scope-keyspace")?);
                keys::serve(service, keys::keyspace(service, &namespace, &name).await?, request).await
            }
            _ => Err(request.no_such_path()),
        }
    }

    fn service(&self) -> Result<&Service> {
        self.service.as_ref().map_err(Error::clone)
    }

    fn reply(&self, outcome: Result<Reply>) -> Reply {
        outcome.unwrap_or_else(|error| {
            let (status, code) = error.status_and_code();
            self.metrics.refusals.with_label_values(&[code]).inc();
            let mut reply = json_reply(&Problem { error: error.to_string(), code: code.into() });
            *reply.status_mut() = status;
            reply
        })
    }
}
