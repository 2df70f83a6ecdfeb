//! Batches: how records cross between the host and a library.
//!
//! A batch is an array of [`Record`]s and a heap of bytes. It holds offsets, never pointers, so
//! each side can check what the other gives it.

/// The longest encoding that fits inside a [`Datum`].
pub const MAX_INLINE: usize = 15;
/// In a mark: the record is the first of its group. The other bits say how many times in a row
/// the record occurs, which is at least once.
pub const STARTS_GROUP: u32 = 0x8000_0000;

const ON_HEAP: u64 = 0xFF << 56;

/// One encoded key or value.
///
/// If the last byte is at most 15, it is the length, and the encoding fills the bytes before it,
/// padded with zeros. If it is 255, bytes 0 to 7 are an offset into the batch's heap and bytes 8
/// to 14 a length, both little-endian.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Datum([u64; 2]);

impl Datum {
    /// The encoding of no bytes.
    pub const EMPTY: Self = Self([0; 2]);

    /// A datum from its two words, in memory order.
    #[inline(always)]
    pub fn from_words(words: [u64; 2]) -> Self {
        Self(words)
    }

    /// Its two words, in memory order.
    #[inline(always)]
    pub fn words(&self) -> &[u64; 2] {
        &self.0
    }

    /// Holds `bytes`, of which there are at most [`MAX_INLINE`].
    #[inline(always)]
    pub fn inline(bytes: &[u8]) -> Self {
        debug_assert!(bytes.len() <= MAX_INLINE);
        Self::from_padded(load_short(bytes), bytes.len())
    }

    /// Holds the first `len` bytes of the little-endian `window`. It never branches, where
    /// [`Datum::inline`] must.
    #[inline(always)]
    pub fn inline_prefix(window: u128, len: usize) -> Self {
        const MASKS: [u128; 16] = {
            let mut masks = [0; 16];
            let mut len = 0;
            while len < 16 {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        Self::from_padded(window & MASKS[len & MAX_INLINE], len)
    }

    #[inline(always)]
    fn from_padded(bytes: u128, len: usize) -> Self {
        Self([(bytes as u64).to_le(), ((bytes >> 64) as u64 | (len as u64) << 56).to_le()])
    }

    /// Refers to `len` bytes of the heap.
    #[inline(always)]
    pub fn on_heap(offset: usize, len: usize) -> Self {
        Self([(offset as u64).to_le(), (len as u64 | ON_HEAP).to_le()])
    }

    /// Holds `bytes` if they fit, and otherwise appends them to `heap`.
    #[inline(always)]
    pub fn store(bytes: &[u8], heap: &mut Vec<u8>) -> Self {
        if bytes.len() <= MAX_INLINE {
            return Self::inline(bytes);
        }
        let offset = heap.len();
        heap.extend_from_slice(bytes);
        Self::on_heap(offset, bytes.len())
    }

    /// Whether the encoding is inside the datum.
    #[inline(always)]
    pub fn is_inline(&self) -> bool {
        u64::from_le(self.0[1]) >> 56 <= MAX_INLINE as u64
    }

    /// The encoding's length, unless the datum is malformed or points outside the heap.
    #[inline(always)]
    pub fn checked_len(&self, heap_len: usize) -> Option<usize> {
        let [low, high] = self.0.map(u64::from_le);
        if self.is_inline() {
            let len = (high >> 56) as usize;
            let window = u128::from(low) | u128::from(high) << 64;
            return (Self::inline_prefix(window, len) == *self).then_some(len);
        }
        let len = high & !ON_HEAP;
        (high >= ON_HEAP && low.checked_add(len)? <= heap_len as u64).then_some(len as usize)
    }

    /// The encoding. Panics if the datum points outside `heap`.
    #[inline(always)]
    pub fn get<'a>(&'a self, heap: &'a [u8]) -> &'a [u8] {
        let (tail, len) = Self::find(&self.0, heap);
        &tail[..len]
    }

    /// For the datum with these words: all bytes from its encoding's start on, and its length.
    #[inline(always)]
    pub fn find<'a>(words: &'a [u64; 2], heap: &'a [u8]) -> (&'a [u8], usize) {
        let [low, high] = words.map(u64::from_le);
        if Self(*words).is_inline() {
            (bytemuck::bytes_of(words), (high >> 56) as usize)
        } else {
            (&heap[low as usize..], (high & !ON_HEAP) as usize)
        }
    }
}

/// At most 16 bytes as a little-endian number. Overlapping loads avoid a call to `memcpy`, and the
/// stall of reading back what it wrote.
#[inline(always)]
pub fn load_short(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let (Some(head), Some(tail)) = (bytes.first_chunk::<8>(), bytes.last_chunk::<8>()) {
        let high = u64::from_le_bytes(*tail).unbounded_shr(8 * (16 - len as u32));
        u128::from(u64::from_le_bytes(*head)) | u128::from(high) << 64
    } else if let (Some(head), Some(tail)) = (bytes.first_chunk::<4>(), bytes.last_chunk::<4>()) {
        let (head, tail) = (u32::from_le_bytes(*head), u32::from_le_bytes(*tail));
        (u64::from(head) | u64::from(tail) << (8 * (len - 4))).into()
    } else if len > 0 {
        let shift_byte = |index: usize| u64::from(bytes[index]) << (8 * index);
        (shift_byte(0) | shift_byte(len / 2) | shift_byte(len - 1)).into()
    } else {
        0
    }
}

/// Appends the first `len` bytes of the little-endian `word`. Writing all 16 and dropping the
/// excess is a store or two, where a copy of the exact length is a call.
#[inline(always)]
pub fn append_word(out: &mut Vec<u8>, word: u128, len: usize) {
    let end = out.len() + len;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

/// `extend_from_slice` for slices that are usually short.
#[inline(always)]
pub fn append_short(out: &mut Vec<u8>, bytes: &[u8]) {
    match bytes.len() {
        len @ ..=16 => append_word(out, load_short(bytes), len),
        _ => out.extend_from_slice(bytes),
    }
}

/// A key and a value.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    /// The encoded key.
    pub key: Datum,
    /// The encoded value.
    pub value: Datum,
}

/// Borrowed records. [`Records`](crate::Records) is their C layout, and documents the fields.
#[allow(missing_docs)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Batch<'a> {
    pub records: &'a [Record],
    pub heap: &'a [u8],
    pub marks: &'a [u32],
    pub continues: bool,
}

impl<'a> Batch<'a> {
    /// Each record's encoded key and value.
    #[inline]
    pub fn pairs(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.records.iter().map(|record| (record.key.get(self.heap), record.value.get(self.heap)))
    }
}

/// Owned records: a [`Batch`] being filled.
#[derive(Debug, Default)]
pub struct BatchBuf {
    /// See [`Batch::records`].
    pub records: Vec<Record>,
    /// See [`Batch::heap`].
    pub heap: Vec<u8>,
    /// See [`Batch::marks`].
    pub marks: Vec<u32>,
    /// See [`Batch::continues`].
    pub continues: bool,
}

impl BatchBuf {
    /// Small enough that a batch and the cache lines that it touches stay in the L1 and L2 caches.
    pub const RECORDS: usize = 512;
    /// A batch is flushed once its heap has this many bytes.
    pub const HEAP: usize = 64 << 10;

    /// Appends a record from its encoded key and value.
    #[inline(always)]
    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        let key = Datum::store(key, &mut self.heap);
        let value = Datum::store(value, &mut self.heap);
        self.records.push(Record { key, value });
    }

    /// Whether the batch should be flushed.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.records.len() >= Self::RECORDS || self.heap.len() >= Self::HEAP
    }

    /// Removes all records and keeps the memory.
    pub fn clear(&mut self) {
        self.records.clear();
        self.heap.clear();
        self.marks.clear();
        self.continues = false;
    }

    /// Replaces the contents with a copy of `batch`.
    pub fn copy_from(&mut self, batch: Batch) {
        self.clear();
        self.records.extend_from_slice(batch.records);
        self.heap.extend_from_slice(batch.heap);
        self.marks.extend_from_slice(batch.marks);
        self.continues = batch.continues;
    }

    /// Borrows the records.
    #[inline]
    pub fn as_batch(&self) -> Batch<'_> {
        let Self { records, heap, marks, continues } = self;
        Batch { records, heap, marks, continues: *continues }
    }
}

#[cfg(test)]
mod tests;
