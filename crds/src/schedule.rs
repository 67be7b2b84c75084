//! Fission's cron dialect.
//!
//! Five fields (minute, hour, day, month, weekday) or six (seconds first), a descriptor such as
//! `@daily`, or `@every <duration>`. A leading `CRON_TZ=<zone>` or `TZ=<zone>` replaces UTC.
//!
//! When clocks change, a schedule that runs in every hour follows real time. Any other runs each
//! of its wall-clock times once: a skipped time at the moment of the jump, a repeated time on its
//! first pass.
//!
//! The `croner` crate (5.1) would change what existing schedules mean. It refuses `@every` and `CRON_TZ=`, and it runs
//! `0 0 */1 * mon` every day, where Fission runs it on Mondays.

mod calendar;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};

use self::calendar::Calendar;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("expected 5 fields (minute hour day month weekday) or 6 (seconds first), found {0}")]
    FieldCount(usize),
    #[error("the {field} field {text:?} is wrong: {cause}")]
    Field { field: &'static str, text: String, cause: String },
    #[error("{0:?} is not a time zone; use a name such as Europe/Berlin")]
    Zone(String),
    #[error("{0:?} is not one of @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly or @every")]
    Descriptor(String),
    #[error("@every needs a duration such as 30s or 1h30m, found {0:?}")]
    Interval(String),
}

/// When something runs. Every tick is a whole second.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    rule: Rule,
    zone: TimeZone,
}

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Calendar(Calendar),
    Every { seconds: i64, origin: i64 },
}

impl Schedule {
    pub fn parse(text: &str) -> Result<Self, ScheduleError> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let zone_name = words.first().and_then(|word| word.strip_prefix("CRON_TZ=").or(word.strip_prefix("TZ=")));
        let (zone, words) = match zone_name {
            Some(name) => (zone(name)?, &words[1..]),
            None => (TimeZone::UTC, &words[..]),
        };
        let rule = match words {
            ["@every", rest @ ..] => every(&rest.join(" "))?,
            [first, ..] if first.starts_with('@') => Rule::Calendar(Calendar::parse(&descriptor(&words.join(" "))?)?),
            fields => Rule::Calendar(Calendar::parse(fields)?),
        };
        Ok(Self { rule, zone })
    }

    /// Makes `@every` count from `origin` rather than from the Unix epoch. Other schedules ignore it.
    pub fn counting_from(mut self, start: Timestamp) -> Self {
        if let Rule::Every { origin, .. } = &mut self.rule {
            *origin = start.as_second();
        }
        self
    }

    /// The time between the ticks of `@every`.
    pub fn interval(&self) -> Option<SignedDuration> {
        match self.rule {
            Rule::Every { seconds, .. } => Some(SignedDuration::from_secs(seconds)),
            Rule::Calendar(_) => None,
        }
    }

    /// The zone in which the fields are read.
    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    /// The first tick later than `after`. There is none for a date such as 30 February.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        let after = after.as_second();
        match &self.rule {
            Rule::Every { seconds, origin } => {
                let periods = (after - origin).div_euclid(*seconds) + 1;
                Timestamp::from_second(origin + periods * seconds).ok()
            }
            Rule::Calendar(calendar) => self.next_on(calendar, Timestamp::from_second(after).ok()?),
        }
    }

    /// All ticks later than `after`, in order.
    pub fn ticks_after(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> + '_ {
        std::iter::successors(self.next_after(after), |tick| self.next_after(*tick))
    }

    /// Searches one stretch of constant UTC offset at a time.
    fn next_on(&self, calendar: &Calendar, after: Timestamp) -> Option<Timestamp> {
        let second_after = |time: Timestamp| Timestamp::from_second(time.as_second() + 1).ok();
        let by_wall_clock = !calendar.runs_in_every_hour();
        let mut changes = self.zone.following(after).peekable();
        let (mut from, mut offset) = (second_after(after)?, self.zone.to_offset(after));
        loop {
            let wall = calendar.first_from(offset.to_datetime(from))?;
            let tick = offset.to_timestamp(wall).ok()?;
            if let Some(change) = changes.next_if(|change| change.timestamp() <= tick) {
                (from, offset) = (change.timestamp(), change.offset());
                let skipped = wall < offset.to_datetime(from);
                if by_wall_clock && skipped {
                    return Some(from);
                }
            } else if by_wall_clock && self.zone.to_ambiguous_timestamp(wall).earlier().ok()? < tick {
                from = second_after(tick)?;
            } else {
                return Some(tick);
            }
        }
    }
}

impl FromStr for Schedule {
    type Err = ScheduleError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text)
    }
}

fn zone(name: &str) -> Result<TimeZone, ScheduleError> {
    match name {
        // Go reads these as UTC and as the process's zone, which is UTC in a pod.
        "" | "Local" => Ok(TimeZone::UTC),
        _ => TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| ScheduleError::Zone(name.into())),
    }
}

/// Fission drops fractions of a second, and raises what is left to one second.
fn every(text: &str) -> Result<Rule, ScheduleError> {
    let seconds = crate::duration::parse(text).ok().and_then(|period| i32::try_from(period.as_secs()).ok());
    let seconds = seconds.ok_or_else(|| ScheduleError::Interval(text.into()))?;
    Ok(Rule::Every { seconds: seconds.max(1).into(), origin: 0 })
}

fn descriptor(name: &str) -> Result<[&'static str; 5], ScheduleError> {
    match name {
        "@yearly" | "@annually" => Ok(["0", "0", "1", "1", "*"]),
        "@monthly" => Ok(["0", "0", "1", "*", "*"]),
        "@weekly" => Ok(["0", "0", "*", "*", "0"]),
        "@daily" | "@midnight" => Ok(["0", "0", "*", "*", "*"]),
        "@hourly" => Ok(["0", "*", "*", "*", "*"]),
        _ => Err(ScheduleError::Descriptor(name.into())),
    }
}
