//! Pauses that grow.

use std::time::Duration;

/// `first`, multiplied by `factor` for each attempt after the first, up to `last`.
pub fn back_off(first: Duration, factor: u32, last: Duration, attempts: u32) -> Duration {
    first.saturating_mul(factor.saturating_pow(attempts.saturating_sub(1))).min(last)
}
