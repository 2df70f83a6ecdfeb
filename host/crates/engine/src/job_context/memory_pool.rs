//! Memory that threads share, and reserve before they use it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts the bytes that are available for reservation.
#[derive(Default)]
pub(crate) struct MemoryPool(Arc<AtomicUsize>);

impl MemoryPool {
    pub fn new(capacity: usize) -> Self {
        Self(Arc::new(capacity.into()))
    }

    /// Adds `byte_count` to the pool until the guard is dropped. The guard must outlive all
    /// reservations that grow meanwhile.
    pub fn add_capacity(&self, byte_count: usize) -> CapacityGuard<'_> {
        self.0.fetch_add(byte_count, Relaxed);
        CapacityGuard { pool: self, byte_count }
    }

    pub fn available_bytes(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Creates a reservation of 0 bytes.
    pub fn create_reservation(&self) -> Reservation {
        Reservation { available_bytes: Arc::clone(&self.0), byte_count: 0 }
    }
}

/// Capacity that is removed from a [`MemoryPool`] on drop.
#[must_use]
pub(crate) struct CapacityGuard<'a> {
    pool: &'a MemoryPool,
    byte_count: usize,
}

impl Drop for CapacityGuard<'_> {
    fn drop(&mut self) {
        self.pool.0.update(Relaxed, Relaxed, |available| available.saturating_sub(self.byte_count));
    }
}

/// Bytes taken from a [`MemoryPool`], and returned on drop.
pub(crate) struct Reservation {
    available_bytes: Arc<AtomicUsize>,
    byte_count: usize,
}

impl Reservation {
    /// Reserves `byte_count` more bytes. Returns `false` if the pool has fewer.
    pub fn try_grow(&mut self, byte_count: usize) -> bool {
        let subtract = |available: usize| available.checked_sub(byte_count);
        let is_granted = self.available_bytes.try_update(Relaxed, Relaxed, subtract).is_ok();
        self.byte_count += if is_granted { byte_count } else { 0 };
        is_granted
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.available_bytes.fetch_add(self.byte_count, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn added_capacity_lasts_until_its_guard_is_dropped() {
        let pool = MemoryPool::new(10);
        let guard = pool.add_capacity(5);
        let mut reservation = pool.create_reservation();
        assert!(reservation.try_grow(15));
        assert!(!reservation.try_grow(1));
        drop((reservation, guard));
        assert_eq!(pool.available_bytes(), 10);
    }
}
