//! Collecting the first key of each group into sorted runs.

use std::iter;

use anyhow::Result;
use mrhost_abi::batch::STARTS_GROUP;
use mrhost_common::record::{Batch, BatchBuf, Record, Source, Span};

use super::GroupVerifier;
use crate::Engine;
use crate::key_order::KeyOrder;
use crate::runs::RunWriter;
use crate::sort::merge_sort;
use crate::spool::Spiller;

const MAX_BUFFER_BYTES: usize = 8 << 20;

/// One thread's buffer of keys, each with its partition as the value.
pub(crate) struct GroupKeyCollector<'a> {
    engine: Engine<'a>,
    verifier: &'a GroupVerifier<'a>,
    keys: BatchBuf,
    spiller: Spiller<'a>,
}

impl<'a> GroupKeyCollector<'a> {
    pub fn new(engine: Engine<'a>, verifier: &'a GroupVerifier) -> Self {
        let spiller = Spiller::new(&engine.settings.scratch_directory);
        Self { engine, verifier, keys: BatchBuf::default(), spiller }
    }

    /// Passes `groups` to `consume`, and collects all of their keys, even if `consume` returns
    /// early.
    pub fn observe(
        &mut self,
        partition: u32,
        groups: &mut dyn Source,
        consume: impl FnOnce(&mut dyn Source) -> Result<()>,
    ) -> Result<()> {
        let mut observed = ObservedGroups { collector: self, partition, groups };
        consume(&mut observed)?;
        while observed.next_batch()?.is_some() {}
        Ok(())
    }

    /// Passes the remaining keys to the verifier.
    pub fn finish(mut self) -> Result<()> {
        if self.keys.records.is_empty() { Ok(()) } else { self.write_run() }
    }

    fn collect_keys(&mut self, partition: u32, batch: Batch) -> Result<()> {
        for (record, mark) in iter::zip(batch.records, batch.marks) {
            if mark & STARTS_GROUP != 0 {
                self.keys.push(record.key.get(batch.heap), &partition.to_le_bytes());
            }
        }
        // The merges have most of the thread's working memory.
        let limit = (self.engine.settings.working_memory() / 8).min(MAX_BUFFER_BYTES);
        if self.get_buffered_bytes() > limit { self.write_run() } else { Ok(()) }
    }

    fn get_buffered_bytes(&self) -> usize {
        size_of_val(&self.keys.records[..]) + self.keys.heap.len()
    }

    fn write_run(&mut self) -> Result<()> {
        let mut order = KeyOrder::new(&self.verifier.by_group, self.engine.job_context)?;
        let (heap, byte_count) = (&self.keys.heap, self.get_buffered_bytes());
        let mut sorted = Vec::from_iter(&self.keys.records);
        let mut is_after =
            |a: &Record, b: &Record| Ok(order.compare(a.key.get(heap), b.key.get(heap))?.is_gt());
        merge_sort(&mut sorted, &mut Vec::new(), &mut is_after)?;

        let mut writer = RunWriter::new(self.engine, &mut self.spiller, byte_count);
        writer.start_partition(0)?;
        for Record { key, value } in sorted {
            writer.push(
                Span::from_words(key.words(), heap),
                false,
                Span::from_words(value.words(), heap),
                1,
            )?;
        }
        let run = writer.finish()?;
        self.verifier.runs.lock().push(run);
        self.keys.clear();
        Ok(())
    }
}

struct ObservedGroups<'a, 'job> {
    collector: &'a mut GroupKeyCollector<'job>,
    partition: u32,
    groups: &'a mut dyn Source,
}

impl Source for ObservedGroups<'_, '_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        let Some(batch) = self.groups.next_batch()? else { return Ok(None) };
        self.collector.collect_keys(self.partition, batch)?;
        Ok(Some(batch))
    }

    fn locate(&self, index: usize) -> Option<String> {
        self.groups.locate(index)
    }
}
