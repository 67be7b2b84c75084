//! Which failures are retried, how often, and after what pause.

use std::time::Duration;

use fissile_process::Backoff;
use http::StatusCode;
use tokio_util::sync::CancellationToken;

use crate::{Answer, Attempt, Event, FailedAttempt, Transport, attempt::is_transient};

/// For a router, a broker or an API server that is down. Its return is noticed within seconds.
pub const OUTAGE_BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(4));
/// A broken connection or a pod's death is not the event's fault, unless it happens to one event again and again.
pub const FREE_INTERRUPTIONS: u32 = 5;
/// With their pauses, these take about 45 s.
const NOTIFICATION_RETRIES: u32 = 7;

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    retries: u32,
    backoff: Backoff,
    free_interruptions: u32,
    /// Any failure is tried again, and a crash counts as an interruption.
    is_for_messages: bool,
    keeps_body: bool,
}

impl Policy {
    /// Ticks and watch events are tried again while the failure is transient. With no retries, a call that may
    /// have run is never made again.
    pub fn notification(max_retries: Option<i32>) -> Self {
        let retries = max_retries.map_or(NOTIFICATION_RETRIES, |given| given.max(0).unsigned_abs());
        Self {
            retries,
            backoff: Backoff::new(Duration::from_millis(500), Duration::from_secs(15)),
            free_interruptions: if retries == 0 { 0 } else { FREE_INTERRUPTIONS },
            is_for_messages: false,
            keeps_body: false,
        }
    }

    /// Messages: any failure is tried `retries` more times.
    pub fn message(retries: u32, keeps_body: bool) -> Self {
        let backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(10));
        Self { retries, backoff, free_interruptions: FREE_INTERRUPTIONS, is_for_messages: true, keeps_body }
    }
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Delivered(Answer),
    GivenUp {
        failure: FailedAttempt,
        attempts: u32,
    },
    /// Stopped between attempts. The event must come again.
    Stopped,
}

/// Is told how the delivery of an event goes.
pub trait Observer: Sync {
    fn starting(&self, event: &Event);

    /// The function could not be reached, or its call was interrupted.
    fn waiting(&self, cause: &str);

    fn failed(&self, failure: &FailedAttempt, retrying: bool);

    fn delivered(&self, status: StatusCode);
}

/// After `stop`, an attempt that is under way may end, and no other starts.
pub async fn deliver(
    transport: &dyn Transport,
    event: &Event,
    mut policy: Policy,
    observer: &dyn Observer,
    stop: &CancellationToken,
) -> Outcome {
    let (mut attempts, mut interruptions, mut outage) = (0, 0, OUTAGE_BACKOFF);
    observer.starting(event);
    while !stop.is_cancelled() {
        let is_free = interruptions < policy.free_interruptions;
        let failure = match transport.attempt(event.call.clone(), policy.keeps_body).await {
            Attempt::Succeeded(answer) => {
                observer.delivered(answer.status);
                return Outcome::Delivered(answer);
            }
            Attempt::Failed(failure) => failure,
            Attempt::Crashed(failure) if !(is_free && policy.is_for_messages) => failure,
            Attempt::Interrupted(cause) if !is_free => FailedAttempt::without_answer(cause),
            Attempt::Interrupted(cause) | Attempt::Crashed(FailedAttempt { cause, .. }) => {
                interruptions += 1;
                observer.waiting(&cause);
                stop.run_until_cancelled(outage.wait()).await;
                continue;
            }
            Attempt::Undelivered(cause) => {
                observer.waiting(&cause);
                stop.run_until_cancelled(outage.wait()).await;
                continue;
            }
        };
        attempts += 1;
        let worth_retrying = policy.is_for_messages || failure.status.is_none_or(is_transient);
        let retrying = worth_retrying && attempts <= policy.retries;
        observer.failed(&failure, retrying);
        if !retrying {
            return Outcome::GivenUp { failure, attempts: attempts + interruptions };
        }
        stop.run_until_cancelled(policy.backoff.wait()).await;
    }
    Outcome::Stopped
}
