use proptest::{prelude::*, test_runner::RngSeed};

use super::*;

fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

#[track_caller]
fn assert_ticks(schedule: &str, after: &str, expected: &[&str]) {
    let schedule = Schedule::parse(schedule).unwrap();
    let ticks: Vec<_> = schedule.ticks_after(at(after)).take(expected.len()).collect();
    assert_eq!(ticks, expected.iter().map(|time| at(time)).collect::<Vec<_>>());
}

#[test]
fn five_fields_begin_with_minutes_and_six_with_seconds() {
    assert_ticks("30 2 * * *", "2026-01-01T02:30Z", &["2026-01-02T02:30Z", "2026-01-03T02:30Z"]);
    assert_ticks("30 2 * * * *", "2026-01-01T00:00Z", &["2026-01-01T00:02:30Z", "2026-01-01T01:02:30Z"]);
    assert_ticks("* * * * * *", "2026-12-31T23:59:59.9Z", &["2027-01-01T00:00Z"]);
}

#[test]
fn lists_ranges_steps_and_names_are_read() {
    assert_ticks("50/5 0 * * ?", "2026-01-01T00:00Z", &["2026-01-01T00:50Z", "2026-01-01T00:55Z", "2026-01-02T00:50Z"]);
    assert_ticks(
        "0 1-6/4,9 * * *",
        "2026-01-01T00:00Z",
        &["2026-01-01T01:00Z", "2026-01-01T05:00Z", "2026-01-01T09:00Z"],
    );
    assert_ticks(
        "0 0 * FEB sun-Mon",
        "2026-01-01T00:00Z",
        &["2026-02-01T00:00Z", "2026-02-02T00:00Z", "2026-02-08T00:00Z"],
    );
}

#[test]
fn a_restricted_day_or_a_restricted_weekday_suffices() {
    // 1 January 2026 is a Thursday.
    assert_ticks("0 0 6 * fri", "2026-01-01T00:00Z", &["2026-01-02T00:00Z", "2026-01-06T00:00Z", "2026-01-09T00:00Z"]);
    assert_ticks("0 0 */10 * fri", "2026-01-08T00:00Z", &["2026-01-09T00:00Z", "2026-01-11T00:00Z"]);
    assert_ticks("0 0 */1 * fri", "2026-01-08T00:00Z", &["2026-01-09T00:00Z", "2026-01-16T00:00Z"]);
}

#[test]
fn descriptors_stand_for_their_fields() {
    for (name, next) in [
        ("@yearly", "2027-01-01T00:00Z"),
        ("@annually", "2027-01-01T00:00Z"),
        ("@monthly", "2026-02-01T00:00Z"),
        ("@weekly", "2026-01-04T00:00Z"),
        ("@daily", "2026-01-02T00:00Z"),
        ("@midnight", "2026-01-02T00:00Z"),
        ("@hourly", "2026-01-01T01:00Z"),
        ("TZ=Asia/Kolkata @daily", "2026-01-01T18:30Z"),
    ] {
        assert_ticks(name, "2026-01-01T00:00Z", &[next]);
    }
}

#[test]
fn every_counts_whole_seconds_from_its_origin() {
    let next =
        |text, after| Schedule::parse(text).unwrap().counting_from(at("2026-01-01T00:00:07Z")).next_after(at(after));
    assert_eq!(next("@every 1m30s", "2026-01-01T00:00:07Z"), Some(at("2026-01-01T00:01:37Z")));
    assert_eq!(next("@every 1m30s", "2026-01-01T00:02:00Z"), Some(at("2026-01-01T00:03:07Z")));
    assert_eq!(next("@every 2.9s", "2026-01-01T00:00:07Z"), Some(at("2026-01-01T00:00:09Z")));
    assert_eq!(next("@every 10ms", "2026-01-01T00:00:07Z"), Some(at("2026-01-01T00:00:08Z")));
}

#[test]
fn rare_dates_are_found_and_impossible_ones_never_come() {
    assert_ticks("0 0 29 2 *", "2096-03-01T00:00Z", &["2104-02-29T00:00Z"]);
    let never = Schedule::parse("CRON_TZ=Europe/Berlin 0 0 30 2 *").unwrap();
    assert_eq!(never.next_after(at("2026-01-01T00:00Z")), None);
    assert_eq!(Schedule::parse("@daily").unwrap().next_after(Timestamp::MAX), None);
}

#[test]
fn a_time_that_the_clocks_skip_runs_at_the_jump() {
    let expected = ["2026-03-29T03:00+02:00", "2026-03-30T02:15+02:00"];
    assert_ticks("CRON_TZ=Europe/Berlin 15,45 2 * * *", "2026-03-28T12:00Z", &expected);
    assert_ticks("CRON_TZ=Europe/Berlin 15,45 2 * * *", "2026-03-29T01:59:59+01:00", &expected);
}

#[test]
fn a_time_that_the_clocks_repeat_runs_on_its_first_pass() {
    let expected = ["2026-10-25T02:30+02:00", "2026-10-26T02:30+01:00"];
    assert_ticks("CRON_TZ=Europe/Berlin 30 2 * * *", "2026-10-24T12:00Z", &expected);
    assert_ticks("CRON_TZ=Europe/Berlin 30 2 * * *", "2026-10-25T02:10+01:00", &expected[1..]);
}

#[test]
fn an_hourly_schedule_follows_real_time_through_both_changes() {
    let hourly = "CRON_TZ=Europe/Berlin 30 * * * *";
    assert_ticks(hourly, "2026-03-29T00:00Z", &["2026-03-29T00:30Z", "2026-03-29T01:30Z"]);
    assert_ticks(hourly, "2026-10-25T00:00Z", &["2026-10-25T00:30Z", "2026-10-25T01:30Z", "2026-10-25T02:30Z"]);
}

#[test]
fn an_error_names_the_field_at_fault() {
    for (text, expected) in [
        ("", "found 0"),
        ("* * * * * * *", "found 7"),
        ("CRON_TZ=UTC", "found 0"),
        ("60 * * * *", r#"the minute field "60" is wrong: "60" is not a number from 0 to 59"#),
        ("60 * * * * *", "the second field"),
        ("0 5-1 * * *", "the hour field \"5-1\" is wrong: the range 5-1 runs backwards"),
        ("0 0 L * *", "the day-of-month field"),
        ("0 0 * */0 *", "the month field \"*/0\" is wrong: the step"),
        ("0 0 * * 7", "the day-of-week field \"7\" is wrong: \"7\" is neither 0 to 6 nor sun to sat"),
        ("0 0 * * ,", "names no value"),
        ("CRON_TZ=Mars/Olympus @daily", "\"Mars/Olympus\" is not a time zone"),
        ("@daily 5", "is not one of"),
        ("@every", "needs a duration"),
        ("@every 1d", "needs a duration"),
    ] {
        let error = Schedule::parse(text).unwrap_err().to_string();
        assert!(error.contains(expected), "{text:?} gave {error:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn a_daily_job_runs_once_on_each_day_of_a_year_in_any_zone(
        zone in prop::sample::select(vec!["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "America/Havana"]),
        hour in 0..4,
        minute in 0..60,
    ) {
        let schedule = Schedule::parse(&format!("CRON_TZ={zone} {minute} {hour} * * *")).unwrap();
        let ticks = schedule.ticks_after(at("2026-01-01T12:00Z")).take(366);
        let dates: Vec<_> = ticks.map(|tick| schedule.zone().to_datetime(tick).date()).collect();
        prop_assert!(dates.windows(2).all(|pair| pair[0].tomorrow().unwrap() == pair[1]));
    }

    #[test]
    fn the_next_tick_does_not_depend_on_when_one_asks(
        fields in r"(\*|\*/7|0|15,45) (\*|2|1-3|\*/2) \* \* (\*|sun)",
        night in prop::sample::select(vec!["2026-03-28T22:00Z", "2026-10-24T22:00Z"]),
        later in 0..6 * 3600_i64,
    ) {
        let schedule = Schedule::parse(&format!("CRON_TZ=Europe/Berlin {fields}")).unwrap();
        let asked = Timestamp::from_second(at(night).as_second() + later).unwrap();
        prop_assert_eq!(schedule.next_after(asked), schedule.ticks_after(at(night)).find(|tick| *tick > asked));
    }

    #[test]
    fn whatever_parses_moves_forward(text in r"([*?]|[0-9]{1,2}(-[0-9]{1,2})?)(/[0-9]{1,21})?( [*1-5,/é-]{1,2}){4,5}") {
        let now = at("2026-01-01T00:00Z");
        let next = Schedule::parse(&text).ok().and_then(|schedule| schedule.next_after(now));
        prop_assert!(next.is_none_or(|next| next > now));
    }
}
