//! Calls a function on a TimeTrigger's schedule. A tick is neither retried nor made up.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use fissile_crds::TimeTrigger;
use fissile_crds::schedule::Schedule;
use fissile_wire::Callee;
use futures::TryStreamExt;
use http::StatusCode;
use jiff::Timestamp;
use kube::ResourceExt;

use super::platform::Platform;
use crate::commands::timetrigger::tick;
use crate::gateway::chunks_of;

/// Sleeping follows a clock that stops while a laptop does.
const LONGEST_SLEEP: Duration = Duration::from_secs(5);

pub async fn run(platform: Arc<Platform>, timer: TimeTrigger) {
    // The specs have been validated.
    let Ok(schedule) = Schedule::parse(&timer.spec.cron) else { return };
    let schedule = schedule.counting_from(Timestamp::now());
    while let Some(next) = schedule.next_after(Timestamp::now()) {
        while let Ok(left) = Duration::try_from(next.duration_since(Timestamp::now())) {
            tokio::time::sleep(left.min(LONGEST_SLEEP)).await;
        }
        match call(&platform, &timer).await {
            Ok(status) => note!("timer {}: {status}", timer.name_any()),
            Err(error) => warning!("timer {}: {error:#}", timer.name_any()),
        }
    }
}

async fn call(platform: &Platform, timer: &TimeTrigger) -> Result<StatusCode> {
    let callee = Callee::function(&timer.namespace().unwrap_or_default(), &timer.spec.functionref.name);
    let response = platform.call(&callee, tick(timer)?).await?;
    let status = response.status();
    chunks_of(response).try_for_each(async |_| Ok(())).await?;
    Ok(status)
}
