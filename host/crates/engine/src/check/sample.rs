//! The part of the input that a check reads.

use std::sync::Arc;

use anyhow::Result;

use super::CheckOptions;
use super::records::TaskRecords;
use crate::JobContext;
use crate::map::Mappers;
use crate::plan::{Plan, SubSplit};

/// The maximum number of splits, and their total size, that are read from each of the job's inputs.
const MAX_SPLIT_COUNT: usize = 16;
const MAX_SAMPLE_BYTES: u64 = 1 << 20;
/// The limit in batches, for files that must be read from their start and may be compressed.
const MAX_BATCH_COUNT: usize = 32;

/// The starts of splits spread over each input, and all output of the tool's earlier jobs.
pub(super) struct Sample<'a> {
    plan: &'a Plan<'a>,
    ranges: Vec<SampleRange>,
}

struct SampleRange {
    sub_split: SubSplit,
    max_batch_count: usize,
    /// The maximum number of splits that a real run could divide it into.
    max_part_count: u64,
}

impl<'a> Sample<'a> {
    /// A sample that is `divisor` times smaller than the default.
    pub fn new(plan: &'a Plan, options: CheckOptions, divisor: u64) -> Result<Self> {
        let mut ranges = Vec::new();
        let tasks = Vec::from_iter(plan.tasks.iter().enumerate());
        for tasks in tasks.chunk_by(|(_, a), (_, b)| a.input_index == b.input_index) {
            let (whole, sampled): (Vec<_>, Vec<_>) =
                tasks.iter().partition(|(_, task)| options.is_read_whole(task.file));
            let selected = sampled.iter().step_by(sampled.len().div_ceil(MAX_SPLIT_COUNT).max(1));
            let task_count = selected.len().max(1);
            let limits = (
                (MAX_SAMPLE_BYTES / divisor / task_count as u64).max(1),
                (MAX_BATCH_COUNT / divisor as usize / task_count).max(1),
            );
            let whole = whole.iter().map(|task| (task, (u64::MAX, usize::MAX)));
            for (&&(index, task), (max_bytes, max_batch_count)) in
                whole.chain(selected.map(|task| (task, limits)))
            {
                let splits = plan.inputs[task.input_index].format.compute_splits(task.file)?;
                let mut sub_split =
                    SubSplit { plan_index: index, sub_split_index: 0, range: task.range.clone() };
                ranges.push(if splits.iter().all(|split| split.is_divisible) {
                    let len = task.len().min(max_bytes);
                    sub_split.range.end = sub_split.range.start + len;
                    let max_part_count = len.min(task.len() / options.min_split_size.max(1)).max(1);
                    SampleRange { sub_split, max_batch_count: usize::MAX, max_part_count }
                } else {
                    SampleRange { sub_split, max_batch_count, max_part_count: 1 }
                });
            }
        }
        ranges.sort_by_key(|range| range.sub_split.plan_index);
        Ok(Self { plan, ranges })
    }

    /// The output of each map task, with each divisible split divided into `part_count` parts.
    pub fn map(&self, part_count: u64, job_context: &Arc<JobContext>) -> Result<Vec<TaskRecords>> {
        let (mut mappers, mut tasks) = (Mappers::new(self.plan, job_context), Vec::new());
        for SampleRange { sub_split, max_batch_count, max_part_count } in &self.ranges {
            let (whole, part_count) = (&sub_split.range, part_count.min(*max_part_count));
            let len = whole.end - whole.start;
            let get_boundary = |part_index| {
                if part_index == part_count {
                    whole.end
                } else {
                    whole.start + len / part_count * part_index
                }
            };
            for part_index in 0..part_count {
                let mut emitted = TaskRecords::default();
                let sub_split = SubSplit {
                    range: get_boundary(part_index)..get_boundary(part_index + 1),
                    ..*sub_split
                };
                mappers.run(&sub_split, *max_batch_count, &mut emitted)?;
                tasks.push(emitted);
            }
        }
        Ok(tasks)
    }
}
