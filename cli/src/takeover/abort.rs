//! `fissile takeover abort`. It looks at the cluster to see how far `start` came.

use anyhow::{Result, bail};

use super::Takeover;
use super::fission::{ROUTER, ROUTER_INTERNAL, Scope, TENANTS};
use super::progress::{Phase, Progress};
use super::start::{HAND_OVER_TIMERS, SAVE_DEFINITIONS};
use super::steps::{builds, definitions, functions, install, services, triggers, workloads};

pub async fn run(takeover: &Takeover<'_>) -> Result<()> {
    let Some(mut progress) = Progress::read(&takeover.cluster, &takeover.namespace).await? else {
        say!("No takeover is under way in namespace {}, so there is nothing to abort.", takeover.namespace);
        return Ok(());
    };
    let scope = &progress.record.scope.clone();
    match progress.record.phase {
        Phase::Starting | Phase::Started => {
            let newer = definitions::beyond_fission(takeover, scope).await?;
            takeover.refuse_unless_forced("these use what only Fissile serves, and Fission would drop it", &newer)?;
        }
        Phase::Aborting => {}
        phase => bail!(phase.advice()),
    }
    progress.enter(Phase::Aborting).await?;

    progress.once("Checking that Fission is ready", workloads::wait_serving(takeover)).await?;
    if !progress.has_done(HAND_OVER_TIMERS) {
        progress.once("Making up missed ticks", triggers::make_up_ticks(takeover, scope)).await?;
    }
    progress.once("Handing back Functions and Environments", functions::hand_back(takeover)).await?;
    progress.once("Handing back Packages", builds::hand_back(takeover, scope)).await?;
    progress.once("Moving the Service router back", services::move_to_fission(takeover, ROUTER)).await?;
    progress.once("Handing back triggers", triggers::hand_back(takeover, scope)).await?;
    progress
        .once("Moving the Service router-internal back", services::move_to_fission(takeover, ROUTER_INTERNAL))
        .await?;
    progress.once("Starting Fission's queues and canaries", triggers::resume_queues(takeover)).await?;
    progress.once("Removing Fissile", install::remove(takeover)).await?;
    if progress.has_done(SAVE_DEFINITIONS) {
        progress.once("Restoring Fission's CRDs", restore(takeover, scope)).await?;
    }
    progress.once("Starting the rest of Fission", resume(takeover)).await?;
    progress.once("Deleting the saved CRDs", definitions::discard(takeover)).await?;

    progress.erase().await?;
    say!("Fission serves everything again. Fissile is gone, but for its PVCs store and state, which you may delete.");
    Ok(())
}

async fn restore(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    builds::mark(takeover, scope).await?;
    definitions::restore(takeover).await
}

async fn resume(takeover: &Takeover<'_>) -> Result<()> {
    builds::resume(takeover).await?;
    workloads::resume(takeover, &[TENANTS]).await
}
