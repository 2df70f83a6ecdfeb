//! Prints common numbers, dates and times into a buffer of a fixed size.
//!
//! Each function returns the length of its text, and may overwrite bytes after it. The text is the
//! same as that of the type's general printer, which handles the values that get `None` here.

use mrhost_abi::data::{Date, Timestamp};
use mrhost_abi::digits::format_eight_digits;

/// Has room for any scalar's text, and for the excess of its last word.
pub(super) type CellBuffer = [u8; 48];

const EIGHT_DIGITS: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
/// From 1901 to 2099, every fourth year is a leap year.
const FIRST_YEAR: usize = 1901;
const FIRST_DAY: i32 = -25_202;
const CYCLE_COUNT: usize = 49;
const DAYS_PER_CYCLE: usize = 1461;

const DIGIT_PAIRS: [[u8; 2]; 100] = {
    let (mut pairs, mut number) = ([[0; 2]; 100], 0);
    while number < 100 {
        pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
        number += 1;
    }
    pairs
};

/// For each day of four years, the text `MM-DD` and the index of its year.
static CYCLE_DAYS: [[u8; 6]; DAYS_PER_CYCLE] = {
    let (mut days, mut index) = ([[0; 6]; DAYS_PER_CYCLE], 0);
    while index < DAYS_PER_CYCLE {
        let (year, month, day) = Date::from_unix_days(FIRST_DAY + index as i32).to_ymd();
        let ([m0, m1], [d0, d1]) = (DIGIT_PAIRS[month as usize], DIGIT_PAIRS[day as usize]);
        days[index] = [m0, m1, b'-', d0, d1, (year as usize - FIRST_YEAR) as u8];
        index += 1;
    }
    days
};

#[inline(always)]
pub(super) fn write_bytes<const N: usize>(buffer: &mut [u8], index: usize, bytes: [u8; N]) {
    buffer[index..index + N].copy_from_slice(&bytes);
}

/// The eight digits of `number`, the first one lowest.
#[inline(always)]
fn format_word(number: u64) -> u64 {
    u64::from_le_bytes(format_eight_digits(number as u32))
}

/// Prints the sign and `digits` without leading zeros, but at least `min_count` of them.
#[inline(always)]
fn print_leading_digits(
    buffer: &mut CellBuffer,
    is_negative: bool,
    digits: u64,
    min_count: usize,
) -> usize {
    let zero_count = ((digits ^ ZEROS) | 1 << (64 - 8 * min_count)).trailing_zeros() as usize / 8;
    buffer[0] = b'-';
    write_bytes(buffer, is_negative.into(), (digits >> (8 * zero_count)).to_le_bytes());
    usize::from(is_negative) + 8 - zero_count
}

#[inline(always)]
pub(super) fn print_integer(buffer: &mut CellBuffer, is_negative: bool, magnitude: u64) -> usize {
    match magnitude {
        ..EIGHT_DIGITS => print_leading_digits(buffer, is_negative, format_word(magnitude), 1),
        _ => print_long_integer(buffer, is_negative, magnitude),
    }
}

fn print_long_integer(buffer: &mut CellBuffer, is_negative: bool, magnitude: u64) -> usize {
    let len = print_integer(buffer, is_negative, magnitude / EIGHT_DIGITS);
    write_bytes(buffer, len, format_word(magnitude % EIGHT_DIGITS).to_le_bytes());
    len + 8
}

/// Also returns the fractional digits, the first one lowest. `scale` is from 1 to 7.
#[inline(always)]
fn print_fixed_point(buffer: &mut CellBuffer, units: i64, scale: usize) -> (usize, u64) {
    let (is_negative, magnitude) = (units < 0, units.unsigned_abs());
    let digits = format_word(magnitude % EIGHT_DIGITS);
    let point_index = match magnitude {
        ..EIGHT_DIGITS => print_leading_digits(buffer, is_negative, digits, scale + 1),
        _ => print_long_integer(buffer, is_negative, magnitude),
    } - scale;
    let fraction = digits >> (64 - 8 * scale);
    write_bytes(buffer, point_index, (fraction << 8 | u64::from(b'.')).to_le_bytes());
    (point_index + 1 + scale, fraction)
}

#[inline(always)]
pub(super) fn print_decimal(buffer: &mut CellBuffer, units: i128, scale: u8) -> Option<usize> {
    let units = i64::try_from(units).ok()?;
    match scale {
        0 => Some(print_integer(buffer, units < 0, units.unsigned_abs())),
        1..8 => Some(print_fixed_point(buffer, units, scale.into()).0),
        _ => None,
    }
}

/// Prints the shortest digits of a finite `number`. Typical measurements have few after the point.
#[inline(always)]
pub(super) fn print_f64(buffer: &mut CellBuffer, number: f64) -> Option<usize> {
    const SCALE: usize = 4;
    const FACTOR: f64 = 1e4;
    // No two decimals of at most 15 digits are the same float, so there is no shorter one.
    const MAX_MAGNITUDE: f64 = 1e11;
    let units = (number * FACTOR + 0.5f64.copysign(number)) as i64;
    if (units as f64 / FACTOR).to_bits() != number.to_bits() || number.abs() >= MAX_MAGNITUDE {
        return print_any_f64(buffer, number);
    }
    let (len, fraction) = print_fixed_point(buffer, units, SCALE);
    Some(len - ((fraction ^ ZEROS) as u32 | 1).leading_zeros() as usize / 8)
}

#[inline(never)]
fn print_any_f64(buffer: &mut CellBuffer, number: f64) -> Option<usize> {
    let mut digits = zmij::Buffer::new();
    let text = number.is_finite().then(|| digits.format_finite(number))?;
    buffer[..text.len()].copy_from_slice(text.as_bytes());
    Some(text.len())
}

/// Prints a date from 1901 to 2096.
#[inline(always)]
pub(super) fn print_date(buffer: &mut CellBuffer, date: Date) -> Option<usize> {
    let index = date.unix_days().wrapping_sub(FIRST_DAY).cast_unsigned() as usize;
    if index >= CYCLE_COUNT * DAYS_PER_CYCLE {
        return None;
    }
    let month_and_day = CYCLE_DAYS[index % DAYS_PER_CYCLE];
    let year = FIRST_YEAR + index / DAYS_PER_CYCLE * 4 + usize::from(month_and_day[5]);
    write_bytes(buffer, 0, DIGIT_PAIRS[year / 100]);
    write_bytes(buffer, 2, DIGIT_PAIRS[year % 100]);
    buffer[4] = b'-';
    write_bytes(buffer, 5, month_and_day);
    Some(10)
}

/// Prints a time from 1970 to 2096.
#[inline(always)]
pub(super) fn print_timestamp(buffer: &mut CellBuffer, timestamp: Timestamp) -> Option<usize> {
    let micros = u64::try_from(timestamp.unix_micros()).ok()?;
    let (seconds, fraction) = (micros / 1_000_000, micros % 1_000_000);
    print_date(buffer, Date::from_unix_days((seconds / 86_400) as i32))?;
    let second = (seconds % 86_400) as u32;
    write_bytes(buffer, 10, *b" 00:00:0");
    for (index, number) in [(11, second / 3600), (14, second / 60 % 60), (17, second % 60)] {
        write_bytes(buffer, index, DIGIT_PAIRS[number as usize]);
    }
    if fraction == 0 {
        return Some(19);
    }
    let digits = format_word(fraction * 10);
    write_bytes(buffer, 19, digits.to_le_bytes());
    buffer[19] = b'.';
    Some(27 - (digits ^ ZEROS).leading_zeros() as usize / 8)
}

#[cfg(test)]
mod tests {
    use mrhost_abi::data::append_decimal;
    use mrhost_common::record::append_shortest_float;

    use super::*;

    fn format(print: impl FnOnce(&mut CellBuffer) -> Option<usize>) -> Option<String> {
        let mut buffer = [0; _];
        print(&mut buffer).map(|len| String::from_utf8_lossy(&buffer[..len]).into())
    }

    #[test]
    fn numbers_have_the_text_of_the_general_printers() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (units, scale, mut expected) =
                (rng.i64(..) >> rng.u32(..64), rng.u8(..8), Vec::new());
            append_decimal(&mut expected, units.into(), scale);
            assert_eq!(
                format(|buffer| print_decimal(buffer, units.into(), scale)).unwrap().as_bytes(),
                expected
            );
            let number =
                units as f64 / 10f64.powi(scale.into()) * if rng.bool() { 1.0 } else { -1.0 };
            expected.clear();
            append_shortest_float(&mut expected, number);
            assert_eq!(format(|buffer| print_f64(buffer, number)).unwrap().as_bytes(), expected);
        }
        assert_eq!(
            format(|buffer| Some(print_integer(buffer, false, u64::MAX))),
            Some(u64::MAX.to_string())
        );
    }

    #[test]
    fn dates_and_times_have_the_text_of_the_general_printers() {
        let mut rng = fastrand::Rng::with_seed(1);
        for day_count in (-26_000..48_000).step_by(2) {
            let date = Date::from_unix_days(day_count);
            let expected = (1901..=2096).contains(&date.to_ymd().0).then(|| date.to_string());
            assert_eq!(format(|buffer| print_date(buffer, date)), expected);
            let (micros, precision) = (rng.i64(0..86_400_000_000), 10i64.pow(rng.u32(..8)));
            let time = Timestamp::from_unix_micros(
                i64::from(day_count) * 86_400_000_000 + micros / precision * precision,
            );
            let expected = (1970..=2096).contains(&date.to_ymd().0).then(|| time.to_string());
            assert_eq!(format(|buffer| print_timestamp(buffer, time)), expected);
        }
    }
}
