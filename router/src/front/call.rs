//! A request that has found its function: a slot, a connection, and the answer.

use std::{borrow::Cow, future::poll_fn, sync::Arc, time::Duration};

use bytes::Bytes;
use fissile_wire::headers::{ORIGINAL_PREFIX, ORIGINAL_URL};
use http::{HeaderMap, Response, StatusCode};
use hyper::{
    body::{Body as _, Incoming},
    upgrade::OnUpgrade,
};
use tokio::time::Instant;

use super::{
    Body, Request, UNCOUNTED,
    body::gather,
    failure::{Failure, empty, no_route},
    load_paths,
    recorder::CallRecorder,
    trace::Trace,
    tunnel,
};
use crate::{
    Router,
    budget::Share,
    catalog::{Function, RouteOptions},
    connections::Connection,
    dispatch::{Admission, Slot, Waited},
    queue::SlotUse,
    upstream::{Clock, Exchange, Fault, Outbound, Payload, wants_websocket},
};

/// A body up to this size is read before a slot is taken, so that a slow caller holds none.
pub(super) const SHORT_BODY: usize = 64 << 10;
/// How long a call goes from pod to pod while they refuse connections.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(10);

pub struct Call {
    pub function: Arc<Function>,
    /// `None` on the internal and the private port.
    pub route: Option<Arc<RouteOptions>>,
    /// The path that the function sees.
    pub path: Cow<'static, str>,
    /// What was cut off the front of that path.
    pub cut_prefix: String,
    /// The headers of the path's variables and of the caller's identity, ready to send.
    pub params_lines: Vec<u8>,
}

enum Answer {
    Whole(Response<Body>),
    Streamed(Box<Response<Exchange>>),
}

impl Call {
    /// What metrics and spans call its path.
    pub(super) fn pattern(&self) -> &Arc<str> {
        self.route.as_ref().map_or(&self.function.internal_path, |route| &route.pattern)
    }

    pub(super) async fn serve(&self, request: &mut Request, payload: Payload) -> Response<Body> {
        request.trace.iter_mut().for_each(|trace| trace.found(self));
        if self.is_asynchronous(request) {
            return Box::pin(self.accept(request, payload)).await;
        }
        let mut recorder = CallRecorder::begin(self, request);
        let answer = self.forward(request, payload, &mut recorder).await.unwrap_or_else(|failure| {
            recorder.failed(&failure, &request.router().metrics);
            Answer::Whole(failure.into_response(request.busy.port, &request.id, recorder.traceparent()))
        });
        let status = match &answer {
            Answer::Whole(response) => response.status(),
            Answer::Streamed(response) => response.status(),
        };
        recorder.answered(status, &request.router().metrics);
        let response = match answer {
            Answer::Whole(response) => return response,
            Answer::Streamed(response) => *response,
        };
        match request.parts.extensions.remove::<OnUpgrade>() {
            Some(caller) if status == StatusCode::SWITCHING_PROTOCOLS => {
                tunnel::open(response, caller, request.busy.again(), recorder)
            }
            _ => response.map(|exchange| Body::streamed(exchange, recorder)),
        }
    }

    /// Answers 204 once the function has a pod.
    pub(super) async fn load_only(&self, request: &Request) -> Response<Body> {
        let (router, now) = (request.router(), request.arrived);
        let call_queue = self.function.call_queue(&router.dispatcher);
        if !call_queue.has_pod()
            && let Err(refusal) = call_queue
                .acquire(self.function.policy(&router.settings), &mut Admission::new(now, &mut Waited::No), now)
                .await
        {
            return request.refuse(refusal.into());
        }
        request.answer("load-only", empty(StatusCode::NO_CONTENT))
    }

    async fn forward(
        &self,
        request: &mut Request,
        mut payload: Payload,
        recorder: &mut CallRecorder,
    ) -> Result<Answer, Failure> {
        if load_paths::is_standard(&self.path) {
            return Ok(Answer::Whole(no_route(StatusCode::NOT_FOUND)));
        }
        let (router, mut now) = (&*request.busy.router, request.arrived);
        let memory = match &payload {
            Payload::Stream(body) => reserve_for_short_body(router, body),
            Payload::Whole(_) => None,
        };
        payload = match payload {
            Payload::Stream(body) if body.is_end_stream() => Payload::Whole(Bytes::new()),
            Payload::Stream(body) if memory.is_some() => {
                Payload::Whole(Box::pin(gather(body, SHORT_BODY, &router.settings, |_| Ok(()))).await?.into())
            }
            payload => payload,
        };
        request.has_unread_body = matches!(payload, Payload::Stream(_));
        if !matches!(&payload, Payload::Whole(body) if body.is_empty()) {
            now = Instant::now();
        }
        let is_attempt = request.is_attempt();
        let (waited, mut trace) = recorder.notes();
        let place = if is_attempt { Admission::behind_callers(now, waited) } else { Admission::new(now, waited) };
        let Some((slot, connection, now)) = self.reach_pod(router, place, now, trace.as_deref_mut()).await? else {
            return Ok(Answer::Whole(no_route(StatusCode::NOT_FOUND)));
        };

        drop(memory);
        trace.into_iter().for_each(|trace| trace.calling(&slot.endpoint, &mut request.parts.headers));
        request.has_unread_body = false;
        let websocket = wants_websocket(&request.parts);
        let original = |name| is_attempt.then(|| str::from_utf8(request.parts.headers.get(name)?.as_bytes()).ok())?;
        let outbound = Outbound {
            request: &request.parts,
            path: &self.path,
            port: request.busy.port,
            peer: &request.busy.address,
            is_peer_trusted: request.busy.is_trusted,
            cut_prefix: original(ORIGINAL_PREFIX).unwrap_or(&self.cut_prefix),
            original_url: original(ORIGINAL_URL),
            host: request.host(),
            id: &request.id,
            lines: [self.function.header_lines.as_bytes(), &self.params_lines],
            websocket,
        };
        let clock = Clock::new(self.function.time_limit, router.settings.body_timeout, now);
        let mut sent = Sent { exchange: Some(Exchange::new(connection, slot, &outbound, payload, clock)), router };
        // The request's map, and its allocation, go on to hold the answer's headers.
        let head = sent.head(&mut request.parts.headers).await;
        let (status, mut exchange) = head.map_err(|fault| Failure::from(fault).delivered())?;
        let mut response = Response::new(());
        (*response.status_mut(), *response.headers_mut()) = (status, std::mem::take(&mut request.parts.headers));

        match status {
            StatusCode::SWITCHING_PROTOCOLS if websocket => Ok(Answer::Streamed(Box::new(response.map(|()| exchange)))),
            StatusCode::SWITCHING_PROTOCOLS => {
                Err(Failure::from(Fault::Runtime("switched protocols unasked".into())).delivered())
            }
            _ => Ok(match exchange.take_whole_body() {
                Some(body) => {
                    exchange.finish();
                    Answer::Whole(response.map(|()| Body::whole(body)))
                }
                None => Answer::Streamed(Box::new(response.map(|()| exchange))),
            }),
        }
    }

    /// A slot and a connection to its runtime, or `None` if the path is that runtime's load path.
    async fn reach_pod(
        &self,
        router: &Router,
        mut place: Admission<'_>,
        mut now: Instant,
        mut trace: Option<&mut Trace>,
    ) -> Result<Option<(Slot, Connection, Instant)>, Failure> {
        let (call_queue, policy) =
            (self.function.call_queue(&router.dispatcher), self.function.policy(&router.settings));
        let mut refused_since = None;
        trace.iter_mut().for_each(|trace| trace.wait.since = now);
        loop {
            let acquired = call_queue.acquire(policy, &mut place, now).await;
            if let Some(Trace { wait, .. }) = trace.as_deref_mut().filter(|_| *place.waited != Waited::No) {
                wait.until = Some(Instant::now());
                wait.load = router.dispatcher.loads.awaited(call_queue, wait.since, &acquired);
            }
            let mut slot = acquired?;
            if slot.endpoint.pod.load_path.as_ref().is_some_and(|load_path| load_paths::spells(&self.path, load_path)) {
                return Ok(None);
            }
            now = Instant::now();
            if let Some(connection) = slot.endpoint.reuse(now) {
                return Ok(Some((slot, connection, now)));
            }
            let connected = Box::pin(slot.endpoint.connect()).await;
            now = Instant::now();
            match connected {
                Ok(connection) => return Ok(Some((slot, connection, now))),
                Err(error) => {
                    slot.mark(SlotUse::ConnectionRefused);
                    if now.duration_since(*refused_since.get_or_insert(now)) >= REFUSAL_PATIENCE {
                        return Err(Failure::unreachable(&error));
                    }
                }
            }
        }
    }
}

/// `None` for a body that is long, or for which there is no memory. That one stays in its socket until it has a slot.
pub(super) fn reserve_for_short_body(router: &Router, body: &Incoming) -> Option<Share> {
    let length = usize::try_from(body.size_hint().exact()?).ok().filter(|length| (1..=SHORT_BODY).contains(length))?;
    router.body_memory.take(if length <= UNCOUNTED { 0 } else { length })
}

/// A call on its way. If the caller leaves, the runtime still works on it, and so it keeps its slot.
struct Sent<'a> {
    exchange: Option<Exchange>,
    router: &'a Router,
}

impl Sent<'_> {
    async fn head(&mut self, headers: &mut HeaderMap) -> Result<(StatusCode, Exchange), Fault> {
        let exchange = self.exchange.as_mut().expect("the head is awaited once");
        let status = poll_fn(|cx| exchange.poll_head(cx, headers)).await;
        let exchange = self.exchange.take().expect("the head is awaited once");
        match status {
            Ok(status) => Ok((status, exchange)),
            Err(fault) => {
                Box::pin(exchange.abandon(&fault)).await;
                Err(fault)
            }
        }
    }
}

impl Drop for Sent<'_> {
    fn drop(&mut self) {
        if let Some(mut exchange) = self.exchange.take().filter(Exchange::has_whole_request) {
            self.router.tasks.spawn(async move {
                if poll_fn(|cx| exchange.poll_head(cx, &mut HeaderMap::new())).await.is_ok() {
                    exchange.take_whole_body();
                    exchange.finish();
                }
            });
        }
    }
}
