//! Decimals as text.

use super::units::{MAX_UNITS, POWERS_OF_TEN};
use crate::digits::format_eight_digits;

/// Appends the decimal that is `units` times ten to the power of minus `scale`.
#[doc(hidden)]
#[inline]
pub fn append_decimal(out: &mut Vec<u8>, units: i128, scale: u8) {
    const EIGHT_DIGITS: u64 = 100_000_000;
    let (magnitude, scale) = (units.unsigned_abs(), usize::from(scale));
    if magnitude >= POWERS_OF_TEN[16] || scale >= 16 {
        return append_long(out, units, scale);
    }
    let [high, low] = [magnitude as u64 / EIGHT_DIGITS, magnitude as u64 % EIGHT_DIGITS]
        .map(|half| u128::from(u64::from_le_bytes(format_eight_digits(half as u32))));
    let digits = high | low << 64;
    let zero_count = (digits ^ u128::from_le_bytes([b'0'; 16])).trailing_zeros() as usize / 8;
    let start_index = zero_count.min(15 - scale);
    // Whole words are written and then overwritten, as the lengths are unpredictable.
    let (start, sign_len) = (out.len(), usize::from(units < 0));
    out.extend_from_slice(&[b'-'; 48]);
    let (text, point_index) = (&mut out[start..][..48], sign_len + 16 - scale - start_index);
    text[sign_len..][..16].copy_from_slice(&(digits >> (8 * start_index)).to_le_bytes());
    text[point_index..][..16].copy_from_slice(&(digits >> (8 * (15 - scale))).to_le_bytes());
    text[point_index] = b'.';
    out.truncate(start + point_index + scale + usize::from(scale > 0));
}

#[inline(never)]
fn append_long(out: &mut Vec<u8>, units: i128, scale: usize) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(units.unsigned_abs()).as_bytes();
    let (integer, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    out.extend((units < 0).then_some(b'-'));
    out.extend_from_slice(if integer.is_empty() { b"0" } else { integer });
    out.extend((scale > 0).then_some(b'.'));
    out.resize(out.len() + scale - fraction.len(), b'0');
    out.extend_from_slice(fraction);
}

/// Parses text such as `-12.50` or `1.25e1` as units of `scale`. Returns `None` if that would round
/// the number, or need over 38 digits.
#[doc(hidden)]
pub const fn parse_decimal(text: &[u8], scale: u8) -> Option<i128> {
    let (is_negative, mut rest) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    // The units are `significand * 10^(zero_count + exponent)`. Trailing zeros are counted apart,
    // so that any number of them may follow the point.
    let (mut significand, mut zero_count, mut exponent) = (0, 0, scale as i64);
    let (mut has_digit, mut has_point) = (false, false);
    while let [byte, tail @ ..] = rest {
        rest = tail;
        match *byte {
            b'0' => zero_count += 1,
            digit @ b'1'..=b'9' => {
                let Some(shifted) = shift_left(significand, zero_count + 1) else { return None };
                (significand, zero_count) = (shifted + (digit - b'0') as i128, 0);
            }
            b'.' if !has_point => {
                has_point = true;
                continue;
            }
            b'e' | b'E' => {
                let Ok(digits) = str::from_utf8(rest) else { return None };
                let Ok(stated_exponent) = i32::from_str_radix(digits, 10) else { return None };
                exponent += stated_exponent as i64;
                break;
            }
            _ => return None,
        }
        has_digit = true;
        exponent -= has_point as i64;
    }
    match shift_left(significand, zero_count + exponent) {
        Some(units) if has_digit => Some(if is_negative { -units } else { units }),
        _ => None,
    }
}

/// `significand * 10^exponent`, if that is zero, or has at most 38 digits and `exponent` is not
/// negative.
const fn shift_left(significand: i128, exponent: i64) -> Option<i128> {
    if significand == 0 {
        return Some(0);
    }
    if exponent < 0 || exponent >= POWERS_OF_TEN.len() as i64 {
        return None;
    }
    match significand.checked_mul(POWERS_OF_TEN[exponent as usize].cast_signed()) {
        Some(units @ ..=MAX_UNITS) => Some(units),
        _ => None,
    }
}
