//! Parses dates and times, as people and programs spell them.

use mrhost_abi::data::{Date, Timestamp};

const MICROS_PER_SECOND: i64 = 1_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
const MONTH_NAMES: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// The meaning of `01/02/2024`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Parses exactly `YYYY-MM-DD`.
#[inline(always)]
pub(crate) fn parse_iso_date(text: &[u8; 10]) -> Option<Date> {
    let [century, _, year, _, _, month, ..] =
        parse_digit_pairs(text.first_chunk()?, b"0000-00-")?.map(u32::from);
    let [tens, ones] = [text[8], text[9]].map(|byte| u32::from(byte.wrapping_sub(b'0')));
    Date::from_ymd((100 * century + year).cast_signed(), month, 10 * tens + ones)
        .filter(|_| ones < 10)
}

/// Parses exactly `YYYY-MM-DD HH:MM:SS`, or the same with a `T`.
#[inline(always)]
pub(crate) fn parse_iso_timestamp(text: &[u8; 19]) -> Option<Timestamp> {
    let date = parse_iso_date(text.first_chunk()?)?;
    let [hour, _, _, minute, _, _, second, _] =
        parse_digit_pairs(text.last_chunk()?, b"00:00:00")?.map(i64::from);
    let is_valid = matches!(text[10], b' ' | b'T') & (hour < 24) & (minute < 60) & (second < 60);
    let seconds =
        i64::from(date.unix_days()) * SECONDS_PER_DAY + 3600 * hour + 60 * minute + second;
    is_valid.then_some(Timestamp::from_unix_micros(seconds * MICROS_PER_SECOND))
}

/// If `text` has a digit for each `0` of `pattern` and equals it elsewhere, returns the two-digit
/// number that starts at each index.
#[inline(always)]
fn parse_digit_pairs(text: &[u8; 8], pattern: &[u8; 8]) -> Option<[u8; 8]> {
    let digits = u64::from_le_bytes(*text) ^ u64::from_le_bytes(*pattern);
    let headroom = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0x76 } else { 0x7F }));
    let is_valid = (digits | digits.wrapping_add(headroom)) & (u64::MAX / 255 * 0x80) == 0;
    is_valid.then(|| (digits.wrapping_mul(10) + (digits >> 8)).to_le_bytes())
}

/// Parses a date, which may be followed by the time of midnight.
pub(super) fn parse_date(text: &[u8], order: Option<DateOrder>) -> Option<Date> {
    let mut cursor = Cursor(text);
    let date = cursor.parse_date(order)?;
    (cursor.parse_time()? == 0 && matches!(cursor.0, b"" | b"Z")).then_some(date)
}

/// Parses a date with an optional time. A time with an offset is converted to UTC.
pub(super) fn parse_timestamp(text: &[u8], order: Option<DateOrder>) -> Option<Timestamp> {
    let mut cursor = Cursor(text);
    let day_count = i64::from(cursor.parse_date(order)?.unix_days());
    let time_micros = cursor.parse_time()? - cursor.parse_utc_offset()? * MICROS_PER_SECOND;
    let micros = i128::from(day_count * SECONDS_PER_DAY) * i128::from(MICROS_PER_SECOND)
        + i128::from(time_micros);
    micros.try_into().ok().filter(|_| cursor.0.is_empty()).map(Timestamp::from_unix_micros)
}

/// The text that is not yet parsed.
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn parse_date(&mut self, order: Option<DateOrder>) -> Option<Date> {
        if let Some(month) = self.parse_month_name() {
            self.skip_any(&[". ", " ", "-"]);
            let day = self.parse_number(1..=2)?;
            self.skip_any(&[", ", " ", "-"]).then_some(())?;
            return Date::from_ymd(self.parse_number(4..=4)?.cast_signed(), month, day);
        }
        let year_sign = if self.skip_any(&["-"]) { -1 } else { 1 };
        let digit_count = self.0.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let first = self.parse_number(1..=8)?;
        if digit_count == 8 && year_sign > 0 {
            return Date::from_ymd((first / 10_000).cast_signed(), first / 100 % 100, first % 100);
        }
        let has_dots = self.0.starts_with(b".");
        self.skip_any(&["-", "/", ".", " ", "年", "년 "]).then_some(())?;
        let month_by_name = self.parse_month_name();
        let second = month_by_name.or_else(|| self.parse_number(1..=2))?;
        self.skip_any(&["-", "/", ".", " ", "月", "월 "]).then_some(())?;
        if digit_count >= 4 {
            let day = self.parse_number(1..=2)?;
            self.skip_any(&["日", "일"]);
            return Date::from_ymd(year_sign * first.cast_signed(), second, day);
        }
        let year = self.parse_number(4..=4).filter(|_| year_sign > 0)?.cast_signed();
        // No region writes the month first with dots.
        let implied_order = has_dots.then_some(DateOrder::DayFirst);
        match month_by_name.map(|_| DateOrder::DayFirst).or(order).or(implied_order)? {
            DateOrder::DayFirst => Date::from_ymd(year, second, first),
            DateOrder::MonthFirst => Date::from_ymd(year, first, second),
        }
    }

    /// Returns the microseconds since midnight, or 0 if no time follows. Finer digits are dropped.
    fn parse_time(&mut self) -> Option<i64> {
        if self.0.is_empty() {
            return Some(0);
        }
        self.skip_any(&["T", " ", ", "]);
        let mut hour = self.parse_number(1..=2)?;
        let minute = self.skip_any(&[":"]).then(|| self.parse_number(2..=2))??;
        let second = if self.skip_any(&[":"]) { self.parse_number(2..=2)? } else { 0 };
        let fraction =
            if self.skip_any(&[".", ","]) { self.take_while(u8::is_ascii_digit) } else { b"" };
        let micros = (0..6).fold(0, |micros, index| {
            10 * micros + fraction.get(index).map_or(0, |digit| i64::from(digit - b'0'))
        });
        for (spellings, first_hour) in
            [([" AM", " am", "AM", "am"], 0), ([" PM", " pm", "PM", "pm"], 12)]
        {
            if self.skip_any(&spellings) {
                hour = (1..=12).contains(&hour).then_some(hour % 12 + first_hour)?;
            }
        }
        let seconds = i64::from(3600 * hour + 60 * minute + second);
        (hour < 24 && minute < 60 && second < 60).then_some(seconds * MICROS_PER_SECOND + micros)
    }

    /// Returns the offset in seconds, or 0 if none follows.
    fn parse_utc_offset(&mut self) -> Option<i64> {
        self.skip_any(&[" "]);
        if self.0.is_empty() || self.skip_any(&["Z", "UTC", "GMT"]) {
            return Some(0);
        }
        let sign = if self.skip_any(&["-"]) { -1 } else { self.skip_any(&["+"]).then_some(1)? };
        let (hour, minute) = match self.0.len() {
            2 => (self.parse_number(2..=2)?, 0),
            4 => self.parse_number(4..=4).map(|number| (number / 100, number % 100))?,
            _ => (
                self.parse_number(2..=2)?,
                self.skip_any(&[":"]).then(|| self.parse_number(2..=2))??,
            ),
        };
        (hour < 24 && minute < 60).then_some(sign * i64::from(3600 * hour + 60 * minute))
    }

    /// Parses an English name, or at least its first three letters.
    fn parse_month_name(&mut self) -> Option<u32> {
        let word =
            self.0.get(..self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count())?;
        let is_match = |name: &&str| {
            name.as_bytes()
                .get(..word.len())
                .is_some_and(|prefix| prefix.eq_ignore_ascii_case(word))
        };
        let index = (word.len() >= 3).then(|| MONTH_NAMES.iter().position(is_match))??;
        self.0 = &self.0[word.len()..];
        Some(index as u32 + 1)
    }

    fn parse_number(&mut self, digit_counts: std::ops::RangeInclusive<usize>) -> Option<u32> {
        let digits = self.take_while(u8::is_ascii_digit);
        let add_digit = |number, digit: &u8| 10 * number + u32::from(digit - b'0');
        digit_counts.contains(&digits.len()).then(|| digits.iter().fold(0, add_digit))
    }

    fn take_while(&mut self, predicate: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| predicate(byte)).count());
        taken
    }

    /// Skips the first of `prefixes` that the text starts with, and returns whether there is one.
    #[inline(always)]
    fn skip_any(&mut self, prefixes: &[&str]) -> bool {
        let rest = prefixes.iter().find_map(|prefix| self.0.strip_prefix(prefix.as_bytes()));
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }
}
