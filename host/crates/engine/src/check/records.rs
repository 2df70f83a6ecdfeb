//! Records in plain vectors, as a stage's output and as its input.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, ensure};
use mrhost_abi::batch::STARTS_GROUP;
use mrhost_common::record::{Batch, BatchBuf, PairType, Source};

use crate::{Shuffle, Sink};

/// An encoded key and value.
#[derive(Clone)]
pub(super) struct Pair {
    pub key: Vec<u8>,
    pub value: Vec<u8>,
}

/// All that one task has emitted.
#[derive(Default)]
pub(super) struct TaskRecords {
    pub records: Vec<Pair>,
    pub named: BTreeMap<String, (PairType, Vec<Pair>)>,
    byte_count: usize,
}

/// The maximum output of one task, and the approximate allocator overhead of each record.
const MAX_OUTPUT_BYTES: usize = 64 << 20;
const RECORD_OVERHEAD_BYTES: usize = 96;

/// The error for a task whose output exceeds `MAX_OUTPUT_BYTES`.
#[derive(Debug)]
pub(super) struct OutputLimitExceeded;

impl fmt::Display for OutputLimitExceeded {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "the smallest sample produces over {} MiB of output in one task, \
             which is too much to check",
            MAX_OUTPUT_BYTES >> 20
        )
    }
}

impl TaskRecords {
    fn check_size_limit(&mut self, batch: Batch) -> Result<()> {
        self.byte_count += batch
            .pairs()
            .map(|(key, value)| key.len() + value.len() + RECORD_OVERHEAD_BYTES)
            .sum::<usize>();
        ensure!(self.byte_count <= MAX_OUTPUT_BYTES, OutputLimitExceeded);
        Ok(())
    }

    pub fn replay(&self, sink: &mut dyn Sink) -> Result<()> {
        split_into_batches(&self.records).try_for_each(|batch| sink.write(batch.as_batch()))?;
        self.named.iter().try_for_each(|(name, (types, records))| {
            split_into_batches(records)
                .try_for_each(|batch| sink.write_named(name, types, batch.as_batch()))
        })
    }
}

impl Sink for TaskRecords {
    fn write(&mut self, batch: Batch) -> Result<()> {
        self.check_size_limit(batch)?;
        self.records.extend(copy_pairs(batch));
        Ok(())
    }

    fn write_named(&mut self, name: &str, types: &PairType, batch: Batch) -> Result<()> {
        self.check_size_limit(batch)?;
        let (_, records) = self.named.entry(name.into()).or_insert((types.clone(), Vec::new()));
        records.extend(copy_pairs(batch));
        Ok(())
    }
}

fn copy_pairs(batch: Batch) -> impl Iterator<Item = Pair> {
    batch.pairs().map(|(key, value)| Pair { key: key.into(), value: value.into() })
}

pub(super) fn split_into_batches(records: &[Pair]) -> impl Iterator<Item = BatchBuf> {
    records.chunks(BatchBuf::RECORDS).map(|chunk| {
        let mut batch = BatchBuf::default();
        chunk.iter().for_each(|Pair { key, value }| batch.push(key, value));
        batch
    })
}

/// Groups of records as one batch for a reducer or a combiner.
pub(super) struct GroupedSource<'a> {
    shuffle: &'a Shuffle,
    batch: BatchBuf,
    is_exhausted: bool,
}

impl<'a> GroupedSource<'a> {
    pub fn new<'r>(shuffle: &'a Shuffle, groups: impl IntoIterator<Item = &'r [Pair]>) -> Self {
        let mut batch = BatchBuf::default();
        for (index, Pair { key, value }) in
            groups.into_iter().flat_map(|group| group.iter().enumerate())
        {
            batch.push(key, value);
            batch.marks.push(if index == 0 { STARTS_GROUP | 1 } else { 1 });
        }
        Self { shuffle, is_exhausted: batch.records.is_empty(), batch }
    }
}

impl Source for GroupedSource<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        Ok((!std::mem::replace(&mut self.is_exhausted, true)).then(|| self.batch.as_batch()))
    }

    fn locate(&self, index: usize) -> Option<String> {
        Some(
            self.shuffle
                .format_key_location(self.batch.records.get(index)?.key.get(&self.batch.heap)),
        )
    }
}
