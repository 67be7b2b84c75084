//! A call that is to run later: it is handed to the `state` service, and answered with 202 once that has stored it.

use std::time::Duration;

use bytes::Bytes;
use fissile_crds::{Invocation, duration};
use fissile_process::Backoff;
use fissile_wire::{
    headers::{DEDUP_KEY, DELAY, INVOCATION_ID, INVOKE_MODE, ORIGINAL_PREFIX, ORIGINAL_URL},
    state::{self, Envelope, Headers, InvocationId, MAX_BODY, operations::Accept},
};
use http::{HeaderValue, Response, StatusCode};
use serde_json::json;
use tokio::time::timeout;

use super::{
    Body, Request, UNCOUNTED,
    body::gather,
    call::Call,
    failure::{Failure, answer, no_route},
    load_paths,
};
use crate::{
    Router,
    port::Port,
    upstream::{Payload, is_passed_on},
};

/// Long enough for the service's one pod to be replaced.
const PATIENCE: Duration = Duration::from_secs(20);
const BACKOFF: Backoff = Backoff::new(Duration::from_millis(50), Duration::from_millis(500));
const MAX_DEDUP_KEY: usize = 256;

impl Request {
    /// Whether this is the `state` service's attempt at a stored call.
    pub(super) fn is_attempt(&self) -> bool {
        self.busy.port == Port::Internal && self.parts.headers.contains_key(INVOCATION_ID)
    }
}

impl Call {
    pub(super) fn is_asynchronous(&self, request: &Request) -> bool {
        let headers = &request.parts.headers;
        let is_asked = headers.get(INVOKE_MODE).is_some_and(|mode| mode.as_bytes().eq_ignore_ascii_case(b"async"))
            || headers.contains_key(DELAY);
        is_asked && !request.is_attempt() || self.route.as_ref().is_some_and(|route| route.is_asynchronous)
    }

    pub(super) async fn accept(&self, request: &mut Request, payload: Payload) -> Response<Body> {
        if load_paths::is_standard(&self.path) {
            return request.answer("unmatched", no_route(StatusCode::NOT_FOUND));
        }
        match self.store(request, payload).await {
            Ok(id) => {
                let body = format!("{}\n", json!({"invocationId": id}));
                let mut response = answer(StatusCode::ACCEPTED, "application/json", body);
                response.headers_mut().extend(HeaderValue::try_from(id.to_string()).map(|id| (INVOCATION_ID, id)));
                request.answer("async", response)
            }
            Err(failure) => self.refuse(request, failure),
        }
    }

    async fn store(&self, request: &mut Request, payload: Payload) -> Result<InvocationId, Failure> {
        let envelope = self.envelope(request);
        let dedup_key = dedup_key(request)?.map(|key| of_caller(&envelope, &key));
        let accept =
            Accept { id: InvocationId::generate(), envelope, delay_ms: delay(request)?.as_millis() as u64, dedup_key };
        let router = &*request.busy.router;
        let state = router.state()?;
        let mut held = UNCOUNTED + accept.envelope.headers.iter().map(|(_, value)| value.len()).sum::<usize>();
        let mut memory = router.stored_call_memory.take(held).ok_or_else(overloaded)?;
        let body = match payload {
            Payload::Whole(body) if body.len() > MAX_BODY => return Err(Failure::body_too_large(MAX_BODY)),
            Payload::Whole(body) => body,
            Payload::Stream(body) => {
                let admit = |piece: &[u8]| {
                    held += piece.len();
                    memory.grow_to(held).then_some(()).ok_or_else(overloaded)
                };
                gather(body, MAX_BODY, &router.settings, admit).await?.into()
            }
        };
        request.has_unread_body = false;
        Ok(hand_over(state, &accept, body).await?)
    }

    fn envelope(&self, request: &Request) -> Envelope {
        let (parts, function) = (&request.parts, &self.function);
        let is_kept = |name: &str| is_stored(name) && is_passed_on(name, request.busy.port);
        let mut headers: Headers = parts.headers.iter().filter(|(name, _)| is_kept(name.as_str())).collect();
        for line in String::from_utf8_lossy(&self.params_lines).lines() {
            line.split_once(": ").into_iter().for_each(|(name, value)| headers.append(name, value));
        }
        if let Some(url) = parts.uri.path_and_query() {
            headers.append(ORIGINAL_URL.as_str(), url.as_str());
        }
        if !self.cut_prefix.is_empty() {
            headers.append(ORIGINAL_PREFIX.as_str(), &self.cut_prefix);
        }
        if request.busy.port == Port::Public && !request.host().is_empty() {
            headers.append("host", request.host());
        }
        Envelope {
            namespace: function.namespace.to_string(),
            function: function.name.to_string(),
            function_version: Some(function.version.to_string()).filter(|version| !version.is_empty()),
            method: parts.method.to_string(),
            path: self.path.to_string(),
            query: parts.uri.query().map(String::from),
            headers,
            request_id: request.id().to_owned(),
            depth: 0,
            policy: Some(function.invocation_policy()),
        }
    }
}

impl Router {
    pub(super) fn state(&self) -> Result<&state::Client, Failure> {
        let message = "this install has no state service, which asynchronous calls need";
        self.state.as_ref().ok_or_else(|| Failure::refused(StatusCode::NOT_IMPLEMENTED, "async_unavailable", message))
    }
}

/// `Authorization` and cookies are not among these, since a stored call can be read by all who work in its namespace.
fn is_stored(name: &str) -> bool {
    const STANDARD: [&str; 8] = [
        "accept",
        "accept-language",
        "baggage",
        "content-encoding",
        "content-type",
        "idempotency-key",
        "traceparent",
        "tracestate",
    ];
    let is_ours = name.starts_with("x-fission-") || name.starts_with("x-fissile-");
    STANDARD.contains(&name) || name.starts_with("ce-") || name.starts_with("x-") && !is_ours
}

fn delay(request: &Request) -> Result<Duration, Failure> {
    let Some(text) = request.parts.headers.get(DELAY) else { return Ok(Duration::ZERO) };
    match duration::parse(&String::from_utf8_lossy(text.as_bytes())) {
        Ok(delay) if delay <= Invocation::LONGEST_AGE => Ok(delay),
        Ok(_) => Err(Failure::bad_request("X-Fission-Delay is too long; write 168h or less")),
        Err(error) => Err(Failure::bad_request(format!("X-Fission-Delay: {error}"))),
    }
}

fn dedup_key(request: &Request) -> Result<Option<String>, Failure> {
    let Some(key) = request.parts.headers.get(DEDUP_KEY).filter(|key| !key.is_empty()) else { return Ok(None) };
    let text = str::from_utf8(key.as_bytes()).ok().filter(|text| text.len() <= MAX_DEDUP_KEY);
    let refusal =
        || Failure::bad_request(format!("X-Fission-Dedup-Key must be UTF-8 of at most {MAX_DEDUP_KEY} bytes"));
    Ok(Some(text.ok_or_else(refusal)?.to_owned()))
}

/// A caller whom the router has identified has keys of its own, so that nobody else's call can stand in for its call.
fn of_caller(envelope: &Envelope, key: &str) -> String {
    let names = ["x-fissile-caller", "x-fissile-key-name", "x-fissile-subject"];
    let caller = names.map(|name| envelope.headers.get(name).unwrap_or_default()).join(&b'\n');
    format!("{}/{key}", &fissile_crds::sha256_hex(&caller)[..32])
}

/// The id is the same each time, so a call whose reply was lost is not stored twice.
async fn hand_over(state: &state::Client, accept: &Accept, body: Bytes) -> Result<InvocationId, state::Error> {
    let (mut backoff, mut last) = (BACKOFF, None);
    let persist = async {
        loop {
            match state.ask(accept, body.clone()).await {
                Err(error) if error.passes_soon() => last = Some(error),
                reply => return reply,
            }
            backoff.wait().await;
        }
    };
    let reply = timeout(PATIENCE, persist).await;
    reply.unwrap_or_else(|elapsed| Err(last.unwrap_or_else(|| state::Error::Unreachable(elapsed.to_string()))))
}

fn overloaded() -> Failure {
    let message = "the router holds too many asynchronous calls that are not stored yet; try again";
    Failure::refused(StatusCode::SERVICE_UNAVAILABLE, "router_overloaded", message)
}

impl From<state::Error> for Failure {
    fn from(error: state::Error) -> Self {
        let reason = match error.status() {
            StatusCode::BAD_REQUEST => "bad_request",
            StatusCode::PAYLOAD_TOO_LARGE => "body_too_large",
            StatusCode::TOO_MANY_REQUESTS => "quota_exceeded",
            _ => "state_unavailable",
        };
        Self::refused(error.status(), reason, error.to_string()).by("state")
    }
}
