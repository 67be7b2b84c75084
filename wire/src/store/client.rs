//! A streaming client of the store. It holds no connection between requests.

use std::{io, time::Duration};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::{
    Method, Request, Response, StatusCode,
    header::{CONTENT_LENGTH, HOST},
};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use tokio::time::timeout;

use super::{
    ARCHIVES_PATH, Chunks, DERIVED_QUERY, IF_UNUSED_QUERY, Key, Listed, SPACE_QUERY, Space, UNUSED_SUFFIX,
    check_namespace, verified,
};
use crate::causes;
use crate::tls::{Credentials, Identity};
use fissile_process::dial::Dialer;

const ANSWER_DEADLINE: Duration = Duration::from_secs(60);
/// An upload gets [`ANSWER_DEADLINE`], and a second for each so many bytes.
const SLOWEST_UPLOAD: u64 = 128 << 10;
const MAX_MESSAGE_BYTES: usize = 8 << 10;
const MAX_LISTING_BYTES: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the archive store at {address} is unavailable: {cause}")]
    Unavailable { address: String, cause: String },
    #[error("the archive store has no such archive")]
    NotFound,
    #[error("the archive store answered {status}: {message}")]
    Refused { status: StatusCode, message: String },
}

impl Error {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unavailable { .. } => true,
            Self::NotFound => false,
            Self::Refused { status, .. } => status.is_server_error() || *status == StatusCode::REQUEST_TIMEOUT,
        }
    }
}

/// An archive on its way from the store. The stream ends without an error only if the digest is right.
pub struct Download {
    pub size: u64,
    pub chunks: Chunks,
}

#[derive(Clone)]
pub struct Client {
    address: String,
    dialer: Dialer,
    tls: Credentials,
}

impl Client {
    /// `address` is a `host:port`.
    pub fn new(address: impl Into<String>, tls: Credentials) -> Self {
        Self { address: address.into(), dialer: Dialer::default(), tls }
    }

    pub async fn get(&self, key: &Key) -> Result<Download, Error> {
        let response = self.send(Method::GET, format!("/{key}"), None).await?;
        let size = self.size_of(&response)?;
        let chunks = response.into_body().into_data_stream().map_err(|error| io::Error::other(causes(&error)));
        Ok(Download { size, chunks: verified(chunks, key.sha256().clone()) })
    }

    /// The archive's size, or `None` if the store does not have it.
    pub async fn head(&self, key: &Key) -> Result<Option<u64>, Error> {
        match self.send(Method::HEAD, format!("/{key}"), None).await {
            Ok(response) => self.size_of(&response).map(Some),
            Err(Error::NotFound) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Stores exactly `size` bytes, which must have the key's digest. Success means that they are durable.
    pub async fn put(&self, key: &Key, size: u64, chunks: Chunks) -> Result<(), Error> {
        self.send(Method::PUT, format!("/{key}"), Some((size, chunks))).await.map(drop)
    }

    /// Stores a copy of something that exists elsewhere, which may therefore be pruned.
    pub async fn put_derived(&self, key: &Key, bytes: Bytes) -> Result<(), Error> {
        let body = (bytes.len() as u64, stream::iter([Ok(bytes)]).boxed());
        self.send(Method::PUT, format!("/{key}?{DERIVED_QUERY}"), Some(body)).await.map(drop)
    }

    /// `None` for a bucket.
    pub async fn space(&self) -> Result<Option<Space>, Error> {
        let body = self.read(self.send(Method::GET, format!("?{SPACE_QUERY}"), None).await?, MAX_MESSAGE_BYTES).await?;
        serde_json::from_slice(&body).map_err(|error| self.unavailable(&error))
    }

    /// Every archive of one namespace, or of all. A listing is whole, or an error.
    pub async fn list(&self, namespace: Option<&str>) -> Result<Vec<Listed>, Error> {
        namespace.map_or(Ok(()), check_namespace).map_err(|_| Error::NotFound)?;
        let path = namespace.map(|namespace| format!("/{namespace}")).unwrap_or_default();
        let body = self.read(self.send(Method::GET, path, None).await?, MAX_LISTING_BYTES).await?;
        serde_json::from_slice(&body).map_err(|error| self.unavailable(&error))
    }

    pub async fn delete(&self, key: &Key) -> Result<(), Error> {
        self.send(Method::DELETE, format!("/{key}"), None).await.map(drop)
    }

    /// Removes an archive, unless an upload has cleared its mark. Says whether it did.
    pub async fn delete_if_unused(&self, key: &Key) -> Result<bool, Error> {
        match self.send(Method::DELETE, format!("/{key}?{IF_UNUSED_QUERY}"), None).await {
            Err(Error::Refused { status: StatusCode::PRECONDITION_FAILED, .. }) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// Sets or clears [`Listed::unused_since`].
    pub async fn mark_unused(&self, key: &Key, unused: bool) -> Result<(), Error> {
        let method = if unused { Method::PUT } else { Method::DELETE };
        self.send(method, format!("/{key}{UNUSED_SUFFIX}"), None).await.map(drop)
    }

    async fn send(
        &self,
        method: Method,
        path: String,
        body: Option<(u64, Chunks)>,
    ) -> Result<Response<Incoming>, Error> {
        let (size, chunks) = body.unwrap_or_else(|| (0, stream::empty().boxed()));
        let exchange = async {
            let request = Request::builder()
                .method(method)
                .uri(format!("{ARCHIVES_PATH}{path}"))
                .header(HOST, &self.address)
                .header(CONTENT_LENGTH, size)
                .body(StreamBody::new(chunks.map_ok(Frame::data)))
                .map_err(io::Error::other)?;
            let stream = self.tls.connect_over(self.dialer.connect(&self.address), &Identity::Store).await?;
            let (mut sender, connection) =
                hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
            tokio::spawn(connection);
            sender.send_request(request).await.map_err(io::Error::other)
        };
        let deadline = ANSWER_DEADLINE + Duration::from_secs(size / SLOWEST_UPLOAD);
        let response = timeout(deadline, exchange).await.map_err(|error| self.unavailable(&error))?;
        let response = response.map_err(|error| self.unavailable(&error))?;
        match response.status() {
            status if status.is_success() => Ok(response),
            StatusCode::NOT_FOUND => Err(Error::NotFound),
            status => {
                let message = self.read(response, MAX_MESSAGE_BYTES).await.unwrap_or_default();
                Err(Error::Refused { status, message: String::from_utf8_lossy(&message).trim_end().to_owned() })
            }
        }
    }

    async fn read(&self, response: Response<Incoming>, limit: usize) -> Result<Bytes, Error> {
        let body = timeout(ANSWER_DEADLINE, Limited::new(response.into_body(), limit).collect()).await;
        let body = body.map_err(|error| self.unavailable(&error))?.map_err(|error| self.unavailable(&*error))?;
        Ok(body.to_bytes())
    }

    fn size_of(&self, response: &Response<Incoming>) -> Result<u64, Error> {
        let size = response.headers().get(CONTENT_LENGTH).and_then(|size| size.to_str().ok()?.parse().ok());
        size.ok_or_else(|| self.unavailable(&io::Error::other("its answer states no size")))
    }

    fn unavailable(&self, error: &dyn std::error::Error) -> Error {
        Error::Unavailable { address: self.address.clone(), cause: causes(error) }
    }
}
