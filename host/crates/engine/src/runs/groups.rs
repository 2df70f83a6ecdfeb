//! A merge as a reducer's input.

use anyhow::Result;
use mrhost_abi::batch::STARTS_GROUP;
use mrhost_common::record::{Batch, BatchBuf, Datum, Record, Source, Span};

use super::Merge;
use super::merge::Next;
use crate::{JobContext, Shuffle};

/// Batches of a merge's items, marked where groups start.
pub(crate) struct Groups<'a, 'order> {
    /// `None` once it has ended.
    merge: Option<Merge<'a, 'order>>,
    shuffle: &'a Shuffle,
    job_context: &'a JobContext,
    batch: &'a mut BatchBuf,
    by_whole_key: bool,
    head_starts_group: bool,
    /// The mask of the merge key's bits that identify the current group, if they all fit in it.
    group_mask: Option<u128>,
    pub group_count: u64,
    pub record_count: u64,
}

impl<'a, 'order> Groups<'a, 'order> {
    /// Groups as the job's reducer sees them.
    pub fn new(
        merge: Option<Merge<'a, 'order>>,
        shuffle: &'a Shuffle,
        job_context: &'a JobContext,
        batch: &'a mut BatchBuf,
    ) -> Self {
        let by_whole_key = merge.as_ref().is_none_or(|merge| merge.order.groups_by_whole_key());
        Self {
            merge,
            shuffle,
            job_context,
            batch,
            by_whole_key,
            head_starts_group: true,
            group_mask: None,
            group_count: 0,
            record_count: 0,
        }
    }

    /// Makes each distinct key a group, as a combiner needs.
    pub fn by_whole_key(self) -> Self {
        Self { by_whole_key: true, ..self }
    }
}

impl Source for Groups<'_, '_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        self.job_context.cancellation.check_cancelled_and_heartbeat()?;
        let Some(merge) = &mut self.merge else { return Ok(None) };
        let batch = &mut *self.batch;
        let (by_whole_key, mut starts_group) = (self.by_whole_key, self.head_starts_group);
        let (mut group_mask, mut is_same_key, mut key) = (self.group_mask, false, Datum::EMPTY);
        let BatchBuf { records, marks, heap, .. } = batch;
        records.resize(BatchBuf::RECORDS, Record::default());
        marks.resize(BatchBuf::RECORDS, 0);
        heap.clear();
        let mut count = 0;
        for (record, mark) in records.iter_mut().zip(&mut *marks) {
            let (head, merge_key) = (merge.head(), merge.winner);
            let item = head.item();
            if !by_whole_key && starts_group {
                let len = merge.order.get_group_prefix_len(head.key().bytes());
                group_mask = len.and_then(|len| merge.encoder.get_prefix_mask(len));
            }
            if item.key.is_inline() || !is_same_key {
                key = Span::copy(&item.key, head.block(), heap);
            }
            *record = Record { key, value: Span::copy(&item.value, head.block(), heap) };
            *mark = item.repeat_count | if starts_group { STARTS_GROUP } else { 0 };
            count += 1;

            // Read from the batch: if `key` were borrowed, it could not stay in registers.
            let get_previous_key = || record.key.get(heap);
            is_same_key = match merge.advance()? {
                Next::SameKey => true,
                Next::OtherKey => false,
                Next::Unknown => merge.head().key().bytes() == get_previous_key(),
                Next::End => {
                    (self.merge, starts_group) = (None, true);
                    break;
                }
            };
            starts_group = match group_mask {
                _ if by_whole_key => !is_same_key,
                Some(mask) => merge_key.differs_in(mask, merge.winner),
                None => !is_same_key && !merge.is_head_in_group(get_previous_key())?,
            };
            if heap.len() >= BatchBuf::HEAP {
                break;
            }
        }
        records.truncate(count);
        marks.truncate(count);
        self.group_count += marks.iter().filter(|&mark| mark & STARTS_GROUP != 0).count() as u64;
        self.record_count += marks.iter().map(|mark| u64::from(mark & !STARTS_GROUP)).sum::<u64>();
        (self.head_starts_group, self.group_mask) = (starts_group, group_mask);
        batch.continues = !starts_group;
        Ok(Some(batch.as_batch()))
    }

    fn locate(&self, index: usize) -> Option<String> {
        Some(
            self.shuffle
                .format_key_location(self.batch.records.get(index)?.key.get(&self.batch.heap)),
        )
    }
}
