//! The order of keys, and which of them form one group.

use std::cmp::Ordering;
use std::sync::Arc;

use anyhow::Result;
use mrhost_abi::batch::load_short;
use mrhost_abi::data::Decoder;
use mrhost_common::record::{Span, Type};

use super::{Comparator, ComparatorStage, JobContext, Shuffle};

/// One thread's instances of a job's sort and grouping comparators.
pub(super) struct KeyOrder<'a> {
    sort: Option<Box<dyn Comparator>>,
    group: Option<Box<dyn Comparator>>,
    fields: Option<GroupFields<'a>>,
}

impl<'a> KeyOrder<'a> {
    pub fn new(shuffle: &'a Shuffle, job_context: &Arc<JobContext>) -> Result<Self> {
        let instance = |stage: &Option<Arc<dyn ComparatorStage>>| {
            stage.as_ref().map(|stage| stage.create_comparator(job_context)).transpose()
        };
        Ok(Self {
            sort: instance(&shuffle.sort_comparator)?,
            group: instance(&shuffle.group_comparator)?,
            fields: GroupFields::new(shuffle),
        })
    }

    /// Whether keys sort as their bytes do.
    pub fn is_bytewise(&self) -> bool {
        self.sort.is_none()
    }

    /// The sort order. Bytes break a comparator's ties, so that identical keys end up together and
    /// the result does not depend on how the input was divided.
    #[inline]
    pub fn compare(&mut self, a: &[u8], b: &[u8]) -> Result<Ordering> {
        match &mut self.sort {
            Some(sort) => Ok(sort.compare(a, b)?.then_with(|| a.cmp(b))),
            None => Ok(a.cmp(b)),
        }
    }

    /// Whether each distinct key is a group of its own.
    pub fn groups_by_whole_key(&self) -> bool {
        self.sort.is_none() && self.group.is_none() && self.fields.is_none()
    }

    /// The length of the prefix of `key` that identifies its group, or `None` if the job has a
    /// comparator or no group fields.
    #[inline(always)]
    pub fn get_group_prefix_len(&self, key: &[u8]) -> Option<usize> {
        let fields = self.fields.as_ref().filter(|_| self.sort.is_none() && self.group.is_none());
        fields.map(|fields| fields.extract_prefix(key).len())
    }

    /// Whether key `next`, which differs from the one before it, is in the same group.
    #[inline(always)]
    pub fn is_same_group(&mut self, previous: &[u8], next: &[u8]) -> Result<bool> {
        match (&mut self.group, &self.fields, &mut self.sort) {
            (Some(comparator), ..) | (None, None, Some(comparator)) => {
                Ok(comparator.compare(previous, next)?.is_eq())
            }
            (None, Some(fields), _) => {
                let prefix = fields.extract_prefix(previous);
                Ok(next.len() >= prefix.len() && are_bytes_equal(prefix, &next[..prefix.len()]))
            }
            (None, None, None) => Ok(false),
        }
    }
}

/// The leading fields that make a key's group.
pub(super) struct GroupFields<'a> {
    types: &'a [Type],
    width: Option<usize>,
}

impl<'a> GroupFields<'a> {
    pub fn new(shuffle: &'a Shuffle) -> Option<Self> {
        let types = shuffle.group_fields.as_deref()?;
        Some(Self { types, width: types.iter().map(Type::fixed_width).sum() })
    }

    /// The encoded group fields of `key`, or all of `key` if it is truncated within them.
    #[inline(always)]
    pub fn extract_prefix<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        &key[..self.width.unwrap_or_else(|| self.measure_fields(key)).min(key.len())]
    }

    fn measure_fields(&self, key: &[u8]) -> usize {
        let mut scratch = Vec::new();
        let mut input = Decoder::new(key, &mut scratch);
        let result = Type::walk_fields(self.types, &mut input, false, &mut ());
        key.len() - result.map_or(0, |()| input.rest().len())
    }
}

/// Equality of two slices of one length, without a call for short ones.
#[inline(always)]
fn are_bytes_equal(a: &[u8], b: &[u8]) -> bool {
    if a.len() <= 16 { load_short(a) == load_short(b) } else { a == b }
}

/// The length of the common prefix of `a` and `b`.
pub(super) fn common_prefix_len(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let equal_len = 8 * words.take_while(|(a, b)| a == b).count();
    equal_len + a[equal_len..].iter().zip(&b[equal_len..]).take_while(|(a, b)| a == b).count()
}

/// Packs a key's first `N` bytes and its length into a `u128`, leaving the low `15 - N` bytes for a
/// tie-breaker. Prefixes sort as their keys do, but keys longer than `N` may tie without being
/// equal.
pub(super) struct Prefix<const N: usize>;

impl<const N: usize> Prefix<N> {
    const TAG_BITS: u32 = 8 * (15 - N as u32);
    /// The prefix of every key when only a comparator can order the keys.
    pub const COMPARATOR_ONLY: u128 = (N as u128 + 1) << Self::TAG_BITS;

    #[inline(always)]
    pub fn encode(key: Span) -> u128 {
        let masks: &[u128; 16] = &const {
            let mut masks = [0; 16];
            let mut len = 0;
            while len <= N + 1 {
                masks[len] = !(u128::MAX >> (8 * if len > N { N } else { len }));
                len += 1;
            }
            masks
        };
        let len = key.len().min(N + 1);
        key.load_prefix().swap_bytes() & masks[len] | (len as u128) << Self::TAG_BITS
    }

    /// Whether prefixes `a` and `b` are equal except for their tie-breakers.
    #[inline(always)]
    pub fn are_tied(a: u128, b: u128) -> bool {
        (a ^ b) >> Self::TAG_BITS == 0
    }

    /// Whether the key is longer than the `N` bytes in `prefix`.
    #[inline(always)]
    pub fn is_truncated(prefix: u128) -> bool {
        (prefix >> Self::TAG_BITS) as u8 == N as u8 + 1
    }
}

/// The bytes of a key that [`Prefix::encode_word`] holds.
pub(super) const WORD_LEN: usize = 7;

impl Prefix<WORD_LEN> {
    /// The prefix as a `u64`, without a tie-breaker.
    #[inline(always)]
    pub fn encode_word(key: Span) -> u64 {
        (Self::encode(key) >> u64::BITS) as u64
    }
}
