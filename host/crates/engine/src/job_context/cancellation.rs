//! A job's first error, which cancels all of its threads.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Error, Result, anyhow, ensure};
use mrhost_common::worker_state::{self, EntryKind, StateEntry};
use parking_lot::Mutex;

/// Signals a job's failure to its threads, and their heartbeats to a monitor.
#[derive(Default)]
pub struct Cancellation {
    is_cancelled: AtomicBool,
    /// The entry lets the supervisor kill tasks that do not observe the cancellation.
    first_error: Mutex<Option<(Error, StateEntry)>>,
    has_heartbeat: AtomicBool,
}

impl Cancellation {
    /// Cancels the job. Only the first `error` is kept, since later ones are its consequences.
    pub fn cancel(&self, error: Error) {
        self.first_error.lock().get_or_insert_with(|| {
            let entry = StateEntry::from_text(EntryKind::Failure, format_args!("{error:#}"));
            (error, entry)
        });
        self.is_cancelled.store(true, Relaxed);
    }

    /// Fails if the job is cancelled, and otherwise records a heartbeat. Loops call it once for
    /// each batch.
    #[inline]
    pub(crate) fn check_cancelled_and_heartbeat(&self) -> Result<()> {
        self.check_cancelled()?;
        // Loading before storing keeps the cache line shared among the threads.
        if !self.has_heartbeat.load(Relaxed) {
            self.has_heartbeat.store(true, Relaxed);
        }
        Ok(())
    }

    /// Fails if the job is cancelled. A thread that only waits calls this, as it makes no progress.
    #[inline]
    pub(crate) fn check_cancelled(&self) -> Result<()> {
        ensure!(!self.is_cancelled.load(Relaxed), "another task failed");
        Ok(())
    }

    /// Returns whether any thread has recorded a heartbeat since the last call.
    pub fn take_heartbeat(&self) -> bool {
        self.has_heartbeat.swap(false, Relaxed)
    }

    /// Returns the job's first error if it has one, and otherwise `result`.
    pub fn take_first_error<T>(&self, result: Result<T>) -> Result<T> {
        // If the supervisor died, a task may have misread the exit of its child process as EOF.
        ensure!(!worker_state::is_orphaned(), "the supervising process has died");
        self.first_error.lock().take().map_or(result, |(error, _)| Err(error))
    }

    /// Runs `work`, and cancels the job if it fails or panics.
    pub(crate) fn run_and_record_error(&self, work: impl FnOnce() -> Result<()>) {
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        if let Err(error) = result.unwrap_or_else(|_| Err(anyhow!("the engine panicked"))) {
            self.cancel(error);
        }
    }
}
