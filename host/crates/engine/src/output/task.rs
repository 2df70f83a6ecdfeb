//! The reorder buffer, which writes the segments of one task's output in order.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::Result;
use mrhost_common::executor::Executor;
use parking_lot::Mutex;

use super::files::TaskFiles;
use super::{Output, OutputTarget};
use crate::Engine;
use crate::spool::Spool;

/// Bounds the finished segments that wait for a slow disk.
const MAX_PENDING_SEGMENTS_PER_THREAD: usize = 4;

/// The output of one task.
///
/// Only the thread that owns the [`TaskFiles`] writes. Ownership moves from segment to segment in
/// order, and the thread that finishes a segment also writes the finished segments that follow it.
pub(crate) struct TaskOutput<'a> {
    pub(super) output: &'a Output<'a>,
    phase: char,
    task_index: usize,
    segment_count: usize,
    /// Whether the task creates a file for the main output, even an empty one.
    writes_main_output: bool,
    state: Mutex<ReorderState<'a>>,
    /// Held while finished segments are being written.
    drain_lock: Mutex<()>,
}

struct ReorderState<'a> {
    /// The earliest segment that is not completely written.
    segment_index: usize,
    /// `None` while a thread owns them.
    files: Option<TaskFiles<'a>>,
    finished: BTreeMap<usize, PendingChunks<'a>>,
}

/// A segment's chunks that wait for earlier segments to be written.
pub(super) struct PendingChunks<'a> {
    pub chunks: Spool,
    /// The target of each chunk.
    pub targets: Vec<&'a OutputTarget>,
}

impl<'a> PendingChunks<'a> {
    pub fn write_to(self, files: &mut TaskFiles<'a>) -> Result<()> {
        let (mut position, mut chunk) = (0, Cow::default());
        for target in &self.targets {
            position = self.chunks.read(position, &mut chunk)?;
            files.write(target, &chunk)?;
        }
        Ok(())
    }
}

impl<'a> TaskOutput<'a> {
    /// `phase` is `m` or `r`, as in the file names.
    pub fn new(
        engine: Engine<'a>,
        output: &'a Output,
        phase: char,
        task_index: usize,
        segment_count: usize,
        writes_main_output: bool,
    ) -> Self {
        let files = Some(TaskFiles::new(engine, output, format!("-{phase}-{task_index:05}")));
        let state = Mutex::new(ReorderState { segment_index: 0, files, finished: BTreeMap::new() });
        Self {
            output,
            phase,
            task_index,
            segment_count,
            writes_main_output,
            state,
            drain_lock: Mutex::new(()),
        }
    }

    /// Identifies the task in an error message.
    pub(super) fn format_name(&self) -> String {
        format!("{} task {}", if self.phase == 'm' { "map" } else { "reduce" }, self.task_index)
    }

    /// Takes the files if all segments before `segment_index` have been written.
    pub(super) fn try_acquire_files(&self, segment_index: usize) -> Option<TaskFiles<'a>> {
        let mut state = self.state.lock();
        if state.segment_index == segment_index { state.files.take() } else { None }
    }

    /// Ends a segment that does not own the files. If too many segments are pending, this waits for
    /// the writing thread and runs its compression tasks, since more segments would only use
    /// memory.
    pub(super) fn submit_pending_chunks(
        &self,
        segment_index: usize,
        pending: PendingChunks<'a>,
        executor: &Executor,
    ) -> Result<()> {
        let mut state = self.state.lock();
        let Some(mut files) =
            (state.segment_index == segment_index).then(|| state.files.take()).flatten()
        else {
            state.finished.insert(segment_index, pending);
            if state.finished.len() > MAX_PENDING_SEGMENTS_PER_THREAD * executor.thread_count() {
                drop(state);
                executor.wait_until(|| !self.drain_lock.is_locked());
            }
            return Ok(());
        };
        drop(state);
        pending.write_to(&mut files)?;
        self.drain_and_release_files(files, segment_index + 1, executor)
    }

    /// Writes the finished segments from `next_index` on, and then releases or closes `files`. All
    /// earlier segments must have been written.
    pub(super) fn drain_and_release_files(
        &self,
        mut files: TaskFiles<'a>,
        next_index: usize,
        executor: &Executor,
    ) -> Result<()> {
        // Dropped after the lock, also on an error or a panic.
        let _notifier = WaiterNotifier(executor);
        let _drain_guard = self.drain_lock.lock();
        for segment_index in next_index..self.segment_count {
            let mut state = self.state.lock();
            state.segment_index = segment_index;
            let Some(pending) = state.finished.remove(&segment_index) else {
                state.files = Some(files);
                return Ok(());
            };
            drop(state);
            pending.write_to(&mut files)?;
        }
        let is_lazy = self.output.main.format.is_lazy() || self.output.partition_columns.is_some();
        if self.writes_main_output && !is_lazy {
            files.write(&self.output.main, &[])?;
        }
        files.finish()
    }
}

/// Calls [`Executor::notify_waiters`] on drop.
struct WaiterNotifier<'a>(&'a Executor);

impl Drop for WaiterNotifier<'_> {
    fn drop(&mut self) {
        self.0.notify_waiters();
    }
}
