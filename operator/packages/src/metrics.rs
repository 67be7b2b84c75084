//! Counts of downloads, builds and pruned archives.

use prometheus::{
    HistogramVec, IntCounter, IntCounterVec, IntGaugeVec, Registry, register_histogram_vec_with_registry as histograms,
    register_int_counter_vec_with_registry as counters, register_int_counter_with_registry as counter,
    register_int_gauge_vec_with_registry as gauges,
};

use crate::job::JobKind;

#[derive(Clone)]
pub struct Metrics {
    pub ended: IntCounterVec,
    pub seconds: HistogramVec,
    pub jobs: IntGaugeVec,
    pub pruned: IntCounter,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let buckets = vec![2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0];
        let metrics = Self {
            ended: counters!(
                "fissile_package_jobs_total",
                "Attempts at builds and downloads.",
                &["kind", "result"],
                registry
            )?,
            seconds: histograms!(
                "fissile_package_job_seconds",
                "How long an attempt's pod took.",
                &["kind"],
                buckets,
                registry
            )?,
            jobs: gauges!(
                "fissile_package_jobs",
                "Builds and downloads, running or queued.",
                &["kind", "state"],
                registry
            )?,
            pruned: counter!("fissile_archives_pruned_total", "Archives removed because nothing used them.", registry)?,
        };
        // A rate misses the first increase of a series that did not exist before it.
        for kind in JobKind::ALL.map(JobKind::name) {
            metrics.seconds.with_label_values(&[kind]);
            for result in ["succeeded", "failed", "retried"] {
                metrics.ended.with_label_values(&[kind, result]);
            }
            for state in ["running", "queued"] {
                metrics.jobs.with_label_values(&[kind, state]);
            }
        }
        Ok(metrics)
    }
}
