//! The hash index over a buffer's rows.

use std::collections::VecDeque;
use std::hint::select_unpredictable;

use mrhost_common::sys::prefetch;

/// The prefetch distance, in rows, while the index is rebuilt.
const PREFETCH_DISTANCE: usize = 24;
const MIN_SLOT_COUNT: usize = 1 << 10;
/// Below this slot count, memory is cheaper than rebuilding, so the index grows in larger steps.
const FAST_GROWTH_SLOT_COUNT: usize = 1 << 18;

/// Maps hashes to row indices, with linear probing and a load factor of at most one half.
///
/// A slot holds a row index plus 1 in its low `log2(slots.len())` bits. The bits above are from the
/// hash, so a probe seldom reads a row that does not match. Rows stay dense and in order of first
/// occurrence, which keeps the common keys together in the cache.
#[derive(Default)]
pub(super) struct Index {
    slots: Vec<u32>,
}

/// The result of a probe: the matching row, or the vacant slot for the key.
pub(super) enum Probe {
    Found(usize),
    Vacant(usize),
}

impl Index {
    /// The memory in bytes of an index for `row_count` rows.
    pub fn estimate_bytes(&self, row_count: usize) -> usize {
        self.compute_slot_count(row_count) * size_of::<u32>()
    }

    fn compute_slot_count(&self, row_count: usize) -> usize {
        match (2 * row_count).next_power_of_two() {
            required_count if required_count <= self.slots.len() => self.slots.len(),
            required_count if required_count < FAST_GROWTH_SLOT_COUNT && !self.slots.is_empty() => {
                2 * required_count
            }
            required_count => required_count.max(MIN_SLOT_COUNT),
        }
    }

    /// Reserves slots for `row_count` rows. If the index is rebuilt, `hashes` yields the hashes of
    /// the existing rows.
    pub fn reserve(&mut self, row_count: usize, mut hashes: impl Iterator<Item = u64>) {
        let slot_count = self.compute_slot_count(row_count);
        if slot_count == self.slots.len() {
            return;
        }
        // Freed first, so that the two never count against the budget together.
        self.slots = Vec::new();
        self.slots = vec![0; slot_count];
        let mut prefetched_hashes = VecDeque::from_iter(hashes.by_ref().take(PREFETCH_DISTANCE));
        let mut row = 0;
        while let Some(hash) = prefetched_hashes.pop_front() {
            prefetched_hashes.extend(hashes.next().inspect(|&hash| self.prefetch(hash)));
            if let Probe::Vacant(slot) = self.probe(hash, |_| false) {
                self.insert(slot, hash, row);
            }
            row += 1;
        }
    }

    pub fn clear(&mut self) {
        self.slots.fill(0);
    }

    #[inline(always)]
    fn get_mask(&self) -> u32 {
        (self.slots.len() as u32).wrapping_sub(1)
    }

    #[inline(always)]
    fn get_home_slot(&self, hash: u64) -> usize {
        ((hash >> 32) as u32 & self.get_mask()) as usize
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        prefetch(&self.slots, self.get_home_slot(hash));
    }

    /// The row that a probe would most likely find, or 0. Reads two slots and never branches.
    #[inline(always)]
    pub fn predict_row(&self, hash: u64) -> usize {
        let (mask, home_slot) = (self.get_mask(), self.get_home_slot(hash));
        let [first, second] =
            [home_slot, (home_slot + 1) & mask as usize].map(|slot| self.slots[slot]);
        let select = |entry, other| select_unpredictable(entry ^ hash as u32 <= mask, entry, other);
        let entry = select(first, select(second, 0));
        (entry & mask).saturating_sub(1) as usize
    }

    #[inline(always)]
    pub fn probe(&self, hash: u64, mut matches: impl FnMut(usize) -> bool) -> Probe {
        let (mask, mut slot) = (self.get_mask(), self.get_home_slot(hash));
        loop {
            let entry = self.slots[slot];
            if entry == 0 {
                return Probe::Vacant(slot);
            }
            let row = (entry & mask) as usize - 1;
            if entry ^ hash as u32 <= mask && matches(row) {
                return Probe::Found(row);
            }
            slot = (slot + 1) & mask as usize;
        }
    }

    #[inline(always)]
    pub fn insert(&mut self, slot: usize, hash: u64, row: usize) {
        self.slots[slot] = hash as u32 & !self.get_mask() | (row as u32 + 1);
    }
}
