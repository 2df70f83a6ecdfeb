//! The integer by which a merge orders its cursors.

use mrhost_common::record::Span;
use mrhost_common::sys;

use crate::key_order::Prefix;

const PREFIX_LEN: usize = 13;
type MergePrefix = Prefix<PREFIX_LEN>;

/// A key's [`Prefix`], with its cursor's index as the tie-breaker.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct MergeKey(u128);

/// Encodes the keys of one cursor as merge keys.
#[derive(Clone, Copy, Default)]
pub(super) struct MergeKeyEncoder {
    pub cursor_index: u16,
    /// The length of the prefix that all keys in the range share, which merge keys omit. `None` if
    /// only a comparator can order the keys.
    pub shared_len: Option<usize>,
}

impl MergeKeyEncoder {
    #[inline(always)]
    pub fn encode(self, key: Span) -> MergeKey {
        let prefix = self.shared_len.map_or(MergePrefix::COMPARATOR_ONLY, |shared_len| {
            MergePrefix::encode(key.skip(shared_len))
        });
        MergeKey(prefix | u128::from(self.cursor_index))
    }

    /// The mask of the merge key's bits for a key's first `len` bytes, if it contains them all.
    #[inline(always)]
    pub fn get_prefix_mask(self, len: usize) -> Option<u128> {
        let encoded_len = len.saturating_sub(self.shared_len?);
        (encoded_len <= PREFIX_LEN).then(|| !(u128::MAX >> (8 * encoded_len)))
    }
}

impl MergeKey {
    /// The merge key of a cursor at its end, which is greater than all others.
    pub const EXHAUSTED: Self = Self(u128::MAX);

    #[inline(always)]
    pub fn cursor_index(self) -> usize {
        usize::from(self.0 as u16)
    }

    /// Whether the two are equal except for their cursor indices.
    #[inline(always)]
    pub fn is_tied_with(self, other: Self) -> bool {
        MergePrefix::are_tied(self.0, other.0)
    }

    #[inline(always)]
    pub fn differs_in(self, mask: u128, other: Self) -> bool {
        (self.0 ^ other.0) & mask != 0
    }

    /// Whether the key is longer than the merge key's prefix.
    #[inline(always)]
    pub fn is_truncated(self) -> bool {
        MergePrefix::is_truncated(self.0)
    }

    /// The lesser and the greater.
    #[inline(always)]
    pub fn min_max(self, other: Self) -> (Self, Self) {
        let (lesser, greater) = sys::min_max(self.0, other.0);
        (Self(lesser), Self(greater))
    }
}
