//! Assigns a partition to each row of a buffer.

use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use crate::key_order::KeyOrder;
use crate::partition::{RangePartitioner, partition_by_hash, validate_partition};
use crate::table::batching::try_for_each_batch;
use crate::table::buffer::Buffer;
use crate::{JobContext, Partitioner, PartitionerStage, Partitioning, Shuffle};

/// One thread's partitioner.
pub(super) struct RowPartitioner<'a> {
    shuffle: &'a Shuffle,
    range_partitioner: RangePartitioner<'a>,
    custom: Option<(&'a dyn PartitionerStage, Box<dyn Partitioner>)>,
}

impl<'a> RowPartitioner<'a> {
    pub fn new(
        shuffle: &'a Shuffle,
        range_partitioner: RangePartitioner<'a>,
        job_context: &Arc<JobContext>,
    ) -> Result<Self> {
        let custom = match &shuffle.partitioning {
            Partitioning::ByKey(stage) | Partitioning::ByRecord(stage)
                if shuffle.reducer_count > 1 =>
            {
                Some((&**stage, stage.create_partitioner(job_context)?))
            }
            _ => None,
        };
        Ok(Self { shuffle, range_partitioner, custom })
    }

    /// Each row's partition. Empty if the job has only one.
    pub fn assign_partitions(
        &mut self,
        buffer: &Buffer,
        rows: Range<usize>,
        order: &mut KeyOrder,
    ) -> Result<Vec<u32>> {
        let shuffle = self.shuffle;
        if shuffle.reducer_count == 1 {
            return Ok(Vec::new());
        }
        if let Some((stage, instance)) = &mut self.custom {
            return call_custom_partitioner(*stage, &mut **instance, shuffle, buffer, rows);
        }
        let mut partitions = Vec::with_capacity(rows.len());
        for key in rows.map(|row| buffer.key(row)) {
            partitions.push(match shuffle.partitioning {
                Partitioning::TotalOrder => self.range_partitioner.find_partition(key, order)?,
                _ => partition_by_hash(shuffle, key.bytes())?,
            });
        }
        Ok(partitions)
    }
}

fn call_custom_partitioner(
    stage: &dyn PartitionerStage,
    instance: &mut dyn Partitioner,
    shuffle: &Shuffle,
    buffer: &Buffer,
    rows: Range<usize>,
) -> Result<Vec<u32>> {
    let reads_values = matches!(shuffle.partitioning, Partitioning::ByRecord(_));
    let (mut partitions, mut results) = (Vec::with_capacity(rows.len()), Vec::new());
    let pairs = rows.map(|row| (buffer.key(row), reads_values.then(|| buffer.value(row).0)));
    try_for_each_batch(pairs, |batch| {
        let locate =
            |index: usize| shuffle.format_key_location(batch.records[index].key.get(batch.heap));
        results.resize(batch.records.len(), 0);
        instance.partition(batch, shuffle.reducer_count, &mut results, &locate)?;
        for (&result, (key, _)) in results.iter().zip(batch.pairs()) {
            partitions.push(validate_partition(stage, shuffle, result, key)?);
        }
        Ok(())
    })?;
    Ok(partitions)
}
