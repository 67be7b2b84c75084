//! Calls a function through the gateway.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use bytes::Bytes;
use clap::Args;
use fissile_crds::conditions::READY;
use fissile_crds::{Function, FunctionReference, FunctionVersion, duration};
use fissile_wire::headers;
use http::header::{HeaderName, HeaderValue};
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use kube::ResourceExt;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::log;
use crate::cluster::{Cluster, collect};
use crate::commands::pin::{Pin, version_of};
use crate::flag_values::{Pair, method, pair};
use crate::object::{Conditions, verdict};
use crate::rollout::load;
use crate::session::Session;
use crate::verbs::Named;
use crate::{code, gateway, output};

const ERROR_BODY_LIMIT: usize = 16 << 20;
/// `%` and `?` stay: a subpath may hold escapes and a query.
const UNSAFE_IN_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>').add(b'`');

#[derive(Args)]
pub struct Test {
    #[command(flatten)]
    named: Named,
    #[command(flatten)]
    pin: Pin,
    #[command(flatten)]
    call: CallFlags,
    /// How long to wait for the whole response, such as 30s [default: as long as the function may take]
    #[arg(short, long, value_parser = duration::parse)]
    timeout: Option<Duration>,
    /// Have the call stored and run later, and print its id
    #[arg(long = "async")]
    is_async: bool,
    #[command(flatten)]
    _database: log::Database,
}

#[derive(Args)]
pub struct CallFlags {
    /// The HTTP method
    #[arg(long, default_value = "GET", value_parser = method)]
    method: String,
    /// The request's body
    #[arg(short, long)]
    body: Option<String>,
    /// A request header
    #[arg(short = 'H', long, value_name = "NAME:VALUE", value_parser = header)]
    header: Vec<(HeaderName, HeaderValue)>,
    /// A parameter of the query
    #[arg(short, long, value_name = "KEY=VALUE", value_parser = parameter)]
    query: Vec<Pair>,
    /// The path that the function sees
    #[arg(long, default_value = "/", value_name = "PATH")]
    subpath: String,
}

fn header(text: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = text.split_once(':').ok_or_else(|| anyhow!("expected NAME:VALUE"))?;
    let name: HeaderName = name.trim().parse()?;
    let set_by_router = ["x-fission-function-", "x-fission-full-url", "x-fission-auth-", "x-fissile-function"];
    ensure!(!set_by_router.iter().any(|start| name.as_str().starts_with(start)), "the router sets this header itself");
    Ok((name, HeaderValue::from_bytes(value.trim().as_bytes())?))
}

fn parameter(text: &str) -> Result<Pair, &'static str> {
    pair(text).or_else(|_| pair(&format!("{text}=")))
}

pub fn request_uri(subpath: &str, query: &[Pair]) -> String {
    let mut uri = format!("/{}", utf8_percent_encode(subpath.strip_prefix('/').unwrap_or(subpath), UNSAFE_IN_URI));
    if !query.is_empty() {
        uri.push(if uri.contains('?') { '&' } else { '?' });
        uri += &form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    }
    uri
}

impl CallFlags {
    pub fn request(self) -> Result<Request<Bytes>> {
        let request = Request::builder().method(self.method.as_str()).uri(request_uri(&self.subpath, &self.query));
        let mut request = request.body(Bytes::from(self.body.unwrap_or_default()))?;
        request.headers_mut().extend(self.header);
        Ok(request)
    }
}

impl Test {
    pub async fn run(self, session: &Session) -> Result<()> {
        let mut request = self.call.request()?;
        if self.is_async {
            request.headers_mut().insert(headers::INVOKE_MODE, HeaderValue::from_static("async"));
        }
        call(session, &self.pin.reference(&self.named.name), request, self.timeout).await
    }
}

/// Prints the response's body as it comes. A status of 400 or more is an error, told with what the function logged.
pub async fn call(
    session: &Session,
    reference: &FunctionReference,
    request: Request<Bytes>,
    patience: Option<Duration>,
) -> Result<()> {
    let (cluster, name) = (session.cluster().await?, reference.qualified_name());
    let function = cluster.get_as(&session.namespace, &reference.name).await?;
    let exchange = async {
        let version = version_of(session, reference).await?;
        if version.is_none()
            && let Err(why) = load::catch_up(cluster, &function).await
        {
            warning!("calling function '{name}' as it is: {why:#}");
        }
        let response = gateway::call_once_known(cluster, &session.namespace, &name, &request).await?;
        output::aside(2, &format_args!("{}\n{:#?}", response.status(), response.headers()));
        if response.status().as_u16() >= 400 {
            return Err(failure(session, cluster, &function, version.as_ref(), response).await);
        }
        if let Some(id) = accepted_id(&request, &response) {
            say!("Accepted (202)\ninvocationId: {id}");
            return Ok(());
        }
        code::save(gateway::chunks_of(response), None).await?;
        if version.is_none()
            && let Err(why) = load::expect_newest(cluster, &function).await
        {
            warning!("this is not the answer of the newest code: {why:#}");
        }
        Ok(())
    };
    let patience = patience.filter(|patience| !patience.is_zero()).unwrap_or(Duration::MAX);
    match tokio::time::timeout(patience, exchange).await {
        Ok(result) => result,
        Err(_) => bail!("function '{name}' did not answer in {patience:?}"),
    }
}

/// The id of a call that was stored, as it asked to be. A function's own 202 has none.
fn accepted_id<'a>(request: &Request<Bytes>, response: &'a Response<Incoming>) -> Option<&'a str> {
    let is_asked = [headers::INVOKE_MODE, headers::DELAY].iter().any(|name| request.headers().contains_key(name));
    let id = response.headers().get(headers::INVOCATION_ID)?.to_str().ok();
    id.filter(|_| is_asked && response.status() == StatusCode::ACCEPTED)
}

async fn failure(
    session: &Session,
    cluster: &Cluster,
    function: &Function,
    version: Option<&FunctionVersion>,
    response: Response<Incoming>,
) -> anyhow::Error {
    let (head, body) = response.into_parts();
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
    let body = collect(body, ERROR_BODY_LIMIT).await.unwrap_or_default();
    let mut report = format!("function '{}' answered {}", function.name_any(), head.status);
    if let Some(id) = header(headers::REQUEST_ID) {
        report += &format!(" to request {id}");
    }
    report += &format!("\n{}", String::from_utf8_lossy(&body).trim_end());
    if header(headers::COMPONENT).is_some() {
        let ready = match version {
            Some(version) => cluster.reread(version).await.map(|it| it.condition(READY).cloned()),
            None => cluster.reread(function).await.map(|it| it.condition(READY).cloned()),
        };
        if let Ok(ready) = ready
            && ready.as_ref().is_none_or(|ready| ready.status != "True")
        {
            report += &format!("\nReady: {}", verdict(ready.as_ref()));
        }
    }
    let lines = log::of_failed_call(session, function, header(headers::REQUEST_ID)).await;
    if !lines.is_empty() {
        report += &format!("\nIts log:\n{}", lines.join("\n"));
    }
    anyhow::Error::msg(report)
}
