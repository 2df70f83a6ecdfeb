//! One thread's records, buffered by shard before they are written to the shared table.

use std::mem;

use mrhost_common::record::{Batch, BatchBuf, Record, Span};

use super::hasher::KeyHasher;

/// The records for one shard, in order.
pub(crate) type ShardBatches = Vec<BatchBuf>;

#[derive(Default)]
pub(crate) struct ShardBuffers {
    /// For each shard, the batch being filled and the full ones before it.
    by_shard: Vec<(BatchBuf, ShardBatches)>,
    /// Empty batches for reuse. All shards share them, since any shard may be the busiest next.
    free_batches: Vec<BatchBuf>,
    full_bytes: usize,
}

fn measure_batch(batch: &BatchBuf) -> usize {
    size_of_val(&batch.records[..]) + batch.heap.len()
}

impl ShardBuffers {
    /// The size of the full batches, which approximates the memory in use.
    pub fn buffered_bytes(&self) -> usize {
        self.full_bytes
    }

    /// Appends each record of `batch` to the buffer of its key's shard.
    pub(super) fn buffer_batch(&mut self, batch: Batch, hasher: &KeyHasher, shard_count: usize) {
        self.by_shard.resize_with(shard_count, Default::default);
        for record in batch.records {
            let hash = hasher.hash(record.key.words(), batch.heap).1;
            let shard_index = (u128::from(hash) * shard_count as u128) >> u64::BITS;
            let (current_batch, full_batches) = &mut self.by_shard[shard_index as usize];
            let key = Span::copy(&record.key, batch.heap, &mut current_batch.heap);
            let value = Span::copy(&record.value, batch.heap, &mut current_batch.heap);
            current_batch.records.push(Record { key, value });
            if current_batch.is_full() {
                self.full_bytes += measure_batch(current_batch);
                full_batches
                    .push(mem::replace(current_batch, self.free_batches.pop().unwrap_or_default()));
            }
        }
    }

    pub fn take_batches(&mut self, shard_index: usize) -> ShardBatches {
        let Some((current_batch, full_batches)) = self.by_shard.get_mut(shard_index) else {
            return ShardBatches::new();
        };
        self.full_bytes -= full_batches.iter().map(measure_batch).sum::<usize>();
        if !current_batch.records.is_empty() {
            full_batches
                .push(mem::replace(current_batch, self.free_batches.pop().unwrap_or_default()));
        }
        mem::take(full_batches)
    }

    /// Keeps `batches` for reuse, but frees the capacity that an oversized key needed.
    pub fn recycle(&mut self, batches: ShardBatches) {
        for mut batch in batches {
            batch.clear();
            batch.heap.shrink_to(2 * BatchBuf::HEAP);
            self.free_batches.push(batch);
        }
    }
}
