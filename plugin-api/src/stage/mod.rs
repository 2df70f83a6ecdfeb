//! The traits that a job's logic implements, and all that their callbacks receive.

pub mod counters;
pub mod emitter;
pub mod output_buffer;
pub mod roles;
pub mod shared;
pub mod sum;
pub mod task;
pub mod text_writer;
pub mod values;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: a loader that panicked leaves its slot empty, which is a valid state.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
