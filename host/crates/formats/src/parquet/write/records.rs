//! The serialized form in which records wait for their row group.

use anyhow::{Result, ensure};
use mrhost_common::record::{Batch, Span};

use crate::RecordEncoder;

/// Parquet stores the size of a page as an `i32`.
const MAX_RECORD_BYTES: usize = 1 << 30;

/// Writes the lengths of each key and value as two `u32`, and then their encodings.
pub(super) struct RecordSerializer;

impl RecordEncoder for RecordSerializer {
    fn encode(&mut self, batch: Batch, chunk: &mut Vec<u8>) -> Result<()> {
        for record in batch.records {
            let key = Span::from_words(record.key.words(), batch.heap);
            let value = Span::from_words(record.value.words(), batch.heap);
            let len = key.len() + value.len();
            ensure!(
                len <= MAX_RECORD_BYTES,
                "a record of {len} bytes exceeds the limit of 1 GiB for Parquet"
            );
            chunk.extend_from_slice(&(key.len() as u64 | (value.len() as u64) << 32).to_le_bytes());
            key.append_to(chunk);
            value.append_to(chunk);
        }
        Ok(())
    }
}

/// Removes the first record from what [`RecordSerializer`] wrote, and returns its key and value.
#[inline(always)]
pub(super) fn take_record<'a>(records: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let (lengths, rest) = records.split_first_chunk()?;
    let lengths = u64::from_le_bytes(*lengths);
    let (key, rest) = rest.split_at(lengths as u32 as usize);
    let (value, rest) = rest.split_at((lengths >> 32) as usize);
    *records = rest;
    Some((key, value))
}
