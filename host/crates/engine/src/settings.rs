//! The engine's settings, and the sizes that follow from its memory budget.

use std::path::PathBuf;
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use mrhost_common::config::keys::{
    BAD_ROW_LIMIT, BAD_ROW_OUTPUT, MEMORY, MERGE_FACTOR, SORT_BUFFER_MB, THREAD_COUNT,
};
use mrhost_common::config::{Configuration, Key};
use mrhost_common::sys;
use mrhost_storage as storage;

const MIN_MEMORY_BYTES: u64 = 64 << 10;
/// More than any machine has, and small enough that sizes derived from it cannot overflow.
const MAX_MEMORY_BYTES: u64 = 1 << 50;
const MAX_THREAD_COUNT: usize = 1024;
/// By default, a small budget runs on fewer threads rather than give each less than this.
const MIN_DEFAULT_BYTES_PER_THREAD: usize = 8 << 20;
/// More working memory than this makes a thread no faster, unless its keys repeat.
const TARGET_BYTES_PER_THREAD: usize = 64 << 20;
/// The approximate unused space in the last huge pages of a buffer's arrays.
const HUGE_PAGE_SLACK_BYTES: usize = 4 << 20;
const DEFAULT_BAD_ROW_LIMIT: u64 = 1000;

/// The number of bad rows that the job with `config` may skip, if it has an output for them.
pub fn get_bad_row_limit(config: &Configuration) -> Result<Option<u64>> {
    let limit = config.get_value(BAD_ROW_LIMIT)?;
    if config.get_value(BAD_ROW_OUTPUT)?.is_some_and(|path| !path.is_empty()) {
        return Ok(Some(limit.unwrap_or(DEFAULT_BAD_ROW_LIMIT)));
    }
    ensure!(
        limit.unwrap_or(0) == 0,
        "{BAD_ROW_LIMIT} is set, but bad rows have no directory; set {BAD_ROW_OUTPUT} too"
    );
    Ok(None)
}

/// The threads, memory and disk that a job may use.
pub struct Settings {
    /// `mrhost.threads`.
    pub thread_count: usize,
    /// `mrhost.memory`, in bytes.
    pub memory_budget: usize,
    /// `mapreduce.task.io.sort.mb`, in bytes.
    sort_buffer_bytes: Option<usize>,
    /// `mapreduce.task.io.sort.factor`.
    pub(super) merge_factor: Option<usize>,
    /// The parent directory of spill files.
    pub(super) scratch_directory: PathBuf,
    /// `None` if the job has no output for bad rows.
    pub(super) bad_row_limit: Option<u64>,
}

impl Settings {
    /// Reads and validates the settings.
    pub fn new(config: &Configuration) -> Result<Self> {
        let memory_budget = match config.get_value(MEMORY)? {
            Some(memory_budget) => memory_budget,
            None => {
                sys::get_memory_limit()
                    .context("cannot determine the machine's memory size; set mrhost.memory")?
                    / 2
            }
        };
        ensure!(
            memory_budget >= MIN_MEMORY_BYTES,
            "invalid value of {memory_budget} bytes for mrhost.memory: \
             expected at least 64k; specify a unit, as in 256m"
        );
        ensure!(
            memory_budget <= MAX_MEMORY_BYTES,
            "invalid value of {memory_budget} bytes for mrhost.memory: expected at most 1p"
        );
        let memory_budget = usize::try_from(memory_budget).unwrap_or(usize::MAX);

        let get_at_least = |key: Key<usize>, min: usize| {
            let value = config.get_value(key)?;
            match value {
                Some(value) if value < min => {
                    bail!("invalid value {value} for {key}: expected an integer of at least {min}")
                }
                _ => Ok(value),
            }
        };
        let thread_count = get_at_least(THREAD_COUNT, 1)?.unwrap_or_else(|| {
            let core_count = thread::available_parallelism().map_or(1, usize::from);
            core_count.min(memory_budget / MIN_DEFAULT_BYTES_PER_THREAD).clamp(1, MAX_THREAD_COUNT)
        });
        ensure!(
            thread_count <= MAX_THREAD_COUNT,
            "invalid value {thread_count} for mrhost.threads: expected at most {MAX_THREAD_COUNT}"
        );
        Ok(Self {
            thread_count,
            memory_budget,
            sort_buffer_bytes: get_at_least(SORT_BUFFER_MB, 1)?
                .map(|mb| mb.saturating_mul(1 << 20)),
            merge_factor: get_at_least(MERGE_FACTOR, 2)?,
            scratch_directory: storage::get_scratch_root(config)?,
            bad_row_limit: get_bad_row_limit(config)?,
        })
    }

    /// The bytes for each thread's map buffer, and later its merges. This takes most of a small
    /// budget, since longer runs save more time than keeping a few runs in memory.
    pub(super) fn working_memory(&self) -> usize {
        let target_bytes =
            (TARGET_BYTES_PER_THREAD * self.thread_count).min(self.memory_budget / 8 * 7);
        target_bytes.max(self.memory_budget / 2) / self.thread_count
    }

    /// The remaining bytes of the budget, which hold sorted runs and pending output.
    pub(super) fn shared_memory(&self) -> usize {
        self.memory_budget - self.working_memory() * self.thread_count
    }

    /// The maximum size of a map buffer, in bytes.
    pub(super) fn buffer_limit(&self) -> usize {
        let working_bytes = self.working_memory();
        (working_bytes - HUGE_PAGE_SLACK_BYTES.min(working_bytes / 6))
            .min(self.sort_buffer_bytes.unwrap_or(usize::MAX))
    }

    /// The size of a run's blocks. A merge holds one for each run.
    pub(super) fn block_size(&self) -> usize {
        (self.working_memory() / 1024).clamp(256, 32 << 10)
    }
}
