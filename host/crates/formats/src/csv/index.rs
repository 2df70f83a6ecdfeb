//! Finds the separators and line ends that are outside quotes, 64 bytes at a time.
//!
//! The parity of the quotes before a byte says whether it is quoted, but only while each quote
//! opens a cell, closes one or is doubled. The index ends at the first byte that breaks this rule,
//! or that needs the general tokenizer for another reason.

use std::ops::Range;

use mrhost_common::sys::simd::Simd;
use wide::u16x8;

use super::dialect::Dialect;

/// Indexing stops at the first line end after this length, so that the text stays in the L1 cache.
const TARGET_CHUNK_BYTES: usize = 11 << 10;
/// Offsets must fit in 16 bits.
const MAX_CHUNK_BYTES: usize = (1 << 16) - 128;
/// The most blocks that one step processes before the next.
const MAX_GROUP_LEN: usize = 64;

/// For each byte, the indices of its set bits.
static BIT_INDICES: [[u16; 8]; 256] = {
    let mut table = [[0; 8]; 256];
    let mut byte = 0;
    while byte < table.len() {
        let (mut bits, mut count) = (byte, 0);
        while bits != 0 {
            table[byte][count] = bits.trailing_zeros() as u16;
            (bits, count) = (bits & (bits - 1), count + 1);
        }
        byte += 1;
    }
    table
};

/// Any 16-bit index, and a block's offsets from it on, are in bounds.
pub(super) type Offsets = [u16; (1 << 16) + 64 + 8];

/// The structure of one chunk of text, which starts at a row.
pub(super) struct Index {
    /// 0, and then the offset after each separator and line end.
    pub cell_starts: Box<Offsets>,
    pub cell_start_count: usize,
    /// The number of line ends among them.
    pub row_count: usize,
    masks: Box<[Masks; MAX_CHUNK_BYTES / 64]>,
}

/// One bit for each byte of a block.
#[derive(Clone, Copy, Default)]
struct Masks {
    quotes: u64,
    lfs: u64,
    crs: u64,
    /// Separators and LFs. [`Index::exclude_quoted`] leaves those that end a cell.
    cell_ends: [u8; 8],
}

impl Default for Index {
    fn default() -> Self {
        let cell_starts = vec![0; size_of::<Offsets>() / 2].try_into();
        let cell_starts = cell_starts.expect("the length is that of the array");
        Self {
            cell_starts,
            cell_start_count: 0,
            row_count: 0,
            masks: Box::new([Masks::default(); _]),
        }
    }
}

/// What the blocks so far leave for the next.
struct Carry {
    /// All ones inside quotes.
    quoted: u64,
    cell_end: u64,
    closing_quote: u64,
    cr: u64,
}

impl Index {
    /// Indexes whole blocks from the start of `text`. The dialect's separator is one byte.
    ///
    /// In one loop, the steps would form a chain of dependencies too long to overlap with the next
    /// block's.
    #[inline(always)]
    pub fn build(&mut self, simd: impl Simd, text: &[u8], dialect: &Dialect) {
        let (blocks, _) = text[..text.len().min(MAX_CHUNK_BYTES)].as_chunks::<64>();
        let mut carry = Carry { quoted: 0, cell_end: 1, closing_quote: 0, cr: 0 };
        let (mut block_count, mut is_regular) = (0, true);
        self.row_count = 0;
        while is_regular
            && block_count < blocks.len()
            && (64 * block_count < TARGET_CHUNK_BYTES || self.row_count == 0)
        {
            // The groups grow, so that little work is lost to an early irregular row.
            let group =
                block_count..blocks.len().min(block_count + (block_count + 2).min(MAX_GROUP_LEN));
            for (masks, block) in self.masks[group.clone()].iter_mut().zip(&blocks[group.clone()]) {
                let lfs = simd.find_bytes(block, *b"\n");
                *masks = Masks {
                    quotes: simd.find_bytes(block, *b"\""),
                    lfs,
                    crs: simd.find_bytes(block, *b"\r"),
                    cell_ends: (simd.find_bytes(block, [dialect.separator[0]]) | lfs).to_le_bytes(),
                };
            }
            let irregular_index =
                self.exclude_quoted(simd, blocks, group.clone(), dialect, &mut carry);
            (block_count, is_regular) =
                (irregular_index.map_or(group.end, |index| index + 1), irregular_index.is_none());
        }
        self.store_offsets(block_count);
    }

    /// Counts the rows in the blocks at `indices`, and returns the index of the first irregular one.
    #[inline(always)]
    fn exclude_quoted(
        &mut self,
        simd: impl Simd,
        blocks: &[[u8; 64]],
        indices: Range<usize>,
        dialect: &Dialect,
        carry: &mut Carry,
    ) -> Option<usize> {
        let is_standard =
            dialect.quotes && !dialect.has_uncertain_quotes && dialect.escape.is_none();
        for (masks, index) in self.masks[indices.clone()].iter_mut().zip(indices) {
            let (mut quotes, mut irregular) = (masks.quotes, 0);
            if !is_standard {
                quotes &= u64::from(dialect.quotes).wrapping_neg();
                let quoted_lfs = masks.lfs & (simd.prefix_xor(quotes) ^ carry.quoted);
                irregular = quoted_lfs & u64::from(dialect.has_uncertain_quotes).wrapping_neg();
                if let Some(escape) = dialect.escape {
                    irregular |= simd.find_bytes(&blocks[index], [escape]);
                }
            }
            let quoted = simd.prefix_xor(quotes) ^ carry.quoted;
            let (lfs, crs) = (masks.lfs & !quoted, masks.crs & !quoted);
            let cell_ends = u64::from_le_bytes(masks.cell_ends) & !quoted;
            let (opening_quotes, closing_quotes) = (quotes & quoted, quotes & !quoted);
            let after_closing_quote = closing_quotes << 1 | carry.closing_quote;
            irregular |= (opening_quotes
                & !(cell_ends << 1 | carry.cell_end | after_closing_quote))
                | (after_closing_quote & !(cell_ends | crs | quotes))
                | ((crs << 1 | carry.cr) & !lfs);
            if irregular != 0 {
                let regular = irregular.wrapping_sub(1) & !irregular;
                masks.cell_ends = (cell_ends & regular).to_le_bytes();
                self.row_count += (lfs & regular).count_ones() as usize;
                return Some(index);
            }
            masks.cell_ends = cell_ends.to_le_bytes();
            self.row_count += lfs.count_ones() as usize;
            *carry = Carry {
                quoted: (quoted.cast_signed() >> 63).cast_unsigned(),
                cell_end: cell_ends >> 63,
                closing_quote: closing_quotes >> 63,
                cr: crs >> 63,
            };
        }
        None
    }

    /// Each byte of a mask stores eight offsets, so no branch depends on the data.
    #[inline(always)]
    fn store_offsets(&mut self, block_count: usize) {
        let (cell_starts, mut start_count, mut bases) =
            (&mut *self.cell_starts, 1, u16x8::splat(1));
        cell_starts[0] = 0;
        for masks in &self.masks[..block_count] {
            let (starts, mut end_count) =
                (&mut cell_starts[usize::from(start_count as u16)..][..64 + 8], 0);
            for &byte in &masks.cell_ends {
                let offsets = u16x8::from(BIT_INDICES[usize::from(byte)]) + bases;
                starts[end_count..][..8].copy_from_slice(&offsets.to_array());
                (end_count, bases) =
                    (end_count + usize::from(byte).count_ones() as usize, bases + u16x8::splat(8));
            }
            start_count += end_count;
        }
        self.cell_start_count = start_count;
    }
}
