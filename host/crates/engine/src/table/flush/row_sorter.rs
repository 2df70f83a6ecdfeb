//! Sorts a buffer's rows by partition, then key, then insertion order.

use std::ops::Range;

use anyhow::Result;
use mrhost_common::record::Span;

use crate::key_order::{KeyOrder, Prefix, WORD_LEN, common_prefix_len};
use crate::sort::quick_sort;
use crate::sort::radix::{self, RadixSort};
use crate::table::buffer::{Buffer, recycle};

/// A row index. The top bit is set if the row's key equals that of the previous entry.
pub(super) type Entry = u32;
const SAME_KEY: Entry = 1 << 31;
/// The prefetch distance in entries for keys. Rows are prefetched at twice that.
const PREFETCH_DISTANCE: usize = 12;
/// The number of key bytes in each integer of the comparison sort for small ranges.
const PACKED_PREFIX_LEN: usize = 11;

#[inline(always)]
pub(super) fn get_row(entry: Entry) -> usize {
    (entry & !SAME_KEY) as usize
}

#[inline(always)]
pub(super) fn has_same_key(entry: Entry) -> bool {
    entry & SAME_KEY != 0
}

/// Sorts integer prefixes instead of keys. Only rows whose prefixes tie are sorted again, by the
/// next bytes in which they differ.
#[derive(Default)]
pub(super) struct RowSorter {
    entries: Vec<Entry>,
    /// Where each partition's entries end.
    partition_ends: Vec<usize>,
    radix: RadixSort,
    packed_rows: Vec<u128>,
}

/// A buffer's rows in order.
pub(super) struct SortedRows<'a> {
    pub entries: &'a [Entry],
    partition_ends: &'a [usize],
}

impl SortedRows<'_> {
    /// Each partition that has rows.
    pub fn partitions(&self) -> impl Iterator<Item = (u32, &[Entry])> {
        let partitions =
            (0..).zip(iter_ranges(self.partition_ends)).filter(|(_, range)| !range.is_empty());
        partitions.map(|(partition, range)| (partition, &self.entries[range]))
    }
}

fn iter_ranges(partition_ends: &[usize]) -> impl Iterator<Item = Range<usize>> {
    partition_ends.iter().scan(0, |start, &end| Some(std::mem::replace(start, end)..end))
}

impl RowSorter {
    /// `partitions` has each row's partition, or is empty if there is only one.
    pub fn sort(
        &mut self,
        buffer: &Buffer,
        rows: Range<usize>,
        partitions: Vec<u32>,
        reducer_count: u32,
        order: &mut KeyOrder,
    ) -> Result<SortedRows<'_>> {
        self.radix.shrink_to(rows.len());
        self.group_by_partition(rows, &partitions, reducer_count);
        drop(partitions);
        if order.is_bytewise() {
            self.sort_by_bytes(buffer);
        } else {
            for range in iter_ranges(&self.partition_ends) {
                sort_by_comparator(buffer, &mut self.entries[range], order)?;
            }
        }
        Ok(SortedRows { entries: &self.entries, partition_ends: &self.partition_ends })
    }

    /// Fills `entries` with `rows`, grouped by partition with a counting sort.
    fn group_by_partition(&mut self, rows: Range<usize>, partitions: &[u32], reducer_count: u32) {
        recycle(&mut self.entries);
        self.partition_ends.clear();
        if partitions.is_empty() {
            self.partition_ends.push(rows.len());
            self.entries.extend(rows.map(|row| row as Entry));
            return;
        }
        self.entries.resize(rows.len(), 0);
        self.partition_ends.resize(reducer_count as usize, 0);
        partitions.iter().for_each(|&partition| self.partition_ends[partition as usize] += 1);
        let mut start = 0;
        self.partition_ends.iter_mut().for_each(|end| start += std::mem::replace(end, start));
        for (row, &partition) in rows.zip(partitions) {
            let end = &mut self.partition_ends[partition as usize];
            self.entries[*end] = row as Entry;
            *end += 1;
        }
    }

    fn sort_by_bytes(&mut self, buffer: &Buffer) {
        // Ranges of entries whose keys are equal up to a depth. Recursion could overflow the stack,
        // as keys can be very long.
        let unsorted = iter_ranges(&self.partition_ends).filter(|range| range.len() > 1);
        let mut pending = Vec::from_iter(unsorted.map(|range| (range, 0)));
        while let Some((range, depth)) = pending.pop() {
            // Most ranges are too short to prefetch within them, so prefetch the upcoming ones.
            let iter_upcoming = |distance| {
                let (range, depth) = pending.iter().nth_back(distance).cloned().unwrap_or_default();
                let entries = self.entries[range].iter().take(2 * PREFETCH_DISTANCE);
                entries.map(move |&entry| (get_row(entry), depth))
            };
            iter_upcoming(5).for_each(|(row, _)| buffer.prefetch_row(row));
            iter_upcoming(2).for_each(|(row, depth)| buffer.key(row).skip(depth).prefetch_start());

            let entries = &mut self.entries[range.clone()];
            let is_short = entries.len() < radix::MIN_ROW_COUNT;
            let prefix_len = if is_short { PACKED_PREFIX_LEN } else { WORD_LEN };
            let depth = depth + measure_shared_prefix(buffer, entries, depth, prefix_len);
            let on_tie =
                |start: usize, tied: &mut [Entry], equal_len: Option<usize>| match equal_len {
                    Some(equal_len) => {
                        let start = range.start + start;
                        pending.push((start..start + tied.len(), depth + equal_len));
                    }
                    None => tied[1..].iter_mut().for_each(|entry| *entry |= SAME_KEY),
                };
            if is_short {
                sort_by_packed_prefix(&mut self.packed_rows, buffer, entries, depth, on_tie);
            } else {
                sort_by_radix(&mut self.radix, buffer, entries, depth, on_tie);
            }
        }
    }
}

/// Radix-sorts `entries` by up to [`WORD_LEN`] bytes of their keys after `depth`.
///
/// Calls `on_tie` for each range of tied entries with its start index, its entries, and the number
/// of bytes after `depth` that their keys are known to share, or `None` if the keys are equal.
fn sort_by_radix(
    radix: &mut RadixSort,
    buffer: &Buffer,
    entries: &mut [Entry],
    depth: usize,
    mut on_tie: impl FnMut(usize, &mut [Entry], Option<usize>),
) {
    radix.words.resize(entries.len(), 0);
    for (index, word) in radix.words.iter_mut().enumerate() {
        *word = Prefix::encode_word(get_key_suffix(buffer, entries, index, depth));
    }
    radix.sort(entries, |start, tied, covers_all_bits| {
        let is_truncated = || buffer.key(get_row(tied[0])).len() > depth + WORD_LEN;
        let equal_len = if covers_all_bits { is_truncated().then_some(WORD_LEN) } else { Some(0) };
        on_tie(start, tied, equal_len);
    });
}

/// Sorts `entries` by [`PACKED_PREFIX_LEN`] bytes of their keys after `depth`, packed with the row
/// index into one integer each. `on_tie` is as in [`sort_by_radix`].
fn sort_by_packed_prefix(
    packed_rows: &mut Vec<u128>,
    buffer: &Buffer,
    entries: &mut [Entry],
    depth: usize,
    mut on_tie: impl FnMut(usize, &mut [Entry], Option<usize>),
) {
    type PackedPrefix = Prefix<PACKED_PREFIX_LEN>;
    packed_rows.clear();
    for (index, &row) in entries.iter().enumerate() {
        let prefix = PackedPrefix::encode(get_key_suffix(buffer, entries, index, depth));
        packed_rows.push(prefix | u128::from(row));
    }
    packed_rows.sort_unstable();
    entries.iter_mut().zip(&*packed_rows).for_each(|(entry, &packed)| *entry = packed as Entry);
    let mut start = 0;
    for tied in packed_rows.chunk_by(|&a, &b| PackedPrefix::are_tied(a, b)) {
        if tied.len() > 1 {
            let equal_len = PackedPrefix::is_truncated(tied[0]).then_some(PACKED_PREFIX_LEN);
            on_tie(start, &mut entries[start..][..tied.len()], equal_len);
        }
        start += tied.len();
    }
}

/// The key of `entries[index]` from byte `depth` on. Prefetches the keys of later entries.
#[inline(always)]
fn get_key_suffix<'a>(
    buffer: &'a Buffer,
    entries: &[Entry],
    index: usize,
    depth: usize,
) -> Span<'a> {
    let is_scattered = entries.len() < buffer.row_count() || !buffer.heap.is_empty();
    if is_scattered && let Some(&near_entry) = entries.get(index + PREFETCH_DISTANCE) {
        buffer.prefetch_row(get_row(
            *entries.get(index + 2 * PREFETCH_DISTANCE).unwrap_or(&near_entry),
        ));
        buffer.key(get_row(near_entry)).skip(depth).prefetch_start();
    }
    buffer.key(get_row(entries[index])).skip(depth)
}

/// A lower bound on the bytes after `depth` that the keys of all `entries` share. Returns 0 without
/// comparing if the first key has at most `prefix_len` bytes there.
fn measure_shared_prefix(
    buffer: &Buffer,
    entries: &[Entry],
    depth: usize,
    prefix_len: usize,
) -> usize {
    let first = get_key_suffix(buffer, entries, 0, depth);
    let mut shared_len = if first.len() > prefix_len { first.len() } else { 0 };
    let mut index = 1;
    while index < entries.len() && shared_len > 0 {
        let key = get_key_suffix(buffer, entries, index, depth);
        shared_len = match shared_len.min(key.len()) {
            short @ ..=16 => {
                short.min((first.load_prefix() ^ key.load_prefix()).trailing_zeros() as usize / 8)
            }
            long => common_prefix_len(&first.bytes()[..long], key.bytes()),
        };
        index += 1;
    }
    shared_len
}

fn sort_by_comparator(buffer: &Buffer, entries: &mut [Entry], order: &mut KeyOrder) -> Result<()> {
    let key = |entry| buffer.key(get_row(entry)).bytes();
    let mut is_after = |a, b| Ok(order.compare(key(a), key(b))?.then(a.cmp(&b)).is_gt());
    quick_sort(entries, &mut is_after, |entry| buffer.key(get_row(entry)).prefetch_start())?;
    for equal in entries.chunk_by_mut(|&a, &b| key(a) == key(b)) {
        equal[1..].iter_mut().for_each(|entry| *entry |= SAME_KEY);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use mrhost_common::record::BatchBuf;

    use super::*;
    use crate::table::buffer::Layout;

    /// A key of up to three of `parts`, so that many keys share long prefixes or differ only in
    /// length.
    fn generate_key(parts: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
        (0..rng.usize(..4)).flat_map(|_| rng.choice(parts).unwrap()).copied().collect()
    }

    #[test]
    fn rows_are_sorted_stably_by_key_with_equal_keys_flagged() {
        let rng = &mut Rng::with_seed(5);
        for case in 0..60 {
            let (last_byte, max_len) = ([1, 9, 255][case % 3], [2, 8, 20, 40][case % 4]);
            let part = |_| (0..rng.usize(..=max_len)).map(|_| rng.u8(..=last_byte)).collect();
            let parts = Vec::from_iter((0..[2, 5, 30, 400, 9000][case % 5]).map(part));
            let keys = Vec::from_iter((0..rng.usize(..20_000)).map(|_| generate_key(&parts, rng)));
            let (mut batch, mut buffer) =
                (BatchBuf::default(), Buffer::new(Layout::Fixed(0), false));
            keys.iter().for_each(|key| batch.push(key, &[]));
            buffer.insert(batch.as_batch(), &mut Vec::new());

            let mut sorter = RowSorter::default();
            sorter.group_by_partition(0..keys.len(), &[], 1);
            sorter.sort_by_bytes(&buffer);

            let mut rows = Vec::from_iter(0..keys.len());
            rows.sort_by_key(|&row| &keys[row]);
            let get_expected = |(index, &row): (usize, &usize)| {
                (row, index > 0 && keys[rows[index - 1]] == keys[row])
            };
            let actual = sorter.entries.iter().map(|&entry| (get_row(entry), has_same_key(entry)));
            assert!(actual.eq(rows.iter().enumerate().map(get_expected)), "case {case}");
        }
    }
}
