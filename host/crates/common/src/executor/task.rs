//! Short computations that run on the pool, and their results.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, thread};

use parking_lot::Mutex;

use super::Executor;

/// One running and one queued task, so that a thread that finishes a task finds another even while
/// the submitting thread is busy.
const PERMITS_PER_THREAD: usize = 2;

impl Executor {
    /// Returns a permit for one task, unless the executor has one thread or too many unfinished
    /// tasks. The limit bounds the memory that the inputs of all tasks hold.
    pub fn try_acquire_permit(&self) -> Option<TaskPermit> {
        let thread_count = self.thread_count();
        let limit = if thread_count > 1 { PERMITS_PER_THREAD * thread_count } else { 0 };
        let increment = |permit_count| (permit_count < limit).then_some(permit_count + 1);
        self.0.permit_count.try_update(Relaxed, Relaxed, increment).ok()?;
        Some(TaskPermit(self.clone()))
    }
}

/// The right to queue one task. It is released when the task ends, or on drop.
pub struct TaskPermit(Executor);

impl TaskPermit {
    /// Queues `task`, which must not block: it may run on a thread that waits for something else.
    pub fn spawn_task<T: Send + 'static>(
        self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<TaskHandle<T>> {
        let handle = TaskHandle { executor: self.0.clone(), result: Arc::default() };
        let (executor, result) = (self.0.clone(), Arc::clone(&handle.result));
        handle.executor.get_or_start_pool()?.spawn_fifo(move || {
            let outcome = panic::catch_unwind(AssertUnwindSafe(task));
            drop(self);
            *result.lock() = Some(outcome);
            executor.notify_waiters();
        });
        handle.executor.notify_waiters();
        Ok(handle)
    }
}

impl Drop for TaskPermit {
    fn drop(&mut self) {
        self.0.0.permit_count.fetch_sub(1, Relaxed);
    }
}

/// The result of a queued task. Dropping it does not cancel the task.
pub struct TaskHandle<T> {
    executor: Executor,
    result: Arc<Mutex<Option<thread::Result<T>>>>,
}

impl<T> TaskHandle<T> {
    /// Whether [`TaskHandle::join`] would return at once.
    pub fn is_finished(&self) -> bool {
        self.result.lock().is_some()
    }

    /// Waits for the task as [`Executor::wait_until`] does. If the task panicked, so does this.
    pub fn join(self) -> T {
        self.executor.wait_until(|| self.is_finished());
        let result = self.result.lock().take().expect("a finished task has a result");
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}
