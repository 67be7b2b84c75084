//! What each kind of trigger must provide, and what its task is given.

use std::sync::Arc;

use fissile_context::Context;
use fissile_crds::{FunctionReference, Object, TriggerStatus, Validate, Verdict};
use tokio_util::sync::CancellationToken;

use crate::{Settings, deliverer::Deliverer};

/// A kind of trigger.
pub trait Trigger: Object + Validate + 'static {
    const CONTROLLER: &str;
    /// Fission's condition for this kind's source.
    const CONDITION: &str;

    fn function(&self) -> &FunctionReference;

    fn status(&self) -> Option<&TriggerStatus>;

    /// `spec.maxRetries` of a timer or a watch.
    fn notification_retries(&self) -> Option<i32> {
        None
    }

    /// A Secret whose change starts the task afresh.
    fn secret(&self) -> Option<&str> {
        None
    }

    /// Delivers events until `job.stop`. An error is one that only an edit can fix.
    fn run(&self, job: &Job) -> impl Future<Output = Result<(), Verdict>> + Send;
}

/// All that a trigger's task is given.
pub struct Job {
    pub context: Arc<Context>,
    pub settings: Arc<Settings>,
    pub deliverer: Deliverer,
    /// Asks the task to let its calls end, save what it must, and return.
    pub stop: CancellationToken,
    /// The latest `status.checkpoint`, written or not.
    pub checkpoint: String,
    pub installed_at: jiff::Timestamp,
}
