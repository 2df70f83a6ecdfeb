use anyhow::{Context, Error, Result};
use jiff::civil;

use crate::data::{Date, Timestamp};

impl From<civil::Date> for Date {
    fn from(date: civil::Date) -> Self {
        Self::new(date.year().into(), date.month() as u32, date.day() as u32)
    }
}

impl TryFrom<Date> for civil::Date {
    type Error = Error;

    fn try_from(date: Date) -> Result<Self> {
        let (year, month, day) = date.to_ymd();
        let converted =
            year.try_into().ok().and_then(|year| Self::new(year, month as i8, day as i8).ok());
        converted.with_context(|| format!("{date} is outside the range of jiff"))
    }
}

impl From<civil::DateTime> for Timestamp {
    fn from(time: civil::DateTime) -> Self {
        let [hour, minute, second] =
            [time.hour(), time.minute(), time.second()].map(|part| part as u32);
        let start = Self::new(time.date().into(), hour, minute, second);
        Self::from_unix_micros(start.unix_micros() + i64::from(time.subsec_nanosecond() / 1000))
    }
}

impl TryFrom<Timestamp> for civil::DateTime {
    type Error = Error;

    fn try_from(time: Timestamp) -> Result<Self> {
        let [hour, minute, second] =
            [time.hour(), time.minute(), time.second()].map(|part| part as i8);
        Ok(civil::Date::try_from(time.date())?.at(
            hour,
            minute,
            second,
            time.microsecond() as i32 * 1000,
        ))
    }
}

/// The time in UTC.
impl From<jiff::Timestamp> for Timestamp {
    fn from(time: jiff::Timestamp) -> Self {
        Self::from_unix_micros(time.as_nanosecond().div_euclid(1000) as i64)
    }
}

impl TryFrom<Timestamp> for jiff::Timestamp {
    type Error = Error;

    fn try_from(time: Timestamp) -> Result<Self> {
        Self::from_microsecond(time.unix_micros())
            .ok()
            .with_context(|| format!("{time} is outside the range of jiff"))
    }
}
