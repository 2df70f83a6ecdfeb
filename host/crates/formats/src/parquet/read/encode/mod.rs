//! Transposes Arrow arrays into rows.
//!
//! An [`ArrayEncoder`] turns a range of an array into [`Cells`], in one loop that is specific to
//! the column's type. A struct's encoder then sums the lengths of its fields' cells, and copies them
//! into position a field at a time. A row is a struct.

mod cells;
mod nested;
mod numbers;
mod scalar;
mod strings;

use std::mem;
use std::ops::Range;

use anyhow::{Result, ensure};
use arrow_array::Array;
use mrhost_common::record::{BatchBuf, Datum, Record};

use self::cells::Cells;
pub(super) use self::nested::{
    ConstantEncoder, ListEncoder, NullEncoder, StructEncoder, WrapperEncoder,
};
pub(super) use self::scalar::ScalarEncoder;
use crate::table::{BadRow, Rows};

pub(super) const MAX_ROW_LEN: usize = 256 << 20;
/// Estimates are high, so this gives batches of about [`BatchBuf::HEAP`].
const MAX_BATCH_ESTIMATE: usize = 4 * BatchBuf::HEAP;

/// Encodes the values of one column, or of a part of one, as a field's type.
pub(super) trait ArrayEncoder {
    /// About how many bytes the cells for `range` take. A dictionary lets a few bytes of the file
    /// stand for any number.
    fn estimate_len(&mut self, array: &dyn Array, range: Range<usize>) -> usize;

    /// Returns one cell for each index in `range`. Those of nulls are arbitrary, and may have failures.
    fn encode(&mut self, array: &dyn Array, range: Range<usize>) -> &mut Cells;
}

/// Fills `rows` from the start of `range`, whose first row has the index `first_row` in its file.
/// Returns the number of rows that it has consumed.
pub(super) fn encode_rows(
    encoder: &mut StructEncoder,
    array: &dyn Array,
    range: Range<usize>,
    first_row: u64,
    rows: &mut Rows,
) -> Result<u64> {
    let mut row_count = range.len().min(BatchBuf::RECORDS);
    loop {
        let len = encoder.estimate_len(array, range.start..range.start + row_count);
        if len <= MAX_BATCH_ESTIMATE || row_count == 1 {
            ensure!(
                len <= MAX_ROW_LEN,
                "row {} takes about {len} bytes; the limit is {MAX_ROW_LEN}",
                first_row + 1
            );
            break;
        }
        row_count /= 2;
    }
    let cells = encoder.encode(array, range.start..range.start + row_count);
    mem::swap(&mut rows.batch.heap, &mut cells.bytes);
    if cells.failures.is_empty() {
        let values =
            cells.spans.iter().map(|span| Datum::on_heap(span.start as usize, span.len as usize));
        rows.batch.records.extend(values.map(|value| Record { key: Datum::EMPTY, value }));
        rows.positions.extend(first_row..first_row + row_count as u64);
        return Ok(row_count as u64);
    }
    let mut failures = cells.failures.iter().peekable();
    for (index, span) in cells.spans.iter().enumerate() {
        let position = first_row + index as u64;
        match failures.next_if(|failure| failure.index == index) {
            Some(failure) => rows.bad_rows.push(BadRow {
                position,
                cause: failure.cause.to_string(),
                text: Vec::new(),
            }),
            None => rows.push(span.start as usize, span.len as usize, position),
        }
    }
    Ok(row_count as u64)
}
