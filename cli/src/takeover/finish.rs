//! `fissile takeover finish`.

use anyhow::{Context, Result, bail};

use super::Takeover;
use super::fission::{ROUTER, ROUTER_INTERNAL, Scope};
use super::progress::{Phase, Progress};
use super::steps::{archives, definitions, install, ownership, removal, services};

pub async fn run(takeover: &Takeover<'_>) -> Result<()> {
    let namespace = &takeover.namespace;
    let none = || format!("no takeover is under way in namespace {namespace}; run `fissile takeover start` first");
    let mut progress = Progress::read(&takeover.cluster, namespace).await?.with_context(none)?;
    let (scope, release) = (&progress.record.scope.clone(), progress.record.release.clone());
    match progress.record.phase {
        Phase::Started => {
            progress.enter(Phase::Started).await?;
            progress.always("Checking that Fissile needs nothing of Fission's", check(takeover, scope)).await?;
        }
        Phase::Finishing => {}
        Phase::Finished => {
            say!("The takeover has finished already.");
            return Ok(());
        }
        phase => bail!(phase.advice()),
    }
    progress.enter(Phase::Finishing).await?;

    progress
        .once("Taking shared objects out of Fission's release", ownership::take(takeover, release.as_deref()))
        .await?;
    progress.once("Removing Fission's webhooks", removal::webhooks(takeover)).await?;
    progress.once("Removing Fission's router", removal::router(takeover)).await?;
    progress.once("Removing Fission's other components", removal::components(takeover)).await?;
    progress.once("Removing Fission's function pods, builders and connectors", removal::pods(takeover)).await?;
    progress.once("Removing Fission's finalizers", removal::finalizers(takeover)).await?;
    progress.once("Giving Fissile its lasting names", install::alone(takeover)).await?;
    progress.once("Deleting the saved CRDs", definitions::discard(takeover)).await?;

    progress.enter(Phase::Finished).await?;
    say!("Fissile has taken over, as the Helm release 'fissile' in namespace {namespace}.");
    if let Some(release) = release {
        say!(
            "To delete what is left of Fission, with its volume, run: helm uninstall --namespace {namespace} {release}"
        );
    }
    Ok(())
}

/// Since `start`, somebody may have uploaded to Fission's storage, or a GitOps tool may have put a Service back.
async fn check(takeover: &Takeover<'_>, scope: &Scope) -> Result<()> {
    install::wait_available(takeover).await?;
    archives::copy(takeover, scope).await?;
    services::move_to_fissile(takeover, ROUTER_INTERNAL).await?;
    services::move_to_fissile(takeover, ROUTER).await
}
