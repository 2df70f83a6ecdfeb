use anyhow::{Context, Error, Result};
use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeZone, Utc};

use crate::data::{Date, Timestamp};

impl From<NaiveDate> for Date {
    fn from(date: NaiveDate) -> Self {
        Self::from_unix_days(date.to_epoch_days())
    }
}

impl TryFrom<Date> for NaiveDate {
    type Error = Error;

    fn try_from(date: Date) -> Result<Self> {
        Self::from_epoch_days(date.unix_days())
            .with_context(|| format!("{date} is outside the range of chrono"))
    }
}

impl From<NaiveDateTime> for Timestamp {
    fn from(time: NaiveDateTime) -> Self {
        time.and_utc().into()
    }
}

/// The time in UTC.
impl<Zone: TimeZone> From<DateTime<Zone>> for Timestamp {
    fn from(time: DateTime<Zone>) -> Self {
        Self::from_unix_micros(time.timestamp_micros())
    }
}

impl TryFrom<Timestamp> for NaiveDateTime {
    type Error = Error;

    fn try_from(time: Timestamp) -> Result<Self> {
        Ok(DateTime::try_from(time)?.naive_utc())
    }
}

impl TryFrom<Timestamp> for DateTime<Utc> {
    type Error = Error;

    fn try_from(time: Timestamp) -> Result<Self> {
        Self::from_timestamp_micros(time.unix_micros())
            .with_context(|| format!("{time} is outside the range of chrono"))
    }
}
