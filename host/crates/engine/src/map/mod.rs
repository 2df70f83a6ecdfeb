//! The map phase.

mod collector;
mod mappers;
mod total_order;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;
use mrhost_common::record::{Batch, PairType};
use parking_lot::Mutex;

use self::collector::{Collector, SharedTableCell};
pub(crate) use self::mappers::Mappers;
pub(crate) use self::total_order::compute_range_boundaries;
use crate::counters::FrameworkCounter;
use crate::output::{SegmentWriter, TaskOutput};
use crate::partition::RangeBoundary;
use crate::plan::{Plan, SubSplit, WorkStealingScheduler};
use crate::runs::Run;
use crate::spool::Spiller;
use crate::{Engine, Output, Shuffle, Sink};

/// Runs a job that has no reducers: each map task writes its own file.
pub(super) fn run_to_output(engine: Engine, plan: &Plan, output: &Output) -> Result<()> {
    let outputs = create_task_outputs(engine, plan, output, true);
    // Sub-splits are claimed in order, so that few of them wait for an earlier one to be written.
    let next_index = AtomicUsize::new(0);
    let Engine { settings, job_context, .. } = engine;
    job_context.run_on_threads(settings.thread_count.min(plan.sub_splits.len()), |thread_index| {
        let mut mappers = Mappers::new(plan, job_context);
        let mut spiller = Spiller::new(&settings.scratch_directory);
        while let Some(sub_split) = plan.sub_splits.get(next_index.fetch_add(1, Relaxed)) {
            let SubSplit { plan_index, sub_split_index, .. } = *sub_split;
            let task_index = plan.tasks[plan_index].task_index;
            let _timer = job_context.metrics.start_task_timer(thread_index, task_index);
            let mut writer =
                SegmentWriter::new(engine, &outputs[plan_index], sub_split_index, &mut spiller)?;
            mappers.run(sub_split, usize::MAX, &mut writer)?;
            job_context.increment_counter(FrameworkCounter::MapOutput, writer.finish()?);
        }
        Ok(())
    })
}

/// Runs the map tasks, and returns their sorted runs in input order.
pub(super) fn run_to_shuffle(
    engine: Engine,
    plan: &Plan,
    shuffle: &Shuffle,
    boundaries: &[RangeBoundary],
    output: &Output,
) -> Result<Vec<Run>> {
    let outputs = create_task_outputs(engine, plan, output, false);
    let thread_count = engine.settings.thread_count.min(plan.sub_splits.len());
    let scheduler = WorkStealingScheduler::new(&plan.sub_splits, thread_count);
    let shared_table_cell = SharedTableCell::new(plan, shuffle, engine.settings);
    let runs_by_start = Mutex::new(Vec::new());
    engine.job_context.run_on_threads(thread_count, |thread_index| {
        let mut mappers = Mappers::new(plan, engine.job_context);
        let mut collector = Collector::new(engine, shuffle, boundaries, &shared_table_cell)?;
        let mut spiller = Spiller::new(&engine.settings.scratch_directory);
        // The time of the final sort is attributed to the thread's last task.
        let mut timer = None;
        loop {
            let has_local_table = shared_table_cell.get_table().is_none();
            let start = if has_local_table {
                scheduler.begin_range(thread_index)
            } else {
                scheduler.claim_earliest()
            };
            let Some(start) = start else { break };
            collector.begin_range(start, has_local_table);
            let (mut next, mut end) = (Some(start), start);
            while let Some(index) = next {
                let sub_split = &plan.sub_splits[index];
                let SubSplit { plan_index, sub_split_index, .. } = *sub_split;
                let task_index = plan.tasks[plan_index].task_index;
                drop(timer.take());
                timer = Some(engine.job_context.metrics.start_task_timer(thread_index, task_index));
                let named_writer = SegmentWriter::new(
                    engine,
                    &outputs[plan_index],
                    sub_split_index,
                    &mut spiller,
                )?;
                let mut sink = ShuffleSink { collector: &mut collector, named_writer };
                mappers.run(sub_split, usize::MAX, &mut sink)?;
                sink.named_writer.finish()?;
                end = index + 1;
                next = shared_table_cell
                    .get_table()
                    .is_none()
                    .then(|| scheduler.claim_next(thread_index, end))
                    .flatten();
            }
            let runs = collector.end_range(end)?;
            runs_by_start.lock().push((start, runs));
        }
        // Shards have no key in common, so their order does not matter.
        let runs = collector.finish(plan.sub_splits.len())?;
        runs_by_start.lock().push((0, runs));
        Ok(())
    })?;
    let mut runs_by_start = std::mem::take(&mut *runs_by_start.lock());
    runs_by_start.sort_by_key(|(start, _)| *start);
    Ok(runs_by_start.into_iter().flat_map(|(_, runs)| runs).collect())
}

fn create_task_outputs<'a>(
    engine: Engine<'a>,
    plan: &Plan,
    output: &'a Output,
    has_part: bool,
) -> Vec<TaskOutput<'a>> {
    let by_task = plan.sub_splits.chunk_by(|a, b| a.plan_index == b.plan_index);
    let create_task_output = |sub_splits: &[SubSplit]| {
        let task_index = plan.tasks[sub_splits[0].plan_index].task_index;
        TaskOutput::new(engine, output, 'm', task_index, sub_splits.len(), has_part)
    };
    by_task.map(create_task_output).collect()
}

/// Sends a mapper's records to the shuffle, and its named outputs directly to their files.
struct ShuffleSink<'a, 'shared, 'job, 'spill> {
    collector: &'a mut Collector<'shared, 'job>,
    named_writer: SegmentWriter<'a, 'job, 'spill>,
}

impl Sink for ShuffleSink<'_, '_, '_, '_> {
    fn write(&mut self, batch: Batch) -> Result<()> {
        self.collector.write(batch)
    }

    fn write_named(&mut self, name: &str, types: &PairType, batch: Batch) -> Result<()> {
        self.named_writer.write_named(name, types, batch)
    }
}
