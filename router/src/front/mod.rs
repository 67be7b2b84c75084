//! The ports: connections, and what every request on them goes through.

mod asynchronous;
mod body;
mod call;
mod failure;
mod guard;
mod head_scan;
mod internal;
mod load_paths;
mod login;
mod paths;
mod private;
mod public;
mod recorder;
mod socket;
mod spellings;
mod state_api;
mod trace;
mod tunnel;

use std::{convert::Infallible, pin::pin, sync::Arc};

use bytes::Bytes;
use fissile_process::accept;
use fissile_traces::TRACEPARENT;
use fissile_wire::headers::REQUEST_ID;
use http::{
    HeaderMap, HeaderValue, Method, Response, StatusCode, Version,
    header::{CONNECTION, HOST, TRANSFER_ENCODING, VARY, X_CONTENT_TYPE_OPTIONS},
    request::Parts,
};
use hyper::{
    body::{Body as _, Incoming},
    service::service_fn,
};
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    server::conn::auto::Builder,
};
use tokio::{
    net::{TcpListener, TcpStream},
    time::Instant,
};

use self::{
    body::Body,
    failure::Failure,
    socket::{ActiveRequest, Caller, Socket, probe_when_quiet, turn_away},
    trace::Trace,
};
pub use self::{internal::SignedBodies, login::Login};
use crate::{
    Router,
    budget::{Budget, Share},
    port::Port,
};

const MAX_HEAD: usize = 64 << 10;
/// What one HTTP/2 stream may have in the router's buffers, each way.
const BUFFER: usize = 128 << 10;
/// A head or a body up to this size is not counted against any budget.
const UNCOUNTED: usize = 4 << 10;
const MAX_STREAMS: u32 = 256;
const MAX_REQUEST_ID: usize = 192;

/// A request without its body.
struct Request {
    parts: Parts,
    id: HeaderValue,
    arrived: Instant,
    busy: ActiveRequest,
    /// If so at the answer, the connection ends: the rest of the body would be taken for a slow head.
    has_unread_body: bool,
    /// Until a call's recorder takes it over.
    trace: Option<Box<Trace>>,
}

pub async fn listen(router: &Arc<Router>, listener: TcpListener, port: Port) -> Infallible {
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().title_case_headers(true).max_buf_size(MAX_HEAD).header_read_timeout(None);
    http.http2().max_header_list_size(MAX_HEAD as u32).max_concurrent_streams(MAX_STREAMS).max_send_buf_size(BUFFER);
    // Streams that wait in a queue must not use up the window of those that run.
    http.http2().initial_stream_window_size(BUFFER as u32).initial_connection_window_size(BUFFER as u32 * MAX_STREAMS);
    let http = Arc::new(http);
    let places = Budget::new(router.settings.connection_limit.get());
    loop {
        let (socket, peer) = accept(&listener).await;
        match places.take(1) {
            Some(place) => {
                let caller = Arc::new(Caller::new(router.clone(), peer.ip(), port, place));
                router.tasks.spawn(converse(caller, http.clone(), socket));
            }
            None => turn_away(router, &socket),
        }
    }
}

async fn converse(caller: Arc<Caller>, http: Arc<Builder<TokioExecutor>>, socket: TcpStream) {
    // This fails only on a connection that is already broken, which the first read then finds.
    let _ = socket.set_nodelay(true);
    probe_when_quiet(&socket);
    let socket = TokioIo::new(Socket::new(socket, caller.clone()));
    let service = service_fn(|request: http::Request<Incoming>| {
        let (busy, two_lengths) = caller.begin(request.headers().contains_key(TRANSFER_ENCODING));
        handle(request, busy, two_lengths)
    });
    let mut connection = pin!(http.serve_connection_with_upgrades(socket, service));
    let ended = tokio::select! {
        biased;
        ended = connection.as_mut() => ended,
        () = caller.router.closing.cancelled() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = ended {
        tracing::debug!(peer = caller.address, %error, "a caller's connection ended");
    }
}

async fn handle(
    request: http::Request<Incoming>,
    busy: ActiveRequest,
    two_lengths: bool,
) -> Result<Response<Body>, Infallible> {
    let (mut parts, body) = request.into_parts();
    let (id, has_unread_body) = (request_id(&parts.headers), !body.is_end_stream());
    let trace = Trace::begin(&mut parts, busy.port, &id);
    let mut request = Request { id, parts, arrived: Instant::now(), busy, has_unread_body, trace };
    let checked = check_size(&request.parts).and_then(|size| check_framing(&request.parts, two_lengths).map(|()| size));
    let misframed = checked.is_err();
    let memory = checked.and_then(|head_size| reserve_for_stream(&request, head_size, &body));
    let (checked, _memory) = match memory {
        Ok(share) => (Ok(()), share),
        Err(failure) => (Err(failure), None),
    };
    let mut response = match (checked, request.busy.port) {
        (Err(failure), _) => request.refuse(failure),
        (Ok(()), Port::Public) => public::serve(&mut request, body).await,
        (Ok(()), Port::Internal) => internal::serve(&mut request, body).await,
        (Ok(()), Port::Private) => private::serve(&mut request, body).await,
    };

    let Request { parts, id, busy, has_unread_body, trace, .. } = request;
    if let Some(mut trace) = trace {
        trace.answered(response.status());
    }
    let last = match response.status() {
        StatusCode::SWITCHING_PROTOCOLS => false,
        StatusCode::REQUEST_TIMEOUT | StatusCode::PAYLOAD_TOO_LARGE => true,
        _ => misframed || has_unread_body || busy.router.leaving.is_cancelled() || busy.should_make_room(),
    };
    let headers = response.headers_mut();
    headers.insert(REQUEST_ID, id);
    headers.entry(X_CONTENT_TYPE_OPTIONS).or_insert(const { HeaderValue::from_static("nosniff") });
    if !headers.get_all(VARY).iter().any(|value| value == "Origin") {
        headers.append(VARY, const { HeaderValue::from_static("Origin") });
    }
    if last && parts.version != Version::HTTP_2 {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    if parts.method == Method::HEAD {
        // hyper would send the text of a failure to an HTTP/2 caller.
        *response.body_mut() = Body::whole(Bytes::new());
    }
    Ok(response.map(|body| body.deliver(busy, parts.version)))
}

/// An HTTP/2 stream holds its own head, and its body arrives whether or not anybody reads it.
fn reserve_for_stream(request: &Request, head_size: usize, body: &Incoming) -> Result<Option<Share>, Failure> {
    let body_size = body.size_hint().exact().and_then(|size| usize::try_from(size).ok()).unwrap_or(BUFFER);
    let size = head_size + if body.is_end_stream() { 0 } else { body_size.min(BUFFER) };
    if request.parts.version != Version::HTTP_2 || size <= UNCOUNTED {
        return Ok(None);
    }
    let message = "the router holds too many requests; try again";
    let overloaded = || Failure::refused(StatusCode::SERVICE_UNAVAILABLE, "router_overloaded", message);
    request.router().body_memory.take(size).map(Some).ok_or_else(overloaded)
}

/// Gives the size of the head. hyper's own limit is on its buffer, which one read can overshoot.
fn check_size(request: &Parts) -> Result<usize, Failure> {
    let fields = request.headers.iter().map(|(name, value)| name.as_str().len() + value.len() + ": \r\n".len());
    let size = fields.sum::<usize>() + request.uri.path_and_query().map_or(0, |uri| uri.as_str().len());
    if size <= MAX_HEAD {
        return Ok(size);
    }
    let message = format!("the request's URL and headers are over the limit of {MAX_HEAD} bytes");
    Err(Failure::refused(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, "headers_too_large", message))
}

/// Refuses what two servers could read in two ways, as far as hyper has let it through.
fn check_framing(request: &Parts, two_lengths: bool) -> Result<(), Failure> {
    let mut codings = request.headers.get_all(TRANSFER_ENCODING).iter();
    let mut hosts = request.headers.get_all(HOST).iter();
    let is_host = |byte: &u8| byte.is_ascii_alphanumeric() || b".-:_[]%~".contains(byte);
    let problem = match (codings.next(), codings.next(), hosts.next(), hosts.next()) {
        _ if two_lengths => "it has both Content-Length and Transfer-Encoding",
        (Some(coding), more, ..) if more.is_some() || !coding.as_bytes().eq_ignore_ascii_case(b"chunked") => {
            "its Transfer-Encoding is not just chunked"
        }
        (.., Some(_)) => "it has two Host headers",
        (.., None, _) if request.version == Version::HTTP_11 => "it has no Host header",
        (.., Some(host), _) if !host.as_bytes().iter().all(is_host) => "its Host header is not a host",
        _ if request.uri.authority().is_some_and(|host| !host.as_str().as_bytes().iter().all(is_host)) => {
            "its authority is not a host"
        }
        _ => return Ok(()),
    };
    Err(Failure::bad_request(format!("the request is malformed: {problem}")))
}

fn request_id(headers: &HeaderMap) -> HeaderValue {
    let usable =
        |id: &&HeaderValue| (1..=MAX_REQUEST_ID).contains(&id.len()) && id.as_bytes().iter().all(u8::is_ascii_graphic);
    headers.get(REQUEST_ID).filter(usable).cloned().unwrap_or_else(|| {
        // The id is no secret, so it is not worth the system call that `Uuid::new_v4` makes.
        let id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_ne_bytes()).into_uuid().hyphenated();
        HeaderValue::from_str(id.encode_lower(&mut uuid::Uuid::encode_buffer())).expect("a UUID is a header value")
    })
}

impl Request {
    fn router(&self) -> &Router {
        &self.busy.router
    }

    fn id(&self) -> &str {
        self.id.to_str().unwrap_or_default()
    }

    fn host(&self) -> &str {
        let header = || self.parts.headers.get(HOST)?.to_str().ok();
        self.parts.uri.authority().map(|authority| authority.as_str()).or_else(header).unwrap_or_default()
    }

    /// Counts an answer that involved no function. `path` is a label, and never the caller's text.
    fn answer(&self, path: &'static str, response: Response<Body>) -> Response<Body> {
        self.trace.iter().for_each(|trace| trace.labelled(path));
        self.router().metrics.answered_itself(path, &self.parts.method, response.status(), self.arrived.elapsed());
        response
    }

    fn refuse(&self, failure: Failure) -> Response<Body> {
        self.refuse_for(None, failure)
    }

    fn refuse_for(&self, function: Option<(&str, &str)>, failure: Failure) -> Response<Body> {
        failure.report(&self.router().metrics, self.id(), function);
        self.trace.iter().for_each(|trace| trace.failed(failure.reason));
        self.answer("refused", failure.into_response(self.busy.port, &self.id, self.parts.headers.get(TRACEPARENT)))
    }
}
