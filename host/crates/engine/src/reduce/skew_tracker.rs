//! Observes a reducer's input, to record its progress and its hot keys.

use anyhow::Result;
use mrhost_abi::batch::STARTS_GROUP;
use mrhost_common::record::{Batch, Source, Type};

use crate::metrics::MetricsRecorder;

/// No smaller group can slow a job down.
const MIN_HOT_KEY_RECORD_COUNT: u64 = 1000;

pub(super) struct SkewTrackingSource<'a> {
    groups: &'a mut dyn Source,
    key_type: &'a Type,
    metrics: &'a MetricsRecorder,
    /// The number of records in the current group so far.
    record_count: u64,
    hot_key_threshold: u64,
}

impl<'a> SkewTrackingSource<'a> {
    pub fn new(
        groups: &'a mut dyn Source,
        key_type: &'a Type,
        metrics: &'a MetricsRecorder,
    ) -> Self {
        Self {
            groups,
            key_type,
            metrics,
            record_count: 0,
            hot_key_threshold: MIN_HOT_KEY_RECORD_COUNT,
        }
    }
}

impl Source for SkewTrackingSource<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        let Some(batch) = self.groups.next_batch()? else { return Ok(None) };
        let get_repeat_count = |mark: &u32| u64::from(mark & !STARTS_GROUP);
        let batch_record_count = batch.marks.iter().map(get_repeat_count).sum();
        self.metrics.add_reduced_records(batch_record_count);

        // In most batches, only a group that crosses a batch boundary can be hot.
        let starts_group = |mark: &u32| mark & STARTS_GROUP != 0;
        let last_start = batch.marks.iter().rposition(starts_group).unwrap_or(0);
        let mut end = 0;
        while end < batch.marks.len() {
            let start = if end > 0 && batch_record_count < self.hot_key_threshold {
                last_start
            } else {
                end
            };
            let marks = &batch.marks[start..];
            end = start + 1 + marks[1..].iter().take_while(|mark| !starts_group(mark)).count();
            self.record_count *= u64::from(!starts_group(&marks[0]));
            self.record_count += marks[..end - start].iter().map(get_repeat_count).sum::<u64>();
            let is_group_complete = end < batch.marks.len() || !batch.continues;
            if is_group_complete && self.record_count >= self.hot_key_threshold {
                let key = self.key_type.format_excerpt(batch.records[end - 1].key.get(batch.heap));
                self.hot_key_threshold =
                    self.metrics.add_hot_key(self.record_count, key).max(MIN_HOT_KEY_RECORD_COUNT);
            }
        }
        Ok(Some(batch))
    }

    fn locate(&self, index: usize) -> Option<String> {
        self.groups.locate(index)
    }
}
