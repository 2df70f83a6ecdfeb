//! A reference implementation of the shuffle and the reduce phase.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::records::{GroupedSource, Pair, TaskRecords, split_into_batches};
use crate::counters::FrameworkCounter;
use crate::key_order::KeyOrder;
use crate::partition::{partition_by_hash, validate_partition};
use crate::reduce::with_final_totals;
use crate::sort::merge_sort;
use crate::stage::OperatorCache;
use crate::{JobContext, OperatorStage, PartitionerStage, Partitioning, Shuffle, TaskId};

/// How often the combiner runs on a map task's values.
#[derive(Clone, Copy)]
pub(super) enum Combining {
    Never,
    Once,
    /// On small chunks of uneven size, then on chunks of its own results, and then on all values.
    Repeatedly,
}

pub(super) struct Model<'a> {
    shuffle: &'a Shuffle,
    job_context: &'a Arc<JobContext>,
    pub order: KeyOrder<'a>,
}

impl<'a> Model<'a> {
    pub fn new(shuffle: &'a Shuffle, job_context: &'a Arc<JobContext>) -> Result<Self> {
        Ok(Self { shuffle, job_context, order: KeyOrder::new(shuffle, job_context)? })
    }

    /// Takes the map tasks' records, and adds the reduce tasks to `tasks`.
    pub fn shuffle_and_reduce(
        mut self,
        tasks: &mut Vec<TaskRecords>,
        combining: Combining,
    ) -> Result<()> {
        let mut partitions = vec![Vec::new(); self.shuffle.reducer_count as usize];
        for task in tasks.iter_mut() {
            let (records, mut by_partition) =
                (mem::take(&mut task.records), BTreeMap::<_, Vec<_>>::new());
            for (partition, record) in self.assign_partitions(&records)?.into_iter().zip(records) {
                by_partition.entry(partition).or_default().push(record);
            }
            for (partition, records) in by_partition {
                partitions[partition as usize].extend(self.combine(records, combining)?);
            }
        }
        for (partition, records) in partitions.into_iter().enumerate() {
            let groups = self.group_records(&records)?;
            let emitted = self.reduce_groups(partition, &groups)?;
            self.job_context.increment_counter(FrameworkCounter::ReduceInput, records.len() as u64);
            self.job_context.increment_counter(FrameworkCounter::ReduceGroups, groups.len() as u64);
            self.job_context
                .increment_counter(FrameworkCounter::ReduceOutput, emitted.records.len() as u64);
            tasks.push(emitted);
        }
        Ok(())
    }

    /// Each record's partition.
    pub fn assign_partitions(&self, records: &[Pair]) -> Result<Vec<u32>> {
        let shuffle = self.shuffle;
        match &shuffle.partitioning {
            Partitioning::Hash => {
                records.iter().map(|record| partition_by_hash(shuffle, &record.key)).collect()
            }
            Partitioning::ByKey(stage) | Partitioning::ByRecord(stage)
                if shuffle.reducer_count > 1 =>
            {
                let results = self
                    .call_partitioner(&**stage, records, shuffle.reducer_count)?
                    .into_iter()
                    .zip(records);
                results
                    .map(|(result, record)| {
                        validate_partition(&**stage, shuffle, result, &record.key)
                    })
                    .collect()
            }
            // A total order never splits a group, whatever its boundaries are.
            _ => Ok(vec![0; records.len()]),
        }
    }

    /// The unvalidated result of the partitioner `stage` for each record.
    pub fn call_partitioner(
        &self,
        stage: &dyn PartitionerStage,
        records: &[Pair],
        reducer_count: u32,
    ) -> Result<Vec<i64>> {
        let (mut instance, mut results) =
            (stage.create_partitioner(self.job_context)?, vec![0; records.len()]);
        let mut offset = 0;
        for batch in split_into_batches(records) {
            let locate =
                |index: usize| self.shuffle.format_key_location(&records[offset + index].key);
            let results = &mut results[offset..][..batch.records.len()];
            instance.partition(batch.as_batch(), reducer_count, results, &locate)?;
            offset += results.len();
        }
        Ok(results)
    }

    fn combine(&self, mut records: Vec<Pair>, combining: Combining) -> Result<Vec<Pair>> {
        let Some(combiner) = &self.shuffle.combiner else { return Ok(records) };
        let passes: &[&[usize]] = match combining {
            Combining::Never => &[],
            Combining::Once => &[&[usize::MAX]],
            Combining::Repeatedly => &[&[2, 1, 5], &[3, 1], &[usize::MAX]],
        };
        for sizes in passes {
            records.sort_by(|a, b| a.key.cmp(&b.key));
            let chunks = records.chunk_by(|a, b| a.key == b.key).flat_map(|mut values| {
                sizes.iter().cycle().map_while(move |&size| {
                    values.split_off(..size.min(values.len())).filter(|chunk| !chunk.is_empty())
                })
            });
            let combined = self.run(&**combiner, chunks)?.records;
            let keys = BTreeSet::from_iter(records.iter().map(|record| &record.key));
            if let Some(changed) = combined.iter().find(|record| !keys.contains(&record.key)) {
                let key = self.shuffle.format_key_location(&changed.key);
                bail!("{combiner} emitted {key}, but a combiner cannot change its key");
            }
            records = combined;
        }
        Ok(records)
    }

    /// The records in the job's order, as a reducer would get them.
    pub fn group_records(&mut self, records: &[Pair]) -> Result<Vec<Vec<Pair>>> {
        let mut sorted = Vec::from_iter(records);
        self.sort(&mut sorted, |record| &record.key)?;
        let mut groups: Vec<Vec<Pair>> = Vec::new();
        for (index, &record) in sorted.iter().enumerate() {
            match groups.last_mut() {
                Some(group) if self.is_same_group(&sorted[index - 1].key, &record.key)? => {
                    group.push(record.clone());
                }
                _ => groups.push(vec![record.clone()]),
            }
        }
        Ok(groups)
    }

    pub fn sort<'r, T: Copy>(&mut self, items: &mut [T], key: fn(T) -> &'r [u8]) -> Result<()> {
        let mut is_after = |a, b| Ok(self.order.compare(key(a), key(b))?.is_gt());
        merge_sort(items, &mut Vec::new(), &mut is_after)
    }

    pub fn is_same_group(&mut self, a: &[u8], b: &[u8]) -> Result<bool> {
        Ok(a == b || self.order.is_same_group(a, b)?)
    }

    fn reduce_groups(&self, partition: usize, groups: &[Vec<Pair>]) -> Result<TaskRecords> {
        let Self { shuffle, job_context, .. } = *self;
        let mut source = GroupedSource::new(shuffle, groups.iter().map(Vec::as_slice));
        let (task, mut emitted) =
            (TaskId { task_index: partition, input_file: None }, TaskRecords::default());
        let mut combiner =
            shuffle.final_combiner.as_deref().map(|stage| OperatorCache::new(stage, job_context));
        with_final_totals(shuffle, combiner.as_mut(), task, &mut source, |groups| {
            shuffle.reducer.create_operator(job_context)?.run(task, groups, &mut emitted)
        })?;
        Ok(emitted)
    }

    fn run<'r>(
        &self,
        stage: &dyn OperatorStage,
        groups: impl IntoIterator<Item = &'r [Pair]>,
    ) -> Result<TaskRecords> {
        let (mut source, mut emitted) =
            (GroupedSource::new(self.shuffle, groups), TaskRecords::default());
        let task = TaskId { task_index: 0, input_file: None };
        stage.create_operator(self.job_context)?.run(task, &mut source, &mut emitted)?;
        Ok(emitted)
    }
}
