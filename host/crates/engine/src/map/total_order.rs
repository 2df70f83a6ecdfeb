//! Computes the key ranges of a total order by mapping a sample of the input.
//!
//! The sample depends only on the input and its splits, never on threads or memory.

use std::sync::Arc;

use anyhow::Result;
use mrhost_common::record::{Batch, PairType};

use super::mappers::Mappers;
use crate::key_order::KeyOrder;
use crate::partition::RangeBoundary;
use crate::plan::{Plan, select_samples};
use crate::sort::merge_sort;
use crate::{JobContext, Partitioning, Shuffle, Sink};

/// Every second key is dropped whenever the sample grows past this size.
const MAX_SAMPLE_BYTES: usize = 8 << 20;

/// The ascending range boundaries of the job's total order, if it has one. A partition without a
/// boundary stays empty.
pub(crate) fn compute_range_boundaries(
    plan: &Plan,
    shuffle: &Shuffle,
) -> Result<Vec<RangeBoundary>> {
    if !matches!(shuffle.partitioning, Partitioning::TotalOrder) || shuffle.reducer_count == 1 {
        return Ok(Vec::new());
    }
    // A separate context keeps the sample out of the job's counters.
    let job_context = Arc::new(JobContext::default());
    let boundaries = sample_keys(plan, shuffle, &job_context).and_then(|keys| {
        let mut order = KeyOrder::new(shuffle, &job_context)?;
        let mut keys = Vec::from_iter(keys.iter().map(Vec::as_slice));
        merge_sort(&mut keys, &mut Vec::new(), &mut |a, b| Ok(order.compare(a, b)?.is_gt()))?;
        let get_first_key = |partition: u32| {
            keys.get(partition as usize * keys.len() / shuffle.reducer_count as usize)
        };
        let starts = (1..shuffle.reducer_count)
            .filter_map(|partition| Some((*get_first_key(partition)?, partition)));
        let starts = Vec::from_iter(starts);
        // Store each key once, since a long key may be the boundary of thousands of partitions.
        let distinct = starts.chunk_by(|a, b| std::ptr::eq(a.0, b.0)).filter_map(<[_]>::last);
        Ok(distinct.map(|&(key, partition)| RangeBoundary { key: key.into(), partition }).collect())
    });
    job_context.cancellation.take_first_error(boundaries)
}

fn sample_keys(
    plan: &Plan,
    shuffle: &Shuffle,
    job_context: &Arc<JobContext>,
) -> Result<Vec<Vec<u8>>> {
    let mut mappers = Mappers::new(plan, job_context);
    let mut sample = KeySample { keys: Vec::new(), byte_count: 0, seen_count: 0, stride: 1 };
    for (sub_split, max_batch_count) in select_samples(plan, shuffle.reducer_count) {
        mappers.run(&sub_split, max_batch_count, &mut sample)?;
    }
    Ok(sample.keys)
}

/// A sink that keeps every `stride`th key.
struct KeySample {
    keys: Vec<Vec<u8>>,
    byte_count: usize,
    seen_count: usize,
    stride: usize,
}

impl Sink for KeySample {
    fn write(&mut self, batch: Batch) -> Result<()> {
        let get_memory_size = |key: &[u8]| key.len() + 2 * size_of::<Vec<u8>>();
        for (key, _) in batch.pairs() {
            if self.seen_count.is_multiple_of(self.stride) {
                self.keys.push(key.to_vec());
                self.byte_count += get_memory_size(key);
            }
            self.seen_count += 1;
            if self.byte_count > MAX_SAMPLE_BYTES && self.keys.len() > 1 {
                self.keys = std::mem::take(&mut self.keys).into_iter().step_by(2).collect();
                self.byte_count = self.keys.iter().map(|key| get_memory_size(key)).sum();
                self.stride *= 2;
            }
        }
        Ok(())
    }

    fn write_named(&mut self, _: &str, _: &PairType, _: Batch) -> Result<()> {
        Ok(())
    }
}
