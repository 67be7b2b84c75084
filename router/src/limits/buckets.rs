//! The token buckets that this router keeps.

use std::{collections::HashMap, num::NonZeroU32, time::Duration};

use fissile_wire::limits::{Grant, Limit, Take};
use governor::{
    Quota, RateLimiter,
    clock::{Clock, MonotonicClock},
    nanos::Nanos,
    state::{StateStore, keyed::ShrinkableKeyedStateStore},
};
use parking_lot::Mutex;

/// The callers of one limit who get a bucket of their own. They take about 2 MiB.
const OWN_BUCKETS: usize = 100_000;
/// Further callers share these. To evict a bucket instead would let a crowd refill it.
const SHARED_BUCKETS: u64 = 1024;

#[derive(Default)]
pub struct Buckets(Mutex<HashMap<Limit, RateLimiter<u64, BoundedStore, MonotonicClock>>>);

/// The time at which each bucket is full again.
#[derive(Default)]
struct BoundedStore(Mutex<HashMap<u64, Nanos>>);

impl Buckets {
    pub fn take(&self, Take { limit, bucket, tokens }: &Take) -> Grant {
        let mut limiters = self.0.lock();
        let limiter = limiters.entry(*limit).or_insert_with(|| {
            let quota = Quota::with_period(Duration::from_nanos(limit.period_nanos.get()));
            let quota = quota.expect("the period is not zero").allow_burst(limit.burst);
            RateLimiter::new(quota, BoundedStore::default(), MonotonicClock)
        });
        if tokens.get() > 1 && matches!(limiter.check_key_n(bucket, *tokens), Ok(Ok(()))) {
            return Grant::Tokens(*tokens);
        }
        match limiter.check_key(bucket) {
            Ok(()) => Grant::Tokens(NonZeroU32::MIN),
            Err(empty) => Grant::EmptyForMicros(empty.wait_time_from(MonotonicClock.now()).as_micros() as u64),
        }
    }

    /// Drops the buckets that are full, and so as good as new.
    pub fn sweep(&self) {
        self.0.lock().retain(|_, limiter| {
            limiter.retain_recent();
            !limiter.is_empty()
        });
    }
}

impl StateStore for BoundedStore {
    type Key = u64;

    fn measure_and_replace<T, F, E>(&self, caller: &u64, measure: F) -> Result<T, E>
    where
        F: Fn(Option<Nanos>) -> Result<(T, Nanos), E>,
    {
        let mut buckets = self.0.lock();
        let has_room = buckets.len() < OWN_BUCKETS || buckets.contains_key(caller);
        let bucket = if has_room { *caller } else { caller % SHARED_BUCKETS };
        let (outcome, full_at) = measure(buckets.get(&bucket).copied())?;
        buckets.insert(bucket, full_at);
        Ok(outcome)
    }
}

impl ShrinkableKeyedStateStore<u64> for BoundedStore {
    fn retain_recent(&self, drop_below: Nanos) {
        let mut buckets = self.0.lock();
        buckets.retain(|_, full_at| *full_at > drop_below);
        buckets.shrink_to_fit();
    }

    fn len(&self) -> usize {
        self.0.lock().len()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::limits::limit;

    /// From a bucket that gains no token while the test runs.
    fn take(buckets: &Buckets, burst: u32, bucket: u64, tokens: u32) -> u32 {
        match buckets.take(&Take { limit: limit("a", 0.001, burst), bucket, tokens: tokens.try_into().unwrap() }) {
            Grant::Tokens(count) => count.get(),
            Grant::EmptyForMicros(_) => 0,
        }
    }

    #[test]
    fn a_bucket_gives_its_burst_and_no_more_however_it_is_asked() {
        let buckets = Buckets::default();
        assert_eq!([4, 4, 4, 20, 1].map(|tokens| take(&buckets, 10, 7, tokens)), [4, 4, 1, 1, 0]);
        buckets.sweep();
        assert_eq!([7, 8].map(|bucket| take(&buckets, 10, bucket, 1)), [0, 1]);
    }

    #[test]
    fn a_crowd_takes_bounded_memory_and_refills_nobodys_bucket() {
        let (buckets, mut random) = (Buckets::default(), fastrand::Rng::with_seed(1));
        assert_eq!(take(&buckets, 1, u64::MAX, 1), 1);
        let admitted: u32 = (0..OWN_BUCKETS + 20_000).map(|_| take(&buckets, 1, random.u64(..), 1)).sum();
        let held: usize = buckets.0.lock().values().map(RateLimiter::len).sum();
        assert_eq!((held, admitted as usize + 1), (OWN_BUCKETS + SHARED_BUCKETS as usize, held));
        assert_eq!(take(&buckets, 1, u64::MAX, 1), 0);
    }
}
