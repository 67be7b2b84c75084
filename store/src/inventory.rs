//! Counts what is stored, for the gauges.

use std::{sync::Arc, time::Duration};

use prometheus::IntGauge;
use tokio::time::{sleep, timeout};

use crate::{archives::Archives, metrics::Metrics};

/// A count lists every archive, which S3 charges for.
const MIN_RECOUNT: Duration = Duration::from_secs(15);
const MAX_RECOUNT: Duration = Duration::from_secs(600);

pub async fn run(archives: Arc<Archives>, metrics: Metrics) {
    let set = |gauge: &IntGauge, value: u64| gauge.set(value.try_into().unwrap_or(i64::MAX));
    loop {
        match archives.list(None).await {
            Ok(listed) => {
                set(&metrics.archives, listed.len() as u64);
                set(&metrics.archive_bytes, listed.iter().map(|archive| archive.size).sum());
            }
            Err(error) => tracing::warn!(%error, "cannot list the archives"),
        }
        if let Some(space) = archives.space().await {
            set(&metrics.volume_bytes.with_label_values(&["free"]), space.free);
            set(&metrics.volume_bytes.with_label_values(&["total"]), space.total);
        }
        sleep(MIN_RECOUNT).await;
        let _changed_or_due = timeout(MAX_RECOUNT, archives.changed.notified()).await;
    }
}
