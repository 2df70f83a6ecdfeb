//! Reading a run.

use std::borrow::Cow;
use std::hint::cold_path;
use std::ops::Range;

use anyhow::Result;
use mrhost_common::record::{Datum, Span};
use mrhost_common::sys::prefetch;

use super::merge_key::{MergeKey, MergeKeyEncoder};
use super::{KeyRange, Run, Segment};
use crate::spool::Spool;

/// The number of items decoded at a time, which keeps decoding out of the merge's inner loop.
const DECODE_BATCH_LEN: usize = 16;

/// The result of advancing a [`Cursor`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    /// An item with the key of the one before.
    SameKey,
    /// An item whose key may differ.
    NextKey,
    End,
}

/// A decoded item. Its datums refer to its block.
#[derive(Clone, Copy, Default)]
pub(super) struct Item {
    pub merge_key: MergeKey,
    pub key: Datum,
    pub value: Datum,
    pub repeat_count: u32,
    has_same_key: bool,
}

/// A position among the items of one segment whose keys lie in a range.
pub(crate) struct Cursor<'a> {
    items: [Item; DECODE_BATCH_LEN],
    item_index: usize,
    item_count: usize,
    block: Cow<'a, [u8]>,
    reader: BlockReader,
    spool: &'a Spool,
    /// The blocks not yet read.
    blocks: Range<u64>,
    end_key: Option<&'a [u8]>,
    /// Keys in blocks that start before this position are all below `end_key`.
    end_check_position: u64,
    encoder: MergeKeyEncoder,
    /// Whether any merge key so far has been truncated.
    pub(super) has_truncated_keys: bool,
}

impl<'a> Cursor<'a> {
    /// A cursor at the segment's first item.
    pub fn new(run: &'a Run, segment: &Segment) -> Result<Option<Self>> {
        Self::with_range(run, segment, KeyRange::default(), MergeKeyEncoder::default())
    }

    /// A cursor at the range's first item, if it has one.
    pub(super) fn with_range(
        run: &'a Run,
        segment: &Segment,
        range: KeyRange<'a>,
        encoder: MergeKeyEncoder,
    ) -> Result<Option<Self>> {
        let start =
            range.start.map_or(segment.extent.start, |key| segment.find_position_below(key));
        let mut cursor = Self {
            items: [Item::default(); DECODE_BATCH_LEN],
            item_index: 0,
            item_count: 0,
            block: Cow::default(),
            reader: BlockReader::default(),
            spool: &run.spool,
            blocks: start..segment.extent.end,
            end_key: range.end,
            end_check_position: range.end.map_or(u64::MAX, |key| segment.find_position_below(key)),
            encoder,
            has_truncated_keys: false,
        };
        while let Some(start) = range.start
            && cursor.ensure_block_loaded()?
        {
            let mut next_reader = cursor.reader;
            if next_reader.read(&cursor.block).key.bytes() >= start {
                break;
            }
            cursor.reader = next_reader;
        }
        Ok(cursor.decode()?.then_some(cursor))
    }

    /// Advances past the items that are known to have the current key.
    pub fn skip_key(&mut self) -> Result<Step> {
        loop {
            match self.advance()? {
                Step::SameKey => {}
                step => return Ok(step),
            }
        }
    }

    #[inline(always)]
    pub(super) fn item(&self) -> &Item {
        &self.items[self.item_index % DECODE_BATCH_LEN]
    }

    #[inline(always)]
    pub(super) fn block(&self) -> &[u8] {
        &self.block
    }

    #[inline(always)]
    pub fn key(&self) -> Span<'_> {
        Span::from_words(self.item().key.words(), &self.block)
    }

    #[inline(always)]
    pub fn value(&self) -> Span<'_> {
        Span::from_words(self.item().value.words(), &self.block)
    }

    #[inline(always)]
    pub fn repeat_count(&self) -> u32 {
        self.item().repeat_count
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Result<Step> {
        self.item_index += 1;
        if self.item_index == self.item_count && !self.decode()? {
            return Ok(Step::End);
        }
        Ok(if self.item().has_same_key { Step::SameKey } else { Step::NextKey })
    }

    /// Replaces the items with the next ones, if there are any.
    #[inline(never)]
    fn decode(&mut self) -> Result<bool> {
        if !self.ensure_block_loaded()? {
            return Ok(false);
        }
        let (block, mut reader, encoder) = (&*self.block, self.reader, self.encoder);
        let end_key = self.end_key.filter(|_| self.blocks.start > self.end_check_position);
        let (mut item_count, mut has_truncated_keys) = (0, false);
        while item_count < DECODE_BATCH_LEN && reader.offset < block.len() {
            let mut next_reader = reader;
            let BorrowedItem { key, value, repeat_count, has_same_key } = next_reader.read(block);
            if end_key.is_some_and(|end| key.bytes() >= end) {
                break;
            }
            reader = next_reader;
            let merge_key = encoder.encode(key);
            has_truncated_keys |= merge_key.is_truncated();
            let key = key.to_inline().unwrap_or(Datum::on_heap(reader.key_offset, key.len()));
            let value = value
                .to_inline()
                .unwrap_or(Datum::on_heap(reader.offset - value.len(), value.len()));
            self.items[item_count] = Item { merge_key, key, value, repeat_count, has_same_key };
            item_count += 1;
        }
        // A merge reads more streams than the hardware prefetcher can track.
        let prefetch_range =
            reader.offset..reader.offset + (reader.offset - self.reader.offset + 64).min(2048);
        prefetch_range.step_by(64).for_each(|offset| prefetch(block, offset));
        (self.reader, self.item_index, self.item_count) = (reader, 0, item_count);
        self.has_truncated_keys |= has_truncated_keys;
        Ok(item_count > 0)
    }

    /// Whether there is more to read, in this block or else the next.
    #[inline(always)]
    fn ensure_block_loaded(&mut self) -> Result<bool> {
        if self.reader.offset == self.block.len() && !self.blocks.is_empty() {
            self.blocks.start = self.spool.read(self.blocks.start, &mut self.block)?;
            self.reader = BlockReader::default();
        }
        Ok(self.reader.offset < self.block.len())
    }
}

/// A position between the items of a block.
#[derive(Clone, Copy, Default)]
struct BlockReader {
    offset: usize,
    key_offset: usize,
    key_len: usize,
}

/// An item that borrows its key and value from its block.
struct BorrowedItem<'a> {
    key: Span<'a>,
    value: Span<'a>,
    repeat_count: u32,
    has_same_key: bool,
}

impl BlockReader {
    #[inline(always)]
    fn read<'a>(&mut self, block: &'a [u8]) -> BorrowedItem<'a> {
        let key_len = self.read_varint(block).checked_sub(1);
        if let Some(len) = key_len {
            (self.key_offset, self.key_len) = (self.offset, len);
            self.offset += len;
        }
        let header = self.read_varint(block);
        let repeat_count = if header % 2 == 1 { self.read_varint(block) as u32 } else { 1 };
        let value = Span::new(&block[self.offset..], header / 2);
        self.offset += value.len();
        let key = Span::new(&block[self.key_offset..], self.key_len);
        BorrowedItem { key, value, repeat_count, has_same_key: key_len.is_none() }
    }

    #[inline(always)]
    fn read_varint(&mut self, block: &[u8]) -> usize {
        let mut byte = block[self.offset];
        self.offset += 1;
        let (mut number, mut shift) = (usize::from(byte), 0);
        while byte >= 0x80 {
            cold_path();
            (byte, shift) = (block[self.offset], shift + 7);
            self.offset += 1;
            number = number - (1 << shift) + (usize::from(byte) << shift);
        }
        number
    }
}
