//! Reaches the store, the router and the state service through the API server and the operator's gateway.

pub mod history;
pub mod state;

use std::io;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use fissile_crds::ticket::{self, AccessTicket, AccessTicketSpec, Action, LogTicket, LogTicketSpec};
use fissile_process::Backoff;
use fissile_wire::headers;
use fissile_wire::store::{self, Chunks, Listed, Sha256};
use futures::{StreamExt, TryStreamExt, stream};
use http::header::{CONNECTION, CONTENT_LENGTH, HOST, UPGRADE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use kube::client::Body;
use serde_json::json;
use uuid::Uuid;

use crate::cluster::poll;
use crate::cluster::{ApiError, Cluster, collect, core_path, refusal};
use crate::code::Bundle;
use crate::json::Fields;
use crate::output;
use crate::resource::escaped;
use crate::session::install_namespace;

/// How long a router may take to learn of a function that exists.
const ROUTER_LAG: Duration = Duration::from_secs(10);
const LISTING_LIMIT: usize = 256 << 20;
const TUNNEL_RETRIES: u32 = 3;
const TUNNEL_BACKOFF: Backoff = Backoff::new(Duration::from_millis(200), Duration::from_secs(2)).with_factor(5.0);

/// The path by which the API server proxies to a port of one of Fissile's Services.
pub fn service_path(service_and_port: &str, path: &str) -> String {
    format!("{}/{service_and_port}/proxy{path}", core_path(&install_namespace(), "services"))
}

fn gateway_path(path: &str) -> String {
    service_path("gateway:gateway", path)
}

pub async fn operator_version(cluster: &Cluster) -> Result<String> {
    let answer = cluster.probe(&gateway_path(ticket::VERSION_PATH)).await.map_err(explain)?;
    Ok(answer.text("version").to_owned())
}

pub async fn agent_image(cluster: &Cluster) -> Result<String> {
    let answer = cluster.probe(&gateway_path(ticket::VERSION_PATH)).await.map_err(explain)?;
    let image = answer["agentImage"].as_str().context("this operator is too old to say where its images are")?;
    Ok(image.to_owned())
}

/// Adds the remedy to a refusal of the API server's proxy.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    let namespace = install_namespace();
    let advice = match error.downcast_ref::<ApiError>() {
        Some(ApiError { status: StatusCode::FORBIDDEN, resource: Some(resource), .. }) if resource == "services" => {
            format!("ask for the Role fissile-client in namespace {namespace}, where Fissile runs")
        }
        Some(ApiError { status: StatusCode::NOT_FOUND | StatusCode::SERVICE_UNAVAILABLE, .. }) => {
            format!("Fissile is not running in namespace {namespace} (FISSION_NAMESPACE names another)")
        }
        _ => return error,
    };
    anyhow!("{error}; {advice}")
}

/// One exchange, under a ticket that is written for it.
async fn exchange(
    cluster: &Cluster,
    namespace: &str,
    (action, target): (Action, &str),
    request: Request<Chunks>,
) -> Result<Response<Incoming>> {
    let token = new_token();
    let ticket =
        AccessTicket::new(&ticket::name_for(token.as_bytes()), AccessTicketSpec { action, target: target.into() });
    let tickets = format!("/apis/fission.io/v1/namespaces/{}/accesstickets", escaped(namespace));
    let needed = "calls, stored state and archives need the right to create accesstickets.fission.io";
    cluster.call(Method::POST, &tickets, Some(&json!(ticket))).await.context(needed)?;
    through_tunnel(cluster, &format!("{}{}", ticket::TUNNEL_PATH, escaped(namespace)), token, request).await
}

/// `request` is for a path of [`fissile_wire::state::history`].
pub async fn read_history(cluster: &Cluster, namespace: &str, request: Request<Bytes>) -> Result<Response<Incoming>> {
    let token = new_token();
    let ticket = LogTicket::new(&ticket::name_for(token.as_bytes()), LogTicketSpec {});
    let tickets = format!("/apis/fission.io/v1/namespaces/{}/logtickets", escaped(namespace));
    cluster.call(Method::POST, &tickets, Some(&json!(ticket))).await.map_err(|error| {
        match error.downcast_ref::<ApiError>().map(|refusal| refusal.status) {
            Some(StatusCode::NOT_FOUND) => error.context("the install is older than this program, or lacks its CRDs"),
            Some(StatusCode::FORBIDDEN) => error.context("ask for get on pods/log and create on logtickets.fission.io"),
            _ => error,
        }
    })?;
    through_tunnel(cluster, &format!("{}{}", ticket::LOG_TUNNEL_PATH, escaped(namespace)), token, sized(request)).await
}

fn new_token() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

async fn through_tunnel(
    cluster: &Cluster,
    path: &str,
    token: String,
    request: Request<Chunks>,
) -> Result<Response<Incoming>> {
    let opening = Request::get(gateway_path(path))
        .header(CONNECTION, "Upgrade")
        .header(UPGRADE, ticket::TUNNEL_PROTOCOL)
        .header(ticket::TOKEN_HEADER, token)
        .body(())?;
    let open = || cluster.send(opening.clone().map(|()| Body::empty()));
    let mut opened = open().await?;
    // The API server may have picked a replica that has just gone.
    for failures in 1..=TUNNEL_RETRIES {
        if opened.status().is_server_error() || opened.status() == StatusCode::TOO_MANY_REQUESTS {
            tokio::time::sleep(TUNNEL_BACKOFF.after(failures)).await;
            opened = open().await?;
        }
    }
    if opened.status() != StatusCode::SWITCHING_PROTOCOLS {
        return Err(explain(refusal(opened).await.into()));
    }
    let (mut sender, connection) = hyper::client::conn::http1::handshake(hyper::upgrade::on(opened).await?).await?;
    tokio::spawn(connection);
    let mut request = request.map(|chunks| StreamBody::new(chunks.map_ok(Frame::data)));
    request.headers_mut().entry(HOST).or_insert(HeaderValue::from_static("router-internal"));
    sender.send_request(request).await.context("the connection to the gateway broke")
}

/// Sends again only while the function is too new to be known, in which case nothing was called.
pub async fn call_once_known(
    cluster: &Cluster,
    namespace: &str,
    name: &str,
    request: &Request<Bytes>,
) -> Result<Response<Incoming>> {
    let mut missed = None;
    let known = poll(ROUTER_LAG, async || {
        let response = call(cluster, namespace, name, request.clone()).await?;
        if [headers::ROUTE_MISS, headers::COMPONENT].iter().all(|mark| response.headers().contains_key(mark)) {
            missed = Some(response);
            return Ok(None);
        }
        Ok(Some(response))
    });
    Ok(known.await?.or(missed).expect("there was an answer, known or missed"))
}

/// The URI of `request` is the path and query that the function sees.
pub async fn call(
    cluster: &Cluster,
    namespace: &str,
    function: &str,
    request: Request<Bytes>,
) -> Result<Response<Incoming>> {
    exchange(cluster, namespace, (Action::CallFunction, function), sized(request)).await
}

/// The gateway confines `request` to `namespace`.
pub async fn use_state(cluster: &Cluster, namespace: &str, request: Request<Bytes>) -> Result<Response<Incoming>> {
    exchange(cluster, namespace, (Action::UseState, ""), sized(request)).await
}

fn sized(mut request: Request<Bytes>) -> Request<Chunks> {
    let length = request.body().len();
    request.headers_mut().insert(CONTENT_LENGTH, length.into());
    request.map(|body| stream::iter([Ok(body)]).boxed())
}

async fn to_store(
    cluster: &Cluster,
    namespace: &str,
    ticket: (Action, &str),
    upload: Option<(u64, Chunks)>,
) -> Result<Response<Incoming>> {
    let (size, chunks) = upload.unwrap_or_else(|| (0, stream::empty().boxed()));
    let request = Request::post("/").header(CONTENT_LENGTH, size).body(chunks)?;
    let response = exchange(cluster, namespace, ticket, request).await?;
    if response.status().is_success() {
        return Ok(response);
    }
    let status = response.status();
    let message = String::from_utf8_lossy(&collect(response.into_body(), 1 << 16).await?).into_owned();
    Err(ApiError::new(status, message).into())
}

pub async fn upload(cluster: &Cluster, namespace: &str, bundle: &Bundle, what: &str) -> Result<()> {
    let progress = output::transfer(format!("Uploading {what} ({})", indicatif::HumanBytes(bundle.size)), bundle.size);
    let chunks = bundle.chunks()?.inspect_ok(move |chunk| progress.inc(chunk.len() as u64)).boxed();
    let ticket = (Action::UploadArchive, bundle.sha256.as_str());
    let stored = to_store(cluster, namespace, ticket, Some((bundle.size, chunks))).await;
    stored.map(drop).with_context(|| format!("cannot upload {what}"))
}

pub async fn download(cluster: &Cluster, namespace: &str, sha256: &Sha256) -> Result<Chunks> {
    let response = to_store(cluster, namespace, (Action::DownloadArchive, sha256.as_str()), None).await?;
    Ok(store::verified(chunks_of(response), sha256.clone()))
}

pub async fn delete(cluster: &Cluster, namespace: &str, sha256: &Sha256) -> Result<()> {
    to_store(cluster, namespace, (Action::DeleteArchive, sha256.as_str()), None).await.map(drop)
}

pub async fn list(cluster: &Cluster, namespace: &str) -> Result<Vec<Listed>> {
    let response = to_store(cluster, namespace, (Action::ListArchives, ""), None).await?;
    Ok(serde_json::from_slice(&collect(response.into_body(), LISTING_LIMIT).await?)?)
}

pub fn chunks_of(response: Response<Incoming>) -> Chunks {
    let cut_short = |error| io::Error::other(format!("the answer was cut short: {}", fissile_wire::causes(&error)));
    response.into_body().into_data_stream().map_err(cut_short).boxed()
}
