//! The router's series: Fission's under their own names, and ours as `fissile_router_*`.

use std::{collections::BTreeMap, sync::Arc};

use prometheus::{
    core::{Collector, Desc},
    proto::{self, Bucket, Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType},
};

use super::{BOUNDS, Histogram, Tally};
use crate::{Router, catalog::Function};

pub struct Exporter(pub Arc<Router>);

type Labels<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
struct Page {
    families: BTreeMap<&'static str, MetricFamily>,
    /// By path and method, over all functions: a route with weights has several.
    requests: BTreeMap<(Arc<str>, &'static str), Requests>,
}

#[derive(Default)]
struct Requests {
    in_flight: u32,
    time: Histogram,
    by_code: BTreeMap<u16, u64>,
}

impl Collector for Exporter {
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let (router, mut page) = (&self.0, Page::default());
        let functions = router.catalog.functions();
        functions.iter().for_each(|function| page.function(function));
        page.add_requests(&router.metrics.own.lock().clone());
        page.requests();
        for ((component, reason), count) in router.metrics.failures.lock().clone() {
            let labels = [("component", component), ("reason", reason)];
            page.counter("fission_invocation_failures_total", "Calls that the platform failed.", &labels, count);
        }
        for (name, help, value) in [
            ("fissile_router_routes", "HTTPTriggers that are served.", router.catalog.table().iter().len()),
            ("fissile_router_functions", "Functions that are known.", functions.len()),
            ("fissile_router_agent_sessions", "Sessions with agents.", router.dispatcher.open_sessions()),
            ("fissile_router_operator_links", "Links to operator replicas.", router.dispatcher.open_links()),
            ("fissile_router_connections", "Connections of callers, WebSockets included.", router.tasks.len()),
        ] {
            page.gauge(name, help, &[], value as f64);
        }
        page.families.into_values().collect()
    }
}

impl Page {
    fn function(&mut self, function: &Function) {
        let Some(lane) = function.used_lane() else { return };
        let (tally, (waiting, running)) = (lane.tally.lock().clone(), lane.depth());
        let names = [("function_name", &*function.name), ("function_namespace", &*function.namespace)];
        self.gauge("fissile_router_queue_depth", "Calls that wait for a slot.", &names, waiting as f64);
        self.gauge("fissile_router_calls_running", "Calls that hold a slot.", &names, running.into());
        for (for_pod, wait) in &tally.waits {
            let labels = [names[0], names[1], ("waited_for", if *for_pod { "pod" } else { "slot" })];
            self.histogram("fissile_router_queue_wait_seconds", "The wait of calls that had to queue.", &labels, wait);
        }
        for path in &tally.paths {
            for (code, time) in &path.to_headers {
                let text = code.to_string();
                let route = [("function_version", ""), ("method", path.method), ("path", &*path.path)];
                let labels = [&[("code", &*text)][..], &names, &route].concat();
                self.counter("fission_function_calls_total", "Calls of a function.", &labels, time.count());
                self.histogram("fission_function_overhead_seconds", "Time to an answer's headers.", &labels, time);
                if *code >= 400 {
                    self.counter("fission_function_errors_total", "Calls answered 400 or more.", &labels, time.count());
                }
            }
        }
        self.add_requests(&tally);
    }

    fn add_requests(&mut self, tally: &Tally) {
        for path in &tally.paths {
            let requests = self.requests.entry((path.path.clone(), path.method)).or_default();
            requests.in_flight += path.in_flight;
            requests.time.add(&path.to_last_byte);
            for (code, time) in &path.to_headers {
                *requests.by_code.entry(*code).or_default() += time.count();
            }
        }
    }

    fn requests(&mut self) {
        for ((path, method), requests) in std::mem::take(&mut self.requests) {
            let labels = [("method", method), ("path", &*path)];
            self.gauge("http_requests_in_flight", "Requests being served.", &labels, requests.in_flight.into());
            self.histogram("http_requests_duration_seconds", "Time to an answer's last byte.", &labels, &requests.time);
            for (code, count) in requests.by_code {
                let labels = [("code", &*code.to_string()), labels[0], labels[1]];
                self.counter("http_requests_total", "Requests answered.", &labels, count);
            }
        }
    }

    fn counter(&mut self, name: &'static str, help: &str, labels: Labels, value: u64) {
        let mut counter = Counter::default();
        counter.set_value(value as f64);
        self.add(name, help, MetricType::COUNTER, labels, |metric| metric.set_counter(counter));
    }

    fn gauge(&mut self, name: &'static str, help: &str, labels: Labels, value: f64) {
        let mut gauge = Gauge::default();
        gauge.set_value(value);
        self.add(name, help, MetricType::GAUGE, labels, |metric| metric.set_gauge(gauge));
    }

    fn histogram(&mut self, name: &'static str, help: &str, labels: Labels, counts: &Histogram) {
        let (mut histogram, mut below) = (proto::Histogram::default(), 0);
        let buckets = BOUNDS.iter().zip(counts.buckets).map(|(bound, count)| {
            let mut bucket = Bucket::default();
            below += count;
            bucket.set_upper_bound(*bound as f64 / 1e6);
            bucket.set_cumulative_count(below);
            bucket
        });
        histogram.set_bucket(buckets.collect());
        histogram.set_sample_count(counts.count());
        histogram.set_sample_sum(counts.seconds);
        self.add(name, help, MetricType::HISTOGRAM, labels, |metric| metric.set_histogram(histogram));
    }

    fn add(
        &mut self,
        name: &'static str,
        help: &str,
        kind: MetricType,
        labels: Labels,
        fill: impl FnOnce(&mut Metric),
    ) {
        let pairs = labels.iter().map(|(name, value)| {
            let mut pair = LabelPair::default();
            pair.set_name((*name).to_owned());
            pair.set_value((*value).to_owned());
            pair
        });
        let mut metric = Metric::from_label(pairs.collect());
        fill(&mut metric);
        let family = self.families.entry(name).or_insert_with(|| {
            let mut family = MetricFamily::default();
            family.set_name(name.to_owned());
            family.set_help(help.to_owned());
            family.set_field_type(kind);
            family
        });
        family.mut_metric().push(metric);
    }
}
