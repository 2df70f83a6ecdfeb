//! Calendar dates.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};

use super::number::impl_data_as;
use crate::digits::{append_integer, format_eight_digits};

/// The days in 400 Gregorian years, after which the calendar repeats.
const DAYS_PER_CYCLE: i64 = 146_097;
/// The days from 0000-03-01 to 1970-01-01. A year that starts in March ends with its leap day.
const EPOCH_OFFSET_DAYS: i64 = 719_468;
const OVERFLOW_MESSAGE: &str = "date overflow: the result is over 2^31 days from 1970-01-01";

/// A day of the proleptic Gregorian calendar. It prints and parses as `2024-01-31`.
///
/// Its range is about 5.8 million years on each side of 1970. A result beyond that panics.
///
/// ```
/// # use mrhost_plugin_api::prelude::*;
/// const LEAP_DAY: Date = Date::new(2024, 2, 29);
/// assert_eq!(LEAP_DAY.add_months(12), "2025-02-28".parse()?);
/// assert_eq!(LEAP_DAY.days_since(LEAP_DAY.start_of_year()), 59);
/// # Result::<()>::Ok(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(i32);

impl_data_as!([] Date, i32, "date".into());

impl Date {
    /// [`Date::from_ymd`] for a literal: it panics, or in a `const` does not compile, if there is
    /// no such day.
    #[track_caller]
    pub const fn new(year: i32, month: u32, day: u32) -> Self {
        Self::from_ymd(year, month, day).expect("year, month and day are not a valid date")
    }

    /// Returns `None` if there is no such day. `month` and `day` count from 1.
    #[inline]
    pub const fn from_ymd(year: i32, month: u32, day: u32) -> Option<Self> {
        /// Makes every year positive, as unsigned division is cheaper.
        const CYCLE_OFFSET: i64 = 1 << 23;
        // Only a day that a common year lacks needs the test for a leap year.
        if month.wrapping_sub(1) >= 12
            || day.wrapping_sub(1) >= get_month_length(1, month)
                && day != get_month_length(year, month)
        {
            return None;
        }
        let (year, month) = (
            (year as i64 + 400 * CYCLE_OFFSET) as u64 - (month < 3) as u64,
            month + 12 * (month < 3) as u32 - 3,
        );
        let day_count =
            1461 * year / 4 - year / 100 + year / 400 + ((153 * month + 2) / 5 + day - 1) as u64;
        Self(0)
            .checked_add_days(day_count as i64 - CYCLE_OFFSET * DAYS_PER_CYCLE - EPOCH_OFFSET_DAYS)
    }

    /// The date that is `day_count` days after 1970-01-01.
    pub const fn from_unix_days(day_count: i32) -> Self {
        Self(day_count)
    }

    /// The number of days since 1970-01-01.
    pub const fn unix_days(self) -> i32 {
        self.0
    }

    /// The year, the month and the day of the month.
    #[inline]
    pub const fn to_ymd(self) -> (i32, u32, u32) {
        // In quarter days, the lengths of a century and of a year are integers.
        let quarter_days = 4 * (self.0 as i64 + EPOCH_OFFSET_DAYS) + 3;
        let century = quarter_days.div_euclid(DAYS_PER_CYCLE) as i32;
        let quarter_days = quarter_days.rem_euclid(DAYS_PER_CYCLE) as u32 | 3;
        let (year_of_century, day_of_year) = (quarter_days / 1461, quarter_days % 1461 / 4);
        let month = (5 * day_of_year + 2) / 153;
        let year = 100 * century + year_of_century as i32 + (month >= 10) as i32;
        (year, (month + 2) % 12 + 1, day_of_year - (153 * month + 2) / 5 + 1)
    }

    /// The year. Year 0 is 1 BC.
    #[inline]
    pub const fn year(self) -> i32 {
        self.to_ymd().0
    }

    /// The month, from 1 to 12.
    #[inline]
    pub const fn month(self) -> u32 {
        self.to_ymd().1
    }

    /// The day of the month, from 1.
    #[inline]
    pub const fn day(self) -> u32 {
        self.to_ymd().2
    }

    /// The day of the week, from 1 for Monday to 7 for Sunday.
    #[inline]
    pub const fn weekday(self) -> u32 {
        (self.0 as i64 + 3).rem_euclid(7) as u32 + 1
    }

    /// The number of days from `start` to this date, which is negative if `start` is later.
    #[inline]
    pub const fn days_since(self, start: Self) -> i64 {
        self.0 as i64 - start.0 as i64
    }

    /// The date `day_count` days later, or earlier if that is negative.
    #[inline]
    #[track_caller]
    pub const fn add_days(self, day_count: i64) -> Self {
        self.checked_add_days(day_count).expect(OVERFLOW_MESSAGE)
    }

    /// [`Date::add_days`], which returns `None` on overflow.
    #[inline]
    pub const fn checked_add_days(self, day_count: i64) -> Option<Self> {
        let total = day_count.saturating_add(self.0 as i64);
        if total as i32 as i64 == total { Some(Self(total as i32)) } else { None }
    }

    /// The same day `month_count` months later, or that month's last day if it is shorter.
    #[track_caller]
    pub const fn add_months(self, month_count: i32) -> Self {
        let (year, month, day) = self.to_ymd();
        let month_index = 12 * year as i64 + month as i64 - 1 + month_count as i64;
        let (year, month) =
            (month_index.div_euclid(12) as i32, month_index.rem_euclid(12) as u32 + 1);
        let last_day = get_month_length(year, month);
        Self::from_ymd(year, month, if day < last_day { day } else { last_day })
            .expect(OVERFLOW_MESSAGE)
    }

    /// The Monday of this week.
    #[inline]
    pub const fn start_of_week(self) -> Self {
        self.add_days(1 - self.weekday() as i64)
    }

    /// The first day of this month.
    #[inline]
    pub const fn start_of_month(self) -> Self {
        self.add_days(1 - self.day() as i64)
    }

    /// The first day of this January, April, July or October.
    #[inline]
    pub const fn start_of_quarter(self) -> Self {
        Self::new(self.year(), (self.month() - 1) / 3 * 3 + 1, 1)
    }

    /// The first day of this year.
    #[inline]
    pub const fn start_of_year(self) -> Self {
        Self::new(self.year(), 1, 1)
    }

    /// Appends the date's text.
    #[doc(hidden)]
    #[inline]
    pub fn append_to(self, out: &mut Vec<u8>) {
        let (year, month, day) = self.to_ymd();
        let magnitude = year.unsigned_abs();
        if year < 0 {
            out.push(b'-');
        }
        if magnitude >= 10_000 {
            append_integer(out, false, (magnitude / 10_000).into());
        }
        let [y0, y1, y2, y3, m0, m1, d0, d1] =
            format_eight_digits(magnitude % 10_000 * 10_000 + month * 100 + day);
        out.extend_from_slice(&[y0, y1, y2, y3, b'-', m0, m1, b'-', d0, d1]);
    }
}

#[inline]
const fn get_month_length(year: i32, month: u32) -> u32 {
    let is_leap_year = (year % 4 == 0) & ((year % 100 != 0) | (year % 400 == 0));
    const COMMON_LENGTHS: &[u8; 12] = &[31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    COMMON_LENGTHS[month as usize - 1] as u32 + (is_leap_year & (month == 2)) as u32
}

/// Parses exactly two digits.
pub(super) fn parse_digit_pair(text: &str) -> Option<u32> {
    (text.len() == 2 && !text.starts_with('+')).then(|| text.parse().ok())?
}

impl FromStr for Date {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (year_and_month, day) = text.rsplit_once('-')?;
            let (year, month) = year_and_month.rsplit_once('-')?;
            let year =
                (year.trim_start_matches(['-', '+']).len() >= 4).then(|| year.parse().ok())??;
            Self::from_ymd(year, parse_digit_pair(month)?, parse_digit_pair(day)?)
        };
        parse().with_context(|| format!("invalid date {text:?}: expected one such as 2024-01-31"))
    }
}

/// Implements `Display` and `Debug` through the type's `append_to`.
macro_rules! impl_formatting {
    ($type:ty) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                let mut text = Vec::with_capacity(48);
                self.append_to(&mut text);
                f.pad(&String::from_utf8_lossy(&text))
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                // A precision that is meant for a sibling field would truncate the text.
                write!(f, "{self}")
            }
        }
    };
}
pub(super) use impl_formatting;

impl_formatting!(Date);

#[cfg(test)]
mod tests;
