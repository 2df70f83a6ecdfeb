//! A batch of rows, and the rows that could not be read.

use mrhost_common::record::{BatchBuf, Datum, Record};

/// Rows in file order.
#[derive(Default)]
pub(crate) struct Rows {
    /// Each value is a row's encoding. The keys are empty.
    pub batch: BatchBuf,
    /// For each record, a position that its source can format.
    pub positions: Vec<u64>,
    pub bad_rows: Vec<BadRow>,
}

/// A row that is malformed, or has a cell that does not fit its column's type.
pub(crate) struct BadRow {
    pub position: u64,
    /// Names the column and the cell, if one is at fault.
    pub cause: String,
    /// The row as it is in the file, without its line end. Empty for a binary format.
    pub text: Vec<u8>,
}

impl Rows {
    /// Appends the row that is encoded in `len` bytes of the batch's heap from `start` on.
    #[inline(always)]
    pub fn push(&mut self, start: usize, len: usize, position: u64) {
        self.batch.records.push(Record { key: Datum::EMPTY, value: Datum::on_heap(start, len) });
        self.positions.push(position);
    }

    /// Whether no more rows should be added.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.batch.is_full() || self.bad_rows.len() >= BatchBuf::RECORDS
    }

    pub fn clear(&mut self) {
        self.batch.clear();
        self.positions.clear();
        self.bad_rows.clear();
    }
}
