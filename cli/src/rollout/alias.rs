//! Waits for calls to follow an alias that has been moved.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fissile_crds::conditions::READY;
use fissile_crds::reasons::{self, InProgress, VERSION_FAILED, VERSION_NOT_READY};
use fissile_crds::{FunctionAlias, Split};
use tokio::time::Instant;

use super::load::{OBSTACLE_PATIENCE, REFERENCE_PATIENCE, SETTLING};
use crate::cluster::{Cluster, poll};
use crate::object::Conditions;

/// Routers read an alias's status from the API server, as this program does.
const ROUTER_LAG: Duration = Duration::from_millis(300);

/// Whether the status speaks of the latest edit, which may have changed nothing but an annotation.
pub fn is_current(alias: &FunctionAlias) -> bool {
    let has_ended_canary = alias.status.as_ref().is_some_and(|status| status.canary.as_ref() != alias.canary());
    alias.current_condition(READY).is_some() && !has_ended_canary
}

/// Gives the versions that then get calls.
pub async fn wait_until_moved(
    cluster: &Cluster,
    namespace: &str,
    name: &str,
    patience: Duration,
) -> Result<Vec<String>> {
    let (mut alias, mut last_untroubled) = (FunctionAlias::default(), Instant::now());
    let moved = poll(patience, async || {
        alias = cluster.get_as(namespace, name).await?;
        let ready = alias.condition(READY).filter(|_| is_current(&alias));
        if ready.is_some_and(|ready| ready.status == "True") {
            return Ok(Some(()));
        }
        let Some(trouble) = ready.filter(|ready| reasons::of(ready) != Some(InProgress::Loading)) else {
            last_untroubled = Instant::now();
            return Ok(None);
        };
        let trouble_patience = match trouble.reason.as_str() {
            VERSION_FAILED => SETTLING,
            VERSION_NOT_READY => OBSTACLE_PATIENCE,
            // The operator may be just about to publish the version.
            _ => 3 * REFERENCE_PATIENCE,
        };
        ensure!(last_untroubled.elapsed() < trouble_patience, "alias '{name}' is not Ready: {}", alias.ready_message());
        Ok(None)
    });
    moved
        .await?
        .with_context(|| format!("alias '{name}' has not moved in {patience:.0?}. Ready: {}", alias.readiness()))?;
    tokio::time::sleep(ROUTER_LAG).await;
    Ok(alias.served().iter().flat_map(Split::shares).map(|(version, _)| version.to_owned()).collect())
}
