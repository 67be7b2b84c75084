//! What follows from an attempt, under a call's policy. It does no I/O.

use std::time::Duration;

use fissile_delivery::{Attempt, FREE_INTERRUPTIONS, FailedAttempt, is_transient};
use fissile_process::Backoff;
use fissile_wire::state::Policy;

use crate::clock::millis;

/// For a call whose function is not known, so that its policy is not either.
const DEFAULT_MAX_AGE: Duration = Duration::from_secs(6 * 3600);

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Succeeded,
    /// The call did not reach its function, and uses up nothing.
    Undelivered {
        cause: String,
    },
    Interrupted {
        cause: String,
    },
    Retry {
        cause: String,
        due_at: i64,
    },
    GivenUp {
        reason: Reason,
        cause: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Refused,
    RetriesExhausted,
    Expired,
    Unreadable,
}

impl Reason {
    /// Fission's words for a dead letter, and for a destination.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Refused => ("http_4xx", "Http4xx"),
            Self::RetriesExhausted => ("retries exhausted", "RetriesExhausted"),
            Self::Expired => ("expired", "EventAgeExceeded"),
            Self::Unreadable => ("undecodable_envelope", "Undecodable"),
        }
    }
}

/// A call's past, before the attempt that is judged.
#[derive(Clone, Copy)]
pub struct EarlierAttempts {
    pub attempts: u32,
    pub interruptions: u32,
    pub first_due_at: i64,
}

impl EarlierAttempts {
    pub fn is_too_old(self, policy: Option<&Policy>, at: i64) -> bool {
        let max_age = policy.map_or(DEFAULT_MAX_AGE, |policy| Duration::from_millis(policy.max_age_ms));
        at - self.first_due_at > millis(max_age)
    }

    /// `random` is from 0 to 1.
    pub fn judge(self, attempt: Attempt, policy: &Policy, now: i64, random: f64) -> Outcome {
        let failure = match attempt {
            Attempt::Succeeded(_) => return Outcome::Succeeded,
            Attempt::Undelivered(cause) => return Outcome::Undelivered { cause },
            Attempt::Interrupted(cause) if self.interruptions < FREE_INTERRUPTIONS => {
                return Outcome::Interrupted { cause };
            }
            Attempt::Interrupted(cause) => FailedAttempt::without_answer(cause),
            Attempt::Failed(failure) | Attempt::Crashed(failure) => failure,
        };
        let (status, cause) = (failure.status, failure.with_excerpt());
        let attempts = self.attempts + 1;
        let [base, cap] = [policy.backoff_base_ms, policy.backoff_cap_ms].map(Duration::from_millis);
        let pause = Backoff::new(base.min(cap), cap).after(attempts).mul_f64(if policy.jitter { random } else { 1.0 });
        let due_at = now.saturating_add(millis(pause));
        let reason = if status.is_some_and(|status| status.is_client_error() && !is_transient(status)) {
            Reason::Refused
        } else if attempts >= policy.max_attempts {
            Reason::RetriesExhausted
        } else if self.is_too_old(Some(policy), due_at) {
            Reason::Expired
        } else {
            return Outcome::Retry { cause, due_at };
        };
        Outcome::GivenUp { reason, cause }
    }
}

#[cfg(test)]
mod tests {
    use http::StatusCode;

    use super::*;

    const POLICY: Policy = Policy {
        max_attempts: 100,
        backoff_base_ms: 1000,
        backoff_cap_ms: 5000,
        jitter: false,
        max_age_ms: 60_000,
        capacity: None,
        on_success: None,
        on_failure: None,
    };

    fn after(attempts: u32) -> EarlierAttempts {
        EarlierAttempts { attempts, interruptions: 0, first_due_at: 0 }
    }

    fn answered(status: u16) -> Attempt {
        Attempt::from_response(StatusCode::from_u16(status).unwrap(), Default::default(), "why\n".into())
    }

    fn summary(outcome: Outcome) -> Result<i64, Reason> {
        match outcome {
            Outcome::Retry { due_at, .. } => Ok(due_at),
            Outcome::GivenUp { reason, .. } => Err(reason),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn pauses_double_to_the_cap_until_attempts_or_age_run_out() {
        let judged = |attempts, now| summary(after(attempts).judge(answered(500), &POLICY, now, 0.5));
        assert_eq!([0, 1, 2, 3, 98].map(|attempts| judged(attempts, 0)), [1000, 2000, 4000, 5000, 5000].map(Ok));
        assert_eq!(judged(99, 0), Err(Reason::RetriesExhausted));
        assert_eq!([judged(0, 59_000), judged(0, 59_001)], [Ok(60_000), Err(Reason::Expired)]);
        assert_eq!(summary(after(1).judge(answered(500), &Policy { jitter: true, ..POLICY }, 0, 0.25)), Ok(500));
    }

    #[test]
    fn a_4xx_is_final_unless_it_says_not_now() {
        let judged = |status| after(0).judge(answered(status), &POLICY, 0, 0.0);
        let cause = "the function answered 422: why".to_owned();
        assert_eq!(judged(422), Outcome::GivenUp { reason: Reason::Refused, cause });
        assert_eq!([302, 408, 429].map(judged).map(summary), [Ok(1000); 3]);
        assert_eq!(judged(204), Outcome::Succeeded);
    }

    #[test]
    fn only_the_first_interruptions_are_free() {
        let once = Policy { max_attempts: 1, ..POLICY };
        let judged = |interruptions| {
            EarlierAttempts { interruptions, ..after(0) }.judge(Attempt::Interrupted("x".into()), &once, 0, 0.0)
        };
        assert_eq!(judged(4), Outcome::Interrupted { cause: "x".into() });
        assert_eq!(summary(judged(5)), Err(Reason::RetriesExhausted));
    }
}
