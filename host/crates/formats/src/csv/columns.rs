//! Converts one column of several indexed rows, with a specialized loop for each common type.

use mrhost_abi::data::{Data, InPlace};
use mrhost_common::record::Type;
use mrhost_common::sys::simd::Simd;

use super::cells::CellEncoder;
use super::index::Offsets;
use super::parser::{CsvSyntax, ParserBuffers, Part};
use crate::table::cell::number::ShortNumber;
use crate::table::cell::time::{parse_iso_date, parse_iso_timestamp};

/// Loops load and store this many bytes, whatever a cell's length is.
const WINDOW_BYTES: usize = 64;
/// A window, after a quote or an option's tag, and before a terminator.
pub(super) const PADDING_BYTES: usize = WINDOW_BYTES + 2;
/// The most by which a scalar's encoding is longer than its text.
pub(super) const MAX_GROWTH_BYTES: usize = 1 + size_of::<u128>();

type Window = [u8; WINDOW_BYTES];

/// Consecutive rows that have the expected number of cells, and their encodings so far.
pub(super) struct RowRun<'a> {
    pub syntax: &'a CsvSyntax,
    pub buffers: &'a mut ParserBuffers,
    /// Padded with [`PADDING_BYTES`].
    pub text: &'a [u8],
    pub cell_starts: &'a Offsets,
    /// The index in `cell_starts` of the first row's first cell.
    pub first_cell: usize,
    pub cells_per_row: usize,
    pub heap: &'a mut [u8],
    /// For each row, where its encoding ends in `heap`. The capacity for the rest follows.
    pub value_ends: &'a mut [u32],
    /// The rows that need the general tokenizer, in any order and with repetitions.
    pub failed_rows: &'a mut Vec<usize>,
}

impl RowRun<'_> {
    /// Appends the part at `part_index` to each row's encoding.
    #[inline(always)]
    pub fn append_part(&mut self, simd: impl Simd, part_index: usize) {
        let CsvSyntax { parts, encoder, .. } = self.syntax;
        let (cell_index, cell_type, is_last) = match &parts[part_index] {
            Part::Cell { index, cell_type, is_last } => (*index, cell_type, *is_last),
            Part::Constant(bytes) => return self.append_constant(bytes),
        };
        let is_optional = matches!(cell_type, Type::Option(_));
        macro_rules! convert_with {
            (|$window:pat_param, $text:pat_param, $len:pat_param, $out:pat_param| $body:expr) => {
                self.convert_cells(
                    part_index,
                    cell_index,
                    is_optional,
                    #[inline(always)]
                    |$window, $text, $len, $out| $body,
                )
            };
        }
        match *get_specialized_type(cell_type, encoder) {
            Type::Text | Type::Blob => convert_with!(|window, text, len, out| {
                let may_be_null = is_optional & ((len == 0) | (window[0] == b'\\'));
                copy_text(simd, window, text, len, out).filter(|()| !may_be_null)?;
                Some(len + usize::from(!is_last))
            }),
            Type::Int { signed, bytes: bytes @ 1..=8 } => {
                let unused_bits = 64 - 8 * u32::from(bytes);
                let max = u64::MAX >> unused_bits;
                // This maps the type's minimum to zero.
                let bias = if signed { max / 2 + 1 } else { 0 };
                convert_with!(|window, _, len, out| {
                    let number = ShortNumber::parse_integer_window(window.first_chunk()?, len)?;
                    let biased = number.get_signed_digits().cast_unsigned().wrapping_add(bias);
                    *out.first_chunk_mut()? = (biased << unused_bits).to_be_bytes();
                    ((biased <= max) & (signed | !number.is_negative)).then_some(bytes.into())
                })
            }
            Type::F64 => convert_with!(|window, _, len, out| {
                write_value(ShortNumber::parse_window(window.first_chunk()?, len)?.to_f64(), out)
            }),
            Type::Decimal { scale } => convert_with!(|window, _, len, out| {
                write_value(
                    ShortNumber::parse_window(window.first_chunk()?, len)?
                        .to_decimal_units(scale)?,
                    out,
                )
            }),
            Type::Date => convert_with!(|window, _, len, out| {
                write_value(parse_iso_date(window.first_chunk().filter(|_| len == 10)?)?, out)
            }),
            Type::Timestamp => convert_with!(|window, _, len, out| {
                write_value(parse_iso_timestamp(window.first_chunk().filter(|_| len == 19)?)?, out)
            }),
            _ => convert_with!(|_, _, _, _| None),
        }
    }

    fn append_constant(&mut self, bytes: &[u8]) {
        for end in &mut *self.value_ends {
            self.heap[*end as usize..][..bytes.len()].copy_from_slice(bytes);
            *end += bytes.len() as u32;
        }
    }

    /// `encode` gets the first bytes of a cell, the text from its start on, its length and the
    /// output. It returns the encoding's length, or `None` if the cell needs the general encoder.
    #[inline(always)]
    fn convert_cells(
        &mut self,
        part_index: usize,
        cell_index: usize,
        is_optional: bool,
        encode: impl Fn(&Window, &[u8], usize, &mut [u8]) -> Option<usize>,
    ) {
        let Self { syntax, text, cell_starts, first_cell, cells_per_row, .. } = *self;
        let (heap, tag_len) = (&mut *self.heap, usize::from(is_optional));
        let quote = if syntax.layout.dialect.quotes { b'"'.into() } else { u16::MAX };
        let ends_row = cell_index + 1 == cells_per_row;
        let mut cell = (first_cell + cell_index) as u16;
        for (row_index, value_end) in self.value_ends.iter_mut().enumerate() {
            let [start, next_start] =
                [0, 1].map(|step| usize::from(cell_starts[usize::from(cell) + step]));
            cell = cell.wrapping_add(cells_per_row as u16);
            let mut raw_len = next_start - start - 1;
            if ends_row {
                raw_len -= usize::from(text.get(next_start.wrapping_sub(2)) == Some(&b'\r'));
            }
            let (raw, out) = (&text[start..], &mut heap[*value_end as usize..]);
            assert!(raw.len() >= PADDING_BYTES && out.len() >= PADDING_BYTES);
            if is_optional && raw_len == 0 {
                (out[0], *value_end) = (0, *value_end + 1);
                continue;
            }
            let is_quoted = u16::from(raw[0]) == quote;
            let (content, len) =
                (&raw[usize::from(is_quoted)..], raw_len - 2 * usize::from(is_quoted));
            out[0] = 1;
            let window = content.first_chunk().expect("the text is padded");
            let encoded_len = match encode(window, content, len, &mut out[tag_len..]) {
                Some(value_len) => tag_len + value_len,
                None => encode_generally(
                    syntax,
                    self.buffers,
                    part_index,
                    &content[..len],
                    is_quoted,
                    out,
                )
                .unwrap_or_else(|| {
                    self.failed_rows.push(row_index);
                    0
                }),
            };
            *value_end += encoded_len as u32;
        }
    }
}

/// Whether a cell's encoding may exceed [`MAX_GROWTH_BYTES`], by the length of its text.
pub(super) fn is_sized_by_text(cell_type: &Type) -> bool {
    cell_type.strip_option().fixed_width().is_none_or(|width| width >= MAX_GROWTH_BYTES)
}

/// The type without its option, or unit if a setting rules out its specialized loop.
fn get_specialized_type<'a>(cell_type: &'a Type, encoder: &CellEncoder) -> &'a Type {
    match cell_type.strip_option() {
        _ if matches!(cell_type, Type::Option(_)) && encoder.null_text.is_some() => &Type::Unit,
        Type::F64 | Type::Decimal { .. } if !encoder.syntax.has_decimal_point() => &Type::Unit,
        value_type => value_type,
    }
}

/// Copies `len` bytes of `text` and a terminator, unless they have a quote, which may be doubled, or
/// a byte that the encoding escapes.
#[inline(always)]
fn copy_text(
    simd: impl Simd,
    window: &Window,
    text: &[u8],
    len: usize,
    out: &mut [u8],
) -> Option<()> {
    let (mut window, mut copied_len) = (window, 0);
    loop {
        *out[copied_len..].first_chunk_mut()? = *window;
        let plain_len = simd.find_bytes(window, [0, 1, b'"']).trailing_zeros() as usize;
        copied_len += plain_len;
        if copied_len >= len {
            out[len] = 0;
            return Some(());
        }
        window = text[copied_len..].first_chunk().filter(|_| plain_len == WINDOW_BYTES)?;
    }
}

#[inline(always)]
fn write_value<T: Data>(value: T, out: &mut [u8]) -> Option<usize> {
    value.encode(&mut InPlace::new(out), true);
    T::WIDTH
}

/// Returns the length that it writes to `out`, unless the cell is invalid or grows too much.
#[inline(never)]
#[cold]
fn encode_generally(
    syntax: &CsvSyntax,
    ParserBuffers { cell: unquoted, encoded_cell, json_decoders, .. }: &mut ParserBuffers,
    part_index: usize,
    mut content: &[u8],
    is_quoted: bool,
    out: &mut [u8],
) -> Option<usize> {
    let Part::Cell { cell_type, is_last, .. } = &syntax.parts[part_index] else { return None };
    let max_len = usize::from(is_sized_by_text(cell_type)) * content.len() + MAX_GROWTH_BYTES;
    unquoted.clear();
    while is_quoted && let Some(index) = memchr::memchr(b'"', content) {
        unquoted.extend_from_slice(&content[..=index]);
        content = &content[index + 2..];
    }
    unquoted.extend_from_slice(content);
    encoded_cell.clear();
    let json_decoder = &mut json_decoders[part_index];
    syntax
        .encoder
        .encode(unquoted, is_quoted, cell_type, *is_last, json_decoder, encoded_cell)
        .ok()?;
    out[..max_len].get_mut(..encoded_cell.len())?.copy_from_slice(encoded_cell);
    Some(encoded_cell.len())
}
