//! Groups the records of one segment by their partition directory.

use anyhow::Result;
use foldhash::HashMap;
use mrhost_common::record::{Batch, BatchBuf, Record};
use mrhost_formats::{PartitionColumns, SplitBuffers};

use super::{Output, OutputTarget};

/// The buffer's size for a few partitions, which fits in the CPU cache.
const MIN_BUFFER_BYTES: usize = 256 << 10;
/// The buffer grows by this much for each partition in it, so that each gets a useful chunk.
const BUFFER_BYTES_PER_PARTITION: usize = 4 << 10;
const MAX_BUFFER_BYTES: usize = 2 << 20;

/// Buffers records without their partition columns, and sorts them by partition.
pub(super) struct Router<'job> {
    output: &'job Output<'job>,
    columns: &'job PartitionColumns,
    /// The partitions that the segment has encountered, which the maps index.
    partitions: Vec<Partition<'job>>,
    indices_by_id: HashMap<Box<[u8]>, u32>,
    /// Several IDs may share a directory, as those of NaNs do.
    indices_by_name: HashMap<&'job str, u32>,
    /// The partitions that have buffered records.
    active_indices: Vec<u32>,
    records: Vec<(u32, Record)>,
    sorted_records: Vec<Record>,
    heap: Vec<u8>,
    buffers: SplitBuffers,
}

struct Partition<'job> {
    target: &'job OutputTarget,
    /// The number of its buffered records and, during the sort, the position of the next one.
    record_count: usize,
}

impl<'job> Router<'job> {
    pub fn new(output: &'job Output<'job>, columns: &'job PartitionColumns) -> Self {
        Self {
            output,
            columns,
            partitions: Vec::new(),
            indices_by_id: HashMap::default(),
            indices_by_name: HashMap::default(),
            active_indices: Vec::new(),
            records: Vec::new(),
            sorted_records: Vec::new(),
            heap: Vec::new(),
            buffers: SplitBuffers::default(),
        }
    }

    pub fn add_batch(&mut self, batch: Batch) -> Result<()> {
        self.records.reserve(batch.records.len());
        for record in batch.records {
            let stored =
                self.columns.split_record(record, batch.heap, &mut self.heap, &mut self.buffers)?;
            let index = match self.indices_by_id.get(&*self.buffers.partition_id) {
                Some(&index) => index,
                None => self.add_partition(record, batch.heap)?,
            };
            let record_count = &mut self.partitions[index as usize].record_count;
            if *record_count == 0 {
                self.active_indices.push(index);
            }
            *record_count += 1;
            self.records.push((index, stored));
        }
        Ok(())
    }

    #[cold]
    fn add_partition(&mut self, record: &Record, heap: &[u8]) -> Result<u32> {
        let directory = self.columns.format_directory(record, heap)?;
        let target = self.output.get_or_create_partition(self.columns, &directory)?;
        let index = *self.indices_by_name.entry(&target.name).or_insert_with(|| {
            self.partitions.push(Partition { target, record_count: 0 });
            self.partitions.len() as u32 - 1
        });
        self.indices_by_id.insert(self.buffers.partition_id.as_slice().into(), index);
        Ok(index)
    }

    pub fn is_full(&self) -> bool {
        let limit = MIN_BUFFER_BYTES + self.active_indices.len() * BUFFER_BYTES_PER_PARTITION;
        self.heap.len() + size_of_val(&*self.records) >= limit.min(MAX_BUFFER_BYTES)
    }

    /// Passes the buffered records of each partition to `write`, in their order, and removes them.
    pub fn drain(
        &mut self,
        mut write: impl FnMut(&'job OutputTarget, &mut dyn Iterator<Item = Batch>) -> Result<()>,
    ) -> Result<()> {
        self.sort_records();
        let (mut start, heap) = (0, &self.heap);
        for index in self.active_indices.drain(..) {
            let partition = &mut self.partitions[index as usize];
            let end = std::mem::take(&mut partition.record_count);
            let batches = self.sorted_records[start..end].chunks(BatchBuf::RECORDS);
            write(
                partition.target,
                &mut batches.map(|records| Batch { records, heap, ..Batch::default() }),
            )?;
            start = end;
        }
        self.heap.clear();
        Ok(())
    }

    /// A stable counting sort, after which each `record_count` is the end of its partition.
    fn sort_records(&mut self) {
        let mut start = 0;
        for &index in &self.active_indices {
            start += std::mem::replace(&mut self.partitions[index as usize].record_count, start);
        }
        self.sorted_records.resize(self.records.len(), Record::default());
        for (index, record) in self.records.drain(..) {
            let position = &mut self.partitions[index as usize].record_count;
            self.sorted_records[*position] = record;
            *position += 1;
        }
    }
}
