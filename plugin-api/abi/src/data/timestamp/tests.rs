use chrono::{DateTime, FixedOffset, Timelike};
use proptest::prelude::*;

use super::*;
use crate::data::tests::create_proptest_config;

proptest! {
    #![proptest_config(create_proptest_config())]

    #[test]
    fn fields_and_text_are_those_of_chrono(micros in -(1i64 << 55)..1 << 57, zero_count in 0..8u32, offset_minutes in -1439..1440) {
        let micros = micros - micros % 10i64.pow(zero_count);
        let (time, expected) = (Timestamp(micros), DateTime::from_timestamp_micros(micros).unwrap());
        prop_assert_eq!(
            [time.hour(), time.minute(), time.second(), time.microsecond()],
            [expected.hour(), expected.minute(), expected.second(), expected.timestamp_subsec_micros()]
        );
        prop_assert_eq!((time.unix_seconds(), time.unix_millis()), (expected.timestamp(), expected.timestamp_millis()));
        let expected_text = expected.format("%F %T%.6f").to_string();
        prop_assert_eq!(time.to_string(), expected_text.trim_end_matches('0').trim_end_matches('.'));
        let local_time = expected.with_timezone(&FixedOffset::east_opt(60 * offset_minutes).unwrap());
        prop_assert_eq!(local_time.to_rfc3339().parse::<Timestamp>().unwrap(), time);
        let start_of_hour = Timestamp::new(time.date(), time.hour(), 0, 0);
        prop_assert_eq!(time.truncate(Duration::from_hours(1)), start_of_hour);
        let elapsed = Duration::from_micros(time.micros_since(start_of_hour).cast_unsigned());
        prop_assert_eq!((start_of_hour + elapsed, time - elapsed), (time, start_of_hour));
    }

    #[test]
    fn every_timestamp_parses_from_its_text(micros in prop_oneof![any::<i64>(), Just(i64::MIN), Just(i64::MAX)]) {
        prop_assert_eq!(Timestamp(micros).to_string().parse::<Timestamp>().unwrap(), Timestamp(micros));
    }
}

#[test]
fn only_iso_text_parses() {
    let midnight = Timestamp::from(Date::new(2024, 1, 31));
    for time in ["", "T00:00", " 00:00:00Z", "T01:00+01", "T01:30:00+0130", "T00:00:00.0000009"] {
        assert_eq!(format!("2024-01-31{time}").parse::<Timestamp>().unwrap(), midnight, "{time}");
    }
    for time in [
        "T",
        "T24:00",
        "T0:00",
        "T00:00:60",
        "T00:00.5",
        "T00:00:00.",
        "T00:00Z1",
        "T00:00+1",
        "T00:00+01:",
        "T00:00+é",
    ] {
        assert!(format!("2024-01-31{time}").parse::<Timestamp>().is_err(), "{time}");
    }
}

#[test]
fn a_result_beyond_the_range_does_not_wrap() {
    assert_eq!(Timestamp(i64::MAX).checked_add(Duration::from_micros(1)), None);
    assert_eq!(Timestamp(0).checked_sub(Duration::MAX), None);
    assert_eq!(Timestamp::from_date_and_time(Date::new(300_000, 1, 1), 0, 0, 0, 0), None);
    assert!(std::panic::catch_unwind(|| Timestamp::from_unix_seconds(i64::MAX / 1000)).is_err());
}
