//! Finds a key's partition in a total order.

use std::ops::Range;

use anyhow::Result;
use mrhost_common::record::Span;

use crate::key_order::{KeyOrder, Prefix, common_prefix_len};

/// Where a partition of a total order starts.
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct RangeBoundary {
    pub(crate) key: Vec<u8>,
    pub(crate) partition: u32,
}

pub(crate) struct RangePartitioner<'a> {
    boundaries: &'a [RangeBoundary],
    /// The prefix that all boundaries share.
    shared_prefix: &'a [u8],
    /// The bytes of each boundary after that prefix. Empty unless keys are ordered and grouped
    /// bytewise.
    words: Vec<u64>,
}

impl<'a> RangePartitioner<'a> {
    pub fn new(boundaries: &'a [RangeBoundary], order: &KeyOrder) -> Self {
        let ([first, .., last], true) = (boundaries, order.groups_by_whole_key()) else {
            return Self { boundaries, shared_prefix: &[], words: Vec::new() };
        };
        let shared_prefix = &first.key[..common_prefix_len(&first.key, &last.key)];
        let get_word = |boundary: &RangeBoundary| {
            Prefix::encode_word(
                Span::new(&boundary.key, boundary.key.len()).skip(shared_prefix.len()),
            )
        };
        Self { boundaries, shared_prefix, words: boundaries.iter().map(get_word).collect() }
    }

    /// The partition of the last boundary at or before the group of `key`.
    #[inline]
    pub fn find_partition(&self, key: Span, order: &mut KeyOrder) -> Result<u32> {
        let (Range { start: mut low, end: mut high }, key) =
            (self.find_ambiguous_boundaries(key), key.bytes());
        while low < high {
            let middle = low.midpoint(high);
            let boundary = &self.boundaries[middle].key;
            if order.compare(boundary, key)?.is_le() || order.is_same_group(key, boundary)? {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(self.boundaries[..low].last().map_or(0, |boundary| boundary.partition))
    }

    /// The indices of the boundaries that `words` cannot order relative to `key`.
    #[inline]
    fn find_ambiguous_boundaries(&self, key: Span) -> Range<usize> {
        if self.words.is_empty() || !key.bytes().starts_with(self.shared_prefix) {
            return 0..self.boundaries.len();
        }
        let word = Prefix::encode_word(key.skip(self.shared_prefix.len()));
        let start = self.words.partition_point(|&boundary| boundary < word);
        match self.words.get(start) {
            Some(&boundary) if boundary == word => {
                start..self.words.partition_point(|&boundary| boundary <= word)
            }
            _ => start..start,
        }
    }
}
