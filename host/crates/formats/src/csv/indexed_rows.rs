//! Converts the rows of an indexed chunk, one column at a time.
//!
//! Each row gets a slot in the heap that its encoding cannot outgrow, so no column needs to know
//! the lengths of the others.

use std::mem;

use mrhost_common::record::{Datum, Record};
use mrhost_common::sys::simd::{Simd, SimdKernel};

use super::columns::{MAX_GROWTH_BYTES, PADDING_BYTES, RowRun, is_sized_by_text};
use super::index::Index;
use super::layout::Layout;
use super::parser::{CsvSyntax, ParserBuffers, Part};
use crate::encoding::UTF8_BOM;
use crate::table::Rows;

/// Shorter text does not repay creating an index.
const MIN_INDEXED_BYTES: usize = 2 << 10;
/// Bounds the heap for short rows with large slots.
const MAX_RUN_BYTES: usize = 128 << 10;

/// What one file's indexed rows have in common.
pub(super) struct IndexedPlan {
    cells_per_row: usize,
    /// A slot has this many bytes, plus the lengths of the cells at `sized_cells`.
    slot_overhead: usize,
    /// The cells whose encodings are as long as their text.
    sized_cells: Vec<usize>,
    /// The first bytes of the rows that may be padding, a comment or the header.
    is_suspect_start: [bool; 256],
    /// The index and text of a cell that identifies the header, if it could parse as a row.
    header_cell: Option<(usize, Vec<u8>)>,
}

/// The buffers of [`ParseChunk`].
#[derive(Default)]
pub(super) struct ChunkBuffers {
    index: Index,
    value_starts: Vec<u32>,
    value_ends: Vec<u32>,
    failed_rows: Vec<usize>,
}

impl IndexedPlan {
    /// Returns `None` if the dialect needs the general tokenizer.
    pub fn new(layout: &Layout, parts: &[Part]) -> Option<Self> {
        let dialect = &layout.dialect;
        let (&[separator], false) = (&dialect.separator[..], dialect.has_space_after_separator)
        else {
            return None;
        };
        let (mut sized_cells, mut slot_overhead) = (Vec::new(), PADDING_BYTES);
        for part in parts {
            slot_overhead += match part {
                Part::Constant(bytes) => bytes.len(),
                Part::Cell { index, cell_type, .. } => {
                    sized_cells.extend(is_sized_by_text(cell_type).then_some(*index));
                    MAX_GROWTH_BYTES
                }
            };
        }
        let mut names = layout.names.iter().flatten().cloned().enumerate();
        let header_cell =
            names.find(|(_, name)| !name.is_empty()).filter(|_| layout.is_header_convertible);
        let mut is_suspect_start = [false; 256];
        let prefixes = [dialect.comment.as_ref(), header_cell.as_ref().map(|(_, name)| name)];
        let prefixes = prefixes.into_iter().flatten().map(|prefix| prefix[0]);
        for byte in prefixes.chain(*b" \t\r\n\x0c\"").chain([separator, UTF8_BOM[0]]) {
            is_suspect_start[usize::from(byte)] = true;
        }
        let cells_per_row = layout.width + usize::from(layout.has_trailing_separator);
        (cells_per_row > 0).then_some(Self {
            cells_per_row,
            slot_overhead,
            sized_cells,
            is_suspect_start,
            header_cell,
        })
    }

    /// Whether the row whose cells start at `cell_starts` in `text` needs the general tokenizer.
    #[inline(never)]
    fn is_special_row(&self, layout: &Layout, text: &[u8], cell_starts: &[u16]) -> bool {
        let get_text = |cell_index: usize| {
            &text[cell_starts[cell_index].into()..cell_starts[self.cells_per_row].into()]
        };
        let (row, dialect) = (get_text(0), &layout.dialect);
        let is_header = self.header_cell.as_ref().is_some_and(|(index, name)| {
            let (cell, prefix) =
                (get_text(*index), name.split(|&byte| byte == b'"').next().unwrap_or_default());
            cell.starts_with(prefix) || cell[1..].starts_with(prefix)
        });
        let is_padding_byte =
            |&byte: &u8| byte.is_ascii_whitespace() || byte == b'"' || byte == dialect.separator[0];
        is_header
            || row.iter().all(is_padding_byte)
            || row.starts_with(UTF8_BOM)
            || dialect.comment.as_ref().is_some_and(|prefix| row.starts_with(prefix))
            || layout.has_trailing_separator && !matches!(get_text(layout.width), b"\n" | b"\r\n")
    }
}

/// Converts the rows of one chunk at the start of `text`, and returns their length.
pub(super) struct ParseChunk<'a> {
    pub syntax: &'a CsvSyntax,
    pub plan: &'a IndexedPlan,
    pub buffers: &'a mut ParserBuffers,
    pub text: &'a [u8],
    pub offset: u64,
    pub rows: &'a mut Rows,
}

impl SimdKernel for ParseChunk<'_> {
    type Output = usize;

    #[inline(always)]
    fn run(mut self, simd: impl Simd) -> usize {
        if self.buffers.chunk.is_none() && self.text.len() < MIN_INDEXED_BYTES {
            return 0;
        }
        let mut chunk = self.buffers.chunk.take().unwrap_or_default();
        let indexed_text = &self.text[..self.text.len().saturating_sub(PADDING_BYTES)];
        chunk.index.build(simd, indexed_text, &self.syntax.layout.dialect);
        let len = self.convert_rows(simd, &mut chunk);
        self.buffers.chunk = Some(chunk);
        len
    }
}

impl ParseChunk<'_> {
    #[inline(always)]
    fn convert_rows(&mut self, simd: impl Simd, chunk: &mut ChunkBuffers) -> usize {
        let (text, cells_per_row) = (self.text, self.plan.cells_per_row);
        let ends_line = |&next_start: &u16| text[usize::from(next_start) - 1] == b'\n';
        let (cell_start_count, mut remaining_count) =
            (chunk.index.cell_start_count, chunk.index.row_count);
        // If every expected cell ends a line, there are no other line ends.
        let expected_ends =
            chunk.index.cell_starts[..cell_start_count].iter().step_by(cells_per_row).skip(1);
        let is_regular = expected_ends.take(remaining_count).filter(|end| ends_line(end)).count()
            == remaining_count;
        let max_run_len = (MAX_RUN_BYTES / self.plan.slot_overhead).max(1);
        let mut first_cell = 0;
        while remaining_count > 0 && (first_cell == 0 || !self.rows.is_full()) {
            let later_starts = &chunk.index.cell_starts[first_cell + 1..cell_start_count];
            let mut widths = later_starts.split_inclusive(ends_line).map(<[u16]>::len);
            let mut row_count = remaining_count.min(max_run_len);
            if !is_regular {
                row_count = widths
                    .clone()
                    .take(row_count)
                    .take_while(|&width| width == cells_per_row)
                    .count();
            }
            let (cell_count, result) = match row_count {
                0 => {
                    let width = widths.next().unwrap_or_default();
                    (
                        width,
                        self.parse_generally(
                            chunk.index.cell_starts[first_cell],
                            later_starts[width - 1],
                        ),
                    )
                }
                _ => (
                    row_count * cells_per_row,
                    self.convert_run(simd, chunk, first_cell, row_count),
                ),
            };
            if let Err(parsed_len) = result {
                return parsed_len;
            }
            (first_cell, remaining_count) =
                (first_cell + cell_count, remaining_count - row_count.max(1));
        }
        chunk.index.cell_starts[first_cell].into()
    }

    /// Converts rows that have the expected width. An error is as for [`Self::parse_generally`].
    #[inline(always)]
    fn convert_run(
        &mut self,
        simd: impl Simd,
        chunk: &mut ChunkBuffers,
        first_cell: usize,
        row_count: usize,
    ) -> Result<(), usize> {
        let Self { syntax, plan, text, offset, .. } = *self;
        let ChunkBuffers {
            index: Index { cell_starts, .. },
            value_starts,
            value_ends,
            failed_rows,
        } = chunk;
        let (cell_starts, cells_per_row) = (&**cell_starts, plan.cells_per_row);
        let get_row_start = |row_index: usize| {
            cell_starts[usize::from((first_cell + row_index * cells_per_row) as u16)]
        };
        value_starts.clear();
        value_starts.resize(row_count, plan.slot_overhead as u32);
        for cell_index in &plan.sized_cells {
            for (row_index, slot_len) in value_starts.iter_mut().enumerate() {
                let cell =
                    usize::from((first_cell + cell_index + row_index * cells_per_row) as u16);
                *slot_len += u32::from(cell_starts[cell + 1] - cell_starts[cell]);
            }
        }
        let heap = &mut self.rows.batch.heap;
        let heap_len = value_starts
            .iter_mut()
            .fold(heap.len() as u32, |start, slot| start + mem::replace(slot, start));
        heap.resize(heap_len as usize, 0);
        value_ends.clone_from(value_starts);

        failed_rows.clear();
        for row_index in 0..row_count {
            let is_suspect =
                plan.is_suspect_start[usize::from(text[usize::from(get_row_start(row_index))])];
            if (is_suspect | syntax.layout.has_trailing_separator)
                && plan.is_special_row(
                    &syntax.layout,
                    text,
                    &cell_starts[first_cell + row_index * cells_per_row..],
                )
            {
                failed_rows.push(row_index);
            }
        }
        let buffers = &mut *self.buffers;
        let mut run = RowRun {
            syntax,
            buffers,
            text,
            cell_starts,
            first_cell,
            cells_per_row,
            heap,
            value_ends,
            failed_rows,
        };
        for part_index in 0..syntax.parts.len() {
            run.append_part(simd, part_index);
        }

        failed_rows.push(row_count);
        failed_rows.sort_unstable();
        failed_rows.dedup();
        let mut next_index = 0;
        for &failed_index in &*failed_rows {
            let values = value_starts[next_index..failed_index]
                .iter()
                .zip(&value_ends[next_index..failed_index]);
            self.rows.batch.records.extend(values.map(|(&start, &end)| Record {
                key: Datum::EMPTY,
                value: Datum::on_heap(start as usize, (end - start) as usize),
            }));
            let row_starts = (next_index..failed_index).map(get_row_start);
            self.rows.positions.extend(row_starts.map(|start| offset + u64::from(start)));
            next_index = failed_index + 1;
            if failed_index < row_count {
                self.parse_generally(get_row_start(failed_index), get_row_start(next_index))?;
            }
        }
        Ok(())
    }

    /// If the tokenizer ends the row elsewhere than the index, the error is the length parsed.
    #[inline(never)]
    fn parse_generally(&mut self, start: u16, end: u16) -> Result<(), usize> {
        let (row, offset) = (&self.text[start.into()..end.into()], self.offset + u64::from(start));
        let len = self.syntax.parse_row(self.buffers, row, offset, false, self.rows);
        if len == row.len() || row == b"\r\n" { Ok(()) } else { Err(usize::from(start) + len) }
    }
}
