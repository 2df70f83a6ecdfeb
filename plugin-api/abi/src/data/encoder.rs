//! The buffers that encodings are written to.

use crate::batch::{append_short, load_short};

/// A buffer that [`Data::encode`](super::Data::encode) appends to.
pub trait Encoder {
    /// Appends `bytes` unchanged.
    fn put(&mut self, bytes: &[u8]);

    /// [`Encoder::put`] for bytes whose number is not known at compile time.
    #[inline(always)]
    fn put_varying(&mut self, bytes: &[u8]) {
        self.put(bytes);
    }

    /// The bytes appended so far.
    fn written(&mut self) -> &mut [u8];

    /// Appends a `text` or a `blob`.
    #[inline(always)]
    fn put_text(&mut self, mut text: &[u8], last: bool) {
        if last {
            return self.put_varying(text);
        }
        while let Some(offset) = find_escape(text, 0) {
            self.put(&text[..offset]);
            self.put(&[1, text[offset] + 1]);
            text = &text[offset + 1..];
        }
        self.put_varying(text);
        self.put(&[0]);
    }

    /// Appends what `encode` writes with every bit flipped, which reverses its order.
    #[inline(always)]
    fn put_descending(&mut self, encode: impl FnOnce(&mut Self)) {
        let start = self.written().len();
        encode(self);
        self.written()[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

/// The position of the first byte that is 0 or 1 after it is XORed with `flip`.
#[inline(always)]
pub(super) fn find_escape(text: &[u8], flip: u8) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let find = |word: u64| {
        let word = word ^ (ONES * u64::from(flip));
        // A borrow can set false bits, but only above the first true one.
        (word.wrapping_sub(ONES * 2) & !word & (ONES << 7)).trailing_zeros() as usize / 8
    };
    let (words, rest) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        if let offset @ ..8 = find(u64::from_le_bytes(*word)) {
            return Some(index * 8 + offset);
        }
    }
    let last =
        text.last_chunk().map_or_else(|| load_short(text) as u64, |last| u64::from_le_bytes(*last));
    let offset = find(last) + if rest.len() < text.len() { text.len() - 8 } else { 0 };
    (offset < text.len()).then_some(offset)
}

impl Encoder for Vec<u8> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn put_varying(&mut self, bytes: &[u8]) {
        append_short(self, bytes);
    }

    #[inline(always)]
    fn written(&mut self) -> &mut [u8] {
        self
    }
}

/// Writes an encoding of known width over existing bytes.
pub struct InPlace<'a> {
    bytes: &'a mut [u8],
    len: usize,
}

impl<'a> InPlace<'a> {
    /// Writes over `bytes` from their start.
    #[inline(always)]
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self { bytes, len: 0 }
    }
}

impl Encoder for InPlace<'_> {
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.bytes[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    #[inline(always)]
    fn written(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.len]
    }
}
