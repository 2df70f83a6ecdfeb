//! Converts serialized keys and values to the encoding of the job's types.

use std::fmt;

use anyhow::{Error, Result, anyhow, ensure};
use mrhost_abi::data::{Decoder, heap_tail_datum, to_datum};
use mrhost_common::record::{Datum, Type};

use super::vint;
use super::writable::{FieldClass, Writable};

/// Selects one of Hadoop's three SequenceFile input formats.
#[derive(Clone, Copy, Debug)]
pub enum View {
    /// `SequenceFileInputFormat`.
    Typed,
    /// `SequenceFileAsTextInputFormat`: the result of Java's `toString`.
    AsText,
    /// `SequenceFileAsBinaryInputFormat`: the serialized bytes.
    AsBinary,
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Typed => f.write_str("SequenceFileInputFormat"),
            variant => write!(f, "SequenceFile{variant:?}InputFormat"),
        }
    }
}

pub struct FieldDecoder {
    field_class: FieldClass,
    conversion: Conversion,
    scratch: Vec<u8>,
}

enum Conversion {
    Constant(Datum),
    Raw,
    Text,
    Bytes,
    Native(Type),
    Integer { from: Writable, to: IntegerEncoder },
    Boolean,
    Float,
    FloatWidened,
    Double,
    Formatted(Box<FieldDecoder>, Type),
}

impl FieldDecoder {
    /// Returns `None` if `field_class` cannot be converted to `expected_type`.
    pub fn new(field_class: &FieldClass, view: View, expected_type: &Type) -> Option<Self> {
        let conversion = match (view, field_class, expected_type) {
            (_, _, Type::Unit) => Conversion::Constant(Datum::EMPTY),
            (View::AsBinary, _, Type::Blob | Type::Text)
            | (View::Typed, FieldClass::Unknown(_), Type::Blob | Type::Text) => Conversion::Raw,
            (View::AsText, FieldClass::Standard(Writable::Null), Type::Text) => {
                Conversion::Constant(Datum::inline(b"(null)"))
            }
            (View::AsText, FieldClass::Standard(_) | FieldClass::Native(_), Type::Text) => {
                let natural_type = field_class.natural_type();
                Conversion::Formatted(
                    Self::new(field_class, View::Typed, &natural_type)?.into(),
                    natural_type,
                )
            }
            (View::Typed, FieldClass::Native(native_type), _) if native_type == expected_type => {
                Conversion::Native(expected_type.clone())
            }
            (View::Typed, &FieldClass::Standard(from), _) => {
                match (from.natural_type(), expected_type) {
                    (Type::Text, Type::Text) => Conversion::Text,
                    (Type::Blob, Type::Blob | Type::Text) => Conversion::Bytes,
                    (Type::Int { .. }, &Type::Int { signed, bytes }) => {
                        Conversion::Integer { from, to: IntegerEncoder::new(signed, bytes) }
                    }
                    (Type::Bool, Type::Bool) => Conversion::Boolean,
                    (Type::F32, Type::F32) => Conversion::Float,
                    (Type::F32, Type::F64) => Conversion::FloatWidened,
                    (Type::F64, Type::F64) => Conversion::Double,
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some(Self { field_class: field_class.clone(), conversion, scratch: Vec::new() })
    }

    #[inline(always)]
    pub fn decode(&mut self, mut serialized: &[u8], heap: &mut Vec<u8>) -> Result<Datum> {
        let datum = match &mut self.conversion {
            Conversion::Constant(datum) => Some(*datum),
            Conversion::Raw => Some(Datum::store(serialized, heap)),
            Conversion::Text => (vint::read(&mut serialized) == Some(serialized.len() as i64))
                .then(|| Datum::store(serialized, heap)),
            Conversion::Bytes => {
                parse_bytes_writable(serialized).map(|bytes| Datum::store(bytes, heap))
            }
            Conversion::Native(native_type) => parse_bytes_writable(serialized)
                .filter(|encoded| is_valid_encoding(native_type, encoded, &mut self.scratch))
                .map(|encoded| Datum::store(encoded, heap)),
            Conversion::Integer { from, to } => parse_integer(*from, serialized)
                .map(|number| to.encode(number, heap))
                .transpose()?,
            Conversion::Boolean => to_array(serialized).map(|[byte]| to_datum(&(byte != 0), heap)),
            Conversion::Float => {
                to_array(serialized).map(|bits| to_datum(&f32::from_be_bytes(bits), heap))
            }
            Conversion::FloatWidened => to_array(serialized)
                .map(|bits| to_datum(&f64::from(f32::from_be_bytes(bits)), heap)),
            Conversion::Double => {
                to_array(serialized).map(|bits| to_datum(&f64::from_be_bytes(bits), heap))
            }
            Conversion::Formatted(typed, natural_type) => {
                Some(typed.decode_as_text(natural_type, serialized, &mut self.scratch, heap)?)
            }
        };
        datum.ok_or_else(|| self.build_malformed_error())
    }

    #[inline(never)]
    fn decode_as_text(
        &mut self,
        natural_type: &Type,
        serialized: &[u8],
        scratch: &mut Vec<u8>,
        heap: &mut Vec<u8>,
    ) -> Result<Datum> {
        scratch.clear();
        let start = heap.len();
        natural_type.print(self.decode(serialized, scratch)?.get(scratch), heap)?;
        Ok(heap_tail_datum(heap, start))
    }

    #[cold]
    fn build_malformed_error(&self) -> Error {
        anyhow!("a key or value is damaged: expected {}", self.field_class)
    }
}

#[inline(always)]
fn to_array<const N: usize>(serialized: &[u8]) -> Option<[u8; N]> {
    serialized.try_into().ok()
}

/// The content of a `BytesWritable`.
#[inline(always)]
fn parse_bytes_writable(serialized: &[u8]) -> Option<&[u8]> {
    let (len, content) = serialized.split_first_chunk()?;
    (u32::from_be_bytes(*len) as usize == content.len()).then_some(content)
}

/// Later stages assume a valid encoding, so one read from a file is validated first.
#[inline(always)]
fn is_valid_encoding(native_type: &Type, encoded: &[u8], scratch: &mut Vec<u8>) -> bool {
    let mut input = Decoder::new(encoded, scratch);
    native_type.walk(&mut input, true, &mut ()).is_ok() && input.rest().is_empty()
}

#[inline(always)]
fn parse_integer(class: Writable, mut serialized: &[u8]) -> Option<i64> {
    match class {
        Writable::Byte => to_array(serialized).map(|bytes| i8::from_be_bytes(bytes).into()),
        Writable::Short => to_array(serialized).map(|bytes| i16::from_be_bytes(bytes).into()),
        Writable::Int => to_array(serialized).map(|bytes| i32::from_be_bytes(bytes).into()),
        Writable::Long => to_array(serialized).map(i64::from_be_bytes),
        _ => vint::read(&mut serialized).filter(|_| serialized.is_empty()),
    }
}

/// Encodes integers of one type as their big-endian offset from `min`.
struct IntegerEncoder {
    signed: bool,
    bytes: u8,
    min: i128,
    max: i128,
}

impl IntegerEncoder {
    fn new(signed: bool, bytes: u8) -> Self {
        let unused_bits = 128 - 8 * u32::from(bytes);
        let (min, max) = match signed {
            true => (i128::MIN >> unused_bits, i128::MAX >> unused_bits),
            false => (0, i128::try_from(u128::MAX >> unused_bits).unwrap_or(i128::MAX)),
        };
        Self { signed, bytes, min, max }
    }

    #[inline(always)]
    fn encode(&self, number: i64, heap: &mut Vec<u8>) -> Result<Datum> {
        let Self { signed, bytes, min, max } = *self;
        ensure!(
            (min..=max).contains(&number.into()),
            "the value {number} is out of range for the job's type {}",
            Type::Int { signed, bytes }
        );
        let biased = i128::from(number).wrapping_sub(min);
        Ok(Datum::store(&biased.to_be_bytes()[16 - usize::from(bytes)..], heap))
    }
}
