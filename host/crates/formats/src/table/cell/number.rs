//! Parses numbers.

use std::hint::select_unpredictable;

use mrhost_abi::batch::load_short;
use mrhost_abi::data::{Data, parse_decimal};
use mrhost_abi::digits::{from_digits, parse_digits};
use mrhost_common::record::Type;

/// A number of at most 16 characters after its sign, without an exponent.
#[derive(Clone, Copy)]
pub(crate) struct ShortNumber {
    pub is_negative: bool,
    /// The digits, without the point.
    pub digits: u64,
    /// The number of digits after the point.
    pub scale: u32,
}

const POWERS_OF_TEN: [u64; 16] = {
    let mut powers = [1; 16];
    let mut index = 1;
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// Defines a function that converts the first `len` characters of a little-endian word to one digit
/// in each byte, right-aligned and without the point, and counts those after the point.
macro_rules! define_digit_extractor {
    ($name:ident, $word:ty) => {
        #[inline(always)]
        fn $name(word: $word, len: usize) -> Option<($word, u32)> {
            const ONES: $word = <$word>::MAX / 255;
            let digits = (word ^ (ONES * 0x30)) << (<$word>::BITS - 8 * len as u32);
            // The lowest bit of each byte that is above 9. Only the point may be.
            let point = ((digits | digits.wrapping_add(ONES * 0x76)) >> 7) & ONES;
            let before_point = point.saturating_sub(1);
            let is_valid = (point & before_point == 0)
                & (digits & point.wrapping_mul(0xFF) == point.wrapping_mul((b'.' ^ b'0').into()))
                & (len > usize::from(point != 0));
            let after_point = digits & !(before_point | point.wrapping_mul(0xFF));
            let scale = point.leading_zeros() % <$word>::BITS / 8;
            is_valid.then_some((after_point | (digits & before_point) << 8, scale))
        }
    };
}

define_digit_extractor!(extract_8_digits, u64);
define_digit_extractor!(extract_16_digits, u128);

impl ShortNumber {
    /// Parses text such as `-12.5`. `None` only means that a general parser is needed.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let is_negative = text.first() == Some(&b'-');
        let magnitude = &text[usize::from(is_negative)..];
        Self::parse_magnitude(
            is_negative,
            load_short(magnitude.get(..magnitude.len().min(16))?),
            magnitude.len(),
        )
    }

    /// [`ShortNumber::parse`] for the first `len` bytes of `window`, with one branch on the length.
    #[inline(always)]
    pub fn parse_window(window: &[u8; 17], len: usize) -> Option<Self> {
        let is_negative = window[0] == b'-';
        let magnitude = window[usize::from(is_negative)..].first_chunk()?;
        Self::parse_magnitude(
            is_negative,
            u128::from_le_bytes(*magnitude),
            len.wrapping_sub(is_negative.into()),
        )
    }

    /// [`ShortNumber::parse_window`] for a number without a point, which takes half the time.
    #[inline(always)]
    pub fn parse_integer_window(window: &[u8; 17], len: usize) -> Option<Self> {
        const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
        let is_negative = window[0] == b'-';
        let (magnitude, len) =
            (&window[usize::from(is_negative)..], len.wrapping_sub(is_negative.into()));
        let head = u64::from_le_bytes(*magnitude.first_chunk()?) ^ ZEROS;
        let digits = match len {
            1..=8 => parse_digits(head << (8 * (8 - len)))?,
            9..=16 => {
                let tail = u64::from_le_bytes(*magnitude[len - 8..].first_chunk()?) ^ ZEROS;
                parse_digits(head << (8 * (16 - len)))? * POWERS_OF_TEN[8] + parse_digits(tail)?
            }
            _ => return None,
        };
        Some(Self { is_negative, digits, scale: 0 })
    }

    #[inline(always)]
    fn parse_magnitude(is_negative: bool, word: u128, len: usize) -> Option<Self> {
        let (digits, scale) = match len {
            1..=8 => extract_8_digits(word as u64, len)
                .map(|(word, scale)| (from_digits(word), scale))?,
            9..=16 => {
                let (word, scale) = extract_16_digits(word, len)?;
                (
                    from_digits(word as u64) * POWERS_OF_TEN[8] + from_digits((word >> 64) as u64),
                    scale,
                )
            }
            _ => return None,
        };
        Some(Self { is_negative, digits, scale })
    }

    /// The digits with their sign.
    #[inline(always)]
    pub fn get_signed_digits(self) -> i64 {
        select_unpredictable(
            self.is_negative,
            -self.digits.cast_signed(),
            self.digits.cast_signed(),
        )
    }

    /// With a point, there are at most 15 digits, so both operands are exact and only the division
    /// rounds.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let power = POWERS_OF_TEN[self.scale as usize % 16].cast_signed() as f64;
        let magnitude = self.digits.cast_signed() as f64 / power;
        f64::from_bits(magnitude.to_bits() | u64::from(self.is_negative) << 63)
    }

    /// The units of a decimal of `scale`.
    #[inline(always)]
    pub fn to_decimal_units(self, scale: u8) -> Option<i128> {
        let power = POWERS_OF_TEN.get(u32::from(scale).wrapping_sub(self.scale) as usize)?;
        Some(i128::from(self.get_signed_digits()) * i128::from(power.cast_signed()))
    }
}

/// Appends the encoding of `text` as `number_type`: an integer, a float or a decimal.
pub(crate) fn encode(text: &[u8], number_type: &Type, out: &mut Vec<u8>) -> Option<()> {
    // A finite number that overflows its type would otherwise parse as infinity.
    let is_literal_word = || !text.iter().any(u8::is_ascii_digit);
    match *number_type {
        Type::Int { signed, bytes } => encode_integer(text, signed, bytes, out)?,
        Type::F32 => {
            let number = fast_float2::parse::<f32, _>(text).ok();
            number.filter(|number| number.is_finite() || is_literal_word())?.encode(out, true);
        }
        Type::F64 => {
            let number = fast_float2::parse::<f64, _>(text).ok();
            number.filter(|number| number.is_finite() || is_literal_word())?.encode(out, true);
        }
        Type::Decimal { scale } => parse_decimal(text, scale)?.encode(out, true),
        _ => return None,
    }
    Some(())
}

/// Accepts `1.0`, which tools write for an integer column with nulls. An exponent is rejected, since
/// a spreadsheet has then dropped digits.
fn encode_integer(text: &[u8], signed: bool, bytes: u8, out: &mut Vec<u8>) -> Option<()> {
    let text = str::from_utf8(text).ok()?;
    let (integer, fraction) = text.split_once('.').unwrap_or((text, ""));
    let unused_bits = 128 - 8 * u32::from(bytes);
    let biased = match signed {
        true => {
            integer.parse::<i128>().ok()?.cast_unsigned().wrapping_add(1 << (127 - unused_bits))
        }
        false => integer.parse::<u128>().ok()?,
    };
    let is_valid =
        biased.leading_zeros() >= unused_bits && fraction.bytes().all(|byte| byte == b'0');
    is_valid.then(|| out.extend_from_slice(&biased.to_be_bytes()[16 - usize::from(bytes)..]))
}

/// Rewrites `text` with a decimal point and without the separators between groups of three digits.
pub(super) fn ungroup(text: &[u8], decimal_separator: u8) -> Option<Vec<u8>> {
    let (text, decimal_separator) = (str::from_utf8(text).ok()?, char::from(decimal_separator));
    let (integer, fraction) = text.split_once(decimal_separator).unwrap_or((text, ""));
    let mut groups = integer.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']);
    let first_group = groups.next()?;
    let leading_digits = first_group.trim_start_matches(['-', '+']);
    let can_lead = (1..=3).contains(&leading_digits.len()) && !leading_digits.starts_with('0');
    let is_valid = groups.clone().all(|group| can_lead && group.len() == 3);
    let point = if integer.len() < text.len() { "." } else { "" };
    is_valid.then(|| [first_group, &String::from_iter(groups), point, fraction].concat().into())
}
