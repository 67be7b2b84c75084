//! The parts of a request, read within limits, and the replies.

use std::{str::FromStr, time::Duration};

use bytes::Bytes;
use fissile_crds::is_label;
use fissile_wire::state::api::SCOPE_PREFIX;
use http::{HeaderValue, Method, Response, StatusCode, header::CONTENT_TYPE, request::Parts};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use serde::Serialize;
use tokio::time::timeout;

use crate::{
    database::statements::json,
    error::{Error, Result},
    memory::Memory,
};

const BODY_DEADLINE: Duration = Duration::from_secs(30);

pub type Reply = Response<Full<Bytes>>;

pub struct Request {
    pub head: Parts,
    unread: Option<Incoming>,
    body: Bytes,
    memory: Memory,
    /// The namespace that the request is confined to.
    scope: Option<String>,
    path_start: usize,
}

impl Request {
    pub fn new(request: http::Request<Incoming>, memory: &Memory) -> Self {
        let (head, body) = request.into_parts();
        Self { head, unread: Some(body), body: Bytes::new(), memory: memory.clone(), scope: None, path_start: 0 }
    }

    /// Takes what the gateway has put in front of the path.
    pub fn read_scope(&mut self) {
        if let Some((namespace, _)) = self.path().strip_prefix(SCOPE_PREFIX).and_then(|it| it.split_once('/')) {
            (self.scope, self.path_start) =
                (Some(namespace.into()), self.path_start + SCOPE_PREFIX.len() + namespace.len());
        }
    }

    /// Takes `prefix` off the path, and says whether it was there.
    pub fn skip(&mut self, prefix: &str) -> bool {
        let is_there = self.path().starts_with(prefix);
        self.path_start += if is_there { prefix.len() } else { 0 };
        is_there
    }

    /// From here on, its bodies count against this namespace's share of the memory.
    pub fn charge_to(&mut self, namespace: &str) {
        self.memory = self.memory.of_namespace(namespace);
    }

    pub fn method(&self) -> &Method {
        &self.head.method
    }

    pub fn path(&self) -> &str {
        &self.head.uri.path()[self.path_start..]
    }

    pub fn no_such_path(&self) -> Error {
        Error::NotFound(format!("the state service has no {} at this path", self.method()))
    }

    pub fn header(&self, name: &str) -> Result<Option<&str>> {
        let text = self.head.headers.get(name).map(|value| value.to_str().map(str::trim));
        text.transpose().map_err(|_| Error::BadRequest(format!("the header {name} is not ASCII")))
    }

    /// An empty value is unset.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut all = form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes());
        all.find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into())
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.parameter(name).ok_or_else(|| Error::BadRequest(format!("the query lacks {name}")))
    }

    pub fn parsed<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.parameter(name).map(|text| text.parse());
        parsed.transpose().map_err(|error| Error::BadRequest(format!("{name}: {error}")))
    }

    pub fn limit(&self, default: usize, most: usize) -> Result<usize> {
        Ok(self.parsed("limit")?.filter(|limit| *limit > 0).unwrap_or(default).min(most))
    }

    /// `None` if a caller who may use every namespace names none.
    pub fn namespace(&self) -> Result<Option<String>> {
        match self.scope.clone().or_else(|| self.parameter("namespace")).or_else(|| self.parameter("scope-namespace")) {
            Some(name) if !is_label(&name) => Err(Error::BadRequest(format!("{name:?} is not a namespace"))),
            namespace => Ok(namespace),
        }
    }

    pub fn required_namespace(&self) -> Result<String> {
        self.namespace()?.ok_or_else(|| Error::bad_request("the query lacks namespace"))
    }

    pub async fn body(&mut self, limit: usize) -> Result<Bytes> {
        if let Some(body) = self.unread.take() {
            let stated = body.size_hint().exact().map_or(limit, |length| length.try_into().unwrap_or(usize::MAX));
            if stated > limit {
                return Err(Error::TooLarge(limit));
            }
            let room = self.memory.try_reserve(stated)?;
            let collected = timeout(BODY_DEADLINE, Limited::new(body, limit).collect()).await;
            self.body = match collected.map_err(|_| Error::bad_request("the body did not arrive in time"))? {
                Ok(collected) => room.fill(collected.to_bytes()),
                Err(error) if error.is::<LengthLimitError>() => return Err(Error::TooLarge(limit)),
                Err(error) => return Err(Error::BadRequest(format!("cannot read the body: {error}"))),
            };
        }
        if self.body.len() > limit { Err(Error::TooLarge(limit)) } else { Ok(self.body.clone()) }
    }

    /// A reply that counts against the memory until it has been sent.
    pub fn large_reply(&self, content_type: &str, body: impl Into<Bytes>) -> Result<Reply> {
        let body = body.into();
        let mut reply = Response::new(Full::new(self.memory.try_reserve(body.len())?.fill(body)));
        reply.headers_mut().extend(HeaderValue::try_from(content_type).map(|value| (CONTENT_TYPE, value)));
        Ok(reply)
    }

    pub fn large_json_reply(&self, value: &impl Serialize) -> Result<Reply> {
        self.large_reply("application/json", json(value))
    }
}

pub fn json_reply(value: &impl Serialize) -> Reply {
    let mut reply = Response::new(Full::from(json(value)));
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}

pub fn no_content() -> Reply {
    fissile_process::monitor::text(StatusCode::NO_CONTENT, "")
}
