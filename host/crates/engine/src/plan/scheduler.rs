//! Work stealing that gives each thread contiguous ranges of sub-splits.
//!
//! A thread's buffer can then hold many sub-splits and still keep values in input order.

use std::ops::Range;

use parking_lot::Mutex;

use super::SubSplit;

/// Opening a sub-split costs about as much as mapping this many bytes.
const OPEN_COST_BYTES: u64 = 4 << 10;

pub(crate) struct WorkStealingScheduler {
    /// For each thread, the indices of the sub-splits that it has not started.
    pending_ranges: Mutex<Vec<Range<usize>>>,
    /// Prefix sums of the sub-splits' costs. The last element is the total.
    cumulative_costs: Vec<u64>,
}

impl WorkStealingScheduler {
    pub fn new(sub_splits: &[SubSplit], thread_count: usize) -> Self {
        let mut cumulative_costs = vec![0];
        for (index, sub_split) in sub_splits.iter().enumerate() {
            cumulative_costs.push(
                cumulative_costs[index] + OPEN_COST_BYTES + sub_split.range.end
                    - sub_split.range.start,
            );
        }
        let thread_count = thread_count.max(1) as u64;
        let get_boundary = |thread_index| {
            cumulative_costs.partition_point(|&cost| {
                cost < cumulative_costs[sub_splits.len()] * thread_index / thread_count
            })
        };
        let pending_ranges = Vec::from_iter(
            (0..thread_count)
                .map(|thread_index| get_boundary(thread_index)..get_boundary(thread_index + 1)),
        );
        Self { pending_ranges: pending_ranges.into(), cumulative_costs }
    }

    /// Returns the first sub-split of a new range: the thread's own range, or else the second half
    /// of the range with the highest remaining cost.
    pub fn begin_range(&self, thread_index: usize) -> Option<usize> {
        let mut pending_ranges = self.pending_ranges.lock();
        if pending_ranges[thread_index].is_empty() {
            let get_cost = |range: &&mut Range<usize>| {
                self.cumulative_costs[range.end] - self.cumulative_costs[range.start]
            };
            let largest_range = pending_ranges.iter_mut().max_by_key(get_cost)?;
            let stolen = largest_range.start.midpoint(largest_range.end)..largest_range.end;
            largest_range.end = stolen.start;
            pending_ranges[thread_index] = stolen;
        }
        pending_ranges[thread_index].next()
    }

    /// Claims the first sub-split that no thread has started, as a range of its own.
    pub fn claim_earliest(&self) -> Option<usize> {
        let mut pending_ranges = self.pending_ranges.lock();
        pending_ranges
            .iter_mut()
            .filter(|range| range.start < range.end)
            .min_by_key(|range| range.start)?
            .next()
    }

    /// Claims `sub_split_index` to extend the thread's range, unless another thread has claimed it.
    pub fn claim_next(&self, thread_index: usize, sub_split_index: usize) -> Option<usize> {
        let own_range = &mut self.pending_ranges.lock()[thread_index];
        if own_range.start == sub_split_index { own_range.next() } else { None }
    }
}
