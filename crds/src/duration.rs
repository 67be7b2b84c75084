//! Durations as Go writes them: `90s`, `1h30m`, `1.5h`.

use std::time::Duration;

const UNITS: [(&str, u128); 8] = [
    ("ns", 1),
    ("us", 1_000),
    ("\u{b5}s", 1_000),
    ("\u{3bc}s", 1_000),
    ("ms", 1_000_000),
    ("s", 1_000_000_000),
    ("m", 60_000_000_000),
    ("h", 3_600_000_000_000),
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a duration; write numbers with the units h, m, s or ms, such as 90s or 1h30m")]
pub struct InvalidDuration(String);

/// Negative durations are refused, since no field has a use for one.
pub fn parse(text: &str) -> Result<Duration, InvalidDuration> {
    nanoseconds(text.strip_prefix('+').unwrap_or(text))
        .and_then(|total| i64::try_from(total).ok())
        .map(|total| Duration::from_nanos(total.unsigned_abs()))
        .ok_or_else(|| InvalidDuration(text.to_owned()))
}

fn nanoseconds(mut rest: &str) -> Option<u128> {
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_u128;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let (_, unit) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = &fraction[..fraction.len().min(18)];
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        total = total.checked_add(digits.checked_mul(*unit)? / 10_u128.pow(fraction.len() as u32))?;
        if tail.is_empty() {
            return Some(total);
        }
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn go_spellings_are_read() {
        for (text, millis) in [("0", 0), ("90s", 90_000), ("1h30m", 5_400_000), ("1.5h", 5_400_000), ("+.25s", 250)] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in
            ["", "5", "s", ".s", "1d", "-1s", "1 s", "1.2.3s", "1h5", "3000000h", &format!("{}s", "9".repeat(50))]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
