//! Points in time.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result};

use super::date::{Date, impl_formatting, parse_digit_pair};
use super::number::impl_data_as;
use crate::digits::format_eight_digits;

const MICROS_PER_SECOND: i64 = 1_000_000;
const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;
const OVERFLOW_MESSAGE: &str =
    "timestamp overflow: the result is over 2^63 microseconds from 1970-01-01";

/// A date and a time of day, in microseconds, with no time zone. It prints as
/// `2024-01-31 08:30:00.25`.
///
/// Its range is about 292,000 years on each side of 1970. A result beyond that panics.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// use std::time::Duration;
///
/// let time: Timestamp = "2024-01-31T16:40:05+08:00".parse()?;
/// let window_start = time.truncate(Duration::from_mins(15));
/// assert_eq!(window_start, Timestamp::new(Date::new(2024, 1, 31), 8, 30, 0));
/// assert_eq!(time.seconds_since(window_start), 605);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl_data_as!([] Timestamp, i64, "timestamp".into());
impl_formatting!(Timestamp);

impl Timestamp {
    /// [`Timestamp::from_date_and_time`] for a literal: it panics, or in a `const` does not
    /// compile, if there is no such time.
    #[track_caller]
    pub const fn new(date: Date, hour: u32, minute: u32, second: u32) -> Self {
        Self::from_date_and_time(date, hour, minute, second, 0)
            .expect("date, hour, minute and second are not a valid timestamp")
    }

    /// Returns `None` if an argument is out of range. There are no leap seconds.
    #[inline]
    pub const fn from_date_and_time(
        date: Date,
        hour: u32,
        minute: u32,
        second: u32,
        microsecond: u32,
    ) -> Option<Self> {
        if hour >= 24 || minute >= 60 || second >= 60 || microsecond as i64 >= MICROS_PER_SECOND {
            return None;
        }
        let seconds =
            date.unix_days() as i128 * 86_400 + (3600 * hour + 60 * minute + second) as i128;
        Self::from_wide_micros(seconds * MICROS_PER_SECOND as i128 + microsecond as i128)
    }

    /// The time that is `micros` microseconds after 1970-01-01 00:00:00.
    pub const fn from_unix_micros(micros: i64) -> Self {
        Self(micros)
    }

    /// The time that is `millis` milliseconds after 1970-01-01 00:00:00.
    #[inline]
    #[track_caller]
    pub const fn from_unix_millis(millis: i64) -> Self {
        Self(millis.checked_mul(1000).expect(OVERFLOW_MESSAGE))
    }

    /// The time that is `seconds` seconds after 1970-01-01 00:00:00.
    #[inline]
    #[track_caller]
    pub const fn from_unix_seconds(seconds: i64) -> Self {
        Self(seconds.checked_mul(MICROS_PER_SECOND).expect(OVERFLOW_MESSAGE))
    }

    /// The number of microseconds since 1970-01-01 00:00:00.
    pub const fn unix_micros(self) -> i64 {
        self.0
    }

    /// The number of milliseconds since 1970-01-01 00:00:00, rounded down.
    pub const fn unix_millis(self) -> i64 {
        self.0.div_euclid(1000)
    }

    /// The number of seconds since 1970-01-01 00:00:00, rounded down.
    pub const fn unix_seconds(self) -> i64 {
        self.0.div_euclid(MICROS_PER_SECOND)
    }

    /// The day that contains this time.
    #[inline]
    pub const fn date(self) -> Date {
        Date::from_unix_days(self.0.div_euclid(MICROS_PER_DAY) as i32)
    }

    /// The hour, from 0 to 23.
    #[inline]
    pub const fn hour(self) -> u32 {
        self.get_second_of_day() / 3600
    }

    /// The minute, from 0 to 59.
    #[inline]
    pub const fn minute(self) -> u32 {
        self.get_second_of_day() / 60 % 60
    }

    /// The second, from 0 to 59.
    #[inline]
    pub const fn second(self) -> u32 {
        self.get_second_of_day() % 60
    }

    /// The fraction of the second, from 0 to 999,999.
    #[inline]
    pub const fn microsecond(self) -> u32 {
        self.0.rem_euclid(MICROS_PER_SECOND) as u32
    }

    /// The microseconds from `start` to this time, which are negative if `start` is later.
    #[inline]
    #[track_caller]
    pub const fn micros_since(self, start: Self) -> i64 {
        self.0.checked_sub(start.0).expect("the difference in microseconds does not fit in i64")
    }

    /// [`Timestamp::micros_since`] in whole seconds, rounded toward zero.
    #[inline]
    #[track_caller]
    pub const fn seconds_since(self, start: Self) -> i64 {
        self.micros_since(start) / MICROS_PER_SECOND
    }

    /// `self + duration`, or `None` on overflow. Nanoseconds are dropped.
    #[inline]
    pub const fn checked_add(self, duration: Duration) -> Option<Self> {
        Self::from_wide_micros(self.0 as i128 + duration.as_micros() as i128)
    }

    /// `self - duration`, or `None` on overflow. Nanoseconds are dropped.
    #[inline]
    pub const fn checked_sub(self, duration: Duration) -> Option<Self> {
        Self::from_wide_micros(self.0 as i128 - duration.as_micros() as i128)
    }

    /// Rounds down to a multiple of `interval` since 1970-01-01 00:00:00. Panics if `interval` is
    /// under a microsecond.
    #[inline]
    #[track_caller]
    pub fn truncate(self, interval: Duration) -> Self {
        let interval_micros = i64::try_from(interval.as_micros()).expect(OVERFLOW_MESSAGE);
        assert!(
            interval_micros > 0,
            "invalid interval {interval:?}: expected at least 1 microsecond"
        );
        Self(self.0.checked_sub(self.0.rem_euclid(interval_micros)).expect(OVERFLOW_MESSAGE))
    }

    /// Appends the timestamp's text.
    #[doc(hidden)]
    #[inline]
    pub fn append_to(self, out: &mut Vec<u8>) {
        self.date().append_to(out);
        let [_, _, h0, h1, m0, m1, s0, s1] =
            format_eight_digits(self.hour() * 10_000 + self.minute() * 100 + self.second());
        out.extend_from_slice(&[b' ', h0, h1, b':', m0, m1, b':', s0, s1]);
        if self.microsecond() != 0 {
            let mut fraction = format_eight_digits(self.microsecond() * 10);
            fraction[0] = b'.';
            let zero_count =
                (u64::from_le_bytes(fraction) ^ u64::from_le_bytes([b'0'; 8])).leading_zeros() / 8;
            out.extend_from_slice(&fraction);
            out.truncate(out.len() - zero_count as usize);
        }
    }

    #[inline]
    const fn get_second_of_day(self) -> u32 {
        (self.0.rem_euclid(MICROS_PER_DAY) / MICROS_PER_SECOND) as u32
    }

    #[inline]
    const fn from_wide_micros(micros: i128) -> Option<Self> {
        if micros as i64 as i128 == micros { Some(Self(micros as i64)) } else { None }
    }
}

/// The date's midnight.
impl From<Date> for Timestamp {
    #[inline]
    #[track_caller]
    fn from(date: Date) -> Self {
        Self::new(date, 0, 0, 0)
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn add(self, duration: Duration) -> Self {
        self.checked_add(duration).expect(OVERFLOW_MESSAGE)
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    #[inline]
    #[track_caller]
    fn sub(self, duration: Duration) -> Self {
        self.checked_sub(duration).expect(OVERFLOW_MESSAGE)
    }
}

/// Parses a date and, after a `T` or a space, an optional time such as `08:30` or
/// `08:30:00.25+01:00`. A time with an offset is converted to UTC. Nanoseconds are dropped.
impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse_timestamp(text).with_context(|| {
            format!("invalid timestamp {text:?}: expected one such as 2024-01-31 08:30:00")
        })
    }
}

fn parse_timestamp(text: &str) -> Option<Timestamp> {
    let (date, time) = text.split_once(['T', ' ']).unwrap_or((text, "00:00"));
    let (time, offset) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
    let (hour, time) = time.split_once(':')?;
    let (minute, second) = time.split_once(':').unwrap_or((time, "00"));
    let (second, fraction) = second.split_once('.').unwrap_or((second, "0"));
    if fraction.is_empty() || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let microsecond = fraction
        .bytes()
        .chain([b'0'; 5])
        .take(6)
        .fold(0, |micros, digit| 10 * micros + u32::from(digit - b'0'));
    let [hour, minute, second] = [hour, minute, second].map(parse_digit_pair);
    let local_time =
        Timestamp::from_date_and_time(date.parse().ok()?, hour?, minute?, second?, microsecond)?;
    local_time.0.checked_sub(parse_offset_seconds(offset)? * MICROS_PER_SECOND).map(Timestamp)
}

/// Parses nothing, `Z`, `+01`, `+0100` or `+01:00`.
fn parse_offset_seconds(text: &str) -> Option<i64> {
    if matches!(text, "" | "Z") {
        return Some(0);
    }
    let (hour, minute) = text.strip_prefix(['+', '-'])?.split_at_checked(2)?;
    let minute = if minute.is_empty() { "00" } else { minute.strip_prefix(':').unwrap_or(minute) };
    let (hour, minute) = (parse_digit_pair(hour)?, parse_digit_pair(minute)?);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (hour < 24 && minute < 60).then_some(sign * i64::from(3600 * hour + 60 * minute))
}

#[cfg(test)]
mod tests;
