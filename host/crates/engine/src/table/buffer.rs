//! The row buffer in which a table stores map output.

use std::iter;
use std::mem::take;

use mrhost_abi::Fold;
use mrhost_abi::batch::{STARTS_GROUP, load_short};
use mrhost_common::record::{Batch, Datum, Record, Span};
use mrhost_common::sys::prefetch;

use super::hasher::{KeyHasher, LONG_KEY};
use super::index::{Index, Probe};

/// Row and log indices must fit in 32 bits, and so must the index's two slots per row.
const MAX_ENTRY_COUNT: usize = 1 << 30;
const MAX_REPEAT_COUNT: u64 = !STARTS_GROUP as u64;
/// The memory that sorting needs in addition to the buffer.
const SORT_BYTES_PER_ROW: usize = 20;
const SORT_BYTES_PER_LOG_ENTRY: usize = 4;

/// The offsets of a row's fields, in words.
const KEY_OFFSET: usize = 0;
const VALUE_OFFSET: usize = 2;
const REPEAT_COUNT_OFFSET: usize = 4;
const LATEST_STRIDE: usize = REPEAT_COUNT_OFFSET + 1;

/// What a row holds after its key's datum.
#[derive(Clone, Copy)]
pub(crate) enum Layout {
    /// A value of this many bytes. While the buffer hashes, that is the combiner's total.
    Fixed(usize),
    /// The datum of the key's latest value, and its number of consecutive repeats. Earlier values
    /// are in the log.
    Latest,
}

/// A value that a later one has replaced in its row, or a combiner's residual.
#[derive(Clone, Copy)]
pub(crate) struct LogEntry {
    pub value: Datum,
    pub repeat_count: u32,
    pub row: u32,
}

/// The state of one record's row lookup.
#[derive(Clone, Copy)]
struct Lookup {
    /// The key's inline datum, or [`LONG_KEY`].
    key: [u64; 2],
    hash: u64,
    /// The word offset of the row that most likely has the key.
    predicted_offset: usize,
}

/// Records as rows in order of arrival.
///
/// While it hashes, a key has one row, and only distinct keys need sorting. Otherwise each record
/// gets a row. Either way a key's values can be read back in input order.
pub(crate) struct Buffer {
    layout: Layout,
    /// The words in a row.
    stride: usize,
    /// The values in a row of [`Layout::Fixed`]. One after the first is empty if it is all zeros.
    slot_count: usize,
    rows: Vec<u64>,
    row_count: usize,
    /// The keys and values that do not fit in a datum.
    pub heap: Vec<u8>,
    pub log: Vec<LogEntry>,
    index: Option<Index>,
    hasher: KeyHasher,
    /// One for each record of the batch being inserted.
    lookups: Vec<Lookup>,
    /// The indices of the batch's records whose key was not in the predicted row.
    missed_records: Vec<usize>,
    /// The number of records inserted since the buffer was last empty.
    pub record_count: usize,
}

impl Buffer {
    pub fn new(layout: Layout, is_hashing: bool) -> Self {
        Self {
            layout,
            stride: match layout {
                Layout::Fixed(width) => VALUE_OFFSET + width.div_ceil(8),
                Layout::Latest => LATEST_STRIDE,
            },
            slot_count: 1,
            rows: Vec::new(),
            row_count: 0,
            heap: Vec::new(),
            log: Vec::new(),
            index: is_hashing.then(Index::default),
            hasher: KeyHasher::default(),
            lookups: Vec::new(),
            missed_records: Vec::new(),
            record_count: 0,
        }
    }

    /// A hashing buffer for a combiner whose totals are `slot_count` values of `width` bytes.
    pub fn for_totals(width: usize, slot_count: usize) -> Self {
        let stride = VALUE_OFFSET + (width * slot_count).div_ceil(8);
        Self { stride, slot_count, ..Self::new(Layout::Fixed(width), true) }
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn is_hashing(&self) -> bool {
        self.index.is_some()
    }

    /// The size of the rows, the heap and the log, in bytes.
    pub fn data_bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + self.heap.len() + size_of_val(&self.log[..])
    }

    /// An upper bound on the bytes needed to insert `batch` and then sort.
    pub fn estimate_bytes_with(&self, batch: Batch) -> usize {
        let row_count = self.row_count + batch.records.len();
        if row_count.max(self.log.len() + batch.records.len()) > MAX_ENTRY_COUNT {
            return usize::MAX;
        }
        self.data_bytes()
            + batch.heap.len()
            + batch.records.len() * self.stride * size_of::<u64>()
            + row_count * SORT_BYTES_PER_ROW
            + self.log.len() * SORT_BYTES_PER_LOG_ENTRY
            + self.index.as_ref().map_or(0, |index| index.estimate_bytes(row_count))
    }

    /// Empties the buffer. It keeps the capacity just used, since the next records will be similar.
    pub fn clear(&mut self) {
        recycle(&mut self.rows);
        recycle(&mut self.heap);
        recycle(&mut self.log);
        self.index.iter_mut().for_each(Index::clear);
        (self.row_count, self.record_count) = (0, 0);
    }

    /// Frees the index, and all but the first `row_count` rows.
    pub fn truncate_rows(&mut self, row_count: usize) {
        self.index = self.index.take().map(|_| Index::default());
        self.rows.truncate(row_count * self.stride);
        self.rows.shrink_to_fit();
        self.row_count = row_count;
    }

    /// Inserts `batch`. With [`Layout::Fixed`], a record whose key already has a row is only listed
    /// in `folds`, for the combiner to add into [`Buffer::totals`].
    pub fn insert(&mut self, batch: Batch, folds: &mut Vec<Fold>) {
        self.record_count += batch.records.len();
        let Some(mut index) = self.index.take() else {
            folds.clear();
            return batch.records.iter().for_each(|record| self.push_row(record, batch.heap));
        };
        let hashes = (0..self.row_count).map(|row| {
            self.hasher.hash(self.get_datum(row * self.stride + KEY_OFFSET), &self.heap).1
        });
        index.reserve(self.row_count + batch.records.len(), hashes);
        self.look_up_batch(&mut index, batch, folds);
        self.index = Some(index);
        if let Layout::Latest = self.layout {
            for Fold { total, record } in folds.drain(..) {
                self.add_value(total / size_of::<u64>(), &batch.records[record].value, batch.heap);
            }
        }
    }

    /// Logs the records that the combiner could not add into their keys' rows.
    pub fn insert_residuals(&mut self, batch: Batch, folds: &mut Vec<Fold>) {
        self.insert(batch, folds);
        self.record_count -= batch.records.len();
        for Fold { total, record } in folds.drain(..) {
            let value =
                Datum::from_words(self.copy_datum(&batch.records[record].value, batch.heap));
            let row = total / size_of::<u64>() / self.stride;
            self.log.push(LogEntry { value, repeat_count: 1, row: row as u32 });
        }
    }

    /// The number of values in the rows' slots and the log.
    pub fn count_values(&self) -> usize {
        let rows = if self.has_extra_slots() { 0..self.row_count } else { 0..0 };
        let extra_count: usize = rows.map(|row| self.iter_extra_values(row).count()).sum();
        self.row_count + extra_count + self.log.len()
    }

    #[inline(always)]
    pub fn has_extra_slots(&self) -> bool {
        self.slot_count > 1
    }

    /// The values in a row's slots after the first.
    #[inline(always)]
    pub fn iter_extra_values(&self, row: usize) -> impl Iterator<Item = Span<'_>> {
        let width = if let Layout::Fixed(width) = self.layout { width } else { 0 };
        let slots: &[u8] = bytemuck::cast_slice(&self.rows[row * self.stride + VALUE_OFFSET..]);
        let values = (1..self.slot_count).map(move |slot| Span::new(&slots[slot * width..], width));
        values.filter(|value| value.bytes().iter().any(|&byte| byte != 0))
    }

    /// Each value that [`Buffer::count_values`] counts, with its key: the totals, then the
    /// residuals.
    pub fn iter_totals(&self) -> impl Iterator<Item = (Span<'_>, Span<'_>)> {
        let totals = (0..self.row_count).flat_map(move |row| {
            let values = iter::once(self.value(row).0).chain(self.iter_extra_values(row));
            values.map(move |value| (row, value))
        });
        let residuals = self.log.iter().map(|log_entry| {
            (log_entry.row as usize, Span::from_words(log_entry.value.words(), &self.heap))
        });
        totals.chain(residuals).map(|(row, value)| (self.key(row), value))
    }

    /// The bytes that [`Fold::total`] points into.
    pub fn totals(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.rows)
    }

    /// Adds a row for each new key, and lists the other records in `folds` with the offset of their
    /// row's value. Each key's records stay in order.
    ///
    /// A lookup misses the cache twice, in the index and in the rows. So each step is a loop of its
    /// own, without a branch that depends on the data, and the processor overlaps many misses.
    fn look_up_batch(&mut self, index: &mut Index, batch: Batch, folds: &mut Vec<Fold>) {
        let Batch { records, heap, .. } = batch;
        let (mut lookups, mut missed_records) =
            (take(&mut self.lookups), take(&mut self.missed_records));
        lookups.clear();
        lookups.extend(records.iter().map(|record| {
            let (key, hash) = self.hasher.hash(record.key.words(), heap);
            index.prefetch(hash);
            Lookup { key, hash, predicted_offset: 0 }
        }));
        let (rows, stride) = (&self.rows[..], self.stride);
        for lookup in &mut lookups {
            lookup.predicted_offset = index.predict_row(lookup.hash) * stride;
            prefetch(rows, lookup.predicted_offset);
            prefetch(rows, lookup.predicted_offset + stride - 1);
        }

        folds.resize(records.len(), Fold { total: 0, record: 0 });
        missed_records.resize(records.len(), 0);
        let (hits, misses, mut hit_count) = (&mut folds[..], &mut missed_records[..], 0);
        for (record, &Lookup { key, predicted_offset, .. }) in lookups.iter().enumerate() {
            hits[hit_count] =
                Fold { total: (predicted_offset + VALUE_OFFSET) * size_of::<u64>(), record };
            misses[record - hit_count] = record;
            if let Some(&[low, high]) = rows.get(predicted_offset..predicted_offset + 2) {
                hit_count += usize::from((low ^ key[0]) | (high ^ key[1]) == 0);
            }
        }
        folds.truncate(hit_count);
        missed_records.truncate(records.len() - hit_count);

        for &record in &missed_records {
            if let Probe::Found(row) = index.probe(lookups[record].hash, |_| true) {
                self.prefetch_row(row);
            }
        }
        for &record in &missed_records {
            let Lookup { key, hash, .. } = lookups[record];
            let key = if key == LONG_KEY { records[record].key } else { Datum::from_words(key) };
            match index
                .probe(hash, |row| self.is_datum_equal(row * stride + KEY_OFFSET, &key, heap))
            {
                Probe::Found(row) => {
                    folds.push(Fold {
                        total: (row * stride + VALUE_OFFSET) * size_of::<u64>(),
                        record,
                    });
                }
                Probe::Vacant(slot) => {
                    index.insert(slot, hash, self.row_count);
                    self.push_row(&records[record], heap);
                }
            }
        }
        (self.lookups, self.missed_records) = (lookups, missed_records);
    }

    /// Whether the datum at word `offset` of the rows has the same bytes as `datum`.
    #[inline(always)]
    fn is_datum_equal(&self, offset: usize, datum: &Datum, heap: &[u8]) -> bool {
        let stored = self.get_datum(offset);
        if datum.is_inline() {
            stored == datum.words()
        } else {
            Span::from_words(stored, &self.heap).bytes() == datum.get(heap)
        }
    }

    /// Copies `datum` from a batch's `heap` into this buffer, and returns the copy's words.
    #[inline(always)]
    fn copy_datum(&mut self, datum: &Datum, heap: &[u8]) -> [u64; 2] {
        *Span::copy(datum, heap, &mut self.heap).words()
    }

    #[inline(always)]
    fn push_row(&mut self, record: &Record, heap: &[u8]) {
        let [key_low, key_high] = self.copy_datum(&record.key, heap);
        match self.layout {
            Layout::Fixed(width) => {
                self.rows.extend([key_low, key_high]);
                let (words, rest) = record.value.get(heap)[..width].as_chunks();
                self.rows.extend(words.iter().copied().map(u64::from_ne_bytes));
                if !rest.is_empty() {
                    self.rows.push((load_short(rest) as u64).to_le());
                }
                if self.has_extra_slots() {
                    self.rows.resize((self.row_count + 1) * self.stride, 0);
                }
            }
            Layout::Latest => {
                let [low, high] = self.copy_datum(&record.value, heap);
                self.rows.extend([key_low, key_high, low, high, 1]);
            }
        }
        self.row_count += 1;
    }

    /// Makes `value` the latest value of the row whose value is at word `offset`.
    #[inline(always)]
    fn add_value(&mut self, offset: usize, value: &Datum, heap: &[u8]) {
        let repeat_count_offset = offset + REPEAT_COUNT_OFFSET - VALUE_OFFSET;
        let repeat_count = self.rows[repeat_count_offset];
        if self.is_datum_equal(offset, value, heap) && repeat_count < MAX_REPEAT_COUNT {
            self.rows[repeat_count_offset] = repeat_count + 1;
            return;
        }
        let (replaced, row) = (Datum::from_words(*self.get_datum(offset)), offset / LATEST_STRIDE);
        self.log.push(LogEntry {
            value: replaced,
            repeat_count: repeat_count as u32,
            row: row as u32,
        });
        let [low, high] = self.copy_datum(value, heap);
        self.rows[offset..=repeat_count_offset].copy_from_slice(&[low, high, 1]);
    }

    #[inline(always)]
    fn get_datum(&self, offset: usize) -> &[u64; 2] {
        self.rows[offset..offset + 2].try_into().expect("the range has two words")
    }

    #[inline(always)]
    pub fn key(&self, row: usize) -> Span<'_> {
        Span::from_words(self.get_datum(row * self.stride + KEY_OFFSET), &self.heap)
    }

    /// The value stored in `row`, and its repeat count.
    #[inline(always)]
    pub fn value(&self, row: usize) -> (Span<'_>, u32) {
        let offset = row * self.stride;
        match self.layout {
            Layout::Fixed(width) => (
                Span::new(
                    bytemuck::cast_slice(&self.rows[offset + VALUE_OFFSET..offset + self.stride]),
                    width,
                ),
                1,
            ),
            Layout::Latest => (
                Span::from_words(self.get_datum(offset + VALUE_OFFSET), &self.heap),
                self.rows[offset + REPEAT_COUNT_OFFSET] as u32,
            ),
        }
    }

    /// Prefetches `row`, which may be out of bounds.
    #[inline(always)]
    pub fn prefetch_row(&self, row: usize) {
        let offset = row.wrapping_mul(self.stride);
        prefetch(&self.rows, offset);
        prefetch(&self.rows, offset.wrapping_add(self.stride - 1));
    }
}

/// Empties `items`, and frees the capacity well above its last length.
pub(crate) fn recycle<T>(items: &mut Vec<T>) {
    items.shrink_to(items.len() + items.len() / 8);
    items.clear();
}
