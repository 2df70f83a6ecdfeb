//! Sequences of blocks that stay in memory while the budget allows, and then go to disk.

mod byte_log;
mod file;

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::Result;
pub(super) use byte_log::ByteLog;
use file::SpillFile;
pub(super) use file::Spiller;

use super::job_context::{MemoryPool, Reservation};

/// In memory, each block is preceded by its length.
const LEN_PREFIX_BYTES: usize = size_of::<usize>();

/// Blocks of bytes, addressed by position. Positions below `memory.len()` are in memory.
pub(super) struct Spool {
    memory: Vec<u8>,
    reservation: Reservation,
    /// The file and the offset where the other blocks start.
    disk: Option<(Arc<SpillFile>, u64)>,
    end: u64,
}

impl Spool {
    /// An empty spool with capacity for `expected_bytes`, if the memory pool has that much free.
    pub fn new(budget: &MemoryPool, expected_bytes: usize) -> Self {
        let memory = Vec::with_capacity(expected_bytes.min(budget.available_bytes()));
        Self { memory, reservation: budget.create_reservation(), disk: None, end: 0 }
    }

    /// The position of the next block to be appended.
    pub fn end(&self) -> u64 {
        self.end
    }

    pub fn has_spilled(&self) -> bool {
        self.disk.is_some()
    }

    /// Appends a block. From a spool's first block to its last, nothing else may use `spiller`.
    pub fn append(&mut self, block: &[u8], spiller: &mut Spiller) -> Result<()> {
        if self.disk.is_none() && self.reservation.try_grow(LEN_PREFIX_BYTES + block.len()) {
            self.memory.extend_from_slice(&block.len().to_ne_bytes());
            self.memory.extend_from_slice(block);
            self.end = self.memory.len() as u64;
        } else {
            let (file, written) = spiller.append(block)?;
            self.disk.get_or_insert_with(|| (Arc::clone(file), written.start));
            self.end += written.end - written.start;
        }
        Ok(())
    }

    /// Frees the capacity that was reserved for more blocks.
    pub fn finish(&mut self) {
        self.memory.shrink_to_fit();
    }

    /// Replaces `block` with the one at `position`, and returns the next block's position.
    pub fn read<'a>(&'a self, position: u64, block: &mut Cow<'a, [u8]>) -> Result<u64> {
        let in_memory = self.memory.get(position as usize..).and_then(<[u8]>::split_first_chunk);
        if let Some((len, rest)) = in_memory {
            let len = usize::from_ne_bytes(*len);
            *block = Cow::Borrowed(&rest[..len]);
            return Ok(position + (LEN_PREFIX_BYTES + len) as u64);
        }
        let (file, start) = self.disk.as_ref().expect("a position past the memory is on disk");
        if let Cow::Borrowed(_) = block {
            *block = Cow::Owned(Vec::new());
        }
        Ok(position + file.read(start + position - self.memory.len() as u64, block.to_mut())?)
    }
}
