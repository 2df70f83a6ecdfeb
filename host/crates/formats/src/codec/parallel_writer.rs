//! Compresses one file's blocks as executor tasks, and writes the results in submission order.

use std::collections::VecDeque;
use std::io::{self, Write};

use mrhost_common::executor::{Executor, TaskHandle};

/// Leaves one queued task for each thread, besides those that are running and those that finished
/// before an earlier one.
const MAX_PENDING_TASKS_PER_THREAD: usize = 3;

/// Writes the results of parallel tasks to `file` in submission order.
pub struct OrderedParallelWriter {
    file: Box<dyn Write + Send>,
    executor: Executor,
    pending_tasks: VecDeque<TaskHandle<io::Result<Vec<u8>>>>,
}

impl OrderedParallelWriter {
    /// If `executor` has one thread, every task runs on the calling thread.
    pub fn new(file: Box<dyn Write + Send>, executor: &Executor) -> Self {
        Self { file, executor: executor.clone(), pending_tasks: VecDeque::new() }
    }

    /// Queues the result of `task` after those of earlier tasks. Blocks while too many are pending.
    pub fn submit(
        &mut self,
        task: impl FnOnce() -> io::Result<Vec<u8>> + Send + 'static,
    ) -> io::Result<()> {
        let max_pending_count = MAX_PENDING_TASKS_PER_THREAD * self.executor.thread_count();
        while self.pending_tasks.len() >= max_pending_count
            || self.pending_tasks.front().is_some_and(TaskHandle::is_finished)
        {
            self.write_oldest()?;
        }
        loop {
            if let Some(permit) = self.executor.try_acquire_permit() {
                self.pending_tasks.push_back(permit.spawn_task(task)?);
                return Ok(());
            }
            if !self.write_oldest()? {
                return self.file.write_all(&task()?);
            }
        }
    }

    /// Writes all pending results, then `tail`.
    pub fn finish(mut self, tail: &[u8]) -> io::Result<()> {
        while self.write_oldest()? {}
        self.file.write_all(tail)?;
        self.file.flush()
    }

    /// Waits for the oldest task and writes its result. Returns `false` if no task is pending.
    fn write_oldest(&mut self) -> io::Result<bool> {
        let Some(task) = self.pending_tasks.pop_front() else { return Ok(false) };
        self.file.write_all(&task.join()?).map(|()| true)
    }
}
