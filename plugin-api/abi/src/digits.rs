//! Decimal integers, eight digits at a time.
//!
//! Signs and lengths in real data are unpredictable, so a loop over digits is dominated by branch
//! mispredictions. These functions branch only on whether a number has more than 8 characters.

use std::hint::select_unpredictable;
use std::str::FromStr;

use crate::batch::load_short;

const ONES: u64 = u64::MAX / 255;
const ZEROS: u64 = ONES * b'0' as u64;
const EIGHT_DIGITS: u64 = 100_000_000;

/// Parses `text` as a decimal `T`: `str::parse` for bytes.
///
/// ```
/// use mrhost_plugin_api::parse_integer;
/// assert_eq!(parse_integer(b"-007"), Some(-7));
/// assert_eq!(parse_integer::<u8>(b"256"), None);
/// ```
#[inline(always)]
pub fn parse_integer<T: TryFrom<i64> + FromStr>(text: &[u8]) -> Option<T> {
    let first = *text.first()?;
    let (is_negative, has_sign) = (first == b'-', (first == b'-') | (first == b'+'));
    // The sign becomes a leading zero, and so does each byte that a shift brings in.
    let sign_to_zero = u64::from((first ^ b'0') * u8::from(has_sign));
    let leading = |word: u64, len: usize| (word ^ sign_to_zero ^ ZEROS) << (8 * (8 - len));
    let magnitude = match (text.first_chunk(), text.last_chunk(), text.len()) {
        (_, _, 1) if has_sign => return None,
        (_, _, len @ ..=8) => parse_digits(leading(load_short(text) as u64, len))?,
        (Some(head), Some(tail), len @ ..=16) => {
            let high = parse_digits(leading(u64::from_le_bytes(*head), len - 8))?;
            high * EIGHT_DIGITS + parse_digits(u64::from_le_bytes(*tail) ^ ZEROS)?
        }
        _ => return parse_long(text),
    };
    if is_negative & T::try_from(-1).is_err() {
        return None;
    }
    T::try_from(select_unpredictable(is_negative, -(magnitude as i64), magnitude as i64)).ok()
}

/// [`from_digits`], unless a byte of `word` is above 9.
#[inline(always)]
pub fn parse_digits(word: u64) -> Option<u64> {
    let above_nine = (word | word.wrapping_add(ONES * (0x80 - 10))) & (ONES * 0x80);
    (above_nine == 0).then(|| from_digits(word))
}

#[inline(never)]
fn parse_long<T: FromStr>(text: &[u8]) -> Option<T> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// The number whose digits are the bytes of `word`, the most significant lowest.
#[inline(always)]
pub fn from_digits(word: u64) -> u64 {
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00FF_00FF_00FF_00FF;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_FFFF_0000_FFFF;
    quads.wrapping_mul(10_000 << 32 | 1) >> 32
}

/// The reverse of [`from_digits`]. The products divide each lane by 100, and then by 10.
#[inline(always)]
fn to_digits(number: u64) -> u64 {
    let quads = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = ((quads * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (quads - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (pairs - tens * 10) << 8
}

/// The text of a `number` below 10^8, with leading zeros.
#[inline(always)]
pub fn format_eight_digits(number: u32) -> [u8; 8] {
    (to_digits(number.into()) | ZEROS).to_le_bytes()
}

/// Appends an integer in decimal.
#[inline(always)]
pub fn append_integer(out: &mut Vec<u8>, is_negative: bool, magnitude: u128) {
    let (leading, last_eight) = match u64::try_from(magnitude) {
        Ok(small) if small < EIGHT_DIGITS => (small, None),
        Ok(large) if large < EIGHT_DIGITS * EIGHT_DIGITS => {
            (large / EIGHT_DIGITS, Some(large % EIGHT_DIGITS))
        }
        _ => return append_long(out, is_negative, magnitude),
    };
    let start = out.len();
    out.extend_from_slice(&[b'-'; 32]);
    let (text, digits) = (&mut out[start..][..32], to_digits(leading));
    let zero_bits = (digits | 1 << 56).trailing_zeros() & !7;
    let mut len = usize::from(is_negative);
    text[len..][..8].copy_from_slice(&(digits >> zero_bits | ZEROS).to_le_bytes());
    len += 8 - zero_bits as usize / 8;
    if let Some(number) = last_eight {
        text[len..][..8].copy_from_slice(&(to_digits(number) | ZEROS).to_le_bytes());
        len += 8;
    }
    out.truncate(start + len);
}

#[inline(never)]
fn append_long(out: &mut Vec<u8>, is_negative: bool, magnitude: u128) {
    out.extend(is_negative.then_some(b'-'));
    out.extend_from_slice(itoa::Buffer::new().format(magnitude).as_bytes());
}

#[cfg(test)]
mod tests;
