//! The Kubernetes API.
//!
//! Requests go through kube's `Client` and not its `Api`, which hides the `Warning` headers of admission.

pub mod logs;
mod watch;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use fissile_crds::Object;
use fissile_process::Backoff;
use http::header::{CONTENT_TYPE, RETRY_AFTER, WARNING};
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use kube::api::{DeleteParams, Preconditions};
use kube::client::Body;
use kube::core::Status;
use kube::{Client, Config, ResourceExt};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use crate::json::Fields;
use crate::kind::Kind;
use crate::resource::{Resource, escaped};
use crate::{object, output};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(8);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(70);
const ATTEMPTS: u32 = 8;
/// A page of Packages that are all at the literal limit fits in an answer.
const PAGE: &str = "250";
const ANSWER_LIMIT: usize = 512 << 20;

/// The API server's "no".
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
    /// The resource that the API server names in its own refusals, such as `services`.
    pub resource: Option<String>,
}

impl ApiError {
    pub fn new(status: StatusCode, message: String) -> Self {
        Self { status, message, resource: None }
    }
}

pub fn refused_with(error: &anyhow::Error, status: StatusCode) -> bool {
    error.downcast_ref::<ApiError>().is_some_and(|refusal| refusal.status == status)
}

/// `None` in place of the API server's 404.
pub fn found<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if refused_with(&error, StatusCode::NOT_FOUND) => Ok(None),
        other => other.map(Some),
    }
}

/// The path of a core resource, such as `pods`.
pub fn core_path(namespace: &str, plural: &str) -> String {
    format!("/api/v1/namespaces/{}/{plural}", escaped(namespace))
}

#[derive(Clone)]
pub struct Cluster {
    client: Client,
    server: String,
}

impl Cluster {
    pub fn new(mut config: Config) -> Result<Self> {
        let server = config.cluster_url.to_string();
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        config.read_timeout = None;
        // The client's own retries would hide a missing gateway for minutes.
        config.default_retry = false;
        let client = Client::try_from(config).map_err(|error| anyhow!("cannot use the kubeconfig: {error}"))?;
        Ok(Self { client, server })
    }

    /// The API server's URL.
    pub fn server(&self) -> &str {
        &self.server
    }

    /// For a port-forward, which is not a plain request.
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// A read that every user is allowed, and that therefore comes back soon or not at all.
    pub async fn probe(&self, path: &str) -> Result<Value> {
        let silent = |_| anyhow!("cannot reach the cluster at {}: no answer in {FIRST_ANSWER_TIMEOUT:?}", self.server);
        timeout(FIRST_ANSWER_TIMEOUT, self.read(path)).await.map_err(silent)?
    }

    pub async fn expect_fissile(&self) -> Result<()> {
        match self.probe("/apis/fission.io/v1").await {
            Err(error) if refused_with(&error, StatusCode::NOT_FOUND) => {
                bail!("Fissile is not installed in the cluster at {}: it does not serve fission.io/v1", self.server)
            }
            Err(error) if refused_with(&error, StatusCode::UNAUTHORIZED) => {
                bail!("the cluster at {} does not accept the kubeconfig's credentials", self.server)
            }
            other => other.map(drop),
        }
    }

    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>> {
        let line = format!("{} {}", request.method(), request.uri());
        let response = match timeout(REQUEST_TIMEOUT, self.client.send(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(error)) => {
                bail!("cannot reach the cluster at {}: {}", self.server, anyhow::Error::new(error).root_cause())
            }
            Err(_) => bail!("the cluster at {} did not answer {line} in {REQUEST_TIMEOUT:?}", self.server),
        };
        output::aside(2, &format_args!("{line}: {}", response.status()));
        Ok(response)
    }

    pub async fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = Bytes::from(body.map(Value::to_string).unwrap_or_default());
        let mut attempt = 1;
        let response = loop {
            let request = Request::builder().method(&method).uri(path).header(CONTENT_TYPE, content_type);
            let response = self.send(request.body(body.clone().into())?).await?;
            if response.status() != StatusCode::TOO_MANY_REQUESTS || attempt == ATTEMPTS {
                break response;
            }
            let pause = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            sleep(Duration::from_secs(pause.unwrap_or(1).min(5))).await;
            attempt += 1;
        };
        for header in response.headers().get_all(WARNING) {
            let header = String::from_utf8_lossy(header.as_bytes());
            let quoted = header.splitn(3, ' ').last().unwrap_or_default();
            warning!("{}", serde_json::from_str::<String>(quoted).as_deref().unwrap_or(quoted));
        }
        if !response.status().is_success() {
            return Err(refusal(response).await.into());
        }
        let answer = collect(response.into_body(), ANSWER_LIMIT).await?;
        serde_json::from_slice(&answer).with_context(|| format!("the answer of {} is not JSON", self.server))
    }

    pub async fn read(&self, path: &str) -> Result<Value> {
        self.call(Method::GET, path, None).await
    }

    /// Every item of a collection. `selector` is a parameter of the query, such as `labelSelector`, and its value.
    pub async fn read_all(&self, path: &str, selector: Option<(&str, &str)>) -> Result<Vec<Value>> {
        let selector = selector.map(|(name, value)| format!("&{name}={}", escaped(value))).unwrap_or_default();
        let (mut items, mut next) = (Vec::new(), String::new());
        loop {
            let mut page = self.read(&format!("{path}?limit={PAGE}&continue={next}{selector}")).await?;
            next = escaped(page.text("metadata.continue"));
            items.append(page.entry("items").as_array_mut().unwrap_or(&mut Vec::new()));
            if next.is_empty() {
                return Ok(items);
            }
        }
    }

    /// `None` lists all namespaces.
    pub async fn list(&self, kind: impl Into<Resource> + Copy, namespace: Option<&str>) -> Result<Vec<Value>> {
        self.read_all(&kind.into().collection(namespace), None).await
    }

    pub async fn get(&self, kind: impl Into<Resource> + Copy, namespace: &str, name: &str) -> Result<Value> {
        self.find(kind, namespace, name).await?.ok_or_else(|| missing(kind, namespace, name))
    }

    pub async fn get_as<K: Object>(&self, namespace: &str, name: &str) -> Result<K> {
        object::read(&self.get(K::KIND, namespace, name).await?)
    }

    pub async fn list_as<K: Object>(&self, namespace: &str) -> Result<Vec<K>> {
        object::read_all(&self.list(K::KIND, Some(namespace)).await?)
    }

    /// The object as it is now.
    pub async fn reread<K: Object>(&self, object: &K) -> Result<K> {
        self.get_as(&object.namespace().unwrap_or_default(), &object.name_any()).await
    }

    pub async fn find_as<K: Object>(&self, namespace: &str, name: &str) -> Result<Option<K>> {
        self.find(K::KIND, namespace, name).await?.as_ref().map(object::read).transpose()
    }

    pub async fn find(&self, kind: impl Into<Resource> + Copy, namespace: &str, name: &str) -> Result<Option<Value>> {
        found(self.read(&kind.into().path(namespace, name)?).await)
    }

    pub async fn create(&self, kind: impl Into<Resource> + Copy, object: &Value) -> Result<Value> {
        self.call(Method::POST, &kind.into().collection(Some(object.namespace())), Some(object)).await
    }

    pub async fn replace(&self, kind: impl Into<Resource> + Copy, object: &Value) -> Result<Value> {
        self.call(Method::PUT, &kind.into().path(object.namespace(), object.name())?, Some(object)).await
    }

    /// Edits `live` and writes it back. If somebody else wrote first, it edits their version.
    pub async fn modify(
        &self,
        kind: impl Into<Resource> + Copy,
        mut live: Value,
        edit: &(dyn Fn(&mut Value) -> Result<()> + Sync),
    ) -> Result<Value> {
        let mut attempt = 1;
        loop {
            edit(&mut live)?;
            match self.replace(kind, &live).await {
                Err(error) if refused_with(&error, StatusCode::CONFLICT) && attempt < ATTEMPTS => attempt += 1,
                other => return other,
            }
            live = self.get(kind, live.namespace(), live.name()).await?;
        }
    }

    /// Writes the fields that are set in `status`, and leaves the others.
    pub async fn set_status(&self, kind: Kind, namespace: &str, name: &str, status: impl Serialize) -> Result<()> {
        let path = format!("{}/status", Resource::from(kind).path(namespace, name)?);
        self.call(Method::PATCH, &path, Some(&json!({"status": status}))).await.map(drop)
    }

    /// Deletes this very object, and not a later one of the same name. One that is gone already is no failure.
    pub async fn delete(&self, kind: impl Into<Resource> + Copy, object: &Value) -> Result<()> {
        let preconditions = Preconditions { uid: object::metadata(object).uid, resource_version: None };
        let options = json!(DeleteParams { preconditions: Some(preconditions), ..DeleteParams::default() });
        let path = kind.into().path(object.namespace(), object.name())?;
        found(self.call(Method::DELETE, &path, Some(&options)).await).map(drop)
    }
}

pub fn missing(kind: impl Into<Resource>, namespace: &str, name: &str) -> anyhow::Error {
    let message = format!("{} '{name}' not found in namespace {namespace}", kind.into());
    ApiError::new(StatusCode::NOT_FOUND, message).into()
}

/// Reads a Kubernetes `Status`, or whatever else the body of a failure holds.
pub async fn refusal<B>(response: Response<B>) -> ApiError
where
    B: hyper::body::Body<Error: std::error::Error + Send + Sync + 'static>,
{
    let status = response.status();
    let body = collect(response.into_body(), 1 << 20).await.unwrap_or_default();
    let stated: Status = serde_json::from_slice(&body).unwrap_or_default();
    let texts = [stated.message, String::from_utf8_lossy(&body).trim().to_owned()];
    let message = texts.into_iter().find(|text| !text.is_empty()).unwrap_or_else(|| status.to_string());
    ApiError { status, message, resource: stated.details.map(|details| details.kind) }
}

pub async fn collect<B>(body: B, limit: usize) -> Result<Bytes>
where
    B: hyper::body::Body<Error: std::error::Error + Send + Sync + 'static>,
{
    let whole = timeout(REQUEST_TIMEOUT, Limited::new(body, limit).collect()).await.context("the answer stalled")?;
    Ok(whole.map_err(|error| anyhow!("cannot read the answer: {error}"))?.to_bytes())
}

/// Asks until `look` has an answer. `None` if it has none by the deadline.
pub async fn poll<T>(patience: Duration, mut look: impl AsyncFnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let start = tokio::time::Instant::now();
    let mut backoff = Backoff::new(Duration::from_millis(50), Duration::from_secs(1)).with_factor(1.5);
    loop {
        let found = look().await?;
        if found.is_some() || start.elapsed() >= patience {
            return Ok(found);
        }
        backoff.wait().await;
    }
}
