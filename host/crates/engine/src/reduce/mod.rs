//! The reduce phase.

mod final_totals;
mod range_boundaries;
mod skew_tracker;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) use self::final_totals::with_final_totals;
use anyhow::Result;

use self::range_boundaries::compute_boundaries;
use self::skew_tracker::SkewTrackingSource;
use crate::counters::FrameworkCounter;
use crate::grouping::{GroupKeyCollector, GroupVerifier};
use crate::key_order::KeyOrder;
use crate::output::{SegmentWriter, TaskOutput};
use crate::pipeline::run_pipelined;
use crate::runs::{Groups, KeyRange, Merge, Run, get_merge_memory, reduce_fan_in};
use crate::spool::Spiller;
use crate::stage::OperatorCache;
use crate::{Engine, Output, Shuffle, Sink, TaskId};
use mrhost_common::record::{Batch, BatchBuf, Source};

/// The minimum input size for which merging on a separate thread is faster.
const MIN_PIPELINED_BYTES: usize = 32 << 10;
/// The memory left for the output files' own buffers.
const OUTPUT_BUFFER_BYTES: usize = 12 << 20;

/// A key range of one partition, which is the unit of work of a reduce thread.
struct PartitionRange<'a> {
    partition: u32,
    range_index: usize,
    range: KeyRange<'a>,
}

/// Merges and reduces `runs`, which are in input order, into one file for each of `partitions`.
pub(super) fn run(
    engine: Engine,
    shuffle: &Shuffle,
    partitions: Range<u32>,
    runs: Vec<Run>,
    output: &Output,
) -> Result<()> {
    let thread_count = engine.settings.thread_count;
    let runs = reduce_fan_in(engine, shuffle, runs)?;
    // The map buffers are freed. Working memory that the merges do not need can hold output.
    let unused_bytes = engine.settings.working_memory().saturating_sub(get_merge_memory(&runs));
    let extra_bytes = (unused_bytes / 4 * 3 * thread_count).saturating_sub(OUTPUT_BUFFER_BYTES);
    let _capacity_guard = engine.job_context.memory_pool.add_capacity(extra_bytes);

    let phase = ReducePhase::new(engine, shuffle, partitions, &runs, output);
    let verifier = GroupVerifier::new(shuffle);
    engine.job_context.run_on_threads(thread_count.min(phase.ranges.len()), |thread_index| {
        phase.run_worker(thread_index, verifier.as_ref())
    })?;
    verifier.map_or(Ok(()), |verifier| verifier.verify(engine))
}

/// The work queue and the outputs that the reduce threads share.
struct ReducePhase<'a> {
    engine: Engine<'a>,
    shuffle: &'a Shuffle,
    runs: &'a [Run],
    ranges: Vec<PartitionRange<'a>>,
    next_range_index: AtomicUsize,
    first_partition: u32,
    /// One for each partition, from `first_partition` on.
    task_outputs: Vec<TaskOutput<'a>>,
    /// Whether each range is merged on a producer thread, since cores would otherwise be idle.
    is_merge_pipelined: bool,
}

impl<'a> ReducePhase<'a> {
    fn new(
        engine: Engine<'a>,
        shuffle: &'a Shuffle,
        partitions: Range<u32>,
        runs: &'a [Run],
        output: &'a Output<'a>,
    ) -> Self {
        let thread_count = engine.settings.thread_count;
        let byte_count: usize = runs.iter().map(Run::byte_count).sum();
        let is_divisible =
            thread_count > 1 && shuffle.reducer.is_stateless() && !shuffle.has_comparator();
        let (mut ranges, mut task_outputs) = (Vec::new(), Vec::new());
        for partition in partitions.clone() {
            let boundaries = match is_divisible {
                true => compute_boundaries(shuffle, runs, partition, byte_count / thread_count),
                false => Vec::new(),
            };
            let range_count = boundaries.len() + 1;
            ranges.extend((0..range_count).map(|range_index| {
                let start = range_index.checked_sub(1).map(|previous| boundaries[previous]);
                let range = KeyRange { start, end: boundaries.get(range_index).copied() };
                PartitionRange { partition, range_index, range }
            }));
            task_outputs.push(TaskOutput::new(
                engine,
                output,
                'r',
                partition as usize,
                range_count,
                true,
            ));
        }
        Self {
            engine,
            shuffle,
            runs,
            is_merge_pipelined: ranges.len() < thread_count && byte_count >= MIN_PIPELINED_BYTES,
            ranges,
            next_range_index: AtomicUsize::new(0),
            first_partition: partitions.start,
            task_outputs,
        }
    }

    /// Reduces ranges until none is left.
    fn run_worker(&self, thread_index: usize, verifier: Option<&GroupVerifier>) -> Result<()> {
        let Self { engine, shuffle, runs, .. } = *self;
        let job_context = engine.job_context;
        let mut reducer = OperatorCache::new(&*shuffle.reducer, job_context);
        let mut final_combiner =
            shuffle.final_combiner.as_deref().map(|stage| OperatorCache::new(stage, job_context));
        let mut collector = verifier.map(|verifier| GroupKeyCollector::new(engine, verifier));
        let mut spiller = Spiller::new(&engine.settings.scratch_directory);
        while let Some(range) = self.ranges.get(self.next_range_index.fetch_add(1, Relaxed)) {
            let task = TaskId { task_index: range.partition as usize, input_file: None };
            let _timer = job_context.metrics.start_task_timer(thread_index, task.task_index);
            let output = &self.task_outputs[(range.partition - self.first_partition) as usize];
            let mut writer = SegmentWriter::new(engine, output, range.range_index, &mut spiller)?;
            let reduce = |groups: &mut dyn Source| {
                with_final_totals(shuffle, final_combiner.as_mut(), task, groups, |groups| {
                    reducer.run(task, groups, &mut writer)
                })
            };
            let collector = collector.as_mut();
            if self.is_merge_pipelined {
                let merge = |sink: &mut dyn Sink| {
                    let copy = |groups: &mut dyn Source| copy_batches(groups, sink);
                    with_groups(engine, shuffle, runs, range, collector, copy)
                };
                let locate = |batch: Batch, index: usize| {
                    shuffle.format_key_location(batch.records[index].key.get(batch.heap))
                };
                run_pipelined(job_context, merge, &locate, reduce)?;
            } else {
                with_groups(engine, shuffle, runs, range, collector, reduce)?;
            }
            job_context.increment_counter(FrameworkCounter::ReduceOutput, writer.finish()?);
        }
        collector.map_or(Ok(()), GroupKeyCollector::finish)
    }
}

/// Merges `partition_range` of `runs`, passes its groups to `consume`, and counts them.
fn with_groups(
    engine: Engine,
    shuffle: &Shuffle,
    runs: &[Run],
    partition_range: &PartitionRange,
    collector: Option<&mut GroupKeyCollector>,
    consume: impl FnOnce(&mut dyn Source) -> Result<()>,
) -> Result<()> {
    let (mut order, mut batch) = (KeyOrder::new(shuffle, engine.job_context)?, BatchBuf::default());
    let merge = Merge::new(runs, partition_range.partition, partition_range.range, &mut order)?;
    let mut groups = Groups::new(merge, shuffle, engine.job_context, &mut batch);
    let metrics = &engine.job_context.metrics;
    let mut tracked_groups = SkewTrackingSource::new(&mut groups, &shuffle.types.key, metrics);
    match collector {
        Some(collector) => {
            collector.observe(partition_range.partition, &mut tracked_groups, consume)?
        }
        None => consume(&mut tracked_groups)?,
    }
    if let Some(size) = metrics.lock().partitions.get_mut(partition_range.partition as usize) {
        size.groups += groups.group_count;
        size.records += groups.record_count;
    }
    engine.job_context.increment_counter(FrameworkCounter::ReduceGroups, groups.group_count);
    engine.job_context.increment_counter(FrameworkCounter::ReduceInput, groups.record_count);
    Ok(())
}

fn copy_batches(source: &mut dyn Source, sink: &mut dyn Sink) -> Result<()> {
    while let Some(batch) = source.next_batch()? {
        sink.write(batch)?;
    }
    Ok(())
}
