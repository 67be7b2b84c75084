//! The one task that writes. All that arrives during a transaction goes into the next, and shares its sync.
//!
//! A transaction also claims the calls that are due, so a new call can start after a single commit.

use std::{collections::HashSet, sync::Arc, time::Duration};

use fissile_process::Backoff;
use fissile_wire::state::InvocationId;
use sqlx::{AnyConnection, Executor};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    attempt::Caller,
    calls::{self, Arrival, Claim, Recovery, Scheduler, Settlement},
    clock,
    error::{Error, Result},
    service::{Change, Message, Service},
    settings::Settings,
    topics,
    transaction::{Effects, Transaction},
    usage::{Ledger, Quotas},
};

const BATCH: usize = 256;
const RECOVERY_INTERVAL: Duration = Duration::from_secs(5);
/// A connection to PostgreSQL can die without a word.
const BEGIN_DEADLINE: Duration = Duration::from_secs(15);
const TRANSACTION_DEADLINE: Duration = Duration::from_secs(40);
const OUTAGE_BACKOFF: Backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(1));
/// How long a replica that has others beside it goes on after SIGTERM, while the Service turns to them.
const LINGER: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Batch {
    arrivals: Vec<Arrival>,
    replies: Vec<oneshot::Sender<Result<InvocationId>>>,
    changes: Vec<Box<dyn Change>>,
}

struct Committed {
    accepted: Vec<Result<InvocationId>>,
    claims: Vec<Claim>,
    effects: Effects,
}

/// After SIGTERM.
struct Drain {
    /// A lone replica goes on starting calls until these have ended, since nobody else would.
    earlier_calls: HashSet<InvocationId>,
    linger_until: Instant,
}

pub struct Writer {
    service: Service,
    inbox: mpsc::Receiver<Message>,
    caller: Arc<Caller>,
    quotas: Quotas,
    connection: Option<AnyConnection>,
    ledger: Ledger,
    scheduler: Scheduler,
    recovery: Recovery,
    recover_at: Instant,
    /// From a call's claim until its settlement is committed.
    running: HashSet<InvocationId>,
    unsaved: Vec<Settlement>,
    drain: Option<Drain>,
}

impl Writer {
    pub fn new(service: Service, inbox: mpsc::Receiver<Message>, caller: Caller, settings: &Settings) -> Self {
        Self {
            service,
            inbox,
            caller: Arc::new(caller),
            quotas: settings.quotas,
            connection: None,
            ledger: Ledger::default(),
            scheduler: Scheduler::new(settings.running, settings.running_per_function),
            recovery: Recovery::new(),
            recover_at: Instant::now(),
            running: HashSet::new(),
            unsaved: Vec::new(),
            drain: None,
        }
    }

    /// Returns after `stopping`, once no call is running.
    pub async fn run(mut self, stopping: CancellationToken) {
        let (mut backoff, mut messages) = (OUTAGE_BACKOFF, Vec::new());
        while !self.is_drained() {
            let wake_at = self.wake_at();
            tokio::select! {
                biased;
                () = stopping.cancelled(), if self.drain.is_none() => {
                    let linger = if self.service.database.is_shared() { LINGER } else { Duration::ZERO };
                    self.drain = Some(Drain { earlier_calls: self.running.clone(), linger_until: Instant::now() + linger });
                    continue;
                }
                _ = self.inbox.recv_many(&mut messages, BATCH) => {}
                () = sleep_until(wake_at) => {}
            }
            let mut batch = self.sort(messages.drain(..));
            let timer = self.service.metrics.commits.start_timer();
            let committed = self.commit(&mut batch).await;
            drop(timer);
            self.service.metrics.database_up.set(committed.is_ok().into());
            match committed {
                Ok(committed) => {
                    backoff.reset();
                    self.announce(batch, committed);
                }
                Err(error) => {
                    self.refuse(batch, &error);
                    backoff.wait().await;
                }
            }
        }
        // The last replies are still on their way out.
        tokio::time::sleep(Duration::from_millis(50)).await;
    }

    fn is_drained(&self) -> bool {
        self.running.is_empty() && self.drain.as_ref().is_some_and(|drain| Instant::now() >= drain.linger_until)
    }

    fn may_claim(&self) -> bool {
        let is_alone = !self.service.database.is_shared();
        self.drain.as_ref().is_none_or(|drain| is_alone && !drain.earlier_calls.is_disjoint(&self.running))
    }

    fn wake_at(&mut self) -> Instant {
        let (now, stored_now) = (Instant::now(), clock::now());
        let due = self.scheduler.next_turn(stored_now).filter(|_| self.may_claim());
        let due = due.map(|at| now + Duration::from_millis((at - stored_now).max(0).unsigned_abs()));
        let linger = self.drain.as_ref().map(|drain| drain.linger_until).filter(|until| *until > now);
        let unsaved = (!self.unsaved.is_empty()).then_some(now);
        [due, linger, unsaved].into_iter().flatten().fold(self.recover_at, Instant::min)
    }

    fn sort(&mut self, messages: impl Iterator<Item = Message>) -> Batch {
        let mut batch = Batch::default();
        for message in messages {
            match message {
                Message::Accept(arrival, reply) => {
                    batch.arrivals.push(*arrival);
                    batch.replies.push(reply);
                }
                Message::Settle(settlement) => {
                    self.scheduler.ended(&settlement.call.lane, settlement.reach(), clock::now());
                    self.unsaved.push(*settlement);
                }
                Message::Capacity(lane, capacity) => self.scheduler.set_capacity(&lane, capacity),
                Message::Change(change) => batch.changes.push(change),
            }
        }
        batch
    }

    /// A failure drops the connection, which rolls the transaction back.
    async fn commit(&mut self, batch: &mut Batch) -> Result<Committed> {
        let silent = |_| Error::Unavailable("it does not answer".into());
        let mut connection = timeout(BEGIN_DEADLINE, self.begin()).await.map_err(silent)??;
        let committed = timeout(TRANSACTION_DEADLINE, self.write(&mut connection, batch)).await.map_err(silent)??;
        self.connection = Some(connection);
        Ok(committed)
    }

    async fn begin(&mut self) -> Result<AnyConnection> {
        let database = self.service.database.clone();
        if database.is_shared() || self.connection.is_none() {
            self.ledger = Ledger::default();
        }
        // The database may have been restarted since the connection was last used.
        if let Some(mut connection) = self.connection.take()
            && connection.execute(database.begin_statement()).await.is_ok()
        {
            return Ok(connection);
        }
        let mut connection = database.connect().await?;
        connection.execute(database.begin_statement()).await?;
        Ok(connection)
    }

    async fn write(&mut self, connection: &mut AnyConnection, batch: &mut Batch) -> sqlx::Result<Committed> {
        let may_claim = self.may_claim();
        let transaction = &mut Transaction {
            connection,
            database: &self.service.database,
            ledger: &mut self.ledger,
            quotas: self.quotas,
            now: clock::now(),
            admitted: 0,
            effects: Effects::default(),
        };
        let replica = self.recovery.replica().to_owned();
        if Instant::now() >= self.recover_at {
            self.recovery.recover(transaction, &self.running, &self.service.metrics).await?;
            self.recover_at = Instant::now() + RECOVERY_INTERVAL;
        }
        calls::settle(transaction, &replica, &self.unsaved).await?;
        let accepted = calls::accept(transaction, &batch.arrivals).await?;
        for change in &mut batch.changes {
            change.apply(transaction).await?;
        }
        for (lane, due_at) in transaction.effects.due.drain(..) {
            self.scheduler.wake(&lane, due_at);
        }
        let mut claims = Vec::new();
        for turn in if may_claim { self.scheduler.turns(transaction.now) } else { Vec::new() } {
            claims.push(calls::claim(transaction, &replica, turn).await?);
        }
        topics::announce_to_replicas(transaction).await?;
        transaction.ledger.save(transaction.connection).await?;
        transaction.connection().execute("COMMIT").await?;
        Ok(Committed { accepted, claims, effects: std::mem::take(&mut transaction.effects) })
    }

    fn announce(&mut self, batch: Batch, Committed { accepted, claims, effects }: Committed) {
        let metrics = &self.service.metrics;
        for (reply, accepted) in batch.replies.into_iter().zip(accepted) {
            let _ = reply.send(accepted);
        }
        batch.changes.into_iter().for_each(|change| change.reply(Ok(())));
        for settlement in self.unsaved.drain(..) {
            self.running.remove(&settlement.call.id);
            metrics.attempts.with_label_values(&[&*settlement.call.lane.namespace, settlement.label()]).inc();
        }
        for claim in claims {
            self.scheduler.started(&claim.lane, claim.progress, clock::now());
            for call in claim.calls {
                self.running.insert(call.id);
                tokio::spawn(self.caller.clone().attempt(call));
            }
        }
        effects.published.iter().for_each(|topic| self.service.signals.raise(topic));
        effects.accepted.iter().for_each(|namespace| metrics.accepted.with_label_values(&[namespace]).inc());
        effects.dead_letters.iter().for_each(|namespace| metrics.dead_letters.with_label_values(&[namespace]).inc());
        metrics.running.set(self.running.len() as i64);
    }

    /// Those who wait behind the batch are refused with it, so that none waits through several timeouts.
    fn refuse(&mut self, batch: Batch, error: &Error) {
        // The commit may have gone through, and left claims that nobody works on.
        self.recover_at = Instant::now();
        let waiting: Vec<_> = std::iter::from_fn(|| self.inbox.try_recv().ok()).collect();
        for batch in [batch, self.sort(waiting.into_iter())] {
            batch.replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone()))));
            batch.changes.into_iter().for_each(|change| change.reply(Err(error.clone())));
        }
    }
}
