//! Defines how a leaf column's values convert to a field's type, one value at a time.

use mrhost_abi::data::{Data, Encoder, Timestamp, append_decimal};
use mrhost_common::record::{Type, format_excerpt};

use super::scalar::{MICROS_PER_DAY, ScalarKind, Value};
use crate::table::cell::{CellSyntax, number};

impl ScalarKind {
    /// Whether [`Conversion`] accepts some values of this kind for `target`.
    pub fn can_convert_to(self, target: &Type) -> bool {
        let is_number =
            matches!(target, Type::Int { .. } | Type::F32 | Type::F64 | Type::Decimal { .. });
        match self {
            _ if matches!(target, Type::Text | Type::Blob) => true,
            Self::Text | Self::Binary | Self::Null => true,
            Self::Bool | Self::Int { .. } => is_number || *target == Type::Bool,
            Self::Float { .. } | Self::Decimal { .. } => is_number,
            Self::Date | Self::Timestamp(_) => matches!(target, Type::Date | Type::Timestamp),
            Self::Time(_) => matches!(target, Type::Int { .. }),
            Self::Uuid => *target == Type::Int { signed: false, bytes: 16 },
            Self::Interval => false,
        }
    }
}

/// Converts the values of one leaf column to a scalar type.
#[derive(Clone)]
pub(super) struct Conversion {
    pub source: ScalarKind,
    /// Neither an option nor a `Desc`.
    pub target: Type,
    pub is_last: bool,
    pub syntax: CellSyntax,
}

impl Conversion {
    /// Appends the encoding of `value`, or returns `None` if it does not fit. `text` is scratch space.
    pub fn encode(&self, value: Value, text: &mut Vec<u8>, out: &mut Vec<u8>) -> Option<()> {
        let Self { source, target, is_last, syntax } = self;
        text.clear();
        match (source, source.normalize(value), target) {
            (ScalarKind::Null, ..) => return None,
            (_, Value::Bytes(bytes), _) if source.is_string() => {
                syntax.encode(bytes, target, *is_last, out)?
            }
            (ScalarKind::Uuid, Value::Bytes(bytes), Type::Blob) => out.put_text(bytes, *is_last),
            (ScalarKind::Uuid, Value::Bytes(bytes), Type::Int { .. }) => out.put(bytes),
            (_, value, Type::Text | Type::Blob) => {
                source.print(value, text)?;
                out.put_text(text, *is_last);
            }
            (_, _, Type::Bool) => {
                out.push(source.get_integer(value).filter(|number| matches!(number, 0 | 1))? as u8)
            }
            (_, _, Type::Timestamp) => source.get_micros(value)?.encode(out, true),
            (ScalarKind::Date, Value::I32(day_count), _) => day_count.encode(out, true),
            (_, _, Type::Date) => {
                let micros =
                    source.get_micros(value).filter(|micros| micros % MICROS_PER_DAY == 0)?;
                Timestamp::from_unix_micros(micros).date().encode(out, true);
            }
            (_, Value::F32(number), Type::F32) => number.encode(out, true),
            (_, Value::F32(number), Type::F64) => f64::from(number).encode(out, true),
            (_, Value::F64(number), Type::F64) => number.encode(out, true),
            (_, Value::F64(number), Type::F32) => {
                Some(number as f32)
                    .filter(|narrowed| narrowed.is_finite() || !number.is_finite())?
                    .encode(out, true);
            }
            // The parser of cells checks the range and the scale, and rounds to floats correctly.
            (_, value, _) => {
                match (source, value, target) {
                    (_, Value::F32(number), Type::Int { .. }) => {
                        print_whole_float(number.into(), text)?
                    }
                    (_, Value::F64(number), Type::Int { .. }) => print_whole_float(number, text)?,
                    (_, Value::Bool(flag), _) => append_decimal(text, flag.into(), 0),
                    (ScalarKind::Time(_), ..) => {
                        append_decimal(text, source.get_micros(value)?.into(), 0)
                    }
                    _ => source.print(value, text)?,
                }
                number::encode(text, target, out)?;
            }
        }
        Some(())
    }

    /// The value, and why [`Conversion::encode`] rejects it.
    #[cold]
    pub fn describe_failure(&self, value: Value) -> String {
        let mut text = Vec::new();
        if self.source.print(self.source.normalize(value), &mut text).is_none() {
            return "has a value outside the range of its type".into();
        }
        match self.source.is_string() {
            true => format!(
                "is {}: {}",
                format_excerpt(&text),
                self.syntax.describe_expected(&text, &self.target)
            ),
            false => {
                format!("is {}, which {} cannot hold exactly", format_excerpt(&text), self.target)
            }
        }
    }
}

fn print_whole_float(number: f64, out: &mut Vec<u8>) -> Option<()> {
    (number.fract() == 0.0 && number.abs() < i128::MAX as f64)
        .then(|| append_decimal(out, number as i128, 0))
}
