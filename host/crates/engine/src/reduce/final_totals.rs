//! The combiner's last pass, between the merge and the reducer. It leaves one value for each key,
//! so the reducer's input does not depend on which values the map tasks combined.

use std::mem;

use anyhow::{Result, ensure};
use mrhost_abi::batch::STARTS_GROUP;
use mrhost_common::record::{Batch, BatchBuf, Source};

use crate::stage::OperatorCache;
use crate::{Shuffle, TaskId};

/// Passes `reduce` the `groups`, after `final_combiner` if the job has one.
pub(crate) fn with_final_totals(
    shuffle: &Shuffle,
    final_combiner: Option<&mut OperatorCache>,
    task: TaskId,
    groups: &mut dyn Source,
    reduce: impl FnOnce(&mut dyn Source) -> Result<()>,
) -> Result<()> {
    let Some(combiner) = final_combiner else { return reduce(groups) };
    let input = KeyWindow::new(shuffle, groups)?;
    reduce(&mut FinalTotals { combiner, task, input, output: BatchBuf::default() })
}

/// The reducer's input. Each batch is the output of one call of the combiner.
struct FinalTotals<'a, 'stage> {
    combiner: &'a mut OperatorCache<'stage>,
    task: TaskId<'a>,
    input: KeyWindow<'a>,
    output: BatchBuf,
}

impl Source for FinalTotals<'_, '_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        let Self { combiner, task, input, output } = self;
        if !input.open_window()? {
            return Ok(None);
        }
        if let Some(batch) = input.take_if_combined() {
            output.copy_from(batch);
            return Ok(Some(output.as_batch()));
        }
        output.clear();
        combiner.run(*task, input, output)?;
        let (total_count, key_count) = (output.records.len(), input.group_marks.len());
        ensure!(
            input.is_window_read() && total_count == key_count,
            "the combiner emitted {total_count} final totals for {key_count} keys"
        );
        mem::swap(&mut output.marks, &mut input.group_marks);
        output.continues = input.does_group_continue();
        Ok(Some(output.as_batch()))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let key = self.output.records.get(index)?.key.get(&self.output.heap);
        Some(self.input.shuffle.format_key_location(key))
    }
}

/// The combiner's input, in which each distinct key is a group. A window is the rest of the current
/// batch, and the remaining values of its last key.
struct KeyWindow<'a> {
    shuffle: &'a Shuffle,
    groups: &'a mut dyn Source,
    current: BatchBuf,
    /// Read ahead, to determine whether the current batch's last key continues.
    next: BatchBuf,
    /// The current batch's marks, with `STARTS_GROUP` set at the start of each key.
    key_marks: Vec<u32>,
    does_last_key_continue: bool,
    /// The range of the current batch that was read last.
    read_start: usize,
    read_end: usize,
    is_at_window_start: bool,
    /// The reducer's mark for each key of the window.
    group_marks: Vec<u32>,
}

impl<'a> KeyWindow<'a> {
    fn new(shuffle: &'a Shuffle, groups: &'a mut dyn Source) -> Result<Self> {
        let mut next = BatchBuf::default();
        next.copy_from(groups.next_batch()?.unwrap_or_default());
        Ok(Self {
            shuffle,
            groups,
            current: BatchBuf::default(),
            next,
            key_marks: Vec::new(),
            does_last_key_continue: false,
            read_start: 0,
            read_end: 0,
            is_at_window_start: false,
            group_marks: Vec::new(),
        })
    }

    /// Starts a window. Returns `false` at the end of the input.
    fn open_window(&mut self) -> Result<bool> {
        if self.is_batch_read() {
            if self.next.records.is_empty() {
                return Ok(false);
            }
            self.load_batch()?;
        }
        self.is_at_window_start = true;
        self.group_marks.clear();
        Ok(true)
    }

    /// Takes the window if it is a whole batch with one value for each key.
    fn take_if_combined(&mut self) -> Option<Batch<'_>> {
        let is_combined = self.read_end == 0
            && !self.does_last_key_continue
            && self.key_marks.iter().all(|&mark| mark == STARTS_GROUP | 1);
        is_combined.then(|| {
            self.read_end = self.key_marks.len();
            self.current.as_batch()
        })
    }

    fn is_batch_read(&self) -> bool {
        self.read_end == self.key_marks.len()
    }

    fn does_key_continue(&self) -> bool {
        self.is_batch_read() && self.does_last_key_continue
    }

    fn is_window_read(&self) -> bool {
        !self.is_at_window_start && !self.does_key_continue()
    }

    /// Whether the first unread record is in the reducer's group of the last one read.
    fn does_group_continue(&self) -> bool {
        let next_mark = self.current.marks.get(self.read_end);
        next_mark.map_or(self.current.continues, |mark| mark & STARTS_GROUP == 0)
    }

    fn load_batch(&mut self) -> Result<()> {
        mem::swap(&mut self.current, &mut self.next);
        self.next.copy_from(self.groups.next_batch()?.unwrap_or_default());
        let BatchBuf { records, heap, marks, .. } = &self.current;
        let get_key = |index: usize| records[index].key.get(heap);
        self.key_marks.clone_from(marks);
        for (index, mark) in self.key_marks.iter_mut().enumerate() {
            let starts_key = match index {
                _ if *mark & STARTS_GROUP != 0 => true,
                0 => !self.does_last_key_continue,
                _ => get_key(index) != get_key(index - 1),
            };
            *mark |= if starts_key { STARTS_GROUP } else { 0 };
        }
        let next_key = self.next.records.first().map(|record| record.key.get(&self.next.heap));
        self.does_last_key_continue = next_key == Some(get_key(records.len() - 1));
        self.read_end = 0;
        Ok(())
    }
}

impl Source for KeyWindow<'_> {
    fn next_batch(&mut self) -> Result<Option<Batch<'_>>> {
        if self.is_window_read() {
            return Ok(None);
        }
        let end = if mem::take(&mut self.is_at_window_start) {
            None
        } else {
            self.load_batch()?;
            self.key_marks.iter().position(|mark| mark & STARTS_GROUP != 0)
        };
        (self.read_start, self.read_end) = (self.read_end, end.unwrap_or(self.key_marks.len()));
        let range = self.read_start..self.read_end;
        let key_starts = range.clone().filter(|&index| self.key_marks[index] & STARTS_GROUP != 0);
        self.group_marks
            .extend(key_starts.map(|index| self.current.marks[index] & STARTS_GROUP | 1));
        Ok(Some(Batch {
            records: &self.current.records[range.clone()],
            heap: &self.current.heap,
            marks: &self.key_marks[range],
            continues: self.does_key_continue(),
        }))
    }

    fn locate(&self, index: usize) -> Option<String> {
        let record = self.current.records[self.read_start..self.read_end].get(index)?;
        Some(self.shuffle.format_key_location(record.key.get(&self.current.heap)))
    }
}
