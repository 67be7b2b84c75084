//! Blocking HTTP/1.1 calls, each on a connection of its own and never retried.

use std::error::Error;
use std::sync::LazyLock;
use std::time::Duration;

use aws_lc_rs::hmac;
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{HeaderMap, Uri};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};

use crate::{eventually, patience, platform};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap());

/// A URL behind the router.
#[derive(Clone, Debug)]
pub struct Route {
    pub url: String,
}

impl Route {
    pub fn request(&self, method: &str) -> Request {
        Request::new(method, &self.url)
    }

    #[track_caller]
    pub fn get(&self) -> Response {
        self.request("GET").send()
    }

    #[track_caller]
    pub fn post(&self, body: impl Into<Vec<u8>>) -> Response {
        self.request("POST").body(body).send()
    }

    /// The same route with `suffix` (`/rest`, `?a=b`) appended.
    pub fn join(&self, suffix: &str) -> Self {
        Self { url: format!("{}{suffix}", self.url) }
    }

    /// Calls until the answer is 200 with exactly this text.
    #[track_caller]
    pub fn wait_answer(&self, expected: &str) {
        eventually(&format!("{} to answer {expected:?}", self.url), || match self.request("GET").try_send()? {
            response if response.status == 200 && response.text() == expected => Ok(()),
            response => Err(response.summary()),
        });
    }

    /// Calls until the answer is 404.
    #[track_caller]
    pub fn wait_gone(&self) {
        eventually("the route to go", || match self.get() {
            response if response.status == 404 => Ok(()),
            response => Err(response.summary()),
        });
    }
}

#[derive(Clone)]
#[must_use = "call `send`"]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: Bytes,
    timeout: Duration,
    signing_key: Option<hmac::Key>,
}

impl Request {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let (method, url) = (method.to_owned(), url.into());
        Self { method, url, headers: Vec::new(), body: Bytes::new(), timeout: patience(), signing_key: None }
    }

    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into().into(), ..self }
    }

    /// The caller hangs up after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub(crate) fn signed_with(self, key: hmac::Key) -> Self {
        Self { signing_key: Some(key), ..self }
    }

    /// Panics unless a whole response comes, of any status.
    #[track_caller]
    pub fn send(&self) -> Response {
        match self.try_send() {
            Ok(response) => response,
            Err(error) => panic!("{} {}: {error}", self.method, self.url),
        }
    }

    pub fn try_send(&self) -> Result<Response, String> {
        match RUNTIME.block_on(async { tokio::time::timeout(self.timeout, self.exchange()).await }) {
            Ok(outcome) => outcome.map_err(|error| format!("{error:?}")),
            Err(_) => Err(format!("no answer within {:?}", self.timeout)),
        }
    }

    /// Sends `count` copies at the same time.
    pub fn send_at_once(&self, count: usize) -> Vec<Response> {
        std::thread::scope(|scope| {
            let calls: Vec<_> = (0..count).map(|_| scope.spawn(|| self.send())).collect();
            calls.into_iter().map(|call| call.join().unwrap()).collect()
        })
    }

    async fn exchange(&self) -> Result<Response, Box<dyn Error>> {
        let uri: Uri = self.url.parse()?;
        let authority = uri.authority().ok_or("the URL has no host")?;
        let target = uri.path_and_query().map_or("/", |target| target.as_str());
        let mut request = hyper::Request::builder().method(self.method.as_str()).uri(target);
        if !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("host")) {
            request = request.header("host", authority.as_str());
        }
        for (name, value) in &self.headers {
            request = request.header(name, value.as_bytes());
        }
        if let Some(key) = &self.signing_key {
            for (name, value) in platform::signature_headers(key, &self.method, target, &self.body) {
                request = request.header(name, value);
            }
        }

        let stream = TcpStream::connect((authority.host(), authority.port_u16().unwrap_or(80))).await?;
        stream.set_nodelay(true)?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let (head, body) = sender.send_request(request.body(Full::new(self.body.clone()))?).await?.into_parts();
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body: body.collect().await?.to_bytes() })
    }
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    /// Asserts status 200, and gives the text.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert!(self.status == 200, "expected 200, got {}", self.summary());
        self.text()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("expected JSON, got {}", self.summary()))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn summary(&self) -> String {
        format!("{} {:.500}", self.status, self.text())
    }
}
