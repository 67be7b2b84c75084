//! Signed calls to functions through the router's internal port, over kept connections.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use fissile_wire::{Callee, headers::FUNCTION, signing::Signer};
use http::{HeaderMap, Method, Request, Response, Uri, uri::Authority};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioTimer},
};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::connector::Connector;

/// Shorter than the router's, so that it is never the router that closes an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// What may not stand in a request line. `%` and `?` may: a subpath can hold escapes and a query.
const UNSAFE_IN_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');

/// One request to one function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub method: Method,
    pub callee: Callee,
    /// The path and query on the internal port.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Call {
    /// `subpath` is what the function sees: empty, or a path with an optional query.
    pub fn new(method: Method, callee: Callee, subpath: &str) -> Self {
        let subpath = utf8_percent_encode(subpath.strip_prefix('/').unwrap_or(subpath), UNSAFE_IN_URI);
        let target = format!("{}/{subpath}", callee.path());
        Self { method, callee, target, ..Self::default() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum InvokeError {
    #[error("the call is not a valid request: {0}")]
    Malformed(#[from] http::Error),
    /// Nothing was sent.
    #[error("no router can be reached: {0}")]
    Unreachable(String),
    /// The function may have run.
    #[error("the connection to the router broke: {0}")]
    Broken(String),
}

#[derive(Clone)]
pub struct Invoker {
    client: Client<Connector, Full<Bytes>>,
    router: Authority,
    signer: Signer,
}

impl Invoker {
    /// Calls through the Service `router-internal` in the install's namespace.
    pub fn new(namespace: &str, signer: Signer) -> Result<Self, http::uri::InvalidUri> {
        Ok(Self::at(
            format!("router-internal.{namespace}.svc:{}", fissile_wire::ports::ROUTER_INTERNAL).parse()?,
            signer,
        ))
    }

    pub fn at(router: Authority, signer: Signer) -> Self {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_title_case_headers(true)
            .build(Connector::default());
        Self { client, router, signer }
    }

    /// Resolves with the answer's head. The router, not this client, bounds how long that takes.
    pub async fn send(&self, call: Call) -> Result<Response<Incoming>, InvokeError> {
        let Call { method, callee, target, mut headers, body } = call;
        headers.insert(FUNCTION, callee.to_string().try_into().map_err(http::Error::from)?);
        self.signer.sign(&method, &target, &body, SystemTime::now(), &mut headers);
        let uri = Uri::builder().scheme("http").authority(self.router.clone()).path_and_query(target).build()?;
        let mut request = Request::builder().method(method).uri(uri).body(Full::new(body))?;
        *request.headers_mut() = headers;
        self.client.request(request).await.map_err(|error| match error.is_connect() {
            true => InvokeError::Unreachable(root_cause(&error)),
            false => InvokeError::Broken(root_cause(&error)),
        })
    }
}

/// The innermost error, which is the one that says what happened.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subpath_stays_one_path_and_query() {
        let target = |subpath| Call::new(Method::GET, Callee::function("shop", "report"), subpath).target;
        assert_eq!(target(""), "/fission-function/shop/report/");
        assert_eq!(target("/daily?full=1"), "/fission-function/shop/report/daily?full=1");
        assert_eq!(target("a b\r\n#é"), "/fission-function/shop/report/a%20b%0D%0A%23%C3%A9");
    }

    #[test]
    fn a_call_to_an_alias_is_not_one_to_the_function() {
        let callee = Callee { qualifier: Some("live".into()), ..Callee::function("shop", "report") };
        assert_eq!(Call::new(Method::GET, callee, "").target, "/fission-function/shop/report:live/");
    }
}
