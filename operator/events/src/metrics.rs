//! The series of event delivery. A trigger's series end with the trigger.

use std::collections::BTreeSet;

use kube::ResourceExt;
use parking_lot::Mutex;
use prometheus::{Gauge, GaugeVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts, Registry, core::Collector};

const TRIGGER: [&str; 3] = ["trigger_namespace", "trigger_name", "kind"];
const QUEUE: [&str; 2] = ["trigger_namespace", "trigger_name"];
const PARTITION: [&str; 4] = ["trigger_namespace", "trigger_name", "topic", "partition"];

#[derive(Clone)]
pub struct Metrics {
    deliveries: IntCounterVec,
    retries: IntCounterVec,
    drops: IntCounterVec,
    backlog: IntGaugeVec,
    lag: GaugeVec,
    dead_letters: IntCounterVec,
    processed: IntCounterVec,
    subscribed: IntGaugeVec,
    partition_lag: IntGaugeVec,
    subscriptions: IntGauge,
    in_process: IntGauge,
}

impl Metrics {
    pub fn new(registry: &Registry) -> prometheus::Result<Self> {
        fn add<C: Collector + Clone + 'static>(to: &Registry, new: prometheus::Result<C>) -> prometheus::Result<C> {
            let collector = new?;
            to.register(Box::new(collector.clone()))?;
            Ok(collector)
        }
        let counter = |name, help, labels| add(registry, IntCounterVec::new(Opts::new(name, help), labels));
        let gauge = |name, help, labels| add(registry, IntGaugeVec::new(Opts::new(name, help), labels));
        let lag = Opts::new("fissile_trigger_lag_seconds", "Age of the latest event when its delivery began");
        Ok(Self {
            deliveries: counter("fissile_trigger_deliveries_total", "Events answered with 2xx", &TRIGGER)?,
            retries: counter("fissile_trigger_retries_total", "Attempts that are to be repeated", &TRIGGER)?,
            drops: counter("fissile_trigger_drops_total", "Events given up, with no dead letter", &TRIGGER)?,
            backlog: gauge("fissile_trigger_backlog", "Events that wait or are being delivered", &TRIGGER)?,
            lag: add(registry, GaugeVec::new(lag, &TRIGGER))?,
            dead_letters: counter("fissile_trigger_dead_letters_total", "Messages sent to errorTopic", &QUEUE)?,
            processed: counter("fission_mqt_messages_processed_total", "Messages acknowledged", &QUEUE)?,
            subscribed: gauge("fission_mqt_status", "1 while the broker serves the trigger", &QUEUE)?,
            partition_lag: gauge("fission_mqt_message_lag", "Messages not yet acknowledged", &PARTITION)?,
            subscriptions: add(registry, IntGauge::new("fission_mqt_subscriptions", "Queue triggers being run"))?,
            in_process: add(registry, IntGauge::new("fission_mqt_inprocess", "Messages being processed"))?,
        })
    }

    pub fn of<K: ResourceExt<DynamicType = ()>>(&self, trigger: &K) -> Meters {
        let labels = [trigger.namespace().unwrap_or_default(), trigger.name_any(), K::kind(&()).into_owned()];
        Meters {
            deliveries: self.deliveries.with_label_values(&labels),
            retries: self.retries.with_label_values(&labels),
            drops: self.drops.with_label_values(&labels),
            backlog: self.backlog.with_label_values(&labels),
            lag: self.lag.with_label_values(&labels),
            all: self.clone(),
            labels,
        }
    }
}

/// The series of one trigger.
pub struct Meters {
    pub deliveries: IntCounter,
    pub retries: IntCounter,
    pub drops: IntCounter,
    pub backlog: IntGauge,
    pub lag: Gauge,
    all: Metrics,
    labels: [String; 3],
}

impl Meters {
    pub fn queue(&self, topic: &str) -> QueueMeters {
        let (all, [namespace, name, _]) = (self.all.clone(), self.labels.clone());
        let labels = [namespace, name];
        all.subscriptions.inc();
        QueueMeters {
            dead_letters: all.dead_letters.with_label_values(&labels),
            processed: all.processed.with_label_values(&labels),
            subscribed: all.subscribed.with_label_values(&labels),
            partitions: Mutex::default(),
            topic: topic.into(),
            all,
            labels,
        }
    }
}

impl Drop for Meters {
    fn drop(&mut self) {
        let Self { all, labels, .. } = self;
        for counter in [&all.deliveries, &all.retries, &all.drops] {
            counter.remove_label_values(labels).ok();
        }
        all.backlog.remove_label_values(labels).ok();
        all.lag.remove_label_values(labels).ok();
    }
}

/// The further series of a queue trigger, most of them Fission's.
pub struct QueueMeters {
    pub dead_letters: IntCounter,
    pub processed: IntCounter,
    pub subscribed: IntGauge,
    partitions: Mutex<BTreeSet<i32>>,
    topic: String,
    all: Metrics,
    labels: [String; 2],
}

impl QueueMeters {
    pub fn set_lag(&self, partition: i32, messages: u64) {
        self.partitions.lock().insert(partition);
        self.all.partition_lag.with_label_values(&self.partition(partition)).set(messages.cast_signed());
    }

    /// Counts one message as in process, until the result is dropped.
    pub fn in_process(&self) -> InProcess<'_> {
        self.all.in_process.inc();
        InProcess(&self.all.in_process)
    }

    fn partition(&self, partition: i32) -> [String; 4] {
        let [namespace, name] = self.labels.clone();
        [namespace, name, self.topic.clone(), partition.to_string()]
    }
}

impl Drop for QueueMeters {
    fn drop(&mut self) {
        let Self { all, labels, .. } = &*self;
        all.subscriptions.dec();
        all.dead_letters.remove_label_values(labels).ok();
        all.processed.remove_label_values(labels).ok();
        all.subscribed.remove_label_values(labels).ok();
        for partition in self.partitions.lock().iter() {
            all.partition_lag.remove_label_values(&self.partition(*partition)).ok();
        }
    }
}

pub struct InProcess<'a>(&'a IntGauge);

impl Drop for InProcess<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}
