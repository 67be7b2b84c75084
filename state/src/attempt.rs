//! Makes one attempt at a claimed call, through the router.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use fissile_delivery::{Attempt, Call, Invoker};
use fissile_wire::{
    headers::{INVOCATION_ATTEMPT, INVOCATION_DEPTH, INVOCATION_ID, REQUEST_ID},
    signing::Signer,
    state::{Envelope, MAX_BODY, POLICY_PATH, Policy, api::Answer},
};
use http::{HeaderValue, Method, Response, header::CONTENT_TYPE};
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::time::timeout;

use crate::{
    calls::{Claimed, EarlierAttempts, Outcome, Reason, Settlement, spans},
    clock,
    database::statements::rows,
    error::Error,
    memory::Memory,
    service::{Message, Service},
    settings::Settings,
};

/// So much of an answer is kept without asking for memory.
const SMALL_ANSWER: usize = 64 << 10;
/// An answer of unknown length gets this much next, so that a long stream of little text does not hold room for the most.
const MEDIUM_ANSWER: usize = 512 << 10;
/// Shorter than the time for which a router lets an answer go unread.
const MEMORY_PATIENCE: Duration = Duration::from_secs(20);

pub struct Caller {
    router: Invoker,
    service: Service,
    /// Apart, so that answers which trickle in keep no call from starting.
    request_memory: Memory,
    medium_answer_memory: Memory,
    large_answer_memory: Memory,
}

impl Caller {
    pub fn new(service: Service, settings: &Settings, signer: Signer) -> anyhow::Result<Self> {
        let router = match &settings.router {
            Some(address) => Invoker::at(address.clone(), signer),
            None => Invoker::new(&settings.namespace, signer)?,
        };
        let (request_memory, medium_answer_memory, large_answer_memory) = Default::default();
        Ok(Self { router, service, request_memory, medium_answer_memory, large_answer_memory })
    }

    pub async fn attempt(self: Arc<Self>, mut call: Claimed) {
        let span = spans::begin_attempt(&mut call);
        let (outcome, answer) = self.outcome(&mut call).await;
        let settlement = Box::new(Settlement { call, outcome, answer });
        spans::end_attempt(span, &settlement);
        let _ = self.service.writer.send(Message::Settle(settlement)).await;
    }

    async fn outcome(&self, call: &mut Claimed) -> (Outcome, Option<(Answer, Bytes)>) {
        let small_body = call.body.take();
        let Some(envelope) = &mut call.envelope else {
            return (Outcome::GivenUp { reason: Reason::Unreadable, cause: "its record cannot be read".into() }, None);
        };
        let policy = match envelope.policy.clone() {
            Some(policy) => Ok(policy),
            None => self.present_policy(envelope).await,
        };
        if let (None, Ok(policy)) = (&envelope.policy, &policy) {
            let _ = self.service.writer.send(Message::Capacity(call.lane.clone(), policy.capacity)).await;
        }
        envelope.policy = policy.clone().ok();
        let envelope = envelope.clone();

        let earlier = EarlierAttempts {
            attempts: call.attempts,
            interruptions: call.interruptions,
            first_due_at: call.first_due_at,
        };
        if earlier.is_too_old(envelope.policy.as_ref(), clock::now()) {
            let last = call.last_cause.as_ref().map(|cause| format!("; before that, {cause}")).unwrap_or_default();
            return (
                Outcome::GivenUp { reason: Reason::Expired, cause: format!("it waited past its maxAge{last}") },
                None,
            );
        }
        let body = match small_body {
            Some(body) => Ok(body),
            None => self.large_body(call).await.map_err(|error| error.to_string()),
        };
        let (policy, body) = match (policy, body) {
            (Ok(policy), Ok(body)) => (policy, body),
            (Err(cause), _) | (_, Err(cause)) => return (Outcome::Undelivered { cause }, None),
        };
        let (attempt, answer) = match self.router.send(request(call, &envelope, body)).await {
            Ok(response) => self.read(&envelope.namespace, response).await,
            Err(error) => (error.into(), None),
        };
        (earlier.judge(attempt, &policy, clock::now(), fastrand::f64()), answer)
    }

    async fn present_policy(&self, envelope: &Envelope) -> Result<Policy, String> {
        let callee = envelope.callee();
        let question = Call { target: format!("{POLICY_PATH}{callee}"), callee, ..Call::default() };
        let response = self.router.send(question).await.map_err(|error| error.to_string())?;
        match self.read(&envelope.namespace, response).await.0 {
            Attempt::Succeeded(answer) => serde_json::from_slice(&answer.body).map_err(|error| error.to_string()),
            Attempt::Undelivered(cause) | Attempt::Interrupted(cause) => Err(cause),
            Attempt::Failed(failure) | Attempt::Crashed(failure) => Err(failure.cause),
        }
    }

    async fn large_body(&self, call: &Claimed) -> Result<Bytes, Error> {
        let room = self.request_memory.of_namespace(&call.lane.namespace).reserve(call.size as usize).await;
        let query = rows!("SELECT body FROM calls WHERE id = $1", call.id.digits());
        let row: Option<(Vec<u8>,)> = query.fetch_optional(self.service.readers()).await?;
        Ok(room.fill(row.ok_or_else(|| Error::NotFound("the call was cancelled".into()))?.0))
    }

    /// Reads to the end even what is not kept, since until then the function is running.
    async fn read(&self, namespace: &str, response: Response<Incoming>) -> (Attempt, Option<(Answer, Bytes)>) {
        let (head, mut body) = response.into_parts();
        let expected = body.size_hint().exact().map_or(MAX_BODY, |length| length.min(MAX_BODY as u64) as usize);
        let (mut kept, mut room, mut limit, mut truncated) = (Vec::new(), None, SMALL_ANSWER, false);
        while let Some(frame) = body.frame().await {
            let data = match frame {
                Ok(frame) => frame.into_data().unwrap_or_default(),
                Err(error) if head.status.is_success() => return (Attempt::broke_off(&error), None),
                Err(_) => break,
            };
            let needed = (kept.len() + data.len()).min(expected);
            if !truncated && needed > limit {
                let (memory, bytes) = match needed <= MEDIUM_ANSWER {
                    true => (&self.medium_answer_memory, MEDIUM_ANSWER.min(expected)),
                    false => (&self.large_answer_memory, expected),
                };
                if let Ok(larger) = timeout(MEMORY_PATIENCE, memory.of_namespace(namespace).reserve(bytes)).await {
                    (room, limit) = (Some(larger), bytes);
                }
            }
            let space = limit - kept.len();
            truncated |= data.len() > space;
            kept.extend_from_slice(&data[..data.len().min(space)]);
        }
        let kept = match room {
            Some(room) => room.fill(kept),
            None => kept.into(),
        };
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default().into();
        let answer = Answer { status_code: head.status.as_u16(), content_type, bytes: kept.len(), truncated };
        (Attempt::from_response(head.status, head.headers, kept.clone()), Some((answer, kept)))
    }
}

fn request(call: &Claimed, envelope: &Envelope, body: Bytes) -> Call {
    let mut headers = envelope.headers.to_map();
    for (name, text) in [(INVOCATION_ID, &call.id.to_string()), (REQUEST_ID, &envelope.request_id)] {
        headers.extend(HeaderValue::try_from(text).map(|value| (name, value)));
    }
    headers.insert(INVOCATION_ATTEMPT, (call.attempts + call.interruptions + 1).into());
    headers.insert(INVOCATION_DEPTH, envelope.depth.into());
    let target = match &envelope.query {
        Some(query) => format!("{}?{query}", envelope.path),
        None => envelope.path.clone(),
    };
    Call { headers, body, ..Call::new(envelope.method.parse().unwrap_or(Method::POST), envelope.callee(), &target) }
}
