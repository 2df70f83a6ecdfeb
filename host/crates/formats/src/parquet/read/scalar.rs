//! Interprets a leaf column's physical values by its logical type.

use std::io::Write;

use arrow_array::ArrowPrimitiveType;
use arrow_array::types::Float16Type;
use arrow_buffer::i256;
use mrhost_abi::data::{Date, MAX_DECIMAL_DIGITS, Timestamp, append_decimal};
use mrhost_common::record::{Type, append_float};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as PhysicalType};
use parquet::schema::types::ColumnDescriptor;

pub(super) const MICROS_PER_DAY: i64 = 86_400_000_000;
/// The digits of Arrow's widest decimal.
const MAX_PRECISION: i32 = 76;

/// The meaning of a leaf column's physical values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ScalarKind {
    /// All values are null.
    Null,
    Bool,
    Int {
        signed: bool,
        bytes: u8,
    },
    Float {
        bytes: u8,
    },
    Decimal {
        scale: u8,
        is_wide: bool,
    },
    Date,
    Timestamp(TimeUnit),
    Time(TimeUnit),
    Interval,
    Uuid,
    Text,
    Binary,
}

/// A physical value.
#[derive(Clone, Copy)]
pub(super) enum Value<'a> {
    Bool(bool),
    I32(i32),
    I64(i64),
    F32(f32),
    F64(f64),
    Bytes(&'a [u8]),
}

impl ScalarKind {
    pub fn new(column: &ColumnDescriptor) -> Self {
        use ConvertedType::*;
        let create_int = |signed, bytes| Self::Int { signed, bytes };
        // The crate derives the converted type from any logical type that has one.
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Unknown), ..) => Self::Null,
            (Some(LogicalType::Timestamp(timestamp)), ..) => Self::Timestamp(timestamp.unit),
            (Some(LogicalType::Time(time)), ..) => Self::Time(time.unit),
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) => Self::Float { bytes: 2 },
            (_, DECIMAL, _) if column.type_precision() <= MAX_PRECISION => Self::Decimal {
                scale: column.type_scale() as u8,
                is_wide: column.type_precision() > MAX_DECIMAL_DIGITS.into(),
            },
            (_, UTF8 | ENUM | JSON, _) => Self::Text,
            (_, DATE, _) => Self::Date,
            (_, INTERVAL, _) => Self::Interval,
            (_, TIME_MILLIS, _) => Self::Time(TimeUnit::MILLIS),
            (_, TIME_MICROS, _) => Self::Time(TimeUnit::MICROS),
            (_, TIMESTAMP_MILLIS, _) => Self::Timestamp(TimeUnit::MILLIS),
            // Arrow converts INT96 to the requested unit.
            (_, TIMESTAMP_MICROS, _) | (.., PhysicalType::INT96) => {
                Self::Timestamp(TimeUnit::MICROS)
            }
            (_, converted @ (INT_8 | UINT_8), _) => create_int(converted == INT_8, 1),
            (_, converted @ (INT_16 | UINT_16), _) => create_int(converted == INT_16, 2),
            (_, converted, PhysicalType::INT32) => create_int(converted != UINT_32, 4),
            (_, converted, PhysicalType::INT64) => create_int(converted != UINT_64, 8),
            (.., PhysicalType::BOOLEAN) => Self::Bool,
            (.., PhysicalType::FLOAT) => Self::Float { bytes: 4 },
            (.., PhysicalType::DOUBLE) => Self::Float { bytes: 8 },
            (.., PhysicalType::BYTE_ARRAY | PhysicalType::FIXED_LEN_BYTE_ARRAY) => Self::Binary,
        }
    }

    pub fn infer_type(self) -> Type {
        match self {
            Self::Bool => Type::Bool,
            Self::Int { signed, bytes } => Type::Int { signed, bytes },
            Self::Float { bytes: 8 } => Type::F64,
            Self::Float { .. } => Type::F32,
            Self::Decimal { scale, is_wide: false } => Type::Decimal { scale },
            Self::Date => Type::Date,
            Self::Timestamp(_) => Type::Timestamp,
            Self::Binary => Type::Blob,
            _ => Type::Text,
        }
    }

    pub fn is_string(self) -> bool {
        matches!(self, Self::Text | Self::Binary)
    }

    /// The value of an integer column, whose physical type is always signed.
    pub fn get_integer(self, value: Value) -> Option<i128> {
        Some(match (value, self) {
            (Value::Bool(flag), _) => flag.into(),
            (Value::I32(number), Self::Int { signed: false, .. }) => number.cast_unsigned().into(),
            (Value::I64(number), Self::Int { signed: false, .. }) => number.cast_unsigned().into(),
            (Value::I32(number), _) => number.into(),
            (Value::I64(number), _) => number.into(),
            _ => return None,
        })
    }

    /// The microseconds since 1970 or since midnight, rounded down.
    pub fn get_micros(self, value: Value) -> Option<i64> {
        let count = i64::try_from(self.get_integer(value)?).ok()?;
        match self {
            Self::Date => count.checked_mul(MICROS_PER_DAY),
            Self::Timestamp(TimeUnit::MILLIS) | Self::Time(TimeUnit::MILLIS) => {
                count.checked_mul(1000)
            }
            Self::Timestamp(TimeUnit::NANOS) | Self::Time(TimeUnit::NANOS) => {
                Some(count.div_euclid(1000))
            }
            _ => Some(count),
        }
    }

    /// Appends the value's text. Returns `None` if it is outside the range of its kind.
    pub fn print(self, value: Value, out: &mut Vec<u8>) -> Option<()> {
        match (self, value) {
            (_, Value::Bool(flag)) => out.extend_from_slice(if flag { b"true" } else { b"false" }),
            (_, Value::F32(number)) => append_float(out, number),
            (_, Value::F64(number)) => append_float(out, number),
            (Self::Decimal { scale, .. }, Value::Bytes(bytes)) => print_decimal(bytes, scale, out)?,
            (Self::Decimal { scale, .. }, _) => {
                append_decimal(out, self.get_integer(value)?, scale)
            }
            (Self::Date, Value::I32(day_count)) => Date::from_unix_days(day_count).append_to(out),
            (Self::Timestamp(_), _) => {
                Timestamp::from_unix_micros(self.get_micros(value)?).append_to(out)
            }
            (Self::Time(_), _) => print_time(self.get_micros(value)?, out)?,
            (Self::Interval, Value::Bytes(bytes)) => {
                let fields: [[u8; 4]; 3] = bytes.as_chunks().0.try_into().ok()?;
                let [month_count, day_count, millis] = fields.map(u32::from_le_bytes);
                write!(out, "P{month_count}M{day_count}DT{}.{:03}S", millis / 1000, millis % 1000)
                    .ok()?;
            }
            (Self::Uuid, Value::Bytes(bytes)) => {
                for (index, byte) in bytes.iter().enumerate() {
                    out.extend(matches!(index, 4 | 6 | 8 | 10).then_some(b'-'));
                    out.extend(
                        [byte >> 4, byte & 0xF]
                            .map(|digit| b"0123456789abcdef"[usize::from(digit)]),
                    );
                }
            }
            (_, Value::Bytes(bytes)) => out.extend_from_slice(bytes),
            _ => append_decimal(out, self.get_integer(value)?, 0),
        }
        Some(())
    }

    /// Widens a 16-bit float, which is stored as bytes.
    pub fn normalize(self, value: Value) -> Value {
        match (self, value) {
            (Self::Float { .. }, Value::Bytes(&[low, high])) => Value::F32(
                <Float16Type as ArrowPrimitiveType>::Native::from_le_bytes([low, high]).to_f32(),
            ),
            _ => value,
        }
    }
}

/// `bytes` are the units, in big-endian two's complement.
fn print_decimal(bytes: &[u8], scale: u8, out: &mut Vec<u8>) -> Option<()> {
    let mut extended = [(bytes.first()?.cast_signed() >> 7).cast_unsigned(); 32];
    extended[32usize.checked_sub(bytes.len())?..].copy_from_slice(bytes);
    let units = i256::from_be_bytes(extended);
    if let Some(units) = units.to_i128() {
        append_decimal(out, units, scale);
        return Some(());
    }
    let (digits, scale) = (units.checked_abs()?.to_string(), usize::from(scale));
    out.extend(units.is_negative().then_some(b'-'));
    write!(out, "{digits:0>width$}", width = scale + 1).ok()?;
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
    Some(())
}

fn print_time(micros: i64, out: &mut Vec<u8>) -> Option<()> {
    if micros == MICROS_PER_DAY {
        return out.write_all(b"24:00:00").ok();
    }
    let start = (0..MICROS_PER_DAY).contains(&micros).then_some(out.len())?;
    Timestamp::from_unix_micros(micros).append_to(out);
    out.drain(start..start + "1970-01-01 ".len());
    Some(())
}
