//! The state that all threads of a running job share.

mod cancellation;
mod memory_pool;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use mrhost_common::executor::Executor;
use parking_lot::{Mutex, MutexGuard};

pub use self::cancellation::Cancellation;
pub(crate) use self::memory_pool::{MemoryPool, Reservation};
use crate::bad_rows::{BadRowLog, BadRows};
use crate::counters::FrameworkCounter;
use crate::metrics::MetricsRecorder;
use crate::{Counters, Settings};

/// The state of one run of a job.
///
/// The default has one thread and an empty memory pool. That suffices to run stages on a sample.
#[derive(Default)]
pub struct JobContext {
    /// Runs the job's workers, and the compression and decompression of its formats.
    pub executor: Executor,
    /// Holds sorted runs and pending output.
    pub(crate) memory_pool: MemoryPool,
    /// Stops all threads at the first error.
    pub cancellation: Cancellation,
    /// Timings, sizes and progress.
    pub metrics: MetricsRecorder,
    /// `None` if bad rows fail the job, or if this run only samples.
    pub(crate) bad_rows: Option<BadRowLog>,
    counters: Mutex<Counters>,
    run_id: RunId,
}

/// Unique among the runs in this process.
struct RunId(u64);

impl Default for RunId {
    fn default() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self(NEXT_ID.fetch_add(1, Relaxed))
    }
}

impl JobContext {
    /// A context with the threads and the memory of `settings`. It starts no thread yet.
    pub fn new(settings: &Settings) -> Self {
        Self {
            executor: Executor::new(settings.thread_count),
            memory_pool: MemoryPool::new(settings.shared_memory()),
            bad_rows: settings
                .bad_row_limit
                .map(|limit| BadRowLog::new(limit, settings.scratch_directory.clone())),
            ..Self::default()
        }
    }

    /// Distinguishes this run from the runs that sample or check the same job.
    pub fn get_run_id(&self) -> u64 {
        self.run_id.0
    }

    /// Returns the rows that were rejected since the last call, if any. Call it after each plan.
    pub fn take_bad_rows(&self) -> Option<BadRows> {
        self.bad_rows.as_ref()?.take_rows()
    }

    /// Locks the current totals of the counters.
    pub fn lock_counters(&self) -> MutexGuard<'_, Counters> {
        self.counters.lock()
    }

    pub(crate) fn increment_counter(&self, counter: FrameworkCounter, amount: u64) {
        self.lock_counters().increment(counter, amount);
    }

    /// Calls `worker` concurrently with each index below `thread_count`, and waits for all calls.
    /// An error or a panic in one call cancels the job.
    pub(crate) fn run_on_threads(
        &self,
        thread_count: usize,
        worker: impl Fn(usize) -> Result<()> + Sync,
    ) -> Result<()> {
        self.executor.run_workers(thread_count, |thread_index| {
            self.cancellation.run_and_record_error(|| worker(thread_index));
        })?;
        self.cancellation.check_cancelled_and_heartbeat()
    }
}
