//! A client of the `state` service. It connects at its first request, and clones share that one connection.

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use bytes::Bytes;
use fissile_process::dial::Dialer;
use futures::stream;
use http::{HeaderMap, Method, Request, Response, StatusCode, header::CONTENT_LENGTH};
use http_body_util::{BodyExt, Limited, StreamBody, combinators::BoxBody};
use hyper::{
    body::Frame,
    client::conn::http2::{SendRequest, handshake},
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::{sync::Mutex, time::timeout};

use super::{MAX_BODY, api::Problem, operations::Operation};
use crate::{
    causes, ports,
    session::end_on_silence,
    tls::{Credentials, Identity},
};

/// Longer than the service holds any answer back.
const DEADLINE: Duration = Duration::from_secs(45);
/// The largest body in base64, and its envelope.
const MAX_REPLY: usize = 2 * MAX_BODY;

type Sender = SendRequest<BoxBody<Bytes, Infallible>>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the state service cannot be reached ({0}); look at Deployment state and its volume claim")]
    Unreachable(String),
    #[error("{}", problem.error)]
    Refused { status: StatusCode, problem: Problem },
}

impl Error {
    /// What to answer the caller on whose behalf the request was made.
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Unreachable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Refused { status, .. } => *status,
        }
    }

    /// Whether it is worth asking again while a caller waits.
    pub fn passes_soon(&self) -> bool {
        match self {
            Self::Unreachable(_) => true,
            Self::Refused { problem, .. } => problem.code == Problem::BUSY,
        }
    }

    fn unreachable(error: &dyn std::error::Error) -> Self {
        Self::Unreachable(causes(error))
    }
}

#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    address: String,
    dialer: Dialer,
    tls: Credentials,
    connection: Mutex<Option<Arc<Sender>>>,
}

impl Client {
    /// For the Service `state` in the install's namespace.
    pub fn new(namespace: &str, tls: Credentials) -> Self {
        Self::at(format!("state.{namespace}.svc:{}", ports::STATE), tls)
    }

    /// `address` is a `host:port`.
    pub fn at(address: String, tls: Credentials) -> Self {
        Self(Arc::new(Shared { address, dialer: Dialer::default(), tls, connection: Mutex::default() }))
    }

    pub async fn ask<O: Operation>(&self, operation: &O, payload: Bytes) -> Result<O::Reply, Error> {
        let mut line = serde_json::to_vec(operation).map_err(|error| Error::unreachable(&error))?;
        line.push(b'\n');
        let (head, body) =
            self.send(Method::POST, O::PATH, HeaderMap::new(), [line.into(), payload]).await?.into_parts();
        let unreadable = |error: serde_json::Error| Error::unreachable(&error);
        match head.status {
            StatusCode::OK => serde_json::from_slice(&body).map_err(unreadable),
            status => Err(Error::Refused { status, problem: serde_json::from_slice(&body).map_err(unreadable)? }),
        }
    }

    /// Passes on a user's request to a path of [`api`](super::api), with those of its headers that mean something there.
    pub async fn relay(
        &self,
        method: Method,
        target: &str,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response<Bytes>, Error> {
        let kept = ["content-type", "if-match", "traceparent", "tracestate", "baggage", super::api::KEY_TTL_HEADER];
        let headers = headers.iter().filter(|(name, _)| kept.contains(&name.as_str()));
        let headers = headers.map(|(name, value)| (name.clone(), value.clone())).collect();
        self.send(method, target, headers, [body, Bytes::new()]).await
    }

    async fn send(
        &self,
        method: Method,
        target: &str,
        mut headers: HeaderMap,
        body: [Bytes; 2],
    ) -> Result<Response<Bytes>, Error> {
        headers.insert(CONTENT_LENGTH, body.iter().map(Bytes::len).sum::<usize>().into());
        let pieces = body.into_iter().filter(|piece| !piece.is_empty()).map(|piece| Ok(Frame::data(piece)));
        let request = Request::builder().method(method).uri(format!("https://state{target}"));
        let mut request =
            request.body(StreamBody::new(stream::iter(pieces)).boxed()).map_err(|error| Error::unreachable(&error))?;
        *request.headers_mut() = headers;
        let exchange = async {
            let connection = self.connection().await.map_err(|error| Error::unreachable(&error))?;
            let sent = Sender::clone(&connection).send_request(request).await;
            if sent.is_err() {
                // The replica may have said that it takes no more requests.
                self.0.connection.lock().await.take_if(|current| Arc::ptr_eq(current, &connection));
            }
            let (head, body) = sent.map_err(|error| Error::unreachable(&error))?.into_parts();
            let body = Limited::new(body, MAX_REPLY).collect().await.map_err(|error| Error::unreachable(&*error))?;
            Ok(Response::from_parts(head, body.to_bytes()))
        };
        timeout(DEADLINE, exchange).await.map_err(|error| Error::unreachable(&error))?
    }

    async fn connection(&self) -> io::Result<Arc<Sender>> {
        let Shared { address, dialer, tls, connection } = &*self.0;
        let mut connection = connection.lock().await;
        if let Some(open) = connection.as_ref().filter(|sender| !sender.is_closed()) {
            return Ok(open.clone());
        }
        // The kernel tells a lost node from a replica that is only starved. Pings would not.
        let socket =
            async { dialer.connect(address).await.and_then(|socket| end_on_silence(&socket).map(|()| socket)) };
        let stream = Box::pin(tls.connect_over(socket, &Identity::State)).await?;
        let (sender, driver) =
            Box::pin(handshake(TokioExecutor::new(), TokioIo::new(stream))).await.map_err(io::Error::other)?;
        tokio::spawn(driver);
        Ok(connection.insert(Arc::new(sender)).clone())
    }
}
