//! A sharded hash table shared by all map threads. It is used for high-cardinality aggregation,
//! where per-thread tables would each store most keys.
//!
//! Keys are assigned to shards by hash. A thread buffers the records of a range of sub-splits by
//! shard, and then writes to each shard in turn. A shard accepts ranges only in input order, so the
//! combiner still sees adjacent values, and the threads form a pipeline:
//!
//! ```text
//! thread 0   sub-split 7 | shard 0 | shard 1 | shard 2 | sub-split 9 | ...
//! thread 1           sub-split 8   | shard 0 | shard 1 | shard 2 | sub-split 10
//! ```

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use mrhost_common::record::Batch;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Table;
use super::hasher::KeyHasher;
use super::shard_buffers::{ShardBatches, ShardBuffers};
use super::writer::TableWriter;
use crate::runs::Run;
use crate::{JobContext, Settings, Shuffle};

const SHARDS_PER_THREAD: usize = 8;
const MAX_SHARD_COUNT: usize = 256;
/// How often a waiting thread checks for cancellation.
const CANCELLATION_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub(crate) struct SharedTable {
    shards: Vec<(Mutex<Shard>, Condvar)>,
    hasher: KeyHasher,
    next_flush_index: AtomicUsize,
}

struct Shard {
    /// `None` once it is flushed.
    table: Option<Table>,
    /// The index of the first sub-split that the shard has not received.
    next_sub_split: usize,
    /// Batches that arrived out of order, keyed by their range's start, with its end.
    deferred: BTreeMap<usize, (ShardBatches, usize)>,
}

/// The indices of the sub-splits that buffered records come from.
#[derive(Clone, Copy)]
pub(crate) struct SubSplitRange {
    pub start: usize,
    /// Exclusive. `None` if more records of the range will follow.
    pub end: Option<usize>,
    /// Whether the earlier sub-splits may take long, so that the records are deferred instead of
    /// blocking the thread.
    pub may_defer: bool,
}

impl SharedTable {
    /// The shards get half of the threads' working memory, and the shard buffers the rest.
    pub fn new(shuffle: &Shuffle, settings: &Settings) -> Self {
        let shard_count = (SHARDS_PER_THREAD * settings.thread_count).min(MAX_SHARD_COUNT);
        let max_bytes = settings.buffer_limit() / 2 / shard_count * settings.thread_count;
        let create_shard = || Shard {
            table: Some(Table::new(shuffle, max_bytes)),
            next_sub_split: 0,
            deferred: BTreeMap::new(),
        };
        let shards =
            Vec::from_iter((0..shard_count).map(|_| (create_shard().into(), Condvar::new())));
        Self { shards, hasher: KeyHasher::default(), next_flush_index: 0.into() }
    }

    /// Appends each record of `batch` to the buffer of its key's shard.
    pub fn buffer_batch(&self, batch: Batch, shard_buffers: &mut ShardBuffers) {
        shard_buffers.buffer_batch(batch, &self.hasher, self.shards.len());
    }

    /// Drains `shard_buffers`, which hold the records of `range`, into the shards.
    pub fn write_buffered(
        &self,
        shard_buffers: &mut ShardBuffers,
        range: SubSplitRange,
        table_writer: &mut TableWriter,
    ) -> Result<()> {
        for (index, (shard, advanced)) in self.shards.iter().enumerate() {
            let batches = shard_buffers.take_batches(index);
            if let Some(end) = range.end.filter(|_| range.may_defer) {
                let mut shard = shard.lock();
                shard.deferred.insert(range.start, (batches, end));
                shard.insert_deferred(table_writer)?;
            } else {
                let mut shard =
                    self.wait_for_turn(index, range.start, table_writer.engine.job_context)?;
                shard.insert_batches(&batches, table_writer)?;
                shard.next_sub_split = range.end.unwrap_or(range.start);
                shard.insert_deferred(table_writer)?;
                shard_buffers.recycle(batches);
            }
            advanced.notify_all();
        }
        Ok(())
    }

    /// Claims and flushes shards until none is left, each after it has received all
    /// `sub_split_count` sub-splits.
    pub fn flush_shards(
        &self,
        sub_split_count: usize,
        table_writer: &mut TableWriter,
    ) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        loop {
            let index = self.next_flush_index.fetch_add(1, Relaxed);
            if index >= self.shards.len() {
                return Ok(runs);
            }
            let mut shard =
                self.wait_for_turn(index, sub_split_count, table_writer.engine.job_context)?;
            let mut table = shard.table.take().expect("each shard is claimed once");
            table_writer.flush_to_runs(&mut table)?;
            runs.append(&mut table.runs);
        }
    }

    fn wait_for_turn(
        &self,
        index: usize,
        next_sub_split: usize,
        job_context: &JobContext,
    ) -> Result<MutexGuard<'_, Shard>> {
        let (shard, advanced) = &self.shards[index];
        let mut shard = shard.lock();
        while shard.next_sub_split != next_sub_split {
            job_context.cancellation.check_cancelled()?;
            advanced.wait_for(&mut shard, CANCELLATION_POLL_INTERVAL);
        }
        job_context.cancellation.check_cancelled_and_heartbeat().map(|()| shard)
    }
}

impl Shard {
    fn insert_batches(
        &mut self,
        batches: &ShardBatches,
        table_writer: &mut TableWriter,
    ) -> Result<()> {
        let table = self.table.as_mut().expect("a shard is flushed after its last sub-split");
        batches.iter().try_for_each(|batch| table_writer.write(table, batch.as_batch()))
    }

    fn insert_deferred(&mut self, table_writer: &mut TableWriter) -> Result<()> {
        while let Some((batches, end)) = self.deferred.remove(&self.next_sub_split) {
            self.insert_batches(&batches, table_writer)?;
            self.next_sub_split = end;
        }
        Ok(())
    }
}
