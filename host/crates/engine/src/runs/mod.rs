//! Sorted runs: the output of map tasks and input of reduce tasks, in one format for memory and
//! disk.
//!
//! A run has one segment for each partition with records. A segment is blocks of items, and an item
//! is a key, a value and the number of times that the pair repeats:
//!
//! ```text
//! varint   0 if the key is that of the item before it in the block, else its length + 1
//! bytes    the key, unless that was 0
//! varint   the value's length * 2, + 1 if it repeats
//! varint   the number of repeats, if it repeats
//! bytes    the value
//! ```

mod cursor;
mod groups;
mod merge;
mod merge_key;
mod premerge;
mod transfer;
mod writer;

use std::ops::Range;

pub(super) use cursor::{Cursor, Step};
pub(super) use groups::Groups;
pub(super) use merge::{Merge, Next};
pub(super) use premerge::{get_merge_memory, merge_all, reduce_fan_in};
pub(super) use transfer::{read_length_prefixed, write_length_prefixed};
pub(super) use writer::RunWriter;

use super::spool::Spool;

/// Records in order of partition, then key, then input.
pub(super) struct Run {
    spool: Spool,
    segments: Vec<Segment>,
    /// The length of the largest block, which is the memory needed to read the run.
    pub max_block_len: usize,
}

/// A run's records for one partition.
pub(super) struct Segment {
    pub partition: u32,
    /// Positions in the run's spool.
    extent: Range<u64>,
    /// The positions at which reading can start, in order. The first is the segment's start.
    pub sparse_index: Box<[IndexEntry]>,
}

/// An entry of a segment's sparse index: the first key of a block, and the block's position.
pub(super) struct IndexEntry {
    /// The key, which may be truncated to save memory.
    pub key: Box<[u8]>,
    is_key_complete: bool,
    position: u64,
    /// The uncompressed size of the blocks from this entry to the next.
    pub byte_count: usize,
}

/// The keys from `start` (inclusive) to `end` (exclusive), in byte order.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyRange<'a> {
    pub start: Option<&'a [u8]>,
    pub end: Option<&'a [u8]>,
}

impl Run {
    pub fn has_spilled(&self) -> bool {
        self.spool.has_spilled()
    }

    /// The uncompressed size of its items.
    pub fn byte_count(&self) -> usize {
        self.segments
            .iter()
            .flat_map(|segment| &segment.sparse_index)
            .map(|entry| entry.byte_count)
            .sum()
    }

    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    pub fn find_segment(&self, partition: u32) -> Option<&Segment> {
        let index = self.segments.binary_search_by_key(&partition, |segment| segment.partition);
        index.ok().map(|index| &self.segments[index])
    }
}

impl Segment {
    /// A position before which all keys are below `key`.
    fn find_position_below(&self, key: &[u8]) -> u64 {
        let is_below = |entry: &IndexEntry| {
            *entry.key < *key && (entry.is_key_complete || !key.starts_with(&entry.key))
        };
        // Keys truncated to different lengths need not be ordered, so the result is checked again.
        let last_below = self.sparse_index[..self.sparse_index.partition_point(is_below)]
            .iter()
            .rfind(|entry| is_below(entry));
        last_below.map_or(self.extent.start, |entry| entry.position)
    }
}
