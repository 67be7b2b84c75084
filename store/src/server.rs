//! Connections: who is calling, how many at once, and for how long.

use std::{collections::HashMap, io, sync::Arc, task::Poll, time::Duration};

use fissile_wire::{
    causes,
    tls::{Credentials, Identity},
};
use futures::{StreamExt, TryFutureExt, TryStreamExt, stream};
use http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::timeout,
};
use tokio_util::task::TaskTracker;

use crate::{
    archives::{Archives, Error},
    metrics::Metrics,
    requests::{Action, Answer, plain, refusal},
};

const CONNECTION_LIMIT: usize = 16_384;
/// Transfers at once for one namespace, so that a burst of cold starts neither swells the store nor starves the others.
const TRANSFERS_PER_CALLER: usize = 16;
/// How long a caller may wait for its turn, or leave what is sent to it unread.
const PATIENCE: Duration = Duration::from_secs(60);
const LINGER: Duration = Duration::from_secs(5);
/// Within the pod's grace period.
const DRAIN_DEADLINE: Duration = Duration::from_secs(20);

struct Server {
    credentials: Credentials,
    archives: Arc<Archives>,
    metrics: Metrics,
    turns: Mutex<HashMap<String, Arc<Semaphore>>>,
}

/// Serves until `stop`, and then lets the transfers under way end.
pub async fn serve(
    listener: TcpListener,
    credentials: Credentials,
    archives: Arc<Archives>,
    metrics: Metrics,
    stop: impl Future<Output = ()>,
) {
    let server = Arc::new(Server { credentials, archives, metrics, turns: Mutex::default() });
    let connections = TaskTracker::new();
    let accepting = fissile_process::serve(listener, CONNECTION_LIMIT, |socket| {
        connections.track_future(server.clone().connection(socket).map_err(|error| causes(&error)))
    });
    tokio::select! {
        never = accepting => match never {},
        () = stop => {}
    }
    connections.close();
    if timeout(DRAIN_DEADLINE, connections.wait()).await.is_err() {
        tracing::warn!(transfers = connections.len(), "stopping in mid-transfer");
    }
}

impl Server {
    async fn connection(self: Arc<Self>, socket: TcpStream) -> io::Result<()> {
        socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(PATIENCE))?;
        let (stream, caller) = self.credentials.accept(socket).await?;
        let new_turns = || Arc::new(Semaphore::new(TRANSFERS_PER_CALLER));
        let turns = self.turns.lock().entry(caller.to_string()).or_insert_with(new_turns).clone();
        let _turn = timeout(PATIENCE, turns.acquire()).await?.map_err(io::Error::other)?;
        // In a task of its own, so that an upload whose caller leaves still cleans up after itself.
        let service = service_fn(|request| tokio::spawn(self.clone().answer(caller.clone(), request)));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).keep_alive(false);
        http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    async fn answer(self: Arc<Self>, caller: Identity, request: Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let size = body.size_hint().exact();
        let body = Arc::new(Mutex::new(body.into_data_stream().map_err(|error| io::Error::other(causes(&error)))));
        let chunks = || {
            let body = body.clone();
            stream::poll_fn(move |context| -> Poll<_> { body.lock().poll_next_unpin(context) }).boxed()
        };
        let answer = match Action::parse(&head.method, &head.uri, &caller) {
            None => plain(StatusCode::BAD_REQUEST, "not a request that this store knows"),
            Some(action) if !action.is_open_to(&caller) => {
                tracing::warn!(%caller, ?action, "refused");
                plain(StatusCode::FORBIDDEN, format!("{caller} may not do this"))
            }
            Some(action) => action.perform(self.archives.clone(), size, chunks()).await.unwrap_or_else(|error| {
                if !matches!(error, Error::NotFound | Error::InUse) {
                    tracing::warn!(%caller, method = %head.method, path = head.uri.path(), %error, "a request failed");
                }
                refusal(&error)
            }),
        };
        // Closing on unread bytes resets the connection, and the caller would never see why it was refused.
        tokio::spawn(timeout(LINGER, chunks().try_for_each(|_| std::future::ready(Ok(())))));

        let known = [Method::GET, Method::HEAD, Method::PUT, Method::DELETE].contains(&head.method);
        let method = if known { head.method.as_str() } else { "other" };
        self.metrics.requests.with_label_values(&[method, answer.status().as_str()]).inc();
        answer
    }
}
