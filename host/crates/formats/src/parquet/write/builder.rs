//! Decodes the values of one column into an Arrow array.

use std::mem;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, FieldRef};
use mrhost_abi::batch::append_short;
use mrhost_abi::data::{Data, Decoder, MAX_DECIMAL_DIGITS, as_str};
use mrhost_common::config::keys::INPUT_ENCODING;
use mrhost_common::record::{Type, format_excerpt};

use crate::json::{reject_inner_null, write_cell_text};
use crate::table::strip_desc;

const DECIMAL_LIMIT: u128 = 10u128.pow(MAX_DECIMAL_DIGITS as u32);

/// The values of a column, or of a field nested in one.
pub(super) struct ColumnBuilder {
    field: FieldRef,
    kind: ValueKind,
    is_last: bool,
    /// For each `Option` around the value, outermost first, whether its tag is inverted.
    inverted_tags: Vec<bool>,
    /// Whether the value is inside an odd number of this type's `Desc` levels.
    is_descending: bool,
    /// Whether each value is present, if the type is an `Option`.
    validity: Vec<bool>,
    /// Numbers in native byte order, a byte for each `bool` or unit, or concatenated text.
    values: Vec<u8>,
    /// The start of each text or list, and the end of the last.
    offsets: Vec<i32>,
    /// The fields of a struct, or the item of a list.
    children: Vec<ColumnBuilder>,
}

enum ValueKind {
    Unit,
    Bool,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    F32,
    F64,
    Bytes,
    Enum(Type),
    List,
    Struct,
}

impl ColumnBuilder {
    /// `field` is the schema's for `value_type`. `is_last` is as in [`Data::decode`].
    pub fn new(mut value_type: &Type, field: &FieldRef, mut is_last: bool) -> Self {
        let (mut inverted_tags, mut is_descending) = (Vec::new(), false);
        loop {
            let desc_count;
            (value_type, desc_count) = strip_desc(value_type);
            is_descending ^= desc_count % 2 == 1;
            is_last &= desc_count == 0;
            let Type::Option(inner) = value_type else { break };
            inverted_tags.push(is_descending);
            value_type = inner;
        }
        let mut children = Vec::new();
        let kind = match (value_type, field.data_type()) {
            (_, DataType::Null) => ValueKind::Unit,
            (_, DataType::Boolean) => ValueKind::Bool,
            (_, DataType::Int8) => ValueKind::I8,
            (_, DataType::Int16) => ValueKind::I16,
            (_, DataType::Int32 | DataType::Date32) => ValueKind::I32,
            (_, DataType::Int64 | DataType::Timestamp(..)) => ValueKind::I64,
            (_, DataType::UInt8) => ValueKind::U8,
            (_, DataType::UInt16) => ValueKind::U16,
            (_, DataType::UInt32) => ValueKind::U32,
            (_, DataType::UInt64) => ValueKind::U64,
            (Type::Int { signed: false, .. }, _) => ValueKind::U128,
            (_, DataType::Decimal128(..)) => ValueKind::I128,
            (_, DataType::Float32) => ValueKind::F32,
            (_, DataType::Float64) => ValueKind::F64,
            (Type::Text | Type::Blob, _) => ValueKind::Bytes,
            (Type::Enum(_), _) => ValueKind::Enum(value_type.clone()),
            (Type::List(item), DataType::List(item_field) | DataType::Map(item_field, _)) => {
                children.push(Self::new(item, item_field, false));
                ValueKind::List
            }
            (Type::Tuple(types), DataType::Struct(fields)) => {
                children.extend(types.iter().zip(fields).enumerate().map(
                    |(index, (field_type, field))| {
                        Self::new(field_type, field, is_last && index + 1 == types.len())
                    },
                ));
                ValueKind::Struct
            }
            (_, data_type) => unreachable!("the schema has {data_type} for {value_type}"),
        };
        let (field, validity, values, offsets) =
            (Arc::clone(field), Vec::new(), Vec::new(), vec![0]);
        Self {
            field,
            kind,
            is_last,
            inverted_tags,
            is_descending,
            validity,
            values,
            offsets,
            children,
        }
    }

    pub fn field(&self) -> &FieldRef {
        &self.field
    }

    /// Decodes one value.
    #[inline(always)]
    pub fn append(&mut self, input: &mut Decoder) -> Result<()> {
        if let [is_inverted, inner_tags @ ..] = &self.inverted_tags[..] {
            let mut decode_tag = |&is_inverted: &bool| {
                u8::decode(input, false).map(|tag| (tag & 1 == 1) != is_inverted)
            };
            let is_present = decode_tag(is_inverted)?;
            self.validity.push(is_present);
            if !is_present {
                self.append_placeholder();
                return Ok(());
            }
            inner_tags
                .iter()
                .try_for_each(|is_inverted| reject_inner_null(decode_tag(is_inverted)?))?;
        }
        match self.kind {
            _ if self.is_descending => input.descending(|input| self.append_content(input))?,
            ValueKind::Bytes => self.append_bytes(input)?,
            ValueKind::I32 => {
                self.values.extend_from_slice(&i32::decode(input, false)?.to_ne_bytes())
            }
            ValueKind::I64 => {
                self.values.extend_from_slice(&i64::decode(input, false)?.to_ne_bytes())
            }
            ValueKind::F64 => {
                self.values.extend_from_slice(&f64::decode(input, false)?.to_ne_bytes())
            }
            _ => self.append_content(input)?,
        }
        Ok(())
    }

    /// Decodes what is inside the `Option` and `Desc` levels.
    fn append_content(&mut self, input: &mut Decoder) -> Result<()> {
        macro_rules! append_number {
            ($number:ty) => {
                self.values.extend_from_slice(&<$number>::decode(input, false)?.to_ne_bytes())
            };
        }
        match &self.kind {
            ValueKind::Unit => {
                // A unit is stored as a null.
                reject_inner_null(self.inverted_tags.is_empty())?;
                self.values.push(0);
            }
            ValueKind::Bool => self.values.push(bool::decode(input, false)?.into()),
            ValueKind::I8 => append_number!(i8),
            ValueKind::I16 => append_number!(i16),
            ValueKind::I32 => append_number!(i32),
            ValueKind::I64 => append_number!(i64),
            ValueKind::U8 => append_number!(u8),
            ValueKind::U16 => append_number!(u16),
            ValueKind::U32 => append_number!(u32),
            ValueKind::U64 => append_number!(u64),
            ValueKind::F32 => append_number!(f32),
            ValueKind::F64 => append_number!(f64),
            ValueKind::I128 => {
                let number = i128::decode(input, false)?;
                check_digit_count(number, number.unsigned_abs())?;
                self.values.extend_from_slice(&number.to_ne_bytes());
            }
            ValueKind::U128 => {
                let number = u128::decode(input, false)?;
                check_digit_count(number, number)?;
                self.values.extend_from_slice(&number.to_ne_bytes());
            }
            ValueKind::Bytes => self.append_bytes(input)?,
            ValueKind::Enum(enum_type) => {
                write_cell_text(enum_type, input, self.is_last, &mut self.values)?;
                self.offsets.push(self.values.len().try_into()?);
            }
            ValueKind::List => {
                let mut end = self.get_end_offset();
                while bool::decode(input, false)? {
                    self.children[0].append(input)?;
                    end += 1;
                }
                self.offsets.push(end);
            }
            ValueKind::Struct => {
                self.children.iter_mut().try_for_each(|child| child.append(input))?
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn append_bytes(&mut self, input: &mut Decoder) -> Result<()> {
        append_short(&mut self.values, input.bytes(self.is_last)?);
        // The limits on a record and on a slice of records keep this within range.
        self.offsets.push(self.values.len() as i32);
        Ok(())
    }

    /// Fills the slot that Arrow keeps for a null, and for each field of a null struct.
    fn append_placeholder(&mut self) {
        match self.kind {
            ValueKind::Bytes | ValueKind::Enum(_) | ValueKind::List => {
                self.offsets.push(self.get_end_offset())
            }
            ValueKind::Struct => {
                for child in &mut self.children {
                    child.validity.extend(child.inverted_tags.first().map(|_| false));
                    child.append_placeholder();
                }
            }
            _ => self.values.resize(self.values.len() + self.get_value_width(), 0),
        }
    }

    fn get_end_offset(&self) -> i32 {
        self.offsets[self.offsets.len() - 1]
    }

    fn get_value_width(&self) -> usize {
        self.field.data_type().primitive_width().unwrap_or(1)
    }

    /// Returns the values so far, and empties the builder.
    pub fn take_array(&mut self) -> Result<ArrayData> {
        let children =
            self.children.iter_mut().map(Self::take_array).collect::<Result<Vec<_>>>()?;
        let copy_offsets = || Buffer::from_slice_ref(&self.offsets);
        let (len, buffers) = match self.kind {
            ValueKind::Unit => (self.values.len(), Vec::new()),
            ValueKind::Bool => {
                let bits =
                    BooleanBuffer::collect_bool(self.values.len(), |index| self.values[index] != 0);
                (bits.len(), vec![bits.into_inner()])
            }
            ValueKind::Bytes | ValueKind::Enum(_) => {
                (self.offsets.len() - 1, vec![copy_offsets(), Buffer::from_slice_ref(&self.values)])
            }
            ValueKind::List => (self.offsets.len() - 1, vec![copy_offsets()]),
            ValueKind::Struct => (children[0].len(), Vec::new()),
            _ => (
                self.values.len() / self.get_value_width(),
                vec![Buffer::from_slice_ref(&self.values)],
            ),
        };
        let validity = mem::take(&mut self.validity);
        let has_nulls = validity.contains(&false) && !matches!(self.kind, ValueKind::Unit);
        let nulls = has_nulls.then(|| NullBuffer::from(validity));
        let array = ArrayData::builder(self.field.data_type().clone()).len(len).nulls(nulls);
        let array = array.buffers(buffers).child_data(children).build();
        if array.is_err() && *self.field.data_type() == DataType::Utf8 {
            self.check_utf8()?;
        }
        self.values.clear();
        self.offsets.truncate(1);
        Ok(array?)
    }

    #[cold]
    fn check_utf8(&self) -> Result<()> {
        let mut texts = self
            .offsets
            .array_windows()
            .map(|&[start, end]| &self.values[start as usize..end as usize]);
        let Some(text) = texts.find(|text| as_str(text).is_err()) else { return Ok(()) };
        bail!(
            "Parquet requires UTF-8, but a record has the text {}; set {INPUT_ENCODING} if the \
             input has another encoding, or write binary data as a Blob",
            format_excerpt(text)
        )
    }
}

#[inline(always)]
fn check_digit_count(number: impl std::fmt::Display, magnitude: u128) -> Result<()> {
    ensure!(
        magnitude < DECIMAL_LIMIT,
        "{number} has over {MAX_DECIMAL_DIGITS} digits, so it does not fit the DECIMAL that stores \
         it in Parquet; write it as text"
    );
    Ok(())
}
