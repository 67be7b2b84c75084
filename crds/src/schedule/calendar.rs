//! The six fields of a schedule, and the wall-clock times that match them.

use jiff::civil::{Date, DateTime, Time};

use super::ScheduleError;

/// 29 February can be eight years away, as around 2100.
const LONGEST_WAIT_DAYS: usize = 8 * 366 + 1;

struct Field {
    name: &'static str,
    min: u32,
    max: u32,
    /// Names of the values, from `min` on.
    words: &'static [&'static str],
}

const SECOND: Field = Field { name: "second", min: 0, max: 59, words: &[] };
const MINUTE: Field = Field { name: "minute", min: 0, max: 59, words: &[] };
const HOUR: Field = Field { name: "hour", min: 0, max: 23, words: &[] };
const DAY: Field = Field { name: "day-of-month", min: 1, max: 31, words: &[] };
const MONTH: Field = Field {
    name: "month",
    min: 1,
    max: 12,
    words: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
};
const WEEKDAY: Field =
    Field { name: "day-of-week", min: 0, max: 6, words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] };

/// The values that one field allows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Values {
    bits: u64,
    /// Written as `*` or `?`. This is not the same as listing every value: see [`Calendar::allows`].
    unrestricted: bool,
}

impl Values {
    fn contains(self, value: i8) -> bool {
        self.bits >> value & 1 == 1
    }

    fn at_least(self, min: i8) -> impl Iterator<Item = i8> {
        (min..60).filter(move |value| self.contains(*value))
    }
}

impl Field {
    fn parse(&self, text: &str) -> Result<Values, ScheduleError> {
        let wrong = |cause| ScheduleError::Field { field: self.name, text: text.into(), cause };
        let mut values = Values::default();
        for item in text.split(',').filter(|item| !item.is_empty()) {
            let item = self.item(item).map_err(wrong)?;
            values = Values { bits: values.bits | item.bits, unrestricted: values.unrestricted || item.unrestricted };
        }
        if values.bits == 0 {
            return Err(wrong("it names no value".into()));
        }
        Ok(values)
    }

    /// `*`, `a` or `a-b`, with an optional `/step`.
    fn item(&self, text: &str) -> Result<Values, String> {
        let (range, step) = text.split_once('/').map_or((text, None), |(range, step)| (range, Some(step)));
        let any = matches!(range, "*" | "?");
        let (first, last) = match range.split_once('-') {
            _ if any => (self.min, self.max),
            Some((first, last)) => (self.value(first)?, self.value(last)?),
            None if step.is_some() => (self.value(range)?, self.max),
            None => (self.value(range)?, self.value(range)?),
        };
        if first > last {
            return Err(format!("the range {range} runs backwards"));
        }
        let step = match step.map(|step| (step, step.parse::<usize>())) {
            None => 1,
            Some((_, Ok(step @ 1..))) => step,
            Some((step, _)) => return Err(format!("the step {step:?} is not a positive number")),
        };
        let bits = (first..=last).step_by(step).fold(0, |bits, value| bits | 1 << value);
        Ok(Values { bits, unrestricted: any && step == 1 })
    }

    fn value(&self, text: &str) -> Result<u32, String> {
        let Self { min, max, words, .. } = *self;
        let named = (min..).zip(words).find(|(_, word)| word.eq_ignore_ascii_case(text)).map(|(value, _)| value);
        named.or(text.parse().ok()).filter(|value| (min..=max).contains(value)).ok_or_else(|| match words {
            [first, .., last] => format!("{text:?} is neither {min} to {max} nor {first} to {last}"),
            _ => format!("{text:?} is not a number from {min} to {max}"),
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Calendar {
    seconds: Values,
    minutes: Values,
    hours: Values,
    days: Values,
    months: Values,
    weekdays: Values,
}

impl Calendar {
    pub(super) fn parse(fields: &[&str]) -> Result<Self, ScheduleError> {
        let (second, [minute, hour, day, month, weekday]) = match *fields {
            [minute, hour, day, month, weekday] => ("0", [minute, hour, day, month, weekday]),
            [second, minute, hour, day, month, weekday] => (second, [minute, hour, day, month, weekday]),
            _ => return Err(ScheduleError::FieldCount(fields.len())),
        };
        Ok(Self {
            seconds: SECOND.parse(second)?,
            minutes: MINUTE.parse(minute)?,
            hours: HOUR.parse(hour)?,
            days: DAY.parse(day)?,
            months: MONTH.parse(month)?,
            weekdays: WEEKDAY.parse(weekday)?,
        })
    }

    pub(super) fn runs_in_every_hour(&self) -> bool {
        self.hours.bits.count_ones() == 24
    }

    /// The first match at or after `from`.
    pub(super) fn first_from(&self, from: DateTime) -> Option<DateTime> {
        let dates = std::iter::successors(Some(from.date()), |date| date.tomorrow().ok());
        dates.take(LONGEST_WAIT_DAYS).filter(|date| self.allows(*date)).find_map(|date| {
            let earliest = if date == from.date() { from.time() } else { Time::midnight() };
            Some(date.to_datetime(self.first_time_from(earliest)?))
        })
    }

    /// If both the day and the weekday are restricted, either suffices.
    fn allows(&self, date: Date) -> bool {
        let day = self.days.contains(date.day());
        let weekday = self.weekdays.contains(date.weekday().to_sunday_zero_offset());
        let needs_both = self.days.unrestricted || self.weekdays.unrestricted;
        self.months.contains(date.month()) && if needs_both { day && weekday } else { day || weekday }
    }

    fn first_time_from(&self, from: Time) -> Option<Time> {
        self.hours.at_least(from.hour()).find_map(|hour| {
            let same_hour = hour == from.hour();
            self.minutes.at_least(if same_hour { from.minute() } else { 0 }).find_map(|minute| {
                let same_minute = same_hour && minute == from.minute();
                let second = self.seconds.at_least(if same_minute { from.second() } else { 0 }).next()?;
                Time::new(hour, minute, second, 0).ok()
            })
        })
    }
}
