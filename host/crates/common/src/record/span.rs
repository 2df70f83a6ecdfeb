//! Byte slices that allow reading past their end.

use mrhost_abi::batch::{MAX_INLINE, append_word, load_short};

use super::Datum;
use crate::sys::prefetch;

/// A byte slice, together with the readable bytes that follow it.
///
/// Most keys and values are short and of unpredictable length. Copying 16 bytes and discarding the
/// excess is several times faster than copying the exact length.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    backing: &'a [u8],
    len: usize,
}

impl<'a> Span<'a> {
    /// The first `len` bytes of `backing`.
    #[inline(always)]
    pub fn new(backing: &'a [u8], len: usize) -> Self {
        Self { backing, len }
    }

    /// The encoding of the datum with these words.
    #[inline(always)]
    pub fn from_words(words: &'a [u64; 2], heap: &'a [u8]) -> Self {
        let (backing, len) = Datum::find(words, heap);
        Self { backing, len }
    }

    /// The number of bytes.
    #[inline(always)]
    #[allow(clippy::len_without_is_empty)]
    pub fn len(self) -> usize {
        self.len
    }

    /// The bytes.
    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.backing[..self.len]
    }

    /// All but the first `count` bytes.
    #[inline(always)]
    pub fn skip(self, count: usize) -> Self {
        Self { backing: &self.backing[count..], len: self.len - count }
    }

    /// The first 16 bytes as a little-endian number. Those past the span's end are arbitrary.
    #[inline(always)]
    pub fn load_prefix(self) -> u128 {
        match self.backing.first_chunk() {
            Some(prefix) => u128::from_le_bytes(*prefix),
            None => load_short(self.backing),
        }
    }

    /// Appends the bytes to `out`.
    #[inline(always)]
    pub fn append_to(self, out: &mut Vec<u8>) {
        match self.len {
            len @ ..=16 => append_word(out, self.load_prefix(), len),
            _ => self.append_long_to(out),
        }
    }

    #[inline(always)]
    fn append_long_to(self, out: &mut Vec<u8>) {
        match self.backing.first_chunk::<64>() {
            Some(chunk) if self.len <= chunk.len() => {
                let end = out.len() + self.len;
                out.extend_from_slice(chunk);
                out.truncate(end);
            }
            _ => out.extend_from_slice(self.bytes()),
        }
    }

    /// The bytes as an inline datum, if they fit in one.
    #[inline(always)]
    pub fn to_inline(self) -> Option<Datum> {
        if self.len <= MAX_INLINE {
            Some(Datum::inline_prefix(self.load_prefix(), self.len))
        } else {
            None
        }
    }

    /// [`Datum::store`] for these bytes.
    #[inline(always)]
    pub fn store(self, heap: &mut Vec<u8>) -> Datum {
        match self.to_inline() {
            Some(inline) => inline,
            None => {
                let offset = heap.len();
                self.append_long_to(heap);
                Datum::on_heap(offset, self.len)
            }
        }
    }

    /// Copies `datum` from `source_heap` to `target_heap`, or inlines it if it fits.
    #[inline(always)]
    pub fn copy(datum: &Datum, source_heap: &[u8], target_heap: &mut Vec<u8>) -> Datum {
        if datum.is_inline() {
            *datum
        } else {
            Span::from_words(datum.words(), source_heap).store(target_heap)
        }
    }

    /// Prefetches the first cache line.
    #[inline(always)]
    pub fn prefetch_start(self) {
        prefetch(self.backing, 0);
    }

    /// Prefetches the start, middle and end, which covers a short span.
    #[inline(always)]
    pub fn prefetch(self) {
        prefetch(self.backing, 0);
        prefetch(self.backing, self.len / 2);
        prefetch(self.backing, self.len);
    }
}
