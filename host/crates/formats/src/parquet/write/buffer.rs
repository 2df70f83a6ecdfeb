//! Collects the records of incomplete row groups in bounded memory.
//!
//! A task may have hundreds of files open, and cannot end their row groups early without changing
//! its output. So the files of an output share one budget, beyond which their records are spilled.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;

use super::records::take_record;
use super::spill::{SpillFile, SpilledBytes};

/// The memory and the spill file that all files of an output share.
pub(super) struct BufferPool {
    /// A row group ends with the record that makes it this large.
    row_group_bytes: usize,
    available_bytes: AtomicUsize,
    spill_file: Arc<SpillFile>,
}

impl BufferPool {
    /// Each thread can fill one row group without spilling.
    pub fn new(row_group_bytes: usize, thread_count: usize, spill_directory: PathBuf) -> Self {
        Self {
            row_group_bytes,
            available_bytes: row_group_bytes.saturating_mul(thread_count).into(),
            spill_file: SpillFile::new(spill_directory).into(),
        }
    }

    fn try_reserve(&self, byte_count: usize) -> bool {
        self.available_bytes
            .try_update(Relaxed, Relaxed, |available| available.checked_sub(byte_count))
            .is_ok()
    }
}

/// The incomplete row group of one file.
pub(super) struct RowGroupBuffer {
    pool: Arc<BufferPool>,
    records: RowGroupRecords,
    reserved_bytes: usize,
}

/// Whole records: first the spilled ones, and then those in memory.
pub(super) struct RowGroupRecords {
    spilled: SpilledBytes,
    blocks: Vec<Vec<u8>>,
}

impl RowGroupBuffer {
    pub fn new(pool: &Arc<BufferPool>) -> Self {
        Self { pool: Arc::clone(pool), records: RowGroupRecords::new(pool), reserved_bytes: 0 }
    }

    /// Removes records from the start of `chunk`, and returns the row group if they complete it.
    pub fn fill(&mut self, chunk: &mut &[u8]) -> Result<Option<RowGroupRecords>> {
        let missing_len =
            self.pool.row_group_bytes - self.records.spilled.len() - self.reserved_bytes;
        let records = *chunk;
        if records.len() >= missing_len {
            while records.len() - chunk.len() < missing_len && take_record(chunk).is_some() {}
            self.records.blocks.push(records[..records.len() - chunk.len()].to_vec());
            return Ok(self.take_records());
        }
        *chunk = &[];
        if self.pool.try_reserve(records.len()) {
            self.reserved_bytes += records.len();
            self.records.blocks.push(records.to_vec());
            return Ok(None);
        }
        for block in mem::take(&mut self.records.blocks) {
            self.records.spilled.append(&block)?;
        }
        self.release_memory();
        self.records.spilled.append(records).map(|()| None)
    }

    /// Empties the buffer. Returns `None` if it has no records.
    pub fn take_records(&mut self) -> Option<RowGroupRecords> {
        self.release_memory();
        let records = mem::replace(&mut self.records, RowGroupRecords::new(&self.pool));
        (records.spilled.len() > 0 || !records.blocks.is_empty()).then_some(records)
    }

    fn release_memory(&mut self) {
        self.pool.available_bytes.fetch_add(mem::take(&mut self.reserved_bytes), Relaxed);
    }
}

impl RowGroupRecords {
    fn new(pool: &BufferPool) -> Self {
        Self { spilled: SpilledBytes::new(&pool.spill_file), blocks: Vec::new() }
    }

    pub fn load_blocks(mut self) -> Result<Vec<Vec<u8>>> {
        self.blocks.insert(0, self.spilled.read()?);
        Ok(self.blocks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_buffers_keep_their_records_within_one_budget() {
        const ROW_GROUP_BYTES: usize = 200_000;
        let directory = tempfile::tempdir().unwrap();
        let pool = Arc::new(BufferPool::new(ROW_GROUP_BYTES, 1, directory.path().into()));
        let mut buffers = Vec::from_iter((0..20).map(|_| RowGroupBuffer::new(&pool)));
        let (mut expected, mut row_group_count) = (vec![Vec::new(); buffers.len()], 0);
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (index, len) = (rng.usize(..buffers.len()), rng.usize(..50_000));
            let record = [&(len as u64).to_le_bytes()[..], &vec![rng.u8(..); len]].concat();
            expected[index].extend_from_slice(&record);
            if let Some(records) = buffers[index].fill(&mut &record[..]).unwrap() {
                assert!(records.load_blocks().unwrap().concat() == mem::take(&mut expected[index]));
                row_group_count += 1;
            }
            let blocks = buffers.iter().flat_map(|buffer| &buffer.records.blocks);
            assert!(blocks.map(Vec::len).sum::<usize>() <= ROW_GROUP_BYTES);
        }
        assert!(row_group_count > buffers.len());
    }
}
