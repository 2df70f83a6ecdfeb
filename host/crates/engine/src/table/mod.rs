//! The tables that collect map output and are flushed to sorted runs.
//!
//! A [`Table`] decides when its buffer hashes keys and when it is flushed. A [`TableWriter`]
//! inserts records and flushes, and a [`SharedTable`] has a table for each shard of the keys.

mod batching;
mod buffer;
mod flush;
mod hasher;
mod index;
mod shard_buffers;
mod shards;
mod writer;

use mrhost_common::record::Batch;

pub(crate) use self::batching::try_for_each_batch;
use self::buffer::{Buffer, Layout};
pub(crate) use self::shard_buffers::ShardBuffers;
pub(crate) use self::shards::{SharedTable, SubSplitRange};
pub(crate) use self::writer::TableWriter;
use crate::runs::Run;
use crate::{Partitioning, Settings, Shuffle};

/// If records are not aggregated into rows, a buffer that fits in the cache sorts fastest.
const TARGET_SORT_BYTES: usize = 8 << 20;
/// Many runs slow the merge, so the target size grows by `TARGET_SORT_BYTES` per this many runs.
const RUNS_PER_STEP: usize = 128;
/// The number of rows from which the rate of repeated keys can be estimated.
const SAMPLE_ROW_COUNT: usize = 1 << 18;

/// Map output, in input order for each key.
pub(crate) struct Table {
    pub buffer: Buffer,
    pub runs: Vec<Run>,
    /// The maximum memory of the buffer, in bytes.
    max_bytes: usize,
    flush_count: usize,
    /// The buffer's row count and record count at the previous checkpoint, at half of
    /// `next_checkpoint_bytes`.
    checkpoint_counts: Option<(usize, usize)>,
    next_checkpoint_bytes: usize,
}

/// False if records with one key may belong to different partitions.
fn may_hash(shuffle: &Shuffle) -> bool {
    shuffle.reducer_count == 1 || !matches!(shuffle.partitioning, Partitioning::ByRecord(_))
}

/// Whether the job's combiner can fold values in place within a buffer.
pub(crate) fn can_fold(shuffle: &Shuffle) -> bool {
    get_total_shape(shuffle).is_some()
}

/// The width and the number of the values that make a total, if the combiner folds.
fn get_total_shape(shuffle: &Shuffle) -> Option<(usize, usize)> {
    let slot_count = shuffle.combiner.as_ref()?.get_slot_count().filter(|_| may_hash(shuffle));
    shuffle.types.value.fixed_width().zip(slot_count)
}

impl Table {
    pub fn new(shuffle: &Shuffle, max_bytes: usize) -> Self {
        let buffer = create_buffer(shuffle, may_hash(shuffle));
        Self {
            buffer,
            runs: Vec::new(),
            max_bytes,
            flush_count: 0,
            checkpoint_counts: None,
            next_checkpoint_bytes: TARGET_SORT_BYTES,
        }
    }

    /// Whether the buffer must be flushed before `batch` is inserted. A batch larger than the limit
    /// thus gets a run to itself.
    pub fn needs_flush(&mut self, batch: Batch, settings: &Settings) -> bool {
        self.buffer.estimate_bytes_with(batch) > self.max_bytes
            || self.has_reached_target_size(settings)
    }

    /// Whether the buffer has enough rows to estimate the rate of repeated keys.
    pub fn is_sample_complete(&self) -> bool {
        self.buffer.row_count() >= SAMPLE_ROW_COUNT
            || self.buffer.data_bytes() > 2 * TARGET_SORT_BYTES
    }

    /// Whether keys repeat enough for hashing, but so rarely that the table will be large.
    pub fn has_high_cardinality(&self) -> bool {
        let row_count = self.buffer.row_count();
        self.should_hash(row_count, 0) && row_count > self.buffer.record_count / 2
    }

    /// Whether the buffer would gain nothing by growing.
    fn has_reached_target_size(&mut self, settings: &Settings) -> bool {
        let (row_count, logged_count) = (self.buffer.row_count(), self.buffer.log.len());
        let target_bytes =
            TARGET_SORT_BYTES * (1 + self.flush_count * settings.thread_count / RUNS_PER_STEP);
        // If runs will spill, they should be as long as possible.
        let runs_fit_in_memory = settings.shared_memory() > 32 * target_bytes;
        if self.buffer.is_hashing() && logged_count < row_count / 4 {
            return (self.is_sample_complete() && !self.should_hash(row_count, logged_count))
                || (runs_fit_in_memory && self.has_only_local_repeats());
        }
        runs_fit_in_memory && self.buffer.data_bytes() > target_bytes
    }

    /// Whether keys repeat often, yet new keys arrived as fast in the buffer's second half as in
    /// its first, like identifiers in source code. An empty buffer then finds nearly as many
    /// repeats, and fits in the cache.
    fn has_only_local_repeats(&mut self) -> bool {
        if self.buffer.data_bytes() < self.next_checkpoint_bytes {
            return false;
        }
        self.next_checkpoint_bytes *= 2;
        let (row_count, record_count) = (self.buffer.row_count(), self.buffer.record_count);
        self.checkpoint_counts.replace((row_count, record_count)).is_some_and(
            |(early_row_count, early_record_count)| {
                let early_key_rate = early_row_count as f64 / early_record_count as f64;
                let late_key_rate = (row_count - early_row_count) as f64
                    / (record_count - early_record_count) as f64;
                row_count < record_count / 2 && late_key_rate > early_key_rate * 0.75
            },
        )
    }

    /// Whether hashing is worthwhile, given `key_count` distinct keys in the buffer and
    /// `logged_count` repeated records that are logged instead of aggregated into a row.
    fn should_hash(&self, key_count: usize, logged_count: usize) -> bool {
        let record_count = self.buffer.record_count;
        let repeat_count = record_count - key_count;
        // Aggregated repeats are worthwhile even while rare, since their rate grows with every row.
        // Logged repeats save only their share of the sort.
        repeat_count > record_count / 2
            || repeat_count.saturating_sub(logged_count) * 96 > record_count
    }

    /// Empties the buffer after a flush that found `key_count` distinct keys.
    pub fn reset(&mut self, shuffle: &Shuffle, key_count: usize) {
        let Buffer { record_count, ref log, .. } = self.buffer;
        let was_hashing = self.buffer.is_hashing();
        let always_aggregates = can_fold(shuffle) || shuffle.types.value.fixed_width() == Some(0);
        let logged_count = if was_hashing || always_aggregates { log.len() } else { record_count };
        match may_hash(shuffle) && self.should_hash(key_count, logged_count) {
            is_hashing if is_hashing == was_hashing => self.buffer.clear(),
            is_hashing => self.buffer = create_buffer(shuffle, is_hashing),
        }
        self.flush_count += 1;
        // Each flush duplicates some keys across runs, so flushes get rarer on a long input.
        (self.checkpoint_counts, self.next_checkpoint_bytes) =
            (None, TARGET_SORT_BYTES * (1 + self.flush_count / 8));
    }
}

fn create_buffer(shuffle: &Shuffle, is_hashing: bool) -> Buffer {
    if is_hashing && let Some((width, slot_count)) = get_total_shape(shuffle) {
        return Buffer::for_totals(width, slot_count);
    }
    let width = shuffle.types.value.fixed_width().filter(|_| !is_hashing);
    Buffer::new(width.map_or(Layout::Latest, Layout::Fixed), is_hashing)
}
