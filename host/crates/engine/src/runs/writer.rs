//! Writing a run.

use anyhow::Result;
use mrhost_common::record::Span;

use super::{IndexEntry, Run, Segment};
use crate::Engine;
use crate::counters::FrameworkCounter;
use crate::key_order::common_prefix_len;
use crate::spool::{Spiller, Spool};

/// An index entry keeps this many key bytes beyond the prefix that it shares with the previous one.
const INDEX_KEY_SUFFIX_LEN: usize = 16;
const MAX_INDEX_KEY_LEN: usize = 4096;
/// Small runs get small blocks, so that they too can be divided into fine key ranges.
const MIN_BLOCK_COUNT: usize = 512;
/// Larger blocks only save system calls.
const MAX_IN_MEMORY_BLOCK_SIZE: usize = 8 << 10;

/// Writes items, which must arrive in sorted order.
pub(crate) struct RunWriter<'a, 'spill> {
    engine: Engine<'a>,
    spiller: &'a mut Spiller<'spill>,
    run: Run,
    partition: u32,
    sparse_index: Vec<IndexEntry>,
    block: Vec<u8>,
    block_size: usize,
    block_record_count: u64,
    spilled_record_count: u64,
    spilled_bytes: u64,
}

impl<'a, 'spill> RunWriter<'a, 'spill> {
    /// A writer for a run of up to about `expected_bytes`.
    pub fn new(
        engine: Engine<'a>,
        spiller: &'a mut Spiller<'spill>,
        expected_bytes: usize,
    ) -> Self {
        let spool = Spool::new(&engine.job_context.memory_pool, expected_bytes);
        let mut block_size =
            engine.settings.block_size().min((expected_bytes / MIN_BLOCK_COUNT).max(256));
        if engine.job_context.memory_pool.available_bytes() / engine.settings.thread_count
            > expected_bytes
        {
            block_size = block_size.min(MAX_IN_MEMORY_BLOCK_SIZE);
        }
        Self {
            engine,
            spiller,
            run: Run { spool, segments: Vec::new(), max_block_len: 0 },
            partition: 0,
            sparse_index: Vec::new(),
            block: Vec::new(),
            block_size,
            block_record_count: 0,
            spilled_record_count: 0,
            spilled_bytes: 0,
        }
    }

    /// The items that follow belong to `partition`, which is above all earlier ones.
    pub fn start_partition(&mut self, partition: u32) -> Result<()> {
        self.end_segment()?;
        self.partition = partition;
        Ok(())
    }

    /// Appends an item. `is_same_key` may be true only if the item before it has the same key.
    #[inline(always)]
    pub fn push(
        &mut self,
        key: Span,
        is_same_key: bool,
        value: Span,
        repeat_count: u32,
    ) -> Result<()> {
        if self.block.is_empty() {
            self.start_block(key.bytes());
        }
        if is_same_key && !self.block.is_empty() {
            self.block.push(0);
        } else {
            write_varint(&mut self.block, key.len() + 1);
            key.append_to(&mut self.block);
        }
        write_varint(&mut self.block, value.len() * 2 + usize::from(repeat_count > 1));
        if repeat_count > 1 {
            write_varint(&mut self.block, repeat_count as usize);
        }
        value.append_to(&mut self.block);
        self.block_record_count += u64::from(repeat_count);
        if self.block.len() >= self.block_size { self.end_block() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<Run> {
        self.end_segment()?;
        self.run.spool.finish();
        self.engine
            .job_context
            .increment_counter(FrameworkCounter::Spilled, self.spilled_record_count);
        self.engine.job_context.metrics.lock().spilled_bytes += self.spilled_bytes;
        Ok(self.run)
    }

    #[cold]
    fn start_block(&mut self, key: &[u8]) {
        let previous = self.sparse_index.last();
        if previous.is_some_and(|entry| entry.byte_count < self.compute_index_spacing()) {
            return;
        }
        let shared_len =
            previous.map_or(MAX_INDEX_KEY_LEN / 16, |entry| common_prefix_len(&entry.key, key));
        let len = key.len().min(shared_len + INDEX_KEY_SUFFIX_LEN).min(MAX_INDEX_KEY_LEN);
        let position = self.run.spool.end();
        self.sparse_index.push(IndexEntry {
            key: key[..len].into(),
            is_key_complete: len == key.len(),
            position,
            byte_count: 0,
        });
    }

    /// The sparse index stays in memory, so its spacing grows with the spilled size. It then grows
    /// only with the logarithm of the input.
    fn compute_index_spacing(&self) -> usize {
        let spilled_bytes = self.spiller.spilled_bytes() as usize;
        self.block_size * (spilled_bytes / (16 * self.engine.settings.working_memory()))
    }

    #[cold]
    fn end_block(&mut self) -> Result<()> {
        self.engine.job_context.cancellation.check_cancelled_and_heartbeat()?;
        let Some(entry) = self.sparse_index.last_mut().filter(|_| !self.block.is_empty()) else {
            return Ok(());
        };
        entry.byte_count += self.block.len();
        self.run.max_block_len = self.run.max_block_len.max(self.block.len());
        self.run.spool.append(&self.block, self.spiller)?;
        if self.run.has_spilled() {
            self.spilled_record_count += self.block_record_count;
            self.spilled_bytes += self.block.len() as u64;
        }
        self.block.clear();
        self.block_record_count = 0;
        Ok(())
    }

    fn end_segment(&mut self) -> Result<()> {
        self.end_block()?;
        if let Some(first) = self.sparse_index.first() {
            let extent = first.position..self.run.spool.end();
            let sparse_index = self.sparse_index.drain(..).collect();
            self.run.segments.push(Segment { partition: self.partition, extent, sparse_index });
        }
        Ok(())
    }
}

#[inline(always)]
fn write_varint(block: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        block.push(number as u8 | 0x80);
        number >>= 7;
    }
    block.push(number as u8);
}
