//! Supplies the masks from which the ends of strings and numbers are read.
//!
//! Each value starts where the one before it ends, so the time to classify its bytes cannot overlap
//! with other values' unless that is done in advance.

use std::ops::Range;

use super::window::{WINDOW_LEN, Window, get_chunk};

/// The bytes that are available at each value.
pub(super) type Lookahead = [u8; 2 * WINDOW_LEN];

/// Small enough that the text is still in the L1 cache when it is parsed.
const BLOCK_LEN: usize = 4 << 10;

/// Classifies the bytes of one text. `offset` counts from the start of the covered range, and `bytes`
/// are those at `offset`. A mask may be zero from any bit on.
pub(super) trait MaskSource {
    /// The range of `text` for which masks are available.
    fn get_covered_range(&self, text: &[u8]) -> Range<usize>;

    /// Moves the covered range to `index`, unless it already has `len` bytes from there on, or the
    /// text does not. Returns whether it has moved.
    fn advance(&mut self, text: &[u8], index: usize, len: usize) -> bool;

    /// See [`Window::find_string_delimiters`].
    fn find_string_delimiters(&self, offset: usize, bytes: &Lookahead) -> u64;

    fn find_non_digits(&self, offset: usize, bytes: &Lookahead) -> u64;
}

/// Computes each mask when it is needed, which suits a single object.
pub(super) struct LazyMasks;

impl MaskSource for LazyMasks {
    #[inline(always)]
    fn get_covered_range(&self, text: &[u8]) -> Range<usize> {
        0..text.len()
    }

    #[inline(always)]
    fn advance(&mut self, _: &[u8], _: usize, _: usize) -> bool {
        false
    }

    #[inline(always)]
    fn find_string_delimiters(&self, _: usize, bytes: &Lookahead) -> u64 {
        Window::load_padded(bytes, 0).find_string_delimiters().into()
    }

    #[inline(always)]
    fn find_non_digits(&self, _: usize, bytes: &Lookahead) -> u64 {
        Window::load_padded(bytes, 0).find_non_digits().into()
    }
}

/// Computes the masks of a block at a time, which suits consecutive objects.
pub(super) struct BlockMasks {
    range: Range<usize>,
    string_delimiters: Bitmap,
    non_digits: Bitmap,
}

/// One bit for each byte of a block, and padding for a load of the last.
struct Bitmap([u8; BLOCK_LEN / 8 + 8]);

impl BlockMasks {
    pub fn new() -> Self {
        Self { range: 0..0, string_delimiters: Bitmap([0; _]), non_digits: Bitmap([0; _]) }
    }
}

impl MaskSource for BlockMasks {
    #[inline(always)]
    fn get_covered_range(&self, _: &[u8]) -> Range<usize> {
        self.range.clone()
    }

    #[inline(always)]
    fn advance(&mut self, text: &[u8], index: usize, len: usize) -> bool {
        if index >= self.range.start && index + len <= self.range.end || index + len > text.len() {
            return false;
        }
        let (windows, _) = text[index..text.len().min(index + BLOCK_LEN)].as_chunks();
        let masks = self
            .string_delimiters
            .0
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(self.non_digits.0.as_chunks_mut().0);
        for (bytes, (string_delimiters, non_digits)) in windows.iter().zip(masks) {
            let window = Window::new(bytes);
            *string_delimiters = window.find_string_delimiters().to_le_bytes();
            *non_digits = window.find_non_digits().to_le_bytes();
        }
        self.range = index..index + windows.len() * WINDOW_LEN;
        true
    }

    #[inline(always)]
    fn find_string_delimiters(&self, offset: usize, _: &Lookahead) -> u64 {
        self.string_delimiters.get_mask(offset)
    }

    #[inline(always)]
    fn find_non_digits(&self, offset: usize, _: &Lookahead) -> u64 {
        self.non_digits.get_mask(offset)
    }
}

impl Bitmap {
    #[inline(always)]
    fn get_mask(&self, offset: usize) -> u64 {
        let bytes = get_chunk(&self.0, offset % BLOCK_LEN / 8).expect("the bitmap is padded");
        u64::from_le_bytes(*bytes) >> (offset % 8)
    }
}
