//! Encodes values as scalar types.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use mrhost_abi::data::{Data, Encoder, parse_decimal};
use mrhost_common::record::Type;

use super::error::{ValueError, ValueResult};
use super::string::{append_utf8, encode_text, get_content};
use super::value::{Kind, Value};
use super::window::get_chunk;
use crate::table::cell::CellSyntax;
use crate::table::cell::number::{self, ShortNumber};
use crate::table::cell::time::{parse_iso_date, parse_iso_timestamp};

/// A float of a greater magnitude may have lost an integer's last digits.
const MAX_EXACT_FLOAT: u128 = 1 << f64::MANTISSA_DIGITS;

/// Encodes the usual spellings of a type inline. [`encode_scalar`] covers all of them.
#[derive(Clone, Copy)]
pub(super) enum FastPath {
    Text { is_last: bool },
    Bool,
    Integer { min: i64, max: i64, sign_bit: u64, bytes: u8, accepts_string: bool },
    F64 { accepts_string: bool },
    Decimal { scale: u8, accepts_string: bool },
    Date,
    Timestamp,
    None,
}

impl FastPath {
    pub fn new(value_type: &Type, is_last: bool, syntax: CellSyntax) -> Self {
        let accepts_string = syntax.has_decimal_point();
        match *value_type {
            Type::Text => Self::Text { is_last },
            Type::Bool => Self::Bool,
            Type::Int { signed, bytes: bytes @ ..=8 } => {
                let max = i64::MAX >> (63 + u32::from(signed)).saturating_sub(8 * u32::from(bytes));
                let (min, sign_bit) = if signed { (!max, 1 << 63) } else { (0, 0) };
                Self::Integer { min, max, sign_bit, bytes, accepts_string }
            }
            Type::F64 => Self::F64 { accepts_string },
            Type::Decimal { scale } => Self::Decimal { scale, accepts_string },
            Type::Date => Self::Date,
            Type::Timestamp => Self::Timestamp,
            _ => Self::None,
        }
    }

    /// Appends nothing if it returns `None`.
    #[inline(always)]
    pub fn encode(&self, text: &[u8], value: Value, out: &mut Vec<u8>) -> Option<()> {
        match *self {
            Self::Text { is_last } => {
                (value.kind == Kind::PlainString).then_some(())?;
                append_utf8(text, value.start + 1, value.end - 1, out)?;
                if !is_last {
                    out.push(0);
                }
            }
            Self::Bool => {
                (value.kind == Kind::Bool).then(|| out.push(u8::from(text[value.start] == b't')))?
            }
            Self::Integer { min, max, sign_bit, bytes, accepts_string } => {
                let number = parse_short_number(text, value, accepts_string)?;
                let integer = number.get_signed_digits();
                (number.scale == 0 && (min..=max).contains(&integer)).then_some(())?;
                let new_len = out.len() + usize::from(bytes);
                out.put(&(integer.cast_unsigned() << (64 - 8 * bytes) ^ sign_bit).to_be_bytes());
                out.truncate(new_len);
            }
            Self::F64 { accepts_string } => {
                parse_short_number(text, value, accepts_string)?.to_f64().encode(out, true)
            }
            Self::Decimal { scale, accepts_string } => {
                parse_short_number(text, value, accepts_string)?
                    .to_decimal_units(scale)?
                    .encode(out, true);
            }
            Self::Date => {
                let [b'"', date @ .., b'"'] = get_chunk::<12>(text, value.start)? else {
                    return None;
                };
                parse_iso_date(date)?.encode(out, true);
            }
            Self::Timestamp => {
                let [b'"', timestamp @ .., last, next] = get_chunk::<22>(text, value.start)? else {
                    return None;
                };
                matches!((last, next), (b'"', _) | (b'Z', b'"')).then_some(())?;
                parse_iso_timestamp(timestamp)?.encode(out, true);
            }
            Self::None => return None,
        }
        Some(())
    }
}

#[inline(always)]
fn parse_short_number(text: &[u8], value: Value, accepts_string: bool) -> Option<ShortNumber> {
    #[cold]
    fn parse_near_end(digits: &[u8]) -> Option<ShortNumber> {
        ShortNumber::parse(digits)
    }
    // No other kind of value consists of digits.
    let quote_len = usize::from((value.kind == Kind::PlainString) & accepts_string);
    let (start, end) = (value.start + quote_len, value.end - quote_len);
    match get_chunk(text, start) {
        Some(window) => ShortNumber::parse_window(window, end - start),
        None => parse_near_end(&text[start..end]),
    }
}

/// Appends the encoding of `value`, which is not null. A string is parsed as a CSV cell is.
#[inline]
pub(super) fn encode_scalar(
    text: &[u8],
    value: Value,
    value_type: &Type,
    is_last: bool,
    syntax: CellSyntax,
    out: &mut Vec<u8>,
) -> ValueResult {
    let reject = |cause: &str| ValueError::new_invalid(text, value, cause);
    if let Type::Text = value_type {
        return encode_text(text, value, is_last, out).map_err(reject);
    }
    let content = get_content(text, value).map_err(reject)?;
    // The settings for separators do not apply to JSON's own numbers.
    let syntax = if value.is_string() { syntax } else { CellSyntax::default() };
    let result = match value_type {
        Type::Blob => {
            let bytes =
                STANDARD_PAD_INDIFFERENT.decode(&content).ok().filter(|_| value.is_string());
            out.put_text(&bytes.ok_or_else(|| reject("expected a string in base64"))?, is_last);
            Some(())
        }
        Type::Int { .. } if value.kind == Kind::Number => number::encode(&content, value_type, out)
            .or_else(|| encode_whole_float(&content, value_type, out)),
        Type::F32 | Type::F64 | Type::Decimal { .. } if value.kind == Kind::Number => {
            number::encode(&content, value_type, out)
        }
        _ => syntax.encode(&content, value_type, is_last, out),
    };
    result.ok_or_else(|| reject(&syntax.describe_expected(&content, value_type)))
}

/// Encodes a number such as `1.0E7`, which is how Java writes a float, as an integer.
#[cold]
fn encode_whole_float(literal: &[u8], integer_type: &Type, out: &mut Vec<u8>) -> Option<()> {
    let integer =
        parse_decimal(literal, 0).filter(|integer| integer.unsigned_abs() < MAX_EXACT_FLOAT)?;
    number::encode(integer.to_string().as_bytes(), integer_type, out)
}
