//! Delivers the events of one trigger, and notes the results for its status.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use fissile_delivery::{Call, Event, Outcome, Policy, Transport};
use fissile_traces::Span;
use fissile_wire::headers::{LOAD_ONLY, TRIGGER};
use http::HeaderValue;
use tokio_util::sync::CancellationToken;

use crate::{
    dead_letters::{DeadLetters, Letter, Unkept},
    progress::Progress,
    traces,
};

/// Where all triggers' events go.
#[derive(Clone)]
pub struct Outlets {
    pub transport: Arc<dyn Transport>,
    /// `None` in an install without the `state` service.
    pub dead_letters: Option<DeadLetters>,
}

#[derive(Clone)]
pub struct Deliverer {
    pub outlets: Outlets,
    /// The trigger, as `Kind/name`.
    pub source: String,
    pub progress: Arc<Progress>,
    notification_policy: Policy,
}

impl Deliverer {
    pub fn new(outlets: Outlets, source: String, progress: Arc<Progress>, notification_policy: Policy) -> Self {
        Self { outlets, source, progress, notification_policy }
    }

    pub async fn deliver(&self, event: &Event, policy: Policy, stop: &CancellationToken) -> Outcome {
        let mut event = event.clone();
        event.call.headers.extend(HeaderValue::try_from(&self.source).map(|source| (TRIGGER, source)));
        fissile_delivery::deliver(&*self.outlets.transport, &event, policy, &*self.progress, stop).await
    }

    /// Delivers a tick or a watch event, or gives it up. Returns false if it must come again.
    pub async fn notify(&self, event: &Event, stop: &CancellationToken) -> bool {
        let mut event = event.clone();
        let span = Span::joining(&mut event.call.headers);
        let outcome = self.deliver(&event, self.notification_policy, stop).await;
        traces::end_delivery(span, &self.source, None, &event, &outcome);
        let (failure, attempts) = match outcome {
            Outcome::Delivered(_) => return true,
            Outcome::Stopped => return false,
            Outcome::GivenUp { failure, attempts } => (failure, attempts),
        };
        let fate = match &self.outlets.dead_letters {
            None => Some(String::new()),
            Some(dead_letters) => {
                self.put_away(dead_letters, Letter::of_call(&self.source, &event.call, &failure, attempts), stop).await
            }
        };
        fate.map(|fate| self.progress.dropped(1, format!("{} ({}{fate})", event.id, failure.cause))).is_some()
    }

    /// Says what became of the letter, or gives `None` if the trigger stopped while there was no room for it.
    async fn put_away(&self, dead_letters: &DeadLetters, letter: Letter, stop: &CancellationToken) -> Option<String> {
        let id = letter.head.id;
        match dead_letters.keep_only_copy(&letter).await {
            Ok(()) => {}
            Err(Unkept::Full(verdict)) => {
                self.progress.set_obstacle(Some(verdict));
                let kept = stop.run_until_cancelled(dead_letters.keep_in_the_end(&letter)).await;
                self.progress.set_obstacle(None);
                kept?;
            }
            Err(Unkept::TooLarge) => return Some("; lost, since it is too large for a dead letter".into()),
            Err(Unkept::Away(cause)) => {
                let fate = if dead_letters.keep_later(letter) { "not stored yet" } else { "lost" };
                return Some(format!("; dead letter {id} is {fate}: {cause}"));
            }
        }
        Some(format!("; kept as dead letter {id}"))
    }

    /// Has the function of `call` loaded, without calling it. A failure shows again when it is called.
    pub async fn preload(&self, mut call: Call) {
        call.headers.insert(LOAD_ONLY, HeaderValue::from_static("1"));
        self.outlets.transport.attempt(call, false).await;
    }
}
