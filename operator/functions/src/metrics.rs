//! Metrics of pools and loads. Those named `fission_*` keep Fission's meaning.

use std::time::Duration;

use fissile_controller::Key;
use fissile_wire::agent::LoadTimes;
use prometheus::{
    HistogramVec, IntCounterVec, IntGaugeVec, Registry, exponential_buckets,
    register_histogram_vec_with_registry as histogram, register_int_counter_vec_with_registry as counter,
    register_int_gauge_vec_with_registry as gauge,
};

use crate::fleet::PoolCounts;

const FUNCTION: &[&str] = &["function_namespace", "function_name"];
const POOL_STATES: [&str; 5] = ["desired", "warm", "starting", "loaded", "owed"];

pub struct Metrics {
    cold_starts: IntCounterVec,
    cold_start_errors: IntCounterVec,
    phases: HistogramVec,
    running: HistogramVec,
    provisioned_target: IntGaugeVec,
    provisioned_ready: IntGaugeVec,
    pods: IntGaugeVec,
    pools: IntGaugeVec,
}

impl Metrics {
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let (phase_buckets, life_buckets) =
            (exponential_buckets(0.000_25, 2.0, 20)?, exponential_buckets(1.0, 4.0, 9)?);
        let pool = &["environment_namespace", "environment_name", "state"];
        Ok(Self {
            cold_starts: counter!("fission_function_cold_starts_total", "Pods loaded.", FUNCTION, registry)?,
            cold_start_errors: counter!(
                "fission_function_cold_start_errors_total",
                "Loads that failed.",
                FUNCTION,
                registry
            )?,
            phases: histogram!(
                "fissile_cold_start_phase_seconds",
                "Each phase of a load.",
                &["phase"],
                phase_buckets,
                registry
            )?,
            running: histogram!(
                "fission_function_running_seconds",
                "How long pods served.",
                FUNCTION,
                life_buckets,
                registry
            )?,
            provisioned_target: gauge!("fission_provisioned_target", "Provisioned pods wanted.", FUNCTION, registry)?,
            provisioned_ready: gauge!("fission_provisioned_ready", "Provisioned pods loaded.", FUNCTION, registry)?,
            pods: gauge!("fissile_function_pods", "Loaded pods, of functions that have any.", FUNCTION, registry)?,
            pools: gauge!("fissile_pool_pods", "An Environment's pods, by state.", pool, registry)?,
        })
    }

    pub fn loaded(&self, function: &Key, waited: Duration, took: Duration, times: Option<LoadTimes>) {
        let labels = labels(function);
        self.cold_start_errors.with_label_values(&labels).inc_by(times.is_none().into());
        let Some(times) = times else { return };
        self.cold_starts.with_label_values(&labels).inc();
        let (place, runtime) = (Duration::from_micros(times.place_micros), Duration::from_micros(times.runtime_micros));
        let transfer = took.saturating_sub(place).saturating_sub(runtime);
        for (phase, time) in [("pod", waited), ("transfer", transfer), ("place", place), ("runtime", runtime)] {
            self.phases.with_label_values(&[phase]).observe(time.as_secs_f64());
        }
    }

    pub fn unloaded(&self, function: &Key, after: Duration) {
        self.running.with_label_values(&labels(function)).observe(after.as_secs_f64());
    }

    /// `target_and_ready` is `None` for a function with no provisioned pods.
    pub fn function(&self, function: &Key, pods: u32, target_and_ready: Option<(u32, u32)>) {
        set(&self.pods, &labels(function), Some(pods).filter(|pods| *pods > 0));
        set(&self.provisioned_target, &labels(function), target_and_ready.map(|(target, _)| target));
        set(&self.provisioned_ready, &labels(function), target_and_ready.map(|(_, ready)| ready));
    }

    /// `None` for an Environment with no pool.
    pub fn pool(&self, environment: &Key, counts: Option<PoolCounts>) {
        let counts = counts.map(|it| [it.size, it.warm, it.starting, it.loaded, it.owed]);
        for (index, state) in POOL_STATES.into_iter().enumerate() {
            set(&self.pools, &[&environment.namespace, &environment.name, state], counts.map(|counts| counts[index]));
        }
    }

    pub fn forget_function(&self, function: &Key) {
        let labels = labels(function);
        // The only error is that there was no such series.
        let _ = self.cold_starts.remove_label_values(&labels);
        let _ = self.cold_start_errors.remove_label_values(&labels);
        let _ = self.running.remove_label_values(&labels);
        self.function(function, 0, None);
    }
}

fn labels(function: &Key) -> [&str; 2] {
    [&function.namespace, &function.name]
}

fn set(gauge: &IntGaugeVec, labels: &[&str], value: Option<u32>) {
    match value {
        Some(value) => gauge.with_label_values(labels).set(value.into()),
        None => drop(gauge.remove_label_values(labels)),
    }
}
