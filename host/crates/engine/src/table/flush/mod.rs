//! Partitions and sorts a full buffer into runs.

mod combine;
mod row_partitioner;
mod row_sorter;

use std::ops::Range;

use anyhow::Result;
use mrhost_common::record::Span;
use mrhost_common::sys::prefetch;

use self::combine::combine;
use self::row_partitioner::RowPartitioner;
use self::row_sorter::{Entry, RowSorter, get_row, has_same_key};
use crate::key_order::KeyOrder;
use crate::partition::RangeBoundary;
use crate::partition::RangePartitioner;
use crate::runs::{Run, RunWriter};
use crate::spool::Spiller;
use crate::table::buffer::Buffer;
use crate::{Engine, Shuffle};

/// The prefetch distance in rows for long keys and values. Rows are prefetched at twice that.
const PREFETCH_DISTANCE: usize = 24;
/// Rows with distinct keys can go to separate runs. A large buffer is flushed in slices, each of
/// which reuses the memory of the previous one, so that its records are never stored twice.
const MIN_SLICE_BYTES: usize = 32 << 20;
const MAX_SLICE_COUNT: usize = 8;

/// One thread's state for building runs.
pub(super) struct RunBuilder<'a> {
    engine: Engine<'a>,
    shuffle: &'a Shuffle,
    partitioner: RowPartitioner<'a>,
    order: KeyOrder<'a>,
    sorter: RowSorter,
    spiller: Spiller<'a>,
}

impl<'a> RunBuilder<'a> {
    pub fn new(
        engine: Engine<'a>,
        shuffle: &'a Shuffle,
        boundaries: &'a [RangeBoundary],
    ) -> Result<Self> {
        let order = KeyOrder::new(shuffle, engine.job_context)?;
        Ok(Self {
            engine,
            shuffle,
            partitioner: RowPartitioner::new(
                shuffle,
                RangePartitioner::new(boundaries, &order),
                engine.job_context,
            )?,
            order,
            sorter: RowSorter::default(),
            spiller: Spiller::new(&engine.settings.scratch_directory),
        })
    }

    /// Returns the runs of `buffer` and its number of distinct keys. The caller must then clear it.
    pub fn build_runs(&mut self, buffer: &mut Buffer) -> Result<(Vec<Run>, usize)> {
        let slice_count = match buffer.is_hashing() && buffer.log.is_empty() {
            true => (buffer.data_bytes() / MIN_SLICE_BYTES).clamp(1, MAX_SLICE_COUNT),
            false => 1,
        };
        let (row_count, expected_bytes) = (buffer.row_count(), buffer.data_bytes() / slice_count);
        let (mut runs, mut key_count) = (Vec::new(), 0);
        for slice in (0..slice_count).rev() {
            let rows = row_count * slice / slice_count..row_count * (slice + 1) / slice_count;
            if slice_count > 1 {
                buffer.truncate_rows(rows.end);
            }
            let (run, run_key_count) = self.build_run(buffer, rows, expected_bytes)?;
            runs.push(run);
            key_count += run_key_count;
        }
        Ok((runs, key_count))
    }

    fn build_run(
        &mut self,
        buffer: &Buffer,
        rows: Range<usize>,
        expected_bytes: usize,
    ) -> Result<(Run, usize)> {
        let partitions =
            self.partitioner.assign_partitions(buffer, rows.clone(), &mut self.order)?;
        let sorted = self.sorter.sort(
            buffer,
            rows,
            partitions,
            self.shuffle.reducer_count,
            &mut self.order,
        )?;
        let mut log = SortedLog::new(buffer, sorted.entries);
        let mut writer = RunWriter::new(self.engine, &mut self.spiller, expected_bytes);
        let mut key_count = 0;
        for (partition, entries) in sorted.partitions() {
            writer.start_partition(partition)?;
            key_count += write_rows(buffer, entries, &mut log, &mut writer)?;
        }
        Ok((writer.finish()?, key_count))
    }

    /// Applies the job's combiner, if it has one, to `run`.
    pub fn combine(&mut self, run: Run) -> Result<Run> {
        let Some(combiner) = &self.shuffle.combiner else { return Ok(run) };
        combine(self.engine, self.shuffle, &**combiner, run, &mut self.order, &mut self.spiller)
    }
}

/// Writes one partition's rows, and returns their number of distinct keys.
fn write_rows(
    buffer: &Buffer,
    entries: &[Entry],
    log: &mut SortedLog,
    writer: &mut RunWriter,
) -> Result<usize> {
    let mut key_count = 0;
    for (index, &entry) in entries.iter().enumerate() {
        if let Some(&far_entry) = entries.get(index + 2 * PREFETCH_DISTANCE) {
            buffer.prefetch_row(get_row(far_entry));
            if !buffer.heap.is_empty() {
                let near_row = get_row(entries[index + PREFETCH_DISTANCE]);
                buffer.key(near_row).prefetch();
                buffer.value(near_row).0.prefetch();
            }
        }
        let (row, key) = (get_row(entry), buffer.key(get_row(entry)));
        let mut is_same_key = has_same_key(entry);
        key_count += usize::from(!is_same_key);
        while let Some((value, repeat_count)) = log.next_for_row(row) {
            writer.push(key, is_same_key, value, repeat_count)?;
            is_same_key = true;
        }
        let (value, repeat_count) = buffer.value(row);
        writer.push(key, is_same_key, value, repeat_count)?;
        if buffer.has_extra_slots() {
            buffer.iter_extra_values(row).try_for_each(|value| writer.push(key, true, value, 1))?;
        }
    }
    Ok(key_count)
}

/// A buffer's logged values, in the order of their sorted rows.
struct SortedLog<'a> {
    buffer: &'a Buffer,
    /// Indices into the log.
    order: Vec<u32>,
    next: usize,
}

impl<'a> SortedLog<'a> {
    /// A counting sort, which keeps each row's values in input order.
    fn new(buffer: &'a Buffer, sorted: &[Entry]) -> Self {
        let mut order = vec![0; buffer.log.len()];
        if !order.is_empty() {
            let mut bucket_offsets = vec![0u32; buffer.row_count()];
            buffer.log.iter().for_each(|log_entry| bucket_offsets[log_entry.row as usize] += 1);
            let mut start = 0;
            for &entry in sorted {
                start += std::mem::replace(&mut bucket_offsets[get_row(entry)], start);
            }
            for (index, log_entry) in (0..).zip(&buffer.log) {
                let offset = &mut bucket_offsets[log_entry.row as usize];
                order[*offset as usize] = index;
                *offset += 1;
            }
        }
        Self { buffer, order, next: 0 }
    }

    /// The next value and its repeat count, if it belongs to `row`.
    #[inline(always)]
    fn next_for_row(&mut self, row: usize) -> Option<(Span<'a>, u32)> {
        let Buffer { log, heap, .. } = self.buffer;
        let log_entry = &log[*self.order.get(self.next)? as usize];
        if log_entry.row as usize != row {
            return None;
        }
        self.next += 1;
        if let Some(&far_entry) = self.order.get(self.next + 2 * PREFETCH_DISTANCE) {
            prefetch(log, far_entry as usize);
            if !heap.is_empty() {
                Span::from_words(
                    log[self.order[self.next + PREFETCH_DISTANCE] as usize].value.words(),
                    heap,
                )
                .prefetch();
            }
        }
        Some((Span::from_words(log_entry.value.words(), heap), log_entry.repeat_count))
    }
}
