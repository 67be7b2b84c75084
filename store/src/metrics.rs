//! What the store tells Prometheus.

use prometheus::{
    IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Registry, register_int_counter_vec_with_registry as counters,
    register_int_counter_with_registry as counter, register_int_gauge_vec_with_registry as gauges,
    register_int_gauge_with_registry as gauge,
};

#[derive(Clone)]
pub struct Metrics {
    pub registry: Registry,
    pub requests: IntCounterVec,
    pub transferred: IntCounterVec,
    pub corrupt: IntCounter,
    pub archives: IntGauge,
    pub archive_bytes: IntGauge,
    pub volume_bytes: IntGaugeVec,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let registry = Registry::new();
        let metrics = Self {
            requests: counters!("fissile_store_requests_total", "Requests answered", &["method", "code"], registry)?,
            transferred: counters!(
                "fissile_store_transferred_bytes_total",
                "Archive bytes moved",
                &["direction"],
                registry
            )?,
            corrupt: counter!("fissile_store_corrupt_archives_total", "Archives found damaged, and removed", registry)?,
            archives: gauge!("fission_archives", "Archives stored", registry)?,
            archive_bytes: gauge!("fission_archive_memory_bytes", "Size of all archives", registry)?,
            volume_bytes: gauges!("fissile_store_volume_bytes", "Space on the store's volume", &["state"], registry)?,
            registry,
        };
        // A rate misses the first increase of a series that did not exist before it.
        metrics.requests.with_label_values(&["GET", "200"]);
        for direction in ["in", "out"] {
            metrics.transferred.with_label_values(&[direction]);
        }
        Ok(metrics)
    }
}
