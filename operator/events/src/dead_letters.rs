//! Hands events that were given up to the `state` service.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use fissile_crds::Verdict;
use fissile_delivery::{Call, FailedAttempt, OUTAGE_BACKOFF};
use fissile_wire::state::{self, Envelope, InvocationId, operations::KeepDeadLetter};
use futures::{FutureExt, future::BoxFuture};
use http::StatusCode;
use tokio::{sync::Semaphore, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

/// A source waits no longer than this to learn that the service is away.
const PATIENCE: Duration = Duration::from_secs(2);
/// For the letters that wait here while it is.
const WAITING_BYTES: usize = 16 << 20;
/// What the smallest counts as, which also bounds their number.
const SMALLEST_BYTES: usize = 4 << 10;
const SHUTDOWN_GRACE: Duration = Duration::from_secs(30);

/// The `state` service, or a stand-in in tests.
pub trait Keeper: Send + Sync {
    fn keep<'a>(&'a self, letter: &'a Letter) -> BoxFuture<'a, Result<(), state::Error>>;
}

impl Keeper for state::Client {
    fn keep<'a>(&'a self, letter: &'a Letter) -> BoxFuture<'a, Result<(), state::Error>> {
        self.ask(&letter.head, letter.body.clone()).boxed()
    }
}

#[derive(Clone, Debug)]
pub struct Letter {
    pub head: KeepDeadLetter,
    pub body: Bytes,
}

impl Letter {
    /// `source` is the trigger, as `Kind/name`.
    pub fn of_call(source: &str, call: &Call, failure: &FailedAttempt, attempts: u32) -> Self {
        let subpath = call.target.strip_prefix(&call.callee.path()).unwrap_or("/");
        let (path, query) = subpath.split_once('?').map_or((subpath, None), |(path, query)| (path, Some(query)));
        let envelope = Envelope {
            namespace: call.callee.namespace.clone(),
            function: call.callee.name.clone(),
            function_version: call.callee.qualifier.clone(),
            method: call.method.to_string(),
            path: path.into(),
            query: query.map(String::from),
            headers: call.headers.iter().collect(),
            request_id: failure.request_id.clone(),
            ..Envelope::default()
        };
        let is_refusal = failure.status.is_some_and(|status| status.is_client_error());
        let head = KeepDeadLetter {
            id: InvocationId::generate(),
            envelope,
            topic: None,
            source: source.into(),
            reason: if is_refusal { "http_4xx" } else { "retries exhausted" }.into(),
            cause: failure.with_excerpt(),
            attempts,
        };
        Self { head, body: call.body.clone() }
    }
}

/// Why a letter has not been stored.
#[derive(Debug)]
pub enum Unkept {
    /// Its source must wait.
    Full(Verdict),
    Away(String),
    TooLarge,
}

#[derive(Clone)]
pub struct DeadLetters {
    keeper: Arc<dyn Keeper>,
    waiting_memory: Arc<Semaphore>,
    /// From the moment that a letter has to wait here until the service next answers.
    is_away: Arc<AtomicBool>,
    finishing: TaskTracker,
    stopping: CancellationToken,
}

impl DeadLetters {
    /// `finishing` and `stopping` are the process's.
    pub fn new(keeper: Arc<dyn Keeper>, finishing: TaskTracker, stopping: CancellationToken) -> Self {
        let waiting_memory = Arc::new(Semaphore::new(WAITING_BYTES));
        Self { keeper, waiting_memory, is_away: Arc::default(), finishing, stopping }
    }

    /// A letter is stored once, however often it is given.
    pub async fn keep(&self, letter: &Letter) -> Result<(), Unkept> {
        if letter.body.len() > state::MAX_BODY {
            return Err(Unkept::TooLarge);
        }
        let kept = self.keeper.keep(letter).await.map_err(|error| match error.status() {
            StatusCode::TOO_MANY_REQUESTS => Unkept::Full(Verdict::no("DeadLettersFull", error.to_string())),
            StatusCode::PAYLOAD_TOO_LARGE => Unkept::TooLarge,
            _ => Unkept::Away(error.to_string()),
        });
        if !matches!(kept, Err(Unkept::Away(_))) {
            self.is_away.store(false, Ordering::Relaxed);
        }
        kept
    }

    /// For a source that must go on while the service is away.
    pub async fn keep_promptly(&self, letter: &Letter) -> Result<(), Unkept> {
        let silent = || Unkept::Away("the state service does not answer".into());
        timeout(PATIENCE, self.keep(letter)).await.unwrap_or_else(|_| Err(silent()))
    }

    /// For a source that has no other copy, and cannot afford to learn again and again that the service is away.
    /// If its trigger is deleted meanwhile, and this future with it, the letter is stored all the same.
    pub async fn keep_only_copy(&self, letter: &Letter) -> Result<(), Unkept> {
        if self.is_away.load(Ordering::Relaxed) && letter.body.len() <= state::MAX_BODY {
            return Err(Unkept::Away("the state service is away".into()));
        }
        let mut unanswered = Unanswered(self, Some(letter));
        let kept = self.keep_promptly(letter).await;
        unanswered.1 = None;
        kept
    }

    /// Resolves once the letter is stored, which may be never.
    pub async fn keep_in_the_end(&self, letter: &Letter) {
        let mut backoff = OUTAGE_BACKOFF;
        loop {
            backoff.wait().await;
            if self.keep(letter).await.is_ok() {
                return;
            }
        }
    }

    /// Holds the letter in memory until it is stored. Returns false if there is no room.
    pub fn keep_later(&self, letter: Letter) -> bool {
        let bytes = letter.body.len().clamp(SMALLEST_BYTES, WAITING_BYTES) as u32;
        let Ok(memory) = self.waiting_memory.clone().try_acquire_many_owned(bytes) else { return false };
        self.is_away.store(true, Ordering::Relaxed);
        let this = self.clone();
        self.finishing.spawn(async move {
            tokio::select! {
                () = this.keep_in_the_end(&letter) => {}
                () = this.stopping.cancelled().then(|()| tokio::time::sleep(SHUTDOWN_GRACE)) => {
                    let KeepDeadLetter { envelope: Envelope { namespace, request_id, .. }, source, .. } = &letter.head;
                    tracing::error!(namespace, source, request_id, "a dead letter is lost: the state service is away");
                }
            }
            drop(memory);
        });
        true
    }
}

struct Unanswered<'a>(&'a DeadLetters, Option<&'a Letter>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(letter) = self.1 {
            self.0.keep_later(letter.clone());
        }
    }
}
