//! The threads of one job.
//!
//! An [`Executor`] runs three kinds of work:
//!
//! - A *worker* is one thread's loop over the work of a map, merge or reduce phase. It occupies a
//!   pool thread until the phase has no work left.
//! - A *task* is a short computation that never blocks, such as compressing a block. It runs on an
//!   idle pool thread, or on a worker that calls [`Executor::wait_until`] or
//!   [`Executor::run_queued_tasks`].
//! - A *producer* fills a bounded pipeline, and blocks while that is full. It has a dedicated
//!   thread: on the pool, it could be queued behind the worker that waits for its output.

mod pipeline;
mod task;
#[cfg(test)]
mod tests;

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder, Yield};

pub use self::pipeline::{PipelineReceiver, PipelineSender};
pub use self::task::{TaskHandle, TaskPermit};
use crate::sys;

/// Stages get the usual stack size of a main thread.
const STACK_SIZE: usize = 8 << 20;

/// A handle to a thread pool, which its clones share. The pool starts when work first needs it, and
/// stops when the last handle is dropped.
#[derive(Clone)]
pub struct Executor(Arc<SharedState>);

struct SharedState {
    thread_count: usize,
    pool: OnceLock<Result<ThreadPool, ThreadPoolBuildError>>,
    /// The number of live [`TaskPermit`]s.
    permit_count: AtomicUsize,
    /// Counts the calls of [`Executor::notify_waiters`], so that a waiter misses none.
    event_count: Mutex<u64>,
    event_signal: Condvar,
}

/// An executor for one thread.
impl Default for Executor {
    fn default() -> Self {
        Self::new(1)
    }
}

impl Executor {
    /// If `thread_count` is 1, the pool never starts.
    pub fn new(thread_count: usize) -> Self {
        Self(Arc::new(SharedState {
            thread_count,
            pool: OnceLock::new(),
            permit_count: AtomicUsize::new(0),
            event_count: Mutex::new(0),
            event_signal: Condvar::new(),
        }))
    }

    /// The size of the pool.
    pub fn thread_count(&self) -> usize {
        self.0.thread_count
    }

    /// Calls `worker` concurrently with each index below `worker_count`, and waits for all calls.
    /// If `worker_count` is at most 1, one worker runs on the calling thread.
    ///
    /// # Panics
    ///
    /// If `worker_count` exceeds the thread count, or if a pool thread starts several workers.
    pub fn run_workers(
        &self,
        worker_count: usize,
        worker: impl Fn(usize) + Sync,
    ) -> io::Result<()> {
        if worker_count <= 1 {
            worker(0);
            return Ok(());
        }
        assert!(worker_count <= self.thread_count(), "{worker_count} workers exceed the pool size");
        let pool = self.get_or_start_pool()?;
        assert!(pool.current_thread_index().is_none(), "a pool thread cannot start workers");
        pool.broadcast(|thread| {
            if thread.index() < worker_count {
                sys::migrate_to_core(thread.index(), worker_count);
                worker(thread.index());
            }
        });
        Ok(())
    }

    /// Runs tasks until none is queued, if the calling thread belongs to the pool.
    pub fn run_queued_tasks(&self) {
        while self.run_queued_task() {}
    }

    /// Blocks until `is_ready` returns `true`. A pool thread runs queued tasks meanwhile.
    ///
    /// The thread that makes `is_ready` true must then call [`Executor::notify_waiters`].
    pub fn wait_until(&self, is_ready: impl Fn() -> bool) {
        let SharedState { event_count, event_signal, .. } = &*self.0;
        loop {
            let seen_count = *event_count.lock();
            if is_ready() {
                return;
            }
            if !self.run_queued_task() {
                event_signal.wait_while(&mut event_count.lock(), |count| *count == seen_count);
            }
        }
    }

    /// Makes each thread in [`Executor::wait_until`] test its condition again.
    pub fn notify_waiters(&self) {
        *self.0.event_count.lock() += 1;
        self.0.event_signal.notify_all();
    }

    /// Returns whether a task ran.
    fn run_queued_task(&self) -> bool {
        let Some(Ok(pool)) = self.0.pool.get() else { return false };
        self.0.permit_count.load(Relaxed) > 0 && pool.yield_now() == Some(Yield::Executed)
    }

    fn get_or_start_pool(&self) -> io::Result<&ThreadPool> {
        let thread_count = self.thread_count();
        let start_pool =
            || ThreadPoolBuilder::new().num_threads(thread_count).stack_size(STACK_SIZE).build();
        self.0.pool.get_or_init(start_pool).as_ref().map_err(|error| {
            io::Error::other(format!("cannot start {thread_count} threads: {error}"))
        })
    }
}
