//! Encodes a leaf column.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType, UInt32Type,
};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use mrhost_common::record::{Type, format_excerpt};

use super::ArrayEncoder;
use super::cells::{Cells, Failure, Span};
use super::numbers::encode_numbers;
use super::strings::encode_strings;
use crate::json::JsonDecoder;
use crate::parquet::read::conversion::Conversion;
use crate::parquet::read::scalar::Value;
use crate::table::cell::is_null_spelling;

/// An estimate of a cell's length, apart from the bytes of a string.
const CELL_LEN: usize = 16;

pub(in crate::parquet::read) struct ScalarEncoder {
    conversion: Conversion,
    /// For strings that are read as a nested type.
    json_decoder: Option<JsonDecoder>,
    is_optional: bool,
    /// The start of a failure's cause.
    column_description: String,
    /// If it is set, the bytes of `cells` are those of its entries.
    dictionary: Option<Dictionary>,
    integers: Vec<i64>,
    cells: Cells,
}

/// The cells of a dictionary's entries, which are converted once.
struct Dictionary {
    entries: ArrayRef,
    spans: Vec<Span>,
    failures: Vec<Failure>,
    max_len: usize,
}

impl ScalarEncoder {
    pub fn new(conversion: Conversion, is_optional: bool, column_description: String) -> Self {
        let Conversion { source, target, is_last, syntax } = &conversion;
        let is_json =
            source.is_string() && matches!(target, Type::List(_) | Type::Tuple(_) | Type::Enum(_));
        Self {
            json_decoder: is_json.then(|| JsonDecoder::new(target, *is_last, *syntax)),
            conversion,
            is_optional,
            column_description,
            dictionary: None,
            integers: Vec::new(),
            cells: Cells::default(),
        }
    }

    fn load_dictionary(&mut self, entries: &ArrayRef) -> (&Dictionary, &mut Cells) {
        let current =
            self.dictionary.take().filter(|dictionary| Arc::ptr_eq(&dictionary.entries, entries));
        let dictionary = current.unwrap_or_else(|| {
            self.convert_values(entries, 0..entries.len());
            let (spans, failures) = (self.cells.spans.clone(), self.cells.failures.clone());
            let max_len = spans.iter().map(|span| span.len as usize).max().unwrap_or(0);
            Dictionary { entries: Arc::clone(entries), spans, failures, max_len }
        });
        (self.dictionary.insert(dictionary), &mut self.cells)
    }

    /// The general path, which handles every conversion and reports failures.
    fn convert_values(&mut self, array: &dyn Array, range: Range<usize>) {
        match array.data_type() {
            DataType::Boolean => {
                let values = array.as_boolean();
                self.convert_each(array, range, |index| Value::Bool(values.value(index)));
            }
            DataType::Int32 => {
                let values = array.as_primitive::<Int32Type>().values();
                self.convert_each(array, range, |index| Value::I32(values[index]));
            }
            DataType::Float32 => {
                let values = array.as_primitive::<Float32Type>().values();
                self.convert_each(array, range, |index| Value::F32(values[index]));
            }
            DataType::Float64 => {
                let values = array.as_primitive::<Float64Type>().values();
                self.convert_each(array, range, |index| Value::F64(values[index]));
            }
            DataType::Binary => {
                let values = array.as_binary::<i32>();
                self.convert_each(array, range, |index| Value::Bytes(values.value(index)));
            }
            DataType::BinaryView => {
                let values = array.as_binary_view();
                self.convert_each(array, range, |index| Value::Bytes(values.value(index)));
            }
            DataType::FixedSizeBinary(_) => {
                let values = array.as_fixed_size_binary();
                self.convert_each(array, range, |index| Value::Bytes(values.value(index)));
            }
            _ => {
                let values = get_i64_values(array).expect("no other physical type remains");
                self.convert_each(array, range, |index| Value::I64(values[index]));
            }
        }
    }

    fn convert_each<'a>(
        &mut self,
        array: &dyn Array,
        range: Range<usize>,
        get_value: impl Fn(usize) -> Value<'a>,
    ) {
        let Self { conversion, json_decoder, is_optional, column_description, cells, .. } = self;
        let (nulls, mut scratch) = (array.nulls(), Vec::new());
        let parses_text =
            conversion.source.is_string() && !matches!(conversion.target, Type::Text | Type::Blob);
        cells.fill(range.len(), |index, out| {
            if nulls.is_some_and(|nulls| nulls.is_null(range.start + index)) {
                return Ok(());
            }
            let (value, start) = (get_value(range.start + index), out.len());
            out.extend(is_optional.then_some(1));
            let cause =
                match (conversion.encode(value, &mut scratch, out), value, &mut *json_decoder) {
                    (Some(()), ..) => return Ok(()),
                    (None, Value::Bytes(text), _)
                        if *is_optional && parses_text && is_null_spelling(text) =>
                    {
                        out.truncate(start);
                        out.push(0);
                        return Ok(());
                    }
                    (None, Value::Bytes(text), Some(decoder))
                        if text
                            .trim_ascii_start()
                            .first()
                            .is_some_and(|byte| b"[{".contains(byte)) =>
                    {
                        let Err(cause) = decoder.decode_text(text, out) else { return Ok(()) };
                        format!("is {}: {cause}", format_excerpt(text))
                    }
                    _ => conversion.describe_failure(value),
                };
            Err(format!("{column_description} {cause}").into())
        });
    }
}

/// The values of an INT64 or an INT96 column.
pub(super) fn get_i64_values(array: &dyn Array) -> Option<&[i64]> {
    match array.as_primitive_opt::<Int64Type>() {
        Some(integers) => Some(integers.values()),
        None => Some(array.as_primitive_opt::<TimestampMicrosecondType>()?.values()),
    }
}

impl ArrayEncoder for ScalarEncoder {
    fn estimate_len(&mut self, array: &dyn Array, range: Range<usize>) -> usize {
        let string_len = match array.data_type() {
            DataType::BinaryView => array.as_binary_view().views()[range.clone()]
                .iter()
                .map(|&view| view as u32 as usize)
                .sum(),
            DataType::FixedSizeBinary(len) => range.len() * *len as usize,
            DataType::Dictionary(..) => {
                let array = array.as_dictionary::<UInt32Type>();
                let (dictionary, _) = self.load_dictionary(array.values());
                let get_len = |&key: &u32| {
                    dictionary.spans.get(key as usize).map_or(0, |span| span.len as usize)
                };
                match dictionary.max_len {
                    max_len @ ..=64 => range.len() * max_len,
                    _ => array.keys().values()[range.clone()].iter().map(get_len).sum(),
                }
            }
            _ => 0,
        };
        range.len() * CELL_LEN + string_len
    }

    fn encode(&mut self, array: &dyn Array, range: Range<usize>) -> &mut Cells {
        if let Some(array) = array.as_dictionary_opt::<UInt32Type>() {
            let (dictionary, cells) = self.load_dictionary(array.values());
            dictionary.look_up(&array.keys().values()[range], cells);
            return &mut self.cells;
        }
        self.dictionary = None;
        let Self { conversion, is_optional, integers, cells, .. } = self;
        let is_complete = match conversion.source.is_string() {
            true => encode_strings(conversion, *is_optional, array, range.clone(), cells),
            false => {
                encode_numbers(conversion, *is_optional, array, range.clone(), integers, cells)
            }
        };
        if is_complete.is_none() {
            self.convert_values(array, range);
        }
        &mut self.cells
    }
}

impl Dictionary {
    /// Arrow has checked the keys of all but the nulls, unless there are no entries.
    fn look_up(&self, keys: &[u32], cells: &mut Cells) {
        let spans = self.spans.as_slice();
        cells.spans.clear();
        cells
            .spans
            .extend(keys.iter().map(|&key| spans.get(key as usize).copied().unwrap_or(Span::NONE)));
        cells.failures.clear();
        if spans.is_empty() {
            let cause = Rc::<str>::from("a column's dictionary is damaged");
            cells
                .failures
                .extend((0..keys.len()).map(|index| Failure { index, cause: Rc::clone(&cause) }));
        } else if !self.failures.is_empty() {
            cells.failures.extend(keys.iter().enumerate().filter_map(|(index, &key)| {
                let position = self
                    .failures
                    .binary_search_by_key(&(key as usize), |failure| failure.index)
                    .ok()?;
                Some(Failure { index, ..self.failures[position].clone() })
            }));
        }
    }
}
