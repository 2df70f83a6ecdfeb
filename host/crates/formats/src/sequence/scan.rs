//! Reads the serialized records that belong to a byte range of a file.
//!
//! Sync markers divide a file into segments. As in Hadoop, a segment belongs to the range in which
//! its marker starts, and the first segment to the range in which the header ends.

use std::ops::Range;

use anyhow::{Context, Result};
use mrhost_storage::InputFile;

use super::block::{Block, MAX_BLOCK_SIZE};
use super::cursor::Cursor;
use super::encode::parse_record_header;
use super::header::{Compression, Preamble};
use super::{SYNC_ESCAPE, SyncMarker};
use crate::codec::Decompressor;
use crate::read_buffer::{ReadBufferFactory, format_read_error};

/// Buffers that are reused across ranges.
#[derive(Default)]
pub struct ReusableBuffers {
    pub input: Vec<u8>,
    value: Vec<u8>,
    block: Block,
}

/// A key and a value, decompressed.
pub struct SerializedRecord<'a> {
    /// The file offset of the record, or of its block.
    pub position: u64,
    pub key: &'a [u8],
    pub value: &'a [u8],
}

pub struct Scanner<'a> {
    cursor: Cursor<'a>,
    marker: SyncMarker,
    end: u64,
    is_finished: bool,
    layout: Layout<'a>,
    location: RecordLocation<'a>,
}

enum Layout<'a> {
    Uncompressed,
    Records(Decompressor, &'a mut Vec<u8>),
    Blocks(Decompressor, &'a mut Block),
}

/// The file and offset of the current record, or of its block.
#[derive(Clone, Copy)]
struct RecordLocation<'a> {
    buffer_factory: &'a ReadBufferFactory,
    file: &'a InputFile,
    position: u64,
}

impl RecordLocation<'_> {
    #[inline(always)]
    fn check_size_limit(self, len: usize) -> Result<()> {
        self.buffer_factory.check_record_size(self.file, self.position, len as u64)
    }

    /// Decompresses into `output_buffer`. The result may exceed the record size limit by
    /// `extra_limit` bytes.
    fn decompress(
        self,
        decompressor: &mut Decompressor,
        compressed: &[u8],
        output_buffer: &mut Vec<u8>,
        extra_limit: usize,
    ) -> Result<usize> {
        let check_size_limit = |len: usize| self.check_size_limit(len.saturating_sub(extra_limit));
        let len = decompressor
            .decompress(compressed, output_buffer, |len| check_size_limit(len).is_ok())
            .with_context(|| {
                format!("{} at byte {}", format_read_error(self.file), self.position)
            })?;
        check_size_limit(len).map(|()| len)
    }
}

impl<'a> Scanner<'a> {
    pub fn new(
        buffer_factory: &'a ReadBufferFactory,
        file: &'a InputFile,
        preamble: &Preamble,
        range: Range<u64>,
        buffers: &'a mut ReusableBuffers,
    ) -> Result<Self> {
        let Preamble { marker, len: header_end, .. } = *preamble;
        let (position, end) = (range.start.max(header_end), range.end);
        let mut cursor = Cursor::open(buffer_factory, file, position..end, &mut buffers.input)?;
        let has_records = match position == header_end {
            true => position < end,
            false => cursor.seek_to_marker(&[&SYNC_ESCAPE[..], &marker].concat(), end)?,
        };
        buffers.block.clear();
        let layout = match preamble.header.compression {
            Compression::None => Layout::Uncompressed,
            Compression::Record(codec) => {
                Layout::Records(Decompressor::new(codec)?, &mut buffers.value)
            }
            Compression::Block(codec) => {
                Layout::Blocks(Decompressor::new(codec)?, &mut buffers.block)
            }
        };
        let location = RecordLocation { buffer_factory, file, position };
        Ok(Self { cursor, marker, end, is_finished: !has_records, layout, location })
    }

    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<SerializedRecord<'_>>> {
        if !self.advance()? {
            return Ok(None);
        }
        let Self { cursor, location, .. } = self;
        let [key, value] = match &mut self.layout {
            Layout::Uncompressed => read_record(cursor, *location)?,
            Layout::Records(decompressor, output_buffer) => {
                let [key, compressed] = read_record(cursor, *location)?;
                let len = location.decompress(decompressor, compressed, output_buffer, 0)?;
                [key, &output_buffer[..len]]
            }
            Layout::Blocks(_, block) => block.next_record().ok_or_else(|| {
                cursor.build_corruption_error("a block's lengths do not match its content")
            })?,
        };
        location.check_size_limit(key.len() + value.len())?;
        Ok(Some(SerializedRecord { position: location.position, key, value }))
    }

    /// Skips sync markers and loads blocks up to the next record. Returns `false` at the end of the
    /// range.
    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        while !self.is_finished {
            let is_block_compressed = match &self.layout {
                Layout::Blocks(_, block) if !block.is_exhausted() => return Ok(true),
                layout => matches!(layout, Layout::Blocks(..)),
            };
            self.location.position = self.cursor.position();
            if self.cursor.remaining_len() == 0 {
                self.is_finished = true;
            } else if is_block_compressed
                || self.cursor.peek(SYNC_ESCAPE.len())?.starts_with(&SYNC_ESCAPE)
            {
                self.begin_segment()?;
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(never)]
    fn begin_segment(&mut self) -> Result<()> {
        let Self { cursor, location, .. } = self;
        // Validate the marker even if it belongs to the next range, whose search would skip a
        // corrupt one.
        if cursor.read_array()? != SYNC_ESCAPE || cursor.read_array()? != self.marker {
            return Err(cursor.build_corruption_error("a sync marker does not match the header's"));
        }
        self.is_finished = location.position >= self.end;
        if let (false, Layout::Blocks(decompressor, block)) = (self.is_finished, &mut self.layout) {
            block.load(cursor.read_length()?, |output_buffer| {
                let compressed_len = cursor.read_length()?;
                cursor.ensure_remaining(compressed_len)?;
                location.check_size_limit(compressed_len.saturating_sub(MAX_BLOCK_SIZE))?;
                location.decompress(
                    decompressor,
                    cursor.read_bytes(compressed_len)?,
                    output_buffer,
                    MAX_BLOCK_SIZE,
                )
            })?;
        }
        Ok(())
    }
}

#[inline(always)]
fn read_record<'a>(cursor: &'a mut Cursor, location: RecordLocation) -> Result<[&'a [u8]; 2]> {
    let (len, key_len) = parse_record_header(&cursor.read_array()?);
    if key_len > len {
        return Err(cursor.build_corruption_error(format_args!(
            "key length {key_len} exceeds record length {len}"
        )));
    }
    cursor.ensure_remaining(len)?;
    location.check_size_limit(len)?;
    Ok(cursor.read_bytes(len)?.split_at(key_len).into())
}
