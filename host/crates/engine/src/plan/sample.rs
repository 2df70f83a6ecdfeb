//! Selects the parts of the input whose keys determine the ranges of a total order.

use super::{MapTask, Plan, SubSplit};

const SAMPLES_PER_REDUCER: u64 = 16;
const MIN_SAMPLE_COUNT: u64 = 64;
const MAX_SAMPLE_COUNT: u64 = 4096;
/// The size of a sample of a divisible task.
const SAMPLE_SIZE_BYTES: u64 = 8 << 10;
/// An indivisible task is read from its start, this many batches for each sample that falls in it.
const BATCHES_PER_SAMPLE: usize = 4;

/// Evenly spaced sub-splits, each with the maximum number of batches to map from it.
pub(crate) fn select_samples(plan: &Plan, reducer_count: u32) -> Vec<(SubSplit, usize)> {
    let sample_count =
        (u64::from(reducer_count) * SAMPLES_PER_REDUCER).clamp(MIN_SAMPLE_COUNT, MAX_SAMPLE_COUNT);
    let total_bytes: u64 = plan.tasks.iter().map(MapTask::len).sum();
    let spacing = (total_bytes / sample_count).max(SAMPLE_SIZE_BYTES);
    let mut samples = Vec::new();
    // The distance from the current task's start to the next sample.
    let mut next_offset = 0;
    for (plan_index, task) in plan.tasks.iter().enumerate() {
        let starts = (task.range.start + next_offset..task.range.end).step_by(spacing as usize);
        let start_count = starts.clone().count();
        let create_sub_split = |range| SubSplit { plan_index, sub_split_index: 0, range };
        if task.is_divisible {
            let ranges = starts.map(|start| start..task.range.end.min(start + SAMPLE_SIZE_BYTES));
            samples.extend(ranges.map(|range| (create_sub_split(range), usize::MAX)));
        } else if start_count > 0 {
            samples.push((create_sub_split(task.range.clone()), start_count * BATCHES_PER_SAMPLE));
        }
        next_offset = next_offset + start_count as u64 * spacing - task.len();
    }
    samples
}
