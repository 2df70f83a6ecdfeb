//! Serializes a run's segment for a reducer in another process. Blocks are copied unchanged.
//!
//! ```text
//! segment     = uncompressed size, index entry...
//! index entry = uncompressed size, whether the key is complete, key, block...
//! ```
//!
//! Each key and each block is preceded by its length.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use anyhow::{Result, ensure};

use super::{IndexEntry, Run, Segment};
use crate::Engine;
use crate::spool::{Spiller, Spool};

impl Run {
    /// Writes one of its segments.
    pub fn export(&self, segment: &Segment, out: &mut dyn Write) -> Result<()> {
        write_u64(out, segment.sparse_index.iter().map(|entry| entry.byte_count).sum())?;
        let mut block = Cow::default();
        for entry in &segment.sparse_index {
            write_u64(out, entry.byte_count)?;
            write_u64(out, entry.is_key_complete.into())?;
            write_length_prefixed(out, &entry.key)?;
            let (mut position, mut remaining_bytes) = (entry.position, entry.byte_count);
            while remaining_bytes > 0 {
                position = self.spool.read(position, &mut block)?;
                write_length_prefixed(out, &block)?;
                remaining_bytes -= block.len();
            }
        }
        Ok(())
    }

    /// Reads what [`Run::export`] wrote, as a run with only `partition`.
    pub fn import(
        engine: Engine,
        partition: u32,
        input: &mut dyn Read,
        spiller: &mut Spiller,
    ) -> Result<Self> {
        let total_bytes = read_u64(input)?;
        let mut spool = Spool::new(&engine.job_context.memory_pool, total_bytes + total_bytes / 16);
        // The sparse index stays in memory, and the many small runs of a large job have an entry
        // for every block, so close entries are merged.
        let spilled_bytes = spiller.spilled_bytes() as usize;
        let spacing =
            engine.settings.block_size() * (1 + spilled_bytes / engine.settings.memory_budget);
        let (mut sparse_index, mut key, mut block) =
            (Vec::<IndexEntry>::new(), Vec::new(), Vec::new());
        let (mut read_bytes, mut max_block_len) = (0, 0);
        while read_bytes < total_bytes {
            engine.job_context.cancellation.check_cancelled_and_heartbeat()?;
            let (entry_bytes, is_key_complete) = (read_u64(input)?, read_u64(input)? != 0);
            read_length_prefixed(input, &mut key)?;
            match sparse_index.last_mut() {
                Some(last) if last.byte_count < spacing => last.byte_count += entry_bytes,
                _ => sparse_index.push(IndexEntry {
                    key: key[..].into(),
                    is_key_complete,
                    position: spool.end(),
                    byte_count: entry_bytes,
                }),
            }
            let end = read_bytes + entry_bytes;
            while read_bytes < end {
                read_length_prefixed(input, &mut block)?;
                spool.append(&block, spiller)?;
                read_bytes += block.len();
                max_block_len = max_block_len.max(block.len());
            }
        }
        ensure!(
            read_bytes == total_bytes,
            "expected a run of {total_bytes} bytes, but read {read_bytes}"
        );
        spool.finish();
        let segment =
            Segment { partition, extent: 0..spool.end(), sparse_index: sparse_index.into() };
        Ok(Self { spool, segments: vec![segment], max_block_len })
    }
}

fn write_u64(out: &mut dyn Write, number: usize) -> io::Result<()> {
    out.write_all(&(number as u64).to_le_bytes())
}

pub(crate) fn write_length_prefixed(out: &mut dyn Write, bytes: &[u8]) -> io::Result<()> {
    write_u64(out, bytes.len())?;
    out.write_all(bytes)
}

fn read_u64(input: &mut dyn Read) -> io::Result<usize> {
    let mut number = [0; 8];
    input.read_exact(&mut number)?;
    Ok(u64::from_le_bytes(number) as usize)
}

pub(crate) fn read_length_prefixed(input: &mut dyn Read, bytes: &mut Vec<u8>) -> io::Result<()> {
    let len = read_u64(input)?;
    bytes.try_reserve_exact(len.saturating_sub(bytes.len()))?;
    bytes.resize(len, 0);
    input.read_exact(bytes)
}
