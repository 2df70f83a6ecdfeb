//! Hashing keys for the engine's own tables.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use mrhost_common::record::{Datum, Span};

/// The sentinel for a key that is too long to be inline. No datum has these words.
pub(super) const LONG_KEY: [u64; 2] = [u64::MAX; 2];

/// Each hasher has its own random seed.
#[derive(Default)]
pub(super) struct KeyHasher(RandomState);

impl KeyHasher {
    /// The key's inline datum, or [`LONG_KEY`] if it can have none, and its hash.
    #[inline(always)]
    pub fn hash(&self, key: &[u64; 2], heap: &[u8]) -> ([u64; 2], u64) {
        let mut datum = Datum::from_words(*key);
        if !datum.is_inline() {
            let key = Span::from_words(key, heap);
            match key.to_inline() {
                Some(inline) => datum = inline,
                None => return (LONG_KEY, self.hash_long(key.bytes())),
            }
        }
        let [low, high] = *datum.words();
        ([low, high], self.0.hash_one(u128::from(high) << 64 | u128::from(low)))
    }

    #[inline(never)]
    fn hash_long(&self, key: &[u8]) -> u64 {
        self.0.hash_one(key)
    }
}
