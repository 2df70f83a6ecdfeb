//! Collects one thread's map output into a thread-local table, or the shared sharded table.

use std::mem;
use std::sync::OnceLock;

use anyhow::Result;
use mrhost_common::record::Batch;

use crate::counters::FrameworkCounter;
use crate::partition::RangeBoundary;
use crate::plan::Plan;
use crate::runs::Run;
use crate::table::{self, ShardBuffers, SharedTable, SubSplitRange, Table, TableWriter};
use crate::{Engine, Settings, Shuffle};

/// With a smaller buffer limit per thread, the shards would produce many small runs.
const MIN_SHARING_BUFFER_BYTES: usize = 128 << 20;

/// The shared table, if the job uses one. The first thread to complete its sample or a run decides
/// for all, since a thread-local run could not be ordered among the shards' runs.
#[derive(Default)]
pub(super) struct SharedTableCell(OnceLock<Option<SharedTable>>);

impl SharedTableCell {
    pub fn new(plan: &Plan, shuffle: &Shuffle, settings: &Settings) -> Self {
        let can_share = table::can_fold(shuffle)
            && settings.thread_count > 1
            && settings.buffer_limit() >= MIN_SHARING_BUFFER_BYTES
            && plan.has_only_small_sub_splits();
        if can_share { Self::default() } else { Self(None.into()) }
    }

    pub fn get_table(&self) -> Option<&SharedTable> {
        self.0.get()?.as_ref()
    }
}

pub(super) struct Collector<'a, 'job> {
    shared_table_cell: &'a SharedTableCell,
    shuffle: &'job Shuffle,
    table_writer: TableWriter<'job>,
    /// `None` once this thread has switched to the shared table.
    local_table: Option<Table>,
    shard_buffers: ShardBuffers,
    range: SubSplitRange,
}

impl<'a, 'job> Collector<'a, 'job> {
    pub fn new(
        engine: Engine<'job>,
        shuffle: &'job Shuffle,
        boundaries: &'job [RangeBoundary],
        shared_table_cell: &'a SharedTableCell,
    ) -> Result<Self> {
        Ok(Self {
            shared_table_cell,
            shuffle,
            table_writer: TableWriter::new(engine, shuffle, boundaries)?,
            local_table: Some(Table::new(shuffle, engine.settings.buffer_limit())),
            shard_buffers: ShardBuffers::default(),
            range: SubSplitRange { start: 0, end: None, may_defer: true },
        })
    }

    /// Starts a range at sub-split `start`. `may_defer` is as in [`SubSplitRange`].
    pub fn begin_range(&mut self, start: usize, may_defer: bool) {
        self.range = SubSplitRange { start, end: None, may_defer };
    }

    pub fn write(&mut self, batch: Batch) -> Result<()> {
        let Engine { settings, job_context, .. } = self.table_writer.engine;
        job_context.cancellation.check_cancelled_and_heartbeat()?;
        if let Some(local_table) = &mut self.local_table {
            let needs_flush = local_table.needs_flush(batch, settings);
            if needs_flush || local_table.is_sample_complete() {
                self.shared_table_cell.0.get_or_init(|| {
                    local_table
                        .has_high_cardinality()
                        .then(|| SharedTable::new(self.shuffle, settings))
                });
            }
            if self.shared_table_cell.get_table().is_none() {
                if needs_flush {
                    self.table_writer.flush_to_runs(local_table)?;
                }
                return self.table_writer.insert(local_table, batch);
            }
        }
        let shared_table =
            self.shared_table_cell.get_table().expect("only a shared table replaces the local one");
        self.drain_local_table(shared_table)?;
        shared_table.buffer_batch(batch, &mut self.shard_buffers);
        if self.shard_buffers.buffered_bytes() > settings.buffer_limit() / 2 {
            shared_table.write_buffered(
                &mut self.shard_buffers,
                self.range,
                &mut self.table_writer,
            )?;
        }
        Ok(())
    }

    /// Ends the range before sub-split `end`. Returns the thread-local table's runs, in order.
    pub fn end_range(&mut self, end: usize) -> Result<Vec<Run>> {
        if let Some(shared_table) = self.shared_table_cell.0.get_or_init(|| None) {
            self.drain_local_table(shared_table)?;
            let range = SubSplitRange { end: Some(end), ..self.range };
            shared_table.write_buffered(&mut self.shard_buffers, range, &mut self.table_writer)?;
        }
        let Some(local_table) = &mut self.local_table else { return Ok(Vec::new()) };
        self.table_writer.flush_to_runs(local_table)?;
        Ok(mem::take(&mut local_table.runs))
    }

    /// Flushes this thread's share of the shared table, if there is one, and returns those runs.
    pub fn finish(mut self, sub_split_count: usize) -> Result<Vec<Run>> {
        self.shard_buffers = ShardBuffers::default();
        self.shared_table_cell.get_table().map_or(Ok(Vec::new()), |shared_table| {
            shared_table.flush_shards(sub_split_count, &mut self.table_writer)
        })
    }

    /// Moves the totals of the thread-local table into the shard buffers, and frees that table.
    fn drain_local_table(&mut self, shared_table: &SharedTable) -> Result<()> {
        let Some(Table { buffer, .. }) = self.local_table.take() else { return Ok(()) };
        for counter in [FrameworkCounter::MapOutput, FrameworkCounter::CombineInput] {
            let folded_count = buffer.record_count.saturating_sub(buffer.count_values());
            self.table_writer.engine.job_context.increment_counter(counter, folded_count as u64);
        }
        let pairs = buffer.iter_totals().map(|(key, value)| (key, Some(value)));
        table::try_for_each_batch(pairs, |batch| {
            shared_table.buffer_batch(batch, &mut self.shard_buffers);
            Ok(())
        })
    }
}
