//! Classifies 32 bytes of text at a time.

use std::ops::RangeInclusive;

use wide::u8x32;

pub(super) const WINDOW_LEN: usize = 32;

/// Consecutive bytes of a text. In a mask, the lowest bit is for the first byte.
#[derive(Clone, Copy)]
pub(super) struct Window(u8x32);

/// The byte at `index`, or else 0, which is valid nowhere.
#[inline(always)]
pub(super) fn get_byte(text: &[u8], index: usize) -> u8 {
    text.get(index).copied().unwrap_or(0)
}

/// The `N` bytes of `text` from `index` on, if there are as many.
#[inline(always)]
pub(super) fn get_chunk<const N: usize>(text: &[u8], index: usize) -> Option<&[u8; N]> {
    text.get(index..index.wrapping_add(N))?.first_chunk()
}

impl Window {
    #[inline(always)]
    pub fn new(bytes: &[u8; WINDOW_LEN]) -> Self {
        Self(u8x32::from_array(*bytes))
    }

    /// The window at `index`, with zeros after the end of `text`.
    #[inline(always)]
    pub fn load_padded(text: &[u8], index: usize) -> Self {
        #[cold]
        fn pad(rest: &[u8]) -> [u8; WINDOW_LEN] {
            let mut bytes = [0; WINDOW_LEN];
            bytes[..rest.len()].copy_from_slice(rest);
            bytes
        }
        match get_chunk(text, index) {
            Some(bytes) => Self::new(bytes),
            None => Self::new(&pad(&text[index..])),
        }
    }

    /// The first index from `index` on whose bit `find` sets. It must do so for a zero byte.
    #[inline(always)]
    pub fn skip_until(text: &[u8], mut index: usize, find: impl Fn(Self) -> u32) -> usize {
        loop {
            match find(Self::load_padded(text, index)) {
                0 => index += WINDOW_LEN,
                mask => return index + mask.trailing_zeros() as usize,
            }
        }
    }

    #[inline(always)]
    pub fn find_in_range(self, range: RangeInclusive<u8>) -> u32 {
        let offsets = self.0 - u8x32::splat(*range.start());
        offsets.min(u8x32::splat(range.end() - range.start())).simd_eq(offsets).to_bitmask()
    }

    #[inline(always)]
    pub fn find_non_digits(self) -> u32 {
        !self.find_in_range(b'0'..=b'9')
    }

    #[inline(always)]
    pub fn find_non_ascii(self) -> u32 {
        self.0.simd_eq(self.0.max(u8x32::splat(0x80))).to_bitmask()
    }

    /// The bytes that do not stand for themselves in a string: `"`, `\` and control characters.
    #[inline(always)]
    pub fn find_string_delimiters(self) -> u32 {
        // Flipping bit 1 permutes the control characters, and puts `"` directly after them.
        let flipped = self.0 ^ u8x32::splat(2);
        let is_quote_or_control = flipped.min(u8x32::splat(0x20)).simd_eq(flipped);
        (is_quote_or_control | self.0.simd_eq(u8x32::splat(b'\\'))).to_bitmask()
    }
}

/// A prefix that is compared in constant time.
pub(super) struct Pattern {
    bytes: u8x32,
    /// Set for each byte of the prefix.
    mask: u8x32,
}

impl Pattern {
    /// It matches nothing unless `prefix` has from 1 to 31 bytes.
    pub fn new(prefix: &[u8]) -> Self {
        if !(1..WINDOW_LEN).contains(&prefix.len()) {
            return Self { bytes: u8x32::splat(1), mask: u8x32::splat(0) };
        }
        let load = |bytes| Window::load_padded(bytes, 0).0;
        Self { bytes: load(prefix), mask: load(&[0xFF; WINDOW_LEN][..prefix.len()]) }
    }

    #[inline(always)]
    pub fn matches(&self, window: Window) -> bool {
        (window.0 & self.mask).simd_eq(self.bytes).all()
    }
}
