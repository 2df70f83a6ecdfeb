//! Divides text into rows, each of which is an object.

use std::ops::ControlFlow;
use std::sync::Arc;

use anyhow::Result;
use memchr::memchr2;
use mrhost_common::sys::simd::{Simd, SimdKernel, run_simd_kernel};

use super::decode::{JsonDecoder, StructDecoder};
use super::masks::BlockMasks;
use super::syntax::{scan_value, skip_whitespace};
use super::value::{Kind, MAX_DEPTH, SyntaxError, Value};
use super::window::get_byte;
use crate::encoding::UTF8_BOM;
use crate::read_buffer::ReadBuffer;
use crate::table::text::{RowParser, RowScan, RowSyntax};
use crate::table::{BadRow, RowRequest, Rows};

/// The syntax is the same for all files.
pub(super) struct JsonSyntax(pub Arc<RowRequest>);

impl RowSyntax for JsonSyntax {
    fn scan_row(&self, text: &[u8], is_last: bool) -> RowScan {
        let start = skip_blanks(text, 0);
        match scan_object(text, start) {
            Ok(end) => {
                let end =
                    end + text[end..].iter().take_while(|byte| b" \t\r".contains(byte)).count();
                RowScan::WellFormed(end + usize::from(get_byte(text, end) == b'\n'))
            }
            Err(error) if start == text.len() || error.is_incomplete(text) && !is_last => {
                RowScan::Incomplete
            }
            Err(_) => RowScan::Malformed,
        }
    }

    fn create_parser(self: Arc<Self>) -> Box<dyn RowParser> {
        let fields = self.0.columns.iter().map(|column| {
            let decoder = JsonDecoder::new(&column.column_type, column.is_last, self.0.cell_syntax);
            (column.name.as_deref().unwrap_or_default(), decoder, column.default.clone())
        });
        Box::new(JsonParser(StructDecoder::new(fields)))
    }
}

struct JsonParser(StructDecoder);

impl RowParser for JsonParser {
    fn parse_rows(&mut self, text: &[u8], offset: u64, is_last: bool, rows: &mut Rows) -> usize {
        run_simd_kernel(ParseRows { decoder: &mut self.0, text, offset, is_last, rows })
    }
}

/// The arguments of [`RowParser::parse_rows`].
struct ParseRows<'a> {
    decoder: &'a mut StructDecoder,
    text: &'a [u8],
    offset: u64,
    is_last: bool,
    rows: &'a mut Rows,
}

impl SimdKernel for ParseRows<'_> {
    type Output = usize;

    /// The code is portable, but newer instruction sets shorten it.
    #[inline(always)]
    fn run(self, _: impl Simd) -> usize {
        let Self { decoder, text, offset, is_last, rows } = self;
        let (mut start, mut masks) = (skip_blanks(text, 0), BlockMasks::new());
        while start < text.len() && !rows.is_full() {
            let (heap_start, position) = (rows.batch.heap.len(), offset + start as u64);
            let end = match decoder.scan(text, start, &mut masks) {
                Ok(end) => {
                    match decoder.decode_fields(text, &mut rows.batch.heap) {
                        Ok(()) => {
                            rows.push(heap_start, rows.batch.heap.len() - heap_start, position)
                        }
                        Err(error) => {
                            rows.batch.heap.truncate(heap_start);
                            add_bad_row(rows, position, error.to_string(), &text[start..end]);
                        }
                    }
                    end
                }
                Err(error) => {
                    let Some(end) = find_malformed_row_end(text, start, error, is_last) else {
                        break;
                    };
                    let cause = match text[start] {
                        b'{' => error.describe(text, start),
                        _ => "expected a JSON object, which starts with `{`".into(),
                    };
                    add_bad_row(rows, position, cause, &text[start..end]);
                    end
                }
            };
            start = skip_blanks(text, end);
        }
        start
    }
}

#[cold]
fn add_bad_row(rows: &mut Rows, position: u64, cause: String, row: &[u8]) {
    rows.bad_rows.push(BadRow { position, cause, text: row.to_vec() });
}

/// Skips whitespace, and the byte-order marks of concatenated files.
#[inline(always)]
pub(super) fn skip_blanks(text: &[u8], mut index: usize) -> usize {
    if let Some([b'\n', b'{', ..]) = text.get(index..) {
        return index + 1;
    }
    loop {
        index = skip_whitespace(text, index);
        if !text[index..].starts_with(UTF8_BOM) {
            return index;
        }
        index += UTF8_BOM.len();
    }
}

/// Returns the end of the object at `start`.
pub(super) fn scan_object(text: &[u8], start: usize) -> Result<usize, SyntaxError> {
    match get_byte(text, start) {
        b'{' => Ok(scan_value(text, start, MAX_DEPTH)?.end),
        _ => Err(SyntaxError::Unexpected(start)),
    }
}

/// A malformed row ends with its first line, as the later ones may be rows. Returns `None` if more
/// text is needed.
#[cold]
fn find_malformed_row_end(
    text: &[u8],
    start: usize,
    error: SyntaxError,
    is_last: bool,
) -> Option<usize> {
    let line_end = memchr2(b'\r', b'\n', &text[start..]).map(|len| start + len);
    if is_last {
        line_end.or(Some(text.len()))
    } else {
        line_end.filter(|_| !error.is_incomplete(text))
    }
}

/// Passes each well-formed row to `visit` until it breaks, with the text that contains the row and the
/// row's offset in the file. `scan` is as [`scan_object`]. Both receive `state`.
pub(super) fn visit_rows<S>(
    input: &mut ReadBuffer,
    state: &mut S,
    scan: impl Fn(&mut S, &[u8], usize) -> Result<usize, SyntaxError>,
    mut visit: impl FnMut(&mut S, &[u8], Value, u64) -> ControlFlow<()>,
) -> Result<()> {
    loop {
        input.consume(skip_blanks(input.unread_bytes(), 0));
        let (text, is_last) = (input.unread_bytes(), input.is_at_eof());
        let end = match scan(state, text, 0) {
            Ok(end) => {
                let row = Value { kind: Kind::Object, start: 0, end };
                if visit(state, text, row, input.offset()).is_break() {
                    return Ok(());
                }
                Some(end)
            }
            Err(_) if is_last && text.is_empty() => return Ok(()),
            Err(error) => find_malformed_row_end(text, 0, error, is_last),
        };
        let text_len = text.len();
        match end {
            Some(end) => input.consume(end),
            None => {
                input.check_record_size(0..text_len)?;
                // Doubling keeps the time for a long row linear.
                input.fill_at_least((2 * text_len).min(input.max_record_size()) + 1)?;
            }
        }
    }
}
