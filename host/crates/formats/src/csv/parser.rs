//! Converts the rows of one file.

use std::sync::Arc;

use mrhost_common::config::keys::CSV_COMMENT;
use mrhost_common::record::{Type, format_excerpt};
use mrhost_common::sys::simd::run_simd_kernel;

use super::cells::{CellEncoder, EmptyText};
use super::indexed_rows::{ChunkBuffers, IndexedPlan, ParseChunk};
use super::layout::Layout;
use super::row::{Parsed, Row};
use crate::json::JsonDecoder;
use crate::table::text::{RowParser, RowScan, RowSyntax};
use crate::table::{BadRow, RowRequest, Rows, strip_desc};

/// How the rows of one file become values.
pub(super) struct CsvSyntax {
    pub layout: Layout,
    pub encoder: CellEncoder,
    /// The parts of a value's encoding, in order.
    pub parts: Vec<Part>,
    /// If every field is optional, a row of only separators is a row of nulls.
    keeps_blank_rows: bool,
    /// `None` if the dialect needs the general tokenizer.
    pub indexed_plan: Option<IndexedPlan>,
}

pub(super) enum Part {
    Cell { index: usize, cell_type: Type, is_last: bool },
    Constant(Vec<u8>),
}

impl CsvSyntax {
    pub fn new(layout: Layout, request: &RowRequest, empty_text: EmptyText) -> Self {
        let mut parts = Vec::new();
        for (column_index, cell_index) in layout.cell_indices.iter().enumerate() {
            let column = request.columns.get(column_index);
            parts.extend(request.list_item.as_ref().map(|_| Part::Constant(vec![1])));
            let cell_type = column.map(|column| &column.column_type).or(request.list_item.as_ref());
            parts.push(match cell_index.zip(cell_type.cloned()) {
                Some((index, cell_type)) => Part::Cell {
                    index,
                    cell_type,
                    is_last: column.is_some_and(|column| column.is_last),
                },
                None => Part::Constant(
                    column.and_then(|column| column.default.clone()).unwrap_or_default(),
                ),
            });
        }
        parts.extend(request.list_item.as_ref().map(|_| Part::Constant(vec![0])));
        let cell_types = Vec::from_iter(parts.iter().filter_map(|part| match part {
            Part::Cell { cell_type, .. } => Some(cell_type),
            Part::Constant(_) => None,
        }));
        let keeps_blank_rows = !cell_types.is_empty()
            && cell_types
                .iter()
                .all(|cell_type| matches!(strip_desc(cell_type).0, Type::Option(_)));
        let has_significant_quotes =
            empty_text == EmptyText::IsNullUnlessQuoted && !layout.has_redundant_quotes;
        let encoder = CellEncoder::new(&layout.dialect, layout.cell_syntax, has_significant_quotes);
        let indexed_plan = IndexedPlan::new(&layout, &parts);
        Self { layout, encoder, parts, keeps_blank_rows, indexed_plan }
    }

    fn has_expected_width(&self, row: &Row) -> bool {
        let Layout { width, has_trailing_separator, .. } = self.layout;
        row.width() == width
            || has_trailing_separator && row.width() == width + 1 && row.cell(width).is_empty()
    }

    /// Whether `row` is padding, such as spreadsheets export.
    fn is_padding(&self, row: &Row) -> bool {
        let is_quoted = (0..row.width()).any(|index| row.is_quoted(index));
        let is_data = match row.width() {
            1 => is_quoted,
            _ => self.keeps_blank_rows || is_quoted && self.encoder.has_significant_quotes,
        };
        row.is_blank() && !(is_data && self.has_expected_width(row))
    }

    /// Appends the value of `row`, and returns whether it has one. An error is a bad row's cause.
    fn encode_row(
        &self,
        row: &Row,
        json_decoders: &mut [Option<JsonDecoder>],
        out: &mut Vec<u8>,
    ) -> Result<bool, String> {
        let Layout { names, width, is_header_distinct, .. } = &self.layout;
        if self.is_padding(row) {
            return Ok(false);
        }
        // A quoted first cell marks data that equals the header. So may a single column's value.
        let is_marked =
            self.encoder.has_significant_quotes && row.is_quoted(0) && !is_header_distinct;
        if names
            .as_ref()
            .is_some_and(|names| row.width() <= width + 1 && row.cells().take(*width).eq(names))
            && !is_marked
        {
            match (is_header_distinct, width) {
                (true, _) => return Ok(false),
                (false, 1) => {}
                (false, _) => {
                    return Err("the row repeats the header, but could be data; pass concatenated files as separate inputs".into());
                }
            }
        }
        if !self.has_expected_width(row) {
            let remedy = match row.cell(0).first() {
                Some(b'#') => format!("if it is a comment, set {CSV_COMMENT}=#"),
                _ => "quote cells that contain the separator, and remove any footer".into(),
            };
            return Err(format!(
                "the row has {} cells, but the first row has {width}; {remedy}",
                row.width()
            ));
        }
        for (part, json_decoder) in self.parts.iter().zip(json_decoders) {
            match *part {
                Part::Constant(ref bytes) => out.extend_from_slice(bytes),
                Part::Cell { index, ref cell_type, is_last } => {
                    let cell = row.cell(index);
                    self.encoder
                        .encode(cell, row.is_quoted(index), cell_type, is_last, json_decoder, out)
                        .map_err(|cause| {
                            let name = names.as_ref().map_or((index + 1).to_string(), |names| {
                                format_excerpt(&names[index])
                            });
                            format!(
                                "column {name} has invalid value {}: {cause}",
                                format_excerpt(cell)
                            )
                        })?;
                }
            }
        }
        Ok(true)
    }

    /// Converts the row at the start of `text` with the general tokenizer, and returns its length.
    pub fn parse_row(
        &self,
        ParserBuffers { row, json_decoders, .. }: &mut ParserBuffers,
        text: &[u8],
        offset: u64,
        is_last: bool,
        rows: &mut Rows,
    ) -> usize {
        let start = rows.batch.heap.len();
        let (len, result) = match row.parse(&self.layout.dialect, text, is_last) {
            Parsed::Cells(len) => (len, self.encode_row(row, json_decoders, &mut rows.batch.heap)),
            Parsed::Malformed(len, error) => (len, Err(error.describe())),
            Parsed::Skipped(len) => return len,
            Parsed::Incomplete => return 0,
        };
        match result {
            Ok(true) => rows.push(start, rows.batch.heap.len() - start, offset),
            Ok(false) => {}
            Err(cause) => {
                rows.batch.heap.truncate(start);
                let content_len = text[..len].iter().rposition(|byte| !b"\r\n".contains(byte));
                let text = text[..content_len.map_or(0, |index| index + 1)].into();
                rows.bad_rows.push(BadRow { position: offset, cause, text });
            }
        }
        len
    }
}

impl RowSyntax for CsvSyntax {
    fn scan_row(&self, text: &[u8], is_last: bool) -> RowScan {
        /// Otherwise each line of a long comment would be scanned to the comment's end.
        const MAX_LINE_COUNT: usize = 8;
        let (mut row, mut len) = (Row::default(), 0);
        for _ in 0..MAX_LINE_COUNT {
            match row.parse(&self.layout.dialect, &text[len..], is_last) {
                Parsed::Skipped(skipped_len) => len += skipped_len,
                Parsed::Cells(row_len) if self.has_expected_width(&row) => {
                    return RowScan::WellFormed(len + row_len);
                }
                Parsed::Cells(row_len) if row.is_blank() => len += row_len,
                Parsed::Cells(_) | Parsed::Malformed(..) => return RowScan::Malformed,
                Parsed::Incomplete => return RowScan::Incomplete,
            }
        }
        RowScan::Malformed
    }

    fn create_parser(self: Arc<Self>) -> Box<dyn RowParser> {
        let json_decoders = self.parts.iter().map(|_| None).collect();
        let buffers = ParserBuffers { json_decoders, ..ParserBuffers::default() };
        Box::new(CsvParser { syntax: self, buffers })
    }
}

struct CsvParser {
    syntax: Arc<CsvSyntax>,
    buffers: ParserBuffers,
}

#[derive(Default)]
pub(super) struct ParserBuffers {
    pub row: Row,
    /// Created when it is first needed, as clearing it takes longer than parsing a small file.
    pub chunk: Option<ChunkBuffers>,
    pub cell: Vec<u8>,
    pub encoded_cell: Vec<u8>,
    /// One for each part.
    pub json_decoders: Vec<Option<JsonDecoder>>,
}

impl RowParser for CsvParser {
    fn parse_rows(&mut self, text: &[u8], offset: u64, is_last: bool, rows: &mut Rows) -> usize {
        let Self { syntax, buffers } = self;
        let mut len = 0;
        while !rows.is_full() {
            let (text, offset) = (&text[len..], offset + len as u64);
            let plan = syntax.indexed_plan.as_ref();
            let mut parsed_len = plan.map_or(0, |plan| {
                run_simd_kernel(ParseChunk { syntax, plan, buffers, text, offset, rows })
            });
            if parsed_len == 0 {
                parsed_len = syntax.parse_row(buffers, text, offset, is_last, rows);
            }
            if parsed_len == 0 {
                break;
            }
            len += parsed_len;
        }
        len
    }
}
