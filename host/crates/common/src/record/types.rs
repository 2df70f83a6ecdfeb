//! The types that signatures name. `mrhost_abi::data` defines both and their encoding.

use std::slice;

use anyhow::Result;
use mrhost_abi::data::{Data, Date, Decoder, Timestamp};

use super::Fields;

/// The type of a key or a value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub enum Type {
    /// Hadoop's `NullWritable`.
    Unit,
    /// True or false.
    Bool,
    /// An integer.
    Int {
        /// Whether it can be negative.
        signed: bool,
        /// 1, 2, 4, 8 or 16.
        bytes: u8,
    },
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
    /// Hadoop's `Text`: bytes, usually UTF-8.
    Text,
    /// Hadoop's `BytesWritable`.
    Blob,
    /// Days since 1970, as an `i32`.
    Date,
    /// Microseconds since 1970, as an `i64`.
    Timestamp,
    /// An `i128` that counts units of the last digit.
    Decimal {
        /// The number of digits after the point.
        scale: u8,
    },
    /// A value or nothing.
    Option(Box<Type>),
    /// Any number of values.
    List(Box<Type>),
    /// A value that sorts in reverse.
    Desc(Box<Type>),
    /// A tuple or struct.
    Tuple(Fields),
    /// Named variants, each with its fields as a tuple.
    Enum(Vec<(String, Type)>),
}

/// The types of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct PairType {
    /// The key's type.
    pub key: Type,
    /// The value's type.
    pub value: Type,
}

impl Type {
    /// The encoded length in bytes, if it is the same for all values of the type.
    pub fn fixed_width(&self) -> Option<usize> {
        match self {
            Self::Unit => Some(0),
            Self::Bool => Some(1),
            Self::Int { bytes, .. } => Some(usize::from(*bytes)),
            Self::F32 | Self::Date => Some(4),
            Self::F64 | Self::Timestamp => Some(8),
            Self::Decimal { .. } => Some(16),
            Self::Desc(inner) => inner.fixed_width(),
            Self::Tuple(fields) => fields.iter().map(Self::fixed_width).sum(),
            Self::Text | Self::Blob | Self::Option(_) | Self::List(_) | Self::Enum(_) => None,
        }
    }

    /// The fields of a tuple or a struct. Any other type is its own only field.
    #[inline(always)]
    pub fn as_fields(&self) -> &[Self] {
        if let Self::Tuple(fields) = self { fields } else { slice::from_ref(self) }
    }

    /// The content of an option. Any other type is returned unchanged.
    pub fn strip_option(&self) -> &Self {
        if let Self::Option(inner) = self { inner } else { self }
    }

    /// Decodes one value and passes its parts to `visitor`. `is_last` is as in [`Data::decode`].
    #[inline(always)]
    pub fn walk(
        &self,
        input: &mut Decoder,
        is_last: bool,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        match self {
            Self::Text => visitor.visit_text(input.bytes(is_last)?),
            Self::Int { signed: true, bytes: 4 } => {
                visitor.visit_signed(i32::decode(input, is_last)?.into())
            }
            Self::Int { signed: true, bytes: 8 } => {
                visitor.visit_signed(i64::decode(input, is_last)?)
            }
            Self::Int { signed: false, bytes: 8 } => {
                visitor.visit_unsigned(u64::decode(input, is_last)?)
            }
            Self::Int { signed: true, bytes: 16 } => match i128::decode(input, is_last)? {
                small if i64::try_from(small).is_ok() => visitor.visit_signed(small as i64),
                large => visitor.visit_int128(large < 0, large.unsigned_abs()),
            },
            Self::Unit => {}
            _ => self.walk_uncommon(input, is_last, visitor)?,
        }
        Ok(())
    }

    /// [`Type::walk`] for the types that are not inlined into per-record loops.
    fn walk_uncommon(
        &self,
        input: &mut Decoder,
        is_last: bool,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        match self {
            Self::Bool => visitor.visit_bool(bool::decode(input, is_last)?),
            Self::Int { signed, bytes } => match (signed, bytes) {
                (true, 1) => visitor.visit_signed(i8::decode(input, is_last)?.into()),
                (true, _) => visitor.visit_signed(i16::decode(input, is_last)?.into()),
                (false, 1) => visitor.visit_unsigned(u8::decode(input, is_last)?.into()),
                (false, 2) => visitor.visit_unsigned(u16::decode(input, is_last)?.into()),
                (false, 4) => visitor.visit_unsigned(u32::decode(input, is_last)?.into()),
                (false, _) => visitor.visit_int128(false, u128::decode(input, is_last)?),
            },
            Self::F32 => visitor.visit_f32(f32::decode(input, is_last)?),
            Self::F64 => visitor.visit_f64(f64::decode(input, is_last)?),
            Self::Blob => visitor.visit_blob(input.bytes(is_last)?),
            Self::Date => visitor.visit_date(Date::decode(input, is_last)?),
            Self::Timestamp => visitor.visit_timestamp(Timestamp::decode(input, is_last)?),
            Self::Decimal { scale } => visitor.visit_decimal(i128::decode(input, is_last)?, *scale),
            Self::Option(inner) => {
                if bool::decode(input, false)? {
                    inner.walk(input, is_last, visitor)?;
                }
            }
            Self::List(item) => {
                let mut is_first = true;
                while bool::decode(input, false)? {
                    if !std::mem::take(&mut is_first) {
                        visitor.visit_item_separator();
                    }
                    item.walk(input, false, visitor)?;
                }
            }
            Self::Desc(inner) => input.descending(|input| inner.walk(input, false, visitor))?,
            Self::Tuple(fields) => Self::walk_fields(fields, input, is_last, visitor)?,
            Self::Enum(variants) => {
                let variant_index = usize::from(u8::decode(input, false)?);
                let (name, fields) = variants.get(variant_index).ok_or_else(Decoder::malformed)?;
                visitor.visit_text(name.as_bytes());
                if !matches!(fields, Self::Tuple(fields) if fields.is_empty()) {
                    visitor.visit_field_separator();
                    fields.walk(input, is_last, visitor)?;
                }
            }
            Self::Text | Self::Unit => unreachable!("handled by `walk`"),
        }
        Ok(())
    }

    /// [`Type::walk`] for consecutive `fields`.
    #[inline(always)]
    pub fn walk_fields(
        fields: &[Self],
        input: &mut Decoder,
        is_last: bool,
        visitor: &mut impl Visitor,
    ) -> Result<()> {
        for (index, field) in fields.iter().enumerate() {
            if index > 0 {
                visitor.visit_field_separator();
            }
            field.walk(input, is_last && index + 1 == fields.len(), visitor)?;
        }
        Ok(())
    }
}

impl TryFrom<mrhost_abi::Types<'_>> for PairType {
    type Error = anyhow::Error;

    fn try_from(types: mrhost_abi::Types) -> Result<Self> {
        Ok(Self { key: types.key.to_text().parse()?, value: types.value.to_text().parse()? })
    }
}

/// Receives the parts of a value, in order. `()` ignores them all.
#[allow(missing_docs, unused_variables)]
pub trait Visitor {
    fn visit_text(&mut self, text: &[u8]) {}
    fn visit_blob(&mut self, bytes: &[u8]) {}
    fn visit_bool(&mut self, value: bool) {}
    fn visit_signed(&mut self, number: i64) {}
    fn visit_unsigned(&mut self, number: u64) {}
    fn visit_int128(&mut self, is_negative: bool, magnitude: u128) {}
    fn visit_f32(&mut self, number: f32) {}
    fn visit_f64(&mut self, number: f64) {}
    fn visit_date(&mut self, date: Date) {}
    fn visit_timestamp(&mut self, timestamp: Timestamp) {}
    fn visit_decimal(&mut self, units: i128, scale: u8) {}
    fn visit_field_separator(&mut self) {}
    fn visit_item_separator(&mut self) {}
}

impl Visitor for () {}
