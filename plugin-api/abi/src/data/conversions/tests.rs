use ::chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};
use ::jiff::civil;
use ::rust_decimal::Decimal as RustDecimal;
use proptest::prelude::*;

use crate::data::tests::create_proptest_config;
use crate::data::{Date, Decimal, Timestamp};

proptest! {
    #![proptest_config(create_proptest_config())]

    #[test]
    fn times_convert_to_the_same_instant_and_back(micros in -(1i64 << 55)..1 << 57) {
        let time = Timestamp::from_unix_micros(micros);
        let text = time.to_string().replace(' ', "T");
        let naive = NaiveDateTime::try_from(time).unwrap();
        let civil = civil::DateTime::try_from(time).unwrap();
        prop_assert_eq!((naive, civil), (text.parse().unwrap(), text.parse().unwrap()));
        let utc = DateTime::<Utc>::try_from(time).unwrap();
        let instant = ::jiff::Timestamp::try_from(time).unwrap();
        prop_assert_eq!([time; 4], [naive.into(), civil.into(), utc.into(), instant.into()]);
        prop_assert_eq!([time.date(); 2], [naive.date().into(), civil.date().into()]);
        prop_assert_eq!(NaiveDate::try_from(time.date()).unwrap(), naive.date());
    }

    #[test]
    fn decimals_convert_to_the_same_text_and_back(bits: i128, shift in 32..128u32) {
        let number = Decimal::<5>::from_units(bits >> shift);
        let converted = RustDecimal::try_from(number).unwrap();
        prop_assert_eq!(converted.to_string(), number.to_string());
        prop_assert_eq!(Decimal::try_from(converted).unwrap(), number);
    }
}

#[test]
fn nanoseconds_are_rounded_down() {
    assert_eq!(Timestamp::from(::jiff::Timestamp::constant(0, -1)).unix_micros(), -1);
    assert_eq!(Timestamp::from(DateTime::from_timestamp_nanos(-1)).unix_micros(), -1);
}

#[test]
fn a_conversion_fails_only_if_it_would_change_the_value() {
    assert!(NaiveDate::try_from(Date::new(300_000, 1, 1)).is_err());
    assert!(civil::Date::try_from(Date::new(10_000, 1, 1)).is_err());
    assert!(civil::DateTime::try_from(Timestamp::from_unix_micros(i64::MAX)).is_err());
    assert!(RustDecimal::try_from(Decimal::<2>::MAX).is_err());
    assert!(Decimal::<2>::try_from(RustDecimal::new(1234, 3)).is_err());
    assert!(Decimal::<20>::try_from(RustDecimal::MAX).is_err());
    assert_eq!(Decimal::<2>::try_from(RustDecimal::new(1230, 3)).unwrap().units(), 123);
    assert_eq!(RustDecimal::try_from(Decimal::<35>::new("1.5")).unwrap(), RustDecimal::new(15, 1));
}
