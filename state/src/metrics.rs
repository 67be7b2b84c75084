//! What the service tells Prometheus.

use prometheus::{
    GaugeVec, Histogram, IntCounterVec, IntGauge, IntGaugeVec, Registry, exponential_buckets,
    register_gauge_vec_with_registry as ratios, register_histogram_with_registry as histogram,
    register_int_counter_vec_with_registry as counters, register_int_gauge_vec_with_registry as gauges,
    register_int_gauge_with_registry as gauge,
};

#[derive(Clone)]
pub struct Metrics {
    pub registry: Registry,
    pub database_up: IntGauge,
    /// These two have no labels, and exist only with SQLite.
    pub disk_free: IntGaugeVec,
    pub disk_size: IntGaugeVec,
    pub running: IntGauge,
    pub items: IntGaugeVec,
    pub bytes: IntGaugeVec,
    pub quota_used: GaugeVec,
    pub oldest_due: IntGaugeVec,
    pub accepted: IntCounterVec,
    pub attempts: IntCounterVec,
    pub dead_letters: IntCounterVec,
    pub refusals: IntCounterVec,
    pub commits: Histogram,
}

impl Metrics {
    pub fn new() -> prometheus::Result<Self> {
        let (all, namespace, kind) = (Registry::new(), &["namespace"], &["namespace", "kind"]);
        let (outcome, buckets) = (&["namespace", "outcome"], exponential_buckets(0.0005, 2.0, 14)?);
        Ok(Self {
            database_up: gauge!("fissile_state_database_up", "1 if the last transaction was committed", all)?,
            disk_free: gauges!("fissile_state_disk_free_bytes", "What the database can still grow by", &[], all)?,
            disk_size: gauges!("fissile_state_disk_size_bytes", "The size of the volume", &[], all)?,
            running: gauge!("fissile_state_calls_running", "Asynchronous calls that this replica runs", all)?,
            items: gauges!("fissile_state_items", "What a namespace has stored", kind, all)?,
            bytes: gauges!("fissile_state_bytes", "The size of what a namespace has stored", kind, all)?,
            quota_used: ratios!("fissile_state_quota_used_ratio", "The part of a quota that is used", kind, all)?,
            oldest_due: gauges!("fissile_state_oldest_due_seconds", "How long a call has been due", namespace, all)?,
            accepted: counters!("fissile_async_accepted_total", "Asynchronous calls stored", namespace, all)?,
            attempts: counters!("fissile_async_attempts_total", "Attempts at asynchronous calls", outcome, all)?,
            dead_letters: counters!("fissile_dead_letters_total", "Calls and events given up", namespace, all)?,
            refusals: counters!("fissile_state_refusals_total", "Requests refused", &["code"], all)?,
            commits: histogram!("fissile_state_commit_seconds", "The time of a transaction", buckets, all)?,
            registry: all,
        })
    }
}
