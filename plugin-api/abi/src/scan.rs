//! Splits lines into words and fields. Separators are found 64 bytes at a time.

use std::ops::{Index, Range};

use wide::u8x16;

use crate::batch::load_short;

/// One bit for each of the first 64 bytes of `text`, lowest first, set where the byte is in `set`.
#[inline(always)]
pub fn find_byte_mask<const N: usize>(text: &[u8], set: [u8; N]) -> u64 {
    // Plain loops throughout: an adapter that is not inlined would cost more than all the rest.
    let mut mask = 0;
    if let Some(block) = text.first_chunk::<64>() {
        for (index, window) in block.as_chunks().0.iter().enumerate() {
            mask |= match_window(*window, set) << (16 * index);
        }
    } else if text.len() <= 32 {
        // Most lines of numbers are about 16 bytes long, so no branch may depend on that length.
        let (len, tail) = (text.len().min(16), text.len().saturating_sub(16));
        mask = match_window(load_short(&text[..len]).to_le_bytes(), set);
        mask |= match_window(load_short(&text[tail..][..len]).to_le_bytes(), set) << tail;
        mask &= make_low_mask(text.len());
    } else {
        // Windows past the end slide back and overlap, which avoids a branch on the length.
        for index in 0..4 {
            let offset = (index * 16).min(text.len() - 16);
            if let Some(window) = text[offset..].first_chunk() {
                mask |= match_window(*window, set) << offset;
            }
        }
    }
    mask
}

#[inline(always)]
fn match_window<const N: usize>(window: [u8; 16], set: [u8; N]) -> u64 {
    let (window, mut matches) = (u8x16::from_array(window), u8x16::ZERO);
    for byte in set {
        matches |= window.simd_eq(u8x16::splat(byte));
    }
    matches.to_bitmask().into()
}

#[inline(always)]
fn make_low_mask(count: usize) -> u64 {
    !u64::MAX.unbounded_shl(count.min(64) as u32)
}

/// The words of a `&str` or `&[u8]`, as Java's `StringTokenizer` finds them: runs of anything but
/// space, tab, CR, LF and form feed.
///
/// ```
/// let words: Vec<&str> = mrhost_plugin_api::words(" 你好\tworld ").collect();
/// assert_eq!(words, ["你好", "world"]);
/// ```
#[inline(always)]
pub fn words<T>(text: &T) -> impl Iterator<Item = &T>
where
    T: ?Sized + AsRef<[u8]> + Index<Range<usize>, Output = T>,
{
    let bytes = text.as_ref();
    let mut edges = WordEdges { text: bytes, start: 0, edges: find_word_edges(bytes, false) };
    std::iter::from_fn(
        #[inline(always)]
        move || Some(&text[edges.next()?..edges.next().unwrap_or(edges.text.len())]),
    )
}

/// The positions where words start and end, in turn.
struct WordEdges<'a> {
    text: &'a [u8],
    start: usize,
    /// The edges left in the 64 bytes from `start` on.
    edges: u64,
}

const WHITESPACE: [u8; 5] = *b" \t\r\n\x0c";

impl WordEdges<'_> {
    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.edges == 0 {
            if self.start + 64 >= self.text.len() {
                return None;
            }
            self.start += 64;
            self.edges = find_word_edges_from(self.text, self.start);
        }
        let edge = self.start + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

#[inline(always)]
fn find_word_edges(text: &[u8], is_in_word: bool) -> u64 {
    let word_bytes = !find_byte_mask(text, WHITESPACE) & make_low_mask(text.len());
    word_bytes ^ (word_bytes << 1 | u64::from(is_in_word))
}

/// Not inlined, or each call site of the iterator would have two copies of it.
#[inline(never)]
fn find_word_edges_from(text: &[u8], start: usize) -> u64 {
    find_word_edges(&text[start..], !text[start - 1].is_ascii_whitespace())
}

/// What comes before and after the first `separator`: `str::split_once` for bytes.
///
/// ```
/// use mrhost_plugin_api::split_once;
/// assert_eq!(split_once(b"k\tv\tw", b'\t'), Some((&b"k"[..], &b"v\tw"[..])));
/// ```
#[inline(always)]
pub fn split_once(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let head = load_short(&text[..text.len().min(16)]);
    let offset = match match_window(head.to_le_bytes(), [separator]) {
        0 if text.len() > 16 => 16 + find_in_blocks(&text[16..], separator)?,
        mask => mask.trailing_zeros() as usize,
    };
    Some((text.get(..offset)?, text.get(offset + 1..)?))
}

#[inline(never)]
fn find_in_blocks(text: &[u8], separator: u8) -> Option<usize> {
    (0..text.len()).step_by(64).find_map(|start| {
        let mask = find_byte_mask(&text[start..], [separator]);
        (mask != 0).then(|| start + mask.trailing_zeros() as usize)
    })
}

#[cfg(test)]
mod tests;
