//! Writes the *plain* cells of a text format: nulls, common scalars, and text without escapes.

use mrhost_abi::data::{Data, Decoder};
use mrhost_common::record::{Span, Type};
use wide::u8x16;

use super::OutputColumn;
use super::text_scalars::{
    CellBuffer, print_date, print_decimal, print_f64, print_integer, print_timestamp, write_bytes,
};

/// Which cells are plain in a format.
pub(crate) trait PlainSyntax {
    /// Whether text, dates and timestamps are always in double quotes.
    const QUOTES_STRINGS: bool;

    fn get_null_text(&self) -> &'static [u8];

    /// Whether values of the scalar `cell_type` may be plain.
    fn allows_plain_type(&self, cell_type: &Type) -> bool;

    /// Sets the lanes that plain text must not contain, which include the bytes 0 and 1.
    fn match_special_bytes(&self, window: u8x16) -> u8x16;

    /// Sets the lanes that plain text may contain only in double quotes.
    fn match_quoted_bytes(&self, window: u8x16) -> u8x16;

    /// Whether text of `len` bytes, none of them special, is plain.
    fn allows_plain_text(&self, first_byte: u8, len: usize) -> bool;
}

/// Up to 16 bytes, which are written with one store.
pub(super) struct ShortText {
    padded: [u8; 16],
    len: usize,
}

impl ShortText {
    pub fn new(text: &[u8]) -> Self {
        let mut padded = [0; 16];
        padded[..text.len()].copy_from_slice(text);
        Self { padded, len: text.len() }
    }

    /// Returns the index after the text.
    #[inline(always)]
    pub fn write(&self, buffer: &mut [u8], index: usize) -> usize {
        write_bytes(buffer, index, self.padded);
        index + self.len
    }
}

/// How the cells of one column are written.
pub(super) struct CellPlan {
    kind: CellKind,
    /// `Some` if the column is an `Option`.
    null_text: Option<ShortText>,
    prefix_head: ShortText,
    prefix_tail: Vec<ShortText>,
    pub index: usize,
    pub column: OutputColumn,
}

/// The types that may be plain.
#[derive(Clone, Copy)]
enum CellKind {
    Text,
    Bool,
    I32,
    I64,
    U32,
    U64,
    F64,
    Date,
    Timestamp,
    Decimal { scale: u8 },
    Other,
}

impl CellPlan {
    /// A cell may overwrite this many bytes after its end.
    pub const MAX_EXCESS_BYTES: usize = 80;
    /// The longest plain scalar is a timestamp in quotes.
    const MAX_SCALAR_BYTES: usize = 28;

    pub fn new(
        syntax: &impl PlainSyntax,
        prefix: Vec<u8>,
        index: usize,
        column: OutputColumn,
    ) -> Self {
        let kind = match *column.column_type.strip_option() {
            ref cell_type if !syntax.allows_plain_type(cell_type) => CellKind::Other,
            Type::Text => CellKind::Text,
            Type::Bool => CellKind::Bool,
            Type::Int { signed: true, bytes: 4 } => CellKind::I32,
            Type::Int { signed: true, bytes: 8 } => CellKind::I64,
            Type::Int { signed: true, bytes: 16 } => CellKind::Decimal { scale: 0 },
            Type::Int { signed: false, bytes: 4 } => CellKind::U32,
            Type::Int { signed: false, bytes: 8 } => CellKind::U64,
            Type::F64 => CellKind::F64,
            Type::Date => CellKind::Date,
            Type::Timestamp => CellKind::Timestamp,
            Type::Decimal { scale } => CellKind::Decimal { scale },
            _ => CellKind::Other,
        };
        let is_optional = matches!(column.column_type, Type::Option(_));
        let null_text = is_optional.then(|| ShortText::new(syntax.get_null_text()));
        let mut prefix_parts = prefix.chunks(16).map(ShortText::new);
        let prefix_head = prefix_parts.next().unwrap_or_else(|| ShortText::new(b""));
        Self { kind, null_text, prefix_head, prefix_tail: prefix_parts.collect(), index, column }
    }

    /// The most bytes by which the prefix and a plain cell exceed the value's encoding.
    pub fn get_max_overhead(&self) -> usize {
        self.prefix_head.len
            + self.prefix_tail.iter().map(|part| part.len).sum::<usize>()
            + Self::MAX_SCALAR_BYTES
    }

    /// Returns the index after the prefix.
    #[inline(always)]
    pub fn write_prefix(&self, buffer: &mut [u8], index: usize) -> usize {
        self.prefix_tail
            .iter()
            .fold(self.prefix_head.write(buffer, index), |index, part| part.write(buffer, index))
    }

    /// Writes the first value of `input` at `index`, unless it is not plain. Returns the input and
    /// the index after it. The last `excess_len` bytes of `input` are not part of the encoding.
    #[inline(always)]
    pub fn write_plain_cell<'a, S: PlainSyntax>(
        &self,
        syntax: &S,
        mut input: &'a [u8],
        excess_len: usize,
        buffer: &mut [u8],
        index: usize,
    ) -> Option<(&'a [u8], usize)> {
        if let Some(null_text) = &self.null_text
            && *input.split_off_first()? == 0
        {
            return Some((input, null_text.write(buffer, index)));
        }
        let buffer = &mut buffer[index..];
        let cell: &mut CellBuffer = buffer.first_chunk_mut()?;
        let len = match self.kind {
            CellKind::Text => {
                write_text(syntax, &mut input, excess_len, self.column.is_last, buffer)?
            }
            CellKind::Bool => {
                let is_true = decode_fixed::<bool>(&mut input)?;
                write_bytes(cell, 0, [*b"false", *b"true "][usize::from(is_true)]);
                5 - usize::from(is_true)
            }
            CellKind::I32 => print_signed(cell, decode_fixed::<i32>(&mut input)?.into()),
            CellKind::I64 => print_signed(cell, decode_fixed(&mut input)?),
            CellKind::U32 => print_integer(cell, false, decode_fixed::<u32>(&mut input)?.into()),
            CellKind::U64 => print_integer(cell, false, decode_fixed(&mut input)?),
            CellKind::F64 => print_f64(cell, decode_fixed(&mut input)?)?,
            CellKind::Date => write_string::<S, _>(buffer, decode_fixed(&mut input)?, print_date)?,
            CellKind::Timestamp => {
                write_string::<S, _>(buffer, decode_fixed(&mut input)?, print_timestamp)?
            }
            CellKind::Decimal { scale } => print_decimal(cell, decode_fixed(&mut input)?, scale)?,
            CellKind::Other => return None,
        };
        Some((input, index + len))
    }
}

#[inline(always)]
fn print_signed(buffer: &mut CellBuffer, number: i64) -> usize {
    print_integer(buffer, number < 0, number.unsigned_abs())
}

/// Prints `value`, in quotes if the format requires them, and returns the length.
#[inline(always)]
fn write_string<S: PlainSyntax, T>(
    buffer: &mut [u8],
    value: T,
    print: impl FnOnce(&mut CellBuffer, T) -> Option<usize>,
) -> Option<usize> {
    let quote_len = usize::from(S::QUOTES_STRINGS);
    buffer[0] = b'"';
    let len = print(buffer[quote_len..].first_chunk_mut()?, value)?;
    buffer[quote_len + len] = b'"';
    Some(len + 2 * quote_len)
}

/// Copies text that has no special byte before its end, and returns the cell's length. One scan
/// finds both.
#[inline(always)]
fn write_text<S: PlainSyntax>(
    syntax: &S,
    input: &mut &[u8],
    excess_len: usize,
    is_last: bool,
    buffer: &mut [u8],
) -> Option<usize> {
    const WINDOW_LEN: usize = 16;
    let (text, remaining_len) = (*input, input.len().checked_sub(excess_len)?);
    let (mut len, mut needs_quotes) = (0, S::QUOTES_STRINGS);
    loop {
        let window = u8x16::from(Span::new(text.get(len..)?, 0).load_prefix().to_le_bytes());
        let end_mask = 1 << (remaining_len - len).min(WINDOW_LEN);
        let stop_mask = syntax.match_special_bytes(window).to_bitmask() | end_mask;
        let plain_mask = !stop_mask & (stop_mask - 1);
        needs_quotes |= syntax.match_quoted_bytes(window).to_bitmask() & plain_mask != 0;
        let plain_len = stop_mask.trailing_zeros() as usize;
        len += plain_len;
        if plain_len < WINDOW_LEN {
            break;
        }
    }
    let is_complete = if is_last { len == remaining_len } else { *text.get(len)? == 0 };
    if !is_complete || !syntax.allows_plain_text(*text.first()?, len) {
        return None;
    }
    *input = text.get(len + usize::from(!is_last)..)?;
    // Whether a cell needs quotes is unpredictable, so they are overwritten if it does not.
    let quote_len = usize::from(needs_quotes);
    buffer[0] = b'"';
    match (text.first_chunk::<WINDOW_LEN>(), text.first_chunk::<64>()) {
        (Some(window), _) if len < window.len() => write_bytes(buffer, quote_len, *window),
        (_, Some(block)) if len <= block.len() => write_bytes(buffer, quote_len, *block),
        _ => buffer[quote_len..][..len].copy_from_slice(&text[..len]),
    }
    buffer[quote_len + len] = b'"';
    Some(len + 2 * quote_len)
}

/// Removes a value of a fixed width from the start of `input`.
#[inline(always)]
fn decode_fixed<T: for<'a> Data<At<'a> = T>>(input: &mut &[u8]) -> Option<T> {
    T::decode(&mut Decoder::new(input.split_off(..T::WIDTH?)?, &mut Vec::new()), false).ok()
}
