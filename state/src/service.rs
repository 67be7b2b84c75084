//! The running service, as a request sees it.

use std::sync::Arc;

use bytes::Bytes;
use fissile_wire::state::{InvocationId, operations::Accept};
use futures::future::BoxFuture;
use sqlx::AnyPool;
use tokio::sync::{mpsc, oneshot};

use crate::{
    calls::{Arrival, Settlement},
    database::Database,
    error::{Error, Result},
    lane::Lane,
    metrics::Metrics,
    settings::{HistorySettings, Settings},
    topics::Signals,
    transaction::{Checked, Transaction},
    usage::Quotas,
};

const QUEUE_LENGTH: usize = 1024;

/// What the writer is asked to do.
pub enum Message {
    Accept(Box<Arrival>, oneshot::Sender<Result<InvocationId>>),
    Settle(Box<Settlement>),
    /// What a router has said of a function whose calls were stored with no policy.
    Capacity(Lane, Option<u32>),
    Change(Box<dyn Change>),
}

pub trait Change: Send {
    fn apply<'a>(&'a mut self, transaction: &'a mut Transaction<'_>) -> BoxFuture<'a, sqlx::Result<()>>;

    fn reply(self: Box<Self>, committed: Result<()>);
}

#[derive(Clone)]
pub struct Service {
    pub database: Arc<Database>,
    pub signals: Arc<Signals>,
    pub metrics: Metrics,
    pub quotas: Quotas,
    pub history: HistorySettings,
    pub(crate) writer: mpsc::Sender<Message>,
}

impl Service {
    /// Also gives the writer's inbox. Nothing is written until a writer reads that.
    pub fn start(database: Database, settings: &Settings, metrics: Metrics) -> (Self, mpsc::Receiver<Message>) {
        let (writer, inbox) = mpsc::channel(QUEUE_LENGTH);
        let (quotas, history) = (settings.quotas, settings.history);
        let service = Self { database: Arc::new(database), signals: Arc::default(), metrics, quotas, history, writer };
        if service.database.is_shared() {
            tokio::spawn(service.signals.clone().follow(service.database.clone()));
        }
        (service, inbox)
    }

    pub fn readers(&self) -> &AnyPool {
        &self.database.readers
    }

    /// Resolves once the call is durable.
    pub async fn accept(&self, call: Accept, body: Bytes) -> Result<InvocationId> {
        let (reply, replied) = oneshot::channel();
        self.send(Message::Accept(Box::new(Arrival { call, body }), reply), replied).await
    }

    /// Runs `change` in the next transaction, and resolves once that is durable.
    pub async fn change<T: Send + 'static>(
        &self,
        change: impl for<'a> FnOnce(&'a mut Transaction<'_>) -> BoxFuture<'a, Checked<T>> + Send + 'static,
    ) -> Result<T> {
        let (reply, replied) = oneshot::channel();
        self.send(Message::Change(Box::new(Pending { change: Some(change), outcome: None, reply })), replied).await
    }

    /// Takes `step` until it says that nothing is left.
    pub async fn repeat(
        &self,
        step: impl for<'a> Fn(&'a mut Transaction<'_>) -> BoxFuture<'a, sqlx::Result<bool>> + Clone + Send + 'static,
    ) -> Result<()> {
        loop {
            let step = step.clone();
            if !self.change(move |transaction| Box::pin(async move { step(transaction).await.map(Ok) })).await? {
                return Ok(());
            }
        }
    }

    async fn send<T>(&self, message: Message, replied: oneshot::Receiver<Result<T>>) -> Result<T> {
        self.writer.send(message).await.map_err(|_| Error::Busy)?;
        // The writer has stopped, and another process will take the request.
        replied.await.unwrap_or(Err(Error::Busy))
    }
}

struct Pending<F, T> {
    change: Option<F>,
    outcome: Option<Result<T>>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F, T: Send> Change for Pending<F, T>
where
    F: for<'a> FnOnce(&'a mut Transaction<'_>) -> BoxFuture<'a, Checked<T>> + Send,
{
    fn apply<'a>(&'a mut self, transaction: &'a mut Transaction<'_>) -> BoxFuture<'a, sqlx::Result<()>> {
        Box::pin(async move {
            if let Some(change) = self.change.take() {
                self.outcome = Some(change(transaction).await?);
            }
            Ok(())
        })
    }

    fn reply(self: Box<Self>, committed: Result<()>) {
        let _ = self.reply.send(committed.and(self.outcome.unwrap_or(Err(Error::Busy))));
    }
}
