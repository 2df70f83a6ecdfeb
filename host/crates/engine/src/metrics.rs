//! A job's metrics, for progress displays and reports. Times are in seconds since the job started.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

const MAX_HOT_KEY_COUNT: usize = 10;
/// Adjacent spans are merged, whatever their tasks, if both are shorter than the elapsed time by
/// this factor. That bounds the timeline of a million tasks to a few thousand spans for each
/// thread.
const TIMELINE_RESOLUTION: f64 = 200.0;

/// The phases of a job, in order.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Phase {
    /// Listing, splitting and sampling the input.
    Plan,
    /// Mapping, combining and sorting.
    Map,
    /// Merging, reducing and writing.
    Reduce,
    /// Syncing and renaming the output.
    Commit,
}

impl Phase {
    /// The phase's name, in lower case.
    pub fn name(self) -> &'static str {
        ["plan", "map", "reduce", "commit"][self as usize]
    }
}

/// The metrics of one job. `docs/reports.md` describes each field.
#[allow(missing_docs)]
#[derive(Clone, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct JobMetrics {
    pub phases: Vec<PhaseTime>,
    pub threads: Vec<Vec<TaskSpan>>,
    pub partitions: Vec<PartitionSize>,
    pub heaviest_keys: Vec<HotKey>,
    pub spilled_bytes: u64,
    pub writing_seconds: f64,
    pub memory_budget: u64,
}

/// When a phase ran.
#[allow(missing_docs)]
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct PhaseTime {
    pub phase: Phase,
    pub start: f64,
    pub end: f64,
}

/// A thread's work on one task, or on several short ones.
#[allow(missing_docs)]
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct TaskSpan {
    pub phase: Phase,
    pub first_task: usize,
    pub last_task: usize,
    pub start: f64,
    pub end: f64,
}

/// The size of one reducer's input.
#[allow(missing_docs)]
#[derive(Clone, Copy, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct PartitionSize {
    pub groups: u64,
    pub records: u64,
}

/// A group with many records.
#[allow(missing_docs)]
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize, serde::Serialize))]
pub struct HotKey {
    pub key: String,
    pub records: u64,
}

/// The progress of the current phase: in input bytes for the map phase, in records for reduce.
#[allow(missing_docs)]
#[derive(Clone, Copy)]
pub struct PhaseProgress {
    pub phase: Phase,
    pub done: u64,
    pub total: u64,
    pub seconds: f64,
}

/// Records a job's [`JobMetrics`] from all of its threads.
pub struct MetricsRecorder {
    started: Instant,
    metrics: Mutex<JobMetrics>,
    /// With `done` and `seconds` as they were when the phase began.
    phase_start: Mutex<PhaseProgress>,
    /// The bytes that the job has read from its input files, as stored.
    pub(crate) bytes_read: Arc<AtomicU64>,
    reduced_record_count: AtomicU64,
}

impl Default for MetricsRecorder {
    fn default() -> Self {
        Self {
            started: Instant::now(),
            metrics: Mutex::default(),
            phase_start: PhaseProgress { phase: Phase::Plan, done: 0, total: 0, seconds: 0.0 }
                .into(),
            bytes_read: Arc::default(),
            reduced_record_count: 0.into(),
        }
    }
}

impl MetricsRecorder {
    /// Returns the seconds since the job started.
    pub fn get_elapsed_seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Ends the current phase, and starts `phase` with `total` units of work.
    pub fn begin_phase(&self, phase: Phase, total: u64) {
        let now = self.get_elapsed_seconds();
        let phases = &mut self.lock().phases;
        phases.last_mut().into_iter().for_each(|running| running.end = now);
        phases.push(PhaseTime { phase, start: now, end: now });
        *self.phase_start.lock() =
            PhaseProgress { phase, done: self.get_completed_work(phase), total, seconds: now };
        log::debug!("{} phase from {now:.3} s", phase.name());
    }

    /// Returns the progress of the current phase.
    pub fn get_progress(&self) -> PhaseProgress {
        let phase_start = *self.phase_start.lock();
        let done =
            (self.get_completed_work(phase_start.phase) - phase_start.done).min(phase_start.total);
        PhaseProgress {
            done,
            seconds: self.get_elapsed_seconds() - phase_start.seconds,
            ..phase_start
        }
    }

    fn get_completed_work(&self, phase: Phase) -> u64 {
        if phase == Phase::Map {
            self.bytes_read.load(Relaxed)
        } else {
            self.reduced_record_count.load(Relaxed)
        }
    }

    /// Returns a copy of the metrics, in which the current phase ends now.
    pub fn take_snapshot(&self) -> JobMetrics {
        let mut metrics = self.lock().clone();
        metrics
            .phases
            .last_mut()
            .into_iter()
            .for_each(|running| running.end = self.get_elapsed_seconds());
        metrics
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, JobMetrics> {
        self.metrics.lock()
    }

    /// Starts timing a thread's work on a part of a task.
    pub(super) fn start_task_timer(&self, thread_index: usize, task_index: usize) -> TaskTimer<'_> {
        TaskTimer { recorder: self, thread_index, task_index, start: self.get_elapsed_seconds() }
    }

    pub(super) fn add_reduced_records(&self, record_count: u64) {
        self.reduced_record_count.fetch_add(record_count, Relaxed);
    }

    /// Records `key` if its group is among the largest. Returns the minimum record count with which
    /// another key would be recorded.
    pub(super) fn add_hot_key(&self, record_count: u64, key: String) -> u64 {
        let hot_keys = &mut self.lock().heaviest_keys;
        hot_keys.push(HotKey { key, records: record_count });
        hot_keys.sort_by_key(|hot_key| Reverse(hot_key.records));
        hot_keys.truncate(MAX_HOT_KEY_COUNT);
        hot_keys.get(MAX_HOT_KEY_COUNT - 1).map_or(0, |smallest| smallest.records + 1)
    }
}

/// Adds a span to a thread's timeline when it is dropped.
pub(super) struct TaskTimer<'a> {
    recorder: &'a MetricsRecorder,
    thread_index: usize,
    task_index: usize,
    start: f64,
}

impl Drop for TaskTimer<'_> {
    fn drop(&mut self) {
        let Self { thread_index, task_index, start, .. } = *self;
        let end = self.recorder.get_elapsed_seconds();
        let JobMetrics { phases, threads, .. } = &mut *self.recorder.lock();
        let Some(&PhaseTime { phase, .. }) = phases.last() else { return };
        threads.resize_with(threads.len().max(thread_index + 1), Vec::new);
        let can_extend = |span: &&mut TaskSpan| {
            let is_short = (span.end - span.start).max(end - start) < end / TIMELINE_RESOLUTION;
            span.phase == phase && (span.last_task == task_index || is_short)
        };
        match threads[thread_index].last_mut().filter(can_extend) {
            Some(span) => (span.last_task, span.end) = (task_index, end),
            None => threads[thread_index].push(TaskSpan {
                phase,
                first_task: task_index,
                last_task: task_index,
                start,
                end,
            }),
        }
    }
}
