//! Reading encodings, borrowing wherever the bytes allow it.

use std::mem;

use anyhow::{Error, Result};

use super::Data;
use super::ascii::find_plain_prefix;
use super::encoder::find_escape;

/// Reads one encoded key or value, field by field.
pub struct Decoder<'a> {
    input: &'a [u8],
    /// 255 inside a descending field, else 0.
    flip: u8,
    /// A buffer for text that must be unescaped. It is sized at first use, which is rare.
    unsized_scratch: Option<&'a mut Vec<u8>>,
    scratch: &'a mut [u8],
    valid_utf8: &'a str,
    heap: &'a [u8],
}

impl<'a> Decoder<'a> {
    /// Reads `input`. Reuse `scratch` from record to record.
    #[inline(always)]
    pub fn new(input: &'a [u8], scratch: &'a mut Vec<u8>) -> Self {
        let unsized_scratch = Some(scratch);
        Self { input, flip: 0, unsized_scratch, scratch: &mut [], valid_utf8: "", heap: &[] }
    }

    /// Skips the UTF-8 check for text that lies inside `valid_utf8`.
    #[inline(always)]
    #[doc(hidden)]
    pub fn with_valid_utf8(self, valid_utf8: &'a str) -> Self {
        Self { valid_utf8, ..self }
    }

    /// Lets text that lies inside `heap` be loaded past its end, with no branch on its length.
    #[inline(always)]
    #[doc(hidden)]
    pub fn with_heap(self, heap: &'a [u8]) -> Self {
        Self { heap, ..self }
    }

    /// Reads all of the input as one `T`.
    #[inline(always)]
    pub fn whole<T: Data>(mut self) -> Result<T::At<'a>> {
        let data = T::decode(&mut self, true)?;
        if self.input.is_empty() { Ok(data) } else { Err(Self::malformed()) }
    }

    /// The bytes not yet read.
    pub fn rest(&self) -> &'a [u8] {
        self.input
    }

    /// The next `N` bytes as they are stored, and whether their bits are flipped.
    #[inline(always)]
    pub(super) fn take<const N: usize>(&mut self) -> Result<(&'a [u8; N], bool)> {
        let (bytes, rest) = self.input.split_first_chunk::<N>().ok_or_else(Self::malformed)?;
        self.input = rest;
        Ok((bytes, self.flip != 0))
    }

    /// Runs `decode` on a field that [`Encoder::put_descending`](super::Encoder) wrote.
    #[inline(always)]
    pub fn descending<T>(&mut self, decode: impl FnOnce(&mut Self) -> T) -> T {
        self.flip = !self.flip;
        let decoded = decode(self);
        self.flip = !self.flip;
        decoded
    }

    /// The next `text` or `blob`.
    #[inline(always)]
    pub fn bytes(&mut self, last: bool) -> Result<&'a [u8]> {
        if last {
            return Ok(mem::take(&mut self.input));
        }
        match find_escape(self.input, self.flip) {
            Some(end) if self.flip == 0 && self.input[end] == 0 => {
                let text = &self.input[..end];
                self.input = &self.input[end + 1..];
                Ok(text)
            }
            _ => self.unescape(),
        }
    }

    /// The next `text`, checked to be UTF-8.
    #[inline(always)]
    pub fn str(&mut self, last: bool) -> Result<&'a str> {
        if let Some(text) = self.take_short_ascii(last) {
            return Ok(text);
        }
        let bytes = self.bytes(last)?;
        let start = bytes.as_ptr().addr().wrapping_sub(self.valid_utf8.as_ptr().addr());
        match self.valid_utf8.get(start..start.wrapping_add(bytes.len())) {
            Some(text) => Ok(text),
            None => as_str(bytes),
        }
    }

    /// Most text fields are short and ASCII, where a general UTF-8 check is slowest.
    #[inline(always)]
    fn take_short_ascii(&mut self, last: bool) -> Option<&'a str> {
        let start = self.input.as_ptr().addr().wrapping_sub(self.heap.as_ptr().addr());
        let prefix = find_plain_prefix(self.heap.get(start..)?.first_chunk()?);
        let (text, rest) = match last {
            true => (prefix.get(..self.input.len())?, &[][..]),
            false => (
                prefix,
                self.input.get(prefix.len()..)?.strip_prefix(&[0]).filter(|_| self.flip == 0)?,
            ),
        };
        self.input = rest;
        Some(text)
    }

    #[inline(never)]
    fn unescape(&mut self) -> Result<&'a [u8]> {
        if let Some(scratch) = self.unsized_scratch.take() {
            scratch.resize(scratch.len().max(self.input.len()), 0);
            self.scratch = scratch;
        }
        let mut len = 0;
        loop {
            self.scratch[len] = match u8::decode(self, false)? {
                0 => break,
                1 => u8::decode(self, false)?.wrapping_sub(1),
                byte => byte,
            };
            len += 1;
        }
        let (text, rest) = mem::take(&mut self.scratch).split_at_mut(len);
        self.scratch = rest;
        Ok(text)
    }

    /// The error for bytes that are not a valid encoding of the type being read.
    #[cold]
    pub fn malformed() -> Error {
        Error::msg("a key or value is not an encoding of its declared type")
    }
}

/// The bytes as a `&str`. If they are not UTF-8, the error tells the user what to do.
#[inline]
pub fn as_str(bytes: &[u8]) -> Result<&str> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| create_utf8_error(bytes))
}

#[cold]
fn create_utf8_error(bytes: &[u8]) -> Error {
    let valid_len = bytes.utf8_chunks().next().map_or(0, |chunk| chunk.valid().len());
    Error::msg(format!(
        "the text is not UTF-8 at byte offset {valid_len}; set the input's encoding, \
         as in -Dmrhost.input.encoding=gbk"
    ))
}
