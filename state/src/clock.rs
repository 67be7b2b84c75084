//! Stored times are Unix milliseconds.

use std::time::Duration;

use jiff::Timestamp;

pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// In RFC 3339.
pub fn text(millis: i64) -> String {
    Timestamp::from_millisecond(millis).unwrap_or_default().to_string()
}
