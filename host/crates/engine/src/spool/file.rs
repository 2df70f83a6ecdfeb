//! Spill files: compressed, checksummed blocks in an unlinked file, which the operating system
//! deletes however the process ends.

use std::cell::RefCell;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mrhost_common::diagnostics::quote_path;
use mrhost_storage::{create_spill_file, read_exact_at, write_all_at};

/// The uncompressed length, the stored length (equal if not compressed), and a checksum of both and
/// of the stored bytes.
const HEADER_LEN: usize = 20;
/// After an incompressible block, this many blocks are stored without attempting compression.
const COMPRESSION_BACKOFF_BLOCKS: u32 = 15;

pub(super) struct SpillFile(File);

/// One thread's writer of spills. It creates its file at the first block.
pub(crate) struct Spiller<'a> {
    directory: &'a Path,
    file: Option<Arc<SpillFile>>,
    end: u64,
    spilled_bytes: u64,
    serialized: Vec<u8>,
    backoff_block_count: u32,
}

impl<'a> Spiller<'a> {
    pub fn new(directory: &'a Path) -> Self {
        Self {
            directory,
            file: None,
            end: 0,
            spilled_bytes: 0,
            serialized: Vec::new(),
            backoff_block_count: 0,
        }
    }

    /// The uncompressed size of all blocks written so far.
    pub fn spilled_bytes(&self) -> u64 {
        self.spilled_bytes
    }

    /// Writes `block`, and returns the file and the byte range that it occupies.
    pub(super) fn append(&mut self, block: &[u8]) -> Result<(&Arc<SpillFile>, Range<u64>)> {
        let len = self.serialize_block(block)?;
        let byte_range = self.end..self.end + len as u64;
        self.end = byte_range.end;
        self.spilled_bytes += block.len() as u64;
        let error_context =
            || format!("cannot spill into {}; see mrhost.tmp.dir", quote_path(self.directory));
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(
                SpillFile(create_spill_file(self.directory).with_context(error_context)?).into(),
            ),
        };
        write_all_at(&file.0, &self.serialized[..len], byte_range.start)
            .with_context(error_context)?;
        Ok((file, byte_range))
    }

    /// Writes the header and the stored form of `block` to the start of `self.serialized`, and
    /// returns their length.
    fn serialize_block(&mut self, block: &[u8]) -> Result<usize> {
        let max_len = HEADER_LEN + lz4_flex::block::get_maximum_output_size(block.len());
        self.serialized.resize(max_len.max(self.serialized.len()), 0);
        let (header, body) = self.serialized.split_at_mut(HEADER_LEN);
        let mut len = block.len();
        if self.backoff_block_count > 0 {
            self.backoff_block_count -= 1;
        } else {
            match lz4_flex::block::compress_into(block, body)? {
                compressed_len if compressed_len < len / 4 * 3 => len = compressed_len,
                _ => self.backoff_block_count = COMPRESSION_BACKOFF_BLOCKS,
            }
        }
        if len == block.len() {
            body[..len].copy_from_slice(block);
        }
        header[..8].copy_from_slice(&(block.len() as u64).to_le_bytes());
        header[8..16].copy_from_slice(&(len as u64).to_le_bytes());
        let checksum = compute_checksum(&header[..16], &body[..len]);
        header[16..].copy_from_slice(&checksum);
        Ok(HEADER_LEN + len)
    }
}

impl SpillFile {
    /// Replaces `block` with the one at `offset`, and returns its size in the file.
    pub fn read(&self, offset: u64, block: &mut Vec<u8>) -> Result<u64> {
        thread_local! {
            /// Shared by all of a thread's readers, of which a merge has hundreds.
            static COMPRESSED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
        }
        COMPRESSED
            .with_borrow_mut(|compressed| self.read_block(offset, block, compressed))
            .context("cannot read back a spill file")
    }

    fn read_block(
        &self,
        offset: u64,
        block: &mut Vec<u8>,
        compressed: &mut Vec<u8>,
    ) -> Result<u64> {
        let mut header = [0; HEADER_LEN];
        read_exact_at(&self.0, &mut header, offset)?;
        let [len, stored_len] =
            [0, 1].map(|index| u64::from_le_bytes(header.as_chunks().0[index]) as usize);
        let serialized = if stored_len == len { &mut *block } else { &mut *compressed };
        resize(serialized, stored_len)?;
        read_exact_at(&self.0, serialized, offset + HEADER_LEN as u64)?;
        ensure!(
            compute_checksum(&header[..16], serialized) == header[16..],
            "checksum mismatch in the block at offset {offset}"
        );
        if stored_len != len {
            resize(block, len)?;
            lz4_flex::block::decompress_into(compressed, block)?;
        }
        Ok((HEADER_LEN + stored_len) as u64)
    }
}

/// Allocates no more than `len`, and fails instead of aborting if `len` is from a corrupt header.
fn resize(buffer: &mut Vec<u8>, len: usize) -> io::Result<()> {
    buffer.try_reserve_exact(len.saturating_sub(buffer.len()))?;
    buffer.resize(len, 0);
    Ok(())
}

fn compute_checksum(lengths: &[u8], serialized: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(lengths);
    hasher.update(serialized);
    hasher.finalize().to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_corrupt_spill_block_is_an_error() {
        let directory = tempfile::tempdir().unwrap();
        let mut spiller = Spiller::new(directory.path());
        let (file, byte_range) = spiller.append(&b"spill ".repeat(100)).unwrap();
        let mut block = Vec::new();
        assert_eq!(file.read(0, &mut block).unwrap(), byte_range.end);
        assert_eq!(block, b"spill ".repeat(100));

        write_all_at(&file.0, b"X", HEADER_LEN as u64 + 2).unwrap();
        let error = file.read(0, &mut block).unwrap_err();
        assert!(format!("{error:#}").contains("checksum"), "{error:#}");
    }
}
