//! Splits a partition into key ranges that threads can reduce in parallel.

use crate::Shuffle;
use crate::key_order::GroupFields;
use crate::runs::Run;

const RANGES_PER_THREAD: usize = 8;
/// Small ranges leave little output pending in the reorder buffer.
const MAX_RANGE_BYTES: usize = 2 << 20;
/// In each run, a range first skips up to one index entry's span of records that precede it.
const MIN_INDEX_ENTRIES_PER_RUN: usize = 4;
const SAMPLES_PER_RANGE: usize = 64;

/// Returns ascending keys, each between two groups, that split `partition` into similar-sized
/// ranges.
pub(super) fn compute_boundaries<'a>(
    shuffle: &Shuffle,
    runs: &'a [Run],
    partition: u32,
    bytes_per_thread: usize,
) -> Vec<&'a [u8]> {
    let segments = Vec::from_iter(runs.iter().filter_map(|run| run.find_segment(partition)));
    let max_entry_spans = segments
        .iter()
        .filter_map(|segment| segment.sparse_index.iter().map(|entry| entry.byte_count).max());
    let overlap_bytes: usize = max_entry_spans.sum();
    let range_bytes = (bytes_per_thread / RANGES_PER_THREAD)
        .min(MAX_RANGE_BYTES)
        .max(overlap_bytes * MIN_INDEX_ENTRIES_PER_RUN);

    // Sorting every index entry would keep all other threads waiting. The step varies, since a
    // constant one would sample the same few keys in similar runs.
    let (step, mut byte_count) = (range_bytes / SAMPLES_PER_RANGE, 0);
    let mut samples = Vec::new();
    for entry in segments.iter().flat_map(|segment| &segment.sparse_index) {
        byte_count += entry.byte_count;
        if byte_count >= step / 2 + samples.len().wrapping_mul(0x9E37_79B9) % step.max(1) {
            samples.push((&*entry.key, std::mem::take(&mut byte_count)));
        }
    }
    samples.sort_unstable();

    let fields = GroupFields::new(shuffle);
    let (mut boundaries, mut byte_count) = (Vec::<&[u8]>::new(), 0);
    for (key, sample_bytes) in samples {
        let boundary = fields.as_ref().map_or(key, |fields| fields.extract_prefix(key));
        if byte_count >= range_bytes && boundaries.last().is_none_or(|&last| last < boundary) {
            boundaries.push(boundary);
            byte_count = 0;
        }
        byte_count += sample_bytes;
    }
    boundaries
}
