//! A compressed block: a record count, then four compressed, length-prefixed columns with the key
//! lengths, the keys, the value lengths and the values.

use std::io;
use std::ops::Range;

use anyhow::Result;

use super::encode::{RECORD_HEADER_BYTES, parse_first_record};
use super::vint;
use crate::codec::{BlockCompressor, Codec};

/// A column holds many records, so it may exceed the record size limit by this many bytes.
pub const MAX_BLOCK_SIZE: usize = 64 << 20;

/// Appends a block of `records`, which are serialized as in an uncompressed file.
pub fn write_block(codec: Codec, mut records: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let mut columns: [[Vec<u8>; 2]; 2] = Default::default();
    let mut record_count = 0;
    while let Some(fields @ [key, value]) = parse_first_record(records) {
        for (field, [lengths, contents]) in fields.iter().zip(&mut columns) {
            vint::write(field.len(), lengths);
            contents.extend_from_slice(field);
        }
        records = &records[RECORD_HEADER_BYTES + key.len() + value.len()..];
        record_count += 1;
    }
    vint::write(record_count, out);
    let (mut compressor, mut compressed) = (BlockCompressor::new(codec)?, Vec::new());
    for column in columns.as_flattened() {
        compressed.clear();
        compressor.compress(column, &mut compressed)?;
        vint::write_length_prefixed(&compressed, out);
    }
    Ok(())
}

/// The block being read.
#[derive(Default)]
pub struct Block {
    remaining_record_count: usize,
    columns: [[Column; 2]; 2],
}

#[derive(Default)]
struct Column {
    buffer: Vec<u8>,
    unread: Range<usize>,
}

impl Block {
    pub fn clear(&mut self) {
        self.remaining_record_count = 0;
        self.columns.as_flattened_mut().iter_mut().for_each(|column| column.unread = 0..0);
    }

    /// Loads a block. `read_column` fills the start of a buffer and returns the length.
    pub fn load(
        &mut self,
        record_count: usize,
        mut read_column: impl FnMut(&mut Vec<u8>) -> Result<usize>,
    ) -> Result<()> {
        self.remaining_record_count = record_count;
        for column in self.columns.as_flattened_mut() {
            column.unread = 0..read_column(&mut column.buffer)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn is_exhausted(&self) -> bool {
        self.remaining_record_count == 0
            && self.columns.as_flattened().iter().all(|column| column.unread.is_empty())
    }

    /// Returns the next key and value, or `None` if the record count and the columns disagree.
    #[inline(always)]
    pub fn next_record(&mut self) -> Option<[&[u8]; 2]> {
        self.remaining_record_count = self.remaining_record_count.checked_sub(1)?;
        let [keys, values] = &mut self.columns;
        Some([next_field(keys)?, next_field(values)?])
    }
}

#[inline(always)]
fn next_field([lengths, contents]: &mut [Column; 2]) -> Option<&[u8]> {
    let mut rest = &lengths.buffer[lengths.unread.clone()];
    let len = usize::try_from(vint::read(&mut rest)?).ok()?;
    lengths.unread.start = lengths.unread.end - rest.len();
    let field = contents.buffer[contents.unread.clone()].get(..len)?;
    contents.unread.start += len;
    Some(field)
}
