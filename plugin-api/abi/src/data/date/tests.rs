use chrono::{Datelike, Months, NaiveDate, Weekday};
use proptest::prelude::*;

use super::*;
use crate::data::tests::create_proptest_config;

proptest! {
    #![proptest_config(create_proptest_config())]

    #[test]
    fn the_calendar_is_that_of_chrono(day_count in -90_000_000..90_000_000, shift in 0..16u32, month_count in 0..5000u32) {
        let date = Date::from_unix_days(day_count >> shift);
        let expected = NaiveDate::from_epoch_days(date.unix_days()).unwrap();
        prop_assert_eq!((date.year(), date.month(), date.day()), (expected.year(), expected.month(), expected.day()));
        prop_assert_eq!(date.weekday(), expected.weekday().number_from_monday());
        prop_assert_eq!(date.to_string(), expected.to_string().replace('+', ""));
        prop_assert_eq!(date.start_of_week(), expected.week(Weekday::Mon).first_day().into());
        let first_day = expected.with_day(1).unwrap();
        prop_assert_eq!(date.start_of_month(), first_day.into());
        prop_assert_eq!(date.start_of_quarter(), first_day.with_month(3 * expected.quarter() - 2).unwrap().into());
        prop_assert_eq!(date.days_since(date.start_of_year()), expected.ordinal0().into());
        prop_assert_eq!(date.add_months(month_count as i32), (expected + Months::new(month_count)).into());
        prop_assert_eq!(date.add_months(-(month_count as i32)), (expected - Months::new(month_count)).into());
    }

    #[test]
    fn the_valid_days_are_those_of_chrono(year in -5..25, is_century: bool, month in 0..14u32, day in prop_oneof![0..2u32, 28..33u32]) {
        let year = if is_century { 100 * year } else { year };
        prop_assert_eq!(Date::from_ymd(year, month, day), NaiveDate::from_ymd_opt(year, month, day).map(Date::from));
    }

    #[test]
    fn every_date_parses_from_its_text(day_count in prop_oneof![any::<i32>(), Just(i32::MIN), Just(i32::MAX)]) {
        let date = Date::from_unix_days(day_count);
        prop_assert_eq!(date.to_string().parse::<Date>().unwrap(), date);
    }
}

#[test]
fn text_that_is_not_an_iso_date_is_rejected() {
    for text in [
        "",
        "24-01-31",
        "2024-1-31",
        "2024-+1-31",
        "2023-02-29",
        "2024-01-31 ",
        "--2024-01-31",
        "9999999-01-01",
    ] {
        assert!(text.parse::<Date>().unwrap_err().to_string().contains(&format!("{text:?}")));
    }
}

#[test]
fn a_result_beyond_the_range_does_not_wrap() {
    let last_date = Date::from_unix_days(i32::MAX);
    assert_eq!([1, i64::MAX, i64::MIN].map(|count| last_date.checked_add_days(count)), [None; 3]);
    assert!(std::panic::catch_unwind(|| last_date.add_months(1)).is_err());
}
