//! Counts kept as plain numbers beside each function, and turned into series only for a scrape.
//!
//! So a call hashes no label, and a deleted function takes its series with it.

pub mod text;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fissile_crds::routes::Methods;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use tokio::time::Instant;

/// The upper bounds of the buckets, in microseconds.
const BOUNDS: [u64; 15] = [
    1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000, 5_000_000,
    10_000_000, 30_000_000, 60_000_000,
];
/// For a status below 500, and for the others. A flood of refusals must not hide an error.
const LOG_LINES_PER_SECOND: [u32; 2] = [100, 1000];

/// What belongs to no function.
#[derive(Default)]
pub struct Metrics {
    /// Requests that the router answered without looking for a slot.
    pub own: Mutex<CallCounts>,
    pub failures: Mutex<BTreeMap<(&'static str, &'static str), u64>>,
    logged: [Mutex<Option<(Instant, u32)>>; 2],
}

#[derive(Default)]
pub struct CallCounts {
    /// In the order of path and method.
    pub paths: Vec<PathCounts>,
    /// By whether the function had no pod when the call came.
    pub waits: Vec<(bool, Histogram)>,
}

#[derive(Clone)]
pub struct PathCounts {
    pub path: Arc<str>,
    pub method: &'static str,
    pub in_flight: u32,
    pub to_last_byte: Histogram,
    pub to_headers: Vec<(u16, Histogram)>,
}

#[derive(Clone, Copy, Default)]
pub struct Histogram {
    /// Not cumulative. The last has no bound.
    buckets: [u64; BOUNDS.len() + 1],
    seconds: f64,
}

/// Where one request is counted in a [`CallCounts`].
pub struct Row {
    path: Arc<str>,
    pub method: &'static str,
}

impl Metrics {
    pub fn answered_itself(&self, path: &str, method: &Method, status: StatusCode, after: Duration) {
        let mut own = self.own.lock();
        let row = own.begin(path, method);
        own.answered(&row, status.as_u16(), after);
        own.end(&row, after);
    }

    pub fn failed(&self, component: &'static str, reason: &'static str) {
        *self.failures.lock().entry((component, reason)).or_default() += 1;
    }

    /// Overload must not be made worse by its log, so lines about failures are rationed.
    pub fn may_log(&self, status: StatusCode) -> bool {
        let (now, class) = (Instant::now(), usize::from(status.is_server_error()));
        let (mut logged, most) = (self.logged[class].lock(), LOG_LINES_PER_SECOND[class]);
        let ended = logged.take_if(|(since, _)| now.duration_since(*since) >= Duration::from_secs(1));
        if let Some((_, lines)) = ended.filter(|(_, lines)| *lines > most) {
            tracing::warn!(calls = lines - most, "more calls failed than one second's log has room for");
        }
        let (_, lines) = logged.get_or_insert((now, 0));
        *lines = lines.saturating_add(1);
        *lines <= most
    }
}

impl CallCounts {
    pub fn begin(&mut self, path: &str, method: &Method) -> Row {
        let method = label_of(method);
        let index = self.find(path, method).unwrap_or_else(|index| {
            let (to_last_byte, to_headers) = Default::default();
            self.paths.reserve_exact(1);
            self.paths.insert(index, PathCounts { path: path.into(), method, in_flight: 0, to_last_byte, to_headers });
            index
        });
        self.paths[index].in_flight += 1;
        Row { path: self.paths[index].path.clone(), method }
    }

    pub fn answered(&mut self, row: &Row, code: u16, after: Duration) {
        if let Ok(index) = self.find(&row.path, row.method) {
            observe(&mut self.paths[index].to_headers, code, after);
        }
    }

    pub fn end(&mut self, row: &Row, after: Duration) {
        if let Ok(index) = self.find(&row.path, row.method) {
            self.paths[index].in_flight -= 1;
            self.paths[index].to_last_byte.observe(after);
        }
    }

    fn find(&self, path: &str, method: &str) -> Result<usize, usize> {
        self.paths.binary_search_by(|known| (&*known.path, known.method).cmp(&(path, method)))
    }

    pub fn waited(&mut self, time: Duration, for_pod: bool) {
        observe(&mut self.waits, for_pod, time);
    }
}

/// A caller must not be able to make up a label.
pub fn label_of(method: &Method) -> &'static str {
    Methods::named(method.as_str()).iter().next().unwrap_or("OTHER")
}

fn observe<K: PartialEq>(histograms: &mut Vec<(K, Histogram)>, key: K, time: Duration) {
    let index = histograms.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
        histograms.reserve_exact(1);
        histograms.push((key, Histogram::default()));
        histograms.len() - 1
    });
    histograms[index].1.observe(time);
}

impl Histogram {
    fn observe(&mut self, time: Duration) {
        let bucket = BOUNDS.iter().take_while(|bound| time.as_micros() > u128::from(**bound)).count();
        self.buckets[bucket] += 1;
        self.seconds += time.as_secs_f64();
    }

    pub fn add(&mut self, other: &Self) {
        self.buckets.iter_mut().zip(other.buckets).for_each(|(sum, count)| *sum += count);
        self.seconds += other.seconds;
    }

    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }
}
