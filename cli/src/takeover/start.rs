//! `fissile takeover start`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use fissile_crds::Kind;
use jiff::Timestamp;

use super::fission::{BUILDER, ROUTER, ROUTER_INTERNAL, TENANTS};
use super::helm::Overrides;
use super::plan::{Plan, Settings};
use super::progress::{Phase, Progress};
use super::steps::{archives, definitions, functions, handover, install, services, triggers, workloads};
use super::{Takeover, objects};

pub const SAVE_DEFINITIONS: &str = "Saving Fission's CRDs";
pub const HAND_OVER_TIMERS: &str = "Handing over timers";
const MOVE_INTERNAL: &str = "Moving the Service router-internal";

pub async fn run(takeover: &Takeover<'_>, backup: Option<PathBuf>, overrides: &Overrides) -> Result<()> {
    let mut progress = match Progress::read(&takeover.cluster, &takeover.namespace).await? {
        Some(progress) => progress,
        None => begin(takeover, overrides).await?,
    };
    match progress.record.phase {
        phase @ (Phase::Starting | Phase::Started) => progress.enter(phase).await?,
        phase => bail!(phase.advice()),
    }
    let scope = &progress.record.scope.clone();

    // Fission goes on serving everything meanwhile.
    progress.once("Saving all objects", save(takeover, backup)).await?;
    progress.once(SAVE_DEFINITIONS, definitions::save(takeover)).await?;
    // Its tenant controller would adopt the tenants of our chart, and strip their namespaces when an abort deletes them.
    progress.once("Stopping Fission's builds", workloads::stop(takeover, &[BUILDER, TENANTS])).await?;
    progress.once("Replacing the CRDs", definitions::replace(takeover)).await?;
    progress.once("Installing Fissile beside Fission", install::beside_fission(takeover, overrides)).await?;
    progress.always("Copying archives", archives::copy(takeover, scope)).await?;
    progress.once("Handing over Packages", handover::give(takeover, &[Kind::Package])).await?;
    if !progress.has_done(MOVE_INTERNAL) {
        progress.always("Loading the functions that have pods", functions::load(takeover, scope)).await?;
    }

    // Our triggers call `router-internal`, so it moves before them. Up to 1.22 Fission's call `router`, on a path that
    // ours does not serve there, so that moves after them.
    progress.once(MOVE_INTERNAL, services::move_to_fissile(takeover, ROUTER_INTERNAL)).await?;
    progress.once("Handing over queues and canaries", triggers::take_queues(takeover, scope)).await?;
    progress.once(HAND_OVER_TIMERS, triggers::take_timers(takeover, scope)).await?;
    progress.once("Handing over watches", triggers::take_watches(takeover, scope)).await?;
    progress.once("Checking the triggers", triggers::wait_running(takeover, scope)).await?;
    progress.once("Moving the Service router", services::move_to_fissile(takeover, ROUTER)).await?;
    progress.once("Handing over Functions and Environments", handover::give(takeover, &functions::KINDS)).await?;

    progress.enter(Phase::Started).await?;
    say!("Fissile serves all calls and triggers, and Fission stands by.");
    say!("When you are content, run `fissile takeover finish`. Until then, `fissile takeover abort` goes back.");
    Ok(())
}

/// Refuses all that can be refused before anything has changed.
async fn begin<'a>(takeover: &'a Takeover<'_>, overrides: &Overrides) -> Result<Progress<'a>> {
    let Takeover { cluster, namespace, helm, .. } = takeover;
    note!("Checking the plan");
    let plan = Plan::make(cluster, namespace, helm).await?;
    takeover.refuse_unless_forced("these would stop working", &plan.losses())?;
    let Settings { values, scope, release, .. } = plan.settings;
    helm.check(&values, overrides, &plan.kubernetes).await?;
    Progress::begin(cluster, namespace, scope, release).await
}

async fn save(takeover: &Takeover<'_>, path: Option<PathBuf>) -> Result<()> {
    let by_time = || Timestamp::now().strftime("fissile-takeover-%Y%m%d-%H%M%S.json").to_string().into();
    let (path, objects) = (path.unwrap_or_else(by_time), objects::all(&takeover.cluster).await?);
    let count = objects.len();
    objects::save(objects, &path)?;
    note!("  {count} objects are in {}", path.display());
    Ok(())
}
