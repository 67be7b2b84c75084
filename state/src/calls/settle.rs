//! Records how attempts ended. A call that was cancelled meanwhile, or has passed to another replica, is left alone.

mod destination;

use std::collections::HashSet;

use bytes::Bytes;
use fissile_wire::state::api::{Answer, Invocation, Phase};
use sqlx::Row as _;

use super::{
    accept,
    claim::Claimed,
    outcome::{Outcome, Reason},
    results::{self, NewResult},
    scheduler::Reach,
};
use crate::{
    clock,
    database::statements::{for_ids, short_text, sql},
    dead_letters,
    transaction::Transaction,
    usage::Amount,
};

pub struct Settlement {
    pub call: Claimed,
    pub outcome: Outcome,
    pub answer: Option<(Answer, Bytes)>,
}

impl Settlement {
    pub fn reach(&self) -> Reach {
        match self.outcome {
            Outcome::Undelivered { .. } => Reach::Unreachable,
            Outcome::GivenUp { reason: Reason::Expired | Reason::Unreadable, .. } if self.answer.is_none() => {
                Reach::Untried
            }
            _ => Reach::Reached,
        }
    }

    /// The `outcome` in metrics.
    pub fn label(&self) -> &'static str {
        match self.outcome {
            Outcome::Succeeded => "succeeded",
            Outcome::Undelivered { .. } => "undelivered",
            Outcome::Interrupted { .. } | Outcome::Retry { .. } => "retried",
            Outcome::GivenUp { .. } => "given_up",
        }
    }

    /// How often the function was called, this time included.
    fn attempts(&self) -> u32 {
        self.call.attempts + self.call.interruptions + u32::from(self.reach() == Reach::Reached)
    }

    fn request_id(&self) -> &str {
        self.call.envelope.as_ref().map_or("", |envelope| &envelope.request_id)
    }

    fn invocation(&self, now: i64) -> Invocation {
        let (state, cause) = match &self.outcome {
            Outcome::GivenUp { reason, cause } => (Phase::Failed, Some(format!("{}: {cause}", reason.words().0))),
            _ => (Phase::Succeeded, None),
        };
        Invocation {
            id: self.call.id,
            namespace: self.call.lane.namespace.to_string(),
            function: self.call.lane.callee.to_string(),
            state,
            attempts: self.attempts(),
            request_id: self.request_id().to_owned(),
            enqueued_at: clock::text(self.call.enqueued_at),
            next_attempt_at: None,
            finished_at: Some(clock::text(now)),
            cause,
            result: self.answer.as_ref().map(|(answer, _)| answer.clone()),
        }
    }
}

pub async fn settle(transaction: &mut Transaction<'_>, replica: &str, all: &[Settlement]) -> sqlx::Result<()> {
    let (now, mut ended) = (transaction.now, Vec::new());
    for settlement in all {
        let (cause, due_at, attempts, interruptions) = match &settlement.outcome {
            Outcome::Succeeded | Outcome::GivenUp { .. } => {
                ended.push(settlement);
                continue;
            }
            Outcome::Undelivered { cause } => (cause, now, 0_i64, 0_i64),
            Outcome::Interrupted { cause } => (cause, now + 500 * i64::from(settlement.call.interruptions + 1), 0, 1),
            Outcome::Retry { cause, due_at } => (cause, *due_at, 1, 0),
        };
        let statement = "UPDATE calls SET owner = NULL, due_at = $1, cause = $2, attempts = attempts + $3,
            interruptions = interruptions + $4 WHERE id = $5 AND owner = $6";
        let id = settlement.call.id.digits();
        let update = sql!(statement, due_at, short_text(cause), attempts, interruptions, id, replica);
        update.execute(transaction.connection()).await?;
        transaction.effects.due.push((settlement.call.lane.clone(), due_at));
    }
    finish(transaction, replica, ended).await
}

async fn finish(transaction: &mut Transaction<'_>, replica: &str, mut ended: Vec<&Settlement>) -> sqlx::Result<()> {
    let ids = |ended: &[&Settlement]| ended.iter().map(|it| it.call.id.digits()).collect::<Vec<_>>();
    let query = "SELECT id FROM calls WHERE owner = {value} AND id IN ({ids})";
    let ours = for_ids(transaction.connection, query, Some(replica), &ids(&ended)).await?;
    let ours: HashSet<&str> = ours.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?;
    ended.retain(|settlement| ours.contains(&*settlement.call.id.digits()));

    let (mut results, mut next_calls) = (Vec::new(), Vec::new());
    for settlement in &ended {
        let Settlement { call, outcome, answer } = settlement;
        transaction.ledger.add(call.lane.account(), Amount::removed([call.size]));
        next_calls.extend(destination::tell(transaction, settlement).await?);
        if let Outcome::GivenUp { reason, cause } = outcome {
            let function = call.lane.callee.split(':').next().unwrap_or_default();
            let (id, namespace, request_id) = (call.id, &*call.lane.namespace, settlement.request_id());
            tracing::warn!(%id, namespace, function, request_id, reason = reason.words().0, "gave up a call");
            let (reason, attempts) = (reason.words().0, settlement.attempts());
            let letter = dead_letters::GivenUpCall {
                id,
                namespace,
                function,
                reason,
                cause,
                request_id,
                attempts,
                size: call.size,
            };
            dead_letters::keep_call(transaction, letter).await?;
        }
        let body = answer.as_ref().map(|(_, body)| body.clone()).unwrap_or_default();
        results.push(NewResult { invocation: settlement.invocation(transaction.now), body });
    }
    for_ids(transaction.connection, "DELETE FROM calls WHERE id IN ({ids})", None, &ids(&ended)).await?;
    accept::insert(transaction, &next_calls).await?;
    results::insert(transaction, results).await
}
